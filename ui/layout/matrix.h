/* The report's cells by workload, test, size and pair; and the ways to show them. */
#ifndef UI_LAYOUT_MATRIX_H
#define UI_LAYOUT_MATRIX_H

#include "ui/table.h"

#define MAX_TABLE_HOSTS 16
#define MAX_KEY_BYTES 1024

/* A run of the report's cells. */
struct cell_run {
    const struct cell *items;
    size_t count;
};

struct cell_run_list LIST_OF(struct cell_run);

/* A run for each test and size of each workload. */
struct cell_run_list cells_by_table(struct page *page, const struct report *report);

struct sweep_list LIST_OF(struct cell_run_list);

/* A workload's flows, or the follow-ups of its concurrent ones. */
struct section {
    const char *title;       /* NULL for a plain matrix */
    struct sweep_list tests; /* in the order in which they ran, each with a table a size */
    uint16_t totalled;       /* the workload whose totals close it, or 0 */
    bool sparse;             /* too few of too many pairs to be drawn as a grid */
};

struct section_list LIST_OF(struct section);

struct section_list sections_of(struct page *page, const struct report *report);

/* Both axes have the same labels: hosts, or ports where a pair of hosts has several cells. */
struct matrix {
    struct cell_run cells;
    struct text_list labels;
    const struct cell **grid;
    bool by_port;
    const char *title;   /* of a part: "rail 2 (10.0.1.0/24)". NULL when it has all of `cells` */
    uint8_t rail;        /* of a part; 0 for the cells that are on none */
    double usual_p50_us; /* where the cells are only the worst of many; else 0 */
};

struct matrix_list LIST_OF(struct matrix);

/* Fills in the labels and the grid. All rails in one are by port, and leave it mostly empty. */
struct matrix matrix_arrange(struct page *page, const struct report *report, struct matrix part);

/* A matrix of hosts for each rail. Without rails, and with --cross-rail, just the whole. */
struct matrix_list matrix_split(struct page *page, const struct report *report,
                                struct cell_run cells);

/* Whether one of matrix->cells is in this part. */
static inline bool matrix_has(const struct matrix *matrix, const struct cell *cell)
{
    return !matrix->title || cell_rail(cell) == matrix->rail;
}

/* NULL where the pattern has no such pair. */
static inline const struct cell *matrix_at(const struct matrix *matrix, size_t from, size_t to)
{
    return matrix->grid[from * matrix->labels.count + to];
}

/* The marks that were drawn, for the legend to explain. */
struct marks {
    bool matrix;
    bool absent;
    bool maximum;
    bool outlier;
    bool missed;
    bool spread;
    bool share;
    bool nics;
    bool pairs;
};

/* The figure that leads a cell: its mean latency, or its bandwidth. */
double cell_figure(const struct cell *cell);

/* For ranking the cells of one test: the worse that figure, the higher; failed cells highest. */
double cell_badness(const struct cell *cell);

/* Not so where ibv_ru_rma passed, and ran too briefly to be timed; nor where no probe could be. */
bool cell_shows_figure(const struct cell *cell);

/* "send_lat, 2 bytes", or "send_lat, by size". */
const char *cells_title(struct page *page, const struct cell_run_list *sizes);

/* What a test's figures are: "mean(p99.9) in us, half the round trip". */
const char *cells_caption(struct page *page, const struct cell_run_list *sizes, const char *unit);

struct entry cell_entry(struct page *page, const struct cell *cell, struct marks *marks);

/* An empty table for a column of labels and `count` columns of cells. */
struct table table_for_cells(const struct page *page, size_t count);

/* A labelled row with a cell, or NULL, for each further column; and under it, their spread. */
void table_add_cells(struct page *page, struct table *table, const char *label,
                     const struct cell *const *cells, struct marks *marks);

/* Sorting these, and not pointers to cells, keeps a million comparisons in the cache. */
struct ranked_cell {
    double badness;
    const struct cell *cell;
};

struct ranked_cell_list LIST_OF(struct ranked_cell);

void rank_cells(struct ranked_cell_list *ranks); /* the best first */

/* The ranking leaves out the diagonal, unless there is nothing else. */
struct overview {
    size_t cell_count;
    size_t results[RESULT_COUNT];
    const struct cell *best; /* these are NULL when nothing was measured */
    const struct cell *median;
    const struct cell *worst;
    struct ranked_cell_list ranks;
};

struct overview overview_of(struct page *page, struct cell_run cells);
struct overview matrix_overview(struct page *page, const struct matrix *matrix);

/* "289 cells: 1 failed, 288 passed". */
const char *overview_text(struct page *page, const struct overview *overview);

struct noted_cell {
    const struct cell *cell;
    const char *why;
};

struct noted_cell_list LIST_OF(struct noted_cell);

/* The best, median and worst cell, and the first outliers; the others are counted in `left_out`. */
struct noted_cell_list matrix_noted_cells(struct page *page, const struct matrix *matrix,
                                          const struct overview *overview, size_t most_outliers,
                                          size_t *left_out);

/* "n1 -> n2", with the ports where the matrix has them. */
const char *matrix_pair_name(struct page *page, const struct matrix *matrix,
                             const struct cell *cell);

/* Several matrices in one table, a row each: a column a pair, or the best, median and worst. */
void layout_by_pair(struct page *page, const char *corner, const struct matrix_list *rows,
                    struct marks *marks);
void layout_overviews(struct page *page, const char *corner, const struct matrix_list *rows,
                      struct marks *marks);

/* One test and size: a matrix, or one for each rail. */
void layout_table(struct page *page, const struct report *report, struct cell_run cells,
                  struct marks *marks);

/* One test at several sizes, a row a size. */
void layout_sweep(struct page *page, const struct report *report, const struct cell_run_list *sizes,
                  struct marks *marks);

/* How the traffic was sent; empty where nothing was measured. */
const char *method_text(struct page *page, const struct cell_run_list *sizes);

/* One table as a list: all of a few flows, and the slowest of many. */
void layout_flows(struct page *page, struct cell_run cells, struct marks *marks);

void layout_totals(struct page *page, const struct report *report, uint16_t workload);

#endif
