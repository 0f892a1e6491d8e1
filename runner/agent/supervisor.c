/*
 * Owns the stream, the heartbeat and the deadlines, and never blocks: only its workers touch sysfs
 * or verbs, so a stuck driver costs one job.
 */
#include "runner/agent/agent.h"

#include "core/base/clock.h"
#include "core/base/spawn.h"

#include <dirent.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MAX_OWED_REPLIES 8
#define COLLECTIONS_OF_A_WATCH 60
#define EXIT_STATUS_WAIT_MS 50
#define WAKE_AFTER_S (AGENT_SILENCE_LIMIT_MS / 2 / MS_PER_S) /* uetdiag waits 10 to 12 s */
#define WATCHDOG_PERIOD_MS 500
#define LAST_REAP_MS 1000
#define STREAM_FDS 2

struct owed_reply {
    uint64_t id;
    enum operation op;
    uint32_t patience_ms;
};

/* A worker process, as its supervisor sees it. */
struct child {
    char *name;
    pid_t pid;
    uint32_t collections;
    struct wire wire;
    struct control *control;
    struct owed_reply owed[MAX_OWED_REPLIES]; /* oldest first */
    size_t owed_count;
    unsigned int last_pulse;
    uint64_t last_pulse_ms;
};

struct supervisor {
    struct wire stream;
    uint64_t heard_ms;
    uint64_t spoke_ms;
    struct child children[MAX_WORKERS];
    size_t child_count;
};

static const char *const activities[OPERATION_COUNT] = {
    [OP_COLLECT] = "reading the host",    [OP_PREPARE] = "setting up queues",
    [OP_CONNECT] = "connecting",          [OP_RUN] = "sending",
    [OP_SERVE] = "answering its peer",    [OP_FINISH] = "releasing queues",
    [OP_CALL] = "calling its peer",       [OP_ANSWER] = "answering its peer",
    [OP_STAGE] = "running a stage",       [OP_ENSURE_DEVICE] = "setting up the device",
    [OP_CLAIM] = "marking its directory", [OP_FABRIC] = "reading the fabric",
};

/* A stuck worker that held the stream open would keep the SSH session alive for ever. */
static void close_inherited(int socket_fd, int wake_fd)
{
    DIR *directory = opendir("/proc/self/fd");
    uint64_t number = 0;

    if (!directory)
        return;
    for (const struct dirent *entry; (entry = readdir(directory));) {
        if (!text_to_u64(entry->d_name, 10, &number))
            continue;
        const int fd = (int)number;
        if (fd > STDERR_FILENO && fd != socket_fd && fd != wake_fd && fd != dirfd(directory))
            close(fd);
    }
    closedir(directory);
}

static int child_start(struct child *child, struct error *error)
{
    const pid_t supervisor = getpid();
    int sockets[2];

    void *shared = mmap(NULL, sizeof(*child->control), PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return error_from_errno(error, "mmap");
    child->control = shared;
    child->control->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (child->control->wake_fd < 0 ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) < 0)
        return error_from_errno(error, "no descriptor");
    child->wire.read_fd = child->wire.write_fd = sockets[0];
    child->pid = fork();
    if (child->pid == 0) {
        setpgid(0, 0);
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        close_inherited(sockets[1], child->control->wake_fd);
        if (getppid() == supervisor)
            worker_serve(sockets[1], child->control);
        _exit(0);
    }
    const int status = child->pid < 0 ? error_from_errno(error, "fork") : 0;
    close(sockets[1]);
    if (status == 0) {
        setpgid(child->pid, child->pid);
        descriptor_set_nonblocking(sockets[0]);
    }
    return status;
}

static void set_stop(struct control *control, bool stop)
{
    eventfd_t count = 0;

    if (atomic_exchange(&control->stop, stop) == stop)
        return;
    if (stop)
        eventfd_write(control->wake_fd, 1);
    else
        eventfd_read(control->wake_fd, &count);
}

static int child_send(struct child *child, const struct request *request, const char *line,
                      struct error *error)
{
    if (child->owed_count == MAX_OWED_REPLIES)
        return FAIL_WITH(error, EBUSY, "too many requests wait for worker %s", child->name);
    if (!child->owed_count)
        child->last_pulse_ms = clock_now_ms();
    child->owed[child->owed_count++] =
        (struct owed_reply){request->id, request->op, request->patience_ms};
    set_stop(child->control, request->op == OP_FINISH);
    wire_queue_line(&child->wire, line);
    (void)wire_flush(&child->wire); /* a dead worker is noticed by reading */
    return 0;
}

static int explain_death(const struct child *child, struct error *error)
{
    const char *activity = child->owed_count ? activities[child->owed[0].op] : "idle";
    /* Its descriptors close a moment before it can be reaped. */
    const int status = spawn_reap(child->pid, EXIT_STATUS_WAIT_MS, 0);

    if (WIFSIGNALED(status))
        return FAIL_WITH(error, ECHILD, "the worker died while %s: %s", activity,
                         strsignal(WTERMSIG(status)));
    return FAIL_WITH(error, ECHILD, "the worker ended while %s", activity);
}

/* Passes its replies on to `stream`. Fails when it has died. */
static int child_relay(struct child *child, struct wire *stream, struct error *error)
{
    (void)wire_flush(&child->wire);
    const int status = wire_fill(&child->wire);

    if (status == -EMSGSIZE)
        return FAIL_WITH(error, EMSGSIZE, "a reply is over %zu bytes", WIRE_MAX_LINE_BYTES);
    if (status < 0)
        return explain_death(child, error);
    for (const char *line; child->owed_count && (line = wire_next_line(&child->wire));) {
        wire_queue_line(stream, line);
        child->collections += child->owed[0].op == OP_COLLECT || child->owed[0].op == OP_FABRIC;
        memmove(child->owed, child->owed + 1, --child->owed_count * sizeof(*child->owed));
        child->last_pulse_ms = clock_now_ms();
    }
    return 0;
}

/* Fails when it is stuck. */
static int child_check_pulse(struct child *child, struct error *error)
{
    const unsigned int pulse = atomic_load(&child->control->pulse);
    const uint64_t now_ms = clock_now_ms();

    if (pulse != child->last_pulse) {
        child->last_pulse = pulse;
        child->last_pulse_ms = now_ms;
    }
    if (!child->owed_count || now_ms - child->last_pulse_ms <= child->owed[0].patience_ms)
        return 0;
    return FAIL_WITH(error, ETIMEDOUT, "the worker was stuck for %.1f s while %s, and was ended",
                     child->owed[0].patience_ms / 1e3, activities[child->owed[0].op]);
}

/*
 * A collection gets a process of its own, which has nothing to do afterwards. A watch's is kept for
 * many, but not for ever: each read that hangs leaves a thread in it.
 */
static bool child_is_spent(const struct child *child)
{
    const uint32_t most = text_equal(child->name, WATCH_WORKER) ? COLLECTIONS_OF_A_WATCH : 1;

    return child->collections >= most && !child->owed_count;
}

/* Kills it and whatever it started, and frees it. The caller reaps. */
static void child_end(struct child *child)
{
    if (child->pid > 0)
        kill(-child->pid, SIGKILL);
    descriptor_close(&child->wire.read_fd);
    if (child->control) {
        FOR_EACH_IN_ARRAY (program, child->control->program_pids) {
            const pid_t pid = atomic_load(program);

            if (pid > 1)
                kill(-pid, SIGKILL);
        }
        close(child->control->wake_fd);
        munmap(child->control, sizeof(*child->control));
    }
    wire_free(&child->wire);
    free(child->name);
}

/*
 * An agent that was stopped would hold its workers' queues for ever, so it is continued once
 * uetdiag would have given it up. A timer's signal comes from the kernel, and needs no running
 * process.
 */
static void postpone_waking(void)
{
    static timer_t timer;
    static bool made;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGCONT};
    const struct itimerspec period = {{.tv_sec = WAKE_AFTER_S}, {.tv_sec = WAKE_AFTER_S}};

    made = made || timer_create(CLOCK_MONOTONIC, &event, &timer) == 0;
    if (made)
        timer_settime(timer, 0, &period, NULL);
}

static void refuse(struct supervisor *supervisor, uint64_t id, int code, const char *message)
{
    const struct probe_error error = {.stage = STAGE_AGENT, .message = message, .code = code};
    const struct reply reply = {.id = id, .error = &error};

    wire_queue_json(&supervisor->stream, codec_encode(&reply_codec, &reply));
}

/* Answers in its place whatever the worker still owed. */
static void dismiss(struct supervisor *supervisor, size_t index, int code, const char *message)
{
    struct child *child = &supervisor->children[index];

    for (size_t i = 0; i < child->owed_count; i++)
        refuse(supervisor, child->owed[i].id, code, message);
    child_end(child);
    supervisor->children[index] = supervisor->children[--supervisor->child_count];
}

/* To the worker that it names, which is started where there is none. */
static int route(struct supervisor *supervisor, const struct request *request, const char *line,
                 struct error *error)
{
    struct child *child = supervisor->children;

    for (; child < supervisor->children + supervisor->child_count; child++) {
        if (text_equal(child->name, request->worker))
            return child_send(child, request, line, error);
    }
    if (supervisor->child_count == MAX_WORKERS)
        return FAIL_WITH(error, EAGAIN, "the agent already has %d workers", MAX_WORKERS);
    *child = (struct child){.name = strdup(request->worker), .wire.read_fd = -1};
    if (!child->name)
        out_of_memory();
    const int status = child_start(child, error);
    if (status < 0) {
        error_prefix(error, "cannot start a worker");
        child_end(child);
        return status;
    }
    supervisor->child_count++;
    return child_send(child, request, line, error);
}

/*
 * A program that a worker ran leads a process group, and dies with the worker. It is then ours to
 * reap, and what it had started ends here. Returns as waitpid() does.
 */
static pid_t reap_one(void)
{
    const pid_t pid = waitpid(-1, NULL, WNOHANG);

    if (pid > 0)
        kill(-pid, SIGKILL);
    return pid;
}

/* Waits only a moment: a worker that is stuck in a driver dies when the driver lets go. */
static void end_children(struct supervisor *supervisor)
{
    const uint64_t deadline_ms = clock_now_ms() + LAST_REAP_MS;

    while (supervisor->child_count)
        child_end(&supervisor->children[--supervisor->child_count]);
    for (pid_t reaped = 0; reaped >= 0 && clock_now_ms() < deadline_ms;) {
        reaped = reap_one();
        if (reaped == 0)
            poll(NULL, 0, 1);
    }
}

static int take_request(struct supervisor *supervisor, const char *line, struct error *error)
{
    struct arena arena = {0};
    struct request request;
    json_t *json = json_loads(line, 0, NULL);
    int status = codec_decode(&request_codec, json, &request, &arena, error);

    if (status < 0) {
        error_prefix(error, "bad request");
    } else if (request.op == OP_ENTER) {
        end_children(supervisor); /* they have the old directory, environment and user */
        status = enter_serve(&arena, &supervisor->stream, &request, error);
        supervisor->heard_ms = clock_now_ms();
    } else {
        const int code = -route(supervisor, &request, line, error);
        if (code)
            refuse(supervisor, request.id, code, error->text);
    }
    json_decref(json);
    arena_free(&arena);
    return status;
}

static int read_stream(struct supervisor *supervisor, struct error *error)
{
    int status = wire_fill(&supervisor->stream);

    if (status == -EMSGSIZE)
        return FAIL_WITH(error, EMSGSIZE, "a request is over %zu bytes", WIRE_MAX_LINE_BYTES);
    supervisor->heard_ms = clock_now_ms();
    for (const char *line; status == 0 && (line = wire_next_line(&supervisor->stream));)
        status = *line ? take_request(supervisor, line, error) : 0;
    return status;
}

static void tend_child(struct supervisor *supervisor, size_t index, short events)
{
    struct child *child = &supervisor->children[index];
    struct error error;
    int status = events ? child_relay(child, &supervisor->stream, &error) : 0;

    if (status == 0)
        status = child_check_pulse(child, &error);
    if (status < 0 || child_is_spent(child))
        dismiss(supervisor, index, -status, error.text);
}

static int speak(struct supervisor *supervisor)
{
    const uint64_t now_ms = clock_now_ms();

    if (now_ms - supervisor->spoke_ms >= HEARTBEAT_MS)
        wire_queue_line(&supervisor->stream, "");
    if (wire_write_events(&supervisor->stream))
        supervisor->spoke_ms = now_ms;
    return wire_flush(&supervisor->stream);
}

static int turn(struct supervisor *supervisor, struct error *error)
{
    const short write_events = wire_write_events(&supervisor->stream);
    struct pollfd fds[STREAM_FDS + MAX_WORKERS];

    postpone_waking();
    fds[0] = (struct pollfd){supervisor->stream.read_fd, POLLIN, 0};
    fds[1] = (struct pollfd){write_events ? supervisor->stream.write_fd : -1, write_events, 0};
    for (size_t i = 0; i < supervisor->child_count; i++) {
        const struct wire *wire = &supervisor->children[i].wire;
        fds[STREAM_FDS + i] =
            (struct pollfd){wire->read_fd, (short)(POLLIN | wire_write_events(wire)), 0};
    }
    if (poll(fds, STREAM_FDS + supervisor->child_count, WATCHDOG_PERIOD_MS) < 0 && errno != EINTR)
        return error_from_errno(error, "poll");
    /* Backwards, because dismissing a worker moves the last one into its place. */
    for (size_t i = supervisor->child_count; i-- > 0;)
        tend_child(supervisor, i, fds[STREAM_FDS + i].revents);
    while (reap_one() > 0)
        continue;
    const int status = fds[0].revents ? read_stream(supervisor, error) : 0;
    if (status < 0)
        return status;
    if (clock_now_ms() - supervisor->heard_ms > AGENT_SILENCE_LIMIT_MS)
        return FAIL_WITH(error, ETIMEDOUT, "uetdiag fell silent");
    return speak(supervisor);
}

int supervisor_run(struct wire stream, uint64_t resumed_id, struct error *error)
{
    const struct hello hello = {PROTOCOL_VERSION, UETDIAG_VERSION};
    struct supervisor supervisor = {.stream = stream, .heard_ms = clock_now_ms()};

    if (descriptor_set_nonblocking(stream.read_fd) < 0 ||
        descriptor_set_nonblocking(stream.write_fd) < 0)
        return error_from_errno(error, "fcntl");
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    /* The empty line ends whatever a login script left unfinished. */
    wire_queue_line(&supervisor.stream, "");
    if (resumed_id)
        enter_confirm(&supervisor.stream, resumed_id);
    else
        wire_queue_json(&supervisor.stream, codec_encode(&hello_codec, &hello));
    int status = speak(&supervisor);
    while (status == 0)
        status = turn(&supervisor, error);
    end_children(&supervisor);
    wire_free(&supervisor.stream);
    return status == -EPIPE ? 0 : status;
}
