# What the benches on namespace hosts share.
# shellcheck disable=SC2034 # they read the variables

uetdiag=${BUILD:?}/uetdiag
work=$(mktemp -d -p /run)

# Of every process that the cluster has or had: the coordinator, sshd and the agents.
cpu_ticks() {
    { cat /proc/[0-9]*/stat 2>/dev/null || true; } |
        awk '{ sub(/.*\) /, ""); sum += $12 + $13 + $14 + $15 } END { print sum }'
}

# timed COMMAND...: sets wall_s, cpu_s, and the command's own peak_kib and own_cpu_s. Hosts with no
# RDMA fail -d, so any status will do.
timed() {
    local before
    before=$(cpu_ticks)
    /usr/bin/time -q -o "$work/time" -f '%e %M %U %S' "$@" >"$work/out" 2>"$work/err" || true
    read -r wall_s peak_kib own_cpu_s < <(awk '{ print $1, $2, $3 + $4 }' "$work/time")
    cpu_s=$(awk -v ticks=$(($(cpu_ticks) - before)) -v hz="$(getconf CLK_TCK)" \
        'BEGIN { print ticks / hz }')
}

# expect FILTER: of the last report.
expect() {
    jq --null-input --exit-status "input | ($1)" "$work/out" >/dev/null && return
    echo "not true: $1" >&2
    jq --compact-output '.findings[] | [.result, .cause, .summary]' "$work/out" >&2
    return 1
}
