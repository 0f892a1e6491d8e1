#!/usr/bin/env bats
# uetdiag -t on real soft-RoCE: one staging of each cause that shows between hosts.
# SEED draws other hosts and sizes; `make faults` tries more stagings.
# shellcheck disable=SC2154 # bats and stage_fault set variables

# bats file_tags=quiet

load helpers
load faults

# diagnoses CASE [ARGUMENT...]
diagnoses() {
    stage_fault "$1" "${SEED:-1}"
    run --separate-stderr uetdiag --json "${arguments[@]}" "${@:2}"
    check_verdict "$status" "$output" || fail "expected $want_cause on $want_hosts"
}

@test "healthy hosts pass every rung, and the layer above is pointed at" {
    run --separate-stderr uetdiag -t -H n1 n2 n3
    assert_status 0
    assert_output_has 'Verbs is clean'
    assert_output_lacks FAIL
    assert_output_lacks SKIP
    assert_no_processes
}

@test "without -H it climbs on this host's loopback" {
    run_json 0 -t
    assert_json '[.rungs[] | select(.result != "PASS")]' '[]'
    assert_json '[.cells[] | .from.host == .to.host] | unique' '[true]'
}

@test "writes that fail above 38000 bytes with status 2 are solved on two hosts" {
    set_preload 2 refuse_writes refuse-size 38000
    run --separate-stderr uetdiag -t -H n1 n2
    assert_status 2
    assert_output_has 'RDMA writes above 38000 bytes from n2 to n1 fail'
    assert_output_has 'follows message size, not bytes in flight'
    assert_output_has 'status 2 (local QP operation error), vendor code 0x68'
}

@test "size-limit, and the same verdict from the saved run on another machine" {
    diagnoses size-limit-write --save /tmp/saved.json
    assert_json 'any(.findings[0].evidence[]; startswith("counters that grew"))'
    local live=$output
    as_ops 1 cat /tmp/saved.json >"$BATS_TEST_TMPDIR/saved.json"
    run --separate-stderr "$BUILD/uetdiag" --json --load "$BATS_TEST_TMPDIR/saved.json"
    assert_status 2
    assert_json '[.findings, .rungs]' "$(jq --compact-output '[.findings, .rungs]' <<<"$live")"
}

@test "duplicate-address" {
    diagnoses duplicate-address
}

@test "no-route" {
    diagnoses no-route
}

@test "rdma-filtered" {
    diagnoses rdma-filtered
}

@test "bad-path" {
    diagnoses bad-path
}

@test "mtu-mismatch" {
    diagnoses mtu-mismatch
}

@test "path-mtu" {
    diagnoses path-mtu
}

@test "load-limit" {
    diagnoses load-limit
}

@test "packet-loss" {
    diagnoses packet-loss
}

@test "data-corruption" {
    diagnoses data-corruption
}

@test "slow-host" {
    diagnoses slow-host
}

@test "slow-path" {
    diagnoses slow-path
}

@test "slow-group" {
    diagnoses slow-group
}

@test "low-bandwidth" {
    diagnoses low-bandwidth
}

@test "tail-latency" {
    diagnoses tail-latency
}

@test "host-drift" {
    diagnoses host-drift
}

@test "unknown" {
    diagnoses unknown
}

@test "healthy iWARP hosts pass" {
    lab device siw 1 2
    run_json 0 -t -H n1 n2
    assert_json '[.rungs[] | select(.result != "PASS")]' '[]'
}
