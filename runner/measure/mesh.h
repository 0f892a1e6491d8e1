/* Fills in the rows of meshes. */
#ifndef RUNNER_MEASURE_MESH_H
#define RUNNER_MEASURE_MESH_H

#include "runner/run.h"

/*
 * All at once, and waits. Each member that had no error gets a row or an error; after Ctrl-C, some
 * get neither. Losses towards a member that failed meanwhile are left out.
 */
void mesh_measure(struct run *run, struct mesh *meshes, size_t count, const struct test_spec *spec);

#endif
