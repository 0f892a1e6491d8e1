# Commands and files for running guests. Each login is kept open, so a command costs no handshake.
# shellcheck disable=SC2154 # siw_module is set by kernel.bash

# ssh_to USER K COMMAND...
ssh_to() {
    local user=$1 k=${2#n} terminal=-T
    shift 2
    is_running "$LAB_DIR/n$k.pid" || die "n$k is not up"
    [[ -z ${LAB_TTY:-} ]] || terminal=-tt
    ssh -F /dev/null -i "$LAB_DIR/key" -p "$(<"$LAB_DIR/n$k.port")" "$terminal" \
        -o BatchMode=yes -o LogLevel=error -o IdentityAgent=none -o ConnectTimeout=60 \
        -o UserKnownHostsFile="$LAB_DIR/known_hosts" -o HostKeyAlias=lab \
        -o ServerAliveInterval=30 -o ControlMaster=auto -o ControlPersist=yes \
        -o ControlPath="$LAB_DIR/%r-%p" -- "$user@127.0.0.1" "$@"
}

# in_parallel FUNCTION K...
in_parallel() {
    local function=$1 k pid pids=() status=0
    shift
    for k in "$@"; do
        LAB_TTY='' "$function" "$k" &
        pids+=($!)
    done
    for pid in "${pids[@]}"; do
        wait "$pid" || status=$?
    done
    return "$status"
}

on_every_guest() {
    local guests
    mapfile -t guests < <(running_guests)
    ((${#guests[@]})) || die "no guest is running in $LAB_DIR"
    in_parallel "$1" "${guests[@]}"
}

# put_file K FILE DEST
put_file() {
    local command
    [[ -f $2 ]] || die "no such file: $2"
    printf -v command 'install -D -T -m %s /dev/stdin %q' "$(stat -L -c %a "$2")" "$3"
    LAB_TTY='' ssh_to root "$1" "$command" <"$2"
}

# put_stripped K DIRECTORY FILE...: the files become all that DIRECTORY holds.
put_stripped() (
    k=$1 directory=$2
    shift 2
    staging=$(mktemp -d "$LAB_DIR/staging.XXXXXX")
    trap 'rm -rf "$staging"' EXIT
    for file in "$@"; do
        strip -o "$staging/${file##*/}" "$file"
    done
    chmod -R u=rwx,go=rx "$staging"
    tar -c -C "$staging" --owner=0 --group=0 . |
        ssh_to root "$k" "rm -rf $directory/* && tar -xm -C $directory"
)

install_preloads() {
    put_stripped "$1" /usr/local/lib "$BUILD"/tests/preload/*.so
}

# libfabric is slow to start under emulation, and every -t would climb it. A test that wants it
# gives uetdiag --env LD_LIBRARY_PATH=/run/lab/libfabric.
hide_libfabric() {
    # shellcheck disable=SC2016 # for the guest's shell
    ssh_to root "$1" 'library=/usr/lib/x86_64-linux-gnu/libfabric.so.1
        [ ! -f $library ] || { mkdir -p /run/lab/libfabric &&
            ln -sf /run/lab/pristine$library /run/lab/libfabric && mount --bind /dev/null $library; }' </dev/null
}

install_on_guest() {
    install_preloads "$1"
    hide_libfabric "$1"
    if (($1 == 1)); then put_stripped 1 /usr/local/bin "$BUILD"/uetdiag{,-agent}; fi
}

lab_install() {
    local program
    for program in "$BUILD"/uetdiag{,-agent}; do
        [[ -x $program ]] || die "$program is not built; run make"
    done
    on_every_guest install_on_guest
}

reset_guest() {
    ssh_to root "$1" /opt/lab/reset
}

use_rxe() {
    ssh_to root "$1" /opt/lab/device rxe0 rxe eth1
}

use_siw() {
    ssh_to root "$1" 'cat >/run/lab/siw.ko && /opt/lab/device siw0 siw eth1' <"$siw_module"
}
