/* The tests, and the settings of one run of one of them. Both ends get the same spec. */
#ifndef CORE_MODEL_SPEC_H
#define CORE_MODEL_SPEC_H

#include "core/base/codec.h"

enum test {
    TEST_SEND_LAT,
    TEST_READ_LAT,
    TEST_WRITE_LAT,
    TEST_ATOMIC_LAT,
    TEST_UD_LAT,
    TEST_SEND_BW,
    TEST_READ_BW,
    TEST_WRITE_BW,
    TEST_TCP_LAT,
    TEST_TCP_BW,
    TEST_RU_PINGPONG,
    TEST_RU_RMA,
    TEST_UET_PING,
    TEST_MESH_LAT,
    TEST_UDP_MESH_LAT,
    TEST_COUNT
};

enum verb {
    VERB_SEND,
    VERB_READ,
    VERB_WRITE,
    VERB_ATOMIC,
    VERB_UD_SEND,
    VERB_TCP,
    VERB_RU, /* Ultra Ethernet's queue pairs, which only the hosts' own programs can drive */
    VERB_UET_PING,
    VERB_COUNT
};

enum metric {
    METRIC_HALF_ROUND_TRIP,
    METRIC_ROUND_TRIP,
    METRIC_BANDWIDTH
};

/* What code outside a probe may need to know of a test. It asks test_has(), and names no test. */
enum test_capability {
    TEST_NEEDS_DEVICE = 1 << 0,   /* an RDMA device; a test without this runs on sockets */
    TEST_NEEDS_IP = 1 << 1,       /* an IP address at each end, whatever the fabric */
    TEST_NEEDS_RC = 1 << 2,       /* reliable connections, or EFA's SRD in their place */
    TEST_NEEDS_UD = 1 << 3,       /* datagram queue pairs, which are never connected */
    TEST_NEEDS_RU = 1 << 4,       /* Ultra Ethernet's queue pairs */
    TEST_NEEDS_PROGRAM = 1 << 5,  /* only a program on the hosts can run it, for a mean at most */
    TEST_FIXED_SIZE = 1 << 6,     /* its default size is its only one */
    TEST_PULLS_DATA = 1 << 7,     /* the data flows from the responder to the requester */
    TEST_PRINTS_NO_TIME = 1 << 8, /* so it is timed from outside, and a short run has no figure */
    TEST_IS_MESH = 1 << 9, /* every endpoint probes every other by itself: core/model/mesh.h */
    TEST_ASKS_APPLICATION = 1 << 10, /* a running one answers: at its own pace, or not at all */
};

struct test_info {
    const char *title;
    const char *probe; /* the name of the agent's ops table that runs it */
    enum verb verb;
    enum metric metric;
    uint64_t default_size_bytes;
    unsigned int capabilities;
    unsigned int engines; /* a set of ENGINE_BIT(); empty where --engine has no say */
    const char *alias;    /* or NULL */
    const char *span;     /* what a latency figure covers, where the metric does not say; or NULL */
};

enum post_style {
    POST_CLASSIC,
    POST_WR,
    POST_STYLE_COUNT
};

/* A number that the user may have left to uetdiag. */
struct setting {
    bool given;
    uint32_t value;
};

struct path_settings {
    struct setting tos;
    struct setting sl;
    struct setting mtu_bytes;
    struct setting qp_timeout;
    struct setting retry;
};

/* What moves the traffic. */
enum engine {
    ENGINE_DEFAULT, /* in a cell: uetdiag itself */
    ENGINE_VERBS,
    ENGINE_UET,
    ENGINE_PERFTEST,
    ENGINE_LIBFABRIC,
    ENGINE_COUNT
};

#define ENGINE_BIT(engine) (1U << (engine))

enum rma_test {
    RMA_TEST_EX64,
    RMA_TEST_EX,
    RMA_TEST_CLASSIC,
    RMA_TEST_COUNT
};

#define PROGRAM_PROBE "program"
#define UET_PING_PROBE "uet_ping"
#define LIBFABRIC_PROBE "libfabric"
#define LIBFABRIC_LIBRARY "libfabric.so.1"
#define MESH_PROBE "mesh"

/* For the engines that run the hosts' own programs. */
struct program_settings {
    const char *bin_dir; /* NULL to search PATH */
    struct text_list arguments;
    enum rma_test rma_test;
    const char *server; /* the client's host argument; set for each flow */
    bool watched; /* -t's: the ends follow its UET packets, and it gives way to a running stack */
};

struct test_spec {
    enum test test;
    uint64_t size_bytes;
    uint64_t iterations;  /* the cell ends at whichever limit comes first; 0 is no limit, */
    uint32_t duration_ms; /* and at least one is set */
    uint32_t timeout_ms;  /* how long it may make no progress */
    uint32_t qps;         /* 0 for the probe's default */
    uint32_t depth;       /* likewise */
    bool bidirectional;
    bool events;
    bool verify;
    bool concurrent; /* it starts with other flows, and no warm-up may shift its window */
    bool cm;         /* iWARP uses RDMA CM whatever this says */
    enum post_style post;
    struct setting cpu;
    struct path_settings path;
    enum engine engine;
    const char *provider; /* libfabric's; NULL for the one that serves the port */
    struct program_settings program;
};

extern const char *const test_names[TEST_COUNT];
extern const char *const verb_names[VERB_COUNT];
extern const char *const post_style_names[POST_STYLE_COUNT];
extern const char *const engine_names[ENGINE_COUNT];
extern const char *const rma_test_names[RMA_TEST_COUNT];
extern const struct test_info test_infos[TEST_COUNT];
extern const struct codec test_codec, verb_codec, engine_codec, setting_codec, path_settings_codec,
    test_spec_codec;
extern const struct codec given_spec_codec; /* without a test, a size, or anything to execute */

bool test_by_name(const char *name, enum test *test);

/* The engine that runs `test` when --engine says `asked`. ENGINE_DEFAULT is uetdiag itself. */
enum engine engine_of_test(enum engine asked, enum test test);

/* Whether a libfabric provider, such as "tcp;ofi_rxm", sends through the kernel's sockets. */
bool provider_uses_sockets(const char *provider);

static inline bool test_has(enum test test, enum test_capability capability)
{
    return test_infos[test].capabilities & capability;
}

static inline bool test_is_bandwidth(enum test test)
{
    return test_infos[test].metric == METRIC_BANDWIDTH;
}

static inline bool engine_runs_programs(enum engine engine)
{
    return engine == ENGINE_UET || engine == ENGINE_PERFTEST;
}

static inline bool test_runs_on(enum test test, enum engine engine)
{
    return test_infos[test].engines & ENGINE_BIT(engine);
}

static inline uint32_t setting_or(struct setting setting, uint32_t fallback)
{
    return setting.given ? setting.value : fallback;
}

#endif
