# Saved runs of any size, with made-up figures. It needs tree.bash, and a $TREE to give each host.

# made_up_run FILE HOSTS TEST...: hosts n001... with a table for each latency test, at about 2 us.
# From 16 hosts on, n007 is five times as slow and n003 -> n012 has failed.
made_up_run() {
    uetdiag --sysroot "$TREE" --save "$1.seed" >/dev/null || (($? == 2)) || return
    jq --compact-output --argjson count "$2" --args '
        def name: "n" + ("00\(.)" | .[-3:]);
        def endpoint: {host: name, device: "mlx5_0", port: 1, gid_index: 3, fabric: "RoCE",
            address: "10.0.\(. / 256 | floor).\(. % 256)", netdev: "eth0", link_gbps: 400,
            chosen_by: "it shares a subnet with the peer"};
        def figures($p50): {result: "PASS", iterations: 10000, elapsed_ns: 40000000,
            latency_us: {min: ($p50 * 0.75), $p50, mean: ($p50 * 1.125), p99: ($p50 * 2),
                p999: ($p50 * 3), max: ($p50 * 4)},
            distribution: "40 900 6100 1800 610 250 110 60 30 45 30 12 4 6 2 1",
            method: {mtu_bytes: 4096, inline_bytes: 2, qps: 1, depth: 1, warmup_iterations: 1000}};
        def failure: {result: "FAIL",
            error: {stage: "run", message: "no answer came", host: "n003", status: 12}};
        [range(1; $count + 1) | endpoint] as $ends | ($count >= 16) as $faulty
        | .saved.hosts[0] as $host
        | .saved += {mode: "matrix",
            hosts: [$ends[] | $host + {name: .host, argument: .host}]}
        | .cells = [$ARGS.positional[] as $test | range($count) as $from | range($count) as $to
            | ($faulty and ($from == 6) != ($to == 6)) as $slow
            | (2 + ($from * 7 + $to * 13) % 16 / 128) as $p50
            | {$test, size: 2, from: $ends[$from], to: $ends[$to], started: "2026-01-31T12:00:00.000Z"}
            + if $faulty and $from == 2 and $to == 11 then failure
              elif $slow then figures($p50 * 5) + {alone: figures($p50 * 5)}
              else figures($p50) end]' "${@:3}" <"$1.seed" >"$1"
}
