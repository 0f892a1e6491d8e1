/* A bond keeps its port ACTIVE while one member has a link, so each member is looked at. */
#include "checks/check.h"

#include <inttypes.h>
#include <sys/param.h>

struct bond {
    const struct port_view *view;
    const struct netdev *netdev;
    struct netdev_pointers members;
    size_t linked;
    uint64_t fastest_mbps;
};

static bool is_down(const struct netdev *member)
{
    return netdev_lacks_link(member) || text_equal(member->operstate.value, "down");
}

static void report_member(const struct check_context *context, const struct bond *bond,
                          const struct netdev *member, enum result result, const char *state)
{
    row_add(context, port_is_rail(bond->view) ? result : RESULT_INFO, CAUSE_BOND_DEGRADED,
            bond->view->subject, "member %s of %s %s", member->name, bond->netdev->name, state);
    row_evidence(context, "%zu of its %zu members %s a link, so the port stays ACTIVE",
                 bond->linked, bond->members.count, bond->linked == 1 ? "has" : "have");
    if (bond->netdev->bond_mode)
        row_evidence(context, "the mode is %s", bond->netdev->bond_mode);
}

static void fix_at_the_cable(const struct check_context *context, const struct netdev *member)
{
    row_fix(context, "check the member's cable and switch port, and watch its link with:");
    row_command(context, AS_USER, "ethtool", member->name);
}

static void judge_member(const struct check_context *context, const struct bond *bond,
                         const struct netdev *member)
{
    const char *mode = bond->netdev->bond_mode;
    const uint64_t mbps = member->speed_mbps.value;

    if (KNOWN(member->up) && !member->up.value) {
        report_member(context, bond, member, RESULT_FAIL, "is disabled on this host");
        row_command(context, AS_ROOT, "ip", "link", "set", member->name, "up");
    } else if (is_down(member)) {
        report_member(context, bond, member, RESULT_FAIL, "has no link");
        fix_at_the_cable(context, member);
    } else if (mbps && mbps < bond->fastest_mbps &&
               !(member->standby && text_equal(mode, "active-backup"))) {
        report_member(context, bond, member, RESULT_FAIL,
                      arena_printf(context->arena, "runs at %g Gb/s, and another at %g",
                                   (double)mbps / 1000, (double)bond->fastest_mbps / 1000));
        fix_at_the_cable(context, member);
    } else if (member->standby && text_equal(mode, "802.3ad")) {
        /* Two switches that are not paired leave one member waiting by design. */
        report_member(context, bond, member, RESULT_INFO,
                      "has a link, and LACP has not put it to use");
        row_fix(context, "unless it is meant as a standby, put both switch ports in one LACP "
                         "group; compare the members' Aggregator ID in:");
        row_command(context, AS_ROOT, "cat",
                    arena_printf(context->arena, "/proc/net/bonding/%s", bond->netdev->name));
    }
}

static void judge_bond(const struct check_context *context, const struct port_view *view,
                       const struct netdev *netdev)
{
    struct bond bond = {.view = view,
                        .netdev = netdev,
                        .members = net_members(context->arena, &context->facts->net, netdev)};
    const size_t rows = context->rows->count;
    struct text_list names = {0};

    FOR_EACH (member, &bond.members) {
        *LIST_ADD(context->arena, &names) = (*member)->name;
        if (is_down(*member))
            continue;
        bond.linked++;
        bond.fastest_mbps = MAX(bond.fastest_mbps, (*member)->speed_mbps.value);
    }
    FOR_EACH (member, &bond.members)
        judge_member(context, &bond, *member);
    if (context->rows->count > rows)
        return;
    if (names.count == 0 || ANY_OF(member, &bond.members, !KNOWN((*member)->carrier)))
        row_skip(context, view->subject, "the links of the members of %s are not known",
                 netdev->name);
    else
        row_pass(context, view->subject, "each member of %s has a link: %s", netdev->name,
                 text_list_join(context->arena, &names, ", "));
}

/* Where each member has a port of its own, port-active tells of a dead one. */
static void judge_port(const struct check_context *context, const struct port_view *view)
{
    if (!port_is_up(view))
        return;
    const struct netdev_pointers lowers =
        net_lowers(context->arena, &context->facts->net, view->netdev);

    FOR_EACH (lower, &lowers) {
        if (netdev_is_bond(*lower))
            judge_bond(context, view, *lower);
    }
}

const struct check bond_check = {
    .name = "bond",
    .set = SET_PHYSICAL,
    .title = "every member of a port's bond has a link, at full speed",
    .explanation =
        {
            .meaning = "A port on a bond stays ACTIVE while any member has a link. This fails for "
                       "a member that has none, or that is slower than the others.",
            .usual_causes = "A cable, an optic or a switch port; a member that was set down; a "
                            "switch port outside the LACP group.",
            .next_step = "Read /proc/net/bonding/BOND, and run `ethtool` on the member.",
        },
    .rules = "A member that LACP leaves idle is INFO.",
    .nothing_to_judge = "no active port is on a bond",
    .judge_port = judge_port,
};
