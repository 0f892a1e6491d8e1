#include "checks/fleet/numbering.h"
#include "checks/port/rows.h"
#include "core/report/selection.h"

#include <inttypes.h>
#include <string.h>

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

/* An address goes on the bond or bridge, not on its member. */
static const char *netdev_to_address(const struct check_context *context,
                                     const struct port_view *view)
{
    /* A software device names its netdev even where that is another namespace's. */
    if (!view->netdev)
        return context->facts->identity.from_sysroot ? view->port->netdev : NULL;
    const struct netdev *upper = facts_netdev(context->facts, view->netdev->master);

    return upper && !text_equal(upper->kind, "vrf") ? upper->name : view->netdev->name;
}

/* No address would help. Where the card has functions for pods or guests, this is by design. */
static void report_switchdev(const struct check_context *context, const struct port_view *view,
                             const char *subject)
{
    row_add(context, view->role == ROLE_FABRIC ? RESULT_FAIL : RESULT_INFO, CAUSE_GID_UNUSABLE,
            subject, "the card is in switchdev mode, where its physical function has no GIDs");
    row_evidence(context,
                 "%s is the uplink %s of the card's own switch, and the GID table is empty",
                 view->netdev->name, view->netdev->switch_port);
    row_fix(context,
            "give the address to a virtual function or a sub-function, and use its device%s",
            view->pci_address ? "; or leave switchdev mode:" : "");
    if (view->pci_address)
        row_command(context, AS_ROOT, "devlink", "dev", "eswitch", "set",
                    arena_printf(context->arena, "pci/%s", view->pci_address), "mode", "legacy");
}

/* Of the ports that need no address, only the cabled twin of one in use may have been forgotten. */
static bool may_be_forgotten(const struct check_context *context, const struct port_view *view)
{
    return view->role == ROLE_SPARE && view->netdev && !view->netdev->master &&
           ANY_OF(other, context->ports,
                  ports_share_card(other, view) && other->role == ROLE_FABRIC &&
                      other->pci_address && view->pci_address &&
                      strncmp(other->pci_address, view->pci_address,
                              strcspn(view->pci_address, ".")) == 0);
}

void report_no_address(const struct check_context *context, const struct port_view *view,
                       const char *subject)
{
    const bool needed = view->role == ROLE_FABRIC;
    const char *netdev = netdev_to_address(context, view);
    const struct gid_entry *best = best_gid(view->port);

    if (port_is_switchdev_uplink(view) &&
        (needed || (view->role == ROLE_POOL && port_addresses(context->arena, view).count > 0))) {
        report_switchdev(context, view, subject);
        return;
    }
    if (!needed && !may_be_forgotten(context, view)) {
        row_info(context, subject, "no address for RDMA, which this %s port does not need",
                 port_role_names[view->role]);
        return;
    }
    row_add(context, needed ? RESULT_FAIL : RESULT_INFO, CAUSE_NO_ADDRESS, subject,
            "%s has no IP address, so peers cannot reach the port", netdev ?: "its netdev");
    if (!port_has_ip_gids(view) || !KNOWN(view->port->gids))
        row_evidence(context, "the port is active, and connects by IP address");
    else if (best)
        row_evidence(context, "the port is active, with only link-local GIDs (%u: %s)", best->index,
                     describe_gid(context->arena, view, best));
    else
        row_evidence(context, "the port is active, and every GID is zero");
    if (!needed)
        row_fix(context, "if it should carry RDMA:");
    const char *address = netdev && needed ? address_by_numbering(context->arena, context->hosts,
                                                                  context->host, netdev)
                                           : NULL;

    if (address)
        row_fix(context, BY_NUMBERING);
    if (netdev)
        row_command(context, AS_ROOT, "ip", "addr", "add", address ?: "ADDRESS/PREFIX", "dev",
                    netdev);
    else
        row_fix(context,
                "give the port's Ethernet netdev an address in this network namespace; a pod needs "
                "hostNetwork, or a macvlan or SR-IOV interface of the adapter");
}

/* NULL when there is nothing against it. */
static const char *objection_to(const struct port_view *view, const struct gid_entry *entry,
                                const struct gid_entry *best)
{
    if (!entry)
        return "an empty GID slot";
    if (!port_has_ip_gids(view))
        return NULL;
    if (!gid_is_routable(entry) && gid_is_routable(best))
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
    row_add(context, entry ? RESULT_INFO : RESULT_FAIL, CAUSE_GID_UNUSABLE, view->subject,
            "%s names %s", origin, objection);
    row_evidence(context, "GID %" PRIu64 ": %s", index,
                 entry ? describe_gid(context->arena, view, entry) : "empty");
    row_evidence(context, "GID %u: %s", best->index, describe_gid(context->arena, view, best));
    row_fix(context, "index %u works now, but indexes move with addresses, so better %s",
            best->index, remedy);
    return true;
}

/* Where no fabric port has, --gid-index is wrong, and not the hosts. */
static bool any_host_has_pinned_gid(const struct check_context *context)
{
    if (*context->shared)
        return *(const bool *)*context->shared;
    bool *found = *context->shared = ARENA_NEW(context->arena, bool);

    FOR_EACH (host, context->hosts) {
        const struct port_view_list ports = select_ports(context->arena, context->criteria, host);

        *found |= ANY_OF(view, &ports,
                         view->role == ROLE_FABRIC &&
                             port_gid(view->port, context->criteria->gid_index.value));
    }
    return *found;
}

static void judge_table(const struct check_context *context, const struct port_view *view)
{
    const struct setting *pinned = &context->criteria->gid_index;
    const struct gid_entry *entry = chosen_gid(context, view);

    if (port_lacks_address(view)) {
        report_no_address(context, view, view->subject);
        return;
    }
    if (pinned->given && view->role == ROLE_FABRIC &&
        report_bad_gid_index(context, view, pinned->value,
                             arena_printf(context->arena, "--gid-index %u", pinned->value),
                             "leave out --gid-index")) {
        last_row(context)->either_host = !any_host_has_pinned_gid(context);
        return;
    }
    entry = entry ?: best_gid(view->port);
    if (entry)
        row_pass(context, view->subject, "GID %u is %s", entry->index,
                 describe_gid(context->arena, view, entry));
    else
        row_skip(context, view->subject, "the port shows no GID; InfiniBand can do with its LID");
}

static void judge_port(const struct check_context *context, const struct port_view *view)
{
    if (view->fabric != FABRIC_INFINIBAND && !port_has_ip_gids(view))
        return;
    if (!port_is_up(view))
        row_skip(context, view->subject, "the port is not active");
    else if (!KNOWN(view->port->gids))
        row_unknown(context, view->subject, "the GID table", view->port->gids.presence);
    else
        judge_table(context, view);
}

const struct check gid_check = {
    .name = "gid",
    .set = SET_PORT,
    .title = "each active port has a GID that peers can reach",
    .explanation =
        {
            .meaning =
                "On Ethernet a port's GIDs are its IP addresses. The row shows the index that a "
                "job should use, or judges the one that --gid-index names.",
            .usual_causes =
                "The netdev has no address, or is in another network namespace. Adding and "
                "removing addresses leaves holes, so an index that once worked is empty.",
            .next_step =
                "Run `ip addr` and `ibv_devinfo -v | grep GID`. Let programs choose the index.",
        },
    .rules = "With --gid-index, an empty slot fails, and a link-local or RoCE v1 entry is INFO.",
    .nothing_to_judge = "no port is addressed by GID",
    .judge_port = judge_port,
};
