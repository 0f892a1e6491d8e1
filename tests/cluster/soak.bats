#!/usr/bin/env bats
# --soak over UDP. The long runs go side by side, each on hosts of its own.

load helpers

SOAK=(uetdiag -P udp_mesh_lat --timeout 2 --soak)

# saved_shows FILE FILTER: of the run as it was last saved.
saved_shows() {
    [[ -s $1 ]] && jq --exit-status "$2" "$1" >/dev/null
}

drop() {
    cluster on "$1" nft -f - <<<"table inet cut { chain i { type filter hook input priority 0; $2 drop; }; }"
}

# Its coordinator is killed, so all that is left is what --save had kept current.
outage() {
    "${SOAK[@]}" 1h -H h1 h2 h3 --save outage.json 2>outage.log &
    eventually 60 saved_shows outage.json .soak
    drop 3 'meta l4proto udp'
    echo "$EPOCHREALTIME" >outage.times
    sleep 2
    echo "$EPOCHREALTIME" >>outage.times
    cluster on 3 nft delete table inet cut
    eventually 60 grep -q outage outage.log
    eventually 60 saved_shows outage.json '.soak.episodes[0] | . and (.unfinished | not)'
    kill -KILL $!
    wait $! || true
}

lost_host() {
    "${SOAK[@]}" 1h -H h4 h5 h6 --save lost.json --json >lost.out &
    eventually 60 saved_shows lost.json '.soak.probes > 0'
    cluster kill 5
    sleep 2
    cluster sshd 5
    eventually 90 saved_shows lost.json 'any(.soak.events[]; .kind == "host-back") and
        (.soak.episodes[0] | . and (.unfinished | not))'
    kill -TERM $!
    wait $! || echo $? >lost.status
}

bad_path() {
    drop 8 'meta l4proto udp jhash udp sport mod 6 seed 7 == 0'
    "${SOAK[@]}" 12 -H h7 h8 h9 h10 --json >path.json || true
    cluster on 8 nft delete table inet cut
}

setup_file() {
    local pids=() case
    cd "$BATS_FILE_TMPDIR" || return
    for case in outage lost_host bad_path; do
        "$case" &
        pids+=($!)
    done
    for pid in "${pids[@]}"; do wait "$pid"; done
    eventually 60 none_launched
} 3>&-

@test "an outage is timed and placed, and --save has it although the run was killed" {
    run_json 130 --load "$BATS_FILE_TMPDIR/outage.json"
    assert_finding intermittent-loss h3
    assert_json '[.findings[0].placed, (.soak.episodes | map(select(.kind != "latency").kind))]' '[true,["outage"]]'
    # shellcheck disable=SC2016 # jq's variables
    assert_jq '.soak.episodes[] | select(.kind == "outage") | (.started[:19] + "Z" | fromdate) as $start |
        $start <= $times[0] + 1 and $start + .seconds >= $times[1] - 2' \
        --slurpfile times "$BATS_FILE_TMPDIR/outage.times" <<<"$output"
    "$ROOT/tests/validate-report" "$BATS_FILE_TMPDIR/outage.json"
}

@test "every format shows the episode, and --redact leaves no name in it" {
    local saved=$BATS_FILE_TMPDIR/outage.json
    run uetdiag --load "$saved" --plain
    grep -Eq '^h3 +[.~i]*#+[.~i]+' <<<"$output" || fail "no timeline"
    run uetdiag --load "$saved" --format html
    assert_output_has 'outage, h3: '
    assert_output_has '<svg role="img" aria-label="timeline"'
    run uetdiag --load "$saved" --format csv
    assert_output_has ',outage,FAIL,intermittent-loss,h3,h3,'
    run uetdiag --load "$saved" --format prometheus
    assert_output_has 'uetdiag_soak_episodes{mode="soak",kind="outage"} 1'
    run uetdiag --load "$saved" --failed-hosts
    [[ $output == *h3 && $output != *h1* ]]
    run_json 130 --load "$saved" --ignore intermittent-loss
    assert_json '[.findings[].result, .soak.episodes[].result] | unique' '["INFO"]'
    run --separate-stderr uetdiag --load "$saved" --redact -o /dev/null --save -
    assert_json '.findings[0].cause' intermittent-loss
    assert_output_lacks '"h3'
    assert_output_lacks 198.18.0.3
}

@test "a host that is lost is an event, is taken up again, and is not drained" {
    output=$(<"$BATS_FILE_TMPDIR/lost.out")
    [[ $(<"$BATS_FILE_TMPDIR/lost.status") == 130 ]]
    assert_finding host-unreachable h5
    assert_json '[.findings[] | select(.result == "FAIL") | .placed]' '[false]'
    assert_json '[.interrupted, (.soak.events | map(select(.kind | startswith("host")) | .host + " " + .kind))]' \
        '[true,["h5 host-lost","h5 host-back"]]'
}

@test "flows that keep failing while others pass are a bad path" {
    output=$(<"$BATS_FILE_TMPDIR/path.json")
    assert_finding bad-path h8
    assert_json '.findings[0].details | has("failing_flow_labels") and has("passing_flow_labels")'
}

@test "--retest soaks again, and a healthy soak passes" {
    jq '.saved.soak.asked_ms = 1000 | .saved.interrupted = false' "$BATS_FILE_TMPDIR/outage.json" >short.json
    run_json 0 --retest short.json
    assert_json '[.verdict, .retest[0].status, .soak.lost_probes, .soak.probes > 0]' '["PASS","fixed",0,true]'
}

@test "a soak that can send nothing is no PASS" {
    run_json 3 --soak 1h -P udp_mesh_lat -H h1
    assert_json .verdict SKIP
    run_json 2 --soak 1h -H h1 h2
    assert_finding no-device h1 h2
    refused 'is not a duration from 1 s to 30 days' --soak 10x -H h1 h2
    refused 'is not a duration' --soak 0.5 -H h1 h2
    refused '--soak runs one test' --soak 1 -P send_lat -H h1 h2
    refused 'name two or more with -H' --soak 1
}
