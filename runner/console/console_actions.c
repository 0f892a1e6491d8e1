/* What r, R and t do: each is a small run of its own, whose result is worked into the report. */
#include "core/base/hostrange.h"
#include "core/base/units.h"
#include "core/model/facts.h"
#include "diagnose/diagnose.h"
#include "perf/plan/plan.h"
#include "runner/console/console_state.h"
#include "runner/hosts/fleet.h"
#include "runner/measure/measure.h"
#include "ui/paste.h"

#include <inttypes.h>

struct subrun {
    struct options options;
    struct report *report;       /* in the console's arena, which takes over its own at the end */
    struct cell_selection cells; /* of the console's report, to be measured again */
    bool alone;                  /* its one cell, though that may have run with others */
};

static const struct probe_error not_reached = {.stage = STAGE_AGENT,
                                               .message = "a host was not reached"};

static struct subrun plan_subrun(struct console_state *state, const struct text_list *hosts,
                                 const struct cell *cell)
{
    struct arena *arena = &state->report->arena;
    const struct options *options = state->options;
    const uint16_t workload = cell ? cell->workload : 0;
    struct subrun subrun = {.options = workload && workload <= options->workloads.count
                                           ? options->workloads.items[workload - 1]
                                           : *options,
                            .report = ARENA_NEW(arena, struct report)};

    subrun.options.criteria = report_workload_criteria(state->report, workload);
    subrun.options.interval_ms = 0;
    subrun.options.fabric_dump = NULL;
    subrun.options.workloads.count = 0;
    subrun.options.workload = (struct workload){0};
    subrun.options.targets = (struct target_list){0};
    struct map wanted = {0};
    FOR_EACH (name, hosts)
        map_add(arena, &wanted, *name, 0);
    FOR_EACH (target, &options->targets) {
        if (map_find(&wanted, target->label, NULL))
            *LIST_ADD(arena, &subrun.options.targets) = *target;
    }
    return subrun;
}

/* False, and says why, unless it ran to its end. */
static bool execute_subrun(struct console_state *state, struct subrun *subrun,
                           void (*work)(struct run *, void *), const char *activity)
{
    struct console *console = state->attendance.console;
    struct error error;

    state->content.activity = activity;
    state->content.progress = &subrun->report->progress;
    const int status = run_task(&subrun->options, subrun->report,
                                &(struct run_task){work, subrun, &state->attendance}, &error);
    state->content.activity = NULL;
    state->content.progress = NULL;
    if (status < 0)
        console_say(console, STYLE_BAD, "%s", error.text);
    else if (subrun->report->interrupted)
        console_say(console, STYLE_NOTICE, "%s was stopped.", activity);
    return status == 0 && !subrun->report->interrupted;
}

static void conclude_again(struct console_state *state)
{
    state->report->notes = *state->observed_notes;
    diagnose(state->report);
    state->changed = true;
}

/* False, and says why, where a host could not be read. */
static bool adopt_facts(struct console_state *state, const struct subrun *subrun)
{
    struct report *report = state->report;

    FOR_EACH (host, &report->hosts) {
        const struct host *now = report_host(subrun->report, host->name);

        if (!now || !now->facts)
            continue;
        host->facts = now->facts;
        /* Reading it again says nothing of a stage or a device set-up that failed. */
        if (host->failure.cause == CAUSE_HOST_UNREACHABLE ||
            host->failure.cause == CAUSE_AGENT_INCOMPATIBLE)
            host->failure = now->failure;
    }
    conclude_again(state);
    FOR_EACH (host, &subrun->report->hosts) {
        if (!host->facts) {
            console_say(state->attendance.console, STYLE_BAD, "%s: %s", host->name,
                        host->failure.summary ?: "it could not be read");
            return false;
        }
    }
    return true;
}

/* As fully as the run did, so that the checks see what has been put right since. */
static void read_hosts(struct run *run, void *subrun)
{
    (void)subrun;
    if (criteria_has_checks(&run->report->criteria))
        mode_diagnose(run);
    else
        fleet_refresh_facts(run->fleet, (struct collect_request){.scope = COLLECT_PLAN});
}

/* Planned afresh, since a repair may have moved a GID; but on a rail, never on other ports. */
static struct cell choose_cell(const struct cell_list *planned, const struct cell *old)
{
    FOR_EACH (cell, planned) {
        if (endpoint_same(cell->from, old->from) && endpoint_same(cell->to, old->to))
            return *cell;
    }
    if (!old->from->rail || !old->from->device || !old->to->device)
        return planned->items[0];
    return (struct cell){.test = old->test,
                         .size_bytes = old->size_bytes,
                         .result = RESULT_PENDING,
                         .from = old->from,
                         .to = old->to};
}

/* A cell keeps its old self where a host could not be read: that says nothing new of the pair. */
static struct cell plan_again(struct report *report, struct planner *planner,
                              const struct cell *old)
{
    const struct host *from = report_host(report, old->from->host);
    const struct host *to = report_host(report, old->to->host);

    if (!from || !to || !from->facts || !to->facts)
        return (struct cell){
            .result = RESULT_SKIP, .from = old->from, .to = old->to, .error = &not_reached};
    struct host_pair pair = {(size_t)(from - report->hosts.items),
                             (size_t)(to - report->hosts.items)};
    const size_t first =
        plan_cells(planner, &(struct host_pair_list){&pair, 1, 1}, old->test, old->size_bytes);
    const struct cell_list planned = {report->cells.items + first, report->cells.count - first, 0};

    report->cells.count = first;
    return choose_cell(&planned, old);
}

/* The subrun's report gets one cell for each that is to be measured again, in their order. */
static void measure_again(struct run *run, void *owner)
{
    struct subrun *subrun = owner;
    const struct cell_selection *cells = &subrun->cells;
    struct report *report = run->report;

    read_hosts(run, owner);
    struct planner *planner = planner_for_cells(report, cells);

    report->progress.total = subrun->alone ? 0 : cells->count * run->options->repeat;
    while (report->cells.count < cells->count && !report->interrupted) {
        const size_t first = report->cells.count;
        const struct cell *table = cells->items[first];

        subrun->options.workload.concurrent = table->concurrent && !subrun->alone;
        const struct test_spec spec = measure_spec(run, table->test, table->size_bytes);

        for (size_t i = first; i < cells->count && cell_same_table(cells->items[i], table); i++) {
            struct cell cell = plan_again(report, planner, cells->items[i]);

            cell.concurrent = spec.concurrent;
            *LIST_ADD(&report->arena, &report->cells) = cell;
        }
        measure_cells(run, first, &spec);
    }
}

/* Two hosts by themselves may number their rails otherwise than the whole run did. */
static const struct endpoint *on_old_rail(struct arena *arena, const struct endpoint *now,
                                          const struct endpoint *old)
{
    struct endpoint *endpoint = arena_copy(arena, now, sizeof(*now));

    endpoint->rail = old->rail;
    endpoint->rail_subnet = old->rail_subnet;
    return endpoint;
}

static void replace_cell(struct arena *arena, struct cell *cell, struct cell now, bool alone)
{
    const struct measurement *figures =
        alone && cell_measured(&now) ? arena_copy(arena, &now.measurement, sizeof(now.measurement))
                                     : NULL;

    /* A figure that shows contention cannot be had again by one pair. */
    if (cell->concurrent && alone) {
        cell->alone = figures;
        return;
    }
    now.from = on_old_rail(arena, now.from, cell->from);
    now.to = on_old_rail(arena, now.to, cell->to);
    now.workload = cell->workload;
    now.follow_up = cell->follow_up;
    now.baseline = cell->baseline;
    now.baseline_spread = cell->baseline_spread;
    now.alone = cell->alone ? figures : NULL;
    *cell = now;
}

/* Such a cell is only a copy, and its mesh stays as it was when all pairs were probed together. */
static bool is_in_mesh(const struct cell *cell)
{
    return test_has(cell->test, TEST_IS_MESH) && !cell->follow_up;
}

/* False, and says why, unless every one was measured. */
static bool measure_and_replace(struct console_state *state, struct subrun *subrun,
                                const char *activity)
{
    struct report *report = state->report;

    if (!execute_subrun(state, subrun, measure_again, activity) ||
        subrun->report->cells.count != subrun->cells.count)
        return false;
    for (size_t i = 0; i < subrun->cells.count; i++) {
        const struct cell *now = &subrun->report->cells.items[i];

        if (now->error != &not_reached && !is_in_mesh(subrun->cells.items[i]))
            replace_cell(&report->arena,
                         &report->cells.items[subrun->cells.items[i] - report->cells.items], *now,
                         subrun->alone);
    }
    return adopt_facts(state, subrun);
}

static void measure(struct console_state *state, struct subrun *subrun,
                    const struct console_request *request)
{
    struct arena *arena = &state->report->arena;
    const struct cell before = *request->cell;

    *LIST_ADD(arena, &subrun->cells) = is_in_mesh(&before) ? &before : request->cell;
    subrun->alone = true;
    if (measure_and_replace(
            state, subrun,
            arena_printf(arena, "Measuring %s -> %s", before.from->host, before.to->host)))
        console_say_measured(state->attendance.console, &before,
                             before.concurrent || is_in_mesh(&before) ? subrun->report->cells.items
                                                                      : request->cell);
}

/* A flow that ran with others may have failed because of them, so all of those run again. */
static struct cell_selection failed_cells(struct arena *arena, const struct cell_list *cells)
{
    struct cell_selection chosen = {0};

    for (size_t first = 0; first < cells->count;) {
        struct cell_list table = {.items = cells->items + first};

        for (; first < cells->count && cell_same_table(&cells->items[first], table.items); first++)
            table.count++;
        const bool whole =
            table.items->concurrent && ANY_OF(cell, &table, cell->result == RESULT_FAIL);

        FOR_EACH (cell, &table) {
            if (whole || cell->result == RESULT_FAIL)
                *LIST_ADD(arena, &chosen) = cell;
        }
    }
    return chosen;
}

static struct text_list hosts_of(struct arena *arena, const struct cell_selection *cells)
{
    struct text_list hosts = {0};
    struct map seen = {0};

    FOR_EACH (cell, cells) {
        const char *const ends[] = {(*cell)->from->host, (*cell)->to->host};

        FOR_EACH_IN_ARRAY (end, ends) {
            if (map_add(arena, &seen, *end, hosts.count) == hosts.count)
                *LIST_ADD(arena, &hosts) = *end;
        }
    }
    return hosts;
}

/* Each test of a scenario has its own settings, and so a run of its own. */
static void measure_failed(struct console_state *state)
{
    struct report *report = state->report;
    struct arena *arena = &report->arena;
    size_t measured = 0;
    size_t failed = 0;

    for (size_t workload = 0; workload <= report->workloads.count; workload++) {
        const struct cell_list own = report_workload_cells(report, (uint16_t)workload);
        const struct cell_selection cells = failed_cells(arena, &own);

        if (cells.count == 0)
            continue;
        const struct text_list hosts = hosts_of(arena, &cells);
        struct subrun subrun = plan_subrun(state, &hosts, cells.items[0]);

        subrun.cells = cells;
        const bool whole = measure_and_replace(
            state, &subrun,
            arena_printf(arena, "Measuring %s", units_count(arena, cells.count, "cell")));

        arena_adopt(arena, &subrun.report->arena);
        console_changed(state->attendance.console);
        if (!whole)
            return;
        measured += cells.count;
        FOR_EACH (cell, &cells)
            failed += (*cell)->result == RESULT_FAIL;
    }
    console_say(state->attendance.console, failed ? STYLE_BAD : STYLE_GOOD,
                "Measured %s again: %zu failed.", units_count(arena, measured, "cell"), failed);
}

static void check(struct console_state *state, struct subrun *subrun,
                  const struct console_request *request)
{
    struct arena *arena = &state->report->arena;
    const char *hosts = hostrange_fold(arena, &request->hosts);
    size_t failures = 0;

    if (!criteria_has_checks(&state->report->criteria)) {
        console_say(state->attendance.console, STYLE_NOTICE,
                    "This run has no checks to repeat. On a cell, r measures its pair again.");
    } else if (execute_subrun(state, subrun, read_hosts,
                              arena_printf(arena, "Checking %s", hosts)) &&
               adopt_facts(state, subrun)) {
        FOR_EACH (row, &state->report->checks)
            failures += row->result == RESULT_FAIL && report_host(subrun->report, row->host);

        console_say(state->attendance.console, failures ? STYLE_BAD : STYLE_GOOD,
                    "Checked %s again: %zu failed.", hosts, failures);
    }
}

static void climb_ladder(struct run *run, void *subrun)
{
    (void)subrun;
    mode_troubleshoot(run);
}

/* The screen is gone after q, and the fix should not go with it. */
static void note_findings(struct console_state *state, const struct ladder_run *ladder_run)
{
    struct report *report = state->report;

    FOR_EACH (finding, &ladder_run->report->findings) {
        const char *note = arena_printf(
            &report->arena, "Troubleshooting %s found %s: %s. Fix: %s", ladder_run->hosts,
            cause_names[finding->cause], finding->summary,
            paste_text(&report->arena, ladder_run->report, &finding->fix) ?: "none is known");

        if (finding->result == RESULT_FAIL)
            text_list_add_unique(&report->arena, state->observed_notes, note);
    }
    conclude_again(state);
}

static void troubleshoot(struct console_state *state, struct subrun *subrun,
                         const struct next_run *next)
{
    struct arena *arena = &state->report->arena;
    struct criteria *criteria = &subrun->options.criteria;
    struct ladder_run *ladder_run = LIST_ADD(arena, &state->content.ladder_runs);

    subrun->options.report_mode = MODE_TROUBLESHOOT;
    subrun->options.spec.iterations = subrun->options.spec.duration_ms = 0;
    subrun->options.repeat = 1;
    *criteria = next->criteria;
    criteria->basic_set = true;
    criteria->job = NULL;
    criteria->failures_only = criteria->cross_rail = false;
    *ladder_run = (struct ladder_run){hostrange_fold(arena, &next->hosts), subrun->report, true};
    console_changed(state->attendance.console);
    console_show_ladder_run(state->attendance.console);
    if (!execute_subrun(state, subrun, climb_ladder, "Troubleshooting"))
        subrun->report->interrupted = true;
    diagnose(subrun->report);
    ladder_run->running = false;
    note_findings(state, ladder_run);
}

struct next_run console_next_run(struct report *report, const struct console_request *request)
{
    const struct cell *cell = request->cell;
    struct arena scratch = {0};
    const struct nodes nodes = nodes_of(&scratch, report);
    const struct text_list at_fault = hosts_at_fault(&scratch, report);
    struct next_run next = {.arguments = "-d"};

    if (request->action == CONSOLE_TROUBLESHOOT)
        next.arguments = "-t";
    else if (cell)
        next.arguments =
            arena_printf(&report->arena, "-P %s -s %" PRIu64 "%s", test_names[cell->test],
                         cell->size_bytes, cell_crosses_rails(cell) ? " --cross-rail" : "");
    if (cell)
        next.traffic = (struct traffic){cell->from, cell->to, (struct cell *)cell};
    FOR_EACH (name, &request->hosts)
        *LIST_ADD(&report->arena, &next.hosts) = *name;
    next_run_settle(&next, report, &nodes, &at_fault);
    arena_free(&scratch);
    return next;
}

void console_act(struct console_state *state, const struct console_request *request)
{
    if (request->action == CONSOLE_MEASURE_FAILED) {
        measure_failed(state);
        return;
    }
    const struct next_run next = console_next_run(state->report, request);
    struct subrun subrun = plan_subrun(state, &next.hosts, request->cell);

    if (request->action == CONSOLE_TROUBLESHOOT)
        troubleshoot(state, &subrun, &next);
    else
        (request->cell ? measure : check)(state, &subrun, request);
    arena_adopt(&state->report->arena, &subrun.report->arena);
    console_changed(state->attendance.console);
}
