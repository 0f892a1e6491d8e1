/* One matrix as a heat map: how each cell compares with the median, by one statistic. */
#ifndef UI_CONSOLE_HEAT_H
#define UI_CONSOLE_HEAT_H

#include "ui/layout/matrix.h"

enum statistic {
    STATISTIC_P50,
    STATISTIC_MEAN,
    STATISTIC_P99,
    STATISTIC_P999,
    STATISTIC_MAX,
    STATISTIC_MIN,
    STATISTIC_BANDWIDTH,
    STATISTIC_MESSAGE_RATE,
    STATISTIC_COUNT
};

struct statistic_info {
    const char *name;
    const char *unit;
    size_t offset; /* in struct measurement */
};

/* In rising order of interest: where a character stands for several cells, the highest wins. */
enum heat {
    HEAT_NO_CELL,
    HEAT_LOOPBACK,
    HEAT_TYPICAL,
    HEAT_SKIPPED,
    HEAT_MILD,
    HEAT_WARM,
    HEAT_HOT,
    HEAT_SEVERE,
    HEAT_OUTLIER,
    HEAT_FAILED,
    HEAT_COUNT
};

struct heat_info {
    const char *ascii;
    const char *unicode;
    enum style style;
    double from_ratio; /* to the median; 0 where the figure does not decide */
    const char *meaning;
};

struct heat_map {
    const struct matrix *matrix;
    size_t side;
    enum statistic statistic;
    double median; /* without the diagonal; 0 where there is none */
    double least;
    double most;
    uint8_t *heats; /* an enum heat for each place of the grid */
    bool used[HEAT_COUNT];
    struct text_list short_labels; /* without what all the labels share */
};

extern const struct statistic_info statistic_infos[STATISTIC_COUNT];
extern const struct heat_info heat_infos[HEAT_COUNT];

/* 0 where it was not measured. */
double statistic_of(const struct measurement *measurement, enum statistic statistic);

/* The first statistic, from `wanted` on and round again, that some cell has. */
enum statistic statistic_nearest(struct cell_run cells, enum statistic wanted);

struct heat_map heat_map_of(struct page *page, const struct matrix *matrix, enum statistic wanted);

/* How many times worse than the median; 0 for a loopback, and without a figure. */
double heat_ratio(const struct heat_map *map, const struct cell *cell);

static inline enum heat heat_at(const struct heat_map *map, size_t from, size_t to)
{
    return map->heats[from * map->side + to];
}

#endif
