#!/usr/bin/env bats
# uet_ping and the UET steps of -t, with real packets. tests/responder plays the application.
# shellcheck disable=SC2016 # jq expands them

load helpers
load uet

eval "cluster_$(declare -f teardown)"
teardown() {
    local status=0
    end_uet || status=$?
    cluster_teardown
    return "$status"
}

PING=(-P uet_ping -H h1 h2 h3)
VECTOR=123400001188ffff11223344fffe0000000b000700fffffe0fff0fff$(printf '0%.0s' {1..64})20c6974e

applications() {
    application 1 pds
    application 2 sng
    application 3 pds
}

assert_results() {
    assert_json '[.cells[] | select(.from.host != .to.host) | [.to.host, .result]] | unique
        | map(join(" ")) | join(", ")' "$1"
}

# breaks RULE OFFSET HEX: the responder objects to the vector with these bytes in it.
breaks() {
    run -1 "$BUILD/tests/responder/uet_responder" pds -x "${VECTOR:0:2*$2}$3${VECTOR:2*$2+${#3}}"
    assert_output_has "BROKEN $1"
}

@test "the responder gives both answers of the test vector, and objects to each broken rule" {
    run -0 "$BUILD/tests/responder/uet_responder" pds -x "$VECTOR"
    assert_output_has 1234000050000e00112233440000fffe00000000248ae3c3
    run -0 "$BUILD/tests/responder/uet_responder" sng -x "$VECTOR"
    assert_output_has 123400003a00000011223344fffe0000011b000700fffffe00000000ae3dcca9
    breaks 'a control packet' 4 58
    breaks 'no RUD request' 4 69
    breaks SYN 5 8c
    breaks 'a source context' 12 003f
    breaks 'a destination context' 14 0001
    breaks 'an opcode' 16 05
    breaks 'a job' 21 00002a
    breaks 'the CRC' 60 4e97c620
    breaks "the length's low byte" 64 "$(printf '00%.0s' {1..172})"
}

@test "both delivery layers give a matrix, through a host firewall, with few lines in their logs" {
    applications
    in_firewall 2 ip protocol 253 drop
    run_json 0 "${PING[@]}" --duration 60 -i 100 --save run.json
    assert_results 'h1 PASS, h2 PASS, h3 PASS'
    assert_json '[.cells[] | select(.latency_us) | [.iterations > 90, .method.largest_packet_bytes]]
        | unique' '[[true,1500]]'
    assert_json '[.findings, ([.cells[] | select(.result == "SKIP")] | length)]' '[[],3]'
    (($(grep -c 'ping 148' h2.log) == 200 && $(wc -l <h2.log) < 240))
    "$ROOT/tests/validate-report" run.json
    run -0 uetdiag --load run.json
    assert_output_has 'answered up to 1500 bytes'
}

@test "an idle host is SKIP, a slow application is not blamed, and one that ends keeps its figures" {
    application 1 pds 3000
    application 2 pds
    run_json 0 "${PING[@]}" --timeout 2
    assert_results 'h1 PASS, h2 PASS, h3 SKIP'
    assert_json '[.cells[] | select(.to.host == "h3" and .from.host != "h3").error.message
        | startswith("the pings reach h3, where no UET application answers")]' '[true,true]'
    assert_json '[.findings, ([.cells[].iterations // 0] | max <= 100)]' '[[],true]'
    application 3 pds 0 20
    run_json 0 -P uet_ping -H h1 h3 --pattern pairwise --timeout 3
    assert_json '[.findings, .cells[0].iterations < 20, .cells[0].method.lost]' '[[],true,null]'
}

@test "a switch that drops the pings or their answers is a filter, with or without an application" {
    application 1 pds
    application 2 sng
    in_switch oifname v3 ip protocol 253 ip dscp 0 drop
    run_json 2 "${PING[@]}" --timeout 2
    assert_finding uet-filtered h3
    assert_output_has 'reached h3, and none of 10 pings did'
    nft flush ruleset
    in_switch iifname v2 ip dscp 46 drop
    run_json 2 -P uet_ping -H h1 h2 --timeout 2
    assert_finding uet-filtered h1 h2
    assert_output_has 'no answer got back to h1'
}

@test "the largest packet is found to the byte, and fails only where UET's full packet is larger" {
    applications
    in_switch oifname v2 ip protocol 253 ip length gt 1107 drop
    run_json 2 "${PING[@]}" -i 5
    assert_finding path-mtu h2
    assert_json '.findings[0].details.largest_packet_bytes' 1107
    nft flush ruleset
    in_switch oifname v2 ip protocol 253 ip length gt 1290 drop
    run_json 0 "${PING[@]}" -i 5
    assert_json '.findings[] | [.result, .cause, .hosts, .details.largest_packet_bytes]' \
        '["INFO","path-mtu",["h2"],1279]'
    run_json 2 -P uet_ping -H h1 h2 --pattern pairwise -i 5 -s 200 1024 1300 4k
    assert_json '[.cells[] | select(.from.host == "h1" and .to.host == "h2") | [.size, .result]] | unique' \
        '[[200,"SKIP"],[1024,"PASS"],[1300,"FAIL"],[4096,"SKIP"]]'
    assert_output_has 'modulo 256 is 172 to 207'
}

@test "lost pings are counted, and are not taken for a size limit" {
    application 2 pds
    in_switch oifname v2 ip protocol 253 numgen inc mod 5 2 drop
    run_json 0 -P uet_ping -H h1 h2 --pattern pairwise -i 21
    assert_json '.findings[] | [.result, .cause]' '["INFO","packet-loss"]'
    assert_json '.cells[0].method | [.lost == 4 or .lost == 3, .largest_packet_bytes]' '[true,1500]'
}

@test "IPv6 is pinged through a router, and a plain user is told of --sudo" {
    application 2 pds
    ip netns exec h3 sysctl -qw net.ipv6.conf.all.forwarding=1
    for k in 1 2; do
        ip -n h3 address add "2001:db8:$k::3/64" dev eth0 nodad
        ip -n "h$k" address add "2001:db8:$k::$k/64" dev eth0 nodad
        ip -n "h$k" route add 2001:db8::/32 via "2001:db8:$k::3"
    done
    ip -n h3 address add fe80::3/64 dev eth0 nodad
    run --separate-stderr uetdiag --json -P uet_ping -H h1=2001:db8:1::1 h2=2001:db8:2::2 --pattern pairwise -i 5
    for k in 1 2 3; do ip -n "h$k" -6 address flush dev eth0 && ip -n "h$k" -6 route flush dev eth0; done
    ip netns exec h3 sysctl -qw net.ipv6.conf.all.forwarding=0
    assert_status 0
    assert_json '.cells[0] | [.result, .method.largest_packet_bytes]' '["PASS",1500]'
    install -m 755 "$BUILD/uetdiag-agent" /run/uet-agent
    run_json 2 -P uet_ping -H ops@h1 ops@h2 --pattern pairwise --agent /run/uet-agent
    assert_finding no-privilege h1
    assert_json '.findings[0].fix | startswith("add --sudo")'
}

# assert_path_findings EXPECTED: of -t. The trees have no device node and no provider, which the checks mind.
assert_path_findings() {
    run_json 2 -t -H h1 h2 h3 --save run.json
    assert_json '[.findings[] | select(.cause | test("uet-filtered|dscp|path-mtu|no-route"))
        | [.result, .cause] + .hosts | join(" ")]' "$1"
}

@test "-t fails only what stops uprot, sends no ping, and suggests one" {
    for k in 1 2 3; do give_uprot "$k"; done
    applications
    in_firewall 1 ip protocol 253 drop
    in_switch oifname v2 udp dport 4793 drop
    in_switch oifname v3 ip protocol 253 ip dscp set 10
    assert_path_findings '["INFO uet-filtered h2","INFO dscp-rewritten h3"]'
    run uetdiag --load run.json
    assert_output_has '-P uet_ping'
    grep -q discarded h2.log
    run -1 grep ping h?.log
    nft flush ruleset
    in_switch oifname v2 ip protocol 253 drop
    assert_path_findings '["FAIL uet-filtered h2"]'
}
