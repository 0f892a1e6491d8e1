/* What the UET checks share. */
#ifndef CHECKS_UET_UET_H
#define CHECKS_UET_UET_H

#include "checks/check.h"
#include "core/model/uet.h"

#define UET_ANY_NUMBER "a number"
#define UET_ANY_IPV4 "an IPv4 address"

/* An environment variable of uprot's library. */
struct uet_variable {
    const char *name;
    const char *values; /* with a space between them; UET_ANY_*; or NULL for any text */
    const char *unset;  /* for one that both ends must set alike, what its absence means */
    bool fatal;         /* the library refuses to start with another value */
    bool needs_pds;     /* the default delivery layer, sng, does not read it */
    bool injects_faults;
};

extern const struct uet_variable uet_variables[];
extern const size_t uet_variable_count;

static inline bool uet_runs_pds(const struct facts *facts)
{
    return text_equal(facts_env(facts, "UET_PDS"), "pds");
}

/* The row for a UET device that libibverbs does not list, with what would make it. */
void report_uet_provider(const struct check_context *context, const struct rdma_device *device);

#endif
