#include "tests/unit/support/routed_network.h"

#include "tests/unit/support/cluster.h"
#include "tests/unit/support/faulty_network.h"

#include <math.h>

#define BURST 6
#define MOST_CROSSINGS 4
#define ROUTE_TABLE_MAIN 254

struct crossing {
    struct cable cable;
    bool up;
    struct router to;
};

struct way_through {
    struct crossing crossings[MOST_CROSSINGS];
    size_t count;
};

static unsigned int pick(const struct routed_network *network, uint64_t flow, unsigned int choice,
                         unsigned int count)
{
    uint64_t mixed = (flow + network->salt) * UINT64_C(0x9e3779b97f4a7c15) + choice;

    mixed = (mixed ^ mixed >> 31) * UINT64_C(0xbf58476d1ce4e5b9);
    mixed ^= mixed >> 29;
    return network_draw(&mixed, 0, count - 1);
}

static struct way_through walk(const struct routed_network *network, struct router at,
                               unsigned int to_side, uint64_t flow)
{
    struct way_through way = {0};

    flow = 2 * flow + (network->symmetric ? 0 : to_side);
    while (at.side != to_side && at.tier < network->tiers) {
        at.index = at.index * network->fan_out + pick(network, flow, at.tier, network->fan_out);
        at.tier++;
        way.crossings[way.count++] = (struct crossing){
            {at, pick(network, flow, 8 + 2 * at.tier + at.side, network->lanes)}, true, at};
    }
    for (at.side = to_side; at.tier > 0;) {
        const struct cable cable = {at,
                                    pick(network, flow, 8 + 2 * at.tier + at.side, network->lanes)};

        at = (struct router){at.side, at.tier - 1, at.index / network->fan_out};
        way.crossings[way.count++] = (struct crossing){cable, false, at};
    }
    return way;
}

static bool is_same(const struct routed_network *network, struct router a, struct router b)
{
    return a.tier == b.tier && a.index == b.index && (a.side == b.side || a.tier == network->tiers);
}

static double share_through(const struct routed_network *network, struct way_through way)
{
    for (size_t i = 0; i < way.count; i++) {
        const struct cable *cable = &way.crossings[i].cable;

        if (is_same(network, cable->upper, network->bad.upper) &&
            cable->upper.side == network->bad.upper.side && cable->lane == network->bad.lane)
            return 1 - (way.crossings[i].up ? network->loss_up : network->loss_down);
    }
    return 1;
}

static struct way_through way_from(const struct routed_network *network, unsigned int side,
                                   uint64_t flow)
{
    return walk(network, (struct router){.side = side}, !side, flow);
}

double routed_flow_loss(struct routed_network *network, uint32_t label)
{
    const uint32_t port = ((label % 0x4000) ^ (label / 0x4000)) + 0xc000;

    return 1 - share_through(network, way_from(network, 0, port)) *
                   share_through(network, way_from(network, 1, port));
}

static bool happens(struct routed_network *network, double chance)
{
    return network_draw(&network->seed, 0, 99999) < chance * 100000;
}

/* 10.SIDE.TIER.0 and so on: the second byte holds the router's place, and the third the cable's. */
static uint32_t address_of(const struct routed_network *network, struct router router,
                           const struct crossing *by)
{
    if (!by || network->from_loopback)
        return (router.tier == network->tiers ? 2 : router.side) << 16 | router.tier << 12 |
               router.index << 4 | 1U << 20;
    return by->cable.upper.side << 16 | by->cable.upper.tier << 12 | by->cable.upper.index << 4 |
           by->cable.lane << 2 | (by->up ? 2 : 1);
}

bool routed_is_at_fault(const struct routed_network *network, const char *address)
{
    struct ip_address parsed;

    assert_true(ip_parse(address, &parsed));
    const unsigned int low = (unsigned int)parsed.bytes[2] << 8 | parsed.bytes[3];
    const struct router upper = network->bad.upper;
    struct router router = {parsed.bytes[1] & 3, low >> 12, low >> 4 & 0xff};

    if (low & 1)
        router = (struct router){router.side, router.tier - 1, router.index / network->fan_out};
    return is_same(network, router, upper) ||
           is_same(network, router,
                   (struct router){upper.side, upper.tier - 1, upper.index / network->fan_out});
}

static bool may_answer(struct routed_network *network, struct router router, unsigned int side)
{
    double *spent =
        &network->spent[network->shared_limit ? 0 : side]
                       [router.tier == network->tiers ? 0 : router.side][router.tier][router.index];

    if (network->mute || (network->mute_upper && is_same(network, router, network->bad.upper)) ||
        (network->answers_a_second > 0 && *spent + 1 > BURST))
        return false;
    ++*spent;
    return true;
}

/* The address that answers one packet, or NULL. */
static const char *answer(struct routed_network *network, struct arena *arena, const char *peer,
                          unsigned int side, const struct train *train)
{
    const uint64_t flow = network->sprays || !train->source_port
                              ? network_draw(&network->seed, 0, UINT16_MAX)
                              : train->source_port;
    struct way_through way = way_from(network, side, flow);
    const bool arrives = train->ttl > way.count + 1;

    if (arrives && train->destination_port == ROCE_UDP_PORT)
        fail_msg("a packet would reach the peer's RoCE port");
    way.count = arrives ? way.count : train->ttl - 1U;
    const struct crossing *last = way.count ? &way.crossings[way.count - 1] : NULL;
    const struct router router = last ? last->to : (struct router){.side = side};
    const uint32_t address = address_of(network, router, last);
    const uint64_t flow_back = network->answers_by_flow ? flow : arrives ? 0 : address;

    if (!happens(network, share_through(network, way)) ||
        (!arrives && !may_answer(network, router, side)) ||
        !happens(network, share_through(network, walk(network, router, side, flow_back))))
        return NULL;
    if (arrives)
        return peer;
    return arena_printf(arena, "10.%u.%u.%u", address >> 16, address >> 8 & 0xff, address & 0xff);
}

static void pass_a_second(struct routed_network *network)
{
    FOR_EACH_IN_ARRAY (asker, network->spent) {
        FOR_EACH_IN_ARRAY (side, *asker) {
            FOR_EACH_IN_ARRAY (tier, *side) {
                FOR_EACH_IN_ARRAY (spent, *tier)
                    *spent = fmax(0, *spent - network->answers_a_second);
            }
        }
    }
}

void routed_trace(struct routed_network *network, struct report *report, struct path_trace *trace)
{
    struct arena arena = {0};

    for (struct volley volley; trace_next_volley(&arena, report, trace, &volley);) {
        struct echo_list echoes[WAY_COUNT] = {0};

        pass_a_second(network);
        for (enum way way = WAY_OUT; way < WAY_COUNT; way++) {
            const unsigned int side = !text_equal(trace_sender(trace, way)->host, "n1");
            const char *peer = trace_sender(trace, way_reversed(way))->address;

            FOR_EACH (train, &volley.ways[way]) {
                struct echo *echo = LIST_ADD(&arena, &echoes[way]);

                for (unsigned int packet = 0; packet < train->packets; packet++) {
                    const char *address = answer(network, &arena, peer, side, train);

                    echo->varies |= address && echo->address && !text_equal(address, echo->address);
                    echo->address = address ?: echo->address;
                    if (address && !network->quotes_little)
                        echo->answered |= (uint8_t)(1U << packet);
                }
            }
        }
        trace_record(&report->arena, trace, &volley, echoes);
    }
    arena_free(&arena);
}

void routed_hosts(struct report *report, size_t count)
{
    cluster_hosts(report, count);
    for (size_t host = 1; host <= count; host++) {
        const unsigned int leaf = host == 1 ? 1 : 2;
        struct net_facts *net = &cluster_facts(report, host)->net;
        struct route own = {.netdev = "if-mlx5_0", .table = ROUTE_TABLE_MAIN};
        struct route others = own;

        cluster_nic(report, host, "mlx5_0", FABRIC_ROCE,
                    arena_printf(&report->arena, "192.168.%u.%zu/24", leaf, host))
            ->driver = "mlx5_ib";
        ip_prefix_parse(arena_printf(&report->arena, "192.168.%u.0/24", leaf), &own.destination);
        ip_prefix_parse("192.168.0.0/16", &others.destination);
        ip_parse(arena_printf(&report->arena, "192.168.%u.254", leaf), &others.gateway);
        net->routes.presence = FACT_PRESENT;
        *LIST_ADD(&report->arena, &net->routes.value) = own;
        *LIST_ADD(&report->arena, &net->routes.value) = others;
    }
}
