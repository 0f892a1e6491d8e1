#ifndef PERF_PROBE_TCP_TCP_PROBE_H
#define PERF_PROBE_TCP_TCP_PROBE_H

#include "perf/probe/probe.h"

extern const struct probe_ops tcp_probe;

#endif
