/* Plans and measures the tables of -p: a plain matrix, a pattern, or each test of a scenario. */
#ifndef RUNNER_MEASURE_WORKLOADS_H
#define RUNNER_MEASURE_WORKLOADS_H

#include "runner/run.h"

/* Call it once the hosts' facts are collected. */
void workloads_measure(struct run *run);

#endif
