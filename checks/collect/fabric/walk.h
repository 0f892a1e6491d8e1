/* One pass over a subnet: what its steps share. */
#ifndef CHECKS_COLLECT_FABRIC_WALK_H
#define CHECKS_COLLECT_FABRIC_WALK_H

#include "checks/collect/fabric/fabric.h"
#include "checks/collect/fabric/ibmad.h"
#include "core/base/map.h"

#define MAD_TIMEOUT_MS 200

enum smp_attribute {
    SMP_NODE_DESCRIPTION = 0x10,
    SMP_NODE_INFO = 0x11,
    SMP_PORT_INFO = 0x15,
    SMP_FORWARDING_TABLE = 0x19,
    SMP_MANAGER_INFO = 0x20,
    SMP_ADAPTIVE_ROUTING_INFO = 0xff20, /* Mellanox's */
};

enum outcome {
    ANSWERED,
    REFUSED,
    LOST
};

struct walked_port {
    struct ib_port port;
    bool read;
    bool linked;
    bool has_manager;
    bool is_fdr10;
    uint8_t info[SMP_BYTES];
};

struct walked_node {
    struct ib_node node;
    uint32_t number; /* from 1 */
    struct mad_address route;
    bool described;
    bool is_twin;              /* an earlier node has its GUID, so nothing past it can be placed */
    struct walked_port *ports; /* by number; a switch has a port 0 */
    uint8_t *forwarding;       /* for each routed LID: 0 where it was not read */
};

struct walk {
    struct arena *arena;
    struct control *control;
    const struct ib_request *request;
    uint64_t m_key;
    struct ibmad lib;
    struct mad_port *smi;
    struct mad_port *gsi; /* or NULL */
    struct LIST_OF(struct walked_node *) nodes;
    struct map by_guid;
    uint32_t requests;
    uint32_t answers;
    uint32_t losses;
    uint64_t wasted_ms; /* in this step, on requests that got no answer */
};

#define FOR_EACH_PORT(each, owner)                      \
    for (struct walked_port *each = (owner)->ports + 1; \
         each <= (owner)->ports + (owner)->node.port_count; each++)

/* A field of an attribute, by the bit offset and width that the specification gives. */
uint64_t mad_field(const uint8_t *data, unsigned int offset, unsigned int width);

/* requests.c. */
int walk_open(struct walk *walk);
void walk_close(struct walk *walk);

/* Each sends one request and waits; or none, once the step has wasted too long. */
enum outcome walk_ask(struct walk *walk, struct mad_address to, enum smp_attribute attribute,
                      unsigned int modifier, uint8_t *data);
bool walk_count(struct walk *walk, struct ib_port *port);

/* Takes a step on every node; and again on a lossy fabric, for as long as that brings answers. */
void walk_persist(struct walk *walk, void (*step)(struct walk *walk, struct walked_node *node));

struct walked_node *walk_peer(const struct walk *walk, const struct ib_port *port); /* or NULL */
struct mad_address walk_route_through(const struct walked_node *node, uint8_t port);
struct mad_address walk_route_to(const struct walk *walk, const struct walked_node *node,
                                 const struct ib_port *port);

/* topology.c. It leaves no nodes where not even this adapter answers. */
void walk_discover(struct walk *walk);
bool walk_read_port(struct walk *walk, struct walked_node *node, struct walked_port *port);

/* health.c: the managers, the LIDs and the counters. */
void walk_read_health(struct walk *walk);

/* tables.c: the entries of the forwarding tables that lead from each adapter to the others. */
struct lid_list walk_read_tables(struct walk *walk, const struct text_list *guids);

#endif
