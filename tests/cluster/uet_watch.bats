# -t runs the hosts' RU test and watches its packets. The program is the stand-in in wire/.
# The faults match only real PDS headers, so that the ladder's own packets pass, and the watch decides.
load helpers
load uet

REQUEST='ip protocol 253 @nh,192,5 2'
ACK='ip protocol 253 @nh,192,5 7'

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    give_uprot 1
    give_uprot 2
}

teardown() {
    end_uet
    mend_hosts
    assert_no_processes
}

# troubleshoot STATUS ARGUMENT...
troubleshoot() {
    run_json "$1" -t -H h1 h2 -i 5 --bin-dir "$BATS_TEST_DIRNAME/wire" --ignore uet-stack device-node "${@:2}"
}

# assert_named CAUSE FRAGMENT: the only failure, in these words.
assert_named() {
    assert_json '[.findings[] | select(.result == "FAIL") | .cause, .hosts]' "[\"$1\",[\"h1\",\"h2\"]]"
    assert_json ".findings[0] | [.summary, .evidence[]] | join(\" \") | contains(\"$2\")"
    assert_json '.rungs[-1] | [.name, .result]' '["ru test","FAIL"]'
}

@test "a healthy pair passes; and beside what may be a running stack, the test is not started" {
    troubleshoot 0
    assert_json '.rungs[-1] | [.name, .result]' '["ru test","PASS"]'
    assert_json '.untested | any(test("real UET traffic"))' false
    ip netns exec h2 python3 -Sc 'import socket, time
wire = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
wire.bind(("eth0", 3))
print("listening", flush=True)
time.sleep(600)' >h2.log 3>&- &
    echo $! >>applications
    eventually 20 grep -qs listening h2.log
    troubleshoot 0
    assert_json '[.cells, (.notes | any(test("did not run on h2: python3 .pid")))]' '[[],true]'
}

@test "without the programs, -t passes and says that no UET traffic was sent" {
    run_json 0 -t -H h1 h2 --ignore device-node
    assert_json '[.cells, any(.rungs[]; .name == "ru test"), (.untested | any(test("real UET traffic")))]' \
        '[[],false,true]'
}

@test "dropped requests, and a peer that does not answer them" {
    troubleshoot 2 --env WIRE_FAULT=deaf
    assert_named peer-silent 'at h2, it arrived, and no ACK was sent'
    in_switch "$REQUEST" drop
    troubleshoot 2
    assert_named uet-filtered 'requests leave h1, and none reaches h2'
}

@test "dropped ACKs; the run keeps only counts, and gives the same when loaded" {
    in_switch "$ACK" drop
    troubleshoot 2 --save run.json
    assert_named uet-filtered 'at h2, it arrived, and was acknowledged with DSCP 46'
    assert_json '.findings[0].details.direction' returning
    assert_json '.findings[0].commands[-1].argv[-2:]' '["--bin-dir","DIR"]'
    "$ROOT/tests/validate-report" run.json
    run_json 0 --load run.json --ignore uet-filtered
    assert_json '[.cells[].result, .rungs[-1].result]' '["INFO","INFO"]'
}

@test "a small MTU" {
    in_switch "$REQUEST" ip length gt 1000 drop
    troubleshoot 2
    assert_named path-mtu 'packets of 1108 bytes from h1 to h2 are too big'
}

@test "what tcpdump -i any writes on a bridge, with every packet twice, gives the resends once" {
    in_switch "$REQUEST" @nh,201,7 8 @nh,224,32 '{ 2, 5, 7 }' drop
    tcpdump -Z root -i any -s 256 --immediate-mode -U -w any.pcap 'ip proto 253' 2>tcpdump.log 3>&- &
    echo $! >>applications
    eventually 20 grep -qs listening tcpdump.log
    run_json 0 -P ru_pingpong -H h1 h2 -i 10 --bin-dir "$BATS_TEST_DIRNAME/wire"
    all_acked() { uetdiag --json --pcap any.pcap | jq -e '.captures.files[0].flows | map(.answered) == [10, 10]'; }
    eventually 20 all_acked
    run --separate-stderr uetdiag --json --pcap any.pcap
    # Each packet comes into the bridge once.
    sent=$(tcpdump -r any.pcap 'inbound and ip[25] & 0x10 != 0' 2>/dev/null | wc -l)
    ((sent >= 6))
    assert_json '.captures.files[0] | [.duplicates >= 30, (.flows | map(.requests), (map(.resends.count) | add))]' \
        "[true,[10,10],$sent]"
}
