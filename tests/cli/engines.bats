#!/usr/bin/env bats
# The options of the engines. Their traffic is in tests/unit/perf/probe/program_probe_test.c and in the lab.

load helpers

# refused MESSAGE ARGUMENT...
refused() {
    run --separate-stderr uetdiag --dry-run -H a b "${@:2}"
    assert_status 3
    assert_stderr_has "$1"
}

# planned TESTS ARGUMENT...
planned() {
    run --separate-stderr uetdiag --dry-run --json -H a b "${@:2}"
    assert_status 0
    assert_json '[.plan.tests[] | "\(.test)/\(.size)"] | join(" ")' "$1"
}

@test "each engine has its tests" {
    planned 'ru_pingpong/64 ru_rma/64' -p --engine UET --rma-test rma-ex --no-events --post wr
    planned 'send_lat/2 read_lat/2 write_lat/2' -p --engine perftest --engine-args --use_cuda=0
    planned 'ru_rma/64 tcp_lat/2' -P ru_rma tcp_lat --duration 1
    refused 'its tests are ru_pingpong and ru_rma' -P send_lat --engine uet
    refused '--engine perftest cannot run ru_rma' -P ru_rma --engine perftest
    refused 'did you mean perftest' -p --engine preftest
}

@test "what an engine cannot do is refused, not dropped" {
    refused '--qps cannot be used with the uet engine' -P ru_pingpong --qps 2
    refused '--verify cannot be used with the perftest engine' -p --engine perftest --verify
    refused '--engine-args is for the engines uet and perftest' -P send_lat --engine-args -F
    refused 'not both' -p --engine perftest -i 10 --duration 2
    refused 'whole seconds' -p --engine perftest --duration 0.5
    refused 'needs -i 5 or more' -p --engine perftest -i 4
}

@test "--engine-args may not change what the table says was measured" {
    refused "use uetdiag's -s" -p --engine perftest --engine-args '-F --size=8'
    refused "use uetdiag's --gid-index" -P ru_rma --engine-args -g3
    refused 'a quote is not closed' -P ru_rma --engine-args "-j '4"
    planned 'ru_rma/64' -P ru_rma --engine-args '-D -b'
}

@test "a project's file holds the engine's options, and serves the other modes too" {
    printf '%s\n' 'perftests = ru_pingpong ru_rma' 'bin-dir = build/bin' 'engine-args = -S 2' \
        'rma-test = rma' 'tos = 106' >"$BATS_TEST_TMPDIR/uet.conf"
    planned 'ru_pingpong/64 ru_rma/64' --config "$BATS_TEST_TMPDIR/uet.conf"
    planned 'ru_rma/1024' --config "$BATS_TEST_TMPDIR/uet.conf" -P ru_rma -s 1k
    run --separate-stderr uetdiag --config "$BATS_TEST_TMPDIR/uet.conf" -D rdma-core-version
    assert_status 0
}

@test "libfabric has six tests, and --provider implies it" {
    planned 'send_lat/2 read_lat/2 write_lat/2' -p --provider 'verbs;ofi_rxm' --verify --depth 4
    refused '--engine libfabric cannot run atomic_lat' -P atomic_lat --provider cxi
    refused '--provider is for --engine libfabric' -p --engine verbs --provider tcp
    refused 'is not the name of one provider' -p --provider 'tcp,verbs'
    refused '--tos cannot be used with the libfabric engine' -p --engine libfabric --tos 96
    run --separate-stderr uetdiag -t --engine perftest
    assert_status 3
    assert_stderr_has '-t runs no outside program'
}
