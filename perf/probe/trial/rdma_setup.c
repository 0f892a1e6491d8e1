/* A queue pair for each RDMA trial, and one region and completion queue for each side. */
#include "perf/probe/pattern.h"
#include "perf/probe/step.h"
#include "perf/probe/trial/session.h"

#define FOR_EACH_RDMA_LANE(lane, session) \
    FOR_EACH (lane, &(session)->lanes)    \
        if (lane_is_rdma(lane))

static void settle_the_rest(struct session *session, enum trial_outcome outcome)
{
    FOR_EACH_RDMA_LANE(lane, session)
    {
        if (!lane->settled)
            lane_settle(session, lane, outcome);
    }
}

static bool has_atomics(const struct device *device)
{
    return device->limits.atomic_cap != IBV_ATOMIC_NONE;
}

static unsigned int remote_access(const struct session *session, const struct trial *trial)
{
    /* Every iWARP trial ends with a read. */
    const unsigned int fence = session->device->fabric == FABRIC_IWARP ? IBV_ACCESS_REMOTE_READ : 0;

    switch (trial->verb) {
    case VERB_READ:
        return IBV_ACCESS_REMOTE_READ;
    case VERB_WRITE:
        return IBV_ACCESS_REMOTE_WRITE | fence;
    case VERB_ATOMIC:
        return has_atomics(session->device) ? IBV_ACCESS_REMOTE_ATOMIC : 0;
    default:
        return fence;
    }
}

static struct qp plan_qp(const struct session *session, const struct side *side,
                         const struct trial *trial)
{
    const bool responds = side == &session->responder;
    struct qp qp = {
        .shape = {.cq = side->cq.queue,
                  .send_depth = responds ? 1 : trial->depth + 1,
                  .receive_depth = responds && trial->verb == VERB_SEND ? trial->depth : 1,
                  .access = responds ? remote_access(session, trial) : 0},
        .path = qp_path_from_spec(&session->probe->request->spec)};

    if (trial->mtu_bytes)
        qp.path.mtu_bytes = trial->mtu_bytes;
    qp.path.flow_label = trial->flow_label;
    qp.path.timeout = trial->qp_timeout;
    qp.path.retry = trial->retry;
    return qp;
}

static int open_side(struct session *session, struct side *side)
{
    struct probe *probe = session->probe;
    const struct device *device = session->device;
    const bool responds = side == &session->responder;
    unsigned int access = responds ? IBV_ACCESS_LOCAL_WRITE : region_read_landing_access(device);
    uint32_t entries = 0;

    FOR_EACH_RDMA_LANE(lane, session)
    {
        entries += lane->trial.depth + 2;
        access |= responds ? remote_access(session, &lane->trial) : 0;
    }

    int status = cq_create(probe, device, entries, !responds, &side->cq);
    if (status == 0)
        status = region_create(probe, device, session->region_bytes, access, &side->region);
    if (status < 0)
        return status;
    side->qps = ARENA_ARRAY(&probe->arena, struct qp, session->rdma_count);
    FOR_EACH_RDMA_LANE(lane, session)
    {
        if (responds == (lane->trial.verb == VERB_READ))
            pattern_fill(side->region.buffer.bytes + lane->offset, lane->trial.size_bytes,
                         lane->index);
        side->qps[lane->slot] = plan_qp(session, side, &lane->trial);
        if (!device->cm && (status = qp_create(probe, device, &side->qps[lane->slot])) < 0)
            return status;
    }
    return 0;
}

static void try_registration(struct session *session, struct lane *lane)
{
    struct region region = {0};

    if (region_create(session->probe, session->device, lane->trial.register_bytes,
                      IBV_ACCESS_LOCAL_WRITE, &region) < 0)
        lane_settle(session, lane, TRIAL_NOT_RUN);
    region_destroy(session->device, &region);
}

static int open_sides(struct session *session)
{
    bool want_cm = false;

    FOR_EACH_RDMA_LANE(lane, session)
    want_cm |= lane->trial.cm;

    int status = device_open(session->probe, want_cm, &session->device);
    if (status == 0 && session->requests)
        status = open_side(session, &session->requester);
    if (status == 0 && session->responds)
        status = open_side(session, &session->responder);
    if (status == 0 && session->responds && session->device->cm)
        status = cm_listen(session->probe, session->device, &session->responder.qps[0].path,
                           &session->cm);
    return status;
}

void trial_rdma_prepare(struct session *session, struct trial_address *address)
{
    if (session->rdma_count == 0)
        return;
    if (open_sides(session) < 0) {
        settle_the_rest(session, TRIAL_NOT_RUN);
        return;
    }

    const struct side *side = session->responds ? &session->responder : &session->requester;
    address->rdma_ready = true;
    address->atomics = has_atomics(session->device);
    address->port = port_address_of(session->device);
    address->cm = session->cm.address;
    if (session->responds) {
        address->region_start = (uintptr_t)side->region.buffer.bytes;
        address->region_key = side->region.mr->rkey;
    }
    FOR_EACH_RDMA_LANE(lane, session)
    {
        if (!session->device->cm)
            *LIST_ADD(&session->probe->arena, &address->qps) =
                qp_address_of(&side->qps[lane->slot]);
        if (lane->trial.register_bytes)
            try_registration(session, lane);
    }
}

/* What stops one queue pair here is the neighbour or the route, and would stop all, as slowly. */
static void connect_by_hand(struct session *session)
{
    struct probe *probe = session->probe;
    const struct trial_address *peer = &session->peer;
    const bool loopback = session->requests && session->responds;
    struct side *side = session->requests ? &session->requester : &session->responder;
    int status = 0;

    if (peer->qps.count != session->rdma_count)
        status = PROBE_FAIL(probe, STAGE_CONNECT, EPROTO, "the peer made other queue pairs");
    for (size_t slot = 0; slot < session->rdma_count && status == 0; slot++) {
        const struct qp_address own = qp_address_of(&side->qps[slot]);

        status = qp_connect(probe, session->device, &side->qps[slot], &peer->port,
                            &peer->qps.items[slot]);
        if (status == 0 && loopback)
            status = qp_connect(probe, session->device, &session->responder.qps[slot], &peer->port,
                                &own);
    }
    if (status < 0)
        settle_the_rest(session, TRIAL_UNCONNECTED);
}

static bool is_established(const struct device *device, const struct qp *qp)
{
    struct ibv_qp_attr attr = {0};
    struct ibv_qp_init_attr init_attr;

    return qp->pair && device->verbs->query_qp(qp->pair, &attr, IBV_QP_STATE, &init_attr) == 0 &&
           attr.qp_state == IBV_QPS_RTS;
}

/* Connections that were made go on, so that one bad path is not taken for a filter. */
static void connect_by_cm(struct session *session)
{
    const struct side *side = session->requests ? &session->requester : &session->responder;
    const struct cm_plan plan = {.dialled = session->requester.qps,
                                 .dialled_count = session->requests ? session->rdma_count : 0,
                                 .peer = session->peer.cm,
                                 .peer_reads_served = session->peer.port.reads_served,
                                 .accepted = session->responder.qps,
                                 .accepted_count = session->responds ? session->rdma_count : 0};

    if (cm_connect(session->probe, session->device, &session->cm, &plan) == 0)
        return;

    const bool local = session->probe->error.stage == STAGE_PREPARE;
    FOR_EACH_RDMA_LANE(lane, session)
    {
        const struct qp *qp = &side->qps[lane->slot];
        const bool untried = session->requests && !qp->id && lane->slot > 0;

        if (lane->settled || is_established(session->device, qp))
            continue;
        lane_settle(session, lane,
                    local     ? TRIAL_NOT_RUN
                    : untried ? TRIAL_UNSUPPORTED
                              : TRIAL_UNCONNECTED);
    }
}

static int post_receives(struct session *session, const struct lane *lane)
{
    const struct side *side = &session->responder;
    struct ibv_sge room =
        region_sge(&side->region, side->region.buffer.bytes + lane->offset, lane->trial.size_bytes);
    struct ibv_recv_wr request = {.wr_id = lane->index, .sg_list = &room, .num_sge = 1};

    for (uint32_t i = 0; i < lane->trial.count; i++) {
        const int code = qp_post_receive(&side->qps[lane->slot], &request);

        if (code != 0)
            return probe_fail_call(session->probe, STAGE_PREPARE, code, "cannot post a receive");
    }
    return 0;
}

static int check_support(struct session *session, const struct trial *trial)
{
    if (trial->verb == VERB_ATOMIC && !(has_atomics(session->device) && session->peer.atomics))
        return PROBE_UNSUPPORTED(session->probe, "a device has no atomic operations");
    if (trial->size_bytes > session->device->port_attr.max_msg_sz &&
        session->device->port_attr.max_msg_sz > 0)
        return PROBE_UNSUPPORTED(session->probe, "%s sends no message of %u bytes",
                                 device_name(session->device), trial->size_bytes);
    return 0;
}

static bool any_open(const struct session *session)
{
    FOR_EACH_RDMA_LANE(lane, session)
    {
        if (!lane->settled)
            return true;
    }
    return false;
}

void trial_rdma_connect(struct session *session)
{
    if (!any_open(session))
        return;
    if (!session->peer.rdma_ready) {
        probe_set_error(session->probe, STAGE_CONNECT, ECONNREFUSED, "the peer could not set up");
        settle_the_rest(session, TRIAL_UNCONNECTED);
        return;
    }
    if (session->device->cm)
        connect_by_cm(session);
    else
        connect_by_hand(session);
    FOR_EACH_RDMA_LANE(lane, session)
    {
        const bool receives = session->responds && lane->trial.verb == VERB_SEND;

        if (!lane->settled && (check_support(session, &lane->trial) < 0 ||
                               (receives && post_receives(session, lane) < 0)))
            lane_settle(session, lane, TRIAL_NOT_RUN);
    }
}

static void destroy_qps(struct session *session, struct side *side)
{
    for (size_t slot = 0; side->qps && slot < session->rdma_count; slot++) {
        qp_destroy(session->device, &side->qps[slot]);
        control_pulse(session->probe->control);
    }
}

void trial_rdma_close(struct session *session)
{
    struct side *sides[] = {&session->requester, &session->responder};

    if (!session->device)
        return;
    FOR_EACH_IN_ARRAY (side, sides)
        destroy_qps(session, *side);
    cm_close(session->device, &session->cm);
    FOR_EACH_IN_ARRAY (side, sides) {
        cq_destroy(session->device, &(*side)->cq);
        region_destroy(session->device, &(*side)->region);
    }
    /* Queue pairs that failed on purpose leave events, which the next probe must not find. */
    device_check_events(session->probe, session->device);
    device_release(session->probe);
}
