/* The open requests of one context, and what becomes of each. */
#include "core/model/capture/state.h"

#include <stdlib.h>
#include <sys/param.h>

#define MOST_WINDOW_BYTES (12U << 20) /* of all contexts together */

/* Under 10% loss each way, one request in 150 needs three. The reference gives up after five. */
#define STUCK_RESENDS 3
#define SURELY_STUCK_RESENDS 5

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

void context_end(struct tracker *tracker, struct context *context)
{
    if (context->flow && context->flow->serial == context->flow_serial) {
        for (uint32_t i = 0; i < context->window; i++)
            retire(tracker, context, &context->requests[i]);
    }
    free_window(tracker, context);
}

void context_begin(struct tracker *tracker, struct context *context, struct flow *flow, uint32_t id)
{
    context_end(tracker, context);
    *context = (struct context){flow, flow->serial, id, .window = FIRST_WINDOW,
                                .requests = context->first_requests};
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

/* Where the window cannot grow, a request that is being resent keeps its place. Or NULL. */
struct request *add_request(struct tracker *tracker, struct context *context, uint32_t psn)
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
