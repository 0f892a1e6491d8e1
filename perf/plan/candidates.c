#include "perf/plan/candidates.h"

/* In the order in which a port is tried. The host is described by the port that got furthest. */
enum rejection_stage {
    REJECTED_HOST,
    REJECTED_DOWN,
    REJECTED_UNREAD,
    REJECTED_NO_SUBNET_MANAGER,
    REJECTED_NO_ADDRESS,
    REJECTED_WITH_DATA_ADDRESS
};

struct search {
    struct arena *arena;
    const struct criteria *criteria;
    const struct host *host;
    struct ip_address data_address;
    struct ip_address login_address;
    struct host_candidates *found;
    enum rejection_stage furthest;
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

PRINTF_LIKE(4, 5)
static void reject_port(struct search *search, enum rejection_stage stage, enum cause cause,
                        const char *format, ...)
{
    const char *name = search->host->name;
    va_list arguments;

    if (search->found->rejection && stage <= search->furthest)
        return;
    search->furthest = stage;
    va_start(arguments, format);
    search->found->rejection = plan_error(search->arena, cause, name, "%s: %s", name,
                                          arena_vprintf(search->arena, format, arguments));
    va_end(arguments);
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
        candidate.endpoint.netdev = netdev ?: owner->name;
    return candidate;
}

/* Every GID that carries an address. A link-local one cannot be routed, so it has to be named. */
static void add_gids(const struct search *search, struct candidate base,
                     struct candidate_list *list)
{
    const struct setting wanted = search->criteria->gid_index;

    FOR_EACH (gid, &base.view->port->gids.value) {
        const struct ip_address address = gid_address(&gid->gid);

        if (wanted.given ? gid->index != wanted.value
                         : !gid_is_routable(gid) && !ip_equal(&address, &search->data_address))
            continue;
        base.gid = gid;
        base.endpoint.gid_index = gid->index;
        *LIST_ADD(search->arena, list) = with_address(search, base, &address, gid->netdev);
    }
}

static void add_netdev_addresses(const struct search *search, struct candidate base,
                                 struct candidate_list *list)
{
    const struct netdev_address_list addresses = port_netdev_addresses(search->arena, base.view);

    FOR_EACH (own, &addresses)
        *LIST_ADD(search->arena, list) =
            with_address(search, base, &own->prefix.address, own->netdev);
}

/* InfiniBand and EFA need no IP address. IPoIB's is taken where there is one. */
static void add_native(const struct search *search, struct candidate base,
                       struct candidate_list *list)
{
    base.endpoint.gid_index = setting_or(search->criteria->gid_index, 0);
    base.gid = port_gid(base.view->port, base.endpoint.gid_index);
    if (!base.gid && search->criteria->gid_index.given)
        return;
    add_netdev_addresses(search, base, list);
    if (list->count == 0)
        *LIST_ADD(search->arena, list) = base;
}

static struct candidate port_itself(const struct host *host, const struct port_view *view)
{
    return (struct candidate){.facts = host->facts,
                              .view = view,
                              .endpoint = {.host = host->name,
                                           .device = view->device->name,
                                           .port = view->port->number,
                                           .fabric = view->fabric,
                                           .netdev = view->port->netdev,
                                           .link_gbps = port_data_gbps(view->device, view->port)}};
}

static const char *working_gid_hint(struct arena *arena, const struct rdma_port *port)
{
    const struct gid_entry *best = best_gid(port);

    if (!best || gid_kind(best) == GID_KIND_LINK_LOCAL)
        return "";
    return arena_printf(arena, "; index %u works now", best->index);
}

/* What could not be read proves no fault, unless the device did not answer. */
static void reject_unread(struct search *search, enum rejection_stage stage, const char *what,
                          enum presence presence)
{
    reject_port(search, stage, presence == FACT_TIMED_OUT ? CAUSE_DEVICE_HUNG : CAUSE_UNKNOWN,
                "%s: %s", what, presence_names[presence]);
}

static void reject_unaddressed(struct search *search, const struct port_view *view)
{
    struct arena *arena = search->arena;
    const struct rdma_port *port = view->port;
    const struct setting gid_index = search->criteria->gid_index;
    const bool by_gid = view->fabric != FABRIC_IWARP;

    if (by_gid && !KNOWN(port->gids) && !port_lacks_address(view))
        reject_unread(search, REJECTED_NO_ADDRESS,
                      arena_printf(arena, "the GID table of %s", view->subject),
                      port->gids.presence);
    else if (by_gid && gid_index.given && !port_lacks_address(view))
        reject_port(search, REJECTED_NO_ADDRESS, CAUSE_GID_UNUSABLE,
                    "GID index %u of %s is empty%s", gid_index.value, view->subject,
                    working_gid_hint(arena, port));
    else
        reject_port(search, REJECTED_NO_ADDRESS, CAUSE_NO_ADDRESS, "%s has no IP address on %s",
                    view->subject, port->netdev ?: "its netdev");
}

static void reject_down(struct search *search, const struct port_view *view)
{
    struct arena *arena = search->arena;
    const struct net_facts *net = &view->facts->net;
    const struct fact_text *state = &view->port->state;
    const bool unmanaged = port_lacks_subnet_manager(view);
    const bool unread = port_state(view->port) == PORT_UNKNOWN;
    enum rejection_stage stage = unread ? REJECTED_UNREAD : REJECTED_DOWN;

    if (net_sits_on(net, net_owner(net, &search->data_address, NULL), view->netdev))
        stage = REJECTED_WITH_DATA_ADDRESS;
    else if (unmanaged)
        stage = REJECTED_NO_SUBNET_MANAGER;
    if (unread)
        reject_unread(search, stage, arena_printf(arena, "the state of %s", view->subject),
                      KNOWN(*state) ? FACT_UNREADABLE : state->presence);
    else if (port_is_active(view->port))
        reject_port(search, stage, CAUSE_PORT_DOWN, "%s has no link on %s", view->subject,
                    view->port->netdev);
    else
        reject_port(search, stage, unmanaged ? CAUSE_NO_SUBNET_MANAGER : CAUSE_PORT_DOWN,
                    "%s is not active (%s)", view->subject, state->value);
}

/* For a host with no port to try. `other` is one that has another role, or NULL. */
static void reject_host(struct search *search, const struct port_view *other)
{
    const struct fact_rdma_devices *devices = &search->host->facts->devices;

    if (other)
        reject_port(search, REJECTED_HOST, CAUSE_NONE,
                    "no fabric port: %s is %s, since %s; --device tests it anyway", other->subject,
                    port_role_names[other->role], other->role_reason);
    else if (devices->presence == FACT_TIMED_OUT)
        reject_unread(search, REJECTED_HOST, "RDMA devices", devices->presence);
    else
        reject_port(search, REJECTED_HOST, CAUSE_NO_DEVICE, "%s",
                    devices->value.count ? "--device and --exclude leave no RDMA port"
                                         : "no RDMA device");
}

/* Ties keep the order of the host's own lists. */
static bool is_better(const struct candidate *a, const struct candidate *b)
{
    if (a->is_login != b->is_login)
        return a->is_login;
    if (a->endpoint.link_gbps != b->endpoint.link_gbps)
        return a->endpoint.link_gbps > b->endpoint.link_gbps;
    if (a->is_roce_v1 != b->is_roce_v1)
        return b->is_roce_v1;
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

static void search_port(struct search *search, const struct port_view *view, const char *variable)
{
    const struct candidate base = port_itself(search->host, view);
    struct candidate_list list = {0};

    if (!port_is_up(view)) {
        reject_down(search, view);
        return;
    }
    if (port_has_ip_gids(view))
        add_gids(search, base, &list);
    else if (port_needs_address(view))
        add_netdev_addresses(search, base, &list);
    else
        add_native(search, base, &list);
    if (list.count == 0)
        reject_unaddressed(search, view);
    FOR_EACH (candidate, &list) {
        candidate->variable = variable;
        candidate->is_roce_v1 = candidate->gid && candidate->gid->type == GID_TYPE_ROCE_V1;
        candidate->by_libfabric = search->criteria->engine == ENGINE_LIBFABRIC;
        candidate->has_srd =
            candidate->endpoint.fabric == FABRIC_EFA &&
            (candidate->by_libfabric || search->criteria->engine == ENGINE_PERFTEST);
        if (!search->host->data_address ||
            (candidate->endpoint.address &&
             ip_equal(&candidate->address.address, &search->data_address)))
            insert(search->arena, &search->found->rdma, candidate);
        else
            reject_port(search, REJECTED_NO_ADDRESS, CAUSE_NO_ADDRESS,
                        "%s is not an address of an RDMA port%s", search->host->data_address,
                        search->criteria->gid_index.given ? " at that GID index" : "");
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
    const struct candidate base = {.endpoint = search->found->bare, .facts = search->host->facts};
    const struct ip_address *given =
        search->host->data_address ? &search->data_address : &search->login_address;
    struct candidate_list *list = &search->found->plain;

    if (given->family != IP_NONE) {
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

/* A verbs port beside Slingshot is mostly for management or storage, so libfabric leaves it. */
static void add_slingshot(const struct search *search)
{
    const struct criteria *criteria = search->criteria;
    const char *const *device = FIRST_OF(name, &search->host->facts->settings.slingshot,
                                         criteria_selects(criteria, *name, 1));
    struct host_candidates *found = search->found;

    if (!device || (found->rdma.count > 0 &&
                    (criteria->engine != ENGINE_LIBFABRIC || search->host->data_address)))
        return;
    const struct endpoint nic = {
        .host = search->host->name,
        .device = *device,
        .port = 1,
        .fabric = FABRIC_SLINGSHOT,
        .chosen_by = criteria_names(criteria, *device, 1) ? "--device" : "the first Slingshot NIC"};

    found->slingshot = arena_copy(search->arena, &nic, sizeof(nic));
}

static struct search search_for(struct arena *arena, const struct criteria *criteria,
                                struct host_candidates *found)
{
    struct search search = {
        .arena = arena, .criteria = criteria, .host = found->host, .found = found};

    (void)ip_parse(found->host->data_address, &search.data_address);
    (void)ip_parse(found->host->login_address, &search.login_address);
    return search;
}

struct host_candidates candidates_of_port(struct arena *arena, const struct criteria *criteria,
                                          const struct host *host, const struct port_view *view)
{
    const struct candidate base = port_itself(host, view);
    struct host_candidates found = {.host = host, .bare = base.endpoint};
    struct search search = search_for(arena, criteria, &found);

    search_port(&search, view, NULL);
    add_netdev_addresses(&search, base, &found.plain);
    return found;
}

static void add_management(const struct search *search, const struct port_view *view)
{
    struct host_candidates *found = search->found;
    const struct host_candidates own =
        candidates_of_port(search->arena, search->criteria, found->host, view);

    FOR_EACH (candidate, &own.rdma)
        *LIST_ADD(search->arena, &found->management) = *candidate;
}

struct host_candidates candidates_of(struct arena *arena, const struct criteria *criteria,
                                     const struct host *host)
{
    struct host_candidates found = {.host = host, .bare = {.host = host->name}};
    struct search search = search_for(arena, criteria, &found);

    if (!host->facts) {
        reject_port(&search, REJECTED_HOST, CAUSE_HOST_UNREACHABLE, "the host was not read");
        return found;
    }
    const struct scoped_port_list ports = scope_ports(arena, criteria, host);

    if (!ANY_OF(port, &ports, port->scope == SCOPE_IN))
        reject_host(&search, ports.count ? ports.items->view : NULL);
    FOR_EACH (port, &ports) {
        if (port->scope == SCOPE_IN)
            search_port(&search, port->view, port->variable);
        else if (port->view->role == ROLE_MANAGEMENT)
            add_management(&search, port->view);
    }
    const bool has_uet = ANY_OF(each, &found.rdma, each->endpoint.fabric == FABRIC_UET);

    FOR_EACH (candidate, &found.rdma)
        candidate->beside_uet = has_uet && candidate->endpoint.fabric != FABRIC_UET;
    add_plain(&search);
    add_slingshot(&search);
    return found;
}
