/*
 * Where the cabling departs from its own pattern. Traffic still passes, and working clusters have
 * plenty of both kinds, so it is advice.
 */
#include "core/base/units.h"
#include "diagnose/fabric/graph.h"

#include <string.h>

#define LEAST_ADAPTERS_OF_A_RAIL 4
#define MOST_SIBLINGS 64

/* A port at which nothing answers has its own finding, so it counts as whatever it may be. */
static size_t uplinks_of(const struct graph *graph, const struct ib_node *leaf)
{
    size_t count = 0;

    FOR_EACH (port, &leaf->ports) {
        const struct ib_node *far = ib_far_end(graph->subnet, port).node;

        count += far ? far->level > 1 : port->state != IB_STATE_DISABLED;
    }
    return count;
}

/* The leaves of its model that hang from the same switches. */
static struct ib_node_pointers siblings_of(const struct graph *graph, const struct ib_node *leaf,
                                           const struct ib_node **listed_for)
{
    struct ib_node_pointers siblings = {0};

    FOR_EACH (up, &leaf->ports) {
        const struct ib_node *spine = ib_far_end(graph->subnet, up).node;

        if (!spine || spine->level < 2 || listed_for[up->peer] == leaf)
            continue;
        listed_for[up->peer] = leaf;
        FOR_EACH (down, &spine->ports) {
            struct ib_node *other = ib_far_end(graph->subnet, down).node;

            if (siblings.count == MOST_SIBLINGS)
                return siblings;
            if (other && other != leaf && other->level == 1 &&
                other->device_id == leaf->device_id && listed_for[down->peer] != leaf) {
                listed_for[down->peer] = leaf;
                *LIST_ADD(graph->diagnosis->scratch, &siblings) = other;
            }
        }
    }
    return siblings;
}

static void add_few_uplinks(const struct graph *graph, const struct ib_node *leaf,
                            const struct ib_node *model, size_t model_count)
{
    struct arena *arena = graph->diagnosis->arena;
    struct symptom *symptom = fabric_symptom(
        graph, CAUSE_PORT_DOWN, RESULT_INFO, "leaves with fewer uplinks than their siblings",
        "%s has %s, and %zu of the leaves beside it have %zu", leaf->name,
        units_count(arena, uplinks_of(graph, leaf), "uplink"), model_count,
        uplinks_of(graph, model));
    struct text_list down = {0};

    FOR_EACH (port, &model->ports) {
        const struct ib_node *spine = ib_far_end(graph->subnet, port).node;
        const struct ib_port *own = ib_node_port(leaf, port->number);

        if (!spine || spine->level < 2 || (own && own->state != IB_STATE_DISABLED))
            continue;
        text_list_add(arena, &down, "%s port %u", leaf->name, port->number);
        account_say(arena, &symptom->account, "its port %u %s; that of %s leads to %s",
                    port->number, own ? "is disabled" : "has no link", model->name, spine->name);
    }
    if (down.count > 0)
        account_text(arena, &symptom->account, "ports", text_list_join(arena, &down, ", "));
    symptom_at_switch(graph, symptom, leaf);
    fix_say(arena, &symptom->account.fix,
            "Its hosts share less bandwidth. If a cable belongs there, reseat it or swap it.");
}

void graph_read_uplinks(const struct graph *graph)
{
    const struct ib_node_list *nodes = &graph->subnet->nodes;
    const struct ib_node **listed_for =
        ARENA_ARRAY(graph->diagnosis->scratch, const struct ib_node *, nodes->count + 1);

    FOR_EACH (leaf, nodes) {
        const struct ib_node *old = graph_node(graph->last_good, leaf->guid);
        const size_t own = leaf->level == 1 ? uplinks_of(graph, leaf) : 0;
        size_t counts[UINT8_MAX + 1] = {0};
        const struct ib_node *model = NULL;

        /* What it has lost since the earlier reading has a finding already. */
        if (!own || (old && uplinks_of(graph->last_good, old) > own))
            continue;
        const struct ib_node_pointers siblings = siblings_of(graph, leaf, listed_for);

        FOR_EACH (sibling, &siblings) {
            if (2 * ++counts[uplinks_of(graph, *sibling)] > siblings.count)
                model = model ?: *sibling;
        }
        if (!model || uplinks_of(graph, model) <= own)
            continue;
        /* A leaf with half the hosts, or fewer, is often given half the cables. */
        if (2 * own > uplinks_of(graph, model) ||
            2 * traits_of(graph, leaf)->host_ports > traits_of(graph, model)->host_ports)
            add_few_uplinks(graph, leaf, model, counts[uplinks_of(graph, model)]);
    }
}

/* "mlx5_3" and "HCA-4" may be one rail, on hosts with different software. */
static bool is_named_alike(const char *a, const char *b)
{
    return strncmp(a, b, strcspn(a, "_-0123456789")) == 0;
}

static const struct ib_node *adapter_at(const struct graph *graph, const struct ib_port *port)
{
    const struct ib_node *node = ib_far_end(graph->subnet, port).node;

    return node && node->device && traits_of(graph, node)->host ? node : NULL;
}

/* An adapter that has the name which three in four have on this leaf; or NULL. */
static const struct ib_node *rail_of(const struct graph *graph, const struct ib_node *leaf)
{
    const struct ib_node *leader = NULL;
    size_t lead = 0;
    size_t same = 0;
    size_t all = 0;

    FOR_EACH (port, &leaf->ports) {
        const struct ib_node *adapter = adapter_at(graph, port);

        if (adapter) {
            leader = lead ? leader : adapter;
            lead = text_equal(adapter->device, leader->device) ? lead + 1 : lead - 1;
        }
    }
    FOR_EACH (port, &leaf->ports) {
        const struct ib_node *adapter = adapter_at(graph, port);

        all += adapter != NULL;
        same += adapter && leader && text_equal(adapter->device, leader->device);
    }
    return all >= LEAST_ADAPTERS_OF_A_RAIL && 4 * same >= 3 * all ? leader : NULL;
}

static const char *rail_key(const struct graph *graph, const struct ib_node *adapter)
{
    return arena_printf(graph->diagnosis->scratch, "%s %s", traits_of(graph, adapter)->family,
                        adapter->device);
}

void graph_read_rails(const struct graph *graph)
{
    struct arena *arena = graph->diagnosis->arena;
    const struct ib_node_list *nodes = &graph->subnet->nodes;
    const struct ib_node **rails =
        ARENA_ARRAY(graph->diagnosis->scratch, const struct ib_node *, nodes->count);
    struct map leaves = {0};
    size_t index = 0;

    for (size_t i = 0; i < nodes->count; i++) {
        rails[i] = nodes->items[i].level == 1 ? rail_of(graph, &nodes->items[i]) : NULL;
        if (rails[i])
            map_add(graph->diagnosis->scratch, &leaves, rail_key(graph, rails[i]), i);
    }
    FOR_EACH (cable, &graph->cables) {
        const struct ib_end leaf = cable->ends[1];
        const struct ib_node *rail = leaf.node ? rails[leaf.node - nodes->items] : NULL;
        const struct ib_node *adapter = rail ? adapter_at(graph, leaf.port) : NULL;

        if (!adapter || text_equal(adapter->device, rail->device) ||
            !is_named_alike(adapter->device, rail->device) ||
            !text_equal(traits_of(graph, adapter)->family, traits_of(graph, rail)->family) ||
            !map_find(&leaves, rail_key(graph, adapter), &index))
            continue;
        struct symptom *symptom = fabric_symptom(
            graph, CAUSE_SWAPPED_CABLE, RESULT_INFO, "adapters on the leaf of another rail",
            "%s: that leaf is for the other hosts' %s, and not their %s", cable_name(arena, cable),
            rail->device, adapter->device);

        account_say(arena, &symptom->account, "%s is a leaf for %s", nodes->items[index].name,
                    adapter->device);
        symptom_at_cable(graph, symptom, cable);
        fix_say(arena, &symptom->account.fix,
                "Its traffic crosses a spine that its rail's does not. Move the cable, unless this "
                "host only numbers its adapters differently.");
    }
}
