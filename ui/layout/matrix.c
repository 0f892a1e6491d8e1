#include "ui/layout/matrix.h"

#include "core/base/units.h"
#include "core/report/nics.h"
#include "ui/groups.h"
#include "ui/wording.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

static const char *axis_label(char buffer[MAX_KEY_BYTES], const struct endpoint *endpoint,
                              bool by_port)
{
    if (!by_port || !endpoint->device)
        return endpoint->host;
    snprintf(buffer, MAX_KEY_BYTES, "%s %s/%u", endpoint->host, endpoint->device, endpoint->port);
    return buffer;
}

/* Each host's distinct endpoints, in the order in which the user named the hosts. */
static struct groups ends_by_host(struct page *page, const struct report *report,
                                  const struct matrix *matrix)
{
    struct groups hosts = groups_by_host(&page->arena, report);

    FOR_EACH (cell, &matrix->cells) {
        const struct endpoint *const ends[] = {cell->from, cell->to};

        if (!matrix_has(matrix, cell))
            continue;
        FOR_EACH_IN_ARRAY (end, ends) {
            struct member_list *known = &groups_get(&page->arena, &hosts, (*end)->host)->members;
            bool is_new = true;

            FOR_EACH (other, known)
                is_new = is_new && matrix->by_port && !endpoint_same(*other, *end);
            if (is_new)
                *LIST_ADD(&page->arena, known) = *end;
        }
    }
    return hosts;
}

/* Ports go rail by rail, so that each rail is a block on the diagonal. */
static struct groups make_axis(struct page *page, const struct report *report,
                               const struct matrix *matrix)
{
    const struct groups hosts = ends_by_host(page, report, matrix);
    struct groups axis = {0};
    char buffer[MAX_KEY_BYTES];

    for (unsigned int rail = 0, last = 0; rail <= last; rail++) {
        FOR_EACH (host, &hosts) {
            FOR_EACH (member, &host->members) {
                const struct endpoint *end = *member;
                const unsigned int own = matrix->by_port ? end->rail : 0;

                last = MAX(last, own);
                if (own == rail)
                    groups_get(&page->arena, &axis, axis_label(buffer, end, matrix->by_port));
            }
        }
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

    matrix->labels = groups_keys(&page->arena, &axis);
    matrix->grid = ARENA_ARRAY(&page->arena, const struct cell *, axis.count *axis.count);
    FOR_EACH (cell, &matrix->cells) {
        if (!matrix_has(matrix, cell))
            continue;
        const size_t from = axis_position(page, &axis, cell->from, matrix->by_port);
        const size_t to = axis_position(page, &axis, cell->to, matrix->by_port);
        const struct cell **place = &matrix->grid[from * axis.count + to];

        distinct &= !*place;
        *place = cell;
    }
    return distinct;
}

struct matrix matrix_arrange(struct page *page, const struct report *report, struct matrix part)
{
    struct matrix by_host = part;

    if (place_cells(page, report, &by_host))
        return by_host;
    part.by_port = true;
    place_cells(page, report, &part);
    return part;
}

struct matrix_list matrix_split(struct page *page, const struct report *report,
                                struct cell_run cells)
{
    const struct endpoint *on_rail[UINT8_MAX + 1] = {0};
    struct matrix_list parts = {0};

    FOR_EACH (cell, &cells)
        on_rail[cell_rail(cell)] = cell->from;
    for (unsigned int rail = 1; rail <= UINT8_MAX && !report->criteria.cross_rail; rail++) {
        if (on_rail[rail])
            *LIST_ADD(&page->arena, &parts) =
                matrix_arrange(page, report,
                               (struct matrix){.cells = cells,
                                               .title = nic_rail_text(&page->arena, on_rail[rail]),
                                               .rail = (uint8_t)rail});
    }
    const struct matrix rest = {.cells = cells, .title = parts.count ? "off the rails" : NULL};
    if (parts.count == 0 || on_rail[0])
        *LIST_ADD(&page->arena, &parts) = matrix_arrange(page, report, rest);
    return parts;
}

const char *matrix_pair_name(struct page *page, const struct matrix *matrix,
                             const struct cell *cell)
{
    char from[MAX_KEY_BYTES];
    char to[MAX_KEY_BYTES];

    return page_format(page, "%s -> %s", axis_label(from, cell->from, matrix->by_port),
                       axis_label(to, cell->to, matrix->by_port));
}

static int compare_badness(const void *a, const void *b)
{
    const double left = ((const struct ranked_cell *)a)->badness;
    const double right = ((const struct ranked_cell *)b)->badness;

    return (left > right) - (left < right);
}

void rank_cells(struct ranked_cell_list *ranks)
{
    qsort(ranks->items, ranks->count, sizeof(*ranks->items), compare_badness);
}

struct overview overview_of(struct page *page, struct cell_run cells)
{
    return matrix_overview(page, &(struct matrix){.cells = cells});
}

struct overview matrix_overview(struct page *page, const struct matrix *matrix)
{
    struct overview overview = {0};
    bool only_loopback = true;

    FOR_EACH (cell, &matrix->cells) {
        if (!matrix_has(matrix, cell))
            continue;
        overview.cell_count++;
        overview.results[cell->result]++;
        only_loopback = only_loopback && cell_is_loopback(cell);
    }
    struct ranked_cell_list *ranks = &overview.ranks;
    ranks->items = ARENA_ARRAY(&page->arena, struct ranked_cell, overview.cell_count);
    FOR_EACH (cell, &matrix->cells) {
        if (matrix_has(matrix, cell) && cell_shows_figure(cell) &&
            cell_is_loopback(cell) == only_loopback)
            ranks->items[ranks->count++] = (struct ranked_cell){cell_badness(cell), cell};
    }
    rank_cells(ranks);
    if (ranks->count > 0) {
        overview.best = ranks->items[0].cell;
        overview.median = ranks->items[ranks->count / 2].cell;
        overview.worst = ranks->items[ranks->count - 1].cell;
    }
    return overview;
}

const char *overview_text(struct page *page, const struct overview *overview)
{
    return page_format(page, "%s: %s", units_count(&page->arena, overview->cell_count, "cell"),
                       word_results(page, overview->results));
}

struct noted_cell_list matrix_noted_cells(struct page *page, const struct matrix *matrix,
                                          const struct overview *overview, size_t most_outliers,
                                          size_t *left_out)
{
    const struct noted_cell ranked[] = {
        {overview->best, "best"}, {overview->median, "median"}, {overview->worst, "worst"}};
    struct noted_cell_list noted = {0};
    size_t outliers = 0;

    for (size_t i = 0; overview->best && i < ARRAY_SIZE(ranked); i++)
        *LIST_ADD(&page->arena, &noted) = ranked[i];
    FOR_EACH (cell, &matrix->cells) {
        if (matrix_has(matrix, cell) && cell->outlier && cell_measured(cell) &&
            cell != overview->worst && outliers++ < most_outliers)
            *LIST_ADD(&page->arena, &noted) = (struct noted_cell){cell, "outlier"};
    }
    *left_out = outliers - MIN(outliers, most_outliers);
    return noted;
}
