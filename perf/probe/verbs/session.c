#include "perf/probe/verbs/session.h"

#include <sys/param.h>

/* Asking for asynchronous events is a system call, so only a loop that is stuck does it. */
#define STUCK_NS (100 * NS_PER_MS)
#define LARGE_MESSAGE_BYTES (1U << 20)

static const char *subject(const struct session *session)
{
    const struct plan *plan = &session->ends->plan;

    return arena_printf(&session->probe->arena, "%s of %u bytes", plan->verb->noun,
                        plan->size_bytes);
}

int session_fail_poll(struct session *session, const struct end *end,
                      const struct ibv_wc *completions, int count)
{
    return cq_fail(session->probe, session->device, &end->cq, completions, count, subject(session));
}

int session_fail_post(struct session *session, const struct end *end, int code)
{
    struct ibv_wc completion;

    /* Some devices refuse posts to a broken queue pair, and only a completion says what broke. */
    while (ibv_poll_cq(end->cq.queue, 1, &completion) == 1) {
        if (completion.status != IBV_WC_SUCCESS)
            return session_fail_poll(session, end, &completion, 1);
    }
    /* Providers disagree about the sign. */
    return probe_fail_call(session->probe, STAGE_RUN, code < 0 ? -code : code,
                           "%s failed: cannot post to the queue pair", subject(session));
}

int session_fail_length(struct session *session, uint32_t expected_bytes, uint32_t received_bytes)
{
    return PROBE_FAIL(session->probe, STAGE_VERIFY, EBADMSG,
                      "data arrived damaged: expected %u bytes, received %u", expected_bytes,
                      received_bytes);
}

static int fail_stalled(struct session *session)
{
    const struct plan *plan = &session->ends->plan;
    const char *reason = "packets are lost on the way, or the peer has stopped answering";

    if (plan->shape.datagram)
        reason = "it or its answer was lost, and datagrams are not resent";
    else if (plan->size_bytes >= LARGE_MESSAGE_BYTES)
        reason = "packets are lost on the way, or the path needs a longer --timeout for this size";
    return PROBE_FAIL(session->probe, STAGE_RUN, ETIMEDOUT,
                      "%s made no progress for %g s (queue pair %u): %s", subject(session),
                      session->probe->request->spec.timeout_ms / 1e3,
                      session->ends->qps->pair->qp_num, reason);
}

/* Arms what is not armed and returns, so that the caller polls once more before this sleeps. */
static int arm_or_sleep(struct session *session, uint64_t deadline_ns)
{
    struct pollfd fds[ARRAY_SIZE(session->ends)];

    for (size_t i = 0; i < session->end_count; i++) {
        struct cq *cq = &session->ends[i].cq;

        if (!cq->armed)
            return cq_arm(session->probe, cq);
        fds[i] = (struct pollfd){.fd = cq->channel->fd, .events = POLLIN};
    }

    const int ready = probe_sleep(session->probe, STAGE_RUN, fds, session->end_count, deadline_ns);
    for (size_t i = 0; ready > 0 && i < session->end_count; i++) {
        if (fds[i].revents)
            cq_take_event(session->device, &session->ends[i].cq);
    }
    return MIN(ready, 0);
}

int session_wait(struct session *session)
{
    struct probe *probe = session->probe;
    const uint64_t now_ns = clock_now_ns();

    control_pulse(probe->control);
    if (control_stopped(probe->control))
        return probe_cancelled(probe, STAGE_RUN);
    if (session->spins == session->spin_mask + 1)
        session->idle_since_ns = session->events_checked_ns = now_ns;
    if (now_ns - session->events_checked_ns >= STUCK_NS) {
        const int status = device_check_events(probe, session->device);

        if (status < 0)
            return status;
        session->events_checked_ns = now_ns;
    }

    const uint64_t patience_ns =
        session->serving ? LIMIT_NEVER : probe->request->spec.timeout_ms * NS_PER_MS;
    const uint64_t deadline_ns = session->idle_since_ns + patience_ns;
    if (now_ns >= deadline_ns)
        return fail_stalled(session);
    return session->spin_mask ? 0 : arm_or_sleep(session, MIN(deadline_ns, now_ns + STUCK_NS));
}

int session_sleep_until_stopped(struct session *session)
{
    struct pollfd events = {.fd = session->device->context->async_fd, .events = POLLIN};
    int status = 0;

    while (status >= 0) {
        status = probe_sleep(session->probe, STAGE_RUN, &events, 1, LIMIT_NEVER);
        if (status >= 0)
            status = device_check_events(session->probe, session->device);
    }
    return status;
}
