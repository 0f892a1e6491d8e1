/* One InfiniBand subnet, as it was read from one port or from a dump; and how an agent is asked. */
#ifndef CORE_MODEL_SUBNET_H
#define CORE_MODEL_SUBNET_H

#include "core/model/cause.h"

#define IB_LAST_UNICAST_LID 0xbfffU
#define IB_MOST_NODES IB_LAST_UNICAST_LID
#define IB_MOST_PORTS 254
#define IB_NO_ROUTE 255
#define IB_MOST_HOPS 63

enum ib_kind {
    IB_KIND_ADAPTER,
    IB_KIND_SWITCH,
    IB_KIND_ROUTER,
    IB_KIND_AGGREGATOR, /* SHARP's: it is inside a switch, so no cable leads to it */
    IB_KIND_COUNT
};

enum ib_speed {
    IB_SPEED_UNKNOWN,
    IB_SPEED_SDR,
    IB_SPEED_DDR,
    IB_SPEED_QDR,
    IB_SPEED_FDR10,
    IB_SPEED_FDR,
    IB_SPEED_EDR,
    IB_SPEED_HDR,
    IB_SPEED_NDR,
    IB_SPEED_XDR,
    IB_SPEED_COUNT
};

enum ib_state {
    IB_STATE_UP,   /* Active; or in a dump, which does not tell */
    IB_STATE_INIT, /* or Armed: it has a link, and no manager has made it usable */
    IB_STATE_DISABLED,
    IB_STATE_UNREAD,
    IB_STATE_COUNT
};

enum ib_manager {
    IB_MANAGER_NONE,
    IB_MANAGER_SILENT,
    IB_MANAGER_STARTING,
    IB_MANAGER_STANDBY,
    IB_MANAGER_MASTER,
    IB_MANAGER_COUNT
};

enum ib_counter {
    IB_LINK_DOWNED,
    IB_SYMBOL_ERRORS,
    IB_RECOVERIES,
    IB_RECEIVE_ERRORS,
    IB_INTEGRITY_ERRORS,
    IB_OVERRUNS,
    IB_DISCARDS,
    IB_TRANSMIT_WAIT,
    IB_COUNTER_COUNT
};

struct ib_port {
    uint8_t number;
    enum ib_state state;
    uint32_t peer; /* from 1, into the subnet's nodes; 0 where nothing answered */
    uint8_t peer_port;
    uint8_t lanes;
    uint8_t most_lanes; /* that it supports, or 0 */
    enum ib_speed speed;
    uint16_t lid; /* a switch has one for all its ports */
    uint8_t lmc;
    bool lid_leads_elsewhere; /* another node answers at it */
    bool counted;
    uint32_t counters[IB_COUNTER_COUNT];
    uint16_t probe_errors; /* damaged packets that it counted while its link was probed */

    /* Set by the diagnosis. */
    uint32_t cable;
    uint32_t finding; /* from 1, into the report's; 0 for none */
};

struct ib_port_list LIST_OF(struct ib_port);

struct ib_node {
    const char *guid; /* as sysfs writes it */
    enum ib_kind kind;
    uint32_t vendor_id;
    uint16_t device_id;
    const char *rack_label; /* or NULL */
    const char *host;       /* where its description is "HOST DEVICE"; else both are NULL */
    const char *device;
    uint8_t port_count;
    enum ib_manager manager;
    bool adaptive;          /* it routes adaptively, or did not answer whether it does */
    const char *forwarding; /* two hex digits, its port, for each of the subnet's `routed_lids` */
    struct ib_port_list ports; /* ascending, without those that are down */

    /* Set by the diagnosis. */
    const char *name; /* no other node has it */
    uint32_t level;   /* 1 for a leaf, 2 for a spine...; 0 for what is no switch */
    uint32_t finding; /* as a port's */
};

struct ib_node_list LIST_OF(struct ib_node);
struct lid_list LIST_OF(uint16_t);

/* A port of one of the run's hosts. */
struct ib_host_port {
    const char *host; /* the coordinator fills it in */
    const char *device;
    uint8_t port;
    const char *node_guid;
    bool linked;
    enum cause cause;   /* of `unread`, or CAUSE_NONE */
    const char *unread; /* why its subnet was not read; or NULL */
};

struct ib_host_port_list LIST_OF(struct ib_host_port);

struct ib_subnet {
    struct ib_host_port reader; /* all zero for a dump */
    uint64_t read_unix_ms;
    uint32_t requests;   /* management packets that were sent */
    uint32_t complaints; /* lines of a dump in which ibnetdiscover says that it got no answer */
    struct lid_list routed_lids;
    struct ib_node_list nodes;
};

/* OP_FABRIC. Without a device, it asks which InfiniBand ports the host has. */
struct ib_request {
    const char *device;
    uint8_t port;
    struct text_list node_guid; /* of the adapters between which routes are to be read */
};

struct ib_answer {
    struct ib_host_port_list ports;
    struct ib_subnet subnet; /* with no nodes, its reader says why */
};

extern const char *const ib_speed_names[IB_SPEED_COUNT];
extern const char *const ib_counter_names[IB_COUNTER_COUNT]; /* as in sysfs */
extern const struct codec ib_host_ports_codec, ib_subnet_codec, ib_request_codec, ib_answer_codec;

const char *ib_guid_text(struct arena *arena, uint64_t guid);
const char *ib_guid_for_tools(struct arena *arena, const char *guid); /* 0x0002c903000e0b72 */

/* Takes from a node description what names the node, if anything does. Its ids must be set. */
void ib_node_describe(struct arena *arena, struct ib_node *node, const char *description);

struct ib_port *ib_node_port(const struct ib_node *node, uint32_t number); /* or NULL */
double ib_port_gbps(const struct ib_port *port);                           /* of data; or 0 */
const char *ib_port_rate(struct arena *arena, const struct ib_port *port); /* "4xHDR" */

/* What its users take for granted, above all that every cable has two ends that agree. */
int ib_subnet_check(const struct ib_subnet *subnet, struct error *error);

#endif
