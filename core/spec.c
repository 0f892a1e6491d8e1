#include "core/spec.h"

const char *const test_names[TEST_COUNT] = {
    [TEST_SEND_LAT] = "send_lat",     [TEST_READ_LAT] = "read_lat", [TEST_WRITE_LAT] = "write_lat",
    [TEST_ATOMIC_LAT] = "atomic_lat", [TEST_UD_LAT] = "ud_lat",     [TEST_SEND_BW] = "send_bw",
    [TEST_READ_BW] = "read_bw",       [TEST_WRITE_BW] = "write_bw", [TEST_TCP_LAT] = "tcp_lat",
    [TEST_TCP_BW] = "tcp_bw",
};

const struct test_info test_infos[TEST_COUNT] = {
    [TEST_SEND_LAT] = {"pingpong", "send latency", "verbs", VERB_SEND, METRIC_HALF_ROUND_TRIP, 2},
    [TEST_READ_LAT] = {NULL, "RDMA read latency", "verbs", VERB_READ, METRIC_ROUND_TRIP, 2},
    [TEST_WRITE_LAT] = {NULL, "RDMA write latency", "verbs", VERB_WRITE, METRIC_HALF_ROUND_TRIP, 2},
    [TEST_ATOMIC_LAT] = {NULL, "fetch-and-add latency", "verbs", VERB_ATOMIC, METRIC_ROUND_TRIP, 8},
    [TEST_UD_LAT] = {NULL, "datagram latency", "verbs", VERB_UD_SEND, METRIC_HALF_ROUND_TRIP, 2},
    [TEST_SEND_BW] = {NULL, "send bandwidth", "verbs", VERB_SEND, METRIC_BANDWIDTH, 65536},
    [TEST_READ_BW] = {NULL, "RDMA read bandwidth", "verbs", VERB_READ, METRIC_BANDWIDTH, 65536},
    [TEST_WRITE_BW] = {NULL, "RDMA write bandwidth", "verbs", VERB_WRITE, METRIC_BANDWIDTH, 65536},
    [TEST_TCP_LAT] = {NULL, "TCP latency", "tcp", VERB_TCP, METRIC_HALF_ROUND_TRIP, 2},
    [TEST_TCP_BW] = {NULL, "TCP bandwidth", "tcp", VERB_TCP, METRIC_BANDWIDTH, 65536},
};

const char *const verb_names[VERB_COUNT] = {
    [VERB_SEND] = "send",     [VERB_READ] = "read",  [VERB_WRITE] = "write",
    [VERB_ATOMIC] = "atomic", [VERB_UD_SEND] = "ud", [VERB_TCP] = "tcp",
};

const char *const post_style_names[POST_STYLE_COUNT] = {
    [POST_CLASSIC] = "classic", [POST_WR] = "wr"};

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
static CODEC_ENUM(post_style_codec, enum post_style, post_style_names);

#define OWNER struct path_settings
CODEC_STRUCT(path_settings_codec, CODEC_OPTIONAL_AS(tos, setting_codec),
             CODEC_OPTIONAL_AS(sl, setting_codec), CODEC_OPTIONAL_AS(mtu_bytes, setting_codec),
             CODEC_OPTIONAL_AS(qp_timeout, setting_codec), CODEC_OPTIONAL_AS(retry, setting_codec));
#undef OWNER

#define OWNER struct test_spec
CODEC_STRUCT(test_spec_codec, CODEC_FIELD_AS(test, test_codec), CODEC_FIELD(size_bytes),
             CODEC_OPTIONAL(iterations), CODEC_OPTIONAL(duration_ms), CODEC_FIELD(timeout_ms),
             CODEC_OPTIONAL(qps), CODEC_OPTIONAL(depth), CODEC_OPTIONAL(bidirectional),
             CODEC_OPTIONAL(events), CODEC_OPTIONAL(verify), CODEC_OPTIONAL(cm),
             CODEC_OPTIONAL(concurrent), CODEC_OPTIONAL_AS(post, post_style_codec),
             CODEC_OPTIONAL_AS(cpu, setting_codec), CODEC_OPTIONAL_AS(path, path_settings_codec));
#undef OWNER
