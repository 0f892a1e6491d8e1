/*
 * The probe behind `uetdiag -t`: many trials at once, each on a connection of its own. A trial's
 * failure is its result, not the probe's, so the others go on.
 */
#ifndef PERF_PROBE_TRIAL_TRIAL_H
#define PERF_PROBE_TRIAL_TRIAL_H

#include "perf/probe/probe.h"

/* Takes a struct trial_list as its arguments, and gives a struct trial_answer as its details. */
extern const struct probe_ops trial_probe;

#endif
