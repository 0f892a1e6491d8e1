#!/bin/bash
# The portable agent beside the native one: instructions on this machine, and figures in the lab.
#   BENCH_PAIRS  interleaved pairs of runs in the lab (default 8)
set -euo pipefail
shopt -s inherit_errexit

# shellcheck source=../lab/stage.bash
source "${0%/*}/../lab/stage.bash"

declare -A AGENTS=([native]=${BUILD:?}/uetdiag-agent [portable]=$BUILD/uetdiag-agent-x86_64)
if [[ ! -e ${AGENTS[portable]} ]]; then
    echo "not measured: run make agents first"
    exit
fi
SCRATCH=$(mktemp -d)
trap 'rm -rf "$SCRATCH"' EXIT

# instructions KIND ARGUMENT...: of the agent and all its workers.
instructions() {
    install /dev/stdin "$SCRATCH/agent" <<END
#!/bin/sh
exec valgrind -q --tool=callgrind --callgrind-out-file=$SCRATCH/%p.out '${AGENTS[$1]}' "\$@"
END
    "$BUILD/uetdiag" --agent "$SCRATCH/agent" "${@:2}" >/dev/null || (($? == 2))
    awk '$1 == "totals:" { sum += $2 } END { print sum }' "$SCRATCH"/*.out
    rm "$SCRATCH"/*.out
}

echo "portable to native (target: at most 1.02 for instructions, and the same figures within their spread)"
native=$(instructions native -d)
portable=$(instructions portable -d)
awk "BEGIN { printf \"  %-22s %.3f\n\", \"-d, instructions\", $portable / $native }"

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
