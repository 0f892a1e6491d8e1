/* The inside of a worker process: it answers one request after another, and may block. */
#include "runner/agent/agent.h"

#include "checks/collect/collect.h"
#include "checks/collect/fabric/fabric.h"
#include "perf/probe/probe.h"

#include <errno.h>

struct worker {
    struct control *control;
    const struct probe_ops *ops; /* NULL between probes */
    struct probe probe;
    struct probe_request probe_request;
    json_t *prepare_body; /* holds the probe's arguments */
    bool failed;
};

/* One request's answer, and what it owns until it is sent. */
struct answer {
    struct arena arena;
    struct reply reply;
    json_t *address;
    json_t *body;
};

/* A function here that returns bool gives false once the answer holds an error. */
static bool refuse(struct answer *answer, int code, const char *message)
{
    struct probe_error *error = ARENA_NEW(&answer->arena, struct probe_error);

    *error = (struct probe_error){.stage = STAGE_AGENT,
                                  .message = arena_strdup(&answer->arena, message),
                                  .code = code,
                                  .secondary = code == ECANCELED};
    answer->reply.error = error;
    return false;
}

static bool decode(const struct codec *codec, const json_t *body, void *request,
                   struct arena *arena, struct answer *answer)
{
    struct error error;

    return codec_decode(codec, body, request, arena, &error) == 0 ||
           refuse(answer, EINVAL, error.text);
}

static bool collect(struct worker *worker, const json_t *body, struct answer *answer)
{
    struct collect_request request;
    struct facts facts = {0};
    struct error error;

    if (!decode(&collect_request_codec, body, &request, &answer->arena, answer))
        return false;
    const int status = collect_facts(&answer->arena, &request, worker->control, &facts, &error);
    if (status < 0)
        return refuse(answer, -status, error.text);
    answer->body = codec_encode(&facts_codec, &facts);
    return true;
}

static bool read_fabric(struct worker *worker, const json_t *body, struct answer *answer)
{
    struct ib_request request;

    if (!decode(&ib_request_codec, body, &request, &answer->arena, answer))
        return false;
    const struct ib_answer read = collect_fabric(&answer->arena, &request, worker->control);

    answer->body = codec_encode(&ib_answer_codec, &read);
    return true;
}

static bool report_outcome(struct setup_outcome outcome, struct answer *answer)
{
    answer->body = codec_encode(&setup_outcome_codec, &outcome);
    return true;
}

static void take_details(struct worker *worker, struct answer *answer)
{
    json_decref(answer->body);
    answer->body = worker->probe.details;
    worker->probe.details = NULL;
}

static bool report_step(struct worker *worker, int status, struct answer *answer)
{
    worker->failed = status < 0;
    if (status == -ECANCELED)
        refuse(answer, ECANCELED, "stopped before it was done");
    else if (status < 0)
        answer->reply.error = &worker->probe.error;
    return !worker->failed;
}

static bool finish(struct worker *worker, struct answer *answer)
{
    if (worker->ops) {
        worker->ops->finish(&worker->probe);
        take_details(worker, answer);
    }
    arena_free(&worker->probe.arena);
    json_decref(worker->prepare_body);
    *worker = (struct worker){.control = worker->control};
    return true;
}

static bool prepare(struct worker *worker, const json_t *body, struct answer *answer)
{
    struct probe *probe = &worker->probe;

    if (worker->prepare_body)
        return refuse(answer, EBUSY, "the endpoint's last probe was never finished");
    worker->prepare_body = json_deep_copy(body);
    *probe = (struct probe){.request = &worker->probe_request,
                            .arguments = json_object_get(worker->prepare_body, "arguments"),
                            .control = worker->control};
    if (!decode(&probe_request_codec, body, &worker->probe_request, &probe->arena, answer))
        return false;
    worker->ops = probe_by_name(worker->probe_request.probe);
    if (!worker->ops)
        return refuse(answer, ENOENT, "the agent has no such probe; it is older than this uetdiag");
    const int status = worker->ops->prepare(probe, &answer->address);
    answer->reply.measurement = probe->measurement;
    return report_step(worker, status, answer);
}

/* One of the steps between `prepare` and `finish`. Only OP_CONNECT takes an address. */
static bool step(struct worker *worker, enum operation op, const json_t *address,
                 struct answer *answer)
{
    struct probe *probe = &worker->probe;

    if (!worker->ops || worker->failed)
        return refuse(answer, ECANCELED, "an earlier step failed");
    if (op == OP_CONNECT)
        return report_step(worker, worker->ops->connect(probe, address), answer);
    if (op == OP_SERVE) {
        const int served = worker->ops->serve(probe);

        answer->reply.measurement.longest_wait = probe->measurement.longest_wait;
        return report_step(worker, served, answer);
    }
    const int status = worker->ops->run(probe);
    answer->reply.measurement = probe->measurement;
    take_details(worker, answer);
    return report_step(worker, status, answer);
}

static bool perform(struct worker *worker, enum operation op, const json_t *body,
                    struct answer *answer)
{
    struct arena *arena = &answer->arena;
    struct claim_request claim;
    struct stage_request stage;
    struct device_request device;

    switch (op) {
    case OP_COLLECT:
        return collect(worker, body, answer);
    case OP_FABRIC:
        return read_fabric(worker, body, answer);
    case OP_CLAIM:
        return decode(&claim_request_codec, body, &claim, arena, answer) &&
               report_outcome(directory_claim(arena, &claim), answer);
    case OP_STAGE:
        return decode(&stage_request_codec, body, &stage, arena, answer) &&
               report_outcome(stage_run(arena, &stage, worker->control), answer);
    case OP_ENSURE_DEVICE:
        return decode(&device_request_codec, body, &device, arena, answer) &&
               report_outcome(ensure_device(arena, &device, worker->control), answer);
    case OP_PREPARE:
        return prepare(worker, body, answer);
    case OP_FINISH:
        return finish(worker, answer);
    case OP_CALL:
        return prepare(worker, body, answer) &&
               step(worker, OP_CONNECT, json_object_get(body, "peer_address"), answer) &&
               step(worker, OP_RUN, NULL, answer) && finish(worker, answer);
    case OP_ANSWER:
        return step(worker, OP_CONNECT, body, answer) && step(worker, OP_RUN, NULL, answer) &&
               step(worker, OP_SERVE, NULL, answer) && finish(worker, answer);
    default:
        return step(worker, op, body, answer);
    }
}

static int answer_line(struct worker *worker, struct wire *wire, const char *line)
{
    struct answer answer = {0};
    struct request request;
    struct error error;
    json_t *json = json_loads(line, 0, NULL);
    int status = codec_decode(&request_codec, json, &request, &answer.arena, &error);

    if (status == 0) {
        perform(worker, request.op, request.body, &answer);
        answer.reply.id = request.id;
        answer.reply.address = answer.address;
        answer.reply.body = answer.body;
        wire_queue_json(wire, codec_encode(&reply_codec, &answer.reply));
        /* What `finish` has stopped is reported along with it, in one packet. */
        if ((request.op != OP_SERVE && request.op != OP_ANSWER) ||
            !control_stopped(worker->control))
            status = wire_flush(wire);
    }
    json_decref(answer.address);
    json_decref(answer.body);
    json_decref(json);
    arena_free(&answer.arena);
    return status;
}

void worker_serve(int socket_fd, struct control *control)
{
    struct worker worker = {.control = control};
    struct wire wire = {.read_fd = socket_fd, .write_fd = socket_fd};
    int status = 0;

    while (status == 0) {
        const char *line = wire_next_line(&wire);
        status = line ? answer_line(&worker, &wire, line) : wire_fill(&wire);
    }
    wire_free(&wire);
}
