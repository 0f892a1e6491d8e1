/* What a probe is asked, and what it answers: figures, or how it failed. */
#ifndef CORE_MODEL_RESULT_H
#define CORE_MODEL_RESULT_H

#include "core/model/cause.h"
#include "core/model/distribution.h"
#include "core/model/endpoint.h"
#include "core/model/fix.h"
#include "core/model/spec.h"

#include <errno.h>

#define P999_MIN_SAMPLES 1000

enum role {
    ROLE_REQUESTER,
    ROLE_RESPONDER,
    ROLE_LOOPBACK, /* both ends, from one thread */
    ROLE_COUNT
};

struct probe_request {
    const char *probe;
    enum role role;
    struct test_spec spec;
    struct endpoint local;
    struct endpoint peer;
};

enum stage {
    STAGE_PLAN,    /* no pair of ports to try */
    STAGE_AGENT,   /* a worker or a host was lost */
    STAGE_OPEN,    /* libraries and the device */
    STAGE_PREPARE, /* memory and queues */
    STAGE_CONNECT,
    STAGE_RUN,
    STAGE_VERIFY,
    STAGE_COUNT
};

struct capture;

/* What one end's outside program printed. */
struct program_log {
    const char *host;
    const char *role; /* "server" or "client" */
    const char *command;
    const char *outcome;           /* "exited with status 1"... */
    struct text_list lines;        /* the first and the last, without colours */
    const struct capture *packets; /* that passed its netdev, where they were watched; or NULL */
};

struct program_log_list LIST_OF(struct program_log);

struct probe_error {
    enum stage stage;
    const char *message;
    const char *host;          /* where it was seen; set by the coordinator */
    int32_t code;              /* errno, or 0; ETIMEDOUT for a stall */
    struct setting status;     /* of the first failed completion that was not a flush */
    struct setting vendor_err; /* of the same */
    enum cause cause;          /* only where the error alone proves it */
    bool unsupported;          /* the device cannot do this test: SKIP, not FAIL */
    bool secondary;            /* a flush or a disconnect: the other end knows more */
    struct fix fix;            /* where the probe knows better than to suggest -t */
    struct program_log_list logs;
};

/* The port or the device went away at the end that says so, whatever its peer made of that. */
static inline bool probe_error_lost_port(const struct probe_error *error)
{
    return error->code == ENETDOWN || error->code == ENODEV;
}

/*
 * Already halved where the test's metric says so. p999 is 0 under P999_MIN_SAMPLES. An outside
 * program may give only the mean, or not even that.
 */
struct latency_us {
    double min;
    double p50;
    double mean;
    double p99;
    double p999;
    double max;
};

/* How the traffic was really sent, after the device's limits. */
struct probe_method {
    uint32_t mtu_bytes;
    uint32_t inline_bytes;
    uint32_t qps;
    uint32_t depth;
    bool cm;
    bool relaxed_ordering;
    struct setting cpu;
    enum engine engine;
    uint32_t retransmits;          /* that an outside program logged */
    uint32_t lost;                 /* pings, beside the `iterations` that were answered */
    uint32_t largest_packet_bytes; /* the IP length of the largest ping that was answered */
    uint64_t warmup_iterations;
    const char *provider; /* libfabric's, as it named itself; or NULL */
};

/* A time in which an end was running, and waited for traffic in vain. */
struct wait_span {
    uint64_t started_unix_ms;
    uint32_t length_ms;
};

/* One end's own sending. A plain responder measures nothing, and leaves it zero. */
struct measurement {
    uint64_t iterations;
    uint64_t elapsed_ns;
    struct latency_us latency_us;
    struct distribution distribution; /* from latency_us.min to latency_us.max */
    double bandwidth_gbps;
    double msg_rate_mpps;
    struct probe_method method;
    double prior_load_gbps; /* other jobs' traffic on the port just before, where it has counters */
    bool far_cpus;          /* the adapter's NUMA node has none that this end may use */
    struct wait_span longest_wait; /* zero where none was long */
};

/* The bytes that one end of a bandwidth test counted, which it reports as its last details. */
struct end_counts {
    uint64_t completed_bytes; /* of its own messages */
    uint64_t served_bytes;    /* of the peer's messages */
    bool by_port;             /* `served_bytes` is the growth of the port's counter; 0 if unknown */
};

/* The median, or the mean where that is all there is. */
static inline double latency_typical_us(const struct latency_us *latency)
{
    return latency->p50 > 0 ? latency->p50 : latency->mean;
}

extern const char *const stage_names[STAGE_COUNT];
extern const struct codec probe_request_codec, probe_error_codec, probe_error_pointer_codec,
    program_log_list_codec, latency_us_codec, probe_method_codec, measurement_codec,
    end_counts_codec, wait_span_codec;

#endif
