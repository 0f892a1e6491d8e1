#include "perf/plan/pairs.h"

struct host_pair_list pairs_all_to_all(struct arena *arena, const struct host_list *hosts)
{
    size_t *present = ARENA_ARRAY(arena, size_t, hosts->count);
    size_t count = 0;

    for (size_t i = 0; i < hosts->count; i++) {
        if (hosts->items[i].facts)
            present[count++] = i;
    }
    struct host_pair_list pairs = {ARENA_ARRAY(arena, struct host_pair, count * count), 0,
                                   count * count};
    for (size_t round = 0; round < rounds_count(count); round++)
        pairs.count += round_pairs(count, round, pairs.items + pairs.count);
    FOR_EACH (pair, &pairs)
        *pair = (struct host_pair){present[pair->from], present[pair->to]};
    return pairs;
}
