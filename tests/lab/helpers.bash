# For the lab's bats files: `load helpers`.

# shellcheck source=../cli/helpers.bash
source "${BASH_SOURCE[0]%/*}/../cli/helpers.bash"
# shellcheck source=stage.bash
source "${BASH_SOURCE[0]%/*}/stage.bash"

# A file whose tests share one staging defines its own teardown, and resets in teardown_file.
teardown() {
    lab reset
}

# run_json STATUS ARGUMENT...: runs `uetdiag --json ARGUMENT...` as ops on n1, for assert_json.
run_json() {
    local expected=$1
    shift
    run --separate-stderr uetdiag --json "$@"
    assert_status "$expected"
}

no_product_processes() {
    [[ -z $(product_processes) ]]
}

# An agent may take a moment to notice that its stream has closed.
assert_no_processes() {
    eventually 15 no_product_processes 2>/dev/null || fail "left running: $(product_processes)"
}
