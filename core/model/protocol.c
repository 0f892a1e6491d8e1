#include "core/model/protocol.h"

const char *const operation_names[OPERATION_COUNT] = {
    [OP_COLLECT] = "collect", [OP_PREPARE] = "prepare", [OP_CONNECT] = "connect",
    [OP_RUN] = "run",         [OP_SERVE] = "serve",     [OP_FINISH] = "finish",
    [OP_CALL] = "call",       [OP_ANSWER] = "answer",   [OP_ENTER] = "enter",
    [OP_CLAIM] = "claim",     [OP_STAGE] = "stage",     [OP_ENSURE_DEVICE] = "ensure-device",
    [OP_FABRIC] = "fabric",
};

static CODEC_ENUM(operation_codec, enum operation, operation_names);

static json_t *encode_borrowed(const struct codec *codec, const void *value)
{
    (void)codec;
    return json_incref(*(json_t *const *)value);
}

static int decode_borrowed(const struct codec *codec, const json_t *json, void *value,
                           struct arena *arena, struct error *error)
{
    (void)codec;
    (void)arena;
    (void)error;
    *(const json_t **)value = json;
    return 0;
}

static const struct codec borrowed_codec = {
    .methods = &(const struct codec_methods){encode_borrowed, decode_borrowed},
    .bytes = sizeof(json_t *),
};

#define OWNER struct hello
CODEC_STRUCT(hello_codec, CODEC_ENTRY("uetdiag_agent", protocol, &codec_u32, false),
             CODEC_FIELD(version));
#undef OWNER

#define OWNER struct request
CODEC_STRUCT(request_codec, CODEC_FIELD(id), CODEC_FIELD_AS(op, operation_codec),
             CODEC_FIELD(worker), CODEC_FIELD(patience_ms),
             CODEC_OPTIONAL_AS(body, borrowed_codec));
#undef OWNER

#define OWNER struct reply
CODEC_STRUCT(reply_codec, CODEC_FIELD(id), CODEC_OPTIONAL_AS(error, probe_error_pointer_codec),
             CODEC_OPTIONAL_AS(measurement, measurement_codec),
             CODEC_OPTIONAL_AS(address, borrowed_codec), CODEC_OPTIONAL_AS(body, borrowed_codec));
#undef OWNER

const char *const link_type_names[LINK_TYPE_COUNT] = {
    [LINK_TYPE_UPROT] = "uprot", [LINK_TYPE_RXE] = "rxe", [LINK_TYPE_SIW] = "siw"};
static CODEC_ENUM(link_type_codec, enum link_type, link_type_names);

#define OWNER struct enter_request
CODEC_STRUCT(enter_request_codec, CODEC_OPTIONAL(workdir), CODEC_OPTIONAL(environment),
             CODEC_OPTIONAL(sudo), CODEC_OPTIONAL(rehearsal));
#undef OWNER

#define OWNER struct claim_request
CODEC_STRUCT(claim_request_codec, CODEC_FIELD(name), CODEC_OPTIONAL(claimant));
#undef OWNER

#define OWNER struct stage_request
CODEC_STRUCT(stage_request_codec, CODEC_FIELD(command), CODEC_OPTIONAL(environment));
#undef OWNER

#define OWNER struct device_request
CODEC_STRUCT(device_request_codec, CODEC_FIELD(name), CODEC_FIELD_AS(link_type, link_type_codec),
             CODEC_FIELD(netdev), CODEC_OPTIONAL(kmod), CODEC_OPTIONAL(reload));
#undef OWNER

#define OWNER struct setup_outcome
CODEC_STRUCT(setup_outcome_codec, CODEC_OPTIONAL_AS(cause, cause_codec), CODEC_FIELD(summary),
             CODEC_OPTIONAL(evidence), CODEC_OPTIONAL_AS(fix, fix_codec));
#undef OWNER
