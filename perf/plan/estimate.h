/* How long a table will take, for --dry-run and for the warning before a long run. */
#ifndef PERF_PLAN_ESTIMATE_H
#define PERF_PLAN_ESTIMATE_H

#include "core/model/spec.h"

/* In a turn, cells run side by side. */
double estimate_table_s(const struct test_spec *spec, double turns, size_t cells);

double estimate_mesh_s(const struct test_spec *spec, size_t peers);

#endif
