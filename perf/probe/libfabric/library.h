/* libfabric's few exported functions. All others are inline, and go through its objects. */
#ifndef PERF_PROBE_LIBFABRIC_LIBRARY_H
#define PERF_PROBE_LIBFABRIC_LIBRARY_H

#include "core/base/error.h"

#include <rdma/fabric.h>
#include <rdma/fi_errno.h>
#include <stdbool.h>

struct libfabric {
    __typeof__(fi_version) *version;
    __typeof__(fi_getinfo) *getinfo;
    __typeof__(fi_dupinfo) *dupinfo;
    __typeof__(fi_freeinfo) *freeinfo;
    __typeof__(fi_fabric) *fabric;
    __typeof__(fi_strerror) *strerror;
};

/*
 * NULL, with an error, where it cannot be loaded. It reads its variables once, so only a process's
 * first `small_universe` counts.
 */
const struct libfabric *libfabric_load(bool small_universe, struct error *error);

#endif
