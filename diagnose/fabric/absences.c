/* What does not answer, and what has gone or moved since an earlier reading. */
#include "core/base/hostrange.h"
#include "core/base/units.h"
#include "diagnose/fabric/graph.h"
#include "diagnose/wording.h"

#define MOVED "cables that have moved"

struct absences {
    const struct graph *graph;
    const struct graph *old; /* or NULL */
    struct arena *arena;
    struct arena *scratch;
    bool *told; /* by cable, from 1: the silent ones that a finding has */
};

static bool is_silent(const struct ib_port *port)
{
    return port && !port->peer && port->state <= IB_STATE_INIT;
}

static bool is_unread(const struct ib_port *port)
{
    return port && port->state == IB_STATE_UNREAD;
}

static const char *state_text(const struct ib_port *port)
{
    if (is_silent(port))
        return "has a link, but nothing answers through it";
    return port && port->state == IB_STATE_DISABLED ? "has been disabled" : "is down";
}

/* The end is of the earlier reading. */
static void tell_of_end(const struct absences *absences, struct symptom *symptom, struct ib_end end)
{
    const struct ib_end now = graph_end(absences->graph, end);

    if (!now.node || is_unread(now.port) || (now.port && now.port->peer))
        return;
    account_say(absences->arena, &symptom->account, "%s %s", ib_end_name(absences->arena, end),
                state_text(now.port));
    symptom_marks(absences->graph, symptom, now);
    if (now.port)
        absences->told[now.port->cable] = true;
}

static void add_lost_cable(const struct absences *absences, const struct cable *cable)
{
    struct arena *arena = absences->arena;
    const bool to_host = !is_switch(cable->ends[0].node);
    struct symptom *symptom =
        fabric_symptom(absences->graph, CAUSE_PORT_DOWN, RESULT_FAIL, NULL,
                       "%s worked in the earlier reading, and is gone", cable_name(arena, cable));

    FOR_EACH_IN_ARRAY (end, cable->ends)
        tell_of_end(absences, symptom, *end);
    symptom_at_cable(absences->old, symptom, cable);
    fix_say(arena, &symptom->account.fix,
            "%s the cable at both ends, and swap it if the link stays down. If it was taken out "
            "on purpose, save a new baseline.",
            to_host ? "See that the host is up, with its driver loaded. Then reseat" : "Reseat");
}

/* Nodes that have gone together, and the cables that joined them to what is still there. */
struct gap {
    struct ib_node_pointers nodes;
    struct cable_list border;
    size_t refilled; /* of those, how many lead to some node again */
    size_t unread;   /* with those that lead to a twin, which has a finding of its own */
};

static struct gap gap_around(const struct absences *absences, struct ib_node *first, bool *seen)
{
    const struct graph *old = absences->old;
    struct gap gap = {0};

    *LIST_ADD(absences->scratch, &gap.nodes) = first;
    seen[first - old->subnet->nodes.items] = true;
    for (size_t i = 0; i < gap.nodes.count; i++) {
        FOR_EACH (port, &gap.nodes.items[i]->ports) {
            const struct ib_end far = ib_far_end(old->subnet, port);
            const struct ib_end now = graph_end(absences->graph, far);

            if (!far.node || !port->cable || seen[port->peer - 1])
                continue;
            if (now.node) {
                *LIST_ADD(absences->scratch, &gap.border) = old->cables.items[port->cable - 1];
                const struct ib_node *heir = ib_far_end(absences->graph->subnet, now.port).node;

                gap.refilled += heir != NULL;
                gap.unread +=
                    is_unread(now.port) || (heir && traits_of(absences->graph, heir)->has_twin);
            } else {
                seen[port->peer - 1] = true;
                *LIST_ADD(absences->scratch, &gap.nodes) = far.node;
            }
        }
    }
    return gap;
}

/* The hosts behind it are not to blame. */
static void add_lost_switches(const struct absences *absences, const struct gap *gap)
{
    struct arena *arena = absences->arena;
    const struct ib_node *lead = NULL;
    struct text_list switches = {0};
    struct text_list hosts = {0};

    FOR_EACH (node, &gap->nodes) {
        const char *host = traits_of(absences->old, *node)->host;

        if (is_switch(*node)) {
            lead = *node;
            *LIST_ADD(arena, &switches) = lead->name;
        } else if (host) {
            *LIST_ADD(arena, &hosts) = host;
        }
    }
    struct symptom *symptom =
        fabric_symptom(absences->graph, CAUSE_PORT_DOWN, RESULT_FAIL, NULL,
                       "the switch%s %s answered in the earlier reading, and cannot be reached now",
                       switches.count == 1 ? "" : "es", words_few(arena, switches));

    if (gap->nodes.count > switches.count)
        account_say(arena, &symptom->account, "so %s cannot be reached either%s%s",
                    units_count(arena, gap->nodes.count - switches.count, "adapter"),
                    hosts.count ? ", in " : "", hostrange_fold(arena, &hosts));
    if (switches.count == 1)
        symptom_at_switch(absences->old, symptom, lead);
    FOR_EACH (cable, &gap->border) {
        FOR_EACH_IN_ARRAY (end, cable->ends)
            tell_of_end(absences, symptom, *end);
    }
    fix_say(arena, &symptom->account.fix,
            "Check the switch's power, and its management console. If it was taken out on "
            "purpose, save a new baseline.");
}

static void read_gap(const struct absences *absences, const struct gap *gap)
{
    const struct ib_node *first = gap->nodes.items[0];

    if (gap->unread == gap->border.count)
        return;
    if (gap->refilled == gap->border.count) {
        struct symptom *symptom = fabric_symptom(
            absences->graph, CAUSE_SWAPPED_CABLE, RESULT_INFO, "nodes that have been replaced",
            "%s is gone, and its cables lead to another node", first->name);

        account_say(absences->arena, &symptom->account, "its GUID was %s, and it had %s",
                    ib_guid_for_tools(absences->arena, first->guid),
                    cable_name(absences->arena, gap->border.items));
    } else if (ANY_OF(node, &gap->nodes, is_switch(*node))) {
        add_lost_switches(absences, gap);
    } else {
        FOR_EACH (cable, &gap->border)
            add_lost_cable(absences, cable);
    }
}

static void read_lost_nodes(const struct absences *absences)
{
    const struct ib_node_list *nodes = &absences->old->subnet->nodes;
    bool *seen = ARENA_ARRAY(absences->scratch, bool, nodes->count);

    FOR_EACH (node, nodes) {
        if (seen[node - nodes->items] || graph_node(absences->graph, node->guid))
            continue;
        const struct gap gap = gap_around(absences, node, seen);

        read_gap(absences, &gap);
    }
}

static size_t cables_between(const struct graph *graph, const struct ib_node *a,
                             const struct ib_node *b)
{
    size_t count = 0;

    FOR_EACH (port, &a->ports)
        count += ib_far_end(graph->subnet, port).node == b;
    return count;
}

static void add_move(const struct absences *absences, const struct cable *was, struct ib_end now)
{
    const struct graph *graph = absences->graph;
    struct arena *arena = absences->arena;

    if (!now.port->cable || absences->told[now.port->cable])
        return;
    const struct cable *cable = &graph->cables.items[now.port->cable - 1];
    struct symptom *symptom =
        fabric_symptom(graph, CAUSE_SWAPPED_CABLE, RESULT_INFO, MOVED, "%s was %s",
                       cable_name(arena, cable), cable_name(arena, was));

    absences->told[now.port->cable] = true;
    symptom_at_cable(graph, symptom, cable);
    fix_say(arena, &symptom->account.fix, "Put it back; or, if it was meant, save a new baseline.");
}

/* A cable whose nodes are both still there. */
static void read_changed_cable(const struct absences *absences, const struct cable *was)
{
    const struct graph *graph = absences->graph;
    const struct ib_end now[] = {graph_end(graph, was->ends[0]), graph_end(graph, was->ends[1])};

    if (!now[0].node || !now[1].node || graph_cable(graph, was).ends[0].node ||
        ANY_IN_ARRAY(end, now, is_unread(end->port) || traits_of(graph, end->node)->has_twin))
        return;
    const struct ib_end *plugged = FIRST_IN_ARRAY(end, now, end->port && end->port->peer);

    if (plugged) {
        add_move(absences, was, *plugged);
    } else if (cables_between(graph, now[0].node, now[1].node) <
               cables_between(absences->old, was->ends[0].node, was->ends[1].node)) {
        add_lost_cable(absences, was);
    } else {
        struct ib_port *port = FIRST_OF(each, &now[0].node->ports,
                                        ib_far_end(graph->subnet, each).node == now[1].node &&
                                            !absences->told[each->cable] &&
                                            !ib_node_port(was->ends[0].node, each->number));

        if (port)
            add_move(absences, was, (struct ib_end){now[0].node, port});
    }
}

/* By what the same port leads to on the other leaves. */
static bool *trunk_ports_of_leaves(const struct graph *graph)
{
    bool *is_trunk = ARENA_ARRAY(graph->diagnosis->scratch, bool, UINT8_MAX + 1);
    int votes[UINT8_MAX + 1] = {0};

    FOR_EACH (cable, &graph->cables) {
        if (cable->ends[1].node && cable->ends[0].node->level == 1)
            votes[cable->ends[0].port->number]++;
        else if (cable->ends[1].node && cable->ends[1].node->level == 1)
            votes[cable->ends[1].port->number]--;
    }
    for (size_t i = 0; i <= UINT8_MAX; i++)
        is_trunk[i] = votes[i] > 0;
    return is_trunk;
}

/* A host that is starting has a link for a while before its adapter answers. That stays in Init. */
static void add_silent_end(const struct graph *graph, const struct cable *cable, bool is_trunk)
{
    struct arena *arena = graph->diagnosis->arena;
    const bool was_in_use = is_trunk || cable->ends[0].port->state == IB_STATE_UP;
    struct symptom *symptom =
        fabric_symptom(graph, CAUSE_PORT_DOWN, was_in_use ? RESULT_FAIL : RESULT_INFO,
                       "ports where nothing answers", "%s %s", ib_end_name(arena, cable->ends[0]),
                       state_text(cable->ends[0].port));

    symptom_at_cable(graph, symptom, cable);
    fix_say(arena, &symptom->account.fix,
            "Follow the cable. What is at its end has hung, is still starting, or has another "
            "M_Key; or the cable passes nothing.");
}

static void read_silent_ends(const struct absences *absences)
{
    const struct graph *graph = absences->graph;
    const bool *is_trunk = trunk_ports_of_leaves(graph);
    struct cable_list trunks = {0};

    FOR_EACH (cable, &graph->cables) {
        const struct ib_end end = cable->ends[0];

        if (cable->ends[1].node || absences->told[end.port->cable])
            continue;
        if (end.node->level > 1 || (end.node->level == 1 && is_trunk[end.port->number]))
            *LIST_ADD(absences->scratch, &trunks) = *cable;
        else
            add_silent_end(graph, cable, false);
    }
    if (trunks.count == 1)
        add_silent_end(graph, trunks.items, true);
    if (trunks.count < 2)
        return;
    struct symptom *symptom = fabric_symptom(
        graph, CAUSE_PORT_DOWN, RESULT_FAIL, NULL,
        "%zu switch ports have a link, but nothing answers through them, as when a switch hangs",
        trunks.count);
    struct text_list names = {0};

    FOR_EACH (cable, &trunks) {
        *LIST_ADD(absences->arena, &names) = ib_end_name(absences->arena, cable->ends[0]);
        symptom_marks(graph, symptom, cable->ends[0]);
    }
    symptom->account.evidence = names;
    account_text(absences->arena, &symptom->account, "ports",
                 text_list_join(absences->arena, &names, ", "));
    fix_say(absences->arena, &symptom->account.fix,
            "Follow one of these cables to the switch, and check its management console. With "
            "--baseline and an earlier run, uetdiag names it.");
}

void graph_read_absences(const struct graph *graph)
{
    struct arena *scratch = graph->diagnosis->scratch;
    const struct absences absences = {graph, graph->last_good, graph->diagnosis->arena, scratch,
                                      ARENA_ARRAY(scratch, bool, graph->cables.count + 1)};

    if (absences.old) {
        read_lost_nodes(&absences);
        FOR_EACH (cable, &absences.old->cables)
            read_changed_cable(&absences, cable);
    }
    read_silent_ends(&absences);
}
