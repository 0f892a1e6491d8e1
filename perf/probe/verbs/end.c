#include "perf/probe/verbs/end.h"

#include "perf/probe/step.h"

#define OWNER struct end_address
CODEC_STRUCT(end_address_codec, CODEC_FIELD_AS(port, port_address_codec),
             CODEC_OPTIONAL_AS(qps, qp_address_list_codec),
             CODEC_OPTIONAL_AS(listener, cm_address_codec),
             CODEC_FIELD_AS(target, codec_u64_as_text), CODEC_FIELD_AS(scratch, codec_u64_as_text),
             CODEC_FIELD(rkey), CODEC_FIELD(credits));
#undef OWNER

static size_t slot_offset(const struct plan *plan, uint32_t slots, uint32_t lane, uint64_t turn)
{
    return ((size_t)lane * slots + (slots ? turn % slots : 0)) * plan->stride_bytes;
}

static size_t scratch_offset(const struct plan *plan)
{
    return slot_offset(plan, plan->source_slots + plan->sink_slots, plan->lanes, 0);
}

uint8_t *end_source(const struct end *end, uint32_t lane, uint64_t turn)
{
    return end->region.buffer.bytes + slot_offset(&end->plan, end->plan.source_slots, lane, turn);
}

uint8_t *end_sink(const struct end *end, uint32_t lane, uint64_t turn)
{
    return end_source(end, end->plan.lanes, 0) +
           slot_offset(&end->plan, end->plan.sink_slots, lane, turn);
}

uint8_t *end_scratch(const struct end *end)
{
    return end->region.buffer.bytes + scratch_offset(&end->plan);
}

int end_create(struct probe *probe, const struct device *device, enum role role, struct end *end)
{
    const struct test_spec *spec = &probe->request->spec;
    const struct plan *plan = &end->plan;
    int status = plan_make(probe, device, role, &end->plan);

    if (status < 0)
        return status;
    end->role = role;
    end->qps = ARENA_ARRAY(&probe->arena, struct qp, plan->lanes);
    status = region_create(probe, device, scratch_offset(plan) + LINE_BYTES, plan->region_access,
                           &end->region);
    if (status == 0)
        status = cq_create(probe, device,
                           plan->lanes * (plan->shape.send_depth + plan->shape.receive_depth),
                           spec->events, &end->cq);
    for (struct qp *qp = end->qps; status == 0 && qp < end->qps + plan->lanes; qp++) {
        qp->shape = plan->shape;
        qp->shape.cq = end->cq.queue;
        qp->path = qp_path_from_spec(spec);
        if (!device->cm)
            status = qp_create(probe, device, qp);
    }
    return status;
}

void end_destroy(const struct device *device, struct end *end)
{
    for (uint32_t lane = 0; end->qps && lane < end->plan.lanes; lane++)
        qp_destroy(device, &end->qps[lane]);
    cq_destroy(device, &end->cq);
    region_destroy(device, &end->region);
}

struct end_address end_address_of(struct probe *probe, const struct device *device,
                                  const struct end *end)
{
    const struct plan *plan = &end->plan;
    struct end_address address = {.port = port_address_of(device), .credits = plan->credits};

    for (uint32_t lane = 0; !device->cm && lane < plan->lanes; lane++)
        *LIST_ADD(&probe->arena, &address.qps) = qp_address_of(&end->qps[lane]);
    if (plan->shape.access) {
        address.target =
            (uintptr_t)(plan->verb->fetches ? end_source(end, 0, 0) : end_sink(end, 0, 0));
        address.scratch = (uintptr_t)end_scratch(end);
        address.rkey = end->region.mr->rkey;
    }
    return address;
}

static bool credits_are_usable(const struct test_spec *spec, const struct plan *plan,
                               uint32_t credits)
{
    if (!plan->consumes_receives || spec->verify)
        return credits == plan->credits;
    return credits > 0 && credits % 4 == 0;
}

int end_meet(struct probe *probe, const struct device *device, struct end *end,
             const struct end_address *peer)
{
    const struct plan *plan = &end->plan;
    int status = 0;

    end->peer = *peer;
    if (peer->qps.count != (device->cm ? 0 : plan->lanes))
        return PROBE_FAIL(probe, STAGE_CONNECT, EPROTO,
                          "the peer offers %zu queue pairs where this end connects %u %s",
                          peer->qps.count, plan->lanes, device->cm ? "by RDMA CM" : "by hand");
    if (!credits_are_usable(&probe->request->spec, plan, peer->credits))
        return PROBE_FAIL(probe, STAGE_CONNECT, EPROTO,
                          "the peer's address is malformed: it offers %u receives", peer->credits);
    if (plan->asks && plan->verb->fetches && peer->port.reads_served == 0)
        return PROBE_UNSUPPORTED(probe, "the peer's device serves no RDMA reads");
    for (uint32_t lane = 0; status == 0 && lane < peer->qps.count; lane++)
        status = qp_connect(probe, device, &end->qps[lane], &peer->port, &peer->qps.items[lane]);
    if (status == 0 && plan->shape.datagram && plan->size_bytes > end->qps->mtu_bytes)
        return PROBE_UNSUPPORTED(probe, "a datagram holds at most the path's MTU, %u bytes",
                                 end->qps->mtu_bytes);
    return status;
}

static void build(const struct end *end, uint32_t lane, enum ibv_wr_opcode opcode,
                  const uint8_t *local, uint32_t bytes, struct request *request)
{
    const struct qp *qp = &end->qps[lane];
    const bool pushes = opcode == IBV_WR_SEND || opcode == IBV_WR_RDMA_WRITE;

    request->sge = region_sge(&end->region, local, bytes);
    request->wr = (struct ibv_send_wr){
        .sg_list = &request->sge,
        .num_sge = 1,
        .opcode = opcode,
        .send_flags = pushes && bytes <= qp->inline_bytes ? IBV_SEND_INLINE : 0,
    };
}

void end_build_message(const struct end *end, uint32_t lane, uint64_t turn, struct request *request)
{
    const struct plan *plan = &end->plan;
    const uint64_t target = end->peer.target + slot_offset(plan, plan->slots, lane, turn);
    struct ibv_send_wr *wr = &request->wr;

    build(end, lane, plan->verb->opcode,
          plan->verb->fetches ? end_sink(end, lane, turn) : end_source(end, lane, turn),
          plan->size_bytes, request);
    if (plan->shape.datagram) {
        qp_address_datagram(&end->qps[lane], wr);
    } else if (wr->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
        wr->wr.atomic.remote_addr = target;
        wr->wr.atomic.rkey = end->peer.rkey;
        wr->wr.atomic.compare_add = 1;
    } else if (wr->opcode != IBV_WR_SEND) {
        wr->wr.rdma.remote_addr = target;
        wr->wr.rdma.rkey = end->peer.rkey;
    }
}

void end_build_trailer(const struct end *end, uint32_t lane, struct request *request)
{
    const bool confirms = end->plan.trailer == TRAILER_CONFIRM;

    build(end, lane, confirms ? IBV_WR_RDMA_READ : IBV_WR_SEND, end_scratch(end), 1, request);
    if (confirms) {
        request->wr.wr.rdma.remote_addr = end->peer.scratch;
        request->wr.wr.rdma.rkey = end->peer.rkey;
    }
}
