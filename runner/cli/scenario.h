/* --scenario: a JSON list of tests, whose keys are long options. */
#ifndef RUNNER_CLI_SCENARIO_H
#define RUNNER_CLI_SCENARIO_H

#include "runner/cli/options.h"

/*
 * Reads options->scenario into options->workloads. What a test leaves out comes from the top of
 * the file, and then from `options`, whose hosts and tests become those of all the tests.
 */
int scenario_read(struct arena *arena, struct options *options, struct error *error);

/* Once a launcher has had its say on the hosts: a test that names none takes them all. */
int scenario_settle(struct arena *arena, struct options *options, struct error *error);

#endif
