/*
 * What is used of libibnetdisc.so.5 and libibmad.so.5. It is declared here, because the agent runs
 * against other releases than it was built with, and their structs differ (ibnd_ports_of()).
 */
#ifndef CHECKS_COLLECT_FABRIC_IBMAD_H
#define CHECKS_COLLECT_FABRIC_IBMAD_H

#include <stdint.h>

#define SMP_BYTES 64

/* ib_portid_t: a LID, or with 0 a directed route. */
struct mad_address {
    int lid;
    int hop_count;
    uint8_t hops[SMP_BYTES]; /* the port to leave by, from index 1 */
    uint32_t rest[10];
};

struct discovered_port {
    uint64_t guid;
    int number;
    int outer_number;
    struct discovered_node *node;
    struct discovered_port *peer;
    uint16_t lid;
    uint8_t lmc;
    uint8_t info[SMP_BYTES];
    uint8_t vendor_info[SMP_BYTES];
};

struct discovered_node {
    struct discovered_node *next;
    struct mad_address route;
    uint16_t lid;
    uint8_t lmc;
    int enhanced_port_0;
    uint8_t switch_info[SMP_BYTES];
    uint64_t guid;
    int type;
    int port_count;
    uint8_t info[SMP_BYTES];
    char description[SMP_BYTES];
    struct discovered_port **ports[2];
};

/*
 * In October 2022 the description gained a byte for its NUL, which moved `ports` a word on, under
 * the same soname. That byte and its padding are no address.
 */
static inline struct discovered_port **ibnd_ports_of(const struct discovered_node *node)
{
    return node->ports[(uintptr_t)node->ports[0] <= UINT8_MAX];
}

struct discovery {
    struct discovered_node *start;
    int start_port;
    struct discovered_node *nodes; /* the last that was found comes first */
    void *chassis;
    unsigned int most_hops;
    unsigned int requests;
};

struct discovery_settings {
    unsigned int most_outstanding;
    unsigned int shows_progress;
    unsigned int most_hops;
    unsigned int debug;
    unsigned int timeout_ms;
    unsigned int retries;
    uint32_t flags;
    uint64_t m_key;
    uint8_t padding[44];
};

#define DISCOVER_FDR10 1U

struct mad_port;

struct ibmad {
    struct discovery *(*ibnd_discover_fabric)(const char *device, int port,
                                              struct mad_address *from,
                                              struct discovery_settings *settings);
    void (*ibnd_destroy_fabric)(struct discovery *discovery);
    struct mad_port *(*mad_rpc_open_port)(const char *device, int port, const int *classes,
                                          int count);
    void (*mad_rpc_close_port)(struct mad_port *port);
    void (*mad_rpc_set_retries)(struct mad_port *port, int tries);
    void (*smp_mkey_set)(struct mad_port *port, uint64_t key);
    uint8_t *(*smp_query_status_via)(void *data, struct mad_address *to, unsigned int attribute,
                                     unsigned int modifier, unsigned int timeout_ms, int *status,
                                     const struct mad_port *port);
    uint8_t *(*pma_query_via)(void *data, struct mad_address *to, int number,
                              unsigned int timeout_ms, unsigned int attribute,
                              const struct mad_port *port);
};

#endif
