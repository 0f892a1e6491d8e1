#include "core/model/volley.h"

#define OWNER struct train
static CODEC_STRUCT(train_codec, CODEC_OPTIONAL(source_port), CODEC_FIELD(destination_port),
                    CODEC_OPTIONAL(flow_label), CODEC_FIELD(ttl), CODEC_FIELD(packets));
#undef OWNER
static CODEC_LIST(train_list_codec, struct train_list, train_codec);

#define OWNER struct volley
CODEC_STRUCT(volley_codec, CODEC_OPTIONAL(rest_ms), CODEC_OPTIONAL(tos),
             CODEC_ENTRY("out", ways[WAY_OUT], &train_list_codec, true),
             CODEC_ENTRY("back", ways[WAY_BACK], &train_list_codec, true));
#undef OWNER

#define OWNER struct echo
static CODEC_STRUCT(echo_codec, CODEC_OPTIONAL(address), CODEC_OPTIONAL(answered),
                    CODEC_OPTIONAL(unreachable), CODEC_OPTIONAL(varies), CODEC_OPTIONAL(unsent));
#undef OWNER
CODEC_LIST(echo_list_codec, struct echo_list, echo_codec);
