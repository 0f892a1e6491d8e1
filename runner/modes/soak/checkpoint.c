/* A child judges and writes: on many hosts that takes seconds, and the agents must not wait. */
#include "runner/modes/soak/checkpoint.h"

#include "core/base/clock.h"
#include "core/base/file.h"
#include "core/base/spawn.h"
#include "core/report/saved.h"
#include "diagnose/diagnose.h"
#include "runner/redact/redact.h"

#include <signal.h>
#include <sys/param.h>
#include <unistd.h>

#define EVERY_MS 5000
#define TIME_DIVISOR 10 /* saving takes at most this fraction of the time */
#define LONGEST_MS 120000
#define STILL_RUNNING (-1)

static bool write_so_far(const struct options *options, struct report *report)
{
    struct error error;

    report->interrupted = true;
    if (options->redaction_key && report_redact(report, options->redaction_key, &error) < 0)
        return false;
    const struct text_list observed_notes = report->notes;

    diagnose(report);
    return saved_write(options->save, report, observed_notes, &error) == 0;
}

void checkpoint_tend(struct checkpoint *checkpoint, struct run *run)
{
    const char *path = run->options->save;
    const uint64_t now_ms = clock_now_ms();
    int status = 0;

    if (checkpoint->writer) {
        if (now_ms - checkpoint->started_ms > LONGEST_MS)
            kill(checkpoint->writer, SIGKILL);
        status = spawn_reap(checkpoint->writer, 0, STILL_RUNNING);
        if (status == STILL_RUNNING)
            return;
        checkpoint->writer = 0;
        checkpoint->due_ms =
            now_ms + MAX(EVERY_MS, (now_ms - checkpoint->started_ms) * TIME_DIVISOR);
    } else if (now_ms >= checkpoint->due_ms && path && file_is_replaceable(path)) {
        const pid_t pid = fork();

        if (pid == 0) {
            out_of_memory_handler = NULL;
            _exit(!write_so_far(run->options, run->report));
        }
        *checkpoint =
            (struct checkpoint){MAX(pid, 0), now_ms, now_ms + EVERY_MS, checkpoint->warned};
        status = pid < 0;
    }
    if (status != 0 && !checkpoint->warned)
        run_warn(run, "%s could not be kept current; it is tried again, and at the end.", path);
    checkpoint->warned |= status != 0;
}

void checkpoint_end(struct checkpoint *checkpoint)
{
    if (checkpoint->writer &&
        spawn_reap(checkpoint->writer, LONGEST_MS, STILL_RUNNING) == STILL_RUNNING) {
        kill(checkpoint->writer, SIGKILL);
        spawn_reap(checkpoint->writer, EVERY_MS, 0);
    }
    checkpoint->writer = 0;
}
