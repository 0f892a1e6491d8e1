#include "perf/probe/mesh/carrier.h"

#include "core/base/wire.h"
#include "perf/probe/socket_address.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#define MOST_BYTES 65507
#define BUFFER_BYTES (4 << 20) /* the kernel grants less; what waits for ARP is charged to it */

struct udp {
    int fds[MESH_FLOWS]; /* the first also receives */
    union socket_address local;
    uint8_t *message;
};

static int open_socket(struct probe *probe, struct udp *udp, int *fd)
{
    const struct probe_request *request = probe->request;
    const int on = 1;
    const int room = BUFFER_BYTES;

    *fd = socket(udp->local.any.sa_family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (*fd >= 0)
        socket_keep_to_netdev(*fd, request->local.netdev);
    if (*fd < 0 || !socket_set_class(*fd, udp->local.any.sa_family, &request->spec.path.tos) ||
        setsockopt(*fd, SOL_SOCKET, SO_TIMESTAMPNS, &on, sizeof(on)) != 0 ||
        setsockopt(*fd, SOL_SOCKET, SO_RCVBUF, &room, sizeof(room)) != 0 ||
        setsockopt(*fd, SOL_SOCKET, SO_SNDBUF, &room, sizeof(room)) != 0 ||
        bind(*fd, &udp->local.any, sizeof(udp->local)) != 0)
        return probe_fail_call(probe, STAGE_PREPARE, errno, "cannot bind a UDP socket to %s",
                               request->local.address);
    return 0;
}

static int udp_open(struct probe *probe, struct carrier *carrier)
{
    struct udp *udp = carrier->state = ARENA_NEW(&probe->arena, struct udp);
    struct mesh_peer *own = &carrier->address.peer;
    union socket_address bound = {0};
    socklen_t length = sizeof(bound);

    FOR_EACH_IN_ARRAY (fd, udp->fds)
        *fd = -1;
    if (carrier->size_bytes > MOST_BYTES)
        return PROBE_UNSUPPORTED(probe, "a UDP datagram holds at most %d bytes", MOST_BYTES);
    int status = socket_address_of(probe, &probe->request->local, 0, &udp->local);
    for (uint32_t i = 0; status == 0 && i < carrier->flows; i++)
        status = open_socket(probe, udp, &udp->fds[i]);
    if (status < 0)
        return status;
    for (uint32_t i = 0; i < carrier->flows; i++) {
        if (getsockname(udp->fds[i], &bound.any, &length) != 0)
            return probe_fail_call(probe, STAGE_PREPARE, errno, "cannot read a UDP socket's port");
        *LIST_ADD(&probe->arena, &carrier->address.source_ports) = socket_address_port(&bound.any);
    }
    udp->message = arena_alloc(&probe->arena, carrier->size_bytes);
    own->number = carrier->address.source_ports.items[0];
    if (bound.any.sa_family == AF_INET) {
        own->gid.bytes[10] = own->gid.bytes[11] = 0xff;
        memcpy(own->gid.bytes + 12, &bound.v4.sin_addr, sizeof(bound.v4.sin_addr));
    } else {
        memcpy(own->gid.bytes, &bound.v6.sin6_addr, sizeof(own->gid));
    }
    carrier->address.stamped = true;
    carrier->address.neighbours = neighbour_room_of(&probe->request->local);
    carrier->fds[0] = udp->fds[0];
    carrier->clock = CLOCK_REALTIME; /* as the kernel's stamps are */
    return 0;
}

static void udp_close(struct probe *probe, struct carrier *carrier)
{
    struct udp *udp = carrier->state;

    (void)probe;
    FOR_EACH_IN_ARRAY (fd, udp->fds)
        descriptor_close(fd);
}

static int udp_send(struct carrier *carrier, struct mesh_route *route,
                    const struct datagram *datagram, uint64_t memo)
{
    const struct udp *udp = carrier->state;
    const struct ip_address ip = gid_address(&route->peer.gid);
    union socket_address to = udp->local;

    (void)memo;
    if ((ip.family == IP_V4) != (to.any.sa_family == AF_INET))
        return EAFNOSUPPORT;
    if (ip.family == IP_V4) {
        to.v4.sin_port = htons((uint16_t)route->peer.number);
        memcpy(&to.v4.sin_addr, ip.bytes, sizeof(to.v4.sin_addr));
    } else {
        to.v6.sin6_port = htons((uint16_t)route->peer.number);
        memcpy(&to.v6.sin6_addr, ip.bytes, sizeof(to.v6.sin6_addr));
    }
    memcpy(udp->message, datagram, sizeof(*datagram));
    return sendto(udp->fds[route->label % carrier->flows], udp->message, carrier->size_bytes, 0,
                  &to.any, sizeof(to)) < 0
               ? errno
               : 0;
}

static int udp_receive(struct probe *probe, struct carrier *carrier, struct passage *passage)
{
    union {
        struct cmsghdr header;
        char room[CMSG_SPACE(sizeof(struct timespec))];
    } control = {0};
    struct iovec start = {&passage->datagram, sizeof(passage->datagram)};
    struct msghdr message = {.msg_iov = &start,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof(control)};
    struct timespec stamp = {0};

    *passage = (struct passage){0};
    const ssize_t length = recvmsg(carrier->fds[0], &message, 0);
    if (length < 0)
        return errno == EAGAIN || errno == EINTR
                   ? 0
                   : probe_fail_call(probe, STAGE_RUN, errno, "cannot receive on a UDP socket");
    if (length < (ssize_t)sizeof(passage->datagram))
        passage->datagram = (struct datagram){0};
    if (CMSG_FIRSTHDR(&message))
        memcpy(&stamp, control.room + CMSG_LEN(0), sizeof(stamp));
    passage->ticks = (uint64_t)stamp.tv_sec * NS_PER_S + (uint64_t)stamp.tv_nsec;
    return 1;
}

const struct carrier_ops udp_carrier = {
    .open = udp_open, .close = udp_close, .send = udp_send, .receive = udp_receive};
