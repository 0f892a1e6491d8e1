/* One run of a verbs test in this process, and how its loops wait. */
#ifndef PERF_PROBE_VERBS_SESSION_H
#define PERF_PROBE_VERBS_SESSION_H

#include "perf/probe/adapter.h"
#include "perf/probe/step.h"
#include "perf/probe/verbs/end.h"

#define SPINS_BETWEEN_CHECKS 4096U

struct session {
    uint64_t spins;     /* empty polls since the last progress */
    uint64_t spin_mask; /* 0 with events, where every empty poll leads towards sleep */
    uint64_t idle_since_ns;
    uint64_t events_checked_ns;
    bool serving; /* waiting for the peer, which is no stall however long it takes */

    struct probe *probe;
    struct device *device;
    struct end ends[2]; /* with loopback, the requester and then the responder */
    size_t end_count;
    struct cm_link link;
    struct placement placement;
    const struct driver *driver;
    void *driver_state;
};

/* Latency or bandwidth. */
struct driver {
    int (*start)(struct session *session); /* once connected: builds requests, posts receives */
    int (*measure)(struct session *session);
    int (*answer)(struct session *session);  /* returns only on a failure, -ECANCELED included */
    void (*report)(struct session *session); /* optional: details, before the queues go */
};

extern const struct driver latency_driver, bandwidth_driver;

int session_wait(struct session *session);

/* After a poll that found nothing. Now and then it looks at the clock, the deadline and `stop`. */
static inline int session_idle(struct session *session)
{
    return ++session->spins & session->spin_mask ? 0 : session_wait(session);
}

/* After progress. */
static inline int session_moved(struct session *session, struct control *control)
{
    session->spins = 0;
    control_pulse(control);
    return control_stopped(control) ? probe_cancelled(session->probe, STAGE_RUN) : 0;
}

/* For the target of reads, atomics and plain writes, whose adapter does all the work. */
int session_sleep_until_stopped(struct session *session);

/* Each fills in the error and returns a negative errno. */
int session_fail_poll(struct session *session, const struct end *end,
                      const struct ibv_wc *completions, int count) __attribute__((cold));
int session_fail_post(struct session *session, const struct end *end, int code)
    __attribute__((cold));
int session_fail_length(struct session *session, uint32_t expected_bytes, uint32_t received_bytes)
    __attribute__((cold));

#endif
