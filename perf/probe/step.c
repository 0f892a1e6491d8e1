#include "perf/probe/step.h"

#include <assert.h>
#include <string.h>
#include <sys/param.h>
#include <sys/random.h>

#define PULSE_EVERY_MS 100
#define DESCHEDULED_NS (4 * NS_PER_MS * PULSE_EVERY_MS)
#define LONG_WAIT_MS 500
#define LATENCY_WARMUP_ROUNDS 1000
#define LATENCY_WARMUP_DIVISOR 10 /* a short test is asked for to save time */
#define LATENCY_WARMUP_NS (10 * NS_PER_MS)
#define BANDWIDTH_WARMUP_NS (100 * NS_PER_MS)
#define BANDWIDTH_WARMUP_WINDOWS 2

void probe_set_error(struct probe *probe, enum stage stage, int code, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    probe->error = (struct probe_error){
        .stage = stage,
        .message = arena_vprintf(&probe->arena, format, arguments),
        .code = code,
        .unsupported = code == EOPNOTSUPP,
    };
    va_end(arguments);
}

int probe_fail_call(struct probe *probe, enum stage stage, int code, const char *format, ...)
{
    const int known_code = code > 0 ? code : EIO;
    va_list arguments;

    va_start(arguments, format);
    const char *what = arena_vprintf(&probe->arena, format, arguments);
    va_end(arguments);
    return PROBE_FAIL(probe, stage, known_code, "%s: %s", what, strerror(known_code));
}

int probe_cancelled(struct probe *probe, enum stage stage)
{
    return PROBE_FAIL_SECONDARY(probe, stage, ECANCELED, "stopped before it had finished");
}

int probe_served(struct probe *probe, int status)
{
    if (status != -ECANCELED)
        return status;
    probe->error = (struct probe_error){0};
    return 0;
}

int probe_decode_address(struct probe *probe, const struct codec *codec, const json_t *json,
                         void *address)
{
    struct error error;

    if (!json)
        return PROBE_FAIL(probe, STAGE_CONNECT, EPROTO, "the peer sent no address");
    if (codec_decode(codec, json, address, &probe->arena, &error) < 0)
        return PROBE_FAIL(probe, STAGE_CONNECT, EPROTO, "the peer's address is malformed: %s",
                          error.text);
    return 0;
}

uint64_t probe_deadline_ns(const struct probe *probe)
{
    return clock_now_ns() + probe->request->spec.timeout_ms * NS_PER_MS;
}

void probe_wait_begin(struct probe *probe, uint64_t now_ns)
{
    probe_wait_end(probe);
    probe->wait = (struct probe_wait){.since_ns = now_ns, .looked_ns = now_ns};
}

void probe_wait_look(struct probe *probe, uint64_t now_ns)
{
    struct probe_wait *wait = &probe->wait;

    if (!wait->since_ns)
        return;
    if (now_ns - wait->looked_ns > DESCHEDULED_NS)
        wait->since_ns = now_ns;
    wait->looked_ns = now_ns;
    if (now_ns - wait->since_ns > wait->longest_ns) {
        wait->longest_since_ns = wait->since_ns;
        wait->longest_ns = now_ns - wait->since_ns;
    }
}

void probe_wait_end(struct probe *probe)
{
    const struct probe_wait *wait = &probe->wait;
    struct wait_span *longest = &probe->measurement.longest_wait;
    const uint64_t length_ms = wait->longest_ns / NS_PER_MS;

    if (length_ms >= LONG_WAIT_MS && length_ms > longest->length_ms)
        *longest = (struct wait_span){clock_unix_ms() -
                                          (clock_now_ns() - wait->longest_since_ns) / NS_PER_MS,
                                      (uint32_t)length_ms};
    probe->wait = (struct probe_wait){0};
}

int probe_sleep(struct probe *probe, enum stage stage, struct pollfd *fds, size_t count,
                uint64_t deadline_ns)
{
    struct pollfd all[PROBE_SLEEP_MAX_FDS + 1];

    assert(count <= PROBE_SLEEP_MAX_FDS);
    for (size_t i = 0; i < count; i++)
        all[i] = fds[i];
    all[count] = (struct pollfd){.fd = probe->control->wake_fd, .events = POLLIN};

    for (;;) {
        const uint64_t now_ns = clock_now_ns();
        const uint64_t left_ms = howmany(deadline_ns - MIN(now_ns, deadline_ns), NS_PER_MS);
        const int ready = poll(all, count + 1, (int)MIN(left_ms, PULSE_EVERY_MS));

        probe_wait_look(probe, now_ns);
        control_pulse(probe->control);
        if (control_stopped(probe->control))
            return probe_cancelled(probe, stage);
        if (ready < 0 && errno != EINTR)
            return probe_fail_call(probe, stage, errno, "cannot wait");
        if (ready > 0 && all[count].revents)
            all[count].fd = -1; /* a wake-up left from an earlier job must not make this spin */
        else if (ready > 0 || left_ms == 0) {
            for (size_t i = 0; i < count; i++)
                fds[i].revents = all[i].revents;
            return MAX(ready, 0);
        }
    }
}

int probe_random(struct probe *probe, void *bytes, size_t count)
{
    if (getrandom(bytes, count, 0) != (ssize_t)count)
        return probe_fail_call(probe, STAGE_PREPARE, errno, "cannot get random numbers");
    return 0;
}

int probe_check_spec(struct probe *probe, const char *name)
{
    const struct test_spec *spec = &probe->request->spec;

    if (!text_equal(test_infos[spec->test].probe, name))
        return PROBE_FAIL(probe, STAGE_PREPARE, EINVAL, "%s is not a %s test",
                          test_names[spec->test], name);
    if (spec->size_bytes == 0)
        return PROBE_FAIL(probe, STAGE_PREPARE, EINVAL, "a message needs at least one byte");
    if (spec->iterations == 0 && spec->duration_ms == 0)
        return PROBE_FAIL(probe, STAGE_PREPARE, EINVAL, "a test needs a count or a duration");
    return 0;
}

void probe_record_latency(struct probe *probe, const struct histogram *round_trips_ns)
{
    probe->measurement.iterations = round_trips_ns->count;
    probe->measurement.elapsed_ns = round_trips_ns->sum;
    probe->measurement.latency_us =
        histogram_latency(round_trips_ns, test_infos[probe->request->spec.test].metric);
    probe->measurement.distribution = histogram_distribution(round_trips_ns);
}

void probe_record_bandwidth(struct probe *probe, uint64_t messages, uint64_t elapsed_ns)
{
    const double per_ns = (double)messages / (double)MAX(elapsed_ns, 1);

    probe->measurement.iterations = messages;
    probe->measurement.elapsed_ns = elapsed_ns;
    probe->measurement.bandwidth_gbps = per_ns * (double)probe->request->spec.size_bytes * NBBY;
    probe->measurement.msg_rate_mpps = per_ns * (double)NS_PER_US;
}

struct limit probe_limit(const struct probe *probe)
{
    const struct test_spec *spec = &probe->request->spec;

    return (struct limit){
        .count = spec->iterations ? spec->iterations : LIMIT_NEVER,
        .duration_ns = spec->duration_ms ? spec->duration_ms * NS_PER_MS : LIMIT_NEVER,
    };
}

struct limit probe_latency_warmup(const struct probe *probe)
{
    const uint64_t share = probe_limit(probe).count / LATENCY_WARMUP_DIVISOR;

    return (struct limit){MIN(MAX(share, 1), LATENCY_WARMUP_ROUNDS), LATENCY_WARMUP_NS};
}

struct limit probe_bandwidth_warmup(const struct probe *probe, uint64_t window)
{
    return (struct limit){MIN(probe_limit(probe).count, BANDWIDTH_WARMUP_WINDOWS * window),
                          BANDWIDTH_WARMUP_NS};
}
