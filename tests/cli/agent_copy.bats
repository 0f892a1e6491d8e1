#!/usr/bin/env bats
# Where the agent is copied to. A shell on this machine, with a home of its own, is the host.
# tests/lab/setup.bats has the cases that take a mount.
# shellcheck disable=SC2016 # the host's shell expands them

load helpers

setup() {
    cd -P "$BATS_TEST_TMPDIR" || return
    # Whatever the umask was, and with a name that a careless script would run.
    export FAR_HOME=$PWD/$'a home\'s; $(touch ran) *' FAR_TMP=$PWD/tmp
    mkdir -m 755 "$FAR_HOME"
    mkdir -m 1777 "$FAR_TMP"
    chmod go-w "$BATS_RUN_TMPDIR"/test{,/*}
    CACHE=$FAR_HOME/.cache/uetdiag
    HOST=(-H n1 -D memlock --launcher
        'exec:env -i HOME="$FAR_HOME" TMPDIR="$FAR_TMP" USER=me PATH="$PWD:/usr/bin:/bin" H={host}')
}

# assert_runs_from DIRECTORY ARGUMENT...
assert_runs_from() {
    run -0 uetdiag "${HOST[@]}" --prepare 'readlink /proc/$PPID/exe >program' "${@:2}"
    [[ $(<program) == "$1"/* && ! -e ran ]] || fail "it ran from $(<program)" || return
    cmp "$(<program)" "$COPIED_AGENT"
}

@test "the copy is private, is used again, and is replaced when it has changed" {
    assert_runs_from "$CACHE"
    [[ $(stat -c %a "$CACHE") == 700 ]]
    touch -d 2001-01-01 "$CACHE"/*
    assert_runs_from "$CACHE"
    [[ $(date -r "$CACHE"/* +%Y) == 2001 ]]
    printf '#!/bin/sh\ntouch ran\n' >"$(<program)"
    assert_runs_from "$CACHE"
}

@test "a directory that others could write to, replace or redirect is passed over" {
    local staging
    for staging in 'chmod 777 uetdiag' 'chmod 770 uetdiag' 'chmod 777 .' 'chmod 775 ..' \
        'mv uetdiag real; ln -s real uetdiag' \
        'chown 12345 uetdiag || chmod 777 uetdiag' 'chown 12345 . || chmod 777 .'; do
        rm -rf "$FAR_HOME/.cache"
        install -d -m 755 "$FAR_HOME"{,/.cache} "$CACHE"
        (cd "$FAR_HOME/.cache" && eval "$staging") 2>/dev/null
        assert_runs_from "$FAR_TMP/uetdiag-me" || fail "after $staging"
    done
}

@test "an agent on the PATH is used only if it is this one" {
    printf '#!/bin/sh\ntouch ran\n' >uetdiag-agent
    chmod +x uetdiag-agent
    assert_runs_from "$CACHE"
    cp "$COPIED_AGENT" uetdiag-agent
    rm -r "$CACHE"
    assert_runs_from "$PWD"
    [[ ! -e $CACHE ]]
}

@test "with --sudo the home is avoided, and so is an installed agent that is not root's" {
    printf '#!/bin/sh\nshift 2; exec "$@"\n' >sudo
    chmod +x sudo
    cp "$COPIED_AGENT" uetdiag-agent
    ((EUID)) || chown 12345 uetdiag-agent
    assert_runs_from "$FAR_TMP/uetdiag-me" --sudo
}

@test "the path after --agent stays text" {
    cp "$COPIED_AGENT" "$FAR_HOME/uetdiag-agent"
    assert_runs_from "$FAR_HOME" --agent "$FAR_HOME/uetdiag-agent"
    [[ ! -e $CACHE ]]
}
