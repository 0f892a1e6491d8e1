/* Round-robin rounds: every ordered pair once, loopbacks too, and no host twice in a round. */
#ifndef PERF_PLAN_ROUNDS_H
#define PERF_PLAN_ROUNDS_H

#include <stddef.h>

struct host_pair {
    size_t from;
    size_t to;
};

size_t rounds_count(size_t host_count);

/* So many rounds have each pair one way. As many follow with the same pairs the other way. */
size_t rounds_one_way(size_t host_count);

/* Fills `pairs`, which has room for `host_count`, and returns how many the round has. */
size_t round_pairs(size_t host_count, size_t round, struct host_pair *pairs);

#endif
