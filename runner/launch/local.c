/* This host: the agent as a child process. */
#include "runner/launch/launcher.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* In a session of its own: Ctrl-C reaches only the coordinator, and nothing can prompt. */
static int spawn_agent(const struct launch_context *context, const struct stream *far, pid_t *pid)
{
    struct arena arena = {0};
    char *const arguments[] = {arena_strdup(&arena, context->agent->path),
                               arena_strdup(&arena, context->debug ? "--debug" : NULL), NULL};
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t no_signals;

    sigemptyset(&no_signals);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &no_signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSID);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, far->fd, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, far->fd, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, far->log_fd, STDERR_FILENO);
    const int code =
        posix_spawn(pid, context->agent->path, &actions, &attributes, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    arena_free(&arena);
    return code;
}

static int start(const struct launch_context *context, const struct target *target,
                 struct stream *stream, struct error *error)
{
    struct stream far;
    pid_t pid = 0;

    (void)target;
    const int status = stream_pair(stream, &far, error);
    if (status < 0)
        return status;
    const int code = spawn_agent(context, &far, &pid);
    stream_close(&far);
    if (code) {
        stream_close(stream);
        return FAIL_WITH(error, ENOEXEC, "cannot run %s: %s", context->agent->path, strerror(code));
    }
    stream->state = malloc(sizeof(pid));
    if (!stream->state)
        out_of_memory();
    *(pid_t *)stream->state = pid;
    return 0;
}

static void describe(const struct stream *stream, struct arena *arena, struct host *host)
{
    (void)stream;
    (void)arena;
    host->login_address = "127.0.0.1";
}

/* The supervisor never touches a driver, so it can always be killed and reaped at once. */
static void release(struct stream *stream)
{
    const pid_t pid = *(pid_t *)stream->state;

    kill(pid, SIGKILL);
    waitpid(pid, NULL, 0);
    free(stream->state);
}

const struct launcher local_launcher = {.start = start, .describe = describe, .release = release};
