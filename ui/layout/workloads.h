/* A report's cells by workload, and what is shown of a workload beyond its matrices. */
#ifndef UI_LAYOUT_WORKLOADS_H
#define UI_LAYOUT_WORKLOADS_H

#include "ui/layout/matrix.h"

/* A workload's flows, or the follow-ups of its concurrent ones. */
struct section {
    const char *title; /* NULL for a plain matrix */
    struct cell_run cells;
    uint16_t totalled; /* the workload whose totals close it, or 0 */
    bool sparse;       /* too few of too many pairs to be drawn as a grid */
};

struct section_list LIST_OF(struct section);

struct section_list sections_of(struct page *page, const struct report *report);

struct sweep_list LIST_OF(struct cell_run_list);

/* For each test of the section, in the order in which they ran, its tables: one a size. */
struct sweep_list section_tests(struct page *page, const struct section *section);

/* One table as a list: all of a few flows, and the slowest of many. */
void layout_flows(struct page *page, struct cell_run cells, struct marks *marks);

void layout_totals(struct page *page, const struct report *report, uint16_t workload);

#endif
