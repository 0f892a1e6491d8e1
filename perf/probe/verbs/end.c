#include "perf/probe/verbs/end.h"

#include "perf/probe/step.h"

#include <inttypes.h>
#include <sys/param.h>

#define MESSAGE_MOST_BYTES (UINT64_C(1) << 31)
#define DEPTH_MOST 65536U
#define LATENCY_RECEIVES 8U

#define OWNER struct end_address
CODEC_STRUCT(end_address_codec, CODEC_FIELD_AS(port, port_address_codec),
             CODEC_OPTIONAL_AS(qps, qp_address_list_codec),
             CODEC_OPTIONAL_AS(listener, invitation_codec),
             CODEC_FIELD_AS(target, codec_u64_as_text), CODEC_FIELD_AS(scratch, codec_u64_as_text),
             CODEC_FIELD(rkey), CODEC_FIELD(credits));
#undef OWNER

static int check_support(struct probe *probe, const struct device *device, enum verb verb)
{
    const struct test_spec *spec = &probe->request->spec;
    const char *name = device_name(device);
    const uint32_t port_most_bytes = device->port_attr.max_msg_sz;
    const uint64_t most_bytes =
        port_most_bytes ? MIN(port_most_bytes, MESSAGE_MOST_BYTES) : MESSAGE_MOST_BYTES;

    if (device->fabric == FABRIC_EFA && verb != VERB_UD_SEND)
        return PROBE_UNSUPPORTED(probe, "EFA has no RC queue pairs: run ud_lat, or use "
                                        "--engine libfabric, or --engine perftest with SRD");
    if (device->fabric == FABRIC_IWARP && verb == VERB_UD_SEND)
        return PROBE_UNSUPPORTED(probe, "%s is an iWARP device, which has no datagrams", name);
    if (device->quirks->lacks_datagrams && verb == VERB_UD_SEND)
        return PROBE_UNSUPPORTED(probe, "%s has no UD queue pairs", name);
    if (verb == VERB_ATOMIC && device->limits.atomic_cap == IBV_ATOMIC_NONE)
        return PROBE_UNSUPPORTED(probe, "%s has no atomic operations", name);
    if (verb_traits[verb].fetches &&
        MIN(device->limits.max_qp_rd_atom, device->limits.max_qp_init_rd_atom) < 1)
        return PROBE_UNSUPPORTED(probe, "%s has no RDMA reads", name);
    if (verb != VERB_ATOMIC && spec->size_bytes > most_bytes)
        return PROBE_UNSUPPORTED(probe, "%s sends at most %" PRIu64 " bytes in a message", name,
                                 most_bytes);
    if (device->cm && (spec->path.mtu_bytes.given || spec->path.sl.given))
        return PROBE_UNSUPPORTED(probe, "RDMA CM chooses the MTU and the service level itself: "
                                        "leave out --mtu and --sl");
    return 0;
}

static void plan_latency(const struct test_spec *spec, enum role role, struct plan *plan)
{
    const bool writes = plan->verb->opcode == IBV_WR_RDMA_WRITE;

    plan->asks = role == ROLE_REQUESTER || !plan->verb->fetches;
    plan->is_asked = role == ROLE_RESPONDER || !plan->verb->fetches;
    /* A write raises no event at its target, and its last byte does not vouch for the others. */
    plan->trailer = writes && (spec->verify || spec->events) ? TRAILER_NOTICE : TRAILER_NONE;
    plan->lanes = 1;
    plan->depth = 1;
    plan->slots = 1;
    plan->credits = LATENCY_RECEIVES;
    plan->shape.send_depth = 4 * SIGNAL_EVERY;
    plan->shape.receive_depth = LATENCY_RECEIVES;
}

static void plan_bandwidth(const struct test_spec *spec, const struct device *device,
                           enum role role, struct plan *plan)
{
    plan->asks = role == ROLE_REQUESTER || spec->bidirectional;
    plan->is_asked = role == ROLE_RESPONDER || spec->bidirectional;
    if (plan->verb->opcode == IBV_WR_RDMA_WRITE && spec->verify)
        plan->trailer = TRAILER_NOTICE;
    else if (device->fabric == FABRIC_IWARP && !plan->verb->fetches && !spec->verify)
        plan->trailer = TRAILER_CONFIRM;
    plan->lanes = MAX(spec->qps, 1);
    plan->depth = spec->depth ? MIN(spec->depth, DEPTH_MOST) : BANDWIDTH_DEPTH;
    plan->slots = buffer_slots(plan->stride_bytes, plan->lanes, spec->verify);
    if (spec->verify)
        plan->depth = MIN(plan->depth, plan->slots);
}

static void size_queues(const struct test_spec *spec, struct plan *plan)
{
    const uint32_t requests_each = plan->trailer == TRAILER_NONE ? 1 : 2;

    plan->credits = spec->verify ? plan->slots : 4 * plan->depth;
    /* Credits go back in quarters, or singly when verifying; one more slot is for the greeting. */
    plan->control_slots = (spec->verify ? plan->slots : 4) + 1;
    if (!plan->consumes_receives)
        plan->credits = 0;
    plan->shape.send_depth = (plan->asks ? plan->depth * requests_each : 0) + plan->control_slots;
    plan->shape.receive_depth = (plan->is_asked ? plan->credits : 0) + plan->control_slots;
}

static bool queues_fit(const struct device *device, const struct plan *plan)
{
    const struct ibv_device_attr *limits = &device->limits;
    const int64_t blocks =
        plan->shape.want_inline ? device->quirks->inline_blocks : device->quirks->send_blocks;
    const int64_t sends = plan->shape.send_depth;
    const int64_t receives = plan->shape.receive_depth;

    return plan->lanes <= (uint32_t)limits->max_qp &&
           MAX(sends * MAX(blocks, 1), receives) <= limits->max_qp_wr &&
           plan->lanes * (sends + receives) <= limits->max_cqe;
}

static void plan_memory(const struct test_spec *spec, const struct device *device,
                        struct plan *plan)
{
    const bool fetches = plan->verb->fetches;
    const bool bandwidth = test_is_bandwidth(spec->test);
    const bool confirms = plan->trailer == TRAILER_CONFIRM;

    plan->source_slots = (fetches ? plan->is_asked : plan->asks) ? plan->slots : 0;
    plan->sink_slots = (fetches ? plan->asks : plan->is_asked) ? plan->slots : 0;
    if (!bandwidth && plan->verb->opcode == IBV_WR_RDMA_WRITE)
        plan->source_slots = 2; /* they differ in the last byte, and take turns */
    if (bandwidth && plan->verb->opcode == IBV_WR_SEND && plan->is_asked && spec->verify)
        plan->sink_slots = plan->shape.receive_depth;

    if (plan->is_asked)
        plan->shape.access = plan->verb->target_access | (confirms ? IBV_ACCESS_REMOTE_READ : 0);
    plan->region_access = IBV_ACCESS_LOCAL_WRITE | plan->shape.access;
    if (plan->asks && (confirms || plan->verb->opcode == IBV_WR_RDMA_READ))
        plan->region_access |= region_read_landing_access(device);
    if (bandwidth)
        plan->region_access |= IBV_ACCESS_RELAXED_ORDERING;
}

/* From the spec and the device's limits. Fails as unsupported where it cannot do the test. */
static int make_plan(struct probe *probe, const struct device *device, enum role role,
                     struct plan *plan)
{
    const struct test_spec *spec = &probe->request->spec;
    const enum verb verb = test_infos[spec->test].verb;
    const int status = check_support(probe, device, verb);

    if (status < 0)
        return status;
    *plan = (struct plan){
        .verb = &verb_traits[verb],
        .size_bytes = verb == VERB_ATOMIC ? sizeof(uint64_t) : (uint32_t)spec->size_bytes,
        .shape.datagram = verb == VERB_UD_SEND,
    };
    plan->stride_bytes = roundup(
        (size_t)plan->size_bytes + (plan->shape.datagram ? UD_HEADER_BYTES : 0), LINE_BYTES);
    if (test_is_bandwidth(spec->test))
        plan_bandwidth(spec, device, role, plan);
    else
        plan_latency(spec, role, plan);
    plan->shape.want_inline =
        plan->asks && !plan->verb->fetches && plan->size_bytes <= INLINE_MOST_BYTES;
    plan->consumes_receives = plan->verb->opcode == IBV_WR_SEND || plan->trailer == TRAILER_NOTICE;
    if (test_is_bandwidth(spec->test))
        size_queues(spec, plan);
    while (plan->depth > 1 && !queues_fit(device, plan)) {
        plan->depth--;
        size_queues(spec, plan);
    }
    if (!queues_fit(device, plan))
        return PROBE_UNSUPPORTED(probe, "%s has no room for the queues of %u queue pairs",
                                 device_name(device), plan->lanes);
    plan_memory(spec, device, plan);
    if (spec->post == POST_WR)
        plan->shape.wr_operations =
            plan->verb->wr_operation | IBV_QP_EX_WITH_SEND |
            (plan->trailer == TRAILER_CONFIRM ? IBV_QP_EX_WITH_RDMA_READ : 0);
    return 0;
}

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
    return end->queues.region.buffer.bytes +
           slot_offset(&end->plan, end->plan.source_slots, lane, turn);
}

uint8_t *end_sink(const struct end *end, uint32_t lane, uint64_t turn)
{
    return end_source(end, end->plan.lanes, 0) +
           slot_offset(&end->plan, end->plan.sink_slots, lane, turn);
}

uint8_t *end_scratch(const struct end *end)
{
    return end->queues.region.buffer.bytes + scratch_offset(&end->plan);
}

int end_create(struct probe *probe, const struct device *device, enum role role, struct end *end)
{
    const struct test_spec *spec = &probe->request->spec;
    const struct plan *plan = &end->plan;
    const int status = make_plan(probe, device, role, &end->plan);

    if (status < 0)
        return status;
    end->role = role;
    end->queues.qps = ARENA_ARRAY(&probe->arena, struct qp, plan->lanes);
    end->queues.count = plan->lanes;
    for (uint32_t lane = 0; lane < plan->lanes; lane++)
        end->queues.qps[lane] = (struct qp){.shape = plan->shape, .path = qp_path_from_spec(spec)};
    return queues_create(probe, device, scratch_offset(plan) + LINE_BYTES, plan->region_access,
                         spec->events, &end->queues);
}

struct end_address end_address_of(const struct cm_link *link, const struct end *end)
{
    const struct plan *plan = &end->plan;
    struct end_address address = {.port = port_address_of(link->device),
                                  .qps = queues_addresses(link->probe, link->device, &end->queues),
                                  .listener = link->address,
                                  .credits = plan->credits};

    if (plan->shape.access) {
        address.target =
            (uintptr_t)(plan->verb->fetches ? end_source(end, 0, 0) : end_sink(end, 0, 0));
        address.scratch = (uintptr_t)end_scratch(end);
        address.rkey = end->queues.region.mr->rkey;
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

int end_connect(struct probe *probe, const struct device *device, struct end *end,
                const struct end_address *peer)
{
    const struct plan *plan = &end->plan;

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

    const int status = queues_connect(probe, device, &end->queues, &peer->port, &peer->qps);
    if (status == 0 && plan->shape.datagram && plan->size_bytes > end->queues.qps->mtu_bytes)
        return PROBE_UNSUPPORTED(probe, "a datagram holds at most the path's MTU, %u bytes",
                                 end->queues.qps->mtu_bytes);
    return status;
}

static void build(const struct end *end, uint32_t lane, enum ibv_wr_opcode opcode,
                  const uint8_t *local, uint32_t bytes, uint64_t remote, struct request *request)
{
    const bool pushes = opcode == IBV_WR_SEND || opcode == IBV_WR_RDMA_WRITE;

    request->sge = region_sge(&end->queues.region, local, bytes);
    request->wr = work_request(opcode, &request->sge, remote, end->peer.rkey);
    if (pushes && bytes <= end->queues.qps[lane].inline_bytes)
        request->wr.send_flags = IBV_SEND_INLINE;
}

void end_build_message(const struct end *end, uint32_t lane, uint64_t turn, struct request *request)
{
    const struct plan *plan = &end->plan;

    build(end, lane, plan->verb->opcode,
          plan->verb->fetches ? end_sink(end, lane, turn) : end_source(end, lane, turn),
          plan->size_bytes, end->peer.target + slot_offset(plan, plan->slots, lane, turn), request);
    if (plan->shape.datagram) {
        request->wr.wr.ud.ah = end->queues.qps[lane].ah;
        request->wr.wr.ud.remote_qpn = end->queues.qps[lane].peer_number;
        request->wr.wr.ud.remote_qkey = SHARED_QKEY;
    }
}

void end_build_trailer(const struct end *end, uint32_t lane, struct request *request)
{
    build(end, lane, end->plan.trailer == TRAILER_CONFIRM ? IBV_WR_RDMA_READ : IBV_WR_SEND,
          end_scratch(end), 1, end->peer.scratch, request);
}
