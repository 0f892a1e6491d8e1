#include "perf/probe/libfabric/session.h"

#include <sched.h>

/* Powers of two, so that an empty poll costs no division. */
#define SPINS_BETWEEN_CHECKS 256U /* few, since a poll may be a system call */
#define SPINS_BETWEEN_NAPS 16U
#define LONGEST_SLEEP_NS \
    (10 * NS_PER_MS) /* not every provider wakes us for a post that it put off */

static const char *device_directory(struct probe *probe)
{
    const struct endpoint *local = &probe->request->local;

    if (local->fabric == FABRIC_SLINGSHOT)
        return arena_printf(&probe->arena, "/sys/class/cxi/%s", local->device);
    return local->fabric == FABRIC_SOCKETS ? NULL : adapter_directory(probe);
}

int session_prepare(struct probe *probe, struct stream_plan plan, bool small_universe,
                    json_t **address)
{
    struct session *session = ARENA_NEW(&probe->arena, struct session);
    const enum role role = probe->request->role;
    struct domain_needs needs = stream_needs(&plan);

    probe->state = session;
    session->probe = probe;
    session->count = role == ROLE_LOOPBACK ? 2 : 1;
    session->patience_ns = probe->request->spec.timeout_ms * NS_PER_MS;
    needs.small_universe = small_universe;

    int status = adapter_move_near(probe, device_directory(probe), &session->placement);
    status = status ?: domain_open(probe, needs, &session->domain);
    for (size_t i = 0; status == 0 && i < session->count; i++)
        status = stream_open(&session->domain, plan, role != ROLE_RESPONDER && i == 0,
                             &session->streams[i]);
    if (status == 0 && text_equal(probe->request->probe, LIBFABRIC_PROBE))
        status = adapter_note_load(probe, device_directory(probe));
    if (status < 0)
        return status;
    session->sleeps = plan.events;
    *address = codec_encode(&rdm_address_codec, &session->streams->rdm.own);
    return 0;
}

int session_connect(struct probe *probe, const json_t *peer_address)
{
    struct session *session = probe->state;
    struct rdm *first = &session->streams[0].rdm;
    struct rdm *second = &session->streams[1].rdm;
    struct rdm_address peer;

    if (session->count > 1)
        return rdm_meet(first, &second->own) ?: rdm_meet(second, &first->own);
    return probe_decode_address(probe, &rdm_address_codec, peer_address, &peer)
               ?: rdm_meet(first, &peer);
}

static int fail_stalled(const struct session *session)
{
    const struct stream *stream = session->streams;

    return PROBE_FAIL(session->probe, stream->greeted ? STAGE_RUN : STAGE_CONNECT, ETIMEDOUT,
                      "%s made no progress for %g s in libfabric's %s: %s", stream_subject(stream),
                      (double)session->patience_ns / NS_PER_S, session->domain.provider,
                      stream->greeted
                          ? "packets are lost on the way, or the peer has stopped answering"
                          : "it cannot connect to the peer");
}

static int give_way(struct session *session, uint64_t deadline_ns)
{
    struct pollfd fds[ARRAY_SIZE(session->streams)] = {0};
    struct fid *queues[ARRAY_SIZE(session->streams)];

    for (size_t i = 0; i < session->count; i++) {
        fds[i] = (struct pollfd){.fd = session->streams[i].rdm.wait_fd, .events = POLLIN};
        queues[i] = &session->streams[i].rdm.cq->fid;
    }
    if (fds->fd < 0 || fi_trywait(session->domain.fabric, queues, (int)session->count) != 0) {
        sched_yield();
        return 0;
    }
    const int ready = probe_sleep(session->probe, STAGE_RUN, fds, session->count, deadline_ns);

    return MIN(ready, 0);
}

/* After a poll that found nothing. Now and then it looks at the clock, the deadline and `stop`. */
static int idle(struct session *session)
{
    struct probe *probe = session->probe;
    const uint64_t every = session->sleeps ? 1
                           : session->naps ? SPINS_BETWEEN_NAPS
                                           : SPINS_BETWEEN_CHECKS;

    if (++session->spins & (every - 1))
        return 0;
    const uint64_t now_ns = clock_now_ns();

    control_pulse(probe->control);
    if (control_stopped(probe->control))
        return probe_cancelled(probe, STAGE_RUN);
    if (session->spins == every) {
        session->idle_since_ns = now_ns;
        probe_wait_begin(probe, now_ns);
    }
    probe_wait_look(probe, now_ns);
    if (now_ns - session->idle_since_ns >= session->patience_ns)
        return fail_stalled(session);
    if (session->naps)
        return probe_sleep(probe, STAGE_RUN, NULL, 0, now_ns + NS_PER_MS);
    return session->sleeps ? give_way(session, now_ns + LONGEST_SLEEP_NS) : 0;
}

int session_advance(struct session *session)
{
    struct control *control = session->probe->control;

    for (;;) {
        int progress = 0;

        for (size_t i = 0; i < session->count; i++) {
            const int count = stream_advance(&session->streams[i]);

            if (count < 0)
                return count;
            progress += count;
        }
        if (progress > 0)
            break;
        const int status = idle(session);

        if (status < 0)
            return status;
    }
    session->spins = 0;
    control_pulse(control);
    return control_stopped(control) ? probe_cancelled(session->probe, STAGE_RUN) : 0;
}

int session_drain(struct session *session)
{
    int status = 0;

    while (status == 0 &&
           (stream_is_busy(&session->streams[0]) || stream_is_busy(&session->streams[1])))
        status = session_advance(session);
    return status;
}

int session_greet(struct session *session)
{
    int status = 0;

    if (session->streams->requests)
        stream_greet(session->streams);
    while (status == 0 && !session->streams->greeted)
        status = session_advance(session);
    return status;
}

/* Even the target of reads and writes polls: most providers move nothing otherwise. */
int session_serve(struct probe *probe)
{
    struct session *session = probe->state;
    int status = 0;

    session->patience_ns = LIMIT_NEVER;
    session->spins = 0;
    while (status == 0)
        status = session_advance(session);
    probe_wait_end(probe);
    return probe_served(probe, status);
}

void session_finish(struct probe *probe)
{
    struct session *session = probe->state;

    if (!session)
        return;
    FOR_EACH_IN_ARRAY (stream, session->streams)
        rdm_close(&stream->rdm);
    domain_close(&session->domain);
    adapter_move_back(&session->placement);
}
