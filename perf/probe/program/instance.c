#include "perf/probe/program/instance.h"

#include "core/base/spawn.h"
#include "core/base/wire.h"
#include "perf/probe/step.h"

#include <assert.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#define MOST_INSTANCES 2
#define TEND_EVERY_MS 10
#define PIPE_BYTES (1024 * 1024)
#define CHUNK_BYTES 65536

static const char *with_more(struct arena *arena, const char *variable, const char *more)
{
    const char *value = getenv(variable) ?: "";

    return arena_printf(arena, "%s=%s%s%s", variable, value, *value ? ":" : "", more);
}

/*
 * What `stdbuf -oL` would set; NULL on a host without it. A terminal would do too, but it holds so
 * little that it stalls a program which logs every packet.
 */
static const char *const *line_buffering(struct arena *arena)
{
    const char **settings = NULL;
    glob_t found = {0};

    if (glob("/usr/{libexec,lib64,lib,lib/*-linux-gnu}/coreutils/libstdbuf.so", GLOB_BRACE, NULL,
             &found) == 0) {
        const char *const own[] = {
            "_STDBUF_O=L", with_more(arena, "LD_PRELOAD", found.gl_pathv[0]),
            /* A program built with ASan would refuse to start behind any other library. */
            with_more(arena, "ASAN_OPTIONS", "verify_asan_link_order=0"), NULL};

        settings = arena_copy(arena, own, sizeof(own));
    }
    globfree(&found);
    return settings;
}

int instance_start(struct probe *probe, struct instance *instance, const struct family *family,
                   struct text_list words)
{
    *LIST_ADD(&probe->arena, &words) = NULL;
    words.count--;
    *instance = (struct instance){
        .role = instance->role, .shown_pid = instance->shown_pid, .transcript.family = family};

    const struct spawn_request request = {
        .argv = words.items,
        .input = "",
        .death_signal = SIGKILL,
        .settings = family->flushes_rarely ? line_buffering(&probe->arena) : NULL};
    const int status = spawn_start(&request, instance->fds, &instance->pid);
    if (status < 0)
        return probe_blame(
            probe, CAUSE_PROGRAM_UNUSABLE, family->install_hint,
            probe_fail_call(probe, STAGE_OPEN, -status, "cannot run %s", words.items[0]));
    atomic_store(instance->shown_pid, instance->pid);
    instance->words = words;
    instance->started_ns = clock_now_ns();
    FOR_EACH_IN_ARRAY (fd, instance->fds)
        fcntl(*fd, F_SETPIPE_SZ, PIPE_BYTES);
    return 0;
}

/* At most a pipe's worth, so that a program that never stops printing still meets its deadline. */
static void drain(struct instance *instance, size_t stream)
{
    char chunk[CHUNK_BYTES];
    size_t count = 1;

    for (int turn = 0; count && turn < PIPE_BYTES / CHUNK_BYTES; turn++) {
        count = spawn_read(&instance->fds[stream], chunk, sizeof(chunk));
        transcript_feed(&instance->transcript, stream, chunk, count);
    }
}

void instance_end(struct instance *instance)
{
    if (!instance->pid)
        return;
    instance->elapsed_ns = clock_now_ns() - instance->started_ns;
    instance->cut_short = !spawn_has_exited(instance->pid);
    instance->wait_status = spawn_end(instance->pid);
    instance->pid = 0;
    atomic_store(instance->shown_pid, 0);
    for (size_t stream = 0; stream < TRANSCRIPT_STREAMS; stream++) {
        drain(instance, stream);
        descriptor_close(&instance->fds[stream]);
    }
    transcript_close(&instance->transcript);
}

/*
 * Only a pipe that closes cuts the wait short, which times the exit. Waking for every line of a
 * debug log would take the CPU from the program that is being measured.
 */
void instances_tend(struct probe *probe, struct instance *instances, size_t count)
{
    struct pollfd fds[MOST_INSTANCES];
    int wait_ms = TEND_EVERY_MS;

    assert(count <= MOST_INSTANCES);
    for (size_t i = 0; i < count; i++) {
        fds[i] = (struct pollfd){.fd = instances[i].pid ? instances[i].fds[0] : -1};
        if (instances[i].pid && fds[i].fd < 0)
            wait_ms = 1;
    }
    poll(fds, count, wait_ms);
    control_pulse(probe->control);
    for (struct instance *instance = instances; instance < instances + count; instance++) {
        if (instance->pid && spawn_has_exited(instance->pid))
            instance_end(instance);
        for (size_t stream = 0; instance->pid && stream < TRANSCRIPT_STREAMS; stream++)
            drain(instance, stream);
    }
}

const char *instance_outcome(struct arena *arena, const struct instance *instance)
{
    if (instance->cut_short)
        return "was ended by uetdiag";
    if (WIFSIGNALED(instance->wait_status))
        return arena_printf(arena, "died of signal %d (%s)", WTERMSIG(instance->wait_status),
                            strsignal(WTERMSIG(instance->wait_status)));
    return arena_printf(arena, "exited with status %d", WEXITSTATUS(instance->wait_status));
}

static const char *name_of(struct probe *probe, const struct instance *instance)
{
    return arena_printf(&probe->arena, "the %s %s", basename(instance->words.items[0]),
                        instance->role);
}

static void blame_program(struct probe *probe, enum stage stage)
{
    probe->error.stage = stage;
    probe->error.cause = CAUSE_PROGRAM_UNUSABLE;
    probe->error.fix = fix_sentence(&probe->arena, BY_HAND_FIX);
}

/* Says `what` of the program, and adds what its own words say. */
static int fail(struct probe *probe, const struct instance *instance, enum stage stage, int code,
                const char *what)
{
    const struct transcript *transcript = &instance->transcript;
    const struct log_pattern *pattern = transcript->pattern;
    struct probe_error *error = &probe->error;

    probe_set_error(probe, stage, code, "%s %s", name_of(probe, instance), what);
    if (!pattern)
        return -code;
    error->message =
        arena_printf(&probe->arena, "%s after \"%s\"%s%s", error->message, transcript->pattern_line,
                     pattern->meaning ? ": " : "", pattern->meaning ?: "");
    error->stage = pattern->stage;
    error->cause = pattern->cause;
    error->fix = fix_sentence(&probe->arena, pattern->advice.text);
    if (pattern->advice.command[0])
        fix_run(&probe->arena, &error->fix, NULL, pattern->advice.privilege,
                pattern->advice.command);
    error->status = transcript->status;
    error->vendor_err = transcript->vendor_err;
    error->secondary = pattern->sign == SIGN_PEER;
    if (pattern->sign == SIGN_UNABLE) {
        error->unsupported = probe->request->local.fabric != FABRIC_UET;
        error->cause = error->unsupported ? CAUSE_NONE : CAUSE_PROGRAM_UNUSABLE;
    }
    return -code;
}

int instance_judge_exit(struct probe *probe, const struct instance *instance)
{
    const struct log_pattern *pattern = instance->transcript.pattern;
    const bool saw_bad_data = pattern && pattern->stage == STAGE_VERIFY;

    if (instance->wait_status == 0 && !saw_bad_data)
        return 0;

    const int status =
        fail(probe, instance, STAGE_RUN, EIO, instance_outcome(&probe->arena, instance));
    /* A crash is this host's own, unless the peer's leaving caused it. */
    if (WIFSIGNALED(instance->wait_status) && WTERMSIG(instance->wait_status) == SIGPIPE)
        probe->error.secondary = true;
    else if (WIFSIGNALED(instance->wait_status) && !pattern)
        blame_program(probe, STAGE_AGENT);
    return status;
}

int instance_fail_stopped(struct probe *probe, struct instance *instance)
{
    instance_end(instance);

    const struct log_pattern *pattern = instance->transcript.pattern;
    if (!pattern || pattern->stage != STAGE_RUN || pattern->cause == CAUSE_NONE)
        return probe_cancelled(probe, STAGE_RUN);
    return fail(probe, instance, STAGE_RUN, EIO, "waited in vain");
}

int instance_fail_hung(struct probe *probe, const struct instance *instance, const char *complaint)
{
    return fail(probe, instance, STAGE_RUN, ETIMEDOUT,
                arena_printf(&probe->arena, "%s, and was ended", complaint));
}

int instance_fail_set_up(struct probe *probe, const struct instance *instance,
                         const char *complaint)
{
    const int status = fail(probe, instance, STAGE_PREPARE, instance->cut_short ? ETIMEDOUT : EIO,
                            arena_printf(&probe->arena, "%s, and %s", complaint,
                                         instance_outcome(&probe->arena, instance)));

    if (!instance->transcript.pattern || probe->error.stage > STAGE_PREPARE)
        blame_program(probe, STAGE_PREPARE);
    return status;
}

int instance_take_figures(struct probe *probe, const struct instance *client)
{
    const struct test_spec *spec = &probe->request->spec;
    const struct figures *figures = &client->transcript.figures;
    const struct setting cpu = probe->measurement.method.cpu;

    if (figures->size_bytes && !figures->measurement.iterations)
        return PROBE_FAIL(probe, STAGE_RUN, ETIMEDOUT, "%s completed no message in its time",
                          name_of(probe, client));
    if (!figures->measurement.iterations) {
        probe_set_error(probe, STAGE_RUN, EPROTO, "%s exited with status 0, and printed no result",
                        name_of(probe, client));
        blame_program(probe, STAGE_AGENT);
        return -EPROTO;
    }
    /* perftest cuts a datagram down to the MTU, and goes on. */
    if (figures->size_bytes && figures->size_bytes != spec->size_bytes)
        return PROBE_UNSUPPORTED(probe, "%s sent %" PRIu64 " bytes a message instead of %" PRIu64,
                                 name_of(probe, client), figures->size_bytes, spec->size_bytes);
    probe->measurement = figures->measurement;
    probe->measurement.elapsed_ns = client->elapsed_ns;
    probe->measurement.method = (struct probe_method){
        .engine = spec->engine, .retransmits = client->transcript.resends, .cpu = cpu};
    return 0;
}
