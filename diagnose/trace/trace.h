/*
 * Which link of a routed network loses the flows that fail. All of it is pure, and knows nothing of
 * how the flows were found: runner/measure/tracing.h sends the volleys.
 */
#ifndef DIAGNOSE_TRACE_TRACE_H
#define DIAGNOSE_TRACE_TRACE_H

#include "core/model/reach.h"
#include "core/report/path_trace.h"
#include "diagnose/symptom.h"

struct label_list LIST_OF(uint32_t);
struct path_trace_list LIST_OF(struct path_trace *);

/* volleys.c */

/* By the routes of `from`. */
struct next_hop next_hop_between(const struct report *report, const struct endpoint *from,
                                 const struct endpoint *to);

/*
 * Of RoCE flows that have these labels both ways, in the run's traffic class. A passing flow must
 * have carried enough to have shown the fault, and it takes some dozens of them to be sure.
 */
struct path_trace *trace_new(struct arena *arena, const struct report *report,
                             const struct endpoint *from, const struct endpoint *to,
                             const struct label_list *failing, const struct label_list *passing);

/* What to send next. False once the link is found, or there is no more to learn. */
bool trace_next_volley(struct arena *arena, const struct report *report,
                       const struct path_trace *trace, struct volley *volley);
void trace_record(struct arena *arena, struct path_trace *trace, const struct volley *volley,
                  const struct echo_list echoes[WAY_COUNT]);

/* account.c */

/*
 * Adds what the trace shows to the last of the symptoms, which has its traffic. Where switches may
 * be at fault it also gives the place and the advice, and joins it to an earlier one at that place.
 */
void trace_explain(struct arena *arena, const struct nodes *nodes, const struct path_trace *trace,
                   struct symptom_list *symptoms);

/* reading.c */

enum trace_verdict {
    TRACE_UNCLEAR,
    TRACE_HOST_LINK, /* the failing flows do not reach the first router */
    TRACE_ROUTER,    /* they share `near`, and which of its links is bad is not known */
    TRACE_LINK       /* from `near` to `far`, which is NULL where no answer tells its address */
};

struct loss {
    size_t samples;
    size_t gaps;
};

struct trace_reading {
    enum trace_verdict verdict;
    enum way way;
    unsigned int ttl; /* of the link's far end, or of the router */
    const char *near;
    const char *far;
    bool far_is_port; /* the link's own address, and not just one of that router's */
    const struct traced_flow *example;
    const char *shared; /* the address that failing flows cross, or stop after */
    size_t sharing;     /* so many of them */
    size_t others;      /* passing flows that are known to go another way */
    bool by_elimination;
    bool paths_vary;  /* one flow met several routers at one TTL */
    struct loss loss; /* none where the link is dead */
    struct loss reference;
};

struct trace_reading trace_read(const struct path_trace *trace);

/* Of two traces, which may have crossed it from either side. */
bool readings_name_one_link(const struct trace_reading *a, const struct trace_reading *b);

bool routers_are_counted(const struct path_trace *trace);

/* Whether this hop of a failing flow is at an address that only failing flows cross. */
bool hop_is_shared(const struct path_trace *trace, const struct traced_flow *flow, enum way way,
                   unsigned int ttl);

#define SILENCES_OF_A_BREAK 3

/* That `hits` or more of the `marked` among `all` would be among so many `drawn` by luck. */
double chance_of_overlap(size_t all, size_t marked, size_t drawn, size_t hits);

#endif
