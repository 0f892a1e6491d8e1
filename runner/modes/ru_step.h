/* The last step of -t on UET hosts: their own ping-pong, with its packets watched at both ends. */
#ifndef RUNNER_MODES_RU_STEP_H
#define RUNNER_MODES_RU_STEP_H

#include "runner/run.h"

/* After the climb. It adds no cell where the test cannot be tried. */
void observe_ru_test(struct run *run);

#endif
