/* One object of a scenario. Each value goes through its option's own setter, and so its checks. */
#ifndef RUNNER_CLI_SCENARIO_KEYS_H
#define RUNNER_CLI_SCENARIO_KEYS_H

#include "runner/cli/options.h"

/* Sets every key but `name` and `comment`. An error begins with the key. */
int scenario_apply_keys(struct arena *arena, json_t *object, struct options *options,
                        struct error *error);

#endif
