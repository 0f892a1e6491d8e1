/* Some of a report's cells, indexed by table and by the nodes that they join. */
#ifndef DIAGNOSE_MATRIX_CELL_INDEX_H
#define DIAGNOSE_MATRIX_CELL_INDEX_H

#include "diagnose/wording.h"

/* The cells of one test and size. */
struct table {
    enum test test;
    uint64_t size_bytes;
    size_t first;
    size_t end;
    bool has_pairs; /* some cell between two nodes was measured */
};

struct table_list LIST_OF(struct table);

struct cell_index {
    struct diagnosis *diagnosis;
    struct arena *scratch;
    const struct nodes *nodes;
    const struct criteria *criteria;
    struct cell *cells;
    size_t cell_count;
    struct node_pair *ends; /* parallel to the cells */
    struct table_list tables;
};

struct cell_index matrix_index(struct diagnosis *diagnosis, struct cell_list cells);

/* A symptom that one cell shows, for the diagnosis to place. */
struct symptom *matrix_add_symptom(const struct cell_index *matrix, enum cause cause, size_t cell);

/* One that several cells show, at a place that is known. They do not fail with it. */
struct symptom *matrix_add_placed(const struct cell_index *matrix, enum cause cause,
                                  struct place place, const struct index_list *cells);

/* Whether another table has the same test at a larger size; or at a smaller one. */
bool matrix_has_other_size(const struct cell_index *matrix, const struct table *table, bool larger);

/* TCP or a software device, whose figures follow the CPU's load. */
bool port_runs_on_cpu(const struct host *host, const struct endpoint *port, enum test test);
bool matrix_runs_on_cpu(const struct cell_index *matrix, size_t index);

static inline bool matrix_is_loopback(const struct cell_index *matrix, size_t cell)
{
    return matrix->ends[cell].from == matrix->ends[cell].to;
}

static inline struct traffic traffic_of(struct cell *cell)
{
    return (struct traffic){cell->from, cell->to, cell};
}

/* p50 in microseconds (the mean where there is no other), or Gb/s. */
static inline double figure_of(enum test test, const struct measurement *measurement)
{
    return test_is_bandwidth(test) ? measurement->bandwidth_gbps
                                   : latency_typical_us(&measurement->latency_us);
}

static inline bool cell_has_figure(const struct cell *cell)
{
    return cell_measured(cell) && !cell->error && figure_of(cell->test, &cell->measurement) > 0;
}

/* Its figures alone, or NULL. */
static inline const struct measurement *cell_second_measurement(const struct cell *cell)
{
    return cell->alone && figure_of(cell->test, cell->alone) > 0 ? cell->alone : NULL;
}

#endif
