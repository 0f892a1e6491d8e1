#!/usr/bin/env bats
# libfabric's tcp provider, between network namespaces.

load helpers

@test "a verified matrix on tcp names its provider, and does not stand in for RDMA" {
    run_json 0 --provider tcp -P send_lat write_lat read_lat send_bw write_bw read_bw --verify \
        -i 20 --timeout 20 -H h1 h2 --ignore slow-path low-bandwidth --save run.json
    assert_matrix 2
    assert_json '[.cells[] | select(.result == "PASS" and (.method.provider | startswith("tcp")))] | length' 24
    assert_json 'any(.untested[]; . == "RDMA")'
    "$ROOT/tests/validate-report" run.json
    run uetdiag --load run.json
    assert_output_has '(sockets, not RDMA)'
}

@test "without --provider, hosts with no RDMA device fail, although libfabric has tcp" {
    run_json 2 --engine libfabric -P send_lat -H h1 h2
    assert_json '[.findings[].cause] | unique[]' no-device
}
