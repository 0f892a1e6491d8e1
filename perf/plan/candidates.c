#include "perf/plan/candidates.h"

/* In the order in which a port meets them. The one that a host's best port met is reported. */
enum hurdle {
    HURDLE_DEVICE,
    HURDLE_SELECTED,
    HURDLE_ACTIVE,
    HURDLE_SUBNET_MANAGER,
    HURDLE_ADDRESS,
    HURDLE_DATA_ADDRESS
};

struct search {
    struct arena *arena;
    const struct criteria *criteria;
    const struct host *host;
    struct ip_address data_address;
    struct ip_address login_address;
    struct host_candidates *found;
    enum hurdle furthest;
};

const struct probe_error *plan_error(struct arena *arena, enum cause cause, const char *host,
                                     const char *format, ...)
{
    struct probe_error *error = ARENA_NEW(arena, struct probe_error);
    va_list arguments;

    *error = (struct probe_error){
        .stage = STAGE_PLAN, .host = host, .cause = cause, .unsupported = cause == CAUSE_NONE};
    va_start(arguments, format);
    error->message = arena_vprintf(arena, format, arguments);
    va_end(arguments);
    return error;
}

static void stumble(struct search *search, enum hurdle hurdle, enum cause cause, const char *why)
{
    const char *name = search->host->name;

    if (search->found->obstacle && hurdle <= search->furthest)
        return;
    search->furthest = hurdle;
    search->found->obstacle = plan_error(search->arena, cause, name, "%s: %s", name, why);
}

static bool is_unset(const struct ip_address *address)
{
    return address->family == IP_NONE;
}

static struct candidate with_address(const struct search *search, struct candidate candidate,
                                     const struct ip_address *address, const char *netdev)
{
    const struct ip_prefix *subnet = NULL;
    const struct netdev *owner = net_owner(&search->host->facts->net, address, &subnet);

    candidate.address.address = *address;
    candidate.address.length = owner ? subnet->length : ip_bits(address->family);
    candidate.is_login = ip_equal(address, &search->login_address);
    candidate.endpoint.address = ip_text(search->arena, address);
    if (netdev || owner)
        candidate.endpoint.netdev = netdev ? netdev : owner->name;
    return candidate;
}

/* Every GID that carries an address. A link-local one cannot be routed, so it has to be named. */
static void add_gids(const struct search *search, struct candidate base,
                     struct candidate_list *list)
{
    const struct setting wanted = search->criteria->gid_index;

    FOR_EACH (gid, &base.port->gids.value) {
        const struct ip_address address = gid_address(&gid->gid);
        const bool routable = gid_kind(gid) == GID_KIND_IPV4 || gid_kind(gid) == GID_KIND_IPV6;

        if (wanted.given ? gid->index != wanted.value
                         : !routable && !ip_equal(&address, &search->data_address))
            continue;
        base.gid = gid;
        base.endpoint.gid_index = gid->index;
        *LIST_ADD(search->arena, list) = with_address(search, base, &address, gid->netdev);
    }
}

/* The addresses of the port's netdev, and of the VLANs and bonds above it. */
static void add_netdev_addresses(const struct search *search, struct candidate base,
                                 struct candidate_list *list)
{
    const struct net_facts *net = &search->host->facts->net;
    const struct netdev *own = facts_port_netdev(search->host->facts, base.port);

    FOR_EACH (netdev, &net->netdevs.value) {
        if (!own || !net_sits_on(net, netdev, own))
            continue;
        FOR_EACH (prefix, &netdev->addresses.value) {
            if (prefix->address.family == IP_V4 || !ip_is_link_local(&prefix->address))
                *LIST_ADD(search->arena, list) =
                    with_address(search, base, &prefix->address, netdev->name);
        }
    }
}

/* InfiniBand and EFA need no IP address. IPoIB's is taken where there is one. */
static void add_native(const struct search *search, struct candidate base,
                       struct candidate_list *list)
{
    base.endpoint.gid_index = setting_or(search->criteria->gid_index, 0);
    base.gid = port_gid(base.port, base.endpoint.gid_index);
    if (!base.gid && search->criteria->gid_index.given)
        return;
    add_netdev_addresses(search, base, list);
    if (list->count == 0)
        *LIST_ADD(search->arena, list) = base;
}

static struct candidate port_itself(const struct host *host, const struct rdma_device *device,
                                    const struct rdma_port *port)
{
    return (struct candidate){.port = port,
                              .endpoint = {.host = host->name,
                                           .device = device->name,
                                           .port = port->number,
                                           .fabric = port_fabric(device, port),
                                           .netdev = port->netdev,
                                           .link_gbps = port_data_gbps(device, port)}};
}

static struct candidate_list port_candidates(const struct search *search,
                                             const struct rdma_device *device,
                                             const struct rdma_port *port)
{
    const struct candidate base = port_itself(search->host, device, port);
    struct candidate_list list = {0};

    if (base.endpoint.fabric == FABRIC_ROCE || base.endpoint.fabric == FABRIC_UET)
        add_gids(search, base, &list);
    else if (base.endpoint.fabric == FABRIC_IWARP)
        add_netdev_addresses(search, base, &list);
    else
        add_native(search, base, &list);
    return list;
}

static const char *working_gid_hint(struct arena *arena, const struct rdma_port *port)
{
    FOR_EACH (gid, &port->gids.value) {
        if (gid->type != GID_TYPE_ROCE_V1 && gid_kind(gid) != GID_KIND_LINK_LOCAL)
            return arena_printf(arena, "; index %u works now", gid->index);
    }
    return "";
}

static void explain_no_address(struct search *search, const struct rdma_device *device,
                               const struct rdma_port *port)
{
    struct arena *arena = search->arena;
    const char *label = port_label(arena, device, port);
    const struct setting gid_index = search->criteria->gid_index;

    if (gid_index.given && port_fabric(device, port) != FABRIC_IWARP)
        stumble(search, HURDLE_ADDRESS, CAUSE_GID_UNUSABLE,
                arena_printf(arena, "GID index %u of %s is empty%s", gid_index.value, label,
                             working_gid_hint(arena, port)));
    else
        stumble(search, HURDLE_ADDRESS, CAUSE_NO_ADDRESS,
                arena_printf(arena, "%s has no IP address on %s", label,
                             port->netdev ? port->netdev : "its netdev"));
}

static void explain_inactive(struct search *search, const struct rdma_device *device,
                             const struct rdma_port *port, bool holds_data_address)
{
    const char *label = port_label(search->arena, device, port);
    const char *state = KNOWN(port->state) ? port->state.value : "state unknown";
    const bool unmanaged =
        port_fabric(device, port) == FABRIC_INFINIBAND && port_state(port) == PORT_INIT;
    const enum hurdle hurdle = unmanaged ? HURDLE_SUBNET_MANAGER : HURDLE_ACTIVE;

    stumble(search, holds_data_address ? HURDLE_DATA_ADDRESS : hurdle,
            unmanaged ? CAUSE_NO_SUBNET_MANAGER : CAUSE_PORT_DOWN,
            arena_printf(search->arena, "%s is not active (%s)", label, state));
}

static bool holds_data_address(const struct search *search, const struct rdma_port *port)
{
    const struct net_facts *net = &search->host->facts->net;
    const struct netdev *owner = net_owner(net, &search->data_address, NULL);
    const struct netdev *own = facts_port_netdev(search->host->facts, port);

    return owner && own && net_sits_on(net, owner, own);
}

/* Ties keep the order of the host's own lists. */
static bool is_better(const struct candidate *a, const struct candidate *b)
{
    if (a->is_login != b->is_login)
        return a->is_login;
    if (a->endpoint.link_gbps != b->endpoint.link_gbps)
        return a->endpoint.link_gbps > b->endpoint.link_gbps;
    const bool a_v1 = a->gid && a->gid->type == GID_TYPE_ROCE_V1;
    const bool b_v1 = b->gid && b->gid->type == GID_TYPE_ROCE_V1;
    if (a_v1 != b_v1)
        return b_v1;
    return a->address.address.family != IP_V6 && b->address.address.family == IP_V6;
}

static void insert(struct arena *arena, struct candidate_list *list,
                   const struct candidate *candidate)
{
    struct candidate *slot = LIST_ADD(arena, list);

    for (; slot > list->items && is_better(candidate, slot - 1); slot--)
        *slot = slot[-1];
    *slot = *candidate;
}

static void search_port(struct search *search, const struct rdma_device *device,
                        const struct rdma_port *port)
{
    if (!criteria_selects(search->criteria, device->name, port->number)) {
        stumble(search, HURDLE_SELECTED, CAUSE_NO_DEVICE,
                "--device and --exclude leave no RDMA port");
        return;
    }
    if (!port_is_active(port)) {
        explain_inactive(search, device, port, holds_data_address(search, port));
        return;
    }
    const struct candidate_list list = port_candidates(search, device, port);
    if (list.count == 0)
        explain_no_address(search, device, port);
    FOR_EACH (candidate, &list) {
        candidate->has_srd = search->criteria->srd && candidate->endpoint.fabric == FABRIC_EFA;
        if (!search->host->data_address ||
            (candidate->endpoint.address &&
             ip_equal(&candidate->address.address, &search->data_address)))
            insert(search->arena, &search->found->rdma, candidate);
        else
            stumble(search, HURDLE_ADDRESS, CAUSE_NO_ADDRESS,
                    arena_printf(search->arena, "%s is not an address of an RDMA port%s",
                                 search->host->data_address,
                                 search->criteria->gid_index.given ? " at that GID index" : ""));
    }
}

static bool is_loopback_address(const struct ip_address *address)
{
    static const struct ip_address v6 = {IP_V6, {[15] = 1}};

    return (address->family == IP_V4 && address->bytes[0] == 127) || ip_equal(address, &v6);
}

/* The local host was not logged in to, so any of its addresses may be the one that peers reach. */
static void add_plain(const struct search *search)
{
    static const struct ip_address localhost = {IP_V4, {127, 0, 0, 1}};
    const struct candidate base = {.endpoint = search->found->bare};
    const struct ip_address *given =
        search->host->data_address ? &search->data_address : &search->login_address;
    struct candidate_list *list = &search->found->plain;

    if (!is_unset(given)) {
        *LIST_ADD(search->arena, list) = with_address(search, base, given, NULL);
        return;
    }
    if (search->host->data_address)
        return;
    FOR_EACH (netdev, &search->host->facts->net.netdevs.value) {
        FOR_EACH (prefix, &netdev->addresses.value) {
            if (ip_is_link_local(&prefix->address) || is_loopback_address(&prefix->address))
                continue;
            const struct candidate own = with_address(search, base, &prefix->address, netdev->name);
            insert(search->arena, list, &own);
        }
    }
    *LIST_ADD(search->arena, list) = with_address(search, base, &localhost, NULL);
}

static struct ip_address parse_or_unset(const char *text)
{
    struct ip_address address = {0};

    return text && ip_parse(text, &address) ? address : (struct ip_address){0};
}

static struct search search_for(struct arena *arena, const struct criteria *criteria,
                                struct host_candidates *found)
{
    return (struct search){.arena = arena,
                           .criteria = criteria,
                           .host = found->host,
                           .data_address = parse_or_unset(found->host->data_address),
                           .login_address = parse_or_unset(found->host->login_address),
                           .found = found};
}

struct host_candidates candidates_of_port(struct arena *arena, const struct criteria *criteria,
                                          const struct host *host, const struct rdma_device *device,
                                          const struct rdma_port *port)
{
    const struct candidate base = port_itself(host, device, port);
    struct host_candidates found = {.host = host, .bare = base.endpoint};
    struct search search = search_for(arena, criteria, &found);

    search_port(&search, device, port);
    if (found.rdma.count > 0)
        found.obstacle = NULL;
    add_netdev_addresses(&search, base, &found.plain);
    return found;
}

static void mark_beside_uet(struct candidate_list *list)
{
    bool has_uet = false;

    FOR_EACH (candidate, list)
        has_uet |= candidate->endpoint.fabric == FABRIC_UET;
    FOR_EACH (candidate, list)
        candidate->beside_uet = has_uet && candidate->endpoint.fabric != FABRIC_UET;
}

struct host_candidates candidates_of(struct arena *arena, const struct criteria *criteria,
                                     const struct host *host)
{
    struct host_candidates found = {.host = host, .bare = {.host = host->name}};
    struct search search = search_for(arena, criteria, &found);

    if (!host->facts) {
        stumble(&search, HURDLE_DEVICE, CAUSE_HOST_UNREACHABLE, "the host was not read");
        return found;
    }
    stumble(&search, HURDLE_DEVICE, CAUSE_NO_DEVICE, "no RDMA device");
    FOR_EACH (device, &host->facts->devices.value) {
        FOR_EACH (port, &device->ports)
            search_port(&search, device, port);
    }
    if (found.rdma.count > 0)
        found.obstacle = NULL;
    mark_beside_uet(&found.rdma);
    add_plain(&search);
    return found;
}
