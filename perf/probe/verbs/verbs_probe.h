#ifndef PERF_PROBE_VERBS_VERBS_PROBE_H
#define PERF_PROBE_VERBS_VERBS_PROBE_H

#include "perf/probe/probe.h"

extern const struct probe_ops verbs_probe;

#endif
