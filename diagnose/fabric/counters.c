/* The ports' counters, by the same rules as a host's: growth is a fault, and a total is advice. */
#include "checks/changes.h"
#include "core/base/clock.h"
#include "core/base/units.h"
#include "diagnose/fabric/graph.h"

#include <stdlib.h>
#include <sys/param.h>

#define NOTABLE_TOTAL 10
#define LEAST_PROBE_ERRORS 2
#define MOST_CONGESTED_PORTS 5
#define SHORTEST_RESTART_S 60
#define MOST_DOWNS_OF_A_RESTART 4
#define LEAST_CABLES_OF_A_RESTART 4

struct counting {
    const struct graph *graph;
    struct arena *arena;
    struct period period;
    struct cable *before; /* parallel to the graph's cables */
};

/* What is to be told, the gravest first. */
struct ranked {
    const struct cable *cable;
    size_t end;
    uint64_t weight;
};

struct ranking LIST_OF(struct ranked);

static int compare_ranked(const void *a, const void *b)
{
    const struct ranked *one = a;
    const struct ranked *other = b;

    if (one->weight != other->weight)
        return one->weight < other->weight ? 1 : -1;
    return (one->cable > other->cable) - (one->cable < other->cable)
               ?: (int)one->end - (int)other->end;
}

static void sort_ranking(struct ranking *ranking)
{
    if (ranking->items)
        qsort(ranking->items, ranking->count, sizeof(struct ranked), compare_ranked);
}

/* It has no rule where there is nothing to tell, which spares a healthy port the search for one. */
static struct reading reading_at(const struct counting *counting, const struct cable *cable,
                                 size_t end, enum ib_counter counter)
{
    const struct ib_port *port = cable->ends[end].port;
    const struct ib_port *old =
        counting->before[cable - counting->graph->cables.items].ends[end].port;

    if (!port || !port->counted || !port->counters[counter])
        return (struct reading){0};
    return reading_of(NULL, ib_counter_names[counter], port->counters[counter],
                      old && old->counted ? &(struct fact_u64){FACT_PRESENT, old->counters[counter]}
                                          : NULL);
}

static bool is_fault(const struct counting *counting, const struct reading *reading)
{
    return reading->rule && reading_is_fault(reading, &counting->period);
}

static bool is_notable(const struct reading *reading)
{
    return reading->rule && (reading->total >= NOTABLE_TOTAL || reading_is_full(reading));
}

static void say_reading(const struct counting *counting, struct symptom *symptom, struct ib_end end,
                        const struct reading *reading)
{
    account_say(counting->arena, &symptom->account, "%s: %s", ib_end_name(counting->arena, end),
                reading_text(counting->arena, reading, &counting->period));
}

static struct symptom *add_counted(const struct counting *counting, const struct cable *cable,
                                   enum cause cause, enum result result, const char *what)
{
    struct symptom *symptom =
        fabric_symptom(counting->graph, cause, result,
                       cause == CAUSE_LINK_FLAPPING ? "links that have gone down"
                                                    : "links that have counted errors",
                       "%s %s", cable_name(counting->arena, cable), what);

    for (size_t end = 0; end < 2; end++) {
        for (enum ib_counter counter = 0; counter <= IB_OVERRUNS; counter++) {
            const struct reading reading = reading_at(counting, cable, end, counter);

            if (reading.growth || is_notable(&reading))
                say_reading(counting, symptom, cable->ends[end], &reading);
        }
        if (cable->ends[end].port && cable->ends[end].port->probe_errors)
            account_say(counting->arena, &symptom->account,
                        "%s counted %s while a few dozen were sent across the link",
                        ib_end_name(counting->arena, cable->ends[end]),
                        units_count(counting->arena, cable->ends[end].port->probe_errors,
                                    "damaged packet"));
    }
    symptom_at_cable(counting->graph, symptom, cable);
    if (result == RESULT_FAIL) {
        fix_say(counting->arena, &symptom->account.fix,
                "Reseat the cable and clean its ends; swap it if the counters still grow.");
        symptom_suggests(counting->graph, symptom, "perfquery",
                         cable->ends[cable->ends[1].node != NULL]);
    }
    return symptom;
}

static uint64_t downs_at(const struct counting *counting, const struct cable *cable, size_t end)
{
    return reading_at(counting, cable, end, IB_LINK_DOWNED).growth;
}

/* A cable that fails is counted at both its ends. An adapter that restarts forgets its count. */
static bool looks_like_a_reboot(const struct counting *counting, const struct cable *cable)
{
    return !is_switch(cable->ends[0].node) && cable->ends[0].port->counted &&
           counting->period.seconds >= SHORTEST_RESTART_S && !downs_at(counting, cable, 0) &&
           downs_at(counting, cable, 1) <= MOST_DOWNS_OF_A_RESTART;
}

/* Takes the cables of each switch that lost nearly all its links out of `flapped`. */
static void read_restarted_switches(const struct counting *counting, bool *flapped)
{
    const struct graph *graph = counting->graph;

    FOR_EACH (node, &graph->subnet->nodes) {
        size_t cables = 0;
        size_t count = 0;

        FOR_EACH (port, &node->ports) {
            cables += port->cable > 0;
            count += flapped[port->cable];
        }
        if (!is_switch(node) || count < LEAST_CABLES_OF_A_RESTART || 10 * count < 9 * cables)
            continue;
        struct symptom *symptom = fabric_symptom(
            graph, CAUSE_LINK_FLAPPING, RESULT_FAIL, NULL,
            "%zu of the %zu links of %s went down %s, as when a switch restarts", count, cables,
            node->name, period_text(counting->arena, &counting->period));

        symptom_at_switch(graph, symptom, node);
        fix_say(counting->arena, &symptom->account.fix,
                "Ask whether it was planned. If not, read the switch's log, and check its power.");
        FOR_EACH (port, &node->ports) {
            symptom_marks(graph, symptom,
                          (struct ib_end){node, flapped[port->cable] ? port : NULL});
            flapped[port->cable] = false;
        }
    }
}

static bool damaged_probes(const struct cable *cable)
{
    return ANY_IN_ARRAY(end, cable->ends,
                        end->port && end->port->probe_errors >= LEAST_PROBE_ERRORS);
}

static bool has_fresh_errors(const struct counting *counting, const struct cable *cable)
{
    for (size_t end = 0; end < 2; end++) {
        for (enum ib_counter counter = IB_SYMBOL_ERRORS; counter <= IB_OVERRUNS; counter++) {
            const struct reading reading = reading_at(counting, cable, end, counter);

            if (is_fault(counting, &reading))
                return true;
        }
    }
    return false;
}

/* Its `end` is the counter with the highest total. */
static struct ranked gravest_total(const struct counting *counting, const struct cable *cable,
                                   size_t *full_count)
{
    struct ranked gravest = {.cable = cable};

    for (size_t end = 0; end < 2; end++) {
        for (enum ib_counter counter = 0; counter <= IB_OVERRUNS; counter++) {
            const struct reading reading = reading_at(counting, cable, end, counter);
            const bool is_full = reading.rule && reading_is_full(&reading);
            const uint64_t weight = is_full ? UINT32_MAX : reading.total;

            *full_count += is_full;
            if (is_notable(&reading) && weight > gravest.weight)
                gravest = (struct ranked){cable, counter, weight};
        }
    }
    return gravest;
}

static void add_totals(const struct counting *counting, struct ranking *totals)
{
    sort_ranking(totals);
    FOR_EACH (total, totals) {
        const bool is_full = total->weight == UINT32_MAX;
        const bool went_down = total->end == IB_LINK_DOWNED;
        struct symptom *symptom =
            add_counted(counting, total->cable, went_down ? CAUSE_LINK_FLAPPING : CAUSE_LINK_ERRORS,
                        RESULT_INFO,
                        is_full     ? "has a saturated counter, which can show no more errors"
                        : went_down ? "has gone down often since its counters were last reset"
                                    : "has counted errors since its counters were last reset");

        if (is_full)
            fix_say(counting->arena, &symptom->account.fix,
                    "Reset it with `perfquery -R LID PORT`, unless a monitor relies on it.");
        if (is_full || !counting->graph->earlier)
            ADVISE(counting->arena, &symptom->account,
                   SAY("To see whether it still counts, repeat this run with --interval 60."));
    }
}

static void read_congestion(const struct counting *counting)
{
    const struct graph *graph = counting->graph;
    struct ranking waits = {0};

    FOR_EACH (cable, &graph->cables) {
        const struct cable *before = &counting->before[cable - graph->cables.items];

        for (size_t end = 0; end < 2 && cable->ends[1].node; end++) {
            const struct ib_port *old = before->ends[end].port;
            const uint32_t was = old ? old->counters[IB_TRANSMIT_WAIT] : 0;
            const uint32_t now = cable->ends[end].port->counters[IB_TRANSMIT_WAIT];

            if (now > was)
                *LIST_ADD(graph->diagnosis->scratch, &waits) =
                    (struct ranked){cable, end, now - was};
        }
    }
    if (waits.count == 0)
        return;
    sort_ranking(&waits);
    struct symptom *symptom = fabric_symptom(
        graph, CAUSE_CONGESTION, RESULT_INFO, NULL, "%s had to wait to send%s%s; most of all on %s",
        units_count(counting->arena, waits.count, "port"), graph->earlier ? " " : " at some time",
        graph->earlier ? period_text(counting->arena, &counting->period) : "",
        cable_name(counting->arena, waits.items->cable));

    account_text(counting->arena, &symptom->account, "link",
                 cable_name(counting->arena, waits.items->cable));
    waits.count = MIN(waits.count, MOST_CONGESTED_PORTS);
    FOR_EACH (wait, &waits) {
        for (enum ib_counter counter = IB_TRANSMIT_WAIT; counter >= IB_DISCARDS; counter--) {
            const struct reading reading = reading_at(counting, wait->cable, wait->end, counter);

            if (reading.rule)
                say_reading(counting, symptom, wait->cable->ends[wait->end], &reading);
        }
    }
}

void graph_read_counters(const struct graph *graph)
{
    struct arena *scratch = graph->diagnosis->scratch;
    const uint64_t now_ms = graph->subnet->read_unix_ms;
    const uint64_t then_ms = graph->earlier ? graph->earlier->subnet->read_unix_ms : 0;
    const struct counting counting = {
        graph, graph->diagnosis->arena,
        .period.seconds = then_ms && then_ms < now_ms ? (double)(now_ms - then_ms) / MS_PER_S : 0,
        .before = ARENA_ARRAY(scratch, struct cable, graph->cables.count)};
    bool *went_down = ARENA_ARRAY(scratch, bool, graph->cables.count + 1);
    struct ranking totals = {0};
    size_t full_count = 0;

    for (size_t i = 0; i < graph->cables.count; i++) {
        const struct cable *cable = &graph->cables.items[i];

        counting.before[i] = graph_cable(graph->earlier, cable);
        went_down[i + 1] = downs_at(&counting, cable, 0) || downs_at(&counting, cable, 1);
    }
    bool *flapped = arena_copy(scratch, went_down, graph->cables.count + 1);

    read_restarted_switches(&counting, flapped);
    FOR_EACH (cable, &graph->cables) {
        const uint32_t number = cable->ends[0].port->cable;
        const struct ranked total = gravest_total(&counting, cable, &full_count);

        /* A link that goes down counts errors as it does; but a probe tells how it is now. */
        if (flapped[number] && !looks_like_a_reboot(&counting, cable))
            add_counted(&counting, cable, CAUSE_LINK_FLAPPING, RESULT_FAIL,
                        "went down and came back");
        else if (damaged_probes(cable) ||
                 (!went_down[number] && has_fresh_errors(&counting, cable)))
            add_counted(&counting, cable, CAUSE_LINK_ERRORS, RESULT_FAIL,
                        "counts more and more errors");
        else if (flapped[number])
            add_counted(&counting, cable, CAUSE_LINK_FLAPPING, RESULT_INFO,
                        "went down, and only the switch counted it, as when a host restarts");
        else if (total.weight)
            *LIST_ADD(scratch, &totals) = total;
    }
    add_totals(&counting, &totals);
    read_congestion(&counting);
    if (full_count)
        text_list_add(counting.arena, &graph->diagnosis->report->untested, "the growth of %s",
                      units_count(counting.arena, full_count, "saturated counter"));
}
