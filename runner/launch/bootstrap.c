#include "runner/launch/bootstrap.h"

#include <string.h>

#define MARK "uetdiag-boot "

/*
 * One compound command, so the shell has read all of it before any upload follows on the same
 * stream. A copy lives in a directory that only its user can enter, and is hashed before every use.
 * Hosts that share a home over NFS copy at the same moment, so a good copy is never replaced: that
 * would kill the agents that run from it.
 */
static const char script[] =
    "say() { printf '\\n" MARK "%s\\n' \"$*\"; }\n"
    "start() { say starting; exec \"$1\" $flags; }\n"
    "matches() {\n"
    "  [ -f \"$1\" ] && [ -x \"$1\" ] && sum=$(sha256sum <\"$1\") && [ \"${sum%% *}\" = $hash ]\n"
    "}\n"
    "private() {\n"
    "  [ -d \"$1\" ] || (umask 077 && mkdir -p \"$1\") || return\n"
    "  [ ! -L \"$1\" ] && [ -O \"$1\" ] && chmod 700 \"$1\"\n"
    "}\n"
    "copy_to() {\n"
    "  new=$1.$(uname -n).$$\n"
    "  if true >\"$new\" && chmod 700 \"$new\" && [ -x \"$new\" ]; then\n"
    "    say send \"$(uname -m)\"\n"
    "    head -c $length | { cat >\"$new\" || cat >/dev/null; }\n"
    "    matches \"$new\" && { ln \"$new\" \"$1\" || matches \"$1\" || mv -f \"$new\" \"$1\"; }\n"
    "  fi 2>/dev/null\n"
    "  rm -f \"$new\"; matches \"$1\"\n"
    "}\n"
    "if [ -n \"$named\" ] && [ -e \"$named\" ]; then\n"
    "  case $named in /*) start \"$named\" ;; *) start \"./$named\" ;; esac\n"
    "fi\n"
    "[ -n \"$hash\" ] || { say absent; exit; }\n"
    "command -v sha256sum >/dev/null || { say unverifiable; exit; }\n"
    "installed=$(command -v uetdiag-agent) && matches \"$installed\" && start \"$installed\"\n"
    "user=${USER:-$(id -u)}\n"
    "for dir in \"${XDG_CACHE_HOME:-$HOME/.cache}/uetdiag\" \"${TMPDIR:-/tmp}/uetdiag-$user\" \\\n"
    "    \"/var/tmp/uetdiag-$user\" \"/dev/shm/uetdiag-$user\"; do\n"
    "  private \"$dir\" || continue\n"
    "  agent=$dir/uetdiag-agent-$short_hash\n"
    "  { matches \"$agent\" || copy_to \"$agent\"; } && start \"$agent\"\n"
    "done\n"
    "say homeless\n"
    "exit\n";

static const struct {
    const char *word;
    const char *summary;
    const char *fix;
} refusals[] = {
    {"absent", "the file that --agent names is neither there nor on this host",
     "check the path after --agent"},
    {"unverifiable", "it has no sha256sum, so a copied agent could not be verified",
     "install coreutils there, or put uetdiag-agent there yourself and name it with --agent PATH"},
    {"homeless",
     "the agent has nowhere to run from: ~/.cache, /tmp, /var/tmp and /dev/shm are each full, "
     "read-only or noexec",
     "free some space there, or install uetdiag-agent there and name it with --agent PATH"},
};

/* What the dynamic loader and the shells print, and what it means. */
static const struct {
    const char *fragment;
    const char *meaning;
} loader_errors[] = {
    {"GLIBC_", "the agent was built for a newer glibc than the host has"},
    {"xec format error", "the agent was built for another architecture"},
    {"cannot execute binary file", "the agent was built for another architecture"},
    {"error while loading shared libraries", "the host lacks a library that the agent needs"},
    {"Illegal instruction", "the agent was built for a newer processor"},
    {"Permission denied", "the agent may not be executed there"},
    {"not found", "the host lacks the loader or the C library that the agent was built for"},
};

void bootstrap_begin(const struct launch_context *context, struct wire *wire)
{
    const struct login_options *login = context->login;
    const struct agent_image *agent = context->agent;
    struct arena arena = {0};

    wire_queue_line(
        wire, arena_printf(&arena, "{\nnamed=%s flags=%s hash=%s short_hash=%.16s length=%zu\n%s}",
                           text_shell_word(&arena, login->agent ? login->agent : ""),
                           context->debug ? "--debug" : "", agent->sha256, agent->sha256,
                           agent->length, script));
    arena_free(&arena);
}

void bootstrap_fail(struct arena *arena, struct host_failure *failure, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    failure->summary = arena_vprintf(arena, format, arguments);
    va_end(arguments);
    failure->cause = CAUSE_AGENT_INCOMPATIBLE;
    failure->fix = "run `make agent` in uetdiag's source on that host, and name the result with "
                   "--agent PATH";
}

bool bootstrap_starts_agent(const char *line)
{
    return text_equal(line, MARK "starting");
}

bool bootstrap_answer(const struct launch_context *context, struct wire *wire, const char *line,
                      struct arena *arena, struct host_failure *failure)
{
    const struct agent_image *agent = context->agent;

    if (!text_starts_with(line, MARK))
        return false;
    line += strlen(MARK);
    FOR_EACH_IN_ARRAY (refusal, refusals) {
        if (text_equal(line, refusal->word)) {
            bootstrap_fail(arena, failure, "%s", refusal->summary);
            failure->fix = refusal->fix;
        }
    }
    /* Never twice at once: a host could otherwise make us queue copies without end. */
    if (!text_starts_with(line, "send ") || wire_write_events(wire))
        return true;
    const char *machine = line + strlen("send ");
    if (agent_image_runs_on(agent, machine)) {
        wire_queue(wire, agent->bytes, agent->length);
    } else {
        bootstrap_fail(arena, failure, "the agent was built for %s, and the host is %s",
                       agent->machine, machine);
        text_list_add(arena, &failure->evidence, "uname -m: %s", machine);
    }
    return true;
}

void bootstrap_explain_silence(struct arena *arena, struct host_failure *failure)
{
    FOR_EACH_IN_ARRAY (known, loader_errors) {
        FOR_EACH (line, &failure->evidence) {
            if (text_contains(*line, known->fragment)) {
                bootstrap_fail(arena, failure, "%s", known->meaning);
                return;
            }
        }
    }
    bootstrap_fail(arena, failure, "the agent ended before it had started");
}
