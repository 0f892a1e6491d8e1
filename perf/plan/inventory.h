/* The NICs of a host that may be on a rail, in PCI order. */
#ifndef PERF_PLAN_INVENTORY_H
#define PERF_PLAN_INVENTORY_H

#include "perf/plan/candidates.h"

struct inventory;
struct subnet;

/* One port. A dead one is kept, so that it shifts no other and can be blamed. */
struct nic {
    struct host_candidates ways; /* `bare` names the port */
    const struct inventory *owner;
    const char *pci_address; /* of the device, or of the netdev under it; or NULL */
    uint32_t netdev_index;
    size_t position; /* among the owner's of its fabric */
    bool named;      /* by --device, in full */

    /* For perf/plan/rails.c: */
    struct subnet *subnet; /* one that tells its rail, or NULL */
    bool placed;
    bool guessed;
};

struct inventory {
    size_t host; /* in report->hosts */
    struct LIST_OF(struct nic) nics;
    size_t usable[FABRIC_COUNT];
    size_t kept[FABRIC_COUNT];
};

/* Whether the flags ask for more than one NIC of some host. */
bool inventory_is_wanted(const struct report *report);

/* Parallel to report->hosts. Spare ports go to `spares` instead. */
struct inventory *inventory_take(struct report *report, struct endpoint_list *spares);

static inline bool nic_is_usable(const struct nic *nic)
{
    return nic->ways.rdma.count > 0;
}

static inline enum fabric nic_fabric(const struct nic *nic)
{
    return nic->ways.bare.fabric;
}

/* Its IP networks and its InfiniBand prefix, best first. */
struct text_list nic_subnets(struct arena *arena, const struct nic *nic);

/* Whether their hosts have equally many NICs of that fabric. */
bool nics_have_like_hosts(const struct nic *a, const struct nic *b);

/* The same position among equally many; else the same slot, where the hosts are built alike. */
bool nics_share_place(const struct nic *a, const struct nic *b);

#endif
