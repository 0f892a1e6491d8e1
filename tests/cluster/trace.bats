#!/usr/bin/env bats
# The agent's tracer, as a plain user on a plain host of tests/lab/leaf-spine.

# shellcheck source=../cli/helpers.bash
source "$BATS_TEST_DIRNAME/../cli/helpers.bash"

# echoes FROM TO STAGING TRAINS: what the agent hears. TRAINS is a jq expression.
echoes() {
    cp "$BUILD/uetdiag-agent" "$agent"
    jq -nc --arg from "$1" --arg to "$2" "
        def side(\$address): {host: \"h\", port: 1, gid_index: 0, fabric: \"none\",
                              address: \$address, netdev: \"eth1\"};
        {id: 1, op: \"call\", worker: \"w\", patience_ms: 30000, body: {
            probe: \"trace\", role: \"requester\", spec: {test: \"write_bw\", size_bytes: 8, timeout_ms: 5000},
            local: side(\$from), peer: side(\$to),
            arguments: {tos: 104, out: [$4 | {destination_port: 4791, packets: 1} + .]}}}" \
        >"$BATS_TEST_TMPDIR/request"
    # shellcheck disable=SC2016 # it expands there
    run --separate-stderr "$BATS_TEST_DIRNAME/../lab/leaf-spine" bash -ec '
        source "$0/../lab/routed.bash"
        ip netns exec plain1 ping -qc1 -w20 "$4" >&2
        eval "$1"
        coproc ip netns exec plain1 setpriv --reuid ops --regid ops --clear-groups "$2"
        cat "$3" >&"${COPROC[1]}"
        timeout 60 grep -m1 "\"id\"" <&"${COPROC[0]}"' \
        "$BATS_TEST_DIRNAME" "$3" "$agent" "$BATS_TEST_TMPDIR/request" "$2" 3>&-
    assert_status 0
}

setup() {
    agent=/var/tmp/trace-agent
}

teardown() {
    rm -f "$agent"
}

@test "each source port keeps to one spine, and a dead link ends its trace" {
    echoes 198.19.11.100 198.19.12.100 'spoil_link 2 3 down 100' \
        '{ttl: (2, 3), source_port: range(50000; 50048), packets: 4}'
    assert_json '[.body[:48], .body[48:]] | transpose | map(map(.address)) | unique' \
        '[["198.19.101.6","198.19.101.9"],["198.19.102.6","198.19.102.9"],["198.19.103.6",null],["198.19.104.6","198.19.104.9"]]'
    assert_json '.body | map(.answered // empty, .varies // empty) | unique' '[15]'
}

@test "IPv6 packets have the flow's label and class" {
    echoes fd00:19:11::64 fd00:19:12::64 'ip netns exec leaf1 nft "add table ip6 t;
        add chain ip6 t c { type filter hook prerouting priority 0; };
        add rule ip6 t c ip6 dscp 26 ip6 flowlabel { 0, 0xabcde } accept;
        add rule ip6 t c udp dport 4791 drop"' \
        '{ttl: 1, source_port: 50000}, {ttl: 1, source_port: 50001, flow_label: 703710},
         {ttl: 1, source_port: 50002, flow_label: 7}'
    assert_json '.body | map(.address)' '["fd00:19:11::fe","fd00:19:11::fe",null]'
}

@test "a rate limit cuts off the end of a train" {
    echoes 198.19.11.100 198.19.12.100 'limit_icmp linux' '{ttl: 1, source_port: 50000, packets: 8}'
    assert_json '.body[0] | [.address, .answered % 64, .answered < 255]' '["198.19.11.254",63,true]'
}
