#!/bin/bash
# send_lat through libfabric beside fi_pingpong, on the tcp provider between two network namespaces,
# in interleaved pairs. Both figures are the mean of half a round trip.
#   BENCH_PAIRS       pairs of runs (default 9)
#   BENCH_ITERATIONS  round trips in each (default 20000)
set -euo pipefail
shopt -s inherit_errexit

cluster=${0%/*}/../cluster/cluster
[[ -n ${CLUSTER_HOSTS:-} ]] || exec "$cluster" run 2 "$0"

ITERATIONS=${BENCH_ITERATIONS:-20000}
SIZE=64

# Prints the provider that ran, and the figure. Exit 2 may only mean that one cell stands out.
ours() {
    { "${BUILD:?}/uetdiag" --json -P send_lat --provider tcp -s "$SIZE" -i "$ITERATIONS" -H h1 h2 \
        --pattern pairwise || (($? == 2)); } |
        jq -ner 'first(input.cells[] | select(.from.host != .to.host))
            | "\(.method.provider) \(.latency_us.mean)"'
}

# theirs PROVIDER PORT
theirs() {
    local command=(timeout 120 fi_pingpong -p "$1" -e rdm -I "$ITERATIONS" -S "$SIZE") server
    "$cluster" on 2 "${command[@]}" -B "$2" </dev/null >/dev/null &
    server=$!
    "$cluster" on 2 timeout 20 sh -c "until ss -ltn | grep -q :$2; do sleep 0.05; done" </dev/null
    "$cluster" on 1 "${command[@]}" -P "$2" 198.18.0.2 </dev/null | awk 'NR == 2 { print $7 }'
    wait "$server"
}

for ((pair = 0; pair < ${BENCH_PAIRS:-9}; pair++)); do
    own=$(ours)
    other=$(theirs "${own% *}" $((20000 + pair)))
    echo "$own $other"
done | jq -Rrn 'def median: sort | .[length / 2 | floor];
    def shown: . * 100 | round / 100;
    [inputs | split(" ") | {provider: .[0], ours: (.[1] | tonumber), theirs: (.[2] | tonumber)}]
    | map(.ours / .theirs) as $ratios
    | "send_lat on \(.[0].provider): \(map(.ours) | median | shown) us, fi_pingpong \(map(.theirs) | median) us",
      "ratio \($ratios | median | shown) (\($ratios | min | shown) to \($ratios | max | shown) in \(length) pairs); target: at most 1.1"'
