/* What the user asked to be judged, and against what. Checks, planning and blame all read it. */
#ifndef CORE_REPORT_CRITERIA_H
#define CORE_REPORT_CRITERIA_H

#include "core/model/cause.h"
#include "core/model/spec.h"

enum expectation_key {
    EXPECT_PORTS,
    EXPECT_RATE,
    EXPECT_LATENCY,
    EXPECT_BANDWIDTH,
    EXPECT_MTU,
    EXPECT_FIRMWARE,
    EXPECT_KEY_COUNT
};

/* --expect; 0 where there is no expectation. */
struct expectations {
    uint32_t ports;
    double rate_gbps;
    double latency_us;
    double bandwidth_gbps;
    uint32_t mtu_bytes;   /* the netdev's */
    const char *firmware; /* globs, with | between them */
};

struct criteria {
    bool basic_set;            /* every basic check */
    bool hpc_set;              /* every HPC check */
    bool hpc;                  /* what HPC needs and lacks is FAIL */
    bool failures_only;        /* the checks ran only to explain failed cells */
    enum engine engine;        /* as it was asked for; only for planning, */
    bool over_sockets;         /* as is whether its provider is one of TCP */
    struct text_list checks;   /* named ones, by their own names and not by aliases */
    struct text_list devices;  /* NAME[:PORT], with globs */
    struct text_list excludes; /* likewise */
    struct text_list waivers;  /* CHECK[:SUBJECT] or CAUSE[:SUBJECT], the subject with globs */
    bool cross_rail;           /* every NIC against every NIC of each peer */
    const char *job;           /* --job: a program or a Slurm job id; or NULL */
    bool job_is_on_all_hosts;  /* Slurm named them */
    struct setting gid_index;
    struct setting pkey;
    struct setting tos; /* from --tos, or from the hosts' environment */
    struct expectations expect;
    /* The keys that this run was asked about. A site's file has keys for its other runs too. */
    struct text_list typed_expectations;
    double tolerance_percent; /* --tolerance, or 0 */
};

extern const char *const expectation_names[EXPECT_KEY_COUNT];

extern const struct codec criteria_codec;

/* Key by key: one that is not asked keeps its value. */
void expectations_override(struct expectations *saved, const struct expectations *asked);

/* Lets what is asked with --load replace what the saved run asked; waivers add up. */
void criteria_override(struct arena *arena, struct criteria *saved, const struct criteria *asked);

/* Whether --device and --exclude leave this port in. Port 0 asks about the device as a whole. */
bool criteria_selects(const struct criteria *criteria, const char *device, uint32_t port);

/* Whether --device picks it out; "all" picks out nothing. */
bool criteria_names(const struct criteria *criteria, const char *device, uint32_t port);

/* Whether one NAME[:PORT] pattern covers it. */
bool device_pattern_matches(const char *pattern, const char *device, uint32_t port);

static inline void criteria_set_engine(struct criteria *criteria, const struct test_spec *asked)
{
    criteria->engine = asked->engine;
    criteria->over_sockets = provider_uses_sockets(asked->provider);
}

static inline bool criteria_has_checks(const struct criteria *criteria)
{
    return criteria->basic_set || criteria->hpc_set || criteria->checks.count > 0;
}

#endif
