#include "perf/probe/mesh/carrier.h"

#include "core/base/wire.h"
#include "perf/probe/rdma/queues.h"

#include <endian.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#define CACHE_LINE_BYTES ((size_t)64)
#define SEND_SLOTS 64U
#define RECEIVE_SLOTS 1024U /* what comes while this process waits for a CPU must find room */
#define RECEIVE_BYTES (512U << 10)
#define NEGLIGIBLE_WAIT_NS (5 * NS_PER_US)
#define SOFT_ROCE_VENDOR 0xffffff
#define OTHER_TEST "use send_lat, with --sample on many hosts"

struct send_slot {
    struct mesh_route *route; /* NULL while it is free */
    uint64_t memo;
};

struct ud {
    struct device *device;
    struct queues queues;
    struct qp qps[MESH_FLOWS]; /* the first also receives */
    struct send_slot sends[SEND_SLOTS];
    size_t slot_bytes;

    /* Without time stamps: how long this thread has waited for a CPU, when it last found nothing.
     */
    int schedstat_fd;
    uint64_t waited_ns;
    bool just_woke;
};

static uint8_t *slot_start(const struct ud *ud, uint64_t slot)
{
    return ud->queues.region.buffer.bytes + slot * ud->slot_bytes;
}

static int post_receive(struct probe *probe, const struct ud *ud, uint64_t slot)
{
    struct ibv_sge room =
        region_sge(&ud->queues.region, slot_start(ud, slot), (uint32_t)ud->slot_bytes);
    struct ibv_recv_wr request = {.wr_id = slot, .sg_list = &room, .num_sge = 1};
    const int code = qp_post_receive(ud->qps, &request);

    return code ? probe_fail_call(probe, STAGE_RUN, code, "cannot post a receive") : 0;
}

static int check_support(struct probe *probe, const struct carrier *carrier,
                         const struct device *device)
{
    const uint32_t mtu_bytes = mtu_to_bytes(device->port_attr.active_mtu);

    if (device->fabric == FABRIC_IWARP || device->quirks->lacks_datagrams)
        return PROBE_UNSUPPORTED(probe, "%s has no UD queue pairs: " OTHER_TEST,
                                 device_name(device));
    if (carrier->size_bytes > mtu_bytes)
        return PROBE_UNSUPPORTED(probe, "a datagram on %s holds at most %u bytes",
                                 device_name(device), mtu_bytes);
    return 0;
}

static int create_queues(struct probe *probe, const struct carrier *carrier, struct ud *ud)
{
    const struct ibv_device_attr *limits = &ud->device->limits;
    const uint32_t receives = MIN(MIN(RECEIVE_SLOTS, RECEIVE_BYTES / (uint32_t)ud->slot_bytes),
                                  (uint32_t)MIN(limits->max_qp_wr, limits->max_cqe / 4));

    for (uint32_t i = 0; i < carrier->flows; i++)
        ud->qps[i] = (struct qp){.shape = {.datagram = true,
                                           .send_depth = SEND_SLOTS,
                                           .receive_depth = i ? 1 : receives},
                                 .path = qp_path_from_spec(&probe->request->spec)};
    ud->queues = (struct queues){.cq.wants_stamps = true, .qps = ud->qps, .count = carrier->flows};
    int status = queues_create(probe, ud->device, (SEND_SLOTS + receives) * ud->slot_bytes,
                               IBV_ACCESS_LOCAL_WRITE, true, &ud->queues);
    for (uint32_t i = 0; status == 0 && i < receives; i++)
        status = post_receive(probe, ud, SEND_SLOTS + i);
    for (uint32_t i = 0; status == 0 && i < carrier->flows; i++)
        status = qp_start_unconnected(probe, ud->device, &ud->qps[i]);
    return status;
}

/* As rxe_qp_init_req() has it: only a connected queue pair takes its port from the flow label. */
static uint16_t soft_roce_source_port(uint32_t qp_number)
{
    return (uint16_t)(0xc000U + (qp_number * 0x61c88647U >> 18));
}

static int ud_open(struct probe *probe, struct carrier *carrier)
{
    struct ud *ud = carrier->state = ARENA_NEW(&probe->arena, struct ud);

    ud->schedstat_fd = -1;
    ud->slot_bytes = roundup((size_t)UD_HEADER_BYTES + carrier->size_bytes, CACHE_LINE_BYTES);
    int status = device_open(probe, false, &ud->device);
    if (status == 0)
        status = check_support(probe, carrier, ud->device);
    if (status == 0)
        status = create_queues(probe, carrier, ud);
    if (status < 0)
        return status;

    const struct cq *cq = &ud->queues.cq;
    const struct port_address port = port_address_of(ud->device);
    carrier->address.peer = (struct mesh_peer){
        .number = ud->qps->pair->qp_num, .lid = port.lid, .global = port.needs_global_header};
    memcpy(carrier->address.peer.gid.bytes, ud->device->gid.raw, sizeof(struct gid));
    carrier->resolves_slowly = port.fabric == FABRIC_ROCE;
    if (port.fabric == FABRIC_ROCE)
        carrier->address.neighbours = neighbour_room_of(&probe->request->local);
    for (uint32_t i = 0; ud->device->limits.vendor_id == SOFT_ROCE_VENDOR && i < carrier->flows;
         i++)
        *LIST_ADD(&probe->arena, &carrier->address.source_ports) =
            soft_roce_source_port(ud->qps[i].pair->qp_num);
    carrier->fds[0] = cq->channel->fd;
    carrier->fds[1] = ud->device->context->async_fd;
    if (cq->stamped) {
        carrier->times_departures = carrier->address.stamped = true;
        carrier->ticks_khz = cq->ticks_khz;
        carrier->ticks_mask = cq->ticks_mask;
    }
    return 0;
}

static void ud_close(struct probe *probe, struct carrier *carrier)
{
    struct ud *ud = carrier->state;

    descriptor_close(&ud->schedstat_fd);
    if (ud->device)
        queues_destroy(probe, ud->device, &ud->queues);
    device_release(probe);
}

static int ud_resolve(const struct carrier *carrier, struct mesh_route *route)
{
    const struct ud *ud = carrier->state;
    struct qp_path path = ud->qps->path;
    uint64_t halves[2];

    memcpy(halves, route->peer.gid.bytes, sizeof(halves));
    path.flow_label = route->label;
    const struct port_address peer = {.lid = route->peer.lid,
                                      .gid_prefix = be64toh(halves[0]),
                                      .gid_interface = be64toh(halves[1]),
                                      .needs_global_header = route->peer.global};
    struct ibv_ah_attr attr = qp_route_to(ud->device, &path, &peer);

    errno = 0;
    route->handle = ud->device->verbs->create_ah(ud->device->pd, &attr);
    return route->handle ? 0 : errno ?: EIO;
}

static void ud_release(const struct carrier *carrier, struct mesh_route *route)
{
    const struct ud *ud = carrier->state;

    ud->device->verbs->destroy_ah(route->handle);
}

static int ud_send(struct carrier *carrier, struct mesh_route *route,
                   const struct datagram *datagram, uint64_t memo)
{
    struct ud *ud = carrier->state;
    uint64_t slot = 0;

    while (slot < SEND_SLOTS && ud->sends[slot].route)
        slot++;
    if (slot == SEND_SLOTS)
        return EAGAIN;

    uint8_t *start = memcpy(slot_start(ud, slot), datagram, sizeof(*datagram));
    struct ibv_sge data = region_sge(&ud->queues.region, start, carrier->size_bytes);
    struct ibv_send_wr request = {.wr_id = slot,
                                  .sg_list = &data,
                                  .num_sge = 1,
                                  .opcode = IBV_WR_SEND,
                                  .send_flags = IBV_SEND_SIGNALED,
                                  .wr.ud = {route->handle, route->peer.number, SHARED_QKEY}};
    const int code = qp_post(&ud->qps[route->label % carrier->flows], &request);

    if (code == 0) {
        ud->sends[slot] = (struct send_slot){route, memo};
        route->sends++;
    }
    return abs(code);
}

/* The second figure of schedstat; 0 on a kernel that keeps none. */
static uint64_t cpu_waited_ns(struct ud *ud)
{
    char text[64] = "";

    if (ud->schedstat_fd == -1)
        ud->schedstat_fd = open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);
    if (ud->schedstat_fd < 0 || pread(ud->schedstat_fd, text, sizeof(text) - 1, 0) < 0) {
        descriptor_close(&ud->schedstat_fd);
        ud->schedstat_fd = -2;
    }
    return strtoull(strchrnul(text, ' '), NULL, 10);
}

/*
 * The datagram that woke this thread came before the thread began to wait for a CPU. Any other may
 * have come at any time during that wait, so a long one leaves it untimed.
 */
static uint64_t guess_arrival_ns(struct ud *ud)
{
    const uint64_t now_ns = clock_now_ns();
    const uint64_t wait_ns = cpu_waited_ns(ud) - ud->waited_ns;

    if (ud->just_woke)
        return now_ns - MIN(wait_ns, now_ns);
    return wait_ns <= NEGLIGIBLE_WAIT_NS ? now_ns : 0;
}

static int next_completion(struct probe *probe, struct ud *ud, struct ibv_wc *completion,
                           uint64_t *ticks)
{
    struct cq *cq = &ud->queues.cq;
    int count = cq_poll_one(cq, completion, ticks);

    if (count == 0 && !cq->stamped)
        ud->waited_ns = cpu_waited_ns(ud);
    if (count == 0 && !cq->armed) {
        const int status = cq_arm(probe, cq);

        if (status < 0)
            return status;
        count = cq_poll_one(cq, completion, ticks);
    }
    /* EFA reports a peer that is gone this way, and carries on. */
    const bool only_lost = count > 0 && completion->wr_id < SEND_SLOTS &&
                           ud->device->fabric == FABRIC_EFA &&
                           completion->status != IBV_WC_WR_FLUSH_ERR;
    if (count < 0 || (count > 0 && completion->status != IBV_WC_SUCCESS && !only_lost))
        return cq_fail(probe, ud->device, cq, completion, count, "a datagram");
    return count;
}

static int ud_receive(struct probe *probe, struct carrier *carrier, struct passage *passage)
{
    struct ud *ud = carrier->state;
    struct ibv_wc completion;

    for (*passage = (struct passage){0};; ud->just_woke = false) {
        const int count = next_completion(probe, ud, &completion, &passage->ticks);

        if (count <= 0) {
            ud->just_woke = false;
            return count;
        }
        if (completion.wr_id >= SEND_SLOTS)
            break;

        struct send_slot *slot = &ud->sends[completion.wr_id];
        slot->route->sends--;
        slot->route = NULL;
        if (carrier->times_departures) {
            passage->departed = true;
            passage->memo = slot->memo;
            memcpy(&passage->datagram, slot_start(ud, completion.wr_id), sizeof(struct datagram));
            return 1;
        }
    }
    if (!carrier->times_departures)
        passage->ticks = guess_arrival_ns(ud);
    ud->just_woke = false;
    if (completion.byte_len >= UD_HEADER_BYTES + sizeof(struct datagram))
        memcpy(&passage->datagram, slot_start(ud, completion.wr_id) + UD_HEADER_BYTES,
               sizeof(struct datagram));
    return post_receive(probe, ud, completion.wr_id) ?: 1;
}

static int ud_woke(struct probe *probe, struct carrier *carrier, const struct pollfd *fds)
{
    struct ud *ud = carrier->state;

    ud->just_woke = fds[0].revents != 0;
    if (fds[0].revents)
        cq_take_event(ud->device, &ud->queues.cq);
    return fds[1].revents ? device_check_events(probe, ud->device) : 0;
}

const struct carrier_ops ud_carrier = {ud_open, ud_close,   ud_resolve, ud_release,
                                       ud_send, ud_receive, ud_woke};
