#include "core/report/ib_fabric.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static CODEC_LIST(subnets_codec, struct ib_subnet_list, ib_subnet_codec);

#define OWNER struct ib_survey
static CODEC_STRUCT(survey_codec, CODEC_OPTIONAL_AS(host_ports, ib_host_ports_codec),
                    CODEC_OPTIONAL_AS(subnets, subnets_codec));
#undef OWNER

#define OWNER struct ib_fabric
static CODEC_STRUCT(whole_codec, CODEC_FIELD_AS(now, survey_codec),
                    CODEC_OPTIONAL_AS(earlier, survey_codec),
                    CODEC_OPTIONAL_AS(last_good, survey_codec), CODEC_OPTIONAL(from_dump));
#undef OWNER

CODEC_POINTER(ib_fabric_pointer_codec, whole_codec);

static json_t *encode_summary(const struct codec *codec, const void *value)
{
    const struct ib_fabric *fabric = *(const struct ib_fabric *const *)value;
    json_t *subnets = json_array();

    (void)codec;
    FOR_EACH (subnet, &fabric->now.subnets) {
        const struct ib_host_port *reader = &subnet->reader;
        const struct ib_census census = ib_census_of(subnet, 1);
        json_t *json = json_pack("{sI sI sI}", "switches", (json_int_t)census.switches, "adapters",
                                 (json_int_t)census.adapters, "cables", (json_int_t)census.cables);

        if (reader->host) {
            json_object_set_new(json, "requests", json_integer(subnet->requests));
            json_object_set_new(json, "from",
                                json_pack("{so so si}", "host", codec_json_text(reader->host),
                                          "device", codec_json_text(reader->device), "port",
                                          reader->port));
        }
        json_array_append_new(subnets, json);
    }
    return subnets;
}

const struct codec ib_fabric_summary_codec = {
    .methods = &(const struct codec_methods){.encode = encode_summary}, .bytes = sizeof(void *)};

int ib_fabric_check(const struct ib_fabric *fabric, struct error *error)
{
    const struct ib_survey *const surveys[] = {&fabric->now, &fabric->earlier, &fabric->last_good};

    FOR_EACH_IN_ARRAY (survey, surveys) {
        FOR_EACH (subnet, &(*survey)->subnets) {
            if (ib_subnet_check(subnet, error) < 0) {
                error_prefix(error, "fabric");
                return -EINVAL;
            }
        }
    }
    return 0;
}

struct ib_end ib_far_end(const struct ib_subnet *subnet, const struct ib_port *port)
{
    if (!port || !port->peer)
        return (struct ib_end){0};
    struct ib_node *node = &subnet->nodes.items[port->peer - 1];

    return (struct ib_end){node, ib_node_port(node, port->peer_port)};
}

bool ib_port_is_cabled(const struct ib_subnet *subnet, const struct ib_node *node,
                       const struct ib_port *port)
{
    return port->peer && node->kind != IB_KIND_AGGREGATOR &&
           subnet->nodes.items[port->peer - 1].kind != IB_KIND_AGGREGATOR;
}

struct ib_census ib_census_of(const struct ib_subnet *subnets, size_t count)
{
    struct ib_census census = {0};

    for (size_t i = 0; i < count; i++) {
        FOR_EACH (node, &subnets[i].nodes) {
            census.switches += node->kind == IB_KIND_SWITCH;
            census.adapters += node->kind == IB_KIND_ADAPTER || node->kind == IB_KIND_ROUTER;
            FOR_EACH (port, &node->ports)
                census.cables += ib_port_is_cabled(&subnets[i], node, port);
        }
    }
    census.cables /= 2;
    return census;
}

const char *ib_end_name(struct arena *arena, struct ib_end end)
{
    return end.node ? arena_printf(arena, "%s port %u", end.node->name, end.port->number)
                    : "(no answer)";
}

static int compare_switches(const void *a, const void *b)
{
    const struct ib_node *one = *(struct ib_node *const *)a;
    const struct ib_node *other = *(struct ib_node *const *)b;

    return (int)other->level - (int)one->level ?: strverscmp(one->name, other->name);
}

struct ib_node_pointers ib_switches_by_level(struct arena *arena, const struct ib_subnet *subnet)
{
    struct ib_node_pointers switches = {0};

    FOR_EACH (node, &subnet->nodes) {
        if (node->kind == IB_KIND_SWITCH)
            *LIST_ADD(arena, &switches) = node;
    }
    if (switches.items)
        qsort(switches.items, switches.count, sizeof(struct ib_node *), compare_switches);
    return switches;
}
