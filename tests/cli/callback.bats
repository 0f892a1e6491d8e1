#!/usr/bin/env bats
# The way back from srun and mpirun, on loopback, behind stand-ins for those programs.
# shellcheck disable=SC2154,SC2016 # bats sets stderr; the quoted commands expand elsewhere

load helpers

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    mkdir bin
    export XDG_CACHE_HOME=$PWD/cache
}

# stand_in PROGRAM: stdin goes on where "$@" is the task's command, and $options the rest.
stand_in() {
    {
        echo '#!/bin/bash'
        echo 'options=; while [[ $1 != bash ]]; do options+=" $1"; shift; done'
        cat
    } >"bin/$1"
    chmod +x "bin/$1"
}

# launch STATUS ARGUMENT...: no agent is on this PATH.
launch() {
    run --separate-stderr env PATH="$PWD/bin:/usr/bin:/bin" "$BUILD/uetdiag" --json -D memlock \
        --listen 127.0.0.1 "${@:2}"
    assert_status "$1"
}

through_relay() {
    stand_in mpirun <<'END'
export OMPI_COMM_WORLD_RANK=0
exec "$BUILD/tests/relay/flip_relay" "${@: -2:1}" $FLIP "${@:1:$#-2}" '{port}' "${@: -1}"
END
}

# assert_nothing_runs 'CALL to|from OFFSET' ARGUMENT...
assert_nothing_runs() {
    rm -f flipped
    FLIP=$1 launch 3 -H a --launcher mpi --prepare 'touch ran' "${@:2}"
    [[ -e flipped && ! -e ran ]] || fail "at $1: $(ls)"
    assert_json '[.findings[].summary | test("altered on the way")]' '[true]'
}

@test "through a relay that changes nothing, the agent is fetched and a stage runs" {
    through_relay
    FLIP='0 to 0' launch 0 -H a --launcher mpi --prepare 'touch ran'
    [[ -e ran ]]
    cmp cache/uetdiag/uetdiag-agent-* "$COPIED_AGENT"
}

@test "one changed byte of the agent's file, or of the request for it, gets nothing run or kept" {
    through_relay
    for place in 'to 0' 'to 30' 'to 383' 'from 0' 'from 70000' \
        "from $(($(stat -c %s "$COPIED_AGENT") - 1))"; do
        assert_nothing_runs "1 $place"
        prints_nothing find cache -type f
    done
}

@test "one changed byte of the stream, either way, gets nothing run and is named" {
    through_relay
    for place in 'to '{0,7,40,383,384,408,428,429,450,540} 'from '{0,31,32,56,60,78,150,270}; do
        assert_nothing_runs "1 $place" --agent "$BUILD/uetdiag-agent"
    done
}

@test "a host is not to be drained for what happens on the way" {
    through_relay
    for place in 'to 0' 'to 450'; do
        FLIP="1 $place" run -3 --separate-stderr env PATH="$PWD/bin:$PATH" uetdiag -D memlock -H a localhost \
            --launcher mpi --listen 127.0.0.1 --failed-hosts
        [[ -z $output ]] || fail "it is named"
    done
}

@test "an agent that cannot start there is explained by that host's own words" {
    stand_in mpirun <<<'OMPI_COMM_WORLD_RANK=0 exec "$@"'
    printf '%s\n' '#!/bin/sh' 'echo "version GLIBC_2.99 not found" >&2' >old-agent
    chmod +x old-agent
    launch 3 -H a --launcher mpi --agent old-agent
    assert_finding agent-incompatible a
    assert_output_has 'newer glibc'
    launch 3 -H a --launcher mpi --agent absent
    assert_output_has 'neither there nor on this host'
}

@test "as under Open MPI 5: --map-by, a host without its daemon, and every task killed at once" {
    stand_in mpirun <<'END'
[[ $options == *' --map-by seq '* && $PRTE_MCA_prte_keep_fqdn_hostnames == 1 ]] || exit
if [[ $options == *a,b ]]; then
    printf '  %s\n' 'Local host:    a' 'Remote host:   b' 'Daemon exit status: 127'
    exit 1
fi
echo $$ >group
OMPI_COMM_WORLD_RANK=0 exec "$@"
END
    launch 3 -H a b --launcher mpi --agent "$BUILD/uetdiag-agent" --prepare 'kill -KILL -$(cat group)'
    assert_json '[.findings[] | select(.result == "FAIL") | .hosts[]]' '["b"]'
    assert_json '[.checks[] | select(.host == "a") | .check]' '["prepare","memlock"]'
}
