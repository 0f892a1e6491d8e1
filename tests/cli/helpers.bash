# For every bats file: `load helpers`. The lab's helpers include these.
# shellcheck disable=SC2154 # bats sets status, output and stderr

bats_require_minimum_version 1.5.0

ROOT=$(realpath "${BASH_SOURCE[0]%/*}/../..")
export BUILD=${BUILD:-$ROOT/build}
export PATH=$BUILD:$PATH
# What a host like this machine is sent: after `make agents`, the portable one.
COPIED_AGENT=$BUILD/uetdiag-agent-$HOSTTYPE
[[ -e $COPIED_AGENT ]] || COPIED_AGENT=$BUILD/uetdiag-agent

# Fails the test, and shows what the last `run` printed.
fail() {
    printf '%s\n' "$*" "--- stdout" "${output:-}" "--- stderr" "${stderr:-}" >&2
    return 1
}

assert_status() {
    ((status == $1)) || fail "exit status $status, expected $1"
}

assert_output_has() {
    [[ $output == *"$1"* ]] || fail "stdout lacks: $1"
}

assert_output_lacks() {
    [[ $output != *"$1"* ]] || fail "stdout has: $1"
}

# After `run --separate-stderr`.
assert_stderr_has() {
    [[ $stderr == *"$1"* ]] || fail "stderr lacks: $1"
}

# refused MESSAGE ARGUMENT...
refused() {
    run --separate-stderr uetdiag "${@:2}"
    assert_status 3
    assert_stderr_has "$1"
    [[ -z $output ]] || fail "printed a report"
}

# assert_json FILTER [EXPECTED]: the jq filter, on stdout, prints EXPECTED (default: true).
# Strings are printed bare, and arrays and objects on one line without spaces.
assert_json() {
    local actual expected=${2-true}
    # From 1.7 on, jq prints 15.0 as it was written.
    local plain_numbers='(.. | numbers) |= . + 0'
    [[ $output == *[![:space:]]* ]] || fail "stdout is empty" || return
    actual=$(jq --compact-output --raw-output "($1"$'\n'") | $plain_numbers" <<<"$output") ||
        fail "jq failed: $1" || return
    [[ $actual == "$expected" ]] || fail "$1 is '$actual', expected '$expected'"
}

# assert_jq FILTER [JQ-ARGUMENT | FILE]...: the filter is true of the file, or of stdin.
# jq 1.6 exits with 0 under --exit-status when its input is empty; `input` fails there.
assert_jq() {
    jq --null-input --exit-status "input | ($1)" "${@:2}" >/dev/null || fail "not true: $1"
}

# prints_nothing COMMAND...: and succeeds. A command that could not run prints nothing too.
prints_nothing() {
    local printed
    printed=$("$@") || fail "exit status $?: $*" || return
    [[ -z $printed ]] || fail "$* printed: $printed"
}

# assert_finding CAUSE HOST...: the first finding has this cause, and blames exactly these hosts.
assert_finding() {
    local cause=$1
    shift
    assert_json '.findings[0] | [.cause] + (.hosts | sort) | join(" ")' "$cause${1+ $*}"
}

assert_no_failure() {
    assert_json '[(.checks, .cells, .findings)[] | select(.result == "FAIL")]' '[]'
}

# eventually SECONDS COMMAND...: tries COMMAND until it succeeds.
eventually() {
    local deadline=$((SECONDS + $1))
    shift
    until "$@"; do
        ((SECONDS < deadline)) || fail "never true: $*" || return
        sleep 0.2
    done
}

# is_gone PID
is_gone() {
    [[ $1 =~ ^[0-9]+$ ]] || fail "not a process id: '$1'" || return
    [[ $(ps -o state= -p "$1") != [RSDT] ]]
}
