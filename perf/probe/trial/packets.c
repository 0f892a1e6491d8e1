/*
 * Packet trials, from sockets and with no RDMA device. The requester repeats one IP packet
 * until it hears that it has arrived. What counts is the responder's own record, so a way back that
 * is broken costs time but is not taken for this direction's fault.
 */
#include "core/base/wire.h"
#include "core/model/uet_wire.h"
#include "perf/probe/step.h"
#include "perf/probe/trial/batch.h"

#include <endian.h>
#include <netinet/ip6.h>
#include <string.h>

#define REPEAT_NS (100 * NS_PER_MS)
#define MOST_READS 4096 /* at a time: real UET traffic reaches the same sockets */
#define UDP_HEADER_BYTES 8U

/*
 * Opens a trial's packet, and is all of the answer. Little-endian; the token is the receiver's.
 *
 * A running UET stack receives these packets too. It reads a packet's type from byte 0 after a UDP
 * header, and from byte 4 in protocol 253. It discards type 0, but some other types crash it.
 */
struct label {
    uint8_t zeros[8];
    uint64_t token;
    uint64_t lane;
};

_Static_assert(sizeof(struct ip6_hdr) + UDP_HEADER_BYTES + sizeof(struct label) <= PACKET_MIN_BYTES,
               "the smallest packet holds a label");

struct arrival {
    struct label label;
    uint8_t tos;
    bool reassembled;
};

static const struct ip_options {
    int level;
    int tos;
    int report_tos;
    int report_fragments;
    int mtu_discovery;
    int never_fragment; /* and ignore what the kernel has learnt of the path's MTU */
} ipv4_options = {IPPROTO_IP,      IP_TOS,          IP_RECVTOS,
                  IP_RECVFRAGSIZE, IP_MTU_DISCOVER, IP_PMTUDISC_PROBE},
  ipv6_options = {IPPROTO_IPV6,      IPV6_TCLASS,       IPV6_RECVTCLASS,
                  IPV6_RECVFRAGSIZE, IPV6_MTU_DISCOVER, IPV6_PMTUDISC_PROBE};

static const struct ip_options *options_of(const struct trial_batch *batch)
{
    return batch->packets.ipv4 ? &ipv4_options : &ipv6_options;
}

static bool set_option(const struct trial_batch *batch, int fd, int name, int value)
{
    return setsockopt(fd, options_of(batch)->level, name, &value, sizeof(value)) == 0;
}

static int fail_socket(struct probe *probe, int fd, uint16_t port)
{
    const int code = errno;
    const struct endpoint *local = &probe->request->local;

    descriptor_close(&fd);
    if (code == EADDRINUSE)
        return PROBE_UNSUPPORTED(probe, "another socket on %s holds UDP port %u", local->host,
                                 port);
    return probe_fail_call(probe, STAGE_PREPARE, code, "cannot make a socket on %s",
                           local->address);
}

/* For UDP, on the data address alone. */
static int open_socket(struct trial_batch *batch, uint16_t port)
{
    struct probe *probe = batch->probe;
    union socket_address local;
    const int status = socket_address_of(probe, &probe->request->local, port, &local);

    if (status < 0)
        return status;
    batch->packets.ipv4 = local.any.sa_family == AF_INET;

    const struct ip_options *options = options_of(batch);
    const int fd = socket(local.any.sa_family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || bind(fd, &local.any, sizeof(local)) != 0 ||
        !set_option(batch, fd, options->report_tos, 1) ||
        !set_option(batch, fd, options->mtu_discovery, options->never_fragment))
        return fail_socket(probe, fd, port);
    set_option(batch, fd, options->report_fragments, 1); /* since Linux 4.10 */
    return fd;
}

/* Once for all lanes. The socket stays in `*fd`, for trial_packets_close(). */
static int listen_at(struct trial_batch *batch, int *fd, uint16_t port)
{
    if (*fd >= 0)
        return 0;
    *fd = open_socket(batch, port);
    return *fd < 0 ? *fd : batch_watch(batch, *fd);
}

/* Also once for all lanes. A host's firewall does not stop UET, so it must not stop a trial. */
static int open_wire(struct trial_batch *batch)
{
    static const struct wire_mark type_0 = {0, {UET_ENTROPY_BYTES, UET_ENTROPY_BYTES}};
    struct packet_end *end = &batch->packets;

    if (end->sockets[CARRIER_UET_IP] >= 0)
        return 0;
    const int status = wire_socket_open(batch->probe, type_0, &end->wire);

    if (status == -EPERM)
        return PROBE_UNSUPPORTED(batch->probe, "%s: add --sudo", batch->probe->error.message);
    end->sockets[CARRIER_UET_IP] = end->wire.fd;
    return status < 0 ? status : batch_watch(batch, end->wire.fd);
}

/* One for each trial, so that each has a source port, and with it an ECMP path, of its own. */
static int open_sender(struct trial_batch *batch, struct lane *lane)
{
    const struct probe_request *request = batch->probe->request;
    const char *netdev = request->local.netdev;
    const int fd = open_socket(batch, 0);

    if (fd < 0)
        return fd;
    if (!set_option(batch, fd, options_of(batch)->tos, lane->trial.tos))
        return fail_socket(batch->probe, fd, 0);
    /* UET leaves by its netdev, whatever the routes prefer. Before Linux 5.7 only root may ask. */
    if (netdev && request->role != ROLE_LOOPBACK)
        setsockopt(fd, SOL_SOCKET, SO_BINDTODEVICE, netdev, (socklen_t)strlen(netdev));
    lane->packet_fd = fd;
    return 0;
}

static int prepare_lane(struct trial_batch *batch, struct lane *lane)
{
    struct packet_end *end = &batch->packets;
    const enum carrier carrier = lane->trial.carrier;
    int status = end->token ? 0 : probe_random(batch->probe, &end->token, sizeof(end->token));

    if (status == 0)
        status = listen_at(batch, &end->sockets[CARRIER_NONE], 0);
    if (status == 0 && carrier == CARRIER_UET_IP)
        return open_wire(batch);
    if (status == 0 && batch->responds)
        status = listen_at(batch, &end->sockets[carrier], UET_UDP_PORT);
    return status == 0 && batch->requests ? open_sender(batch, lane) : status;
}

void trial_packets_prepare(struct trial_batch *batch, struct trial_address *address)
{
    struct packet_end *end = &batch->packets;
    union socket_address bound = {0};
    socklen_t length = sizeof(bound);

    FOR_EACH (lane, &batch->lanes) {
        if (!lane_is_packet(lane))
            continue;
        if (prepare_lane(batch, lane) < 0)
            lane_settle(batch, lane, TRIAL_NOT_RUN);
        else
            address->packets.carriers |= 1U << lane->trial.carrier;
    }
    address->packets.token = end->token;
    if (end->sockets[CARRIER_NONE] >= 0 &&
        getsockname(end->sockets[CARRIER_NONE], &bound.any, &length) == 0)
        address->packets.answer_port = socket_address_port(&bound.any);
}

static struct label label_for(const struct trial_batch *batch, const struct lane *lane)
{
    return (struct label){.token = htole64(batch->peer.packets.token),
                          .lane = htole64(lane->index)};
}

/* 0, or a negative errno. */
static int send_to_peer(struct trial_batch *batch, int fd, uint16_t port, const struct lane *lane,
                        size_t payload_bytes)
{
    static const char padding[PACKET_MAX_BYTES];
    struct label label = label_for(batch, lane);
    union socket_address peer;
    struct iovec parts[] = {{&label, sizeof(label)},
                            {(void *)padding, payload_bytes - sizeof(label)}};
    const struct msghdr message = {.msg_name = &peer,
                                   .msg_namelen = sizeof(peer),
                                   .msg_iov = parts,
                                   .msg_iovlen = ARRAY_SIZE(parts)};
    const int status = socket_address_of(batch->probe, &batch->probe->request->peer, port, &peer);

    if (status < 0)
        return status;
    return sendmsg(fd, &message, 0) < 0 ? -errno : 0;
}

/* Until the next hop is known nothing is sent, and the trial waits as it does for a lost packet. */
static int send_on_wire(struct trial_batch *batch, const struct lane *lane, size_t payload_bytes)
{
    struct wire_socket *wire = &batch->packets.wire;
    const struct {
        struct label label;
        char padding[PACKET_MAX_BYTES];
    } payload = {.label = label_for(batch, lane)};

    if (wire_socket_aim(wire))
        return wire_socket_send(wire, lane->trial.tos, &payload, payload_bytes);
    wire_socket_knock(batch->probe, wire, batch->peer.packets.answer_port);
    return 0;
}

static void send_packet(struct trial_batch *batch, struct lane *lane)
{
    const uint32_t bytes =
        lane->trial.size_bytes - uet_ip_header_bytes(batch->packets.ipv4 ? IP_V4 : IP_V6);
    const int status =
        lane->trial.carrier == CARRIER_UET_IP
            ? send_on_wire(batch, lane, bytes)
            : send_to_peer(batch, lane->packet_fd, UET_UDP_PORT, lane, bytes - UDP_HEADER_BYTES);

    if (status == 0 || status == -EAGAIN || status == -ENOBUFS)
        return;
    probe_fail_call(batch->probe, STAGE_RUN, -status, "cannot send it");
    lane_settle(batch, lane, TRIAL_REJECTED);
}

static void give_up(struct trial_batch *batch, struct lane *lane)
{
    probe_set_error(batch->probe, STAGE_RUN, ETIMEDOUT, "none arrived in %u ms",
                    lane->trial.stall_ms);
    lane_settle(batch, lane, TRIAL_LOST);
}

void trial_packets_send(struct trial_batch *batch)
{
    const uint64_t now_ns = clock_now_ns();

    FOR_EACH (lane, &batch->lanes) {
        if (!lane_is_packet(lane) || lane->settled || now_ns < lane->repeat_ns)
            continue;
        lane->started_ns = lane->started_ns ? lane->started_ns : now_ns;
        lane->repeat_ns = now_ns + REPEAT_NS;
        if (!(batch->peer.packets.carriers & 1U << lane->trial.carrier)) {
            probe_set_error(batch->probe, STAGE_CONNECT, EOPNOTSUPP, "the peer is not listening");
            lane_settle(batch, lane, TRIAL_UNSUPPORTED);
        } else if (now_ns > lane->started_ns + lane->trial.stall_ms * NS_PER_MS) {
            give_up(batch, lane);
        } else {
            send_packet(batch, lane);
        }
    }
}

static void read_controls(const struct trial_batch *batch, struct msghdr *message,
                          struct arrival *arrival)
{
    const struct ip_options *options = options_of(batch);

    for (struct cmsghdr *each = CMSG_FIRSTHDR(message); each; each = CMSG_NXTHDR(message, each)) {
        int class = *CMSG_DATA(each); /* IPv4's is a byte, and IPv6's an int */

        if (each->cmsg_level != options->level)
            continue;
        if (each->cmsg_len == CMSG_LEN(sizeof(class)))
            memcpy(&class, CMSG_DATA(each), sizeof(class));
        if (each->cmsg_type == options->tos)
            arrival->tos = (uint8_t) class;
        arrival->reassembled |= each->cmsg_type == options->report_fragments;
    }
}

static bool receive_on_wire(const struct trial_batch *batch, struct arrival *arrival)
{
    struct wire_packet packet;

    if (!wire_socket_receive(&batch->packets.wire, &packet))
        return false;
    if (packet.payload_bytes >= sizeof(arrival->label) && !packet.outgoing) {
        memcpy(&arrival->label, packet.payload, sizeof(arrival->label));
        arrival->tos = packet.tos;
    }
    return true;
}

/* False when there is nothing more to read. A packet too short for a label gets none. */
static bool receive(const struct trial_batch *batch, enum carrier carrier, struct arrival *arrival)
{
    struct label label;
    _Alignas(struct cmsghdr) char controls[2 * CMSG_SPACE(sizeof(int))];
    struct iovec part = {&label, sizeof(label)};
    struct msghdr message = {.msg_iov = &part,
                             .msg_iovlen = 1,
                             .msg_control = controls,
                             .msg_controllen = sizeof(controls)};

    *arrival = (struct arrival){0};
    if (carrier == CARRIER_UET_IP)
        return receive_on_wire(batch, arrival);
    const ssize_t length = recvmsg(batch->packets.sockets[carrier], &message, 0);

    if (length < 0)
        return false;
    if (length == sizeof(label))
        arrival->label = label;
    read_controls(batch, &message, arrival);
    return true;
}

/* UET has no reassembly, so a packet that came in fragments has not arrived. */
static void take(struct trial_batch *batch, enum carrier carrier, const struct arrival *arrival)
{
    const uint64_t index = le64toh(arrival->label.lane);
    const bool answer = carrier == CARRIER_NONE;

    if (le64toh(arrival->label.token) != batch->packets.token || index >= batch->lanes.count ||
        arrival->reassembled)
        return;
    struct lane *lane = &batch->lanes.items[index];

    if (!lane_is_packet(lane) || (answer ? batch->responds : lane->trial.carrier != carrier))
        return;
    if (!lane->settled) {
        lane->result->tos = arrival->tos;
        lane_settle(batch, lane, TRIAL_PASSED);
    }
    if (!batch->requests)
        send_to_peer(batch, batch->packets.sockets[CARRIER_NONE], batch->peer.packets.answer_port,
                     lane, sizeof(struct label));
}

void trial_packets_receive(struct trial_batch *batch)
{
    struct arrival arrival;

    for (enum carrier carrier = CARRIER_NONE; carrier < CARRIER_COUNT; carrier++) {
        if (batch->packets.sockets[carrier] < 0)
            continue;
        for (size_t i = 0; i < MOST_READS && receive(batch, carrier, &arrival); i++)
            take(batch, carrier, &arrival);
    }
}

/* What came while this end was stalled is still in its sockets, and counts. */
void trial_packets_close(struct trial_batch *batch)
{
    trial_packets_receive(batch);
    FOR_EACH (lane, &batch->lanes) {
        if (lane_is_packet(lane) && !lane->settled)
            give_up(batch, lane);
        descriptor_close(&lane->packet_fd);
    }
    FOR_EACH_IN_ARRAY (fd, batch->packets.sockets)
        descriptor_close(fd);
}
