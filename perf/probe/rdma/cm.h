/* Connecting queue pairs by RDMA CM, for a device whose `cm` is set. */
#ifndef PERF_PROBE_RDMA_CM_H
#define PERF_PROBE_RDMA_CM_H

#include "perf/probe/rdma/qp.h"

/* A listener. A request without its token is rejected. */
struct cm_address {
    uint16_t port;
    uint64_t token;
};

extern const struct codec cm_address_codec;

struct cm_link {
    struct rdma_event_channel *channel;
    struct rdma_cm_id *listener;
    struct cm_address address;
};

/* The Nth queue pair that one end dials meets the Nth that the other accepts. */
struct cm_plan {
    struct qp *dialled; /* the requester's: on iWARP the end that dials must send first */
    size_t dialled_count;
    struct cm_address peer;
    uint8_t peer_reads_served; /* from its port_address */
    struct qp *accepted;       /* loopback has both */
    size_t accepted_count;
};

/* In `prepare`, at the end that accepts: listens on the local address, on a free port. */
int cm_listen(struct probe *probe, const struct device *device, const struct qp_path *path,
              struct cm_link *link);

/* Creates the queue pairs from their `shape` and `path`, connects all, and ends the listener. */
int cm_connect(struct probe *probe, const struct device *device, struct cm_link *link,
               const struct cm_plan *plan);

void cm_close(const struct device *device, struct cm_link *link); /* after qp_destroy() */

#endif
