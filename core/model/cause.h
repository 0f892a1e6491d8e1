/* The names of the root causes. */
#ifndef CORE_MODEL_CAUSE_H
#define CORE_MODEL_CAUSE_H

#include "core/base/codec.h"

enum cause {
    CAUSE_NONE,
#define CAUSE(id, name, ...) CAUSE_##id,
#include "core/model/cause_table.h"
#undef CAUSE
    CAUSE_COUNT
};

extern const char *const cause_names[CAUSE_COUNT];
extern const struct codec cause_codec;

enum cause cause_by_name(const char *name); /* CAUSE_NONE for no such name */

/* Whether it tells that a host was not judged, rather than what is wrong with its RDMA. */
static inline bool cause_precedes_judging(enum cause cause)
{
    return cause != CAUSE_NONE && cause <= CAUSE_AGENT_INCOMPATIBLE;
}

/* Whether the way that uetdiag was run can bring it about on a healthy host. */
static inline bool cause_may_be_the_runs(enum cause cause)
{
    return cause_precedes_judging(cause) || cause == CAUSE_NO_PRIVILEGE ||
           cause == CAUSE_PROGRAM_UNUSABLE || cause == CAUSE_UET_SIZE_REJECTED ||
           cause == CAUSE_UET_JOB_MISMATCH;
}

#endif
