#!/usr/bin/env bats
# What is read from a live kernel.

load helpers

# The facts of a run on n1, as root, for assert_json.
saved_facts() {
    run --separate-stderr on 1 "uetdiag -d --save /tmp/run.json >/dev/null
        jq 'first(.. | objects | select(has(\"identity\")))' /tmp/run.json && rm /tmp/run.json"
    assert_status 0
}

@test "two netdevs in one subnet each keep their route, rule and GID" {
    on 1 'ip link add mv0 link eth1 up type macvlan && ip address add 198.19.0.101/24 dev mv0 &&
        ip route add 198.19.7.0/24 via 198.19.0.2 dev mv0 table 7 &&
        ip rule add from 198.19.0.101 lookup 7'
    saved_facts
    on 1 'ip rule delete from 198.19.0.101 lookup 7'
    assert_json '[.net.routes[] | select(.destination == "198.19.0.0/24") | .netdev] | sort
        | join(" ")' 'eth1 mv0'
    assert_json '.net.routes[] | select(.table == 7) | .gateway' 198.19.0.2
    assert_json '.net.rules[] | select(.table == 7) | .from' 198.19.0.101/32
    assert_json '.net.netdevs[] | select(.name == "mv0") | .lower == "eth1" and .carries_rdma'
    assert_json '.devices[0].ports[0].gids[] | select(.gid | endswith("c613:0065")) | .netdev' mv0
}

@test "a GID behind a long run of empty slots is found" {
    # shellcheck disable=SC2016 # expanded in the guest
    on 1 'for verb in add delete; do
            seq -f "address $verb 198.19.9.%g/32 dev eth1" 40
            [ "$verb" = delete ] || echo "address add 198.19.8.1/32 dev eth1"
        done | ip -batch -'
    saved_facts
    assert_json '.devices[0].ports[0].gids[] | select(.gid | endswith("c613:0801")) | .index > 17'
}
