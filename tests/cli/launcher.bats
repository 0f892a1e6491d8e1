#!/usr/bin/env bats
# --launcher's values and defaults. tests/cluster runs the launchers themselves.
# shellcheck disable=SC2154,SC2016 # bats sets stderr; the quoted commands expand elsewhere

load helpers

# With nothing on PATH, a launcher that is chosen says which program it lacks.
refused() {
    run --separate-stderr env PATH=/nowhere "$BUILD/uetdiag" "${@:2}"
    assert_status 3
    assert_stderr_has "$1"
}

allocation() {
    export SLURM_JOB_ID=7 SLURM_JOB_NODELIST=$1
}

planned_hosts() {
    run -0 uetdiag --dry-run --json "${@:2}"
    assert_json '[.plan.rounds[][].from] | unique | join(" ")' "$1"
}

@test "a bad launcher, and what a launcher cannot honour, are refused" {
    refused "did you mean slurm?" -H a --launcher slrum
    refused "exec needs a command" -H a --launcher 'exec: '
    refused "takes nothing after a colon" -H a --launcher ssh:fast
    refused "all hosts would be one" -H a b --launcher exec:env
    refused "needs hosts" -p --launcher slurm
    refused "--key-file is for SSH" -H a -k key --launcher mpi
    refused "'ops@a' is for SSH" -H ops@a --launcher slurm
    refused "takes names" -H ::1 --launcher mpi
    refused "--listen is for" -H a --listen 127.0.0.1
    refused "not one IP address" -H a --launcher mpi --listen 0.0.0.0
}

@test "a launcher's missing program is named" {
    refused "needs ssh, which is not on PATH" -H a --launcher ssh
    refused "needs mpirun" -H a --launcher MPI
    refused "needs srun" -H a --launcher slurm
}

@test "a host name that is shell syntax or an option reaches no launcher" {
    cd "$BATS_TEST_TMPDIR"
    for name in 'a;b' '$(b)' '`b`' "a'b" -oProxyCommand '+n0' '^a' 'a/b' 'a|b'; do
        run -3 uetdiag --hosts="$name" --launcher 'exec:touch ran; : {host}'
        [[ ! -e ran ]] || fail "ran for $name"
    done
    allocation 'a;b'
    refused "SLURM_JOB_NODELIST" -p
}

@test "a template gets the name for each {host}, in any quotes, and is in suggested commands" {
    cd "$BATS_TEST_TMPDIR"
    run -0 uetdiag -D environment -H a b --agent "$BUILD/uetdiag-agent" -o /dev/null --save - \
        --launcher "exec:touch '{host}'-\"{host}\" && env"
    [[ -e a-a && -e b-b ]]
    assert_json '.saved.login_flags | startswith("--launcher ")'
}

@test "in an allocation, -p and -t take its nodes through srun, and -d stays here" {
    allocation 'a[1-2],b'
    planned_hosts "a1 a2 b" -p
    planned_hosts "b" -p -H b
    refused "needs srun" -p
    refused "needs srun" -t
    refused "needs srun" -d -H a1
    refused "needs srun" -d --launcher slurm
    refused "needs mpirun" -p --launcher mpi
    refused "c is not a node of this allocation" -H c --launcher slurm
    run -0 env PATH=/nowhere "$BUILD/uetdiag" -D environment
}

@test "a host outside the allocation means SSH, and a prolog has no allocation" {
    allocation 'a[1-2]'
    run -3 uetdiag -H 127.0.0.1:1
    assert_output_has "the SSH connection was refused"
    SLURM_SCRIPT_CONTEXT=prolog_slurmd planned_hosts localhost -p
}
