#include "checks/fleet/fleet.h"
#include "checks/port/rows.h"
#include "core/model/reach.h"

#include <inttypes.h>

static const char *const drift_fixes[TRAIT_KIND_COUNT] = {
    [TRAIT_PKEYS] = "give the port the same partitions in the subnet manager's partitions.conf",
    [TRAIT_FIRMWARE] = "flash one firmware version on every card of this board, and reset them",
    [TRAIT_DRIVER] = "install one kernel and driver version on every host, and reboot",
    [TRAIT_LIBRARY] = "install one rdma-core version on every host",
    [TRAIT_RATE] = "check the slower port's cable, and the speed that its switch port is set to",
    [TRAIT_GID_INDEX] = "pin no GID index, since no one index fits all hosts: "
                        "unset NCCL_IB_GID_INDEX, UCX_IB_GID_INDEX and MC_GID_INDEX",
    [TRAIT_QOS] = "give every host the switch's PFC, pause and DSCP settings; see them with:",
    [TRAIT_SUBNET_MAP] = "jobs pair rails by device name, so check the cabling and the addresses",
};

void report_difference(const struct check_context *context,
                       const struct host_difference *difference, enum result result,
                       enum cause cause, const char *name)
{
    const struct trait *trait = difference->trait;

    /* With no majority both sides get the same words, and so share one finding. */
    if (difference->tied) {
        row_add(context, result, cause, trait->subject, "%s differs, and no side is the majority",
                name);
        last_row(context)->either_host = true;
        row_evidence(context, "%s is %s", name, trait->value);
    } else {
        row_add(context, result, cause, trait->subject, "%s is %s, where most have %s", name,
                trait->value, difference->majority->value);
        row_evidence(context, "it is %s on %s", difference->majority->value,
                     difference->majority_hosts);
    }
}

static void report_duplicate(const struct check_context *context,
                             const struct host_difference *difference)
{
    const struct trait *trait = difference->trait;
    const char *netdev = trait->netdev ?: "NETDEV";

    row_fail(context, CAUSE_DUPLICATE_ADDRESS, trait->subject, "address %s is on each of %s",
             trait->name, difference->majority_hosts);
    last_row(context)->either_host = true;
    row_evidence(context, "%s is on %s", trait->value, trait->netdev ?: trait->subject);
    row_fix(context, "on the host that should not have it:");
    row_command(context, AS_ROOT, "ip", "addr", "del", trait->value, "dev", netdev);
}

static uint64_t netdev_mtu(const struct trait *trait)
{
    return trait->view->netdev ? trait->view->netdev->mtu.value : 0;
}

void report_mtu(const struct check_context *context, const struct host_difference *difference)
{
    const struct trait *trait = difference->trait;
    const uint64_t own = netdev_mtu(trait);
    const uint64_t majority = netdev_mtu(difference->majority);

    report_difference(context, difference, RESULT_FAIL, CAUSE_MTU_MISMATCH, trait->name);
    if (own && majority)
        row_evidence(context, "%s has MTU %" PRIu64 ", against %" PRIu64, trait->netdev, own,
                     majority);
    row_evidence(
        context, "%s",
        trait->view->fabric == FABRIC_UET
            ? "UET does not fragment, so both ends must use one payload size"
            : "perftest takes the smaller MTU and passes; RDMA CM and many applications hang");
    /* Nothing tells which side is meant, so each is offered the other's. */
    if (own && majority && difference->tied)
        row_fix(context, "change one side, not both: raise the smaller MTU if the switch carries "
                         "the larger, or else lower the larger:");
    if (own && majority)
        row_command(context, AS_ROOT, "ip", "link", "set", "dev", trait->netdev, "mtu",
                    arena_printf(context->arena, "%" PRIu64, majority));
    else
        row_fix(context, "give the netdev the same MTU on every host");
    if (difference->tied)
        fix_offer(&last_row(context)->fix, arena_printf(context->arena, "mtu %" PRIu64, majority));
}

static void report_drift(const struct check_context *context,
                         const struct host_difference *difference)
{
    const struct trait *trait = difference->trait;
    uint16_t indexes[2];
    const bool cut_off = trait->kind == TRAIT_PKEYS &&
                         !ports_share_partition(trait->view->port, difference->majority->view->port,
                                                (struct setting){0}, indexes);
    report_difference(context, difference, cut_off ? RESULT_FAIL : RESULT_INFO, CAUSE_HOST_DRIFT,
                      trait->name);
    if (cut_off)
        row_evidence(context, "they share no partition in which either is a full member");
    if (trait->kind == TRAIT_FIRMWARE)
        row_evidence(context, "the board is %s on both sides", trait->scope);
    if (trait->kind == TRAIT_QOS && trait->view->fabric == FABRIC_UET) {
        row_fix(context,
                "give every host the same settings; a best-effort UET network runs with PFC and "
                "pause off");
        return;
    }
    row_fix(context, "%s", drift_fixes[trait->kind]);
    if (trait->kind == TRAIT_QOS)
        row_uetdiag(context, WORDS("uetdiag", "-D", "qos"));
}

static void report_families(const struct check_context *context,
                            const struct host_difference *difference)
{
    const struct trait *trait = difference->trait;
    const bool pinned = trait->kind == TRAIT_PINNED_FAMILY;
    const char *name =
        pinned ? arena_printf(context->arena, "the GID that %s names", trait->name) : trait->name;

    report_difference(context, difference, RESULT_FAIL, CAUSE_GID_UNUSABLE, name);
    row_evidence(context, "both ends of a queue pair must use one address family");
    if (!pinned) {
        row_fix(context, "give the RDMA netdevs of every host an address of one family");
        return;
    }
    const struct gid_entry *best = best_gid(trait->view->port);
    row_evidence(context, "index %u works now: %s", best->index,
                 describe_gid(context->arena, trait->view, best));
    if (text_starts_with(trait->name, "--"))
        row_fix(context, "indexes differ by host, so leave out %s", trait->name);
    else
        row_fix(context, "indexes differ by host, so unset %s", trait->name);
}

/* A VLAN's id cannot be changed, so the netdev is made again. False where too little is known. */
static bool fix_vlan(const struct check_context *context, const struct netdev *vlan, const char *id)
{
    if (!vlan || !vlan->lower || vlan->master)
        return false;
    row_fix(context,
            "if its switch port carries VLAN %s, make the netdev again with that id, and then add "
            "any routes that it had:",
            id);
    row_command(context, AS_ROOT, "ip", "link", "del", "dev", vlan->name);
    row_command(context, AS_ROOT, "ip", "link", "add", "link", vlan->lower, "name", vlan->name,
                "mtu", arena_printf(context->arena, "%" PRIu64, vlan->mtu.value), "up", "type",
                "vlan", "id", id);
    FOR_EACH (prefix, &vlan->addresses.value) {
        if (!ip_is_link_local(&prefix->address))
            row_command(context, AS_ROOT, "ip", "addr", "add",
                        ip_prefix_text(context->arena, prefix), "dev", vlan->name);
    }
    return true;
}

static void report_vlan(const struct check_context *context,
                        const struct host_difference *difference)
{
    const struct trait *trait = difference->trait;

    report_difference(context, difference, RESULT_FAIL, CAUSE_HOST_DRIFT, trait->name);
    row_evidence(context, "the address is on %s, and one subnet cannot span two VLANs",
                 trait->netdev);
    if (!difference->tied &&
        fix_vlan(context, facts_netdev(context->facts, trait->netdev), difference->majority->value))
        return;
    row_fix(context, "move the address to a netdev with the other hosts' VLAN id; to see its own:");
    row_command(context, AS_USER, "ip", "-details", "link", "show", "dev", trait->netdev);
}

static void (*const reporters[TRAIT_KIND_COUNT])(const struct check_context *,
                                                 const struct host_difference *) = {
    [TRAIT_ADDRESS] = report_duplicate,     [TRAIT_MTU_IN_SUBNET] = report_mtu,
    [TRAIT_MTU_BY_NAME] = report_mtu,       [TRAIT_PINNED_FAMILY] = report_families,
    [TRAIT_FAMILIES] = report_families,     [TRAIT_VLAN] = report_vlan,
    [TRAIT_PORT_COUNT] = report_port_count,
};

static void run(const struct check_context *context)
{
    const struct host_comparison *own = own_comparison(context);

    FOR_EACH (difference, &own->differences) {
        const enum trait_kind kind = difference->trait->kind;

        if (kind == TRAIT_SUBNET_MAP && host_is_in_ring(context, own->network))
            continue;
        if (kind != TRAIT_UET_VARIABLE) /* uet-environment reports those */
            (reporters[kind] ? reporters[kind] : report_drift)(context, difference);
    }
    judge_routing(context, own->network);
    judge_rails(context, own->network);
    if (has_rows(context))
        return;
    if (own->alias)
        row_skip(context, NULL, "the same machine as %s", own->alias->name);
    else if (own->compared == 0)
        row_skip(context, NULL, "nothing in common with another host to compare");
    else if (own->differences.count == 0)
        row_pass(context, NULL, "agrees with the majority");
}

const struct check consistency_check = {
    .name = "consistency",
    .set = SET_BETWEEN_HOSTS,
    .title = "hosts agree on MTU, versions and settings, and can address each other",
    .explanation =
        {
            .meaning =
                "Names the minority in RDMA MTU, address family, firmware, driver, rdma-core, "
                "rate, GID index, QoS, P_Keys and which device is in which subnet, and any "
                "address that two hosts hold; and routes, rules, VLANs and neighbour entries that "
                "keep a host from its peers. What does not break traffic is INFO.",
            .usual_causes =
                "A host was repaired, reinstalled or set up by hand, or missed an upgrade.",
            .next_step =
                "Give the odd host the majority's value. With two hosts, add a third to see "
                "which is odd.",
        },
    .rules =
        "With no majority, as between two hosts, it names every side. A machine that is listed "
        "under two names counts once.\n"
        "These fail: an address that two hosts hold; fewer fabric ports than other hosts of the "
        "same model have; no route to any other host; a wrong permanent neighbour entry; a route "
        "that rejects a peer, or leaves by another netdev under rp_filter=1; different VLAN ids or "
        "RDMA MTUs in one subnet; no common address family; and no common partition.\n"
        "A host with under half as many fabric ports as the others is only INFO, because it may be "
        "a login node.",
    .needs = NEEDS_PEERS,
    .run = run,
};
