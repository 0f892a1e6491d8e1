/* What the diagnosis knows about each cause. The rows are in core/model/cause_table.h. */
#ifndef DIAGNOSE_CAUSES_H
#define DIAGNOSE_CAUSES_H

#include "checks/check.h"

#define AT(stage) (1U << (stage))
#define BEFORE_TRAFFIC (AT(STAGE_PLAN) | AT(STAGE_OPEN) | AT(STAGE_PREPARE))
#define IN_TRAFFIC (AT(STAGE_CONNECT) | AT(STAGE_RUN))
#define ANY_STAGE (BEFORE_TRAFFIC | IN_TRAFFIC | AT(STAGE_AGENT))

enum cause_trait {
    IS_ADVICE = 1 << 0,        /* its result is INFO, where others' is FAIL */
    IS_FATAL = 1 << 1,         /* traffic cannot pass, so its waiver covers what it `stops` */
    IS_HOST_WIDE = 1 << 2,     /* its subject is software, which serves all of the host's ports */
    IS_CATCH_ALL = 1 << 3,     /* two symptoms of it need not be one fault */
    IS_DEMANDED = 1 << 4,      /* the user asked for this test, so only its own waiver lifts it */
    IS_UNWAIVABLE = 1 << 5,    /* it ended the run: a waiver would pass hosts that went unjudged */
    SUMS_UP_HOST = 1 << 6,     /* said of a whole host, it may still follow from one port */
    KEEPS_TO_SUBJECT = 1 << 7, /* it follows only from a fault with the very same subject */
};

struct cause_info {
    unsigned int traits;
    unsigned int stops; /* the stages at which it can make traffic fail, whatever the error */
    const enum cause *explains; /* what else may follow from it; ends with CAUSE_NONE */
    struct explanation words;   /* for --explain */
    const char *rules;          /* likewise: when it is found, a paragraph a line; or NULL */
};

extern const struct cause_info cause_infos[CAUSE_COUNT];

static inline bool cause_has(enum cause cause, enum cause_trait trait)
{
    return cause_infos[cause].traits & trait;
}

bool cause_explains(enum cause root, enum cause consequence);

#endif
