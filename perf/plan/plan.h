/* Which ports two hosts use to reach each other, and the cells of a matrix. Reads only facts. */
#ifndef PERF_PLAN_PLAN_H
#define PERF_PLAN_PLAN_H

#include "core/report/report.h"
#include "perf/plan/pairs.h"

struct planner;

/* Both endpoints are always there, and name at least their hosts. */
struct pairing {
    const struct endpoint *from;
    const struct endpoint *to;
    const struct probe_error *error; /* why there is nothing to measure, or NULL */
};

struct pairing_list LIST_OF(struct pairing);

/*
 * Call it once the hosts' facts are collected. The planner and all that it returns live in the
 * report's arena, and equal endpoints are one object.
 */
struct planner *planner_new(struct report *report);

/* The same, for measuring these cells again: their rails are taken while those work. */
struct planner *planner_for_cells(struct report *report, const struct cell_selection *earlier);

/*
 * `from` and `to` point into report->hosts; the same host twice is a loopback. Swapping the hosts
 * swaps the endpoints. An error's `host` is the one at fault, or NULL when it takes both.
 */
struct pairing plan_pair(struct planner *planner, const struct host *from, const struct host *to,
                         enum test test);

/*
 * A pairing for each rail that both hosts are on; with --cross-rail, for each pair of their NICs.
 * Where there is none, that of plan_pair(). Rails are there under -t, and where the flags ask for
 * several NICs. The list holds until the next call.
 */
struct pairing_list plan_pairings(struct planner *planner, struct host_pair pair, enum test test);

/* Whether the hosts at these two places in a list of `count` are to be tried against each other. */
typedef bool hosts_meet(size_t a, size_t b, size_t count);

/*
 * Gives the report its observations, with the pairs of ports that -t tries, in rounds. `test` is
 * one that those have to be fit for.
 */
void plan_trials(struct report *report, enum test test, hosts_meet *meet);

/* Adds those of these pairs that the observations lack. */
void plan_further_trials(struct report *report, const struct pairing_list *pairings);

struct cell plan_cell(const struct pairing *pairing, enum test test, uint64_t size_bytes);

/* How many cells plan_cells() makes of these pairs. */
size_t plan_cell_count(struct planner *planner, const struct host_pair_list *pairs);

/*
 * Appends one table to report->cells: the cells of these pairs of hosts, in their order, which is
 * the order to measure them in. A cell is PENDING, or FAIL or SKIP with the pairing's error.
 * Returns the index of the first.
 */
size_t plan_cells(struct planner *planner, const struct host_pair_list *pairs, enum test test,
                  uint64_t size_bytes);

/*
 * Appends to `meshes` one for each rail, with no rows yet, and returns the index of the first.
 * Every rail is taken, unless the flags name a port. A member that cannot take part has an error.
 */
size_t plan_meshes(struct report *report, struct mesh_list *meshes, enum test test,
                   uint64_t size_bytes);

struct planner *planner_for_meshes(struct report *report);

/* With such a planner: the ports for an ordinary test between two members of a mesh. */
struct pairing plan_members(struct planner *planner, const struct endpoint *from,
                            const struct endpoint *to, enum test test);

static inline bool cell_crosses_rails(const struct cell *cell)
{
    return cell->from->rail && cell->to->rail && cell->from->rail != cell->to->rail;
}

/* It failed on the network, and not on a host. */
static inline bool cell_got_no_answer(const struct cell *cell)
{
    return cell->error && !cell->error->unsupported &&
           (cell->error->stage == STAGE_CONNECT || cell->error->stage == STAGE_RUN);
}

#endif
