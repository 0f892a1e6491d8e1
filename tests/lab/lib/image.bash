# The initramfs. It carries all that is the lab's own, so a guest never needs to see the checkout.
# shellcheck disable=SC2154 # lab_source, kernel and max_guests are set by the other parts

make_keys() {
    local name
    for name in key host-key; do
        ssh-keygen -q -t ed25519 -N '' -C lab -f "$LAB_DIR/$name"
    done
    echo "lab $(<"$LAB_DIR/host-key.pub")" >"$LAB_DIR/known_hosts"
}

# copy_modules DIRECTORY MODULE...: with those that they need, numbered in loading order.
copy_modules() {
    local into=$1 module name number=10
    modprobe -a -C /dev/null -d "$kernel" -S "$(kernel_release)" --show-depends "${@:2}" |
        sed -n 's/^insmod \(.*[^ ]\) *$/\1/p' | awk '!seen[$0]++' |
        while read -r module; do
            name=${module##*/}
            number=$((number + 1))
            xzcat -f "$module" >"$into/$number-${name%.xz}"
        done
}

# Files that lie over this machine's in every guest.
make_layer() {
    local layer=$1 k names=localhost,127.0.0.1
    local ssh=$layer/opt/lab/ssh
    mkdir -p "$ssh"
    cp -R "$lab_source/guest/etc" "$layer"
    install -m 755 "$lab_source"/guest/{boot,reset,device,strays} "$layer/opt/lab"
    : >"$layer/etc/resolv.conf"
    echo '127.0.0.1 localhost' >"$layer/etc/hosts"
    for ((k = 1; k <= max_guests; k++)); do
        echo "198.18.0.$k n$k" >>"$layer/etc/hosts"
        names+=,n$k,198.18.0.$k,198.19.0.$k,198.19.1.$k
    done
    echo "$names $(<"$LAB_DIR/host-key.pub")" >"$ssh/known_hosts"
    cp "$LAB_DIR/key.pub" "$ssh/authorized_keys"
    cp "$LAB_DIR/key.pub" "$ssh/id_ed25519.pub"
    cp "$LAB_DIR/host-key.pub" "$layer/etc/ssh/ssh_host_ed25519_key.pub"
    chmod -R u=rwX,go=rX "$layer"
    install -m 600 "$LAB_DIR/key" "$ssh/id_ed25519"
    install -m 600 "$LAB_DIR/host-key" "$layer/etc/ssh/ssh_host_ed25519_key"
}

make_initramfs() {
    local root=$LAB_DIR/initramfs
    mkdir -p "$root"/{bin,modules}
    cp /bin/busybox "$root/bin"
    install -m 755 "$lab_source/guest/init" "$root"
    copy_modules "$root/modules" virtio_pci 9pnet_virtio 9p overlay virtio_net virtio_rng
    make_layer "$root/layer"
    (cd "$root" && find . | cpio --quiet -o -H newc -R 0:0) >"$LAB_DIR/initrd"
    rm -rf "$root"
}
