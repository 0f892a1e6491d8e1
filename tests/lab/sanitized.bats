#!/usr/bin/env bats
# Real verbs traffic from the build with ASan and UBSan, which `make sanitized-programs` makes.

load helpers

@test "a matrix runs with no report from the sanitizers, on any host" {
    local k program
    for program in uetdiag uetdiag-agent; do
        grep -q __asan_report "$BUILD/sanitize/$program" || fail "$program is not sanitized"
        lab put 1 "$BUILD/sanitize/$program" "/tmp/sanitized/$program"
    done
    run --separate-stderr as_ops 1 '/tmp/sanitized/uetdiag --json -H n1 n2 --verify -i 50 --timeout 30 \
        -P send_lat write_bw' </dev/null
    assert_no_processes
    for k in 1 2; do
        # tests/sanitize/defaults.c sends them here.
        on "$k" '! grep -hsE -A 40 "ERROR: |runtime error: " /tmp/uetdiag-sanitizer.* | grep .' </dev/null
    done
    assert_json '[.cells[] | select(.result == "PASS" and .iterations > 0)] | length' 8
}
