/* Has both ends' agents send the volleys that traces ask for. */
#ifndef RUNNER_MEASURE_TRACING_H
#define RUNNER_MEASURE_TRACING_H

#include "diagnose/trace/trace.h"

struct run;

/* Returns once all are finished. They must live in the report's arena, or as long. */
void trace_paths(struct run *run, const struct path_trace_list *traces);

#endif
