/*
 * Runs flows: one probe between two endpoints. A card carries one flow at a time, in the
 * order of submission, and a machine no more pollers than it has CPUs. Flows that share neither
 * run at once; flows that are to contend are run together instead. The scheduler knows no probe.
 */
#ifndef RUNNER_MEASURE_SCHEDULER_H
#define RUNNER_MEASURE_SCHEDULER_H

#include "core/model/protocol.h"
#include "core/report/report.h"

#define MOST_FLOWS_A_HOST (MAX_WORKERS - 6) /* the rest are for reading the host, and for TCP */

struct fleet;
struct loop;
struct scheduler;

enum flow_end {
    END_FROM,
    END_TO,
    END_COUNT
};

/* Each end's last `details` are NULL where there were none, as at a loopback's END_TO. */
struct flow_outcome {
    uint64_t started_unix_ms;
    const struct probe_error *error; /* NULL when it worked; in the report's arena */
    struct measurement measurements[END_COUNT];
    const json_t *details[END_COUNT]; /* only until `done` returns */
};

struct flow {
    const char *probe;
    struct test_spec spec;
    const struct endpoint *from; /* the same endpoint twice is a loopback */
    const struct endpoint *to;
    json_t *arguments; /* for both ends, or NULL; the scheduler takes this reference */

    /* Called once, from the event loop; never for a flow that Ctrl-C cut short. It may submit. */
    void (*done)(const struct flow *flow, const struct flow_outcome *outcome);
    /* Optional: told what an end found as it prepared, such as other jobs' traffic. */
    void (*prepared)(const struct flow *flow, const struct endpoint *endpoint,
                     const struct measurement *found);
    bool sleeps;      /* it does not poll and times nothing, so it needs no CPU to itself */
    bool takes_hosts; /* a host carries one such flow at a time, whatever the ports */
    bool calls; /* the responder only listens and answers, which takes a third of the messages */
    uint8_t worker; /* above 0, one of its own: a library reads the environment only once */
    void *owner;
    size_t tag; /* the owner's to use */
};

struct scheduler *scheduler_new(struct loop *loop, struct fleet *fleet, struct report *report,
                                uint32_t most_at_once);
void scheduler_free(struct scheduler *scheduler);

/* Copies the flow. Its endpoints must last until it is done. */
void scheduler_submit(struct scheduler *scheduler, const struct flow *flow);

struct flow_list LIST_OF(struct flow);

/* What the hosts lack for flows that run together. */
struct shortage {
    const char *of_workers; /* a host that cannot take so many flows, or NULL */
    const char *of_cpus;    /* a host whose machine would have more ends than CPUs, or NULL */
};

struct shortage scheduler_shortage(struct scheduler *scheduler, const struct flow_list *flows);

/*
 * Runs these flows and no others, and waits for them. None sends before each is connected or has
 * failed. An endpoint may carry many of them, each in a worker of its own.
 */
void scheduler_run_together(struct scheduler *scheduler, const struct flow_list *flows);

/* Turns the event loop until at most `unfinished` flows are queued or running. */
void scheduler_wait(struct scheduler *scheduler, size_t unfinished);

#endif
