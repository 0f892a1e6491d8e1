/* Starting and ending another program, which leads a process group and dies with its parent. */
#ifndef CORE_SPAWN_H
#define CORE_SPAWN_H

#include <stdbool.h>
#include <sys/types.h>

/*
 * `argv[0]` is a path, and `input` is all of its stdin. Gives the reading ends of its stdout and
 * stderr, which do not block. Returns 0 or a negative errno, that of execv() included.
 */
int spawn_start(const char *const *argv, const char *input, int output_fds[2], pid_t *pid);

/* It is not reaped yet, so that its process group's number cannot go to a stranger. */
bool spawn_has_exited(pid_t pid);

/* Kills it and whatever it has started, and returns its wait status. */
int spawn_end(pid_t pid);

#endif
