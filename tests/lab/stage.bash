# Commands in guests, and the staging of faults; for bats files and for scripts alike.
# K is a guest, as 2 or n2. `lab reset` undoes all that is staged here.

LAB=$(realpath "${BASH_SOURCE[0]%/*}")/lab

lab() {
    "$LAB" "$@"
}

# on K COMMAND: a shell command as root.
on() {
    lab on "$@"
}

# as_ops K COMMAND: a shell command as the plain user.
as_ops() {
    lab as-user "$@"
}

# uetdiag ARGUMENT...: the product, as ops on n1. Each argument arrives as it is.
uetdiag() {
    as_ops 1 "uetdiag ${*@Q}" </dev/null
}

# nf K RULE: filters K's input. (On output, rxe would retry for ever and give no completion.)
nf() {
    local k=$1
    shift
    on "$k" nft -f - <<END
add table inet f
add chain inet f i { type filter hook input priority 0; }
add rule inet f i $*
END
}

# nf_egress K RULE: filters what leaves K's eth1. No other rule of a host sees uprot's packets.
nf_egress() {
    on "$1" nft -f - <<END
add table netdev f
add chain netdev f e { type filter hook egress device eth1 priority 0; }
add rule netdev f e ${*:2}
END
}

# netem K SETTING...: delay or loss for all that K sends on eth1.
netem() {
    on "$1" tc qdisc replace dev eth1 root netem "${@:2}"
}

# delay_path FROM TO[,TO...] DELAY: delays only what FROM sends to those guests.
delay_path() {
    on "$1" tc -batch - <<END
qdisc add dev eth1 root handle 1: prio bands 2 priomap 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0
qdisc add dev eth1 parent 1:2 netem delay $3
$(for to in ${2//,/ }; do
        echo "filter add dev eth1 parent 1: protocol ip u32 match ip dst 198.19.0.${to#n} flowid 1:2"
    done)
END
}

# limit_ingress K TBF-SETTING...: a bottleneck that drops before K receives.
limit_ingress() {
    on "$1" 'ip link add ifb0 up type ifb && tc -batch -' <<END
qdisc add dev ifb0 root tbf ${*:2}
qdisc add dev eth1 ingress
filter add dev eth1 ingress u32 match u32 0 0 action mirred egress redirect dev ifb0
END
}

# remove_library K GLOB: such as 'libibverbs.so.1*' or 'libibverbs/librxe-rdmav*'.
remove_library() {
    on "$1" "rm /usr/lib/x86_64-linux-gnu/$2"
}

# preload K NAME: tests/preload/NAME.c goes into every program that starts on K.
preload() {
    on "$1" "ls /usr/local/lib/$2.so >>/etc/ld.so.preload"
}

# allow_sudo K...: ops may run anything as root there, with no password.
allow_sudo() {
    local k
    for k; do
        on "$k" "echo 'ops ALL=(root) NOPASSWD: ALL' >>/etc/sudoers"
    done
}

# second_rail K [NAME]: eth2 comes up as 198.19.1.K, with a soft-RoCE device (default rxe1).
second_rail() {
    on "$1" "ip address add 198.19.1.${1#n}/24 dev eth2 && ip link set eth2 up &&
        /opt/lab/device ${2:-rxe1} rxe eth2"
}

# Each of the three guests gets its second rail.
two_rails() {
    second_rail 1 && second_rail 2 && second_rail 3
}

# make_uet K...: uprot0 replaces rxe0 on eth1. It is soft-RoCE under uprot's description, which is
# how uetdiag knows a UET device where there is no driver id; verbs programs can still use it.
make_uet() {
    local k pids=()
    for k; do
        on "$k" '/opt/lab/device uprot0 rxe eth1 &&
            printf uprot >/sys/class/infiniband/uprot0/node_desc' </dev/null &
        pids+=($!)
    done
    for k in "${pids[@]}"; do
        wait "$k" || return
    done
}

# Prints "nK PID NAME" for each process of the product, on any guest.
product_processes() {
    local k guests
    guests=$(lab guests) && [[ $guests ]] || echo "the lab has no guests"
    for k in $guests; do
        on "$k" "/opt/lab/strays 'uetdiag*'" </dev/null | sed "s/^/n$k /"
        ((PIPESTATUS[0] == 0)) || echo "n$k cannot be asked"
    done
}
