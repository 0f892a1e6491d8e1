#!/usr/bin/env bats
# Every test and traffic option, on soft-RoCE and then on siw. No time or rate is asserted.

load helpers

RDMA_TESTS=(send_lat read_lat write_lat atomic_lat ud_lat send_bw read_bw write_bw)
BANDWIDTH_TESTS=(send_bw read_bw write_bw)

# Between n2 and n3, with their loopbacks: four cells a test. Timing under emulation may make a
# cell stand out, so the exit code is left to the tests that are about it.
measure() {
    run --separate-stderr uetdiag --json -H n2 n3 "$@"
}

# assert_measured COUNT [FILTER]: so many cells have figures, and each passes the filter.
assert_measured() {
    assert_json '[.cells[] | select(.error.unsupported | not) | .error.message // empty]' '[]'
    assert_json "[.cells[] | select(.latency_us.p50 > 0 or .bandwidth_gbps > 0 and .msg_rate_mpps > 0)
        | select(${2:-true})] | length" "$1"
}

# count K NAME MATCH...: a named counter of the RoCE packets that K receives.
count() {
    nf "$1" udp dport 4791 "${@:3}" counter comment "$2"
}

counted() {
    on "$1" nft -j list table inet f |
        jq --arg name "$2" '.nftables[].rule | select(.comment == $name) | .expr[].counter.packets // empty'
}

@test "every test measures, with the counts and defaults that are documented" {
    measure -P "${RDMA_TESTS[@]}" tcp_lat tcp_bw -i 20
    assert_measured 40 '.iterations == 20'
    assert_json '[.cells[].size] | unique' '[2,8,65536]'
    assert_json 'all(.cells[] | select(.test | startswith("tcp") | not).method;
        .mtu_bytes == 1024 and .warmup_iterations > 0 and (.cm | not))'
    assert_json 'all(.cells[] | select(.test == "send_lat"); .method.inline_bytes >= 2)'
}

@test "--verify passes every test on a healthy path, with events and ibv_wr posts" {
    measure -P "${RDMA_TESTS[@]}" tcp_lat tcp_bw -i 20 -s 1001 --verify --events --post wr
    assert_measured 40
}

@test "--verify names the byte that was damaged, at the end that received it" {
    on 2 'echo 700 >/etc/flip-offset'
    preload 2 flip_byte
    measure -P send_lat write_bw -i 5 -s 1001 --verify
    assert_status 2
    assert_json '[.cells[] | select(.from.host == "n2" and .to.host == "n3").error
        | select(.stage == "verify" and .host == "n3")
        | .message | test("offset 700 of 1001 bytes, expected 0x.., received 0x..")]' '[true,true]'
}

@test "--qps, --depth, --bidirectional, --cpu and --cm shape the traffic" {
    measure -P "${BANDWIDTH_TESTS[@]}" -i 200 -s 512 --qps 3 --depth 4 --bidirectional --cpu 0 --cm
    assert_measured 12 '.iterations == 400 and (.method | .qps == 3 and .depth == 4 and .cpu == 0 and .cm)'
}

@test "--tos and --mtu are on the wire" {
    count 3 classed ip dscp 26
    count 3 large ip length '>' 400
    measure -P write_bw -i 10 -s 4k --tos 104 --mtu 256 --sl 1 --qp-timeout 16 --retry 3
    assert_measured 4 '.method.mtu_bytes == 256'
    (($(counted 3 classed) >= 160 && $(counted 3 large) == 0))
}

@test "sizes sweep, and a datagram over the MTU is a SKIP" {
    measure -P ud_lat -i 10 -s 512:2k
    assert_measured 8 '.size <= 1024'
    assert_json '[.cells[] | select(.result == "SKIP") | .size]' '[2048,2048,2048,2048]'
}

@test "--repeat gives a spread, --expect a verdict, and the environment a class" {
    count 3 classed ip dscp 26
    measure -P read_lat -i 10 --repeat 3 --expect latency=0.001 --env NCCL_IB_TC=104
    assert_status 2
    assert_measured 4 '.spread.runs == 3 and .spread.min <= .spread.max'
    assert_json '.findings[0].cause' below-expectation
    (($(counted 3 classed) >= 60))
}

@test "--dry-run sends nothing" {
    count 3 packets_in
    run uetdiag -H n2 n3 -P write_bw --dry-run
    assert_status 0
    assert_output_has write_bw
    (($(counted 3 packets_in) == 0))
}

@test "a slow path is no stall, and is not given a full queue" {
    netem 2 delay 20ms rate 5mbit
    measure -P write_bw tcp_bw --duration 0.5 --timeout 3
    assert_measured 8
    assert_json '.cells[] | select(.test == "write_bw" and .from.host == "n2" and .to.host == "n3")
        | .method.depth <= 4 and .iterations < 16'
}

@test "a dead path gives status 12, or the timeout where retries never end" {
    nf 3 ip saddr 198.19.0.2 udp dport 4791 drop
    measure -P read_lat -i 10
    assert_status 2
    assert_json '[.cells[].error.status // empty]' '[12,12]'

    measure -P write_lat ud_lat -i 10 --retry 7 --timeout 0.5
    assert_json '[.cells[] | select(.from.host != .to.host).error.message
        | select(test("no progress for 0.5 s"))] | length' 4
    assert_no_processes
}

@test "traffic that was on the port before is reported" {
    on 2 'setsid -f timeout 30 nice bash -c "exec 3>/dev/udp/198.19.0.3/9
        while :; do printf %8000s >&3; done" </dev/null >/dev/null 2>&1'
    measure -P write_bw -i 5
    assert_json 'any(.cells[]; .prior_load_gbps > 0)'
}

@test "iWARP connects by RDMA CM by itself, and skips what it lacks" {
    lab device siw
    run --separate-stderr uetdiag --json -p -H n1 n2 n3 -i 20
    assert_measured 27 '.method.cm and .from.device == "siw0"'

    measure -P "${BANDWIDTH_TESTS[@]}" atomic_lat ud_lat -i 30 -s 8k --bidirectional --qps 2
    assert_measured 12
    assert_json '[.cells[] | select(.result == "SKIP") | .test] | unique' '["atomic_lat","ud_lat"]'

    measure -P write_lat "${BANDWIDTH_TESTS[@]}" -i 20 -s 3000 --verify --events
    assert_measured 16
}
