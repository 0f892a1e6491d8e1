#!/usr/bin/env bats
# Which agent each host gets. The hosts are shells here, whose `uname -m` is their name; the portable
# agents are scripts that leave a mark. tests/lab/agents runs the real ones.
# shellcheck disable=SC2016 # the host's shell expands them

load helpers

setup() {
    cd -P "$BATS_TEST_TMPDIR" || return
    chmod go-w "$BATS_RUN_TMPDIR"/test{,/*}
    install -d -m 755 far home marks
    install -D -t prefix/bin "$BUILD"/uetdiag{,-agent}
    install /dev/stdin far/uname <<<$'#!/bin/sh\necho "$MACHINE"'
    # All hosts share one home, as over NFS.
    export FAR="env HOME=$PWD/home XDG_CACHE_HOME= PATH=$PWD/far:/usr/bin:/bin"
    LAUNCHER='exec:$FAR MACHINE={host}' OTHER=aarch64
    [[ $HOSTTYPE != aarch64 ]] || OTHER=x86_64
}

# portable DIRECTORY MACHINE...
portable() {
    local machine
    for machine in "${@:2}"; do
        install -D /dev/stdin "prefix/$1/uetdiag-agent-$machine" <<END
#!/bin/sh
touch "$PWD/marks/$machine-on-\$MACHINE"
exec "$PWD/prefix/bin/uetdiag-agent" "\$@"
END
    done
}

# check STATUS ARGUMENT...
check() {
    run --separate-stderr prefix/bin/uetdiag --json -D environment \
        --launcher "$LAUNCHER" "${@:2}"
    assert_status "$1"
}

assert_marks() {
    [[ $(find marks -type f -printf '%f\n' | sort | xargs) == "$*" ]] || fail "marks: $(ls marks)"
}

@test "each host gets the portable agent of its machine, as built or as installed" {
    portable bin x86_64
    portable libexec/uetdiag aarch64
    check 0 -H x86_64 aarch64 localhost
    assert_marks aarch64-on-aarch64 x86_64-on-x86_64
}

@test "a host that calls back gets its own too" {
    portable bin x86_64 aarch64
    install /dev/stdin far/mpirun <<'END'
#!/bin/bash
while [[ $1 != bash ]]; do shift; done
$FAR MACHINE=x86_64 OMPI_COMM_WORLD_RANK=0 "$@" &
$FAR MACHINE=aarch64 OMPI_COMM_WORLD_RANK=1 "$@"
wait
END
    PATH=$PWD/far:$PATH LAUNCHER=mpi check 0 -H a b --listen 127.0.0.1
    assert_marks aarch64-on-aarch64 x86_64-on-x86_64
}

@test "a host that none fits is told what to build, is not drained, and the others go on" {
    check 3 -H "$HOSTTYPE" "$OTHER"
    assert_finding agent-incompatible "$OTHER"
    assert_json '[.findings[0].commands[] | [.host, .argv[1]]][:2]' \
        "[[\"localhost\",\"agents\"],[\"$OTHER\",\"agent\"]]"
    assert_json "any(.checks[]; .host == \"$HOSTTYPE\")"
    portable bin x86_64 aarch64
    check 3 -H aarch64 ppc64le
    assert_finding agent-incompatible ppc64le
    assert_json '.findings[0] | [(.summary | test("x86_64 and aarch64|aarch64 and x86_64")), .commands[0].argv]' \
        '[true,["make","agent"]]'
    run -3 --separate-stderr prefix/bin/uetdiag -D environment --failed-hosts -H aarch64 ppc64le \
        --launcher "$LAUNCHER"
    [[ -z $output ]]
}

@test "a machine of an unknown name is tried with the native agent, and --agent leaves no choice" {
    portable bin x86_64 aarch64
    check 0 -H i686
    check 0 -H "$HOSTTYPE" --agent "$PWD/prefix/bin/uetdiag-agent"
    assert_marks
}

@test "the installed native agent saves the copy, but only on a host that can run it" {
    portable bin x86_64 aarch64
    cp prefix/bin/uetdiag-agent far
    check 0 -H "$HOSTTYPE" "$OTHER"
    assert_marks "$OTHER-on-$OTHER"
    # As on a host with an older glibc, it no longer finds its loader.
    sed -i 's|/ld-linux|/no-linux|' prefix/bin/uetdiag-agent
    sed -i "s|prefix/bin/uetdiag-agent|working|" prefix/bin/uetdiag-agent-*
    mv far/uetdiag-agent working
    cp prefix/bin/uetdiag-agent far
    rm marks/*
    check 0 -H "$HOSTTYPE"
    assert_marks "$HOSTTYPE-on-$HOSTTYPE"
}
