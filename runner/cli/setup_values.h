/* The options that set the hosts up: their setters, and the rules between them. */
#ifndef RUNNER_CLI_SETUP_VALUES_H
#define RUNNER_CLI_SETUP_VALUES_H

#include "runner/cli/table.h"

option_setter set_environment, set_device_name, set_netdev_name;

/* Before the defaults are applied, since --ensure-device with no mode does only that. */
int setup_options_settle(struct arena *arena, const struct option_use_list *uses,
                         struct options *options, struct error *error);

#endif
