#!/usr/bin/env bats
# The command line, host lists and the configuration file. --dry-run contacts no host.

load helpers

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

plan() {
    run --separate-stderr uetdiag --dry-run --json "$@"
    assert_status 0
}

assert_hosts() {
    assert_json '[.plan.rounds[-1][].from] | join(" ")' "$1"
}

@test "--help fits 80 columns" {
    run uetdiag --help
    assert_status 0
    (($(wc -L <<<"$output") <= 80)) || fail "a line is too wide"
}

@test "--list names checks and tests, as text and as JSON" {
    run uetdiag --list
    assert_output_has port-active
    assert_output_has write_bw
    run uetdiag --list --json
    assert_json '.checks[] | select(.name == "port-active") | .aliases | index("hca active") >= 0'
}

@test "a slip gets the nearest name" {
    refused "did you mean --troubleshoot?" --troubelshoot
    refused "did you mean send_lat?" -P sned_lat
    refused "port-active" -D port-activ
    refused "'n1' belongs to no option" -p n1
    refused "--hosts needs a value" -H --json
}

@test "flags that conflict, or that would do nothing, are refused" {
    refused "--troubleshoot and --perftest cannot" -t -p
    refused "--json and --plain cannot" --json --plain
    refused "given twice" -p -i 1 -i 2
    refused "add -p" -d -s 4k
    refused "cannot be used together" -t -s 4k
    refused "cannot be used together" --load run.json -P send_lat
    refused "cannot be used together" --watch --tos 106
    refused "cannot be used together" --sysroot / --launcher ssh
}

@test "a number out of range is refused with its range" {
    refused "from 0 to 255" -p --tos 256
    refused "from 1 to" -p -i 0
    refused "outside 1 byte to 1 GiB" -p -s 1T
    refused "256, 512" -p --mtu 1500
    refused "seconds" -p --timeout nan
    refused "not one of: ports rate latency bandwidth" --expect speed=4
}

@test "sizes take units, lists and sweeps, and an atomic is always 8 bytes" {
    plan -P pingpong,ATOMIC-LAT -s 64,4KiB 1k:3K
    assert_json '[.plan.tests[] | "\(.test):\(.size)"] | join(" ")' \
        "send_lat:64 send_lat:4096 send_lat:1024 send_lat:2048 send_lat:3072 atomic_lat:8"
}

@test "hosts come as words, commas and ranges, each once, with ports only where names repeat" {
    plan -p -H 'n[01-02,10],ops@a:22=10.0.0.1' N01 b:1 b:2 '[fd00::1]:22' 'r[1-2]=10.0.0.[8-9]'
    assert_hosts "n01 n02 n10 a b:1 b:2 fd00::1 r1 r2"
}

@test "a host file may have a byte-order mark, CRLF, comments and MPI's slots" {
    printf '\xef\xbb\xbfn1 slots=8\r\n\r\n# rack 2\r\nn[2-3]  # new\r\nn1' >hosts
    plan -p -H @hosts
    assert_hosts "n1 n2 n3"
    printf 'n1\nn2;reboot\n' >hosts
    refused "hosts line 2" -p --dry-run -H @hosts
}

@test "a host or user name never becomes shell syntax or an option" {
    refused "a host name has only" -p --dry-run -H 'a,-oProxyCommand'
    refused "a host name has only" -p --dry-run -H 'a|b'
    refused "not a user name" -p --dry-run -H a -u 'x;y'
    refused "not a user name" -p --dry-run -H 'x;y@a'
    refused "not a user name" -p --dry-run -H 'a,-oProxyCommand@b'
    refused "must be an IP address" -p --dry-run -H a=b
    refused "more than 16384 hosts" -p --dry-run -H 'n[1-999999999]'
}

@test "--dry-run lists every ordered pair once, and no host twice in a round" {
    plan -P write_bw --duration 2 -H 'n[1-5]'
    assert_json '[.plan.rounds[][]] | [length, (unique | length)]' '[25,25]'
    assert_json 'all(.plan.rounds[] | map([.from, .to] | unique) | add; length == (unique | length))'
    assert_json '.plan.expected_s | floor' 22
    assert_json '.cells' '[]'
}

@test "--dry-run counts the coordinator's time, which bounds a large cluster" {
    run uetdiag -P send_lat -i 100 -H 'n[1-200]' --dry-run --json
    assert_json '.plan | [.cells, .expected_s]' '[40000,40]'
}

@test "--config gives flags, and the command line wins" {
    printf '%s\r\n' '# site' 'hosts = a, b' 'perftests = write_bw' 'message-size = "4k"' plain >site.conf
    plan --config site.conf
    assert_hosts "a b"
    assert_json '.plan.tests' '[{"test":"write_bw","size":4096}]'
    plan --config site.conf -H c -P read_lat
    assert_hosts c
    assert_json '.plan.tests' '[{"test":"read_lat","size":4096}]'
}

@test "a mistake in the configuration file is named by line" {
    printf 'user = ops\nitertions = 5\n' >site.conf
    refused "site.conf line 2: unknown option 'itertions'; did you mean --iterations?" --config site.conf
    printf 'tos = high\n' >site.conf
    refused "site.conf line 1: tos" --config site.conf
    refused "cannot read absent.conf" --config absent.conf
}

@test "a waiver that names nothing is pointed out" {
    run uetdiag --ignore memlok
    assert_output_has "--ignore memlok: there is no such check or cause"
}

@test "make install honours PREFIX and DESTDIR, and the installed program finds its agent" {
    make -s -C "$ROOT" BUILD="$BUILD" install DESTDIR="$PWD/stage" PREFIX=/opt/u
    PATH=/usr/bin run stage/opt/u/bin/uetdiag -P tcp_lat -i 10
    assert_status 0
}

@test "make names the package of a missing library" {
    PKG_CONFIG_LIBDIR=$PWD PKG_CONFIG_PATH='' run make -s -C "$ROOT" BUILD="$PWD/build"
    assert_status 2
    assert_output_has "install the package libjansson-dev"
}

@test "a host file may have spaces in its name, and may be under ~ in a configuration file" {
    cd "$BATS_TEST_TMPDIR"
    echo 'n[1-3]' >'rack 1, left.txt'
    run uetdiag -P tcp_lat --dry-run --json -H '@rack 1, left.txt' n4
    assert_json .plan.cells 16
    echo 'hosts = @~/rack 1, left.txt' >uetdiag.conf
    HOME=$PWD run uetdiag -P tcp_lat --dry-run --json --config uetdiag.conf
    assert_json .plan.cells 9
}

@test "a --pid that no process has is bad usage, and no fault of the host" {
    refused "--pid 2147483647: no such process on localhost" --pid 2147483647
}

@test "a --checks-dir that is not there is pointed out" {
    run --separate-stderr uetdiag --checks-dir "$PWD/absent"
    assert_stderr_has "there is no $PWD/absent"
}

@test "a flag that its mode does not take is refused beside the flag that asked for the mode" {
    refused "--load and --qps cannot be used together" --load run.json --qps 4
    refused "--watch and --iterations cannot be used together" --watch -i 10
    refused "--perftest and --troubleshoot cannot be used together" --load run.json -p -t
    refused "--sysroot and --pid cannot be used together" --sysroot / --pid 1
    refused "--json and --quiet cannot be used together" --json --quiet
    refused "--qps is for measuring" -d --qps 4
    refused "--dry-run is for measuring" --dry-run
    refused "--list gives text or json" --list --format csv
}

@test "a configuration file may say how to measure beside a mode that does not" {
    printf '%s\n' list 'qps = 4' >site.conf
    run -0 uetdiag --config site.conf
    [[ $output == *send_lat* ]] || fail "$output"
}
