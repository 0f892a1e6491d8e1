#!/usr/bin/env bats
# libfabric's verbs provider under RxM, on soft-RoCE.

load helpers
load faults

LIBFABRIC=(--env LD_LIBRARY_PATH=/run/lab/libfabric)

@test "a verified matrix on verbs;ofi_rxm sends RDMA packets" {
    local counter=/sys/class/infiniband/rxe0/ports/1/hw_counters/rcvd_pkts before
    before=$(on 2 cat "$counter")
    run_json 0 --engine libfabric -P send_lat write_lat read_bw --verify -s 20k -i 20 --timeout 20 \
        -H n1 n2 "${LIBFABRIC[@]}"
    assert_json '[.cells[] | select(.result == "PASS") | .method.provider] | [length, unique[]]' \
        '[12,"verbs;ofi_rxm"]'
    (($(on 2 cat "$counter") - before >= 6 * 20 * 20)) || fail "the traffic went another way"
}

@test "RxM's completion queue is advice under -t, with the variable that cured it" {
    run_json 0 -t "${LIBFABRIC[@]}"
    assert_json '[.findings[] | [.result, .cause, .details.variable]]' \
        '[["INFO","libfabric-unusable","FI_UNIVERSE_SIZE"]]'
    assert_json 'any(.findings[0].evidence[]; contains("fi_enable: Invalid argument"))'
}

@test "-t --engine libfabric finds a size limit to the byte" {
    set_preload 1 refuse_writes refuse-size 38000
    run_json 2 -t --engine libfabric "${LIBFABRIC[@]}" FI_UNIVERSE_SIZE=2
    assert_json '[.findings[] | [.cause, .details.last_good_bytes, .details.first_bad_bytes]]' \
        '[["size-limit",38000,38001]]'
    assert_json '.rungs[] | select(.name == "libfabric") | .summary' \
        'RDMA writes above 38000 bytes through libfabric fail'
    assert_no_processes
}
