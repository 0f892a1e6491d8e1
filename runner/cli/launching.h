/* --launcher, and what a Slurm allocation makes the default. */
#ifndef RUNNER_CLI_LAUNCHING_H
#define RUNNER_CLI_LAUNCHING_H

#include "runner/cli/table.h"

option_setter set_launcher, set_listen;

/* The nodes of the allocation that this process runs in, as a range; or NULL. */
const char *slurm_allocation(void);

/* Once all options are set: chooses the launcher and its hosts, and refuses what it cannot do. */
int launching_settle(struct arena *arena, const struct option_use_list *uses,
                     struct options *options, struct error *error);

#endif
