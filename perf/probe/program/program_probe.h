#ifndef PERF_PROBE_PROGRAM_PROGRAM_PROBE_H
#define PERF_PROBE_PROGRAM_PROGRAM_PROBE_H

#include "perf/probe/probe.h"

/* Its details are {"logs": [struct program_log...], "lines": how many were printed}. */
extern const struct probe_ops program_probe;

#endif
