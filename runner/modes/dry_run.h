/* --dry-run: what -p would do, worked out from the command line alone. No host is contacted. */
#ifndef RUNNER_MODES_DRY_RUN_H
#define RUNNER_MODES_DRY_RUN_H

#include "runner/output.h"

struct output dry_run_output(const struct options *options, struct report *report);

#endif
