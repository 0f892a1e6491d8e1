/* Fills in the report's cells. */
#ifndef RUNNER_MEASURE_MEASURE_H
#define RUNNER_MEASURE_MEASURE_H

#include "diagnose/nodes.h"
#include "runner/run.h"

/* The user's settings for one test, with defaults. Size 0 is the test's default. */
struct test_spec measure_spec(const struct run *run, enum test test, uint64_t size_bytes);

/* For a mesh's suspects. It is long enough to meet a rare loss, whatever the flags say. */
struct test_spec measure_confirming_spec(const struct run *run, enum test test,
                                         uint64_t size_bytes);

struct spec_list LIST_OF(struct test_spec);

/* The tables that -p is to measure: each test at each size. */
struct spec_list measure_tables(const struct run *run);

/* Measures the pending cells from index `first` on, which are all of the spec's test and size. */
void measure_cells(struct run *run, size_t first, const struct test_spec *spec);

/* Submits a cell once more. If that works, the figures become its `alone`. */
void measure_second_time(struct run *run, const struct cell *cell, const struct test_spec *spec);

/* Likewise each of these cells, by index, while nothing else runs. */
void measure_each_alone(struct run *run, const struct index_list *cells);

/*
 * Measures again, one at a time, the last workload's cells that look slow or miss --expect. With
 * `like`'s limits, if any.
 */
void measure_suspects(struct run *run, const struct test_spec *like);

/* Takes criteria.tos from the hosts' NCCL_IB_TC or UCX_IB_TRAFFIC_CLASS, and notes it. */
void measure_adopt_traffic_class(struct report *report);

#endif
