/* All that `uetdiag -t` tried and saw. The verdict follows from this alone, so --save keeps it. */
#ifndef CORE_REPORT_OBSERVATIONS_H
#define CORE_REPORT_OBSERVATIONS_H

#include "core/model/facts.h"
#include "core/model/trial.h"

struct path_trace;

struct attempt {
    struct trial trial;
    struct trial_result result;
};

struct attempt_list LIST_OF(struct attempt);

/* One batch of trials that ran together. */
struct observation {
    const char *step; /* unique within its pair */
    struct attempt_list attempts;
    struct fact_u64 sequence_errors;
    struct fact_u64 responder_packets; /* that its port received meanwhile, where a trial asked */
};

struct observation_list LIST_OF(struct observation);

/* A requester and a responder; the same endpoint twice for a loopback. */
struct pair_log {
    struct endpoint from;
    struct endpoint to;
    const struct probe_error *unplanned; /* why there are no ports to try, or NULL */
    struct observation_list observations;
    struct path_trace *trace; /* where some flows failed, with one of the two directions; or NULL */
};

/* Counter growth and new kernel lines, from before the traffic to after it. */
struct post_test_changes {
    const char *host;
    struct text_list counters;
    struct text_list kernel_lines;
    const char *link_fault;   /* the first growth that is a fault in itself, or NULL */
    const char *kernel_fault; /* likewise, the first line */
};

/* Read only from the hosts of a pair that lost traffic which a firewall could have dropped. */
struct host_firewall {
    const char *host;
    struct fact_program_runs listings;
};

struct host_firewall_list LIST_OF(struct host_firewall);
struct pair_log_list LIST_OF(struct pair_log);
struct post_test_changes_list LIST_OF(struct post_test_changes);

struct observations {
    uint32_t edition; /* of the ladder that asked: an older one took fewer steps */
    struct pair_log_list pairs;
    struct post_test_changes_list post_test;
    struct host_firewall_list firewalls;
};

extern const struct codec pair_log_codec, observations_codec, observations_pointer_codec;

/*
 * Joins what the two ends said of a batch. `responder` is NULL for a loopback. With `failure`, the
 * batch as a whole did not run, and the answers are not read.
 */
void pair_log_record(struct arena *arena, struct pair_log *pair, const char *step,
                     const struct trial_list *trials, const struct trial_answer *requester,
                     const struct trial_answer *responder, const struct probe_error *failure);

#endif
