/*
 * IP protocol 253 between a probe's two addresses, sent and received as UET's stacks do it: on the
 * netdev itself, where neither the host's firewall nor its choice of route has a say.
 */
#ifndef PERF_PROBE_UET_WIRE_SOCKET_H
#define PERF_PROBE_UET_WIRE_SOCKET_H

#include "core/model/address.h"
#include "perf/probe/probe.h"

#include <linux/if_packet.h>

#define WIRE_KEPT_BYTES 256U /* of a packet that is received */

/*
 * A running job's packets pass the same socket by the million, so the kernel picks ours: those with
 * these 16 bits at either offset in the IP payload.
 */
struct wire_mark {
    uint16_t value;
    uint8_t offsets[2];
};

struct wire_socket {
    int fd;
    uint32_t mtu_bytes;
    struct ip_address own;
    struct ip_address peer;
    struct sockaddr_ll next_hop;
    bool aimed; /* the next hop's MAC address is known, or none is needed */
};

struct wire_packet {
    bool outgoing;
    uint8_t tos;
    uint32_t ip_bytes;
    const uint8_t *payload; /* NULL for a fragment, or a packet of other addresses */
    size_t payload_bytes;   /* as many as were kept */
    uint8_t kept[WIRE_KEPT_BYTES];
};

/*
 * Fails with -EPERM where it lacks the privilege. `fd` is -1 after a failure; `mtu_bytes` may be
 * known all the same.
 */
int wire_socket_open(struct probe *probe, struct wire_mark mark, struct wire_socket *wire);

/*
 * Sends an empty datagram to the peer's UDP port by way of the kernel, which then resolves the next
 * hop. 0, or a negative errno.
 */
int wire_socket_knock(struct probe *probe, const struct wire_socket *wire, uint16_t port);

/* Whether the kernel knows the next hop by now. */
bool wire_socket_aim(struct wire_socket *wire);

/* One packet that may not be fragmented. 0, also where a full queue drops it; or a negative errno.
 */
int wire_socket_send(const struct wire_socket *wire, uint8_t tos, const void *payload,
                     size_t bytes);

/* False when there is nothing more to read. */
bool wire_socket_receive(const struct wire_socket *wire, struct wire_packet *packet);

/* Whether packets went unread for want of room. */
bool wire_socket_overflowed(const struct wire_socket *wire);

#endif
