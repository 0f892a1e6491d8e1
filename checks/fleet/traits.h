/* What hosts of one fleet should have in common, or should not, as values to compare. */
#ifndef CHECKS_FLEET_TRAITS_H
#define CHECKS_FLEET_TRAITS_H

#include "checks/ports.h"

/* Compared in this order: a port's MTU is judged by its name only if its subnet is its own. */
enum trait_kind {
    TRAIT_ADDRESS,
    TRAIT_MTU_IN_SUBNET,
    TRAIT_MTU_BY_NAME,
    TRAIT_PINNED_FAMILY,
    TRAIT_FAMILIES,
    TRAIT_PKEYS,
    TRAIT_FIRMWARE,
    TRAIT_DRIVER,
    TRAIT_LIBRARY,
    TRAIT_RATE,
    TRAIT_GID_INDEX,
    TRAIT_QOS,
    TRAIT_SUBNET_MAP,
    TRAIT_UET_VARIABLE,
    TRAIT_KIND_COUNT
};

struct trait {
    enum trait_kind kind;
    const char *name;  /* traits of one kind and name are compared; it opens the row's summary */
    const char *scope; /* narrows that to one model, say; or NULL */
    const char *value;
    const struct host *host;
    const char *subject;          /* or NULL */
    const struct port_view *view; /* or NULL for a trait that is not a port's */
    struct ip_prefix prefix;      /* of an address */
    const char *netdev;           /* that holds the address, or NULL */
    bool *mtu_was_compared;       /* shared by the two MTU traits of a port */
};

struct trait_list LIST_OF(struct trait);

void add_host_traits(struct arena *arena, const struct criteria *criteria, const struct host *host,
                     struct trait_list *traits);

#endif
