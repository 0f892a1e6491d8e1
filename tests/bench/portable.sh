#!/bin/bash
# The portable agent beside the native one: the time of -d on this machine, and figures in the lab.
#   BENCH_PAIRS  interleaved pairs of runs in the lab (default 8)
set -euo pipefail
shopt -s inherit_errexit

# shellcheck source=../lab/stage.bash
source "${0%/*}/../lab/stage.bash"
# shellcheck source=../cli/tree.bash
source "${0%/*}/../cli/tree.bash"

declare -A AGENTS=([native]=${BUILD:?}/uetdiag-agent [portable]=$BUILD/uetdiag-agent-x86_64)
if [[ ! -e ${AGENTS[portable]} ]]; then
    echo "not measured: run make agents first"
    exit
fi
SCRATCH=$(mktemp -d)
trap 'rm -rf "$SCRATCH"' EXIT

# microseconds KIND: of -d on the tree.
microseconds() {
    local start=${EPOCHREALTIME/./}
    "$BUILD/uetdiag" --agent "${AGENTS[$1]}" -d --sysroot "$TREE" >/dev/null || (($? == 2))
    echo $((${EPOCHREALTIME/./} - start))
}

echo "portable to native (target: the same figures, within their spread)"
BATS_TEST_TMPDIR=$SCRATCH new_tree host
for _ in {1..8}; do add_mlx5_ib "mlx5_$CARDS"; done
for _ in {1..41}; do
    echo "$(microseconds portable) $(microseconds native)"
done | awk '{ print $1 / $2 }' | sort -n |
    awk '{ ratios[NR] = $1 } END { printf "  %-22s %.2f, the median of %d pairs\n", "-d, 8 adapters", ratios[(NR + 1) / 2], NR }'

for kind in native portable; do
    lab put 1 "${AGENTS[$kind]}" "/tmp/agent-$kind"
done
for ((pair = 0; pair < ${BENCH_PAIRS:-8}; pair++)); do
    kinds=(native portable)
    ((pair % 2)) || kinds=(portable native)
    for kind in "${kinds[@]}"; do
        { uetdiag --json -H n2 n3 -P send_lat write_bw --pattern ring --duration 0.4 \
            --agent "/tmp/agent-$kind" || (($? == 2)); } >>"$SCRATCH/$kind.json"
    done
done
jq -nr --slurpfile native "$SCRATCH/native.json" --slurpfile portable "$SCRATCH/portable.json" '
    def figures($test): [.[].cells[] | select(.test == $test) | .latency_us.p50 // .bandwidth_gbps];
    ("send_lat", "write_bw") as $test
    | [($portable, $native) | figures($test)] | transpose | map(.[0] / .[1]) | sort
    | [$test, .[length / 2 | floor], first, last, length] | @tsv' |
    awk '{ printf "  %-22s %.2f, from %.2f to %.2f in %d pairs\n", $1, $2, $3, $4, $5 }'
