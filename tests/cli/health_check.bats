#!/usr/bin/env bats
# When contrib/slurm's health check undrains a node. Two scripts stand for sinfo and scontrol;
# tests/cluster/health_check.bats runs it under slurmd.
# shellcheck disable=SC2016 # the quoted commands expand elsewhere

load helpers

setup() {
    cd -P "$BATS_TEST_TMPDIR" || return
    chmod go-w "$BATS_RUN_TMPDIR"/test{,/*}
    mkdir -m 755 bin checks
    install /dev/stdin bin/sinfo <<<$'#!/bin/sh\ncat reason'
    install /dev/stdin bin/scontrol <<<$'#!/bin/sh\ncase $3 in *=DRAIN) echo "${4#Reason=}" ;; *) echo none ;; esac >reason'
    install /dev/stdin bin/logger <<<'#!/bin/sh'
    echo none >reason
    # Installed here, it looks first in this bin, wherever the checkout is.
    install -D -t share/uetdiag/slurm "$ROOT/contrib/slurm/uetdiag-health-check"
}

# site_check NAME COMMAND
site_check() {
    install -m 755 /dev/stdin "checks/$1" <<<$'#!/bin/sh\n'"$2"
}

# leaves REASON: runs the health check, after which the node's reason matches this pattern.
leaves() {
    SLURMD_NODENAME=n7 run "$PWD/share/uetdiag/slurm/uetdiag-health-check" \
        --checks-dir "$PWD/checks" --ignore no-device
    # shellcheck disable=SC2053 # it is a pattern
    [[ $(<reason) == $1 ]] || fail "the reason is: $(<reason)"
}

@test "a node is undrained only when the check that failed has passed" {
    site_check gpu 'echo FAIL too hot'
    site_check disk 'echo PASS'
    leaves 'uetdiag: site-check on n7; too hot \[checks: gpu\]'
    site_check gpu 'exit 1'
    leaves '*too hot*'
    site_check disk 'echo FAIL full'
    leaves '*too hot*'
    rm checks/gpu
    site_check disk 'echo PASS'
    leaves '*too hot*'
    site_check gpu 'echo PASS'
    leaves none
}

@test "a fault that one host cannot see keeps the node drained, and keeps its reason" {
    local reason
    site_check gpu 'echo PASS'
    for reason in 'uetdiag: rdma-filtered on n7; RDMA is dropped' 'uetdiag: mtu-mismatch on n7' \
        'uetdiag: no-device on n7, and 1 more fault; none' uetdiag 'new disk'; do
        echo "$reason" >reason
        leaves "$reason"
    done
    site_check gpu 'echo FAIL'
    echo 'uetdiag: rdma-filtered on n7' >reason
    leaves 'uetdiag: rdma-filtered on n7'
    site_check gpu 'echo PASS'
    echo 'uetdiag: no-device on localhost; no RDMA device' >reason
    leaves none
}

@test "a site check that hangs is no PASS and blames no host, unless it is waived" {
    site_check gpu 'echo PASS'
    uetdiag -D site --checks-dir "$PWD/checks" --save run.json -o /dev/null
    jq '.saved.hosts[0].facts.site_checks[0] += {outcome: "timed out", status: 10}' run.json >hung.json
    run -3 uetdiag --load hung.json --quiet
    assert_output_has "SKIP: the check gpu did not finish on"
    run -3 uetdiag --load hung.json --failed-hosts
    [[ -z $output ]]
    run -0 uetdiag --load hung.json --ignore gpu
    site_check disk 'echo it fell off the bus; exit 2'
    run -3 uetdiag -D site --checks-dir "$PWD/checks" --quiet
    assert_output_has "SKIP: the check disk did not finish on"
}
