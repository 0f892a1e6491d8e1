#include "perf/plan/inventory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define GID_PREFIX_BITS 64

static bool asks_for_all(const struct criteria *criteria)
{
    FOR_EACH (pattern, &criteria->devices) {
        if (text_same_name(*pattern, "all"))
            return true;
    }
    return criteria->cross_rail;
}

/* One name of a dual-port device still means its better port. */
static bool selects_several(const struct criteria *criteria, const struct facts *facts)
{
    const bool by_port = asks_for_all(criteria) || criteria->devices.count > 1;
    size_t count = 0;

    FOR_EACH (device, &facts->devices.value) {
        size_t ports = 0;

        FOR_EACH (port, &device->ports)
            ports += criteria_selects(criteria, device->name, port->number);
        count += by_port ? ports : ports > 0;
    }
    return count > 1;
}

bool inventory_is_wanted(const struct report *report)
{
    const struct criteria *criteria = &report->criteria;

    FOR_EACH (host, &report->hosts) {
        if ((criteria->devices.count || criteria->cross_rail) && host->facts &&
            selects_several(criteria, host->facts))
            return true;
    }
    return false;
}

/* A domain can have five digits. Devices with no address come last. */
static int compare_addresses(const char *a, const char *b)
{
    if (!a || !b)
        return !a - !b;
    if (strlen(a) != strlen(b))
        return strlen(a) < strlen(b) ? -1 : 1;
    return strcmp(a, b);
}

static int in_pci_order(const void *left, const void *right)
{
    const struct nic *a = left;
    const struct nic *b = right;
    const int order = compare_addresses(a->pci_address, b->pci_address);

    if (order != 0)
        return order;
    if (a->ways.bare.port != b->ways.bare.port)
        return a->ways.bare.port - b->ways.bare.port;
    return (a->netdev_index > b->netdev_index) - (a->netdev_index < b->netdev_index);
}

static bool is_named_in_full(const struct criteria *criteria, const struct endpoint *port)
{
    FOR_EACH (pattern, &criteria->devices) {
        if (!text_same_name(*pattern, "all") && !strpbrk(*pattern, "*?[") &&
            device_pattern_matches(*pattern, port->device, port->port))
            return true;
    }
    return false;
}

static void add_port(struct report *report, struct inventory *inventory,
                     const struct rdma_device *device, const struct rdma_port *port)
{
    const struct host *host = &report->hosts.items[inventory->host];
    const struct netdev *netdev = facts_port_netdev(host->facts, port);
    struct nic nic = {
        .ways = candidates_of_port(&report->arena, &report->criteria, host, device, port),
        .owner = inventory,
        .pci_address = device->pci_address || !netdev ? device->pci_address : netdev->pci_address,
        .netdev_index = netdev ? netdev->index : 0};

    if (host->data_address && !nic_is_usable(&nic))
        return;
    nic.named = is_named_in_full(&report->criteria, &nic.ways.bare);
    inventory->usable[nic_fabric(&nic)] += nic_is_usable(&nic);
    *LIST_ADD(&report->arena, &inventory->nics) = nic;
}

static void list_ports(struct report *report, struct inventory *inventory)
{
    const struct facts *facts = report->hosts.items[inventory->host].facts;

    if (!facts)
        return;
    FOR_EACH (device, &facts->devices.value) {
        FOR_EACH (port, &device->ports) {
            if (criteria_selects(&report->criteria, device->name, port->number))
                add_port(report, inventory, device, port);
        }
    }
    if (inventory->nics.items)
        qsort(inventory->nics.items, inventory->nics.count, sizeof(struct nic), in_pci_order);
}

/* Functions of one PCI device. */
static bool share_card(const struct nic *a, const struct nic *b)
{
    return text_equal(a->ways.bare.device, b->ways.bare.device) ||
           (a->pci_address && b->pci_address &&
            strncmp(a->pci_address, b->pci_address, strcspn(a->pci_address, ".") + 1) == 0);
}

static bool card_is_live(const struct nic *nic)
{
    FOR_EACH (other, &nic->owner->nics) {
        if (nic_is_usable(other) && share_card(nic, other))
            return true;
    }
    return false;
}

/* Hosts may differ in which port of a card is cabled. That leaves no NIC fewer, and no address. */
static void set_spares_aside(struct report *report, struct inventory *inventory,
                             const size_t *most_usable, struct endpoint_list *spares)
{
    const struct inventory all = *inventory;
    struct inventory kept = all;

    kept.nics = (__typeof__(kept.nics)){0};
    FOR_EACH (nic, &all.nics) {
        const enum fabric fabric = nic_fabric(nic);
        const bool beside_live_port = !nic_is_usable(nic) && card_is_live(nic);

        if (beside_live_port && nic->ways.plain.count == 0 &&
            all.usable[fabric] == most_usable[fabric]) {
            *LIST_ADD(&report->arena, spares) = &nic->ways.bare;
            continue;
        }
        nic->named &= !beside_live_port;
        nic->position = kept.kept[fabric]++;
        *LIST_ADD(&report->arena, &kept.nics) = *nic;
    }
    *inventory = kept;
}

struct inventory *inventory_take(struct report *report, struct endpoint_list *spares)
{
    struct inventory *hosts = ARENA_ARRAY(&report->arena, struct inventory, report->hosts.count);
    size_t most_usable[FABRIC_COUNT] = {0};

    for (size_t i = 0; i < report->hosts.count; i++) {
        hosts[i].host = i;
        list_ports(report, &hosts[i]);
        for (enum fabric fabric = 0; fabric < FABRIC_COUNT; fabric++)
            most_usable[fabric] = MAX(most_usable[fabric], hosts[i].usable[fabric]);
    }
    for (size_t i = 0; i < report->hosts.count; i++)
        set_spares_aside(report, &hosts[i], most_usable, spares);
    return hosts;
}

static void add_subnet(struct arena *arena, struct text_list *subnets, struct ip_prefix prefix)
{
    const struct ip_prefix network = ip_prefix_network(&prefix);

    if (prefix.address.family != IP_NONE && !ip_is_link_local(&prefix.address))
        text_list_add_unique(arena, subnets, ip_prefix_text(arena, &network));
}

struct text_list nic_subnets(struct arena *arena, const struct nic *nic)
{
    const struct candidate_list *ways = nic_is_usable(nic) ? &nic->ways.rdma : &nic->ways.plain;
    struct text_list subnets = {0};

    FOR_EACH (way, ways) {
        if (way->gid && nic_fabric(nic) == FABRIC_INFINIBAND)
            add_subnet(
                arena, &subnets,
                (struct ip_prefix){ip_from_bytes(IP_V6, way->gid->gid.bytes), GID_PREFIX_BITS});
        add_subnet(arena, &subnets, way->address);
    }
    return subnets;
}

bool nics_have_like_hosts(const struct nic *a, const struct nic *b)
{
    return a->owner->kept[nic_fabric(a)] == b->owner->kept[nic_fabric(a)];
}

static bool share_slot(const struct nic *a, const struct nic *b)
{
    return a->pci_address && text_equal(a->pci_address, b->pci_address) &&
           a->ways.bare.port == b->ways.bare.port;
}

static bool slots_fit(const struct inventory *part, const struct inventory *whole,
                      enum fabric fabric)
{
    FOR_EACH (nic, &part->nics) {
        bool found = nic_fabric(nic) != fabric;

        FOR_EACH (other, &whole->nics)
            found = found || share_slot(nic, other);
        if (!found)
            return false;
    }
    return true;
}

bool nics_share_place(const struct nic *a, const struct nic *b)
{
    if (nics_have_like_hosts(a, b))
        return a->position == b->position;
    return share_slot(a, b) && (slots_fit(a->owner, b->owner, nic_fabric(a)) ||
                                slots_fit(b->owner, a->owner, nic_fabric(a)));
}
