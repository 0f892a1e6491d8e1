/* One end of a verbs test: its memory and queue pairs. Loopback has two in one thread. */
#ifndef PERF_PROBE_VERBS_END_H
#define PERF_PROBE_VERBS_END_H

#include "perf/probe/rdma/cm.h"

#define CHAIN_MOST 32U   /* requests in one post */
#define SIGNAL_EVERY 16U /* of a latency test's inline sends */

/* What follows each message, or chain of them, on the same queue pair. */
enum trailer {
    TRAILER_NONE,
    TRAILER_NOTICE,  /* a one-byte send: the write before it has arrived whole */
    TRAILER_CONFIRM, /* a one-byte read: iWARP completes a send once TCP has taken it */
};

/* The queues, memory and access that one end needs. */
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

struct end_address {
    struct port_address port;
    struct qp_address_list qps; /* empty with RDMA CM, */
    struct invitation listener; /* which has this at the responder */
    uint64_t target;            /* the first slot that the test's verb may aim at */
    uint64_t scratch;
    uint32_t rkey;
    uint32_t credits;
};

extern const struct codec end_address_codec;

struct end {
    enum role role; /* never ROLE_LOOPBACK */
    struct plan plan;
    struct queues queues; /* a queue pair for each lane */
    struct end_address peer;
};

int end_create(struct probe *probe, const struct device *device, enum role role, struct end *end);

struct end_address end_address_of(const struct cm_link *link, const struct end *end);

/* Checks the peer's address and keeps it; without RDMA CM, connects every queue pair. */
int end_connect(struct probe *probe, const struct device *device, struct end *end,
                const struct end_address *peer);

uint8_t *end_source(const struct end *end, uint32_t lane, uint64_t turn);
uint8_t *end_sink(const struct end *end, uint32_t lane, uint64_t turn);
uint8_t *end_scratch(const struct end *end);

/* A request, unsignalled and unchained, with the one SGE that it points to. */
struct request {
    struct ibv_send_wr wr;
    struct ibv_sge sge;
};

/* The test's verb, between the slots whose turn it is. */
void end_build_message(const struct end *end, uint32_t lane, uint64_t turn,
                       struct request *request);
void end_build_trailer(const struct end *end, uint32_t lane, struct request *request);

#endif
