/* The IP addresses and GIDs of a port, as several checks judge them. */
#ifndef CHECKS_PORT_ADDRESSING_H
#define CHECKS_PORT_ADDRESSING_H

#include "checks/ports.h"

struct port_address {
    struct ip_prefix prefix; /* of length 0 where only a GID tells of the address */
    const char *netdev;      /* or NULL */
};

struct port_address_list LIST_OF(struct port_address);

/* Those of the port's netdev and what is stacked on it, but not link-local ones. IPv4 first. */
struct port_address_list port_addresses(struct arena *arena, const struct facts *facts,
                                        const struct port_view *view);

/* The entry that a job should use: routable, IPv4 before IPv6, v2 before v1. NULL for none. */
const struct gid_entry *best_gid(const struct rdma_port *port);

/* "10.0.0.1, RoCE v2" */
const char *describe_gid(struct arena *arena, const struct port_view *view,
                         const struct gid_entry *entry);

/* RoCE and UET ports, whose GIDs are their IP addresses. */
bool port_has_ip_gids(const struct port_view *view);

/* Whether a port that needs an address is known to have none. */
bool port_lacks_address(const struct check_context *context, const struct port_view *view);
void report_no_address(const struct check_context *context, const struct port_view *view,
                       const char *subject);

/*
 * Makes a row if the index that `origin` pins is empty or a poor choice on this port, and says
 * whether it did. `remedy` says how to unpin it.
 */
bool report_bad_gid_index(const struct check_context *context, const struct port_view *view,
                          uint64_t index, const char *origin, const char *remedy);

#endif
