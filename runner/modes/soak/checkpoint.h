/* Keeps --save's file current during a long run, so that a run which is killed loses little. */
#ifndef RUNNER_MODES_SOAK_CHECKPOINT_H
#define RUNNER_MODES_SOAK_CHECKPOINT_H

#include "runner/run.h"

#include <sys/types.h>

struct checkpoint {
    pid_t writer; /* or 0 */
    uint64_t started_ms;
    uint64_t due_ms;
    bool warned;
};

/* Call it often. It saves the report as an interrupted run, when it is time, and never waits. */
void checkpoint_tend(struct checkpoint *checkpoint, struct run *run);

/* Once this returns, nothing more is written. */
void checkpoint_end(struct checkpoint *checkpoint);

#endif
