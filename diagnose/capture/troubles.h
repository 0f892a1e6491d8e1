/* What the packets between two addresses show to be wrong. */
#ifndef DIAGNOSE_CAPTURE_TROUBLES_H
#define DIAGNOSE_CAPTURE_TROUBLES_H

#include "diagnose/capture/talks.h"

#define LEAST_MTU_BYTES 576 /* no path carries less */

/* Up to TROUBLE_UNANSWERED, these are why a request is stuck: the one that tells most first. */
enum trouble_kind {
    TROUBLE_ACKS_FILTERED,
    TROUBLE_ACKS_LOST,
    TROUBLE_TOO_BIG,
    TROUBLE_PROHIBITED,
    TROUBLE_NO_ROUTE,
    TROUBLE_SIZE_RULE,
    TROUBLE_FILTERED,
    TROUBLE_UNHEARD,
    TROUBLE_VANISHED,
    TROUBLE_UNANSWERED,

    TROUBLE_WRONG_JOB,
    TROUBLE_REFUSED,
    TROUBLE_CHANGED,
    TROUBLE_LOSS,
    TROUBLE_LIGHT_LOSS,
    TROUBLE_TRIMMED,
    TROUBLE_PUT_OFF,
    TROUBLE_LATE_ACKS,
    TROUBLE_KIND_COUNT
};

struct trouble {
    enum trouble_kind kind;
    const struct way *way;
    uint64_t count; /* of the packets that show it, in both directions */
};

struct trouble_list LIST_OF(struct trouble);

static inline bool trouble_is_stuck(enum trouble_kind kind)
{
    return kind <= TROUBLE_UNANSWERED;
}

/* At most one of each kind, and one reason for all that is stuck. */
struct trouble_list troubles_of(struct arena *arena, const struct talk *talk);

/* The kind of trouble that a NACK or an SES error is; TROUBLE_KIND_COUNT for none. */
enum trouble_kind trouble_of_nack(uint8_t code);
enum trouble_kind trouble_of_ses_error(uint8_t code);

/* Whether the reference stack would drop the stuck request for its length. */
bool stuck_fits_size_rule(const struct capture_flow *flow);

/* Whether what -t saw of a failed test's packets says why it failed. */
bool packets_explain(struct arena *arena, const struct cell *cell);

#endif
