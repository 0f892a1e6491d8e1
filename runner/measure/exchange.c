#include "runner/measure/exchange.h"

#include "core/base/clock.h"

#include <errno.h>

/* A probe keeps --timeout itself. The supervisor's kill is for one that is stuck in a driver. */
#define STUCK_GRACE_MS 2000
/* Opening a device or pinning a large buffer is slow, and gives no pulse meanwhile. */
#define SETUP_GRACE_MS 10000

static void take_reply(void *owner, enum operation op, const struct reply *reply);

static void send_step(struct exchange_end *end, enum operation op, const json_t *body)
{
    const bool setup = op == OP_PREPARE || op == OP_CALL || op == OP_FINISH;
    const uint32_t timeout_ms =
        end->exchange->flow.spec.timeout_ms + (setup ? SETUP_GRACE_MS : STUCK_GRACE_MS);

    end->exchange->open_requests++;
    link_request(end->link, (struct request){0, op, end->worker, timeout_ms, body}, take_reply,
                 end);
}

static struct exchange_end *peer_of(struct exchange_end *end)
{
    struct exchange *exchange = end->exchange;

    return &exchange->ends[end == exchange->ends ? exchange->end_count - 1 : 0];
}

static void send_probe_request(struct exchange_end *end, enum operation op)
{
    const struct exchange *exchange = end->exchange;
    const enum role paired_role = end == exchange->ends ? ROLE_REQUESTER : ROLE_RESPONDER;
    const struct probe_request request = {
        .probe = exchange->flow.probe,
        .role = exchange->end_count == 1 ? ROLE_LOOPBACK : paired_role,
        .spec = exchange->flow.spec,
        .local = *end->endpoint,
        .peer = *peer_of(end)->endpoint,
    };
    json_t *body = codec_encode(&probe_request_codec, &request);

    if (exchange->flow.arguments)
        json_object_set(body, "arguments", exchange->flow.arguments);
    if (op == OP_CALL)
        json_object_set(body, "peer_address", peer_of(end)->address);
    send_step(end, op, body);
    json_decref(body);
}

static void begin_step(struct exchange *exchange, enum operation step)
{
    exchange->step = step;
    exchange->awaited_replies = exchange->end_count;
    /* The responder first, so that it is on its way before anything is sent to it. */
    for (size_t i = exchange->end_count; i-- > 0;) {
        struct exchange_end *end = &exchange->ends[i];

        if (step == OP_PREPARE)
            send_probe_request(end, step);
        else
            send_step(end, step, step == OP_CONNECT ? peer_of(end)->address : NULL);
        if (step == OP_RUN)
            send_step(end, OP_SERVE, NULL);
    }
}

/* In a call, each step is one end's alone, and an end that meets no error finishes unasked. */
static bool is_call(const struct exchange *exchange)
{
    return exchange->flow.calls && exchange->end_count == END_COUNT && !exchange->connected;
}

static void keep_error(struct exchange_end *end, const struct probe_error *error)
{
    struct exchange *exchange = end->exchange;

    /* One end's teardown flushes the other's queues, which is no failure of the test. */
    if (end->error || (exchange->ran && error->stage != STAGE_VERIFY))
        return;
    end->error = arena_copy(exchange->arena, error, sizeof(*error));
    end->error->message = arena_strdup(exchange->arena, error->message);
    end->error->fix = (struct fix){0};
    fix_append(exchange->arena, &end->error->fix, &error->fix, NULL);
    fix_confine(&end->error->fix, end->endpoint->host);
    end->error->logs = (struct program_log_list){0}; /* they come with `finish` */
    end->error->host = end->endpoint->host;
}

/* Of two ends' errors, the one that says most about the cause. */
static int error_weight(const struct probe_error *error)
{
    if (!error)
        return 0;
    if (error->code == ECANCELED)
        return 1;
    if (error->secondary)
        return 2;
    const bool worker_died = error->stage == STAGE_AGENT && error->code == ECHILD;
    if (error->code == EHOSTDOWN || worker_died || probe_error_lost_port(error) ||
        error->stage == STAGE_VERIFY || (error->stage == STAGE_RUN && error->cause != CAUSE_NONE))
        return 6;
    if (error->status.given)
        return 5;
    /* A worker that was stuck is why its peer waited in vain. */
    return error->code == ETIMEDOUT && error->stage != STAGE_AGENT ? 3 : 4;
}

static void conclude(struct exchange *exchange)
{
    for (size_t i = 0; i < exchange->end_count; i++) {
        const struct exchange_end *end = &exchange->ends[i];

        exchange->outcome.details[i] = end->details;
        if (error_weight(end->error) > error_weight(exchange->outcome.error))
            exchange->outcome.error = end->error;
    }
    exchange->ended(exchange);
}

/* Hosts' clocks differ, so a window is placed by when its end was heard of here. */
static void place_window(struct exchange *exchange)
{
    struct flow_outcome *outcome = &exchange->outcome;
    const uint64_t elapsed_ms = outcome->measurements[END_FROM].elapsed_ns / NS_PER_MS;
    const uint64_t now_ms = clock_unix_ms();

    if (elapsed_ms > 0 && now_ms > outcome->started_unix_ms + elapsed_ms)
        outcome->started_unix_ms = now_ms - elapsed_ms;
}

static void keep_results(struct exchange_end *end, enum operation op, const struct reply *reply)
{
    const struct flow *flow = &end->exchange->flow;

    if (op == OP_PREPARE) {
        end->address = json_deep_copy(reply->address);
        if (flow->prepared)
            flow->prepared(flow, end->endpoint, &reply->measurement);
    }
    if (op == OP_RUN || op == OP_CALL) {
        struct measurement *kept = &end->exchange->outcome.measurements[end - end->exchange->ends];

        *kept = reply->measurement;
        if (kept->method.provider)
            kept->method.provider = arena_strdup(end->exchange->arena, kept->method.provider);
    }
    if ((op == OP_SERVE || op == OP_ANSWER) && end != end->exchange->ends)
        end->exchange->outcome.measurements[END_TO].longest_wait = reply->measurement.longest_wait;
    if (op == OP_RUN && end == end->exchange->ends && end->exchange->connected)
        place_window(end->exchange);
    if (reply->body) {
        json_decref(end->details);
        end->details = json_deep_copy(reply->body);
    }
}

/* The step after `run` is `finish`: `serve` lasts until then, and only its failure matters. */
static void advance(struct exchange *exchange)
{
    if (exchange->step == OP_CONNECT && exchange->connected) {
        exchange->connected(exchange);
        return;
    }
    exchange->ran = exchange->step == OP_RUN;
    if (is_call(exchange)) {
        exchange->step = OP_CALL;
        send_probe_request(&exchange->ends[END_FROM], OP_CALL);
    } else {
        begin_step(exchange, exchange->ran ? OP_FINISH : exchange->step + 1);
    }
}

static void take_reply(void *owner, enum operation op, const struct reply *reply)
{
    struct exchange_end *end = owner;
    struct exchange *exchange = end->exchange;

    exchange->open_requests--;
    keep_results(end, op, reply);
    if (reply->error)
        keep_error(end, reply->error);
    const bool ends_unasked = exchange->step == OP_CALL && !reply->error;

    exchange->ran |= ends_unasked && op == OP_CALL;
    if (exchange->step == OP_FINISH || ends_unasked) {
        if (!exchange->open_requests)
            conclude(exchange);
    } else if (reply->error) {
        begin_step(exchange, OP_FINISH);
    } else if (op == exchange->step && --exchange->awaited_replies == 0) {
        advance(exchange);
    }
}

void exchange_start(struct exchange *exchange)
{
    exchange->outcome.started_unix_ms = clock_unix_ms();
    if (!is_call(exchange)) {
        begin_step(exchange, OP_PREPARE);
        return;
    }
    exchange->step = OP_PREPARE;
    exchange->awaited_replies = 1;
    send_probe_request(&exchange->ends[END_TO], OP_PREPARE);
    send_step(&exchange->ends[END_TO], OP_ANSWER, NULL);
}

void exchange_run(struct exchange *exchange)
{
    exchange->outcome.started_unix_ms = clock_unix_ms();
    begin_step(exchange, OP_RUN);
}

void exchange_release(struct exchange *exchange)
{
    for (size_t i = 0; i < END_COUNT; i++) {
        json_decref(exchange->ends[i].address);
        json_decref(exchange->ends[i].details);
    }
    json_decref(exchange->flow.arguments);
}
