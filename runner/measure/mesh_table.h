/* A mesh test from start to end: its plan, its probes, and the ordinary cells of its suspects. */
#ifndef RUNNER_MEASURE_MESH_TABLE_H
#define RUNNER_MEASURE_MESH_TABLE_H

#include "perf/plan/plan.h"
#include "runner/measure/measure.h"

/* For -p. Takes those of the tables that are meshes, after all others have been measured. */
void mesh_tables_measure(struct run *run, const struct spec_list *tables);

/* For -t: the pairs that the ladder should try beside its own. Call it before that is planned. */
struct pairing_list mesh_screen_for_ladder(struct run *run);

#endif
