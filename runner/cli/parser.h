/* What the parser's files share: the options that were given, their setters, and its steps. */
#ifndef RUNNER_CLI_PARSER_H
#define RUNNER_CLI_PARSER_H

#include "runner/cli/table.h"

#define LARGEST_MESSAGE_BYTES (UINT64_C(1) << 30)

struct option_use *option_uses_find(const struct option_use_list *uses,
                                    const char *name); /* or NULL */

/* Adds a value (NULL for none) to the option's use, which it makes where there is none yet. */
int option_uses_add(struct arena *arena, struct option_use_list *uses,
                    const struct option_info *info, const char *value, struct error *error);

/* Whether it is on the command line, and not just in a configuration file. */
bool option_was_typed(const struct option_use_list *uses, const char *name);

/* The name of the first option on the command line that has the trait, or NULL. */
const char *option_typed_with(const struct option_use_list *uses, enum option_trait trait);

/* Adds the file's options after those of the command line, unless that has settled the matter. */
int config_read(struct arena *arena, const char *path, struct option_use_list *uses,
                struct error *error);

static inline void *option_field(const struct option_use *use)
{
    return (char *)use->options + use->info->offset;
}

/* The index of `typed` among the names, some of which may be NULL; or an error with the nearest. */
int choose_name(struct arena *arena, const char *typed, const char *const *names, size_t count,
                struct error *error);

/* These store at the option's offset, within its min and max. */
option_setter set_true, set_text, set_texts, set_u32, set_u64, set_setting, set_milliseconds,
    set_percent, set_devices, set_choice;

option_setter set_checks, set_hpc_set, set_hpc_checks, set_tests, set_hosts, set_user, set_sizes,
    set_mtu, set_expectations, set_waivers, set_sysroot, set_provider, set_engine_args,
    set_launcher, set_listen, set_failed_hosts, set_environment, set_device_name, set_netdev_name;

option_setter set_job;
option_setter set_soak;
int soak_settle(struct arena *arena, const struct option_use_list *uses, struct options *options,
                struct error *error);

/* Asks Slurm for the hosts of --job ID, unless -H has named them. */
int job_settle(struct arena *arena, struct options *options, struct error *error);

/* Before the tests get their default: refuses what the engine cannot do, and takes its tests. */
int engine_options_check(struct arena *arena, const struct option_use_list *uses,
                         struct options *options, struct error *error);

/* Once all options are set: chooses the launcher and its hosts, and refuses what it cannot do. */
int launching_settle(struct arena *arena, const struct option_use_list *uses,
                     struct options *options, struct error *error);

/*
 * Reads options->scenario into options->workloads. What a test leaves out comes from the top of
 * the file, and then from `options`, whose hosts and tests become those of all the tests.
 */
int scenario_read(struct arena *arena, struct options *options, struct error *error);

/* Once a launcher has had its say on the hosts: a test that names none takes them all. */
int scenario_settle(struct arena *arena, struct options *options, struct error *error);

/* Reads options->retest, and gives the options that run's mode and settings, and its hosts to try.
 */
int retest_read(struct arena *arena, struct options *options, struct error *error);

/* Last of all: gives -o's extension its say on the format, and refuses to replace an input. */
int outputs_settle(struct arena *arena, const struct option_use_list *uses, struct options *options,
                   struct error *error);

/* Refuses a value of --message-size that may be one number, such as 4,096, or a list. */
int sizes_refuse_grouping(struct arena *arena, const char *value, struct error *error);

/* Call it once every option is set, and the hosts are known. */
int workloads_settle(struct arena *arena, struct options *options, bool pattern_given,
                     struct error *error);

/* Completes options->workload, and refuses what cannot be. `mark` goes before an option's name. */
int workload_check(struct options *options, const char *mark, struct error *error);

/* For a report: as it was typed, less the values that may be secrets. */
const char *command_line_shown(struct arena *arena, int argc, char *const argv[],
                               const struct option_use_list *uses);

/* fabric.c */
option_setter set_fabric;
int fabric_settle(const struct option_use_list *uses, struct options *options, struct error *error);

#endif
