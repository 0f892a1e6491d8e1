/*
 * A queue pair. Fill in `shape` and `path`, then either qp_create(), swap addresses and
 * qp_connect(), or, where device->cm is set, hand it to cm_connect(). Post receives before the
 * `connect` step returns: no peer sends before then.
 */
#ifndef PERF_PROBE_RDMA_QP_H
#define PERF_PROBE_RDMA_QP_H

#include "perf/probe/rdma/device.h"

#define UD_HEADER_BYTES 40U     /* in front of every received datagram */
#define SHARED_QKEY 0x75657464U /* the top bit is for privileged keys */
#define RETRY_MOST_FINITE 6     /* 7 can mean for ever */
#define READS_MOST 128          /* the field has 8 bits, and 255 is special to RDMA CM */

struct qp_shape {
    bool datagram; /* UD; otherwise RC */
    struct ibv_cq *cq;
    uint32_t send_depth;
    uint32_t receive_depth;
    bool want_inline;
    unsigned int access;    /* the IBV_ACCESS_REMOTE_* flags that the peer is granted */
    uint64_t wr_operations; /* IBV_QP_EX_WITH_* flags for ibv_wr_*(); 0 for ibv_post_send() */
};

/* RDMA CM takes only the class, timeout and retries from here. */
struct qp_path {
    uint32_t mtu_bytes; /* at most; 0 for the smaller of the two ports' */
    uint32_t flow_label;
    uint8_t tos;
    uint8_t sl;
    uint8_t timeout; /* 4.096 us times 2 to this power */
    uint8_t retry;
};

struct qp {
    struct qp_shape shape;
    struct qp_path path;

    struct ibv_qp *pair;
    struct ibv_qp_ex *extended;
    bool posts_singly;
    struct ibv_ah *ah;     /* of a datagram's peer, */
    uint32_t peer_number;  /* and its queue pair */
    struct rdma_cm_id *id; /* with RDMA CM */
    uint32_t psn;
    uint32_t inline_bytes; /* granted */
    uint32_t mtu_bytes;    /* once connected; 0 on iWARP */
};

/* What a peer needs to know of a port, and of each queue pair on it. */
struct port_address {
    enum fabric fabric;
    uint16_t lid;
    uint64_t gid_prefix;
    uint64_t gid_interface;
    uint32_t mtu_bytes;
    bool needs_global_header;
    uint8_t reads_served; /* RDMA reads and atomics at once */
};

struct qp_address {
    uint32_t number;
    uint32_t psn;
};

struct qp_address_list LIST_OF(struct qp_address);

extern const struct codec port_address_codec, qp_address_codec, qp_address_list_codec;

static inline uint32_t mtu_to_bytes(enum ibv_mtu mtu)
{
    return 128U << mtu;
}

struct port_address port_address_of(const struct device *device);

/* The spec's settings, and defaults for the rest. */
struct qp_path qp_path_from_spec(const struct test_spec *spec);

/* How many reads this end may have outstanding at a peer that serves so many. */
uint8_t qp_reads_issued(const struct device *device, uint8_t peer_serves);

int qp_create(struct probe *probe, const struct device *device, struct qp *qp);

/* To RTS. The peer's addresses are checked here. */
int qp_connect(struct probe *probe, const struct device *device, struct qp *qp,
               const struct port_address *peer_port, const struct qp_address *peer);

/* To RTS, for datagrams whose address handles the caller makes, from qp_route_to(). */
int qp_start_unconnected(struct probe *probe, const struct device *device, const struct qp *qp);
struct ibv_ah_attr qp_route_to(const struct device *device, const struct qp_path *path,
                               const struct port_address *peer);

void qp_destroy(const struct device *device, struct qp *qp); /* however far it came */

int qp_post_extended(const struct qp *qp, const struct ibv_send_wr *chain);

/* Posts a chain of requests, of at most one SGE each, in the shape's style. 0, or an errno. */
static inline int qp_post(const struct qp *qp, struct ibv_send_wr *chain)
{
    struct ibv_send_wr *refused;

    if (qp->extended)
        return qp_post_extended(qp, chain);
    return ibv_post_send(qp->pair, chain, &refused);
}

static inline int qp_post_receive(const struct qp *qp, struct ibv_recv_wr *chain)
{
    struct ibv_recv_wr *refused;

    return ibv_post_recv(qp->pair, chain, &refused);
}

#endif
