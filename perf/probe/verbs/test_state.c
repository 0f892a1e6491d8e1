#include "perf/probe/verbs/test_state.h"

#include <sys/param.h>

/* Asking for asynchronous events is a system call, so only a loop that is stuck does it. */
#define STUCK_NS (100 * NS_PER_MS)
#define LARGE_MESSAGE_BYTES (1U << 20)

static const char *subject(const struct verbs_test *test)
{
    const struct plan *plan = &test->ends->plan;

    return arena_printf(&test->probe->arena, "%s of %u bytes", plan->verb->noun, plan->size_bytes);
}

int verbs_test_fail_poll(struct verbs_test *test, const struct end *end,
                         const struct ibv_wc *completions, int count)
{
    return cq_fail(test->probe, test->device, &end->queues.cq, completions, count, subject(test));
}

int verbs_test_fail_post(struct verbs_test *test, const struct end *end, int code)
{
    struct ibv_wc completion;

    /* Some devices refuse posts to a broken queue pair, and only a completion says what broke. */
    while (ibv_poll_cq(end->queues.cq.queue, 1, &completion) == 1) {
        if (completion.status != IBV_WC_SUCCESS)
            return verbs_test_fail_poll(test, end, &completion, 1);
    }
    /* Providers disagree about the sign. */
    return probe_fail_call(test->probe, STAGE_RUN, code < 0 ? -code : code,
                           "%s failed: cannot post to the queue pair", subject(test));
}

static int fail_stalled(struct verbs_test *test)
{
    const struct plan *plan = &test->ends->plan;
    const char *reason = "packets are lost on the way, or the peer has stopped answering";

    if (plan->shape.datagram)
        reason = "it or its answer was lost, and datagrams are not resent";
    else if (plan->size_bytes >= LARGE_MESSAGE_BYTES)
        reason = "packets are lost on the way, or the path needs a longer --timeout for this size";
    return PROBE_FAIL(test->probe, STAGE_RUN, ETIMEDOUT,
                      "%s made no progress for %g s (queue pair %u): %s", subject(test),
                      test->probe->request->spec.timeout_ms / 1e3,
                      test->ends->queues.qps->pair->qp_num, reason);
}

/* Arms what is not armed and returns, so that the caller polls once more before this sleeps. */
static int arm_or_sleep(struct verbs_test *test, uint64_t deadline_ns)
{
    struct pollfd fds[ARRAY_SIZE(test->ends)];

    for (size_t i = 0; i < test->end_count; i++) {
        struct cq *cq = &test->ends[i].queues.cq;

        if (!cq->armed)
            return cq_arm(test->probe, cq);
        fds[i] = (struct pollfd){.fd = cq->channel->fd, .events = POLLIN};
    }

    const int ready = probe_sleep(test->probe, STAGE_RUN, fds, test->end_count, deadline_ns);
    for (size_t i = 0; ready > 0 && i < test->end_count; i++) {
        if (fds[i].revents)
            cq_take_event(test->device, &test->ends[i].queues.cq);
    }
    return MIN(ready, 0);
}

int verbs_test_wait(struct verbs_test *test)
{
    struct probe *probe = test->probe;
    const uint64_t now_ns = clock_now_ns();

    control_pulse(probe->control);
    if (control_stopped(probe->control))
        return probe_cancelled(probe, STAGE_RUN);
    if (test->spins == test->spin_mask + 1) {
        test->idle_since_ns = test->events_checked_ns = now_ns;
        probe_wait_begin(probe, now_ns);
    }
    probe_wait_look(probe, now_ns);
    if (now_ns - test->events_checked_ns >= STUCK_NS) {
        const int status = device_check_events(probe, test->device);

        if (status < 0)
            return status;
        test->events_checked_ns = now_ns;
    }

    const uint64_t patience_ns =
        test->serving ? LIMIT_NEVER : probe->request->spec.timeout_ms * NS_PER_MS;
    const uint64_t deadline_ns = test->idle_since_ns + patience_ns;
    if (now_ns >= deadline_ns)
        return fail_stalled(test);
    return test->spin_mask ? 0 : arm_or_sleep(test, MIN(deadline_ns, now_ns + STUCK_NS));
}

int verbs_test_sleep_until_stopped(struct verbs_test *test)
{
    struct pollfd events = {.fd = test->device->context->async_fd, .events = POLLIN};
    int status = 0;

    /* It cannot see the traffic, so all that its wait tells is that this host kept running. */
    probe_wait_begin(test->probe, clock_now_ns());
    while (status >= 0) {
        status = probe_sleep(test->probe, STAGE_RUN, &events, 1, LIMIT_NEVER);
        if (status >= 0)
            status = device_check_events(test->probe, test->device);
    }
    probe_wait_end(test->probe);
    return status;
}
