#include "runner/measure/workloads.h"

#include "core/base/clock.h"
#include "core/base/hostrange.h"
#include "core/model/search.h"
#include "diagnose/matrix/cell_index.h"
#include "diagnose/matrix/follow_up.h"
#include "perf/plan/estimate.h"
#include "perf/plan/plan.h"
#include "runner/measure/measure.h"
#include "runner/measure/mesh_table.h"
#include "runner/measure/scheduler.h"

#include <math.h>

/* From so many rounds on, every host has peers enough for blame to settle on it. */
#define ROUNDS_THAT_PLACE_BLAME 4
/* Laggards come worst first, so after this many that were fine alone, the rest are too. */
#define MOST_CLEARED_IN_A_ROW 4
#define LONG_RUN_S 600

struct planned {
    struct run run;  /* with the workload's own options */
    uint16_t number; /* as in a cell */
    struct criteria criteria;
    struct planner *planner;
    struct host_pair_list flows;
    struct spec_list tables;
    struct spec_list mesh_tables; /* which have no flows */
    double expected_s;
};

struct measured_table {
    struct test_spec spec;
    size_t first; /* in report->cells */
    size_t count;
};

struct table_follow_up {
    struct run *run;
    struct arena arena;
    struct cell_list cells;
    struct test_spec spec; /* without contention */
    struct host_pair_list bad;
};

static struct host_index_list named_hosts(struct arena *arena, const struct planned *planned)
{
    const struct options *options = planned->run.options;
    struct host_index_list named = {0};

    if (!options->workload.name || !options->targets.count)
        return pairs_every_host(arena, planned->run.report->hosts.count);
    FOR_EACH (target, &options->targets)
        *LIST_ADD(arena, &named) = report_host_index(planned->run.report, target->label);
    return named;
}

/* A PASS must not seem to cover them. */
static void note_idle_hosts(struct arena *scratch, const struct planned *planned,
                            const struct host_index_list *named)
{
    struct report *report = planned->run.report;
    const char *name = planned->run.options->workload.name;
    bool *used = ARENA_ARRAY(scratch, bool, report->hosts.count);
    struct text_list idle = {0};

    FOR_EACH (pair, &planned->flows)
        used[pair->from] = used[pair->to] = true;
    FOR_EACH (host, named) {
        if (!used[*host] && report->hosts.items[*host].facts)
            *LIST_ADD(scratch, &idle) = report->hosts.items[*host].name;
    }
    if (idle.count > 0)
        report_add_note(report, "Not measured%s%s, for want of a partner: %s.", name ? " in " : "",
                        name ?: "", hostrange_fold(scratch, &idle));
}

/* Each rail carries a flow for every two hosts at once. */
static void estimate(struct planned *planned, size_t hosts, size_t cells)
{
    const struct options *options = planned->run.options;
    const double flows = (double)planned->flows.count;
    const double rails = flows > 0 ? (double)cells / flows : 1;
    const double rounds =
        flows / fmax((double)hosts / 2, 1) * (planned->criteria.cross_rail ? sqrt(rails) : 1);
    const double turns = fmax(rounds, options->parallel ? (double)cells / options->parallel : 0);

    FOR_EACH (spec, &planned->tables)
        planned->expected_s +=
            estimate_table_s(spec, spec->concurrent ? 1 : turns, cells) * options->repeat;
}

static void warn_of_long_run(struct run *run, double expected_s)
{
    const bool rdma = ANY_OF(test, &run->options->tests, test_has(*test, TEST_NEEDS_DEVICE));

    if (expected_s <= LONG_RUN_S)
        return;
    run_warn(run, "These %zu cells will take about %.0f minutes.%s", run->report->progress.total,
             expected_s / 60,
             run->report->hosts.count <= 2 ? ""
             : rdma
                 ? " -P mesh_lat measures the latency and loss of every pair and rail far sooner."
                 : " -P udp_mesh_lat measures the latency and loss of every pair far sooner.");
}

/* The report's criteria are the workload's here. */
static void plan_workload(struct arena *scratch, struct planned *planned)
{
    struct report *report = planned->run.report;
    const struct options *options = planned->run.options;
    const struct host_index_list named = named_hosts(scratch, planned);
    const struct spec_list tables = measure_tables(&planned->run);

    FOR_EACH (spec, &tables) {
        struct spec_list *list =
            test_has(spec->test, TEST_IS_MESH) ? &planned->mesh_tables : &planned->tables;

        *LIST_ADD(scratch, list) = *spec;
    }
    if (planned->tables.count == 0)
        return;
    planned->planner = planner_new(report);
    planned->flows = pairs_of(scratch, &options->workload, &named, &report->hosts);
    const size_t cells = plan_cell_count(planned->planner, &planned->flows);

    report->progress.total += planned->tables.count * options->repeat * cells;
    estimate(planned, named.count, cells);
    note_idle_hosts(scratch, planned, &named);
}

static struct measured_table measure_table(struct planned *planned,
                                           const struct host_pair_list *pairs,
                                           const struct test_spec *spec, bool follows_up)
{
    struct report *report = planned->run.report;
    const size_t first = plan_cells(planned->planner, pairs, spec->test, spec->size_bytes);

    for (size_t i = first; i < report->cells.count; i++) {
        report->cells.items[i].workload = planned->number;
        report->cells.items[i].concurrent = spec->concurrent;
        report->cells.items[i].follow_up = follows_up;
    }
    if (follows_up)
        report->progress.total += (report->cells.count - first) * planned->run.options->repeat;
    measure_cells(&planned->run, first, spec);
    return (struct measured_table){*spec, first, report->cells.count - first};
}

static void add_bad(struct table_follow_up *state, const struct cell *cell)
{
    const struct report *report = state->run->report;

    *LIST_ADD(&state->arena, &state->bad) = (struct host_pair){
        report_host_index(report, cell->from->host), report_host_index(report, cell->to->host)};
}

static void measure_alone(struct table_follow_up *state, const struct cell *cell)
{
    if (!cell->alone)
        measure_second_time(state->run, cell, &state->spec);
    scheduler_wait(state->run->scheduler, 0);
}

static bool failed_between_hosts(const struct cell *cell)
{
    return cell->result == RESULT_FAIL && cell->error && cell->error->stage >= STAGE_CONNECT &&
           !text_equal(cell->from->host, cell->to->host);
}

/* All of them are tried, as a plain matrix would: one that is left out would blame its hosts. */
static void retry_failures(struct table_follow_up *state)
{
    struct run *run = state->run;

    FOR_EACH (cell, &state->cells) {
        if (!cell->concurrent || !failed_between_hosts(cell) || cell->error->stage == STAGE_VERIFY)
            continue;
        measure_second_time(state->run, cell, &state->spec);
        scheduler_wait(run->scheduler, run->report->hosts.count);
    }
    scheduler_wait(run->scheduler, 0);
    FOR_EACH (cell, &state->cells) {
        if (failed_between_hosts(cell) && !cell->alone)
            add_bad(state, cell);
    }
}

static void note_contention(struct report *report, const struct cell *cell)
{
    struct arena *arena = &report->arena;

    report_add_note(report, "%s, had %s among the other flows and %s alone: that is contention.",
                    words_cell(arena, cell),
                    words_figure(arena, cell->test, figure_of(cell->test, &cell->measurement)),
                    words_figure(arena, cell->test, figure_of(cell->test, cell->alone)));
}

static void retry_laggards(struct table_follow_up *state, const struct expectations *expect)
{
    struct report *report = state->run->report;
    const struct laggards laggards =
        follow_up_laggards(&state->arena, report, &state->cells, expect);
    const struct cell *worst_cleared = NULL;
    size_t cleared = 0;

    for (size_t i = 0; i < laggards.cells.count && i < MOST_FOLLOWED_HOSTS &&
                       cleared < MOST_CLEARED_IN_A_ROW && !report->interrupted;
         i++) {
        const struct cell *cell = laggards.cells.items[i];
        const struct cell *standard = laggards.standard;

        measure_alone(state, standard);
        measure_alone(state, cell);
        if (!cell->alone || follow_up_lags(report, cell, cell->alone,
                                           standard->alone ?: &standard->measurement, expect)) {
            add_bad(state, cell);
            cleared = 0;
        } else {
            worst_cleared = worst_cleared ?: cell;
            cleared++;
        }
    }
    if (worst_cleared && worst_cleared->concurrent)
        note_contention(report, worst_cleared);
}

/* Of a sweep, only the best size is held to --expect. */
static struct expectations expectations_for(const struct run *run, const struct test_spec *spec)
{
    FOR_EACH (size_bytes, &run->options->sizes) {
        if (test_is_bandwidth(spec->test) ? *size_bytes > spec->size_bytes
                                          : *size_bytes < spec->size_bytes)
            return (struct expectations){0};
    }
    return run->report->criteria.expect;
}

/*
 * Measures what diagnose/matrix/follow_up.h chooses: for a healthy table, nothing. The new cells
 * join the table unless that was concurrent.
 */
static void follow_up(struct planned *planned, const struct measured_table *table)
{
    struct report *report = planned->run.report;
    const struct expectations expect = expectations_for(&planned->run, &table->spec);

    if (table->count == 0 || report->interrupted)
        return;
    struct table_follow_up state = {
        .run = &planned->run,
        .cells = {report->cells.items + table->first, table->count, table->count},
        .spec = table->spec};
    state.spec.concurrent = false;
    report->progress.activity = "following up";
    retry_failures(&state);
    retry_laggards(&state, &expect);

    const struct host_pair_list pairs = follow_up_pairs(
        &state.arena, report->hosts.count, &planned->flows, &state.bad, table->spec.concurrent);
    if (pairs.count > 0 && !report->interrupted)
        measure_table(planned, &pairs, &state.spec, true);
    arena_free(&state.arena);
}

static bool places_blame_by_itself(const struct workload *workload)
{
    return workload_is_matrix(workload) || workload->sample >= ROUNDS_THAT_PLACE_BLAME;
}

/* Concurrent tables are followed up last, so that the cells to judge by stand together. */
static void measure_workload(struct arena *scratch, struct planned *planned)
{
    struct run *run = &planned->run;
    struct LIST_OF(struct measured_table) concurrent = {0};

    FOR_EACH (spec, &planned->tables) {
        if (run->report->interrupted)
            return;
        run->report->progress.activity = test_names[spec->test];
        const struct measured_table table = measure_table(planned, &planned->flows, spec, false);
        if (spec->concurrent)
            *LIST_ADD(scratch, &concurrent) = table;
        else if (!places_blame_by_itself(&run->options->workload))
            follow_up(planned, &table);
    }
    FOR_EACH (table, &concurrent)
        follow_up(planned, table);
    mesh_tables_measure(run, &planned->mesh_tables);
    const struct progress progress = run->report->progress;
    measure_suspects(run, NULL);
    run->report->progress = progress;
}

static void note_hosts_of_no_test(struct arena *scratch, const struct run *run)
{
    struct report *report = run->report;
    bool *named = ARENA_ARRAY(scratch, bool, report->hosts.count);
    struct text_list others = {0};

    FOR_EACH (test, &run->options->workloads) {
        FOR_EACH (target, &test->targets)
            named[report_host_index(report, target->label)] = true;
    }
    for (size_t i = 0; i < run->options->targets.count; i++) {
        if (!named[i])
            *LIST_ADD(scratch, &others) = report->hosts.items[i].name;
    }
    if (others.count > 0)
        report_add_note(report, "Not measured, since no test names them: %s.",
                        hostrange_fold(scratch, &others));
}

void workloads_measure(struct run *run)
{
    struct report *report = run->report;
    const struct criteria shared = report->criteria;
    struct arena scratch = {0};
    struct LIST_OF(struct planned) all = {0};
    double expected_s = 0;

    run->measuring_since_ms = clock_now_ms();
    FOR_EACH (options, &run->options->workloads) {
        *LIST_ADD(&report->arena, &report->workloads) = options->workload;
        const uint16_t number = (uint16_t)report->workloads.count;
        struct planned *planned = LIST_ADD(&scratch, &all);

        *planned =
            (struct planned){*run, number, .criteria = report_workload_criteria(report, number)};
        /* Without a scenario they are the run's own, whose tests the hosts may have chosen. */
        if (options->workload.name)
            planned->run.options = options;
    }
    if (all.count == 0)
        *LIST_ADD(&scratch, &all) = (struct planned){*run, .criteria = shared};
    report->progress = (struct progress){0};
    FOR_EACH (planned, &all) {
        report->criteria = planned->criteria;
        plan_workload(&scratch, planned);
        expected_s += planned->expected_s;
    }
    warn_of_long_run(run, expected_s);
    FOR_EACH (planned, &all) {
        report->criteria = planned->criteria;
        measure_workload(&scratch, planned);
    }
    report->criteria = shared;
    if (run->options->scenario)
        note_hosts_of_no_test(&scratch, run);
    arena_free(&scratch);
}
