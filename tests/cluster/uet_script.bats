#!/usr/bin/env bats
# contrib/run-uet-rdma-test.sh and examples/uet.conf, through real logins. The builds note that they
# ran, and the programs are the stand-ins, over TCP. The lab has --reload on a real kernel.

load helpers
load uet

SCRIPT=$ROOT/contrib/run-uet-rdma-test.sh

# make_checkouts FORK LIBRARY
make_checkouts() {
    local program
    mkdir -p "$1"/{providers/uprot/kmod,programs} "$2"
    printf 'all clean:\n\t@echo %s $@ >>%s/built\n' "${2##*/}" "$PWD" >"$2/Makefile"
    printf 'all clean:\n\t@echo module $@ >>%s/built; echo junk >rdma_uprot.ko\n' "$PWD" \
        >"$1/providers/uprot/kmod/Makefile"
    install /dev/stdin "$1/build.sh" <<END
#!/bin/sh
echo "fork \$UET_REF_PROV_PATH" >>$PWD/built
mkdir -p build/bin && cp programs/* build/bin && [ ! -e broken ]
END
    for program in ibv_ru_pingpong ibv_ru_rma; do
        install /dev/stdin "$1/programs/$program" <<END
#!/bin/sh
echo "\$(hostname) \$(basename "\$PWD") \$LD_LIBRARY_PATH \$UET_PDS $program \$*" >>$PWD/ran
STANDIN_TCP=1 exec $BUILD/tests/standin/$program "\$@"
END
    done
}

# The example, with its first settings changed: h2 is the server. The checkout is built.
two_hosts() {
    give_uprot 1
    give_uprot 2
    make_checkouts rdma-core uet-ref-prov
    (cd rdma-core && ./build.sh && make -s -C providers/uprot/kmod)
    sed -e 's/^hosts = .*/hosts = root@h2=198.18.0.2 root@h1=198.18.0.1 # ours/' \
        -e "s|^workdir = .*|workdir = $PWD/rdma-core|" -e 's/^netdev = .*/netdev = eth0/' \
        "$ROOT/examples/uet.conf" >uet.conf
}

# script STATUS ARGUMENT...
script() {
    : >built
    : >ran
    run --separate-stderr "$SCRIPT" "${@:2}"
    assert_status "$1"
}

# quick STATUS ARGUMENT...
quick() {
    script "$1" --build none --iters 10 "${@:2}"
}

# assert_last_ran SERVER CLIENT COMMAND
assert_last_ran() {
    [[ $(tail -n 2 ran) == "h$1 $3"$'\n'"h$2 $3 198.18.0.$1" ]] || fail "ran: $(<ran)"
}

# assert_built LINE...: the hosts share a directory, and so take turns.
assert_built() {
    [[ $(awk '!seen[$0]++' built) == "$(printf '%s\n' "$@")" ]] || fail "built: $(<built)"
}

fake_sleep() {
    in_front_of sleep <<<'echo "$*" >>slept'
}

@test "with no flag it waits, builds and runs the script's own command, from client to server" {
    two_hosts
    (fake_sleep && script 0)
    [[ $(<slept) == 5 && $(wc -l <ran) == 2 ]]
    assert_built 'uet-ref-prov all' 'fork ../uet-ref-prov' 'module all'
    assert_last_ran 2 1 'rdma-core build/lib pds ibv_ru_pingpong -d uprot0 -g 1 -s 64 -n 10000 -e -c'
}

@test "--app, --rma-test, --size, --iters, --gid-idx, --pds, --no-events and --new-send" {
    two_hosts
    quick 0 --size 1024 --gid-idx=3 --pds sng --no-events --new-send
    assert_last_ran 2 1 'rdma-core build/lib sng ibv_ru_pingpong -d uprot0 -g 3 -s 1024 -n 10 -c -N'
    assert_built
    quick 0 --app rma --new-send
    assert_last_ran 2 1 'rdma-core build/lib pds ibv_ru_rma -d uprot0 -g 1 -s 64 -n 10 -e -c -t rma_ex64'
    echo 'message_size = 128' >>uet.conf
    quick 0 --app rma --rma-test rma_ex
    assert_last_ran 2 1 'rdma-core build/lib pds ibv_ru_rma -d uprot0 -g 1 -s 128 -n 10 -e -c -t rma_ex'
}

@test "--build clean and --settle-delay; a build that fails is exit 1, with its output" {
    two_hosts
    touch rdma-core/build/stale
    (fake_sleep && script 0 --build clean --settle-delay 0.5 --iters 10)
    [[ $(<slept) == 0.5 && ! -e rdma-core/build/stale ]]
    assert_built 'uet-ref-prov clean' 'uet-ref-prov all' 'fork ../uet-ref-prov' 'module clean' 'module all'
    touch rdma-core/broken
    script 1 --build make --settle-delay 0
    assert_output_has 'stage 2 of 3'
    [[ ! -s ran ]]
}

@test "the logins, peers, folders, --rdma-dev and --ifname need no file, and each overrides one" {
    give_uprot 1 fast0
    give_uprot 3 fast0
    make_checkouts 'my fork' 'my library'
    script 0 --server-ssh root@h1 --client-ssh h3 --client-peer 198.18.0.1 --server-peer 198.18.0.3 \
        --remote-dir "$PWD/my fork" --uet-ref-prov-dir "$PWD/my library" --rdma-dev fast0 --ifname eth0 \
        --settle-delay 0 --iters 10
    assert_built 'my library all' "fork $PWD/my library" 'module all'
    assert_last_ran 1 3 'my fork build/lib pds ibv_ru_pingpong -d fast0 -g 1 -s 64 -n 10 -e -c'
    printf '\xef\xbb\xbf%s\r\n' 'hosts = h1=198.18.0.1,h2=198.18.0.2' >other.conf
    printf '%s\r\n' "workdir = \"$PWD/my fork\"" 'netdev = eth0' 'ensure-device = fast0' >>other.conf
    quick 0 --config other.conf --client-ssh h3 --server-peer 198.18.0.3
    assert_last_ran 1 3 'my fork build/lib pds ibv_ru_pingpong -d fast0 -g 1 -s 64 -n 10 -e -c'
}

@test "a failed test is exit 2 with both logs, and the size that the stack drops is explained" {
    two_hosts
    quick 2 --size 200 -- --env STANDIN_FAULT=server:rejects-size,client:times-out -D uet-mtu --json
    assert_finding uet-size-rejected h1 h2
    assert_json '.cells[0].error.logs | map(.lines | any(test("length too small|retry exceeded")))' '[true,true]'
    quick 2 --size 200 -- --env STANDIN_FAULT=server:hangs,client:times-out -D uet-mtu --mtu 1024
    assert_output_has 'the size fits uet-size-rejected'
    assert_output_has '--mtu has no effect on ru_pingpong'
}

@test "--server-delay is the time that the server gets; --ifname and --reload can be exit 4" {
    two_hosts
    quick 0 --server-delay 12 -- --debug
    assert_stderr_has '"timeout_ms":12000'
    quick 4 --ifname eth9
    assert_output_has eth9
    quick 4 --reload
    assert_output_has rdma_uprot.ko
}

@test "bad usage and a host that cannot be reached are exit 3" {
    script 3
    assert_stderr_has 'give --client-ssh'
    script 0 --help
    assert_output_has '--uet-ref-prov-dir'
    two_hosts
    local bad
    for bad in --fast --size '--size --reload' '--app ping' '--build all' '--pds PDS' '--settle-delay x' \
        '--rma-test rma32' '--size big' '--config missing' '--server-ssh nobody@h2'; do
        # shellcheck disable=SC2086 # a flag and its value
        quick 3 $bad
    done
}

@test "the example builds and runs both tests; -d and --no-prepare build nothing" {
    two_hosts
    : >built
    run uetdiag --config uet.conf -d
    assert_output_has uet-device
    run_json 0 --config uet.conf --no-prepare -i 10
    assert_built
    run_json 0 --config uet.conf -i 10
    assert_built 'uet-ref-prov all' 'fork ../uet-ref-prov' 'module all'
    assert_json '[.cells[] | select(.result == "PASS").test] | group_by(.) | map(length)' '[2,2]'
}
