#include "core/report/path_trace.h"

#define OWNER struct router_hop
static CODEC_STRUCT(hop_codec, CODEC_OPTIONAL(address), CODEC_OPTIONAL(unreachable),
                    CODEC_OPTIONAL(varies), CODEC_OPTIONAL(samples), CODEC_OPTIONAL(gaps),
                    CODEC_OPTIONAL(silences));
#undef OWNER
static CODEC_LIST(hop_list_codec, ((struct flow_route *)0)->hops, hop_codec);

#define OWNER struct flow_route
static CODEC_STRUCT(route_codec, CODEC_FIELD(source_port), CODEC_FIELD(destination_port),
                    CODEC_OPTIONAL_AS(hops, hop_list_codec));
#undef OWNER

#define OWNER struct traced_flow
static CODEC_STRUCT(flow_codec, CODEC_FIELD(label), CODEC_OPTIONAL(failed), CODEC_OPTIONAL(unsent),
                    CODEC_ENTRY("out", ways[WAY_OUT], &route_codec, false),
                    CODEC_ENTRY("back", ways[WAY_BACK], &route_codec, false));
#undef OWNER
static CODEC_LIST(flow_list_codec, ((struct path_trace *)0)->flows, flow_codec);

static const char *const obstacle_names[OBSTACLE_COUNT] = {
    [OBSTACLE_NONE] = "none",
    [OBSTACLE_PORTS_UNKNOWN] = "ports unknown",
    [OBSTACLE_ERROR] = "error",
};

static CODEC_ENUM(obstacle_codec, enum trace_obstacle, obstacle_names);

#define OWNER struct path_trace
CODEC_STRUCT(path_trace_codec, CODEC_FIELD_AS(from, endpoint_codec),
             CODEC_FIELD_AS(to, endpoint_codec), CODEC_OPTIONAL(tos), CODEC_OPTIONAL(routed),
             CODEC_FIELD_AS(flows, flow_list_codec), CODEC_OPTIONAL_AS(obstacle, obstacle_codec),
             CODEC_OPTIONAL(reason), CODEC_OPTIONAL(routers), CODEC_OPTIONAL(peer_follows),
             CODEC_OPTIONAL(scoutings), CODEC_OPTIONAL(volleys), CODEC_OPTIONAL(idle_volleys));
#undef OWNER
CODEC_POINTER(path_trace_pointer_codec, path_trace_codec);

const struct router_hop *flow_hop(const struct traced_flow *flow, enum way way, unsigned int ttl)
{
    static const struct router_hop none;
    const struct flow_route *route = &flow->ways[way];

    return ttl >= 1 && ttl <= route->hops.count ? &route->hops.items[ttl - 1] : &none;
}
