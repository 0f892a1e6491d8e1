#!/usr/bin/env bats
# An agent's replies are untrusted. Two hosts on loopback, where sed edits all that b says.
# shellcheck disable=SC2154,SC2016 # bats sets stderr; the quoted commands expand elsewhere

load helpers

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    printf '#!/bin/sh\n%s\n' '[ "$1" = b ] || exec "$2"' '"$2" | sed -uEf edit' >via
    chmod +x via
}

# edited STATUS SED-SCRIPT ARGUMENT...
edited() {
    printf '%s\n' "$2" >edit
    run --separate-stderr uetdiag -P tcp_lat -i 10 --timeout 1 -H a=127.0.0.1 b=127.0.0.2 \
        --agent "$BUILD/uetdiag-agent" --launcher 'exec:./via {host}' "${@:3}"
    assert_status "$1"
}

assert_only_b_is_blamed() {
    assert_json '[.findings[] | select(.result == "FAIL") | .cause, .hosts[]] | join(" ")' "$1 b"
    assert_json '.cells[] | select(.from.host + .to.host == "aa") | .result' PASS
}

@test "a reply that is repeated, cut short, or of a wrong type or range costs only its host" {
    for edit in '/"measurement"/p' 's/"measurement".*//' 's/"iterations":[0-9]+/"iterations":"x"/' \
        's/"iterations":[0-9]+/"iterations":-1/' 's/"p50":[0-9.]+/"p50":-1.0/' \
        's/"max":[0-9.]+/"max":1e300/'; do
        edited 3 "$edit" --json
        assert_only_b_is_blamed agent-incompatible
    done
}

@test "a line without end is cut off at the limit" {
    printf '#!/bin/sh\n%s\n' 'echo "{\"uetdiag_agent\":1,\"version\":\"9\"}"; exec cat /dev/zero' >agent
    chmod +x agent
    run -3 uetdiag --agent "$PWD/agent"
    assert_output_has "a line is too long"
}

@test "an agent cannot end the whole run as bad usage" {
    edited 3 's/^\{"id":1,.*/{"id":1,"error":{"stage":"agent","message":"gone","errno":3}}/' --json
    assert_only_b_is_blamed host-unreachable
}

@test "an agent's error names no other host, and moves no cursor" {
    local edit='s/,"address":.*/,"error":{"stage":"prepare","host":"a","message":"x\\u001b[2J","fix":"\\u001b[H"}}/'
    edited 2 "$edit" --json
    assert_only_b_is_blamed unknown
    edited 2 "$edit"
    assert_output_has 'x\x1b[2J'
    assert_output_lacks $'\033'
}
