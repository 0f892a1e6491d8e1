/* The steps of every verbs test. What differs between them is in the plan and the driver. */
#include "perf/probe/verbs/verbs_probe.h"

#include "perf/probe/verbs/session.h"

static struct end *end_in_role(struct session *session, enum role role)
{
    for (size_t i = 0; i < session->end_count; i++) {
        if (session->ends[i].role == role)
            return &session->ends[i];
    }
    return NULL;
}

static int create_ends(struct session *session)
{
    const enum role role = session->probe->request->role;
    int status = 0;

    session->end_count = role == ROLE_LOOPBACK ? 2 : 1;
    for (size_t i = 0; status == 0 && i < session->end_count; i++) {
        const enum role in_loopback = i == 0 ? ROLE_REQUESTER : ROLE_RESPONDER;

        status = end_create(session->probe, session->device,
                            role == ROLE_LOOPBACK ? in_loopback : role, &session->ends[i]);
    }

    const struct end *responder = end_in_role(session, ROLE_RESPONDER);
    if (status == 0 && session->device->cm && responder)
        status = cm_listen(session->probe, session->device, &responder->qps->path, &session->link);
    return status;
}

static struct end_address address_of(const struct session *session, const struct end *end)
{
    struct end_address address = end_address_of(session->probe, session->device, end);

    address.listener = session->link.address;
    return address;
}

static int prepare(struct probe *probe, json_t **address)
{
    const struct test_spec *spec = &probe->request->spec;
    struct session *session = ARENA_NEW(&probe->arena, struct session);
    int status = probe_check_spec(probe, verbs_probe.name);

    probe->state = session;
    session->probe = probe;
    session->spin_mask = spec->events ? 0 : SPINS_BETWEEN_CHECKS - 1;
    session->driver = test_is_bandwidth(spec->test) ? &bandwidth_driver : &latency_driver;
    if (status == 0)
        status = device_open(probe, spec->cm && spec->test != TEST_UD_LAT, &session->device);
    if (status < 0)
        return status;

    const char *directory = session->device->context->device->ibdev_path;
    status = adapter_move_near(probe, directory, &session->placement);
    if (status == 0)
        status = create_ends(session);
    if (status == 0)
        status = adapter_note_load(probe, directory);
    if (status < 0)
        return status;

    const struct end_address own = address_of(session, session->ends);
    *address = codec_encode(&end_address_codec, &own);
    return 0;
}

static int meet_peers(struct session *session, const json_t *json)
{
    struct end_address peer;
    int status = 0;

    if (session->end_count == 1)
        status = probe_decode_address(session->probe, &end_address_codec, json, &peer);
    for (size_t i = 0; status == 0 && i < session->end_count; i++) {
        if (session->end_count > 1)
            peer = address_of(session, &session->ends[1 - i]);
        status = end_meet(session->probe, session->device, &session->ends[i], &peer);
    }
    return status;
}

static int connect_by_cm(struct session *session)
{
    const struct end *requester = end_in_role(session, ROLE_REQUESTER);
    const struct end *responder = end_in_role(session, ROLE_RESPONDER);
    struct cm_plan plan = {0};

    if (requester) {
        plan.dialled = requester->qps;
        plan.dialled_count = requester->plan.lanes;
        plan.peer = requester->peer.listener;
        plan.peer_reads_served = requester->peer.port.reads_served;
    }
    if (responder) {
        plan.accepted = responder->qps;
        plan.accepted_count = responder->plan.lanes;
    }
    return cm_connect(session->probe, session->device, &session->link, &plan);
}

static int connect_ends(struct probe *probe, const json_t *peer_address)
{
    struct session *session = probe->state;
    int status = meet_peers(session, peer_address);

    if (status == 0 && session->device->cm)
        status = connect_by_cm(session);
    return status < 0 ? status : session->driver->start(session);
}

static int run(struct probe *probe)
{
    struct session *session = probe->state;
    const struct test_spec *spec = &probe->request->spec;
    const struct end *end = session->ends;
    struct probe_method *method = &probe->measurement.method;
    const bool inlined = !end->plan.verb->fetches && end->plan.size_bytes <= end->qps->inline_bytes;

    if (end->role == ROLE_RESPONDER && !(spec->bidirectional && test_is_bandwidth(spec->test)))
        return 0;
    method->mtu_bytes = end->qps->mtu_bytes;
    method->inline_bytes = inlined ? end->qps->inline_bytes : 0;
    method->qps = end->plan.lanes;
    method->depth = end->plan.depth;
    method->cm = session->device->cm != NULL;
    method->relaxed_ordering = end->region.relaxed_ordering;
    return session->driver->measure(session);
}

static int serve(struct probe *probe)
{
    struct session *session = probe->state;
    const bool has_peer =
        session->end_count == 1 && session->ends->plan.is_asked &&
        (session->ends->role == ROLE_RESPONDER || test_is_bandwidth(probe->request->spec.test));

    session->serving = true;
    session->spins = 0;
    return probe_served(probe, has_peer ? session->driver->answer(session)
                                        : session_sleep_until_stopped(session));
}

static void finish(struct probe *probe)
{
    struct session *session = probe->state;

    if (!session || !session->device)
        return;
    if (session->serving && session->driver->report)
        session->driver->report(session);
    for (size_t i = 0; i < session->end_count; i++)
        end_destroy(session->device, &session->ends[i]);
    cm_close(session->device, &session->link);
    adapter_move_back(&session->placement);
    device_release(probe);
    probe->state = NULL;
}

const struct probe_ops verbs_probe = {"verbs", prepare, connect_ends, run, serve, finish};
