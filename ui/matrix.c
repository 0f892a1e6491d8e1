#include "ui/matrix.h"

#include "ui/groups.h"

#include <stdio.h>
#include <stdlib.h>

static const char *axis_label(char buffer[MAX_KEY_BYTES], const struct endpoint *endpoint,
                              bool by_port)
{
    if (!by_port || !endpoint->device)
        return endpoint->host;
    snprintf(buffer, MAX_KEY_BYTES, "%s %s/%u", endpoint->host, endpoint->device, endpoint->port);
    return buffer;
}

/* The labels that the cells use, in the order in which the user named the hosts. */
static struct groups make_axis(struct page *page, const struct report *report,
                               const struct matrix *matrix)
{
    struct groups hosts = {0};
    struct groups axis = {0};
    char buffer[MAX_KEY_BYTES];

    FOR_EACH (host, &report->hosts)
        groups_get(&page->arena, &hosts, host->name);
    FOR_EACH (cell, &matrix->cells) {
        const struct endpoint *const ends[] = {cell->from, cell->to};

        FOR_EACH_IN_ARRAY (end, ends) {
            struct text_list *labels = &groups_get(&page->arena, &hosts, (*end)->host)->names;
            const char *label = axis_label(buffer, *end, matrix->by_port);

            if (!text_list_has(labels, label))
                text_list_add(&page->arena, labels, "%s", label);
        }
    }
    groups_close(&hosts);
    FOR_EACH (host, &hosts) {
        FOR_EACH (label, &host->names)
            groups_get(&page->arena, &axis, *label);
    }
    return axis;
}

static size_t axis_position(struct page *page, struct groups *axis, const struct endpoint *endpoint,
                            bool by_port)
{
    char buffer[MAX_KEY_BYTES];
    const struct group *label =
        groups_get(&page->arena, axis, axis_label(buffer, endpoint, by_port));

    return (size_t)(label - axis->items);
}

/* False when two cells wanted the same place. */
static bool place_cells(struct page *page, const struct report *report, struct matrix *matrix)
{
    struct groups axis = make_axis(page, report, matrix);
    bool distinct = true;

    FOR_EACH (label, &axis)
        *LIST_ADD(&page->arena, &matrix->labels) = label->key;
    matrix->grid = ARENA_ARRAY(&page->arena, const struct cell *, axis.count *axis.count);
    FOR_EACH (cell, &matrix->cells) {
        const size_t from = axis_position(page, &axis, cell->from, matrix->by_port);
        const size_t to = axis_position(page, &axis, cell->to, matrix->by_port);
        const struct cell **place = &matrix->grid[from * axis.count + to];

        distinct &= !*place;
        *place = cell;
    }
    groups_close(&axis);
    return distinct;
}

struct matrix matrix_arrange(struct page *page, const struct report *report, struct cell_run cells)
{
    struct matrix by_host = {.cells = cells};
    struct matrix by_port = {.cells = cells, .by_port = true};

    if (place_cells(page, report, &by_host))
        return by_host;
    place_cells(page, report, &by_port);
    return by_port;
}

const char *matrix_pair_name(struct page *page, const struct matrix *matrix,
                             const struct cell *cell)
{
    char from[MAX_KEY_BYTES];
    char to[MAX_KEY_BYTES];

    return page_format(page, "%s -> %s", axis_label(from, cell->from, matrix->by_port),
                       axis_label(to, cell->to, matrix->by_port));
}

/* Sorting these, and not pointers to cells, keeps a million comparisons in the cache. */
struct ranked {
    double badness;
    const struct cell *cell;
};

static int compare_badness(const void *a, const void *b)
{
    const double left = ((const struct ranked *)a)->badness;
    const double right = ((const struct ranked *)b)->badness;

    return (left > right) - (left < right);
}

static size_t rank_cells(struct ranked *ranks, struct cell_run cells, bool loopback)
{
    size_t count = 0;

    FOR_EACH (cell, &cells) {
        if (cell_measured(cell) && cell_is_loopback(cell) == loopback)
            ranks[count++] = (struct ranked){
                test_is_bandwidth(cell->test) ? -cell_figure(cell) : cell_figure(cell), cell};
    }
    qsort(ranks, count, sizeof(*ranks), compare_badness);
    return count;
}

struct overview overview_of(struct page *page, struct cell_run cells)
{
    struct ranked *ranks = ARENA_ARRAY(&page->arena, struct ranked, cells.count);
    struct overview overview = {0};
    bool only_loopback = true;

    FOR_EACH (cell, &cells) {
        overview.results[cell->result]++;
        only_loopback = only_loopback && cell_is_loopback(cell);
    }
    const size_t count = rank_cells(ranks, cells, only_loopback);
    if (count > 0) {
        overview.best = ranks[0].cell;
        overview.median = ranks[count / 2].cell;
        overview.worst = ranks[count - 1].cell;
    }
    return overview;
}
