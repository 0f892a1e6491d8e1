#!/usr/bin/env bats
# --save, --load, --baseline and -o.

load helpers
load tree

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

save_matrix() {
    uetdiag -P tcp_lat tcp_bw -i 2000 --repeat 3 --json --save run.json >live.json
}

@test "a saved matrix is shown again as it was, with no agent at hand" {
    save_matrix
    cp "$BUILD/uetdiag" .
    PATH=/usr/bin ./uetdiag --load run.json --json | diff - live.json
    run jq -c '[.cells[].spread.runs]' live.json
    assert_output_has '[3,3]'
}

@test "a saved run is judged again by what is asked now" {
    save_matrix
    run uetdiag --load run.json --json --expect latency=0.001
    assert_status 2
    assert_json '.findings[0].cause' below-expectation
}

@test "a saved tree keeps its failure, its exit code and its facts" {
    new_tree sick
    run uetdiag --sysroot "$TREE" --json --save run.json
    assert_status 2
    local live=$output
    rm -r "$TREE"
    run uetdiag --load run.json --json
    assert_status 2
    [[ $output == "$live" ]] || fail "the reports differ"
    run uetdiag --load run.json --json --ignore no-device
    assert_status 0
}

@test "a login that failed keeps its command, and where it is typed, when saved" {
    run -3 --separate-stderr uetdiag -H n1 --launcher 'exec:false {host}' --json --save run.json
    local live=$output
    assert_json '.findings[0].commands[0] | [.host, .root, .argv[:2]]' '["localhost",false,["sh","-c"]]'
    run -3 --separate-stderr uetdiag --load run.json --json
    [[ $output == "$live" ]] || fail "the reports differ"
}

@test "--baseline puts the earlier figure beside each cell" {
    save_matrix
    run uetdiag --load run.json --baseline run.json --json
    assert_status 0
    assert_json '.cells[0] | .baseline.latency_us == .latency_us'
}

@test "--baseline tells a scenario's tests apart by name, wherever they stand" {
    jq -n '[{name: "short", iterations: 10}, {name: "long", iterations: 20}] | .[].test = "tcp_lat"' >first.json
    jq 'reverse + [.[0] + {name: "new"}]' first.json >second.json
    uetdiag --scenario first.json --save run.json
    run --separate-stderr uetdiag --scenario second.json --baseline run.json --json
    assert_json '[.cells[].baseline.iterations]' '[20,10,null]'
}

@test "a saved run is the report, with each endpoint once, and loads in any layout" {
    save_matrix
    jq '.endpoints as $all | (.cells[] | .from, .to) |= $all[.endpoint] | del(.endpoints, .saved)' run.json |
        diff - <(jq . live.json)
    run cat run.json
    assert_json '.endpoints | length > 0 and length == (unique | length)'
    assert_json '.cells[0].from | keys - ["device"]' '["endpoint","gid_index","host","port"]'
    local layout
    for layout in --sort-keys --compact-output --tab; do
        { printf '\xef\xbb\xbf' && jq "$layout" . run.json | sed 's/$/\r/'; } |
            uetdiag --load /dev/stdin --json | diff - live.json
    done
}

@test "a saved run has its settings, and nothing to execute" {
    echo '[{"test": "tcp_lat", "iterations": 7}, {"test": "tcp_bw", "duration": 0.01, "repeat": 2}]' >tests.json
    uetdiag --scenario tests.json --timeout 3 --parallel 4 --prepare 'true secret' --save run.json
    uetdiag --load run.json --save again.json
    run cat again.json
    [[ $(jq .saved.settings,.saved.workload_settings again.json) != *secret* ]] || fail "a command was kept"
    assert_json '.saved.settings | [.spec.timeout_ms, .parallel]' '[3000,4]'
    assert_json '[.saved.workload_settings[] | [.spec.iterations, .spec.duration_ms, .repeat]]' \
        '[[7,null,1],[null,10,2]]'
    jq '.saved.settings.spec.program = {bin_dir: "/secret", arguments: ["secret"]}' run.json >edited.json
    run uetdiag --load edited.json --save - -o /dev/null
    assert_json '.saved.settings.spec | has("program")' false
}

@test "a file that is no saved run is refused, with the reason" {
    save_matrix
    local edit
    for edit in 'del(.saved):--json leaves out the facts' '.saved.format = 4 | .cells = [1]:a later uetdiag' \
        '.cells[1].size = -1:cells: item 2: size' '.cells[0].to.host = "x":a host that the run lacks' \
        '.saved.hosts += .saved.hosts:one name twice' '.saved.format = "1":format: expected' \
        '.cells[0].to.endpoint = -1:the index of one of the endpoints' 'del(.endpoints):the index of one' \
        'del(.cells[0].from):cells: item 1: from' '.endpoints[0].rail = 256:rail: expected' \
        'del(.cells):cells: expected a list' '.saved.hosts = []:hosts: there are none' \
        '.saved.hosts[0].name = 1:hosts: item 1: name' '.saved.settings.repeat = 1001:at most 1000'; do
        jq "${edit%%:*}" run.json >bad.json
        run --separate-stderr uetdiag --load bad.json
        assert_status 3
        assert_stderr_has "${edit#*:}"
    done
    head -c 500 run.json >bad.json
    run --separate-stderr uetdiag --load bad.json
    assert_stderr_has "cannot load bad.json: line"
}

@test "a save that fails leaves the earlier file, and the report is still printed" {
    echo earlier >run.json
    run --separate-stderr bash -c 'ulimit -f 1; uetdiag -P tcp_lat -i 10 --json --save run.json'
    assert_status 3
    assert_stderr_has "cannot write run.json"
    assert_json '.cells[0].result' PASS
    [[ $(cat run.json*) == earlier ]] || fail "the earlier file was touched, or litter was left"
}

@test "-o takes the report off stdout, and a bad path is refused before anything runs" {
    run uetdiag -P tcp_lat -i 10 --json -o report.json
    [[ -z $output && $(jq -r .verdict report.json) == PASS ]] || fail "the report went astray"
    run --separate-stderr uetdiag -P tcp_lat --duration 600 -o absent/report.json
    assert_status 3
    assert_stderr_has "cannot write absent/report.json"
}

@test "-o /dev/stdout adds to a log, and does not replace it" {
    echo earlier >log
    uetdiag --version -o /dev/stdout >>log
    [[ $(<log) == $'earlier\nuetdiag '* ]] || fail "the log holds: $(<log)"
}

@test "the saved run and the report cannot share a file" {
    run --separate-stderr uetdiag --save run.json -o run.json
    assert_status 3
    assert_stderr_has "both go to run.json"
    run --separate-stderr uetdiag --save -
    assert_stderr_has "both go to stdout"
}

@test "--ignore takes diagnose.py's names, quoted or not" {
    new_tree sick
    run uetdiag --sysroot "$TREE" --save run.json --ignore 'erdma stats' dmesg hca active:rxe0 mine
    run jq -c .saved.criteria.waivers run.json
    assert_output_has '["counters","dmesg","port-active:rxe0","mine"]'
}

@test "a saved -d cannot pass for a measurement, and a configured mode does not apply to it" {
    uetdiag -D firmware --save run.json
    run --separate-stderr uetdiag --load run.json -t
    assert_status 3
    assert_stderr_has "not a run of -t"
    echo 'perftest = yes' >uetdiag.conf
    uetdiag --load run.json --config uetdiag.conf
}
