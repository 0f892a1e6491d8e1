/*
 * What an agent is asked to send when a path is traced, and what came back. A train is a few UDP
 * packets that leave back to back with one TTL. Nothing else about them varies, so switches hash
 * them as they do the flow whose ports they have.
 */
#ifndef CORE_MODEL_VOLLEY_H
#define CORE_MODEL_VOLLEY_H

#include "core/base/codec.h"

#define TRACE_PROBE "trace"
#define TRAIN_MOST_PACKETS 8
#define VOLLEY_MOST_TRAINS 1024
#define VOLLEY_LONGEST_REST_MS 2000

/* From a flow's requester to its responder, and back. Each end traces its own. */
enum way {
    WAY_OUT,
    WAY_BACK,
    WAY_COUNT
};

struct train {
    uint16_t source_port; /* 0 for any */
    uint16_t destination_port;
    uint32_t flow_label; /* for the IPv6 header */
    uint8_t ttl;
    uint8_t packets;
};

struct train_list LIST_OF(struct train);

struct volley {
    uint32_t rest_ms; /* before the first train, for routers that ration their ICMP errors */
    uint8_t tos;
    struct train_list ways[WAY_COUNT];
};

/* The ICMP errors that one train drew. */
struct echo {
    const char *address; /* of their sender, or NULL where there were none */
    uint8_t answered;    /* a bit for each packet; none where the router quoted too little of it */
    bool unreachable;    /* it said that, and not that the TTL had run out */
    bool varies;         /* another address answered too */
    bool unsent;         /* the source port is another socket's */
};

struct echo_list LIST_OF(struct echo); /* one a train, in order */

extern const struct codec volley_codec, echo_list_codec;

#endif
