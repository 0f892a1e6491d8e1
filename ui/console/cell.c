/* One cell, in a line and in full. */
#include "core/base/units.h"
#include "ui/console/state.h"
#include "ui/layout/layout.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#define VALUE_COLUMN 10
#define EDGE_COLUMNS 7
#define COUNT_COLUMNS 8
#define MARK_COLUMNS 15
#define MOST_BAR_COLUMNS 80

const char *cell_summary(struct page *page, const struct heat_map *map, const struct cell *cell)
{
    const struct statistic_info *info = &statistic_infos[map->statistic];
    const double figure = statistic_of(&cell->measurement, map->statistic);
    struct text_list parts = {0};

    if (cell->error)
        return cell_error_text(page, cell);
    if (figure > 0)
        text_list_add(&page->arena, &parts, "%s %s %s", info->name,
                      units_figure(&page->arena, figure), info->unit);
    else
        text_list_add(&page->arena, &parts, "no %s", info->name);
    if (heat_change_text(page, map, cell))
        text_list_add(&page->arena, &parts, "%s from %s", heat_change_text(page, map, cell),
                      units_figure(&page->arena, statistic_of(cell->baseline, map->statistic)));
    if (heat_ratio(map, cell) > 0 && !map->by_change)
        text_list_add(&page->arena, &parts, "%.2fx the usual", figure / map->usual);
    if (cell_is_loopback(cell))
        text_list_add(&page->arena, &parts, "loopback");
    if (cell->outlier)
        text_list_add(&page->arena, &parts, "outlier");
    if (cell->loss.lost > 0)
        text_list_add(&page->arena, &parts, "%" PRIu32 " of %" PRIu32 " probes lost",
                      cell->loss.lost, cell->loss.sent);
    else if (cell->result == RESULT_FAIL && cell_follows_mesh(cell))
        text_list_add(&page->arena, &parts, "see the findings");
    else if (cell->result == RESULT_FAIL)
        text_list_add(&page->arena, &parts, "misses --expect%s",
                      cell->baseline ? " or the baseline" : "");
    return text_list_join(&page->arena, &parts, ", ");
}

static void put_field(struct page *page, const char *name, enum style style, const char *value)
{
    page_line(page, 0);
    page_put(page, STYLE_FAINT, name);
    page_move(page, VALUE_COLUMN);
    page_wrap(page, style, value);
}

static const char *endpoint_text(struct page *page, const struct endpoint *endpoint)
{
    struct text_list parts = {0};

    text_list_add(&page->arena, &parts, "%s", endpoint_label(&page->arena, endpoint));
    if (endpoint->device)
        text_list_add(&page->arena, &parts, "%s GID %u", fabric_names[endpoint->fabric],
                      endpoint->gid_index);
    if (endpoint->address)
        text_list_add(&page->arena, &parts, "%s%s%s", endpoint->address,
                      endpoint->netdev ? " on " : "", endpoint->netdev ?: "");
    if (endpoint->link_gbps > 0)
        *LIST_ADD(&page->arena, &parts) = units_link_rate(&page->arena, endpoint->link_gbps);
    return text_list_join(&page->arena, &parts, ", ");
}

static void put_figures(struct page *page, const char *name, const struct measurement *measurement)
{
    struct text_list parts = {0};

    if (!measurement)
        return;
    FOR_EACH_IN_ARRAY (statistic, statistic_order) {
        const struct statistic_info *info = &statistic_infos[*statistic];
        const double figure = statistic_of(measurement, *statistic);
        const bool latency = !statistic_is_rate(*statistic);

        if (figure > 0)
            text_list_add(&page->arena, &parts, "%s %s%s%s", info->name,
                          units_figure(&page->arena, figure), latency ? "" : " ",
                          latency ? "" : info->unit);
    }
    if (parts.count > 0)
        put_field(page, name, STYLE_PLAIN, text_list_join(&page->arena, &parts, "  "));
}

static const char *percentiles_in(struct page *page, const struct measurement *measurement,
                                  uint32_t bin)
{
    static const enum statistic percentiles[] = {STATISTIC_P50, STATISTIC_P99, STATISTIC_P999};
    const struct latency_us *latency = &measurement->latency_us;
    struct text_list names = {0};

    FOR_EACH_IN_ARRAY (percentile, percentiles) {
        const double figure = statistic_of(measurement, *percentile);

        if (figure > 0 && distribution_bin(latency->min, latency->max, figure) == bin)
            *LIST_ADD(&page->arena, &names) = statistic_infos[*percentile].name;
    }
    return text_list_join(&page->arena, &names, " ");
}

/* One sample still gets a sliver: the tail is what one looks for. */
static const char *bar(struct page *page, double columns, bool unicode)
{
    static const char *const eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    const size_t length = (size_t)ceil(columns * 8);
    const size_t whole = length / ARRAY_SIZE(eighths);

    if (!unicode)
        return whole == 0 && length > 0 ? "|" : repeated(page, "#", whole);
    return page_format(page, "%s%s", repeated(page, "█", whole),
                       eighths[length % ARRAY_SIZE(eighths)]);
}

static void put_histogram(struct page *page, const struct measurement *measurement, bool unicode)
{
    const struct latency_us *latency = &measurement->latency_us;
    const uint32_t peak = distribution_peak(&measurement->distribution);

    for (uint32_t bin = 0; peak > 0 && bin < (latency->max > latency->min ? DISTRIBUTION_BINS : 1);
         bin++) {
        const uint32_t count = measurement->distribution.counts[bin];
        const char *from =
            units_figure(&page->arena, distribution_edge(latency->min, latency->max, bin));
        const char *to =
            units_figure(&page->arena, distribution_edge(latency->min, latency->max, bin + 1));

        page_line(page, 0);
        page_putf(page, count ? STYLE_PLAIN : STYLE_FAINT, "%*s - %*s us %*" PRIu32 " ",
                  EDGE_COLUMNS, from, EDGE_COLUMNS, to, COUNT_COLUMNS, count);
        const size_t room = MIN(minus(page->width, page->cursor + MARK_COLUMNS), MOST_BAR_COLUMNS);
        page_put(page, STYLE_GOOD, bar(page, (double)count / peak * (double)room, unicode));
        page->cursor++;
        page_put(page, STYLE_STRONG, percentiles_in(page, measurement, bin));
    }
}

static void put_error(struct page *page, const struct cell *cell)
{
    const struct probe_error *error = cell->error;

    put_field(page, "Error", result_styles[cell->result], cell_error_text(page, cell));
    put_field(page, "Stage", STYLE_PLAIN,
              page_format(page, "%s%s%s", stage_names[error->stage], error->host ? ", on " : "",
                          error->host ?: ""));
    if (error->status.given)
        put_field(page, "More", STYLE_PLAIN,
                  page_format(page, "uetdiag --explain %u", error->status.value));
    layout_logs(page, &error->logs, 0);
}

void layout_cell(struct page *page, const struct heat_map *map, const struct cell *cell,
                 bool unicode)
{
    const char *method =
        method_text(page, &(struct cell_run_list){&(struct cell_run){cell, 1}, 1, 1});

    page_result(page, cell->result, VALUE_COLUMN);
    page_wrapf(page, STYLE_STRONG, "%s, %s %s%s", matrix_pair_name(page, map->matrix, cell),
               test_names[cell->test], units_size(&page->arena, cell->size_bytes),
               cell->outlier ? ", outlier" : "");
    put_field(page, "From", STYLE_PLAIN, endpoint_text(page, cell->from));
    put_field(page, "To", STYLE_PLAIN, endpoint_text(page, cell->to));
    if (cell->error) {
        put_error(page, cell);
        return;
    }
    put_figures(page, test_is_bandwidth(cell->test) ? "Figures" : "In us", &cell->measurement);
    if (cell->loss.sent > 0)
        put_field(page, "Lost", cell->loss.lost ? STYLE_NOTICE : STYLE_PLAIN,
                  page_format(page, "%" PRIu32 " of %" PRIu32 " probes", cell->loss.lost,
                              cell->loss.sent));
    put_figures(page, "Alone", cell->alone ?: cell->again);
    put_figures(page, "Baseline", cell->baseline);
    if (cell->spread.runs > 1)
        put_field(page, "Spread", STYLE_PLAIN,
                  page_format(page, "%s..%s", units_figure(&page->arena, cell->spread.min),
                              units_figure(&page->arena, cell->spread.max)));
    put_histogram(page, &cell->measurement, unicode);
    if (*method)
        page_text(page, 0, STYLE_FAINT, method);
}
