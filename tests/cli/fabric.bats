#!/usr/bin/env bats
# --fabric FILE, and how a fabric is shown.
# shellcheck disable=SC2154 # bats sets stderr

load helpers
load terminal
load ../fabric/sim

LINK='leaf3 port 9 <-> spine1 port 5'

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    export XDG_STATE_HOME=$PWD/state LC_ALL=C.UTF-8
    fat_tree 8 8 4 2 | awk '/^Ca/ { lid++ } { sub(/# lid 0/, "# lid " lid) } 1' >good.net
    sed '/^\[9\]."spine1"\[5\]/s/4xHDR/2xHDR/; /^\[5\]."leaf3"\[9\]/s/4xHDR/2xHDR/' good.net >bad.net
}

teardown() {
    end_terminal
}

@test "a dump is judged alike as users keep it: CRLF, a BOM, UTF-16, compressed, on stdin" {
    local file
    run -0 uetdiag --fabric good.net
    { printf '\xef\xbb\xbf' && sed 's/$/\r/' bad.net; } >crlf.net
    iconv -t UTF-16 bad.net >wide.net
    gzip -k bad.net && xz -k crlf.net && zip -q bad.zip bad.net
    for file in bad.net crlf.net wide.net bad.net.gz crlf.net.xz bad.zip -; do
        run -2 uetdiag --fabric "$file" --quiet <bad.net
        assert_output_has "FAIL: link-degraded at $LINK"
    done
}

@test "a dump that is cut short, or that lost nodes, is no PASS" {
    head -n 400 good.net >short.net
    { echo 'src/query_smp.c:197; umad (DR path 0,1,9 Attr 0x11:0) bad status 110; Connection timed out' && cat good.net; } >lossy.net
    run -3 uetdiag --fabric short.net --json
    assert_json '[.verdict, .findings]' '["SKIP",[]]'
    run -3 uetdiag --fabric lossy.net
    assert_output_has 'SKIP: the dump is incomplete'
}

@test "bad files and flags are refused" {
    : >empty
    cat good.net good.net >twice
    xz -c good.net | head -c 300 >cut.xz
    head -c 70M /dev/zero | tr '\0' '#' | gzip -1 >huge.gz
    echo 'leaf3 "rack 7"' >names
    refused 'it lists no link' --fabric empty
    refused 'this node is listed twice' --fabric twice
    refused 'damaged or cut short' --fabric cut.xz
    refused 'more than 64 MiB' --fabric huge.gz
    refused 'missing' --fabric missing
    refused 'names: line 1: expected 0xGUID' --fabric good.net --node-name-map names
    refused 'goes with --fabric' -d --node-name-map names
    refused 'leave out --hosts' --fabric good.net -H n1
    refused 'leave out -p' --fabric good.net -p
    refused 'good.net' --fabric good.net -o good.net
}

@test "a host with no InfiniBand port is SKIP" {
    run -3 bwrap --dev-bind / / --tmpfs /sys uetdiag --fabric
    assert_output_has 'SKIP: --fabric found no InfiniBand port'
}

@test "--node-name-map gives the names on the rack, and they stay text" {
    printf '# rack 7\r\n0x0002c90001000300 "R7 <b>\033[2J=leaf"\r\n' >names
    run -2 uetdiag --fabric bad.net --node-name-map names
    assert_output_has 'R7 <b>\x1b[2J=leaf port 9 <-> spine1 port 5'
    run -2 uetdiag --fabric bad.net --node-name-map names --format html
    assert_output_lacks 'R7 <b>'
    assert_output_has '<line class="bad"'
}

@test "--ignore takes a switch, a port or the link" {
    run -0 uetdiag --fabric bad.net --ignore link-degraded:spine1
    run -0 uetdiag --fabric bad.net --ignore 'link-degraded:leaf3*9'
    run -2 uetdiag --fabric bad.net --ignore link-degraded:leaf4
}

@test "only a host whose own cable is bad is named for draining" {
    run -2 uetdiag --fabric bad.net --failed-hosts
    [[ -z $output ]]
    sed '/^\[1\]."leaf2"\[3\]/s/4xHDR/4xEDR/; /^\[3\]."h11"/s/4xHDR/4xEDR/' good.net >host.net
    run -2 uetdiag --fabric host.net --failed-hosts
    [[ $output == h11 ]]
}

@test "a saved fabric gives the same findings in every format, and under --redact no name" {
    sed -i 's/# "leaf3" enh/# "Row 4 zebra" enh/' bad.net
    run -2 uetdiag --fabric bad.net --save run.json
    "$ROOT/tests/validate-report" run.json
    run -2 uetdiag --load run.json --fabric --json
    assert_json .findings "$(jq -c .findings run.json)"
    run -2 uetdiag --load run.json --format csv
    assert_output_has 'link-degraded,FAIL,,"Row 4 zebra port 9'
    run -2 uetdiag --load run.json --format prometheus
    assert_output_has 'cause="link-degraded",result="FAIL"} 1'
    run -2 uetdiag --load run.json --redact --save redacted.json
    assert_output_has 'runs at 2xHDR'
    run -1 grep -E 'zebra|spine1|"h11"|0002:?c900' redacted.json
    refused 'give --fabric a new one' --retest run.json
    jq '.saved.fabric.now.subnets[0].nodes[0].ports[0].peer = 999' run.json >damaged.json
    refused 'port 1 does not fit' --load damaged.json
}

@test "--history holds the cables to the last run that passed" {
    sed '/^\[9\]."spine1"\[5\]/d; /^\[5\]."leaf3"\[9\]/d' good.net >gone.net
    run -0 uetdiag --fabric good.net --history runs
    run -2 uetdiag --fabric gone.net --history runs
    assert_output_has 'cables went from 128 to 127'
    run -2 uetdiag --fabric gone.net --history runs --quiet
    assert_output_has "port-down at $LINK"
}

@test "--node-name-map also names what only the baseline has, except under --redact" {
    sed '/^\[9\]."spine1"\[5\]/d; /^\[5\]."leaf3"\[9\]/d' good.net >gone.net
    echo '0x0002c90001000300 "zebra"' >names
    run -0 uetdiag --fabric good.net --save old.json
    run -2 uetdiag --fabric gone.net --baseline old.json --node-name-map names --quiet
    assert_output_has 'port-down at zebra port 9 <-> spine1 port 5'
    run -2 uetdiag --fabric gone.net --baseline old.json --node-name-map names --redact --json
    assert_output_lacks zebra
}

@test "the console lists the switches by level, and opens one" {
    start 80 24 'uetdiag --fabric bad.net --interactive'
    await 'q quit'
    press 5
    await 'FAIL +spines +spine1 +ooooXooooooooooo.*PASS +leaves +leaf1 +o{16}.*FAIL +leaves +leaf3 +o{8}Xo{7}'
    press / h 2 0 Enter Enter
    await 'leaf3, GUID 0x0002c90001000300.*FAIL +port 9 +2xHDR +spine1 port 5'
    press q
    await 'exit 2, terminal restored'
}
