#!/bin/bash
# The console on a made-up run of 256 hosts with eight adapters each: the time from the command to
# its first frame, and the CPU time that a key takes. Both natively, in tmux at 200x50.
set -euo pipefail

BATS_TEST_TMPDIR=$(mktemp -d)
PATH=${BUILD:?}:$PATH
export LC_ALL=C.UTF-8
# shellcheck source=../cli/tree.bash
source "${0%/*}/../cli/tree.bash"
# shellcheck source=../cli/made_up_run.bash
source "${0%/*}/../cli/made_up_run.bash"
# shellcheck source=../cli/terminal.bash
source "${0%/*}/../cli/terminal.bash"
trap 'end_terminal; rm -rf "$BATS_TEST_TMPDIR"' EXIT

KEYS=100
RUN=$BATS_TEST_TMPDIR/run.json

now_ms() {
    echo $((${EPOCHREALTIME/[.,]/} / 1000))
}

wait_for() {
    local deadline=$((SECONDS + 120))
    until on_screen "$1"; do
        ((SECONDS < deadline)) || return
        sleep 0.02
    done
}

cpu_us() {
    awk '{ print int($1 / 1000) }' "/proc/$PID/schedstat"
}

# Each key is a frame of its own, since the next waits for it.
scroll() {
    local row before
    press Home
    wait_for 'n001 -> n001'
    before=$(cpu_us)
    for ((row = 2; row <= KEYS + 1; row++)); do
        press Down
        wait_for "$(printf 'n%03d -> n001' "$row")"
    done
    printf '  %-34s %6d us of CPU a key\n' "$1" $((($(cpu_us) - before) / KEYS))
}

open_run() {
    local began
    made_up_run "$RUN.compact" 256 "$@"
    uetdiag --load "$RUN.compact" --save "$RUN" --quiet >/dev/null || (($? == 2))
    began=$(now_ms)
    terminal respawn-pane -k "exec $BUILD/uetdiag --load $RUN --interactive"
    wait_for 'q quit'
    PID=$(terminal display -p '#{pane_pid}')
    printf '%d tables, %3d MiB: first frame after %5d ms, with %5d ms of CPU\n' $# \
        $(($(stat -c %s "$RUN") >> 20)) $(($(now_ms) - began)) $(($(cpu_us) / 1000))
    began=$(cpu_us)
    press 3
    wait_for 'worst of'
    printf '  %-34s %6d us of CPU\n' "laying out the matrix" $(($(cpu_us) - began))
}

new_tree host
for card in {0..7}; do
    add_mlx5_ib "mlx5_$card"
    add_mlx5_counters
done
start 200 50 cat
open_run send_lat
press z
scroll "scrolling, a character a cell"
press z
scroll "scrolling, figures"
open_run send_lat read_lat write_lat
