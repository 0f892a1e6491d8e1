/* Follows the pairs that failed or were slow through the forwarding tables, to what they share. */
#include "core/base/units.h"
#include "diagnose/fabric/graph.h"
#include "diagnose/fabric/reader.h"
#include "diagnose/matrix/cell_index.h"

#include <stdlib.h>

#define MOST_LISTED_CABLES 8
#define CLEARLY_BETTER 1.5

/* The faults of traffic that a link may be behind, in two kinds that are followed apart. */
static const struct trouble {
    enum cause cause; /* of the link's finding */
    const char *adjective;
    enum cause causes[6];
} troubles[] = {
    {CAUSE_BAD_PATH,
     "failing",
     {CAUSE_NO_ROUTE, CAUSE_BAD_PATH, CAUSE_LOAD_LIMIT, CAUSE_PACKET_LOSS, CAUSE_INTERMITTENT_LOSS,
      CAUSE_UNKNOWN}},
    {CAUSE_SLOW_PATH,
     "slow",
     {CAUSE_SLOW_HOST, CAUSE_SLOW_PATH, CAUSE_SLOW_GROUP, CAUSE_LOW_BANDWIDTH}},
};

struct attachment {
    const struct ib_host_port *port;
    struct ib_end end;
    size_t column; /* of the forwarding tables */
};

struct attachment_list LIST_OF(struct attachment);

struct crossings {
    size_t last_pair; /* so that a pair counts once */
    size_t bad;
    size_t good;
};

struct tracing {
    const struct graph *graph;
    const struct trouble *trouble;
    struct attachment_list *by_host;
    struct fault_list faults;
    struct map bad_pairs;
    struct crossings *crossings; /* by cable, from 1 */
    size_t pair_number;
    size_t bad;
    size_t good;
    size_t unfollowed; /* of the bad */
    size_t stranded;   /* likewise: their route leaves by a port that is down */
    struct text_list dead_ends;
    const struct ib_node *adaptive; /* one on a bad pair's route that may send it elsewhere */
};

enum journey {
    ARRIVED,
    STRANDED,
    UNKNOWN
};

static struct attachment_list *attachments_of(const struct graph *graph)
{
    const struct diagnosis *diagnosis = graph->diagnosis;
    const struct lid_list *lids = &graph->subnet->routed_lids;
    struct attachment_list *by_host =
        ARENA_ARRAY(diagnosis->scratch, struct attachment_list, diagnosis->nodes.count);
    size_t *columns = ARENA_ARRAY(diagnosis->scratch, size_t, UINT16_MAX + 1);

    for (size_t i = 0; i < lids->count; i++)
        columns[lids->items[i]] = i + 1;
    FOR_EACH (port, &diagnosis->report->fabric->now.host_ports) {
        struct ib_node *node = graph_node(graph, port->node_guid);
        struct ib_port *own = node ? ib_node_port(node, port->port) : NULL;

        if (own && columns[own->lid] && report_host(diagnosis->report, port->host))
            *LIST_ADD(diagnosis->scratch, &by_host[node_of_host(&diagnosis->nodes, port->host)]) =
                (struct attachment){port, {node, own}, columns[own->lid] - 1};
    }
    return by_host;
}

static const struct attachment *attachment_of(const struct tracing *tracing,
                                              const struct endpoint *endpoint)
{
    const uint32_t host = node_of_host(&tracing->graph->diagnosis->nodes, endpoint->host);

    return FIRST_OF(each, &tracing->by_host[host],
                    each->port->port == endpoint->port &&
                        text_equal(each->port->device, endpoint->device));
}

static unsigned int port_for(const struct ib_node *node, size_t column)
{
    if (!node->forwarding)
        return 0;
    const char digits[] = {node->forwarding[2 * column], node->forwarding[2 * column + 1], '\0'};

    return (uint8_t)strtoul(digits, NULL, 16);
}

static enum journey travel(struct tracing *tracing, const struct attachment *from,
                           const struct attachment *to, bool is_bad)
{
    struct arena *arena = tracing->graph->diagnosis->arena;
    const struct ib_port *port = from->end.port;

    for (size_t hops = 0; hops <= IB_MOST_HOPS && port->peer; hops++) {
        const struct ib_end next = ib_far_end(tracing->graph->subnet, port);
        struct crossings *crossings = &tracing->crossings[port->cable];

        if (crossings->last_pair != tracing->pair_number)
            *(is_bad ? &crossings->bad : &crossings->good) += 1;
        crossings->last_pair = tracing->pair_number;
        if (!is_switch(next.node))
            return next.port == to->end.port ? ARRIVED : UNKNOWN;
        const unsigned int number = port_for(next.node, to->column);

        if (is_bad && next.node->adaptive)
            tracing->adaptive = next.node;
        if (number == 0 || number == IB_NO_ROUTE)
            return UNKNOWN;
        port = ib_node_port(next.node, number);
        if (port && port->state != IB_STATE_DISABLED)
            continue;
        if (is_bad && tracing->dead_ends.count < MOST_LISTED_CABLES)
            text_list_add_unique(arena, &tracing->dead_ends,
                                 arena_printf(arena, "%s port %u", next.node->name, number));
        return STRANDED;
    }
    return UNKNOWN;
}

/* Requests go one way and acknowledgements the other, often by other cables. */
static void follow(struct tracing *tracing, const struct traffic *traffic, bool is_bad)
{
    const struct attachment *from = attachment_of(tracing, traffic->from);
    const struct attachment *to = attachment_of(tracing, traffic->to);
    struct arena *scratch = tracing->graph->diagnosis->scratch;
    char key[64];

    if (!from || !to || from == to)
        return;
    (void)snprintf(key, sizeof(key), "%zu %zu",
                   from->column < to->column ? from->column : to->column,
                   from->column < to->column ? to->column : from->column);
    if (map_find(&tracing->bad_pairs, key, NULL))
        return;
    tracing->pair_number++;
    if (is_bad) {
        const enum journey there = travel(tracing, from, to, true);
        const enum journey back = travel(tracing, to, from, true);

        map_add(scratch, &tracing->bad_pairs, key, 0);
        tracing->bad++;
        tracing->stranded += there == STRANDED || back == STRANDED;
        tracing->unfollowed += there == UNKNOWN || back == UNKNOWN;
        return;
    }
    /* Acknowledgements are few, so they say nothing for the rate of the cables that they take. */
    const bool by_data = tracing->trouble->cause == CAUSE_SLOW_PATH && traffic->cell &&
                         test_is_bandwidth(traffic->cell->test);
    const bool pulls = by_data && traffic->cell->test == TEST_READ_BW;

    tracing->good++;
    if (!pulls)
        travel(tracing, from, to, false);
    if (pulls || !by_data)
        travel(tracing, to, from, false);
}

static bool is_followed(const struct tracing *tracing, const struct fault *fault)
{
    const struct symptom *first = fault->first;
    const struct traffic *traffic = first->traffic.items;

    return first->result == RESULT_FAIL && !fault->excuse && !first->site.host && traffic &&
           attachment_of(tracing, traffic->from) && attachment_of(tracing, traffic->to) &&
           ANY_IN_ARRAY(cause, tracing->trouble->causes, *cause == first->cause);
}

/* Not every slow cell is in a symptom: only a few of them were measured again. */
static bool is_clearly_better(const struct cell *cell, const struct cell *slow)
{
    const double figure = figure_of(cell->test, &cell->measurement);
    const double other = figure_of(slow->test, &slow->measurement);

    return !cell_measured(slow) ||
           (test_is_bandwidth(cell->test) ? figure >= other * CLEARLY_BETTER
                                          : figure * CLEARLY_BETTER <= other);
}

/* The pairs that passed the very test which the first of the bad ones failed. */
static void follow_witnesses(struct tracing *tracing, const struct symptom *symptom)
{
    const struct cell *like = symptom->traffic.items->cell;

    if (symptom->witnesses) {
        FOR_EACH (traffic, &symptom->witnesses->passed)
            follow(tracing, traffic, false);
        return;
    }
    FOR_EACH (cell, &tracing->graph->diagnosis->report->cells) {
        if (like && cell_same_table(cell, like) && cell_measured(cell) && !cell->outlier &&
            is_clearly_better(cell, like))
            follow(tracing, &(struct traffic){cell->from, cell->to, cell}, false);
    }
}

static bool has_own_fault(const struct graph *graph, const struct cable *cable)
{
    const char *name = cable_name(graph->diagnosis->scratch, cable);

    return ANY_OF(fault, &graph->diagnosis->faults,
                  (*fault)->first->result == RESULT_FAIL && text_equal((*fault)->place.link, name));
}

/*
 * A cable that is known to be bad need not spoil every pair that crosses it. But all that comes to
 * a host may take one cable, so where others pass there, it does not explain a host that none pass.
 */
static struct cable_list suspects_of(const struct tracing *tracing)
{
    const struct graph *graph = tracing->graph;
    struct cable_list spared = {0};
    struct cable_list known = {0};

    FOR_EACH (cable, &graph->cables) {
        const struct crossings *crossings = &tracing->crossings[cable->ends[0].port->cable];

        if (crossings->bad == tracing->bad && has_own_fault(graph, cable))
            *LIST_ADD(graph->diagnosis->scratch, &known) = *cable;
        else if (crossings->bad == tracing->bad && !crossings->good)
            *LIST_ADD(graph->diagnosis->scratch, &spared) = *cable;
    }
    const bool is_a_hosts =
        ANY_OF(cable, &spared, !is_switch(cable->ends[0].node)) &&
        !ANY_OF(cable, &known, !tracing->crossings[cable->ends[0].port->cable].good);

    return known.count && !is_a_hosts ? known : spared;
}

static void add_stranded(const struct tracing *tracing, const char *pairs)
{
    struct arena *arena = tracing->graph->diagnosis->arena;
    const char *ports = text_list_join(arena, &tracing->dead_ends, ", ");
    struct symptom *symptom = fabric_symptom(
        tracing->graph, CAUSE_BAD_PATH, tracing->adaptive ? RESULT_INFO : RESULT_FAIL, NULL,
        "the forwarding tables send %s to ports that have no link: %s", pairs, ports);

    account_text(arena, &symptom->account, "ports", ports);
    if (!tracing->adaptive)
        symptom->supersedes = tracing->faults;
    fix_say(arena, &symptom->account.fix,
            "See that the subnet manager runs, since it has not routed round them.");
}

static void add_shared(const struct tracing *tracing, const char *pairs,
                       const struct cable_list *suspects)
{
    const struct graph *graph = tracing->graph;
    struct arena *arena = graph->diagnosis->arena;
    const bool is_one = suspects->count == 1;
    const bool may_be_a_host = ANY_OF(cable, suspects, !is_switch(cable->ends[0].node));
    const bool is_sure = !tracing->adaptive && !may_be_a_host &&
                         (tracing->good > 0 || has_own_fault(graph, suspects->items));
    struct symptom *symptom = fabric_symptom(
        graph, tracing->trouble->cause, is_sure ? RESULT_FAIL : RESULT_INFO, NULL,
        "by the forwarding tables, %s %s %s%s", pairs, tracing->bad == 1 ? "crosses" : "all cross",
        is_one ? cable_name(arena, suspects->items)
               : arena_printf(arena, "%zu links, and any of them may be at fault", suspects->count),
        tracing->adaptive ? "; but that is a guess, with adaptive routing" : "");

    if (tracing->adaptive)
        account_say(arena, &symptom->account,
                    "%s routes adaptively, so its table gives one way of several",
                    tracing->adaptive->name);
    account_say(arena, &symptom->account, "of the pairs that did well, %zu of %zu cross %s",
                tracing->crossings[suspects->items->ends[0].port->cable].good, tracing->good,
                is_one ? "it" : "the first of them");
    if (is_sure)
        symptom->supersedes = tracing->faults;
    if (is_one) {
        symptom->corroborates = true;
        symptom_at_cable(graph, symptom, suspects->items);
        fix_say(arena, &symptom->account.fix,
                "Read its counters under load. If they grow, reseat the cable or swap it.");
        symptom_suggests(graph, symptom, "perfquery", suspects->items->ends[1]);
        return;
    }
    FOR_EACH (cable, suspects) {
        *LIST_ADD(arena, &symptom->account.evidence) = cable_name(arena, cable);
        FOR_EACH_IN_ARRAY (end, cable->ends)
            symptom_marks(graph, symptom, *end);
    }
    fix_say(arena, &symptom->account.fix,
            "To tell them apart, repeat this run with more hosts of the same leaves.");
}

static void trace(struct tracing *tracing)
{
    struct diagnosis *diagnosis = tracing->graph->diagnosis;

    FOR_EACH (fault, &diagnosis->faults) {
        if (!is_followed(tracing, *fault))
            continue;
        *LIST_ADD(diagnosis->scratch, &tracing->faults) = *fault;
        FOR_EACH (symptom, &(*fault)->symptoms) {
            FOR_EACH (traffic, &(*symptom)->traffic)
                follow(tracing, traffic, true);
        }
    }
    if (tracing->bad == 0 || !tracing->faults.items)
        return;
    follow_witnesses(tracing, tracing->faults.items[0]->first);
    const struct cable_list suspects = suspects_of(tracing);
    const char *pairs = arena_printf(diagnosis->arena, "the %zu %s pair%s", tracing->bad,
                                     tracing->trouble->adjective, tracing->bad == 1 ? "" : "s");

    if (tracing->stranded == tracing->bad)
        add_stranded(tracing, pairs);
    else if (tracing->unfollowed)
        report_add_note(diagnosis->report, "The routes of %s could not all be read.", pairs);
    else if (suspects.count == 0)
        report_add_note(diagnosis->report, "No one link is on the routes of only %s%s.", pairs,
                        tracing->adaptive ? ", though adaptive routing may take them elsewhere"
                                          : "");
    else if (suspects.count == 1 && !is_switch(suspects.items->ends[0].node))
        report_add_note(diagnosis->report, "Only a host's own cable is common to %s: %s.", pairs,
                        cable_name(diagnosis->scratch, suspects.items));
    else
        add_shared(tracing, pairs, &suspects);
}

static void *read_routes(struct diagnosis *diagnosis)
{
    const struct ib_fabric *fabric = diagnosis->report->fabric;

    if (!fabric || !ANY_OF(subnet, &fabric->now.subnets, subnet->routed_lids.count))
        return NULL;
    const struct graph_list graphs = graphs_of(diagnosis, &fabric->now);

    FOR_EACH (graph, &graphs) {
        struct attachment_list *by_host = attachments_of(graph);

        FOR_EACH_IN_ARRAY (trouble, troubles)
            trace(&(struct tracing){graph, trouble, by_host,
                                    .crossings = ARENA_ARRAY(diagnosis->scratch, struct crossings,
                                                             graph->cables.count + 1)});
    }
    return NULL;
}

const struct reader route_reader = {.read = read_routes};
