/* The user's side of a run that is under way: signals, the live view, and progress on stderr. */
#ifndef RUNNER_TERMINAL_H
#define RUNNER_TERMINAL_H

#include "runner/cli/options.h"
#include "runner/loop.h"
#include "ui/console/console.h"

struct terminal;

/* An open console. A request of the user's interrupts the report that is being filled in. */
struct attendance {
    struct console *console;
    struct console_request request; /* no key is read until the owner has taken it away */
    bool signalled;
};

/* Call it before any thread starts: they inherit the signals that it blocks. */
int terminal_open(struct loop *loop, const struct options *options, struct report *report,
                  struct terminal **terminal, struct error *error);

/* Serves this console in place of a live view, from terminal_go_live() on. */
void terminal_attend(struct terminal *terminal, struct attendance *attendance);

/* Takes over the screen where there is one. Nothing may prompt after this. */
void terminal_go_live(struct terminal *terminal);

/* Progress, on stderr, where the report is text and there is no live view. */
void terminal_announce(const struct terminal *terminal, const char *text);

/* On stderr, unless the live view, which shows the report's notes, is there. */
void terminal_warn(const struct terminal *terminal, const char *text);

void terminal_close(struct terminal *terminal);

#endif
