/*
 * Names a link only on two grounds together: failing flows cross it and passing ones do not, beyond
 * chance; and the traces themselves stop or lose packets there. An ICMP answer finds its own way
 * back, so a missing one means nothing by itself.
 */
#include "core/model/search.h"
#include "diagnose/trace/trace.h"

#include <math.h>
#include <sys/param.h>

#define MOST_CHANCE 0.001
#define LEAST_GAPS 4
#define MOST_CHANCE_OF_LOSS 0.0001 /* it is looked at after every volley */
#define LOSS_CONTRAST 8            /* a lossy hop's share of gaps over its reference's */
#define SAMPLES_A_STRAY_GAP 8
#define FLOWS_A_ROUTER 5 /* with so many, it is unlikely that a router was missed */

#define FOR_EACH_TRACED(flow, trace) \
    FOR_EACH (flow, &(trace)->flows) \
        if (!flow->unsent)

static double log_choices(size_t all, size_t chosen)
{
    return lgamma((double)all + 1) - lgamma((double)chosen + 1) -
           lgamma((double)(all - chosen) + 1);
}

double chance_of_overlap(size_t all, size_t marked, size_t drawn, size_t hits)
{
    double chance = 0;

    for (; hits <= MIN(marked, drawn); hits++) {
        if (drawn - hits <= all - marked)
            chance += exp(log_choices(marked, hits) + log_choices(all - marked, drawn - hits) -
                          log_choices(all, drawn));
    }
    return chance;
}

static const char *address_at(const struct traced_flow *flow, enum way way, unsigned int ttl)
{
    const struct router_hop *hop = flow_hop(flow, way, ttl);

    return hop->unreachable ? NULL : hop->address;
}

/* A path through a Clos network has as many routers before its top as after. */
bool routers_are_counted(const struct path_trace *trace)
{
    return trace->peer_follows || (trace->routers > 1 && trace->routers % 2);
}

static bool is_beyond_chance(const struct trace_reading *reading, size_t failing)
{
    return chance_of_overlap(failing + reading->others, failing, reading->sharing,
                             reading->sharing) <= MOST_CHANCE;
}

/* Counts the flows at the example's hop. A router that refuses a flow has its own group. */
static bool count_sharers(const struct path_trace *trace, struct trace_reading *reading)
{
    const struct router_hop *own = flow_hop(reading->example, reading->way, reading->ttl);
    size_t failing = 0;

    reading->shared = own->address;
    FOR_EACH_TRACED (flow, trace) {
        const struct router_hop *hop = flow_hop(flow, reading->way, reading->ttl);
        const bool same =
            text_equal(hop->address, own->address) && hop->unreachable == own->unreachable;

        if (!hop->address)
            continue;
        if (same && !flow->failed)
            return false;
        failing += flow->failed;
        reading->others += !flow->failed;
        reading->sharing += same;
    }
    return reading->ttl > 1 && is_beyond_chance(reading, failing);
}

bool hop_is_shared(const struct path_trace *trace, const struct traced_flow *flow, enum way way,
                   unsigned int ttl)
{
    return address_at(flow, way, ttl) &&
           count_sharers(trace, &(struct trace_reading){.way = way, .ttl = ttl, .example = flow});
}

/* The address that all the flows which got an answer at this TTL have, or NULL. */
static const char *only_address(const struct path_trace *trace, enum way way, unsigned int ttl)
{
    const char *only = NULL;

    FOR_EACH_TRACED (flow, trace) {
        const char *address = address_at(flow, way, ttl);

        if (address && only && !text_equal(address, only))
            return NULL;
        only = address ?: only;
    }
    return only;
}

/* A router that answers from its loopback has one address, however a flow comes to it. */
static bool answers_by_port(const struct path_trace *trace, enum way way)
{
    return ANY_OF(flow, &trace->flows, address_at(flow, way, trace->routers)) &&
           !only_address(trace, way, trace->routers);
}

static void add_loss(struct loss *loss, const struct router_hop *hop)
{
    loss->samples += hop->samples;
    loss->gaps += MIN(hop->gaps, hop->samples);
}

/* Whether the flow's packets get as far as the hop before `ttl`, and no answer comes from beyond.
 */
static bool breaks_at(const struct path_trace *trace, const struct traced_flow *flow, enum way way,
                      unsigned int ttl)
{
    for (unsigned int each = 1; each <= trace->routers; each++) {
        const struct router_hop *hop = flow_hop(flow, way, each);

        if (each < ttl ? hop->unreachable || (hop->silences && !hop->address) : !!hop->address)
            return false;
    }
    return flow->failed && flow_hop(flow, way, ttl)->silences >= SILENCES_OF_A_BREAK &&
           (ttl == 1 || address_at(flow, way, ttl - 1));
}

/* The two ends of a point-to-point link have a /30 or a /31 to themselves, or a /126 or a /127. */
static bool share_a_link(const char *one, const char *other)
{
    struct ip_address a;
    struct ip_address b;

    if (!one || !other || !ip_parse(one, &a) || !ip_parse(other, &b))
        return false;
    return ip_prefix_contains(&(struct ip_prefix){a, ip_bits(a.family) - 2}, &b);
}

/* Whether two flows of opposite ways cross one spine: they meet it or one of its links. */
static bool meet_at_spine(enum way way, const struct traced_flow *flow,
                          const struct traced_flow *opposite)
{
    const char *own = address_at(flow, way, 2);
    const char *other = address_at(opposite, way_reversed(way), 2);

    return own && (text_equal(own, other) || share_a_link(address_at(flow, way, 3), other) ||
                   share_a_link(own, address_at(opposite, way_reversed(way), 3)));
}

/* How many addresses answered at a TTL; 0 where the flows are too few to have met them all. */
static size_t count_routers(const struct path_trace *trace, enum way way, unsigned int ttl)
{
    size_t routers = 0;
    size_t flows = 0;

    FOR_EACH_TRACED (flow, trace) {
        const char *address = address_at(flow, way, ttl);

        flows += address != NULL;
        routers += address && flow == FIRST_OF(first, &trace->flows,
                                               text_equal(address_at(first, way, ttl), address));
    }
    return flows >= FLOWS_A_ROUTER * routers ? routers : 0;
}

static bool is_spine_met(const struct path_trace *trace, enum way way, const char *spine)
{
    FOR_EACH (opposite, &trace->flows) {
        if (text_equal(address_at(opposite, way_reversed(way), 2), spine) &&
            ANY_OF(flow, &trace->flows, meet_at_spine(way, flow, opposite)))
            return true;
    }
    return false;
}

/* Whether one address of a spine stands for several at the other end, as with parallel links. */
static bool spines_fan_out(const struct path_trace *trace, enum way way)
{
    FOR_EACH (flow, &trace->flows) {
        const char *met = NULL;

        FOR_EACH (opposite, &trace->flows) {
            const char *spine = address_at(opposite, way_reversed(way), 2);

            if (!spine || text_equal(spine, met) ||
                !ANY_OF(alike, &trace->flows,
                        text_equal(address_at(alike, way, 2), address_at(flow, way, 2)) &&
                            meet_at_spine(way, alike, opposite)))
                continue;
            if (met)
                return true;
            met = spine;
        }
    }
    return false;
}

/* In a leaf-spine network, the one spine that answers the peer and never this end. */
static const char *missing_spine(const struct path_trace *trace, enum way way)
{
    const enum way other_way = way_reversed(way);
    const size_t seen = count_routers(trace, way, 2);
    const char *missing = NULL;
    bool several = false;

    if (trace->routers != 3 || !seen || count_routers(trace, other_way, 2) != seen + 1)
        return NULL;
    FOR_EACH_TRACED (opposite, trace) {
        const char *spine = address_at(opposite, other_way, 2);

        if (!spine || text_equal(missing, spine) || is_spine_met(trace, way, spine))
            continue;
        /* A cable that is dead both ways also swallows the answers that would rule others out. */
        if (opposite->failed && hop_is_shared(trace, opposite, other_way, 2))
            return spine;
        several |= missing != NULL;
        missing = spine;
    }
    return several || spines_fan_out(trace, way) ? NULL : missing;
}

/*
 * A router that passing flows cross too may have a bad one among parallel links. But an answer may
 * also follow the flow's own way back, and be lost where that is: so the way back must be whole.
 */
static bool is_own_break(const struct path_trace *trace, const struct traced_flow *flow,
                         enum way way, unsigned int ttl)
{
    const char *near = address_at(flow, way, ttl - 1);

    return breaks_at(trace, flow, way, ttl) &&
           (ttl <= 2 || address_at(flow, way_reversed(way), trace->routers) ||
            !ANY_OF(other, &trace->flows,
                    !other->failed && text_equal(address_at(other, way, ttl - 1), near)));
}

static bool read_break(const struct path_trace *trace, struct trace_reading *reading)
{
    const enum way way = reading->way;
    const unsigned int ttl = reading->ttl;
    struct loss before = {0};
    size_t failing = 0;

    if (!is_own_break(trace, reading->example, way, ttl) ||
        (ttl > 1 && !routers_are_counted(trace)))
        return false;
    reading->shared = reading->near = address_at(reading->example, way, ttl - 1);
    FOR_EACH_TRACED (flow, trace) {
        const char *near = address_at(flow, way, ttl - 1);
        const bool may_be_near = !near || text_equal(near, reading->near);

        /* A passing flow that is as silent shows that it is the answers which are missing. */
        if (!flow->failed && may_be_near && !address_at(flow, way, ttl))
            return false;
        /* A router that never answers would hide a break behind it, but from the peer too. */
        if (ttl > 1 && ttl < trace->routers &&
            !address_at(flow, way_reversed(way), trace->routers + 1 - ttl))
            return false;
        if (may_be_near && is_own_break(trace, flow, way, ttl)) {
            reading->sharing++;
            add_loss(&before, flow_hop(flow, way, ttl - 1));
        }
        failing += flow->failed;
        reading->others += !flow->failed;
    }
    if (!is_beyond_chance(reading, failing) || before.gaps * SAMPLES_A_STRAY_GAP > before.samples)
        return false;
    reading->verdict = ttl == 1 ? TRACE_HOST_LINK : TRACE_LINK;
    reading->by_elimination = ttl < trace->routers;
    if (ttl == trace->routers)
        reading->far = only_address(trace, way_reversed(way), 1);
    return true;
}

static bool loses_more(struct loss loss, struct loss reference)
{
    return loss.gaps >= LEAST_GAPS &&
           loss.gaps * reference.samples >= LOSS_CONTRAST * reference.gaps * loss.samples &&
           chance_of_overlap(loss.samples + reference.samples, loss.samples,
                             loss.gaps + reference.gaps, loss.gaps) <= MOST_CHANCE_OF_LOSS;
}

/*
 * Loss shows at every TTL beyond the bad link. So where the hop before is a suspect too, it is the
 * reference; and otherwise the passing flows are, which went through it.
 */
static bool read_loss(const struct path_trace *trace, struct trace_reading *reading)
{
    const enum way way = reading->way;
    const unsigned int ttl = reading->ttl;
    struct trace_reading before = {.way = way, .ttl = ttl - 1, .example = reading->example};
    bool is_near_passed = false;

    reading->far = address_at(reading->example, way, ttl);
    reading->near = address_at(reading->example, way, ttl - 1);
    if (!reading->near || !reading->far)
        return false;
    const bool follows_suspect = count_sharers(trace, &before);

    if (follows_suspect) {
        reading->shared = before.shared;
        reading->sharing = before.sharing;
        reading->others = before.others;
    } else if (!count_sharers(trace, reading)) {
        return false;
    }
    FOR_EACH_TRACED (flow, trace) {
        const char *near = address_at(flow, way, ttl - 1);
        const bool is_near = text_equal(near, reading->near) || (!near && ttl == 2);

        if (is_near && text_equal(address_at(flow, way, ttl), reading->far))
            add_loss(&reading->loss, flow_hop(flow, way, ttl));
        if (is_near && follows_suspect)
            add_loss(&reading->reference, flow_hop(flow, way, ttl - 1));
        else if (is_near && !flow->failed)
            add_loss(&reading->reference, flow_hop(flow, way, ttl));
        is_near_passed |= is_near && !flow->failed;
    }
    reading->verdict = TRACE_LINK;
    reading->far_is_port = answers_by_port(trace, way);
    return (follows_suspect || is_near_passed) && loses_more(reading->loss, reading->reference);
}

static bool read_router(const struct path_trace *trace, struct trace_reading *reading)
{
    reading->verdict = TRACE_ROUTER;
    reading->near = flow_hop(reading->example, reading->way, reading->ttl)->address;
    return reading->near && count_sharers(trace, reading);
}

static bool says_more(const struct trace_reading *a, const struct trace_reading *b)
{
    if (a->verdict != b->verdict)
        return a->verdict > b->verdict;
    if (!a->far != !b->far)
        return a->far;
    return a->by_elimination == b->by_elimination ? a->sharing > b->sharing : b->by_elimination;
}

static bool paths_vary(const struct path_trace *trace)
{
    FOR_EACH (flow, &trace->flows) {
        FOR_EACH_IN_ARRAY (route, flow->ways) {
            if (ANY_OF(hop, &route->hops, hop->varies))
                return true;
        }
    }
    return false;
}

struct trace_reading trace_read(const struct path_trace *trace)
{
    static bool (*const readers[])(const struct path_trace *,
                                   struct trace_reading *) = {read_break, read_loss, read_router};
    struct trace_reading best = {0};

    if (trace->flows.count > TRACE_MOST_FLOWS || trace->routers > TRACE_MOST_ROUTERS)
        return best;
    if (paths_vary(trace))
        return (struct trace_reading){.paths_vary = true};
    FOR_EACH_TRACED (flow, trace) {
        for (enum way way = WAY_OUT; way < WAY_COUNT && flow->failed; way++) {
            for (unsigned int ttl = 1; ttl <= trace->routers; ttl++) {
                FOR_EACH_IN_ARRAY (reader, readers) {
                    struct trace_reading reading = {.way = way, .ttl = ttl, .example = flow};

                    if ((*reader)(trace, &reading) && says_more(&reading, &best))
                        best = reading;
                }
            }
        }
    }
    if (best.verdict == TRACE_LINK && !best.far && best.ttl == 2)
        best.far = missing_spine(trace, best.way);
    return best;
}

bool readings_name_one_link(const struct trace_reading *a, const struct trace_reading *b)
{
    return a->verdict == b->verdict &&
           ((text_equal(a->near, b->near) && text_equal(a->far, b->far)) ||
            (text_equal(a->near, b->far) && text_equal(a->far, b->near)) ||
            (a->far_is_port && b->far_is_port && share_a_link(a->far, b->far)));
}
