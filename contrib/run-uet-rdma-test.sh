#!/bin/bash
# Builds the UET stack on two hosts, adds the device, and runs one test from the client to the server.
# It takes the flags of the UET developers' script of this name, and leaves the work to uetdiag.
#
# Usage: run-uet-rdma-test.sh [FLAG...] [-- UETDIAG-FLAG...]
#
#   --app pingpong|rma       the program (pingpong)
#   --rma-test NAME          rma, rma_ex or rma_ex64 (rma_ex64)
#   --size N, --iters N      bytes in a message, and how many (64, 10000)
#   --gid-idx N              the GID (1)
#   --pds pds|sng            UET_PDS (pds)
#   --no-events              poll for completions
#   --new-send               the ping-pong posts with the ibv_wr_* calls
#   --build make|clean|none  build what has changed, everything, or nothing (make)
#   --rdma-dev NAME          the device (uprot0)
#   --ifname IF              its interface
#   --reload                 first delete the device and unload its module
#   --server-ssh LOGIN, --client-ssh LOGIN
#   --client-peer ADDRESS    the server's data address, which the client dials
#   --server-peer ADDRESS    the client's data address
#   --remote-dir DIR         the rdma-core fork, on both hosts
#   --uet-ref-prov-dir DIR   uet-ref-prov, on both hosts (../uet-ref-prov)
#   --settle-delay SECONDS   wait for a file sync before building (5)
#   --server-delay SECONDS   time for the server to start (2); the client starts once it listens
#   --config FILE            default: ./uet.conf, or else ~/.config/uetdiag/uet.conf
#
# What no flag gives comes from that file, and then from the defaults above. Start from uet.conf in
# uetdiag's examples. Of the file's hosts the first is the server; its builds and tests are not used.
#
# Exit: 0 passed, 1 a build failed, 2 the test failed, 3 bad usage or no login, 4 no device.
set -uo pipefail

refuse() {
    echo "${0##*/}: $*" >&2
    exit 3
}

declare -A given=()
switches=()
while (($#)); do
    case $1 in
    -h | --help)
        sed -n '2,/^set /s/^# \?//p' "$0"
        exit 0
        ;;
    --no-events | --reload) switches+=("$1") ;;
    --new-send) switches+=(--post wr) ;;
    --app | --rma-test | --size | --iters | --gid-idx | --pds | --build | --rdma-dev | --ifname | \
        --server-ssh | --client-ssh | --server-peer | --client-peer | --remote-dir | \
        --uet-ref-prov-dir | --settle-delay | --server-delay | --config)
        [[ ${2-} && $2 != --* ]] || refuse "$1 needs a value"
        given[${1#--}]=$2
        shift
        ;;
    --?*=*)
        set -- "${1%%=*}" "${1#*=}" "${@:2}"
        continue
        ;;
    --)
        shift
        break
        ;;
    *) refuse "unknown option '$1'; see --help" ;;
    esac
    shift
done

config=${given[config]-}
for file in uet.conf "${XDG_CONFIG_HOME:-${HOME-}/.config}/uetdiag/uet.conf"; do
    [[ $config || ! -e $file ]] || config=$file
done
[[ -z $config || (-f $config && -r $config) ]] || refuse "cannot read the file $config"

# in_config KEY: its values, a line each.
in_config() {
    sed -E -n -e '1s/^\xEF\xBB\xBF//' -e 's/(^|\s)#.*//' -e 's/\s+$//' \
        -e "s/^\s*-*${1//-/[-_]}\s*=\s*[\"']?(.*[^\"'])[\"']?$/\1/Ip" "${config:-/dev/null}"
}

arguments=(--config "${config:-/dev/null}" --sudo --pattern pairwise "${switches[@]}")

# pass OPTION FLAG [DEFAULT]: uetdiag's option takes the flag's value, the file's, or the default.
pass() {
    if [[ ${given[$2]-} || -z $(in_config "$1") ]]; then
        [[ ${given[$2]-${3-}} ]] || refuse "give --$2, or put '$1 = ...' in ${config:-uet.conf}"
        arguments+=("--$1=${given[$2]-$3}")
    fi
}

# pass_variable NAME FLAG DEFAULT
pass_variable() {
    if [[ ${given[$2]-} || $(in_config env) != *"$1="* ]]; then
        arguments+=(--env "$1=${given[$2]-$3}")
    fi
}

read -r -d '' -a hosts < <(in_config hosts | tr , ' ')

# host SIDE PLACE ADDRESS-FLAG: sets $host from the flags, and from that place in the file's hosts.
host() {
    local listed=${hosts[$2]-} address=
    [[ $listed != *=* ]] || address=${listed#*=}
    address=${given[$3]-$address}
    host=${given[$1-ssh]-${listed%%=*}}
    [[ $host && $host != @* && $host != *\[*[0-9]-[0-9]*\]* ]] ||
        refuse "give --$1-ssh, or put 'hosts = SERVER=ADDRESS CLIENT=ADDRESS' in ${config:-uet.conf}"
    host+=${address:+=$address}
}

# The first of a pair is the one that dials.
host client 1 server-peer
arguments+=("--hosts=$host")
host server 0 client-peer
arguments+=("--hosts=$host")

pass workdir remote-dir
pass netdev ifname
pass ensure-device rdma-dev uprot0
pass message-size size 64
pass iterations iters 10000
pass gid-index gid-idx 1
pass rma-test rma-test rma_ex64
pass link-type no-flag uprot
pass kmod no-flag providers/uprot/kmod/rdma_uprot.ko
pass bin-dir no-flag build/bin
pass_variable UET_PDS pds pds
pass_variable UET_REF_PROV_PATH uet-ref-prov-dir ../uet-ref-prov
pass_variable LD_LIBRARY_PATH no-flag build/lib

app=${given[app]-pingpong} build=${given[build]-make}
settle_s=${given[settle-delay]-5} server_s=${given[server-delay]-2}
[[ $app == pingpong || $app == rma ]] || refuse "--app is pingpong or rma, not '$app'"
[[ ${given[pds]-pds} =~ ^(pds|sng)$ ]] || refuse "--pds is pds or sng, not '${given[pds]}'"
for seconds in "$settle_s" "$server_s"; do
    [[ $seconds =~ ^[0-9]{1,5}(\.[0-9]+)?$ ]] || refuse "a delay is a number of seconds, not '$seconds'"
done
arguments+=("--perftests=ru_$app")
# uetdiag waits that long for the server to listen, and 5 s unless it is told more.
((10#${server_s%.*} < 5)) || arguments+=("--timeout=$server_s")

# shellcheck disable=SC2016 # the hosts' shells expand it
library='make -C "$UET_REF_PROV_PATH"' module='make -C providers/uprot/kmod'
case $build in
make) arguments+=(--prepare "$library" --prepare ./build.sh --prepare "$module") ;;
clean)
    arguments+=(--prepare "$library clean && $library" --prepare 'rm -rf build && ./build.sh'
        --prepare "$module clean && $module")
    ;;
none) arguments+=(--no-prepare) ;;
*) refuse "--build is make, clean or none, not '$build'" ;;
esac

# Beside an installed copy of this script, if it is not on PATH.
uetdiag=$(PATH=$PATH:$(dirname "$(realpath "$0")")/../../bin command -v uetdiag) ||
    refuse "uetdiag is not on PATH"
if [[ $build != none && $settle_s == *[1-9]* ]]; then
    echo "${0##*/}: waiting $settle_s s for the files to be synced" >&2
    sleep "$settle_s"
fi
exec "$uetdiag" "${arguments[@]}" "$@"
