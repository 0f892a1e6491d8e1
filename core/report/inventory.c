#include "core/report/inventory.h"

#include "core/report/selection.h"

#include <inttypes.h>
#include <stdlib.h>

static const char *stated(const char *text)
{
    return text && *text ? text : NULL;
}

static const char *count_text(struct arena *arena, uint64_t count)
{
    return count ? arena_printf(arena, "%" PRIu64, count) : NULL;
}

/* For those that are a fact as it stands. */
#define READER(name, expression)                                               \
    static const char *name(struct arena *arena, const struct port_view *view) \
    {                                                                          \
        (void)arena;                                                           \
        return stated(expression);                                             \
    }

READER(read_role, port_role_names[view->role])
READER(read_state, KNOWN(view->port->state) ? state_word(&view->port->state) : NULL)
READER(read_fabric, view->fabric == FABRIC_NONE ? NULL : fabric_names[view->fabric])
READER(read_model, view->device->hca_type.value)
READER(read_board, view->device->board_id.value)
READER(read_part_number, view->device->part_number.value)
READER(read_serial, view->device->serial.value)
READER(read_firmware, firmware_version(view->device))
READER(read_driver, view->device->driver)
READER(read_pci_address, view->pci_address)
READER(read_slot, facts_pci_slot(view->facts, view->device))
READER(read_netdev, view->netdev ? view->netdev->name : view->port->netdev)
READER(read_mtu, view->netdev ? count_text(arena, view->netdev->mtu.value) : NULL)
READER(read_rdma_mtu, count_text(arena, port_mtu_bytes(view)))
READER(read_guid, view->device->node_guid.value)
READER(read_kernel, view->facts->identity.kernel_release.value)
READER(read_rdma_core, view->facts->verbs.version.value)
READER(read_machine, text_trim(arena_printf(arena, "%s %s", view->facts->identity.maker.value ?: "",
                                            view->facts->identity.product.value ?: "")))
READER(read_machine_serial, view->facts->identity.serial.value)

/* The kernel is a property of its own. */
static const char *read_driver_version(struct arena *arena, const struct port_view *view)
{
    const char *version = stated(facts_driver_version(arena, view->facts, view->device));

    return version && text_starts_with(version, IN_TREE_DRIVER) ? "in-tree" : version;
}

static const char *read_rate(struct arena *arena, const struct port_view *view)
{
    return port_data_gbps(view->device, view->port) > 0
               ? arena_printf(arena, "%g", port_rate(view->port).signal_gbps)
               : NULL;
}

static const char *read_pcie(struct arena *arena, const struct port_view *view)
{
    const struct pci_function *function = facts_device_pci(view->facts, view->device);

    return function && pci_link_gbps(&function->link) > 0 ? pci_link_text(arena, &function->link)
                                                          : NULL;
}

static const char *read_numa_node(struct arena *arena, const struct port_view *view)
{
    const struct pci_function *function = pci_find(&view->facts->pci, view->pci_address);

    return function && KNOWN(function->numa_node) && function->numa_node.value >= 0
               ? arena_printf(arena, "%" PRId64, function->numa_node.value)
               : NULL;
}

static const char *read_gid_index(struct arena *arena, const struct port_view *view)
{
    const struct gid_entry *best = port_has_ip_gids(view) ? best_gid(view->port) : NULL;

    return best ? arena_printf(arena, "%u", best->index) : NULL;
}

static const char *read_address(struct arena *arena, const struct port_view *view)
{
    const struct netdev_address_list addresses = port_addresses(arena, view);

    if (addresses.count == 0)
        return NULL;
    const struct ip_prefix *first = &addresses.items->prefix;
    return first->length ? ip_prefix_text(arena, first) : ip_text(arena, &first->address);
}

/* A bond has a cable for each of its members. */
static const char *of_each_cable(struct arena *arena, const struct port_view *view,
                                 const char *(*describe)(struct arena *, const struct netdev *))
{
    const struct netdev_pointers lowers = net_lowers(arena, &view->facts->net, view->netdev);
    struct text_list parts = {0};

    FOR_EACH (lower, &lowers) {
        const char *text = stated(describe(arena, *lower));

        if (text)
            text_list_add_unique(arena, &parts, text);
    }
    return stated(text_list_join(arena, &parts, ", "));
}

static const char *switch_port_of(struct arena *arena, const struct netdev *netdev)
{
    const struct neighbour *peer = &netdev->neighbour.value;

    return KNOWN(netdev->neighbour)
               ? arena_printf(arena, "%s %s", neighbour_switch(peer), neighbour_port(peer))
               : NULL;
}

static const char *cable_of(struct arena *arena, const struct netdev *netdev)
{
    const struct transceiver *module = &netdev->transceiver.value;

    return KNOWN(netdev->transceiver)
               ? text_trim(arena_printf(arena, "%s %s", module->vendor, module->part_number))
               : NULL;
}

static const char *cable_serial_of(struct arena *arena, const struct netdev *netdev)
{
    (void)arena;
    return netdev->transceiver.value.serial;
}

READER(read_switch_port, of_each_cable(arena, view, switch_port_of))
READER(read_cable, of_each_cable(arena, view, cable_of))
READER(read_cable_serial, of_each_cable(arena, view, cable_serial_of))

/* clang-format off */
const struct property_info properties[PROPERTY_COUNT] = {
    [PROPERTY_ROLE] = {"role", "role", .read = read_role},
    [PROPERTY_STATE] = {"state", "state", .read = read_state},
    [PROPERTY_FABRIC] = {"fabric", "fabric", .read = read_fabric},
    [PROPERTY_MODEL] = {"model", "model", .read = read_model},
    [PROPERTY_BOARD] = {"board", "board", .read = read_board},
    [PROPERTY_FIRMWARE] = {"firmware", "firmware", .read = read_firmware},
    [PROPERTY_DRIVER] = {"driver", "driver", .read = read_driver},
    [PROPERTY_DRIVER_VERSION] = {"driver_version", "driver version", .read = read_driver_version},
    [PROPERTY_RATE] = {"rate_gbps", "rate", read_rate, .unit = "Gb/s"},
    [PROPERTY_PCIE] = {"pcie", "PCIe link", .read = read_pcie},
    [PROPERTY_PCI_ADDRESS] = {"pci_address", "PCI address", .read = read_pci_address},
    [PROPERTY_SLOT] = {"slot", "slot", .read = read_slot},
    [PROPERTY_NUMA_NODE] = {"numa_node", "NUMA node", read_numa_node, .unit = ""},
    [PROPERTY_NETDEV] = {"netdev", "netdev", .read = read_netdev},
    [PROPERTY_MTU] = {"mtu", "MTU", read_mtu, .unit = ""},
    [PROPERTY_RDMA_MTU] = {"rdma_mtu", "RDMA MTU", read_rdma_mtu, .unit = ""},
    [PROPERTY_GID_INDEX] = {"gid_index", "GID index", read_gid_index, .unit = ""},
    [PROPERTY_ADDRESS] = {"address", "address", read_address, .individual = true},
    [PROPERTY_GUID] = {"node_guid", "node GUID", read_guid, .individual = true},
    [PROPERTY_SWITCH_PORT] = {"switch_port", "switch port", read_switch_port, .individual = true},
    [PROPERTY_CABLE] = {"cable", "cable", read_cable, .individual = true},
    [PROPERTY_CABLE_SERIAL] = {"cable_serial", "cable's serial number", read_cable_serial,
        .individual = true},
    [PROPERTY_PART_NUMBER] = {"part_number", "part number", .read = read_part_number},
    [PROPERTY_SERIAL] = {"serial", "serial number", read_serial, .individual = true},
    [PROPERTY_KERNEL] = {"kernel", "kernel", read_kernel, .of_host = true},
    [PROPERTY_RDMA_CORE] = {"rdma_core", "rdma-core", read_rdma_core, .of_host = true},
    [PROPERTY_MACHINE] = {"machine", "machine", read_machine, .of_host = true},
    [PROPERTY_MACHINE_SERIAL] = {"machine_serial", "machine's serial number", read_machine_serial,
        .of_host = true, .individual = true},
};
/* clang-format on */

static struct inventory_row describe(struct arena *arena, const struct host *host,
                                     const struct port_view *view)
{
    struct inventory_row row = {.host = host->name, .subject = view->subject};

    if (view->device) {
        row.device = view->device->name;
        row.port = view->port->number;
    }
    for (size_t i = 0; i < PROPERTY_COUNT; i++) {
        if (view->device || properties[i].of_host)
            row.values[i] = properties[i].read(arena, view);
    }
    return row;
}

struct inventory_row_list inventory_of_host(struct arena *arena, const struct criteria *criteria,
                                            const struct host *host)
{
    const struct port_view_list ports = select_ports(arena, criteria, host);
    struct inventory_row_list rows = {0};

    FOR_EACH (view, &ports)
        *LIST_ADD(arena, &rows) = describe(arena, host, view);
    if (host->facts && ports.count == 0)
        *LIST_ADD(arena, &rows) = describe(arena, host, &(struct port_view){.facts = host->facts});
    return rows;
}

void report_into_inventory(struct report *report)
{
    struct arena *arena = &report->arena;
    struct inventory_row_list *rows = ARENA_NEW(arena, struct inventory_row_list);
    struct finding_list findings = {0};

    FOR_EACH (host, &report->hosts) {
        const struct inventory_row_list own = inventory_of_host(arena, &report->criteria, host);

        FOR_EACH (row, &own)
            *LIST_ADD(arena, rows) = *row;
    }
    FOR_EACH (finding, &report->findings) {
        if (cause_precedes_judging(finding->cause) || finding->cause == CAUSE_DEVICE_HUNG)
            *LIST_ADD(arena, &findings) = *finding;
    }
    report->inventory = rows;
    report->findings = findings;
    report->meshes.count = 0;
    report->checks.count = report->cells.count = report->workloads.count = report->totals.count = 0;
    report->rungs.count = report->retest.count = report->untested.count = report->notes.count = 0;
}

static json_t *value_json(const struct property_info *info, const char *value)
{
    uint64_t whole = 0;

    if (!info->unit)
        return codec_json_text(value);
    return text_to_u64(value, 10, &whole) && whole <= INT64_MAX ? json_integer((json_int_t)whole)
                                                                : json_real(strtod(value, NULL));
}

void inventory_write(struct json_writer *writer, const struct inventory_row_list *rows)
{
    json_write_open(writer, "inventory", '[');
    FOR_EACH (row, rows) {
        json_write_open(writer, NULL, '{');
        json_write_value(writer, "host", codec_json_text(row->host));
        if (row->device) {
            json_write_value(writer, "device", codec_json_text(row->device));
            json_write_value(writer, "port", json_integer(row->port));
        }
        for (size_t i = 0; i < PROPERTY_COUNT; i++) {
            if (row->values[i])
                json_write_value(writer, properties[i].key,
                                 value_json(&properties[i], row->values[i]));
        }
        json_write_close(writer, '}');
    }
    json_write_close(writer, ']');
}

const char *inventory_text(struct arena *arena, const struct inventory_row *row,
                           enum property property)
{
    const char *value = row->values[property];
    const char *unit = stated(properties[property].unit);

    return value && unit ? arena_printf(arena, "%s %s", value, unit) : value;
}
