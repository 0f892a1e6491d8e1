/* uetdiag -t: runs the trials that the ladder asks for, and writes down what they show. */
#include "checks/changes.h"
#include "core/report/selection.h"
#include "diagnose/diagnose.h"
#include "diagnose/ladder/ladder.h"
#include "perf/plan/plan.h"
#include "runner/hosts/fleet.h"
#include "runner/measure/engine.h"
#include "runner/measure/measure.h"
#include "runner/measure/mesh_table.h"
#include "runner/measure/scheduler.h"
#include "runner/measure/tracing.h"
#include "runner/modes/firewalls.h"
#include "runner/modes/recheck.h"
#include "runner/modes/ru_step.h"
#include "runner/run.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#define MOST_COUNTERS 6
#define MOST_KERNEL_LINES 8
#define PATIENT_QP_TIMEOUT 17
#define LIBFABRIC_CONNECT_MS 10000 /* RDMA CM sends a lost request again after 4 s */
#define LATENCY_CELL_MS 150
#define BANDWIDTH_CELL_MS 250

struct wave {
    struct report *report;
    struct ladder_plan plan;
};

static const struct probe_error *read_answer(struct report *report, const json_t *details,
                                             const char *host, struct trial_answer *answer)
{
    struct error error;

    if (codec_decode(&trial_answer_codec, details, answer, &report->arena, &error) == 0)
        return NULL;

    struct probe_error *failure = ARENA_NEW(&report->arena, struct probe_error);
    *failure = (struct probe_error){
        .stage = STAGE_AGENT,
        .host = host,
        .message = arena_printf(&report->arena, "the agent's answer is malformed: %s", error.text)};
    return failure;
}

static void record_batch(const struct flow *flow, const struct flow_outcome *outcome)
{
    const struct wave *wave = flow->owner;
    struct report *report = wave->report;
    const struct batch *batch = &wave->plan.batches.items[flow->tag];
    const bool loopback = endpoint_same(flow->from, flow->to);
    const struct probe_error *failure = outcome->error;
    struct trial_answer requester = {0};
    struct trial_answer responder = {0};

    if (!failure)
        failure = read_answer(report, outcome->details[END_FROM], flow->from->host, &requester);
    if (!failure && !loopback)
        failure = read_answer(report, outcome->details[END_TO], flow->to->host, &responder);
    pair_log_record(&report->arena, &report->observations->pairs.items[batch->pair], batch->step,
                    &batch->trials, &requester, loopback ? NULL : &responder, failure);
}

static void submit_batch(struct run *run, struct wave *wave, size_t index)
{
    const struct batch *batch = &wave->plan.batches.items[index];
    const struct pair_log *pair = &run->report->observations->pairs.items[batch->pair];
    struct flow flow = {.probe = TRIAL_PROBE,
                        .spec = measure_spec(run, TEST_WRITE_BW, 0),
                        .from = &pair->from,
                        .to = &pair->to,
                        .arguments = codec_encode(&trial_list_codec, &batch->trials),
                        .sleeps = true,
                        .done = record_batch,
                        .owner = wave,
                        .tag = index};

    /* Connecting may take as long as the trials themselves would wait. */
    flow.spec.timeout_ms = 0;
    if (ANY_OF(trial, &batch->trials, trial->libfabric)) {
        flow.probe = LIBFABRIC_TRIAL_PROBE;
        flow.spec.timeout_ms = LIBFABRIC_CONNECT_MS;
        /* The cells' worker has a small universe. Any other sees what a job would. */
        flow.worker = !batch->trials.items->small_universe;
    }
    FOR_EACH (trial, &batch->trials)
        flow.spec.timeout_ms = MAX(flow.spec.timeout_ms, trial->stall_ms);
    scheduler_submit(run->scheduler, &flow);
}

/* Returns the pairs whose speed is worth measuring. */
static struct index_list climb(struct run *run, struct arena *arena)
{
    for (;;) {
        arena_free(arena);

        struct wave wave = {run->report, ladder_next(run->report, arena)};
        if (wave.plan.batches.count == 0 || run->report->interrupted)
            return wave.plan.sound;
        for (size_t i = 0; i < wave.plan.batches.count; i++) {
            const struct batch *batch = &wave.plan.batches.items[i];

            if (batch->alone || (i > 0 && batch[-1].alone))
                scheduler_wait(run->scheduler, 0);
            submit_batch(run, &wave, i);
        }
        scheduler_wait(run->scheduler, 0);
    }
}

static void trace_bad_paths(struct run *run)
{
    struct report *report = run->report;
    struct arena arena = {0};
    const struct wanted_trace_list wanted = ladder_wanted_traces(report, &arena);
    struct path_trace_list traces = {0};

    FOR_EACH (each, &wanted) {
        report->observations->pairs.items[each->pair].trace = each->trace;
        *LIST_ADD(&arena, &traces) = each->trace;
    }
    trace_paths(run, &traces);
    if (traces.count > 0)
        arena_adopt(&report->arena, &arena);
    arena_free(&arena);
}

static struct test_spec brief_spec(const struct run *run, enum test test)
{
    struct test_spec spec = measure_spec(run, test, 0);

    if (!run->options->spec.duration_ms && !run->options->spec.iterations)
        spec.duration_ms = test_is_bandwidth(test) ? BANDWIDTH_CELL_MS : LATENCY_CELL_MS;
    /* A host that stalls for a moment must not fail a cell. */
    if (!test_is_bandwidth(test) && !spec.path.qp_timeout.given)
        spec.path.qp_timeout = (struct setting){true, PATIENT_QP_TIMEOUT};
    return spec;
}

static void measure_speed(struct run *run, const struct index_list *sound, enum test test)
{
    struct report *report = run->report;
    const struct test_spec spec = brief_spec(run, test);
    const size_t first = report->cells.count;

    *LIST_ADD(&report->arena, &report->rungs) = (struct rung){
        test_is_bandwidth(test) ? "bandwidth" : "latency", RESULT_PENDING, test_infos[test].title};
    FOR_EACH (index, sound) {
        const struct pair_log *pair = &report->observations->pairs.items[*index];

        *LIST_ADD(&report->arena, &report->cells) = (struct cell){.test = test,
                                                                  .size_bytes = spec.size_bytes,
                                                                  .result = RESULT_PENDING,
                                                                  .from = &pair->from,
                                                                  .to = &pair->to};
    }
    measure_cells(run, first, &spec);
}

static struct post_test_changes changes_on(struct arena *arena, const struct criteria *criteria,
                                           const struct host *host, const struct facts *after)
{
    const struct counter_growth_list grown =
        counters_grown(arena, criteria, host->facts, after, NULL);
    const struct log_event_list events = log_events_since(arena, criteria, host->facts, after);
    struct post_test_changes changes = {.host = host->name};
    const struct port_view_list ports = select_ports(arena, criteria, host);

    FOR_EACH (growth, &grown) {
        const struct port_view *view = LIST_FIND(&ports, subject, growth->subject);

        if (growth->counts_calls || (view && !port_link_matters(view)))
            continue;
        if (changes.counters.count < MOST_COUNTERS)
            text_list_add(arena, &changes.counters, "%s %s +%" PRIu64, growth->subject,
                          growth->name, growth->amount);
        if (growth->is_fault && growth->class <= COUNTER_DEVICE && !changes.link_fault)
            changes.link_fault = counter_growth_text(arena, growth);
    }
    FOR_EACH (event, &events) {
        if (changes.kernel_lines.count < MOST_KERNEL_LINES)
            *LIST_ADD(arena, &changes.kernel_lines) = event->line->text;
        if (event->level == LOG_FAULT && !changes.kernel_fault)
            changes.kernel_fault = event->line->text;
    }
    return changes;
}

static void observe_changes(struct run *run)
{
    struct report *report = run->report;
    const struct facts **after =
        fleet_collect(run->fleet, (struct collect_request){.scope = COLLECT_COUNTERS});

    for (size_t i = 0; i < report->hosts.count; i++) {
        if (report->hosts.items[i].facts && after[i])
            *LIST_ADD(&report->arena, &report->observations->post_test) =
                changes_on(&report->arena, &report->criteria, &report->hosts.items[i], after[i]);
    }
    recheck_disturbed_hosts(run, after, false);
}

/* Among many hosts the ladder tries only neighbours, and a mesh tells what else is worth it. */
static void plan_pairs(struct run *run)
{
    struct report *report = run->report;
    const size_t count = report->hosts.count;
    const bool uet = engine_hosts_are_uet(report);
    const struct pairing_list further = uet || ladder_pairs_hosts(0, count / 2, count)
                                            ? (struct pairing_list){0}
                                            : mesh_screen_for_ladder(run);

    plan_trials(report, uet ? TEST_RU_PINGPONG : TEST_WRITE_BW, ladder_pairs_hosts);
    plan_further_trials(report, &further);
}

void mode_troubleshoot(struct run *run)
{
    struct report *report = run->report;
    struct arena arena = {0};

    mode_diagnose(run);
    measure_adopt_traffic_class(report);
    plan_pairs(run);
    diagnose_rows(report); /* after the plan, which says what ports the rails need */

    const struct index_list sound = climb(run, &arena);

    trace_bad_paths(run);
    if (sound.count > 0) {
        const struct test_spec like = brief_spec(run, TEST_WRITE_BW);

        /* Back into the plan's rounds, in which all rails and many pairs run at once. */
        qsort(sound.items, sound.count, sizeof(*sound.items), compare_indexes);
        measure_speed(run, &sound, TEST_SEND_LAT);
        measure_speed(run, &sound, TEST_WRITE_BW);
        measure_suspects(run, &like);
    }
    observe_ru_test(run);
    observe_firewalls(run);
    observe_changes(run);
    arena_free(&arena);
}
