/* Follows the routes between some adapters, and reads only the blocks of tables that they need. */
#include "checks/collect/fabric/walk.h"

#include <stdlib.h>

#define MELLANOX 0x2c9
#define TRIES 8
#define ADAPTIVE_ROUTING_IS_ON(info) mad_field(info, 31, 1)

struct block {
    uint32_t number; /* from 1 */
    bool read;
    uint8_t ports[SMP_BYTES];
};

static enum outcome insist(struct walk *walk, const struct walked_node *node,
                           enum smp_attribute attribute, unsigned int modifier, uint8_t *data)
{
    enum outcome outcome = LOST;

    for (int tries = 0; tries < TRIES && outcome == LOST; tries++)
        outcome = walk_ask(walk, node->route, attribute, modifier, data);
    return outcome;
}

/* A switch that cannot do it refuses the question, or ignores it. */
static bool is_adaptive(struct walk *walk, const struct walked_node *node)
{
    uint8_t info[SMP_BYTES];

    return node->node.vendor_id == MELLANOX &&
           insist(walk, node, SMP_ADAPTIVE_ROUTING_INFO, 0, info) == ANSWERED &&
           ADAPTIVE_ROUTING_IS_ON(info);
}

/* The LIDs come in order, so each switch needs only the block that it was last asked for. */
static void follow(struct walk *walk, struct walked_node *node, const struct lid_list *lids,
                   size_t index, struct block *blocks)
{
    const unsigned int lid = lids->items[index];

    while (node && node->node.kind == IB_KIND_SWITCH) {
        struct block *block = &blocks[node->number];

        if (!node->forwarding) {
            node->forwarding = arena_alloc(walk->arena, lids->count);
            node->node.adaptive = is_adaptive(walk, node);
        }
        if (block->number != lid / SMP_BYTES + 1) {
            block->number = lid / SMP_BYTES + 1;
            block->read =
                insist(walk, node, SMP_FORWARDING_TABLE, lid / SMP_BYTES, block->ports) == ANSWERED;
        }
        if (node->forwarding[index] || !block->read)
            return;
        const uint8_t port = node->forwarding[index] = block->ports[lid % SMP_BYTES];

        node = port <= node->node.port_count ? walk_peer(walk, &node->ports[port].port) : NULL;
    }
}

static int compare_lids(const void *a, const void *b)
{
    return *(const uint16_t *)a - *(const uint16_t *)b;
}

struct lid_list walk_read_tables(struct walk *walk, const struct text_list *guids)
{
    struct block *blocks = ARENA_ARRAY(walk->arena, struct block, walk->nodes.count + 1);
    bool *is_start = ARENA_ARRAY(walk->arena, bool, walk->nodes.count + 1);
    bool *is_listed = ARENA_ARRAY(walk->arena, bool, IB_LAST_UNICAST_LID + 1);
    struct LIST_OF(struct walked_node *) starts = {0};
    struct lid_list lids = {0};
    size_t index = 0;

    FOR_EACH (guid, guids) {
        if (!map_find(&walk->by_guid, *guid, &index))
            continue;
        FOR_EACH_PORT (walked, walk->nodes.items[index]) {
            const struct ib_port *port = &walked->port;

            if (!port->peer || !port->lid)
                continue;
            if (!is_listed[port->lid])
                *LIST_ADD(walk->arena, &lids) = port->lid;
            if (!is_start[port->peer])
                *LIST_ADD(walk->arena, &starts) = walk_peer(walk, port);
            is_listed[port->lid] = is_start[port->peer] = true;
        }
    }
    if (lids.items)
        qsort(lids.items, lids.count, sizeof(uint16_t), compare_lids);
    walk->wasted_ms = 0;
    for (size_t i = 0; i < lids.count; i++) {
        FOR_EACH (start, &starts)
            follow(walk, *start, &lids, i, blocks);
    }
    return lids;
}
