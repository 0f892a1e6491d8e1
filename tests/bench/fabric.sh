#!/bin/bash
# --fabric on a simulated fat tree of 1,024 hosts: one pass beside infiniband-diags, in time and in
# management packets; then each fault at a random place. SEEDS=N sets how often (5). It needs no lab.
set -euo pipefail
tests=$(realpath "${0%/*}/..")
PATH=${BUILD:?}:$PATH
# shellcheck source=../fabric/sim.bash
source "$tests/fabric/sim.bash"
# shellcheck source=../fabric/faults.bash
source "$tests/fabric/faults.bash"

RUNS=5
work=$(mktemp -d)
SIM=$work/none
trap 'sim_down; rm -rf "$work"' EXIT

# ms COMMAND...
ms() {
    local start=${EPOCHREALTIME/[.,]/}
    "$@" &>"$work/out" || true
    echo $(((${EPOCHREALTIME/[.,]/} - start) / 1000))
}

median() {
    sort -n | awk '{ all[NR] = $1 } END { print all[int((NR + 1) / 2)] }'
}

their_pass() {
    sim_on h2 ibnetdiscover
    sim_on h2 iblinkinfo
    sim_on h2 ibqueryerrors
}

# As the simulator counts them: a line for each, when it is verbose.
packets() {
    local before
    sim_say 'Verbose 1'
    before=$(wc -l <"$SIM/log")
    "$@" >/dev/null
    sim_say 'Verbose 0'
    tail -n +"$before" "$SIM/log" | grep -c 'process_packet: packet'
}

compare() {
    local run ours theirs
    for ((run = 0; run < RUNS; run++)); do
        ms sim_uetdiag h2 --fabric >>"$work/ours"
        grep -q '^PASS' "$work/out"
        ms their_pass >>"$work/theirs"
    done
    ours=$(median <"$work/ours") theirs=$(median <"$work/theirs")
    awk -v ours="$ours" -v theirs="$theirs" 'BEGIN {
        printf "one pass: %d ms; ibnetdiscover, iblinkinfo and ibqueryerrors %d ms; ratio %.2f (goal: at most 0.6)\n",
            ours, theirs, ours / theirs }'
    awk -v ours="$(packets sim_uetdiag h2 --fabric)" -v discovery="$(packets sim_on h2 ibnetdiscover)" \
        -v ports=$((2 * LEAVES * (HOSTS + SPINES * CABLES))) 'BEGIN {
        printf "packets: %d; one discovery %d, and %d linked ports; ratio %.3f (goal: at most 1.2)\n",
            ours, discovery, ports, ours / (discovery + ports) }'
}

for dump in ${UETDIAG_TEST_FABRICS:+"$UETDIAG_TEST_FABRICS"/*.net*}; do
    echo "${dump##*/}: $(for ((run = 0; run < RUNS; run++)); do ms uetdiag --fabric "$dump"; done | median) ms (goal: under 1000)"
done
fat_tree 128 40 40 1 >"$work/large.net"
echo "a made-up dump of 5,288 nodes: $(for ((run = 0; run < RUNS; run++)); do ms uetdiag --fabric "$work/large.net"; done | median) ms"

for ((seed = 1; seed <= ${SEEDS:-5}; seed++)); do
    SIM=$work/$seed
    tree_up 32 32 16 2
    fault_no_manager
    sim_manager h1 -p 9
    ((seed > 1)) || compare
    RANDOM=$seed
    for fault in "${FABRIC_FAULTS[@]}"; do
        "fault_$fault"
    done
    echo "seed $seed: the healthy tree passed, and all of these were named exactly: no_manager ${FABRIC_FAULTS[*]:1}"
    sim_down
done
