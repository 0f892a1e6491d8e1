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
    option_setter *set;
    size_t offset; /* in struct options, for the setters that serve many */
    uint64_t min;
    uint64_t max;
};

extern const struct option_info option_table[];
extern const size_t option_count;

const struct option_info *option_by_name(const char *name); /* or NULL */

/* "; did you mean --NAME?", or "". */
const char *option_suggestion(struct arena *arena, const char *typed);

/* Whether the two cannot be given together. */
bool options_conflict(const struct option_info *a, const struct option_info *b);

/* Adds a value (NULL for none) to the option's use, which it makes where there is none yet. */
int option_uses_add(struct arena *arena, struct option_use_list *uses,
                    const struct option_info *info, const char *value, struct error *error);

/* Whether it is on the command line, and not just in a configuration file. */
bool option_was_typed(const struct option_use_list *uses, const char *name);

/* Adds the file's options, except where the command line has settled the matter. */
int config_read(struct arena *arena, const char *path, struct option_use_list *uses,
                struct error *error);

#endif
