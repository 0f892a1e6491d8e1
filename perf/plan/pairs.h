/* Which ordered pairs of hosts a table measures. */
#ifndef PERF_PLAN_PAIRS_H
#define PERF_PLAN_PAIRS_H

#include "core/report.h"
#include "perf/plan/rounds.h"

/* Of indexes into report->hosts. The same host twice is a loopback. */
struct host_pair_list LIST_OF(struct host_pair);

/* Every ordered pair of the hosts that have facts, round by round. */
struct host_pair_list pairs_all_to_all(struct arena *arena, const struct host_list *hosts);

#endif
