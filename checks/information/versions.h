#ifndef CHECKS_INFORMATION_VERSIONS_H
#define CHECKS_INFORMATION_VERSIONS_H

#include "checks/ports.h"

/* Each gives NULL when it is not known. */
const char *driver_version(struct arena *arena, const struct facts *facts,
                           const struct rdma_device *device);
const char *firmware_version(const struct rdma_device *device);

#endif
