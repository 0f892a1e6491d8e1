/* Who manages the subnet, whose a shared LID is, and every linked port's counters. */
#include "checks/collect/fabric/walk.h"
#include "core/base/clock.h"

#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#define SWEEP_WAIT_MS 3000
#define SWEEP_POLL_US 500000
#define LID_TRIES 8
#define MOST_PROBED_LINKS 32
#define PROBES 32
#define ENOUGH_LOST_PROBES 6
#define RECOUNT_TRIES 8

#define NODE_GUID(info) mad_field(info, 96, 64)
#define PORT_MANAGER_LID(info) mad_field(info, 144, 16)
#define MANAGER_STATE(info) mad_field(info, 164, 4)

static struct walked_port *own_port(const struct walk *walk)
{
    const struct walked_node *own = walk->nodes.items[0];

    return &own->ports[walk->request->port <= own->node.port_count ? walk->request->port : 0];
}

/* A manager that has died no longer shows in its port, but the others still have its LID. */
static void ask_manager(struct walk *walk, struct walked_node *node)
{
    static const enum ib_manager states[] = {IB_MANAGER_STARTING, IB_MANAGER_STARTING,
                                             IB_MANAGER_STANDBY, IB_MANAGER_MASTER};
    const uint64_t known_lid = PORT_MANAGER_LID(own_port(walk)->info);
    const size_t last = node->node.kind == IB_KIND_SWITCH ? 0 : node->node.port_count;
    enum ib_manager *manager = &node->node.manager;
    uint8_t info[SMP_BYTES];

    if (*manager > IB_MANAGER_SILENT)
        return;
    for (struct walked_port *port = node->ports; port <= node->ports + last; port++) {
        if (!port->has_manager && !(known_lid && port->port.lid == known_lid))
            continue;
        const enum outcome outcome =
            walk_ask(walk, walk_route_to(walk, node, &port->port), SMP_MANAGER_INFO, 0, info);

        *manager =
            MAX(*manager, outcome == ANSWERED ? states[MANAGER_STATE(info) % ARRAY_SIZE(states)]
                                              : IB_MANAGER_SILENT);
    }
}

static bool awaits_manager(const struct walked_port *port)
{
    return port->linked && port->port.peer && port->port.state == IB_STATE_INIT;
}

/* A link that has only just come up is no fault. */
static void await_sweep(struct walk *walk)
{
    const uint64_t deadline_ms = clock_now_ms() + SWEEP_WAIT_MS;
    bool managed = false;

    FOR_EACH (node, &walk->nodes)
        managed |= (*node)->node.manager > IB_MANAGER_SILENT;
    for (bool waiting = managed; waiting && clock_now_ms() < deadline_ms;) {
        waiting = false;
        FOR_EACH (each, &walk->nodes) {
            struct walked_node *node = *each;

            FOR_EACH_PORT (port, node) {
                if (awaits_manager(port) && walk_read_port(walk, node, port))
                    waiting |= awaits_manager(port);
            }
        }
        if (waiting)
            usleep(SWEEP_POLL_US);
    }
}

static const char *guid_at_lid(struct walk *walk, uint16_t lid)
{
    uint8_t info[SMP_BYTES];

    for (int tries = 0; tries < LID_TRIES; tries++) {
        if (walk_ask(walk, (struct mad_address){.lid = lid}, SMP_NODE_INFO, 0, info) == ANSWERED)
            return ib_guid_text(walk->arena, NODE_GUID(info));
    }
    return NULL;
}

/* Counters are asked for by LID, so those of a port that has lost its LID would be another's. */
static void settle_shared_lids(struct walk *walk)
{
    struct lid_use {
        uint32_t node;
        bool shared;
        const char *owner;
    } *uses = ARENA_ARRAY(walk->arena, struct lid_use, IB_LAST_UNICAST_LID + 1);

    for (int pass = 0; pass < 2; pass++) {
        FOR_EACH (node, &walk->nodes) {
            FOR_EACH_PORT (port, *node) {
                struct lid_use *use = &uses[port->port.lid];

                if (!port->port.lid || !port->linked)
                    continue;
                use->node = use->node ?: (*node)->number;
                if (use->node != (*node)->number && !use->shared) {
                    use->shared = true;
                    use->owner = guid_at_lid(walk, port->port.lid);
                }
                port->port.lid_leads_elsewhere =
                    use->owner && !text_equal(use->owner, (*node)->node.guid);
            }
        }
    }
}

static void count(struct walk *walk, struct walked_node *node)
{
    const bool is_switch = node->node.kind == IB_KIND_SWITCH;

    FOR_EACH_PORT (walked, node) {
        struct ib_port *port = &walked->port;
        const struct walked_node *peer = walk_peer(walk, port);

        if (port->counted || !walked->linked || !port->lid || port->lid_leads_elsewhere ||
            node->node.kind == IB_KIND_AGGREGATOR ||
            (peer && peer->node.kind == IB_KIND_AGGREGATOR) ||
            (!is_switch && port->state != IB_STATE_UP))
            continue;
        if (!walk_count(walk, port))
            return;
    }
}

/* Switches come first, so that silent adapters cannot use up their time. */
static void count_switch(struct walk *walk, struct walked_node *node)
{
    if (node->node.kind == IB_KIND_SWITCH)
        count(walk, node);
}

static void count_adapter(struct walk *walk, struct walked_node *node)
{
    if (node->node.kind != IB_KIND_SWITCH)
        count(walk, node);
}

struct suspect {
    struct walked_node *node;
    struct ib_port *port;
};

static int compare_suspects(const void *a, const void *b)
{
    return (int)((const struct suspect *)b)->port->counters[IB_RECEIVE_ERRORS] -
           (int)((const struct suspect *)a)->port->counters[IB_RECEIVE_ERRORS];
}

static void probe(struct walk *walk, const struct suspect *suspect)
{
    struct ib_port *port = suspect->port;
    const struct walked_node *peer = walk_peer(walk, port);
    /* Only a switch, or this adapter, sends a request on. */
    const struct mad_address across = peer->node.kind == IB_KIND_SWITCH || peer->number == 1
                                          ? walk_route_through(peer, port->peer_port)
                                          : walk_route_through(suspect->node, port->number);
    const uint32_t before = port->counters[IB_RECEIVE_ERRORS];
    uint8_t info[SMP_BYTES];

    for (int sent = 0, lost = 0; sent < PROBES && lost < ENOUGH_LOST_PROBES; sent++)
        lost += walk_ask(walk, across, SMP_NODE_INFO, 0, info) == LOST;
    for (int tries = 0; tries < RECOUNT_TRIES && !walk_count(walk, port); tries++)
        continue;
    if (port->counters[IB_RECEIVE_ERRORS] > before)
        port->probe_errors = (uint16_t)(port->counters[IB_RECEIVE_ERRORS] - before);
}

/* A total does not say whether a link is bad now. A few packets across it tell the worst. */
static void probe_damaged_links(struct walk *walk)
{
    struct LIST_OF(struct suspect) suspects = {0};

    FOR_EACH (node, &walk->nodes) {
        FOR_EACH_PORT (port, *node) {
            const uint32_t errors = port->port.counters[IB_RECEIVE_ERRORS];

            if (port->port.peer && errors > 0 && errors < UINT16_MAX)
                *LIST_ADD(walk->arena, &suspects) = (struct suspect){*node, &port->port};
        }
    }
    if (suspects.items)
        qsort(suspects.items, suspects.count, sizeof(struct suspect), compare_suspects);
    suspects.count = MIN(suspects.count, MOST_PROBED_LINKS);
    FOR_EACH (suspect, &suspects)
        probe(walk, suspect);
}

void walk_read_health(struct walk *walk)
{
    walk_persist(walk, ask_manager);
    await_sweep(walk);
    if (own_port(walk)->port.state != IB_STATE_UP)
        return; /* nothing can be reached by its LID */
    settle_shared_lids(walk);
    walk_persist(walk, count_switch);
    walk_persist(walk, count_adapter);
    probe_damaged_links(walk);
}
