/* An endpoint's data address, as sockets and RDMA CM take it. */
#ifndef PERF_PROBE_SOCKET_ADDRESS_H
#define PERF_PROBE_SOCKET_ADDRESS_H

#include "perf/probe/probe.h"

#include <netinet/in.h>

union socket_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

/* How to reach a TCP or RDMA CM listener. It turns away a caller that lacks the token. */
struct invitation {
    uint16_t port;
    uint64_t token;
};

extern const struct codec invitation_codec;

/* An endpoint with no address is unsupported. A link-local one is scoped to the local netdev. */
int socket_address_of(struct probe *probe, const struct endpoint *endpoint, uint16_t port,
                      union socket_address *address);

/* Whether the routes would reach the peer from another address than the local endpoint's. */
bool socket_route_has_other_source(struct probe *probe);

uint16_t socket_address_port(const struct sockaddr *address);

/*
 * RDMA leaves by its own netdev whatever the routing rules say, and a socket must do the same if it
 * is to speak for that network. An address on lo or on a dummy netdev is reached through others.
 * Before Linux 5.7 this takes CAP_NET_RAW; without it, the routes decide. `netdev` may be NULL.
 */
void socket_keep_to_netdev(int fd, const char *netdev);

/* False, with errno set, where the class that was given is refused. */
bool socket_set_class(int fd, int family, const struct setting *tos);

#endif
