#!/usr/bin/env bats
# Two QLE7340 cards at 4X QDR read at 14.3 of 32 Gb/s. The hosts are built trees, and the cells are
# written here: no such card is at hand.

load helpers
load tree

# load_pair BUS: judges a saved run of two such hosts, whose cards report this bus.
load_pair() {
    new_tree
    add_pci 0x1077 0x7322 0x0c0600 ib_qib
    rm "$PCI"/*_link_* "$BRIDGE"/*_link_*
    load_modules ib_qib
    add_device "$PCI" qib0
    put "$DEVICE" localbus_info "$1" hca_type InfiniPath_QLE7340
    add_ib_port 1
    put "$PORT" rate '40 Gb/sec (4X QDR)'
    put "$TREE/proc/sys/kernel" version '#1 SMP PREEMPT_RT'
    put "$TREE/sys/devices/system/cpu/cpu0/cpufreq" scaling_governor powersave
    uetdiag --sysroot "$TREE" -D port-active --save "$BATS_TEST_TMPDIR/one.json" >/dev/null
    jq 'def port: {host: ., device: "qib0", port: 1, gid_index: 0, fabric: "InfiniBand", link_gbps: 32};
        def figures: {iterations: 27000, bandwidth_gbps: 14.3, msg_rate_mpps: 0.027, method: {qps: 4}};
        .saved.mode = "matrix" | .saved.criteria = {}
        | .saved.hosts |= [.[0] + ({name: "a", argument: "a"}, {name: "b", argument: "b"})]
        | .cells = [(["a", "b"], ["b", "a"]) | figures + {test: "read_bw", size: 65536,
            result: "PASS", from: (.[0] | port), to: (.[1] | port), alone: figures}]' \
        "$BATS_TEST_TMPDIR/one.json" >"$BATS_TEST_TMPDIR/pair.json"
    run --separate-stderr uetdiag --load "$BATS_TEST_TMPDIR/pair.json" --json
    assert_status 2
    assert_finding low-bandwidth a b
    output=$(jq --raw-output '.findings[0] | .summary, .evidence[], .fix' <<<"$output")
}

@test "on a slow bus, the figure is said to sit at the PCIe ceiling" {
    load_pair PCIe,2500MHz,x8
    assert_output_has "14.3 Gb/s"
    assert_output_has "32 Gb/s"
    assert_output_has "Gen1 x8"
    assert_output_has "sits at the PCIe ceiling"
}

@test "on a fast bus it sits at neither ceiling, and the kernel and the governor are suspected" {
    load_pair PCIe,5000MHz,x8
    assert_output_has "Gen2 x8"
    assert_output_has "sits at no ceiling"
    assert_output_has "PREEMPT_RT"
    assert_output_has "power-saving CPU governor"
}
