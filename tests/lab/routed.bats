#!/usr/bin/env bats
# The guests on the two leaves of tests/lab/leaf-spine.

load helpers

@test "a link between switches that loses 30% is named, and no host is blamed" {
    run "$BATS_TEST_DIRNAME/leaf-spine" "$BATS_TEST_DIRNAME/bad-links" 1 1 3 3>&-
    assert_status 0
    [[ $output == *'30% lost'*' right: '*'1 of 1 named, 0 wrong' ]] || fail "$output"
}
