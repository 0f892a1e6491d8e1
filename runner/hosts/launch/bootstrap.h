/*
 * Turns a remote shell into the agent that fits its host. The script travels on the stream or in
 * the environment, not on a command line, so it is the same for every login shell and every
 * launcher, and `ps` shows none of it.
 */
#ifndef RUNNER_HOSTS_LAUNCH_BOOTSTRAP_H
#define RUNNER_HOSTS_LAUNCH_BOOTSTRAP_H

#include "runner/hosts/launch/upload.h"

/*
 * For a shell that has a function `receive`, which pipes $length bytes of the agent into `keep`.
 * That shell expands `flags`, which are the agent's.
 */
const char *bootstrap_script(struct arena *arena, const struct launch_context *context,
                             const char *flags);

/* The same for a shell that reads the stream, on which the agent then follows. */
void bootstrap_begin(const struct launch_context *context, struct wire *wire);

/*
 * Takes a line that came before the agent's hello, and sends the agent when the script asks for it.
 * Returns false for a line that is not the script's. Fills in `failure` when it cannot go on.
 * `upload` is NULL where the script fetches the agent by itself.
 */
bool bootstrap_answer(const struct launch_context *context, struct upload *upload, const char *line,
                      struct arena *arena, struct host_failure *failure);

/* Whether this line says that the script is over, and that what follows is the agent's. */
bool bootstrap_starts_agent(const char *line);

/* Fills in an agent-incompatible failure, with the advice to build an agent there. */
void bootstrap_fail(struct arena *arena, struct host_failure *failure, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* Explains a stream that ended before the hello, from what failure->evidence already holds. */
void bootstrap_explain_silence(struct arena *arena, struct host_failure *failure);

#endif
