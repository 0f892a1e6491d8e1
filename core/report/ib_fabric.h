/* The evidence of --fabric: the InfiniBand subnets that the run's hosts are on, or a dump of one.
 */
#ifndef CORE_REPORT_IB_FABRIC_H
#define CORE_REPORT_IB_FABRIC_H

#include "core/model/subnet.h"

struct ib_subnet_list LIST_OF(struct ib_subnet);

/* One pass over all subnets. */
struct ib_survey {
    struct ib_host_port_list host_ports;
    struct ib_subnet_list subnets;
};

struct ib_fabric {
    struct ib_survey now;
    struct ib_survey earlier;   /* from before --interval or the traffic, or from --baseline */
    struct ib_survey last_good; /* under --history, where `earlier` is of a run that failed */
    bool from_dump;
};

struct ib_census {
    uint32_t switches;
    uint32_t adapters; /* routers too */
    uint32_t cables;
};

/* A port, with its node. Both are NULL for the end of a cable at which nothing answered. */
struct ib_end {
    struct ib_node *node;
    struct ib_port *port;
};

struct ib_node_pointers LIST_OF(struct ib_node *);

/* The second is for --json: only how much there is. */
extern const struct codec ib_fabric_pointer_codec, ib_fabric_summary_codec;

int ib_fabric_check(const struct ib_fabric *fabric, struct error *error);

struct ib_census ib_census_of(const struct ib_subnet *subnets, size_t count);

struct ib_end ib_far_end(const struct ib_subnet *subnet, const struct ib_port *port);

/* Whether a cable is plugged into it, at whose far end something answered. */
bool ib_port_is_cabled(const struct ib_subnet *subnet, const struct ib_node *node,
                       const struct ib_port *port);

/* These need the names and levels that the diagnosis gives. */
const char *ib_end_name(struct arena *arena, struct ib_end end); /* "leaf3 port 9" */
struct ib_node_pointers ib_switches_by_level(struct arena *arena, const struct ib_subnet *subnet);

#endif
