#include "diagnose/changes.h"

#include "core/model/facts.h"
#include "core/report/baseline.h"
#include "core/report/differences.h"
#include "core/report/ib_fabric.h"
#include "core/report/inventory.h"
#include "core/report/retest.h"
#include "diagnose/matrix/shifts.h"

#include <math.h>
#include <stdlib.h>

#define IN_TREE_DRIVER "that of kernel"

struct comparison {
    struct report *report;
    struct arena *scratch;
    const struct earlier_run *run;
    struct counterparts counterparts;
};

static struct difference *add(const struct comparison *comparison, enum difference_kind kind,
                              const char *host, const char *subject, const char *what)
{
    struct report *report = comparison->report;
    struct difference *difference = LIST_ADD(&report->arena, report->changes);

    *difference = (struct difference){kind, comparison->run->since, host,
                                      arena_strdup(&report->arena, subject ?: ""), .what = what};
    return difference;
}

static void set_presence(struct difference *difference, bool came)
{
    difference->was.text = came ? STATE_ABSENT : STATE_PRESENT;
    difference->now.text = came ? STATE_PRESENT : STATE_ABSENT;
}

/* A finding that blames no host is the empty name's. */
static struct text_list hosts_of(const struct finding *finding)
{
    static const char *nobody[] = {""};

    return finding->hosts.count ? finding->hosts : (struct text_list){nobody, 1, 1};
}

static const char *fault_key(struct arena *arena, enum cause cause, const char *host)
{
    return arena_printf(arena, "%d %s", cause, host);
}

/* A waiver cures nothing, and its end breaks nothing. */
static struct map faults_of(struct arena *arena, const struct report *report)
{
    struct map faults = {0};

    FOR_EACH (finding, &report->findings) {
        const struct text_list hosts = hosts_of(finding);

        for (size_t i = 0; (finding->result == RESULT_FAIL || finding->waived) && i < hosts.count;
             i++)
            map_add(arena, &faults, fault_key(arena, finding->cause, hosts.items[i]), 0);
    }
    return faults;
}

/* True the first time. */
static bool add_once(struct arena *arena, struct map *set, const char *key)
{
    const bool known = map_find(set, key, NULL);

    map_add(arena, set, key, 0);
    return !known;
}

static void list_new_findings(const struct comparison *comparison)
{
    const struct report *report = comparison->report;
    struct arena *scratch = comparison->scratch;
    struct map known = faults_of(scratch, comparison->run->report);

    FOR_EACH (finding, &report->findings) {
        const struct text_list hosts = hosts_of(finding);

        for (size_t i = 0; finding->result == RESULT_FAIL && i < hosts.count; i++) {
            const struct host *host = report_host(report, hosts.items[i]);
            const struct host *old =
                host ? comparison->counterparts.hosts[host - report->hosts.items] : NULL;

            if ((old || !host) &&
                add_once(scratch, &known, fault_key(scratch, finding->cause, old ? old->name : "")))
                set_presence(add(comparison, DIFFERENCE_FINDING, hosts.items[i], NULL,
                                 cause_names[finding->cause]),
                             true);
        }
    }
}

/* What missed a demand passes as soon as that is no longer made, and is no better for it. */
static bool demands_as_much(const struct report *report, const struct report *earlier)
{
    const struct expectations *now = &report->criteria.expect;
    const struct expectations *was = &earlier->criteria.expect;

    return (!earlier->settings.had_baseline ||
            (earlier->settings.had_history && report->settings.had_history &&
             earlier->criteria.tolerance_percent == report->criteria.tolerance_percent)) &&
           now->ports >= was->ports && now->rate_gbps >= was->rate_gbps &&
           now->bandwidth_gbps >= was->bandwidth_gbps &&
           (was->latency_us == 0 || (now->latency_us > 0 && now->latency_us <= was->latency_us)) &&
           (!was->mtu_bytes || now->mtu_bytes == was->mtu_bytes) &&
           (!was->firmware || text_equal(now->firmware, was->firmware));
}

/* As with --retest, only a test that failed and now passes shows that. */
static void list_recoveries(const struct comparison *comparison)
{
    const struct report *earlier = comparison->run->report;
    struct arena *scratch = comparison->scratch;
    struct map known = faults_of(scratch, comparison->report);

    FOR_EACH (failure, &earlier->retest) {
        const enum cause cause = failure->finding.cause;
        const struct text_list hosts = hosts_of(&failure->finding);

        if (failure->status != RETEST_FIXED ||
            (cause_has(cause, IS_DEMANDED) && !demands_as_much(comparison->report, earlier)))
            continue;
        FOR_EACH (host, &hosts) {
            if (add_once(scratch, &known, fault_key(scratch, cause, *host)))
                set_presence(add(comparison, DIFFERENCE_FINDING, *host, NULL, cause_names[cause]),
                             false);
        }
    }
}

static void list_hosts(const struct comparison *comparison)
{
    const struct report *report = comparison->report;
    const struct report *earlier = comparison->run->report;
    bool *stayed = ARENA_ARRAY(comparison->scratch, bool, earlier->hosts.count);

    FOR_EACH (host, &report->hosts) {
        const struct host *old = comparison->counterparts.hosts[host - report->hosts.items];

        if (old)
            stayed[old - earlier->hosts.items] = true;
        else
            set_presence(add(comparison, DIFFERENCE_PRESENCE, host->name, NULL, "host"), true);
    }
    /* --retest leaves hosts out by itself. */
    for (size_t i = 0; i < earlier->hosts.count && !report->retest.count; i++) {
        if (!stayed[i])
            set_presence(
                add(comparison, DIFFERENCE_PRESENCE, earlier->hosts.items[i].name, NULL, "host"),
                false);
    }
}

static bool is_active(const struct inventory_row *row)
{
    return text_equal(row->values[PROPERTY_STATE], "ACTIVE");
}

static struct value value_of(struct arena *arena, enum property property, const char *text)
{
    if (properties[property].unit)
        return (struct value){.number = strtod(text, NULL)};
    return (struct value){.text = arena_strdup(arena, text ?: "none")};
}

/* What is known in only one run was mostly just not read in the other, as without root. */
static bool has_changed(enum property property, const struct inventory_row *old,
                        const struct inventory_row *row)
{
    const char *was = old->values[property];
    const char *now = row->values[property];

    switch (property) {
    case PROPERTY_ROLE: /* a conclusion from the others */
        return false;
    case PROPERTY_RATE: /* a port that is down reports anything */
    case PROPERTY_RDMA_MTU:
        if (!is_active(old) || !is_active(row))
            return false;
        break;
    case PROPERTY_DRIVER_VERSION:
        if (text_starts_with(was, IN_TREE_DRIVER) && text_starts_with(now, IN_TREE_DRIVER))
            return false;
        break;
    case PROPERTY_ADDRESS:
        if (old->values[PROPERTY_MTU] && row->values[PROPERTY_MTU])
            return !text_equal(was, now);
        break;
    default:
        break;
    }
    return was && now && !text_equal(was, now);
}

static void list_settings(const struct comparison *comparison, const struct inventory_row *old,
                          const struct inventory_row *row, bool of_host)
{
    struct arena *arena = &comparison->report->arena;

    for (enum property property = 0; property < PROPERTY_COUNT; property++) {
        const struct property_info *info = &properties[property];

        if (info->of_host != of_host || !has_changed(property, old, row))
            continue;
        struct difference *difference = add(comparison, DIFFERENCE_SETTING, row->host,
                                            of_host ? NULL : row->subject, info->key);

        difference->was = value_of(arena, property, old->values[property]);
        difference->now = value_of(arena, property, row->values[property]);
        difference->unit = info->unit && *info->unit ? info->unit : NULL;
    }
}

/* A port that is up has a cable, whether or not it could be read. */
static void list_cable(const struct comparison *comparison, const struct inventory_row *old,
                       const struct inventory_row *row)
{
    const bool came = row->values[PROPERTY_CABLE];

    if (came != (old->values[PROPERTY_CABLE] != NULL) && is_active(came ? row : old) &&
        !is_active(came ? old : row))
        set_presence(add(comparison, DIFFERENCE_PRESENCE, row->host, row->subject, "cable"), came);
}

static bool lists_devices(const struct host *host)
{
    return KNOWN(host->facts->devices) || host->facts->devices.presence == FACT_NOT_THERE;
}

static void list_ports(const struct comparison *comparison, const struct host *old_host,
                       const struct host *host)
{
    const struct criteria *criteria = &comparison->report->criteria;
    struct arena arena = {0};
    struct inventory_row_list old_rows = inventory_of_host(&arena, criteria, old_host);
    struct inventory_row_list rows = inventory_of_host(&arena, criteria, host);
    const bool both_listed = lists_devices(old_host) && lists_devices(host);

    list_settings(comparison, old_rows.items, rows.items, true);
    FOR_EACH (row, &rows) {
        const struct inventory_row *old = LIST_FIND(&old_rows, subject, row->subject);

        if (old) {
            list_cable(comparison, old, row);
            list_settings(comparison, old, row, false);
        } else if (row->subject && both_listed) {
            set_presence(add(comparison, DIFFERENCE_PRESENCE, host->name, row->subject, "port"),
                         true);
        }
    }
    FOR_EACH (old, &old_rows) {
        if (old->subject && both_listed && !LIST_FIND(&rows, subject, old->subject))
            set_presence(add(comparison, DIFFERENCE_PRESENCE, host->name, old->subject, "port"),
                         false);
    }
    arena_free(&arena);
}

struct moved_cell {
    uint32_t node; /* whose entry it goes into */
    double ratio;
    size_t index;
};

static int by_node_and_ratio(const void *left, const void *right)
{
    const struct moved_cell *a = left;
    const struct moved_cell *b = right;

    return (a->node > b->node) - (a->node < b->node)
               ?: (a->ratio > b->ratio) - (a->ratio < b->ratio)
                      ?: compare_indexes(&a->index, &b->index);
}

static void add_figure(const struct comparison *comparison, const struct cell_index *matrix,
                       const struct moved_cell *moved, double was, enum shift_shape shape)
{
    const struct cell *cell = &matrix->cells[moved->index];
    const struct endpoint *end =
        matrix->ends[moved->index].from == moved->node ? cell->from : cell->to;
    struct difference *difference =
        add(comparison, DIFFERENCE_FIGURE, end->host, endpoint_port_label(comparison->scratch, end),
            test_names[cell->test]);

    difference->was.number = was;
    difference->now.number = figure_of(cell->test, &cell->measurement);
    difference->unit = test_is_bandwidth(cell->test) ? "Gb/s" : "us";
    difference->percent = round((moved->ratio - 1) * 1000) / 10;
    difference->size_bytes = cell->size_bytes;
    difference->all_pairs = shape == SHIFT_OF_ALL;
    if (shape == SHIFT_OF_PATH && !cell_is_loopback(cell))
        difference->peer = cell->to->host;
    if (cell->workload)
        difference->scenario_test = comparison->report->workloads.items[cell->workload - 1].name;
}

/* The middle cell stands for those of a node; where no one node moved, for each requester's. */
static void list_shift(const struct comparison *comparison, const struct cell_index *matrix,
                       const struct earlier_figure *earlier, const struct shift *shift)
{
    const size_t count = shift->cells.count;
    struct moved_cell *moved = ARENA_ARRAY(comparison->scratch, struct moved_cell, count);

    for (size_t i = 0; i < count; i++) {
        const size_t index = shift->cells.items[i];
        const struct cell *cell = &matrix->cells[index];

        moved[i] = (struct moved_cell){
            shift->shape == SHIFT_OF_NODE ? shift->node : matrix->ends[index].from,
            figure_of(cell->test, &cell->measurement) / earlier[index].figure, index};
    }
    qsort(moved, count, sizeof(*moved), by_node_and_ratio);
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && moved[end].node == moved[start].node)
            end++;
        const struct moved_cell *middle = &moved[(start + end) / 2];

        add_figure(comparison, matrix, middle, earlier[middle->index].figure, shift->shape);
    }
}

static void list_figures(const struct comparison *comparison)
{
    struct report *report = comparison->report;
    struct diagnosis diagnosis = {report, &report->arena, comparison->scratch,
                                  .nodes = nodes_of(comparison->scratch, report)};
    const struct cell_index matrix = matrix_index(&diagnosis, report->cells);
    struct earlier_figure *earlier =
        ARENA_ARRAY(comparison->scratch, struct earlier_figure, matrix.cell_count);

    for (size_t i = 0; i < matrix.cell_count; i++) {
        const struct cell *old = comparison->counterparts.cells[i];

        if (old)
            earlier[i] =
                (struct earlier_figure){figure_of(old->test, &old->measurement), old->spread};
    }
    for (int gains = 0; gains < 2; gains++) {
        const struct shift_list shifts = shifts_since(&matrix, earlier, gains);

        FOR_EACH (shift, &shifts) {
            if (shift->standing == SHIFT_STANDS || (shift->standing == SHIFT_DOUBTFUL && !gains))
                list_shift(comparison, &matrix, earlier, shift);
        }
    }
}

/* The findings say which. */
static void list_fabric(const struct comparison *comparison)
{
    const struct ib_fabric *now = comparison->report->fabric;
    const struct ib_fabric *old = comparison->run->report->fabric;

    if (!now || !old || !now->now.subnets.count || !old->now.subnets.count)
        return;
    const struct ib_census is = ib_census_of(now->now.subnets.items, now->now.subnets.count);
    const struct ib_census was = ib_census_of(old->now.subnets.items, old->now.subnets.count);
    const struct {
        const char *what;
        uint32_t was;
        uint32_t now;
    } counts[] = {{"switches", was.switches, is.switches},
                  {"adapters", was.adapters, is.adapters},
                  {"cables", was.cables, is.cables}};

    FOR_EACH_IN_ARRAY (count, counts) {
        if (count->was == count->now)
            continue;
        struct difference *difference = add(comparison, DIFFERENCE_SETTING, "", NULL, count->what);

        difference->was.number = count->was;
        difference->now.number = count->now;
    }
}

static void compare_with(struct report *report, const struct earlier_run *run)
{
    struct arena scratch = {0};
    const struct comparison comparison = {report, &scratch, run,
                                          baseline_match(&scratch, report, run->report)};

    if (run->report == changes_previous_run(report)) {
        list_new_findings(&comparison);
        list_recoveries(&comparison);
    }
    list_hosts(&comparison);
    list_fabric(&comparison);
    FOR_EACH (host, &report->hosts) {
        const struct host *old = comparison.counterparts.hosts[host - report->hosts.items];

        if (host->facts && old && old->facts)
            list_ports(&comparison, old, host);
    }
    list_figures(&comparison);
    arena_free(&scratch);
}

const struct report *changes_previous_run(const struct report *report)
{
    const struct earlier_run_list *runs = &report->compared_with;

    return runs->count ? runs->items[runs->count - 1].report : NULL;
}

void changes_list(struct report *report)
{
    if (!changes_previous_run(report))
        return;
    report->changes = ARENA_NEW(&report->arena, struct difference_list);
    for (size_t i = report->compared_with.count; i-- > 0;) {
        if (report->compared_with.items[i].since != SINCE_LATER_PASS)
            compare_with(report, &report->compared_with.items[i]);
    }
}
