#!/usr/bin/env bats
# --launcher ssh and exec:TEMPLATE, which run one command a host.
# shellcheck disable=SC2154,SC2016 # bats sets stderr; the quoted commands expand elsewhere

load helpers

ENTER='exec:ip netns exec {host}'

@test "the system's ssh gives a whole matrix, and a dead host costs only its own cells" {
    kill_host 3
    run_json 3 "${QUICK_MATRIX[@]}" -H "$ALL_HOSTS" --launcher ssh
    assert_matrix $((CLUSTER_HOSTS - 1))
    assert_unreachable h3 "connection was refused"
}

@test "ssh gets the user, port and key, and the name only after --" {
    sshd_with 1 -p 22 -p 2222
    mv ~/.ssh/id_ed25519 'my key'
    : >~/.ssh/known_hosts
    run_json 3 "${QUICK_CHECK[@]}" -H h1 -k 'my key' --launcher ssh
    assert_unreachable h1 --accept-new
    in_front_of ssh <<<'printf "%s\n" "$@" >arguments; exec "$REAL" "$@"'
    run_json 0 "${QUICK_CHECK[@]}" -H ops@h1:2222 -k 'my key' --accept-new --launcher ssh
    assert_reached h1
    [[ $(grep -xA1 -- -- arguments | tail -n 1) == h1 ]] || fail "$(<arguments)"
    ssh-keygen -F '[h1]:2222'
    grep -q 'Accepted publickey for ops' /run/cluster/sshd/1.log
}

@test "a ControlMaster connection is suggested, used, and left open" {
    echo "ControlPath /run/master-%h" >~/.ssh/config
    ssh -fNM h1 3>&-
    rm ~/.ssh/id_ed25519
    run_json 3 "${QUICK_CHECK[@]}" -H h1
    assert_unreachable h1 "ControlMaster connection"
    run_json 0 "${QUICK_CHECK[@]}" -H h1 --launcher ssh
    ssh -O exit h1
}

@test "a template gives a whole matrix, with no SSH" {
    rm ~/.ssh/id_ed25519
    run_json 0 "${QUICK_MATRIX[@]}" -H "$ALL_HOSTS" --launcher "$ENTER"
    assert_matrix "$CLUSTER_HOSTS"
}

@test "a template that fails for one host shows its words" {
    run_json 3 "${QUICK_CHECK[@]}" -H h1 nowhere --launcher "$ENTER"
    assert_reached h1
    assert_unreachable nowhere "Cannot open network namespace"
}

@test "nothing is left when uetdiag is killed" {
    start_long_run -H 'h[1-4]' -s 2:64k --launcher ssh
    kill -KILL "$coordinator"
    wait "$coordinator" 2>/dev/null || true
    assert_no_processes
}
