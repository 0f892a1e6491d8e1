#include "perf/probe/rdma/qp.h"

#include "core/base/debug.h"
#include "perf/probe/step.h"

#include <endian.h>
#include <sys/param.h>

#define NUMBER_MOST 0xffffffU /* queue pair and packet sequence numbers have 24 bits */
#define HOP_LIMIT 64
#define RNR_TIMER_640_US 12
#define RESOLVE_PAUSE_NS (10 * NS_PER_MS)
#define TIMEOUT_67_MS 14
#define TIMEOUT_268_MS 16
#define SMALL_MESSAGE_BYTES 4096

#define OWNER struct port_address
CODEC_STRUCT(port_address_codec, CODEC_FIELD_AS(fabric, fabric_codec), CODEC_FIELD(lid),
             CODEC_FIELD_AS(gid_prefix, codec_u64_as_text),
             CODEC_FIELD_AS(gid_interface, codec_u64_as_text), CODEC_FIELD(mtu_bytes),
             CODEC_FIELD(reads_served), CODEC_OPTIONAL(needs_global_header));
#undef OWNER

#define OWNER struct qp_address
CODEC_STRUCT(qp_address_codec, CODEC_FIELD(number), CODEC_FIELD(psn));
#undef OWNER

CODEC_LIST(qp_address_list_codec, struct qp_address_list, qp_address_codec);

static bool try_create(const struct device *device, struct qp *qp, uint32_t inline_bytes)
{
    const struct qp_shape *shape = &qp->shape;
    struct ibv_qp_init_attr_ex attr = {
        .send_cq = shape->cq,
        .recv_cq = shape->cq,
        .cap = {.max_send_wr = MAX(shape->send_depth, 1),
                .max_recv_wr = MAX(shape->receive_depth, 1),
                .max_send_sge = 1,
                .max_recv_sge = 1,
                .max_inline_data = inline_bytes},
        .qp_type = shape->datagram ? IBV_QPT_UD : IBV_QPT_RC,
        .comp_mask = IBV_QP_INIT_ATTR_PD,
        .pd = device->pd,
        .send_ops_flags = shape->wr_operations,
    };

    if (shape->wr_operations)
        attr.comp_mask |= IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
    if (qp->id) {
        qp->pair = device->cm->create_qp_ex(qp->id, &attr) == 0 ? qp->id->qp : NULL;
    } else if (shape->wr_operations) {
        const struct verbs_context *provider = verbs_get_ctx_op(device->context, create_qp_ex);

        /* Not ibv_create_qp_ex(), whose inline body would link us to the library. */
        errno = EOPNOTSUPP;
        qp->pair = provider ? provider->create_qp_ex(device->context, &attr) : NULL;
    } else {
        /* The extended attributes begin with the plain ones. */
        qp->pair = device->verbs->create_qp(device->pd, (struct ibv_qp_init_attr *)&attr);
    }
    qp->inline_bytes = attr.cap.max_inline_data;
    return qp->pair != NULL;
}

/* No attribute gives the inline limit, and asking for too much fails. */
static bool create_stepping_down(const struct device *device, struct qp *qp)
{
    static const uint32_t steps[] = {INLINE_MOST_BYTES, 96, 48, 32, 0};

    if (!qp->shape.want_inline)
        return try_create(device, qp, 0);
    FOR_EACH_IN_ARRAY (inline_bytes, steps) {
        if (*inline_bytes > device->inline_bytes)
            continue;
        if (try_create(device, qp, *inline_bytes)) {
            device_limit_inline(*inline_bytes);
            return true;
        }
        if (errno == EOPNOTSUPP)
            break;
    }
    return false;
}

static int move_to_init(struct probe *probe, const struct device *device, const struct qp *qp)
{
    struct ibv_qp_attr attr = {
        .qp_state = IBV_QPS_INIT, .pkey_index = device->pkey_index, .port_num = device->port};
    int mask = IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT;

    if (qp->shape.datagram) {
        attr.qkey = SHARED_QKEY;
        mask |= IBV_QP_QKEY;
    } else {
        attr.qp_access_flags = qp->shape.access;
        mask |= IBV_QP_ACCESS_FLAGS;
    }

    const int status = device->verbs->modify_qp(qp->pair, &attr, mask);
    if (status != 0)
        return probe_fail_call(probe, STAGE_PREPARE, status, "cannot move a queue pair to INIT");
    return 0;
}

static int fail_without_wr(struct probe *probe, const struct device *device)
{
    return PROBE_UNSUPPORTED(probe, "%s cannot post this test by ibv_wr_*(): use --post classic",
                             device_name(device));
}

int qp_create(struct probe *probe, const struct device *device, struct qp *qp)
{
    const struct qp_shape *shape = &qp->shape;

    control_pulse(probe->control);
    if (shape->wr_operations && !device->verbs->qp_to_qp_ex)
        return fail_without_wr(probe, device);
    if (!create_stepping_down(device, qp)) {
        if (errno != EOPNOTSUPP && errno != ENOSYS)
            return device_fail_allocation(probe, errno, "cannot create a queue pair");
        if (shape->wr_operations)
            return fail_without_wr(probe, device);
        return PROBE_UNSUPPORTED(probe, "%s has no %s queue pairs", device_name(device),
                                 shape->datagram ? "UD" : "RC");
    }
    if (shape->wr_operations) {
        qp->extended = device->verbs->qp_to_qp_ex(qp->pair);
        qp->posts_singly = device->quirks->completes_last_request;
        if (!qp->extended)
            return fail_without_wr(probe, device);
    }
    if (qp->id)
        return 0;

    const int status = probe_random(probe, &qp->psn, sizeof(qp->psn));
    qp->psn &= NUMBER_MOST;
    return status < 0 ? status : move_to_init(probe, device, qp);
}

static enum ibv_mtu mtu_within(uint32_t bytes)
{
    enum ibv_mtu mtu = IBV_MTU_4096;

    while (mtu > IBV_MTU_256 && mtu_to_bytes(mtu) > bytes)
        mtu--;
    return mtu;
}

/* A virtual function is found by its GID, and so is any GID but the port's first. */
static bool needs_global_header(const struct device *device)
{
    return device->fabric != FABRIC_INFINIBAND || device->gid_index != 0 ||
           (device->port_attr.flags & IBV_QPF_GRH_REQUIRED);
}

struct port_address port_address_of(const struct device *device)
{
    return (struct port_address){
        .fabric = device->fabric,
        .lid = device->port_attr.lid,
        .gid_prefix = be64toh(device->gid.global.subnet_prefix),
        .gid_interface = be64toh(device->gid.global.interface_id),
        .mtu_bytes = mtu_to_bytes(device->port_attr.active_mtu),
        .needs_global_header = needs_global_header(device),
        .reads_served = (uint8_t)MIN(device->limits.max_qp_rd_atom, READS_MOST),
    };
}

/*
 * A short timeout names a dead path soonest. But much data on a slow path waits longer than that
 * for each acknowledgement, and resending it only lengthens the queue.
 */
struct qp_path qp_path_from_spec(const struct test_spec *spec)
{
    const bool light = !test_is_bandwidth(spec->test) && spec->size_bytes <= SMALL_MESSAGE_BYTES;

    return (struct qp_path){
        .mtu_bytes = setting_or(spec->path.mtu_bytes, 0),
        .tos = (uint8_t)setting_or(spec->path.tos, 0),
        .sl = (uint8_t)setting_or(spec->path.sl, 0),
        .timeout =
            (uint8_t)setting_or(spec->path.qp_timeout, light ? TIMEOUT_67_MS : TIMEOUT_268_MS),
        .retry = (uint8_t)setting_or(spec->path.retry, RETRY_MOST_FINITE),
    };
}

uint8_t qp_reads_issued(const struct device *device, uint8_t peer_serves)
{
    return (uint8_t)MIN(MIN(device->limits.max_qp_init_rd_atom, READS_MOST), peer_serves);
}

struct ibv_ah_attr qp_route_to(const struct device *device, const struct qp_path *path,
                               const struct port_address *peer)
{
    struct ibv_ah_attr route = {.dlid = peer->lid, .sl = path->sl, .port_num = device->port};

    if (!needs_global_header(device) && !peer->needs_global_header &&
        peer->gid_prefix == be64toh(device->gid.global.subnet_prefix))
        return route;
    route.is_global = 1;
    route.grh = (struct ibv_global_route){
        .dgid.global = {htobe64(peer->gid_prefix), htobe64(peer->gid_interface)},
        .flow_label = path->flow_label,
        .sgid_index = device->gid_index,
        .hop_limit = HOP_LIMIT,
        .traffic_class = path->tos,
    };
    return route;
}

/* The calls that resolve the neighbour. 0, or an errno. */
static int try_ready_to_receive(const struct device *device, struct qp *qp,
                                const struct port_address *peer_port, const struct qp_address *peer)
{
    struct ibv_ah_attr route = qp_route_to(device, &qp->path, peer_port);
    struct ibv_qp_attr attr = {.qp_state = IBV_QPS_RTR};

    if (qp->shape.datagram) {
        qp->ah = qp->ah ? qp->ah : device->verbs->create_ah(device->pd, &route);
        if (!qp->ah)
            return errno ? errno : EIO;
        return device->verbs->modify_qp(qp->pair, &attr, IBV_QP_STATE);
    }
    attr.ah_attr = route;
    attr.path_mtu = mtu_within(qp->mtu_bytes);
    attr.dest_qp_num = peer->number;
    attr.rq_psn = peer->psn;
    attr.max_dest_rd_atomic = port_address_of(device).reads_served;
    attr.min_rnr_timer = RNR_TIMER_640_US;
    return device->verbs->modify_qp(qp->pair, &attr,
                                    IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
                                        IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
                                        IBV_QP_MIN_RNR_TIMER);
}

/* A busy fabric can time out the first tries. One blocks, so none starts that would end late. */
static int move_to_rtr(struct probe *probe, const struct device *device, struct qp *qp,
                       const struct port_address *peer_port, const struct qp_address *peer)
{
    const uint64_t deadline_ns = probe_deadline_ns(probe);
    const char *address = probe->request->peer.address;

    for (;;) {
        const uint64_t started_ns = clock_now_ns();
        const int code = try_ready_to_receive(device, qp, peer_port, peer);
        const uint64_t next_ns = clock_now_ns() + RESOLVE_PAUSE_NS;

        if (code == 0)
            return 0;
        if (code != ETIMEDOUT || next_ns + (next_ns - started_ns) > deadline_ns)
            return probe_fail_call(probe, STAGE_CONNECT, code, "%s %s (queue pair to RTR)",
                                   code == ETIMEDOUT ? "no answer to address resolution for"
                                                     : "cannot set up the path to",
                                   address ? address : "the peer");

        const int status = probe_sleep(probe, STAGE_CONNECT, NULL, 0, next_ns);
        if (status < 0)
            return status;
    }
}

static int move_to_rts(struct probe *probe, const struct device *device, const struct qp *qp,
                       const struct port_address *peer_port)
{
    struct ibv_qp_attr attr = {.qp_state = IBV_QPS_RTS, .sq_psn = qp->psn};
    int mask = IBV_QP_STATE | IBV_QP_SQ_PSN;

    if (!qp->shape.datagram) {
        attr.timeout = qp->path.timeout;
        attr.retry_cnt = qp->path.retry;
        attr.rnr_retry = RETRY_MOST_FINITE;
        attr.max_rd_atomic = qp_reads_issued(device, peer_port->reads_served);
        mask |= IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC;
    }

    const int status = device->verbs->modify_qp(qp->pair, &attr, mask);
    if (status != 0)
        return probe_fail_call(probe, STAGE_CONNECT, status, "cannot move a queue pair to RTS");
    return 0;
}

static int check_peer(struct probe *probe, const struct device *device,
                      const struct port_address *port, const struct qp_address *peer)
{
    if (port->fabric != device->fabric)
        return PROBE_FAIL(probe, STAGE_CONNECT, EPROTO, "%s is on %s, and the peer's port on %s",
                          device_name(device), fabric_names[device->fabric],
                          fabric_names[port->fabric]);
    if (peer->number > NUMBER_MOST || peer->psn > NUMBER_MOST ||
        port->mtu_bytes != mtu_to_bytes(mtu_within(port->mtu_bytes)))
        return PROBE_FAIL(probe, STAGE_CONNECT, EPROTO,
                          "the peer's address is malformed: a number or the MTU is out of range");
    if (device->fabric == FABRIC_INFINIBAND && port->lid == 0)
        return PROBE_FAIL(probe, STAGE_CONNECT, EHOSTUNREACH,
                          "the peer's port has no LID: no subnet manager has configured it");
    return 0;
}

int qp_connect(struct probe *probe, const struct device *device, struct qp *qp,
               const struct port_address *peer_port, const struct qp_address *peer)
{
    int status = check_peer(probe, device, peer_port, peer);

    if (status < 0)
        return status;
    control_pulse(probe->control);
    qp->peer_number = peer->number;
    qp->mtu_bytes = MIN(mtu_to_bytes(device->port_attr.active_mtu), peer_port->mtu_bytes);
    if (qp->path.mtu_bytes)
        qp->mtu_bytes = mtu_to_bytes(mtu_within(MIN(qp->mtu_bytes, qp->path.mtu_bytes)));
    debug_log("queue pair %u to %u: MTU %u, flow label %u, class %u, timeout %u, retry %u",
              qp->pair->qp_num, peer->number, qp->mtu_bytes, qp->path.flow_label, qp->path.tos,
              qp->path.timeout, qp->path.retry);
    status = move_to_rtr(probe, device, qp, peer_port, peer);
    return status < 0 ? status : move_to_rts(probe, device, qp, peer_port);
}

int qp_start_unconnected(struct probe *probe, const struct device *device, const struct qp *qp)
{
    struct ibv_qp_attr attr = {.qp_state = IBV_QPS_RTR};
    const int status = device->verbs->modify_qp(qp->pair, &attr, IBV_QP_STATE);

    if (status != 0)
        return probe_fail_call(probe, STAGE_PREPARE, status, "cannot move a queue pair to RTR");
    return move_to_rts(probe, device, qp, &(struct port_address){0});
}

/* Errors are ignored: after a device reset every destroy gives EIO, and nothing can be done. */
void qp_destroy(const struct device *device, struct qp *qp)
{
    if (qp->id && qp->pair) {
        device->cm->disconnect(qp->id);
        device->cm->destroy_qp(qp->id);
    } else if (qp->pair) {
        device->verbs->destroy_qp(qp->pair);
    }
    if (qp->id)
        device->cm->destroy_id(qp->id);
    if (qp->ah)
        device->verbs->destroy_ah(qp->ah);
    *qp = (struct qp){.shape = qp->shape, .path = qp->path};
}

static void build_operation(struct ibv_qp_ex *qp, const struct ibv_send_wr *request)
{
    switch (request->opcode) {
    case IBV_WR_RDMA_WRITE:
        ibv_wr_rdma_write(qp, request->wr.rdma.rkey, request->wr.rdma.remote_addr);
        break;
    case IBV_WR_RDMA_READ:
        ibv_wr_rdma_read(qp, request->wr.rdma.rkey, request->wr.rdma.remote_addr);
        break;
    case IBV_WR_ATOMIC_FETCH_AND_ADD:
        ibv_wr_atomic_fetch_add(qp, request->wr.atomic.rkey, request->wr.atomic.remote_addr,
                                request->wr.atomic.compare_add);
        break;
    default:
        ibv_wr_send(qp);
        if (qp->qp_base.qp_type == IBV_QPT_UD)
            ibv_wr_set_ud_addr(qp, request->wr.ud.ah, request->wr.ud.remote_qpn,
                               request->wr.ud.remote_qkey);
    }
}

/* From `first` up to `end`, which is left out. */
static int post_batch(struct ibv_qp_ex *qp, const struct ibv_send_wr *first,
                      const struct ibv_send_wr *end)
{
    ibv_wr_start(qp);
    for (const struct ibv_send_wr *request = first; request != end; request = request->next) {
        const struct ibv_sge *data = request->sg_list;

        qp->wr_id = request->wr_id;
        qp->wr_flags = request->send_flags;
        build_operation(qp, request);
        if (request->num_sge == 0)
            ibv_wr_set_sge_list(qp, 0, data);
        else if (request->send_flags & IBV_SEND_INLINE)
            ibv_wr_set_inline_data(qp, (void *)(uintptr_t)data->addr, data->length);
        else
            ibv_wr_set_sge(qp, data->lkey, data->addr, data->length);
    }
    return ibv_wr_complete(qp);
}

int qp_post_extended(const struct qp *qp, const struct ibv_send_wr *chain)
{
    int code = 0;

    if (!qp->posts_singly)
        return post_batch(qp->extended, chain, NULL);
    for (const struct ibv_send_wr *request = chain; request && !code; request = request->next)
        code = post_batch(qp->extended, request, request->next);
    return code;
}
