/* What one cell says. */
#include "core/base/units.h"
#include "ui/layout/matrix.h"
#include "ui/wording.h"

#include <math.h>

/* Room for the usual figures, so that columns stay put while they fill in. */
#define LIVE_COLUMNS 12

double cell_figure(const struct cell *cell)
{
    return test_is_bandwidth(cell->test) ? cell->measurement.bandwidth_gbps
                                         : cell->measurement.latency_us.mean;
}

double cell_badness(const struct cell *cell)
{
    if (!cell_measured(cell))
        return INFINITY;
    return test_is_bandwidth(cell->test) ? -cell_figure(cell) : cell_figure(cell);
}

bool cell_shows_figure(const struct cell *cell)
{
    return cell_measured(cell) &&
           (cell_figure(cell) > 0 || !test_has(cell->test, TEST_PRINTS_NO_TIME | TEST_IS_MESH));
}

static bool has_only_means(const struct cell_run_list *sizes)
{
    bool any_mean = test_has(sizes->items[0].items->test, TEST_NEEDS_PROGRAM);

    FOR_EACH (cells, sizes) {
        FOR_EACH (cell, cells) {
            if (cell->measurement.latency_us.max > 0)
                return false;
            any_mean |= cell->measurement.latency_us.mean > 0;
        }
    }
    return any_mean;
}

const char *cells_title(struct page *page, const struct cell_run_list *sizes)
{
    const struct cell *first = sizes->items[0].items;

    return page_format(page, "%s, %s", test_names[first->test],
                       sizes->count > 1 ? "by size" : units_size(&page->arena, first->size_bytes));
}

const char *cells_caption(struct page *page, const struct cell_run_list *sizes, const char *unit)
{
    const struct test_info *info = &test_infos[sizes->items[0].items->test];
    const char *span =
        info->metric == METRIC_HALF_ROUND_TRIP ? "half the round trip" : "the whole round trip";

    if (info->metric == METRIC_BANDWIDTH)
        return "Gb/s(messages/s)";
    return page_format(page, "%s in %s, %s", has_only_means(sizes) ? "mean only," : "mean(p99.9)",
                       unit, info->span ?: span);
}

static const char *latency_tail(struct page *page, const struct cell *cell, struct marks *marks)
{
    const struct latency_us *latency = &cell->measurement.latency_us;

    if (latency->p999 > 0)
        return page_format(page, "(%s)", units_figure(&page->arena, latency->p999));
    if (latency->max == 0)
        return "";
    marks->maximum = true;
    return page_format(page, "(%s*)", units_figure(&page->arena, latency->max));
}

static const char *bandwidth_tail(struct page *page, const struct cell *cell, struct marks *marks)
{
    const char *rate = units_prefixed(&page->arena, cell->measurement.msg_rate_mpps * 1e6);
    const double link = cell_is_loopback(cell) ? 0 : cell_link_gbps(cell);

    if (link <= 0)
        return page_format(page, "(%s)", rate);
    marks->share = true;
    return page_format(page, "(%s) %.0f%%", rate, 100 * cell->measurement.bandwidth_gbps / link);
}

struct entry cell_entry(struct page *page, const struct cell *cell, struct marks *marks)
{
    marks->absent |= !cell;
    if (!cell)
        return (struct entry){.text = "-", .style = STYLE_FAINT};
    if (cell->result == RESULT_INFO && cell->error && cell->loss.sent > 0)
        return (struct entry){.text = "no answer", .style = STYLE_NOTICE};
    if (!cell_shows_figure(cell))
        return (struct entry){
            .text = cell->result == RESULT_PENDING ? "..." : result_names[cell->result],
            .style = result_styles[cell->result],
        };
    const bool missed = cell->result == RESULT_FAIL;
    const char *tail =
        (test_is_bandwidth(cell->test) ? bandwidth_tail : latency_tail)(page, cell, marks);

    if (cell->loss.lost > 0)
        tail = page_format(page, "%s %s lost", tail,
                           word_share(page, cell->loss.lost, cell->loss.sent));
    marks->outlier |= cell->outlier;
    marks->missed |= missed && cell->loss.lost == 0;
    return (struct entry){
        .text = units_figure(&page->arena, cell_figure(cell)),
        .tail = page_format(page, "%s%s%s", tail, cell->outlier ? "!" : "", missed ? " FAIL" : ""),
        .style = missed          ? STYLE_BAD
                 : cell->outlier ? STYLE_NOTICE
                                 : STYLE_PLAIN,
    };
}

struct table table_for_cells(const struct page *page, size_t count)
{
    return (struct table){.column_count = count + 1, .min_width = page->live ? LIVE_COLUMNS : 0};
}

void table_add_cells(struct page *page, struct table *table, const char *label,
                     const struct cell *const *cells, struct marks *marks)
{
    struct entry *row = table_add_row(page, table);
    bool repeated = false;

    row[0].text = label;
    for (size_t column = 1; column < table->column_count; column++) {
        const struct cell *cell = cells[column - 1];

        row[column] = cell_entry(page, cell, marks);
        repeated |= cell && cell->spread.runs > 1;
    }
    if (!repeated)
        return;
    marks->spread = true;
    row = table_add_row(page, table);
    for (size_t column = 1; column < table->column_count; column++) {
        const struct cell *cell = cells[column - 1];

        if (cell && cell->spread.runs > 1)
            row[column] = (struct entry){
                units_figure(&page->arena, cell->spread.min),
                page_format(page, "..%s", units_figure(&page->arena, cell->spread.max)),
                STYLE_FAINT};
    }
}
