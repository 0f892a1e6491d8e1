#include "perf/plan/sample.h"

#include <stdbool.h>
#include <stdlib.h>

enum side {
    SIDE_OPEN,
    SIDE_ASKS_FIRST,
    SIDE_ASKS_SECOND
};

struct sample {
    size_t host_count;
    size_t *hosts;  /* by seat */
    size_t *rounds; /* numbers for round_pairs() */

    /* For two rounds at a time; by seat. */
    size_t *peers[2];
    enum side *sides;
};

/* POSIX fixes the sequence of nrand48(), whose numbers have 31 bits. */
static size_t *shuffled(struct arena *arena, unsigned short state[3], size_t count)
{
    size_t *items = ARENA_ARRAY(arena, size_t, count);

    for (size_t i = 0; i < count; i++) {
        const size_t place = (size_t)((uint64_t)nrand48(state) * (i + 1) >> 31U);

        items[i] = items[place];
        items[place] = i;
    }
    return items;
}

struct sample *sample_draw(struct arena *arena, size_t host_count, uint32_t seed)
{
    unsigned short state[3] = {0x330e, (unsigned short)seed, (unsigned short)(seed >> 16U)};
    struct sample *sample = ARENA_NEW(arena, struct sample);

    sample->host_count = host_count;
    sample->hosts = shuffled(arena, state, host_count);
    sample->rounds = shuffled(arena, state, rounds_one_way(host_count));
    FOR_EACH_IN_ARRAY (peers, sample->peers)
        *peers = ARENA_ARRAY(arena, size_t, host_count);
    sample->sides = ARENA_ARRAY(arena, enum side, host_count);
    return sample;
}

static void walk(struct sample *sample, size_t seat, size_t step)
{
    for (size_t next; sample->sides[next = sample->peers[step % 2][seat]] == SIDE_OPEN; step++) {
        sample->sides[next] =
            sample->sides[seat] == SIDE_ASKS_FIRST ? SIDE_ASKS_SECOND : SIDE_ASKS_FIRST;
        seat = next;
    }
}

/* Two rounds' pairs form paths and cycles of even length, along which the sides can alternate. */
static void choose_sides(struct sample *sample, size_t first_round, struct host_pair *room)
{
    for (size_t step = 0; step < 2; step++) {
        const size_t round = (first_round + step) % rounds_one_way(sample->host_count);
        const size_t count = round_pairs(sample->host_count, sample->rounds[round], room);

        for (const struct host_pair *pair = room; pair < room + count; pair++) {
            sample->peers[step][pair->from] = pair->to;
            sample->peers[step][pair->to] = pair->from;
            sample->sides[pair->from] = sample->sides[pair->to] = SIDE_OPEN;
        }
    }
    for (size_t seat = 0; seat < sample->host_count; seat++) {
        if (sample->sides[seat] != SIDE_OPEN)
            continue;
        sample->sides[seat] = SIDE_ASKS_FIRST;
        walk(sample, seat, 0);
        walk(sample, seat, 1);
    }
}

size_t sample_round(struct sample *sample, size_t round, struct host_pair *pairs)
{
    const size_t one_way = rounds_one_way(sample->host_count);
    const size_t place = round % one_way;
    const bool first = (place % 2 == 0) == (round < one_way);

    choose_sides(sample, place - place % 2, pairs);
    const size_t count = round_pairs(sample->host_count, sample->rounds[place], pairs);
    for (struct host_pair *pair = pairs; pair < pairs + count; pair++) {
        const size_t a = sample->hosts[pair->from];
        const size_t b = sample->hosts[pair->to];
        const bool as_seated = (sample->sides[pair->from] == SIDE_ASKS_FIRST) == first;

        *pair = as_seated ? (struct host_pair){a, b} : (struct host_pair){b, a};
    }
    return count;
}
