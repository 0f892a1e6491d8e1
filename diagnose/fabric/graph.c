#include "diagnose/fabric/graph.h"

#include <ctype.h>
#include <string.h>

/* Marks each node whose key another has too. A key may be NULL. */
static bool *repeated_keys(struct arena *scratch, const char *const *keys, size_t count)
{
    bool *repeated = ARENA_ARRAY(scratch, bool, count);
    struct map firsts = {0};

    for (size_t i = 0; i < count; i++) {
        const size_t first = keys[i] ? map_add(scratch, &firsts, keys[i], i) : i;

        if (first != i)
            repeated[first] = repeated[i] = true;
    }
    return repeated;
}

static const char *without_digits(struct arena *scratch, const char *name)
{
    char *text = arena_strdup(scratch, name ?: "");
    char *end = text;

    for (const char *at = text; *at; at++) {
        if (!isdigit((unsigned char)*at))
            *end++ = *at;
    }
    *end = '\0';
    return text;
}

/* Hosts that were cloned, or that have yet to learn their names, describe themselves alike. */
static void find_hosts(struct graph *graph, const struct ib_survey *survey)
{
    struct arena *scratch = graph->diagnosis->scratch;
    const struct ib_node_list *nodes = &graph->subnet->nodes;
    const char **keys = ARENA_ARRAY(scratch, const char *, nodes->count);

    FOR_EACH (node, nodes)
        keys[node - nodes->items] =
            node->host ? arena_printf(scratch, "%s %s", node->host, node->device) : NULL;
    const bool *is_unsure = repeated_keys(scratch, keys, nodes->count);

    FOR_EACH (node, nodes) {
        struct node_traits *traits = traits_of(graph, node);

        traits->host = is_unsure[node - nodes->items] ? NULL : node->host;
        traits->device = node->device;
        traits->family = without_digits(scratch, node->host);
    }
    FOR_EACH (port, &survey->host_ports) {
        const struct ib_node *node = graph_node(graph, port->node_guid);

        if (node && !is_switch(node) && !traits_of(graph, node)->has_twin) {
            traits_of(graph, node)->host = port->host;
            traits_of(graph, node)->device = port->device;
        }
    }
}

static void name_nodes(struct graph *graph)
{
    static const char *const kinds[IB_KIND_COUNT] = {"adapter", "switch", "router", "aggregator"};
    struct arena *arena = graph->diagnosis->arena;
    const struct ib_node_list *nodes = &graph->subnet->nodes;
    const char **names = ARENA_ARRAY(graph->diagnosis->scratch, const char *, nodes->count);

    FOR_EACH (node, nodes) {
        const struct node_traits *traits = traits_of(graph, node);
        const char *host = node->host ?: traits->host;

        names[node - nodes->items] =
            node->rack_label
                ?: host ? arena_printf(arena, "%s %s", host, node->device ?: traits->device)
                        : NULL;
    }
    const bool *is_shared = repeated_keys(graph->diagnosis->scratch, names, nodes->count);

    FOR_EACH (node, nodes) {
        const char *name = names[node - nodes->items];

        node->name = name && !is_shared[node - nodes->items]
                         ? name
                         : arena_printf(arena, "%s %s", name ?: kinds[node->kind],
                                        ib_guid_for_tools(graph->diagnosis->scratch, node->guid));
    }
}

/* A spine may have a host or two, such as the subnet manager's. Its neighbours have many more. */
static bool is_leaf(const struct graph *graph, const struct ib_node *node)
{
    const uint32_t own = traits_of(graph, node)->host_ports;
    const struct ib_node *first = NULL;
    bool several = false;
    size_t trunks = 0;
    size_t fuller = 0;

    FOR_EACH (port, &node->ports) {
        const struct ib_node *far = ib_far_end(graph->subnet, port).node;

        trunks += is_switch(far);
        if (is_switch(far) && traits_of(graph, far)->host_ports > own) {
            fuller++;
            first = first ?: far;
            several |= far != first;
        }
    }
    return own > 0 && !(several && 2 * fuller > trunks);
}

static void spread_levels(struct graph *graph)
{
    struct arena *scratch = graph->diagnosis->scratch;
    struct ib_node_pointers queue = {0};

    FOR_EACH (node, &graph->subnet->nodes) {
        if (node->level == 1)
            *LIST_ADD(scratch, &queue) = node;
        else
            node->level = 0;
    }
    for (size_t i = 0; i < queue.count; i++) {
        const struct ib_node *node = queue.items[i];

        FOR_EACH (port, &node->ports) {
            struct ib_node *far = ib_far_end(graph->subnet, port).node;

            if (is_switch(far) && !far->level) {
                far->level = node->level + 1;
                *LIST_ADD(scratch, &queue) = far;
            }
        }
    }
}

/* A leaf whose hosts are all off looks like a core switch, but has the spines of one leaf. */
static bool is_empty_leaf(const struct graph *graph, const struct ib_node *node, uint32_t *stamps)
{
    const uint32_t stamp = (uint32_t)(node - graph->subnet->nodes.items) + 1;
    const struct ib_node *spine = NULL;
    size_t spines = 0;

    FOR_EACH (port, &node->ports) {
        const struct ib_node *far = ib_far_end(graph->subnet, port).node;

        if (is_switch(far)) {
            spine = far;
            spines++;
            stamps[port->peer] = stamp;
        }
    }
    for (size_t i = 0; spine && i < spine->ports.count; i++) {
        const struct ib_node *leaf = ib_far_end(graph->subnet, &spine->ports.items[i]).node;
        size_t shared = 0;

        if (!leaf || leaf->level != 1)
            continue;
        FOR_EACH (port, &leaf->ports)
            shared += port->peer && stamps[port->peer] == stamp;
        return 4 * shared >= 3 * spines;
    }
    return false;
}

static void find_levels(struct graph *graph)
{
    const struct ib_node_list *nodes = &graph->subnet->nodes;
    uint32_t *stamps = ARENA_ARRAY(graph->diagnosis->scratch, uint32_t, nodes->count + 1);

    FOR_EACH (node, nodes) {
        FOR_EACH (port, &node->ports)
            traits_of(graph, node)->host_ports += is_switch(node) &&
                                                  ib_port_is_cabled(graph->subnet, node, port) &&
                                                  !is_switch(&nodes->items[port->peer - 1]);
    }
    FOR_EACH (node, nodes)
        node->level = is_switch(node) && is_leaf(graph, node);
    spread_levels(graph);
    FOR_EACH (node, nodes) {
        if (is_switch(node) &&
            (node->level == 0 || (node->level == 3 && is_empty_leaf(graph, node, stamps))))
            node->level = 1;
    }
    spread_levels(graph);
}

static bool comes_first(struct ib_end a, struct ib_end b)
{
    const int order = (int)a.node->level - (int)b.node->level
                          ?: strverscmp(a.node->name, b.node->name)
                          ?: a.port->number - b.port->number ?: a.node < b.node ? -1 : 1;

    return order < 0;
}

static void list_cables(struct graph *graph)
{
    FOR_EACH (node, &graph->subnet->nodes) {
        FOR_EACH (port, &node->ports) {
            const struct ib_end near = {node, port};
            const struct ib_end far = ib_far_end(graph->subnet, port);

            graph->unread_ports += port->state == IB_STATE_UNREAD;
            if (far.node ? !ib_port_is_cabled(graph->subnet, node, port) || !comes_first(near, far)
                         : port->state > IB_STATE_INIT)
                continue;
            *LIST_ADD(graph->diagnosis->scratch, &graph->cables) = (struct cable){{near, far}};
            port->cable = (uint32_t)graph->cables.count;
            if (far.port)
                far.port->cable = port->cable;
        }
    }
}

struct graph_list graphs_of(struct diagnosis *diagnosis, const struct ib_survey *survey)
{
    struct arena *scratch = diagnosis->scratch;
    struct graph_list graphs = {0};

    FOR_EACH (subnet, &survey->subnets) {
        struct graph *graph = LIST_ADD(scratch, &graphs);

        *graph =
            (struct graph){diagnosis, subnet,
                           .traits = ARENA_ARRAY(scratch, struct node_traits, subnet->nodes.count)};
        for (size_t i = 0; i < subnet->nodes.count; i++) {
            const size_t first = map_add(scratch, &graph->by_guid, subnet->nodes.items[i].guid, i);

            if (first != i)
                graph->traits[first].has_twin = graph->traits[i].has_twin = true;
            subnet->nodes.items[i].finding = 0;
            FOR_EACH (port, &subnet->nodes.items[i].ports)
                port->cable = port->finding = 0;
        }
        find_hosts(graph, survey);
        name_nodes(graph);
        find_levels(graph);
        list_cables(graph);
    }
    return graphs;
}

struct ib_node *graph_node(const struct graph *graph, const char *guid)
{
    size_t index = 0;

    return graph && map_find(&graph->by_guid, guid, &index) ? &graph->subnet->nodes.items[index]
                                                            : NULL;
}

struct ib_end graph_end(const struct graph *graph, struct ib_end end)
{
    struct ib_node *node = end.node ? graph_node(graph, end.node->guid) : NULL;

    return (struct ib_end){node, node ? ib_node_port(node, end.port->number) : NULL};
}

/* From the second end, since that is a switch if either is, and only adapters have twins. */
struct cable graph_cable(const struct graph *graph, const struct cable *cable)
{
    const struct ib_end upper = graph_end(graph, cable->ends[1]);
    const struct ib_end lower = upper.port ? ib_far_end(graph->subnet, upper.port) : upper;

    if (!lower.port || !text_equal(lower.node->guid, cable->ends[0].node->guid) ||
        lower.port->number != cable->ends[0].port->number)
        return (struct cable){0};
    return (struct cable){{lower, upper}};
}

const char *cable_name(struct arena *arena, const struct cable *cable)
{
    return arena_printf(arena, "%s <-> %s", ib_end_name(arena, cable->ends[0]),
                        ib_end_name(arena, cable->ends[1]));
}
