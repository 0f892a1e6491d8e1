/* What the steps of every probe share: failing with a reason, and sleeping without going deaf. */
#ifndef PERF_PROBE_STEP_H
#define PERF_PROBE_STEP_H

#include "core/base/clock.h"
#include "core/model/histogram.h"
#include "perf/probe/probe.h"

#include <errno.h>
#include <poll.h>
#include <sys/param.h>

#define PROBE_SLEEP_MAX_FDS 15

/* Fills probe->error. EOPNOTSUPP marks it unsupported. */
void probe_set_error(struct probe *probe, enum stage stage, int code, const char *format, ...)
    PRINTF_LIKE(4, 5);

/* `return PROBE_FAIL(probe, STAGE_RUN, EIO, "...");` A macro, so that analysers see the sign. */
#define PROBE_FAIL(probe, stage, code, ...) \
    (probe_set_error(probe, stage, code, __VA_ARGS__), -(code))
#define PROBE_UNSUPPORTED(probe, ...) PROBE_FAIL(probe, STAGE_PREPARE, EOPNOTSUPP, __VA_ARGS__)

/* For a failure of which the other end knows more. */
#define PROBE_FAIL_SECONDARY(probe, stage, code, ...) \
    (probe_set_error(probe, stage, code, __VA_ARGS__), (probe)->error.secondary = true, -(code))

/* Around a failure that proves its own cause. `fix` may be NULL. */
static inline int probe_blame(struct probe *probe, enum cause cause, const char *fix, int status)
{
    probe->error.cause = cause;
    probe->error.fix = fix_sentence(&probe->arena, fix);
    return status;
}

/* Says "WHAT: strerror(code)" and returns -code; a code of 0 counts as EIO. */
int probe_fail_call(struct probe *probe, enum stage stage, int code, const char *format, ...)
    PRINTF_LIKE(4, 5);

int probe_cancelled(struct probe *probe, enum stage stage); /* fails with -ECANCELED */

/* For `serve`, which is meant to end by being told to stop. */
int probe_served(struct probe *probe, int status);

/* Decodes the peer's address, or fails at STAGE_CONNECT. */
int probe_decode_address(struct probe *probe, const struct codec *codec, const json_t *json,
                         void *address);

/* The request's timeout from now, on the clock of clock_now_ns(). */
uint64_t probe_deadline_ns(const struct probe *probe);

/*
 * Sleeps, pulsing, until a descriptor is ready (the number that are) or the deadline (0). Fails
 * with -ECANCELED when told to stop. Negative descriptors are left out, as in poll().
 */
int probe_sleep(struct probe *probe, enum stage stage, struct pollfd *fds, size_t count,
                uint64_t deadline_ns);

/*
 * Keep the measurement's longest wait. A wait counts once traffic has ended it, which beginning the
 * next one implies; and only for as long as this process kept looking, as probe_sleep() does.
 */
void probe_wait_begin(struct probe *probe, uint64_t now_ns);
void probe_wait_look(struct probe *probe, uint64_t now_ns);
void probe_wait_end(struct probe *probe);

int probe_random(struct probe *probe, void *bytes, size_t count);

/* Fails unless the spec is a test of the probe of this name, with a size and an end. */
int probe_check_spec(struct probe *probe, const char *name);

/* Fill in the measurement's count, time and figures. */
void probe_record_latency(struct probe *probe, const struct histogram *round_trips_ns);
void probe_record_bandwidth(struct probe *probe, uint64_t messages, uint64_t elapsed_ns);

/* A timed loop ends at whichever comes first. */
struct limit {
    uint64_t count;
    uint64_t duration_ns;
};

#define LIMIT_NEVER (UINT64_MAX / 2) /* can be added to a time */

struct limit probe_limit(const struct probe *probe);
struct limit probe_latency_warmup(const struct probe *probe);

#define BANDWIDTH_DEPTH 128U /* messages in flight, unless --depth says otherwise */

/* `window` is the most messages that may be in flight. */
struct limit probe_bandwidth_warmup(const struct probe *probe, uint64_t window);

/*
 * A full queue of large messages can take a slow path many seconds, which would overrun the test
 * and look like a stall. So no more is kept in flight than the path has moved in a quarter of a
 * second; on a fast one that reaches the whole window within a few round trips.
 */
static inline uint64_t probe_paced_window(uint64_t completed, uint64_t elapsed_ns, uint64_t window)
{
    const uint64_t horizon_ms = 250;

    return MIN(1 + completed * horizon_ms / MAX(elapsed_ns / NS_PER_MS, horizon_ms), window);
}

#endif
