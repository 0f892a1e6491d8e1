#include "core/model/spec.h"

#include "core/model/search.h"

#include <string.h>

const char *const test_names[TEST_COUNT] = {
    [TEST_SEND_LAT] = "send_lat",       [TEST_READ_LAT] = "read_lat",
    [TEST_WRITE_LAT] = "write_lat",     [TEST_ATOMIC_LAT] = "atomic_lat",
    [TEST_UD_LAT] = "ud_lat",           [TEST_SEND_BW] = "send_bw",
    [TEST_READ_BW] = "read_bw",         [TEST_WRITE_BW] = "write_bw",
    [TEST_TCP_LAT] = "tcp_lat",         [TEST_TCP_BW] = "tcp_bw",
    [TEST_RU_PINGPONG] = "ru_pingpong", [TEST_RU_RMA] = "ru_rma",
    [TEST_MESH_LAT] = "mesh_lat",       [TEST_UDP_MESH_LAT] = "udp_mesh_lat",
    [TEST_UET_PING] = "uet_ping",
};

#define RC (TEST_NEEDS_DEVICE | TEST_NEEDS_RC)
#define UD (TEST_NEEDS_DEVICE | TEST_NEEDS_UD)
#define RU (TEST_NEEDS_DEVICE | TEST_NEEDS_RU | TEST_NEEDS_IP | TEST_NEEDS_PROGRAM)
/* A few smaller datagrams would fit the burst of a rate limit, and hide it. */
#define MESH_BYTES 512
#define VERBS_ENGINES (ENGINE_BIT(ENGINE_VERBS) | ENGINE_BIT(ENGINE_PERFTEST))
#define RDMA_ENGINES (VERBS_ENGINES | ENGINE_BIT(ENGINE_LIBFABRIC))

const struct test_info test_infos[TEST_COUNT] = {
    [TEST_SEND_LAT] = {"send latency", "verbs", VERB_SEND, METRIC_HALF_ROUND_TRIP, 2, RC,
                       .engines = RDMA_ENGINES, .alias = "pingpong"},
    [TEST_READ_LAT] = {"RDMA read latency", "verbs", VERB_READ, METRIC_ROUND_TRIP, 2,
                       RC | TEST_PULLS_DATA, .engines = RDMA_ENGINES},
    [TEST_WRITE_LAT] = {"RDMA write latency", "verbs", VERB_WRITE, METRIC_HALF_ROUND_TRIP, 2, RC,
                        .engines = RDMA_ENGINES},
    [TEST_ATOMIC_LAT] = {"fetch-and-add latency", "verbs", VERB_ATOMIC, METRIC_ROUND_TRIP, 8,
                         RC | TEST_FIXED_SIZE, .engines = VERBS_ENGINES},
    [TEST_UD_LAT] = {"datagram latency", "verbs", VERB_UD_SEND, METRIC_HALF_ROUND_TRIP, 2, UD,
                     .engines = VERBS_ENGINES},
    [TEST_SEND_BW] = {"send bandwidth", "verbs", VERB_SEND, METRIC_BANDWIDTH, 65536, RC,
                      .engines = RDMA_ENGINES},
    [TEST_READ_BW] = {"RDMA read bandwidth", "verbs", VERB_READ, METRIC_BANDWIDTH, 65536,
                      RC | TEST_PULLS_DATA, .engines = RDMA_ENGINES},
    [TEST_WRITE_BW] = {"RDMA write bandwidth", "verbs", VERB_WRITE, METRIC_BANDWIDTH, 65536, RC,
                       .engines = RDMA_ENGINES},
    [TEST_TCP_LAT] = {"TCP latency", "tcp", VERB_TCP, METRIC_HALF_ROUND_TRIP, 2,
                      .capabilities = TEST_NEEDS_IP},
    [TEST_TCP_BW] = {"TCP bandwidth", "tcp", VERB_TCP, METRIC_BANDWIDTH, 65536,
                     .capabilities = TEST_NEEDS_IP},
    [TEST_RU_PINGPONG] = {"UET send latency, by ibv_ru_pingpong", PROGRAM_PROBE, VERB_RU,
                          METRIC_ROUND_TRIP, 64, RU, .engines = ENGINE_BIT(ENGINE_UET)},
    [TEST_RU_RMA] = {"UET reads and writes, by ibv_ru_rma", PROGRAM_PROBE, VERB_RU,
                     METRIC_ROUND_TRIP, 64, RU | TEST_PRINTS_NO_TIME,
                     .engines = ENGINE_BIT(ENGINE_UET),
                     .span = "one read and its writes, from a long run less a short one"},
    [TEST_UET_PING] = {"time for a running UET application to answer", UET_PING_PROBE,
                       VERB_UET_PING, METRIC_ROUND_TRIP, 64,
                       .capabilities = TEST_NEEDS_IP | TEST_ASKS_APPLICATION},
    [TEST_MESH_LAT] = {"datagram latency and loss of every pair", MESH_PROBE, VERB_UD_SEND,
                       METRIC_HALF_ROUND_TRIP, MESH_BYTES, UD | TEST_IS_MESH,
                       .engines = ENGINE_BIT(ENGINE_VERBS)},
    [TEST_UDP_MESH_LAT] = {"UDP latency and loss of every pair", MESH_PROBE, VERB_TCP,
                           METRIC_HALF_ROUND_TRIP, MESH_BYTES,
                           .capabilities = TEST_NEEDS_IP | TEST_IS_MESH},
};

const char *const verb_names[VERB_COUNT] = {
    [VERB_SEND] = "send",     [VERB_READ] = "read",         [VERB_WRITE] = "write",
    [VERB_ATOMIC] = "atomic", [VERB_UD_SEND] = "ud",        [VERB_TCP] = "tcp",
    [VERB_RU] = "ru",         [VERB_UET_PING] = "uet_ping",
};

const char *const post_style_names[POST_STYLE_COUNT] = {
    [POST_CLASSIC] = "classic", [POST_WR] = "wr"};

const char *const engine_names[ENGINE_COUNT] = {[ENGINE_VERBS] = "verbs",
                                                [ENGINE_UET] = "uet",
                                                [ENGINE_PERFTEST] = "perftest",
                                                [ENGINE_LIBFABRIC] = "libfabric"};

const char *const rma_test_names[RMA_TEST_COUNT] = {
    [RMA_TEST_EX64] = "rma_ex64", [RMA_TEST_EX] = "rma_ex", [RMA_TEST_CLASSIC] = "rma"};

bool test_by_name(const char *name, enum test *test)
{
    for (enum test candidate = 0; candidate < TEST_COUNT; candidate++) {
        if (text_same_name(name, test_names[candidate]) ||
            text_same_name(name, test_infos[candidate].alias)) {
            *test = candidate;
            return true;
        }
    }
    return false;
}

enum engine engine_of_test(enum engine asked, enum test test)
{
    const unsigned int engines = test_infos[test].engines;

    if (asked != ENGINE_VERBS && (engines & ENGINE_BIT(asked)))
        return asked;
    return test_has(test, TEST_NEEDS_PROGRAM) ? (enum engine)__builtin_ctz(engines)
                                              : ENGINE_DEFAULT;
}

bool provider_uses_sockets(const char *provider)
{
    static const char *const cores[] = {"tcp", "net", "sockets", "udp"};
    const size_t length = provider ? strcspn(provider, ";") : 0;

    return ANY_IN_ARRAY(core, cores,
                        strlen(*core) == length && strncasecmp(*core, provider, length) == 0);
}

static json_t *encode_setting(const struct codec *codec, const void *value)
{
    const struct setting *setting = value;

    return setting->given ? codec_encode(codec->inner, &setting->value) : json_null();
}

static int decode_setting(const struct codec *codec, const json_t *json, void *value,
                          struct arena *arena, struct error *error)
{
    struct setting *setting = value;

    setting->given = !json_is_null(json);
    return setting->given ? codec_decode(codec->inner, json, &setting->value, arena, error) : 0;
}

const struct codec setting_codec = {
    .methods = &(const struct codec_methods){encode_setting, decode_setting},
    .bytes = sizeof(struct setting),
    .inner = &codec_u32,
};

CODEC_ENUM(test_codec, enum test, test_names);
CODEC_ENUM(verb_codec, enum verb, verb_names);
CODEC_ENUM(engine_codec, enum engine, engine_names);
static CODEC_ENUM(post_style_codec, enum post_style, post_style_names);
static CODEC_ENUM(rma_test_codec, enum rma_test, rma_test_names);

#define OWNER struct program_settings
static CODEC_STRUCT(program_settings_codec, CODEC_OPTIONAL(bin_dir), CODEC_OPTIONAL(arguments),
                    CODEC_OPTIONAL_AS(rma_test, rma_test_codec), CODEC_OPTIONAL(server),
                    CODEC_OPTIONAL(watched));
#undef OWNER

#define OWNER struct path_settings
CODEC_STRUCT(path_settings_codec, CODEC_OPTIONAL_AS(tos, setting_codec),
             CODEC_OPTIONAL_AS(sl, setting_codec), CODEC_OPTIONAL_AS(mtu_bytes, setting_codec),
             CODEC_OPTIONAL_AS(qp_timeout, setting_codec), CODEC_OPTIONAL_AS(retry, setting_codec));
#undef OWNER

#define OWNER struct test_spec
#define TRAFFIC_FIELDS                                                                         \
    CODEC_OPTIONAL(iterations), CODEC_OPTIONAL(duration_ms), CODEC_FIELD(timeout_ms),          \
        CODEC_OPTIONAL(qps), CODEC_OPTIONAL(depth), CODEC_OPTIONAL(bidirectional),             \
        CODEC_OPTIONAL(events), CODEC_OPTIONAL(verify), CODEC_OPTIONAL(cm),                    \
        CODEC_OPTIONAL_AS(post, post_style_codec), CODEC_OPTIONAL_AS(cpu, setting_codec),      \
        CODEC_OPTIONAL_AS(path, path_settings_codec), CODEC_OPTIONAL_AS(engine, engine_codec), \
        CODEC_OPTIONAL(provider)
CODEC_STRUCT(test_spec_codec, CODEC_FIELD_AS(test, test_codec), CODEC_FIELD(size_bytes),
             TRAFFIC_FIELDS, CODEC_OPTIONAL(concurrent),
             CODEC_OPTIONAL_AS(program, program_settings_codec));
CODEC_STRUCT(given_spec_codec, TRAFFIC_FIELDS,
             CODEC_ENTRY("rma_test", program.rma_test, &rma_test_codec, true));
#undef OWNER
