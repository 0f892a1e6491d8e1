#!/usr/bin/env bats
# The table of limits in docs/security.md. Everything here runs in 256 MiB of address space.

load helpers

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

uetdiag() (
    ulimit -c 0 -v $((${ROOM_MIB:-256} * 1024))
    exec "$BUILD/uetdiag" "$@"
)

# repeated COUNT TEXT
repeated() {
    yes "$2" | head -n "$1" | tr -d '\n'
}

@test "16384 hosts are planned, and one more is refused before any is made" {
    run -0 uetdiag -p --dry-run --sample 1 -H 'n[1-16384]'
    refused "more than 16384 hosts" -p --dry-run -H 'n[1-16384]' one-more
    refused "more than 16384 hosts" -p --dry-run -H 'n[1-999999999]'
    refused "more than 16384 hosts" -p --dry-run -H 'r[1-9999]n[1-9999]'
    refused "more than 16384 hosts" -p --dry-run -H 'n1=10.0.0.[1-999999999]'
    echo '[{"test": "send_lat", "devices": "mlx5_[0-999999999]"}]' >scenario.json
    refused "more than 16384" --dry-run --scenario scenario.json
}

@test "a scenario's tests do not multiply its ranges" {
    jq -n '[range(16) | {test: "send_lat", hosts: "n[1-16384]", sample: 1}]' >scenario.json
    run -0 uetdiag --dry-run --scenario scenario.json
    local key
    for key in hosts devices; do
        jq -n "[range(1024) | {test: \"send_lat\", $key: \"n[1-16384]\"}]" >scenario.json
        refused "add up to more than 262144" --dry-run --scenario scenario.json
    done
    jq -n '[range(1024) | {test: "send_lat"}]' >scenario.json
    refused "add up to more than 262144" --dry-run --scenario scenario.json -H 'n[1-16384]'
}

@test "a range does not multiply a long name" {
    run -0 uetdiag -p --dry-run -H "$(repeated 510 a)[9-10]"
    refused "longer than 512 bytes" -p --dry-run -H "$(repeated 510 a)[99-100]"
    refused "longer than 512 bytes" -p --dry-run -H "$(repeated 513 a)"
    refused "longer than 512 bytes" -p --dry-run -H "$(repeated 100000 a)[1-16000]"
    repeated 1000000 '[1]' >hosts
    refused "longer than 512 bytes" -p --dry-run -H @hosts
}

@test "sizes and counts past their limits allocate nothing" {
    run -0 uetdiag -P write_bw --dry-run -s 1:1G
    refused "outside 1 byte to 1 GiB" -p -s 1T
    refused "outside 1 byte to 1 GiB" -p -s 1:99999999999999999999999
    refused "more than 256 sizes" -p -s "$(seq -s , 257)"
    refused "from 1 to 1024" -P write_bw --qps 1025
    refused "from 1 to 32768" -P write_bw --depth 32769
    refused "from 1 to 1000" -p --repeat 1001
    refused "to 86400" -p --duration 86401
    jq -n '[range(1025) | {test: "send_lat"}]' >scenario.json
    refused "1 to 1024 tests" --dry-run --scenario scenario.json
}

@test "a file that is too large, or has no end, is refused" {
    truncate -s 2G large
    local file
    for file in large /dev/zero; do
        refused "limit of 4 MiB" -p --dry-run -H "@$file"
        refused "limit of 4 MiB" --config "$file"
        refused "limit of 4 MiB" --scenario "$file"
        refused "it must be UTF-8 text" --load "$file"
        refused "it must be UTF-8 text" --baseline "$file"
    done
}

@test "a saved run may be larger than the memory" {
    uetdiag -D firmware --save run.json
    ROOM_MIB=100 uetdiag --load <(
        echo '{"later_key": ['
        yes "\"$(repeated 1000 a)\"," | head -n 120000
        echo '0],'
        tail -n +2 run.json
    )
}

@test "a file of many short words is refused before they fill the memory" {
    local text
    seq -f 'n%g slots=8 max_slots=8 # in the second rack from the left' 16384 >hosts
    run -0 uetdiag -p --dry-run --sample 1 -H @hosts
    for text in "$(repeated 2000000 'a ')" "n[$(repeated 2000000 1,)1]"; do
        echo "$text" >hosts
        ROOM_MIB=100 refused "more than 100000 words" -p --dry-run -H @hosts
    done
    echo "ignore = $(repeated 1000000 gid,)" >config
    ROOM_MIB=100 refused "more than 100000 words" --config config
    echo "[{\"test\": \"send_lat\", \"hosts\": \"$(repeated 2000000 a,)\"}]" >scenario.json
    ROOM_MIB=100 refused "more than 100000 words" --dry-run --scenario scenario.json
}

@test "a file within its limit that memory cannot hold is refused, and is no crash" {
    echo "[$(repeated 1300000 '{},'){}]" >scenario.json
    ROOM_MIB=100 refused "not enough memory" --scenario scenario.json
    echo "[$(<scenario.json)]" >saved.json
    ROOM_MIB=100 refused "not enough memory" --load saved.json
}

@test "whichever allocation fails, a file is whole or as it was, and nothing is left over" {
    local arguments count failing
    jq -cn --argjson hosts 2 -f "$ROOT/tests/cli/made_up_run.jq" >run.json
    mkdir out
    for arguments in '--load run.json '{'-o /dev/null --save',--json\ -o,--format\ {text,csv,html,prometheus}\ -o} \
        '--list --json -o' '-p --dry-run -H a b --json -o'; do
        read -ra arguments <<<"$arguments"
        count=$(LD_PRELOAD=$BUILD/tests/preload/fail_allocation.so "$BUILD/uetdiag" "${arguments[@]}" whole 2>&1)
        for ((failing = count; failing > count / 2; failing -= count / 30 + 1)); do
            echo earlier >out/file
            FAILING_ALLOCATION=$failing LD_PRELOAD=$BUILD/tests/preload/fail_allocation.so \
                "$BUILD/uetdiag" "${arguments[@]}" out/file 2>>errors && status=0 || status=$?
            [[ $status == [03] && $(<out/file) == "$(<whole)" || $status == 3 && $(<out/file) == earlier ]] ||
                fail "${arguments[*]}: allocation $failing of $count, exit $status"
            [[ $(echo out/*) == out/file ]] || fail "litter: ${arguments[*]}: allocation $failing"
        done
    done
    grep -q 'not enough memory to write out/file; it is unchanged' errors
}

@test "deep JSON is refused" {
    echo "{\"cells\": [], \"other\": $(repeated 100000 '[')" >deep.json
    refused "deeper than the limit of 2048" --load deep.json
    refused "deeper than the limit of 2048" --scenario deep.json
}

@test "an agent's line without an end costs that host, and no more" {
    cat >agent <<'END'
#!/bin/sh
echo '{"uetdiag_agent":1,"version":"1"}'
exec cat /dev/zero
END
    chmod +x agent
    run -3 --separate-stderr uetdiag --json --agent ./agent
    assert_json '.findings[0] | [.cause, (.summary | endswith("a line is too long"))]' \
        '["agent-incompatible",true]'
}
