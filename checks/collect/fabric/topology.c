/*
 * The nodes and their links. libibnetdisc finds them, but leaves out whatever a lost packet hid,
 * and takes two nodes with one GUID for one. So each loose end is asked about again.
 */
#include "checks/collect/fabric/walk.h"

#include <string.h>

#define MOST_OUTSTANDING 2 /* management packets have no flow control */
#define DISCOVERY_RETRIES 1
#define OWN_TRIES 3

#define NODE_TYPE(info) mad_field(info, 16, 8)
#define NODE_PORT_COUNT(info) (uint8_t) mad_field(info, 24, 8)
#define NODE_GUID(info) mad_field(info, 96, 64)
#define NODE_DEVICE_ID(info) (uint16_t) mad_field(info, 240, 16)
#define NODE_ENTRY_PORT(info) (uint8_t) mad_field(info, 288, 8)
#define NODE_VENDOR_ID(info) (uint32_t) mad_field(info, 296, 24)
#define PORT_LID(info) (uint16_t) mad_field(info, 128, 16)
#define PORT_CAPABILITIES(info) mad_field(info, 160, 32)
#define PORT_WIDTHS_SUPPORTED(info) mad_field(info, 240, 8)
#define PORT_WIDTH(info) mad_field(info, 248, 8)
#define PORT_STATE(info) mad_field(info, 260, 4)
#define PORT_PHYSICAL_STATE(info) mad_field(info, 264, 4)
#define PORT_LMC(info) (uint8_t) mad_field(info, 277, 3)
#define PORT_SPEED(info) mad_field(info, 280, 4)
#define PORT_SPEED_EXTENDED_2(info) mad_field(info, 449, 2)
#define PORT_CAPABILITIES_2(info) mad_field(info, 480, 16)
#define PORT_SPEED_EXTENDED(info) mad_field(info, 496, 4)
#define VENDOR_PORT_IS_FDR10(info) (mad_field(info, 120, 8) & 1)

#define CAN_MANAGE (1U << 1)
#define HAS_EXTENDED_SPEEDS (1U << 14)
#define HAS_CAPABILITIES_2 (1U << 15)
#define HAS_EXTENDED_SPEEDS_2 (1U << 11)
#define STATE_ACTIVE 4
#define PHYSICAL_DISABLED 3
#define PHYSICAL_LINK_UP 5

static uint8_t most_lanes_of(uint64_t widths)
{
    static const uint8_t lanes_by_bit[] = {1, 4, 8, 12, 2};
    uint8_t most = 0;

    for (size_t bit = 0; bit < ARRAY_SIZE(lanes_by_bit); bit++) {
        if ((widths >> bit & 1) && lanes_by_bit[bit] > most)
            most = lanes_by_bit[bit];
    }
    return most;
}

static enum ib_speed speed_of(const struct walked_port *port, const uint8_t *capable)
{
    static const enum ib_speed first[16] = {
        [1] = IB_SPEED_SDR, [2] = IB_SPEED_DDR, [4] = IB_SPEED_QDR};
    static const enum ib_speed extended[16] = {
        [1] = IB_SPEED_FDR, [2] = IB_SPEED_EDR, [4] = IB_SPEED_HDR, [8] = IB_SPEED_NDR};
    const uint64_t capabilities = PORT_CAPABILITIES(capable);

    if ((capabilities & HAS_CAPABILITIES_2) &&
        (PORT_CAPABILITIES_2(capable) & HAS_EXTENDED_SPEEDS_2) && PORT_SPEED_EXTENDED_2(port->info))
        return IB_SPEED_XDR;
    if ((capabilities & HAS_EXTENDED_SPEEDS) && PORT_SPEED_EXTENDED(port->info))
        return extended[PORT_SPEED_EXTENDED(port->info)];
    return port->is_fdr10 ? IB_SPEED_FDR10 : first[PORT_SPEED(port->info)];
}

/* A switch keeps the LID and the capabilities of all its ports in port 0, so that comes first. */
static void take_port_info(struct walked_node *node, struct walked_port *walked,
                           const uint8_t *info)
{
    const struct walked_port *own = node->node.kind == IB_KIND_SWITCH ? node->ports : walked;
    struct ib_port *port = &walked->port;

    memcpy(walked->info, info, SMP_BYTES);
    walked->read = true;
    walked->linked = PORT_PHYSICAL_STATE(info) == PHYSICAL_LINK_UP;
    walked->has_manager = own == walked && (PORT_CAPABILITIES(info) & CAN_MANAGE);
    port->state = PORT_PHYSICAL_STATE(info) == PHYSICAL_DISABLED ? IB_STATE_DISABLED
                  : PORT_STATE(info) < STATE_ACTIVE              ? IB_STATE_INIT
                                                                 : IB_STATE_UP;
    port->lid = PORT_LID(own->info) <= IB_LAST_UNICAST_LID ? PORT_LID(own->info) : 0;
    port->lmc = PORT_LMC(own->info);
    port->lanes = walked->linked ? most_lanes_of(PORT_WIDTH(info)) : 0;
    port->most_lanes = most_lanes_of(PORT_WIDTHS_SUPPORTED(info));
    port->speed = walked->linked ? speed_of(walked, own->info) : IB_SPEED_UNKNOWN;
}

bool walk_read_port(struct walk *walk, struct walked_node *node, struct walked_port *port)
{
    uint8_t info[SMP_BYTES];

    if (walk_ask(walk, walk_route_to(walk, node, &port->port), SMP_PORT_INFO, port->port.number,
                 info) != ANSWERED)
        return false;
    take_port_info(node, port, info);
    return true;
}

static void describe(struct walk *walk, struct walked_node *node, const void *description)
{
    ib_node_describe(walk->arena, &node->node, arena_strndup(walk->arena, description, SMP_BYTES));
    node->described = true;
}

static struct walked_node *add_node(struct walk *walk, const uint8_t *info,
                                    struct mad_address route)
{
    static const enum ib_kind kinds[4] = {[2] = IB_KIND_SWITCH, [3] = IB_KIND_ROUTER};
    struct walked_node *node = ARENA_NEW(walk->arena, struct walked_node);

    node->node = (struct ib_node){ib_guid_text(walk->arena, NODE_GUID(info)),
                                  kinds[NODE_TYPE(info) % ARRAY_SIZE(kinds)], NODE_VENDOR_ID(info),
                                  NODE_DEVICE_ID(info), .port_count = NODE_PORT_COUNT(info)};
    node->route = route;
    node->ports = ARENA_ARRAY(walk->arena, struct walked_port, node->node.port_count + 1U);
    for (size_t i = 0; i <= node->node.port_count; i++)
        node->ports[i].port = (struct ib_port){(uint8_t)i, .state = IB_STATE_UNREAD};
    node->is_twin = map_add(walk->arena, &walk->by_guid, node->node.guid, walk->nodes.count) !=
                    walk->nodes.count;
    *LIST_ADD(walk->arena, &walk->nodes) = node;
    node->number = (uint32_t)walk->nodes.count;
    return node;
}

static struct walked_node *node_by_guid(struct walk *walk, const uint8_t *info)
{
    struct arena arena = {0};
    size_t index = 0;
    const bool found = map_find(&walk->by_guid, ib_guid_text(&arena, NODE_GUID(info)), &index);

    arena_free(&arena);
    return found ? walk->nodes.items[index] : NULL;
}

static void join(struct walked_node *a, uint8_t a_port, struct walked_node *b, uint8_t b_port)
{
    if (!b_port || b_port > b->node.port_count || (a == b && a_port == b_port))
        return;
    a->ports[a_port].port.peer = b->number;
    a->ports[a_port].port.peer_port = b_port;
    b->ports[b_port].port.peer = a->number;
    b->ports[b_port].port.peer_port = a_port;
}

static void take_node(struct walk *walk, const struct discovered_node *found)
{
    struct walked_node *node = add_node(walk, found->info, found->route);
    struct discovered_port *const *ports = ibnd_ports_of(found);

    if (*found->description)
        describe(walk, node, found->description);
    for (size_t i = 0; i <= node->node.port_count; i++) {
        const struct discovered_port *port = ports[i];
        struct walked_node *peer =
            port && port->peer ? node_by_guid(walk, port->peer->node->info) : NULL;

        if (port && PORT_STATE(port->info)) {
            node->ports[i].is_fdr10 = VENDOR_PORT_IS_FDR10(port->vendor_info);
            take_port_info(node, &node->ports[i], port->info);
        }
        if (peer && i > 0 && port->peer->peer == port)
            join(node, (uint8_t)i, peer, (uint8_t)port->peer->number);
    }
}

static void take_discovery(struct walk *walk, const struct discovery *discovery)
{
    struct LIST_OF(const struct discovered_node *) found = {0};

    for (const struct discovered_node *node = discovery->nodes; node; node = node->next)
        *LIST_ADD(walk->arena, &found) = node;
    for (size_t i = found.count; i-- > 0 && walk->nodes.count < IB_MOST_NODES;)
        take_node(walk, found.items[i]);
    walk->requests += discovery->requests;
}

/* What was read of an adapter with a twin may be the twin's. */
static void doubt(struct walk *walk, struct walked_node *node, struct walked_port *port)
{
    if (node->node.kind == IB_KIND_SWITCH || node->number == 1)
        return;
    node->route = walk_route_to(walk, node, &port->port);
    node->described = port->read = false;
}

static void follow(struct walk *walk, struct walked_node *node, uint8_t port)
{
    const struct mad_address route = walk_route_through(node, port);
    uint8_t info[SMP_BYTES];

    if (walk->nodes.count == IB_MOST_NODES ||
        walk_ask(walk, route, SMP_NODE_INFO, 0, info) != ANSWERED)
        return;
    const uint8_t entry = NODE_ENTRY_PORT(info);
    struct walked_node *peer = node_by_guid(walk, info);

    if (peer && entry <= peer->node.port_count && peer->ports[entry].port.peer) {
        doubt(walk, peer, &peer->ports[entry]);
        peer = NULL;
    }
    join(node, port, peer ?: add_node(walk, info, route), entry);
    /* An answer that makes no sense would be the same next time. */
    if (!node->ports[port].port.peer) {
        node->ports[port].linked = false;
        node->ports[port].port.state = IB_STATE_UNREAD;
    }
}

static void mend(struct walk *walk, struct walked_node *node)
{
    const bool is_switch = node->node.kind == IB_KIND_SWITCH;
    uint8_t text[SMP_BYTES];

    if (!node->described && walk_ask(walk, node->route, SMP_NODE_DESCRIPTION, 0, text) == ANSWERED)
        describe(walk, node, text);
    if (is_switch && !node->ports->read && !walk_read_port(walk, node, node->ports))
        return;
    FOR_EACH_PORT (port, node) {
        const bool leads_on = is_switch
                                  ? !node->is_twin
                                  : node->number == 1 && port->port.number == walk->request->port;

        if (!port->read && (leads_on || port->port.peer) && !walk_read_port(walk, node, port))
            return;
        if (leads_on && port->linked && !port->port.peer)
            follow(walk, node, port->port.number);
    }
}

void walk_discover(struct walk *walk)
{
    struct discovery_settings settings = {.most_outstanding = MOST_OUTSTANDING,
                                          .timeout_ms = MAD_TIMEOUT_MS,
                                          .retries = DISCOVERY_RETRIES,
                                          .flags = DISCOVER_FDR10,
                                          .m_key = walk->m_key};
    const struct mad_address here = {0};
    uint8_t info[SMP_BYTES];

    for (int tries = 1; walk_ask(walk, here, SMP_NODE_INFO, 0, info) != ANSWERED; tries++) {
        if (tries == OWN_TRIES)
            return;
    }
    walk_close(walk); /* it opens the port for itself */
    struct discovery *discovery =
        walk->lib.ibnd_discover_fabric(walk->request->device, walk->request->port, NULL, &settings);

    walk_open(walk);
    if (discovery) {
        take_discovery(walk, discovery);
        walk->lib.ibnd_destroy_fabric(discovery);
    }
    if (walk->nodes.count == 0)
        add_node(walk, info, here);
    walk_persist(walk, mend);
}
