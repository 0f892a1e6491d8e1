#!/usr/bin/env bats
# The mesh and --soak on two rails of soft-RoCE.

# bats file_tags=quiet

load helpers
load outages

setup_file() {
    two_rails
}

teardown() {
    on 3 nft flush ruleset
}

teardown_file() {
    lab reset
}

@test "mesh_lat measures every pair on both rails" {
    run_json 0 -P mesh_lat -i 10 -H n1 n2 n3
    assert_json '[.cells[] | select(.test == "mesh_lat" and .result == "PASS" and .latency_us.p50 > 0) | .from.device] | group_by(.) | map(length)' '[9,9]'
}

@test "outages of RoCE alone are timed, and blamed on their host" {
    run --separate-stderr soak_with_outages 3 2 3 7 --soak 18 -H n1 n2 n3
    assert_status 2
    assert_finding intermittent-loss n3
    assert_json '[.findings[0].placed, ([.soak.episodes[] | select(.kind == "outage")] | length)]' '[true,2]'
    assert_json "$OUTAGE_ERRORS | max < 2"
    assert_no_processes
}
