/* The user's own command for each host: anything that passes stdin and stdout to a program there.
 */
#include "runner/hosts/launch/launcher.h"

#include "core/model/search.h"

#include <string.h>

static int start(const struct launch_context *context, const struct target *target,
                 struct stream *stream, struct error *error)
{
    struct arena *arena = context->arena;
    /* The name goes in bare: -H admits no letter that a shell reads, in any quotes. */
    const char *line =
        text_replace(arena, context->login->exec_template, HOST_PLACEHOLDER, target->name);
    struct command command = {0};

    command_add(arena, &command, "/bin/sh -c");
    text_list_add(arena, &command.words, "%s /bin/sh", line);
    return process_start_stream(context, &command, stream, error);
}

/* As runc, crun, chroot and bubblewrap say it. What this host's shell says begins with its name. */
static bool says_no_shell(const char *line)
{
    return !text_starts_with(line, "/bin/sh") && text_contains(line, "/bin/sh") &&
           (strcasestr(line, "no such file") || text_contains(line, "not found"));
}

/* The template may hold a password, so it is not quoted. */
static enum outlook explain(const struct stream *stream, struct arena *arena,
                            struct host_failure *failure)
{
    (void)stream;
    if (ANY_OF(line, &failure->evidence, says_no_shell(*line))) {
        failure->cause = CAUSE_AGENT_INCOMPATIBLE;
        failure->suspect = SUSPECT_LOGIN;
        failure->summary = "it has no /bin/sh, which starts the agent";
        failure->fix = fix_sentence(
            arena, "name a container that has a shell; in Kubernetes, add one to the pod with "
                   "kubectl debug, and give its name after -c in the template");
        return OUTLOOK_FINAL;
    }
    failure->summary = "the launcher's command ended before the agent could be started";
    failure->fix =
        fix_sentence(arena, "with your template in it, this must work and pass its stdin on:");
    fix_run(arena, &failure->fix, COORDINATOR_HOST, AS_USER, WORDS("sh", "-c", "TEMPLATE true"));
    return OUTLOOK_FINAL;
}

const struct launcher exec_launcher = {
    .gives_shell = true,
    .paced = true,
    .start = start,
    .explain = explain,
    .release = process_release_stream,
};
