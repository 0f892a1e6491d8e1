# Stagings for a command that runs under tests/lab/leaf-spine.

# shellcheck source=stage.bash
source "${BASH_SOURCE[0]%/*}/stage.bash"

ROUTERS=(leaf1 leaf2 spine{1..4})

# The routers need root, and a lab obeys only its owner.
lab() {
    setpriv --reuid "$(stat -c %u "$LAB_DIR")" "$LAB" "$@"
}

# Puts n1 on leaf 1, and the other guests on leaf 2, until `lab reset`. The leaves are plugged into
# the guests' own switch, where only their subnets keep them apart.
route_guests() {
    local k l pids=()
    for l in 1 2; do
        ip -n "leaf$l" link show guests &>/dev/null && continue
        ip -n "leaf$l" tuntap add guests mode tap
        ip -n "leaf$l" link set guests master hosts up
        ip netns exec "leaf$l" vde_plug "vde://$LAB_DIR/rail0" tap://guests </dev/null &>/dev/null 3>&- &
    done
    for k in $(lab guests); do
        l=$((k == 1 ? 1 : 2))
        on "$k" 'ip -batch - && /opt/lab/device rxe0 rxe eth1' <<END &
address flush dev eth1 scope global
address add 198.19.1$l.$k/24 dev eth1
route add 198.19.0.0/16 via 198.19.1$l.254
END
        pids+=($!)
    done
    for k in "${pids[@]}"; do
        wait "$k" || return
    done
}

# limit_icmp linux|none: Linux's default is a burst of six errors to a host, and then one a second.
limit_icmp() {
    local router mask=0 interval_ms=0
    [[ $1 == none ]] || mask=6168 interval_ms=1000
    for router in "${ROUTERS[@]}"; do
        ip netns exec "$router" sysctl -qw net.ipv4.icmp_ratemask=$mask net.ipv6.icmp.ratelimit=$interval_ms
    done
}

# spoil_link LEAF SPINE up|down|both PERCENT: loses so much IP towards the spine, from it, or both.
# It is dropped on arrival, so that the sender's queue does not know.
spoil_link() {
    local ends=() end
    [[ $3 == down ]] || ends+=("spine$2 to$1")
    [[ $3 == up ]] || ends+=("leaf$1 to$2")
    for end in "${ends[@]}"; do
        ip netns exec "${end% *}" nft -f - <<END
add table inet spoilt
add chain inet spoilt in { type filter hook prerouting priority 0; }
add rule inet spoilt in icmpv6 type { nd-neighbor-solicit, nd-neighbor-advert } accept
add rule inet spoilt in iifname ${end#* } numgen random mod 1000 >= $((1000 - 10 * $4)) drop
END
    done
}

mend_links() {
    local router
    for router in "${ROUTERS[@]}"; do
        ip netns exec "$router" nft flush ruleset
    done
}

# Prints the routers that have the addresses in a `details.link`, as "leaf1 spine3".
routers_of_link() {
    local word router
    for word in $1; do
        for router in "${ROUTERS[@]}"; do
            [[ $(ip -n "$router" -brief address) != *" $word/"* ]] || echo "$router"
        done
    done | sort | paste -s -d ' '
}
