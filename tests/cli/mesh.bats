#!/usr/bin/env bats
# Meshes of many hosts, whose agents are stand-ins. tests/bench/standin_agent.c lists the faults.

load helpers
load terminal

# on HOSTS FAULTS ARGUMENT...: each host has two rails.
on() {
    STANDIN_FAULTS=$2 uetdiag -H "n[1-$1]" --agent "$BUILD/tests/bench/standin_agent" \
        --launcher 'exec:env STANDIN_RAILS=2 STANDIN_HOST={host}' "${@:3}"
}

assert_faults() {
    assert_json '[.findings[] | select(.result == "FAIL") | [.cause] + .hosts | join(" ")] |
        sort | join("; ")' "$1"
}

setup_file() {
    export LARGE=$BATS_FILE_TMPDIR/large.json
    on 80 'dead:17:0:2 slow:42 lossy:5:71:1' -P mesh_lat --save "$LARGE" --quiet || (($? == 2))
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

teardown() {
    end_terminal 2>/dev/null
}

@test "a dead NIC, a slow host and a lossy pair are all that is blamed, by a few ordinary cells" {
    output=$(<"$LARGE")
    assert_faults "packet-loss n5 n71; slow-host n42; unknown n17"
    assert_json '.findings[] | select(.cause == "packet-loss") | .placed' false
    assert_json '[.meshes[].cells]' '[6400,6400]'
    assert_json '[.meshes[].failed]' '[2,158]'
    assert_json '.cells | length < 80 and all(.test == "send_lat" and .follow_up)'
    "$ROOT/tests/validate-report" "$LARGE"
}

@test "the text of a large mesh is short, and has the worst first" {
    run -2 uetdiag --load "$LARGE"
    ((${#lines[@]} < 170))
    [[ $(grep -A1 'worst first' <<<"$output") == *"n17 mlx5_1/1"* ]]
    assert_output_has "mesh_lat: 79 pairs of n17 mlx5_1/1 got no answer"
    assert_output_has "mesh_lat: 8 of 200 probes between n5 mlx5_0/1 and n71 mlx5_0/1 were lost"
    assert_output_has "n1+2"
}

@test "CSV has every cell of a mesh, Prometheus a few series a NIC, and HTML the worst blocks" {
    run -2 uetdiag --load "$LARGE" -o cells.csv
    [[ $(grep -c ^mesh_lat cells.csv) == 12800 ]]
    grep -q '^mesh_lat,512,FAIL,n5,mlx5_0,1,10.1.0.5,n71,.*,100,4$' cells.csv
    run -2 uetdiag --load "$LARGE" --format prometheus
    assert_output_has 'uetdiag_mesh_cells_failed{mode="matrix",test="mesh_lat",size="512",host="n17",port="mlx5_1/1"} 158'
    assert_output_lacks 'from="'
    run -2 uetdiag --load "$LARGE" --format html
    assert_output_has '<details class="block"><summary>n17 and '
    ((${#output} < 300000))
}

@test "the console opens a group of a large mesh, and finds a host in it" {
    start 110 44 "uetdiag --load $LARGE --interactive"
    await Findings
    press 3
    await 'rail 2.*Enter opens a group'
    press Right Enter
    await 'Esc shows all hosts'
    press Escape
    await 'Enter opens a group'
    press ']' / 'n5 n71' Enter
    await 'FAIL +n5 -> n71.*4 of 100 probes lost'
    press Enter
    await 'Lost +4 of 100 probes'
    press q
    await 'exit 2, terminal restored'
}

@test "a mesh's cells have the keys of any other, and are the same when loaded or redacted" {
    run -2 on 5 'lossy:1:4:1 dead:2:0:2' -P mesh_lat --json --save run.json
    echo "$output" >live.json
    "$ROOT/tests/validate-report" live.json
    assert_json '[.cells[] | select(.test == "mesh_lat")] | length' 50
    assert_json '[.cells[] | select(.test == "mesh_lat" and .result == "PASS") | keys] | unique' \
        '[["from","iterations","latency_us","loss","result","size","started","test","to"]]'
    run -2 uetdiag --load run.json --json
    # shellcheck disable=SC2016 # it is jq's variable
    assert_jq '[.cells, .findings] == ($live[0] | [.cells, .findings])' --slurpfile live live.json <<<"$output"
    run -2 uetdiag --load run.json
    assert_output_has "4% lost FAIL"
    HOME=$PWD XDG_CONFIG_HOME=$PWD run -2 uetdiag --load run.json --redact --json
    assert_json '[.cells[].loss]' "$(jq -c '[.cells[].loss]' live.json)"
    assert_output_lacks '"n4"'
    assert_output_lacks 10.1.0.4
    run -0 uetdiag --load run.json --ignore packet-loss unknown --json
    assert_json '[.meshes[].failed]' '[0,0]'
    jq '.saved.meshes[0].rows[1] |= .[4:]' run.json >cut.json
    refused "is damaged" --load cut.json
}

@test "what only datagrams show blames nobody, and is not passed over in silence" {
    run -0 on 12 'ud-filtered:3 ud-slow:5 ud-lossy:7:9 no-ud:11 ud-broken:12' -P mesh_lat --json
    assert_json '.findings' '[]'
    assert_json '.untested | any(test("got no answer in mesh_lat .of n3 "))'
    assert_json '.untested | any(test("could not be probed in mesh_lat .of n12 "))'
    assert_json '.untested | any(test("the cause for 2 pairs that lost probes"))'
    assert_json '.notes | any(test("Nobody is blamed for 2 pairs that lost probes"))'
    run -2 on 4 'ud-filtered:0' -P mesh_lat --json
    assert_json '[.verdict, .findings]' '["SKIP",[]]'
    run -2 on 3 'no-ud:0' -P mesh_lat
    assert_output_has "the device has no UD: use send_lat"
}

@test "a host with a busy CPU is not taken to lose packets, beside a stray loss or under --retest" {
    run -0 on 12 'busy:3 stray:3:9:1 stray:5:7:1 stray:10:12:1' -P mesh_lat --json
    assert_no_failure
    run -2 on 6 'dead:3:0:1' -P mesh_lat --save run.json
    run -0 on 6 'busy:3' --retest run.json --json
    assert_no_failure
}

@test "half the hosts dead, or a port down, take a few cells for each" {
    run -2 on 24 'dead:1-12:0:1 port-down:20:0:2' -P mesh_lat --json
    assert_faults "port-down n20; unknown $(echo n{1..12})"
    assert_json '[.cells[] | select(.follow_up)] | length < 48'
    run -2 on 20 'dead:3-20:0:1' -P mesh_lat
    assert_output_has "The pairs of n[19-20] mlx5_0/1 also got no answer, and went unexamined"
}

@test "a slow or cut-off group is named whole, and not as its hosts" {
    run -2 on 18 'slow:1-6:7-18:1' -P mesh_lat --json
    assert_json '[.findings[] | [.cause, .placed, .sides]]' '[["slow-group",false,["n[1-6]","n[7-18]"]]]'
    run -2 on 18 'dead:1-6:7-18:2' -P mesh_lat --json
    assert_json '[.findings[] | [.cause, .placed, .sides]]' '[["unknown",false,["n[1-6]","n[7-18]"]]]'
}

@test "a mesh is held to --expect and to its baseline" {
    run -0 on 8 '' -P mesh_lat --expect latency=1.8 --save before.json --json
    assert_json '.cells | all(.test == "mesh_lat")'
    run -2 on 8 'slower:6:0:2' -P mesh_lat --expect latency=1.8 --json
    assert_faults "below-expectation n6"
    run -0 on 8 '' -P mesh_lat --baseline before.json --json --save same.json
    assert_json '.cells | all(.baseline.latency_us.p50 > 0)'
    run -0 uetdiag --load same.json
    run -2 on 8 'slower:6:0:2' -P mesh_lat --baseline before.json --json
    assert_faults "below-expectation n6"
    assert_json '.changes | any(.host == "n6" and .percent > 40)'
    run -2 uetdiag --load before.json --expect latency=1 --json
    assert_json .verdict SKIP
}

@test "a mesh is compared with a redacted baseline, and with its history" {
    export HOME=$PWD XDG_CONFIG_HOME=$PWD
    run -0 on 5 '' -P mesh_lat --redact --save before.json
    run -2 on 5 'slower:4' -P mesh_lat --redact --baseline before.json --json
    assert_json '[.findings[] | [.cause, .placed]]' '[["below-expectation",true]]'
    run -0 on 5 '' -P mesh_lat --history runs
    run -2 on 5 'slower:2:5:1' -P mesh_lat --history runs --json
    assert_faults "below-expectation n2 n5"
}

@test "other tests, on one rail, do not excuse what a mesh finds on another" {
    run -2 on 6 'slow:3:0:2' -P mesh_lat send_lat read_lat write_bw --json
    assert_faults "slow-host n3"
}

@test "--retest probes again, and measures the very pairs that failed" {
    run -2 on 8 'lossy:2:7:1 dead:4:0:2 slow:5' -P mesh_lat --save run.json
    run -2 on 8 'lossy:2:7:1' --retest run.json --json
    assert_json '[.retest[] | [.cause, .status]] | sort' \
        '[["packet-loss","still-there"],["slow-host","fixed"],["unknown","fixed"]]'
    run -0 on 8 '' --retest run.json
}

@test "-t finds a fault between two hosts that are no neighbours" {
    run -2 on 12 'dead:2:8:2 slow:4:10:1' -t --json
    assert_faults "rdma-filtered n2 n8; slow-path n4 n10"
    run -2 on 12 'lossy:3:9:1' -t --json
    assert_faults "packet-loss n3 n9"
}

@test "-t blames no host for datagrams that are filtered or missing, and still finds its own faults" {
    run -0 on 10 'ud-filtered:3 ud-lossy:5:9 ud-broken:7' -t --json
    assert_no_failure
    run -2 on 10 'no-ud:0 dead:6:0:1' -t --json
    assert_faults "rdma-filtered n6"
    assert_json '.meshes' null
}

@test "a -p of over ten minutes says so at the start, and names the mesh" {
    on 20 '' -P write_bw --duration 20 --plain >out 2>err
    grep -q 'will take about 13 minutes. -P mesh_lat' err
}

@test "a mesh takes no pattern, and --dry-run knows that it is quick" {
    refused "by a schedule of its own" -P mesh_lat -H a b --pattern ring
    refused "by a schedule of its own" -P udp_mesh_lat -H a b --repeat 3
    run -0 uetdiag -P mesh_lat -H 'n[1-1024]' --expect ports=8 --dry-run --json
    assert_json '.plan | .cells == 8388608 and .expected_s < 60'
}
