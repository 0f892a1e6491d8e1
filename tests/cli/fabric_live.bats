#!/usr/bin/env bats
# --fabric on a fat tree under ibsim, with the real opensm and libraries. The tests share the tree.
# shellcheck disable=SC2154 # faults.bash sets leaf, port and link

load helpers
load reports
load ../fabric/sim
load ../fabric/faults

setup_file() {
    export SIM=$BATS_FILE_TMPDIR/sim BATS_NO_PARALLELIZE_WITHIN_FILE=true
    tree_up 4 4 2 2
}

teardown_file() {
    sim_down
}

setup() {
    RANDOM=$BATS_TEST_NUMBER
    cd "$BATS_TEST_TMPDIR" || return
}

@test "before a manager has run, that is the one finding" {
    fault_no_manager
    sim_manager h1 -p 9
}

@test "a healthy tree passes, and its saved run says the same" {
    fault_healthy
    "$ROOT/tests/validate-report" "$SIM/healthy.json"
    run -0 uetdiag --load "$SIM/healthy.json"
    assert_output_has '6 switches, 16 adapters, 32 cables; subnet manager at h1 mlx5_0'
}

@test "counters: totals are INFO, growth fails, and waiting is advice" {
    fault_errors
    fault_link_downs
    fault_congestion
}

@test "a saturated counter is said to be so, and reading resets nothing" {
    pick_uplink
    set_counter SymbolErrorCounter 65535
    finds "PASS; INFO link-errors $link" --interval 0.1
    assert_jq '(.findings[0].summary | test("saturated")) and (.untested | any(test("1 saturated counter")))' \
        "$SIM/report.json"
    sim_on h2 perfquery "$(lid_of "$leaf")" "$port" | grep -q 'SymbolErrorCounter:\.*65535'
    set_counter SymbolErrorCounter 0
}

@test "a narrow link, and a slow one" {
    fault_narrow
    fault_slow
}

@test "--retest tells a link that is still slow from one that is fixed" {
    pick_uplink
    set_rate width 1
    finds "FAIL; FAIL link-degraded $link" --save "$PWD/run.json"
    run -2 sim_uetdiag h2 --retest "$PWD/run.json" --interval 0.1 --json
    assert_json '[.retest[].status]' '["still-there"]'
    set_rate width 2
    run -0 sim_uetdiag h2 --retest "$PWD/run.json" --interval 0.1 --json
    assert_json '[.retest[].reason]' "[\"the reading of $link now passes\"]"
}

@test "a lossy link is named, and hides no node" {
    fault_lossy
}

@test "a dead switch is one finding, and waiving it gives no PASS" {
    fault_dead_switch
    sim_say 'Error "spine2" 100'
    run -3 sim_uetdiag h2 --fabric --ignore port-down
    assert_output_has 'SKIP: a part of the fabric did not answer'
    sim_say 'Error "spine2" 0'
    leaf=spine2
    for port in {1..8}; do set_counter PortRcvErrors 0; done
}

@test "a LID or a GUID that two adapters have" {
    fault_duplicate_lid
    fault_duplicate_guid
}

@test "several hosts on one subnet read it once; under -p, before and after the traffic" {
    run -0 sim_uetdiag h2 --fabric -P tcp_lat -i 10 -H localhost --save "$PWD/run.json" --json
    assert_jq '.saved.fabric | (.earlier.subnets | length) == 1 and (.now.subnets[0].routed_lids | length) == 1' run.json
    run -0 sim_uetdiag h2 --fabric -H a b c --launcher 'exec:env NAME={host}' --json
    assert_json '[.subnets[].from.host]' '["a"]'
}

@test "under -t too, and a narrow link is among its findings" {
    pick_uplink
    set_rate width 1
    run sim_uetdiag h2 -t --fabric -H localhost --save "$PWD/run.json" --json
    set_rate width 2
    assert_json '[.findings[] | select(.cause == "link-degraded").details.link]' "[\"$link\"]"
    assert_jq '.saved.fabric | (.earlier.subnets | length) == 1 and (.now.subnets[0].routed_lids | length) == 1' run.json
    run -2 uetdiag --load run.json --json
    assert_json .findings "$(jq -c .findings run.json)"
}

# The pairs fail that ibtracert says cross one cable. Hosts n001... stand for h1...
@test "the routes of failing pairs lead to the cable that ibtracert sees them cross" {
    local settings guids
    guids=$(jq -c '[.saved.fabric.now.subnets[0].nodes[] | select(.host).guid]' "$SIM/healthy.json")
    mapfile -t settings < <(sim_settings h2)
    coproc env -C "$SIM" "${settings[@]}" uetdiag-agent 3>&-
    jq -nc --argjson guids "$guids" '{id: 1, op: "fabric", worker: "w", patience_ms: 60000,
        body: {device: "ibsim0", port: 1, node_guid: $guids}}' >&"${COPROC[1]}"
    grep -m 1 '^{"id":1' <&"${COPROC[0]}" >reply.json
    kill "$COPROC_PID"
    sim_forget_clients

    jq -r '[.body.subnet.nodes[] | select(.host).ports[0].lid] | .[] as $a | .[] | select(. != $a) | "\($a) \(.)"' \
        reply.json >pairs
    sim_on h2 ibtracert --ports-file "$PWD/pairs" | awk '
        /^From/ { split($0, q, "\""); from = substr(q[2], 2) + 0; at = ""; crosses = 0 }
        /^\[/ { split($0, q, "\""); split($1, p, /[][]/)
            if ((at == "leaf3" && p[2] == 6) || (at == "spine1" && p[2] == 6)) crosses = 1; at = q[2] }
        /^To/ && crosses { split($0, q, "\""); to = substr(q[2], 2) + 0; print "[" from "," to "]\n[" to "," from "]" }' >bad
    [[ -s bad ]]
    made_up_run --argjson hosts 16 | jq --slurpfile reply reply.json --slurpfile bad bad '
        def number: .host[1:] | tonumber;
        $reply[0].body.subnet as $subnet
        | .saved.fabric.now = {subnets: [$subnet | .reader.host = "n002"], host_ports: [$subnet.nodes[] | select(.host)
            | {host: ("n" + ("00\(number)" | .[-3:])), device, port: 1, node_guid: .guid, linked: true}]}
        | .cells[] |= if [.from, .to | number] | IN($bad[]) then {test, size, from, to, result: "FAIL",
            error: {stage: "run", message: "transport retry counter exceeded", status: 12}} else . end' >run.json
    run -2 uetdiag --load run.json --json
    assert_json '[.findings[] | [.cause, .hosts, .details.link]]' '[["bad-path",[],"leaf3 port 6 <-> spine1 port 6"]]'
}

@test "a pulled cable" {
    fault_pulled
}

@test "a second manager is no fault, and a dead one is" {
    fault_second_manager
    fault_dead_manager
}

# unreadable MESSAGE BWRAP-OPTION...: on a host that has the simulator's sysfs, and no more.
unreadable() {
    local folders=("$SIM"/sys-*)
    run -3 bwrap --dev-bind / / --tmpfs /sys --ro-bind "${folders[0]}/sys/class/infiniband" /sys/class/infiniband \
        --dev /dev --cap-drop ALL "${@:2}" uetdiag --fabric
    assert_output_has "SKIP: a subnet could not be read: $1"
}

@test "without access to umad it says what is needed" {
    local folders=("$SIM"/sys-*)
    local module=(--ro-bind "${folders[0]}/sys/class/infiniband_mad" /sys/class/infiniband_mad)
    unreadable 'the module ib_umad is not loaded'
    assert_output_has 'modprobe ib_umad'
    unreadable '/dev/infiniband has no umad node' "${module[@]}"
    install -m 0 /dev/null umad0
    unreadable 'this user may not open' "${module[@]}" --bind umad0 /dev/infiniband/umad0
    assert_output_has 'add --sudo'
    unreadable 'cannot load libibnetdisc.so.5' --ro-bind /dev/null "$(realpath /usr/lib/*/libibnetdisc.so.5)"
    assert_output_has 'Install the package infiniband-diags'
}
