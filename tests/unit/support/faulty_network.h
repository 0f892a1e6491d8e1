/* A made-up network for the troubleshooting ladder to climb: it answers trials as faults would. */
#ifndef TESTS_UNIT_SUPPORT_FAULTY_NETWORK_H
#define TESTS_UNIT_SUPPORT_FAULTY_NETWORK_H

#include "diagnose/ladder/ladder.h"
#include "tests/unit/support/traffic_diagnosis.h"

#define NETWORK_FAULTS_MOST 4

/* A bit for a pair of hosts, which count from 0, in either order. */
#define NETWORK_CUT_HOSTS 8
#define NETWORK_CUT(a, b) \
    (UINT64_C(1) << ((a) < (b) ? (a)*NETWORK_CUT_HOSTS + (b) : (b)*NETWORK_CUT_HOSTS + (a)))

enum fault_kind {
    FAULT_NONE,
    FAULT_NO_IP,            /* the host drops everything */
    FAULT_NO_ROUTE,         /* TCP and RDMA CM fail, and plain RC passes */
    FAULT_TCP_FIREWALL,     /* only TCP fails */
    FAULT_FILTER,           /* the host drops RDMA */
    FAULT_DEFAULT_FIREWALL, /* it lets nothing new in; with `amount` 1 it answers by ICMP */
    FAULT_CLASS_FILTER,     /* the host drops all that has the DSCP `amount` */
    FAULT_NO_RTR,           /* its queue pairs cannot be connected, with the errno `amount` */
    FAULT_DEVICE_GONE,      /* the host's device goes away before messages of `amount` bytes */
    FAULT_NO_CM,            /* the host cannot use RDMA CM at all */
    FAULT_SLOW_CM,          /* RDMA CM takes `amount` ms to connect with the host */
    FAULT_BAD_PATH,         /* the host drops one flow in `amount` */
    FAULT_PATH_MTU,         /* the host drops IP packets above `amount` bytes */
    FAULT_SIZE_DROP,        /* the host drops requests of `verb` above `amount` bytes */
    FAULT_SIZE_REFUSAL,     /* the host's own requests above `amount` bytes end with status 2 */
    FAULT_FLIGHT_REFUSAL,   /* likewise, above `amount` bytes in flight */
    FAULT_SMALL_BUFFER,     /* the host loses packets above `amount` bytes in flight */
    FAULT_COLLAPSE,         /* a long burst to the host crawls, with only `amount` losses counted */
    FAULT_LOSS,             /* the host loses one packet in `amount` of those it sends */
    FAULT_STRAY_LOSS,       /* a burst to the host loses up to `amount` packets */
    FAULT_BURST_LOSS,       /* bursts to the host lose one packet in `amount` */
    FAULT_CROWDING,         /* likewise, but only while other batches run */
    FAULT_BACKGROUND,       /* the host's port counts `amount` losses a second of other jobs */
    FAULT_CORRUPTION,       /* the host flips the byte at offset `amount` of what it sends */
    FAULT_MEMLOCK,          /* the host registers at most `amount` bytes */
    FAULT_STALLS,           /* the host misses one short timeout in `amount`, but no long one */
    FAULT_NOISY_NEIGHBOUR,  /* other jobs' losses are counted on every port */
};

struct network_fault {
    enum fault_kind kind;
    size_t host;
    uint32_t amount;
    enum verb verb;
    bool one_peer; /* it touches only traffic with `peer` */
    size_t peer;
    uint8_t rail; /* the only one that it touches, or 0 */
};

struct network {
    size_t host_count;
    uint8_t rail_count; /* rail R has the devices devR; with 0 there is only dev0 */
    enum fabric fabric; /* RoCE when left out */
    bool no_ip;
    double link_gbps; /* 0 for software devices */
    struct setting tos;
    struct facts *facts[NETWORK_CUT_HOSTS]; /* of the first hosts, or NULL */
    struct network_fault faults[NETWORK_FAULTS_MOST];
    uint64_t cuts; /* the pairs between which RDMA is dropped */
    /* The share of a flow's round trips that fail, or NULL. */
    double (*flow_loss)(size_t from, size_t to, uint32_t label);
    uint64_t seed;
    uint64_t waited_ms; /* for timeouts, had the batches run one after another */
};

/* From `low` to `high`, both included. */
uint32_t network_draw(uint64_t *seed, uint32_t low, uint32_t high);

/* Climbs until the ladder wants nothing more: on new hosts n1, n2..., or with none on the plan. */
struct index_list network_climb(struct network *network, struct report *report);

#endif
