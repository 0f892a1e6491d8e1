/* The user's side of a run that is under way: signals, the live view, and progress on stderr. */
#ifndef RUNNER_TERMINAL_H
#define RUNNER_TERMINAL_H

#include "runner/cli/options.h"
#include "runner/loop.h"

struct terminal;

/* Call it before any thread starts: they inherit the signals that it blocks. */
int terminal_open(struct loop *loop, const struct options *options, struct report *report,
                  struct terminal **terminal, struct error *error);

/* Takes over the screen where there is one. Nothing may prompt after this. */
void terminal_go_live(struct terminal *terminal);

/* Progress, on stderr, where the report is text and there is no live view. */
void terminal_announce(const struct terminal *terminal, const char *text);

/* On stderr, unless the live view, which shows the report's notes, is there. */
void terminal_warn(const struct terminal *terminal, const char *text);

void terminal_close(struct terminal *terminal);

#endif
