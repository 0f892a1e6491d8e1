#include "ui/layout/heat.h"

#include "core/base/median.h"
#include "core/model/search.h"
#include "ui/wording.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

const struct heat_info heat_infos[HEAT_COUNT] = {
    [HEAT_NO_CELL] = {"-", "-", STYLE_FAINT, 0, "not tried", 0, "not compared"},
    [HEAT_LOOPBACK] = {"\\", "\\", STYLE_FAINT, 0, "loopback", 0, NULL},
    [HEAT_BETTER] = {",", ",", STYLE_GOOD, 0, "better", 0, NULL},
    [HEAT_TYPICAL] = {".", "·", STYLE_GOOD, 0, "typical", 0, "as before"},
    [HEAT_SKIPPED] = {"s", "s", STYLE_FAINT, 0, "skipped", 0, NULL},
    [HEAT_PENDING] = {"?", "?", STYLE_PENDING, 0, "to come", 0, NULL},
    [HEAT_MILD] = {":", "░", STYLE_GOOD, 1.2, "1.2x", 1.1, "1.1x"},
    [HEAT_WARM] = {"+", "▒", STYLE_NOTICE, 1.5, "1.5x", 1.25, "1.25x"},
    [HEAT_HOT] = {"#", "▓", STYLE_NOTICE, 2, "2x", 1.5, "1.5x"},
    [HEAT_SEVERE] = {"@", "█", STYLE_HOT, 4, "4x worse", 2, "2x worse"},
    [HEAT_OUTLIER] = {"!", "!", STYLE_HOT, 0, "outlier", 0, NULL},
    [HEAT_FAILED] = {"X", "X", STYLE_BAD, 0, "failed", 0, NULL},
};

const char *heat_meaning(const struct heat_map *map, enum heat heat)
{
    return (map->by_change ? heat_infos[heat].change_meaning : NULL) ?: heat_infos[heat].meaning;
}

enum statistic statistic_nearest(struct cell_run cells, enum statistic wanted)
{
    for (unsigned int step = 0; step < STATISTIC_COUNT; step++) {
        const enum statistic statistic = (wanted + step) % STATISTIC_COUNT;

        FOR_EACH (cell, &cells) {
            if (statistic_of(&cell->measurement, statistic) > 0)
                return statistic;
        }
    }
    return test_is_bandwidth(cells.items->test) ? STATISTIC_BANDWIDTH : STATISTIC_P50;
}

/* Outliers are left out, since one slow host among three is in most of the pairs. */
static void find_usual(struct page *page, struct heat_map *map)
{
    /* Of two middle ones the better, so that one slow direction between two hosts stands out. */
    const double sign = statistic_is_rate(map->statistic) ? -1 : 1;
    struct sample_list figures = {0};

    FOR_EACH (cell, &map->matrix->cells) {
        const double figure = statistic_of(&cell->measurement, map->statistic);

        if (figure == 0 || !matrix_has(map->matrix, cell))
            continue;
        map->least = map->least > 0 ? fmin(map->least, figure) : figure;
        map->most = fmax(map->most, figure);
        if (!cell_is_loopback(cell) && !cell->outlier)
            *LIST_ADD(&page->arena, &figures) = sign * figure;
    }
    map->usual = fabs(median_of(&figures));
    if (map->statistic == STATISTIC_P50 && map->matrix->usual_p50_us > 0)
        map->usual = map->matrix->usual_p50_us;
}

static double earlier_figure(const struct heat_map *map, const struct cell *cell)
{
    return cell->baseline ? statistic_of(cell->baseline, map->statistic) : 0;
}

double heat_ratio(const struct heat_map *map, const struct cell *cell)
{
    const double figure = statistic_of(&cell->measurement, map->statistic);
    const double usual = cell_is_loopback(cell) ? 0 : map->usual;
    const double standard = map->by_change ? earlier_figure(map, cell) : usual;

    if (figure == 0 || standard == 0)
        return 0;
    return statistic_is_rate(map->statistic) ? standard / figure : figure / standard;
}

const char *heat_change_text(struct page *page, const struct heat_map *map, const struct cell *cell)
{
    const double now = statistic_of(&cell->measurement, map->statistic);
    const double was = earlier_figure(map, cell);

    return now > 0 && was > 0 ? word_percent(page, 100 * (now / was - 1)) : NULL;
}

static double heat_begins(const struct heat_map *map, enum heat heat)
{
    return map->by_change ? heat_infos[heat].from_change : heat_infos[heat].from_ratio;
}

enum heat heat_by_figure(const struct heat_map *map, const struct cell *cell)
{
    if (!cell)
        return HEAT_NO_CELL;
    if (cell->result == RESULT_FAIL && !(map->by_change && cell_measured(cell)))
        return HEAT_FAILED;
    if (!cell_measured(cell))
        return cell->result == RESULT_PENDING ? HEAT_PENDING : HEAT_SKIPPED;
    const double ratio = heat_ratio(map, cell);

    if (ratio == 0 && map->by_change)
        return HEAT_NO_CELL;
    if (ratio == 0)
        return cell_is_loopback(cell) ? HEAT_LOOPBACK : HEAT_TYPICAL;
    for (enum heat heat = HEAT_SEVERE; heat >= HEAT_MILD; heat--) {
        if (ratio >= heat_begins(map, heat))
            return heat;
    }
    return 1 / ratio >= heat_begins(map, HEAT_MILD) ? HEAT_BETTER : HEAT_TYPICAL;
}

static size_t shared_length(const struct text_list *labels, bool at_end)
{
    const char *first = labels->items[0];
    const size_t first_length = strlen(first);
    size_t shared = first_length;

    FOR_EACH (label, labels) {
        const size_t length = strlen(*label);
        size_t same = 0;

        while (same < shared && same < length &&
               (at_end ? first[first_length - 1 - same] == (*label)[length - 1 - same]
                       : first[same] == (*label)[same]))
            same++;
        shared = same;
    }
    return shared;
}

/* "gpu-a017.example.org" among its like is "a017". Words are kept whole. */
static struct text_list shorten(struct page *page, const struct text_list *labels)
{
    const char *first = labels->items[0];
    size_t head = shared_length(labels, false);
    size_t tail = shared_length(labels, true);
    struct text_list short_labels = {0};

    while (head > 0 && !ispunct((unsigned char)first[head - 1]))
        head--;
    while (tail > 0 && !strchr("./", first[strlen(first) - tail]))
        tail--;
    FOR_EACH (label, labels) {
        const size_t length = strlen(*label);

        *LIST_ADD(&page->arena, &short_labels) =
            length > head + tail ? arena_strndup(&page->arena, *label + head, length - head - tail)
                                 : *label;
    }
    return short_labels;
}

static struct heat_map map_of(struct page *page, const struct matrix *matrix, enum statistic wanted,
                              bool by_change)
{
    const size_t side = matrix->labels.count;
    struct heat_map map = {
        .matrix = matrix,
        .side = side,
        .statistic = statistic_nearest(matrix->cells, wanted),
        .by_change = by_change,
        .heats = arena_array(&page->arena, side, side),
        .short_labels = matrix->labels.count > 1 ? shorten(page, &matrix->labels) : matrix->labels,
    };

    if (!by_change)
        find_usual(page, &map);
    for (size_t place = 0; place < side * side; place++) {
        const struct cell *cell = matrix->grid[place];
        enum heat heat = heat_by_figure(&map, cell);

        if (cell && cell->outlier && cell_measured(cell) && !by_change)
            heat = MAX(heat, HEAT_OUTLIER);
        map.heats[place] = (uint8_t)heat;
        map.used[heat] = true;
    }
    return map;
}

struct heat_map heat_map_of(struct page *page, const struct matrix *matrix, enum statistic wanted)
{
    return map_of(page, matrix, wanted, false);
}

struct heat_map heat_map_of_changes(struct page *page, const struct matrix *matrix,
                                    enum statistic wanted)
{
    return map_of(page, matrix, wanted, true);
}

bool matrix_has_baseline(const struct matrix *matrix)
{
    return ANY_OF(cell, &matrix->cells, cell->baseline && matrix_has(matrix, cell));
}
