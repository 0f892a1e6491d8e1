/* From a spec and a device's limits to the queues, memory and access that one end needs. */
#ifndef PERF_PROBE_VERBS_PLAN_H
#define PERF_PROBE_VERBS_PLAN_H

#include "perf/probe/rdma/qp.h"

#define LINE_BYTES 128U  /* the longest cache line */
#define CHAIN_MOST 32U   /* requests in one post */
#define SIGNAL_EVERY 16U /* of a latency test's inline sends */

struct verb_traits {
    const char *noun;
    enum ibv_wr_opcode opcode;
    uint64_t wr_operation;
    unsigned int target_access;
    bool fetches; /* the data comes back to the end that asks */
};

/* What follows each message, or chain of them, on the same queue pair. */
enum trailer {
    TRAILER_NONE,
    TRAILER_NOTICE,  /* a one-byte send: the write before it has arrived whole */
    TRAILER_CONFIRM, /* a one-byte read: iWARP completes a send once TCP has taken it */
};

struct plan {
    const struct verb_traits *verb;
    uint32_t size_bytes;
    bool asks;     /* this end posts the test's verb */
    bool is_asked; /* its peer does */
    enum trailer trailer;
    bool consumes_receives; /* each message takes a receive at its target */

    uint32_t lanes;         /* queue pairs */
    uint32_t depth;         /* messages in flight on each */
    uint32_t credits;       /* receives for the peer's messages on each, */
    uint32_t control_slots; /* and room for the empty sends that hand them back */
    struct qp_shape shape;

    /* The region: every lane's source slots, their sink slots, then a scratch line. */
    size_t stride_bytes;
    uint32_t slots; /* that the messages of one lane take turns in */
    uint32_t source_slots;
    uint32_t sink_slots;
    unsigned int region_access;
};

/* Fails as unsupported where the device cannot do the test. */
int plan_make(struct probe *probe, const struct device *device, enum role role, struct plan *plan);

#endif
