/* The command line and the configuration file, parsed and checked. */
#ifndef RUNNER_CLI_OPTIONS_H
#define RUNNER_CLI_OPTIONS_H

#include "core/report/report.h"
#include "runner/cli/hosts.h"
#include "runner/modes/modes.h"

#define DEFAULT_CHECKS_DIR "/etc/uetdiag/checks.d"

enum format {
    FORMAT_AUTO, /* ncurses on a terminal, text otherwise */
    FORMAT_TEXT,
    FORMAT_JSON,
    FORMAT_CSV,
    FORMAT_PROMETHEUS,
    FORMAT_HTML,
    FORMAT_QUIET,
    FORMAT_FAILED_HOSTS,
    FORMAT_SUSPECTED_HOSTS,
    FORMAT_COUNT
};

struct test_list LIST_OF(enum test);
struct size_list LIST_OF(uint64_t);

enum launcher_kind {
    LAUNCHER_LIBSSH,
    LAUNCHER_SSH,
    LAUNCHER_SLURM,
    LAUNCHER_MPI,
    LAUNCHER_EXEC,
    LAUNCHER_COUNT
};

#define HOST_PLACEHOLDER "{host}"

extern const char *const launcher_names[LAUNCHER_COUNT];

/* How to reach the hosts and start the agent there. */
struct login_options {
    enum launcher_kind launcher;
    const char *launcher_given; /* the value of --launcher, or NULL */
    const char *exec_template;
    const char *listen;
    const char *user;
    const char *key_file;
    const char *agent;
    struct text_list environment; /* NAME=VALUE */
    const char *workdir;
    bool sudo;
    bool accept_new;
};

/* What engine_options_check() found. The engine and its settings are in the spec. */
struct engine_options {
    bool polls;                    /* --no-events */
    bool left_to_hosts;            /* neither tests nor an engine were named */
    const char *not_for_uet;       /* the name of an option that was given, or NULL */
    const char *only_for_programs; /* likewise */
};

/* A copy of a host. */
struct sysroot {
    const char *path; /* of the folder or archive, as it was typed */
    const char *root; /* the folder to read; NULL for an archive until sysroots_open() */
};

struct sysroot_list LIST_OF(struct sysroot);

/* A file or folder that the run reads, and so must not write. */
struct input {
    const char *option; /* the name of the one that led to it */
    const char *path;
};

struct input_list LIST_OF(struct input);

struct options {
    const char *command_line; /* with no secret in it */
    const struct mode_info *mode;
    const struct mode_info *also_asked; /* the -p of `--load FILE -p`; or NULL */
    enum mode report_mode;
    struct text_list explain;
    uint32_t watch_ms; /* 0 for the default */
    uint32_t soak_ms;  /* 0 without --soak */
    struct criteria criteria;

    struct target_list targets; /* empty without -H */
    struct login_options login;
    bool allow_unreachable;

    struct text_list stages;      /* of --prepare */
    struct device_request ensure; /* its name is NULL without --ensure-device */
    bool setup_only;              /* no mode follows */

    struct test_list tests;
    struct size_list sizes; /* empty for each test's default */
    struct test_spec spec;  /* as given: no test or size, and no default limit on a cell */
    struct engine_options engine;
    uint32_t repeat;
    uint32_t parallel; /* 0 for no limit */

    struct workload workload; /* `concurrent` is also set where the pattern implies it */
    const char *scenario;
    /* Empty for a plain matrix. Else the options of each workload, with its own hosts. */
    struct LIST_OF(struct options) workloads;

    struct text_list logs;
    struct text_list captures;
    bool fabric;
    const char *fabric_dump; /* or NULL */
    const char *node_name_map;
    struct node_names *node_names; /* once a mode has read that; or NULL */
    struct sysroot_list sysroots;
    const char *checks_dir;
    uint32_t pid;
    uint32_t interval_ms;

    const char *save;
    const char *load;
    const char *retest;
    struct earlier_finding_list failures; /* of that run */
    bool settings_unknown;                /* its file is too old to say how it measured */
    const char *baseline;
    const char *history;
    struct earlier_runs *earlier_runs; /* of either, once they are opened; or NULL */
    const char *config;
    struct input_list *inputs; /* one list for the run and all its workloads */
    const char *output;
    enum format format;
    bool brief_help;
    bool inventory; /* in place of the verdict */
    bool interactive;
    bool redact;
    struct redaction_key *redaction_key; /* once a mode has read it; NULL without --redact */
    bool debug;
};

int options_parse(struct arena *arena, int argc, char *const argv[], struct options *options,
                  struct error *error);

/* Each adds the words that may be secrets: of --env and --engine-args; of --prepare and exec:. */
void options_add_secret_values(struct arena *arena, const struct options *options,
                               struct text_list *secrets);
void options_add_secret_commands(struct arena *arena, const struct options *options,
                                 struct text_list *secrets);

struct test_list engine_uet_tests(struct arena *arena);

/* The nodes of the allocation that this process runs in, as a range; or NULL. */
const char *slurm_allocation(void);

#endif
