#!/bin/bash
# What a mesh of eight rails costs the coordinator, with stand-in agents. A dead NIC, a slow host
# and a lossy pair are placed at random, and have to be just what is blamed.
#
#   BENCH_HOSTS="N..."   the sizes (default: 100 1024)
#   BENCH_SEED=N         the places of an earlier run
#   BENCH_KEEP=DIR       keeps the saved runs there
set -euo pipefail

RAILS=8
RANDOM=${BENCH_SEED:=$RANDOM}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
ticks_per_s=$(getconf CLK_TCK)

# timed WHAT ARGUMENT...: uetdiag's own CPU time and peak memory, without those of the stand-ins.
# Its parent does not reap it, so that its times can be read once it has ended.
timed() {
    local what=$1 parent pid stat peak_kib=0 key value started=$SECONDS
    shift
    rm -f "$work/pid"
    (
        "${BUILD:?}/uetdiag" "$@" >"${OUT:-/dev/null}" 2>"$work/err" &
        echo $! >"$work/pid"
        exec sleep infinity
    ) &
    parent=$!
    until [[ -s $work/pid ]]; do sleep 0.1; done
    pid=$(<"$work/pid")
    while read -ra stat <"/proc/$pid/stat" && [[ ${stat[2]} != Z ]]; do
        while read -r key value _; do
            [[ $key != VmHWM: ]] || peak_kib=$value
        done <"/proc/$pid/status"
        sleep 0.05
    done
    kill "$parent"
    ((stat[51] >> 8 == 2)) || { cat "$work/err" >&2 && return 1; }
    awk -v what="$what" -v ticks=$((stat[13] + stat[14])) -v hz="$ticks_per_s" -v kib="$peak_kib" \
        -v cells="$cells" -v wall=$((SECONDS - started)) 'BEGIN {
        printf "  %-28s %7.1f s of CPU %6.2f us a cell %6.0f MiB %5d s in all\n",
            what, ticks / hz, 1e6 * ticks / hz / cells, kib / 1024, wall }'
}

echo "seed $BENCH_SEED"
for hosts in ${BENCH_HOSTS:-100 1024}; do
    cells=$((hosts * hosts * RAILS))
    saved=${BENCH_KEEP:-$work}/mesh-$hosts.json
    chosen=()
    while ((${#chosen[@]} < 4)); do
        host=$((1 + RANDOM % hosts))
        [[ " ${chosen[*]} " == *" $host "* ]] || chosen+=("$host")
    done
    read -r dead slow one other <<<"${chosen[*]}"
    ((one < other)) || read -r one other <<<"$other $one"
    dead_rail=$((1 + RANDOM % RAILS))
    export STANDIN_FAULTS="dead:$dead:0:$dead_rail slow:$slow lossy:$one:$other:$((1 + RANDOM % RAILS))"

    echo "$hosts hosts, $cells cells: $STANDIN_FAULTS"
    OUT=$work/text timed "measure, judge, save, draw" -P mesh_lat -H "n[1-$hosts]" --save "$saved" \
        --agent "$BUILD/tests/bench/standin_agent" \
        --launcher "exec:env STANDIN_RAILS=$RAILS STANDIN_HOST={host}"
    blamed=$(grep '^{"cause":' "$saved" | sed 's/,$//' |
        jq --raw-output '[.result, .cause] + .hosts | join(" ")' | sort)
    expected=$(printf 'FAIL %s\n' "packet-loss n$one n$other" "slow-host n$slow" "unknown n$dead")
    if [[ $blamed != "$expected" ]] || ! grep -q "of n$dead mlx5_$((dead_rail - 1))/1 got no" "$work/text"; then
        printf 'blamed:\n%s\nexpected:\n%s\n' "$blamed" "$expected" >&2
        exit 1
    fi
    echo "  just those are blamed, in $(wc -l <"$work/text") lines; $(du -m "$saved" | cut -f1) MiB are saved"
    for format in html prometheus json csv; do
        timed "load, judge, write $format" --load "$saved" --format "$format"
    done
done
