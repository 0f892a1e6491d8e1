#!/bin/bash
# uetdiag on 128 hosts that are network namespaces, each with a real sshd.
#
#   BENCH_HOSTS=N    another size (default 128; the small cluster has an eighth of them)
#   BENCH_PARTS=...  some of: logins matrix faults
set -euo pipefail

hosts=${BENCH_HOSTS:-128}
[[ -n ${CLUSTER_HOSTS:-} ]] || exec "${0%/*}/../cluster/cluster" run "$hosts" "$0"

LOGIN_PAIRS=5
# shellcheck source=timing.bash
source "${0%/*}/timing.bash"

median() {
    sort -g | awk '{ value[NR] = $1 } END { print value[int((NR + 1) / 2)] }'
}

logins() {
    local pair ours
    for ((pair = 0; pair < LOGIN_PAIRS; pair++)); do
        timed "$uetdiag" -d --json -H "h[1-$hosts]"
        expect "[.checks[] | select(.check == \"device-present\")] | length == $hosts"
        ours=$wall_s
        PDSH_SSH_ARGS_APPEND=-oKexAlgorithms=curve25519-sha256 \
            timed pdsh -R ssh -w "h[1-$hosts]" true
        [[ ! -s $work/err ]] || { cat "$work/err" >&2 && return 1; }
        echo "$ours $wall_s" | awk '{ print $1, $2, $1 / $2 }'
    done >"$work/pairs"
    printf -- '-d on %d hosts: %.2f s, pdsh true %.2f s, ratio %.2f (goal: at most 1.25)\n' "$hosts" \
        "$(cut -d' ' -f1 "$work/pairs" | median)" "$(cut -d' ' -f2 "$work/pairs" | median)" \
        "$(cut -d' ' -f3 "$work/pairs" | median)"
}

# healthy_matrix N: prints its figures, and keeps them in $work/N.
healthy_matrix() {
    local cells=$(($1 * $1))
    timed "$uetdiag" -P tcp_lat -i 100 --json -H "h[1-$1]"
    expect "[.cells[] | select(.result == \"PASS\")] | length == $cells"
    expect '.findings | all(.result != "FAIL")'
    echo "$cells $wall_s $peak_kib" >"$work/$1"
    printf 'tcp_lat on %3d hosts: %6.1f s, %5.1f CPU s; coordinator %.1f CPU s, %d MiB; %d findings\n' \
        "$1" "$wall_s" "$cpu_s" "$own_cpu_s" $((peak_kib / 1024)) "$(jq '.findings | length' "$work/out")"
}

matrix() {
    local few=$((hosts / 8))
    healthy_matrix "$few"
    healthy_matrix "$hosts"
    printf 'of the last, the timed round trips took %.1f s\n' \
        "$(jq '[.cells[].elapsed_ns] | add / 1e9' "$work/out")"
    echo "(goal at 128: at most 70 CPU s and 128 MiB, and no finding)"
    paste "$work/$few" "$work/$hosts" | awk -v few="$few" -v many="$hosts" '{
        printf "a cell, at %d hosts against %d: time %.2f, memory %.2f (goal: at most 1.5)\n",
            many, few, $5 / $4 / ($2 / $1), $6 / $4 / ($3 / $1)
        printf "a cell takes %.2f ms\n", $5 / $4 * 1000 }'
}

# Once a host has sent a tenth of its share of the matrix, the run is well under way.
kill_in_mid_run() {
    local k counter=/sys/class/net/eth0/statistics/tx_packets start
    start=$(cluster on "$1" cat "$counter")
    until (($(cluster on "$1" cat "$counter") > start + 40 * hosts)); do sleep 0.1; done
    for k; do cluster kill "$k"; done
}

faults() {
    local drawn named wanted
    mapfile -t drawn < <(shuf -n 4 -i "1-$hosts")
    cluster on "${drawn[0]}" tc qdisc add dev eth0 root tbf rate 1mbit burst 1600 limit 1m
    kill_in_mid_run "${drawn[@]:1}" &
    timed "$uetdiag" -P tcp_lat -i 100 --json -H "h[1-$hosts]"
    wait
    wanted=$(printf 'h%s\n' "${drawn[@]}" | sort | paste -s -d ' ')
    named=$(jq --raw-output '.findings[].hosts[]' "$work/out" | sort -u | paste -s -d ' ')
    echo "h${drawn[0]} throttled and three killed, $wanted: the findings name $named"
    jq --raw-output '.findings[] | "    \(.result) \(.cause): \(.summary)"' "$work/out"
    [[ $named == "$wanted" ]]
}

"$uetdiag" -D memlock -H "h[1-$hosts]" >/dev/null || (($? == 2)) # copies the agent
for part in ${BENCH_PARTS:-logins matrix faults}; do
    "$part"
done
