#include "checks/port/rows.h"

#include <endian.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static bool is_subnet(const struct ip_prefix *prefix)
{
    return prefix->address.family == IP_V4 && prefix->length > 0 && prefix->length < 32;
}

struct subnet_user {
    const struct ip_prefix *prefix;
    const struct netdev *netdev;
    uint32_t first, last; /* the subnet's range */
};

/* A host's IPv4 subnets in order, so that those which overlap are neighbours. */
struct subnets {
    struct LIST_OF(struct subnet_user) users;
    struct map group_of_address; /* the place of the first user of a run that overlaps */
    struct map port_netdevs;     /* those of ports, and all that is stacked on them */
};

static struct subnet_user subnet_user_of(const struct netdev *netdev,
                                         const struct ip_prefix *prefix)
{
    const uint32_t host_bits = UINT32_MAX >> prefix->length;
    uint32_t address = 0;

    memcpy(&address, prefix->address.bytes, sizeof(address));
    address = be32toh(address);
    return (struct subnet_user){prefix, netdev, address & ~host_bits, address | host_bits};
}

static int widest_first(const void *left, const void *right)
{
    const struct subnet_user *a = left;
    const struct subnet_user *b = right;

    if (a->first != b->first)
        return a->first < b->first ? -1 : 1;
    if (a->last != b->last)
        return a->last > b->last ? -1 : 1;
    return (a->netdev > b->netdev) - (a->netdev < b->netdev);
}

static struct map list_port_netdevs(struct arena *arena, const struct facts *facts)
{
    struct map names = {0};

    FOR_EACH (device, &facts->devices.value) {
        FOR_EACH (port, &device->ports) {
            const struct netdev_pointers uppers =
                net_uppers(arena, &facts->net, facts_port_netdev(facts, port));

            FOR_EACH (upper, &uppers)
                map_add(arena, &names, (*upper)->name, 0);
        }
    }
    return names;
}

static struct subnets list_subnets(struct arena *arena, const struct facts *facts)
{
    struct subnets subnets = {.port_netdevs = list_port_netdevs(arena, facts)};
    size_t group = 0;

    FOR_EACH (netdev, &facts->net.netdevs.value) {
        FOR_EACH (prefix, &netdev->addresses.value) {
            if (is_subnet(prefix))
                *LIST_ADD(arena, &subnets.users) = subnet_user_of(netdev, prefix);
        }
    }
    if (!subnets.users.items)
        return subnets;
    qsort(subnets.users.items, subnets.users.count, sizeof(struct subnet_user), widest_first);
    for (size_t i = 0; i < subnets.users.count; i++) {
        const struct subnet_user *user = &subnets.users.items[i];

        if (user->first > subnets.users.items[group].last)
            group = i;
        map_add(arena, &subnets.group_of_address, ip_text(arena, &user->prefix->address), group);
    }
    return subnets;
}

/* Another live netdev in the subnet of `own`; one that carries RDMA is the one to tell of. */
static struct netdev_address find_overlap(const struct check_context *context,
                                          const struct subnets *subnets,
                                          const struct netdev_address_list *all,
                                          const struct netdev_address *own)
{
    const struct net_facts *net = &context->facts->net;
    const char *vrf = net_vrf(net, net_find(net, own->netdev));
    const struct subnet_user *users = subnets->users.items;
    struct netdev_address overlap = {0};
    size_t group = 0;

    if (!map_find(&subnets->group_of_address, ip_text(context->arena, &own->prefix.address),
                  &group))
        return overlap;
    for (size_t i = group; i < subnets->users.count && users[i].first <= users[group].last; i++) {
        const struct ip_prefix *prefix = users[i].prefix;
        const struct netdev *netdev = users[i].netdev;

        if (!(ip_prefix_contains(prefix, &own->prefix.address) ||
              ip_prefix_contains(&own->prefix, &prefix->address)) ||
            ANY_OF(held, all, ip_equal(&held->prefix.address, &prefix->address)) ||
            !netdev->carrier.value || !text_equal(net_vrf(net, netdev), vrf))
            continue;
        if (map_find(&subnets->port_netdevs, netdev->name, NULL))
            return (struct netdev_address){*prefix, netdev->name};
        if (!netdev->kind && !text_equal(netdev->name, "lo"))
            overlap = (struct netdev_address){*prefix, netdev->name};
    }
    return overlap;
}

/* It is the other netdev that must keep from answering for this address. */
static bool report_overlap(const struct check_context *context, const struct subnets *subnets,
                           const struct port_view *view, const struct netdev_address *own,
                           struct netdev_address overlap)
{
    struct arena *arena = context->arena;
    const struct net_facts *net = &context->facts->net;
    const struct netdev *other = net_find(net, overlap.netdev);

    if (!other || !KNOWN(other->arp.ignore) || !KNOWN(net->rules) || other->arp.ignore.value ||
        net->arp_all.ignore.value || net_has_source_rule(net, &own->prefix.address) ||
        net_has_source_rule(net, &overlap.prefix.address))
        return false;
    /* InfiniBand's own traffic does not depend on ARP. */
    const bool breaks = map_find(&subnets->port_netdevs, other->name, NULL) &&
                        port_needs_address(view) && view->role == ROLE_FABRIC;

    row_add(context, breaks ? RESULT_FAIL : RESULT_INFO, CAUSE_SUBNET_OVERLAP, view->netdev->name,
            "another netdev is in subnet %s too, so ARP can send traffic to the wrong port",
            ip_subnet_text(arena, &own->prefix));
    row_evidence(context, "%s is on %s, and %s on %s", ip_prefix_text(arena, &own->prefix),
                 own->netdev, ip_prefix_text(arena, &overlap.prefix), other->name);
    row_evidence(context, "arp_ignore is 0, and no rule routes by source address");
    row_command(context, AS_ROOT, "sysctl", "-w", "net.ipv4.conf.all.arp_ignore=1",
                "net.ipv4.conf.all.arp_announce=2");
    row_fix(context, "or give each address a policy route");
    return true;
}

static bool judge_overlap(const struct check_context *context, const struct subnets *subnets,
                          const struct port_view *view, const struct netdev_address_list *addresses)
{
    FOR_EACH (own, addresses) {
        if (own->netdev && is_subnet(&own->prefix) &&
            report_overlap(context, subnets, view, own,
                           find_overlap(context, subnets, addresses, own)))
            return true;
    }
    return false;
}

static void describe(const struct check_context *context, const struct port_view *view,
                     const struct netdev_address_list *addresses)
{
    struct arena *arena = context->arena;
    const struct netdev *netdev = view->netdev;
    const struct netdev_address *first = addresses->items;
    struct text_list parts = {0};

    text_list_add(arena, &parts, "up");
    if (first)
        text_list_add(arena, &parts, "%s",
                      first->prefix.length ? ip_prefix_text(arena, &first->prefix)
                                           : ip_text(arena, &first->prefix.address));
    if (first && first->netdev && !text_equal(first->netdev, netdev->name))
        text_list_add(arena, &parts, "by way of %s", first->netdev);
    if (KNOWN(netdev->mtu))
        text_list_add(arena, &parts, "MTU %" PRIu64, netdev->mtu.value);
    if (port_has_ip_gids(view) && port_mtu_bytes(view))
        text_list_add(arena, &parts, "RDMA MTU %u", port_mtu_bytes(view));
    const char *summary = text_list_join(arena, &parts, ", ");

    if (first || KNOWN(netdev->addresses) || !port_needs_address(view))
        row_pass(context, netdev->name, "%s", summary);
    else
        row_skip(context, netdev->name, "%s; addresses: %s", summary,
                 presence_names[netdev->addresses.presence]);
}

static void judge_dead_port(const struct check_context *context, const struct port_view *view)
{
    const struct netdev *netdev = view->netdev;
    const bool disabled = KNOWN(netdev->up) && !netdev->up.value;
    const char *needed =
        port_needs_address(view) && netdev_lacks_link(netdev) ? why_port_is_needed(view) : NULL;

    if (!needed) {
        row_skip(context, netdev->name, "the port is not active");
        return;
    }
    row_fail(context, CAUSE_PORT_DOWN, netdev->name, "%s",
             disabled ? "netdev is down" : "netdev has no carrier");
    row_evidence(context, "it carries %s, and %s", view->subject, needed);
    fix_port_down(context, view);
}

static void judge_netdev(const struct check_context *context, const struct subnets *subnets,
                         const struct port_view *view)
{
    const struct netdev *netdev = view->netdev;
    const struct netdev_address_list addresses = port_addresses(context->arena, view);

    if (port_lacks_address(view))
        report_no_address(context, view, netdev->name);
    else if (!KNOWN(netdev->up))
        row_unknown(context, netdev->name, "its state", netdev->up.presence);
    else if (netdev_lacks_link(netdev))
        row_info(context, netdev->name, "%s",
                 port_needs_address(view) ? "has no link, though the port is active"
                                          : "IPoIB is down; InfiniBand does not need it");
    else if (!judge_overlap(context, subnets, view, &addresses))
        describe(context, view, &addresses);
}

static void fix_mtu(const struct check_context *context, const struct netdev *netdev,
                    uint32_t bytes)
{
    row_command(context, AS_ROOT, "ip", "link", "set", netdev->name, "mtu",
                arena_printf(context->arena, "%u", bytes));
}

/* Traffic leaves by the netdev that has the address, and a VLAN's MTU may be below its parent's. */
static void judge_expected_mtu(const struct check_context *context, const struct port_view *view)
{
    const uint32_t expected = context->criteria->expect.mtu_bytes;
    const struct netdev_address_list addresses = port_addresses(context->arena, view);
    const struct netdev *netdev =
        (addresses.count ? facts_netdev(context->facts, addresses.items->netdev) : NULL)
            ?: view->netdev;
    /* InfiniBand's packets are as large as the subnet manager says, whatever IPoIB's are. */
    const uint32_t own_bytes = view->fabric == FABRIC_INFINIBAND ? port_mtu_bytes(view) : 0;
    const uint64_t bytes = netdev && KNOWN(netdev->mtu) ? netdev->mtu.value : own_bytes;

    context->judged_expectations[EXPECT_MTU] |= bytes > 0;
    if (!bytes) {
        row_skip(context, view->subject, "its MTU is not known, so --expect mtu is not judged");
    } else if (bytes == expected || own_bytes == expected) {
        row_pass(context, view->subject, "the MTU is %u, as expected", expected);
    } else {
        row_fail(context, CAUSE_BELOW_EXPECTATION, view->subject,
                 "the MTU is %" PRIu64 ", expected %u", bytes, expected);
        row_evidence(context, "that is the MTU of %s", netdev ? netdev->name : "the port");
        if (view->fabric == FABRIC_INFINIBAND || !netdev) {
            row_fix(context, "compare the partition's MTU in the subnet manager's settings");
            return;
        }
        if (netdev != view->netdev && view->netdev && view->netdev->mtu.value < expected)
            fix_mtu(context, view->netdev, expected);
        fix_mtu(context, netdev, expected);
    }
}

static void run(const struct check_context *context)
{
    const struct subnets subnets = list_subnets(context->arena, context->facts);

    FOR_EACH (view, context->ports) {
        if (view->netdev && port_is_up(view))
            judge_netdev(context, &subnets, view);
        else if (view->netdev)
            judge_dead_port(context, view);
        else if (port_needs_address(view))
            row_skip(context, view->subject, "the port's netdev cannot be seen from here");
        if (context->criteria->expect.mtu_bytes && view->role == ROLE_FABRIC)
            judge_expected_mtu(context, view);
    }
}

const struct check netdev_config_check = {
    .name = "netdev-config",
    .aliases = WORDS("network config"),
    .set = SET_PORT,
    .title = "each port's netdev is up, has an address, and has its subnet to itself",
    .explanation =
        {
            .meaning =
                "RoCE, iWARP and UET use the link, address and MTU of the port's netdev, or of a "
                "bond or VLAN on it. InfiniBand needs no IP address, and EFA has no netdev.",
            .usual_causes =
                "The netdev was never configured. Or several are in one subnet, where Linux "
                "lets any of them answer ARP for the others.",
            .next_step = "Run `ip -br addr`, `ip rule` and `sysctl net.ipv4.conf.all.arp_ignore`.",
        },
    .rules = "Two RDMA netdevs in one subnet fail, unless arp_ignore or a source rule keeps them "
             "apart. IPoIB never fails.",
    .nothing_to_judge = "no port has or needs a netdev",
    .run = run,
};
