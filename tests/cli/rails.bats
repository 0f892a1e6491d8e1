#!/usr/bin/env bats
# The flags of rails, as far as they go without a device.

load helpers

plan() {
    run --separate-stderr uetdiag -P send_lat --dry-run --json -H 'n[1-3]' "$@"
    assert_status 0
}

@test "--dry-run counts the rails that the flags name" {
    plan --device mlx5_0 mlx5_1
    assert_json '.plan | [.rails, .cells]' '[2,18]'
    plan --device all --expect ports=8
    assert_json '.plan | [.rails, .cells]' '[8,72]'
    plan --cross-rail --expect ports=4
    assert_json '.plan | [.rails, .cells]' '[4,108]'
    plan --expect ports=8
    assert_json '.plan | [.rails, .cells]' '[1,9]'
}

@test "rails take no longer than one, and crossing them does" {
    plan
    local one
    one=$(jq .plan.expected_s <<<"$output")
    plan --device all --expect ports=8
    assert_json ".plan.expected_s == $one"
    plan --cross-rail --expect ports=8
    assert_json ".plan.expected_s > 6 * $one"
    plan --device all --expect ports=8 --parallel 1
    assert_json ".plan.expected_s > 8 * $one"
}

@test "--dry-run says when it cannot count the rails" {
    run --separate-stderr uetdiag -p --dry-run --device 'mlx5_*' -H n1 n2
    assert_status 0
    assert_output_has '--expect ports=N'
}

@test "--cross-rail needs a matrix" {
    run --separate-stderr uetdiag -t --cross-rail
    assert_status 3
    assert_stderr_has '--cross-rail'
    run --separate-stderr uetdiag -d --cross-rail
    assert_status 3
    assert_stderr_has 'add -p'
}

@test "--cross-rail on a host with no NIC measures what a plain matrix does" {
    run --separate-stderr uetdiag -P tcp_lat -i 10 --cross-rail --json
    assert_status 0
    assert_json '[.cells[] | [.result, .from.rail]]' '[["PASS",null]]'
}
