/* Runs a table's flows at once, as far as the hosts have room for that. */
#ifndef RUNNER_MEASURE_TOGETHER_H
#define RUNNER_MEASURE_TOGETHER_H

#include "runner/measure/scheduler.h"
#include "runner/run.h"

#define PROGRAMS_RUN_APART "outside programs cannot be made to start together"

/* Each flow is done on return; all with an `unsupported` error where they cannot run together. */
void together_run(struct run *run, struct flow_list *flows);

#endif
