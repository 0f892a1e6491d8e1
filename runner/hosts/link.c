#include "runner/hosts/link.h"

#include "core/base/clock.h"
#include "core/base/debug.h"
#include "core/model/address.h"
#include "core/model/call.h"
#include "runner/hosts/launch/bootstrap.h"
#include "runner/hosts/launch/login_limiter.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#define START_LIMIT_MS 46000 /* without a byte being taken; above the limits of the SSH steps */
#define SILENCE_LIMIT_MS 10000
#define LONG_SILENCE_MS 6000
#define REPLY_START "{\"id\":"
#define MOST_STRAY_LINES 10000
#define KEPT_LOG_LINES 4
#define KEPT_LINE_BYTES 240
#define LOST_ADVICE "check that the host is up and takes logins, and read its kernel log"

enum link_state {
    LINK_STARTING,
    LINK_READY,
    LINK_LEAVING,
    LINK_CLOSED
};

struct open_request {
    uint64_t id;
    enum operation op;
    json_t *unsent; /* until the agent has said hello, and has entered */
    reply_handler *handler;
    void *owner;
};

struct link {
    struct arena *arena;
    struct host *host;
    const struct launch_context *context;
    const struct target *target;
    const struct launcher *launcher;
    struct login_ticket *ticket; /* where the launcher is paced */
    enum link_state state;
    bool stays_here;    /* its host is this machine */
    bool agent_started; /* or failed to: the login and the script are behind us */
    struct stream stream;
    struct wire wire;
    struct line_reader log;
    struct watch *watch;   /* its descriptor is -1 while there is no stream */
    uint32_t silent_beats; /* not the clock, which also runs while uetdiag is suspended */
    struct contact contact;
    struct upload upload;
    uint64_t last_id;
    struct LIST_OF(struct open_request) requests;
    char said[KEPT_LOG_LINES][KEPT_LINE_BYTES]; /* the last lines that were not protocol */
    size_t said_count;
    size_t early_lines;
};

static void remember(void *owner, char *line)
{
    struct link *link = owner;

    line = text_trim(line); /* ssh ends its lines with CRLF */
    if (!*line)
        return;
    debug_log("%s: %s", link->host->name, line);
    (void)snprintf(link->said[link->said_count++ % KEPT_LOG_LINES], KEPT_LINE_BYTES, "%s", line);
}

static void quote_last_words(struct link *link, struct host_failure *failure)
{
    if (link->log.watch->fd >= 0)
        line_reader_read(&link->log, POLLIN);
    const size_t first = link->said_count > KEPT_LOG_LINES ? link->said_count - KEPT_LOG_LINES : 0;
    for (size_t i = first; i < link->said_count; i++)
        text_list_add(link->arena, &failure->evidence, "%s", link->said[i % KEPT_LOG_LINES]);
}

static void drop_stream(struct link *link)
{
    upload_end(&link->upload);
    if (link->watch->fd >= 0) {
        stream_close(&link->stream);
        if (link->launcher->release)
            link->launcher->release(link->context, &link->stream);
    }
    link->watch->fd = link->log.watch->fd = -1;
}

/* Open requests are failed by the timer, so that no handler runs inside link_request(). */
static void close_link(struct link *link)
{
    drop_stream(link);
    login_limiter_leave(link->ticket);
    link->ticket = NULL;
    if (link->state != LINK_CLOSED && link->host->failure.cause != CAUSE_NONE)
        link->contact.lost_ms = clock_now_ms();
    link->state = LINK_CLOSED;
    link->watch->due_ms = clock_now_ms();
}

void link_abandon(struct link *link, enum cause cause, const char *summary, const char *fix)
{
    struct host_failure *failure = &link->host->failure;

    if (link->state == LINK_CLOSED)
        return;
    if (link->state != LINK_LEAVING) {
        *failure = (struct host_failure){cause,
                                         arena_strdup(link->arena, summary),
                                         {0},
                                         fix_sentence(link->arena, fix),
                                         SUSPECT_LOGIN};
        quote_last_words(link, failure);
    }
    close_link(link);
}

static void lose(struct link *link, const char *summary)
{
    const bool in_use = link->state == LINK_STARTING || link->state == LINK_READY;

    link_abandon(link, CAUSE_HOST_UNREACHABLE, summary, LOST_ADVICE);
    if (in_use && !link->target->local)
        link->host->failure.suspect = SUSPECT_UNSETTLED;
}

void link_distrust(struct link *link, const char *reason)
{
    link_abandon(link, CAUSE_AGENT_INCOMPATIBLE,
                 arena_printf(link->arena, "its agent does not speak this protocol: %s", reason),
                 "use the uetdiag-agent that was built with this uetdiag");
}

static void start_stream(void *owner)
{
    struct link *link = owner;
    struct error error;
    const int status = link->launcher->start(link->context, link->target, &link->stream, &error);

    link->contact = (struct contact){.started_ms = clock_now_ms()};
    if (status == -ENOEXEC) {
        bootstrap_fail(link->arena, &link->host->failure, "%s", error.text);
        close_link(link);
    } else if (status < 0) {
        link_abandon(link, CAUSE_HOST_UNREACHABLE, error.text,
                     "raise the limits on open files and processes here (ulimit -n, ulimit -u)");
    } else {
        link->watch->fd = link->wire.read_fd = link->wire.write_fd = link->stream.fd;
        link->watch->events = POLLIN | POLLOUT;
        link->watch->due_ms = clock_now_ms() + HEARTBEAT_MS;
        link->log.watch->fd = link->log.wire.read_fd = link->stream.log_fd;
        link->wire.seal = link->stream.seal;
        link->agent_started = link->target->local;
        if (link->launcher->gives_shell)
            bootstrap_begin(link->context, &link->wire);
        else if (link->stream.seal)
            wire_queue_line(&link->wire, ""); /* the far end waits for this proof of who we are */
    }
}

static void log_in(struct link *link)
{
    if (link->launcher->paced)
        link->ticket = login_limiter_join(link->context->limiter, start_stream, link);
    else
        start_stream(link);
}

static void note_heard(struct link *link)
{
    const uint64_t now_ms = clock_now_ms();

    if (link->contact.heard_ms && link->silent_beats * HEARTBEAT_MS >= LONG_SILENCE_MS)
        link->contact.recovered_ms = now_ms;
    if (!link->stays_here)
        link->contact.heard_ms = now_ms;
    link->silent_beats = 0;
}

static void note_proxy(struct link *link)
{
    if (link->stream.proxy && *link->stream.proxy)
        link->contact.proxy = arena_strdup(link->arena, link->stream.proxy);
}

static void take_hello(struct link *link, const char *line)
{
    struct hello hello;
    struct error error;
    json_t *json = json_loads(line, 0, NULL);
    int status = codec_decode(&hello_codec, json, &hello, link->arena, &error);

    json_decref(json);
    if (status == 0 && hello.protocol != PROTOCOL_VERSION)
        status =
            FAIL_WITH(&error, EPROTO, "it is version %s with protocol %u, and this is %s with %d",
                      hello.version, hello.protocol, UETDIAG_VERSION, PROTOCOL_VERSION);
    if (status < 0) {
        link_distrust(link, error.text);
        return;
    }
    if (link->stream.address)
        link->host->login_address =
            *link->stream.address ? arena_strdup(link->arena, link->stream.address) : NULL;
    link->stays_here = link->target->local || address_is_own(link->host->login_address);
    note_proxy(link);
    login_limiter_leave(link->ticket);
    upload_end(&link->upload);
    link->state = LINK_READY;
    link->said_count = 0;
    note_heard(link);
}

/* The client's address and port, and then the server's. */
static void take_addresses(struct link *link, const char *connection)
{
    const struct text_list words = text_split(link->arena, connection, " ");
    struct ip_address address;

    if (words.count == 4 && ip_parse(words.items[2], &address))
        link->host->login_address = ip_text(link->arena, &address);
}

/* Login scripts print banners, so whatever is neither the hello nor the script's is passed over. */
static void take_early_line(struct link *link, char *line)
{
    struct host_failure *failure = &link->host->failure;

    if (text_starts_with(line, PROTOCOL_HELLO_START))
        take_hello(link, line);
    else if (text_starts_with(line, LOGIN_ADDRESSES_MARK) && !link->host->login_address)
        take_addresses(link, line + strlen(LOGIN_ADDRESSES_MARK));
    else if (bootstrap_starts_agent(line))
        link->agent_started = true;
    else if (!bootstrap_answer(link->context, &link->upload, line, link->arena, failure))
        remember(link, line);
    if (link->state == LINK_STARTING && failure->cause != CAUSE_NONE)
        close_link(link);
    else if (link->state == LINK_STARTING && ++link->early_lines > MOST_STRAY_LINES)
        link_abandon(link, CAUSE_HOST_UNREACHABLE, "its login prints without end",
                     "keep the login scripts quiet where there is no terminal");
}

static void login_failed(struct link *link)
{
    const struct launcher *launcher = link->launcher;
    struct host_failure failure = {.cause = CAUSE_HOST_UNREACHABLE,
                                   .summary = "the login ended before the agent could be started",
                                   .fix = fix_sentence(link->arena, LOST_ADVICE)};

    quote_last_words(link, &failure);
    if (launcher->explain &&
        launcher->explain(&link->stream, link->arena, &failure) == OUTLOOK_RETRY &&
        login_limiter_retry(link->ticket)) {
        debug_log("%s: turned away; it will be tried again", link->host->name);
        drop_stream(link);
        wire_free(&link->wire);
        wire_free(&link->log.wire);
        link->watch->due_ms = link->said_count = link->silent_beats = 0;
        return;
    }
    note_proxy(link);
    suspect_by_words(&failure);
    link->host->failure = failure;
    close_link(link);
}

static void agent_failed(struct link *link)
{
    quote_last_words(link, &link->host->failure);
    bootstrap_explain_silence(link->arena, &link->host->failure);
    close_link(link);
}

static void send_json(struct link *link, json_t *message)
{
    if (debug_enabled()) {
        char *text = json_dumps(message, JSON_COMPACT);
        debug_log("%s <- %.600s", link->host->name, text);
        free(text);
    }
    wire_queue_json(&link->wire, message);
    link->watch->events = POLLIN | POLLOUT;
}

/* An agent that enters may start again, and would lose what it had been sent meanwhile. */
static void send_waiting(struct link *link)
{
    for (size_t i = 0; link->state == LINK_READY && i < link->requests.count; i++) {
        struct open_request *request = &link->requests.items[i];

        if (request->unsent)
            send_json(link, request->unsent);
        request->unsent = NULL;
        if (request->op == OP_ENTER)
            return;
    }
}

static void answer_request(struct link *link, size_t index, const struct reply *reply)
{
    const struct open_request request = link->requests.items[index];

    memmove(&link->requests.items[index], &link->requests.items[index + 1],
            (--link->requests.count - index) * sizeof(request));
    json_decref(request.unsent);
    if (request.handler)
        request.handler(request.owner, request.op, reply);
    if (request.op == OP_ENTER)
        send_waiting(link);
}

static void take_reply(struct link *link, const char *line)
{
    struct arena arena = {0};
    struct reply reply;
    struct error error;
    size_t index = 0;
    json_t *json = json_loads(line, 0, NULL);
    int status = codec_decode(&reply_codec, json, &reply, &arena, &error);

    debug_log("%s -> %.600s", link->host->name, line);
    while (index < link->requests.count && link->requests.items[index].id != reply.id)
        index++;
    if (status == 0 && index == link->requests.count)
        status = FAIL_WITH(&error, EPROTO, "a reply to no request");
    if (status < 0)
        link_distrust(link, error.text);
    else
        answer_request(link, index, &reply);
    json_decref(json);
    arena_free(&arena);
}

/* What a login script left in the background shares the stream, and is no sign of the agent. */
static void take_line(struct link *link, char *line)
{
    const char *reply = strstr(line, REPLY_START);

    if (reply || !*line)
        note_heard(link);
    if (reply)
        take_reply(link, reply);
    else
        remember(link, line);
}

static void read_stream(struct link *link)
{
    const bool sealed = link->stream.seal;
    int status = wire_fill(&link->wire);

    for (char *line; link->state != LINK_CLOSED && (line = wire_next_line(&link->wire));) {
        if (sealed && text_equal(line, CALL_ALTERED_LINE)) {
            status = -EBADMSG;
        } else if (sealed && text_starts_with(line, CALL_LOG_MARK)) {
            remember(link, line + strlen(CALL_LOG_MARK));
        } else if (link->state == LINK_STARTING) {
            take_early_line(link, line);
            send_waiting(link);
        } else if (link->state == LINK_READY) {
            take_line(link, line);
        }
    }
    if (status == 0 && link->state == LINK_READY && link->wire.scanned_bytes)
        note_heard(link); /* a long reply on a slow path */
    if (status == 0 || link->state == LINK_CLOSED)
        return;
    if (status == -EMSGSIZE)
        link_distrust(link, "a line is too long");
    else if (status == -EBADMSG)
        link_abandon(link, CAUSE_HOST_UNREACHABLE, ALTERED_SUMMARY, ALTERED_ADVICE);
    else if (link->state != LINK_STARTING)
        lose(link, "the connection to its agent was lost");
    else if (link->agent_started)
        agent_failed(link);
    else
        login_failed(link);
}

static void fail_open_requests(struct link *link)
{
    const struct probe_error error = {
        .stage = STAGE_AGENT, .message = link->host->failure.summary ?: "", .code = EHOSTDOWN};

    while (link->requests.count)
        answer_request(link, 0, &(struct reply){.id = link->requests.items->id, .error = &error});
}

static void keep_time(struct link *link)
{
    if (upload_is_held_back(&link->upload))
        link->silent_beats = 0;
    const uint32_t silent_ms = link->silent_beats++ * HEARTBEAT_MS;

    link->watch->due_ms = clock_now_ms() + HEARTBEAT_MS;
    if (link->state == LINK_STARTING && silent_ms >= START_LIMIT_MS)
        lose(link, arena_printf(link->arena, "the login made no progress for %d s",
                                START_LIMIT_MS / 1000));
    else if (link->state == LINK_READY && silent_ms >= SILENCE_LIMIT_MS)
        lose(link,
             arena_printf(link->arena, "its agent fell silent for %d s", SILENCE_LIMIT_MS / 1000));
    else if (link->state == LINK_READY)
        wire_queue_line(&link->wire, "");
}

static void on_stream(void *owner, short events)
{
    struct link *link = owner;

    if (link->state == LINK_CLOSED) {
        fail_open_requests(link);
        return;
    }
    const size_t sent_bytes = link->upload.sent_bytes;
    if (!events)
        keep_time(link);
    else if (events & ~POLLOUT)
        read_stream(link);
    /* Until the hello, progress is an upload that is being taken, and not what a login prints. */
    if (link->state == LINK_STARTING &&
        ((events & POLLOUT) || link->upload.sent_bytes != sent_bytes))
        link->silent_beats = 0;
    if (link->watch->fd < 0)
        return;
    /* After a failed write, reading finds the end of the stream and the reason. */
    const bool writable = link->state != LINK_LEAVING && wire_flush(&link->wire) == 0;
    link->watch->events = (short)(POLLIN | (writable ? wire_write_events(&link->wire) : 0));
}

struct link *link_open(struct loop *loop, struct arena *arena, struct host *host,
                       const struct target *target, const struct launch_context *context)
{
    struct link *link = ARENA_NEW(arena, struct link);

    *link = (struct link){
        .arena = arena,
        .host = host,
        .context = context,
        .target = target,
        .launcher = target->local ? &local_launcher : context->launcher,
        .log = {.watch =
                    loop_add(loop, (struct watch){-1, POLLIN, 0, line_reader_read, &link->log}),
                .take = remember,
                .owner = link},
        .watch = loop_add(loop, (struct watch){-1, 0, 0, on_stream, link}),
    };
    link->upload = (struct upload){context->uploads, &link->wire, .watch = link->watch};
    log_in(link);
    return link;
}

void link_reopen(struct link *link)
{
    link_free(link);
    link->host->failure = (struct host_failure){0};
    link->state = LINK_STARTING;
    link->early_lines = link->said_count = link->silent_beats = 0;
    log_in(link);
}

void link_request(struct link *link, struct request request, reply_handler *handler, void *owner)
{
    struct open_request *open = LIST_ADD(link->arena, &link->requests);

    request.id = ++link->last_id;
    *open = (struct open_request){request.id, request.op, NULL, handler, owner};
    if (link->state == LINK_READY || link->state == LINK_STARTING)
        open->unsent = codec_encode(&request_codec, &request);
    else
        link->watch->due_ms = clock_now_ms();
    send_waiting(link);
}

void link_disown(struct link *link, const void *owner)
{
    FOR_EACH (request, &link->requests) {
        if (request->owner == owner)
            request->handler = NULL;
    }
}

void link_hang_up(struct link *link)
{
    FOR_EACH (request, &link->requests)
        json_decref(request->unsent);
    link->requests.count = 0;
    if (link->state == LINK_READY) {
        link->state = LINK_LEAVING;
        shutdown(link->stream.fd, SHUT_WR);
    } else {
        close_link(link);
    }
}

bool link_is_closed(const struct link *link)
{
    return link->state == LINK_CLOSED;
}

const struct contact *link_contact(const struct link *link)
{
    return &link->contact;
}

void link_free(struct link *link)
{
    close_link(link);
    link->watch->due_ms = 0;
    wire_free(&link->wire);
    wire_free(&link->log.wire);
}
