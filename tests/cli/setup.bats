#!/usr/bin/env bats
# make setup, on a machine that has nothing installed, with stand-ins for the package managers.
# shellcheck disable=SC2016 # the stand-ins expand them

load helpers

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    mkdir bin
    ln -s -t bin "$(command -v uname)" "$(command -v fold)" "$(command -v env)"
    stand_in sudo 'exec "$@"'
    stand_in promtool
    stand_in opensm
}

stand_in() {
    printf '#!/bin/sh\n%s\n' "${2:-}" | install /dev/stdin "bin/$1"
}

with_apt() {
    stand_in dpkg-query 'echo " installed:make  config-files:gcc "'
    stand_in apt-get "echo \"\$* \" >>'$PWD/asked'; echo installing >&2"
}

with_dnf() {
    stand_in rpm 'case $* in *" make") ;; *) exit 1 ;; esac'
    stand_in dnf "echo \"\$* \" >>'$PWD/asked'"
}

# set_up STATUS TARGET...: what `make setup TARGET...` runs first.
set_up() {
    local command
    command=$(make -s -C "$ROOT" --dry-run "${@:2}" --old-file=all --old-file=demo --old-file=test \
        --old-file=cli setup | grep tests/setup)
    rm -f asked
    PATH=$PWD/bin run "-$1" /bin/sh -c "cd '$ROOT' && $command"
}

@test "the demo needs no browser and no Slurm, the build no QEMU, and the list comes first" {
    with_apt
    set_up 0 demo
    [[ ${lines[0]} == 'setup: for make demo, apt will install: gcc '* ]]
    grep -q ' qemu-system-x86 .* libssh-dev ' asked
    run -1 grep -E 'chromium|slurm|clang|aarch64| make ' asked
    set_up 0 all
    run -1 grep qemu asked
    set_up 0 test
    grep -q 'chromium.*slurmd.*qemu' asked
    run -1 grep -E 'aarch64|qemu-system-arm' asked
}

@test "dnf gets its own names, and what needs Debian is refused before anything is installed" {
    with_dnf
    set_up 0 cli
    grep -q 'install gcc glibc-devel pkgconf.* chromium .* pkgconfig(libssh) ' asked
    set_up 1 demo
    assert_output_has 'make demo needs Debian'
    [[ ! -e asked ]]
}
