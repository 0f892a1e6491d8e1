/*
 * Chooses a trace's packets. A router may answer only once a second, and then the first train at
 * its TTL gets that answer: so each volley is ordered by what is most needed.
 */
#include "core/model/search.h"
#include "diagnose/trace/trace.h"

#include <sys/param.h>

#define MOST_FAILING_FLOWS 16
#define TRACEROUTE_PORT 33434
#define FEW_SCOUTINGS 3
#define MOST_SCOUTINGS 8
#define MOST_VOLLEYS 70
#define MOST_IDLE_VOLLEYS 5
#define REST_MS 850 /* with the volley itself, over the second in which Linux allows one answer */
#define MOST_SAMPLES 64 /* of one flow at one TTL */
#define LOSS_TRAINS 4
#define CONTROL_TRAINS 3
#define FOCUS_PERIOD 4
#define VOLLEYS_BEFORE_TURNS 6
#define PASSING_AT_LAST_ROUTER 8

/* Those that take the UDP source port from the flow label, as rdma_get_udp_sport() does. */
static const struct driver {
    const char *name;
    bool labels_ipv6; /* and put the label in the IPv6 header */
} predictable_drivers[] = {
    {"mlx5_ib", true}, {"irdma", true},     {"hns_roce_hw_v2", true},
    {"mana_ib", true}, {"rdma_rxe", false},
};

static const struct driver *driver_of(const struct report *report, const struct endpoint *end)
{
    const struct host *host = report_host(report, end->host);
    const struct rdma_device *device =
        host && host->facts && end->device ? facts_device(host->facts, end->device) : NULL;

    return FIRST_IN_ARRAY(driver, predictable_drivers,
                          device && text_equal(device->driver, driver->name));
}

struct next_hop next_hop_between(const struct report *report, const struct endpoint *from,
                                 const struct endpoint *to)
{
    const struct host *host = report_host(report, from->host);
    struct ip_address source;
    struct ip_address peer;

    if (!host || !host->facts || !from->address || !to->address ||
        text_equal(from->host, to->host) || !ip_parse(from->address, &source) ||
        !ip_parse(to->address, &peer))
        return (struct next_hop){.reach = REACH_UNKNOWN};
    return net_reach(&host->facts->net, from->netdev, &source, &peer);
}

/* As ibv_flow_label_to_udp_sport() has it. */
static uint16_t source_port_of(uint32_t label)
{
    return (uint16_t)(((label & 0x3fff) ^ ((label & 0xfffff) >> 14)) | 0xc000);
}

static void add_flows(struct arena *arena, struct path_trace *trace,
                      const struct label_list *labels, bool failed, size_t most)
{
    FOR_EACH (label, labels) {
        const struct flow_route route = {source_port_of(*label), .destination_port = ROCE_UDP_PORT};

        if (trace->flows.count < most &&
            !ANY_OF(flow, &trace->flows, flow->ways->source_port == route.source_port))
            *LIST_ADD(arena, &trace->flows) =
                (struct traced_flow){*label, failed, .ways = {route, route}};
    }
}

struct path_trace *trace_new(struct arena *arena, const struct report *report,
                             const struct endpoint *from, const struct endpoint *to,
                             const struct label_list *failing, const struct label_list *passing)
{
    struct path_trace *trace = ARENA_NEW(arena, struct path_trace);
    const struct endpoint *unknown = !driver_of(report, from) ? from
                                     : !driver_of(report, to) ? to
                                                              : NULL;

    *trace = (struct path_trace){*from, *to, .tos = (uint8_t)setting_or(report->criteria.tos, 0)};
    add_flows(arena, trace, failing, true, MOST_FAILING_FLOWS);
    add_flows(arena, trace, passing, false, TRACE_MOST_FLOWS);
    if (unknown) {
        trace->obstacle = OBSTACLE_PORTS_UNKNOWN;
        trace->reason = endpoint_label(arena, unknown);
    }
    trace->routed = next_hop_between(report, from, to).reach == REACH_ROUTED;
    return trace;
}

static bool is_scouting(const struct path_trace *trace)
{
    return !trace->peer_follows &&
           trace->scoutings < (routers_are_counted(trace) ? FEW_SCOUTINGS : MOST_SCOUTINGS);
}

/* One end's trains at one TTL. */
struct salvo {
    struct arena *arena;
    const struct path_trace *trace;
    struct train_list *trains;
    enum way way;
    uint8_t ttl;
    bool labelled;
};

static const struct router_hop *hop_of(const struct salvo *salvo, const struct traced_flow *flow,
                                       int further)
{
    return flow_hop(flow, salvo->way, (unsigned int)(salvo->ttl + further));
}

static void add_train(const struct salvo *salvo, const struct traced_flow *flow, uint8_t packets)
{
    const struct flow_route *route = &flow->ways[salvo->way];

    if (!flow->unsent)
        *LIST_ADD(salvo->arena, salvo->trains) =
            (struct train){route->source_port, route->destination_port,
                           salvo->labelled ? flow->label : 0, salvo->ttl, packets};
}

static bool comes_the_same_way(const struct salvo *salvo, const struct traced_flow *a,
                               const struct traced_flow *b)
{
    return text_equal(hop_of(salvo, a, -1)->address, hop_of(salvo, b, -1)->address);
}

/* The first and the last router answer for every flow, so their answers are the scarce ones. */
static bool is_worth_mapping(const struct salvo *salvo, const struct traced_flow *passing)
{
    const struct path_trace *trace = salvo->trace;
    size_t known = 0;
    bool is_led_to = false;

    if (salvo->ttl > 1 && salvo->ttl < trace->routers)
        return true;
    FOR_EACH (flow, &trace->flows) {
        const struct router_hop *hop = hop_of(salvo, flow, 0);
        const bool alike = comes_the_same_way(salvo, flow, passing);

        if (alike && !hop->address && hop->silences)
            return true;
        known += hop->address && !flow->failed;
        is_led_to |= alike && hop->address;
    }
    return !is_led_to || known < (salvo->ttl == 1 ? 1 : PASSING_AT_LAST_ROUTER);
}

static bool is_suspect(const struct salvo *salvo, const struct traced_flow *flow, int further)
{
    return hop_is_shared(salvo->trace, flow, salvo->way, (unsigned int)(salvo->ttl + further));
}

/* Each volley starts at another flow, so that one whose answers are lost holds nothing up. */
static const struct traced_flow *in_turn(const struct path_trace *trace, size_t i)
{
    return &trace->flows.items[(i + (size_t)trace->volleys * CONTROL_TRAINS) % trace->flows.count];
}

static void add_unmapped_passing(const struct salvo *salvo)
{
    for (size_t i = 0; i < salvo->trace->flows.count; i++) {
        const struct traced_flow *flow = in_turn(salvo->trace, i);

        if (!flow->failed && !hop_of(salvo, flow, 0)->address && is_worth_mapping(salvo, flow))
            add_train(salvo, flow, 1);
    }
}

/* Passing flows that are known to be answered; first those that come the way of a failing one. */
static void add_controls(const struct salvo *salvo)
{
    const struct path_trace *trace = salvo->trace;
    size_t controls = 0;

    for (size_t i = 0; i < 2 * trace->flows.count && controls < CONTROL_TRAINS; i++) {
        const struct traced_flow *flow = in_turn(trace, i);

        if (flow->failed || !hop_of(salvo, flow, 0)->address)
            continue;
        const bool is_near =
            salvo->ttl <= 2 ||
            ANY_OF(other, &trace->flows, other->failed && comes_the_same_way(salvo, flow, other));

        if (is_near == (i < trace->flows.count)) {
            add_train(salvo, flow, TRAIN_MOST_PACKETS);
            controls++;
        }
    }
}

/*
 * Beyond a router that only failing flows cross, most volleys hold only those flows: one whose
 * answer is lost on the way back would use up the next router's ration.
 */
static void add_salvo(const struct salvo *salvo)
{
    const struct path_trace *trace = salvo->trace;
    const size_t first = salvo->trains->count;
    const bool follows_suspect =
        ANY_OF(flow, &trace->flows, flow->failed && is_suspect(salvo, flow, -1));
    const bool is_focused = follows_suspect && trace->volleys % FOCUS_PERIOD;
    const bool is_passing_turn =
        !follows_suspect && trace->volleys > VOLLEYS_BEFORE_TURNS && trace->volleys % 2;
    struct LIST_OF(const struct traced_flow *) lossy = {0};

    FOR_EACH (flow, &trace->flows) {
        const struct router_hop *hop = hop_of(salvo, flow, 0);
        const bool is_beyond = flow->failed && follows_suspect && is_suspect(salvo, flow, -1);

        if (!flow->failed || (is_focused && !is_beyond))
            continue;
        if (!hop->address && !is_passing_turn)
            add_train(salvo, flow, trace->volleys ? TRAIN_MOST_PACKETS : 1);
        else if (hop->address && hop->samples < MOST_SAMPLES && lossy.count < LOSS_TRAINS &&
                 (is_beyond || is_suspect(salvo, flow, 0)))
            *LIST_ADD(salvo->arena, &lossy) = flow;
    }
    const bool needs_controls = salvo->trains->count > first || lossy.count > 0;
    const bool lossy_first = follows_suspect || trace->volleys % 2 == 0;

    for (size_t i = 0; lossy_first && i < lossy.count; i++)
        add_train(salvo, lossy.items[i], TRAIN_MOST_PACKETS);
    if (!is_focused)
        add_unmapped_passing(salvo);
    if (needs_controls)
        add_controls(salvo);
    for (size_t i = 0; !lossy_first && i < lossy.count; i++)
        add_train(salvo, lossy.items[i], TRAIN_MOST_PACKETS);
}

static bool is_finished(const struct path_trace *trace)
{
    if (trace->obstacle || !trace->routed || trace->flows.count == 0)
        return true;
    if (is_scouting(trace))
        return false;
    const struct trace_reading reading = trace_read(trace);

    return trace->routers == 0 || trace->volleys >= MOST_VOLLEYS ||
           trace->idle_volleys >= MOST_IDLE_VOLLEYS || reading.paths_vary ||
           reading.verdict == TRACE_HOST_LINK || (reading.verdict == TRACE_LINK && reading.far);
}

/* Scouts count the routers as traceroute does, so that no packet reaches the peer's RoCE port. */
bool trace_next_volley(struct arena *arena, const struct report *report,
                       const struct path_trace *trace, struct volley *volley)
{
    if (is_finished(trace))
        return false;
    *volley = (struct volley){.rest_ms = trace->scoutings ? REST_MS : 0, .tos = trace->tos};
    for (enum way way = WAY_OUT; way < WAY_COUNT; way++) {
        const struct driver *driver = driver_of(report, trace_sender(trace, way));
        struct salvo salvo = {arena, trace, &volley->ways[way],
                              way,   1,     driver && driver->labels_ipv6};

        for (; is_scouting(trace) && salvo.ttl <= TRACE_MOST_ROUTERS; salvo.ttl++)
            *LIST_ADD(arena, salvo.trains) =
                (struct train){.destination_port = TRACEROUTE_PORT, .ttl = salvo.ttl, .packets = 1};
        for (; !is_scouting(trace) && salvo.ttl <= trace->routers; salvo.ttl++)
            add_salvo(&salvo);
    }
    return volley->ways[WAY_OUT].count + volley->ways[WAY_BACK].count > 0 ||
           trace->volleys > VOLLEYS_BEFORE_TURNS;
}

static void record_scouts(struct path_trace *trace, const struct volley *volley,
                          const struct echo_list echoes[WAY_COUNT])
{
    unsigned int peer_ttl = UINT8_MAX;

    for (enum way way = WAY_OUT; way < WAY_COUNT; way++) {
        const char *peer = trace_sender(trace, way_reversed(way))->address;

        for (size_t i = 0; i < echoes[way].count; i++) {
            const struct echo *echo = &echoes[way].items[i];
            const uint8_t ttl = volley->ways[way].items[i].ttl;

            if (text_equal(echo->address, peer))
                peer_ttl = MIN(peer_ttl, ttl);
            else if (echo->address && !echo->unreachable)
                trace->routers = MAX(trace->routers, ttl);
        }
    }
    trace->peer_follows = peer_ttl == trace->routers + 1U;
    trace->scoutings++;
}

/* Whether the train at `index` got no answer, where the next answer at its TTL was still to be had.
 */
static bool is_true_silence(const struct train_list *trains, const struct echo_list *echoes,
                            size_t index)
{
    for (size_t i = 0; i < trains->count; i++) {
        if (trains->items[i].ttl == trains->items[index].ttl && echoes->items[i].address)
            return i > index && trains->items[index].packets > 1;
    }
    return false;
}

/* Returns whether it brought anything new. */
static bool record_echo(struct arena *arena, struct router_hop *hop, const struct echo *echo,
                        const struct train *train, bool failed)
{
    const bool is_new = !hop->address;

    hop->varies |= echo->varies || (!is_new && !text_equal(hop->address, echo->address));
    hop->unreachable |= echo->unreachable;
    hop->address = hop->address ?: arena_strdup(arena, echo->address);
    if (train->packets == 1 || !echo->answered)
        return is_new;
    const unsigned int answered = echo->answered;

    hop->samples += (uint16_t)__builtin_popcount(answered);
    hop->gaps += (uint16_t)__builtin_popcount(answered & (~answered << 1));
    return is_new || failed;
}

void trace_record(struct arena *arena, struct path_trace *trace, const struct volley *volley,
                  const struct echo_list echoes[WAY_COUNT])
{
    bool learnt = false;

    if (is_scouting(trace)) {
        record_scouts(trace, volley, echoes);
        return;
    }
    for (enum way way = WAY_OUT; way < WAY_COUNT; way++) {
        for (size_t i = 0; i < echoes[way].count; i++) {
            const struct train *train = &volley->ways[way].items[i];
            const struct echo *echo = &echoes[way].items[i];
            struct traced_flow *flow =
                FIRST_OF(each, &trace->flows, each->ways[way].source_port == train->source_port);

            if (!flow)
                continue;
            while (flow->ways[way].hops.count < train->ttl)
                (void)LIST_ADD(arena, &flow->ways[way].hops);
            struct router_hop *hop = &flow->ways[way].hops.items[train->ttl - 1];

            flow->unsent |= echo->unsent;
            if (echo->address)
                learnt |= record_echo(arena, hop, echo, train, flow->failed);
            else if (flow->failed && is_true_silence(&volley->ways[way], &echoes[way], i))
                learnt |= ++hop->silences <= SILENCES_OF_A_BREAK;
        }
    }
    trace->volleys++;
    trace->idle_volleys = learnt ? 0 : trace->idle_volleys + 1;
}
