#include "diagnose/fabric/reader.h"

#include "core/base/hostrange.h"
#include "core/base/units.h"
#include "diagnose/fabric/graph.h"

#include <sys/param.h>

/* The one that has most of its switches; or adapters, where it has none. */
static const struct graph *counterpart(const struct graph *graph, const struct graph_list *others)
{
    const struct ib_node_list *nodes = &graph->subnet->nodes;
    const bool has_switches = ANY_OF(node, nodes, is_switch(node));
    const struct graph *best = NULL;
    size_t most = 0;

    FOR_EACH (other, others) {
        size_t shared = 0;

        FOR_EACH (node, nodes)
            shared += is_switch(node) == has_switches && graph_node(other, node->guid);
        best = shared > most ? other : best;
        most = MAX(most, shared);
    }
    return best;
}

static void advise_on_access(struct arena *arena, struct symptom *symptom,
                             const struct ib_host_port *port)
{
    struct fix *fix = &symptom->account.fix;

    if (port->cause == CAUSE_NO_PRIVILEGE) {
        fix_say(arena, fix, "Run it as root, or add --sudo.");
    } else if (port->cause == CAUSE_MODULE_MISSING) {
        fix_run(arena, fix, port->host, AS_ROOT, WORDS("modprobe", "ib_umad"));
    } else if (port->cause == CAUSE_DEVICE_NODE) {
        fix_say(arena, fix, "Run it on the host itself, or give the container /dev/infiniband.");
    } else if (port->cause == CAUSE_LIBRARY_MISSING) {
        fix_say(arena, fix, "Install the package infiniband-diags on %s.", port->host);
    }
    fix_say(arena, fix,
            "One host on each subnet is enough: name another with -H, or judge what "
            "`ibnetdiscover` prints there with `uetdiag --fabric FILE`.");
}

/* It is INFO, since the host is none the worse for it. The verdict is SKIP. */
static void read_obstacles(struct diagnosis *diagnosis)
{
    const struct ib_host_port_list *ports = &diagnosis->report->fabric->now.host_ports;
    const struct graph nowhere = {.diagnosis = diagnosis};
    struct map seen = {0};

    FOR_EACH (port, ports) {
        const size_t index = (size_t)(port - ports->items);

        if (!port->unread || map_add(diagnosis->scratch, &seen, port->unread, index) != index)
            continue;
        struct symptom *symptom = fabric_symptom(
            &nowhere, port->cause ?: CAUSE_UNKNOWN, RESULT_INFO,
            "reasons why a subnet was not read", "the fabric could not be read from %s: %s",
            *port->device
                ? arena_printf(diagnosis->scratch, "%s %s/%u", port->host, port->device, port->port)
                : port->host,
            port->unread);

        advise_on_access(diagnosis->arena, symptom, port);
    }
}

struct reading_of_fabric {
    struct graph_list graphs;
    struct graph_list expected;
};

static void *read_fabric(struct diagnosis *diagnosis)
{
    const struct ib_fabric *fabric = diagnosis->report->fabric;
    const size_t first = diagnosis->symptoms.count;

    if (!fabric)
        return NULL;
    struct reading_of_fabric *state = ARENA_NEW(diagnosis->scratch, struct reading_of_fabric);
    const struct graph_list earlier = graphs_of(diagnosis, &fabric->earlier);

    state->expected =
        fabric->last_good.subnets.count ? graphs_of(diagnosis, &fabric->last_good) : earlier;
    state->graphs = graphs_of(diagnosis, &fabric->now);
    FOR_EACH (graph, &state->graphs) {
        graph->earlier = counterpart(graph, &earlier);
        graph->last_good = counterpart(graph, &state->expected);
        graph_read_absences(graph);
        graph_read_managers(graph);
        graph_read_duplicates(graph);
        graph_read_rates(graph);
        graph_read_counters(graph);
        graph_read_uplinks(graph);
        graph_read_rails(graph);
        if (diagnosis->report->retest.count > 0)
            symptoms_list_passes(graph);
    }
    read_obstacles(diagnosis);
    symptoms_sum_up_advice(diagnosis, first);
    return state;
}

struct coverage {
    size_t unread;    /* ports of which not even the state is known */
    size_t linked;    /* ports whose counters were wanted */
    size_t uncounted; /* among them */
    bool has_growth;
    bool has_baseline;
};

static struct coverage coverage_of(const struct graph_list *graphs)
{
    struct coverage coverage = {.has_growth = true};

    FOR_EACH (graph, graphs) {
        coverage.unread += graph->unread_ports + graph->subnet->complaints;
        coverage.has_growth &= graph->earlier && graph->earlier->subnet->reader.host;
        coverage.has_baseline |= graph->last_good != NULL;
        FOR_EACH (cable, &graph->cables) {
            /* With a waiver for a silent end, what lies past it is still unread. */
            coverage.unread += !cable->ends[1].node && cable->ends[0].port->state == IB_STATE_UP;
            for (size_t i = 0; cable->ends[1].node && i < 2; i++) {
                coverage.linked++;
                coverage.uncounted += !cable->ends[i].port->counted;
            }
        }
    }
    return coverage;
}

static const char *list_unread_subnets(struct diagnosis *diagnosis,
                                       const struct reading_of_fabric *state)
{
    struct report *report = diagnosis->report;
    struct arena *arena = diagnosis->arena;
    const struct ib_host_port_list *ports = &report->fabric->now.host_ports;
    struct text_list hosts = {0};
    const char *reason = NULL;

    FOR_EACH (port, ports) {
        if (port->unread && !(hosts.count && text_equal(hosts.items[hosts.count - 1], port->host)))
            *LIST_ADD(diagnosis->scratch, &hosts) = port->host;
        reason = reason ?: port->unread;
    }
    if (reason) {
        text_list_add(arena, &report->untested, "a subnet of %s (not read)",
                      hostrange_fold(arena, &hosts));
        return arena_printf(arena, "a subnet could not be read: %s", reason);
    }
    if (state->graphs.count == 0)
        return ports->count ? "no InfiniBand port has a link" : "--fabric found no InfiniBand port";
    FOR_EACH (old, &state->expected) {
        if (!counterpart(old, &state->graphs))
            reason = "the earlier run read a subnet that this one did not reach";
    }
    return reason;
}

static const char *sum_up_fabric(struct diagnosis *diagnosis, void *owner)
{
    const struct reading_of_fabric *state = owner;
    struct report *report = diagnosis->report;
    struct arena *arena = diagnosis->arena;

    if (!state)
        return NULL;
    const bool is_live = !report->fabric->from_dump && state->graphs.count > 0;
    const struct coverage coverage = coverage_of(&state->graphs);
    const char *unjudged = list_unread_subnets(diagnosis, state);

    symptoms_mark_ports(diagnosis);
    if (report->fabric->from_dump)
        *LIST_ADD(arena, &report->untested) =
            "error counters, port states and the subnet manager (a dump has none)";
    if (is_live && coverage.uncounted)
        text_list_add(arena, &report->untested, "the counters of %s (no answer)",
                      units_count(arena, coverage.uncounted, "port"));
    if (is_live && !coverage.has_growth)
        *LIST_ADD(arena, &report->untested) = "whether errors grow (--interval tells)";
    if (state->graphs.count > 0 && !(coverage.has_baseline && report->settings.had_baseline))
        *LIST_ADD(arena, &report->untested) = "cables that are gone (--baseline tells)";
    if (coverage.unread)
        text_list_add(arena, &report->untested, "what lies past %s",
                      units_count(arena, coverage.unread, "unanswered port"));
    if (unjudged || coverage.unread)
        return unjudged
                   ?: is_live ? "a part of the fabric did not answer"
                              : "the dump is incomplete";
    if (is_live && 2 * coverage.uncounted > coverage.linked)
        return "most ports did not give their counters";
    if (report->mode == MODE_FABRIC && report->settings.had_baseline &&
        !report->settings.had_history && !coverage.has_baseline)
        return "nothing was compared: the baseline is not a run of --fabric";
    return NULL;
}

const struct reader fabric_reader = {read_fabric, sum_up_fabric};
