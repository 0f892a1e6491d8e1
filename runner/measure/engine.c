#include "runner/measure/engine.h"

#include "core/base/clock.h"
#include "core/model/facts.h"
#include "perf/plan/plan.h"
#include "runner/cli/options.h"
#include "runner/measure/mesh.h"

#include <math.h>
#include <sys/param.h>

#define RU_ITERATIONS 10000
#define PERFTEST_ITERATIONS 1000 /* its own default, and the fewest that give a p99.9 */
#define PERFTEST_BANDWIDTH_MS 1000
#define SHORT_RUN_SHARE 100
#define LEAST_DIFFERENCE_NS (20 * NS_PER_MS) /* starting a process varies by nearly as much */
#define CHATTY_LINES 200

/* A flow of an outside program, and the flow that its caller asked for. */
struct program_flow {
    struct run *run;
    struct flow asked;
    struct flow flow;
    struct measurement short_run;
    uint64_t started_unix_ms;
};

static bool any_uet_device(const struct report *report)
{
    FOR_EACH (host, &report->hosts) {
        for (size_t i = 0; host->facts && i < host->facts->devices.value.count; i++) {
            if (device_has_fabric(&host->facts->devices.value.items[i], FABRIC_UET))
                return true;
        }
    }
    return false;
}

struct host_count {
    size_t uet;
    size_t other;
};

/* A host with no usable port counts for neither side. */
static struct host_count count_hosts(struct report *report)
{
    struct host_count count = {0};

    if (!any_uet_device(report))
        return count;
    struct planner *planner = planner_new(report);

    FOR_EACH (host, &report->hosts) {
        const struct pairing own = plan_pair(planner, host, host, TEST_RU_PINGPONG);

        if (!own.error)
            *(own.from->fabric == FABRIC_UET ? &count.uet : &count.other) += 1;
    }
    return count;
}

bool engine_hosts_are_uet(struct report *report)
{
    const struct host_count count = count_hosts(report);

    return count.uet > 0 && count.other == 0;
}

void engine_choose_tests(struct run *run)
{
    const struct engine_options *asked = &run->options->engine;
    struct report *report = run->report;

    if (!asked->left_to_hosts)
        return;

    const struct host_count count = count_hosts(report);
    if (any_uet_device(report) && count.other == 0) {
        struct options *options = arena_copy(&report->arena, run->options, sizeof(*options));

        options->tests = engine_uet_tests(&report->arena);
        run->options = options;
        if (asked->not_for_uet)
            run_warn(run, "--%s has no effect: these are UET hosts, and their programs lack it.",
                     asked->not_for_uet);
        return;
    }
    if (count.uet > 0)
        report_add_note(report,
                        "Only some hosts have a UET device: give just those to -H to test it.");
    if (asked->only_for_programs)
        run_warn(run, "--%s has no effect: uetdiag runs these tests itself; see --engine.",
                 asked->only_for_programs);
}

void engine_settle(const struct options *options, struct test_spec *spec)
{
    spec->engine = engine_of_test(options->spec.engine, spec->test);
    if (spec->engine == ENGINE_UET) {
        spec->iterations = spec->iterations ?: RU_ITERATIONS;
        spec->duration_ms = 0;
        spec->events = !options->engine.polls;
    } else if (spec->engine == ENGINE_PERFTEST && !spec->iterations && !spec->duration_ms) {
        /* In a timed run perftest gives no percentiles, and takes no events. */
        if (test_is_bandwidth(spec->test) && !spec->events)
            spec->duration_ms = PERFTEST_BANDWIDTH_MS;
        else
            spec->iterations = PERFTEST_ITERATIONS;
    } else if (!engine_runs_programs(spec->engine)) {
        spec->program = (struct program_settings){0};
    }
}

double engine_iteration_us(const struct measurement *short_run, const struct measurement *long_run)
{
    if (!short_run->iterations || long_run->iterations <= short_run->iterations ||
        long_run->elapsed_ns < short_run->elapsed_ns + LEAST_DIFFERENCE_NS)
        return 0;
    return (double)(long_run->elapsed_ns - short_run->elapsed_ns) / (double)NS_PER_US /
           (double)(long_run->iterations - short_run->iterations);
}

/* The programs meet by TCP, and an InfiniBand port may have no IP address. */
static const char *server_address(const struct report *report, const struct flow *flow)
{
    const struct host *host = report_host(report, flow->to->host);

    if (flow->to->address)
        return flow->to->address;
    if (text_equal(flow->from->host, flow->to->host))
        return "127.0.0.1";
    if (host->login_address)
        return host->login_address;
    return host->facts && KNOWN(host->facts->identity.hostname) &&
                   !text_starts_with(host->facts->identity.hostname.value, "-")
               ? host->facts->identity.hostname.value
               : host->name;
}

static const struct probe_error *with_logs(struct arena *arena, const struct flow *flow,
                                           const struct flow_outcome *outcome)
{
    static const enum flow_end server_first[] = {END_TO, END_FROM};
    struct probe_error *error = arena_copy(arena, outcome->error, sizeof(*error));

    FOR_EACH_IN_ARRAY (end, server_first) {
        struct program_log_list logs;
        struct error ignored;

        if (codec_decode(&program_log_list_codec, json_object_get(outcome->details[*end], "logs"),
                         &logs, arena, &ignored) < 0)
            continue;
        FOR_EACH (log, &logs) {
            log->host = (*end == END_TO ? flow->to : flow->from)->host;
            *LIST_ADD(arena, &error->logs) = *log;
        }
    }
    return error;
}

static void note_method(struct report *report, const struct test_spec *spec,
                        const struct flow_outcome *outcome)
{
    const struct measurement *measurement = &outcome->measurements[END_FROM];

    if (spec->engine == ENGINE_UET)
        report_add_note(report, spec->events
                                    ? "The RU programs checked the data, and slept on completion "
                                      "events; --no-events makes them poll."
                                    : "The RU programs checked the data, and polled.");
    if (test_has(spec->test, TEST_PRINTS_NO_TIME) && measurement->latency_us.mean == 0)
        report_add_note(report, "An ru_rma cell that reads PASS was too short to time: raise -i.");
    FOR_EACH_IN_ARRAY (details, outcome->details) {
        const json_int_t lines = json_integer_value(json_object_get(*details, "lines"));

        if (lines >= CHATTY_LINES && (uint64_t)lines >= measurement->iterations &&
            spec->engine == ENGINE_UET)
            report_add_note(report,
                            "The UET library logs every packet, so the figures are mostly the "
                            "time to log. Build it with a lower log level.");
    }
}

/* The probe has timed the whole process, and a cell's time is that of its traffic. */
static uint64_t traffic_ns(enum test test, const struct measurement *measurement)
{
    const double legs = test_infos[test].metric == METRIC_HALF_ROUND_TRIP ? 2 : 1;
    const double each_us = measurement->msg_rate_mpps > 0 ? 1 / measurement->msg_rate_mpps
                                                          : legs * measurement->latency_us.mean;

    return (uint64_t)fmin(each_us * (double)NS_PER_US * (double)measurement->iterations, 0x1p62);
}

static void program_done(const struct flow *flow, const struct flow_outcome *outcome)
{
    const struct program_flow *program = flow->owner;
    struct report *report = program->run->report;
    struct flow_outcome whole = *outcome;
    struct measurement *measurement = &whole.measurements[END_FROM];

    whole.started_unix_ms = program->started_unix_ms ?: outcome->started_unix_ms;
    measurement->method.retransmits += outcome->measurements[END_TO].method.retransmits;
    if (test_has(flow->spec.test, TEST_PRINTS_NO_TIME))
        measurement->latency_us.mean = engine_iteration_us(&program->short_run, measurement);
    measurement->elapsed_ns = traffic_ns(flow->spec.test, measurement);
    if (outcome->error)
        whole.error = with_logs(&report->arena, flow, outcome);
    else
        note_method(report, &flow->spec, &whole);
    program->asked.done(&program->asked, &whole);
}

static void short_run_done(const struct flow *flow, const struct flow_outcome *outcome)
{
    struct program_flow *program = flow->owner;

    if (outcome->error) {
        program_done(flow, outcome);
        return;
    }
    program->short_run = outcome->measurements[END_FROM];
    program->started_unix_ms = outcome->started_unix_ms;
    scheduler_submit(program->run->scheduler, &program->flow);
}

/* One cell of a mesh test is a mesh of two. Its failure is only the datagrams', and blames nobody.
 */
static void probe_pair(struct run *run, const struct flow *flow)
{
    struct mesh_member members[] = {{.endpoint = flow->from}, {.endpoint = flow->to}};
    const size_t count = endpoint_same(flow->from, flow->to) ? 1 : ARRAY_SIZE(members);
    struct mesh mesh = {flow->spec.test, flow->spec.size_bytes, .members = {members, count, count}};
    const struct progress progress = run->report->progress;
    struct cell cell;

    mesh_measure(run, &mesh, 1, &flow->spec);
    run->report->progress = progress;
    if (run->report->interrupted || !mesh_expand(NULL, &mesh, 0, count - 1, &cell))
        return;
    struct probe_error *error =
        cell.error ? arena_copy(&run->report->arena, cell.error, sizeof(*error)) : NULL;

    if (error)
        error->unsupported = true;
    flow->done(flow, &(struct flow_outcome){cell.started_unix_ms, error,
                                            .measurements[END_FROM] = cell.measurement});
}

void engine_submit(struct run *run, const struct flow *asked)
{
    if (test_has(asked->spec.test, TEST_IS_MESH)) {
        probe_pair(run, asked);
        return;
    }
    if (!engine_runs_programs(asked->spec.engine)) {
        scheduler_submit(run->scheduler, asked);
        return;
    }
    struct program_flow *program = ARENA_NEW(&run->report->arena, struct program_flow);
    struct flow flow = *asked;

    if (flow.spec.test == TEST_RU_PINGPONG && flow.spec.path.mtu_bytes.given)
        report_add_note(run->report,
                        "--mtu has no effect on ru_pingpong, whose program discards it.");
    *program = (struct program_flow){.run = run, .asked = flow};
    flow.probe = PROGRAM_PROBE;
    flow.spec.program.server = server_address(run->report, &flow);
    flow.takes_hosts = flow.spec.engine == ENGINE_UET;
    flow.prepared = NULL;
    flow.done = program_done;
    flow.owner = program;
    program->flow = flow;
    /* ibv_ru_rma prints no time. What starting and closing cost is the same in both runs. */
    if (test_has(flow.spec.test, TEST_PRINTS_NO_TIME) && flow.spec.iterations > 1) {
        flow.spec.iterations = MAX(1, flow.spec.iterations / SHORT_RUN_SHARE);
        flow.done = short_run_done;
    }
    scheduler_submit(run->scheduler, &flow);
}
