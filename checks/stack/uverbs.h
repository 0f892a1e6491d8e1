/* What `provider` needs of `uverbs`: to libibverbs, a bad node and no provider look the same. */
#ifndef CHECKS_STACK_UVERBS_H
#define CHECKS_STACK_UVERBS_H

#include "checks/ports.h"

/* Whether the device has no node, or one that this user cannot open. */
bool uverbs_node_is_bad(const struct rdma_device *device);

/* Makes the row that says why. */
void report_bad_uverbs_node(const struct check_context *context, const struct rdma_device *device);

#endif
