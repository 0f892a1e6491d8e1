/* One line a check, in the order of the report. X(foo) names `const struct check foo_check`. */
#ifndef CHECKS_LIST_H
#define CHECKS_LIST_H

// clang-format off
#define ALL_CHECKS(X) \
    /* Stack */ \
    X(pci_device) \
    X(kmod_installed) \
    X(kmod_loaded) \
    X(uverbs) \
    X(provider) \
    X(tools) \
    X(device_present) \
    X(memlock) \
    /* Port */ \
    X(port_active) \
    X(link_rate) \
    X(pcie_link) \
    X(gid) \
    X(netdev_config) \
    X(qos) \
    X(counters) \
    X(dmesg) \
    X(atomics) \
    /* Information */ \
    X(driver_version) \
    X(firmware) \
    X(rdma_core_version) \
    X(environment) \
    /* eRDMA */ \
    X(install_mode) \
    X(cc_algorithm) \
    X(go_back_n) \
    /* UET */ \
    X(uet_device) \
    X(uet_stack) \
    X(uet_privilege) \
    X(uet_environment) \
    X(uet_mtu) \
    /* Between hosts */ \
    X(consistency) \
    /* Physical */ \
    X(neighbour) \
    X(cable) \
    /* HPC */ \
    X(delay_ack) \
    X(reserved_ports) \
    X(dapl1) \
    X(dapl2) \
    X(numa) \
    X(cpu_governor) \
    X(gpudirect) \
    /* Site */ \
    X(site)
// clang-format on

#endif
