#!/bin/bash
# --soak in the lab: how well it times outages, and whether a healthy lab passes.
#
#   BENCH_SOAK=DURATION   of each healthy soak (default 10m)
#   BENCH_PARTS=...       some of: outages idle busy
set -euo pipefail

# shellcheck source=../lab/outages.bash
source "${0%/*}/../lab/outages.bash"

report=$(mktemp)
spinners=()
trap 'rm -f "$report"; for k in "${!spinners[@]}"; do on "$k" kill "${spinners[k]}" </dev/null; done' EXIT

# n3's clock is an hour out meanwhile.
outages() {
    on 3 date -s +1hour </dev/null >/dev/null
    soak_with_outages 3 4 3 20 --soak 75 -H n1 n2 n3 >"$report" || true
    on 3 'nft flush ruleset; date -s -1hour' </dev/null >/dev/null
    jq --raw-output '.findings[] | "\(.result) \(.cause): \(.summary)"' "$report"
    jq --raw-output "\"the worst error of a start or a length: \\($OUTAGE_ERRORS | max * 100 | round / 100) s (goal: 1)\"" "$report"
    jq --exit-status "[.findings[] | select(.result == \"FAIL\") | [.cause, .hosts, .placed]] ==
        [[\"intermittent-loss\", [\"n3\"], true]] and ($OUTAGE_ERRORS | max <= 1)" "$report" >/dev/null
}

healthy() {
    uetdiag --soak "${BENCH_SOAK:-10m}" --json --save /tmp/soak.json -H n1 n2 n3 >"$report" || true
    jq --raw-output --arg name "$1" '"\($name): \(.verdict) after \(.soak.seconds) s; \(.soak.lost_probes) of " +
        "\(.soak.probes) probes lost, \(.soak.episodes | length) episodes",
        (.findings[] | "    \(.result) \(.cause): \(.summary)")' "$report"
    jq --exit-status '.verdict == "PASS"' "$report" >/dev/null
}

idle() {
    healthy idle
}

# In each guest, and so on this machine too.
busy() {
    local k
    for k in 1 2 3; do
        spinners[k]=$(on "$k" 'setsid sh -c "while :; do :; done" >/dev/null 2>&1 & echo $!' </dev/null)
    done
    healthy busy
}

two_rails
for part in ${BENCH_PARTS:-outages idle busy}; do
    "$part"
done
