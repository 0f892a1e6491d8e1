# For the cluster's UET tests: `load uet`, after `load helpers`.

# shellcheck source=../cli/tree.bash
source "${BASH_SOURCE[0]%/*}/../cli/tree.bash"

# give_uprot K [DEVICE]: until the end of the test, a login on hK finds that device in /sys, on eth0.
# The modules are there too, so nothing asks the real kernel for one.
give_uprot() {
    sshd_with "$1"
    new_tree "h$1"
    add_software uprot "${2:-uprot0}" eth0 "198.18.0.$1"
    set_gid 3 "$(ipv4_gid "198.18.0.$1")" 'RoCE v2' eth0
    cluster on "$1" cat /sys/class/net/eth0/ifindex >"$NETDEV/ifindex"
    local enter=(nsenter --target "$(<"/run/cluster/sshd/$1.pid")" --mount)
    "${enter[@]}" mount --bind "$TREE/sys" /sys
    [[ ! -e /proc/modules ]] || "${enter[@]}" mount --bind "$TREE/proc/modules" /proc/modules
}

# in_switch RULE: on the bridge between the hosts.
in_switch() {
    nft -f - <<END
add table bridge uet
add chain bridge uet c { type filter hook forward priority 0; }
add rule bridge uet c $*
END
}

# in_firewall K RULE: on hK, both ways.
in_firewall() {
    cluster on "$1" nft -f - <<END
add table inet uet
add chain inet uet i { type filter hook input priority 0; }
add chain inet uet o { type filter hook output priority 0; }
add rule inet uet i ${*:2}
add rule inet uet o ${*:2}
END
}

# application K pds|sng [DELAY_US [PINGS]]: runs on hK, and logs to hK.log.
application() {
    ip netns exec "h$1" "$BUILD/tests/responder/uet_responder" "$2" eth0 "${@:3}" >"h$1.log" 3>&- &
    echo $! >>applications
    eventually 20 grep -qs listening "h$1.log"
}

# Fails where an application saw a packet that broke a rule.
end_uet() {
    local k
    [[ ! -e applications ]] || xargs kill <applications 2>/dev/null || :
    nft flush ruleset
    for k in 1 2 3; do
        cluster on "$k" nft flush ruleset
    done
    ! grep -s BROKEN h?.log || fail "a rule was broken"
}
