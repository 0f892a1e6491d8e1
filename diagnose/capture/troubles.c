#include "diagnose/capture/troubles.h"

#include "core/model/search.h"
#include "core/model/uet_wire.h"

#include <sys/param.h>

#define LEAST_LOST 3
#define REQUESTS_PER_LOSS 1000

enum trouble_kind trouble_of_nack(uint8_t code)
{
    static const enum trouble_kind kinds[] = {
        [NACK_UNKNOWN] = TROUBLE_PUT_OFF,     [NACK_TRIMMED] = TROUBLE_TRIMMED,
        [NACK_RESOURCE] = TROUBLE_PUT_OFF,    [NACK_LOST] = TROUBLE_LOSS,
        [NACK_HARMLESS] = TROUBLE_KIND_COUNT, [NACK_FATAL] = TROUBLE_REFUSED};

    return kinds[uet_nack_effect(code)];
}

/* A receiver that is not ready yet answers with one of the first four errors. */
enum trouble_kind trouble_of_ses_error(uint8_t code)
{
    return code == SES_CODE_BAD_JOB    ? TROUBLE_WRONG_JOB
           : code <= SES_CODE_NO_MATCH ? TROUBLE_PUT_OFF
                                       : TROUBLE_REFUSED;
}

static uint64_t count_codes(const struct capture_flow *flow, enum trouble_kind kind)
{
    uint64_t count = 0;

    FOR_EACH (nack, &flow->nacks)
        count += trouble_of_nack(nack->code) == kind ? nack->seen.count : 0;
    FOR_EACH (error, &flow->ses_errors)
        count += trouble_of_ses_error(error->code) == kind ? error->seen.count : 0;
    return count;
}

static uint64_t less(uint64_t count, uint64_t part)
{
    return count - MIN(count, part);
}

/* The resends for which nothing but a loss accounts. */
static uint64_t count_losses(const struct capture_flow *flow)
{
    uint64_t explained = flow->needless_resends;

    FOR_EACH (nack, &flow->nacks) {
        if (trouble_of_nack(nack->code) != TROUBLE_LOSS && nack->code != UET_NACK_STILL_IN_PROGRESS)
            explained += nack->seen.count;
    }
    return less(flow->resends.count, explained);
}

static uint64_t count_of(const struct capture_flow *flow, enum trouble_kind kind)
{
    switch (kind) {
    case TROUBLE_CHANGED: /* a trimmed packet has lost its CRC */
        return less(flow->bad_crcs.count,
                    less(count_codes(flow, TROUBLE_TRIMMED), flow->trimmed.count));
    case TROUBLE_REFUSED: /* or put off until its sender gave up */
        return count_codes(flow, kind) + (flow->stuck && flow->stuck->nacked);
    case TROUBLE_LOSS:
        return count_losses(flow);
    case TROUBLE_TRIMMED:
        return MAX(flow->trimmed.count, count_codes(flow, kind));
    case TROUBLE_LATE_ACKS:
        return flow->needless_resends;
    default:
        return count_codes(flow, kind);
    }
}

bool stuck_fits_size_rule(const struct capture_flow *flow)
{
    return !flow->over_udp && !flow->answers_every_length &&
           uet_reference_drops_length(flow->from.family, flow->stuck->ip_bytes);
}

static bool is_acknowledged(const struct capture_flow *flow)
{
    return flow && flow->stuck && flow->stuck->ack_frame;
}

/* Of a way whose request is stuck: whether that one is known to get to the host. */
static bool gets_there(const struct way *way)
{
    const struct stuck_request *stuck = way->flow->stuck;

    return (way->arrived && way->arrived->stuck &&
            way->arrived->stuck->ip_bytes >= stuck->ip_bytes) ||
           (stuck->icmp.news == ICMP_SAYS_ARRIVED && stuck->icmp.ip_bytes >= stuck->ip_bytes);
}

/* Where the peer's requests show that ACKs are lost, those that it sends are lost too. */
static bool loses_acks(const struct way *way)
{
    return is_acknowledged(way->flow) || is_acknowledged(way->arrived) ||
           (gets_there(way) && !way->flow->acks && is_acknowledged(way->back->flow));
}

/* Only ACKs are dropped if none ever came back, while requests pass in their direction. */
static bool only_acks_are_lost(const struct way *way)
{
    const struct way *back = way->back;

    if (way->flow->confirmed)
        return false;
    return way->arrived /* the programs have met by TCP */ || back->flow->answered ||
           (back->flow->stuck && gets_there(back));
}

/* Smaller packets pass while it does not, and none of its size ever has. */
static bool is_too_big(const struct way *way)
{
    const struct capture_flow *flow = way->flow;
    const struct stuck_request *stuck = flow->stuck;

    return stuck->ip_bytes > MAX(LEAST_MTU_BYTES, flow->largest_answered_bytes) &&
           !gets_there(way) && !(stuck_fits_size_rule(flow) && !way->arrived) &&
           (stuck->later_one_answered || stuck->peer_went_on ||
            stuck->icmp.news == ICMP_SAYS_ARRIVED);
}

static enum trouble_kind why_stuck(const struct way *way)
{
    const struct capture_flow *flow = way->flow;
    const struct stuck_request *stuck = flow->stuck;
    const struct capture_flow *arrived = way->arrived;

    if (loses_acks(way))
        return only_acks_are_lost(way) ? TROUBLE_ACKS_FILTERED : TROUBLE_ACKS_LOST;
    if (stuck->icmp.news == ICMP_SAYS_PROHIBITED || stuck->icmp.news == ICMP_SAYS_NO_ROUTE)
        return stuck->icmp.news == ICMP_SAYS_PROHIBITED ? TROUBLE_PROHIBITED : TROUBLE_NO_ROUTE;
    if (stuck->icmp.news == ICMP_SAYS_TOO_BIG || is_too_big(way))
        return TROUBLE_TOO_BIG;
    if (stuck_fits_size_rule(flow) &&
        (gets_there(way) || (!arrived && stuck->ip_bytes < flow->largest_answered_bytes &&
                             (stuck->later_one_answered || stuck->peer_went_on))))
        return TROUBLE_SIZE_RULE;
    if (gets_there(way))
        return TROUBLE_UNHEARD;
    if (!arrived)
        return TROUBLE_UNANSWERED;
    return !arrived->requests && !arrived->resends.count && !flow->acks &&
                   stuck->ip_bytes <= LEAST_MTU_BYTES
               ? TROUBLE_FILTERED
               : TROUBLE_VANISHED;
}

/* One that drew NACKs was heard, and its codes tell the rest. */
static bool is_silently_stuck(const struct capture_flow *flow)
{
    return flow->stuck && !flow->stuck->nacked;
}

/* Of two that are stuck for one reason, the first. */
static void add_stuck(struct arena *arena, const struct talk *talk, struct trouble_list *troubles)
{
    struct trouble best = {.kind = TROUBLE_KIND_COUNT};

    FOR_EACH_IN_ARRAY (way, talk->ways) {
        if (!is_silently_stuck(way->flow))
            continue;
        const enum trouble_kind kind = why_stuck(way);

        if (!best.way || kind < best.kind ||
            (kind == best.kind && !way->arrived &&
             way->flow->stuck->first_frame < best.way->flow->stuck->first_frame))
            best = (struct trouble){kind, way, best.count};
        best.count += way->flow->resends.count;
    }
    if (best.way)
        *LIST_ADD(arena, troubles) = best;
}

struct trouble_list troubles_of(struct arena *arena, const struct talk *talk)
{
    const struct capture_flow *out = talk->ways[0].flow;
    const struct capture_flow *back = talk->ways[1].flow;
    struct trouble_list troubles = {0};

    add_stuck(arena, talk, &troubles);
    const bool is_stuck = troubles.count > 0;

    for (enum trouble_kind kind = TROUBLE_UNANSWERED + 1; kind < TROUBLE_KIND_COUNT; kind++) {
        const uint64_t counts[] = {count_of(out, kind), count_of(back, kind)};
        struct trouble trouble = {kind, &talk->ways[counts[1] > counts[0]], counts[0] + counts[1]};

        if (!trouble.count || (is_stuck && kind == TROUBLE_LOSS))
            continue;
        if (kind == TROUBLE_LOSS &&
            (trouble.count < LEAST_LOST ||
             trouble.count < (out->requests + back->requests) / REQUESTS_PER_LOSS))
            trouble.kind = TROUBLE_LIGHT_LOSS;
        *LIST_ADD(arena, &troubles) = trouble;
    }
    return troubles;
}

/* What a program's own log proves comes first; and a loss that was mended fails no test. */
bool packets_explain(struct arena *arena, const struct cell *cell)
{
    const struct talk *talk = talk_of_cell(arena, cell);
    const struct trouble_list troubles = talk ? troubles_of(arena, talk) : (struct trouble_list){0};

    return troubles.count > 0 && troubles.items->kind <= TROUBLE_REFUSED &&
           cell->error->cause == CAUSE_NONE;
}
