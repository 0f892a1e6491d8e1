#include "core/base/spawn.h"

#include "core/base/clock.h"
#include "core/base/text.h"
#include "core/base/wire.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define FIRST_REAP_PAUSE_US 50U
#define LONGEST_REAP_PAUSE_US 10000U
#define KILLED_LIMIT_MS 400
#define INHERITED_FDS 1024
#define RANGE_CLOSE_ON_EXEC 4U /* CLOSE_RANGE_CLOEXEC, which older headers lack */
#define EXIT_NOT_RUN 127

const char *spawn_find(struct arena *arena, const char *search_path, const char *name)
{
    const struct text_list directories = text_split(arena, search_path, ":");

    FOR_EACH (directory, &directories) {
        const char *path = arena_printf(arena, "%s/%s", *directory, name);

        if (*path == '/' && access(path, X_OK) == 0)
            return path;
    }
    return NULL;
}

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

static void close_both(int fds[2])
{
    descriptor_close(&fds[0]);
    descriptor_close(&fds[1]);
}

int spawn_channels(bool two_way, int near[2], int far[2])
{
    int output[2] = {-1, -1};
    int errors[2] = {-1, -1};
    const int made = two_way ? socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, output)
                             : pipe2(output, O_CLOEXEC);
    const int status = made < 0 || pipe2(errors, O_CLOEXEC) < 0 ? -errno : 0;

    if (status < 0)
        close_both(output);
    near[0] = output[0];
    near[1] = errors[0];
    far[0] = output[1];
    far[1] = errors[1];
    descriptor_set_nonblocking(near[0]);
    descriptor_set_nonblocking(near[1]);
    return status;
}

/* libssh's sockets are inherited, and one host's proxy would hide the end of another's. */
static void close_the_rest_on_exec(void)
{
#ifdef SYS_close_range
    if (syscall(SYS_close_range, STDERR_FILENO + 1, ~0U, RANGE_CLOSE_ON_EXEC) == 0)
        return;
#endif
    for (int fd = STDERR_FILENO + 1; fd < INHERITED_FDS; fd++)
        fcntl(fd, F_SETFD, FD_CLOEXEC);
}

void spawn_detach(bool own_session, int death_signal)
{
    sigset_t none;

    if (own_session)
        setsid();
    else
        setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, death_signal);
    for (int number = 1; number < SIGRTMIN; number++)
        (void)signal(number, SIG_DFL);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    close_the_rest_on_exec();
}

static bool is_among(const char *variable, const char *const *settings)
{
    for (; *settings; settings++) {
        const size_t length = strcspn(*settings, "=");

        if (strncmp(variable, *settings, length) == 0 && variable[length] == '=')
            return true;
    }
    return false;
}

static char *const *environment_with(struct arena *arena, const char *const *settings)
{
    struct text_list variables = {0};

    if (!settings)
        return environ;
    for (const char *const *setting = settings; *setting; setting++) {
        if (strchr(*setting, '='))
            *LIST_ADD(arena, &variables) = *setting;
    }
    for (char **variable = environ; *variable; variable++) {
        if (!is_among(*variable, settings))
            *LIST_ADD(arena, &variables) = *variable;
    }
    *LIST_ADD(arena, &variables) = NULL;
    return (char *const *)variables.items;
}

static _Noreturn void become_program(const struct spawn_request *request, char *const *environment,
                                     const int standard_fds[3], int failure_fd)
{
    char *const *argv = (char *const *)request->argv;

    spawn_detach(request->own_session, request->death_signal);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        dup2(standard_fds[fd], fd);
        fcntl(fd, F_SETFD, 0); /* dup2() onto itself would leave it to be closed */
    }
    if (request->like_a_shell) {
        execvpe(argv[0], argv, environment);
        dprintf(STDERR_FILENO, "cannot run %s: %m\n", argv[0]);
        _exit(EXIT_NOT_RUN);
    }
    execve(argv[0], argv, environment);
    const int code = errno;
    _exit(write(failure_fd, &code, sizeof(code)) < 0 ? EXIT_FAILURE : EXIT_NOT_RUN);
}

/* 0, or an errno. The pipe closes empty when the program has replaced the child. */
static int fork_program(const struct spawn_request *request, const int standard_fds[3], pid_t *pid)
{
    struct arena arena = {0};
    char *const *environment = environment_with(&arena, request->settings);
    int failure[2] = {-1, -1};
    const pid_t child = request->like_a_shell || pipe2(failure, O_CLOEXEC) == 0 ? fork() : -1;
    int code = child < 0 ? errno : 0;

    if (child == 0)
        become_program(request, environment, standard_fds, failure[1]);
    descriptor_close(&failure[1]);
    if (child > 0 && failure[0] >= 0 && read(failure[0], &code, sizeof(code)) > 0)
        waitpid(child, NULL, 0);
    descriptor_close(&failure[0]);
    arena_free(&arena);
    *pid = code ? 0 : child;
    return code;
}

int spawn_start(const struct spawn_request *request, int fds[2], pid_t *pid)
{
    int far[2];
    int code = -spawn_channels(!request->input, fds, far);

    *pid = 0;
    if (code)
        return -code;
    int input_fd = request->input ? input_file(request->input) : -1;
    const int standard_fds[] = {request->input ? input_fd : far[0], far[0], far[1]};

    code = standard_fds[0] < 0 ? errno : fork_program(request, standard_fds, pid);
    descriptor_close(&input_fd);
    close_both(far);
    if (code)
        close_both(fds);
    return -code;
}

size_t spawn_read(int *fd, char *bytes, size_t room)
{
    const ssize_t count = *fd < 0 ? -1 : read(*fd, bytes, room);

    if (count == 0)
        descriptor_close(fd);
    return count < 0 ? 0 : (size_t)count;
}

/* A child that is not reaped keeps its id, so this cannot reach a stranger. */
void spawn_signal(pid_t pid, int number)
{
    if (pid > 0 && kill(-pid, number) < 0)
        kill(pid, number); /* it has not made its group yet */
}

bool spawn_has_exited(pid_t pid)
{
    siginfo_t info = {0};

    return waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) < 0 || info.si_pid == pid;
}

int spawn_reap(pid_t pid, uint64_t limit_ms, int otherwise)
{
    const uint64_t deadline_ms = clock_now_ms() + limit_ms;
    int status = otherwise;

    for (useconds_t pause_us = FIRST_REAP_PAUSE_US;
         pid > 0 && waitpid(pid, &status, WNOHANG) == 0 && clock_now_ms() < deadline_ms;
         pause_us = MIN(2 * pause_us, LONGEST_REAP_PAUSE_US))
        usleep(pause_us);
    return status;
}

int spawn_end(pid_t pid)
{
    spawn_signal(pid, SIGKILL);
    /* Neither one that runs as another user nor one that is stuck in a driver can be waited for. */
    return spawn_reap(pid, pid > 0 && kill(pid, SIGKILL) == 0 ? KILLED_LIMIT_MS : 0, SIGKILL);
}
