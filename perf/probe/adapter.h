/*
 * What sysfs says of the adapter that a probe is about to use. `directory` is the RDMA device's,
 * or NULL to go by the endpoint's netdev.
 */
#ifndef PERF_PROBE_ADAPTER_H
#define PERF_PROBE_ADAPTER_H

#include "perf/probe/probe.h"

#include <sched.h>

struct placement {
    bool moved;
    cpu_set_t before;
};

/*
 * Moves this thread to the spec's CPU, or else among all the CPUs of the adapter's NUMA node, so
 * that the kernel can keep two workers apart. Memory first written afterwards lies on that node.
 */
int adapter_move_near(struct probe *probe, const char *directory, struct placement *placement);
void adapter_move_back(struct placement *placement);

/* Before a bandwidth test, watches the port for a moment and sets prior_load_gbps. */
int adapter_note_load(struct probe *probe, const char *directory);

#endif
