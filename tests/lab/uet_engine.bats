#!/usr/bin/env bats
# The uet engine from end to end. The RU programs are the stand-ins of tests/standin, on soft-RoCE.
# shellcheck disable=SC2016 # a guest's shell expands them

load helpers

HOSTS=(-H ops@n2=198.19.0.2 ops@n3=198.19.0.3)
CHECKOUT=(--workdir src/rdma-core --bin-dir build/bin)

# A developer's two checkouts. Building copies the stand-ins, and soft-RoCE's module for uprot's.
make_checkouts() {
    as_ops "$1" 'mkdir -p src/uet-ref-prov src/rdma-core/providers/uprot/kmod && cd src &&
        tar -x -C rdma-core && cd rdma-core &&
        printf "all:\n\t@: >built\n" >../uet-ref-prov/Makefile &&
        printf "all:\n\tcp /lib/modules/*/kernel/drivers/infiniband/sw/rxe/rdma_rxe.ko rdma_uprot.ko\n" \
            >providers/uprot/kmod/Makefile &&
        printf "#!/bin/sh\n[ -e \$UET_REF_PROV_PATH/built ] && mkdir -p build/bin && cp ibv_ru_* build/bin\n" \
            >build.sh && chmod +x build.sh' < <(tar -c -C "$BUILD/tests/standin" ibv_ru_pingpong ibv_ru_rma)
    on "$1" 'rdma link delete rxe0'
}

setup_file() {
    allow_sudo 2 3
    make_checkouts 2
    make_checkouts 3
}

# Starting a program is slow in a guest, so the cases share what the first one builds.
teardown() {
    :
}

teardown_file() {
    on 2 'rm -rf /home/ops/src'
    on 3 'rm -rf /home/ops/src'
    lab reset
}

# whole_command STATUS ARGUMENT...
whole_command() {
    run_json "$1" -P ru_pingpong ru_rma "${HOSTS[@]}" --workdir src/rdma-core --sudo \
        --prepare 'make -C ../uet-ref-prov' --prepare 'UET_REF_PROV_PATH=../uet-ref-prov ./build.sh' \
        --prepare 'make -C providers/uprot/kmod' \
        --ensure-device uprot0 --link-type rxe --kmod providers/uprot/kmod/rdma_uprot.ko \
        --env LD_LIBRARY_PATH=build/lib --env UET_PDS=pds --bin-dir build/bin "${@:2}"
}

# with_fault FAULTS ARGUMENT...: a ping-pong that fails.
with_fault() {
    run_json 2 -P ru_pingpong -i 20 "${HOSTS[@]}" "${CHECKOUT[@]}" --sudo --env "STANDIN_FAULT=$1" "${@:2}"
}

# assert_error FROM FILTER [EXPECTED]: of the failed cell whose client is FROM.
assert_error() {
    assert_json ".cells[] | select(.from.host == \"$1\" and .result == \"FAIL\").error | $2" "${3-true}"
}

nothing_runs() {
    prints_nothing on 2 "/opt/lab/strays '@(ibv_ru*|uetdiag*|sudo)'" &&
        prints_nothing on 3 "/opt/lab/strays '@(ibv_ru*|uetdiag*|sudo)'"
}

@test "one command builds, adds the device and passes both tests: exit 0" {
    whole_command 0 --netdev eth1 -i 200 --timeout 30
    assert_json '[.cells[] | select(.from.host != .to.host) | [.test, .result, .size, .iterations,
        .from.device, .method.engine]] | unique' \
        '[["ru_pingpong","PASS",64,200,"uprot0","uet"],["ru_rma","PASS",64,200,"uprot0","uet"]]'
    assert_json '[.cells[] | select(.test == "ru_pingpong").latency_us // empty | keys]' '[["mean"],["mean"]]'
    assert_json '[.cells[] | select(.from.host == .to.host).result] | unique' '["SKIP"]'
}

@test "the developers' script reloads the device that the first case made" {
    local index='rdma dev show uprot0 | cut -d: -f1' before
    before=$(on 2 "$index")
    as_ops 1 'cat >/tmp/script.sh && echo "link-type = rxe" >/tmp/uet.conf' <"$ROOT/contrib/run-uet-rdma-test.sh"
    run as_ops 1 'bash /tmp/script.sh --config /tmp/uet.conf --server-ssh ops@n2 --client-ssh ops@n3 \
        --client-peer 198.19.0.2 --server-peer 198.19.0.3 --remote-dir src/rdma-core --ifname eth1 \
        --build none --reload --iters 20 --server-delay 30'
    assert_status 0
    (($(on 2 "$index") > before))
}

@test "a failed build is exit 1, bad usage 3, and a device that cannot be added 4" {
    run_json 1 -P ru_rma "${HOSTS[@]}" "${CHECKOUT[@]}" --prepare 'exit 2'
    assert_json '[.findings[0].cause, .cells]' '["prepare-failed",[]]'
    whole_command 3 --netdev eth1 --rma-test rma_ex32
    assert_stderr_has 'did you mean rma_ex'
    run_json 4 -P ru_rma "${HOSTS[@]}" "${CHECKOUT[@]}" --sudo --ensure-device uprot1 --link-type rxe --netdev eth9
    assert_json '[.findings[0].cause, .cells]' '["device-setup-failed",[]]'
}

@test "changed data fails although both programs exit 0, under megabytes of coloured log: exit 2" {
    with_fault n2:corrupts,n3:chatters --timeout 30 --save /tmp/uet.json
    assert_finding data-corruption n2 n3
    assert_error n2 '[.stage, (.logs[] | .role, .host, .outcome)]' \
        '["verify","server","n3","exited with status 0","client","n2","exited with status 0"]'
    assert_error n2 '.logs[1].command' \
        'build/bin/ibv_ru_pingpong -d uprot0 -g 1 -s 64 -n 20 -e -c 198.19.0.3'
    assert_error n2 '.logs[0].lines | length < 50 and any(test("^\\[3[0-9]{4} lines left out"))'
    assert_json '.cells[] | select(.from.host == "n3" and .to.host == "n2") | [.result, .method.retransmits]' \
        '["PASS",1]'
    assert_output_lacks 'u001'

    run --separate-stderr uetdiag --load /tmp/uet.json
    assert_status 2
    assert_output_has 'mean only, in us, the whole round trip'
    assert_output_has 'The server on n3 exited with status 0:'
    assert_output_has 'invalid data in page 0'
    assert_output_has 'mostly the time to log'
}

@test "a server that never listens and a peer that dies are blamed on their host, and nothing is left" {
    with_fault n3:never-listens,n3:dies
    assert_finding program-unusable n3
    assert_error n2 '.message | test("server never listened on TCP port 18515")'
    assert_error n3 '[.logs[].outcome]' '["was ended by uetdiag","died of signal 9 (Killed)"]'
    eventually 15 nothing_runs
}

@test "root's programs end when uetdiag is killed" {
    as_ops 1 "exec uetdiag -P ru_rma ${HOSTS[*]} ${CHECKOUT[*]} --sudo --timeout 200 \
        --env STANDIN_FAULT=any:never-listens" </dev/null >/dev/null 2>&1 3>&- &
    server_runs() { [[ $(on 2 "/opt/lab/strays 'ibv_ru*'")$(on 3 "/opt/lab/strays 'ibv_ru*'") ]]; }
    eventually 60 server_runs
    on 1 'kill -KILL $(/opt/lab/strays uetdiag | cut -d" " -f1)'
    eventually 45 nothing_runs
}

@test "on UET hosts, plain -p runs the RU tests, and says when it takes --sudo" {
    make_uet 2 3
    run_json 2 -p -i 10 -H n2 n3 "${CHECKOUT[@]}"
    assert_json '[.cells[].test] | unique' '["ru_pingpong","ru_rma"]'
    assert_json '[.findings[] | select(.cause == "no-privilege").hosts[]] | sort' '["n2","n3"]'
    assert_error n2 '.fix' $'add --sudo\nadd --sudo'
}
