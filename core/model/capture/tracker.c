#include "core/model/capture/tracker.h"

#include "core/base/big_endian.h"
#include "core/base/clock.h"
#include "core/model/histogram.h"
#include "core/model/uet_wire.h"

#include <netinet/ip.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define WAYS 8
#define BUCKET_BITS 11
#define PLACES (WAYS << BUCKET_BITS) /* for flows, and as many for contexts */
#define FIRST_WINDOW 4U
#define LARGEST_WINDOW 32768U /* as far as a PSN offset reaches */
#define MOST_WINDOW_BYTES (12U << 20)
#define MOST_CODES 8 /* different ones in a flow */

#define RUDI_CONTEXT 0x10000U /* beyond the ids; RUDI has no context, and no order */
#define CONTROL_CLOSE 4
#define UDP_BYTES 8U

/* Under 10% loss each way, one request in 150 needs three. The reference gives up after five. */
#define STUCK_RESENDS 3
#define SURELY_STUCK_RESENDS 5
#define GIVEN_UP_NS NS_PER_S

/* A packet that passes two of the captured interfaces, or both sides of a mirror, is seen twice. */
#define SURE_COPY_NS (2 * NS_PER_US)
#define LATEST_COPY_NS NS_PER_MS

struct flow {
    struct capture_flow seen;
    uint64_t serial; /* tells it from the flows that had its place before */
    /* Of what the initiator sends, and of what the target does. */
    uint8_t copies[2]; /* of each packet, going by those that are never sent twice */
    bool has_good_crc[2];
    uint64_t answer_frame;   /* the last ACK or NACK */
    uint64_t answered_frame; /* the last request that was answered */
    struct icmp_report icmp;
};

/* One PSN. Counts stop at 255. */
struct request {
    uint32_t psn;
    uint16_t ip_bytes;
    uint16_t answer; /* what the last one said, since the request was last sent; or 0 */
    uint8_t sends, resends, resends_after_ack, answers;
    uint8_t copies; /* of the last packet */
    bool used : 1, acked : 1, is_ping : 1;
    uint64_t time_ns; /* of the last packet */
    uint64_t first_frame, resent_frame, last_frame, ack_frame;
};

/* All PSNs up to this one. */
struct watermark {
    bool known;
    uint32_t psn;
};

/* A packet delivery context, by its initiator's id. */
struct context {
    struct flow *flow;
    uint64_t flow_serial;
    uint32_t id;
    bool has_requests, has_resends, has_start;
    uint32_t start_psn;
    struct watermark acked, cleared; /* by the target's ACKs; by the initiator's own word */
    uint64_t time_ns;
    uint32_t window;          /* a power of two */
    struct request *requests; /* by PSN modulo the window */
    struct request first_requests[FIRST_WINDOW];
};

/* A table of fixed size. Where a bucket is full, the entry that was used longest ago gives way. */
struct bucket {
    uint32_t tags[WAYS]; /* 0 for a free place */
    uint32_t used[WAYS]; /* the low bits of a frame number */
};

struct tracker {
    struct arena arena;
    struct capture capture;
    uint64_t now_ns, first_ns, last_ns;
    uint64_t serials;
    size_t window_bytes;
    struct histogram round_trips_ns;
    struct bucket flow_buckets[PLACES / WAYS], context_buckets[PLACES / WAYS];
    struct flow flows[PLACES];
    struct context contexts[PLACES];
};

/* The packet at hand. */
struct arrival {
    struct tracker *tracker;
    const struct uet_packet *packet;
    struct uet_header header;
    bool is_answer;
    struct flow *flow;
};

static void count_up(uint8_t *count)
{
    *count = (uint8_t)MIN(*count + 1, UINT8_MAX);
}

static void sight(struct tracker *tracker, struct sighting *sighting)
{
    if (sighting->count++ < MOST_FRAMES_KEPT)
        *LIST_ADD(&tracker->arena, &sighting->frames) = tracker->capture.frames;
}

/* A flow has room for a few codes, and always for the first of each effect. */
static void sight_code(struct tracker *tracker, struct code_sighting_list *codes, uint8_t code,
                       bool is_new_effect)
{
    struct code_sighting *found = NULL;

    FOR_EACH (known, codes)
        found = known->code == code ? known : found;
    if (!found && (codes->count < MOST_CODES || is_new_effect))
        *(found = LIST_ADD(&tracker->arena, codes)) = (struct code_sighting){.code = code};
    if (found)
        sight(tracker, &found->seen);
}

/* PSNs wrap. */
static int64_t distance(uint32_t from, uint32_t to)
{
    return (int32_t)(to - from);
}

static bool covers(struct watermark mark, uint32_t psn)
{
    return mark.known && distance(psn, mark.psn) >= 0;
}

static void raise_to(struct watermark *mark, uint32_t psn)
{
    if (!covers(*mark, psn))
        *mark = (struct watermark){true, psn};
}

/* Frames that were merged from several queues are not quite in order. */
static uint64_t age_ns(const struct tracker *tracker, uint64_t time_ns)
{
    return tracker->now_ns > time_ns ? tracker->now_ns - time_ns : 0;
}

static bool is_acked(const struct context *context, const struct request *request)
{
    return request->acked || (!request->is_ping && covers(context->acked, request->psn));
}

/* Of one with no ACK: whether most of its sendings drew a NACK. */
static bool is_nacked(const struct request *request)
{
    return 2 * request->answers > request->sends;
}

static bool is_stuck(const struct tracker *tracker, const struct context *context,
                     const struct request *request)
{
    if (!request->resends || covers(context->cleared, request->psn))
        return false;
    if (is_acked(context, request))
        return request->resends_after_ack >= STUCK_RESENDS;
    const struct flow *flow = context->flow;

    /* A sender may be set to give up sooner. Its silence tells, if no ACK can have been missed. */
    if (age_ns(tracker, request->time_ns) > GIVEN_UP_NS)
        return request->resends >= STUCK_RESENDS || (flow->seen.acks && !tracker->capture.missed);
    /* Else it may only have been in flight, on a path that is busy and works. */
    if (is_nacked(request))
        return request->resends >= STUCK_RESENDS && !flow->seen.acks;
    return request->resends >=
           (flow->answer_frame > request->resent_frame ? SURELY_STUCK_RESENDS : STUCK_RESENDS);
}

/* One that was acknowledged tells most; then the smallest, since it may rule out an MTU. */
static void note_stuck(struct tracker *tracker, const struct context *context,
                       const struct request *request)
{
    struct capture_flow *flow = &context->flow->seen;
    struct stuck_request *kept = flow->stuck ?: ARENA_NEW(&tracker->arena, struct stuck_request);
    const bool acked = is_acked(context, request);
    const bool is_better = !kept->count                     ? true
                           : acked != (kept->ack_frame > 0) ? acked
                           : request->ip_bytes != kept->ip_bytes
                               ? request->ip_bytes < kept->ip_bytes
                               : request->first_frame < kept->first_frame;

    if (is_better)
        *kept =
            (struct stuck_request){kept->count,
                                   request->psn,
                                   request->ip_bytes,
                                   request->resends,
                                   request->first_frame,
                                   request->resent_frame,
                                   request->last_frame,
                                   acked ? request->ack_frame ?: context->flow->answer_frame : 0,
                                   .nacked = !acked && is_nacked(request)};
    kept->count++;
    flow->stuck = kept;
}

/* Nothing more will be learnt of it. */
static void retire(struct tracker *tracker, const struct context *context,
                   const struct request *request)
{
    struct flow *flow = context->flow;
    struct capture_flow *seen = &flow->seen;

    if (!request->sends || request->is_ping)
        return;
    const bool acked = is_acked(context, request);
    const bool cleared = covers(context->cleared, request->psn);

    seen->confirmed += cleared;
    if (acked) {
        seen->answered++;
        seen->largest_answered_bytes = MAX(seen->largest_answered_bytes, request->ip_bytes);
        seen->answers_every_length |=
            uet_reference_drops_length(seen->from.family, request->ip_bytes);
        flow->answered_frame = MAX(flow->answered_frame, request->first_frame);
    }
    if (is_stuck(tracker, context, request))
        note_stuck(tracker, context, request);
    else if (!acked && !cleared)
        seen->in_flight++;
}

static void free_window(struct tracker *tracker, struct context *context)
{
    if (context->window > FIRST_WINDOW) {
        tracker->window_bytes -= context->window * sizeof(struct request);
        free(context->requests);
    }
}

static void context_end(struct tracker *tracker, struct context *context)
{
    if (context->flow && context->flow->serial == context->flow_serial) {
        for (uint32_t i = 0; i < context->window; i++)
            retire(tracker, context, &context->requests[i]);
    }
    free_window(tracker, context);
}

static void context_begin(struct tracker *tracker, struct context *context, struct flow *flow,
                          uint32_t id)
{
    context_end(tracker, context);
    *context = (struct context){flow, flow->serial, id, .window = FIRST_WINDOW,
                                .requests = context->first_requests};
}

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 29;
}

static uint64_t mix_address(uint64_t hash, const struct ip_address *address)
{
    uint64_t words[2];

    memcpy(words, address->bytes, sizeof(words));
    return mix(hash, words[0] + words[1] * UINT64_C(0xc2b2ae3d27d4eb4f));
}

/* The bucket for a hash, and the first of its places. */
struct lookup {
    struct bucket *bucket;
    size_t first;
    uint32_t tag, now;
};

static struct lookup look_up(const struct tracker *tracker, struct bucket *buckets, uint64_t hash)
{
    const size_t index = (size_t)(hash >> (64 - BUCKET_BITS));

    return (struct lookup){&buckets[index], index * WAYS, (uint32_t)hash | 1,
                           (uint32_t)tracker->capture.frames};
}

/* The way that is free or was used longest ago, of those not in the set `kept`; or -1. */
static int oldest_way(struct lookup lookup, unsigned int kept)
{
    uint32_t longest = 0;
    int oldest = -1;

    for (int way = 0; way < WAYS; way++) {
        const uint32_t age = lookup.now - lookup.bucket->used[way];

        if (!lookup.bucket->tags[way])
            return way;
        if (!(kept >> way & 1) && age >= longest) {
            longest = age;
            oldest = way;
        }
    }
    return oldest;
}

static size_t use_way(struct lookup lookup, int way)
{
    lookup.bucket->tags[way] = lookup.tag;
    lookup.bucket->used[way] = lookup.now;
    return lookup.first + (size_t)way;
}

enum admission {
    IF_KNOWN,
    IF_THERE_IS_ROOM,
    BEFORE_THE_UNTROUBLED /* one of those gives way, and its first resend would bring it back */
};

/* Or NULL. */
static struct flow *find_flow(struct tracker *tracker, const struct ip_address *from,
                              const struct ip_address *to, enum admission admission)
{
    const struct lookup lookup =
        look_up(tracker, tracker->flow_buckets, mix_address(mix_address(0, from), to));
    struct flow *flows = &tracker->flows[lookup.first];
    unsigned int kept = 0;
    int way = 0;

    for (; way < WAYS; way++) {
        if (lookup.bucket->tags[way] == lookup.tag &&
            memcmp(&flows[way].seen.from, from, sizeof(*from)) == 0 &&
            memcmp(&flows[way].seen.to, to, sizeof(*to)) == 0)
            return &tracker->flows[use_way(lookup, way)];
    }
    if (admission == IF_KNOWN || (admission == IF_THERE_IS_ROOM && lookup.bucket->tags[WAYS - 1]))
        return NULL;
    while ((way = oldest_way(lookup, kept)) >= 0 && flow_has_trouble(&flows[way].seen))
        kept |= 1U << way;
    if (way < 0)
        return NULL;
    tracker->capture.unlisted += flows[way].seen.requests;
    flows[way] = (struct flow){.seen = {.from = *from, .to = *to}, .serial = ++tracker->serials};
    return &tracker->flows[use_way(lookup, way)];
}

static struct context *find_context(struct tracker *tracker, struct flow *flow, uint32_t id,
                                    bool adds)
{
    const struct lookup lookup =
        look_up(tracker, tracker->context_buckets, mix(0, flow->serial << 17 | id));
    struct context *contexts = &tracker->contexts[lookup.first];
    unsigned int kept = 0;
    int way = 0;

    for (; way < WAYS; way++) {
        if (lookup.bucket->tags[way] == lookup.tag && contexts[way].id == id &&
            contexts[way].flow_serial == flow->serial)
            return &tracker->contexts[use_way(lookup, way)];
    }
    if (!adds)
        return NULL;
    /* One with resends stays if it can, to show whether they were ever answered. */
    while ((way = oldest_way(lookup, kept)) >= 0 && contexts[way].has_resends)
        kept |= 1U << way;
    way = way < 0 ? oldest_way(lookup, 0) : way;
    context_begin(tracker, &contexts[way], flow, id);
    return &tracker->contexts[use_way(lookup, way)];
}

static struct request *place_of(const struct context *context, uint32_t psn)
{
    return &context->requests[psn & (context->window - 1)];
}

static struct request *find_request(const struct context *context, uint32_t psn)
{
    struct request *request = place_of(context, psn);

    return request->used && request->psn == psn ? request : NULL;
}

static bool widen(struct tracker *tracker, struct context *context)
{
    const uint32_t window = 2 * context->window;
    const size_t bytes = window * sizeof(struct request);

    if (window > LARGEST_WINDOW || tracker->window_bytes + bytes > MOST_WINDOW_BYTES)
        return false;
    struct request *requests = calloc(1, bytes);

    if (!requests)
        out_of_memory();
    for (uint32_t i = 0; i < context->window; i++) {
        if (context->requests[i].used)
            requests[context->requests[i].psn & (window - 1)] = context->requests[i];
    }
    free_window(tracker, context);
    tracker->window_bytes += bytes;
    context->requests = requests;
    context->window = window;
    return true;
}

/* Whether its sender may yet send it again. */
static bool is_open(const struct context *context, const struct request *request)
{
    if (!request->sends || covers(context->cleared, request->psn))
        return false;
    return !is_acked(context, request) || request->resends_after_ack;
}

/* Where the window cannot grow, a request that is being resent keeps its place. Or NULL. */
static struct request *add_request(struct tracker *tracker, struct context *context, uint32_t psn)
{
    while (is_open(context, place_of(context, psn)) &&
           llabs(distance(place_of(context, psn)->psn, psn)) < LARGEST_WINDOW &&
           widen(tracker, context))
        continue;
    struct request *request = place_of(context, psn);

    if (request->resends && is_open(context, request) &&
        age_ns(tracker, request->time_ns) < GIVEN_UP_NS)
        return NULL;
    retire(tracker, context, request);
    *request = (struct request){.psn = psn, .used = true};
    return request;
}

/* For a packet like the last one of this request, which may rightly come twice. */
static bool is_copy(const struct arrival *arrival, const struct request *request)
{
    const uint64_t gap_ns = age_ns(arrival->tracker, request->time_ns);
    const uint8_t copies = arrival->flow->copies[arrival->is_answer] ?: arrival->flow->copies[0];

    return gap_ns < SURE_COPY_NS || (request->copies < copies && gap_ns < LATEST_COPY_NS);
}

/* The copies of a request that was sent once, and of its answer, show how many there are of all. */
static void count_copy(const struct arrival *arrival, struct request *request)
{
    uint8_t *copies = &arrival->flow->copies[arrival->is_answer];

    arrival->tracker->capture.duplicates++;
    if (request && arrival->is_answer == (request->answer != 0))
        count_up(&request->copies);
    if (request && request->sends && !request->resends)
        *copies = (uint8_t)MAX(*copies, MAX(request->copies, 2));
}

/* An id is used again, with other PSNs or with the same. */
static bool starts_afresh(const struct arrival *arrival, const struct context *context,
                          uint32_t start_psn)
{
    const struct uet_header *header = &arrival->header;
    const struct watermark mark = context->acked.known ? context->acked : context->cleared;

    if (header->flags & PDS_SYN && context->has_start && context->start_psn != start_psn)
        return true;
    if (mark.known && llabs(distance(mark.psn, header->psn)) > 2LL * LARGEST_WINDOW)
        return true;
    return !(header->flags & PDS_RETRANSMIT) &&
           age_ns(arrival->tracker, context->time_ns) > GIVEN_UP_NS &&
           (covers(mark, header->psn) || find_request(context, header->psn));
}

static struct context *context_of_request(const struct arrival *arrival, bool is_ping)
{
    const struct uet_header *header = &arrival->header;
    const bool is_rudi = header->kind == PDS_IS_RUDI_REQUEST;
    const uint32_t id = is_rudi ? RUDI_CONTEXT : header->source_context;
    /* With SYN, the other context's field holds the distance from the first PSN. */
    const uint32_t start_psn = header->psn - (header->destination_context & 0xfffU);
    struct context *context = find_context(arrival->tracker, arrival->flow, id, true);

    if (starts_afresh(arrival, context, start_psn))
        context_begin(arrival->tracker, context, arrival->flow, id);
    if (header->flags & PDS_SYN) {
        context->has_start = true;
        context->start_psn = start_psn;
    }
    if (header->clear_offset < 0 && !is_ping)
        raise_to(&context->cleared, header->psn - (uint32_t)-header->clear_offset);
    /* What is sent again has not been cleared, whatever another request has said. */
    if (header->flags & PDS_RETRANSMIT && covers(context->cleared, header->psn))
        context->cleared.psn = header->psn - 1;
    context->time_ns = arrival->tracker->now_ns;
    context->has_requests = true;
    return context;
}

/* A first sending is never repeated without the flag. */
static bool repeats_request(const struct arrival *arrival, const struct context *context,
                            const struct request *request, bool is_ping)
{
    if (arrival->header.flags & PDS_RETRANSMIT)
        return request && request->resends && !request->answer && is_copy(arrival, request);
    return request ? request->sends > request->resends
                   : !is_ping && covers(context->acked, arrival->header.psn);
}

/* These return false for a duplicate. */
static bool take_request(const struct arrival *arrival)
{
    struct tracker *tracker = arrival->tracker;
    const struct uet_header *header = &arrival->header;
    struct capture_flow *flow = &arrival->flow->seen;
    const bool is_resend = header->flags & PDS_RETRANSMIT;
    /* uet_ping's: a no-op for a context that cannot exist. It is never sent again. */
    const bool is_ping = header->kind == PDS_IS_REQUEST && !(header->flags & PDS_SYN) &&
                         !is_resend && !header->destination_context && !header->ses.opcode;
    struct context *context = context_of_request(arrival, is_ping);
    struct request *request = find_request(context, header->psn);

    if (repeats_request(arrival, context, request, is_ping)) {
        count_copy(arrival, request);
        return false;
    }
    request = request ?: add_request(tracker, context, header->psn);
    if (is_resend) {
        const bool acked =
            request ? is_acked(context, request) : covers(context->acked, header->psn);

        sight(tracker, &flow->resends);
        flow->requests += request && !request->sends && !acked; /* the first was lost before here */
        flow->resends_after_ack += acked;
        context->has_resends = true;
        if (request) {
            count_up(&request->resends);
            request->resends_after_ack =
                (uint8_t)MIN(request->resends_after_ack + acked, UINT8_MAX);
            request->resent_frame = request->resent_frame ?: tracker->capture.frames;
        }
    } else {
        *(is_ping ? &flow->pings : &flow->requests) += 1;
    }
    if (header->has_ses && !is_ping && header->next == SES_STANDARD_REQUEST)
        flow->job = header->ses.job;
    if (!request)
        return true;
    count_up(&request->sends);
    request->ip_bytes =
        (uint16_t)MIN(MAX(request->ip_bytes, arrival->packet->ip_bytes), UINT16_MAX);
    request->is_ping = is_ping;
    request->answer = 0;
    request->copies = 1;
    request->time_ns = tracker->now_ns;
    request->first_frame = request->first_frame ?: tracker->capture.frames;
    request->last_frame = tracker->capture.frames;
    return true;
}

static struct context *context_of_answer(const struct arrival *arrival)
{
    const struct uet_header *header = &arrival->header;
    struct tracker *tracker = arrival->tracker;

    if (header->kind == PDS_IS_RUDI_RESPONSE ||
        (header->kind == PDS_IS_NACK && header->flags & PDS_NACK_OF_RUDI))
        return find_context(tracker, arrival->flow, RUDI_CONTEXT, true);
    struct context *context =
        find_context(tracker, arrival->flow, header->destination_context, false);

    if (context && context->has_requests)
        return context;
    /* The reference's stop-and-go layer echoes the two fields, where others swap them. */
    struct context *echoed = find_context(tracker, arrival->flow, header->source_context, false);

    if (echoed && echoed->has_requests && find_request(echoed, header->psn))
        return echoed;
    return context ?: find_context(tracker, arrival->flow, header->destination_context, true);
}

static void time_round_trip(const struct arrival *arrival, const struct request *request)
{
    struct round_trips *trips = &arrival->flow->seen.round_trips;
    const uint64_t trip_ns = age_ns(arrival->tracker, request->time_ns);
    const double trip_us = (double)trip_ns * 1e-3;

    /* No one can tell which sending a resent request's ACK is for. */
    if (request->sends != 1 || request->resends || request->answers || trip_ns > 3600 * NS_PER_S)
        return;
    histogram_add(&arrival->tracker->round_trips_ns, trip_ns);
    trips->min_us = trips->count++ ? MIN(trips->min_us, trip_us) : trip_us;
    trips->max_us = MAX(trips->max_us, trip_us);
    trips->mean_us += trip_us; /* the sum, until the end */
}

static void take_ack(const struct arrival *arrival, struct context *context,
                     struct request *request)
{
    struct tracker *tracker = arrival->tracker;
    const struct uet_header *header = &arrival->header;
    struct capture_flow *flow = &arrival->flow->seen;

    flow->acks++;
    flow->ack_dscp = arrival->packet->traffic_class >> 2;
    if (header->has_ses && header->ses.code > SES_CODE_OK)
        sight_code(tracker, &flow->ses_errors, header->ses.code,
                   header->ses.code == SES_CODE_BAD_JOB);
    if (request) {
        flow->needless_resends += request->acked && request->answer && request->resends &&
                                  request->answers < request->sends;
        request->acked = true;
        request->ack_frame = request->ack_frame ?: tracker->capture.frames;
    }
    if (header->kind != PDS_IS_ACK)
        return;
    if (context->acked.known &&
        llabs(distance(context->acked.psn, header->cumulative_psn)) > 2LL * LARGEST_WINDOW)
        context->acked.known = false;
    raise_to(&context->acked, header->cumulative_psn);

    const int64_t covered = MAX(distance(header->sack_psn, context->acked.psn) + 1, 0);

    for (uint64_t bits = covered < 64 ? header->sack_bits >> covered << covered : 0; bits;
         bits &= bits - 1) {
        request = find_request(context, header->sack_psn + (uint32_t)__builtin_ctzll(bits));
        if (request)
            request->acked = true;
    }
}

/* The capture may have begun between a ping and its answer, or hold one direction only. */
static bool answers_ping(const struct uet_header *header, const struct request *request)
{
    if (request && request->sends)
        return request->is_ping;
    return header->kind == PDS_IS_NACK
               ? header->nack_code == UET_NACK_UNKNOWN_CONTEXT && !header->source_context
               : header->ses.code == SES_CODE_BAD_JOB && !header->destination_context;
}

static void take_nack(const struct arrival *arrival)
{
    struct code_sighting_list *nacks = &arrival->flow->seen.nacks;
    const uint8_t code = arrival->header.nack_code;
    bool is_new_effect = true;

    FOR_EACH (known, nacks)
        is_new_effect &= uet_nack_effect(known->code) != uet_nack_effect(code);
    sight_code(arrival->tracker, nacks, code, is_new_effect);
}

static bool take_answer(const struct arrival *arrival)
{
    struct tracker *tracker = arrival->tracker;
    const struct uet_header *header = &arrival->header;
    struct context *context = context_of_answer(arrival);
    struct request *request = find_request(context, header->psn);
    const uint16_t answer = (uint16_t)(header->kind == PDS_IS_NACK ? 0x100 | header->nack_code
                                                                   : 0x200 | header->ses.code);

    if (request && request->answer == answer &&
        (request->answers >= request->sends || is_copy(arrival, request))) {
        count_copy(arrival, request);
        return false;
    }
    /* An answer with no SES header is to a control packet. */
    tracker->capture.missed += !request && header->has_ses && context->has_requests &&
                               context->acked.known && !covers(context->acked, header->psn);
    if (request)
        time_round_trip(arrival, request);
    else if (!is_open(context, place_of(context, header->psn)))
        request = add_request(tracker, context, header->psn);
    arrival->flow->answer_frame = tracker->capture.frames;
    arrival->flow->seen.ecn_echoes += (header->flags & PDS_ECN_ECHO) != 0;
    if (answers_ping(header, request)) {
        arrival->flow->seen.pings_answered++;
        if (request)
            request->acked = true;
    } else if (header->kind == PDS_IS_NACK) {
        take_nack(arrival);
    } else {
        take_ack(arrival, context, request);
    }
    if (request) {
        count_up(&request->answers);
        request->answer = answer;
        request->copies = 1;
        request->time_ns = tracker->now_ns;
    }
    return true;
}

/* The ACK of a close covers every PSN, and also those that never arrived. */
static bool take_control(const struct arrival *arrival)
{
    const uint32_t id = arrival->header.source_context;
    struct context *context = find_context(arrival->tracker, arrival->flow, id, false);

    arrival->tracker->capture.control++;
    if (context && arrival->header.next == CONTROL_CLOSE)
        context_begin(arrival->tracker, context, arrival->flow, id);
    return true;
}

/* An error from the path says more than the usual one from the host; a larger packet, likewise. */
static void take_icmp(struct tracker *tracker, const struct uet_packet *packet)
{
    struct flow *flow = find_flow(tracker, &packet->source, &packet->destination, IF_KNOWN);

    if (flow &&
        (packet->icmp.news != ICMP_SAYS_ARRIVED || packet->icmp.ip_bytes >= flow->icmp.ip_bytes)) {
        flow->icmp = packet->icmp;
        flow->icmp.frame = tracker->capture.frames;
    }
}

enum integrity {
    INTACT,
    UNCHECKED,
    TRIMMED,
    CHANGED
};

/* A switch that trims a packet also gives it another DSCP, whose value is the operator's choice. */
static enum integrity integrity_of(const struct arrival *arrival, uint32_t pds_at)
{
    const struct uet_packet *packet = arrival->packet;
    const struct uet_header *header = &arrival->header;
    const struct capture_flow *flow = &arrival->flow->seen;
    const bool is_request = header->kind == PDS_IS_REQUEST;
    const uint32_t crc_at = packet->payload_bytes - UET_CRC_BYTES;

    if (packet->was_shortened || (is_request && header->next == SES_STANDARD_REQUEST &&
                                  packet->payload_bytes < pds_at + 12 + UET_SES_REQUEST_BYTES))
        return TRIMMED;
    if (packet->captured_bytes < packet->payload_bytes)
        return UNCHECKED;
    if (uet_crc(&packet->source, &packet->destination, packet->payload, crc_at) ==
        load_be32(packet->payload + crc_at))
        return INTACT;
    return is_request && arrival->flow->has_good_crc[0] &&
                   packet->traffic_class >> 2 != flow->request_dscp
               ? TRIMMED
               : CHANGED;
}

static void take_packet(struct arrival *arrival, uint32_t pds_at)
{
    const bool is_answer = arrival->is_answer;
    struct tracker *tracker = arrival->tracker;
    const struct uet_packet *packet = arrival->packet;
    struct capture_flow *flow = &arrival->flow->seen;
    const enum integrity integrity = integrity_of(arrival, pds_at);
    const bool is_control = arrival->header.kind == PDS_IS_CONTROL;
    /* Where no CRC is right, the stack has none or another, and the headers are still its own. */
    const bool is_garbled = integrity == CHANGED && arrival->flow->has_good_crc[is_answer];

    if (!is_garbled && !(is_answer    ? take_answer(arrival)
                         : is_control ? take_control(arrival)
                                      : take_request(arrival)))
        return;
    flow->over_udp = packet->over_udp;
    flow->ecn_marks += IPTOS_ECN(packet->traffic_class) == IPTOS_ECN_CE;
    flow->good_crcs += integrity == INTACT;
    flow->other_crcs += integrity == CHANGED && !is_garbled;
    arrival->flow->has_good_crc[is_answer] |= integrity == INTACT;
    tracker->capture.cut_before_crc += integrity == UNCHECKED;
    if (integrity == TRIMMED || is_garbled)
        sight(tracker, integrity == TRIMMED ? &flow->trimmed : &flow->bad_crcs);
    if (integrity != TRIMMED && !is_garbled && !is_answer && !is_control)
        flow->request_dscp = packet->traffic_class >> 2;
}

/* Protocol 253 is for any experiment. In UET's, two zero bytes follow the entropy. */
static bool is_foreign(const struct uet_packet *packet)
{
    return packet->is_fragment ||
           (!packet->over_udp && packet->captured_bytes >= UET_ENTROPY_BYTES &&
            load_be16(packet->payload + 2));
}

void tracker_add(struct tracker *tracker, const struct uet_packet *packet, uint64_t time_ns)
{
    struct capture *capture = &tracker->capture;

    tracker->first_ns = capture->frames++ ? MIN(tracker->first_ns, time_ns) : time_ns;
    tracker->last_ns = MAX(tracker->last_ns, time_ns);
    tracker->now_ns = time_ns;
    if (!packet)
        return;
    if (packet->icmp.news) {
        take_icmp(tracker, packet);
        return;
    }
    struct arrival arrival;
    const uint32_t pds_at =
        MIN(packet->over_udp ? UDP_BYTES : UET_ENTROPY_BYTES, packet->captured_bytes);
    const uint32_t bytes = packet->captured_bytes - pds_at;
    const bool parsed = uet_header_parse(packet->payload + pds_at, bytes, &arrival.header);
    const enum pds_kind kind = arrival.header.kind;
    const bool is_answer =
        kind == PDS_IS_ACK || kind == PDS_IS_NACK || kind == PDS_IS_RUDI_RESPONSE;
    const bool is_cut = packet->captured_bytes < packet->payload_bytes;

    capture->packets++;
    if (is_foreign(packet) || (!parsed && (!is_cut || (bytes >= 2 && kind == PDS_IS_UNKNOWN)))) {
        capture->not_understood++;
        return;
    }
    /* An ACK's SES header is where an error would be. */
    capture->cut_in_headers +=
        !parsed || (is_cut && kind == PDS_IS_ACK && arrival.header.next && !arrival.header.has_ses);
    capture->encrypted += kind == PDS_IS_ENCRYPTED;
    capture->datagrams += parsed && kind == PDS_IS_DATAGRAM;
    if (!parsed || kind == PDS_IS_ENCRYPTED || kind == PDS_IS_DATAGRAM)
        return;
    const bool tells_of_trouble = is_answer
                                      ? kind == PDS_IS_NACK || arrival.header.ses.code > SES_CODE_OK
                                      : arrival.header.flags & PDS_RETRANSMIT;

    arrival.tracker = tracker;
    arrival.packet = packet;
    arrival.is_answer = is_answer;
    arrival.flow = find_flow(tracker, is_answer ? &packet->destination : &packet->source,
                             is_answer ? &packet->source : &packet->destination,
                             tells_of_trouble ? BEFORE_THE_UNTROUBLED : IF_THERE_IS_ROOM);
    if (arrival.flow)
        take_packet(&arrival, pds_at);
    else if (tells_of_trouble)
        capture->unjudged++;
    else
        capture->unlisted += !is_answer && kind != PDS_IS_CONTROL;
}

/* Its tables are large, and cost memory only where they are used. */
struct tracker *tracker_new(void)
{
    struct tracker *tracker = calloc(1, sizeof(*tracker));

    if (!tracker)
        out_of_memory();
    histogram_reset(&tracker->round_trips_ns);
    return tracker;
}

static void keep_frames(struct arena *arena, struct sighting *sighting)
{
    const struct frame_list frames = sighting->frames;

    sighting->frames = (struct frame_list){0};
    FOR_EACH (frame, &frames)
        *LIST_ADD(arena, &sighting->frames) = *frame;
}

static void keep_codes(struct arena *arena, struct code_sighting_list *codes)
{
    const struct code_sighting_list own = *codes;

    *codes = (struct code_sighting_list){0};
    FOR_EACH (code, &own) {
        keep_frames(arena, &code->seen);
        *LIST_ADD(arena, codes) = *code;
    }
}

/* A copy that needs nothing of the tracker's. */
static struct capture_flow keep_flow(struct arena *arena, const struct flow *flow)
{
    struct capture_flow kept = flow->seen;

    keep_frames(arena, &kept.resends);
    keep_frames(arena, &kept.trimmed);
    keep_frames(arena, &kept.bad_crcs);
    keep_codes(arena, &kept.nacks);
    keep_codes(arena, &kept.ses_errors);
    kept.round_trips.mean_us /= (double)MAX(kept.round_trips.count, 1);
    if (!kept.stuck)
        return kept;
    struct stuck_request *stuck = kept.stuck = arena_copy(arena, kept.stuck, sizeof(*stuck));

    stuck->later_one_answered = flow->answered_frame > stuck->first_frame;
    stuck->peer_went_on = flow->answer_frame > stuck->resent_frame;
    if (flow->icmp.frame > stuck->first_frame)
        stuck->icmp = flow->icmp;
    return kept;
}

static int compare_flows(const void *a, const void *b)
{
    return flow_compare_trouble(&(*(struct flow *const *)a)->seen,
                                &(*(struct flow *const *)b)->seen);
}

struct capture tracker_finish(struct tracker *tracker, struct arena *arena, struct flow_room *room)
{
    const struct latency_us round_trip_us =
        histogram_latency(&tracker->round_trips_ns, METRIC_ROUND_TRIP);
    struct capture capture = tracker->capture;
    struct flow **flows =
        ARENA_ARRAY(&tracker->arena, struct flow *, MIN(tracker->serials, PLACES));
    size_t count = 0;

    for (size_t i = 0; i < PLACES; i++) {
        if (tracker->context_buckets[i / WAYS].tags[i % WAYS])
            context_end(tracker, &tracker->contexts[i]);
        if (tracker->flow_buckets[i / WAYS].tags[i % WAYS])
            flows[count++] = &tracker->flows[i];
    }
    qsort(flows, count, sizeof(struct flow *), compare_flows);
    for (size_t i = 0; i < count; i++) {
        const struct capture_flow *flow = &flows[i]->seen;
        size_t *left = flow_has_trouble(flow) ? &room->troubled : &room->others;

        if (*left > 0) {
            --*left;
            *LIST_ADD(arena, &capture.flows) = keep_flow(arena, flows[i]);
        } else if (flow_has_trouble(flow)) {
            capture.unjudged += flow->requests + flow->resends.count + flow->acks;
        } else {
            capture.unlisted += flow->requests;
        }
    }
    capture.seconds = (double)(tracker->last_ns - tracker->first_ns) / (double)NS_PER_S;
    capture.round_trip_p50_us = round_trip_us.p50;
    capture.round_trip_p99_us = round_trip_us.p99;
    arena_free(&tracker->arena);
    free(tracker);
    return capture;
}
