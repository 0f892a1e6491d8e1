#!/bin/bash
# What --pcap costs in CPU time, beside a program that only reads the file through libpcap.
# MIB=N sets the size of the captures (1024).
set -euo pipefail

MIB=${MIB:-1024}
RUNS=${RUNS:-5}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
capture=$work/uet.pcap
helper=${BUILD:?}/tests/bench/made_up_capture

# cost COMMAND...: its CPU seconds and its KiB.
cost() {
    { /usr/bin/time -q -f '%U %S %M' "$@" >"$work/out" || (($? == 2)); } 2>&1 | awk '{ print $1 + $2, $3 }'
}

# compare LABEL FLOWS PAYLOAD_BYTES [LOSSY]: the least of several runs, which take turns.
compare() {
    local run
    "$helper" "$2" "$3" "$MIB" "${@:4}" >"$capture"
    for ((run = 0; run < RUNS; run++)); do
        echo "$(cost "$helper" "$capture") $(cost "$BUILD/uetdiag" --pcap "$capture")"
    done | awk -v label="$MIB MiB, $1" '
        NR == 1 || $1 < theirs { theirs = $1 }
        NR == 1 || $3 < ours { ours = $3 }
        END { printf "%s: %d ms, libpcap %d ms, ratio %.2f (goal: at most 3); %.1f MiB (goal: under 64)\n",
            label, ours * 1000, theirs * 1000, ours / theirs, $4 / 1024 }'
    # A fast answer counts only if it is right.
    grep -q 'requests from 10.0.0.1 to 10.0.0.2 get no answer' "$work/out" ||
        { echo "$1: the silent peer was not found" >&2 && exit 1; }
}

compare '16 flows of 1024-byte payloads' 16 1024
compare '16 flows of 64-byte payloads' 16 64
compare '4 million flows of 64-byte payloads' 4000000 64
compare '100000 flows of 1024-byte payloads, all with loss' 100000 1024 lossy
