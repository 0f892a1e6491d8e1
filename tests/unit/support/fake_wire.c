/* The fake's data path. A request is carried out as it is posted, and completes when it is due. */
#include "core/base/clock.h"
#include "tests/unit/support/fake_verbs_internal.h"

#include <byteswap.h>
#include <sched.h>
#include <string.h>
#include <sys/param.h>

#define GRH_BYTES 40U
#define NO_COMPLETION IBV_WC_GENERAL_ERR

static void complete(struct ibv_cq *queue, struct fake_completion completion)
{
    struct fake_cq *cq = (struct fake_cq *)queue;

    if (completion.wc.status != IBV_WC_SUCCESS) { /* these mean nothing in a failure */
        completion.wc.opcode = IBV_WC_RECV_RDMA_WITH_IMM;
        completion.wc.byte_len = UINT32_MAX;
        completion.wc.vendor_err = FAKE_VENDOR_ERR;
    }
    cq->ring[cq->tail++ % (uint64_t)queue->cqe] = completion;
    if (cq->armed)
        fake_signal(queue->channel->fd);
    cq->armed = false;
}

static void complete_receive(struct fake_qp *qp, enum ibv_wc_status status, uint32_t bytes)
{
    const struct ibv_wc wc = {
        .wr_id = qp->receives[qp->receives_taken++ % qp->cap.max_recv_wr].wr_id,
        .status = status,
        .opcode = IBV_WC_RECV,
        .byte_len = bytes,
        .qp_num = qp->ex.qp_base.qp_num,
    };

    complete(qp->ex.qp_base.recv_cq,
             (struct fake_completion){.wc = wc, .stamp_ns = clock_now_ns()});
}

void fake_break_qp(struct fake_qp *qp)
{
    qp->ex.qp_base.state = IBV_QPS_ERR;
    while (qp->receives_taken < qp->receives_posted)
        complete_receive(qp, IBV_WC_WR_FLUSH_ERR, 0);
}

static const struct fake_mr *region_holding(const struct fake_qp *qp, uint32_t lkey,
                                            uint64_t address, size_t bytes, unsigned int access)
{
    const struct fake_mr *mr = lkey - 1 < fake.mrs.count ? fake.mrs.items[lkey - 1] : NULL;

    if (!mr || !mr->live || mr->mr.pd != qp->ex.qp_base.pd || (mr->access & access) != access ||
        address < (uintptr_t)mr->mr.addr ||
        address + bytes > (uintptr_t)mr->mr.addr + mr->mr.length)
        return NULL;
    return mr;
}

static uint8_t *at(uint64_t address)
{
    return (uint8_t *)(uintptr_t)address;
}

static uint64_t digest_of(const struct ibv_sge *data)
{
    uint64_t digest = 0;

    for (uint32_t i = 0; i < MIN(data->length, 16); i++)
        digest = digest * 257 + at(data->addr)[i] * 65537ULL + at(data->addr)[data->length - 1 - i];
    return digest;
}

/* The last byte goes first, as it may on a device that does not keep data in order. */
static void carry(const struct fake_device *device, uint8_t *to, const uint8_t *from, size_t bytes)
{
    if (bytes == 0)
        return;
    to[bytes - 1] = from[bytes - 1];
    memcpy(to, from, bytes - 1);
    if (device->seen.messages == device->faults.corrupt_message &&
        device->faults.corrupt_offset < bytes)
        to[device->faults.corrupt_offset] ^= 0x10;
}

static enum ibv_wc_status deliver_send(struct fake_qp *qp, struct fake_qp *peer,
                                       const struct ibv_sge *data)
{
    const uint32_t header_bytes = qp->ex.qp_base.qp_type == IBV_QPT_UD ? GRH_BYTES : 0;
    const struct ibv_sge *room = &peer->receives[peer->receives_taken % peer->cap.max_recv_wr].sge;

    if (peer->receives_taken == peer->receives_posted) {
        fake_violate("a send with no receive posted");
        return IBV_WC_RNR_RETRY_EXC_ERR;
    }
    if (room->length < header_bytes + data->length) {
        fake_violate("a receive too small for its message");
        return IBV_WC_REM_INV_REQ_ERR;
    }
    carry(qp->device, at(room->addr) + header_bytes, at(data->addr), data->length);
    complete_receive(peer, IBV_WC_SUCCESS, header_bytes + data->length);
    return IBV_WC_SUCCESS;
}

static bool may_reach(struct fake_qp *qp, struct fake_qp *peer, uint32_t rkey, uint64_t address,
                      size_t bytes, unsigned int access)
{
    if (qp->device->seen.messages != qp->device->faults.bad_key_message &&
        (peer->attr.qp_access_flags & access) &&
        region_holding(peer, ~rkey, address, bytes, access))
        return true;
    fake_raise(peer->device, IBV_EVENT_QP_ACCESS_ERR);
    fake_break_qp(peer);
    return false;
}

static enum ibv_wc_status deliver_atomic(struct fake_qp *qp, struct fake_qp *peer,
                                         const struct ibv_send_wr *wr, const struct ibv_sge *data)
{
    uint64_t *counter = (uint64_t *)at(wr->wr.atomic.remote_addr);

    if (!peer->device->profile.has_atomics || data->length != 8 || (uintptr_t)counter % 8)
        fake_violate("an atomic that is unsupported, or not of 8 aligned bytes");
    if (!may_reach(qp, peer, wr->wr.atomic.rkey, (uintptr_t)counter, 8, IBV_ACCESS_REMOTE_ATOMIC))
        return IBV_WC_REM_ACCESS_ERR;

    const uint64_t before = qp->device->profile.swaps_atomics ? bswap_64(*counter) : *counter;
    *counter += wr->wr.atomic.compare_add;
    carry(qp->device, at(data->addr), (const uint8_t *)&before, sizeof(before));
    return IBV_WC_SUCCESS;
}

static enum ibv_wc_status deliver_rdma(struct fake_qp *qp, struct fake_qp *peer,
                                       const struct ibv_send_wr *wr, const struct ibv_sge *data)
{
    const bool writes = wr->opcode == IBV_WR_RDMA_WRITE;
    uint8_t *remote = at(wr->wr.rdma.remote_addr);

    if (!may_reach(qp, peer, wr->wr.rdma.rkey, (uintptr_t)remote, data->length,
                   writes ? IBV_ACCESS_REMOTE_WRITE : IBV_ACCESS_REMOTE_READ))
        return IBV_WC_REM_ACCESS_ERR;
    carry(qp->device, writes ? remote : at(data->addr), writes ? at(data->addr) : remote,
          data->length);
    return IBV_WC_SUCCESS;
}

static bool fetches(const struct ibv_send_wr *wr)
{
    return wr->opcode == IBV_WR_RDMA_READ || wr->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;
}

static const char *pairing_fault(const struct fake_qp *qp, const struct fake_qp *peer,
                                 const struct ibv_send_wr *wr)
{
    if (peer->ex.qp_base.state != IBV_QPS_RTS)
        return "sent before the peer was in RTS";
    if (qp->ex.qp_base.qp_type == IBV_QPT_UD)
        return wr->wr.ud.remote_qkey != peer->attr.qkey
                   ? "a datagram with the wrong Q_Key"
                   : fake_route_fault(qp->device, &((struct fake_ah *)wr->wr.ud.ah)->attr,
                                      peer->device);
    if (peer->attr.dest_qp_num != qp->ex.qp_base.qp_num || qp->attr.sq_psn != peer->attr.rq_psn ||
        qp->attr.path_mtu != peer->attr.path_mtu)
        return "the two ends disagree on the queue pair, the PSN or the MTU";
    if (fetches(wr) &&
        (qp->attr.max_rd_atomic == 0 || qp->attr.max_rd_atomic > peer->attr.max_dest_rd_atomic))
        return "no reads allowed, or more than the peer serves";
    return qp->must_hear_first ? "on iWARP the end that accepted sent first" : NULL;
}

static enum ibv_wc_status lost(const struct fake_qp *qp)
{
    if (qp->ex.qp_base.qp_type == IBV_QPT_UD)
        return IBV_WC_SUCCESS;
    if (qp->device->faults.lose_silently || qp->device->profile.fabric == FABRIC_IWARP ||
        qp->attr.retry_cnt == 7 || qp->attr.timeout == 0)
        return NO_COMPLETION;
    return IBV_WC_RETRY_EXC_ERR;
}

static enum ibv_wc_status deliver(struct fake_qp *qp, const struct ibv_send_wr *wr,
                                  const struct ibv_sge *data)
{
    const uint64_t lose_from = qp->device->faults.lose_from_message;
    struct fake_qp *peer = fake_qp_by_number(
        qp->ex.qp_base.qp_type == IBV_QPT_UD ? wr->wr.ud.remote_qpn : qp->attr.dest_qp_num);

    if (qp->ex.qp_base.state == IBV_QPS_ERR)
        return IBV_WC_WR_FLUSH_ERR;
    if (!peer || peer->ex.qp_base.state == IBV_QPS_ERR ||
        (lose_from && qp->device->seen.messages >= lose_from))
        return lost(qp);

    const char *fault = pairing_fault(qp, peer, wr);
    if (fault) {
        fake_violate(fault);
        return IBV_WC_RETRY_EXC_ERR;
    }
    peer->must_hear_first = false;
    if (wr->opcode == IBV_WR_SEND)
        return deliver_send(qp, peer, data);
    if (wr->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD)
        return deliver_atomic(qp, peer, wr, data);
    return deliver_rdma(qp, peer, wr, data);
}

static const char *request_fault(const struct fake_qp *qp, const struct ibv_send_wr *wr,
                                 const struct ibv_sge *data)
{
    const struct fake_profile *profile = &qp->device->profile;
    unsigned int access = fetches(wr) ? IBV_ACCESS_LOCAL_WRITE : 0;

    if (wr->opcode == IBV_WR_RDMA_READ && profile->fabric == FABRIC_IWARP)
        access |= IBV_ACCESS_REMOTE_WRITE;
    if (qp->ex.qp_base.state < IBV_QPS_RTS)
        return "posted a send before RTS";
    if (qp->sends_posted - qp->sends_freed == qp->cap.max_send_wr)
        return "overran the send queue";
    if (data->length > profile->max_msg_sz ||
        (qp->ex.qp_base.qp_type == IBV_QPT_UD && data->length > 128U << profile->mtu))
        return "a message that is too large";
    if (profile->fabric == FABRIC_EFA && !(wr->send_flags & IBV_SEND_SIGNALED))
        return "an unsignalled send on EFA";
    if (wr->send_flags & IBV_SEND_INLINE)
        return fetches(wr) || data->length > qp->cap.max_inline_data ? "cannot be inline" : NULL;
    if (data->length && !region_holding(qp, data->lkey, data->addr, data->length, access))
        return "a local buffer outside its region, or without the access that it needs";
    return NULL;
}

static void account(struct fake_qp *qp, const struct ibv_send_wr *wr, const struct ibv_sge *data)
{
    struct fake_seen *seen = &qp->device->seen;
    const uint64_t rate = qp->device->faults.bytes_per_s;
    const bool borrows = !fetches(wr) && !(wr->send_flags & IBV_SEND_INLINE);

    qp->sends[qp->sends_posted++ % qp->cap.max_send_wr] =
        borrows ? (struct fake_send){*data, digest_of(data)} : (struct fake_send){0};
    seen->messages += data->length > 0;
    seen->bytes_sent += data->length;
    seen->inlined += (wr->send_flags & IBV_SEND_INLINE) != 0;
    seen->signalled += (wr->send_flags & IBV_SEND_SIGNALED) != 0;
    seen->most_in_flight =
        MAX(seen->most_in_flight, (uint32_t)(qp->sends_posted - qp->sends_freed));
    if (rate)
        qp->busy_until_ns = MAX(qp->busy_until_ns, clock_now_ns()) + data->length * NS_PER_S / rate;
}

static int post_one(struct fake_qp *qp, const struct ibv_send_wr *wr)
{
    const struct ibv_sge data = wr->num_sge ? *wr->sg_list : (struct ibv_sge){0};
    const char *fault = request_fault(qp, wr, &data);

    if (fault)
        return fake_violate(fault);
    account(qp, wr, &data);

    const uint64_t left_ns = clock_now_ns();
    const struct ibv_wc wc = {
        .wr_id = wr->wr_id, .status = deliver(qp, wr, &data), .qp_num = qp->ex.qp_base.qp_num};
    if (wc.status == NO_COMPLETION ||
        (wc.status == IBV_WC_SUCCESS && !(wr->send_flags & IBV_SEND_SIGNALED)))
        return 0;
    if (wc.status != IBV_WC_SUCCESS)
        fake_break_qp(qp); /* so flushes come before the cause, as they can from another queue */
    complete(qp->ex.qp_base.send_cq,
             (struct fake_completion){wc, qp, qp->sends_posted, qp->busy_until_ns, left_ns});
    return 0;
}

int fake_post_send(struct ibv_qp *pair, struct ibv_send_wr *chain, struct ibv_send_wr **refused)
{
    FAKE_LOCKED;
    int code = 0;

    ((struct fake_qp *)pair)->device->seen.posts++;
    for (; chain && code == 0; chain = chain->next) {
        *refused = chain;
        code = post_one((struct fake_qp *)pair, chain);
    }
    return code;
}

int fake_post_recv(struct ibv_qp *pair, struct ibv_recv_wr *chain, struct ibv_recv_wr **refused)
{
    FAKE_LOCKED;
    struct fake_qp *qp = (struct fake_qp *)pair;

    for (; chain; chain = chain->next) {
        const struct ibv_sge *room = chain->sg_list;

        *refused = chain;
        if (pair->state == IBV_QPS_RESET ||
            qp->receives_posted - qp->receives_taken == qp->cap.max_recv_wr)
            return fake_violate("posted a receive before INIT, or to a full queue");
        if (!region_holding(qp, room->lkey, room->addr, room->length, IBV_ACCESS_LOCAL_WRITE))
            return fake_violate("a receive outside a writable region");
        qp->receives[qp->receives_posted++ % qp->cap.max_recv_wr] =
            (struct fake_receive){chain->wr_id, *room};
    }
    if (pair->state == IBV_QPS_ERR)
        fake_break_qp(qp);
    return 0;
}

static void free_sends(struct fake_qp *qp, uint64_t up_to)
{
    for (; qp && qp->sends_freed < up_to; qp->sends_freed++) {
        const struct fake_send *send = &qp->sends[qp->sends_freed % qp->cap.max_send_wr];

        if (digest_of(&send->source) != send->digest)
            fake_violate("changed a source buffer before its send had completed");
    }
}

static int take_completions(struct fake_cq *cq, int most, struct ibv_wc *completions)
{
    FAKE_LOCKED;
    int count = 0;

    for (; count < most && cq->head < cq->tail; cq->head++) {
        const struct fake_completion *next = &cq->ring[cq->head % (uint64_t)cq->cq.cqe];

        if (next->due_ns && next->due_ns > clock_now_ns())
            break;
        free_sends(next->sender, next->frees_up_to);
        completions[count++] = next->wc;
    }
    return count;
}

int fake_poll_cq(struct ibv_cq *queue, int most, struct ibv_wc *completions)
{
    static _Thread_local unsigned int empty_polls;
    const int count = take_completions((struct fake_cq *)queue, most, completions);

    if (count == 0 && ++empty_polls % 256 == 0)
        sched_yield(); /* the other end may be waiting for this CPU */
    return count;
}
