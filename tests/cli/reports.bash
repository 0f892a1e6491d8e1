# Runs to report on: `load tree`, `load reports`.

# made_up_run [JQ-ARGUMENT]...: prints a saved run; made_up_run.jq names the arguments.
made_up_run() {
    jq --compact-output --null-input --from-file "$ROOT/tests/cli/made_up_run.jq" "$@"
}

run_with_a_lost_host() {
    made_up_run --argjson hosts 3 | jq '.saved.hosts += [{name: "n9", argument: "n9",
        failure: {cause: "host-unreachable", summary: "no answer", evidence: [], fix: "try `ssh n9`"}}]'
}

# The host `sick`, in $TREE, whose only port is down.
sick_tree() {
    new_tree sick
    add_mlx5_ib mlx5_0
    port_down
}
