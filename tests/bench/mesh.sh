#!/bin/bash
# The mesh and --soak on hosts that are network namespaces, each with a real sshd.
#
#   BENCH_HOSTS=N          another size (default 128)
#   BENCH_SOAK_SECONDS=N   the shorter soak (default 20); the longer takes ten times as long
#   BENCH_PARTS=...        some of: cost throttled soak
set -euo pipefail

hosts=${BENCH_HOSTS:-128}
[[ -n ${CLUSTER_HOSTS:-} ]] || exec "${0%/*}/../cluster/cluster" run "$hosts" "$0"

# shellcheck source=timing.bash
source "${0%/*}/timing.bash"

SOAKED_HOSTS=$((hosts < 16 ? hosts : 16))

cost() {
    local test
    for test in tcp_lat udp_mesh_lat; do
        timed "$uetdiag" -P "$test" -i 10 --json -H "h[1-$hosts]"
        expect "[.cells[] | select(.test == \"$test\" and .result == \"PASS\")] | length == $hosts * $hosts"
        expect '.findings | all(.result != "FAIL")'
        printf '%-12s -i 10 on %d hosts: %5.1f s, %5.1f CPU s in all, %.1f of them the coordinator'\''s\n' \
            "$test" "$hosts" "$wall_s" "$cpu_s" "$own_cpu_s"
        echo "$cpu_s" >>"$work/costs"
    done
    paste -s "$work/costs" | awk '{ printf "ratio %.2f (goal: at most 0.5)\n", $2 / $1 }'
}

throttled() {
    local k named
    k=$(shuf -n 1 -i "1-$hosts")
    cluster on "$k" tc qdisc add dev eth0 root tbf rate 1mbit burst 1600 limit 1m
    timed "$uetdiag" -P udp_mesh_lat -i 10 --json -H "h[1-$hosts]"
    cluster on "$k" tc qdisc delete dev eth0 root
    named=$(jq --raw-output '.findings[].hosts[]' "$work/out" | sort -u | paste -s -d ' ')
    echo "h$k throttled: the findings name $named"
    jq --raw-output '.findings[] | "    \(.result) \(.cause): \(.summary)"' "$work/out"
    [[ $named == "h$k" ]]
}

# Of hK's agent, with its workers and their threads, and those that have ended.
agent_figures() {
    local pid
    for pid in $(pgrep -x uetdiag-agent | grep -Fxf <(cluster pids "$1")); do
        awk '{ sum += $1 } END { print "cpu", sum / 1e9 }' /proc/"$pid"/task/*/schedstat
        awk '{ sub(/.*\) /, ""); print "cpu", ($14 + $15) / 100 }' "/proc/$pid/stat"
        awk '/^Pss_Anon:/ { print "kib", $2 }' "/proc/$pid/smaps_rollup"
    done | awk '{ sum[$1] += $2 } END { print sum["cpu"], sum["kib"] }'
}

soak() {
    local short=${BENCH_SOAK_SECONDS:-20} coordinator when began=$SECONDS cpu_s kib
    "$uetdiag" --soak $((10 * short + 10)) -P udp_mesh_lat -H "h[1-$SOAKED_HOSTS]" \
        --save "$work/saved" --json >"$work/out" &
    coordinator=$!
    for when in "$short" $((10 * short)); do
        sleep $((began + when - SECONDS))
        read -r cpu_s kib < <(agent_figures 1)
        awk -v when="$when" -v cpu="$cpu_s" -v kib="$kib" '/^RssAnon:/ { printf "--soak after %4d s: " \
            "an agent %.2f%% of a CPU and %d KiB; the coordinator %d KiB\n", when, 100 * cpu / when, kib, $2 }' \
            "/proc/$coordinator/status"
    done
    wait "$coordinator"
    expect '.verdict == "PASS"'
    echo "on $SOAKED_HOSTS hosts (goal: under 1%, and the same memory)"
}

"$uetdiag" -D memlock -H "h[1-$hosts]" >/dev/null || (($? == 2)) # copies the agent
for part in ${BENCH_PARTS:-cost throttled soak}; do
    "$part"
done
