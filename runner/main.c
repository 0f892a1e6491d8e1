/* uetdiag: parse the options, and run the mode that they ask for. */
#include "core/base/debug.h"
#include "core/base/file.h"
#include "runner/hosts/launch/launcher.h"
#include "runner/hosts/sysroot/sysroot.h"
#include "runner/program.h"
#include "ui/ui.h"

#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

/* The Makefile tells only this file, so that a commit rebuilds no other. */
#ifndef UETDIAG_COMMIT
#define UETDIAG_COMMIT ""
#endif

/* A closed standard descriptor would be handed to a host's stream, and the report written there. */
static void hold_standard_descriptors(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY) < 0)
            return;
    }
}

static _Noreturn void exit_without_memory(void)
{
    const char *path = file_abandon();

    ui_rescue_terminal();
    if (path)
        (void)fprintf(stderr, "uetdiag: there is not enough memory to write %s; it is unchanged\n",
                      path);
    else
        (void)fputs("uetdiag: there is not enough memory\n", stderr);
    _exit(EXIT_USAGE_OR_UNREACHABLE);
}

/* Given NULL, jansson would leave a member out and go on, and the report would be wrong. */
static void *json_allocate(size_t bytes)
{
    void *memory = malloc(bytes);

    if (!memory)
        out_of_memory();
    return memory;
}

int main(int argc, char *argv[])
{
    struct program program = {.commit = UETDIAG_COMMIT};

    out_of_memory_handler = exit_without_memory;
    json_set_alloc_funcs(json_allocate, free);
    hold_standard_descriptors();
    /* glibc would reserve 64 MiB for each login's thread, which `ulimit -v` counts. */
    mallopt(M_ARENA_MAX, 1);
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
    int code = options_parse(&program.arena, argc, argv, &program.options, &program.error);
    if (code == 0) {
        if (program.options.debug)
            debug_enable();
        code = sysroots_open(&program.arena, &program.options.sysroots, &program.error)
                   ?: program.options.mode->main(&program);
        sysroots_close();
    }
    if (code < 0) {
        program_complain(&program);
        code = EXIT_USAGE_OR_UNREACHABLE;
    }
    if (libssh_logins_remain())
        _exit(code);
    arena_free(&program.report.arena);
    arena_free(&program.arena);
    return code;
}
