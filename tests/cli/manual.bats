#!/usr/bin/env bats
# The README, the manual, the man page and --explain say what the program does.
# shellcheck disable=SC2016 # the backquotes are Markdown's

load helpers

CHECK=$ROOT/tests/manual/check
PAGES=("$ROOT/README.md" "$ROOT"/docs/*.md)

# The files that the manual's commands name.
setup() {
    local file
    cd "$BATS_TEST_TMPDIR" || return
    for file in "$ROOT"/tests/manual/runs/*.xz; do
        xz -dc "$file" >"$(basename "$file" .xz)"
    done
    zcat "$ROOT/tests/cli/verdicts/dead-spine-link.json.gz" >routed.json
    cp matrix.json run.json
    cp "$ROOT/examples/uet.conf" .
    mkdir -p n7/sys/class/net n7/proc && echo 1 >n7/proc/uptime && tar -czf n7.tar.gz n7 && tar -cJf sosreport-n7.tar.xz n7
    echo n1 >hosts.txt
}

@test "every command and option in the manual is valid" {
    "$CHECK" commands "${PAGES[@]}"
}

@test "the manual shows what the commands print" {
    "$CHECK" output "${PAGES[@]}"
}

@test "every link and path in the manual, the man page and the source's comments leads somewhere" {
    grep -rhoE '\bdocs/[a-z.-]+\.(md|json)\b' "$ROOT"/{core,checks,perf,diagnose,runner,ui,contrib,examples,packaging,tests} \
        "$ROOT/Makefile" --exclude=manual.bats >named
    sed 's/\\-/-/g' "$BUILD/uetdiag.1" >man-page
    "$CHECK" links "${PAGES[@]}" "$ROOT/CHANGELOG.md" named man-page
}

@test "a wrong command, output or link is noticed" {
    printf '%s\n' '`uetdiag -t -p` `make tset` `--sise` `uetdiag --explain nothing`' '[a](#b) [c](d.md) core/e.c' \
        '```console' '$ uetdiag -P send_lat -H n1 n2 n3' 'FAIL' '$ uetdiag -d -H n9' 'PASS' '```' >page.md
    run -1 "$CHECK" commands page.md
    ((${#lines[@]} == 4))
    run -1 "$CHECK" links page.md
    ((${#lines[@]} == 3))
    run -1 "$CHECK" output page.md
    assert_output_has "cells: 9 passed"
    assert_output_has "no saved run has it"
}

@test "the reference page is what 'make reference' writes, and -h fits one screen" {
    "$BUILD/fill_template" <"$ROOT/packaging/reference.md" | diff "$ROOT/docs/reference.md" -
    run -0 uetdiag -h
    assert_output_has "uetdiag -t -H"
    (($(wc -l <<<"$output") < 24 && $(wc -L <<<"$output") <= 80)) || fail "it does not fit"
}

@test "--explain takes an option as it is typed, and the exit codes" {
    local typed
    for typed in --message-size message_size -s; do
        run -0 uetdiag --json --explain "$typed"
        assert_json '.[0] | [.kind, .name, (.meaning | test("1024"))]' '["option","-s, --message-size N...",true]'
    done
    run -0 uetdiag --json --explain exit
    assert_json '[.[].name] | join(" ")' '0 1 2 3 4 130'
    run -0 uetdiag --explain exit 3
    [[ $output == "exit 3: "* && $output != *"exit 4"* ]]
    run -0 uetdiag --explain slow-host
    assert_output_has "Rules"
}

@test "the example check in the manual and its test compile" {
    local flags=(-I"$ROOT" -D_GNU_SOURCE -std=gnu11 -Wall -Wextra -Werror -fsyntax-only)
    awk '/^```c$/ { file = "example" ++n ".c"; next } /^```$/ { file = "" } file { print >file }' "$ROOT/docs/architecture.md"
    cc "${flags[@]}" example1.c example2.c
}
