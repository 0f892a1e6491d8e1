/* The routers that some failing and some passing flows between two ports cross, each way. */
#ifndef CORE_REPORT_PATH_TRACE_H
#define CORE_REPORT_PATH_TRACE_H

#include "core/model/endpoint.h"
#include "core/model/volley.h"

#define ROCE_UDP_PORT 4791
#define TRACE_MOST_ROUTERS 8
#define TRACE_MOST_FLOWS 52

/*
 * What one flow's packets drew at one TTL. A rate limit cuts off the end of a train, so only a gap
 * before an answer counts as a loss, and a silence only where a later train was still answered.
 */
struct router_hop {
    const char *address; /* NULL while there was no answer */
    bool unreachable;
    bool varies;
    uint16_t samples;  /* answers to trains of several packets */
    uint16_t gaps;     /* of those, the ones whose packet followed one that got no answer */
    uint16_t silences; /* trains */
};

struct flow_route {
    uint16_t source_port;
    uint16_t destination_port;
    struct LIST_OF(struct router_hop) hops; /* from TTL 1 */
};

struct traced_flow {
    uint32_t label;
    bool failed; /* in either direction, or both */
    bool unsent; /* it could not be traced */
    struct flow_route ways[WAY_COUNT];
};

enum trace_obstacle {
    OBSTACLE_NONE,
    OBSTACLE_PORTS_UNKNOWN, /* an adapter does not take its source port from the flow label */
    OBSTACLE_ERROR,
    OBSTACLE_COUNT
};

struct path_trace {
    struct endpoint from;
    struct endpoint to;
    uint8_t tos;
    bool routed;                              /* by the routes of `from` */
    struct LIST_OF(struct traced_flow) flows; /* the failing ones first */
    enum trace_obstacle obstacle;
    const char *reason;   /* for the obstacle: the adapter, or the error */
    uint8_t routers;      /* the farthest that answered */
    bool peer_follows;    /* the peer itself answered at the next TTL, so there are no more */
    uint8_t scoutings;    /* volleys that counted the routers */
    uint8_t volleys;      /* after those */
    uint8_t idle_volleys; /* the last ones, which brought nothing new */
};

extern const struct codec path_trace_codec, path_trace_pointer_codec;

static inline const struct endpoint *trace_sender(const struct path_trace *trace, enum way way)
{
    return way == WAY_OUT ? &trace->from : &trace->to;
}

static inline enum way way_reversed(enum way way)
{
    return way == WAY_OUT ? WAY_BACK : WAY_OUT;
}

/* An empty one for a TTL that was not tried. */
const struct router_hop *flow_hop(const struct traced_flow *flow, enum way way, unsigned int ttl);

#endif
