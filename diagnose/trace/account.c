/* Words what a trace shows, and places the symptom by it. */
#include "core/model/search.h"
#include "diagnose/trace/trace.h"

#include <string.h>

#define MOST_TUPLES 4

static const struct symptom_type traced;

/* What the place of a symptom of that type is a part of. */
struct traced_place {
    struct place place;
    struct trace_reading reading;
};

struct telling {
    struct arena *arena;
    const struct path_trace *trace;
    struct trace_reading reading;
    struct account *account;
};

static const char *sender_name(const struct telling *telling, enum way way)
{
    return nic_text(telling->arena, trace_sender(telling->trace, way));
}

static const char *socket_text(struct arena *arena, const char *address, uint16_t port)
{
    return arena_printf(arena, address && strchr(address, ':') ? "[%s]:%u" : "%s:%u",
                        address ?: "?", port);
}

static const char *tuple_text(const struct telling *telling, const struct traced_flow *flow,
                              enum way way)
{
    struct arena *arena = telling->arena;
    const char *source = trace_sender(telling->trace, way)->address;
    const char *destination =
        socket_text(arena, trace_sender(telling->trace, way_reversed(way))->address,
                    flow->ways[way].destination_port);

    if (telling->trace->obstacle == OBSTACLE_PORTS_UNKNOWN)
        return arena_printf(arena, "UDP %s > %s (flow label 0x%05x)", source ?: "?", destination,
                            flow->label);
    return arena_printf(arena, "UDP %s > %s",
                        socket_text(arena, source, flow->ways[way].source_port), destination);
}

/* Where the way is known, only the flows that cross the link that way are of use to its owner. */
static void give_tuples(const struct telling *telling)
{
    struct arena *arena = telling->arena;
    const struct trace_reading *reading = &telling->reading;
    struct text_list tuples = {0};

    if (reading->example)
        *LIST_ADD(arena, &tuples) = tuple_text(telling, reading->example, reading->way);
    FOR_EACH (flow, &telling->trace->flows) {
        for (enum way way = WAY_OUT; way < WAY_COUNT && flow->failed && !reading->example; way++)
            *LIST_ADD(arena, &tuples) = tuple_text(telling, flow, way);
    }
    if (tuples.count == 0)
        return;
    account_text(arena, telling->account, "flows", text_list_join(arena, &tuples, ", "));
    tuples.count = tuples.count < MOST_TUPLES ? tuples.count : MOST_TUPLES;
    account_say(arena, telling->account, "%s, with DSCP %u: %s",
                reading->example ? "a flow that fails there"
                                 : "flows that fail one way or the other, for the network team",
                telling->trace->tos >> 2, text_list_join(arena, &tuples, ", "));
}

static const char *why_unclear(const struct telling *telling)
{
    struct arena *arena = telling->arena;
    const struct path_trace *trace = telling->trace;

    if (!trace->routed || (trace->peer_follows && trace->routers == 0))
        return "no router is known to be between the hosts";
    if (trace->obstacle == OBSTACLE_PORTS_UNKNOWN)
        return arena_printf(arena, "the UDP source ports of %s cannot be predicted",
                            trace->reason ?: "an adapter");
    if (trace->obstacle == OBSTACLE_ERROR)
        return trace->reason ?: "it failed";
    if (trace->scoutings == 0)
        return "this pair was not traced";
    if (trace->routers == 0)
        return "no router answered with ICMP";
    if (trace->routers == 1)
        return trace->peer_follows ? "there is only one router between the hosts"
                                   : "only the first router answered with ICMP";
    if (telling->reading.paths_vary)
        return "one flow takes several paths, as with adaptive routing or packet spraying";
    return "no hop that answers sets the failing flows apart from the passing ones";
}

static const char *route_text(const struct telling *telling)
{
    const struct trace_reading *reading = &telling->reading;
    struct text_list hops = {0};

    for (unsigned int ttl = 1; ttl <= telling->trace->routers; ttl++) {
        const struct router_hop *hop = flow_hop(reading->example, reading->way, ttl);

        text_list_add(telling->arena, &hops, "%s%s", hop->address ?: "*",
                      hop->unreachable ? " (says unreachable)" : "");
    }
    return text_list_join(telling->arena, &hops, ", ");
}

static void give_grounds(const struct telling *telling)
{
    struct arena *arena = telling->arena;
    struct account *account = telling->account;
    const struct trace_reading *reading = &telling->reading;
    const bool stops = reading->verdict != TRACE_ROUTER && reading->loss.samples == 0;

    account_say(arena, account,
                "traced from %s to %s, %zu failing flows %s %s, and none of %zu passing flows "
                "does; one goes by %s",
                sender_name(telling, reading->way),
                sender_name(telling, way_reversed(reading->way)), reading->sharing,
                !stops          ? "cross"
                : reading->near ? "stop after"
                                : "stop before",
                reading->shared ?: "the first router", reading->others, route_text(telling));
    if (reading->loss.samples)
        account_say(arena, account,
                    "%zu of %zu trace packets that cross the link were lost, against %zu of %zu "
                    "that do not",
                    reading->loss.gaps, reading->loss.samples, reading->reference.gaps,
                    reading->reference.samples);
    else if (stops && reading->far)
        account_say(arena, account, "%s is the %s", reading->far,
                    arena_printf(arena,
                                 reading->by_elimination
                                     ? "one spine that answers %s and never this end"
                                     : "next router, by the address with which it answers %s",
                                 sender_name(telling, way_reversed(reading->way))));
}

static const char *link_text(struct arena *arena, const struct trace_reading *reading)
{
    if (reading->verdict == TRACE_ROUTER)
        return arena_printf(arena, "a link of %s", reading->near);
    return arena_printf(arena, "%s <-> %s", reading->near, reading->far ?: "its next hop");
}

static void blame_link(const struct telling *telling, struct place *place)
{
    struct arena *arena = telling->arena;
    struct account *account = telling->account;
    const struct trace_reading *reading = &telling->reading;

    *place = (struct place){PLACE_LINK, .link = link_text(arena, reading)};
    account->summary =
        reading->verdict == TRACE_ROUTER
            ? arena_printf(arena, "flows that cross the router at %s fail", reading->near)
            : arena_printf(arena, "the link between the switch at %s and %s %s", reading->near,
                           reading->far ? arena_printf(arena, "the one at %s", reading->far)
                                        : "its next hop",
                           reading->loss.samples ? "loses packets"
                                                 : "drops the flows that cross it");
    account->advice = (struct advice_list){0};
    fix_say(arena, &account->fix,
            "drain no host. %s, read the error counters at both ends of %s, and take %s out of "
            "the ECMP group until it is repaired",
            reading->far ? "Find the switches that have these addresses"
                         : arena_printf(arena,
                                        "Ask the switch that has %s by which ports the flow "
                                        "above comes and goes",
                                        reading->near),
            reading->far ? "the link between them" : "those links",
            reading->far ? "it" : "the bad one");
}

/* Hosts that share a leaf share its uplinks, so which pairs fail says nothing about a host. */
static void blame_path(const struct telling *telling, const struct nodes *nodes,
                       const struct traffic *traffic, struct place *place)
{
    const size_t from = node_of(nodes, traffic->from);
    const size_t to = node_of(nodes, traffic->to);

    *place = (struct place){.kind = PLACE_PAIRS};
    *LIST_ADD(telling->arena, &place->nodes) = from < to ? from : to;
    *LIST_ADD(telling->arena, &place->nodes) = from < to ? to : from;
    telling->account->summary = "some flows fail while others work: one of several paths is bad";
    telling->account->advice = (struct advice_list){0};
    fix_say(telling->arena, &telling->account->fix,
            "give the flows above to the network team: each switch can tell by which port they "
            "leave. Then compare the error counters of those links");
}

/* Whether there may be links between routers on the way. */
static bool crosses_routers(const struct path_trace *trace)
{
    return trace->routed && !(trace->peer_follows && trace->routers <= 1);
}

static void join(struct arena *arena, struct symptom *earlier, const struct symptom *symptom,
                 const struct nodes *nodes)
{
    bool *named = ARENA_ARRAY(arena, bool, nodes->count);
    struct place *place = (struct place *)earlier->place;

    FOR_EACH (node, &earlier->place->nodes)
        named[*node] = true;
    FOR_EACH (node, &symptom->place->nodes)
        named[*node] = true;
    place->nodes = nodes_marked(arena, nodes, named);
    FOR_EACH (traffic, &symptom->traffic)
        *LIST_ADD(arena, &earlier->traffic) = *traffic;
    for (size_t i = 0; !place->link && i < symptom->account.evidence.count; i++)
        text_list_add_unique(arena, &earlier->account.evidence, symptom->account.evidence.items[i]);
    if (place->link)
        account_say(arena, &earlier->account, "flows from %s to %s fail there too",
                    nic_text(arena, symptom->traffic.items->from),
                    nic_text(arena, symptom->traffic.items->to));
}

void trace_explain(struct arena *arena, const struct nodes *nodes, const struct path_trace *trace,
                   struct symptom_list *symptoms)
{
    struct symptom *symptom = symptoms->items[symptoms->count - 1];
    const struct telling telling = {arena, trace, trace_read(trace), &symptom->account};
    const enum trace_verdict verdict = telling.reading.verdict;
    struct traced_place *own = ARENA_NEW(arena, struct traced_place);
    struct place *place = &own->place;

    if (verdict == TRACE_UNCLEAR)
        account_say(arena, &symptom->account, "a trace cannot name the link: %s",
                    why_unclear(&telling));
    else
        give_grounds(&telling);
    give_tuples(&telling);
    if (verdict >= TRACE_ROUTER)
        blame_link(&telling, place);
    else if (verdict == TRACE_UNCLEAR && crosses_routers(trace))
        blame_path(&telling, nodes, symptom->traffic.items, place);
    else
        return;
    own->reading = telling.reading;
    symptom->place = place;
    symptom->site = (struct site){0};
    symptom->type = &traced;

    struct symptom **earlier =
        FIRST_OF(each, symptoms,
                 (*each)->type == &traced &&
                     readings_name_one_link(&((const struct traced_place *)(*each)->place)->reading,
                                            &own->reading));
    if (earlier && *earlier != symptom) {
        join(arena, *earlier, symptom, nodes);
        symptoms->count--;
    }
}
