#include "diagnose/matrix/outliers.h"

#include "core/base/median.h"
#include "diagnose/matrix/ceiling.h"
#include "diagnose/matrix/grades.h"

#include <math.h>

#define SLOW_FACTOR 3.0
#define SLOW_MARGIN_US 3.0 /* a further switch hop can double a healthy latency */
#define SLOW_MARGIN_ON_CPU_US 10.0
#define SWITCH_HOPS_US 15.0  /* one way, through the tiers of a large fabric and its long cables */
#define FEWEST_ON_A_SWITCH 4 /* hosts */
#define MINIMUM_FACTOR 6.0   /* healthy soft-RoCE minimums differ 3 times */
#define MILD_FACTOR 1.5
#define MILD_MIN_SHARE 0.75   /* of a host's peers */
#define LOOPBACK_FACTOR 100.0 /* healthy soft-RoCE is 20 to 60 times its loopback */
#define LOOPBACK_MARGIN_US 200.0
#define CABLED_LOOPBACK_FACTOR 5.0 /* on InfiniBand and RoCE adapters */
#define CABLED_LOOPBACK_MARGIN_US 7.0
#define TRAILING_FACTOR 1.25
#define NARROW_FACTOR 2.0
#define NARROW_FACTOR_ON_CPU 4.0      /* healthy soft-RoCE figures differ 2.5 times */
#define PEER_BANDWIDTH_MIN_BYTES 4096 /* smaller messages measure the CPU */
#define MEDIAN_MIN_PATHS 10           /* from five hosts on, one host cannot move the median */
#define MOST_PATHS 8
#define CONTROLS 2
#define MOST_SETTLING_STEPS 8

struct good_paths {
    bool *nodes; /* those that have one */
    double worst_us;
};

struct scan {
    const struct cell_index *matrix;
    struct arena *arena;
    const struct table *table;
    struct path_list paths; /* those that no outlier has claimed */
    struct sample_list samples;
    bool on_cpu;
    bool by_minimum;
    struct good_paths good; /* only while look_for() runs on an adapter's latencies */
    struct outlier_list *outliers;
};

double times_worse(enum test test, double figure, double healthy)
{
    return test_is_bandwidth(test) ? healthy / figure : figure / healthy;
}

static bool is_beyond(const struct reference_value *reference, double figure)
{
    return times_worse(reference->test, figure, reference->figure) >= reference->factor &&
           (test_is_bandwidth(reference->test) ||
            figure - reference->figure >= reference->margin_us);
}

static double slow_margin_us(bool on_cpu)
{
    return on_cpu ? SLOW_MARGIN_ON_CPU_US : SLOW_MARGIN_US;
}

bool reference_trailed(const struct reference_value *reference, double gbps)
{
    return reference->figure >= TRAILING_FACTOR * gbps;
}

bool within_switch_hops(const struct reference_value *reference, double figure_us)
{
    const int ways = test_infos[reference->test].metric == METRIC_ROUND_TRIP ? 2 : 1;

    return !test_is_bandwidth(reference->test) &&
           figure_us - reference->figure < ways * SWITCH_HOPS_US;
}

double reference_figure_of(const struct reference_value *reference,
                           const struct measurement *measurement)
{
    return reference->by_minimum ? measurement->latency_us.min
                                 : figure_of(reference->test, measurement);
}

bool reference_missed(const struct report *report, const struct reference_value *reference,
                      const struct cell *cell, const struct measurement *measurement)
{
    if (reference->kind == AGAINST_LINK)
        return ceiling_missed(report, cell, measurement);
    return is_beyond(reference, reference_figure_of(reference, measurement));
}

static double slow_from_us(double factor, double healthy_us, bool on_cpu)
{
    return healthy_us > 0 ? fmax(factor * healthy_us, healthy_us + slow_margin_us(on_cpu)) : 0;
}

struct latency_us slow_latency(const struct latency_us *healthy, bool on_cpu)
{
    return (struct latency_us){.min = on_cpu ? slow_from_us(MINIMUM_FACTOR, healthy->min, true) : 0,
                               .p50 =
                                   slow_from_us(SLOW_FACTOR, latency_typical_us(healthy), on_cpu)};
}

bool stands_out(const struct cell *cell, const struct measurement *measurement,
                const struct measurement *healthy)
{
    const bool on_cpu = !test_has(cell->test, TEST_NEEDS_DEVICE) || cell->from->link_gbps == 0;
    const struct latency_us slow = slow_latency(&healthy->latency_us, on_cpu);

    if (test_is_bandwidth(cell->test))
        return cell->size_bytes >= PEER_BANDWIDTH_MIN_BYTES &&
               times_worse(cell->test, measurement->bandwidth_gbps, healthy->bandwidth_gbps) >=
                   (on_cpu ? NARROW_FACTOR_ON_CPU : NARROW_FACTOR);
    return (slow.p50 > 0 && figure_of(cell->test, measurement) >= slow.p50) ||
           (slow.min > 0 && measurement->latency_us.min >= slow.min);
}

static double minimum_at(const struct scan *scan, size_t cell)
{
    return scan->matrix->cells[cell].measurement.latency_us.min;
}

static double figure_at(const struct scan *scan, size_t cell)
{
    if (scan->by_minimum)
        return minimum_at(scan, cell);
    return figure_of(scan->table->test, &scan->matrix->cells[cell].measurement);
}

static bool is_better(const struct scan *scan, double a, double b)
{
    return test_is_bandwidth(scan->table->test) ? a > b : a < b;
}

/* Noise only ever makes a cell worse, so a path counts as its better direction. */
static size_t best_cell(const struct scan *scan, const struct path *path)
{
    size_t best = path->members[0];

    FOR_EACH_MEMBER_OF (cell, path) {
        if (is_better(scan, figure_at(scan, *cell), figure_at(scan, best)))
            best = *cell;
    }
    return best;
}

static void add_sample(struct scan *scan, double sample)
{
    *LIST_ADD(scan->arena, &scan->samples) = sample;
}

/* Of two middle values it takes the better, which is the larger for bandwidth. */
static double take_median(struct scan *scan)
{
    const double sign = test_is_bandwidth(scan->table->test) ? -1 : 1;

    FOR_EACH (sample, &scan->samples)
        *sample *= sign;
    const double median = sign * median_of(&scan->samples);
    scan->samples.count = 0;
    return median;
}

/* Over the paths that meet `within`, or with NULL over all. */
static double median_path(struct scan *scan, const struct reference_value *within,
                          double (*value_at)(const struct scan *, size_t))
{
    FOR_EACH (path, &scan->paths) {
        const size_t cell = best_cell(scan, path);
        if (!within || !is_beyond(within, figure_at(scan, cell)))
            add_sample(scan, value_at(scan, cell));
    }
    return take_median(scan);
}

static double typical_best_path(struct scan *scan)
{
    double *best = ARENA_ARRAY(scan->arena, double, scan->matrix->nodes->count);

    FOR_EACH (path, &scan->paths) {
        const double figure = figure_at(scan, best_cell(scan, path));
        FOR_EACH_IN_ARRAY (host, path->nodes) {
            if (best[*host] == 0 || is_better(scan, figure, best[*host]))
                best[*host] = figure;
        }
    }
    for (size_t i = 0; i < scan->matrix->nodes->count; i++) {
        if (best[i] > 0)
            add_sample(scan, best[i]);
    }
    return take_median(scan);
}

static struct reference_value reference_at(const struct scan *scan, enum reference_kind kind,
                                           double factor, double figure)
{
    return (struct reference_value){kind,
                                    scan->table->test,
                                    factor,
                                    figure,
                                    .by_minimum = scan->by_minimum,
                                    .margin_us =
                                        kind == AGAINST_PEERS ? slow_margin_us(scan->on_cpu) : 0};
}

/*
 * The plain median is no reference: one slow host of three spoils two paths of three, and a slow
 * uplink most paths of any cluster. So start from what a typical host does at its best, and move
 * to the median of the paths that are not slow by that measure, until it rests. Mere scatter
 * leads up to the plain median; a real gap stops it.
 */
static struct reference_value settle(struct scan *scan, enum reference_kind kind, double factor)
{
    struct reference_value reference = reference_at(scan, kind, factor, typical_best_path(scan));

    for (int step = 0; step < MOST_SETTLING_STEPS; step++) {
        const double before = reference.figure;
        reference.figure = median_path(scan, &reference, figure_at);
        if (reference.figure == before)
            break;
    }
    reference.minimum_us = median_path(scan, &reference, minimum_at);
    return reference;
}

static struct reference_value plain_median(struct scan *scan, enum reference_kind kind,
                                           double factor)
{
    struct reference_value reference =
        reference_at(scan, kind, factor, median_path(scan, NULL, figure_at));

    reference.minimum_us = median_path(scan, NULL, minimum_at);
    return reference;
}

static bool misses(const struct scan *scan, const struct reference_value *reference, size_t index)
{
    const struct cell *cell = &scan->matrix->cells[index];

    return reference_missed(scan->matrix->diagnosis->report, reference, cell, &cell->measurement);
}

/* A delay shows in both directions, since each is a round trip. A narrow pipe may be one way. */
static struct place_list blame_slow_paths(struct scan *scan,
                                          const struct reference_value *reference)
{
    FOR_EACH (path, &scan->paths) {
        size_t slow = 0;
        FOR_EACH_MEMBER_OF (cell, path)
            slow += misses(scan, reference, *cell);
        path->bad = test_is_bandwidth(reference->test) ? slow > 0 : slow == path->member_count;
    }
    return blame_paths(scan->arena, scan->matrix->nodes, &scan->paths);
}

/* The cells of the healthy path that is nearest to the reference. */
static struct index_list controls_for(const struct scan *scan,
                                      const struct reference_value *reference)
{
    struct index_list controls = {0};
    const struct path *nearest = NULL;
    double least = INFINITY;

    FOR_EACH (path, &scan->paths) {
        const double distance = fabs(figure_at(scan, best_cell(scan, path)) - reference->figure);
        if (!path->bad && distance < least) {
            nearest = path;
            least = distance;
        }
    }
    for (size_t i = 0; nearest && i < nearest->member_count && i < CONTROLS; i++)
        *LIST_ADD(scan->matrix->scratch, &controls) = nearest->members[i];
    if (!nearest && reference->kind != AGAINST_LOOPBACK)
        *LIST_ADD(scan->matrix->scratch, &controls) = best_cell(scan, scan->paths.items);
    return controls;
}

/*
 * Where the pairs of a further tier of switches lie about the threshold, scatter decides which of
 * them cross it. Those are little slower than others, which did not. A host that has no good path
 * at all is another matter.
 */
static bool blends_in(const struct scan *scan, const struct outlier *outlier)
{
    return scan->good.nodes && within_switch_hops(&outlier->reference, outlier->figure) &&
           outlier->figure < MILD_FACTOR * scan->good.worst_us &&
           ANY_OF(node, &outlier->place.nodes, scan->good.nodes[*node]);
}

static void add_outlier(struct scan *scan, const struct reference_value *reference,
                        const struct place *place)
{
    struct outlier outlier = {
        .table = scan->table, .reference = *reference, .place = *place, .on_cpu = scan->on_cpu};

    FOR_EACH (path, &place->paths) {
        FOR_EACH_MEMBER_OF (cell, *path) {
            if (misses(scan, reference, *cell))
                *LIST_ADD(scan->matrix->scratch, &outlier.cells) = *cell;
        }
    }
    if (outlier.cells.count == 0)
        return;
    outlier.only_means =
        scan->matrix->cells[outlier.cells.items[0]].measurement.latency_us.p50 == 0;
    FOR_EACH (cell, &outlier.cells)
        add_sample(scan, figure_at(scan, *cell));
    outlier.figure = take_median(scan);
    if (blends_in(scan, &outlier)) {
        FOR_EACH (path, &place->paths)
            scan->paths.items[*path - scan->paths.items].bad = false;
        return;
    }
    FOR_EACH (cell, &outlier.cells)
        add_sample(scan, minimum_at(scan, *cell));
    outlier.minimum_us = take_median(scan);
    if (reference->kind != AGAINST_LINK)
        outlier.controls = controls_for(scan, reference);
    *LIST_ADD(scan->matrix->scratch, scan->outliers) = outlier;
}

static double severity(const struct scan *scan, const struct path *path)
{
    double sum = 0;

    FOR_EACH_MEMBER_OF (cell, path)
        sum += times_worse(scan->table->test, figure_at(scan, *cell), 1);
    return sum / path->member_count;
}

/* Single paths are the noisiest thing in a table, so they also have to miss `also`. */
static void add_worst_paths(struct scan *scan, const struct reference_value *reference,
                            const struct reference_value *also, struct path_pointer_list paths)
{
    for (size_t added = 0; added < MOST_PATHS && paths.count > 0; added++) {
        const struct path **worst = paths.items;
        FOR_EACH (path, &paths) {
            if (severity(scan, *path) > severity(scan, *worst))
                worst = path;
        }
        const struct path *path = *worst;
        *worst = paths.items[--paths.count];
        const struct place place = place_of_path(scan->arena, path);
        if (test_is_bandwidth(reference->test) || misses(scan, also, best_cell(scan, path)))
            add_outlier(scan, reference, &place);
    }
}

/* A fresh list, because places point into the old one. */
static void drop_bad_paths(struct scan *scan)
{
    struct path_list good = {.items = ARENA_ARRAY(scan->arena, struct path, scan->paths.count)};

    FOR_EACH (path, &scan->paths) {
        if (!path->bad)
            good.items[good.count++] = *path;
    }
    scan->paths = good;
}

static struct good_paths good_paths_in(const struct scan *scan)
{
    struct good_paths good = {.nodes = ARENA_ARRAY(scan->arena, bool, scan->matrix->nodes->count)};

    FOR_EACH (path, &scan->paths) {
        if (path->bad)
            continue;
        good.nodes[path->nodes[0]] = good.nodes[path->nodes[1]] = true;
        good.worst_us = fmax(good.worst_us, figure_at(scan, best_cell(scan, path)));
    }
    return good;
}

/* Over the paths that have just so many of their ends among the marked nodes; 0 for none. */
static double median_with_ends(struct scan *scan, const bool *marked, int ends)
{
    FOR_EACH (path, &scan->paths) {
        if (marked[path->nodes[0]] + marked[path->nodes[1]] == ends)
            add_sample(scan, figure_at(scan, best_cell(scan, path)));
    }
    return take_median(scan);
}

/*
 * The delays of two slow hosts add up between them. Where several hosts' do not, they have one
 * delay in common, such as their switch's, and are a group.
 */
static struct place_list regroup(struct scan *scan, const struct reference_value *reference,
                                 struct place_list places)
{
    const struct nodes *nodes = scan->matrix->nodes;
    bool *slow = ARENA_ARRAY(scan->arena, bool, nodes->count);
    size_t hosts = 0;

    FOR_EACH (place, &places) {
        for (size_t i = 0; place->kind == PLACE_HOST && i < place->nodes.count; i++) {
            const size_t *node = &place->nodes.items[i];

            slow[*node] = true;
            hosts += i == 0 || !nodes_share_host(nodes, node[-1], *node);
        }
    }
    if (hosts < FEWEST_ON_A_SWITCH)
        return places;
    const double among_us = median_with_ends(scan, slow, 2);
    const double outward_us = median_with_ends(scan, slow, 1);

    if (among_us == 0 || among_us >= outward_us + (outward_us - reference->figure) / 2 ||
        !within_switch_hops(reference, outward_us))
        return places;
    FOR_EACH (path, &scan->paths)
        path->bad &= !slow[path->nodes[0]] || !slow[path->nodes[1]];
    return blame_paths(scan->arena, nodes, &scan->paths);
}

static void look_for(struct scan *scan, const struct reference_value *reference)
{
    struct place_list places = blame_slow_paths(scan, reference);

    if (places.count > 0 && !scan->on_cpu && !test_is_bandwidth(reference->test)) {
        scan->good = good_paths_in(scan);
        places = regroup(scan, reference, places);
    }
    FOR_EACH (place, &places) {
        if (place->kind != PLACE_PAIRS) {
            add_outlier(scan, reference, place);
            continue;
        }
        const struct reference_value plain =
            places.count == 1 && scan->paths.count >= MEDIAN_MIN_PATHS
                ? plain_median(scan, reference->kind, reference->factor)
                : *reference;
        add_worst_paths(scan, reference, &plain, place->paths);
    }
    scan->good = (struct good_paths){0};
    if (places.count > 0)
        drop_bad_paths(scan);
}

/* Single paths differ so much when flows meet in a switch, and groups' latencies by design. */
static bool is_worth_a_note(const struct scan *scan, const struct place *place)
{
    const bool bandwidth = test_is_bandwidth(scan->table->test);

    if (place->kind == PLACE_HOST)
        return (bandwidth || place->nodes.count == 1) &&
               (double)place->paths.count >= MILD_MIN_SHARE * (double)place->peer_count;
    return bandwidth && (place->kind == PLACE_GROUP || scan->paths.count == 1);
}

static void look_for_mild(struct scan *scan, double factor)
{
    const struct reference_value reference = scan->paths.count >= MEDIAN_MIN_PATHS
                                                 ? plain_median(scan, AGAINST_MILD, factor)
                                                 : settle(scan, AGAINST_MILD, factor);
    const struct place_list places = blame_slow_paths(scan, &reference);

    FOR_EACH (place, &places) {
        if (is_worth_a_note(scan, place))
            add_outlier(scan, &reference, place);
    }
}

static void compare_with_loopbacks(struct scan *scan)
{
    const enum fabric fabric = scan->matrix->cells[scan->paths.items->members[0]].from->fabric;
    const bool cabled = !scan->on_cpu && (fabric == FABRIC_INFINIBAND || fabric == FABRIC_ROCE);
    struct reference_value reference = {
        AGAINST_LOOPBACK, scan->table->test, cabled ? CABLED_LOOPBACK_FACTOR : LOOPBACK_FACTOR,
        .margin_us = cabled ? CABLED_LOOPBACK_MARGIN_US : LOOPBACK_MARGIN_US};

    for (size_t i = scan->table->first; i < scan->table->end; i++) {
        if (matrix_is_loopback(scan->matrix, i) && cell_has_figure(&scan->matrix->cells[i])) {
            reference.figure = fmax(reference.figure, figure_at(scan, i));
            reference.minimum_us = fmax(reference.minimum_us, minimum_at(scan, i));
        }
    }
    if (reference.figure > 0)
        look_for(scan, &reference);
}

/* Busy CPUs raise every median, which hides a delay. It still shows in the fastest exchanges. */
static void look_at_minimums(struct scan *scan)
{
    scan->by_minimum = true;
    const struct reference_value reference = settle(scan, AGAINST_PEERS, MINIMUM_FACTOR);
    if (reference.figure > 0)
        look_for(scan, &reference);
    scan->by_minimum = false;
}

static void scan_latency(struct scan *scan)
{
    if (scan->paths.count == 1) {
        compare_with_loopbacks(scan);
        return;
    }
    if (scan->on_cpu)
        look_at_minimums(scan);
    if (scan->paths.count < 2)
        return;
    const struct reference_value reference = settle(scan, AGAINST_PEERS, SLOW_FACTOR);
    look_for(scan, &reference);
    /* Between rails there are further switches anyway. */
    if (scan->paths.count > 1 && !scan->matrix->criteria->cross_rail)
        look_for_mild(scan, MILD_FACTOR);
}

static void scan_bandwidth(struct scan *scan)
{
    const struct reference_value link = {.kind = AGAINST_LINK, .test = scan->table->test};

    if (scan->table->size_bytes < PEER_BANDWIDTH_MIN_BYTES)
        return;
    const struct reference_value peers =
        settle(scan, AGAINST_PEERS, scan->on_cpu ? NARROW_FACTOR_ON_CPU : NARROW_FACTOR);
    look_for(scan, &peers);
    if (scan->paths.count > 0 && !scan->on_cpu && !scan->matrix->criteria->cross_rail)
        look_for_mild(scan, TRAILING_FACTOR);
    if (!matrix_has_other_size(scan->matrix, scan->table, true))
        look_for(scan, &link);
}

static void scan_cells(const struct cell_index *matrix, const struct table *table,
                       const struct index_list *cells, struct outlier_list *outliers)
{
    struct arena arena = {0};
    struct scan scan = {.matrix = matrix, .arena = &arena, .table = table, .outliers = outliers};
    const size_t before = outliers->count;

    scan.paths = paths_of(&arena, matrix->nodes, matrix->ends, cells);
    /* How often an application polls says nothing of its host. */
    if (scan.paths.count > 0 && !test_has(table->test, TEST_ASKS_APPLICATION)) {
        scan.on_cpu = matrix_runs_on_cpu(matrix, scan.paths.items[0].members[0]);
        (test_is_bandwidth(table->test) ? scan_bandwidth : scan_latency)(&scan);
    }
    /* Outliers point into the working memory; a table without any gives it back at once. */
    if (outliers->count > before)
        arena_adopt(matrix->scratch, &arena);
    arena_free(&arena);
}

void outliers_in(const struct cell_index *matrix, const struct table *table,
                 struct outlier_list *outliers)
{
    struct arena arena = {0};
    const struct grade_list grades = grades_in(matrix, &arena, table);

    FOR_EACH (grade, &grades)
        scan_cells(matrix, table, &grade->cells, outliers);
    arena_free(&arena);
}
