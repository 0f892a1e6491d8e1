/*
 * With an odd number of seats, round r pairs the seats that add up to 2r, which leaves seat r
 * idle. An odd count gives the idle host its loopback. An even count seats all hosts but the last,
 * which meets the idle one; its loopbacks then take one more round. Each round is played twice,
 * the second time in the other direction.
 */
#include "perf/plan/rounds.h"

#include <stdbool.h>

size_t rounds_one_way(size_t host_count)
{
    return host_count % 2 || host_count == 0 ? host_count : host_count - 1;
}

size_t rounds_count(size_t host_count)
{
    if (host_count < 2)
        return host_count;
    return 2 * rounds_one_way(host_count) + (host_count % 2 ? 0 : 1);
}

static struct host_pair directed(size_t a, size_t b, bool returning)
{
    return returning ? (struct host_pair){b, a} : (struct host_pair){a, b};
}

size_t round_pairs(size_t host_count, size_t round, struct host_pair *pairs)
{
    size_t count = 0;
    const size_t seats = rounds_one_way(host_count);

    if (seats == 0 || round >= rounds_count(host_count))
        return 0;
    if (round == 2 * seats) {
        for (; count < host_count; count++)
            pairs[count] = (struct host_pair){count, count};
        return count;
    }

    const size_t idle = round % seats;
    const bool returning = round >= seats;
    for (size_t step = 1; step <= seats / 2; step++)
        pairs[count++] = directed((idle + step) % seats, (idle + seats - step) % seats, returning);
    if (seats < host_count)
        pairs[count++] = directed(idle, host_count - 1, returning);
    else if (!returning)
        pairs[count++] = (struct host_pair){idle, idle};
    return count;
}
