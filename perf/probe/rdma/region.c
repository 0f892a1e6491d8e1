#include "perf/probe/rdma/region.h"

#include <errno.h>
#include <sys/resource.h>

static int fail_to_register(struct probe *probe, int code, size_t bytes)
{
    const int status = device_fail_allocation(
        probe, code, arena_printf(&probe->arena, "cannot register %zu bytes of memory", bytes));
    struct rlimit limit;

    if (code == ENOMEM && getrlimit(RLIMIT_MEMLOCK, &limit) == 0 && bytes >= limit.rlim_cur)
        probe->error.cause = CAUSE_MEMLOCK;
    return status;
}

int region_create(struct probe *probe, const struct device *device, size_t bytes,
                  unsigned int access, struct region *region)
{
    const struct verbs *verbs = device->verbs;
    const int status = buffer_create(probe, bytes, &region->buffer);
    uint8_t *start = region->buffer.bytes;

    if (status < 0)
        return status;
    if (access & (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC))
        access |= IBV_ACCESS_LOCAL_WRITE;
    if ((access & IBV_ACCESS_RELAXED_ORDERING) && verbs->reg_mr_iova2)
        region->mr = verbs->reg_mr_iova2(device->pd, start, bytes, (uintptr_t)start, access);
    region->relaxed_ordering = region->mr != NULL;
    if (!region->mr)
        region->mr =
            verbs->reg_mr(device->pd, start, bytes, (int)access & ~IBV_ACCESS_RELAXED_ORDERING);
    return region->mr ? 0 : fail_to_register(probe, errno, bytes);
}

void region_destroy(const struct device *device, struct region *region)
{
    if (region->mr)
        device->verbs->dereg_mr(region->mr);
    buffer_destroy(&region->buffer);
    region->mr = NULL;
}

unsigned int region_read_landing_access(const struct device *device)
{
    /* iWARP delivers a read's response as a write. */
    return IBV_ACCESS_LOCAL_WRITE | (device->fabric == FABRIC_IWARP ? IBV_ACCESS_REMOTE_WRITE : 0);
}
