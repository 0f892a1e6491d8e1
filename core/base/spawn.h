/* Finding, starting and ending another program, which leads a process group. */
#ifndef CORE_BASE_SPAWN_H
#define CORE_BASE_SPAWN_H

#include "core/base/arena.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* In the first absolute directory of `search_path` (which may be NULL) that has it; or NULL. */
const char *spawn_find(struct arena *arena, const char *search_path, const char *name);

struct spawn_request {
    const char *const *argv;     /* begins with a path, unless `like_a_shell` */
    const char *const *settings; /* or NULL: NAME=VALUE to set, or NAME to unset; NULL ends them */
    const char *input;           /* all of its stdin; with NULL, stdin and stdout are one socket */
    bool own_session;            /* without a terminal it can neither prompt nor see Ctrl-C */
    int death_signal;            /* that it gets when the calling thread ends, or 0 */
    /* It is looked up on PATH, and a failure to run it is a line on its stderr and status 127. */
    bool like_a_shell;
};

/*
 * It starts with every signal at its default, and with no descriptors but its three. Gives our ends
 * of its stdout and stderr, which do not block. Returns 0 or a negative errno, that of execve()
 * included; `*pid` is then 0, and each descriptor -1. Safe in a thread.
 */
int spawn_start(const struct spawn_request *request, int fds[2], pid_t *pid);

/* What spawn_start() does to a new child, for one that a library forks. */
void spawn_detach(bool own_session, int death_signal);

/* Channels for a stdout, or for stdin and stdout together, and a stderr. `near` does not block. */
int spawn_channels(bool two_way, int near[2], int far[2]);

/* One read of a descriptor from spawn_start(). At its end it is closed, and becomes -1. */
size_t spawn_read(int *fd, char *bytes, size_t room);

/* To it and whatever it has started. Does nothing for 0. */
void spawn_signal(pid_t pid, int number);

/* It is not reaped yet, so that its process group's number cannot go to a stranger. */
bool spawn_has_exited(pid_t pid);

/* Its wait status, or `otherwise` where it does not end within the limit. */
int spawn_reap(pid_t pid, uint64_t limit_ms, int otherwise);

/* Kills it and whatever it has started, and returns its wait status. Does nothing for 0. */
int spawn_end(pid_t pid);

#endif
