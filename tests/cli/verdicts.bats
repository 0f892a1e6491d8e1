#!/usr/bin/env bats
# Saved lab runs, edited so that each holds a fault on which a verdict can go wrong.

load helpers

# judge STATUS NAME [ARGUMENT...]
judge() {
    gzip --decompress --stdout "$BATS_TEST_DIRNAME/verdicts/$2.json.gz" >"$BATS_TEST_TMPDIR/run.json"
    run --separate-stderr uetdiag --load "$BATS_TEST_TMPDIR/run.json" "${@:3}"
    assert_status "$1"
}

FAILURES='[.findings[] | select(.result == "FAIL") | [.cause] + .hosts | join(" ")]'

@test "a down port that no traffic used hides nothing, and nor does its waiver" {
    judge 2 filtered-beside-a-down-port --json
    assert_json "$FAILURES" '["port-down n1","rdma-filtered n1"]'
    for waiver in port-down:rxe7 port-down:n1 port-active port-down; do
        judge 2 filtered-beside-a-down-port --json --ignore "$waiver"
        assert_json "$FAILURES" '["rdma-filtered n1"]'
    done
}

@test "a host whose adapters time out has failed" {
    judge 2 devices-timed-out --json
    assert_json "$FAILURES" '["device-hung n1"]'
    judge 2 devices-timed-out --failed-hosts
    [[ $output == n1 ]]
}

@test "a run that could try no pair is SKIP" {
    judge 3 no-pair-supported --json
    assert_json .verdict SKIP
    judge 3 no-pair-supported --quiet
    [[ $output == 'SKIP: no pair of ports could be tested'* ]] || fail "wrong verdict"
}

@test "the cause that the planner found is the finding's" {
    judge 2 planner-says-no-address --json
    assert_json "$FAILURES" '["no-address n1"]'
}

@test "a split is one finding between two groups, from -p and from -t" {
    judge 2 split-ladder --json
    assert_json '[.findings[] | [.placed, .sides]]' '[[false,["n[1-3]","n[4-5]"]]]'
    judge 2 split-matrix --json
    assert_json '[.findings[] | [.placed, .sides]]' '[[false,["n[001-003]","n[004-005]"]]]'
    judge 2 split-ladder
    assert_output_has 'rdma-filtered on n[1-3], n[4-5] or the path between'
}

@test "only =suspected lists the hosts of a fault that is not placed" {
    judge 2 split-ladder --failed-hosts
    [[ -z $output ]] || fail "a host was named"
    judge 2 split-ladder --failed-hosts=suspected
    [[ $output == 'n[1-5]' ]] || fail "wrong hosts"
    judge 2 split-ladder --format prometheus
    assert_output_has 'uetdiag_host_blamed{mode="troubleshoot",host="n1"} 0'
}

@test "a dead link between switches is one finding, and no host is to be drained" {
    judge 2 dead-spine-link --json
    assert_json "$FAILURES" '["bad-path"]'
    assert_json '.findings[0] | [.placed, .details.link, .details.flows]' \
        '[true,"198.19.103.6 <-> 198.19.12.254","UDP 198.19.11.1:53680 > 198.19.12.2:4791"]'
    judge 2 dead-spine-link --failed-hosts=suspected
    [[ -z $output ]]
    judge 2 dead-spine-link --json --redact
    assert_json '.findings[0].details.link | test("^[0-9.]+ <-> [0-9.]+$")' true
    [[ $output != *198.19.* ]]
    judge 0 dead-spine-link --json --ignore bad-path
}
