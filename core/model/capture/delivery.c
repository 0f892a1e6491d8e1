/* Matches answers to requests, and tells a resend from a copy that the capture made. */
#include "core/model/capture/state.h"

#include <stdlib.h>
#include <sys/param.h>

#define MOST_CODES 8          /* different ones in a flow */
#define RUDI_CONTEXT 0x10000U /* beyond the ids; RUDI has no context, and no order */
#define CONTROL_CLOSE 4

/* A packet that passes two of the captured interfaces, or both sides of a mirror, is seen twice. */
#define SURE_COPY_NS (2 * NS_PER_US)
#define LATEST_COPY_NS NS_PER_MS

static void count_up(uint8_t *count)
{
    *count = (uint8_t)MIN(*count + 1, UINT8_MAX);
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

bool take_request(const struct arrival *arrival)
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

bool take_answer(const struct arrival *arrival)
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
bool take_control(const struct arrival *arrival)
{
    const uint32_t id = arrival->header.source_context;
    struct context *context = find_context(arrival->tracker, arrival->flow, id, false);

    arrival->tracker->capture.control++;
    if (context && arrival->header.next == CONTROL_CLOSE)
        context_begin(arrival->tracker, context, arrival->flow, id);
    return true;
}
