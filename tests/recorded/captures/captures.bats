#!/usr/bin/env bats
# Captured from a transcription of the reference stack's delivery layer, at the sender. They are not
# in this repository: UETDIAG_TEST_CAPTURES names their directory.

load ../../cli/helpers

# judge STATUS NAME
judge() {
    run --separate-stderr uetdiag --json --pcap "${UETDIAG_TEST_CAPTURES:?}/$2.pcap"
    assert_status "$1"
    assert_json '.findings | length' $(($1 / 2))
    assert_json '.captures.files[0] | (.flows | map(.good_crcs) | add) == .packets'
}

@test "healthy traffic and pings pass" {
    judge 0 healthy-64
    judge 0 ping-pds
    assert_json '.captures.files[0].flows[0].pings_answered' 2
}

@test "loss gives the eight resends that the stack logged" {
    judge 2 lossy
    assert_json '.findings[0] | [.cause, .details.resends]' '["packet-loss",8]'
}

@test "the faults that all log 'retry exceeded' are told apart" {
    judge 2 filtered
    assert_finding peer-silent 192.0.2.1 192.0.2.2
    judge 2 acks-dropped
    assert_json '.findings[0] | [.cause, .details.from, .details.direction]' '["uet-filtered","192.0.2.1","returning"]'
    judge 2 path-mtu
    assert_json '.findings[0] | [.cause, .details.packet_bytes]' '["path-mtu",1108]'
    judge 2 size-200-rejected
    assert_finding uet-size-rejected 192.0.2.1 192.0.2.2
    assert_json '.findings[0] | (.summary | test("reach 192.0.2.2")) and (.evidence | any(test("172 to 207")))'
}

@test "another job's id is named" {
    judge 2 wrong-job
    assert_json '.findings[0] | [.cause, .details.job, .placed]' '["uet-job-mismatch",42,false]'
}

@test "all of them together fit the schema" {
    run uetdiag --pcap "${UETDIAG_TEST_CAPTURES:?}" -o "$BATS_TEST_TMPDIR/all.json"
    assert_status 2
    "$ROOT/tests/validate-report" "$BATS_TEST_TMPDIR/all.json"
}
