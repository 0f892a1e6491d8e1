/* Takes the ends of a probe through its steps as the coordinator does, a thread for each. */
#ifndef TESTS_UNIT_SUPPORT_PROBE_PAIR_H
#define TESTS_UNIT_SUPPORT_PROBE_PAIR_H

#include "core/model/result.h"
#include "perf/probe/probe.h"

struct probe_outcome {
    int status;
    struct probe_error error;
    char message[512]; /* error.message points here */
    struct measurement measurement;
    struct end_counts counts; /* zero where it reported none */
};

struct probe_pair {
    struct test_spec spec;
    struct endpoint endpoints[2]; /* by role; the same one twice is loopback */
    /* Called with each address before the other end sees it, or NULL. */
    void (*tamper)(json_t *address, enum role from);
    struct probe_outcome outcomes[2];
    const char *probe;       /* NULL for the test's own */
    const json_t *arguments; /* or NULL */
    json_t **details;        /* gets a reference to the requester's; or NULL */
};

/* Whether both ends succeeded. The first failure stops the other end. */
bool probe_pair_run(struct probe_pair *pair);

#endif
