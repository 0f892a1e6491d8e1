/*
 * A probe moves traffic between two endpoints. Both ends take each step together: the coordinator
 * starts the next only when both have answered. One worker runs many probes on its endpoint, one
 * after another, so whatever is slow to open may stay open in between.
 */
#ifndef PERF_PROBE_PROBE_H
#define PERF_PROBE_PROBE_H

#include "core/model/control.h"
#include "core/model/result.h"

/* The wait for traffic that is under way, on the clock of clock_now_ns(). */
struct probe_wait {
    uint64_t since_ns; /* 0 for none */
    uint64_t looked_ns;
    uint64_t longest_since_ns; /* of its longest part in which this process kept running */
    uint64_t longest_ns;
};

/* One run of a probe at one end. A step returns 0, or a negative errno with `error` filled in. */
struct probe {
    const struct probe_request *request;
    const json_t *arguments; /* what this kind of probe needs beyond the request, or NULL */
    struct control *control; /* every wait pulses it, and ends with -ECANCELED when it says stop */
    struct arena arena;      /* freed after `finish` */
    void *state;             /* the probe's own */
    struct probe_error error;
    struct measurement measurement;
    struct probe_wait wait;
    json_t *details; /* results beyond `measurement`; sent and released after `run` and `finish` */
};

struct probe_ops {
    const char *name;

    /* Makes the queues or the listener. `*address` goes to the peer's `connect`. */
    int (*prepare)(struct probe *probe, json_t **address);

    /* Runs at both ends at once. ROLE_LOOPBACK is handed its own address. */
    int (*connect)(struct probe *probe, const json_t *peer_address);

    /* This end's own sending, measured. A plain responder returns at once. */
    int (*run)(struct probe *probe);

    /*
     * Follows `run` at once, at both ends: answers the peer until told to stop, which comes when
     * both have returned from `run`, and then returns 0; it may do so sooner if the peer has hung
     * up. Once both ends have run, only a failure at STAGE_VERIFY counts.
     */
    int (*serve)(struct probe *probe);

    /* Releases everything, however far the steps before it came. */
    void (*finish)(struct probe *probe);
};

extern const struct probe_ops verbs_probe, libfabric_probe, tcp_probe, uet_ping_probe;

/* One endpoint of many, with the steps of core/model/mesh.h. */
extern const struct probe_ops mesh_probe;

/* Takes a struct trial_list as its arguments, and gives a struct trial_answer as its details. */
extern const struct probe_ops trial_probe, libfabric_trial_probe;

/* Takes a struct volley as its arguments, and gives a struct echo_list as its details. */
extern const struct probe_ops trace_probe;

/* Its details are {"logs": [struct program_log...], "lines": how many were printed}. */
extern const struct probe_ops program_probe;

const struct probe_ops *probe_by_name(const char *name); /* or NULL */

#endif
