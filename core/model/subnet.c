#include "core/model/subnet.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#define AGGREGATOR_DEVICE_ID 0xcf09

const char *const ib_speed_names[IB_SPEED_COUNT] = {"?",   "SDR", "DDR", "QDR", "FDR10",
                                                    "FDR", "EDR", "HDR", "NDR", "XDR"};
const char *const ib_counter_names[IB_COUNTER_COUNT] = {
    [IB_LINK_DOWNED] = "link_downed",
    [IB_SYMBOL_ERRORS] = "symbol_error",
    [IB_RECOVERIES] = "link_error_recovery",
    [IB_RECEIVE_ERRORS] = "port_rcv_errors",
    [IB_INTEGRITY_ERRORS] = "local_link_integrity_errors",
    [IB_OVERRUNS] = "excessive_buffer_overrun_errors",
    [IB_DISCARDS] = "port_xmit_discards",
    [IB_TRANSMIT_WAIT] = "port_xmit_wait",
};

static const char *const kind_names[IB_KIND_COUNT] = {"adapter", "switch", "router", "aggregator"};
static const char *const state_names[IB_STATE_COUNT] = {"up", "init", "disabled", "unread"};
static const char *const manager_names[IB_MANAGER_COUNT] = {"none", "silent", "starting", "standby",
                                                            "master"};
static CODEC_ENUM(kind_codec, enum ib_kind, kind_names);
static CODEC_ENUM(speed_codec, enum ib_speed, ib_speed_names);
static CODEC_ENUM(state_codec, enum ib_state, state_names);
static CODEC_ENUM(manager_codec, enum ib_manager, manager_names);

#define OWNER struct ib_port
#define COUNTER(key, index) CODEC_ENTRY(key, counters[index], &codec_u32, true)
static CODEC_STRUCT(port_codec, CODEC_FIELD(number), CODEC_OPTIONAL_AS(state, state_codec),
                    CODEC_OPTIONAL(peer), CODEC_OPTIONAL(peer_port), CODEC_OPTIONAL(lanes),
                    CODEC_OPTIONAL(most_lanes), CODEC_OPTIONAL_AS(speed, speed_codec),
                    CODEC_OPTIONAL(lid), CODEC_OPTIONAL(lmc), CODEC_OPTIONAL(lid_leads_elsewhere),
                    CODEC_OPTIONAL(counted), COUNTER("downed", IB_LINK_DOWNED),
                    COUNTER("symbol", IB_SYMBOL_ERRORS), COUNTER("recovery", IB_RECOVERIES),
                    COUNTER("rcv", IB_RECEIVE_ERRORS), COUNTER("integrity", IB_INTEGRITY_ERRORS),
                    COUNTER("overrun", IB_OVERRUNS), COUNTER("discards", IB_DISCARDS),
                    COUNTER("wait", IB_TRANSMIT_WAIT), CODEC_OPTIONAL(probe_errors));
#undef OWNER

static CODEC_LIST(ports_codec, struct ib_port_list, port_codec);

#define OWNER struct ib_node
static CODEC_STRUCT(node_codec, CODEC_FIELD(guid), CODEC_OPTIONAL_AS(kind, kind_codec),
                    CODEC_OPTIONAL(vendor_id), CODEC_OPTIONAL(device_id),
                    CODEC_OPTIONAL(rack_label), CODEC_OPTIONAL(host), CODEC_OPTIONAL(device),
                    CODEC_FIELD(port_count), CODEC_OPTIONAL_AS(manager, manager_codec),
                    CODEC_OPTIONAL(adaptive), CODEC_OPTIONAL(forwarding),
                    CODEC_FIELD_AS(ports, ports_codec));
#undef OWNER

#define OWNER struct ib_host_port
static CODEC_STRUCT(host_port_codec, CODEC_FIELD(host), CODEC_FIELD(device), CODEC_FIELD(port),
                    CODEC_FIELD(node_guid), CODEC_OPTIONAL(linked),
                    CODEC_OPTIONAL_AS(cause, cause_codec), CODEC_OPTIONAL(unread));
#undef OWNER

CODEC_LIST(ib_host_ports_codec, struct ib_host_port_list, host_port_codec);
static CODEC_LIST(nodes_codec, struct ib_node_list, node_codec);
static CODEC_LIST(lids_codec, struct lid_list, codec_u16);

#define OWNER struct ib_subnet
CODEC_STRUCT(ib_subnet_codec, CODEC_OPTIONAL_AS(reader, host_port_codec),
             CODEC_ENTRY("read", read_unix_ms, &codec_unix_ms, true), CODEC_OPTIONAL(requests),
             CODEC_OPTIONAL(complaints), CODEC_OPTIONAL_AS(routed_lids, lids_codec),
             CODEC_FIELD_AS(nodes, nodes_codec));
#undef OWNER

#define OWNER struct ib_request
CODEC_STRUCT(ib_request_codec, CODEC_OPTIONAL(device), CODEC_OPTIONAL(port),
             CODEC_OPTIONAL(node_guid));
#undef OWNER

#define OWNER struct ib_answer
CODEC_STRUCT(ib_answer_codec, CODEC_OPTIONAL_AS(ports, ib_host_ports_codec),
             CODEC_OPTIONAL_AS(subnet, ib_subnet_codec));
#undef OWNER

const char *ib_guid_text(struct arena *arena, uint64_t guid)
{
    return arena_printf(arena, "%04x:%04x:%04x:%04x", (uint16_t)(guid >> 48),
                        (uint16_t)(guid >> 32), (uint16_t)(guid >> 16), (uint16_t)guid);
}

const char *ib_guid_for_tools(struct arena *arena, const char *guid)
{
    return arena_printf(arena, "0x%s", text_replace(arena, guid, ":", ""));
}

static bool fits_any(const char *text, const char *const *globs)
{
    while (*globs && fnmatch(*globs, text, FNM_CASEFOLD) != 0)
        globs++;
    return *globs != NULL;
}

/* A managed switch says "MF0;NAME:MODEL/U1", and a chassis adds the slot: "MODEL/L05/U1". */
static const char *managed_name(struct arena *arena, const char *description)
{
    const char *name = strchr(description, ';') + 1;
    const size_t length = strcspn(name, ":");
    const char *slot = strchr(name + length, '/');

    return arena_printf(arena, "%.*s%s", (int)length, name,
                        slot && !text_equal(slot, "/U1") ? slot : "");
}

void ib_node_describe(struct arena *arena, struct ib_node *node, const char *description)
{
    const char *text = text_trim(arena_strdup(arena, description));
    const struct text_list words = text_split(arena, text, " ");
    const bool is_adapter = node->kind == IB_KIND_ADAPTER;

    node->rack_label = node->host = node->device = NULL;
    if (is_adapter &&
        (node->device_id == AGGREGATOR_DEVICE_ID || text_contains(text, "Aggregation Node")))
        node->kind = IB_KIND_AGGREGATOR;
    /* What the factory, or a host that has no name yet, has put there. */
    if (fits_any(text,
                 WORDS("", "*Mellanox Technologies*", "localhost *", "localhost.* *", "(none) *")))
        return;
    if (is_adapter && words.count == 2 && isalnum((unsigned char)*text) &&
        !strpbrk(words.items[0], ",[]@=:/*?") &&
        fits_any(words.items[1],
                 WORDS("HCA-[0-9]*", "mlx[0-9]_*", "ib[a-z0-9]*", "qib[0-9]*", "mthca[0-9]*"))) {
        node->host = words.items[0];
        node->device = words.items[1];
    } else {
        node->rack_label = fits_any(text, WORDS("MF[0-9];?*:*")) ? managed_name(arena, text) : text;
    }
}

static int compare_number(const void *number, const void *port)
{
    return (int)*(const uint32_t *)number - ((const struct ib_port *)port)->number;
}

struct ib_port *ib_node_port(const struct ib_node *node, uint32_t number)
{
    return node->ports.count ? bsearch(&number, node->ports.items, node->ports.count,
                                       sizeof(struct ib_port), compare_number)
                             : NULL;
}

double ib_port_gbps(const struct ib_port *port)
{
    static const double lane_gbps[IB_SPEED_COUNT] = {0, 2, 4, 8, 10, 13.64, 25, 50, 100, 200};

    return port->lanes * lane_gbps[port->speed];
}

const char *ib_port_rate(struct arena *arena, const struct ib_port *port)
{
    return arena_printf(arena, "%ux%s", port->lanes, ib_speed_names[port->speed]);
}

static bool has_other_end(const struct ib_subnet *subnet, size_t index, const struct ib_port *port)
{
    const struct ib_port *other =
        port->peer <= subnet->nodes.count
            ? ib_node_port(&subnet->nodes.items[port->peer - 1], port->peer_port)
            : NULL;

    return other && other != port && other->peer == index + 1 && other->peer_port == port->number;
}

int ib_subnet_check(const struct ib_subnet *subnet, struct error *error)
{
    if (subnet->nodes.count > IB_MOST_NODES)
        return FAIL_WITH(error, EINVAL, "a subnet has at most %u nodes", IB_MOST_NODES);
    for (size_t i = 0; i < subnet->nodes.count; i++) {
        const struct ib_node *node = &subnet->nodes.items[i];
        unsigned int last = 0;

        if (!node->host != !node->device ||
            (node->forwarding && strlen(node->forwarding) != 2 * subnet->routed_lids.count))
            return FAIL_WITH(error, EINVAL, "node %zu is incomplete", i + 1);
        FOR_EACH (port, &node->ports) {
            if (port->number <= last || port->number > node->port_count || port->lmc > 7 ||
                (port->peer && !has_other_end(subnet, i, port)))
                return FAIL_WITH(error, EINVAL, "node %zu: port %u does not fit the rest", i + 1,
                                 port->number);
            last = port->number;
        }
    }
    return 0;
}
