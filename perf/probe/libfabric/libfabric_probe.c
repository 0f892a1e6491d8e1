/* The send, read and write tests through libfabric. They are timed as the verbs probe times them.
 */
#include "perf/probe/libfabric/session.h"

#define PING_PONG_SLOTS 2U /* a message may leave before the one before it has completed */

static struct stream_plan plan_of(const struct test_spec *spec)
{
    const enum verb verb = test_infos[spec->test].verb;
    struct stream_plan plan = {.verbs = 1U << verb,
                               .most_bytes = spec->size_bytes,
                               .verify = spec->verify,
                               .events = spec->events};

    if (!test_is_bandwidth(spec->test)) {
        plan.ping_pong = true;
        plan.both_ways = verb != VERB_READ;
        plan.depth = plan.slots = PING_PONG_SLOTS;
        return plan;
    }
    plan.both_ways = spec->bidirectional;
    plan.slots = buffer_slots(roundup(spec->size_bytes, LINE_BYTES), 1, spec->verify);
    plan.depth = MIN(spec->depth ?: BANDWIDTH_DEPTH, spec->verify ? plan.slots : UINT32_MAX);
    return plan;
}

static int prepare(struct probe *probe, json_t **address)
{
    const struct test_spec *spec = &probe->request->spec;
    int status = probe_check_spec(probe, verbs_probe.name);

    if (status == 0 && !test_runs_on(spec->test, ENGINE_LIBFABRIC))
        status = PROBE_UNSUPPORTED(probe, "the libfabric engine has no %s", test_names[spec->test]);
    status = status ?: session_prepare(probe, plan_of(spec), true, address);
    if (status < 0)
        return status;

    struct session *session = probe->state;
    FOR_EACH_IN_ARRAY (stream, session->streams) {
        stream->verb = test_infos[spec->test].verb;
        stream->size_bytes = spec->size_bytes;
        /* A write raises no event at its target, and the notice behind a checked one does. */
        stream->checks =
            spec->verify || (stream->plan.ping_pong && stream->verb == VERB_WRITE && !stream->mark);
    }
    return 0;
}

/* A sample is the time from one answer to the next, so the clock is read once a round. */
static int run_rounds(struct session *session, struct limit limit, struct histogram *histogram)
{
    struct stream *stream = session->streams;

    histogram_reset(histogram);

    uint64_t now_ns = clock_now_ns();
    for (const uint64_t end_ns = now_ns + limit.duration_ns; limit.count > 0 && now_ns < end_ns;
         limit.count--) {
        const uint64_t before_ns = now_ns;

        stream->to_send = 1;
        while (stream->arrivals == 0) {
            const int status = session_advance(session);

            if (status < 0)
                return status;
        }
        stream->arrivals--;
        now_ns = clock_now_ns();
        histogram_add(histogram, now_ns - before_ns);
    }
    return 0;
}

static int measure_latency(struct session *session)
{
    struct probe *probe = session->probe;
    const struct stream *stream = session->streams;
    struct histogram *histogram = ARENA_NEW(&probe->arena, struct histogram);
    struct probe_method *method = &probe->measurement.method;
    /* The first round may make the provider's buffers, so it does not use up the warm-up. */
    int status = run_rounds(session, (struct limit){1, LIMIT_NEVER}, histogram);

    status = status ?: run_rounds(session, probe_latency_warmup(probe), histogram);
    method->warmup_iterations = stream->sent[stream->verb];
    status = status ?: run_rounds(session, probe_limit(probe), histogram);
    if (status < 0)
        return status;
    probe_record_latency(probe, histogram);
    method->depth = 1;
    method->inline_bytes =
        stream->size_bytes <= stream->inject_bytes ? (uint32_t)stream->inject_bytes : 0;
    return 0;
}

static uint64_t completed_by_all(const struct session *session)
{
    return session->streams[0].completed + session->streams[1].completed;
}

/* From an empty queue to an empty queue. With `paced_since_ns` 0 the window is whole at once. */
static int send_until(struct session *session, struct limit limit, uint64_t paced_since_ns,
                      uint64_t *elapsed_ns)
{
    uint32_t *widest = &session->probe->measurement.method.depth;
    const size_t senders = session->streams->plan.both_ways ? session->count : 1;
    const uint64_t start_ns = clock_now_ns();
    uint64_t now_ns = start_ns;

    for (size_t i = 0; i < senders; i++)
        session->streams[i].to_send = limit.count;
    for (;;) {
        bool busy = false;

        for (struct stream *stream = session->streams; stream < session->streams + senders;
             stream++) {
            if (now_ns - start_ns >= limit.duration_ns)
                stream->to_send = 0;
            stream->window = paced_since_ns ? (uint32_t)probe_paced_window(stream->completed,
                                                                           now_ns - paced_since_ns,
                                                                           stream->plan.depth)
                                            : stream->plan.depth;
            *widest = MAX(*widest, stream->window);
            busy |= stream_is_busy(stream);
        }
        if (!busy)
            break;
        const int status = session_advance(session);

        if (status < 0)
            return status;
        now_ns = clock_now_ns();
    }
    *elapsed_ns = now_ns - start_ns;
    return 0;
}

static int measure_bandwidth(struct session *session)
{
    struct probe *probe = session->probe;
    const struct test_spec *spec = &probe->request->spec;
    const struct limit warmup = probe_bandwidth_warmup(probe, session->streams->plan.depth);
    const uint64_t started_ns = clock_now_ns();
    uint64_t elapsed_ns = 0;
    int status = spec->concurrent ? 0 : send_until(session, warmup, started_ns, &elapsed_ns);
    const uint64_t warmed = completed_by_all(session);

    status =
        status
            ?: send_until(session, probe_limit(probe), spec->depth ? 0 : started_ns, &elapsed_ns);
    if (status < 0)
        return status;
    probe_record_bandwidth(probe, completed_by_all(session) - warmed, elapsed_ns);
    probe->measurement.method.warmup_iterations = warmed;
    return 0;
}

static int run(struct probe *probe)
{
    struct session *session = probe->state;
    const struct stream *stream = session->streams;

    if (!stream->requests && (stream->plan.ping_pong || !stream->plan.both_ways))
        return 0;
    probe->measurement.method.engine = ENGINE_LIBFABRIC;
    probe->measurement.method.provider = session->domain.provider;

    int status = session_greet(session);
    if (status == 0)
        status = stream->plan.ping_pong ? measure_latency(session) : measure_bandwidth(session);
    probe_wait_end(probe);
    return status;
}

const struct probe_ops libfabric_probe = {LIBFABRIC_PROBE, prepare,       session_connect, run,
                                          session_serve,   session_finish};
