# Each fault that a client can see on a simulated fat tree, staged at a place that $RANDOM picks.
# A function stages one, checks that the report names exactly that, and undoes it. They need sim.bash.
# uetdiag reads from h2, and the manager is on h1; so the faults are on the other leaves.

# shellcheck disable=SC2034 # for the callers
FABRIC_FAULTS=(healthy errors link_downs congestion narrow slow pulled lossy dead_switch duplicate_lid
    duplicate_guid second_manager dead_manager)

# tree_up LEAVES HOSTS_PER_LEAF SPINES CABLES_PER_PAIR
tree_up() {
    export LEAVES=$1 HOSTS=$2 SPINES=$3 CABLES=$4
    mkdir -p "$SIM"
    fat_tree "$@" >"$SIM/tree"
    sim_up "$SIM/tree"
}

pick_uplink() {
    local number=$((RANDOM % (LEAVES - 1) + 2)) uplink=$((RANDOM % (SPINES * CABLES)))
    leaf=leaf$number port=$((HOSTS + uplink + 1)) host=''
    link="$leaf port $port <-> spine$((uplink / CABLES + 1)) port $(((number - 1) * CABLES + uplink % CABLES + 1))"
}

pick_host() {
    local number=$((RANDOM % ((LEAVES - 1) * HOSTS) + HOSTS))
    leaf=leaf$((number / HOSTS + 1)) port=$((number % HOSTS + 1)) host=h$((number + 1))
    link="$host mlx5_0 port 1 <-> $leaf port $port"
}

pick_cable() {
    if ((RANDOM % 2)); then pick_uplink; else pick_host; fi
}

# lid_of NODE: as the manager gave it out.
lid_of() {
    jq --arg name "$1" 'first(.saved.fabric.now.subnets[0].nodes[]
        | select(.rack_label == $name or .host == $name).ports[0].lid)' "$SIM/healthy.json"
}

guid_of() {
    jq --raw-output --arg name "$1" '.saved.fabric.now.subnets[0].nodes[]
        | select(.host == $name).guid | "0x" + gsub(":"; "")' "$SIM/healthy.json"
}

# finds EXPECTED [ARGUMENT...]: the verdict; then each finding's result, cause, place and hosts.
finds() {
    local found
    sim_uetdiag h2 --fabric --json "${@:2}" >"$SIM/report.json" || true
    found=$(jq --raw-output '[.verdict, (.findings[] | [.result, .cause,
        (.details | .link // .switch // .ports // empty), .hosts[]] | join(" "))] | join("; ")' "$SIM/report.json")
    [[ $found == "$1" ]] || { printf 'expected: %s\n   found: %s\n' "$1" "$found" >&2 && return 1; }
}

finds_since_healthy() {
    finds "$1" --baseline "$SIM/healthy.json"
}

set_counter() {
    sim_say "PerformanceSet \"$leaf\"[$port] PortCounters.$1=$2"
}

sweeps() {
    grep -c 'SUBNET UP' "$SIM/h1.log"
}

has_swept_since() {
    (($(sweeps) > $1))
}

# and_sweep COMMAND...: and waits for the manager to deal with it.
and_sweep() {
    local before
    before=$(sweeps)
    "$@"
    kill -HUP "$(<"$SIM/h1.pid")"
    sim_await has_swept_since "$before"
}

fault_no_manager() {
    finds 'FAIL; FAIL no-subnet-manager'
}

fault_healthy() {
    finds PASS --save "$SIM/healthy.json"
    finds_since_healthy PASS
}

fault_errors() {
    pick_cable
    set_counter SymbolErrorCounter 1234
    finds "PASS; INFO link-errors $link${host:+ $host}"
    finds_since_healthy "FAIL; FAIL link-errors $link${host:+ $host}"
    set_counter SymbolErrorCounter 0
}

fault_link_downs() {
    pick_cable
    set_counter LinkDownedCounter 7
    finds_since_healthy "FAIL; FAIL link-flapping $link${host:+ $host}"
    set_counter LinkDownedCounter 0
}

fault_congestion() {
    pick_cable
    set_counter PortXmitWait 90000000
    finds_since_healthy "PASS; INFO congestion $link"
    set_counter PortXmitWait 0
}

# set_rate SETTING VALUE: until the next sweep.
set_rate() {
    sim_on h2 ibportstate "$(lid_of "$leaf")" "$port" "$1" "$2" >/dev/null
}

# degraded SETTING BAD GOOD
degraded() {
    pick_cable
    set_rate "$1" "$2"
    finds "FAIL; FAIL link-degraded $link${host:+ $host}"
    set_rate "$1" "$3"
}

fault_narrow() {
    degraded width 1 2
}

fault_slow() {
    degraded espeed 1 4
}

fault_pulled() {
    pick_cable
    and_sweep sim_say "Unlink \"$leaf\"[$port]"
    finds_since_healthy "FAIL; FAIL port-down $link${host:+ $host}"
    if [[ ! $host ]]; then
        finds "PASS; INFO port-down $leaf"
        [[ $(jq --raw-output '.findings[0].details.ports' "$SIM/report.json") == "$leaf port $port" ]]
    fi
    and_sweep sim_say "ReLink \"$leaf\"[$port]"
}

# The simulator has no traffic, so a few packets stand in for what a job would have lost there.
fault_lossy() {
    local route tries
    pick_cable
    route=0,1,$((HOSTS + 1)),$(((${leaf#leaf} - 1) * CABLES + 1)),$port
    sim_say "Error \"$leaf\"[$port] 30"
    for ((tries = 0; tries < 200; tries++)); do
        sim_on h2 smpquery -D nodeinfo "$route" &>/dev/null || break
    done
    finds "FAIL; FAIL link-errors $link${host:+ $host}"
    jq --exit-status ".subnets[0].adapters == $LEAVES * $HOSTS" "$SIM/report.json" >/dev/null
    sim_say "Error \"$leaf\"[$port] 0"
    set_counter PortRcvErrors 0
}

fault_dead_switch() {
    local number ports=()
    pick_uplink
    sim_say "Error \"$leaf\" 100"
    finds_since_healthy "FAIL; FAIL port-down $leaf"
    for ((number = 0; number < SPINES * CABLES; number++)); do
        ports+=("spine$((number / CABLES + 1)) port $(((${leaf#leaf} - 1) * CABLES + number % CABLES + 1))")
    done
    printf -v link '%s, ' "${ports[@]}"
    finds "FAIL; FAIL port-down ${link%, }"
    sim_say "Error \"$leaf\" 0"
    for ((port = HOSTS + 1; port <= HOSTS + SPINES * CABLES; port++)); do
        set_counter PortRcvErrors 0
    done
}

fault_duplicate_lid() {
    pick_host
    sim_say "Baselid \"$host\"[1] $(lid_of h3)"
    finds "FAIL; FAIL duplicate-address $link $host"
    sim_say "Baselid \"$host\"[1] $(lid_of "$host")"
}

fault_duplicate_guid() {
    pick_host
    sim_say "Guid \"$host\" $(guid_of h3)"
    finds_since_healthy "FAIL; FAIL duplicate-address $link $host"
    sim_say "Guid \"$host\" $(guid_of "$host")"
}

fault_second_manager() {
    pick_host
    sim_manager "$host"
    finds_since_healthy PASS
    sim_end "$host"
    sim_forget_clients
}

# Last, since nothing undoes it.
fault_dead_manager() {
    sim_end h1
    finds 'FAIL; FAIL no-subnet-manager'
    pick_uplink
    sim_say "Unlink \"$leaf\"[$port]" "ReLink \"$leaf\"[$port]"
    finds "FAIL; FAIL no-subnet-manager $link"
}
