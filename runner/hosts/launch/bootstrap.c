#include "runner/hosts/launch/bootstrap.h"

#include <string.h>

#define MARK "uetdiag-boot "
#define NEWER_GLIBC "GLIBC_"
#define MOST_EVIDENCE_BYTES 1000

/*
 * One compound command, so the shell has read all of it before any upload follows on the same
 * stream. A copy lives in a directory that only its user can enter, below none in which another
 * could swap it, and is hashed before every use. (65534 is how a user namespace or NFS shows root.)
 * Under --sudo the home comes last, because root is often nobody there.
 * Hosts that share a home over NFS copy at the same moment, so a good copy is never replaced: that
 * would kill the agents that run from it.
 * A pod's volume at /tmp is open to all, and not sticky. So the last resort is the user's own
 * directory in such a /tmp, reached through a descriptor, which nobody can swap.
 * An installed agent may be on a file system that hosts with an older glibc share, so it is tried.
 */
static const char script[] =
    "say() { printf '\\n" MARK "%s\\n' \"$*\"; }\n"
    "start() { say starting; exec \"$1\" $flags; }\n"
    "matches() {\n"
    "  [ -f \"$1\" ] && [ -x \"$1\" ] && sum=$(sha256sum <\"$1\") &&\n"
    "    [ \"${sum%% *}\" = ${2:-$hash} ]\n"
    "}\n"
    "private() {\n"
    "  why='cannot be made'\n"
    "  [ -d \"$dir\" ] || (umask 077 && mkdir -p \"$dir\") 2>/dev/null || return\n"
    "  why='a link, or not owned by this user'\n"
    "  [ ! -L \"$dir\" ] && [ -O \"$dir\" ] && up=$(cd -P \"$dir\" && pwd) || return\n"
    "  why='open to other users' agent=$up/uetdiag-agent-$short_hash\n"
    "  set --; while [ -n \"$up\" ]; do set -- \"$@\" \"$up\"; up=${up%/*}; done\n"
    "  set -- $(stat -c %u:%a \"$@\")\n"
    "  case $1 in *:700) ;; *[0145][0145]) chmod 700 \"$dir\" ;; *) return 1 ;; esac\n"
    "  for entry; do\n"
    "    case $entry in \"${1%:*}\":* | 0:* | 65534:*) ;; *) return 1 ;; esac\n"
    "    case $entry in *[0145][0145] | *:[1357][0-7][0-7][0-7]) ;; *) return 1 ;; esac\n"
    "  done\n"
    "}\n"
    "keep() { cat >\"$new\" || ! cat >/dev/null; }\n"
    "copy() {\n"
    "  new=$agent.$(uname -n).$$ why='read-only or full'\n"
    "  if true >\"$new\" && why=noexec && chmod 700 \"$new\" && [ -x \"$new\" ]; then\n"
    "    say send \"$machine\"; why=full\n"
    "    receive\n"
    "    matches \"$new\" && { ln \"$new\" \"$agent\" || matches \"$agent\" || mv -f \"$new\" "
    "\"$agent\"; }\n"
    "  fi 2>/dev/null\n"
    "  rm -f \"$new\"; matches \"$agent\"\n"
    "}\n"
    "if [ -n \"$named\" ] && [ -e \"$named\" ]; then\n"
    "  case $named in /*) start \"$named\" ;; *) start \"./$named\" ;; esac\n"
    "fi\n"
    "[ -z \"$foreign\" ] || { say foreign $machine; exit; }\n"
    "[ -n \"$hash\" ] || { say absent; exit; }\n"
    "command -v sha256sum >/dev/null || { say unverifiable; exit; }\n"
    "agent=$(command -v uetdiag-agent) && { matches \"$agent\" || { [ -n \"$native\" ] &&\n"
    "  matches \"$agent\" $native && \"$agent\" --version >/dev/null 2>&1; }; } &&\n"
    "  { [ -z \"$sudo\" ] || [ \"$(stat -Lc %u \"$agent\")\" = 0 ]; } && start \"$agent\"\n"
    "own=uetdiag-${USER:-$(id -u)} cache=${XDG_CACHE_HOME:-${HOME:+$HOME/.cache}} tried= exposed=\n"
    "tmp=${TMPDIR:-/tmp}/$own; set -- \"$tmp\" \"/var/tmp/$own\" \"/dev/shm/$own\"\n"
    "if [ -z \"$cache\" ]; then :\n"
    "elif [ -n \"$sudo\" ]; then set -- \"$@\" \"$cache/uetdiag\"\n"
    "else set -- \"$cache/uetdiag\" \"$@\"; fi\n"
    "for dir; do\n"
    "  private && { matches \"$agent\" || copy; } && start \"$agent\"\n"
    "  tried=\"$tried|$dir: $why\"\n"
    "  case $sudo$dir:$why in \"$tmp\":open*) exposed=$dir ;; esac\n"
    "done\n"
    "[ -z \"$exposed\" ] || {\n"
    "  agent=/proc/self/fd/7/uetdiag-agent-$short_hash\n"
    "  case $(stat -Lc %u:%a /proc/self/fd/7) in $(id -u):700 | $(id -u):2700)\n"
    "    { matches \"$agent\" || copy; } && start \"$agent\" ;;\n"
    "  esac\n"
    "} 7<\"$exposed\"\n"
    "say \"homeless$tried\"\n"
    "exit\n";

/* Nothing is sent ahead of its asking, so a `head` that reads too far loses nothing. */
static const char receive_from_stream[] =
    "receive() {\n"
    "  left=$length\n"
    "  while [ $left -gt 0 ]; do\n"
    "    say more >&3; head -c $((left < piece ? left : piece)); left=$((left - piece))\n"
    "  done | keep\n"
    "} 3>&1\n";

static const struct {
    const char *word;
    const char *summary;
    const char *fix;
} refusals[] = {
    {"absent", "the file that --agent names is neither there nor on this host",
     "check the path after --agent"},
    {"unverifiable", "it has no sha256sum, so a copied agent could not be verified",
     "install coreutils there, or put uetdiag-agent there yourself and name it with --agent PATH"},
    {"homeless", "the agent has no directory to run from",
     "make one of those usable (in a pod, mount an emptyDir volume at /tmp), or install "
     "uetdiag-agent there and name it with --agent PATH"},
};

/* What the dynamic loader and the shells print, and what it means. */
static const struct {
    const char *fragment;
    const char *meaning;
} loader_errors[] = {
    {NEWER_GLIBC, "the agent was built for a newer glibc than the host has"},
    {"xec format error", "the agent was built for another architecture"},
    {"cannot execute binary file", "the agent was built for another architecture"},
    {"error while loading shared libraries", "the host lacks a library that the agent needs"},
    {"Illegal instruction", "the agent was built for a newer processor"},
    {"Permission denied", "the agent may not be executed there"},
    {"not found", "the host lacks the loader or the C library that the agent was built for"},
};

/* An arm of the script's `case`. */
static const char *choice_for(struct arena *arena, const struct agents *agents, const char *machine)
{
    const struct agent_image *agent = agents_choose(agents, machine);
    const struct agent_image *native = &agents->native;

    if (!agent)
        return arena_printf(arena, "%s) foreign=yes ;;\n", machine);
    return arena_printf(arena, "%s) hash=%s short_hash=%.16s length=%zu native=%s ;;\n", machine,
                        agent->sha256, agent->sha256, agent->length,
                        agent != native && text_equal(native->machine, machine) ? native->sha256
                                                                                : "");
}

const char *bootstrap_script(struct arena *arena, const struct launch_context *context,
                             const char *flags)
{
    const struct login_options *login = context->login;
    struct text_list choices = agents_known_machines(arena);

    *LIST_ADD(arena, &choices) = "*";
    FOR_EACH (choice, &choices)
        *choice = choice_for(arena, &context->agents, *choice);
    return arena_printf(arena,
                        "named=%s flags=\"%s%s\" sudo=%s machine=$(uname -m) foreign=\n"
                        "case $machine in\n%sesac\n%s",
                        text_shell_word(arena, login->agent ? login->agent : ""),
                        context->debug ? "--debug " : "", flags, login->sudo ? "yes" : "",
                        text_list_join(arena, &choices, ""), script);
}

void bootstrap_begin(const struct launch_context *context, struct wire *wire)
{
    struct arena arena = {0};

    wire_queue_line(wire, arena_printf(&arena, "{\npiece=%zu\n%s%s}", UPLOAD_PIECE_BYTES,
                                       receive_from_stream, bootstrap_script(&arena, context, "")));
    arena_free(&arena);
}

void bootstrap_fail(struct arena *arena, struct host_failure *failure, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    failure->summary = arena_vprintf(arena, format, arguments);
    va_end(arguments);
    failure->cause = CAUSE_AGENT_INCOMPATIBLE;
    failure->suspect = SUSPECT_LOGIN;
    failure->fix = fix_sentence(arena, "in uetdiag's source on that host, run:");
    fix_run(arena, &failure->fix, NULL, AS_USER, WORDS("make", "agent"));
    fix_say(arena, &failure->fix, "and name the result with --agent PATH");
}

/* Puts it ahead of the advice that is there, since one build here then serves every such host. */
static void advise_portable_agents(struct arena *arena, struct host_failure *failure)
{
    struct fix fix = fix_sentence(
        arena, "for x86_64 and aarch64 hosts with glibc 2.28 or newer, build the portable agents "
               "in uetdiag's source here, and install uetdiag again:");

    fix_run(arena, &fix, COORDINATOR_HOST, AS_USER, WORDS("make", "agents"));
    fix_say(arena, &fix, "for any other host,");
    fix_append(arena, &fix, &failure->fix, NULL);
    failure->fix = fix;
}

static void refuse_machine(const struct launch_context *context, const char *machine,
                           struct arena *arena, struct host_failure *failure)
{
    struct text_list built = {0};

    text_list_add(arena, &built, "%s", context->agents.native.machine ?: "another machine");
    FOR_EACH (image, &context->agents.portable)
        text_list_add_unique(arena, &built, image->machine);
    bootstrap_fail(arena, failure, "the agent was built for %s, and the host is %.20s",
                   text_list_join(arena, &built, " and "), machine);
    text_list_add(arena, &failure->evidence, "uname -m: %.20s", machine);
    if (!context->login->agent && !context->agents.portable.count)
        advise_portable_agents(arena, failure);
}

bool bootstrap_starts_agent(const char *line)
{
    return text_equal(line, MARK "starting");
}

/* Its word, and then any evidence, with bars between. */
static void take_refusal(struct arena *arena, const char *line, struct host_failure *failure)
{
    FOR_EACH_IN_ARRAY (refusal, refusals) {
        if (!text_starts_with(line, refusal->word))
            continue;
        bootstrap_fail(arena, failure, "%s", refusal->summary);
        failure->fix = fix_sentence(arena, refusal->fix);
        failure->evidence = text_split(
            arena, arena_strndup(arena, line + strlen(refusal->word), MOST_EVIDENCE_BYTES), "|");
    }
}

bool bootstrap_answer(const struct launch_context *context, struct upload *upload, const char *line,
                      struct arena *arena, struct host_failure *failure)
{
    if (!text_starts_with(line, MARK))
        return false;
    line += strlen(MARK);
    take_refusal(arena, line, failure);
    if (text_starts_with(line, "foreign "))
        refuse_machine(context, line + strlen("foreign "), arena, failure);
    if (upload && !upload->agent && text_starts_with(line, "send "))
        upload->agent = agents_choose(&context->agents, line + strlen("send "));
    if (upload && upload->agent && text_equal(line, "more"))
        upload_next_piece(upload);
    return true;
}

void bootstrap_explain_silence(struct arena *arena, struct host_failure *failure)
{
    FOR_EACH_IN_ARRAY (known, loader_errors) {
        FOR_EACH (line, &failure->evidence) {
            if (text_contains(*line, known->fragment)) {
                bootstrap_fail(arena, failure, "%s", known->meaning);
                if (text_equal(known->fragment, NEWER_GLIBC))
                    advise_portable_agents(arena, failure);
                return;
            }
        }
    }
    bootstrap_fail(arena, failure, "the agent ended before it had started");
}
