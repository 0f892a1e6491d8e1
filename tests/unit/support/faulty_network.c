#include "tests/unit/support/faulty_network.h"

#include "core/base/clock.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#define PORT_MTU_BYTES 1024U
#define TCP_MSS_BYTES 1448U
#define TCP_HEADER_BYTES 52U
#define BYTES_PER_MS 10000U
#define LONG_TIMEOUT 17
#define LONG_STALL_MS 2000
#define MESSAGES_PER_MS 250U /* for each one in flight, on an adapter */
#define MOST_WAVES 200

/* One trial on its way. */
struct passage {
    struct network *network;
    struct arena *arena;
    size_t from;
    size_t to;
    uint8_t rail;
    const struct trial *trial;
    struct trial_result *result;
    uint64_t sequence_errors;
    bool arrived; /* at the responder, whether or not its answer came back */
    bool alone;   /* in its batch */
    bool crowded; /* other batches may be running */
};

uint32_t network_draw(uint64_t *seed, uint32_t low, uint32_t high)
{
    *seed = *seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return low + (uint32_t)((*seed >> 33) % (high - low + 1));
}

static bool one_in(const struct passage *passage, uint32_t count)
{
    return network_draw(&passage->network->seed, 1, count) == 1;
}

static struct probe_error *fail(struct passage *passage, enum trial_outcome outcome, int code)
{
    struct probe_error *error = ARENA_NEW(passage->arena, struct probe_error);

    *error = (struct probe_error){.stage = STAGE_RUN, .message = "it failed", .code = code};
    passage->result->outcome = outcome;
    passage->result->error = error;
    passage->result->completed = 0;
    return error;
}

static bool is_stream(const struct passage *passage)
{
    return passage->trial->verb == VERB_TCP || passage->network->fabric == FABRIC_IWARP;
}

static void lose(struct passage *passage)
{
    struct probe_error *error = fail(passage, TRIAL_LOST, ETIMEDOUT);

    error->status = (struct setting){!is_stream(passage), 12};
}

static void refuse(struct passage *passage)
{
    struct probe_error *error = fail(passage, TRIAL_REJECTED, EIO);

    error->status = (struct setting){true, 2};
    error->vendor_err = (struct setting){true, 0x68};
}

static void silence(struct passage *passage)
{
    if (is_stream(passage) || passage->trial->cm)
        fail(passage, TRIAL_UNCONNECTED, ETIMEDOUT);
    else
        lose(passage);
}

static uint32_t largest_packet_bytes(const struct passage *passage)
{
    const struct trial *trial = passage->trial;
    const uint32_t extension_bytes = trial->verb == VERB_WRITE  ? 16
                                     : trial->verb == VERB_READ ? 4
                                                                : 0;

    if (is_stream(passage))
        return TCP_HEADER_BYTES + MIN(trial->size_bytes, TCP_MSS_BYTES);
    return 44 + extension_bytes +
           4 * howmany(MIN(trial->size_bytes, passage->result->mtu_bytes), 4);
}

/* An adapter sends far more than the count in a trial's time. */
static uint32_t messages_of(const struct passage *passage)
{
    const struct trial *trial = passage->trial;
    const double per_ms = fmin(passage->network->link_gbps * 1e6 / NBBY / trial->size_bytes,
                               MESSAGES_PER_MS * trial->depth);

    return trial->count ? MAX(trial->count, (uint32_t)(per_ms * trial->duration_ms)) : 0;
}

static uint64_t packets_of(const struct passage *passage)
{
    return (uint64_t)messages_of(passage) * howmany(passage->trial->size_bytes, PORT_MTU_BYTES);
}

/* How many independent events there are, where `mean` are expected. */
static uint64_t draw_events(const struct passage *passage, double mean)
{
    uint64_t events = 0;

    for (;; events++) {
        mean += log(network_draw(&passage->network->seed, 1, 1000000) / 1e6);
        if (mean <= 0)
            return events;
    }
}

/* A host behind a filter still sends. */
static void filter(struct passage *passage, const struct network_fault *fault)
{
    silence(passage);
    passage->arrived &= fault->host == passage->from;
}

/* Its ICMP errors are rationed, so only a connection that is tried by itself gets one. */
static void apply_default_firewall(struct passage *passage, const struct network_fault *fault)
{
    if (passage->trial->verb != VERB_TCP) {
        if (passage->network->link_gbps == 0)
            filter(passage, fault);
    } else if (fault->host == passage->to && fault->amount && passage->alone) {
        fail(passage, TRIAL_UNCONNECTED, EHOSTUNREACH);
        passage->result->rejected_by = arena_printf(passage->arena, "192.0.2.%zu", passage->to + 1);
    } else if (fault->host == passage->to) {
        silence(passage);
    }
}

static void apply_setup_fault(struct passage *passage, const struct network_fault *fault)
{
    const struct trial *trial = passage->trial;

    if (fault->kind == FAULT_NO_RTR && trial->verb != VERB_TCP)
        fail(passage, TRIAL_UNCONNECTED, (int)fault->amount)->stage = STAGE_CONNECT;
    if (fault->kind == FAULT_NO_CM && trial->cm)
        fail(passage, TRIAL_NOT_RUN, ENOENT)->stage = STAGE_OPEN;
    if (fault->kind == FAULT_SLOW_CM && trial->cm) {
        passage->result->connect_ms = fault->amount;
        if (fault->amount > trial->stall_ms)
            silence(passage);
    }
}

static void apply_contact_fault(struct passage *passage, const struct network_fault *fault)
{
    const bool tcp = passage->trial->verb == VERB_TCP;
    const bool patient = is_stream(passage) || passage->trial->cm
                             ? passage->trial->stall_ms > LONG_STALL_MS
                             : passage->trial->qp_timeout >= LONG_TIMEOUT;
    const uint32_t tos =
        passage->trial->own_class ? passage->trial->tos : passage->network->tos.value;

    apply_setup_fault(passage, fault);
    if (fault->kind == FAULT_DEFAULT_FIREWALL)
        apply_default_firewall(passage, fault);
    else if ((fault->kind == FAULT_FILTER && !tcp) ||
             (fault->kind == FAULT_CLASS_FILTER && tos >> 2 == fault->amount))
        filter(passage, fault);
    else if (fault->kind == FAULT_NO_ROUTE && (tcp || passage->trial->cm))
        fail(passage, TRIAL_UNCONNECTED, ENETUNREACH);
    else if (fault->kind == FAULT_NO_IP || (fault->kind == FAULT_TCP_FIREWALL && tcp) ||
             (fault->kind == FAULT_BAD_PATH && !tcp && one_in(passage, fault->amount)))
        silence(passage);
    else if (fault->kind == FAULT_STALLS && !patient && one_in(passage, fault->amount))
        lose(passage);
}

/* As recorded behind a full queue: a dropped tail is found by timeout, and no counter shows it. */
static void collapse(struct passage *passage, const struct network_fault *fault)
{
    const bool long_burst = passage->trial->count > 2 * passage->trial->depth;

    passage->result->completed = long_burst ? 8 : 37;
    passage->sequence_errors += long_burst ? fault->amount : 13;
}

static void apply_wire_fault(struct passage *passage, const struct network_fault *fault)
{
    const struct trial *trial = passage->trial;
    const bool receives = fault->host == (trial->verb == VERB_READ ? passage->from : passage->to);
    const bool counted = !is_stream(passage);

    if ((fault->kind == FAULT_PATH_MTU && receives &&
         largest_packet_bytes(passage) > fault->amount) ||
        (fault->kind == FAULT_SIZE_DROP && fault->host == passage->to &&
         trial->verb == fault->verb && trial->size_bytes > fault->amount))
        lose(passage);
    if (fault->kind == FAULT_SMALL_BUFFER && receives && counted &&
        (uint64_t)trial->size_bytes * trial->depth > fault->amount)
        passage->sequence_errors += packets_of(passage) / 20;
    if (fault->kind == FAULT_COLLAPSE && receives && trial->depth > 2)
        collapse(passage, fault);
    if (fault->kind == FAULT_STRAY_LOSS && receives && trial->depth > 2)
        passage->sequence_errors += network_draw(&passage->network->seed, 0, fault->amount);
    const bool burst = receives && trial->depth > 2;
    if (counted &&
        ((fault->kind == FAULT_LOSS && !receives) || (fault->kind == FAULT_BURST_LOSS && burst) ||
         (fault->kind == FAULT_CROWDING && burst && passage->crowded)))
        passage->sequence_errors +=
            draw_events(passage, (double)packets_of(passage) / fault->amount);
    apply_contact_fault(passage, fault);
}

static void apply_own_fault(struct passage *passage, const struct network_fault *fault)
{
    const struct trial *trial = passage->trial;
    const uint64_t flight_bytes = (uint64_t)trial->size_bytes * MIN(trial->depth, trial->count);

    if ((fault->kind == FAULT_SIZE_REFUSAL && trial->size_bytes > fault->amount) ||
        (fault->kind == FAULT_FLIGHT_REFUSAL && flight_bytes > fault->amount))
        refuse(passage);
    if (fault->kind == FAULT_DEVICE_GONE && trial->size_bytes >= fault->amount)
        fail(passage, TRIAL_NOT_RUN, ENODEV)->stage = STAGE_OPEN;
    if (fault->kind == FAULT_MEMLOCK && trial->register_bytes > fault->amount)
        fail(passage, TRIAL_NOT_RUN, ENOMEM)->stage = STAGE_PREPARE;
    if (fault->kind == FAULT_CORRUPTION && trial->verify && trial->verb != VERB_READ &&
        trial->size_bytes > fault->amount && passage->result->outcome == TRIAL_PASSED) {
        fail(passage, TRIAL_CORRUPT, EBADMSG);
        passage->result->corruption = (struct corruption){fault->amount, 0x5a, 0xa5, 1};
    }
}

static void apply_flow_loss(struct passage *passage)
{
    const struct trial *trial = passage->trial;
    const double loss = passage->network->flow_loss(passage->from, passage->to, trial->flow_label);

    if (network_draw(&passage->network->seed, 0, 999999) >=
        1e6 * pow(1 - pow(loss, trial->retry + 1), trial->count))
        silence(passage);
}

static void pass_through(struct passage *passage)
{
    const struct trial *trial = passage->trial;
    const uint64_t bytes = (uint64_t)trial->size_bytes * trial->count;
    const uint64_t moving_ms = passage->network->link_gbps > 0 ? 0 : bytes / BYTES_PER_MS;
    const uint32_t rdma_mtu_bytes = trial->mtu_bytes ? trial->mtu_bytes : PORT_MTU_BYTES;

    *passage->result =
        (struct trial_result){.completed = messages_of(passage),
                              .elapsed_ns = MAX(moving_ms, MAX(trial->duration_ms, 1)) * NS_PER_MS,
                              .mtu_bytes = trial->verb == VERB_TCP ? TCP_MSS_BYTES
                                           : is_stream(passage)    ? 0
                                                                   : rdma_mtu_bytes,
                              .header_bytes = trial->verb == VERB_TCP ? TCP_HEADER_BYTES : 0};
    FOR_EACH_IN_ARRAY (fault, passage->network->faults) {
        const bool from = fault->host == passage->from;
        const bool to = fault->host == passage->to;

        if (fault->rail && fault->rail != passage->rail)
            continue;
        if (fault->kind == FAULT_NOISY_NEIGHBOUR)
            passage->sequence_errors += passage->result->elapsed_ns / NS_PER_MS / 5;
        if (fault->kind == FAULT_BACKGROUND && (from || to))
            passage->sequence_errors += draw_events(
                passage, fault->amount * (double)passage->result->elapsed_ns / NS_PER_S);
        if (from && trial->verb != VERB_TCP)
            apply_own_fault(passage, fault);
        if (from != to && trial->count > 0 && passage->result->outcome != TRIAL_REJECTED &&
            (!fault->one_peer || fault->peer == (from ? passage->to : passage->from)))
            apply_wire_fault(passage, fault);
    }
    if (passage->network->flow_loss && passage->from != passage->to)
        apply_flow_loss(passage);
    if (passage->network->cuts && passage->network->cuts & NETWORK_CUT(passage->from, passage->to))
        apply_wire_fault(passage, &(struct network_fault){FAULT_FILTER, .host = passage->to});
}

static uint64_t wait_ms(const struct passage *passage)
{
    const struct trial *trial = passage->trial;
    const struct probe_error *error = passage->result->error;

    if (!error || error->code != ETIMEDOUT)
        return 0;
    if (!error->status.given)
        return trial->stall_ms;
    return (trial->retry + 1U) * (UINT64_C(4096) << trial->qp_timeout) / NS_PER_MS;
}

static void answer(struct network *network, struct report *report, const struct batch *batch)
{
    struct pair_log *pair = &report->observations->pairs.items[batch->pair];
    struct trial_answer requester = {0};
    struct trial_answer responder = {0};
    struct passage passage = {
        .network = network,
        .arena = &report->arena,
        .rail = pair->from.rail,
        .alone = batch->trials.count == 1,
        .crowded = !batch->alone,
        .from = (size_t)(report_host(report, pair->from.host) - report->hosts.items),
        .to = (size_t)(report_host(report, pair->to.host) - report->hosts.items)};
    uint64_t longest_ms = 0;

    FOR_EACH (trial, &batch->trials) {
        passage.trial = trial;
        passage.result = LIST_ADD(&report->arena, &requester.results);
        passage.arrived = trial->verb != VERB_TCP;
        pass_through(&passage);
        *LIST_ADD(&report->arena, &responder.results) = (struct trial_result){0};
        responder.received_packets.value += passage.arrived;
        if (trial->counts_arrivals)
            responder.received_packets.presence = FACT_PRESENT;
        longest_ms = MAX(longest_ms, wait_ms(&passage));
    }
    if (network->fabric != FABRIC_IWARP)
        requester.sequence_errors = (struct fact_u64){FACT_PRESENT, passage.sequence_errors};
    network->waited_ms += longest_ms;
    pair_log_record(&report->arena, pair, batch->step, &batch->trials, &requester, &responder,
                    NULL);
}

static struct endpoint endpoint_of(const struct network *network, struct report *report,
                                   size_t host, uint8_t rail)
{
    return (struct endpoint){
        .host = report->hosts.items[host].name,
        .device = arena_printf(&report->arena, "dev%u", rail),
        .rail = rail,
        .port = 1,
        .fabric = network->fabric,
        .gid_index = 1,
        .link_gbps = network->link_gbps,
        .address = network->no_ip ? NULL : arena_printf(&report->arena, "192.0.2.%zu", host + 1),
        .netdev = network->no_ip ? NULL : "eth7"};
}

static void build(struct network *network, struct report *report)
{
    if (network->fabric == FABRIC_NONE)
        network->fabric = FABRIC_ROCE;
    report->mode = MODE_TROUBLESHOOT;
    report->criteria.tos = network->tos;
    report->observations = ARENA_NEW(&report->arena, struct observations);
    for (size_t i = 0; i < network->host_count; i++) {
        const char *name = arena_printf(&report->arena, "n%zu", i + 1);

        report_add_host(
            report,
            (struct host){.name = name,
                          .argument = name,
                          .facts = i < ARRAY_SIZE(network->facts) ? network->facts[i] : NULL});
    }
    for (size_t from = 0; from < network->host_count; from++) {
        for (size_t to = 0; to < network->host_count; to++) {
            for (uint8_t rail = network->rail_count > 0;
                 rail <= network->rail_count && ladder_pairs_hosts(from, to, network->host_count);
                 rail++)
                *LIST_ADD(&report->arena, &report->observations->pairs) =
                    (struct pair_log){.from = endpoint_of(network, report, from, rail),
                                      .to = endpoint_of(network, report, to, rail)};
        }
    }
}

struct index_list network_climb(struct network *network, struct report *report)
{
    if (network->host_count > 0)
        build(network, report);
    for (int wave = 0; wave < MOST_WAVES; wave++) {
        const struct ladder_plan plan = ladder_next(report, &report->arena);

        if (plan.batches.count == 0)
            return plan.sound;
        FOR_EACH (batch, &plan.batches)
            answer(network, report, batch);
    }
    abort();
}
