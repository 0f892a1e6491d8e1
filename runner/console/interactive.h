#ifndef RUNNER_CONSOLE_INTERACTIVE_H
#define RUNNER_CONSOLE_INTERACTIVE_H

#include "runner/cli/options.h"

struct console_outcome {
    bool changed;   /* something was measured or checked again */
    bool signalled; /* it ended by Ctrl-C or another signal, and not by q */
};

/*
 * --interactive: shows a concluded report until the user leaves. Without a terminal that can, it
 * only warns. `observed_notes` are the report's notes as they were before it was concluded.
 */
struct console_outcome interactive_attend(const struct options *options, struct report *report,
                                          struct text_list *observed_notes);

#endif
