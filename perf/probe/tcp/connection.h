/* TCP connections between the request's two data addresses. No socket here blocks. */
#ifndef PERF_PROBE_TCP_CONNECTION_H
#define PERF_PROBE_TCP_CONNECTION_H

#include "perf/probe/probe.h"

/* A listener. A connection that does not begin with its token is dropped. */
struct tcp_address {
    uint16_t port;
    uint64_t token;
};

extern const struct codec tcp_address_codec;

/* Each returns a descriptor, or a negative errno. The spec gives the class and the deadline. */
int tcp_bound_socket(struct probe *probe, enum stage stage);
int tcp_listen(struct probe *probe, struct tcp_address *address);
int tcp_dial(struct probe *probe, const struct tcp_address *peer);

/* Waits for the one connection that has the token. Close the listener straight after. */
int tcp_admit(struct probe *probe, int listener, const struct tcp_address *address);

#endif
