#include "checks/port/addressing.h"

#include "checks/port/cards.h"

#include <inttypes.h>

bool port_has_ip_gids(const struct port_view *view)
{
    return view->fabric == FABRIC_ROCE || view->fabric == FABRIC_UET;
}

static bool is_routable(const struct gid_entry *entry)
{
    return gid_kind(entry) == GID_KIND_IPV4 || gid_kind(entry) == GID_KIND_IPV6;
}

static unsigned int gid_rank(const struct gid_entry *entry)
{
    return 4U * is_routable(entry) + 2U * (entry->type != GID_TYPE_ROCE_V1) +
           (gid_kind(entry) == GID_KIND_IPV4);
}

const struct gid_entry *best_gid(const struct rdma_port *port)
{
    const struct gid_entry *best = NULL;

    FOR_EACH (entry, &port->gids.value) {
        if (!best || gid_rank(entry) > gid_rank(best))
            best = entry;
    }
    return best;
}

const char *describe_gid(struct arena *arena, const struct port_view *view,
                         const struct gid_entry *entry)
{
    const struct ip_address address = gid_address(&entry->gid);
    /* uprot borrows RoCE's GID table, and sends no RoCE. */
    const bool borrowed = view->fabric == FABRIC_UET && entry->type == GID_TYPE_ROCE_V2;

    if (borrowed || gid_kind(entry) == GID_KIND_NOT_IP || entry->type == GID_TYPE_UNKNOWN)
        return ip_text(arena, &address);
    return arena_printf(arena, "%s, %s", ip_text(arena, &address), gid_type_names[entry->type]);
}

/* A macvlan with an RDMA device of its own keeps its addresses to itself. */
static bool belongs_to_port(const struct facts *facts, const struct netdev *netdev,
                            const struct port_view *view)
{
    if (netdev == view->netdev)
        return true;
    if ((!netdev->lower && !view->netdev->master) ||
        !net_sits_on(&facts->net, netdev, view->netdev))
        return false;
    FOR_EACH (device, &facts->devices.value) {
        if (text_equal(device->parent, netdev->name))
            return false;
    }
    return true;
}

static void add_address(struct arena *arena, struct port_address_list *list,
                        const struct ip_prefix *prefix, const char *netdev)
{
    if (ip_is_link_local(&prefix->address))
        return;
    FOR_EACH (known, list) {
        if (ip_equal(&known->prefix.address, &prefix->address))
            return;
    }
    struct port_address *added = LIST_ADD(arena, list);
    if (prefix->address.family == IP_V4 && list->items[0].prefix.address.family == IP_V6) {
        *added = list->items[0];
        added = &list->items[0];
    }
    *added = (struct port_address){*prefix, netdev};
}

struct port_address_list port_addresses(struct arena *arena, const struct facts *facts,
                                        const struct port_view *view)
{
    struct port_address_list list = {0};

    if (view->netdev && KNOWN(view->netdev->addresses)) {
        FOR_EACH (netdev, &facts->net.netdevs.value) {
            if (!belongs_to_port(facts, netdev, view))
                continue;
            FOR_EACH (prefix, &netdev->addresses.value)
                add_address(arena, &list, prefix, netdev->name);
        }
    }
    if (list.count > 0 || !port_has_ip_gids(view))
        return list;
    FOR_EACH (entry, &view->port->gids.value) {
        struct ip_prefix bare = {.address = gid_address(&entry->gid)};
        const struct ip_prefix *prefix = &bare;

        if (!is_routable(entry))
            continue;
        (void)net_owner(&facts->net, &bare.address, &prefix);
        add_address(arena, &list, prefix, entry->netdev);
    }
    return list;
}

bool port_lacks_address(const struct check_context *context, const struct port_view *view)
{
    if (!port_needs_address(view))
        return false;
    if (port_has_ip_gids(view) && KNOWN(view->port->gids)) {
        const struct gid_entry *best = best_gid(view->port);

        return !best || !is_routable(best);
    }
    return view->netdev && KNOWN(view->netdev->addresses) &&
           port_addresses(context->arena, context->facts, view).count == 0;
}

static bool is_usable(const struct check_context *context, const struct port_view *view)
{
    return port_is_up(view) && !port_lacks_address(context, view);
}

static bool is_usable_by_ip(const struct check_context *context, const struct port_view *view)
{
    return port_needs_address(view) && is_usable(context, view);
}

/* Beside ports that work, one with no address may simply not be meant for RDMA. */
static bool is_meant_for_use(const struct check_context *context, const struct port_view *view)
{
    const struct census any = take_census(context, view, is_usable);
    const bool in_another_namespace = context->facts->identity.in_container.value && !view->netdev;

    if (any.passing == 0 || port_was_named(context, view) ||
        text_list_has(&context->host->rail_ports, view->subject))
        return true;
    if (any.own_card_passes || is_pooled_function(context, view->device) || in_another_namespace ||
        (view->netdev && view->netdev->master))
        return false;
    return take_census(context, view, is_usable_by_ip).alike_passing > 0 ||
           any.alike - any.alike_passing > any.passing;
}

/* An address goes on the bond or bridge, not on its member. */
static const char *netdev_to_address(const struct check_context *context,
                                     const struct port_view *view)
{
    const char *master = view->netdev ? view->netdev->master : NULL;
    const struct netdev *upper = facts_netdev(context->facts, master);

    return upper && !text_equal(upper->kind, "vrf") ? master : view->port->netdev;
}

void report_no_address(const struct check_context *context, const struct port_view *view,
                       const char *subject)
{
    const bool needed = is_meant_for_use(context, view);
    const char *netdev = netdev_to_address(context, view);
    const char *condition = needed ? "" : "if it should carry RDMA: ";
    const struct gid_entry *best = best_gid(view->port);
    struct check_row *row = row_problem(
        context, needed ? RESULT_FAIL : RESULT_INFO, CAUSE_NO_ADDRESS, subject,
        "%s has no IP address, so peers cannot reach the port", netdev ? netdev : "its netdev");

    if (!port_has_ip_gids(view) || !KNOWN(view->port->gids))
        row_evidence(context, row, "the port is active, and connects by IP address");
    else if (best)
        row_evidence(context, row, "the port is active, with only link-local GIDs (%u: %s)",
                     best->index, describe_gid(context->arena, view, best));
    else
        row_evidence(context, row, "the port is active, and every GID is zero");
    if (netdev)
        row_fix(context, row, "%s`ip addr add ADDRESS/PREFIX dev %s`", condition,
                shell_word(context, netdev));
    else
        row_fix(context, row,
                "%sgive the port's Ethernet netdev an address in this network "
                "namespace; a pod needs hostNetwork, or a macvlan or SR-IOV "
                "interface of the adapter",
                condition);
}

/* NULL when there is nothing against it. */
static const char *objection_to(const struct port_view *view, const struct gid_entry *entry,
                                const struct gid_entry *best)
{
    if (!entry)
        return "an empty GID slot";
    if (!port_has_ip_gids(view))
        return NULL;
    if (!is_routable(entry) && is_routable(best))
        return "a link-local GID, which works only on a flat network";
    if (entry->type == GID_TYPE_ROCE_V1 && best->type != GID_TYPE_ROCE_V1)
        return "a RoCE v1 GID, which works only on a flat network";
    return NULL;
}

bool report_bad_gid_index(const struct check_context *context, const struct port_view *view,
                          uint64_t index, const char *origin, const char *remedy)
{
    const struct gid_entry *best = best_gid(view->port);
    const struct gid_entry *entry =
        index > UINT32_MAX ? NULL : port_gid(view->port, (uint32_t)index);
    const char *objection = best ? objection_to(view, entry, best) : NULL;

    if (!objection)
        return false;
    struct check_row *row =
        row_problem(context, entry ? RESULT_INFO : RESULT_FAIL, CAUSE_GID_UNUSABLE, view->subject,
                    "%s names %s", origin, objection);
    row_evidence(context, row, "GID %" PRIu64 ": %s", index,
                 entry ? describe_gid(context->arena, view, entry) : "empty");
    row_evidence(context, row, "GID %u: %s", best->index, describe_gid(context->arena, view, best));
    row_fix(context, row, "index %u works now, but indexes move with addresses, so better %s",
            best->index, remedy);
    return true;
}
