#!/usr/bin/env bats
# Patterns and scenarios over soft-RoCE. A follow-up cell is no flow of its pattern.

# bats file_tags=quiet

load helpers

FLOWS='.cells[] | select(.follow_up | not)'

# assert_flows WORKLOAD FLOWS
assert_flows() {
    assert_json "[$FLOWS | select(.workload == $1) | .from.host + \">\" + .to.host] | sort | join(\" \")" "$2"
}

# run_scenario STATUS JSON ARGUMENT...
run_scenario() {
    as_ops 1 'cat >/tmp/scenario.json' <<<"$2"
    run_json "$1" --scenario /tmp/scenario.json "${@:3}"
}

@test "each pattern gives exactly its flows" {
    run_scenario 0 '{"test": "send_lat", "iterations": 20, "tests": [
        {"pattern": "all-to-all"}, {"pattern": "pairwise"}, {"pattern": "ring"},
        {"pattern": "bisection", "hosts": "n3 n2"}, {"pattern": "one-to-many"},
        {"pattern": "many-to-one"}, {"concurrent": true}]}' -H n1 n2 n3
    assert_flows 1 'n1>n1 n1>n2 n1>n3 n2>n1 n2>n2 n2>n3 n3>n1 n3>n2 n3>n3'
    assert_flows 2 'n1>n2'
    assert_flows 3 'n1>n2 n2>n3 n3>n1'
    assert_flows 4 'n3>n2'
    assert_flows 5 'n1>n2 n1>n3'
    assert_flows 6 'n2>n1 n3>n1'
    assert_flows 7 'n1>n2 n1>n3 n2>n1 n2>n3 n3>n1 n3>n2'
    assert_json 'all(.cells[]; .result == "PASS" and .from.device == "rxe0")'
}

@test "the flows of many-to-one overlap in time, and both ends count the same bytes" {
    run_json 0 -P write_bw send_bw --pattern many-to-one --duration 2 -H n1 n2 n3
    assert_json "[$FLOWS | (.started | (.[:19] + \"Z\" | fromdate) + (\"0\" + .[19:23] | tonumber)) as \$start |
        {test, start: \$start, end: (\$start + .elapsed_ns / 1e9)}] | group_by(.test) |
        map(length == 2 and (map(.start) | max) < (map(.end) | min))" '[true,true]'
    assert_json "all($FLOWS | select(.test == \"send_bw\"); .bytes.sent == .bytes.received and
        .bytes.sent == .iterations * .size)"
    assert_json '[.totals[] | [.compared_flows, .disagreeing_flows]]' '[[2,null],[2,null]]'
    assert_json 'all(.totals[]; .by_device[0].host == "n1" and .by_device[0].in_bytes == .bytes)'
    assert_no_processes
}

@test "a three-test scenario gives one report, and holds each test to its own expectation" {
    run_scenario 2 '[
        {"name": "quick", "test": "read_lat", "hosts": "n[1-2]", "devices": "rxe[0-1]",
         "iterations": 20, "expect": {"latency": 1000000}},
        {"name": "ring", "test": "read_bw", "hosts": "n[1-3]", "pattern": "ring",
         "sizes": ["4k", "16k"], "duration": 0.3},
        {"name": "impossible", "test": "read_lat", "hosts": "n[2-3]", "pattern": "pairwise",
         "iterations": 20, "expect": {"latency": 0.001}}]'
    assert_json '[.workloads[].name]' '["quick","ring","impossible"]'
    assert_json "[$FLOWS] | group_by(.workload) | map([length, (map(.result) | unique[])])" \
        '[[4,"PASS"],[6,"PASS"],[1,"FAIL"]]'
    assert_json '[.findings[] | select(.result == "FAIL") | [.cause, .details.scenario_test]]' \
        '[["below-expectation","impossible"]]'
}

@test "a slow sender is blamed, and not the host that all send to" {
    netem 3 delay 80ms
    run_json 2 -P read_lat --pattern many-to-one -i 5 -H n1 n2 n3
    assert_finding slow-host n3
}

@test "a filtered host is blamed, and not its neighbours in the ring" {
    nf 3 udp dport 4791 drop
    run_json 2 -P read_lat --pattern ring -i 10 --timeout 1 -H n1 n2 n3
    assert_finding unknown n3
    assert_json '[.findings[] | select(.result == "FAIL")] | length' 1
}
