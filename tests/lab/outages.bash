# Outages that come and go, for the tests and the bench of --soak.

# shellcheck source=stage.bash
source "${BASH_SOURCE[0]%/*}/stage.bash"

# In n1, so that one clock times both the outages and the run. Each is a line of `outages`: its start
# and its end. One nft stays running, since starting it takes an emulated guest most of a second.
stage_outages_and_soak() {
    local k=$1 count=$2 length=$3 period=$4 soak began i
    shift 4
    coproc filter { ssh "root@n$k" nft -i; }
    # shellcheck disable=SC2317 # called just below
    tell() {
        local line
        printf '%s\nlist tables\n' "$1" >&"${filter[1]}"
        until [[ ${line:-} == *'table inet f'* && $line != *add* && $line != *flush* ]]; do
            read -r -t 60 line <&"${filter[0]}" || return
        done
    }
    tell 'add table inet f; add chain inet f i { type filter hook input priority 0; }' || return
    uetdiag --save soak.json "$@" >soak.txt 2>soak.log &
    soak=$!
    until [[ -s soak.json ]]; do sleep 0.2 && kill -0 "$soak" || return; done
    sleep 1
    : >outages
    for ((i = 0; i < count; i++)); do
        sleep "$period" &
        tell 'add rule inet f i udp dport 4791 drop' && began=$EPOCHREALTIME
        sleep "$length"
        tell 'flush chain inet f i' && echo "$began $EPOCHREALTIME" >>outages
        wait $!
    done
    wait "$soak"
}

# soak_with_outages K COUNT LENGTH PERIOD ARGUMENT...: K drops all RoCE for LENGTH seconds in every
# PERIOD. Prints the saved run, with "staged": each outage's start and length. Exits as uetdiag did.
soak_with_outages() {
    local status=0
    as_ops 1 bash <<<"$(declare -f stage_outages_and_soak); cd; rm -f soak.json; stage_outages_and_soak ${*@Q}" ||
        status=$?
    as_ops 1 'cat ~/soak.json' </dev/null | jq --rawfile staged <(as_ops 1 'cat ~/outages' </dev/null) \
        '.staged = [$staged | scan("(\\S+) (\\S+)") | map(tonumber) | {start: .[0], seconds: (.[1] - .[0])}]'
    return "$status"
}

# A filter for that: how far each outage's start and length are from the staged one's, in seconds.
# shellcheck disable=SC2034,SC2016 # read by those that source this
OUTAGE_ERRORS='[[.staged, [.soak.episodes[] | select(.kind != "latency")]] | transpose[] | .[0] as $staged | .[1]
    | (.started[:19] + "Z" | fromdate) + (.started[19:23] | "0" + . | tonumber) - $staged.start,
      .seconds - $staged.seconds | fabs]'
