/* What one end of a test holds: queue pairs that share a region and a completion queue. */
#ifndef PERF_PROBE_RDMA_QUEUES_H
#define PERF_PROBE_RDMA_QUEUES_H

#include "perf/probe/buffer.h"
#include "perf/probe/rdma/qp.h"

struct verb_traits {
    const char *noun;
    enum ibv_wr_opcode opcode;
    uint64_t wr_operation;
    unsigned int target_access;
    bool fetches; /* the data comes back to the end that asks */
};

extern const struct verb_traits verb_traits[VERB_COUNT];

/* A test buffer, registered with the device. */
struct region {
    struct buffer buffer;
    struct ibv_mr *mr;
    bool relaxed_ordering; /* asked for and not refused; a device may still ignore it */
};

/*
 * `access` is of enum ibv_access_flags. Local write is added where remote access needs it, and
 * IBV_ACCESS_RELAXED_ORDERING is dropped where it is not offered.
 */
int region_create(struct probe *probe, const struct device *device, size_t bytes,
                  unsigned int access, struct region *region);
void region_destroy(const struct device *device, struct region *region); /* or a zeroed one */

/* What the buffer that an RDMA read lands in needs. */
unsigned int region_read_landing_access(const struct device *device);

static inline struct ibv_sge region_sge(const struct region *region, const uint8_t *start,
                                        uint32_t bytes)
{
    return (struct ibv_sge){.addr = (uintptr_t)start, .length = bytes, .lkey = region->mr->lkey};
}

struct cq {
    struct ibv_cq *queue;
    struct ibv_comp_channel *channel; /* NULL without events; its `fd` does not block */
    bool armed;
    bool wants_stamps; /* set by the caller; where the adapter times completions, it gets: */
    struct ibv_cq_ex *stamped; /* the same queue, or NULL */
    uint64_t ticks_khz;
    uint64_t ticks_mask;
};

/* As ibv_poll_cq() for one, with its id, status and length. `ticks` is set if it is stamped. */
int cq_poll_one(const struct cq *cq, struct ibv_wc *completion, uint64_t *ticks);

/* After arming, poll once more before sleeping on the channel. */
int cq_arm(struct probe *probe, struct cq *cq);
void cq_take_event(const struct device *device, struct cq *cq);

/*
 * Fails at STAGE_RUN, for a poll that returned `count` < 0 or a failure among `completions`. It
 * reports the first that is not a flush, and drains the queue to find one. `what` is the subject
 * of the message: "RDMA write of 2 bytes".
 */
int cq_fail(struct probe *probe, const struct device *device, const struct cq *cq,
            const struct ibv_wc *completions, int count, const char *what);

struct queues {
    struct region region;
    struct cq cq;
    struct qp *qps;
    size_t count;
};

/*
 * The caller sets `qps`, each with its shape and path, and `count`. With RDMA CM the queue pairs
 * are left for cm_connect() to create, and have no addresses.
 */
int queues_create(struct probe *probe, const struct device *device, size_t region_bytes,
                  unsigned int region_access, bool events, struct queues *queues);
struct qp_address_list queues_addresses(struct probe *probe, const struct device *device,
                                        const struct queues *queues);

/* Each to the peer's of the same place. The caller has checked that the peer has no more. */
int queues_connect(struct probe *probe, const struct device *device, struct queues *queues,
                   const struct port_address *peer_port, const struct qp_address_list *peer);

/* However far they came. */
void queues_destroy(struct probe *probe, const struct device *device, struct queues *queues);

/* Unsignalled and unchained. A send ignores the remote address and key, and an atomic adds 1. */
struct ibv_send_wr work_request(enum ibv_wr_opcode opcode, struct ibv_sge *data,
                                uint64_t remote_address, uint32_t rkey);

#endif
