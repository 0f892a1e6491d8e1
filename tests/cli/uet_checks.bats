#!/usr/bin/env bats
# Both generations of UET device, read from built trees and with no verbs provider.

load helpers
load tree

setup() {
    new_tree
}

# The kernel-native reference device: its counters belong to the device, and it has no netdev.
add_uet_ref() {
    add_pci 0x14e4 0x4242 0x028000 uet_ref
    load_modules uet_ref
    add_device "$PCI" "$1"
    put "$DEVICE" node_type '7: unspecified' node_desc 'UET reference device'
    put "$DEVICE/hw_counters" tx_errors 0 cq_overruns 0 tx_frames 9 progress_alive 1 \
        cfg_tx_timeout_ms 5 cfg_max_tx_retries 5
    add_port 1 Ethernet '100 Gb/sec (4X EDR)'
    set_gid 0 "$(ipv4_gid 10.0.0.1)" 'UET IP'
}

@test "uprot is known under any name, and needs MTU 1108 whatever it advertises" {
    add_software uprot fast0 eth1 10.0.0.1
    diagnose 0
    assert_row uet-device fast0/1 PASS
    assert_row uet-mtu fast0/1 PASS
    assert_output_lacks RoCE
    put "$NETDEV" mtu 4096
    diagnose 0
    assert_row uet-mtu fast0/1 PASS
    put "$NETDEV" mtu 1107
    diagnose 2
    assert_findings 'FAIL mtu-mismatch'
    assert_json '.findings[0].fix | contains("ip link set dev eth1 mtu 1128")'
}

@test "soft-RoCE is no UET device, whatever it is called" {
    add_software rxe uprot0 eth1 10.0.0.1
    diagnose 0
    assert_json '[.checks[] | select(.check | startswith("uet"))]' '[]'
    diagnose 0 -D uet-device
    assert_row uet-device '' SKIP
}

@test "a kernel-native device is known by its GID type, and its settings are not errors" {
    add_uet_ref nic7
    diagnose 0 --save "$BATS_TEST_TMPDIR/before.json"
    assert_findings
    assert_row uet-device nic7/1 PASS
    assert_row counters nic7/1 PASS
    assert_output_lacks RoCE
    assert_output_lacks PFC
    put "$DEVICE/hw_counters" cq_overruns 3 tx_frames 99
    diagnose 2 --baseline "$BATS_TEST_TMPDIR/before.json"
    assert_findings 'FAIL link-errors'
    put "$DEVICE/hw_counters" progress_alive 0
    diagnose 2 -D uet-device
    assert_findings 'FAIL kernel-fault'
}

@test "a module with no link is told to add one" {
    load_modules ib_core rdma_uprot
    mkdir "$TREE/sys/class/infiniband"
    diagnose 2 -D uet-device
    assert_findings 'FAIL no-device'
    assert_json '.findings[0].fix | contains("uprot")'
}
