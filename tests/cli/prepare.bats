#!/usr/bin/env bats
# --prepare, --workdir and --env on this host, and the usage of --ensure-device.
# shellcheck disable=SC2016 # the stages' own shell expands them
# shellcheck disable=SC2154 # bats sets stderr

load helpers

DEVICE=(--ensure-device rxe9 --link-type rxe --netdev nosuch0)

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    mkdir work
}

teardown() {
    [[ -z ${coordinator:-} ]] || kill -KILL "$coordinator" 2>/dev/null || true
}

# run_json STATUS ARGUMENT...
run_json() {
    run --separate-stderr uetdiag --json -H localhost "${@:2}"
    assert_status "$1"
}

# start_stage COMMAND: it is running, beside a child of its own, when this returns.
start_stage() {
    uetdiag --json --prepare "sleep 100 & echo \$! >child; $1" >report.json 3>&- &
    coordinator=$!
    eventually 10 test -s ready
}

@test "stages run in order, in --workdir and with --env, and then the mode" {
    run_json 0 -D environment --workdir work --env NCCL_DEBUG=WARN \
        --prepare 'echo "$NCCL_DEBUG,1" >log' --prepare 'echo noise; echo 2 >>log' \
        --prepare 'echo noise; echo 2 >>log'
    [[ $(<work/log) == $'WARN,1\n2\n2' && -z $stderr ]]
    assert_json '.checks[0] | [.check, .result, .summary]' '["prepare","PASS","stage 3 of 3 succeeded"]'
    assert_json '[.checks[].check]' '["prepare","environment"]'
    assert_output_lacks noise
}

@test "the first failure ends the run with its output and exit 1, in every mode and after --load" {
    local mode report
    for mode in -d -p -t; do
        run_json 1 "$mode" --prepare true --prepare 'echo out; echo err >&2; exit 7' \
            --prepare 'touch later' --save run.json --ignore prepare-failed "${DEVICE[@]}"
        assert_finding prepare-failed localhost
        assert_json '[.verdict, (.findings, .checks, .cells | length), .findings[0].evidence]' \
            '["FAIL",1,1,0,["out","err"]]'
        assert_output_has 'stage 2 of 3 exited with status 7'
        assert_stderr_has $'stage 2 on localhost:\nout\nerr'
        [[ ! -e later ]]
        report=$output
        run -1 uetdiag --json --load run.json
        [[ $output == "$report" ]]
    done
}

@test "a stage that is killed, is not found or wants input says so" {
    run_json 1 --prepare 'kill -KILL $$'
    assert_output_has 'signal 9'
    assert_json '.findings[0].evidence' '["it printed nothing"]'
    run_json 1 --prepare '-no-such-program'
    assert_output_has 'status 127'
    run_json 1 --prepare 'read -r answer || cat /dev/tty'
    assert_output_has '/dev/tty'
}

@test "of megabytes of coloured output the end is kept, as plain text" {
    run --separate-stderr uetdiag --prepare 'yes "$(printf "\033[31mwarning\033[0m")" | head -c 8000000
        printf "\n10%%\r\033[1mlast\033[0m\twords \377\033]0;title\007\010\r\n"; exit 1'
    assert_status 1
    assert_output_has 'last words \xff\x08'
    assert_stderr_has 'earlier output is left out'
    [[ $output$stderr != *$'\033'* && ${#stderr} -lt 70000 ]]
}

@test "a stage's last 200 lines are kept, and 1000 bytes of each" {
    run --separate-stderr uetdiag --prepare 'seq -f "line %g." 300; printf "%01500d\n" 0; exit 1'
    assert_stderr_has 'line 102.'
    assert_stderr_has "$(printf '%01000d...' 0)"
    [[ $stderr != *'line 101.'* && $stderr != *"$(printf '%01001d' 0)"* ]]
}

@test "a build's own library is found by a path that did not exist at the login" {
    local path
    for path in lib "$PWD/work/lib"; do
        rm -rf work/lib
        run uetdiag --json -D provider --save run.json --workdir work --env LD_LIBRARY_PATH="$path" \
            --prepare "mkdir lib; cp $(pkg-config --variable=libdir libibverbs)/libibverbs.so.1 lib"
        grep -q "$PWD/work/lib/libibverbs.so.1" run.json
    done
}

@test "Ctrl-C lets a stage clean up, and then ends all that it started" {
    start_stage '(trap "" TERM; exec sleep 100 >/dev/null 2>&1) & echo $! >stubborn
        sh -c "trap \"sleep 0.1; touch cleaned; exit\" TERM; echo >ready; sleep 100 & wait"; true'
    kill -INT "$coordinator"
    wait "$coordinator" || status=$?
    output=$(<report.json)
    assert_status 130
    assert_json '[.findings, .checks[0].result]' '[[],"SKIP"]'
    [[ -e cleaned ]]
    eventually 5 is_gone "$(<child)"
    eventually 5 is_gone "$(<stubborn)"
}

@test "a stage ends when the coordinator is killed" {
    start_stage 'echo $$ >ready; wait'
    kill -KILL "$coordinator"
    eventually 10 is_gone "$(<ready)"
    eventually 10 is_gone "$(<child)"
}

@test "a stage ends when its agent is killed" {
    start_stage 'echo $$ >ready; wait'
    kill -KILL "$(pgrep -P "$coordinator")"
    eventually 10 is_gone "$(<child)"
}

@test "and when everything that has the agent's name is killed at once" {
    local agent workers
    start_stage 'echo $$ >ready; wait'
    eventually 10 pgrep -g "$(ps -o pgid= -p "$(<ready)" | xargs)" -f '^sh -c read'
    agent=$(pgrep -P "$coordinator")
    workers=$(pgrep -d, -P "$agent")
    # shellcheck disable=SC2046,SC2086 # several ids
    kill -KILL $(pgrep -x -P "$workers" uetdiag-agent) ${workers//,/ } "$agent"
    eventually 10 is_gone "$(<child)"
}

@test "no stage runs when the usage is bad, or under --dry-run" {
    local words
    for words in '-P nosuch' '--save /nonexistent/run' '--baseline nosuch' '--env 1=2' 'stray' \
        '--env A=1 A=2' '--load x' '--reload' '--ensure-device a' '--ensure-device a --netdev b' \
        '--ensure-device a --netdev b --link-type roce' '--workdir nosuch' \
        '--ensure-device a%d --netdev b --link-type rxe' \
        '--ensure-device a --netdev ../b --link-type rxe'; do
        # shellcheck disable=SC2086 # several words
        run -3 uetdiag --prepare 'touch ran' $words
    done
    run -0 uetdiag --prepare 'touch ran' -p --dry-run
    [[ ! -e ran ]]
}

@test "a --workdir that is missing is named, and ~ is the host's home" {
    run_json 3 --workdir nosuch
    assert_finding workdir-unusable localhost
    assert_json '.findings[0].summary' 'cannot enter nosuch: No such file or directory'
    # shellcheck disable=SC2088 # not for this shell
    HOME=$PWD run_json 0 -D environment --workdir '~/work' --prepare 'touch here'
    [[ -e work/here ]]
}

@test "--workdir and --env stay text" {
    local text=$'-a b\'"; $(touch ran) `touch ran` *\n\\'
    mkdir -- "$text"
    run_json 0 -D environment --workdir="$text" --env "NCCL_DEBUG=$text" UID=x --save run.json \
        --prepare 'printf %s "$NCCL_DEBUG" >value'
    [[ $(<"./$text/value") == "$text" ]]
    prints_nothing find . -name ran
    assert_jq 'any(.saved.hosts[0].facts.environment[]; .value == $text)' --arg text "$text" run.json
}

@test "a device that cannot be made is exit 4, with a report and no measurement" {
    run_json 4 -p "${DEVICE[@]}" --ignore ensure-device
    assert_finding device-setup-failed localhost
    assert_json '[.findings[0].summary, .cells]' '["rxe9: there is no interface nosuch0",[]]'
}

@test "a project's file holds the stages, and --env on the command line replaces only its own name" {
    printf '%s\r\n' 'workdir = ~/work' 'env = A=file' 'env = B=two words' \
        'prepare = echo "$A,$B #1" >log   # a comment' 'prepare = "echo 2 >>log"' \
        'ensure-device = rxe9' 'link-type = RXE' 'netdev = nosuch0' 'kmod = x.ko' 'reload = yes' >conf
    HOME=$PWD run_json 4 --config conf --env A=given
    [[ $(<work/log) == $'given,two words #1\n2' ]]
    run_json 3 --config conf --workdir nosuch
}

@test "a stage that is quiet for longer than a worker may be is not taken for stuck" {
    coproc uetdiag-agent
    echo '{"id":1,"op":"stage","worker":"w","patience_ms":1000,"body":{"command":"sleep 2"}}' >&"${COPROC[1]}"
    output=$(timeout 30 grep -m1 '"id"' <&"${COPROC[0]}")
    assert_json .body.summary succeeded
}

@test "a suggested command keeps the directory and the stack's variables, but no other" {
    run_json 0 -D memlock --workdir work --env LD_LIBRARY_PATH=lib TOKEN=hush --save run.json
    output=$(<run.json)
    assert_json .saved.login_flags '--workdir work --env LD_LIBRARY_PATH=lib'
    assert_output_lacks hush
}

@test "a stage runs on all hosts at once, and the next waits for all; a lost host stops nobody" {
    mkdir work/a work/b
    run --separate-stderr uetdiag --json -D memlock -H a b gone \
        --launcher 'exec:[ {host} != gone ] && env -C work/{host} H={host}' \
        --prepare 'cd ../..; touch $H; until [ -e a ] && [ -e b ]; do sleep 0.05; done
            [ $H = a ] || sleep 0.3; touch $H.done' --prepare 'test -e ../../a.done -a -e ../../b.done'
    assert_status 3
    assert_stderr_has 'gone is left out'
    assert_json '[.checks[] | select(.check == "prepare") | .host + .result]' '["aPASS","bPASS"]'
}

# on_shared_directories STATUS ARGUMENT...: a1 to a3 share work/a, and b1 and b2 share work/b.
on_shared_directories() {
    mkdir -p work/a work/b
    run --separate-stderr uetdiag -D memlock -H a1 b1 a2 b2 a3 "${@:2}" \
        --launcher 'exec:H={host}; env -C "work/${H%?}" H=$H'
    assert_status "$1"
}

@test "hosts that share a directory take turns in it, beside those that share another" {
    on_shared_directories 0 --prepare 'mkdir building && echo $H >>log &&
        until [ -e ../a/log ] && [ -e ../b/log ]; do sleep 0.05; done; sleep 0.05; rmdir building'
    [[ $(cat work/a/log work/b/log | xargs) == 'a1 a2 a3 b1 b2' ]]
    assert_stderr_has 'a[1-3],b[1-2] share a directory'
    prints_nothing find work -name '.uetdiag*'
}

@test "a host that is lost passes its turn on, and one that fails does not" {
    on_shared_directories 3 --json --prepare 'touch $H; [ $H != a1 ] || kill -KILL $(ps -o ppid= -p $PPID)'
    [[ -e work/a/a2 && -e work/a/a3 ]]
    on_shared_directories 1 --json --prepare '[ $H != a2 ]'
    assert_finding prepare-failed a2
    assert_json '.checks[] | select(.host == "a3") | [.result, .summary]' '["SKIP","stage 1 of 1 was not run"]'
}

@test "an --env that keeps the agent from starting is blamed, and not the host's connection" {
    echo junk >work/libc.so.6
    run_json 3 --workdir work --env LD_LIBRARY_PATH=.
    assert_finding agent-incompatible localhost
    assert_output_has 'cannot start with this --env'
    assert_output_has libc.so.6
}

@test "the checks skip the stages of a file that measures, and --no-prepare skips any file's" {
    cd "$BATS_TEST_TMPDIR"
    echo 'prepare = touch built' >plain.conf
    printf '%s\n' 'prepare = touch built' 'perftests = tcp_lat' 'iterations = 5' >measures.conf
    run -0 uetdiag --config measures.conf -D rdma-core-version
    run -0 uetdiag --config measures.conf --no-prepare
    run -0 uetdiag --config plain.conf -D rdma-core-version --no-prepare
    [[ ! -e built ]]
    run -0 uetdiag --config plain.conf -D rdma-core-version
    rm built
    run -0 uetdiag --config measures.conf
    rm built
    run -0 uetdiag --config measures.conf -D rdma-core-version --prepare 'touch built'
    rm built
    refused 'cannot be used together' --prepare true --no-prepare
}
