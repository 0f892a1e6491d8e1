#!/usr/bin/env bats
# The agents of `make agents`, and the packages that carry them. `make agents-test` runs it.

load ../cli/helpers
load ../cli/tree

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

# assert_installed ROOT: with both agents, of which a host is sent its own.
assert_installed() {
    cmp "$1/usr/libexec/uetdiag/uetdiag-agent-aarch64" "$BUILD/uetdiag-agent-aarch64"
    grep -q 'libnl-3-dev' "$1/usr/share/doc/uetdiag/uetdiag-agent-licenses"
    # shellcheck disable=SC2016 # the launcher's shell expands it
    run -0 env -i PATH=/usr/bin "$1/usr/bin/uetdiag" -P tcp_lat -i 10 -H a=127.0.0.1 b=127.0.0.1 \
        --launcher 'exec:env TMPDIR="$PWD" H={host}'
    cmp uetdiag-*/uetdiag-agent-* "$1/usr/libexec/uetdiag/uetdiag-agent-x86_64"
}

@test "on glibc 2.28, the portable agent reads each host as the native one does" {
    local libraries=$BUILD/portable/x86_64/glibc/lib64 host hosts=()
    install /dev/stdin old-agent <<END
#!/bin/sh
exec '$libraries/ld-linux-x86-64.so.2' --library-path '$libraries' '$BUILD/uetdiag-agent-x86_64' "\$@"
END
    new_tree built
    add_mlx5_roce mlx5_0 eth0 192.0.2.1
    [[ -z ${UETDIAG_TEST_ROOTS:-} ]] || hosts=("$UETDIAG_TEST_ROOTS"/*.tar.*)
    for host in built "${hosts[@]}"; do
        ln -sf "$BUILD/uetdiag-agent" agent
        run uetdiag -d --hpc-check --json --sysroot "$host" --agent "$PWD/agent"
        local expected=$status native=$output
        assert_json '.checks | length > 5'
        ln -sf old-agent agent
        run "-$expected" uetdiag -d --hpc-check --json --sysroot "$host" --agent "$PWD/agent"
        diff <(jq 'del(.run)' <<<"$native") <(jq 'del(.run)' <<<"$output")
    done
}

@test "an agent that needs more than glibc 2.28 is refused" {
    mkdir work
    cp "$BUILD/uetdiag-agent" work
    cut -d' ' -f1,2 "$BUILD/portable/x86_64/inputs" | sed 's/$/ none/' >work/inputs
    MAKE=true run -1 "$ROOT/packaging/portable-agent" x86_64 work none
    assert_output_has 'may need only glibc 2.28, but needs GLIBC_2.3'
    [[ ! -e work/uetdiag-agent ]]
}

@test "the deb carries both agents" {
    make -s -C "$ROOT" BUILD="$BUILD" --old-file=all PACKAGE_DIR="$PWD" deb
    dpkg-deb --extract uetdiag_*.deb root
    assert_installed root
}

@test "the rpm carries both agents, and does not need what they need" {
    # The spec's own make gets the build that is being tested, so nothing is compiled.
    printf '%%__make make --old-file=all BUILD=%s\n' "$BUILD" >macros
    RPMBUILD_FLAGS="--load $PWD/macros" make -s -C "$ROOT" BUILD="$BUILD" --old-file=all \
        PACKAGE_DIR="$PWD" rpm
    mkdir root
    rpm2cpio uetdiag-[0-9]*.rpm | cpio --quiet -id -D root
    assert_installed root
    run -0 rpm --dbpath "$PWD/db" --query --requires --package uetdiag-[0-9]*.rpm
    assert_output_has libssh
    assert_output_lacks aarch64
}
