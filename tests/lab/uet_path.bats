#!/usr/bin/env bats
# The UET checks and -t's own packets, on real sockets and filters. The devices are soft-RoCE under
# uprot's description: no UET traffic is made.
# shellcheck disable=SC2154 # bats sets variables

load helpers

setup_file() {
    make_uet 1 2 3
}

# Nothing here touches a device, so the tests share them.
teardown() {
    local k
    for k in ${FILTERED:-}; do
        on "$k" nft flush ruleset
    done
}

teardown_file() {
    lab reset
}

filter() {
    FILTERED+=" $1"
    nf "$@"
}

assert_failures() {
    local IFS=,
    assert_json '[.findings[] | select(.result == "FAIL") | [.cause] + .hosts | join(" ")] | join(",")' "$*"
}

assert_rung() {
    grep -Eq "^ *$2 +$1 .*${3:-}" <<<"$output" || fail "no rung '$1' with $2 ${3:-}"
}

@test "healthy hosts pass every UET rung, and climb no other" {
    allow_sudo 1 2 3
    run --separate-stderr uetdiag -t --sudo -H n1 n2 n3
    assert_status 0
    local rung
    for rung in on-link tcp 'protocol 253' 'udp 4793' 'full frames' 'dscp and ecn'; do
        assert_rung "$rung" PASS
    done
    assert_output_lacks 'queue pairs'
    assert_output_lacks RoCE
    assert_no_processes
}

@test "a plain user is told of --sudo, and of a filter on UDP 4793, which does not stop uprot" {
    filter 2 udp dport 4793 drop
    run --separate-stderr uetdiag -t -H n1 n2 n3 --save /tmp/uet.json
    assert_status 0
    assert_rung 'protocol 253' SKIP 'raw socket'
    assert_output_has --sudo
    run_json 0 --load /tmp/uet.json
    assert_json '.findings[] | select(.cause == "uet-filtered") | [.result, .hosts[], .details.dropped]' \
        '["INFO","n2","UDP port 4793"]'
    assert_output_lacks 4791
}

@test "only a filter on the netdev stops protocol 253; a rule that rewrites DSCP is advice" {
    filter 2 ip protocol 253 drop
    FILTERED+=" 3"
    nf_egress 3 ip protocol 253 drop
    filter 1 iifname eth1 ip dscp set 10
    run_json 2 -t -u root -H n1 n2 n3 --save /tmp/uet.json
    assert_failures 'uet-filtered n3'
    assert_json '.findings[0].commands[0].argv[:4]' '["nft","delete","rule","netdev"]'
    assert_json '.findings[0].details.dropped' 'IP protocol 253'
    assert_json '.findings[] | select(.cause == "dscp-rewritten")
        | [.result, .hosts[], .details.sent_dscp, .details.received_dscp]' '["INFO","n1",46,10]'
    local live=$output
    run_json 2 --load /tmp/uet.json
    [[ $output == "$live" ]] || fail "the loaded run differs"
}

@test "a provider that is off the path is found, and the fix names its directory" {
    remove_library 1 'libibverbs/librxe-rdmav*'
    as_ops 1 'mkdir -p /tmp/fork/build/lib && echo junk >/tmp/fork/build/lib/libuprot-rdmav57.so'
    run --separate-stderr as_ops 1 'cd /tmp/fork && uetdiag --json'
    assert_status 2
    assert_failures 'provider-missing n1'
    assert_json '.findings[0].fix | startswith("add --env LD_LIBRARY_PATH=/tmp/fork/build/lib. ")'
    run --separate-stderr as_ops 1 'cd /tmp/fork && LD_LIBRARY_PATH=build/lib uetdiag -D uet-stack --json'
    assert_json 'any(.findings[0].evidence[]; contains("cannot be loaded"))'
    as_ops 1 'rm -rf /tmp/fork'
}
