# An arm64 guest. It cannot run this machine's programs, so its root is a few unpacked packages:
# busybox for a shell, dropbear for SSH, and soft-RoCE on eth1. It takes no staging and no reset.
# shellcheck disable=SC2154 # set by the other parts

# shellcheck source=../../../packaging/debian-packages.bash
source "$lab_source/../../packaging/debian-packages.bash"

arm_image=$cache/arm64

unpack_arm_image() {
    local package archive kernel=$PWD/kernel
    echo "lab: fetching an arm64 guest into $cache" >&2
    debian_open apt arm64
    package=$(LC_ALL=C apt-cache "${apt_options[@]}" depends linux-image-arm64 |
        awk '$1 == "Depends:" && $2 ~ /^linux-image/ { print $2 }')
    debian_unpack "$kernel" "$package" >/dev/null
    depmod -b "$kernel" "${package#linux-image-}"
    apt-get -qq "${apt_options[@]}" install --yes --download-only --no-install-recommends \
        busybox-static dropbear-bin ibverbs-providers librdmacm1 libkmod2 libmnl0 libcap2 libbsd0
    mkdir -p result root/modules
    for archive in apt/cache/archives/*.deb; do
        dpkg-deb --extract "$archive" root
    done
    # Only its `rdma` is wanted, and the rest would bring many libraries.
    debian_unpack root iproute2 >/dev/null
    rm -rf root/usr/share root/usr/lib/*/gconv root/{,s}bin/ip
    copy_modules root/modules virtio_pci virtio_net virtio_rng crc32_generic rdma_rxe rdma_ucm
    mv "$kernel"/boot/vmlinuz-* result/kernel
    (cd root && find . | cpio --quiet -o -H newc -R 0:0) >result/root
}

# The kernel unpacks one archive over the other.
make_arm_initramfs() {
    local layer=$LAB_DIR/arm64
    rm -rf "$layer"
    mkdir -p "$layer"/{etc,root/.ssh,home/ops/.ssh}
    install -m 755 "$lab_source/guest/arm-init" "$layer/init"
    sed 's/bash$/sh/' "$lab_source/guest/etc/passwd" >"$layer/etc/passwd"
    cp "$LAB_DIR/key.pub" "$layer/root/.ssh/authorized_keys"
    cp "$LAB_DIR/key.pub" "$layer/home/ops/.ssh/authorized_keys"
    cp "$LAB_DIR/host-key" "$layer/etc"
    chmod -R u=rwX,go=rX "$layer"
    (cat "$arm_image/root" && cd "$layer" && find . | cpio --quiet -o -H newc -R 0:0) >"$layer.initrd"
}

run_arm_qemu() {
    local k=$1 options=()
    add_network_options "$@"
    detached qemu-system-aarch64 -M virt -cpu neoverse-n1 -accel tcg -m 1024 \
        -nodefaults -display none -no-reboot -daemonize -pidfile "$LAB_DIR/n$k.pid" \
        -serial "file:$LAB_DIR/n$k.log" -kernel "$arm_image/kernel" -initrd "$LAB_DIR/arm64.initrd" \
        -append "${kernel_options/ttyS0/ttyAMA0} guest=$k" "${options[@]}" -device virtio-rng-pci
}

lab_add_arm() {
    check_guest_number "$1"
    is_running "$LAB_DIR/n$1.pid" && die "n$1 is already up"
    fill_cache "$arm_image" unpack_arm_image
    make_arm_initramfs
    start_guest "$1" run_arm_qemu
    await_guest "$1"
}
