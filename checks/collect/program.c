#include "checks/collect/program.h"

#include "core/clock.h"
#include "core/debug.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define POLL_MS 10
#define REAP_ATTEMPTS 100
#define INHERITED_FDS 1024

enum {
    OUTPUT,
    ERRORS,
    EXEC_FAILURE,
    PIPE_COUNT
};

/* A file and not a pipe, so that a program that never reads its input blocks nobody. */
static int input_file(const char *input)
{
    const int fd = memfd_create("input", MFD_CLOEXEC);
    const size_t length = strlen(input);

    if (fd < 0 || pwrite(fd, input, length, 0) == (ssize_t)length)
        return fd;
    close(fd);
    return -1;
}

static _Noreturn void become_program(const char *const *argv, int input, int pipes[][2])
{
    sigset_t none;

    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    for (int number = 1; number < SIGRTMIN; number++)
        signal(number, SIG_DFL);
    dup2(input, STDIN_FILENO);
    dup2(pipes[OUTPUT][1], STDOUT_FILENO);
    dup2(pipes[ERRORS][1], STDERR_FILENO);
    for (int fd = 0; fd < INHERITED_FDS; fd++)
        fcntl(fd, F_SETFD, fd > STDERR_FILENO ? FD_CLOEXEC : 0);
    execv(argv[0], (char *const *)argv);
    const int code = errno;
    _exit(write(pipes[EXEC_FAILURE][1], &code, sizeof(code)) < 0 ? 126 : 127);
}

/* 0, or the errno of what failed. The reading ends of the first two pipes stay open on success. */
static int spawn(const char *const *argv, const char *input, int pipes[][2], pid_t *pid)
{
    const int input_fd = input_file(input);
    bool ready = input_fd >= 0;

    for (size_t i = 0; i < PIPE_COUNT; i++)
        ready = ready && pipe2(pipes[i], O_CLOEXEC) == 0;
    *pid = ready ? fork() : -1;
    if (*pid == 0)
        become_program(argv, input_fd, pipes);
    int code = *pid < 0 ? errno : 0;
    close(input_fd);
    for (size_t i = 0; i < PIPE_COUNT; i++)
        close(pipes[i][1]);
    if (*pid > 0 && read(pipes[EXEC_FAILURE][0], &code, sizeof(code)) > 0)
        waitpid(*pid, NULL, 0);
    for (size_t i = code ? 0 : EXEC_FAILURE; i < PIPE_COUNT; i++)
        close(pipes[i][0]);
    return code;
}

void program_start(struct arena *arena, struct program *program, const char *const *argv,
                   const char *input, uint32_t limit_s)
{
    static const size_t rooms[] = {PROGRAM_OUTPUT_BYTES, PROGRAM_ERRORS_BYTES};
    int pipes[PIPE_COUNT][2] = {{-1, -1}, {-1, -1}, {-1, -1}};
    pid_t pid = 0;
    const int code = spawn(argv, input, pipes, &pid);

    debug_log("run %s", argv[0]);
    *program = (struct program){.run = {.name = basename(argv[0]), .path = argv[0]}};
    if (code) {
        program->run.outcome = RUN_NOT_STARTED;
        program->run.reason = arena_strdup(arena, strerror(code));
        return;
    }
    program->pid = pid;
    program->limit_s = limit_s;
    program->deadline_ms = clock_now_ms() + limit_s * MS_PER_S;
    for (size_t i = 0; i < ARRAY_SIZE(rooms); i++) {
        fcntl(pipes[i][0], F_SETFL, O_NONBLOCK);
        program->streams[i] = (struct program_stream){
            .fd = pipes[i][0], .bytes = arena_alloc(arena, rooms[i] + 1), .room = rooms[i]};
    }
}

/* What does not fit is read and dropped, so that the program can finish. */
static void take_output(struct program *program, struct program_stream *stream)
{
    char chunk[PROGRAM_OUTPUT_BYTES];
    const ssize_t count = stream->fd < 0 ? -1 : read(stream->fd, chunk, sizeof(chunk));

    if (count == 0) {
        close(stream->fd);
        stream->fd = -1;
    }
    for (ssize_t i = 0; i < count; i++) {
        if (stream->length == stream->room) {
            program->run.truncated |= stream == &program->streams[OUTPUT];
            if (!stream->keeps_end)
                return;
            stream->length /= 2;
            memcpy(stream->bytes, stream->bytes + stream->length, stream->length);
            memset(stream->bytes + stream->length, 0, stream->length);
        }
        /* A zero byte would hide the rest. */
        stream->bytes[stream->length++] = (char)(chunk[i] ? chunk[i] : '\x7f');
    }
}

void program_end(struct program *program)
{
    int status = SIGKILL;

    if (!program->pid)
        return;
    kill(-program->pid, SIGKILL);
    kill(program->pid, SIGKILL);
    /* One that is stuck in a driver does not die, and is left to init. */
    for (int i = 0; i < REAP_ATTEMPTS && waitpid(program->pid, &status, WNOHANG) == 0; i++)
        poll(NULL, 0, POLL_MS / 2);
    program->pid = 0;
    FOR_EACH_IN_ARRAY (stream, program->streams) {
        take_output(program, stream);
        close(stream->fd);
    }
    program->run.outcome = WIFEXITED(status) ? RUN_EXITED : RUN_SIGNALLED;
    program->run.status = WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status);
    program->run.output = program->streams[OUTPUT].length ? program->streams[OUTPUT].bytes : NULL;
    program->run.errors = program->streams[ERRORS].length ? program->streams[ERRORS].bytes : NULL;
}

/* It is not reaped yet, so that its process group's number cannot go to a stranger. */
static bool has_exited(pid_t pid)
{
    siginfo_t info = {0};

    return waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) < 0 || info.si_pid == pid;
}

static void tend(struct program *program, const struct control *control)
{
    FOR_EACH_IN_ARRAY (stream, program->streams)
        take_output(program, stream);
    if (has_exited(program->pid) || control_stopped(control)) {
        program_end(program);
    } else if (clock_now_ms() >= program->deadline_ms) {
        program_end(program);
        program->run.outcome = RUN_TIMED_OUT;
        program->run.status = (int32_t)program->limit_s;
    }
}

void programs_wait(struct program *programs, size_t count, struct control *control,
                   uint64_t at_most_ms)
{
    const uint64_t until_ms = at_most_ms ? clock_now_ms() + at_most_ms : UINT64_MAX;

    assert(count <= PROGRAMS_AT_ONCE);
    while (clock_now_ms() < until_ms) {
        struct pollfd watched[PROGRAMS_AT_ONCE * 2];
        nfds_t watched_count = 0;

        for (struct program *program = programs; program < programs + count; program++) {
            if (program->pid)
                tend(program, control);
            for (size_t i = 0; program->pid && i < ARRAY_SIZE(program->streams); i++)
                watched[watched_count++] = (struct pollfd){program->streams[i].fd, POLLIN, 0};
        }
        control_pulse(control);
        if (!watched_count)
            return;
        poll(watched, watched_count, POLL_MS);
    }
}
