#!/usr/bin/env bats
# Whatever a host says is shown as text: in every format, in the console and under --watch.

load helpers
load reports
load terminal
load tree

export LC_ALL=C.UTF-8

# Clears the screen in two ways, sets the title, goes back, reverses the writing, and is not UTF-8.
TROUBLE=$'\e[2J\xc2\x9b2J\e]0;t\a\r\b\xe2\x80\xae\xff\xc0\xaf\xed\xa0\x80'

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    new_tree
    add_mlx5_ib "mlx5_0$TROUBLE"
    put "$DEVICE" node_desc "desc$TROUBLE" fw_ver "fw$TROUBLE" board_id "board$TROUBLE" \
        hca_type "type$TROUBLE"
    put "$TREE/proc/sys/kernel" hostname "host$TROUBLE"
    kernel_says 1
}

teardown() {
    [[ -z ${WATCH:-} ]] || kill "$WATCH" 2>/dev/null || true
    end_terminal
}

# kernel_says SEQUENCE
kernel_says() {
    mkdir -p "$TREE/dev"
    echo "3,$1,${1}000000,-;mlx5_core $PCI_ADDRESS: Fatal error 1 detected$TROUBLE" >next
    mv next "$TREE/dev/kmsg"
}

# assert_only_text FILE WORD: the word is there, with its escape written out.
assert_only_text() {
    local status=0
    iconv -f UTF-8 -t UTF-32 "$1" >/dev/null || fail "$1 is not UTF-8"
    # 1 is for no match; grep fails with 2 where it cannot read the pattern.
    sed 's/\r$//' "$1" | grep -aP '[\x00-\x09\x0b-\x1f\x7f-\x9f\x{202e}]' || status=$?
    ((status == 1)) || fail "$1 has controls"
    grep -aqiE "$2\\\\+(x1b|u001b)" "$1" || fail "$1 lacks $2"
}

# in_formats STATUS WORD FORMATS ARGUMENT...
in_formats() {
    local format
    for format in $3; do
        run "-$1" uetdiag --format "$format" -o "report.$format" "${@:4}"
        assert_only_text "report.$format" "$2"
    done
}

# A failed cell with an outside program's log, as an agent could send it.
run_with_logs() {
    made_up_run --argjson hosts 2 --argjson dead 2 | jq --arg trouble "$TROUBLE" '
        (.cells[].error // empty) += {message: "said\($trouble)", logs: [{host: "n002", role: "server",
            command: "run\($trouble)", outcome: "died\($trouble)", lines: ["logged\($trouble)"]}]}'
}

@test "device descriptions and kernel lines, in every format and after --save" {
    in_formats 2 detected 'text json html' --sysroot "$TREE" --save run.json
    in_formats 2 mlx5_0 'csv prometheus' --sysroot "$TREE"
    assert_only_text report.text fw
    assert_only_text run.json desc
    python3 -m json.tool report.json >/dev/null
    uetdiag --load run.json >loaded || (($? == 2))
    diff --ignore-matching-lines='^\(Run\|Command\): ' loaded report.text
    local flag
    for flag in --quiet --failed-hosts; do
        run -2 uetdiag --sysroot "$TREE" "$flag" -o line
        assert_only_text line '(host|mlx5_0)'
    done
    uetdiag --sysroot "$TREE" --debug 2>debug >/dev/null || (($? == 2))
    assert_only_text debug mlx5_0
}

@test "a remote program's log, and a site check's output" {
    run_with_logs >run.json
    in_formats 2 logged 'text json html' --load run.json
    in_formats 2 said csv --load run.json
    mkdir -m 700 checks
    echo "FAIL hot$TROUBLE" >row
    printf '#!/bin/sh\ncat "%s/row"\n' "$PWD" >checks/own
    chmod 700 checks/own
    in_formats 2 hot 'text json csv html' -D site --checks-dir "$PWD/checks"
}

@test "a refusal quotes the input as text" {
    echo "name$TROUBLE = 1" | tr -d '\r' >site.conf
    uetdiag --config site.conf 2>error || (($? == 3))
    assert_only_text error name
}

@test "the console's findings, checks and cells" {
    start 200 50 "uetdiag --sysroot $TREE -D dmesg --interactive"
    await 'host\\x1b\[2J\\xc2\\x9b2J.*q quit'
    press 2 Enter
    await 'detected\\x1b\[2J\\xc2\\x9b2J'
    end_terminal
    run_with_logs >run.json
    BATS_TEST_TMPDIR=$BATS_FILE_TMPDIR
    start 200 50 "uetdiag --load run.json --interactive"
    await 'q quit'
    press 3 Enter
    await 'logged\\x1b\[2J\\xc2\\x9b2J'
}

@test "--watch, piped and as JSON" {
    local format sequence=1
    for format in text json; do
        uetdiag --watch 0.1 --sysroot "$TREE" --format "$format" >"lines.$format" 3>&- &
        WATCH=$!
        eventually 20 grep -aq ACTIVE "lines.$format"
        kernel_says $((++sequence))
        eventually 20 grep -aq detected "lines.$format"
        kill "$WATCH"
        wait "$WATCH" || true
        assert_only_text "lines.$format" detected
    done
    python3 -m json.tool --json-lines <lines.json >/dev/null
}

@test "--watch on a terminal" {
    start 400 30 "uetdiag --watch 0.1 --sysroot $TREE"
    await 'host\\x1b\[2J\\xc2\\x9b2J.*none so far'
    kernel_says 2
    await 'detected\\x1b\[2J\\xc2\\x9b2J'
}
