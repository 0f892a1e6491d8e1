/* A test buffer, registered with the device. */
#ifndef PERF_PROBE_RDMA_REGION_H
#define PERF_PROBE_RDMA_REGION_H

#include "perf/probe/buffer.h"
#include "perf/probe/rdma/device.h"

struct region {
    struct buffer buffer;
    struct ibv_mr *mr;
    bool relaxed_ordering; /* asked for and not refused; a device may still ignore it */
};

/*
 * `access` is of enum ibv_access_flags. Local write is added where remote access needs it, and
 * IBV_ACCESS_RELAXED_ORDERING is dropped where it is not offered.
 */
int region_create(struct probe *probe, const struct device *device, size_t bytes,
                  unsigned int access, struct region *region);
void region_destroy(const struct device *device, struct region *region); /* or a zeroed one */

/* What the buffer that an RDMA read lands in needs. */
unsigned int region_read_landing_access(const struct device *device);

static inline struct ibv_sge region_sge(const struct region *region, const uint8_t *start,
                                        uint32_t bytes)
{
    return (struct ibv_sge){.addr = (uintptr_t)start, .length = bytes, .lkey = region->mr->lkey};
}

#endif
