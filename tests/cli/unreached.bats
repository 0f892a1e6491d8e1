#!/usr/bin/env bats
# Who is blamed for a host that cannot be used, and what keeps healthy hosts usable. Shells on this
# machine are the hosts. tests/cluster/blame.bats has the cases that take sshd or a network.
# shellcheck disable=SC2154,SC2016 # bats sets stderr; the quoted commands expand elsewhere

load helpers

setup() {
    cd -P "$BATS_TEST_TMPDIR" || return
    HOSTS=(-D environment -H 'n[1-3]' --agent "$BUILD/uetdiag-agent" --launcher 'exec:sh via {host}')
}

# logins SCRIPT: each login runs it first, with the host's name in $1.
logins() {
    printf '%s\n' "$1" 'exec "$2"' >via
}

# assert_drains STATUS HOSTS ARGUMENT...
assert_drains() {
    run --separate-stderr uetdiag "${HOSTS[@]}" --failed-hosts --save run.json "${@:3}"
    assert_status "$1"
    [[ $output == "$2" ]] || fail "expected to drain: ${2:-no host}"
}

@test "a dead host among live ones is blamed, and none where no host answers" {
    logins '[ "$1" != n2 ] || exit 255'
    assert_drains 3 n2
    [[ -z $stderr ]]
    logins 'exit 255'
    assert_drains 3 ''
    assert_stderr_has "on all 3 hosts. Check this machine's own network"
    run -3 --separate-stderr uetdiag --load run.json --format prometheus
    assert_output_has 'uetdiag_host_blamed{mode="diagnose",host="n1"} 0'
    run -3 --separate-stderr uetdiag --load run.json --failed-hosts=suspected
    [[ $output == 'n[1-3]' ]]
}

@test "a host that turns the login away is not blamed, even among live ones" {
    local words
    for words in 'ops@n2: Permission denied (publickey).' 'Host key verification failed.' \
        'Access denied by pam_slurm_adopt: you have no active jobs on this node' \
        'ssh: Could not resolve hostname n2' 'sh: Cannot fork'; do
        logins "[ \$1 != n2 ] || { echo '$words' >&2; exit 255; }"
        assert_drains 3 ''
        assert_stderr_has "uetdiag: n2: "
    done
}

@test "a wrong directory, agent or stage blames no host, in a matrix too" {
    logins ''
    assert_drains 3 '' --workdir /nowhere
    assert_stderr_has /nowhere
    assert_drains 3 '' --agent /bin/false
    assert_drains 1 '' --prepare false
    logins '[ "$1" = n2 ] || { mkdir -p "$1/work" && cd "$1"; }'
    run -3 --separate-stderr uetdiag -P tcp_lat -i 10 -H 'n[1-3]=127.0.0.[1-3]' "${HOSTS[@]:4}" \
        --workdir work --failed-hosts
    [[ -z $output ]]
}

@test "a run that reached no host is SKIP, whatever is allowed" {
    logins 'exit 255'
    run -3 uetdiag "${HOSTS[@]}" --allow-unreachable --quiet
    assert_output_has "SKIP: no host could be read"
    run -3 uetdiag -d "${HOSTS[@]:2}" --allow-unreachable --json
    assert_json .verdict SKIP
}

@test "a hard limit on open files that is too low is refused before any login" {
    logins 'touch logged-in'
    run -3 --separate-stderr bash -c 'ulimit -n 64; exec uetdiag "$@"' - "${HOSTS[@]}" -H 'm[1-40]'
    assert_stderr_has "the hard limit here is 64"
    [[ -z $output && ! -e logged-in ]]
    run -0 bash -c 'ulimit -Sn 16; ulimit -Hn 64; exec uetdiag "$@"' - "${HOSTS[@]}" -H 'm[1-8]'
}

@test "what a login script prints from the background is passed over" {
    logins '(until [ -e go ]; do sleep 0.05; done; echo hello; printf "no end"; touch "$1.said") &'
    run -0 uetdiag "${HOSTS[@]}" --quiet \
        --prepare 'touch go; until [ -e n1.said -a -e n2.said -a -e n3.said ]; do sleep 0.05; done'
}

@test "the agent is sent in pieces, and each only when the host has taken the last" {
    mkdir -m 700 bin home
    chmod go-w "$BATS_RUN_TMPDIR"/test{,/*}
    # It keeps what it is not asked for, as an SSH client's buffer would.
    install /dev/stdin bin/head <<'END'
#!/bin/bash
/usr/bin/head "$@"
read -r -t 0 && touch "$HOME/ahead"
echo >>"$HOME/pieces"
END
    run -0 uetdiag -D environment -H n1 --launcher \
        'exec:env -i HOME="$PWD/home" PATH="$PWD/bin:/usr/bin:/bin" H={host}'
    cmp home/.cache/uetdiag/* "$COPIED_AGENT"
    [[ $(wc -l <home/pieces) -gt 1 && ! -e home/ahead ]]
}
