/*
 * The troubleshooting ladder: a pure function from report->observations to the trials that are
 * wanted next or, when there are none, to symptoms. It does no I/O and keeps no state.
 */
#ifndef DIAGNOSE_LADDER_LADDER_H
#define DIAGNOSE_LADDER_LADDER_H

#include "core/report/observations.h"
#include "diagnose/nodes.h"

struct batch {
    size_t pair; /* in report->observations->pairs */
    const char *step;
    struct trial_list trials;
    bool alone; /* no other batch may run meanwhile */
};

struct batch_list LIST_OF(struct batch);

struct wanted_trace {
    size_t pair;
    struct path_trace *trace;
};

struct wanted_trace_list LIST_OF(struct wanted_trace);

struct ladder_plan {
    struct batch_list batches; /* in any order; record them all before asking again */
    struct index_list sound;   /* with no batch left: the pairs whose speed is worth measuring */
    struct index_list uet;     /* likewise: one direction of each UET pair that packets cross */
};

/* Whether the hosts at these two places in a list of `count` are to be tried against each other. */
bool ladder_pairs_hosts(size_t a, size_t b, size_t count);

/* Also brings report->rungs and report->progress up to date. The plan lives in `arena`. */
struct ladder_plan ladder_next(struct report *report, struct arena *arena);

/* After the climb: the traces to make and to keep with their pairs. They live in `arena`. */
struct wanted_trace_list ladder_wanted_traces(const struct report *report, struct arena *arena);

/* After the climb, by host: whether it lost traffic that its firewall could have dropped. */
const bool *ladder_firewall_suspects(const struct report *report, struct arena *arena);

#endif
