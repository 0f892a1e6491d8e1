/* What a tracker knows, for its parts to share. */
#ifndef CORE_MODEL_CAPTURE_STATE_H
#define CORE_MODEL_CAPTURE_STATE_H

#include "core/base/clock.h"
#include "core/model/capture/tracker.h"
#include "core/model/histogram.h"
#include "core/model/uet_wire.h"

#define WAYS 8
#define BUCKET_BITS 11
#define PLACES (WAYS << BUCKET_BITS) /* for flows, and as many for contexts */
#define FIRST_WINDOW 4U
#define LARGEST_WINDOW 32768U /* as far as a PSN offset reaches */
#define GIVEN_UP_NS NS_PER_S  /* no sender waits so long to resend */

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

static inline void sight(struct tracker *tracker, struct sighting *sighting)
{
    if (sighting->count++ < MOST_FRAMES_KEPT)
        *LIST_ADD(&tracker->arena, &sighting->frames) = tracker->capture.frames;
}

/* PSNs wrap. */
static inline int64_t distance(uint32_t from, uint32_t to)
{
    return (int32_t)(to - from);
}

static inline bool covers(struct watermark mark, uint32_t psn)
{
    return mark.known && distance(psn, mark.psn) >= 0;
}

static inline void raise_to(struct watermark *mark, uint32_t psn)
{
    if (!covers(*mark, psn))
        *mark = (struct watermark){true, psn};
}

/* Frames that were merged from several queues are not quite in order. */
static inline uint64_t age_ns(const struct tracker *tracker, uint64_t time_ns)
{
    return tracker->now_ns > time_ns ? tracker->now_ns - time_ns : 0;
}

static inline bool is_acked(const struct context *context, const struct request *request)
{
    return request->acked || (!request->is_ping && covers(context->acked, request->psn));
}

static inline struct request *place_of(const struct context *context, uint32_t psn)
{
    return &context->requests[psn & (context->window - 1)];
}

static inline struct request *find_request(const struct context *context, uint32_t psn)
{
    struct request *request = place_of(context, psn);

    return request->used && request->psn == psn ? request : NULL;
}

/* Whether its sender may yet send it again. */
static inline bool is_open(const struct context *context, const struct request *request)
{
    if (!request->sends || covers(context->cleared, request->psn))
        return false;
    return !is_acked(context, request) || request->resends_after_ack;
}

/* window.c. Ending a context, or beginning it anew, adds what became of its requests to its flow.
 */
void context_begin(struct tracker *tracker, struct context *context, struct flow *flow,
                   uint32_t id);
void context_end(struct tracker *tracker, struct context *context);
struct request *add_request(struct tracker *tracker, struct context *context, uint32_t psn);

enum admission {
    IF_KNOWN,
    IF_THERE_IS_ROOM,
    BEFORE_THE_UNTROUBLED /* one of those gives way, and its first resend would bring it back */
};

/* tables.c. They give NULL for one that is not known, and that is not added. */
struct flow *find_flow(struct tracker *tracker, const struct ip_address *from,
                       const struct ip_address *to, enum admission admission);
struct context *find_context(struct tracker *tracker, struct flow *flow, uint32_t id, bool adds);

/* delivery.c. They return false for a duplicate. */
bool take_request(const struct arrival *arrival);
bool take_answer(const struct arrival *arrival);
bool take_control(const struct arrival *arrival);

#endif
