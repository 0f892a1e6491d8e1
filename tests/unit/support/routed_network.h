/* A made-up Clos network between two hosts, with one bad cable. It answers a trace's volleys. */
#ifndef TESTS_UNIT_SUPPORT_ROUTED_NETWORK_H
#define TESTS_UNIT_SUPPORT_ROUTED_NETWORK_H

#include "diagnose/trace/trace.h"

#define MOST_FAN_OUT 16

/* Tier 0 is a side's leaf. The top tier belongs to both sides. */
struct router {
    unsigned int side;
    unsigned int tier;
    unsigned int index;
};

struct cable {
    struct router upper; /* with the side of the lower one */
    unsigned int lane;
};

struct routed_network {
    unsigned int tiers; /* above the leaves: 1 or 2 */
    unsigned int
        fan_out;        /* of each router, upwards; its power of `tiers` is MOST_FAN_OUT at most */
    unsigned int lanes; /* parallel cables */
    bool symmetric;     /* both directions of a flow take one path */
    bool answers_by_flow; /* an ICMP error's path depends on the packet that it quotes */
    bool from_loopback;   /* a router has one address */
    bool sprays;
    bool quotes_little;
    double answers_a_second; /* or 0 for no limit */
    bool shared_limit;       /* for both hosts together */
    bool mute;               /* every router */
    bool mute_upper;         /* the one above the bad cable */

    struct cable bad;
    double loss_up;
    double loss_down;
    uint64_t seed;

    uint64_t salt;
    double spent[2][2][3][MOST_FAN_OUT]; /* of each router's burst, by the side that it answers */
};

/* The share of a flow's round trips that fail. */
double routed_flow_loss(struct routed_network *network, uint32_t label);

/* Sends volleys until the trace is finished. n1 is on side 0. */
void routed_trace(struct routed_network *network, struct report *report, struct path_trace *trace);

/* Whether the address is one of a router's at the bad cable. */
bool routed_is_at_fault(const struct routed_network *network, const char *address);

/* Makes n1 and the other hosts, each with an mlx5 adapter, reach each other through routers. */
void routed_hosts(struct report *report, size_t count);

#endif
