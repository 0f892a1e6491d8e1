#!/bin/bash
# What --watch costs natively, with its agent and workers, and how soon it tells of a link flap.
set -euo pipefail

BATS_TEST_TMPDIR=$(mktemp -d)
trap 'rm -rf "$BATS_TEST_TMPDIR"' EXIT
# shellcheck source=../cli/tree.bash
source "${0%/*}/../cli/tree.bash"
# shellcheck source=../lab/stage.bash
source "${0%/*}/../lab/stage.bash"

WATCH_S=${BENCH_WATCH_SECONDS:-20}
FLAPS=5

# Of a process and all that descends from it.
family_cpu_us() {
    local child total
    total=$(awk '{ print int($1 / 1000) }' "/proc/$1/schedstat")
    # The user and system time of children that have ended, and of threads, in hundredths.
    total=$(awk -v own="$total" '{ all = ($14 + $15) * 10000
        print (all > own ? all : own) + ($16 + $17) * 10000 }' "/proc/$1/stat")
    for child in $(pgrep -P "$1"); do
        total=$((total + $(family_cpu_us "$child")))
    done
    echo "$total"
}

# cpu_share LABEL ARGUMENT...: on a terminal, and start-up included.
cpu_share() {
    local tmux=(tmux -f /dev/null -S "$BATS_TEST_TMPDIR/tmux$#")
    "${tmux[@]}" new-session -d -x 200 -y 50 "${BUILD:?}/uetdiag" --watch "${@:2}"
    sleep "$WATCH_S"
    family_cpu_us "$("${tmux[@]}" display -p '#{pane_pid}')" | awk -v label="$1" -v s="$WATCH_S" \
        '{ printf "%-36s %.3f CPU s in %d s: %.2f%% of a CPU\n", label, $1 / 1e6, s, $1 / 1e4 / s }'
    "${tmux[@]}" kill-server
}

# In a guest, so that one clock times both the flap and its line. Each lasts only a moment.
flap_delays() {
    local flap began line
    exec 3< <(uetdiag --watch 1 --duration $((20 * $1)) </dev/null)
    read -r line <&3
    for ((flap = 0; flap < $1; flap++)); do
        sleep "1.$((RANDOM % 10))"
        began=${EPOCHREALTIME/[.,]/}
        printf 'link set eth1 %s\n' down up | ip -batch -
        until [[ $line == *FAIL*link* ]]; do read -r line <&3 || return; done
        echo $(((${EPOCHREALTIME/[.,]/} - began) / 1000))
        line=
    done
}

new_tree host
for card in {0..7}; do
    add_mlx5_roce "mlx5_$card" "eth$card" "10.$card.0.1"
    add_mlx5_counters
done
cpu_share "this machine"
cpu_share "a tree of 8 RoCE adapters" --sysroot "$TREE"
echo "a flap in the lab, read every 1000 ms, is told of after (ms):" \
    "$(on 1 bash <<<"$(declare -f flap_delays); flap_delays $FLAPS" | sort -n | xargs)"
