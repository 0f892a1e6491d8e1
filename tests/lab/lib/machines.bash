# The lab's processes: a QEMU for each guest, and a private switch for each network.
# shellcheck disable=SC2154 # kernel is set by kernel.bash

max_guests=16
# eth0, eth1 and eth2, in this order.
networks=(management rail0 rail1)
# Without address randomisation QEMU reuses its translations, and programs start much sooner.
kernel_options='console=ttyS0 quiet panic=-1 mitigations=off tsc=reliable no_timer_check'
kernel_options+=' cryptomgr.notests norandmaps init_on_alloc=0 apparmor=0 audit=0'
kernel_options+=' ifb.numifbs=0 dummy.numdummies=0'

check_guest_number() {
    [[ $1 =~ ^[1-9][0-9]?$ && $1 -le $max_guests ]] || die "'$1' is not between 1 and $max_guests"
}

# True if the pid file names a live process of this lab, and not one that took its number since.
is_running() {
    local pid word words
    { read -r pid <"$1" && mapfile -d '' words <"/proc/$pid/cmdline"; } 2>/dev/null || return 1
    for word in "${words[@]}"; do
        [[ $word != "$1" ]] || return 0
    done
    return 1
}

running_guests() {
    local k
    for ((k = 1; k <= max_guests; k++)); do
        if is_running "$LAB_DIR/n$k.pid"; then echo "$k"; fi
    done
}

stop_processes() {
    local file
    for file in "$@"; do
        while is_running "$file"; do
            kill -KILL "$(<"$file")" 2>/dev/null || break
            sleep 0.05
        done
        rm -f "$file"
    done
}

# Starts a daemon without our descriptors: it would hold a caller's lock or pipe open for ever.
detached() (
    for fd in "/proc/$BASHPID/fd"/*; do
        fd=${fd##*/}
        ((fd <= 2)) || exec {fd}>&-
    done
    exec "$@" </dev/null
)

start_switches() {
    local name
    for name in "${networks[@]}"; do
        detached vde_switch --daemon --sock "$LAB_DIR/$name" --pidfile "$LAB_DIR/$name.pid" \
            >"$LAB_DIR/$name.log" 2>&1 || die "cannot start a switch: $(<"$LAB_DIR/$name.log")"
    done
}

# add_network_options K PORT, to the array `options`. eth3 only admits SSH from PORT on this
# machine's loopback; nothing can leave.
add_network_options() {
    local k=$1 door=hostfwd=tcp:127.0.0.1:$2-198.18.255.15:2222 i mac
    for i in "${!networks[@]}"; do
        printf -v mac '52:54:00:00:%02x:%02x' "$i" "$k"
        options+=(-netdev "vde,id=net$i,sock=$LAB_DIR/${networks[i]}"
            -device "virtio-net-pci,netdev=net$i,romfile=,mac=$mac")
    done
    options+=(-netdev "user,id=door,restrict=on,ipv6=off,net=198.18.255.0/24,$door"
        -device 'virtio-net-pci,netdev=door,romfile=')
}

# run_qemu K PORT
run_qemu() {
    local k=$1 options
    local share=security_model=none,readonly=on,multidevs=remap
    case ${LAB_ACCEL:-tcg} in
    tcg) options=(-accel tcg -cpu 'qemu64,+rdtscp') ;;
    kvm) options=(-accel kvm -cpu host) ;;
    *) die "LAB_ACCEL is tcg or kvm, not '$LAB_ACCEL'" ;;
    esac
    add_network_options "$@"
    # QEMU before 8.1 drops a guest's memory barriers unless it could have a second CPU, and a virtio
    # queue then stalls for good now and then. nr_cpus hides the spare one from the guest.
    local cpus=${LAB_CPUS:-1}
    detached qemu-system-x86_64 -M q35,sata=off,smbus=off -smp "$cpus,maxcpus=$((cpus + 1))" -m 1024 \
        -nodefaults -display none -no-reboot -daemonize -pidfile "$LAB_DIR/n$k.pid" \
        -serial "file:$LAB_DIR/n$k.log" -kernel "$kernel/boot/vmlinuz-$(kernel_release)" \
        -initrd "$LAB_DIR/initrd" -append "$kernel_options nr_cpus=$cpus guest=$k" \
        -virtfs "local,path=/,mount_tag=machine,$share" \
        -virtfs "local,path=$kernel/lib/modules,mount_tag=modules,$share" "${options[@]}" \
        -device virtio-rng-pci
}

# start_guest K [FUNCTION]. Binding is the only test of a free port that has no race, so QEMU tries them.
start_guest() {
    local k=$1 port errors=$LAB_DIR/n$1.errors
    for _ in {1..20}; do
        port=$((20000 + SRANDOM % 12000))
        if ("${2:-run_qemu}" "$k" "$port") >"$errors" 2>&1; then
            echo "$port" >"$LAB_DIR/n$k.port"
            return
        fi
        grep -q 'host forwarding' "$errors" || break
    done
    die "cannot start n$k: $(<"$errors")"
}

await_guest() {
    local k=$1 deadline=$((SECONDS + ${LAB_BOOT_TIMEOUT:-300}))
    until grep -q '^lab guest ready' "$LAB_DIR/n$k.log" && ssh_to root "$k" true </dev/null; do
        if ((SECONDS > deadline)) || ! is_running "$LAB_DIR/n$k.pid"; then
            sed '/Kernel panic/q' "$LAB_DIR/n$k.log" | tail -n 20 >&2
            die "n$k did not boot"
        fi
        sleep 0.3
    done
}
