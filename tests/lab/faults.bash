# One staging for each cause that the lab can stage; for `make faults` and troubleshoot.bats.
#
# A fault_NAME function draws its hosts and sizes, breaks the lab, and says with `want` what the
# first finding must be. $a, $b and $c are the guests 1 to 3 in a drawn order.

# shellcheck source=stage.bash
source "${BASH_SOURCE[0]%/*}/stage.bash"

# shellcheck disable=SC2034 # read by the scripts that source this
ONE_HOST_FAULTS=(host-unreachable agent-incompatible no-device library-missing device-node
    provider-missing memlock port-down no-address gid-unusable subnet-overlap link-flapping link-flapped
    bond-degraded below-expectation)
# shellcheck disable=SC2034
BETWEEN_HOST_FAULTS=(duplicate-address no-route no-route-subnet stale-neighbour detour wrong-netdev wrong-vlan
    default-firewall dead-second-rail rdma-filtered
    rdma-filtered-one-way rdma-filtered-class device-deleted bad-path mtu-mismatch
    path-mtu path-mtu-tcp size-limit-write size-limit-read size-limit-status load-limit
    load-limit-status packet-loss data-corruption slow-host slow-path slow-group low-bandwidth
    tail-latency host-drift unknown two-faults iwarp-path-mtu uet-filtered-ip uet-filtered-udp
    dscp-rewritten ecn-cleared uet-path-mtu)

# `make faults` pastes the fix of every other fault, and then wants --retest to say that it is fixed.
# shellcheck disable=SC2034
declare -gA INCURABLE=([host-unreachable]='no way in' [agent-incompatible]='needs a build'
    [gid-unusable]='a login script' [link-flapping]='a cable' [link-flapped]='a cable'
    [below-expectation]='a missing port' [size-limit-status]='an adapter' [load-limit-status]='an adapter'
    [data-corruption]='an adapter' [two-faults]='an adapter' [tail-latency]='another program'
    [host-drift]='only advice')
# Only root can read the rule that is to be deleted. The first list is run with --sudo from the start.
# In the second the rule would place the blame, so those are scored without it, and then run again.
# shellcheck disable=SC2034
RULE_FAULTS=(bad-path path-mtu-tcp iwarp-path-mtu size-limit-write size-limit-read unknown)
# shellcheck disable=SC2034
TELLING_RULE_FAULTS=(no-route default-firewall rdma-filtered-one-way rdma-filtered-class)

# draw LOW HIGH: sets $drawn. The same seed gives the same numbers under every version of bash.
draw() {
    draw_state=$(((draw_state * 1103515245 + 12345) % 2147483648))
    drawn=$(($1 + draw_state / 256 % ($2 - $1 + 1)))
}

# Small sizes as often as large ones: 64 bytes to just under 1 MiB.
draw_size() {
    draw 6 19
    draw $((1 << drawn)) $(((2 << drawn) - 1))
}

# want CAUSE GUEST...
want() {
    want_cause=$1
    shift
    want_hosts=$(printf 'n%s\n' "$@" | sort | paste -s -d ' ')
}

# want_size KEY BYTES: the first finding's details hold exactly this size.
want_size() {
    want_key=$1 want_bytes=$2
}

# stage_fault NAME SEED: afterwards, run `uetdiag "${arguments[@]}"` and then check_verdict.
stage_fault() {
    local orders=('1 2 3' '1 3 2' '2 1 3' '2 3 1' '3 1 2' '3 2 1') a b c
    draw_state=$(cksum <<<"$1 $2")
    draw_state=${draw_state%% *}
    draw 0 5
    read -r a b c <<<"${orders[drawn]}"
    arguments=(-t -H n1 n2 n3)
    want_status=2 want_key='' want_bytes='' want_also=true want_failures=1 want_or='' rail_count=1
    cure_on=''
    "fault_${1//-/_}"
}

# check_verdict STATUS JSON: prints what is wrong with it, and fails if anything is. Corruption that
# did not recur is passed over: soft-RoCE now and then spoils a large read that it has to retry.
check_verdict() {
    local complaints
    complaints=$(jq --raw-output --arg finding "$want_cause $want_hosts" --arg key "$want_key" \
        --arg other "$want_or" --arg bytes "$want_bytes" \
        --argjson failures "$want_failures" --arg also "$want_also" "
        def name: [.cause] + (.hosts | sort) | join(\" \");
        (.findings | map(select(.cause != \"data-corruption\" or .result == \"FAIL\"))[0]
         // {cause: \"nothing\", hosts: []}) as \$first
        | (.findings | map(select(.result == \"FAIL\") | name)) as \$failed
        | (\$first | name | select(. != \$finding and . != \$other) | \"found \\(.)\"),
          (\$first.details[\$key] | tostring | select(\$key != \"\" and . != \$bytes)
           | \"\\(\$key) is \\(.)\"),
          (select(\$failed | length != \$failures) | \"FAIL findings: \\(\$failed)\"),
          (select(($want_also) | not) | \"not true: \\(\$also)\")" <<<"${2:-null}" 2>&1) || :
    (($1 == want_status)) || complaints+="${complaints:+$'\n'}exit status $1"
    [[ -z $complaints ]] || { echo "$complaints" && return 1; }
}

# cure_of [HOST] <REPORT: the commands of the first finding's fix, without its check. Of several
# choices it takes the first, or else the one that names HOST.
cure_of() {
    awk -v host="${1:-}" '
        function flush() { if (block ~ host && !done) { printf "%s", block; done = block != "" } block = "" }
        /^ +Fix: / { fixes++; sub(/^ +Fix: /, " ") }
        fixes != 1 { next }
        /^ +To check/ || /^$/ { exit }
        /^ +or else/ { flush() }
        sub(/^ +\$ /, "") { block = block $0 "\n" }
        END { flush() }'
}

# check_of <REPORT: the command with which the first finding's fix ends.
check_of() {
    sed -n '/^ *To check:$/ { n; s/^ *\$ //p; q }'
}

# remove_packaged K GLOB: as remove_library. The lab reaches no mirror, so apt-get becomes a stand-in
# that brings the files back if it is asked for the package that has them.
remove_packaged() {
    local files package
    mapfile -t files < <(compgen -G "/usr/lib/x86_64-linux-gnu/$2")
    package=$(dpkg --search "${files[0]}")
    remove_library "$1" "$2"
    on "$1" 'install /dev/stdin /usr/sbin/apt-get' <<END
#!/bin/sh
[ "\$*" = "install --reinstall ${package%%:*} -y" ] && cd /run/lab/pristine &&
    cp -a --parents ${files[*]#/} /
END
}

# in_logins K LINE: every later SSH login of ops on K runs it first.
in_logins() {
    on "$1" 'cat >>/etc/bash.bashrc' <<<"[[ \$USER != ops ]] || $2"
}

# in_background K SCRIPT: runs on K until the next reset.
in_background() {
    on "$1" "setsid bash -c ${2@Q} </dev/null >/dev/null 2>&1 &"
}

# set_preload K NAME FILE VALUE
set_preload() {
    on "$1" "echo $4 >/etc/$3"
    preload "$1" "$2"
}

fault_host_unreachable() {
    ((a != 1)) || a=$b # uetdiag itself runs on n1
    nf "$a" iifname eth0 tcp dport 22 reject with tcp reset
    want host-unreachable "$a"
    want_status=3
    want_also='any(.cells[]; .result == "PASS" and .from.host != .to.host)'
}

# The ELF header is made to say aarch64.
fault_agent_incompatible() {
    as_ops 1 'cp /usr/local/bin/uetdiag-agent /tmp/foreign-agent &&
        printf "\267" | dd of=/tmp/foreign-agent bs=1 seek=18 conv=notrunc status=none'
    ((a != 1)) || a=$b
    arguments=(-t -H "n$a" --agent /tmp/foreign-agent)
    want agent-incompatible "$a"
    want_status=3
}

fault_no_device() {
    on "$a" rdma link delete rxe0
    want no-device "$a"
}

fault_library_missing() {
    remove_packaged "$a" 'libibverbs.so.1*'
    want library-missing "$a"
}

fault_device_node() {
    local ways=('rm' 'chmod 600')
    draw 0 1
    on "$a" "${ways[drawn]} /dev/infiniband/uverbs0"
    want device-node "$a"
}

fault_provider_missing() {
    remove_packaged "$a" 'libibverbs/librxe-rdmav*'
    want provider-missing "$a"
}

# The lab's sshd has no PAM, so the login script does what pam_limits would: the last line counts.
fault_memlock() {
    draw 6 13
    on "$a" "echo '* - memlock $((1 << drawn))' >/etc/security/limits.d/10-site.conf"
    # shellcheck disable=SC2016 # for the guest's shell
    in_logins "$a" 'ulimit -l "$(sed -n "s/^\* - memlock //p" /etc/security/limits.d/*.conf | tail -n 1)"'
    want memlock "$a"
}

fault_port_down() {
    on "$a" ip link set eth1 down
    want port-down "$a"
}

fault_no_address() {
    on "$a" ip address flush dev eth1 scope global
    want no-address "$a"
}

fault_gid_unusable() {
    local variables=(NCCL_IB_GID_INDEX UCX_IB_GID_INDEX MC_GID_INDEX)
    draw 3 9
    in_logins "$a" "export ${variables[drawn % 3]}=$drawn"
    want gid-unusable "$a"
}

fault_subnet_overlap() {
    on "$a" "ip link add twin link eth1 up type macvlan && ip address add 198.19.0.10$a/24 dev twin &&
        /opt/lab/device rxe1 rxe twin"
    want subnet-overlap "$a"
}

# The port stays ACTIVE, and traffic passes, on the other member.
fault_bond_degraded() {
    on "$a" "ip -batch - && /opt/lab/device rxe0 rxe pair" <<END
address flush dev eth1 scope global
link set eth1 down
link add pair up type bond mode active-backup miimon 100
link set eth1 master pair
link set eth2 master pair
address add 198.19.0.$a/24 dev pair
link set eth2 down
END
    want bond-degraded "$a"
}

# Whenever the interval begins, a bounce falls in it; the link is steady again after.
fault_link_flapping() {
    # shellcheck disable=SC2016 # for the guest's shell
    in_background "$a" 'until [[ $(/opt/lab/strays "uetdiag-agen*") ]]; do sleep 0.2; done
        sleep 3; ip link set eth1 down; ip link set eth1 up'
    arguments=(-d -H n1 n2 n3 --interval 8)
    want link-flapping "$a"
}

# It is over before uetdiag starts, so only the kernel log tells when it was.
fault_link_flapped() {
    draw 3 8
    on "$a" "for _ in \$(seq $drawn); do ip link set eth1 down && ip link set eth1 up; done"
    allow_sudo 1 2 3
    arguments=(-d -H n1 n2 n3 --sudo)
    want link-flapping "$a"
}

fault_below_expectation() {
    second_rail "$b"
    second_rail "$c"
    arguments+=(--expect ports=2)
    want below-expectation "$a"
}

# shellcheck disable=SC2034 # `make faults` reads cure_on
fault_duplicate_address() {
    on "$b" "ip address add 198.19.0.$a/24 dev eth1"
    want duplicate-address "$a" "$b"
    cure_on=n$b
}

fault_no_route() {
    nf "$a" iifname eth1 drop
    want no-route "$a"
}

fault_no_route_subnet() {
    draw 5 200
    on "$a" "ip address flush dev eth1 scope global && ip address add 198.19.$drawn.$a/24 dev eth1"
    want no-route "$a"
}

fault_stale_neighbour() {
    on "$a" "ip neigh replace 198.19.0.$b lladdr 52:54:00:00:01:99 dev eth1 nud permanent"
    want no-route "$a"
    want_also='.findings[0].commands[0].argv[:3] == ["ip", "neigh", "del"]'
}

fault_detour() {
    on "$a" "echo 1 >/proc/sys/net/ipv4/conf/all/rp_filter &&
        ip route add 198.19.0.$b/32 via 198.18.0.$b dev eth0"
    want no-route "$a"
    want_also='.findings[0].commands[0].argv[2:4] == ["route", "del"]'
}

fault_wrong_netdev() {
    on "$a" /opt/lab/device rxe0 rxe eth0
    want no-route "$a"
    want_also='.findings[0].commands[1].argv[-1] == "eth1"'
}

# The lab's switches drop tagged frames, so no traffic is sent.
fault_wrong_vlan() {
    local k
    for k in 1 2 3; do
        on "$k" "ip address flush dev eth1 scope global &&
            ip link add data link eth1 up type vlan id $((k == a ? 101 : 100)) &&
            ip address add 198.19.0.$k/24 dev data"
    done
    arguments=(-d -H n1 n2 n3)
    want host-drift "$a"
}

fault_rdma_filtered() {
    nf "$a" udp dport 4791 drop
    allow_sudo 1 2 3
    arguments+=(--sudo)
    want rdma-filtered "$a"
    want_also=".findings[0] | .details.rule == \"udp dport 4791 drop\" and .commands[:-1] == [{host: \"n$a\",
        root: true, argv: (\"nft delete rule inet f i handle \\(.details.handle)\" | split(\" \"))}]"
}

# With no root to read the rule, only the direction is known.
fault_rdma_filtered_one_way() {
    nf "$a" ip saddr "198.19.0.$b" udp dport 4791 drop
    want rdma-filtered "$a" "$b"
    want_also=".findings[0].summary | startswith(\"RDMA from n$b to n$a is dropped\")"
}

# No job is told to use the class.
fault_rdma_filtered_class() {
    draw 1 63
    nf "$a" udp dport 4791 ip dscp "$drawn" drop
    want rdma-filtered "$a"
    want_also=".findings[0].details.dscp == $drawn"
    want_status=0 want_failures=0
}

fault_default_firewall() {
    local rule
    for rule in 'ct state established,related accept' 'iifname { lo, eth3 } accept' 'tcp dport 22 accept' \
        'ip protocol icmp accept' 'reject with icmpx admin-prohibited'; do
        nf "$a" "$rule"
    done
    arguments=(-t -H "n$a" "n$b")
    want no-route "$a"
}

# Once the trials have begun, which their queue pairs show.
fault_device_deleted() {
    # shellcheck disable=SC2016 # for the guest's shell
    in_background "$a" 'until [[ $(rdma resource show qp type RC) ]]; do sleep 0.2; done
        sleep 1; rdma link delete rxe0'
    want no-device "$a"
}

# No flag names the rail, and the first one is healthy.
# shellcheck disable=SC2034 # `make faults` reads rail_count
fault_dead_second_rail() {
    two_rails
    rail_count=2
    on "$a" tc qdisc add dev eth2 root netem loss 100%
    want no-route "$a"
    want_also=".findings[0].details.nics == \"n$a rxe1/1\""
}

fault_bad_path() {
    draw 2 8
    nf "$a" udp dport 4791 jhash udp sport mod "$drawn" seed "$((draw_state % 1000))" == 0 drop
    want bad-path "$a"
}

fault_mtu_mismatch() {
    draw 2200 9000
    on "$a" ip link set eth1 mtu "$drawn"
    want mtu-mismatch "$a"
}

limit_packets() {
    draw "$1" "$2"
    nf "$a" iifname eth1 meta length gt "$drawn" drop
    want path-mtu "$a"
    want_size largest_packet_bytes "$drawn"
}

fault_path_mtu() {
    limit_packets 400 1060
    want_also='.findings[0].details.working_mtu_bytes <= 512'
}

# RoCE's packets of 1084 bytes still pass; TCP's of 1500 do not.
fault_path_mtu_tcp() {
    limit_packets 1100 1490
}

fault_iwarp_path_mtu() {
    lab device siw
    limit_packets 400 1490
}

# drop_requests K OPCODES BYTES: by the length in the request's header.
drop_requests() {
    nf "$1" udp dport 4791 @th,64,8 "{ $2 }" @th,256,32 gt "$3" drop
}

want_size_limit() {
    want size-limit "$a"
    want_size last_good_bytes "$2"
    want_also=".findings[0].details | .operation == \"$1\" and .first_bad_bytes == $2 + 1"
}

fault_size_limit_write() {
    draw_size
    drop_requests "$a" '6, 10' "$drawn"
    want_size_limit write "$drawn"
}

fault_size_limit_read() {
    draw_size
    drop_requests "$a" 12 "$drawn"
    want_size_limit read "$drawn"
}

fault_size_limit_status() {
    draw_size
    set_preload "$a" refuse_writes refuse-size "$drawn"
    want_size_limit write "$drawn"
    want_also+=' and .status == 2 and .vendor_err == 104 and .follows == "message size"'
}

fault_load_limit() {
    draw 12 24
    limit_ingress "$a" rate "$((drawn - 4))mbit" burst 16k limit "${drawn}k"
    want load-limit "$a"
}

# Over 1 MiB, so that only a deep queue reaches it.
fault_load_limit_status() {
    draw 20000 60000
    set_preload "$a" refuse_writes refuse-flight $((64 * drawn))
    want load-limit "$a"
    want_size last_good_bytes "$drawn"
    want_also='.findings[0].details | .follows == "bytes in flight" and .status == 2'
}

fault_packet_loss() {
    draw 1 5
    netem "$a" loss "$drawn%"
    want packet-loss "$a"
    want_also='.findings[0].details.sequence_errors > 0'
}

fault_data_corruption() {
    draw_size
    set_preload "$a" flip_byte flip-offset "$drawn"
    want data-corruption "$a"
    want_size offset "$drawn"
    want_also='.findings[0].details | .expected + .received == 255'
}

fault_slow_host() {
    draw 20 40
    netem "$a" delay "${drawn}ms"
    want slow-host "$a"
}

fault_slow_path() {
    draw 20 40
    delay_path "$a" "$b" "${drawn}ms"
    want slow-path "$a" "$b"
}

fault_slow_group() {
    lab add 4
    draw 20 40
    delay_path "$a" "$c,4" "${drawn}ms"
    delay_path "$b" "$c,4" "${drawn}ms"
    arguments+=(n4)
    want slow-group 1 2 3 4
}

fault_low_bandwidth() {
    draw 3 6
    on "$a" tc qdisc replace dev eth1 root tbf rate "${drawn}mbit" burst 32k limit 10m
    want low-bandwidth "$a"
}

# A real-time process takes the guest's only CPU now and then. A tail needs more samples than -t takes.
fault_tail_latency() {
    # shellcheck disable=SC2016 # for the guest's shell
    in_background "$a" 'chrt --fifo --pid 50 $$; while sleep 0.5; do
        end=$((${EPOCHREALTIME/./} + 900000)); while ((${EPOCHREALTIME/./} < end)); do :; done; done'
    arguments=(-P send_lat -i 1000 --qp-timeout 18 -H "n$a" "n$b")
    want tail-latency "$a" "$b"
    want_or="tail-latency n$a" # where its loopback stalls too
    want_status=0 want_failures=0
}

# An address that comes first moves the data address to another GID index.
fault_host_drift() {
    on "$a" "ip address flush dev eth1 scope global && ip address add 198.19.9.$a/32 dev eth1 &&
        ip address add 198.19.0.$a/24 dev eth1 && ip address delete 198.19.9.$a/32 dev eth1"
    want host-drift "$a"
    want_status=0 want_failures=0
}

# Only fetch-and-add requests are dropped, which is no known kind of fault.
fault_unknown() {
    nf "$a" udp dport 4791 @th,64,8 20 drop
    want unknown "$a"
    want_also='.findings[0] | .details.status == 12 and any(.evidence[]; startswith("ruled out"))'
}

fault_two_faults() {
    draw_size
    drop_requests "$a" '6, 10' "$drawn"
    set_preload "$b" flip_byte flip-offset 20
    want_size_limit write "$drawn"
    want_failures=2
    want_also=".findings[1] | .cause == \"data-corruption\" and .hosts == [\"n$b\"]"
}

# As root, for the raw socket that IP protocol 253 takes. The programs are only looked for.
uet_hosts() {
    local k
    make_uet 1 2 3
    for k in 1 2 3; do
        on "$k" 'tar -x -C /usr/bin' < <(tar -c -C "$BUILD/tests/standin" ibv_ru_pingpong ibv_ru_rma)
    done
    arguments+=(-u root)
}

fault_uet_filtered_ip() {
    uet_hosts
    nf_egress "$a" ip protocol 253 drop
    want uet-filtered "$a"
    want_also='.findings[0].details.dropped == "IP protocol 253"'
}

fault_uet_filtered_udp() {
    uet_hosts
    nf "$a" udp dport 4793 drop
    want_status=0 want_failures=0 # uprot sends no UDP, and heeds neither DSCP nor ECN
    want uet-filtered "$a"
    want_also='.findings[0].details.dropped == "UDP port 4793"'
}

fault_dscp_rewritten() {
    uet_hosts
    draw 0 45
    nf "$a" iifname eth1 ip dscp set "$drawn"
    want_status=0 want_failures=0
    want dscp-rewritten "$a"
    want_also=".findings[0].details | .sent_dscp == 46 and .received_dscp == $drawn"
}

fault_ecn_cleared() {
    uet_hosts
    nf "$a" iifname eth1 ip ecn set not-ect
    want_status=0 want_failures=0
    want dscp-rewritten "$a"
    want_also='.findings[0].details | .sent_dscp == .received_dscp and .received_ecn == 0'
}

fault_uet_path_mtu() {
    uet_hosts
    draw 400 1490
    nf_egress "$a" ip length gt "$drawn" drop
    want path-mtu "$a"
    want_size largest_packet_bytes "$drawn"
}
