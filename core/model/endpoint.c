#include "core/model/endpoint.h"

const char *const fabric_names[FABRIC_COUNT] = {
    [FABRIC_NONE] = "none",
    [FABRIC_INFINIBAND] = "InfiniBand",
    [FABRIC_ROCE] = "RoCE",
    [FABRIC_IWARP] = "iWARP",
    [FABRIC_EFA] = "EFA",
    [FABRIC_UET] = "UET",
    [FABRIC_SLINGSHOT] = "Slingshot",
    [FABRIC_SOCKETS] = "sockets",
};

CODEC_ENUM(fabric_codec, enum fabric, fabric_names);

#define OWNER struct endpoint
CODEC_STRUCT(endpoint_codec, CODEC_FIELD(host), CODEC_OPTIONAL(device), CODEC_FIELD(port),
             CODEC_FIELD(gid_index), CODEC_OPTIONAL_AS(fabric, fabric_codec),
             CODEC_OPTIONAL(address), CODEC_OPTIONAL(netdev), CODEC_OPTIONAL(pkey_index),
             CODEC_OPTIONAL(link_gbps), CODEC_OPTIONAL(chosen_by), CODEC_OPTIONAL(rail),
             CODEC_OPTIONAL(rail_subnet));
#undef OWNER

CODEC_POINTER(endpoint_pointer_codec, endpoint_codec);

bool endpoint_same(const struct endpoint *a, const struct endpoint *b)
{
    return text_equal(a->host, b->host) && text_equal(a->device, b->device) && a->port == b->port;
}

const char *endpoint_port_label(struct arena *arena, const struct endpoint *endpoint)
{
    return endpoint->device ? arena_printf(arena, "%s/%u", endpoint->device, endpoint->port) : "";
}

const char *endpoint_label(struct arena *arena, const struct endpoint *endpoint)
{
    if (!endpoint->device)
        return endpoint->host;
    return arena_printf(arena, "%s %s/%u", endpoint->host, endpoint->device, endpoint->port);
}
