/* Facts as JSON. */
#include "core/model/facts.h"
#include "core/model/variables.h"

#include <errno.h>

/* Counters are most of a host's facts, so they go as one object and not as a list of them. */
static json_t *encode_counters(const struct codec *codec, const void *value)
{
    const struct counter_list *counters = value;
    json_t *object = json_object();

    FOR_EACH (counter, counters)
        json_object_set_new(object, counter->name, codec_encode(codec->inner, &counter->value));
    json_object_del(object, "absent"); /* it would read as the absence of them all */
    return object;
}

static int decode_counters(const struct codec *codec, const json_t *json, void *value,
                           struct arena *arena, struct error *error)
{
    struct counter_list *counters = value;
    const char *name = NULL;
    json_t *member = NULL;

    if (!json_is_object(json))
        return FAIL_WITH(error, EINVAL, "expected an object");
    counters->capacity = json_object_size(json);
    counters->items = ARENA_ARRAY(arena, struct counter, counters->capacity);
    json_object_foreach ((json_t *)json, name, member) {
        struct counter *counter = LIST_ADD(arena, counters);

        counter->name = arena_strdup(arena, name);
        if (codec_decode(codec->inner, member, &counter->value, arena, error) < 0) {
            error_prefix(error, "%.64s", name);
            return -EINVAL;
        }
    }
    return 0;
}

static const struct codec counter_list_codec = {
    .methods = &(const struct codec_methods){encode_counters, decode_counters},
    .bytes = sizeof(struct counter_list),
    .inner = &codec_fact_u64_as_text};
static CODEC_FACT(fact_counters_codec, struct fact_counters, counter_list_codec);

#define OWNER struct named_text
static CODEC_STRUCT(named_text_codec, CODEC_FIELD(name), CODEC_FIELD(value));
#undef OWNER
static CODEC_LIST(named_text_list_codec, struct named_text_list, named_text_codec);
static CODEC_FACT(fact_named_texts_codec, struct fact_named_texts, named_text_list_codec);
static CODEC_FACT(fact_variables_codec, struct fact_named_texts, variable_list_codec);

#define OWNER struct identity
static CODEC_STRUCT(identity_codec, CODEC_OPTIONAL(from_sysroot), CODEC_OPTIONAL(collected_unix_ms),
                    CODEC_FIELD(uptime_ms), CODEC_FIELD(hostname), CODEC_FIELD(boot_id),
                    CODEC_FIELD(kernel_release), CODEC_FIELD(kernel_version), CODEC_FIELD(machine),
                    CODEC_FIELD(os_id), CODEC_FIELD(os_name), CODEC_OPTIONAL(kubernetes_node),
                    CODEC_FIELD(in_container), CODEC_FIELD(cpus), CODEC_FIELD(cpu_count),
                    CODEC_FIELD(numa_nodes), CODEC_FIELD(governors), CODEC_FIELD(uid),
                    CODEC_FIELD(user), CODEC_FIELD(capabilities), CODEC_FIELD(maker),
                    CODEC_FIELD(product), CODEC_FIELD(serial));
#undef OWNER

#define OWNER struct kernel_module
static CODEC_STRUCT(kernel_module_codec, CODEC_FIELD(name), CODEC_FIELD(installed),
                    CODEC_FIELD(loaded), CODEC_OPTIONAL(built_in), CODEC_OPTIONAL(path),
                    CODEC_OPTIONAL(version), CODEC_OPTIONAL(srcversion),
                    CODEC_OPTIONAL(out_of_tree), CODEC_OPTIONAL(other_kernels),
                    CODEC_OPTIONAL_AS(parameters, named_text_list_codec));
#undef OWNER
static CODEC_LIST(kernel_module_list_codec, struct kernel_module_list, kernel_module_codec);

#define OWNER struct process_limits
static CODEC_STRUCT(process_limits_codec, CODEC_OPTIONAL(name), CODEC_OPTIONAL(pid),
                    CODEC_FIELD(memlock_bytes), CODEC_FIELD(memlock_hard_bytes), CODEC_FIELD(uid),
                    CODEC_FIELD(ipc_lock), CODEC_FIELD(own_network));
#undef OWNER
static CODEC_LIST(process_limits_list_codec, struct process_limits_list, process_limits_codec);

#define OWNER struct job_file
static CODEC_STRUCT(job_file_codec, CODEC_FIELD(path),
                    CODEC_FIELD_AS(variables, variable_list_codec));
#undef OWNER
static CODEC_LIST(job_file_list_codec, struct job_file_list, job_file_codec);

#define OWNER struct host_settings
static CODEC_STRUCT(host_settings_codec, CODEC_OPTIONAL(slingshot), CODEC_FIELD(cm_node),
                    CODEC_FIELD(cma_total_kib), CODEC_FIELD(cma_free_kib),
                    CODEC_FIELD(numa_balancing), CODEC_FIELD(nvidia_is_open),
                    CODEC_OPTIONAL(data_direct), CODEC_OPTIONAL(has_libfabric));
#undef OWNER

#define OWNER struct log_line
static CODEC_STRUCT(log_line_codec, CODEC_OPTIONAL(sequence), CODEC_FIELD(uptime_us),
                    CODEC_FIELD(level), CODEC_FIELD(text));
#undef OWNER
static CODEC_LIST(log_line_list_codec, struct log_line_list, log_line_codec);

#define OWNER struct kernel_log
static CODEC_STRUCT(kernel_log_codec, CODEC_FIELD_AS(lines, log_line_list_codec),
                    CODEC_OPTIONAL(next_sequence), CODEC_FIELD(newest_us), CODEC_OPTIONAL(dropped),
                    CODEC_OPTIONAL(overrun));
#undef OWNER
static CODEC_FACT(fact_kernel_log_codec, struct fact_kernel_log, kernel_log_codec);

static const char *const run_outcome_names[RUN_OUTCOME_COUNT] = {[RUN_EXITED] = "exited",
                                                                 [RUN_SIGNALLED] = "signalled",
                                                                 [RUN_TIMED_OUT] = "timed out",
                                                                 [RUN_REFUSED] = "refused",
                                                                 [RUN_NOT_STARTED] = "not started"};
static CODEC_ENUM(run_outcome_codec, enum run_outcome, run_outcome_names);

#define OWNER struct program_run
static CODEC_STRUCT(program_run_codec, CODEC_FIELD(name), CODEC_OPTIONAL(path),
                    CODEC_FIELD_AS(outcome, run_outcome_codec), CODEC_FIELD(status),
                    CODEC_OPTIONAL(reason), CODEC_OPTIONAL(output), CODEC_OPTIONAL(errors),
                    CODEC_OPTIONAL(truncated));
#undef OWNER
CODEC_LIST_FACT(fact_program_runs_codec, struct fact_program_runs, program_run_codec);

#define OWNER struct dapl_version
static CODEC_STRUCT(dapl_version_codec, CODEC_FIELD(library), CODEC_FIELD(config),
                    CODEC_OPTIONAL(entries));
#undef OWNER

#define OWNER struct dapl
static CODEC_STRUCT(dapl_codec, CODEC_OPTIONAL_AS(v1, dapl_version_codec),
                    CODEC_OPTIONAL_AS(v2, dapl_version_codec),
                    CODEC_FIELD_AS(dtest, fact_program_runs_codec));
#undef OWNER

static const char *const pci_role_names[PCI_ROLE_COUNT] = {
    [PCI_ROLE_BRIDGE] = "bridge", [PCI_ROLE_NETWORK] = "network", [PCI_ROLE_GPU] = "gpu"};
static CODEC_ENUM(pci_role_codec, enum pci_role, pci_role_names);

#define OWNER struct pci_link
static CODEC_STRUCT(pci_link_codec, CODEC_FIELD(speed_gts), CODEC_FIELD(width));
#undef OWNER

#define OWNER struct pci_function
static CODEC_STRUCT(pci_function_codec, CODEC_FIELD(address), CODEC_OPTIONAL(parent),
                    CODEC_OPTIONAL(root), CODEC_FIELD_AS(role, pci_role_codec),
                    CODEC_OPTIONAL(vendor), CODEC_OPTIONAL(device), CODEC_OPTIONAL(class_code),
                    CODEC_FIELD(driver), CODEC_OPTIONAL(rdma_module), CODEC_OPTIONAL(rdma_optional),
                    CODEC_OPTIONAL(virtual_function), CODEC_OPTIONAL(physical_function),
                    CODEC_OPTIONAL(virtual_functions), CODEC_OPTIONAL(netdev),
                    CODEC_OPTIONAL_AS(link, pci_link_codec),
                    CODEC_OPTIONAL_AS(link_max, pci_link_codec), CODEC_FIELD(numa_node),
                    CODEC_FIELD(local_cpus), CODEC_FIELD(slot), CODEC_FIELD(iommu_domain),
                    CODEC_FIELD(acs_control), CODEC_FIELD_AS(aer, fact_counters_codec));
#undef OWNER
static CODEC_LIST(pci_function_list_codec, struct pci_function_list, pci_function_codec);
static CODEC_ENUM(bus_presence_codec, enum presence, presence_names);

#define OWNER struct pci_facts
static CODEC_STRUCT(pci_fields_codec, CODEC_OPTIONAL_AS(bus, bus_presence_codec),
                    CODEC_OPTIONAL_AS(functions, pci_function_list_codec));
#undef OWNER

/* Callers walk from a function to the root, so a saved file must not hold a loop of bridges. */
static int decode_pci(const struct codec *codec, const json_t *json, void *value,
                      struct arena *arena, struct error *error)
{
    struct pci_facts *pci = value;

    if (codec_decode(codec->inner, json, value, arena, error) < 0)
        return -EINVAL;
    INDEX_EXTEND(arena, &pci->by_address, &pci->functions, address);
    FOR_EACH (function, &pci->functions) {
        size_t hops = 0;

        for (const struct pci_function *hop = function; hop; hop = pci_find(pci, hop->parent)) {
            if (++hops > pci->functions.count)
                return FAIL_WITH(error, EINVAL, "the bridges above %.32s form a loop",
                                 function->address);
        }
    }
    return 0;
}

static json_t *encode_inner(const struct codec *codec, const void *value)
{
    return codec_encode(codec->inner, value);
}

static const struct codec pci_facts_codec = {
    .methods = &(const struct codec_methods){encode_inner, decode_pci},
    .bytes = sizeof(struct pci_facts),
    .inner = &pci_fields_codec};

static CODEC_ENUM(gid_type_codec, enum gid_type, gid_type_names);

#define OWNER struct gid_entry
static CODEC_STRUCT(gid_entry_codec, CODEC_FIELD(index), CODEC_FIELD_AS(gid, gid_codec),
                    CODEC_FIELD_AS(type, gid_type_codec), CODEC_OPTIONAL(netdev));
#undef OWNER
static CODEC_LIST_FACT(fact_gids_codec, struct fact_gids, gid_entry_codec);

#define OWNER struct pkey_entry
static CODEC_STRUCT(pkey_entry_codec, CODEC_FIELD(index), CODEC_FIELD(key));
#undef OWNER
static CODEC_LIST_FACT(fact_pkeys_codec, struct fact_pkeys, pkey_entry_codec);

#define OWNER struct rdma_port
static CODEC_STRUCT(rdma_port_codec, CODEC_FIELD(number), CODEC_FIELD(state),
                    CODEC_FIELD(phys_state), CODEC_FIELD(rate), CODEC_FIELD(link_layer),
                    CODEC_FIELD(lid), CODEC_FIELD(sm_lid), CODEC_FIELD(active_mtu_bytes),
                    CODEC_FIELD(max_message_bytes), CODEC_OPTIONAL(netdev),
                    CODEC_FIELD_AS(gids, fact_gids_codec), CODEC_FIELD_AS(pkeys, fact_pkeys_codec),
                    CODEC_FIELD_AS(counters, fact_counters_codec),
                    CODEC_FIELD_AS(hw_counters, fact_counters_codec));
#undef OWNER
static CODEC_LIST(rdma_port_list_codec, struct rdma_port_list, rdma_port_codec);

#define OWNER struct verbs_view
static CODEC_STRUCT(verbs_view_codec, CODEC_FIELD(listed), CODEC_OPTIONAL(warning),
                    CODEC_FIELD(open_errno), CODEC_FIELD(atomic_cap), CODEC_FIELD(vendor_id),
                    CODEC_FIELD(vendor_part_id), CODEC_FIELD(firmware));
#undef OWNER

#define OWNER struct erdma_view
static CODEC_STRUCT(erdma_view_codec, CODEC_FIELD(cc_algorithm), CODEC_FIELD(attr_mask),
                    CODEC_FIELD(delayed_ack_count), CODEC_FIELD(driver_version));
#undef OWNER

#define OWNER struct rdma_device
static CODEC_STRUCT(rdma_device_codec, CODEC_FIELD(name), CODEC_OPTIONAL(driver),
                    CODEC_OPTIONAL(pci_address), CODEC_OPTIONAL(parent), CODEC_FIELD(node_type),
                    CODEC_FIELD(node_guid), CODEC_FIELD(sys_image_guid), CODEC_OPTIONAL(sub_type),
                    CODEC_OPTIONAL(subfunction), CODEC_OPTIONAL(manages_switch),
                    CODEC_FIELD(node_desc), CODEC_FIELD(firmware), CODEC_FIELD(board_id),
                    CODEC_FIELD(hca_type), CODEC_FIELD(serial), CODEC_FIELD(part_number),
                    CODEC_FIELD(protocol), CODEC_FIELD(uverbs), CODEC_FIELD(uverbs_node),
                    CODEC_OPTIONAL(uverbs_node_mode), CODEC_OPTIONAL_AS(verbs, verbs_view_codec),
                    CODEC_OPTIONAL_AS(erdma, erdma_view_codec),
                    CODEC_FIELD_AS(hw_counters, fact_counters_codec),
                    CODEC_FIELD_AS(ports, rdma_port_list_codec));
#undef OWNER
static CODEC_LIST_FACT(fact_rdma_devices_codec, struct fact_rdma_devices, rdma_device_codec);

#define OWNER struct verbs_library
static CODEC_STRUCT(verbs_library_codec, CODEC_FIELD(loaded), CODEC_OPTIONAL(error),
                    CODEC_FIELD(path), CODEC_FIELD(version), CODEC_FIELD(cm_present),
                    CODEC_FIELD(providers));
#undef OWNER

static CODEC_LIST_FACT(fact_prefixes_codec, struct fact_prefixes, ip_prefix_codec);

#define OWNER struct arp_settings
static CODEC_STRUCT(arp_settings_codec, CODEC_FIELD(ignore), CODEC_FIELD(announce),
                    CODEC_FIELD(filter), CODEC_OPTIONAL(rp_filter));
#undef OWNER

#define OWNER struct dscp_mapping
static CODEC_STRUCT(dscp_mapping_codec, CODEC_FIELD(dscp), CODEC_FIELD(priority));
#undef OWNER
static CODEC_LIST_FACT(fact_dscp_map_codec, struct fact_dscp_map, dscp_mapping_codec);

#define OWNER struct link_qos
static CODEC_STRUCT(link_qos_codec, CODEC_FIELD(pfc_priorities),
                    CODEC_FIELD_AS(dscp_map, fact_dscp_map_codec), CODEC_FIELD(pause_rx),
                    CODEC_FIELD(pause_tx));
#undef OWNER

#define OWNER struct link_fec
static CODEC_STRUCT(link_fec_codec, CODEC_FIELD(mode), CODEC_FIELD(corrected_blocks),
                    CODEC_FIELD(uncorrectable_blocks));
#undef OWNER

#define OWNER struct neighbour
static CODEC_STRUCT(neighbour_codec, CODEC_OPTIONAL(system_name), CODEC_OPTIONAL(chassis_id),
                    CODEC_OPTIONAL(port_id), CODEC_OPTIONAL(port_description));
#undef OWNER
static CODEC_FACT(fact_neighbour_codec, struct fact_neighbour, neighbour_codec);

#define OWNER struct transceiver
static CODEC_STRUCT(transceiver_codec, CODEC_FIELD(vendor), CODEC_FIELD(part_number),
                    CODEC_FIELD(serial));
#undef OWNER
static CODEC_FACT(fact_transceiver_codec, struct fact_transceiver, transceiver_codec);

#define OWNER struct qdisc
static CODEC_STRUCT(qdisc_codec, CODEC_FIELD(kind), CODEC_FIELD(parent));
#undef OWNER
static CODEC_LIST(qdisc_list_codec, struct qdisc_list, qdisc_codec);

#define OWNER struct netdev
static CODEC_STRUCT(netdev_codec, CODEC_FIELD(name), CODEC_OPTIONAL(index), CODEC_OPTIONAL(kind),
                    CODEC_OPTIONAL(master), CODEC_OPTIONAL(lower), CODEC_OPTIONAL(pci_address),
                    CODEC_OPTIONAL(vlan_id), CODEC_FIELD(mac), CODEC_FIELD(up),
                    CODEC_FIELD(carrier), CODEC_FIELD(operstate), CODEC_FIELD(mtu),
                    CODEC_FIELD(carrier_changes), CODEC_FIELD_AS(addresses, fact_prefixes_codec),
                    CODEC_OPTIONAL_AS(qdiscs, qdisc_list_codec), CODEC_OPTIONAL(carries_rdma),
                    CODEC_OPTIONAL(switch_port), CODEC_OPTIONAL(bond_mode), CODEC_OPTIONAL(standby),
                    CODEC_FIELD(speed_mbps), CODEC_OPTIONAL_AS(arp, arp_settings_codec),
                    CODEC_FIELD_AS(statistics, fact_counters_codec),
                    CODEC_OPTIONAL_AS(qos, link_qos_codec), CODEC_OPTIONAL_AS(fec, link_fec_codec),
                    CODEC_FIELD_AS(neighbour, fact_neighbour_codec),
                    CODEC_FIELD_AS(transceiver, fact_transceiver_codec));
#undef OWNER
static CODEC_LIST_FACT(fact_netdevs_codec, struct fact_netdevs, netdev_codec);

#define OWNER struct route
static CODEC_STRUCT(route_codec, CODEC_FIELD_AS(destination, ip_prefix_codec),
                    CODEC_OPTIONAL_AS(gateway, ip_address_codec), CODEC_OPTIONAL(netdev),
                    CODEC_FIELD(table), CODEC_OPTIONAL(metric), CODEC_OPTIONAL(rejects),
                    CODEC_OPTIONAL(throws));
#undef OWNER
static CODEC_LIST_FACT(fact_routes_codec, struct fact_routes, route_codec);

#define OWNER struct route_rule
static CODEC_STRUCT(route_rule_codec, CODEC_OPTIONAL_AS(from, ip_prefix_codec),
                    CODEC_OPTIONAL_AS(to, ip_prefix_codec), CODEC_OPTIONAL(out_netdev),
                    CODEC_OPTIONAL(table), CODEC_OPTIONAL(by_vrf), CODEC_OPTIONAL(rejects));
#undef OWNER
static CODEC_LIST_FACT(fact_route_rules_codec, struct fact_route_rules, route_rule_codec);

#define OWNER struct static_neighbour
static CODEC_STRUCT(static_neighbour_codec, CODEC_FIELD_AS(address, ip_address_codec),
                    CODEC_FIELD(mac), CODEC_FIELD(netdev));
#undef OWNER
static CODEC_LIST(static_neighbour_list_codec, struct static_neighbour_list,
                  static_neighbour_codec);

#define OWNER struct net_facts
static CODEC_STRUCT(net_facts_codec, CODEC_FIELD_AS(netdevs, fact_netdevs_codec),
                    CODEC_OPTIONAL_AS(arp_all, arp_settings_codec),
                    CODEC_FIELD_AS(routes, fact_routes_codec),
                    CODEC_FIELD_AS(rules, fact_route_rules_codec),
                    CODEC_OPTIONAL_AS(static_neighbours, static_neighbour_list_codec),
                    CODEC_FIELD(reserved_ports), CODEC_FIELD(local_port_range));
#undef OWNER

#define OWNER struct uet_link
static CODEC_STRUCT(uet_link_codec, CODEC_FIELD(netdev), CODEC_FIELD(xdp_program),
                    CODEC_FIELD(rx_queues));
#undef OWNER
static CODEC_LIST(uet_link_list_codec, struct uet_link_list, uet_link_codec);

#define OWNER struct uet_facts
static CODEC_STRUCT(uet_facts_codec, CODEC_FIELD(provider), CODEC_OPTIONAL(provider_on_path),
                    CODEC_OPTIONAL(provider_error), CODEC_OPTIONAL(bin_dir),
                    CODEC_FIELD_AS(programs, fact_named_texts_codec), CODEC_FIELD(running),
                    CODEC_FIELD(port_taken), CODEC_FIELD(ipv6),
                    CODEC_OPTIONAL_AS(links, uet_link_list_codec));
#undef OWNER

#define OWNER struct facts
static CODEC_STRUCT(
    facts_fields_codec, CODEC_OPTIONAL_AS(identity, identity_codec),
    CODEC_OPTIONAL_AS(modules, kernel_module_list_codec), CODEC_OPTIONAL_AS(pci, pci_facts_codec),
    CODEC_FIELD_AS(devices, fact_rdma_devices_codec), CODEC_OPTIONAL_AS(verbs, verbs_library_codec),
    CODEC_OPTIONAL_AS(net, net_facts_codec), CODEC_FIELD_AS(log, fact_kernel_log_codec),
    CODEC_OPTIONAL_AS(process, process_limits_codec),
    CODEC_OPTIONAL_AS(services, process_limits_list_codec),
    CODEC_FIELD_AS(environment, fact_variables_codec),
    CODEC_FIELD_AS(tools, fact_named_texts_codec),
    CODEC_OPTIONAL_AS(job_files, job_file_list_codec),
    CODEC_OPTIONAL_AS(settings, host_settings_codec), CODEC_OPTIONAL_AS(dapl, dapl_codec),
    CODEC_OPTIONAL_AS(uet, uet_facts_codec), CODEC_FIELD_AS(firewall, fact_program_runs_codec),
    CODEC_OPTIONAL_AS(job, job_facts_codec), CODEC_FIELD_AS(site_checks, fact_program_runs_codec));
#undef OWNER

static int decode_facts(const struct codec *codec, const json_t *json, void *value,
                        struct arena *arena, struct error *error)
{
    const int status = codec_decode(codec->inner, json, value, arena, error);

    if (status == 0)
        facts_make_index(arena, value);
    return status;
}

const struct codec facts_codec = {.methods =
                                      &(const struct codec_methods){encode_inner, decode_facts},
                                  .bytes = sizeof(struct facts),
                                  .inner = &facts_fields_codec};
CODEC_POINTER(facts_pointer_codec, facts_codec);

static const char *const collect_scope_names[COLLECT_SCOPE_COUNT] = {
    [COLLECT_ALL] = "all",
    [COLLECT_PLAN] = "plan",
    [COLLECT_COUNTERS] = "counters",
    [COLLECT_FIREWALL] = "firewall"};
static CODEC_ENUM(collect_scope_codec, enum collect_scope, collect_scope_names);

#define OWNER struct collect_request
CODEC_STRUCT(collect_request_codec, CODEC_OPTIONAL_AS(scope, collect_scope_codec),
             CODEC_OPTIONAL(sysroot), CODEC_OPTIONAL(pid), CODEC_OPTIONAL(checks_dir),
             CODEC_OPTIONAL(check_limit_s), CODEC_OPTIONAL(bin_dir), CODEC_OPTIONAL(run_dtest),
             CODEC_OPTIONAL(every_pkey), CODEC_OPTIONAL(labels), CODEC_OPTIONAL(plans_traffic),
             CODEC_OPTIONAL(log_from_sequence), CODEC_OPTIONAL(job));
#undef OWNER
