#!/bin/bash
# What the latency loop itself costs, over a data path that does nothing. Needs no lab.
set -euo pipefail

PROGRAM=${BUILD:?}/tests/bench/pingpong_cost
PROFILE=$(mktemp)
trap 'rm -f "$PROFILE"' EXIT

# instructions TEST ITERATIONS: everything but the stand-in provider, so the clock read is in it.
instructions() {
    valgrind -q --tool=callgrind --toggle-collect='null_*' --collect-atstart=yes \
        --callgrind-out-file="$PROFILE" "$PROGRAM" "$@" >/dev/null
    awk '$1 == "totals:" { print $2 }' "$PROFILE"
}

echo "our instructions for one round trip, both ends together (target: at most 200)"
for test in send_lat write_lat read_lat; do
    short=$(instructions "$test" 10000)
    long=$(instructions "$test" 510000)
    printf '  %-10s %d\n' "$test" $(((long - short + 250000) / 500000))
done

# The same addresses in both runs, or the stack may straddle one page more.
few=$(setarch -R "$PROGRAM" send_lat 10000)
many=$(setarch -R "$PROGRAM" send_lat 10000000)
echo "memory: $few KiB after 10^4 iterations, $many KiB after 10^7 (target: the same)"
