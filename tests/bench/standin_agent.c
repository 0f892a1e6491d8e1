/*
 * Speaks the agent's protocol for one made-up host, and sends no packet, so that a thousand fit on
 * one machine. STANDIN_HOST is its name, which ends in its number, and STANDIN_RAILS how many RoCE
 * adapters it has. STANDIN_FAULTS lists what is wrong with the cluster, as
 * KIND:HOSTS[:PEERS[:RAIL]] with spaces between. HOSTS and PEERS are N or N-M; no PEERS, or 0, is
 * all, and so for the rail.
 */
#include "core/base/clock.h"
#include "core/base/wire.h"
#include "core/model/mesh.h"
#include "core/model/protocol.h"
#include "core/model/trial.h"
#include "tests/unit/support/facts_builder.h"

#include <infiniband/verbs.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#define HOSTS_A_LEAF 32
#define LOST_ONE_IN 25
#define RESEND_US 33500.0

enum fault_kind {
    DEAD = 1 << 0,        /* nothing passes */
    SLOW = 1 << 1,        /* 20 us more */
    SLOWER = 1 << 2,      /* half as much again */
    LOSSY = 1 << 3,       /* one packet in LOST_ONE_IN */
    UD_FILTERED = 1 << 4, /* these three leave connections alone */
    UD_LOSSY = 1 << 5,
    UD_SLOW = 1 << 6,
    NO_UD = 1 << 7,     /* the device has none */
    UD_BROKEN = 1 << 8, /* it fails to make such a queue pair */
    UNPLUGGED = 1 << 9,
    BUSY = 1 << 10,  /* its CPU holds a ping-pong up as a lost packet would */
    STRAY = 1 << 11, /* one datagram is lost */
};

static const char *const fault_names[] = {"dead",        "slow",      "slower",  "lossy",
                                          "ud-filtered", "ud-lossy",  "ud-slow", "no-ud",
                                          "ud-broken",   "port-down", "busy",    "stray"};

struct range {
    unsigned long first;
    unsigned long last;
};

struct fault {
    enum fault_kind kind;
    struct range hosts;
    struct range peers;
    struct range rails;
};

/* A NIC is 10.RAIL.H.H, by its host's number. */
struct nic {
    unsigned int host;
    unsigned int rail;
};

struct worker {
    const char *name;
    struct arena arena;
    struct probe_request request;
    struct trial_list trials;
    const char *peers;
    uint32_t self;
    uint64_t serve_id; /* a request that waits for `finish`, or 0 */
};

static struct arena lasting;
static struct LIST_OF(struct fault) faults;
static struct LIST_OF(struct worker) workers;
static struct wire wire = {.read_fd = STDIN_FILENO, .write_fd = STDOUT_FILENO};

static struct range range_of(const struct text_list *fields, size_t index)
{
    char *end = NULL;
    const unsigned long first = index < fields->count ? strtoul(fields->items[index], &end, 10) : 0;

    if (first == 0)
        return (struct range){1, ULONG_MAX};
    return (struct range){first, *end == '-' ? strtoul(end + 1, NULL, 10) : first};
}

static void read_faults(const char *text)
{
    const struct text_list words = text_split(&lasting, text, " ");

    FOR_EACH (word, &words) {
        const struct text_list fields = text_split(&lasting, *word, ":");
        size_t kind = 0;

        while (!text_equal(fault_names[kind], fields.items[0])) {
            if (++kind == ARRAY_SIZE(fault_names))
                abort();
        }
        *LIST_ADD(&lasting, &faults) = (struct fault){1U << kind, range_of(&fields, 1),
                                                      range_of(&fields, 2), range_of(&fields, 3)};
    }
}

static bool has(struct range range, unsigned int number)
{
    return range.first <= number && number <= range.last;
}

/* With the same NIC twice, those that it has by itself. */
static unsigned int faults_between(struct nic a, struct nic b)
{
    unsigned int kinds = 0;

    FOR_EACH (fault, &faults) {
        if ((has(fault->hosts, a.host) && has(fault->rails, a.rail) && has(fault->peers, b.host)) ||
            (has(fault->hosts, b.host) && has(fault->rails, b.rail) && has(fault->peers, a.host)))
            kinds |= fault->kind;
    }
    return a.host == b.host ? kinds & (NO_UD | UD_BROKEN | UNPLUGGED) : kinds;
}

static struct nic nic_at(const struct endpoint *endpoint)
{
    struct ip_address address = {0};

    ip_parse(endpoint->address, &address);
    return (struct nic){address.bytes[2] * 256U + address.bytes[3], address.bytes[1]};
}

static struct latency_us latency_between(struct nic a, struct nic b, bool datagrams)
{
    const unsigned int kinds = faults_between(a, b);
    const bool same_leaf = (a.host - 1) / HOSTS_A_LEAF == (b.host - 1) / HOSTS_A_LEAF;
    double us = (a.host == b.host ? 0.9 : same_leaf ? 1.5 : 2.1) * (0.97 + 0.06 * drand48());

    us *= kinds & SLOWER ? 1.5 : 1;
    us += kinds & (datagrams ? SLOW | UD_SLOW : SLOW) ? 20 : 0;
    return (struct latency_us){
        .min = 0.9 * us, .p50 = us, .mean = 1.05 * us, .p99 = 1.5 * us, .max = 3 * us};
}

static json_t *own_facts(const char *name, unsigned int rails)
{
    const unsigned int host = (unsigned int)strtoul(name + strcspn(name, "0123456789"), NULL, 10);
    struct facts *facts = build_facts(name);

    srand48(host + (long)getpid() * 65536);
    SET(facts->identity.boot_id, name);
    SET(facts->identity.cpu_count, 64);
    for (unsigned int rail = 1; rail <= rails; rail++) {
        const struct built_card card =
            build_roce(facts, arena_printf(&lasting, "mlx5_%u", rail - 1),
                       arena_printf(&lasting, "eth%u", rail - 1),
                       arena_printf(&lasting, "10.%u.%u.%u/16", rail, host / 256, host % 256));

        if (faults_between((struct nic){host, rail}, (struct nic){host, rail}) & UNPLUGGED)
            take_port_down(&card);
    }
    return codec_encode(&facts_codec, facts);
}

/* Takes the references. */
static void send_reply(struct reply reply, json_t *address, json_t *body)
{
    reply.address = address;
    reply.body = body;
    wire_queue_json(&wire, codec_encode(&reply_codec, &reply));
    json_decref(address);
    json_decref(body);
}

static void decode(const struct codec *codec, const json_t *json, void *value, struct arena *arena)
{
    struct error error;

    if (codec_decode(codec, json, value, arena, &error) < 0) {
        (void)fprintf(stderr, "standin_agent: %s\n", error.text);
        abort();
    }
}

static void prepare(struct worker *worker, const struct request *request)
{
    static const struct probe_error no_ud = {STAGE_PREPARE, "the device has no UD: use send_lat",
                                             .unsupported = true};
    static const struct probe_error broken = {STAGE_PREPARE, "ibv_create_qp: out of memory",
                                              .code = ENOMEM};

    decode(&probe_request_codec, request->body, &worker->request, &worker->arena);
    const struct nic nic = nic_at(&worker->request.local);
    const unsigned int kinds =
        text_equal(worker->request.probe, MESH_PROBE) ? faults_between(nic, nic) : 0;
    struct mesh_address address = {.peer.number = nic.rail << 16U | nic.host};

    if (text_equal(worker->request.probe, TRIAL_PROBE))
        decode(&trial_list_codec, json_object_get(request->body, "arguments"), &worker->trials,
               &worker->arena);
    gid_parse(arena_printf(&worker->arena, "::ffff:%s", worker->request.local.address),
              &address.peer.gid);
    send_reply((struct reply){request->id, .error = kinds & NO_UD       ? &no_ud
                                                    : kinds & UD_BROKEN ? &broken
                                                                        : NULL},
               codec_encode(&mesh_address_codec, &address), NULL);
}

static json_t *mesh_row(struct arena *arena, const struct worker *worker)
{
    const uint32_t sent = (uint32_t)worker->request.spec.iterations;
    const struct nic own = nic_at(&worker->request.local);
    struct mesh_peer_list peers;
    struct error error;

    if (mesh_peers_unpack(arena, worker->peers, &peers, &error) < 0)
        abort();
    struct mesh_tally *tallies = ARENA_ARRAY(arena, struct mesh_tally, peers.count);

    for (size_t i = 0; i < peers.count; i++) {
        const struct nic peer = {peers.items[i].number & UINT16_MAX, peers.items[i].number >> 16U};
        const unsigned int kinds = faults_between(own, peer);
        const struct latency_us us = latency_between(own, peer, true);

        if (!mesh_probes(&peers, worker->self, i))
            continue;
        tallies[i].sent = sent;
        if (!(kinds & (DEAD | UD_FILTERED)))
            tallies[i] =
                (struct mesh_tally){sent,
                                    sent - (kinds & (LOSSY | UD_LOSSY) ? howmany(sent, LOST_ONE_IN)
                                                                       : !!(kinds & STRAY)),
                                    0,
                                    (uint32_t)(us.min * 1e3),
                                    (uint32_t)(us.p50 * 1e3),
                                    (uint32_t)(us.mean * 1e3),
                                    (uint32_t)(us.p99 * 1e3),
                                    (uint32_t)(us.max * 1e3)};
    }
    return codec_encode(&mesh_answer_codec,
                        &(struct mesh_answer){.done = (uint32_t)peers.count,
                                              .row = mesh_row_pack(arena, tallies, peers.count)});
}

static const struct probe_error retries_exceeded = {STAGE_RUN, "a send failed",
                                                    .status = {true, IBV_WC_RETRY_EXC_ERR}};

static json_t *trial_results(struct arena *arena, const struct worker *worker, unsigned int kinds)
{
    struct trial_answer answer = {.sequence_errors = {FACT_PRESENT, 0}};

    FOR_EACH (trial, &worker->trials) {
        const bool lost = kinds & DEAD && trial->verb != VERB_TCP && trial->count > 0 &&
                          worker->request.role != ROLE_RESPONDER;
        const uint32_t count = trial->count && trial->duration_ms ? 100000 : trial->count;

        *LIST_ADD(arena, &answer.results) =
            (struct trial_result){lost ? TRIAL_LOST : TRIAL_PASSED,
                                  lost ? &retries_exceeded : NULL,
                                  .completed = lost ? 0 : count,
                                  .elapsed_ns = (trial->duration_ms + 1) * NS_PER_MS,
                                  .mtu_bytes = trial->mtu_bytes ?: 1024,
                                  .tos = trial->tos};
        answer.sequence_errors.value += kinds & LOSSY ? count / LOST_ONE_IN : 0;
    }
    return codec_encode(&trial_answer_codec, &answer);
}

static void run(struct arena *arena, const struct worker *worker, uint64_t id)
{
    const struct probe_request *request = &worker->request;
    const struct nic ends[] = {nic_at(&request->local), nic_at(&request->peer)};
    const unsigned int kinds = faults_between(ends[0], ends[1]);
    struct reply reply = {.id = id};
    json_t *body = NULL;

    if (text_equal(request->probe, MESH_PROBE)) {
        body = mesh_row(arena, worker);
    } else if (text_equal(request->probe, TRIAL_PROBE)) {
        body = trial_results(arena, worker, kinds);
    } else if (request->role != ROLE_RESPONDER && kinds & DEAD) {
        reply.error = &retries_exceeded;
    } else if (request->role != ROLE_RESPONDER) {
        struct measurement *figures = &reply.measurement;

        *figures =
            (struct measurement){.iterations = 10000, .elapsed_ns = NS_PER_S, .method.qps = 1};
        if (test_is_bandwidth(request->spec.test))
            figures->bandwidth_gbps = 0.95 * request->local.link_gbps;
        else
            figures->latency_us = latency_between(ends[0], ends[1], false);
        if (kinds & (LOSSY | BUSY) && figures->latency_us.p50 > 0) {
            figures->latency_us.max = figures->latency_us.p99 = RESEND_US;
            figures->latency_us.mean += RESEND_US / LOST_ONE_IN;
        }
    }
    send_reply(reply, NULL, body);
}

static void answer(struct arena *arena, const struct request *request, json_t *facts)
{
    struct worker *worker = LIST_FIND(&workers, name, request->worker);
    struct mesh_table table;

    if (!worker) {
        worker = LIST_ADD(&lasting, &workers);
        worker->name = arena_strdup(&lasting, request->worker);
    }
    if (request->op == OP_PREPARE) {
        prepare(worker, request);
    } else if (request->op == OP_RUN) {
        run(arena, worker, request->id);
    } else if (request->op == OP_SERVE) {
        worker->serve_id = request->id;
    } else {
        if (request->op == OP_CONNECT && text_equal(worker->request.probe, MESH_PROBE)) {
            decode(&mesh_table_codec, request->body, &table, &worker->arena);
            worker->peers = table.peers;
            worker->self = table.self;
        }
        if (request->op == OP_FINISH && worker->serve_id)
            send_reply((struct reply){.id = worker->serve_id}, NULL,
                       worker->trials.count
                           ? trial_results(arena, worker,
                                           faults_between(nic_at(&worker->request.local),
                                                          nic_at(&worker->request.peer)))
                           : NULL);
        if (request->op == OP_FINISH) {
            arena_free(&worker->arena);
            *worker = (struct worker){.name = worker->name};
        }
        send_reply((struct reply){.id = request->id}, NULL,
                   request->op == OP_COLLECT ? json_incref(facts) : NULL);
    }
}

int main(void)
{
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};

    built_setup(NULL);
    read_faults(getenv("STANDIN_FAULTS") ?: "");
    json_t *facts = own_facts(getenv("STANDIN_HOST") ?: "n1",
                              (unsigned int)strtoul(getenv("STANDIN_RAILS") ?: "1", NULL, 10));

    wire_queue_json(&wire,
                    codec_encode(&hello_codec, &(struct hello){PROTOCOL_VERSION, UETDIAG_VERSION}));
    while (wire_flush(&wire) == 0) {
        if (poll(&input, 1, wire_write_events(&wire) ? 0 : HEARTBEAT_MS) > 0 &&
            wire_fill(&wire) < 0)
            break;
        if (!wire_write_events(&wire))
            wire_queue_line(&wire, "");
        for (const char *line; (line = wire_next_line(&wire));) {
            json_t *json = *line ? json_loads(line, 0, NULL) : NULL;
            struct arena arena = {0};
            struct request request;

            if (json) {
                decode(&request_codec, json, &request, &arena);
                answer(&arena, &request, facts);
            }
            json_decref(json);
            arena_free(&arena);
        }
    }
    json_decref(facts);
    return 0;
}
