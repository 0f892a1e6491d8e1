#ifndef RUNNER_MODES_WATCH_H
#define RUNNER_MODES_WATCH_H

#include "runner/cli/options.h"

struct watch_outcome {
    bool interrupted;
    bool unreachable; /* a host could not be read at the end */
    bool failed;      /* some change was a FAIL */
};

/* --watch, until q, a signal or --duration. It prints for itself, since there is no report. */
int mode_watch(const struct options *options, struct watch_outcome *outcome, struct error *error);

#endif
