#!/usr/bin/env bats
# One run on hosts of two architectures, one of them with glibc 2.28. `make agents-test` runs it.
# shellcheck disable=SC2016 # the guests expand them

load ../helpers

OLD=n1:2200 ARM=n9

# A login on port 2200 of n1 gets a root with only glibc 2.28, busybox and verbs libraries to match.
# Debian's need a newer glibc, and conda-forge's do not.
start_old_host() {
    local old=$BATS_FILE_TMPDIR/old conda=$BATS_FILE_TMPDIR/conda
    micromamba create --yes --quiet --no-deps --root-prefix "$conda/mamba" --prefix "$conda/usr" \
        --relocate-prefix /usr --override-channels --channel conda-forge \
        rdma-core=65.0=h7b4f2e6_0 libnl=3.11.0=hb03c661_1
    mkdir -p "$old"/{bin,etc,proc,sys,dev,home/ops,usr/etc/libibverbs.d,usr/lib/libibverbs}
    cp -a "$BUILD/portable/x86_64/glibc/lib64" "$old"
    cp -a "$conda"/usr/lib/lib{ibverbs,rdmacm,nl-3,nl-route-3}.so.* "$old/lib64"
    cp -L "$conda"/usr/lib/libibverbs/librxe-* "$old/usr/lib/libibverbs"
    cp "$conda/usr/etc/libibverbs.d/rxe.driver" "$old/usr/etc/libibverbs.d"
    cp /bin/busybox "$old/bin"
    printf '#!/bin/sh\nexec /bin/sh "$@"\n' >"$old/bin/bash"
    chmod -R u=rwx,go=rx "$old"
    tar -c -C "$old" --owner=0 --group=0 . | on 1 'mkdir /run/old && cd /run/old && tar -xm &&
        chroot . /bin/busybox --install -s /bin && chown ops home/ops &&
        for part in proc sys dev; do mount --bind /$part $part; done &&
        /usr/sbin/sshd -r -f /dev/null -p 2200 -o PidFile=/run/old.pid -o ChrootDirectory=/run/old \
            -o KexAlgorithms=curve25519-sha256 -h /etc/ssh/ssh_host_ed25519_key'
    as_ops 1 'echo "[n1]:2200 $(cat /etc/ssh/ssh_host_ed25519_key.pub)" >>.ssh/known_hosts'
}

setup_file() {
    lab add-arm "$ARM"
    start_old_host
}

teardown() {
    on 1 'rm -rf /usr/local/libexec'
}

teardown_file() {
    on 1 'kill $(cat /run/old.pid); umount /run/old/{proc,sys,dev} && rm -r /run/old' || :
    lab reset
}

@test "without the portable agents, each host is told why it cannot run, and what to build" {
    run_json 3 -d -H "$OLD" "$ARM"
    assert_json '[.findings[] | [.cause, .hosts[0], .commands[0].argv[1]]] | sort' \
        '[["agent-incompatible","n1","agents"],["agent-incompatible","n9","agents"]]'
    assert_output_has 'newer glibc'
    assert_output_has 'built for x86_64, and the host is aarch64'
}

@test "with them, verified RDMA passes between aarch64 and x86-64 on glibc 2.28" {
    local machine
    for machine in x86_64 aarch64; do
        lab put 1 "$BUILD/uetdiag-agent-$machine" "/usr/local/libexec/uetdiag/uetdiag-agent-$machine"
    done
    run_json 0 -p --verify -i 100 -H "$OLD" "$ARM" --save /tmp/mixed.json
    assert_json '[.cells[].result] | [length, unique]' '[12,["PASS"]]'
    run -0 as_ops 1 'cat /tmp/mixed.json'
    assert_json '[.saved.hosts[].facts.identity.machine]' '["x86_64","aarch64"]'
    run -0 as_ops 1 'ssh -p 2200 n1 /lib64/libc.so.6'
    assert_output_has 'version 2.28'
    on 1 'sha256sum /run/old/home/ops/.cache/uetdiag/*' |
        grep -F "$(sha256sum <"$BUILD/uetdiag-agent-x86_64" | cut -c -64)"
}
