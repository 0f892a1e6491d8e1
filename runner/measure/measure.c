#include "runner/measure/measure.h"

#include "core/base/clock.h"
#include "core/base/units.h"
#include "core/model/facts.h"
#include "core/model/result.h"
#include "diagnose/matrix/matrix.h"
#include "runner/earlier_runs.h"
#include "runner/measure/engine.h"

#include <stdlib.h>
#include <sys/param.h>

#define DEFAULT_LATENCY_ITERATIONS 10000
#define DEFAULT_MESH_ITERATIONS 100
#define DEFAULT_PINGS 100 /* each one is two lines in the log of a running application */
#define DEFAULT_DURATION_MS 1000
#define CONFIRMING_QPS 4
#define QUEUED_FLOWS_PER_HOST 2

struct measurement_list LIST_OF(struct measurement);

/* One table, while it is being measured. */
struct table_run {
    struct run *run;
    size_t first;
    struct arena arena;
    struct measurement_list *repeats; /* for each cell, with --repeat; else NULL */
};

struct test_spec measure_spec(const struct run *run, enum test test, uint64_t size_bytes)
{
    struct test_spec spec = run->options->spec;

    spec.test = test;
    spec.size_bytes = size_bytes && !test_has(test, TEST_FIXED_SIZE)
                          ? size_bytes
                          : test_infos[test].default_size_bytes;
    engine_settle(run->options, &spec);
    spec.concurrent = run->options->workload.concurrent;
    if (!spec.iterations && !spec.duration_ms && test_has(test, TEST_IS_MESH))
        spec.iterations = DEFAULT_MESH_ITERATIONS;
    if (!spec.iterations && !spec.duration_ms) {
        /* A count would let the quicker of concurrent flows leave early. */
        spec.iterations =
            test_is_bandwidth(test) || spec.concurrent ? 0 : DEFAULT_LATENCY_ITERATIONS;
        spec.duration_ms = DEFAULT_DURATION_MS;
        if (test_has(test, TEST_ASKS_APPLICATION))
            spec.iterations = DEFAULT_PINGS;
    }
    spec.bidirectional &= test_is_bandwidth(test);
    spec.path.tos = run->report->criteria.tos;
    return spec;
}

struct test_spec measure_confirming_spec(const struct run *run, enum test test, uint64_t size_bytes)
{
    struct test_spec spec = measure_spec(run, test, size_bytes);

    spec.iterations = DEFAULT_LATENCY_ITERATIONS;
    spec.duration_ms = DEFAULT_DURATION_MS;
    return spec;
}

struct spec_list measure_tables(const struct run *run)
{
    const struct options *options = run->options;
    struct arena *arena = &run->report->arena;
    struct spec_list specs = {0};

    FOR_EACH (test, &options->tests) {
        if (!options->sizes.count || test_has(*test, TEST_FIXED_SIZE)) {
            *LIST_ADD(arena, &specs) = measure_spec(run, *test, 0);
            continue;
        }
        FOR_EACH (size_bytes, &options->sizes)
            *LIST_ADD(arena, &specs) = measure_spec(run, *test, *size_bytes);
    }
    return specs;
}

static struct measurement both_ends(const struct flow *flow, const struct flow_outcome *outcome)
{
    struct measurement sum = outcome->measurements[END_FROM];
    const struct measurement *reverse = &outcome->measurements[END_TO];

    if (flow->spec.bidirectional) {
        sum.iterations += reverse->iterations;
        sum.bandwidth_gbps += reverse->bandwidth_gbps;
        sum.msg_rate_mpps += reverse->msg_rate_mpps;
    }
    if (reverse->prior_load_gbps > sum.prior_load_gbps)
        sum.prior_load_gbps = reverse->prior_load_gbps;
    /* A responder that did not wait as well was not running, and that is no fault of the path. */
    if (reverse->longest_wait.length_ms < sum.longest_wait.length_ms / 2)
        sum.longest_wait = (struct wait_span){0};
    return sum;
}

/* NULL unless the responder could count. A port's count is only of the requester's way. */
static const struct byte_counts *counts_of(struct arena *arena, const struct flow *flow,
                                           const struct flow_outcome *outcome)
{
    struct end_counts ends[END_COUNT];
    struct error ignored;

    for (size_t i = 0; i < END_COUNT; i++) {
        if (!outcome->details[i] ||
            codec_decode(&end_counts_codec, outcome->details[i], &ends[i], arena, &ignored) < 0)
            return NULL;
    }
    const bool by_port = ends[END_TO].by_port;
    /* Traffic inside one host passes no port. */
    if (by_port && (!ends[END_TO].served_bytes || text_equal(flow->from->host, flow->to->host) ||
                    (flow->to->address && text_equal(flow->from->address, flow->to->address))))
        return NULL;
    const uint64_t asked =
        ends[END_FROM].completed_bytes + (by_port ? 0 : ends[END_TO].completed_bytes);
    const uint64_t served = ends[END_TO].served_bytes + (by_port ? 0 : ends[END_FROM].served_bytes);
    const bool reads = test_has(flow->spec.test, TEST_PULLS_DATA);
    const struct byte_counts counts = {reads ? served : asked, reads ? asked : served, by_port};

    return arena_copy(arena, &counts, sizeof(counts));
}

/* Of repeated runs, one whose ends disagreed stands. */
static void keep_counts(struct arena *arena, struct cell *cell, const struct flow *flow,
                        const struct flow_outcome *outcome)
{
    const struct byte_counts *earlier = cell->bytes;

    if (!earlier || earlier->by_port || earlier->sent_bytes == earlier->received_bytes)
        cell->bytes = counts_of(arena, flow, outcome);
    if (flow->spec.bidirectional)
        cell->reverse_gbps = outcome->measurements[END_TO].bandwidth_gbps;
}

static double main_figure(const struct measurement *measurement)
{
    return measurement->bandwidth_gbps > 0 ? measurement->bandwidth_gbps
                                           : latency_typical_us(&measurement->latency_us);
}

static int compare_main_figures(const void *left, const void *right)
{
    return (main_figure(left) > main_figure(right)) - (main_figure(left) < main_figure(right));
}

static void add_repeat(struct arena *arena, struct measurement_list *runs, struct cell *cell)
{
    struct wait_span longest = cell->measurement.longest_wait;

    FOR_EACH (run, runs) {
        if (run->longest_wait.length_ms > longest.length_ms)
            longest = run->longest_wait;
    }
    *LIST_ADD(arena, runs) = cell->measurement;
    qsort(runs->items, runs->count, sizeof(*runs->items), compare_main_figures);
    cell->measurement = runs->items[(runs->count - 1) / 2];
    cell->measurement.longest_wait = longest;
    cell->spread = (struct spread){(uint32_t)runs->count, main_figure(&runs->items[0]),
                                   main_figure(&runs->items[runs->count - 1])};
    if (cell->spread.min == 0)
        cell->spread = (struct spread){0}; /* a run was too short to time */
}

/* The ladder's progress is its rungs, and not its cells. */
static bool has_ladder(const struct report *report)
{
    return report->rungs.count > 0;
}

static void count_progress(struct run *run)
{
    struct progress *progress = &run->report->progress;

    if (has_ladder(run->report) || progress->done >= progress->total)
        return;
    progress->done++;
    progress->left_ms = (clock_now_ms() - run->measuring_since_ms) *
                        (progress->total - progress->done) / progress->done;
}

static void cell_done(const struct flow *flow, const struct flow_outcome *outcome)
{
    static const struct probe_error empty = {.stage = STAGE_RUN,
                                             .message = "no message completed in the time given"};
    struct table_run *table = flow->owner;
    struct cell *cell = &table->run->report->cells.items[flow->tag];

    count_progress(table->run);
    if (cell->error)
        return; /* an earlier repeat failed, and that stands */
    if (!cell->started_unix_ms)
        cell->started_unix_ms = outcome->started_unix_ms;
    cell->measurement = both_ends(flow, outcome);
    cell->error = outcome->error || cell_measured(cell) ? outcome->error : &empty;
    if (cell->error) {
        cell->result = cell->error->unsupported ? RESULT_SKIP : RESULT_FAIL;
        cell->measurement = (struct measurement){0};
        cell->spread = (struct spread){0};
        cell->bytes = NULL;
        cell->reverse_gbps = 0;
        return;
    }
    if (test_is_bandwidth(cell->test))
        keep_counts(&table->run->report->arena, cell, flow, outcome);
    cell->result = RESULT_PASS;
    if (table->repeats)
        add_repeat(&table->arena, &table->repeats[flow->tag - table->first], cell);
}

static void warn_of_load(const struct flow *flow, const struct endpoint *endpoint, double load_gbps)
{
    const struct table_run *table = flow->owner;
    struct report *report = table->run->report;
    const char *start = arena_printf(&report->arena, "%s was already carrying",
                                     endpoint_label(&report->arena, endpoint));

    FOR_EACH (note, &report->notes) {
        if (text_starts_with(*note, start))
            return;
    }
    run_warn(table->run, "%s %s: this test slows that job, and that job lowers these figures.",
             start, units_quantity(&table->run->report->arena, load_gbps, "Gb/s"));
}

static void note_far_cpus(struct report *report, const struct endpoint *endpoint)
{
    static const char start[] = "Figures may be worse than the adapters can do:";

    FOR_EACH (note, &report->notes) {
        if (text_starts_with(*note, start))
            return;
    }
    report_add_note(
        report, "%s this job or login has no CPU on the NUMA node of %s, and perhaps of others.",
        start, endpoint_label(&report->arena, endpoint));
}

static void note_conditions(const struct flow *flow, const struct endpoint *endpoint,
                            const struct measurement *found)
{
    const struct table_run *table = flow->owner;

    if (found->prior_load_gbps > 0)
        warn_of_load(flow, endpoint, found->prior_load_gbps);
    if (found->far_cpus)
        note_far_cpus(table->run->report, endpoint);
}

static struct flow flow_for(const struct cell *cell, size_t index, const struct test_spec *spec)
{
    const bool by_libfabric =
        spec->engine == ENGINE_LIBFABRIC || cell->from->fabric == FABRIC_SLINGSHOT;

    return (struct flow){.probe = by_libfabric ? LIBFABRIC_PROBE : test_infos[cell->test].probe,
                         .calls = !test_has(cell->test, TEST_NEEDS_DEVICE) &&
                                  !test_has(cell->test, TEST_ASKS_APPLICATION) &&
                                  !test_is_bandwidth(cell->test),
                         .spec = *spec,
                         .from = cell->from,
                         .to = cell->to,
                         .tag = index};
}

static struct flow table_flow(struct table_run *table, size_t index, const struct test_spec *spec)
{
    struct flow flow = flow_for(&table->run->report->cells.items[index], index, spec);

    flow.done = cell_done;
    flow.prepared = note_conditions;
    flow.owner = table;
    return flow;
}

/* On rails a pair of hosts has many cells, and all the pairs of a round must fit. */
static size_t window_for(const struct report *report, size_t first)
{
    size_t rails = 1;

    for (size_t i = first; i < report->cells.count; i++)
        rails = MAX(rails, report->cells.items[i].from->rail);
    return QUEUED_FLOWS_PER_HOST * report->hosts.count * rails *
           (report->criteria.cross_rail ? rails : 1);
}

/* Only a window of flows is queued, so that a round's cost follows its pairs. */
static void submit_cells(struct table_run *table, const struct test_spec *spec, bool loopbacks)
{
    struct run *run = table->run;
    struct report *report = run->report;
    const size_t window = window_for(report, table->first);

    for (size_t i = table->first; i < report->cells.count && !report->interrupted; i++) {
        const struct cell *cell = &report->cells.items[i];
        const struct flow flow = table_flow(table, i, spec);

        if (cell_is_loopback(cell) != loopbacks)
            continue;
        if (cell->error) {
            count_progress(run);
            continue;
        }
        engine_submit(run, &flow);
        scheduler_wait(run->scheduler, window);
    }
    scheduler_wait(run->scheduler, 0);
}

/* Two pollers on one CPU would measure the kernel's time slices. TCP sleeps anyway. */
static void spare_cpus(struct run *run, struct flow_list *flows, const char *host)
{
    struct report *report = run->report;
    const struct test_spec *spec = &flows->items->spec;

    if (spec->events || !test_has(spec->test, TEST_NEEDS_DEVICE))
        return;
    FOR_EACH (flow, flows)
        flow->spec.events = true;
    report_add_note(report,
                    "%s had more flows at once than CPUs, so they slept on "
                    "completion events. The CPUs may limit those figures.",
                    host);
}

/* As far as the hosts have room for that; else each flow ends as unsupported. */
static void run_together(struct table_run *table, const struct test_spec *spec)
{
    struct run *run = table->run;
    struct arena *arena = &run->report->arena;
    struct flow_list flows = {0};

    for (size_t i = table->first; i < run->report->cells.count; i++) {
        if (run->report->cells.items[i].error)
            count_progress(run);
        else
            *LIST_ADD(&table->arena, &flows) = table_flow(table, i, spec);
    }
    if (flows.count == 0)
        return;

    const struct shortage shortage = scheduler_shortage(run->scheduler, &flows);
    const char *obstacle = engine_runs_programs(spec->engine) ? PROGRAMS_RUN_APART : NULL;
    if (!obstacle && shortage.of_workers)
        obstacle = arena_printf(
            arena, "%s would carry more than %d flows at once; name fewer hosts or NICs",
            shortage.of_workers, MOST_FLOWS_A_HOST);
    if (obstacle) {
        const struct probe_error error = {STAGE_PLAN, obstacle, .unsupported = true};
        const struct flow_outcome skipped = {.error = arena_copy(arena, &error, sizeof(error))};

        FOR_EACH (flow, &flows)
            cell_done(flow, &skipped);
        return;
    }
    if (shortage.of_cpus)
        spare_cpus(run, &flows, shortage.of_cpus);
    scheduler_run_together(run->scheduler, &flows);
}

void measure_cells(struct run *run, size_t first, const struct test_spec *spec)
{
    struct table_run table = {.run = run, .first = first};

    if (!run->measuring_since_ms)
        run->measuring_since_ms = clock_now_ms();
    if (run->options->repeat > 1)
        table.repeats =
            ARENA_ARRAY(&table.arena, struct measurement_list, run->report->cells.count - first);
    /* Loopbacks go by themselves: virtual hosts often share CPUs without being able to tell. */
    for (uint32_t pass = 0; pass < run->options->repeat; pass++) {
        if (spec->concurrent) {
            run_together(&table, spec);
        } else {
            submit_cells(&table, spec, false);
            submit_cells(&table, spec, true);
        }
    }
    arena_free(&table.arena);
}

static void keep_second(const struct flow *flow, const struct flow_outcome *outcome,
                        const struct measurement **place)
{
    struct report *report = flow->owner;
    const struct measurement measurement = both_ends(flow, outcome);

    if (!outcome->error && measurement.iterations)
        *place = arena_copy(&report->arena, &measurement, sizeof(measurement));
}

static void suspect_done(const struct flow *flow, const struct flow_outcome *outcome)
{
    keep_second(flow, outcome, &((struct report *)flow->owner)->cells.items[flow->tag].alone);
}

static void loser_done(const struct flow *flow, const struct flow_outcome *outcome)
{
    keep_second(flow, outcome, &((struct report *)flow->owner)->cells.items[flow->tag].again);
}

static struct flow second_flow(struct run *run, const struct cell *cell,
                               const struct test_spec *spec)
{
    struct flow flow = flow_for(cell, (size_t)(cell - run->report->cells.items), spec);

    flow.spec.concurrent = false;
    flow.done = suspect_done;
    flow.owner = run->report;
    return flow;
}

void measure_second_time(struct run *run, const struct cell *cell, const struct test_spec *spec)
{
    const struct flow flow = second_flow(run, cell, spec);

    engine_submit(run, &flow);
}

/* With `as_before`, for a comparison with the baseline, which more queue pairs would flatter. */
static void measure_alone(struct run *run, const struct index_list *cells,
                          const struct test_spec *like, bool as_before)
{
    struct report *report = run->report;

    for (size_t i = 0; i < cells->count && !report->interrupted; i++) {
        const struct cell *cell = &report->cells.items[cells->items[i]];
        const bool confirms = cell_follows_mesh(cell) && !test_has(cell->test, TEST_IS_MESH);
        const struct test_spec spec =
            (confirms ? measure_confirming_spec : measure_spec)(run, cell->test, cell->size_bytes);
        struct flow flow = second_flow(run, cell, &spec);
        /* One queue pair may not fill a port, and uses only one member of a bond. */
        const bool widens = test_is_bandwidth(cell->test) && cell->from->link_gbps > 0 && !spec.qps;

        if (widens && as_before)
            flow.done = loser_done;
        else if (widens)
            flow.spec.qps = CONFIRMING_QPS;
        if (like) {
            flow.spec.iterations = like->iterations;
            flow.spec.duration_ms = like->duration_ms;
        }
        if (!has_ladder(report))
            report->progress = (struct progress){"measuring suspects alone", i, cells->count, 0};
        engine_submit(run, &flow);
        scheduler_wait(run->scheduler, 0);
    }
}

void measure_each_alone(struct run *run, const struct index_list *cells)
{
    measure_alone(run, cells, NULL, false);
}

/* A cell whose second measurement failed is asked for again, and gets no third. */
static void measure_misses(struct run *run, const struct test_spec *like)
{
    size_t cells[MAX_REPEATED_MISSES];
    struct index_list tried = {.items = cells};
    size_t before;

    do {
        const struct index_list wanted = matrix_misses(run->report);

        before = tried.count;
        FOR_EACH (cell, &wanted) {
            if (tried.count < MAX_REPEATED_MISSES && !ANY_OF(each, &tried, *each == *cell))
                cells[tried.count++] = *cell;
        }
        measure_alone(run, &(struct index_list){cells + before, tried.count - before, 0}, like,
                      false);
    } while (tried.count > before);
}

void measure_suspects(struct run *run, const struct test_spec *like)
{
    const struct index_list suspects = matrix_suspects(run->report);

    measure_alone(run, &suspects, like, false);
    measure_misses(run, like);
    earlier_runs_attach(run->options->earlier_runs, run->report);
    const struct index_list losses = matrix_losses(run->report);

    measure_alone(run, &losses, like, true);
}

static bool adopt_class(struct report *report, const char *variable, const char *value,
                        const char *where)
{
    uint64_t tos = 0;

    if (!text_to_u64(value, 0, &tos) || tos > UINT8_MAX)
        return false;
    report->criteria.tos = (struct setting){true, (uint32_t)tos};
    report_add_note(report, "Traffic class %u (DSCP %u), from %s %s.", (unsigned int)tos,
                    (unsigned int)tos >> 2, variable, where);
    return true;
}

void measure_adopt_traffic_class(struct report *report)
{
    static const char *const variables[] = {"NCCL_IB_TC", "UCX_IB_TRAFFIC_CLASS"};
    const struct setting given = report->criteria.tos;

    /* libfabric cannot be given a class, so only the steps of -t would have it. */
    if (report->criteria.engine == ENGINE_LIBFABRIC && report->mode != MODE_TROUBLESHOOT)
        return;
    if (given.given) {
        report_add_note(report, "Traffic class %u (DSCP %u), from --tos.", given.value,
                        given.value >> 2);
        return;
    }
    FOR_EACH_IN_ARRAY (variable, variables) {
        FOR_EACH (host, &report->hosts) {
            const char *value = host->facts ? facts_env(host->facts, *variable) : NULL;
            if (value && adopt_class(report, *variable, value,
                                     arena_printf(&report->arena, "on %s", host->name)))
                return;
        }
        if (adopt_class(report, *variable, getenv(*variable), "where uetdiag was started"))
            return;
    }
}
