/* Making a queue pair, and posting to it. qp_connect.c takes it from INIT to RTS. */
#include "perf/probe/rdma/qp.h"

#include "perf/probe/step.h"

#include <sys/param.h>

#define SHARED_QKEY 0x75657464U /* the top bit is for privileged keys */
#define PSN_MASK 0xffffffU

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
    static const uint32_t steps[] = {INLINE_MOST_BYTES, 96, 48, 32};

    FOR_EACH_IN_ARRAY (inline_bytes, steps) {
        if (qp->shape.want_inline && try_create(device, qp, *inline_bytes))
            return true;
    }
    return try_create(device, qp, 0);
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
        if (!qp->extended)
            return fail_without_wr(probe, device);
    }
    if (qp->id)
        return 0;

    const int status = probe_random(probe, &qp->psn, sizeof(qp->psn));
    qp->psn &= PSN_MASK;
    return status < 0 ? status : move_to_init(probe, device, qp);
}

/* Errors are ignored: after a device reset every destroy gives EIO, and nothing more can be done.
 */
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

void qp_address_datagram(const struct qp *qp, struct ibv_send_wr *request)
{
    request->wr.ud.ah = qp->ah;
    request->wr.ud.remote_qpn = qp->peer_number;
    request->wr.ud.remote_qkey = SHARED_QKEY;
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

int qp_post_extended(struct ibv_qp_ex *qp, const struct ibv_send_wr *chain)
{
    ibv_wr_start(qp);
    for (const struct ibv_send_wr *request = chain; request; request = request->next) {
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
