#include "runner/hosts/launch/callback.h"

#include "core/base/debug.h"
#include "core/model/call.h"
#include "runner/hosts/launch/bootstrap.h"

#include <errno.h>
#include <limits.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#define SPARE_CALLERS 256
#define EVENTS_AT_ONCE 64
#define MOST_NAMES_TRIED 3
#define MOST_UNSENT_BYTES 16384 /* so that what the kernel has taken stands for progress */

/*
 * The bootstrap goes between these two. printf, being built in, keeps the secret off every command
 * line. bash stays, to say whose each line is; and mpirun never sees a task fail.
 */
static const char script_before[] =
    "export -n " SECRET_VARIABLE " " SCRIPT_VARIABLE "\n"
    "address=$1 port=$2 me=${!3}\n"
    "abandon() { rm -f \"$new\"; echo \"$1\"; exit; }\n"
    "receive() {\n"
    "  exec 8<>\"/dev/tcp/$address/$port\" ||\n"
    "    abandon \"" CALL_UNANSWERED_MARK "$address port $port\"\n"
    "  { printf \"%-${greeting_bytes}s\" \"" CALL_FOR_AGENT
    " $ticket $hash\" >&8; head -c $length <&8; } |\n"
    "    keep && ! matches \"$new\" &&\n"
    "    abandon '" CALL_CUT_MARK ": the copy of the agent has the wrong SHA-256'\n"
    "  exec 8<&-\n"
    "}\n"
    "printf %s \"$" SECRET_VARIABLE "\" | {\n";
static const char script_after[] =
    "} 2>&1 | while IFS= read -r line; do\n"
    "  [ -z \"$line\" ] || printf '" HOST_LINE_MARK "%s %.1000s\\n' \"$me\" \"$line\"\n"
    "done\n"
    "echo \"" HOST_LINE_MARK "$me " HOST_LAST_LINE "\"\n";

enum call_step {
    CALL_GREETING,
    CALL_PROVING,
    CALL_FETCHING
};

/* A connection that is no stream yet. */
struct caller {
    int fd;
    char address[INET6_ADDRSTRLEN + 16];
    enum call_step step;
    size_t passed_bytes;             /* in this step */
    const struct agent_image *agent; /* that it fetches */
    struct call_opening opening;
    unsigned char proof[CALL_PROOF_BYTES];
};

struct callback {
    const struct launch_context *context;
    struct callback_request request;
    struct watch *watch; /* of an epoll set, since the loop would keep a watch for each caller */
    int listener;
    char port[NI_MAXSERV];
    struct call_token secret;
    struct call_token ticket; /* crosses in the clear, and only keeps scanners from the file */
    struct caller *callers;   /* a ring: the oldest makes room, so silent ones cannot fill it */
    size_t room;
    size_t accepted;
};

static void drop(const struct callback *callback, struct caller *caller)
{
    if (caller->fd < 0)
        return;
    debug_log("closed a connection from %s", caller->address);
    epoll_ctl(callback->watch->fd, EPOLL_CTL_DEL, caller->fd, NULL);
    descriptor_close(&caller->fd);
}

/* Takes the result of one read or write, and says whether the step is complete. */
static bool advance(const struct callback *callback, struct caller *caller, ssize_t moved,
                    size_t step_bytes)
{
    if (moved > 0)
        caller->passed_bytes += (size_t)moved;
    else if (moved == 0 || errno != EAGAIN)
        drop(callback, caller);
    if (caller->fd < 0 || caller->passed_bytes < step_bytes)
        return false;
    caller->passed_bytes = 0;
    return true;
}

static bool receive(const struct callback *callback, struct caller *caller, void *bytes,
                    size_t length)
{
    const size_t done = caller->passed_bytes;

    return advance(callback, caller, read(caller->fd, (char *)bytes + done, length - done), length);
}

static void send_agent(const struct callback *callback, struct caller *caller)
{
    const struct agent_image *agent = caller->agent;
    const size_t done = caller->passed_bytes;
    const ssize_t sent =
        agent->bytes ? send(caller->fd, agent->bytes + done, agent->length - done, MSG_NOSIGNAL)
                     : 0;

    if (advance(callback, caller, sent, agent->length))
        drop(callback, caller);
    if (sent > 0)
        callback->request.note_progress(callback->request.owner);
}

static const struct agent_image *agent_asked_for(const struct callback *callback,
                                                 const struct call_opening *opening)
{
    const struct agents *agents = &callback->context->agents;

    FOR_EACH (image, &agents->portable) {
        if (call_asks_for_agent(opening, &callback->ticket, image->sha256))
            return image;
    }
    return call_asks_for_agent(opening, &callback->ticket, agents->native.sha256) ? &agents->native
                                                                                  : NULL;
}

/* False where the caller is to be dropped. */
static bool answer_greeting(const struct callback *callback, struct caller *caller)
{
    struct call_opening *opening = &caller->opening;
    struct epoll_event writable = {EPOLLOUT, {.ptr = caller}};

    caller->agent = agent_asked_for(callback, opening);
    if (caller->agent) {
        caller->step = CALL_FETCHING;
        setsockopt(caller->fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &(int){MOST_UNSENT_BYTES},
                   sizeof(int));
        return epoll_ctl(callback->watch->fd, EPOLL_CTL_MOD, caller->fd, &writable) == 0;
    }
    caller->step = CALL_PROVING;
    randombytes_buf(opening->challenge, sizeof(opening->challenge));
    return memcmp(opening->greeting, CALL_FOR_STREAM, strlen(CALL_FOR_STREAM)) == 0 &&
           send(caller->fd, opening->challenge, CALL_CHALLENGE_BYTES, MSG_NOSIGNAL) ==
               CALL_CHALLENGE_BYTES;
}

static void judge_proof(const struct callback *callback, struct caller *caller)
{
    struct arena *arena = callback->context->arena;
    struct seal seal;

    if (call_is_proved(&caller->opening, callback->secret.hex, &seal, caller->proof)) {
        const struct text_list words = text_split(
            arena, arena_strndup(arena, caller->opening.greeting, CALL_GREETING_BYTES), " ");
        const struct stream stream = {.fd = caller->fd,
                                      .log_fd = -1,
                                      .address = arena_strdup(arena, caller->address),
                                      .seal = ARENA_NEW(arena, struct seal)};

        *stream.seal = seal;
        epoll_ctl(callback->watch->fd, EPOLL_CTL_DEL, caller->fd, NULL);
        if (words.count > 1 &&
            callback->request.take_call(callback->request.owner, words.items[1], &stream))
            caller->fd = -1;
    }
    drop(callback, caller);
}

static void serve_caller(const struct callback *callback, struct caller *caller)
{
    if (caller->step == CALL_FETCHING) {
        send_agent(callback, caller);
    } else if (caller->step == CALL_PROVING) {
        if (receive(callback, caller, caller->proof, sizeof(caller->proof)))
            judge_proof(callback, caller);
    } else if (receive(callback, caller, caller->opening.greeting, CALL_GREETING_BYTES) &&
               !answer_greeting(callback, caller)) {
        drop(callback, caller);
    }
}

static void accept_caller(struct callback *callback)
{
    struct sockaddr_storage peer;
    socklen_t length = sizeof(peer);
    const int on = 1;
    const int fd = accept4(callback->listener, (struct sockaddr *)&peer, &length,
                           SOCK_CLOEXEC | SOCK_NONBLOCK);

    if (fd < 0)
        return;
    struct caller *caller = &callback->callers[callback->accepted++ % callback->room];
    struct epoll_event readable = {EPOLLIN, {.ptr = caller}};
    drop(callback, caller);
    *caller = (struct caller){.fd = fd};
    getnameinfo((struct sockaddr *)&peer, length, caller->address, sizeof(caller->address), NULL, 0,
                NI_NUMERICHOST);
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
    if (epoll_ctl(callback->watch->fd, EPOLL_CTL_ADD, fd, &readable) < 0)
        drop(callback, caller);
}

static void serve(void *owner, short events)
{
    struct callback *callback = owner;
    struct epoll_event ready[EVENTS_AT_ONCE];
    const int count = epoll_wait(callback->watch->fd, ready, EVENTS_AT_ONCE, 0);

    (void)events;
    for (int i = 0; i < count; i++) {
        if (ready[i].data.ptr)
            serve_caller(callback, ready[i].data.ptr);
        else
            accept_caller(callback);
    }
}

/* Connecting a datagram socket only looks up the route. */
static const char *source_address_towards(struct arena *arena, const char *name)
{
    const struct addrinfo hints = {.ai_socktype = SOCK_DGRAM};
    struct addrinfo *found = NULL;
    struct sockaddr_storage source;
    socklen_t length = sizeof(source);
    char numeric[NI_MAXHOST] = "";

    if (getaddrinfo(name, "9", &hints, &found) != 0)
        return NULL;
    const int fd = socket(found->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd >= 0 && connect(fd, found->ai_addr, found->ai_addrlen) == 0 &&
        getsockname(fd, (struct sockaddr *)&source, &length) == 0)
        getnameinfo((struct sockaddr *)&source, length, numeric, sizeof(numeric), NULL, 0,
                    NI_NUMERICHOST);
    if (fd >= 0)
        close(fd);
    freeaddrinfo(found);
    return *numeric ? arena_strdup(arena, numeric) : NULL;
}

/* This host may be among them, and its own name often stands for a loopback address. */
const char *callback_choose_address(struct arena *arena, const struct text_list *names)
{
    char own_name[HOST_NAME_MAX + 1] = "";
    struct text_list tried = {0};
    const char *loopback = NULL;

    for (size_t i = 0; i < names->count && i < MOST_NAMES_TRIED; i++)
        *LIST_ADD(arena, &tried) = names->items[names->count - 1 - i];
    gethostname(own_name, sizeof(own_name) - 1);
    *LIST_ADD(arena, &tried) = own_name;
    FOR_EACH (name, &tried) {
        const char *source = source_address_towards(arena, *name);

        if (text_starts_with(source, "127.") || text_equal(source, "::1"))
            loopback = source;
        else if (source)
            return source;
    }
    return loopback;
}

static int open_listener(struct callback *callback, struct error *error)
{
    const struct addrinfo hints = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
    struct addrinfo *own = NULL;
    struct epoll_event readable = {EPOLLIN, {.ptr = NULL}};
    int status = 0;

    if (getaddrinfo(callback->request.address, "0", &hints, &own) != 0)
        return FAIL_WITH(error, EINVAL, "cannot listen on %s", callback->request.address);
    const int fd = socket(own->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    callback->listener = fd;
    callback->watch->fd = epoll_create1(EPOLL_CLOEXEC);
    if (fd < 0 || bind(fd, own->ai_addr, own->ai_addrlen) < 0 || listen(fd, SOMAXCONN) < 0 ||
        getsockname(fd, own->ai_addr, &own->ai_addrlen) < 0 ||
        epoll_ctl(callback->watch->fd, EPOLL_CTL_ADD, fd, &readable) < 0)
        status = error_from_errno(error, "cannot listen on %s", callback->request.address);
    getnameinfo(own->ai_addr, own->ai_addrlen, NULL, 0, callback->port, sizeof(callback->port),
                NI_NUMERICSERV);
    freeaddrinfo(own);
    return status;
}

int callback_listen(const struct launch_context *context, const struct callback_request *request,
                    struct callback **callback, struct error *error)
{
    struct callback *opened = ARENA_NEW(context->arena, struct callback);
    const size_t room = 2 * request->host_count + SPARE_CALLERS;

    if (sodium_init() < 0)
        return FAIL_WITH(error, EIO, "libsodium cannot start");
    *opened = (struct callback){
        .context = context,
        .request = *request,
        .watch = loop_add(context->loop, (struct watch){-1, POLLIN, 0, serve, opened}),
        .listener = -1,
        .secret = call_draw_token(),
        .ticket = call_draw_token(),
        .callers = ARENA_ARRAY(context->arena, struct caller, room),
        .room = room,
    };
    for (size_t i = 0; i < room; i++)
        opened->callers[i].fd = -1;
    const int status = open_listener(opened, error);
    if (status < 0) {
        callback_close(opened);
        return status;
    }
    debug_log("listening on %s port %s", request->address, opened->port);
    *callback = opened;
    return 0;
}

void callback_add_caller(const struct callback *callback, const char *identity_variable,
                         struct command *command)
{
    struct arena *arena = callback->context->arena;

    /* -p: no BASH_ENV, and no functions or options from the environment. */
    command_add(arena, command, "bash --norc -p -c");
    *LIST_ADD(arena, &command->words) = "eval \"$" SCRIPT_VARIABLE "\"";
    command_add(arena, command,
                arena_printf(arena, "uetdiag %s %s %s", callback->request.address, callback->port,
                             identity_variable));
    text_list_add(arena, &command->settings, SECRET_VARIABLE "=%s", callback->secret.hex);
    text_list_add(arena, &command->settings, SCRIPT_VARIABLE "=ticket=%s greeting_bytes=%d\n%s%s%s",
                  callback->ticket.hex, CALL_GREETING_BYTES, script_before,
                  bootstrap_script(arena, callback->context, CALL_FLAG " $address $port $me"),
                  script_after);
}

void callback_close(struct callback *callback)
{
    for (size_t i = 0; i < callback->room; i++)
        drop(callback, &callback->callers[i]);
    descriptor_close(&callback->listener);
    descriptor_close(&callback->watch->fd);
}
