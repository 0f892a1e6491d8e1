#include "diagnose/matrix/outlier_groups.h"

#include <stdlib.h>
#include <string.h>

#define SUSPECTS_EACH 4
#define MANY_PEERS 8
#define MEAN_FACTOR_ON_CPU 10.0

static double gravity(const struct outlier *outlier)
{
    const struct reference_value *reference = &outlier->reference;

    if (reference->kind == AGAINST_LINK)
        return 1 / (1 + outlier->figure);
    return times_worse(reference->test, outlier->figure, reference->figure);
}

static int graver_first(const void *left, const void *right)
{
    const struct outlier *a = left;
    const struct outlier *b = right;

    if (a->reference.kind != b->reference.kind)
        return a->reference.kind < b->reference.kind ? -1 : 1;
    if (gravity(a) != gravity(b))
        return gravity(a) > gravity(b) ? -1 : 1;
    if (a->place.nodes.items[0] != b->place.nodes.items[0])
        return a->place.nodes.items[0] < b->place.nodes.items[0] ? -1 : 1;
    return a->cells.items[0] < b->cells.items[0] ? -1 : 1;
}

static bool same_kind(enum test a, enum test b)
{
    return test_is_bandwidth(a) == test_is_bandwidth(b) &&
           (!test_has(a, TEST_NEEDS_DEVICE)) == (!test_has(b, TEST_NEEDS_DEVICE));
}

static bool are_alike(const struct table *a, const struct table *b)
{
    return same_kind(a->test, b->test) && a->size_bytes == b->size_bytes;
}

static bool same_culprit(const struct outlier *a, const struct outlier *b)
{
    const struct index_list *hosts = &a->place.nodes;

    /* A note on the peers must not stand in for the verdict of the link. */
    if ((a->reference.kind == AGAINST_MILD && b->reference.kind == AGAINST_LINK) ||
        (a->reference.kind == AGAINST_LINK && b->reference.kind == AGAINST_MILD))
        return false;
    return test_is_bandwidth(a->table->test) == test_is_bandwidth(b->table->test) &&
           a->place.kind == b->place.kind && hosts->count == b->place.nodes.count &&
           memcmp(hosts->items, b->place.nodes.items, hosts->count * sizeof(size_t)) == 0;
}

static struct outlier_group *group_for(struct arena *arena, struct outlier_group_list *list,
                                       const struct outlier *outlier)
{
    FOR_EACH (group, list) {
        if (same_culprit(group->outliers.items, outlier))
            return group;
    }
    return LIST_ADD(arena, list);
}

/* A mesh's suspects are on rails that the other tables may lack, and are only a few pairs. */
static bool could_show(const struct cell_index *matrix, const struct table *table,
                       const struct outlier *outlier)
{
    const struct node_pair wanted = matrix->ends[outlier->cells.items[0]];

    for (size_t i = table->first; i < table->end && matrix->diagnosis->report->meshes.count; i++) {
        if (matrix->ends[i].from == wanted.from && matrix->ends[i].to == wanted.to)
            return true;
    }
    return matrix->diagnosis->report->meshes.count == 0;
}

static void count_tables(const struct cell_index *matrix, struct outlier_group *group)
{
    const struct outlier *first = group->outliers.items;

    FOR_EACH (table, &matrix->tables)
        group->looked_in +=
            table->has_pairs && are_alike(table, first->table) && could_show(matrix, table, first);
    FOR_EACH (outlier, &group->outliers)
        group->seen_in += are_alike(outlier->table, first->table) &&
                          outlier->reference.kind == first->reference.kind;
}

bool outlier_group_is_consistent(const struct outlier_group *group)
{
    const struct outlier *first = group->outliers.items;

    /* On an adapter, reads alone can be narrow: they depend on other PCIe settings. */
    if (test_is_bandwidth(first->table->test) && !first->on_cpu)
        return true;
    /* A large matrix has very many paths, so chance gets many tries at one of them. */
    if (first->place.kind == PLACE_PAIRS)
        return group->seen_in >= group->looked_in;
    return 2 * group->seen_in > group->looked_in;
}

/* With only a mean there is no minimum to tell a busy CPU by, so it has to be further out. */
static bool is_delayed(const struct outlier *outlier, double minimum_us, double figure)
{
    const struct reference_value *reference = &outlier->reference;

    if (test_is_bandwidth(outlier->table->test))
        return true;
    if (outlier->only_means)
        return !outlier->on_cpu || figure >= MEAN_FACTOR_ON_CPU * reference->figure;
    return minimum_us >= reference->factor * reference->minimum_us;
}

static bool has_many_peers(const struct outlier *outlier)
{
    return outlier->place.kind != PLACE_PAIRS && outlier->place.paths.count >= MANY_PEERS;
}

bool outlier_group_is_steady(const struct outlier_group *group)
{
    const struct outlier *first = group->outliers.items;

    size_t delayed = 0;

    FOR_EACH (outlier, &group->outliers)
        delayed += is_delayed(outlier, outlier->minimum_us, outlier->figure);
    return 2 * delayed > group->outliers.count || has_many_peers(first);
}

static bool is_plausible(const struct outlier_group *group)
{
    const struct outlier *first = group->outliers.items;
    const bool consistent = outlier_group_is_consistent(group);
    const bool steady = outlier_group_is_steady(group);

    if (consistent && steady)
        return true;
    if (first->reference.kind != AGAINST_PEERS)
        return false;
    /* Half of the evidence is worth a second look, and at most a note. */
    if (steady)
        return !first->on_cpu || 2 * group->seen_in > group->looked_in;
    return consistent && first->place.kind != PLACE_PAIRS;
}

struct outlier_group_list outlier_groups_in(const struct cell_index *matrix)
{
    struct outlier_list outliers = {0};
    struct outlier_group_list all = {0};
    struct outlier_group_list plausible = {0};

    FOR_EACH (table, &matrix->tables)
        outliers_in(matrix, table, &outliers);
    if (outliers.count > 1)
        qsort(outliers.items, outliers.count, sizeof(struct outlier), graver_first);
    FOR_EACH (outlier, &outliers) {
        struct outlier_group *group = group_for(matrix->scratch, &all, outlier);
        *LIST_ADD(matrix->scratch, &group->outliers) = *outlier;
    }
    FOR_EACH (group, &all) {
        count_tables(matrix, group);
        if (is_plausible(group))
            *LIST_ADD(matrix->scratch, &plausible) = *group;
    }
    return plausible;
}

static void add_once(struct arena *arena, struct index_list *cells, size_t cell)
{
    FOR_EACH (earlier, cells) {
        if (*earlier == cell)
            return;
    }
    *LIST_ADD(arena, cells) = cell;
}

void outlier_group_add_suspects(const struct cell_index *matrix, const struct outlier_group *group,
                                struct index_list *cells)
{
    size_t left = SUSPECTS_EACH;

    FOR_EACH (outlier, &group->outliers) {
        const size_t count = outlier->cells.count < left ? outlier->cells.count : left;

        if (count == 0 || outlier->reference.kind != group->outliers.items->reference.kind)
            return;
        for (size_t i = 0; i < count; i++)
            add_once(matrix->scratch, cells,
                     outlier->cells.items[i * outlier->cells.count / count]);
        FOR_EACH (control, &outlier->controls)
            add_once(matrix->scratch, cells, *control);
        left -= count;
    }
}

/* The best second figure of the healthy cells that had so many queue pairs; 0 for none. */
static double control_figure(const struct cell_index *matrix, const struct outlier *outlier,
                             uint32_t qps)
{
    double best = 0;

    FOR_EACH (control, &outlier->controls) {
        const struct measurement *second = cell_second_measurement(&matrix->cells[*control]);

        if (!second || second->method.qps != qps)
            continue;
        const double figure = reference_figure_of(&outlier->reference, second);
        if (best == 0 || times_worse(outlier->reference.test, figure, best) < 1)
            best = figure;
    }
    return best;
}

static void retry_outlier(const struct cell_index *matrix, const struct outlier *outlier,
                          struct remeasurement *remeasurement, size_t *delayed)
{
    FOR_EACH (index, &outlier->cells) {
        const struct cell *cell = &matrix->cells[*index];
        const struct measurement *second = cell_second_measurement(cell);
        struct reference_value reference = outlier->reference;

        if (!second)
            continue;
        const double control = control_figure(matrix, outlier, second->method.qps);

        /* The healthy cells may have slowed down too, or gained by more queue pairs, as on a bond.
         */
        if (control > 0 && (second->method.qps != cell->measurement.method.qps ||
                            times_worse(cell->test, control, reference.figure) > 1))
            reference.figure = control;
        const double figure = reference_figure_of(&reference, second);
        if (!remeasurement->outlier ||
            (remeasurement->outlier == outlier &&
             times_worse(cell->test, figure, remeasurement->figure) < 1)) {
            remeasurement->outlier = outlier;
            remeasurement->figure = figure;
        }
        if (second->method.qps > remeasurement->most_qps)
            remeasurement->most_qps = second->method.qps;
        remeasurement->measured++;
        remeasurement->still_slow +=
            reference_missed(matrix->diagnosis->report, &reference, cell, second);
        remeasurement->still_trailing += test_is_bandwidth(cell->test) && !outlier->on_cpu &&
                                         reference_trailed(&reference, figure);
        *delayed += is_delayed(outlier, second->latency_us.min, figure);
    }
}

struct remeasurement outlier_group_remeasurement(const struct cell_index *matrix,
                                                 const struct outlier_group *group)
{
    const struct outlier *first = group->outliers.items;
    struct remeasurement remeasurement = {0};
    size_t delayed = 0;

    FOR_EACH (outlier, &group->outliers) {
        if (outlier->reference.kind == first->reference.kind)
            retry_outlier(matrix, outlier, &remeasurement, &delayed);
    }
    remeasurement.still_delayed = delayed == remeasurement.measured || has_many_peers(first);
    return remeasurement;
}
