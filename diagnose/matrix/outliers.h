/* What looks slow in one table, by the first measurement alone. */
#ifndef DIAGNOSE_MATRIX_OUTLIERS_H
#define DIAGNOSE_MATRIX_OUTLIERS_H

#include "diagnose/matrix/cell_index.h"

enum reference_kind {
    AGAINST_PEERS,    /* far worse than the other cells */
    AGAINST_MILD,     /* somewhat worse than the other cells */
    AGAINST_LINK,     /* under half of what the link and the bus allow */
    AGAINST_LOOPBACK, /* two hosts have no peers: far above their own loopbacks */
};

/* `figure` and `minimum_us` are those of healthy cells; AGAINST_LINK needs neither. */
struct reference_value {
    enum reference_kind kind;
    enum test test;
    double factor;
    double figure;
    double minimum_us;
    bool by_minimum;  /* figures are minimums, not medians */
    double margin_us; /* that a latency has to be above `figure` by, whatever the factor */
};

struct outlier {
    const struct table *table;
    struct reference_value reference;
    struct place place;
    struct index_list cells;    /* the slow ones */
    struct index_list controls; /* a few typical healthy ones */
    double figure;              /* the median of `cells` */
    double minimum_us;          /* likewise, of their minimums */
    bool on_cpu;
    bool only_means; /* an outside program gave no median and no minimum */
};

struct outlier_list LIST_OF(struct outlier);

void outliers_in(const struct cell_index *matrix, const struct table *table,
                 struct outlier_list *outliers);

double reference_figure_of(const struct reference_value *reference,
                           const struct measurement *measurement);
bool reference_missed(const struct report *report, const struct reference_value *reference,
                      const struct cell *cell, const struct measurement *measurement);

/* Under 80% of an adapter's reference for bandwidth. */
bool reference_trailed(const struct reference_value *reference, double gbps);

/* Whether a latency is no further above the reference than a few switches may put it. */
bool within_switch_hops(const struct reference_value *reference, double figure_us);

/* The median and the minimum from which on a pair stands out; 0 for one that does not count. */
struct latency_us slow_latency(const struct latency_us *healthy, bool on_cpu);

/* Whether one measurement of a cell is so far from a healthy one that a table would show it. */
bool stands_out(const struct cell *cell, const struct measurement *measurement,
                const struct measurement *healthy);

/* How many times worse `figure` is than `healthy`. */
double times_worse(enum test test, double figure, double healthy);

#endif
