#!/usr/bin/env bats
# Patterns, samples and scenarios. The hosts are agents on this machine, at loopback addresses.

load helpers

LOCAL=(--launcher 'exec:env HOST={host}')
FLOWS='.cells[] | select(.follow_up | not)'

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    export HOME=$PWD
}

# run_json STATUS ARGUMENT...
run_json() {
    run --separate-stderr uetdiag --json "${@:2}"
    assert_status "$1"
}

# measure HOST-COUNT ARGUMENT...
measure() {
    run_json 0 "${LOCAL[@]}" -H "n[1-$1]=127.0.0.[1-$1]" "${@:2}"
}

# refused MESSAGE ARGUMENT...
refused() {
    run_json 3 --dry-run "${@:2}"
    assert_stderr_has "$1"
}

# refused_scenario MESSAGE JSON: no --dry-run, and yet no agent is started.
refused_scenario() {
    echo "$2" >s.json
    run_json 3 --scenario s.json -H a b --launcher 'exec:touch started {host}'
    assert_stderr_has "s.json: $1"
    [[ ! -e started ]] || fail "a host was contacted"
}

@test "each pattern measures exactly the flows that --dry-run lists" {
    local -A flows=([pairwise]='12 34' [ring]='12 23 34 41' [bisection]='13 24'
        [one-to-many]='12 13 14' [many-to-one]='21 31 41')
    local pattern
    for pattern in "${!flows[@]}"; do
        run_json 0 -P tcp_lat -H 'n[1-4]' --pattern "$pattern" --dry-run
        assert_json '.plan.rounds | map(map(.from[1:] + .to[1:]) | join(" ")) | join(";")' "${flows[$pattern]}"
        measure 4 -P tcp_lat -i 50 --pattern "$pattern"
        assert_json "[$FLOWS | .from.host[1:] + .to.host[1:]] | join(\" \")" "${flows[$pattern]}"
    done
}

@test "--concurrent runs every pair at once, and the totals add up" {
    measure 3 -P tcp_bw --concurrent --bidirectional --duration 1
    assert_json "[$FLOWS | .concurrent and .bytes.sent == .bytes.received and
        .bytes.sent == .iterations * .size] | [length, all]" '[6,true]'
    assert_json '.totals[0] | .overlap > 0 and .spread.min <= .spread.max and .compared_flows == 6'
    assert_json "([$FLOWS | .bandwidth_gbps] | add) / .totals[0].bandwidth_gbps | . > 0.999 and . < 1.001"
    assert_json '.totals[0] | .bytes == (.by_host | map(.in_bytes) | add) and all(.by_host[]; .flows == 4)'
}

@test "--sample measures the rounds of its seed, and names a host that it left out" {
    run_json 0 -P tcp_lat -H 'n[1-7]' --sample 1 --dry-run
    local seed planned
    seed=$(jq .plan.seed <<<"$output")
    planned=$(jq -c '[.plan.rounds[][] | [.from, .to]]' <<<"$output")
    measure 7 -P tcp_lat -i 50 --sample 1 --seed "$seed"
    assert_json "[$FLOWS | [.from.host, .to.host]]" "$planned"
    assert_json 'any(.notes[]; test("for want of a partner: n[1-7][.]"))'
}

@test "a sample of the most hosts is planned without a thought for all pairs" {
    run_json 0 -P write_bw -H 'n[1-16384]' --sample 3 --dry-run
    assert_json '.plan | [.round_count, .cells]' '[3,24576]'
}

@test "many hosts' flows are listed, and not drawn as a grid" {
    run uetdiag "${LOCAL[@]}" -H 'n[1-18]=127.0.0.[1-18]' -P tcp_bw -s 1k -i 20 --pattern many-to-one
    assert_status 0
    assert_output_has "17 cells: 17 passed. The slowest:"
    assert_output_has "the busiest and the least busy of 18"
    assert_output_has "byte counts agree in 17 of 17 flows"
}

@test "what cannot go together is refused" {
    refused "did you mean ring?" -p -H a b --pattern rnig
    refused "--pattern: ring needs two hosts" -p -H a --pattern ring
    refused "--sample: it draws rounds of all-to-all" -p -H a b --pattern ring --sample 2
    refused "--parallel would prevent" -p -H a b --concurrent --parallel 1
    refused "--sample, which is not given" -p -H a b --seed 1
    refused "299 flows at once, and 250 is the most" -p -H 'n[1-300]' --pattern many-to-one
    refused "cannot be made to start together" -P write_bw -H a b --engine perftest --pattern ring
    refused "cannot be used together" -P send_lat --scenario "$ROOT/examples/acceptance.json"
}

@test "a three-test scenario, saved by a Windows editor, gives one report that loads again" {
    printf '%s\r\n' $'\xef\xbb\xbf{"iterations": 50, "tests": [' \
        '{"name": "all", "test": "TCP_LAT", "hosts": "n[1-2]", "expect": {"latency": 1e6}},' \
        '{"name": "incast", "test": "tcp_bw", "pattern": "many_to_one", "sizes": ["1k", 4096]},' \
        '{"test": "tcp_lat", "hosts": ["n3", "n1"], "pattern": "pairwise", "iterations": 7}]}' >s.json
    measure 3 --scenario s.json --save run.json
    assert_json '[.workloads[] | .name + ":" + .pattern]' '["all:all-to-all","incast:many-to-one","test 3:pairwise"]'
    assert_json "[$FLOWS] | group_by(.workload) | map([length, .[0].iterations])" '[[4,50],[4,50],[1,7]]'
    assert_json '.cells[-1] | .from.address + " " + .to.host' '127.0.0.3 n1'
    "$ROOT/tests/validate-report" run.json
    local measured=$output
    run_json 0 --load run.json
    [[ $output == "$measured" ]] || fail "--load gave another report"
    run uetdiag --load run.json
    assert_output_has "Scenario 2/3, incast: many-to-one, all flows at once"
    assert_output_has "tcp_bw, 4 KiB, by host and device"

    jq '.cells[0].workload = 4' run.json >damaged.json
    run_json 3 --load damaged.json
    assert_stderr_has "cell 1 is not among those of its workload"
}

@test "a host of -H that no test names is pointed out" {
    echo '[{"test": "tcp_lat", "hosts": "n1", "iterations": 5}]' >s.json
    measure 2 --scenario s.json
    assert_json 'any(.notes[]; . == "Not measured, since no test names them: n2.")'
}

@test "an expectation holds only for the test that states it" {
    echo '[{"test": "tcp_lat"}, {"name": "strict", "test": "tcp_lat", "expect": "latency=0.001"}]' >s.json
    run_json 2 --scenario s.json -i 20
    assert_json '[.cells[].result]' '["PASS","FAIL"]'
    assert_json '.findings[0] | [.cause, .details.scenario_test]' '["below-expectation","strict"]'
}

@test "a mistake in a scenario is named by its key before anything starts" {
    refused_scenario "test 2 (x): patern: unknown key; did you mean pattern?" \
        '[{"test": "tcp_lat"}, {"name": "x", "test": "tcp_lat", "patern": "ring"}]'
    refused_scenario "test 1: test: unknown name 'write_wb'" '[{"test": "write_wb"}]'
    refused_scenario "test 1: test: missing" '[{"pattern": "ring"}]'
    refused_scenario "test 1: duration: '-1' is not" '[{"test": "tcp_bw", "duration": -1}]'
    refused_scenario "test 1: sizes: expected a string or a number" '[{"test": "tcp_bw", "sizes": [null]}]'
    refused_scenario "test 1: sizes: the list is empty" '[{"test": "tcp_bw", "sizes": []}]'
    refused_scenario "test 1: size: another key" '[{"test": "tcp_bw", "sizes": 1, "size": 2}]'
    refused_scenario "test 1: verify: expected true or false" '[{"test": "tcp_bw", "verify": "yes"}]'
    refused_scenario "test 1: hosts: 'a;b'" '[{"test": "tcp_bw", "hosts": "a;b"}]'
    refused_scenario "test 1: pattern: ring needs two" '[{"test": "tcp_bw", "hosts": "a", "pattern": "ring"}]'
    refused_scenario "test 1: concurrent: the flows of ring" '[{"test": "tcp_bw", "pattern": "ring", "concurrent": false}]'
    refused_scenario "test 1: expect: latency: this test does not" '[{"test": "tcp_bw", "expect": {"latency": 5}}]'
    refused_scenario "test 1: prepare: it holds for the whole run" '[{"test": "tcp_bw", "prepare": "true"}]'
    refused_scenario "test 2: name: an earlier test" '[{"name": "x", "test": "tcp_bw"}, {"name": "x"}]'
    refused_scenario "qps: '0' is not" '{"qps": 0, "tests": [{"test": "tcp_bw"}]}'
    refused_scenario "hosts: 'a=10.0.0.1' and 'a=10.0.0.2' are one host" \
        '{"test": "tcp_bw", "tests": [{"hosts": "a=10.0.0.1"}, {"hosts": "a=10.0.0.2"}]}'
    refused_scenario "tests: expected a list" '[]'
    refused_scenario "test 1: expected an object" '["tcp_bw"]'
    refused_scenario "line 1: duplicate object key" '[{"test": "tcp_bw", "test": "tcp_lat"}]'
    refused_scenario "line 2:" $'[{"test":\n}]'
}

@test "the acceptance example plans, and devices take ranges" {
    run_json 0 --scenario "$ROOT/examples/acceptance.json" -H 'n[1-4]' --dry-run
    assert_json '[.plan.scenario[].cells, .plan.cells]' '[16,8,2,3,29]'
    echo "$output" >plan.json
    "$ROOT/tests/validate-report" plan.json
    echo '[{"test": "write_bw", "hosts": "n[1-2]", "devices": "mlx5_[9-11]"}]' >s.json
    run_json 0 --scenario s.json --dry-run
    assert_json '.plan.scenario[0].criteria.devices' '["mlx5_9","mlx5_10","mlx5_11"]'
}
