#include "perf/plan/pairs.h"

#include <sys/param.h>

static struct host_pair neighbours(size_t flow, size_t host_count)
{
    (void)host_count;
    return (struct host_pair){2 * flow, 2 * flow + 1};
}

static struct host_pair to_the_next(size_t flow, size_t host_count)
{
    return (struct host_pair){flow, (flow + 1) % host_count};
}

static struct host_pair across_the_middle(size_t flow, size_t host_count)
{
    return (struct host_pair){flow, flow + host_count / 2};
}

static struct host_pair from_the_first(size_t flow, size_t host_count)
{
    (void)host_count;
    return (struct host_pair){0, flow + 1};
}

static struct host_pair to_the_first(size_t flow, size_t host_count)
{
    (void)host_count;
    return (struct host_pair){flow + 1, 0};
}

/* The patterns that are one round, of (hosts - spare) / hosts_a_flow flows. */
static const struct shape {
    struct host_pair (*pair_of)(size_t flow, size_t host_count);
    size_t spare;
    size_t hosts_a_flow;
    bool by_place; /* a host's place in the list says which rack it is in, or that it is the hub */
} shapes[PATTERN_COUNT] = {
    [PATTERN_PAIRWISE] = {neighbours, 0, 2, true},
    [PATTERN_RING] = {to_the_next, 0, 1, false},
    [PATTERN_BISECTION] = {across_the_middle, 0, 2, true},
    [PATTERN_ONE_TO_MANY] = {from_the_first, 1, 1, true},
    [PATTERN_MANY_TO_ONE] = {to_the_first, 1, 1, true},
};

struct draw draw_open(struct arena *arena, const struct workload *workload,
                      const struct host_index_list *hosts)
{
    struct draw draw = {workload, *hosts, rounds_count(hosts->count), NULL};

    if (workload->pattern != PATTERN_ALL_TO_ALL) {
        draw.round_count = hosts->count > 1;
    } else if (workload->sample && hosts->count > 1) {
        draw.sample = sample_draw(arena, hosts->count, workload->seed);
        draw.round_count = MIN(workload->sample, 2 * rounds_one_way(hosts->count));
    }
    return draw;
}

static size_t shape_pairs(const struct shape *shape, size_t host_count, struct host_pair *pairs)
{
    const size_t count = (host_count - shape->spare) / shape->hosts_a_flow;

    for (size_t flow = 0; flow < count; flow++)
        pairs[flow] = shape->pair_of(flow, host_count);
    return count;
}

size_t draw_round(const struct draw *draw, size_t round, struct host_pair *pairs)
{
    const struct shape *shape = &shapes[draw->workload->pattern];
    const struct host_index_list *hosts = &draw->hosts;
    const bool loopbacks = workload_is_matrix(draw->workload) || hosts->count == 1;
    size_t count = 0;
    size_t kept = 0;

    if (hosts->count == 0)
        return 0;
    if (shape->pair_of)
        count = shape_pairs(shape, hosts->count, pairs);
    else if (draw->sample)
        count = sample_round(draw->sample, round, pairs);
    else
        count = round_pairs(hosts->count, round, pairs);
    for (const struct host_pair *pair = pairs; pair < pairs + count; pair++) {
        if (loopbacks || pair->from != pair->to)
            pairs[kept++] = (struct host_pair){hosts->items[pair->from], hosts->items[pair->to]};
    }
    return kept;
}

size_t pairs_most_at_a_host(const struct workload *workload, size_t host_count)
{
    const size_t peers = host_count > 1 ? host_count - 1 : 1;

    if (!workload->concurrent || shapes[workload->pattern].hosts_a_flow == 2)
        return 1;
    if (workload->pattern == PATTERN_ALL_TO_ALL)
        return MIN(workload->sample ?: SIZE_MAX, 2 * peers);
    return workload->pattern == PATTERN_RING ? 2 : peers;
}

struct host_pair_list pairs_of(struct arena *arena, const struct workload *workload,
                               const struct host_index_list *named, const struct host_list *hosts)
{
    struct host_index_list seated = {0};

    FOR_EACH (host, named) {
        if (hosts->items[*host].facts || shapes[workload->pattern].by_place)
            *LIST_ADD(arena, &seated) = *host;
    }
    const struct draw draw = draw_open(arena, workload, &seated);
    const size_t most = MIN(draw.round_count, seated.count) * seated.count;
    struct host_pair *round = ARENA_ARRAY(arena, struct host_pair, seated.count);
    struct host_pair_list pairs = {ARENA_ARRAY(arena, struct host_pair, most), 0, most};

    for (size_t index = 0; index < draw.round_count; index++) {
        const size_t count = draw_round(&draw, index, round);

        for (const struct host_pair *pair = round; pair < round + count; pair++) {
            if (hosts->items[pair->from].facts && hosts->items[pair->to].facts)
                *LIST_ADD(arena, &pairs) = *pair;
        }
    }
    return pairs;
}

struct host_index_list pairs_every_host(struct arena *arena, size_t count)
{
    const struct host_index_list hosts = {ARENA_ARRAY(arena, size_t, count), count, count};

    for (size_t i = 0; i < count; i++)
        hosts.items[i] = i;
    return hosts;
}
