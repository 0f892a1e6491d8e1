#!/usr/bin/env bats
# Hosts that are containers, as `kubectl exec` enters them. bubblewrap makes each from the directory
# `image`: busybox and glibc, read-only, with no bash, no home, no account and no variables.
# shellcheck disable=SC2016 # the container's shell expands them

load helpers

setup() {
    cd -P "$BATS_TEST_TMPDIR" || return
    local file
    install -d -m 755 image/{,bin,tmp,proc,dev,sys,var/tmp}
    # As the kubelet makes an emptyDir.
    install -d -m 777 volume
    cp "$(command -v busybox)" image/bin
    for file in $(busybox --list); do
        [[ $file == busybox ]] || echo "$file"
    done | grep -xE 'sh|cat|chmod|head|id|ln|mkdir|mv|readlink|rm|sha256sum|stat|uname' |
        xargs -I{} ln -s busybox image/bin/{}
    for file in $(ldd "$BUILD/uetdiag-agent" "$COPIED_AGENT" | grep -oP '\s\K/\S+'); do
        install -D "$file" "image$file"
    done
}

# in_pod STATUS MOUNTS ARGUMENT...
in_pod() {
    run --separate-stderr uetdiag --json -H pod --launcher "exec:env -i PATH=/bin:/usr/bin bwrap \
        --unshare-user --uid 65532 --gid 65532 --unshare-uts --hostname {host} --ro-bind image / \
        --bind /proc /proc --ro-bind /sys /sys --dev /dev --remount-ro /dev $2" "${@:3}"
    assert_status "$1"
}

@test "with no bash, no home and a read-only root, a volume at /tmp is enough" {
    in_pod 0 '--bind volume /tmp' -P tcp_lat -i 10 --env A=b --workdir /tmp --prepare 'uname -n >$A'
    assert_json '[.cells[].result]' '["PASS"]'
    [[ $(<volume/b) == pod && $(stat -c %a volume/uetdiag-65532) == 700 ]]
    cmp volume/uetdiag-65532/* "$COPIED_AGENT"
}

@test "in a volume that is open to all, a directory that is not private is still refused" {
    install -d -m 777 volume/uetdiag-65532
    in_pod 3 '--bind volume /tmp' -D environment
    assert_finding agent-incompatible pod
    prints_nothing find volume -type f
}

@test "a writable root gets no cache at its top for want of a home" {
    chmod 1777 image/tmp
    in_pod 0 '--bind image / --bind /proc /proc --dev /dev' -D environment
    [[ ! -e image/.cache ]]
    cmp image/tmp/uetdiag-65532/* "$COPIED_AGENT"
}

@test "with nothing writable, the image's own agent runs; with none, the fix names a volume" {
    in_pod 3 '' -D environment
    assert_finding agent-incompatible pod
    assert_output_has 'mount an emptyDir volume at /tmp'
    cp "$BUILD/uetdiag-agent" image/bin
    in_pod 0 '' -D environment
}

@test "an image with no shell, or with no glibc, is named as such and is not drained" {
    rm -r image/lib*
    in_pod 3 '--bind volume /tmp' -D environment
    assert_finding agent-incompatible pod
    assert_output_has 'lacks the loader or the C library'
    rm image/bin/sh
    in_pod 3 '' -D environment --save run.json
    assert_finding agent-incompatible pod
    assert_output_has 'it has no /bin/sh'
    run -3 --separate-stderr uetdiag --load run.json --failed-hosts
    [[ -z $output ]]
}
