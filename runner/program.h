/* What main() hands to a mode, and what it takes back. */
#ifndef RUNNER_PROGRAM_H
#define RUNNER_PROGRAM_H

#include "runner/cli/options.h"

enum exit_code {
    EXIT_NOTHING_FAILED = 0,
    EXIT_PREPARE_FAILED = 1,
    EXIT_FAILED = 2,
    EXIT_USAGE_OR_UNREACHABLE = 3,
    EXIT_DEVICE_SETUP_FAILED = 4,
    EXIT_INTERRUPTED = 130
};

struct program {
    const char *commit; /* that it was built from; empty where that is not known */
    struct arena arena;
    struct options options;
    struct report report;
    struct error error;
};

/* What a mode prints. Exactly one of these is set. */
struct output {
    const char *text;
    struct page *page;
    json_t *json;
    const struct report *report;
    enum format format; /* goes with the report */
};

/* To -o's file, or else to stdout. Releases the JSON. */
int program_print(struct program *program, struct output output);

void program_complain(struct program *program);

#endif
