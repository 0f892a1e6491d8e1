#include "perf/probe/rdma/queues.h"

#include "core/model/wc_status.h"
#include "perf/probe/step.h"

#include <fcntl.h>
#include <sys/resource.h>

const struct verb_traits verb_traits[VERB_COUNT] = {
    [VERB_SEND] = {"send", IBV_WR_SEND, IBV_QP_EX_WITH_SEND, 0, false},
    [VERB_UD_SEND] = {"datagram", IBV_WR_SEND, IBV_QP_EX_WITH_SEND, 0, false},
    [VERB_WRITE] = {"RDMA write", IBV_WR_RDMA_WRITE, IBV_QP_EX_WITH_RDMA_WRITE,
                    IBV_ACCESS_REMOTE_WRITE, false},
    [VERB_READ] = {"RDMA read", IBV_WR_RDMA_READ, IBV_QP_EX_WITH_RDMA_READ, IBV_ACCESS_REMOTE_READ,
                   true},
    [VERB_ATOMIC] = {"fetch-and-add", IBV_WR_ATOMIC_FETCH_AND_ADD,
                     IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD, IBV_ACCESS_REMOTE_ATOMIC, true},
};

int region_create(struct probe *probe, const struct device *device, size_t bytes,
                  unsigned int access, struct region *region)
{
    const struct verbs *verbs = device->verbs;
    int status = buffer_create(probe, bytes, &region->buffer);
    uint8_t *start = region->buffer.bytes;

    if (status < 0)
        return status;
    if (access & (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC))
        access |= IBV_ACCESS_LOCAL_WRITE;
    if ((access & IBV_ACCESS_RELAXED_ORDERING) && verbs->reg_mr_iova2)
        region->mr = verbs->reg_mr_iova2(device->pd, start, bytes, (uintptr_t)start, access);
    region->relaxed_ordering = region->mr != NULL;
    if (!region->mr)
        region->mr =
            verbs->reg_mr(device->pd, start, bytes, (int)access & ~IBV_ACCESS_RELAXED_ORDERING);
    if (region->mr)
        return 0;

    const int code = errno;
    struct rlimit limit;
    status = device_fail_allocation(
        probe, code, arena_printf(&probe->arena, "cannot register %zu bytes of memory", bytes));
    if (code == ENOMEM && getrlimit(RLIMIT_MEMLOCK, &limit) == 0 && bytes >= limit.rlim_cur)
        probe->error.cause = CAUSE_MEMLOCK;
    return status;
}

void region_destroy(const struct device *device, struct region *region)
{
    if (region->mr)
        device->verbs->dereg_mr(region->mr);
    buffer_destroy(&region->buffer);
    region->mr = NULL;
}

unsigned int region_read_landing_access(const struct device *device)
{
    /* iWARP delivers a read's response as a write. */
    return IBV_ACCESS_LOCAL_WRITE | (device->fabric == FABRIC_IWARP ? IBV_ACCESS_REMOTE_WRITE : 0);
}

/* Not by the inline ibv_query_device_ex(), whose body would link us to the library. */
static void try_stamped_cq(const struct device *device, uint32_t entries, struct cq *cq)
{
    const struct verbs_context *provider = verbs_get_ctx_op(device->context, query_device_ex);
    struct ibv_device_attr_ex limits = {0};
    struct ibv_cq_init_attr_ex attr = {.cqe = entries,
                                       .channel = cq->channel,
                                       .wc_flags = IBV_WC_EX_WITH_BYTE_LEN |
                                                   IBV_WC_EX_WITH_COMPLETION_TIMESTAMP};

    if (!provider || provider->query_device_ex(device->context, NULL, &limits, sizeof(limits)) ||
        !limits.completion_timestamp_mask || !limits.hca_core_clock)
        return;
    cq->stamped = ibv_create_cq_ex(device->context, &attr);
    cq->queue = cq->stamped ? ibv_cq_ex_to_cq(cq->stamped) : NULL;
    cq->ticks_khz = limits.hca_core_clock;
    cq->ticks_mask = limits.completion_timestamp_mask;
}

int cq_poll_one(const struct cq *cq, struct ibv_wc *completion, uint64_t *ticks)
{
    struct ibv_cq_ex *queue = cq->stamped;

    if (!queue)
        return ibv_poll_cq(cq->queue, 1, completion);
    const int code = ibv_start_poll(queue, &(struct ibv_poll_cq_attr){0});
    if (code != 0)
        return code == ENOENT ? 0 : -1;
    *completion = (struct ibv_wc){.wr_id = queue->wr_id, .status = queue->status};
    if (queue->status == IBV_WC_SUCCESS) {
        completion->byte_len = ibv_wc_read_byte_len(queue);
        *ticks = ibv_wc_read_completion_ts(queue);
    } else {
        completion->vendor_err = ibv_wc_read_vendor_err(queue);
    }
    ibv_end_poll(queue);
    return 1;
}

/* `entries` must cover every request of every queue on it: a flush completes them all. */
static int cq_create(struct probe *probe, const struct device *device, uint32_t entries,
                     bool events, struct cq *cq)
{
    if (events) {
        cq->channel = device->verbs->create_comp_channel(device->context);
        if (!cq->channel || fcntl(cq->channel->fd, F_SETFL, O_NONBLOCK) != 0)
            return device_fail_allocation(probe, errno, "cannot create a completion channel");
    }
    if (cq->wants_stamps)
        try_stamped_cq(device, entries, cq);
    if (!cq->queue)
        cq->queue = device->verbs->create_cq(device->context, (int)entries, NULL, cq->channel, 0);
    return cq->queue ? 0 : device_fail_allocation(probe, errno, "cannot create a completion queue");
}

int cq_arm(struct probe *probe, struct cq *cq)
{
    const int status = ibv_req_notify_cq(cq->queue, 0);

    if (status != 0)
        return probe_fail_call(probe, STAGE_RUN, status, "cannot ask for completion events");
    cq->armed = true;
    return 0;
}

void cq_take_event(const struct device *device, struct cq *cq)
{
    struct ibv_cq *queue;
    void *context;

    if (device->verbs->get_cq_event(cq->channel, &queue, &context) != 0)
        return;
    device->verbs->ack_cq_events(queue, 1);
    cq->armed = false;
}

static bool is_cause(const struct ibv_wc *completion)
{
    return completion->status != IBV_WC_SUCCESS && completion->status != IBV_WC_WR_FLUSH_ERR;
}

int cq_fail(struct probe *probe, const struct device *device, const struct cq *cq,
            const struct ibv_wc *completions, int count, const char *what)
{
    struct ibv_wc cause = {.status = IBV_WC_SUCCESS};

    if (count < 0)
        return PROBE_FAIL(probe, STAGE_RUN, EIO, "%s failed: cannot poll the completion queue",
                          what);
    for (int i = 0; !is_cause(&cause); i++) {
        if (i < count)
            cause = completions[i];
        else if (ibv_poll_cq(cq->queue, 1, &cause) != 1)
            return device_check_events(probe, device)
                       ?: PROBE_FAIL_SECONDARY(
                              probe, STAGE_RUN, ECONNRESET,
                              "%s failed: the connection was closed, and its work flushed", what);
    }
    probe_set_error(probe, STAGE_RUN, EIO, "%s failed: %s (status %u, queue pair %u)", what,
                    cause.status == IBV_WC_RETRY_EXC_ERR
                        ? "no answer from the peer, transport retry counter exceeded"
                        : wc_status_text(cause.status),
                    cause.status, cause.qp_num);
    probe->error.status = (struct setting){true, cause.status};
    probe->error.vendor_err = (struct setting){true, cause.vendor_err};
    return -EIO;
}

int queues_create(struct probe *probe, const struct device *device, size_t region_bytes,
                  unsigned int region_access, bool events, struct queues *queues)
{
    uint32_t entries = 0;
    int status = region_create(probe, device, region_bytes, region_access, &queues->region);

    for (size_t i = 0; i < queues->count; i++)
        entries += queues->qps[i].shape.send_depth + queues->qps[i].shape.receive_depth;
    if (status == 0)
        status = cq_create(probe, device, entries, events, &queues->cq);
    for (size_t i = 0; status == 0 && i < queues->count; i++) {
        queues->qps[i].shape.cq = queues->cq.queue;
        if (!device->cm)
            status = qp_create(probe, device, &queues->qps[i]);
    }
    return status;
}

struct qp_address_list queues_addresses(struct probe *probe, const struct device *device,
                                        const struct queues *queues)
{
    struct qp_address_list addresses = {0};

    for (size_t i = 0; !device->cm && i < queues->count; i++)
        *LIST_ADD(&probe->arena, &addresses) =
            (struct qp_address){queues->qps[i].pair->qp_num, queues->qps[i].psn};
    return addresses;
}

int queues_connect(struct probe *probe, const struct device *device, struct queues *queues,
                   const struct port_address *peer_port, const struct qp_address_list *peer)
{
    int status = 0;

    for (size_t i = 0; status == 0 && i < peer->count; i++)
        status = qp_connect(probe, device, &queues->qps[i], peer_port, &peer->items[i]);
    return status;
}

void queues_destroy(struct probe *probe, const struct device *device, struct queues *queues)
{
    for (size_t i = 0; i < queues->count; i++) {
        qp_destroy(device, &queues->qps[i]);
        control_pulse(probe->control);
    }
    if (queues->cq.queue)
        device->verbs->destroy_cq(queues->cq.queue);
    if (queues->cq.channel)
        device->verbs->destroy_comp_channel(queues->cq.channel);
    region_destroy(device, &queues->region);
}

struct ibv_send_wr work_request(enum ibv_wr_opcode opcode, struct ibv_sge *data,
                                uint64_t remote_address, uint32_t rkey)
{
    struct ibv_send_wr request = {.sg_list = data, .num_sge = 1, .opcode = opcode};

    if (opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
        request.wr.atomic.remote_addr = remote_address;
        request.wr.atomic.rkey = rkey;
        request.wr.atomic.compare_add = 1;
    } else if (opcode != IBV_WR_SEND) {
        request.wr.rdma.remote_addr = remote_address;
        request.wr.rdma.rkey = rkey;
    }
    return request;
}
