# InfiniBand fabrics under ibsim, with the real opensm. They carry management packets only, and need
# no privilege. All state is in $SIM, a folder of the caller's; sim_down ends what was started.

# fat_tree LEAVES HOSTS_PER_LEAF SPINES CABLES_PER_PAIR: as ibnetdiscover would print it, but with
# names for ids. A leaf's hosts come first among its ports, and then its uplinks, spine by spine.
fat_tree() {
    awk -v leaves="$1" -v hosts="$2" -v spines="$3" -v cables="$4" '
    function node(kind, ports, id, description, model, guid) {
        printf "\nvendid=0x2c9\ndevid=%s\n%sguid=0x0002c9%010x\n", model, tolower(kind), guid
        printf "%s\t%d \"%s\"\t# \"%s\"%s\n", kind, ports, id, description,
            kind == "Switch" ? " enhanced port 0 lid 0 lmc 0" : ""
    }
    function port(number, peer, peer_port, own) {
        printf "[%d]\t\"%s\"[%d]\t# %s\"%s\" lid 0 4xHDR\n", number, peer, peer_port, own, peer
    }
    BEGIN {
        for (n = 1; n <= leaves * hosts; n++) {
            node("Ca", 1, "h" n, "h" n " mlx5_0", "0x101b", n * 16)
            port(1, "leaf" int((n - 1) / hosts + 1), (n - 1) % hosts + 1, "lid 0 lmc 0 ")
        }
        for (l = 1; l <= leaves; l++) {
            node("Switch", hosts + spines * cables, "leaf" l, "leaf" l, "0xd2f0", 2 ^ 24 + l * 256)
            for (n = 1; n <= hosts; n++) port(n, "h" (l - 1) * hosts + n, 1)
            for (n = 0; n < spines * cables; n++)
                port(hosts + n + 1, "spine" int(n / cables + 1), (l - 1) * cables + n % cables + 1)
        }
        for (s = 1; s <= spines; s++) {
            node("Switch", leaves * cables, "spine" s, "spine" s, "0xd2f0", 2 ^ 25 + s * 256)
            for (n = 0; n < leaves * cables; n++)
                port(n + 1, "leaf" int(n / cables + 1), hosts + (s - 1) * cables + n % cables + 1)
        }
    }'
}

# sim_await COMMAND...: until it succeeds.
sim_await() {
    local deadline=$((SECONDS + 240))
    until "$@"; do
        ((SECONDS < deadline)) || { echo "the simulator: never true: $*" >&2 && return 1; }
        sleep 0.05
    done
}

# sim_up FILE [OPTION...]: with no subnet manager yet.
sim_up() {
    mkdir -p "$SIM"
    mkfifo "$SIM/console"
    : >"$SIM/log"
    # The preload copies each packet from a block that is shorter than it.
    echo 'interceptor_via_lib:libumad2sim.so' >"$SIM/asan.supp"
    IBSIM_SOCKNAME=$(sim_socket) stdbuf -oL ibsim -s "${@:2}" "$1" <>"$SIM/console" >>"$SIM/log" 2>&1 3>&- &
    echo $! >"$SIM/ibsim.pid"
    disown
    sim_await grep -q 'simulator ready' "$SIM/log"
}

sim_socket() {
    local sum
    sum=$(cksum <<<"$SIM")
    echo "uetdiag${sum%% *}"
}

# sim_settings NODE: what puts a program on that node, a variable a line.
sim_settings() {
    printf '%s\n' "SIM_HOST=$1" "IBSIM_SOCKNAME=$(sim_socket)" \
        "ASAN_OPTIONS=${ASAN_OPTIONS:-}:suppressions=$SIM/asan.supp" \
        "LD_PRELOAD=/usr/lib/$(uname -m)-linux-gnu/umad2sim/libumad2sim.so"
}

# sim_on NODE COMMAND...: it runs in $SIM, where the preload keeps its sysfs.
sim_on() (
    mapfile -t settings < <(sim_settings "$1")
    cd "$SIM" && PATH=$PATH:/usr/sbin exec timeout 300 env "${settings[@]}" "${@:2}"
)

# sim_uetdiag NODE ARGUMENT...: only its agent is on the node. Paths must be absolute.
sim_uetdiag() {
    local settings code=0
    mapfile -t settings < <(sim_settings "$1")
    env -C "$SIM" timeout 300 uetdiag --env "${settings[@]}" "${@:2}" || code=$?
    sim_forget_clients
    return "$code"
}

# ibsim has room for ten, and keeps the place of one that did not call exit(), as no worker does.
sim_forget_clients() {
    local lines number pid gone=()
    lines=$(wc -l <"$SIM/log")
    sim_say Attached
    while read -r number pid; do
        grep -qsx "$pid" "$SIM"/*.pid || gone+=("X $number")
    done < <(sed -n "$lines"',$s/.*Client \([0-9]*\): pid \([0-9]*\) .*/\1 \2/p' "$SIM/log")
    sim_say "${gone[@]}"
}

# sim_manager NODE [OPTION...]: it sweeps only when it is told to, by SIGHUP.
sim_manager() {
    local settings
    mapfile -t settings < <(sim_settings "$1")
    : >"$SIM/$1.log"
    echo 'sweep_on_trap FALSE' >"$SIM/manager.conf"
    env -C "$SIM" "${settings[@]}" OSM_CACHE_DIR=. OSM_TMP_DIR=. PATH="$PATH:/usr/local/sbin:/usr/sbin" \
        opensm -F manager.conf -s 0 -d2 -f "$1.log" "${@:2}" </dev/null >/dev/null 2>&1 3>&- &
    echo $! >"$SIM/$1.pid"
    disown
    sim_await grep -q 'SUBNET UP\|Entering STANDBY' "$SIM/$1.log"
}

# sim_end NAME: the simulator, or the manager on that node.
sim_end() {
    kill -KILL "$(<"$SIM/$1.pid")" 2>/dev/null || true
    rm "$SIM/$1.pid"
}

sim_down() {
    local file
    for file in "$SIM"/*.pid; do
        [[ ! -e $file ]] || sim_end "$(basename "$file" .pid)"
    done
}

# sim_say COMMAND...: to its console. It returns once they are carried out.
sim_say() {
    local mark="mark${EPOCHREALTIME/[.,]/}"
    printf '%s\n' "$@" "Dump \"$mark\"" >"$SIM/console"
    sim_await grep -qw "$mark" "$SIM/log"
}
