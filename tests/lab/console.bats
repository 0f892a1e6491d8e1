#!/usr/bin/env bats
# The console and --watch on soft-RoCE, between hosts.

load helpers
load ../cli/terminal

export PATIENCE=90

teardown() {
    end_terminal
    lab reset
}

# start_on_n1 ARGUMENT...: uetdiag as ops, on a terminal of 80x24.
start_on_n1() {
    start 80 24 "LAB_TTY=1 $LAB as-user 1 uetdiag $*"
}

# watched FILTER: some line of the watch so far passes the jq filter.
watched() {
    output=$(cat "$BATS_TEST_TMPDIR/changes")
    jq --slurp --exit-status "any($1)" <<<"$output" >/dev/null 2>&1
}

await_change() {
    eventually "$PATIENCE" watched "$1"
}

@test "a failed pair is troubleshot, put right and measured again, all from the console" {
    on 2 ip link set eth1 down
    start_on_n1 -P send_lat -i 20 -H n1 n2 --interactive
    await '\[1 Findings\].*> FAIL +port-down on n2'
    press 3
    await '>n1 .*\[ *FAIL \].*FAIL +n1 -> n2'
    press t
    await 'Troubleshooting n\[1-2\].*FAIL: port-down on n2.*\$ .*ip link set'

    on 2 ip link set eth1 up
    eventually 30 on 2 'grep -q ffff /sys/class/infiniband/rxe0/ports/1/gids/1'
    press Escape r
    await 'PASS +n1 -> n2 +p50 .*Measured n1 -> n2 again: [0-9.]+ us, was FAIL'
    press R
    await 'PASS: no fault found.*Measured 2 cells again: 0 failed'
    press Enter
    await 'From +n1 rxe0/1.*To +n2 rxe0/1, RoCE GID 1, 198.19.0.2.* us +[0-9]+ .* p50'

    press 4
    await '2 hosts: 2 ports active.*n2 +rxe0/1 +ACTIVE'
    press Enter
    await 'Sent: [0-9.]+[kMG]?b/s'
    on 2 ip link set eth1 down
    press Escape
    await 'n2 +rxe0/1 +DOWN.* 1 .*FAIL +n2 rxe0/1 +link went down'
    press q
    await 'exit 0, terminal restored'
    assert_no_processes
}

@test "--watch tells of a link flap, and survives a device and a host that come and go" {
    on 1 'uetdiag --watch 0.5 --json -H n1 n2' </dev/null >"$BATS_TEST_TMPDIR/changes" 3>&- &
    local watch=$! status=0
    await_change '.host == "n2" and .subject == "rxe0/1" and .change == "first-seen"'

    on 2 'ip link set eth1 down && ip link set eth1 up'
    await_change '.host == "n2" and .result == "FAIL" and .amount == 1
        and (.change == "link-flap" or .change == "port-state")'

    second_rail 2
    await_change '.host == "n2" and .subject == "rxe1/1" and .change == "port-added"'
    await_change '.host == "n2" and .change == "kernel-line" and (.summary | contains("rxe1"))'
    on 2 rdma link delete rxe1
    await_change '.subject == "rxe1/1" and .change == "port-removed"'

    on 2 "kill -KILL \$(/opt/lab/strays 'uetdiag*' | cut -d ' ' -f 1)"
    await_change '.host == "n2" and .change == "host-lost"'
    await_change '.host == "n2" and .change == "host-back"'
    run -1 watched '.host == "n1" and .result == "FAIL"'

    on 1 "kill -TERM \$(/opt/lab/strays uetdiag | cut -d ' ' -f 1)"
    wait "$watch" || status=$?
    assert_status 130
    assert_no_processes
}
