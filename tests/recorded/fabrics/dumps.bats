#!/usr/bin/env bats
# What ibnetdiscover printed on real clusters. They are other projects' data, so they are not in this
# repository: UETDIAG_TEST_FABRICS names a directory that holds them.

load ../../cli/helpers

# passes FILE SWITCHES ADAPTERS
passes() {
    run -0 uetdiag --fabric "${UETDIAG_TEST_FABRICS:?}/$1" --json
    assert_json '[.verdict, .subnets[0].switches, .subnets[0].adapters]' "[\"PASS\",$2,$3]"
    assert_json '[.findings[] | select(.cause == "link-degraded")]' '[]'
}

@test "small: four speeds, and cables that loop back, are no finding" {
    passes small.net 2 12
    assert_json .findings '[]'
}

@test "selene-storage: EDR storage in an HDR fabric is by design; four leaves lack uplinks" {
    passes selene-storage.net.xz 160 1247
    assert_json '[.findings[].details.switch] | sort | join(" ")' 'SLG01-09 SLG01-10 SLG01-13 SLG02-07'
}

@test "selene-compute: aggregation nodes are no hosts, and the report stays short" {
    passes selene-compute.net.xz 666 3675
    run -0 uetdiag --fabric "$UETDIAG_TEST_FABRICS/selene-compute.net.xz"
    ((${#lines[@]} < 80))
}

@test "ndr-582: among adapters that are named in two ways or not at all, one host has two cables swapped" {
    passes ndr-582.net.xz 40 542
    assert_json '[.findings[] | select(.cause == "swapped-cable").hosts[]]' '["b08-p1-dgx-08-c01","b08-p1-dgx-08-c01"]'
}
