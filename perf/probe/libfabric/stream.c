#include "perf/probe/libfabric/stream.h"

#include "perf/probe/rdma/queues.h"

#include <endian.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>
#include <string.h>

#define POLL_BATCH 16
#define PING_PONG_RECEIVES 4U
#define NOTICE_COUNT 2U /* a question and an answer, each way */

static bool carries(const struct stream_plan *plan, enum verb verb)
{
    return plan->verbs & 1U << verb;
}

static bool is_asked(const struct stream *stream)
{
    return !stream->requests || stream->plan.both_ways;
}

/* The region: source slots, sink slots, then a line for each notice. */
static size_t source_offset(const struct stream *stream, uint64_t turn)
{
    return turn % stream->plan.slots * stream->stride_bytes;
}

static size_t sink_offset(const struct stream *stream, uint64_t turn)
{
    return stream->plan.slots * stream->stride_bytes + source_offset(stream, turn);
}

static uint8_t *at(const struct stream *stream, size_t offset)
{
    return stream->rdm.region.bytes + offset;
}

static size_t notice_offset(const struct stream *stream, bool incoming, bool is_answer)
{
    return 2 * sink_offset(stream, 0) + (size_t)(NOTICE_COUNT * incoming + is_answer) * LINE_BYTES;
}

/* Sends and writes land in the same slots, so they carry different data. */
static uint64_t number_of(enum verb verb, uint64_t turn, bool from_requester)
{
    return pattern_number(2 * turn + (verb == VERB_WRITE), from_requester);
}

const char *stream_subject(const struct stream *stream)
{
    if (!stream->greeted)
        return "the first message";
    if (!stream->size_bytes)
        return "a message";
    return arena_printf(&stream->rdm.domain->probe->arena, "%s of %zu bytes",
                        verb_traits[stream->verb].noun, stream->size_bytes);
}

static int fail(const struct stream *stream, ssize_t status)
{
    return rdm_fail(&stream->rdm, stream->greeted ? STAGE_RUN : STAGE_CONNECT, status,
                    stream_subject(stream));
}

static int check_slot(const struct stream *stream, uint64_t turn, size_t bytes, uint64_t number)
{
    return pattern_check(stream->rdm.domain->probe, at(stream, sink_offset(stream, turn)), bytes,
                         number);
}

static ssize_t post_write(const struct stream *stream, void *source, uint64_t target,
                          struct operation_context *context)
{
    const struct rdm *rdm = &stream->rdm;
    void *descriptor = rdm->descriptor;
    const struct fi_msg_rma message = {
        .msg_iov = &(struct iovec){source, stream->size_bytes},
        .desc = &descriptor,
        .iov_count = 1,
        .addr = rdm->peer_number,
        .rma_iov = &(struct fi_rma_iov){target, stream->size_bytes, rdm->peer.key},
        .rma_iov_count = 1,
        .context = context};
    const uint64_t level = stream->checks ? FI_DELIVERY_COMPLETE
                           : stream->mark ? 0
                                          : FI_TRANSMIT_COMPLETE;

    return fi_writemsg(rdm->ep, &message, FI_COMPLETION | level);
}

/* With no context it is injected. */
static ssize_t post_message(const struct stream *stream, uint64_t turn,
                            struct operation_context *context)
{
    const struct rdm *rdm = &stream->rdm;
    const size_t bytes = stream->size_bytes;
    uint8_t *source = at(stream, source_offset(stream, turn));

    if (stream->verb == VERB_SEND)
        return context ? fi_send(rdm->ep, source, bytes, rdm->descriptor, rdm->peer_number, context)
                       : fi_inject(rdm->ep, source, bytes, rdm->peer_number);
    if (stream->verb == VERB_READ)
        return fi_read(rdm->ep, at(stream, sink_offset(stream, turn)), bytes, rdm->descriptor,
                       rdm->peer_number, rdm->peer.base + source_offset(stream, turn),
                       rdm->peer.key, context);

    const uint64_t target = rdm->peer.base + sink_offset(stream, stream->mark ? 0 : turn);
    return context
               ? post_write(stream, source, target, context)
               : fi_inject_write(rdm->ep, source, bytes, rdm->peer_number, target, rdm->peer.key);
}

static void load_slot(const struct stream *stream, uint64_t turn)
{
    if (stream->verb == VERB_READ)
        pattern_spoil(at(stream, sink_offset(stream, turn)), stream->size_bytes,
                      turn % stream->plan.slots);
    else
        pattern_fill(at(stream, source_offset(stream, turn)), stream->size_bytes,
                     number_of(stream->verb, turn, stream->requests));
}

/* Messages that are checked go in rounds, so that no slot is used again before it has been. */
static bool may_post(const struct stream *stream)
{
    return stream->to_send > 0 && stream->in_flight < stream->window && stream->greeted &&
           (!stream->checks || (stream->unchecked < stream->window && !stream->awaits_answer &&
                                !stream->notices[0].due));
}

static int post_messages(struct stream *stream)
{
    const bool injects = stream->size_bytes <= stream->inject_bytes && stream->verb != VERB_READ;

    while (may_post(stream)) {
        struct operation_context *context = injects ? NULL : stream->free_messages;
        const uint64_t turn = stream->sent[stream->verb];

        if (stream->checks && stream->plan.verify && !stream->loaded)
            load_slot(stream, turn);
        stream->loaded = true;

        const ssize_t status = post_message(stream, turn, context);
        if (status < 0)
            return status == -FI_EAGAIN ? 0 : fail(stream, status);
        if (context) {
            stream->free_messages = context->next;
            context->number = turn;
            stream->in_flight++;
        }
        stream->loaded = false;
        stream->sent[stream->verb]++;
        stream->to_send--;
        stream->unchecked += stream->checks;
    }
    return 0;
}

/* Where receives are checked, they may complete in any order, and are posted in that of their
 * slots. */
static int post_receives(struct stream *stream)
{
    const struct rdm *rdm = &stream->rdm;

    while (!stream->next_receive->posted) {
        struct operation_context *context = stream->next_receive;
        const ssize_t status =
            fi_recv(rdm->ep, at(stream, sink_offset(stream, stream->receives_posted)),
                    stream->plan.most_bytes, rdm->descriptor, FI_ADDR_UNSPEC, context);
        if (status < 0)
            return status == -FI_EAGAIN ? 0 : fail(stream, status);
        context->posted = true;
        context->number = stream->receives_posted++;
        stream->next_receive = context->next;
    }
    return 0;
}

static void ask_peer(struct stream *stream, uint32_t count)
{
    stream->question =
        (struct notice){stream->verb, stream->size_bytes, count, stream->sent[stream->verb]};
    stream->notices[0].due = true;
    stream->awaits_answer = count == 0 || !stream->plan.ping_pong;
}

void stream_greet(struct stream *stream)
{
    ask_peer(stream, 0);
}

/* Once a round's messages have completed. The receiver of a ping-pong's send needs no telling. */
static bool end_round(struct stream *stream)
{
    if (stream->in_flight > 0 ||
        (stream->unchecked < stream->window && stream->to_send > 0 && !stream->plan.ping_pong))
        return false;
    if (stream->verb == VERB_WRITE || (stream->verb == VERB_SEND && !stream->plan.ping_pong))
        ask_peer(stream, stream->unchecked);
    stream->unchecked = 0;
    return true;
}

static int post_notices(struct stream *stream, bool is_answer)
{
    const struct rdm *rdm = &stream->rdm;
    struct notice_channel *channel = &stream->notices[is_answer];
    ssize_t status = 0;

    if (!channel->received.posted) {
        status = fi_trecv(rdm->ep, at(stream, notice_offset(stream, true, is_answer)),
                          sizeof(struct notice), rdm->descriptor, FI_ADDR_UNSPEC, is_answer, 0,
                          &channel->received);
        channel->received.posted = status == 0;
    }
    if (status == 0 && channel->due && !channel->sent.posted) {
        uint8_t *outgoing = at(stream, notice_offset(stream, false, is_answer));
        const struct notice *question = &stream->question;
        const struct notice wire = {htole64(question->verb), htole64(question->size_bytes),
                                    htole64(question->count), htole64(question->sent)};

        memcpy(outgoing, &wire, sizeof(wire));
        status = fi_tsend(rdm->ep, outgoing, sizeof(wire), rdm->descriptor, rdm->peer_number,
                          is_answer, &channel->sent);
        channel->sent.posted = status == 0;
        channel->due = status != 0;
    }
    return status == 0 || status == -FI_EAGAIN ? 0 : fail(stream, status);
}

static int take_question(struct stream *stream)
{
    struct probe *probe = stream->rdm.domain->probe;
    struct notice wire;

    memcpy(&wire, at(stream, notice_offset(stream, true, false)), sizeof(wire));
    const struct notice asked = {le64toh(wire.verb), le64toh(wire.size_bytes), le64toh(wire.count),
                                 le64toh(wire.sent)};
    int status = 0;

    if (asked.count > MIN(stream->plan.slots, asked.sent) ||
        asked.size_bytes > stream->plan.most_bytes)
        return PROBE_FAIL(probe, STAGE_VERIFY, EBADMSG,
                          "data arrived damaged: the peer's notice is out of range");
    for (uint64_t turn = asked.sent - asked.count;
         stream->plan.verify && asked.verb == VERB_WRITE && status == 0 && turn < asked.sent;
         turn++)
        status = check_slot(stream, turn, asked.size_bytes,
                            number_of(VERB_WRITE, turn, !stream->requests));
    stream->greeted = true;
    stream->asked = asked;
    stream->owes_answer = asked.count == 0 || !stream->plan.ping_pong;
    stream->arrivals += !stream->owes_answer;
    return status;
}

/* A notice may overtake the sends that it is about. */
static int answer_question(struct stream *stream)
{
    const struct notice *asked = &stream->asked;
    const bool about_sends = asked->verb == VERB_SEND && asked->count > 0;

    if (about_sends && stream->received < asked->sent)
        return 0;
    if (about_sends && stream->received_bytes != asked->size_bytes)
        return pattern_fail_length(stream->rdm.domain->probe, asked->size_bytes,
                                   stream->received_bytes);
    stream->owes_answer = false;
    stream->notices[1].due = true;
    return 0;
}

static int take_message(struct stream *stream, const struct operation_context *context,
                        size_t bytes)
{
    stream->received++;
    stream->arrivals++;
    stream->received_bytes = bytes;
    if (!stream->plan.verify)
        return 0;
    if (stream->size_bytes && bytes != stream->size_bytes)
        return pattern_fail_length(stream->rdm.domain->probe, stream->size_bytes, bytes);
    return check_slot(stream, context->number, bytes,
                      number_of(VERB_SEND, context->number, !stream->requests));
}

static int take_own(struct stream *stream, struct operation_context *context)
{
    context->next = stream->free_messages;
    stream->free_messages = context;
    stream->in_flight--;
    stream->completed++;
    if (stream->verb != VERB_READ)
        return 0;
    stream->arrivals++;
    return stream->checks ? check_slot(stream, context->number, stream->size_bytes,
                                       context->number % stream->plan.slots)
                          : 0;
}

static int take_completion(struct stream *stream, const struct fi_cq_msg_entry *entry)
{
    struct operation_context *context = entry->op_context;

    context->posted = false;
    switch (context->kind) {
    case CONTEXT_MESSAGE:
        return take_own(stream, context);
    case CONTEXT_RECEIVE:
        return take_message(stream, context, entry->len);
    case CONTEXT_QUESTION:
        return take_question(stream);
    case CONTEXT_ANSWER:
        stream->greeted = true;
        stream->awaits_answer = false;
        return 0;
    default:
        return 0;
    }
}

static bool is_settled(const struct notice_channel *channel)
{
    return channel->received.posted && !channel->due;
}

/* The test's own message goes first: whatever can wait is done while it is on the wire. */
static int post_all(struct stream *stream)
{
    int status = post_messages(stream);

    if (status == 0 && stream->receive_count)
        status = post_receives(stream);
    if (status == 0 && stream->owes_answer)
        status = answer_question(stream);
    if (is_settled(&stream->notices[0]) && is_settled(&stream->notices[1]))
        return status;
    status = status ?: post_notices(stream, false);
    return status ?: post_notices(stream, true);
}

int stream_advance(struct stream *stream)
{
    struct fi_cq_msg_entry entries[POLL_BATCH];
    int status = post_all(stream);

    if (status < 0)
        return status;
    ssize_t count = fi_cq_read(stream->rdm.cq, entries, POLL_BATCH);

    if (count < 0 && count != -FI_EAGAIN)
        return fail(stream, count);
    count = MAX(count, 0);
    for (ssize_t i = 0; status == 0 && i < count; i++)
        status = take_completion(stream, &entries[i]);
    if (stream->unchecked)
        count += end_round(stream);
    if (stream->mark && *stream->mark == stream->awaited_mark) {
        stream->awaited_mark ^= 3U; /* 1, 2, 1, ... */
        stream->arrivals++;
        count++;
    }
    if (stream->echoes) {
        stream->to_send += stream->arrivals;
        stream->arrivals = 0;
    }
    return status < 0 ? status : (int)count;
}

static uint64_t access_of(const struct stream *stream)
{
    const bool asks = stream->requests || stream->plan.both_ways;
    uint64_t access = FI_SEND | FI_RECV;

    if (carries(&stream->plan, VERB_READ))
        access |= (asks ? FI_READ : 0) | (is_asked(stream) ? FI_REMOTE_READ : 0);
    if (carries(&stream->plan, VERB_WRITE))
        access |= (asks ? FI_WRITE : 0) | (is_asked(stream) ? FI_REMOTE_WRITE : 0);
    return access;
}

struct domain_needs stream_needs(const struct stream_plan *plan)
{
    return (struct domain_needs){
        .capabilities = (carries(plan, VERB_READ) ? FI_RMA | FI_READ | FI_REMOTE_READ : 0) |
                        (carries(plan, VERB_WRITE) ? FI_RMA | FI_WRITE | FI_REMOTE_WRITE : 0),
        .ordered_sends = plan->verify && carries(plan, VERB_SEND),
        .sends_reach_peer = !plan->ping_pong};
}

static void make_contexts(struct stream *stream, struct arena *arena)
{
    struct operation_context *messages =
        ARENA_ARRAY(arena, struct operation_context, stream->plan.depth);

    for (uint32_t i = 0; i < stream->plan.depth; i++) {
        messages[i] =
            (struct operation_context){.kind = CONTEXT_MESSAGE, .next = stream->free_messages};
        stream->free_messages = &messages[i];
    }
    struct operation_context *receives =
        ARENA_ARRAY(arena, struct operation_context, stream->receive_count);

    for (uint32_t i = 0; i < stream->receive_count; i++)
        receives[i] = (struct operation_context){
            .kind = CONTEXT_RECEIVE, .next = &receives[(i + 1) % stream->receive_count]};
    stream->next_receive = receives;
    stream->notices[0].received.kind = CONTEXT_QUESTION;
    stream->notices[1].received.kind = CONTEXT_ANSWER;
}

/* As in fabtests, the last byte of a ping-pong's write shows its arrival. Two sources differ in it.
 */
static void fill_sources(struct stream *stream)
{
    const struct stream_plan *plan = &stream->plan;

    if (plan->ping_pong && carries(plan, VERB_WRITE) && !plan->verify && !plan->events) {
        stream->mark = at(stream, sink_offset(stream, 0) + plan->most_bytes - 1);
        stream->awaited_mark = 1;
        for (uint8_t turn = 0; turn < 2; turn++)
            *at(stream, source_offset(stream, turn) + plan->most_bytes - 1) = turn + 1;
    }
    for (uint32_t slot = 0;
         plan->verify && carries(plan, VERB_READ) && is_asked(stream) && slot < plan->slots; slot++)
        pattern_fill(at(stream, source_offset(stream, slot)), plan->most_bytes, slot);
}

static uint32_t within_queue(uint32_t wanted, size_t queue_size)
{
    return (uint32_t)MIN(wanted, MAX(queue_size, NOTICE_COUNT + 1) - NOTICE_COUNT);
}

int stream_open(const struct domain *domain, struct stream_plan plan, bool requests,
                struct stream *stream)
{
    const struct fi_info *info = domain->info;
    const uint32_t receives = plan.verify      ? plan.slots
                              : plan.ping_pong ? PING_PONG_RECEIVES
                                               : 2 * plan.depth;

    if (plan.most_bytes > info->ep_attr->max_msg_size)
        return PROBE_UNSUPPORTED(domain->probe,
                                 "libfabric's %s sends at most %zu bytes in a message",
                                 domain->provider, info->ep_attr->max_msg_size);
    plan.depth = within_queue(plan.depth, info->tx_attr->size);
    *stream = (struct stream){.plan = plan,
                              .requests = requests,
                              .window = plan.depth,
                              .stride_bytes = roundup(plan.most_bytes, LINE_BYTES)};
    if (carries(&plan, VERB_SEND) && is_asked(stream))
        stream->receive_count = within_queue(receives, info->rx_attr->size);
    stream->echoes = plan.ping_pong && plan.both_ways && !requests;
    make_contexts(stream, &domain->probe->arena);

    const struct rdm_shape shape = {.region_bytes = notice_offset(stream, true, true) + LINE_BYTES,
                                    .access = access_of(stream),
                                    .completions = (size_t)plan.depth + stream->receive_count +
                                                   (size_t)2 * NOTICE_COUNT,
                                    .events = plan.events};
    const int status = rdm_open(domain, shape, &stream->rdm);

    if (status < 0)
        return status;
    fill_sources(stream);
    /* A write that has no mark to show needs its notice, and so its completion. */
    if (plan.ping_pong && !plan.verify && (stream->mark || carries(&plan, VERB_SEND)))
        stream->inject_bytes = info->tx_attr->inject_size;
    return 0;
}
