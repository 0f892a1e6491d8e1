/* One run of a verbs test in this process, and how its loops wait. */
#ifndef PERF_PROBE_VERBS_TEST_STATE_H
#define PERF_PROBE_VERBS_TEST_STATE_H

#include "perf/probe/adapter.h"
#include "perf/probe/step.h"
#include "perf/probe/verbs/end.h"

#define SPINS_BETWEEN_CHECKS 4096U

struct verbs_test {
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
    int (*start)(struct verbs_test *test); /* once connected: builds requests, posts receives */
    int (*measure)(struct verbs_test *test);
    int (*answer)(struct verbs_test *test);  /* returns only on a failure, -ECANCELED included */
    void (*report)(struct verbs_test *test); /* optional: details, before the queues go */
};

extern const struct driver latency_driver, bandwidth_driver;

int verbs_test_wait(struct verbs_test *test);

/* After a poll that found nothing. Now and then it looks at the clock, the deadline and `stop`. */
static inline int verbs_test_idle(struct verbs_test *test)
{
    return ++test->spins & test->spin_mask ? 0 : verbs_test_wait(test);
}

/* After progress. */
static inline int verbs_test_moved(struct verbs_test *test, struct control *control)
{
    test->spins = 0;
    control_pulse(control);
    return control_stopped(control) ? probe_cancelled(test->probe, STAGE_RUN) : 0;
}

/* For the target of reads, atomics and plain writes, whose adapter does all the work. */
int verbs_test_sleep_until_stopped(struct verbs_test *test);

/* Each fills in the error and returns a negative errno. */
int verbs_test_fail_poll(struct verbs_test *test, const struct end *end,
                         const struct ibv_wc *completions, int count) __attribute__((cold));
int verbs_test_fail_post(struct verbs_test *test, const struct end *end, int code)
    __attribute__((cold));

#endif
