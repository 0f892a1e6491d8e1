/*
 * Owns the stream, the heartbeat and the deadlines, and never blocks: only its workers touch sysfs
 * or verbs, so a stuck driver costs one job.
 */
#ifndef RUNNER_AGENT_SUPERVISOR_H
#define RUNNER_AGENT_SUPERVISOR_H

#include "core/error.h"

/* Returns, with every worker ended, when the stream closes or falls silent. */
int supervisor_run(int read_fd, int write_fd, struct error *error);

#endif
