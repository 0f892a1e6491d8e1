/* A completion queue, its events, and what a failed completion means. */
#ifndef PERF_PROBE_RDMA_CQ_H
#define PERF_PROBE_RDMA_CQ_H

#include "perf/probe/rdma/device.h"

struct cq {
    struct ibv_cq *queue;
    struct ibv_comp_channel *channel; /* NULL without events; its `fd` does not block */
    bool armed;
};

/* `entries` must cover every request of every queue on it: a flush completes them all. */
int cq_create(struct probe *probe, const struct device *device, uint32_t entries, bool events,
              struct cq *cq);
void cq_destroy(const struct device *device, struct cq *cq); /* after its queue pairs */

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

#endif
