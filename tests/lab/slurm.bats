#!/usr/bin/env bats
# Verbs traffic between agents that a real Slurm has started.

load helpers
load ../cluster/slurm

DIRECTORY=/tmp/slurm
WITH_SLURM="export SLURM_CONF=$DIRECTORY/slurm.conf"

all_idle() {
    [[ $(on 1 "$WITH_SLURM; sinfo --noheader --states=idle --format=%D") == 3 ]]
}

# start_node K [COMMAND]
start_node() {
    tar -C "$BATS_TEST_TMPDIR/slurm" -c . |
        on "$1" "$WITH_SLURM; rm -rf $DIRECTORY && mkdir $DIRECTORY && tar -C $DIRECTORY -xo &&
            $(munged_command $DIRECTORY) && ${2:-true} && slurmd"
}

@test "inside an allocation, -p alone measures its nodes through srun" {
    write_slurm_files "$BATS_TEST_TMPDIR/slurm" $DIRECTORY n1 'n[1-3]'
    start_node 1 'slurmctld -c'
    start_node 2
    start_node 3
    eventually 90 all_idle
    run --separate-stderr as_ops 1 "$WITH_SLURM; rm .ssh/id_ed25519; salloc --quiet --nodes=3 uetdiag --json -p -i 20"
    assert_status 0
    assert_json '[.cells[] | select(.result == "PASS") | [.test, .from.host, .to.host]] | unique | length' 27
    assert_json '[.cells[] | .from, .to | .device] | unique' '["rxe0"]'
    assert_no_processes
}
