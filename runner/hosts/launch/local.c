/* This host: the agent as a child process. */
#include "runner/hosts/launch/launcher.h"

#include <errno.h>
#include <string.h>

static int start(const struct launch_context *context, const struct target *target,
                 struct stream *stream, struct error *error)
{
    const char *const argv[] = {context->agents.native.path, context->debug ? "--debug" : NULL,
                                NULL};
    /* With no death signal: it outlives the coordinator, to clean up when its stream ends. */
    const struct spawn_request request = {.argv = argv, .own_session = true};
    const int code = -process_spawn(&request, stream);

    (void)target;
    if (code == EMFILE || code == ENFILE || code == EAGAIN)
        return FAIL_WITH(error, code, "cannot start %s: %s", argv[0], strerror(code));
    if (code)
        return FAIL_WITH(error, ENOEXEC, "cannot run %s: %s", argv[0], strerror(code));
    stream->address = "127.0.0.1";
    return 0;
}

/* The supervisor never touches a driver, so it can always be killed and reaped at once. */
static void release(const struct launch_context *context, const struct stream *stream)
{
    (void)context;
    spawn_end(stream->pid);
}

const struct launcher local_launcher = {.start = start, .release = release};
