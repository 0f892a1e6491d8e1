#include "runner/modes/pcap.h"

#include "runner/capture_files.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

static volatile sig_atomic_t interrupted;

static void note_interrupt(int number)
{
    (void)number;
    interrupted = true;
}

int pcap_collect(struct program *program)
{
    const struct text_list *paths = &program->options.captures;
    struct report *report = &program->report;
    struct capture_files *captures = ARENA_NEW(&report->arena, struct capture_files);
    const bool from_stdin = text_list_has(paths, "-");
    struct sigaction before;

    if (from_stdin && isatty(STDIN_FILENO))
        return FAIL_WITH(
            &program->error, EINVAL,
            "--pcap - reads a capture from a pipe, as in: tcpdump -w - | uetdiag --pcap -");
    /* In `tcpdump -w - | uetdiag --pcap -`, the first Ctrl-C is how the capture ends. */
    sigaction(SIGINT, NULL, &before);
    if (from_stdin && before.sa_handler == SIG_DFL && lseek(STDIN_FILENO, 0, SEEK_CUR) < 0)
        sigaction(SIGINT,
                  &(struct sigaction){.sa_handler = note_interrupt,
                                      .sa_flags = (int)SA_RESETHAND | SA_RESTART},
                  NULL);
    const int status = capture_files_read(&report->arena, paths, captures, &program->error);

    sigaction(SIGINT, &before, NULL);
    report->captures = captures;
    report->interrupted = interrupted;
    return status;
}
