# --pcap, on captures that uet_packets.py makes. The diagnosis itself is in the unit tests.
load helpers

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    made_up lossy >lossy.pcap
}

made_up() {
    python3 -S "$BATS_TEST_DIRNAME/uet_packets.py" "$@"
}

# judge STATUS ARGUMENT...
judge() {
    run --separate-stderr uetdiag --json --pcap "${@:2}"
    assert_status "$1"
}

assert_lossy() {
    assert_finding packet-loss 192.0.2.1 192.0.2.2
    assert_json '.captures.files[0].flows | map([.requests, .acks, .good_crcs, .resends])' \
        '[[10,10,25,{"count":5,"frames":[2,7,12,17,22]}]]'
}

@test "every form of capture gives the same" {
    for form in pcapng big-endian with-fcs vlan any any-2 raw loopback gre erspan-{1,2,3} vxlan; do
        made_up lossy "$form" >"$form.pcap"
    done
    judge 2 ./*.pcap
    assert_lossy
    assert_json '.captures.files | [length, (map(del(.name)) | unique | length)]' '[14,1]'
    assert_json '[.findings[].details.resends]' '[5]'
}

@test "it may be compressed, in an archive or a folder, or on stdin" {
    mkdir folder
    cp lossy.pcap folder
    echo 'taken on Monday' >folder/README
    gzip -k lossy.pcap
    zstd -q lossy.pcap
    tar -cJf all.tar.xz folder
    for path in lossy.pcap.gz lossy.pcap.zst all.tar.xz folder; do
        judge 2 "$path"
        assert_lossy
    done
    assert_json '.untested | any(test("README .it is not a pcap"))'
    judge 2 - < <(cat lossy.pcap.gz)
    assert_lossy
}

@test "a healthy capture passes, also when its last packet is cut; one without UET is SKIP" {
    made_up healthy | head -c -7 >cut.pcap
    judge 0 cut.pcap
    assert_json '[.verdict, .captures.files[0].ends_mid_packet, .untested[0]]' \
        '["PASS",true,"1 request with no answer in the capture"]'
    made_up none >tcp.pcap
    head -c 24 tcp.pcap >empty.pcap
    for path in tcp.pcap empty.pcap; do
        run uetdiag --quiet --pcap "$path"
        assert_status 3
        assert_output_has 'SKIP: the capture has no UET packet'
    done
}

@test "what is no capture is refused, and one that is damaged does not pass" {
    made_up healthy >healthy.pcap
    made_up healthy wifi >wifi.pcap
    echo 'not a capture at all, but some text' >notes.txt
    mkdir nothing
    refused 'cannot read missing.pcap' --pcap missing.pcap
    refused 'notes.txt (it is not a pcap or pcapng file' --pcap healthy.pcap notes.txt
    refused 'its frames are 802.11' --pcap wifi.pcap
    refused 'there is no capture in nothing' --pcap nothing
    refused 'cannot be used together' --pcap healthy.pcap -H n1
    refused 'healthy.pcap' --pcap healthy.pcap -o healthy.pcap
    { cat healthy.pcap && yes | head -c 100 && tail -c +25 lossy.pcap; } >damaged.pcap
    judge 3 damaged.pcap
    assert_json '.untested | any(startswith("damaged.pcap (after frame 20"))'
}

@test "the text shows the flows, the frames and what to run" {
    made_up silent >silent.pcap
    run uetdiag --pcap silent.pcap
    assert_status 2
    assert_output_has '192.0.2.1  192.0.2.2  1         0     5'
    assert_output_has 'was resent 5 times (frames 1 to 6)'
    assert_output_has '$ uetdiag -t -H 192.0.2.1 192.0.2.2'
    assert_output_has 'FAIL: peer-silent on 192.0.2.1, 192.0.2.2 or the path between'
    made_up wrong-job >job.pcap
    run uetdiag --pcap job.pcap
    assert_output_has '10 SES errors (wrong job id)'
}

@test "it is saved, loaded, waived, redacted and written like any run" {
    judge 2 lossy.pcap --save run.json
    "$ROOT/tests/validate-report" run.json
    first=$output
    rm lossy.pcap
    run --separate-stderr uetdiag --json --load run.json
    [[ $output == "$first" ]] || fail 'the loaded run differs'
    run uetdiag --load run.json --ignore packet-loss --quiet
    assert_status 0
    run uetdiag --load run.json --failed-hosts=suspected
    assert_output_has 192.0.2.
    for format in html csv prometheus; do
        run uetdiag --load run.json --format "$format"
        assert_output_has packet-loss
    done
    HOME=$PWD XDG_STATE_HOME=$PWD run --separate-stderr uetdiag --load run.json --json --redact
    assert_json '.findings[0] | [.cause, .details.resends]' '["packet-loss",5]'
    assert_output_lacks 192.0.2.
    refused 'it only read a capture' --retest run.json
}

@test "--redact hides the names of the files, which are often those of hosts" {
    mkdir acme
    cp lossy.pcap acme/gpu042.pcap
    cp lossy.pcap acme/gpu043.pcap
    echo notes >acme/gpu044.txt
    HOME=$PWD XDG_STATE_HOME=$PWD run uetdiag --pcap acme --redact --save run.json
    assert_status 2
    assert_output_has 'UET in file 2'
    assert_output_has 'a file (it is not a pcap'
    output+=$(<run.json)
    assert_output_lacks gpu04
    assert_output_lacks acme
}

@test "Ctrl-C ends a capture on a pipe, and what came is still judged" {
    mkfifo pipe
    env --default-signal=INT uetdiag --json --pcap - <pipe >report.json 3>&- &
    pid=$!
    exec 7>pipe
    cat lossy.pcap >&7
    eventually 30 grep -q libpcap "/proc/$pid/maps"
    kill -INT "$pid"
    exec 7>&-
    wait "$pid" || (($? == 130))
    assert_jq '.interrupted and .findings[0].cause == "packet-loss"' report.json
}
