/* The one table of options, which parsing, --config and --help all read. */
#ifndef RUNNER_CLI_TABLE_H
#define RUNNER_CLI_TABLE_H

#include "runner/cli/options.h"

enum option_arity {
    TAKES_NOTHING,
    TAKES_VALUE,
    TAKES_OPTIONAL, /* a value, or none */
    TAKES_EACH,     /* one value each time that it is given */
    TAKES_LIST,     /* words, which commas separate too */
    TAKES_WORDS,    /* words, each taken whole */
};

enum option_section {
    SECTION_MODES,
    SECTION_HOSTS,
    SECTION_PREPARING,
    SECTION_JUDGING,
    SECTION_MEASURING,
    SECTION_OUTPUT,
    SECTION_COUNT
};

enum option_trait {
    OPTION_PER_TEST = 1 << 0,     /* a scenario's test may set it; the rest hold for a whole run */
    OPTION_LIVE = 1 << 1,         /* it needs a running host, which --sysroot is not */
    OPTION_SSH = 1 << 2,          /* only an SSH login can honour it */
    OPTION_OF_DEVICE = 1 << 3,    /* it describes --ensure-device's device */
    OPTION_REMOTE_PATH = 1 << 4,  /* a ~ in it is for the hosts to expand */
    OPTION_NOT_BUILT_IN = 1 << 5, /* uetdiag's own engine lacks it */
    OPTION_NOT_UET = 1 << 6,      /* the uet engine lacks it */
    OPTION_NOT_PERFTEST = 1 << 7, /* the perftest engine lacks it */
    OPTION_SWITCH = 1 << 8,       /* though it may take a word, a file may also say yes or no */
    OPTION_INPUT = 1 << 9,        /* it names files that -o and --save must not replace */
    OPTION_ADDS_UP = 1 << 10,     /* a configuration file's values join those that were typed */
    OPTION_NOT_LIBFABRIC = 1 << 14, /* the libfabric engine lacks it */
};

struct option_info;

/* An option, and every value that it was given. */
struct option_use {
    const struct option_info *info;
    struct text_list values;
    const char *origin; /* "FILE line N", or NULL for the command line */
    struct arena *arena;
    struct options *options;
};

struct option_use_list LIST_OF(struct option_use);

typedef int option_setter(const struct option_use *use, struct error *error);

struct option_info {
    const char *name;
    char letter; /* or 0 */
    enum option_section section;
    enum option_arity arity;
    const char *value_name;
    const char *help;
    unsigned int modes; /* RUN_BIT() of each mode that takes it */
    unsigned int asks;  /* RUN_BIT() of the mode that it asks for, or 0 */
    unsigned int traits;
    const char *rivals; /* the options that it contradicts in every mode, or NULL */
    option_setter *set; /* NULL where asking for a mode is all that it does */
    size_t offset;      /* in struct options; two options for one field cannot be given together */
    uint64_t min;
    uint64_t max;
    const char *const *choices; /* `max` of them, for a field that is an enum */
};

extern const struct option_info option_table[];
extern const size_t option_count;

const struct option_info *option_by_name(const char *name); /* or NULL */

/* "; did you mean --NAME?", or "". */
const char *option_suggestion(struct arena *arena, const char *typed);

/* Whether the two cannot be given together. */
bool options_conflict(const struct option_info *a, const struct option_info *b);

#define MOST_EXAMPLES 11

/* These parts of --help are in the man page too. */
struct example {
    const char *arguments; /* NULL after the last */
    const char *purpose;
};

struct help_section {
    const char *title;
    struct example examples[MOST_EXAMPLES + 1];
};

extern const struct help_section help_sections[SECTION_COUNT];

#endif
