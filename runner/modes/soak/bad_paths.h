/* Hands the flows of a bad path to the tracer, which looks for the link that they share. */
#ifndef RUNNER_MODES_SOAK_BAD_PATHS_H
#define RUNNER_MODES_SOAK_BAD_PATHS_H

#include "runner/measure/probers.h"

/* Adds a trace to the report's soak, and gives it, where a spell calls for one; else NULL. */
struct path_trace *bad_path_to_trace(struct report *report, const struct probers *probers);

#endif
