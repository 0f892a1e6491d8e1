#!/usr/bin/env bats
# The Debian package, make install, and the references that must keep in step with the code.

load helpers

# From the build that is being tested, so nothing is compiled.
setup_file() {
    export UNPACKED=$BATS_FILE_TMPDIR/unpacked
    make -s -C "$ROOT" BUILD="$BUILD" --old-file=all AGENT_MACHINES= DEB_DIR="$BATS_FILE_TMPDIR" deb
    dpkg-deb --extract "$BATS_FILE_TMPDIR"/uetdiag_*.deb "$UNPACKED"
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

options() {
    uetdiag --help | grep -oP '^  (-., )?\K--[a-z-]+'
}

names_of() {
    uetdiag --list --json | jq -r ".$1[].name"
}

causes() {
    grep -oP '^CAUSE\(\w+, "\K[a-z-]+' "$ROOT/core/model/cause_table.h"
}

# assert_all_match FORMAT FILE...: for each name on stdin, a line matches the pattern made of it.
assert_all_match() {
    local name count=0 missing=()
    while read -r name; do
        count=$((count + 1))
        grep -qE -- "${1//NAME/$name}" "${@:2}" || missing+=("$name")
    done
    ((count > 5 && ${#missing[@]} == 0)) || fail "of $count names, ${*:2} lacks: ${missing[*]}"
}

# completions WORD...: what Tab offers for the last word.
completions() {
    bash -c 'source "$1"; COMP_WORDS=(uetdiag "${@:2}") COMP_CWORD=$(($# - 1)); _uetdiag
        printf "%s\n" "${COMPREPLY[@]}" | LC_ALL=C sort | xargs' \
        bash "$UNPACKED/usr/share/bash-completion/completions/uetdiag" "$@"
}

assert_completes() {
    output=$(completions "${@:2}")
    [[ $output == "$1" ]] || fail "'${*:2}' should offer '$1'"
}

@test "the package's UET script finds the package's program, and takes the package's example" {
    run env -i PATH=/usr/bin "$UNPACKED/usr/share/uetdiag/run-uet-rdma-test.sh" --app rma --build none \
        --config "$UNPACKED/usr/share/doc/uetdiag/examples/uet.conf" -- --dry-run
    assert_status 0
    assert_output_has ru_rma
    assert_output_has 'client>server'
}

@test "the package's program runs outside the checkout, with the package's agent" {
    run env -i PATH=/usr/bin "$UNPACKED/usr/bin/uetdiag" -P tcp_lat -i 10 --quiet
    assert_status 0
    run dpkg-deb --field "$BATS_FILE_TMPDIR"/uetdiag_*.deb
    assert_output_has "Version: $(uetdiag --version | cut -d' ' -f2)"
    [[ $output == *Depends:*libjansson4*libssh-4*Recommends:*ibverbs-providers* ]] || fail "wrong needs"
    [[ $(dpkg-deb --contents "$BATS_FILE_TMPDIR"/uetdiag_*.deb | awk '{ print $2 }' | uniq) == root/root ]]
    grep -q 'BSD 2-Clause' "$UNPACKED/usr/share/doc/uetdiag/copyright"
}

@test "make uninstall removes every file that make install made" {
    local make=(make -s -C "$ROOT" BUILD="$BUILD" --old-file=all DESTDIR="$PWD/a stage" PREFIX=/opt/u)
    "${make[@]}" install
    ls 'a stage'/opt/u/share/{man/man1/uetdiag.1,bash-completion/completions/uetdiag,uetdiag/report.schema.json}
    "${make[@]}" uninstall
    prints_nothing find 'a stage' -type f
}

@test "the man page formats without a warning, and has every option, check, test and cause" {
    LC_ALL=C MANWIDTH=200 man --warnings=w -M "$UNPACKED/usr/share/man" uetdiag >page 2>warnings
    diff /dev/null warnings
    options | assert_all_match '^ +(-., )?NAME( |$)' page
    { names_of checks && names_of tests && causes; } | assert_all_match '^ +NAME( |$)' page
    # The prose is written by hand, and may name only options that exist: ours, or these of other programs.
    { options && printf '%s\n' --allow-run-as-root --cpunodebind --list-hosts --membind; } >known
    grep -oP '(?<![\w-])--[a-z][a-z-]+' <(sed 's/\\-/-/g' "$BUILD/uetdiag.1") |
        assert_all_match '^NAME$' known
}

@test "the reference page has every option, check, test and cause" {
    { names_of checks && names_of tests && causes; } | assert_all_match $'^#### `NAME`' "$ROOT/docs/reference.md"
    options | assert_all_match $'^#### `(-., )?NAME[ `]' "$ROOT/docs/reference.md"
}

@test "every example in --help is a valid command line" {
    local example count=0
    echo n1 >hosts.txt
    while read -r example; do
        count=$((count + 1))
        # --version is answered once the whole line has been checked, and contacts no host.
        xargs uetdiag --version <<<"$example" || fail "refused: $example"
    done < <(uetdiag --help | grep -oP '^  \$ uetdiag \K(\S| \S)+')
    ((count > 10))
}

@test "completion offers every option, and each one's kind of value" {
    touch run.json
    mkdir root
    assert_completes "$(options | LC_ALL=C sort | xargs)" --
    assert_completes --troubleshoot -H n1 --trou
    assert_completes "csv html json prometheus text" --format ''
    assert_completes many-to-one --pattern m
    assert_completes html --format = h
    assert_completes "write_bw write_lat" -P send_lat wr
    assert_completes "send_lat,read_bw send_lat,read_lat" -P send_lat,re
    assert_completes "port-active port-role" -D port
    assert_completes rdma-filtered --explain rdma-f
    assert_completes run.json --load ru
    assert_completes "root run.json" --sysroot r
    assert_completes @run.json -H @ ru
    assert_completes '' --load run.json ru
}

@test "kernel headers without ethtool's netlink numbers give the same program" {
    cd "$BATS_TEST_TMPDIR"
    mkdir -p old/linux
    printf '#define %s\n' 'KERNEL_VERSION(a, b, c) ((a) << 16 | (b) << 8)' \
        'LINUX_VERSION_CODE KERNEL_VERSION(5, 4, 0)' >old/linux/version.h
    echo '#error' >old/linux/ethtool_netlink.h
    for headers in old new; do
        # shellcheck disable=SC2046 # several flags
        cc -O1 -c -o "$headers.o" -I"$headers" -I"$ROOT" -D_GNU_SOURCE $(pkg-config --cflags libnl-3.0) \
            "$ROOT/checks/collect/link_settings.c"
    done
    cmp old.o new.o
}

@test "the spec has this version, and needs the libraries that the Makefile does" {
    grep -qx "Version: *$(uetdiag --version | cut -d' ' -f2)" "$ROOT/packaging/uetdiag.spec"
    make -s -C "$ROOT" --dry-run setup | grep -oP "[^ ']+(?=:)" |
        assert_all_match '^BuildRequires: +pkgconfig\(NAME\)$' "$ROOT/packaging/uetdiag.spec"
}

@test "--version names the commit, which a source archive keeps, and a commit rebuilds one file" {
    local git=(git -c user.name=t -c user.email=t@example.org) commit
    [[ $(uetdiag --version) == "uetdiag "*"$(sed '/./s/.*/ (commit &)/' "$BUILD/commit")" ]]
    unset BUILD MAKEFLAGS
    mkdir -p source/{runner,tests/unit,core/base} unpacked
    cd source
    cp -R "$ROOT"/{Makefile,packaging} .
    printf '%s\n' '#include <stdio.h>' 'int main(void) { puts(UETDIAG_COMMIT); }' >runner/main.c
    echo 'int other;' >core/base/other.c
    git init --quiet && git add . && "${git[@]}" commit --quiet -m first
    make -s build/uetdiag
    "${git[@]}" commit --quiet --allow-empty -m second
    commit=$(git rev-parse --short=12 HEAD)
    run -0 make --no-silent build/uetdiag
    [[ $(grep -c ' -c -o ' <<<"$output") == 1 && $(build/uetdiag) == "$commit" ]]

    touch secret.json
    make -s dist
    tar -x -C ../unpacked --strip-components=1 -f build/uetdiag-*.tar.gz
    make -s -C ../unpacked build/uetdiag dist
    [[ $(../unpacked/build/uetdiag) == "$commit" && ! -e ../unpacked/secret.json ]]
    cmp build/uetdiag-*.tar.gz ../unpacked/build/uetdiag-*.tar.gz
    echo >>core/base/other.c
    make -s build/uetdiag
    [[ $(build/uetdiag) == "$commit-modified" ]]
}
