/* Traffic over an RC queue pair, in the place of an RU one. */
#include "tests/standin/standin.h"

#include <infiniband/verbs.h>
#include <string.h>

#define DEPTH 8
#define ACCESS (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ)

enum {
    RECEIVE_ID = 1,
    SEND_ID
};

static struct ibv_comp_channel *channel;
static struct ibv_cq *cq;
static struct ibv_mr *mr;
static struct ibv_qp *qp;
static struct address remote;
static long unclaimed[SEND_ID + 1]; /* completions, by id */

static struct ibv_context *open_device(void)
{
    struct ibv_device **devices = ibv_get_device_list(NULL);

    for (size_t i = 0; devices && devices[i]; i++) {
        if (strcmp(ibv_get_device_name(devices[i]), settings.device) != 0)
            continue;
        struct ibv_context *context = ibv_open_device(devices[i]);
        if (!context)
            die("Couldn't get context for %s", settings.device);
        return context;
    }
    die("IB device %s not found", settings.device);
}

static struct ibv_sge piece(const uint8_t *box)
{
    return (struct ibv_sge){(uintptr_t)box, (uint32_t)settings.size_bytes, mr->lkey};
}

static void post_receive(void)
{
    struct ibv_sge sge = piece(inbox);
    struct ibv_recv_wr request = {.wr_id = RECEIVE_ID, .sg_list = &sge, .num_sge = 1};
    struct ibv_recv_wr *bad = NULL;

    if (ibv_post_recv(qp, &request, &bad))
        die("Couldn't post receive (0)");
}

static void open_queues(struct address *own)
{
    struct ibv_context *context = open_device();
    struct ibv_pd *pd = ibv_alloc_pd(context);
    struct ibv_qp_attr init = {
        .qp_state = IBV_QPS_INIT, .port_num = (uint8_t)settings.ib_port, .qp_access_flags = ACCESS};
    union ibv_gid gid;

    if (ibv_query_gid(context, init.port_num, (int)settings.gid_index, &gid))
        die("can't read sgid of index %ld", settings.gid_index);
    if (!pd || !(mr = ibv_reg_mr(pd, outbox, 2 * (size_t)settings.size_bytes, ACCESS)))
        die("Couldn't register MR");
    channel = settings.events ? ibv_create_comp_channel(context) : NULL;
    if (!(cq = ibv_create_cq(context, 2 * DEPTH, NULL, channel, 0)))
        die("Couldn't create CQ");
    qp = ibv_create_qp(pd, &(struct ibv_qp_init_attr){.send_cq = cq,
                                                      .recv_cq = cq,
                                                      .cap = {DEPTH, DEPTH, 1, 1, 0},
                                                      .qp_type = IBV_QPT_RC,
                                                      .sq_sig_all = 1});
    if (!qp || ibv_modify_qp(qp, &init,
                             IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS))
        die("Couldn't create QP");
    if (channel && ibv_req_notify_cq(cq, 0))
        die("Couldn't request CQ notification");
    for (int i = 0; i < DEPTH; i++)
        post_receive();
    *own = (struct address){qp->qp_num, mr->rkey, (uintptr_t)outbox, {0}};
    memcpy(own->gid, gid.raw, sizeof(own->gid));
}

static void connect_queues(int socket_fd, const struct address *peer)
{
    struct ibv_qp_attr attributes = {
        .qp_state = IBV_QPS_RTR,
        .path_mtu = IBV_MTU_1024,
        .dest_qp_num = peer->qpn,
        .max_dest_rd_atomic = 1,
        .max_rd_atomic = 1,
        .min_rnr_timer = 12,
        .timeout = 17,
        .retry_cnt = 7,
        .rnr_retry = 7,
        .ah_attr = {.is_global = 1,
                    .port_num = (uint8_t)settings.ib_port,
                    .grh = {.sgid_index = (uint8_t)settings.gid_index, .hop_limit = 1}},
    };

    (void)socket_fd;
    remote = *peer;
    memcpy(attributes.ah_attr.grh.dgid.raw, peer->gid, sizeof(peer->gid));
    if (ibv_modify_qp(qp, &attributes,
                      IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                          IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER))
        die("Failed to create address handle");
    attributes.qp_state = IBV_QPS_RTS;
    if (ibv_modify_qp(qp, &attributes,
                      IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
                          IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC))
        die("Couldn't connect to remote QP");
}

static void sleep_on_event(void)
{
    struct ibv_cq *signalled = NULL;
    void *context = NULL;

    if (ibv_get_cq_event(channel, &signalled, &context) || ibv_req_notify_cq(cq, 0))
        die("Failed to get cq_event");
    ibv_ack_cq_events(cq, 1);
}

static void await_completion(int id)
{
    while (unclaimed[id] == 0) {
        struct ibv_wc completion;
        const int count = ibv_poll_cq(cq, 1, &completion);

        if (count < 0)
            die("poll CQ failed %d", count);
        if (count > 0 && completion.status != IBV_WC_SUCCESS)
            die("Failed status %s (%d) for wr_id %d", ibv_wc_status_str(completion.status),
                completion.status, (int)completion.wr_id);
        if (count > 0)
            unclaimed[completion.wr_id]++;
        else if (channel)
            sleep_on_event();
    }
    unclaimed[id]--;
}

static void transfer(enum transfer transfer)
{
    static const enum ibv_wr_opcode opcodes[] = {[TRANSFER_SEND] = IBV_WR_SEND,
                                                 [TRANSFER_READ] = IBV_WR_RDMA_READ,
                                                 [TRANSFER_WRITE] = IBV_WR_RDMA_WRITE,
                                                 [TRANSFER_WRITE_IMM] = IBV_WR_RDMA_WRITE_WITH_IMM};
    const bool reads = transfer == TRANSFER_READ;
    struct ibv_sge sge = piece(reads ? inbox : outbox);
    struct ibv_send_wr request = {
        .wr_id = SEND_ID,
        .sg_list = &sge,
        .num_sge = 1,
        .opcode = opcodes[transfer],
        .wr.rdma = {remote.buffer + (reads ? 0 : sge.length), remote.rkey},
    };
    struct ibv_send_wr *bad = NULL;

    if (ibv_post_send(qp, &request, &bad))
        die("Couldn't post send");
    await_completion(SEND_ID);
}

static void receive(void)
{
    await_completion(RECEIVE_ID);
    post_receive();
}

const struct carrier rc_carrier = {open_queues, connect_queues, transfer, receive};
