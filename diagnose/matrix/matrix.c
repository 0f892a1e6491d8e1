/* Reads the cells: what failed, what missed --expect, and what stands out. */
#include "diagnose/matrix/matrix.h"

#include "core/base/units.h"
#include "diagnose/diagnose.h"
#include "diagnose/matrix/misses.h"
#include "diagnose/matrix/outlier_groups.h"
#include "diagnose/matrix/readers.h"
#include "diagnose/matrix/shifts.h"

#define LARGE_MESSAGE_BYTES 65536

/* A workload's concurrent cells come first. Only the others say something about their hosts. */
static struct cell_list part_of_workload(const struct report *report, uint16_t workload,
                                         bool concurrent)
{
    const struct cell_list cells = report_workload_cells(report, workload);
    size_t count = 0;

    while (count < cells.count && cells.items[count].concurrent)
        count++;
    if (concurrent || count == 0)
        return (struct cell_list){cells.items, concurrent ? count : cells.count, 0};
    return (struct cell_list){cells.items + count, cells.count - count, 0};
}

static struct index_list slow_cells(const struct cell_index *matrix)
{
    const struct outlier_group_list groups = outlier_groups_in(matrix);
    struct index_list cells = {0};

    FOR_EACH (group, &groups) {
        const size_t before = cells.count;

        outlier_group_add_suspects(matrix, group, &cells);
        if (cells.count > MAX_SUSPECTS) {
            cells.count = before;
            break;
        }
    }
    return cells;
}

static struct index_list missing_cells(const struct cell_index *matrix)
{
    const struct expectation expectations[] = {{false, matrix->criteria->expect.latency_us},
                                               {true, matrix->criteria->expect.bandwidth_gbps}};
    struct index_list cells = {0};

    FOR_EACH_IN_ARRAY (expectation, expectations) {
        const struct misses misses =
            expectation->limit > 0 ? misses_of(matrix, expectation) : (struct misses){0};

        FOR_EACH (cell, &misses.wanted)
            *LIST_ADD(matrix->scratch, &cells) = *cell;
    }
    return cells;
}

/* The widest first, since they would blame the most. */
static struct index_list losing_cells(const struct cell_index *matrix)
{
    const struct shift_list shifts = shifts_since(matrix, baseline_figures(matrix), false);
    struct index_list cells = {0};

    for (enum shift_shape shape = 0; shape < SHIFT_SHAPE_COUNT; shape++) {
        FOR_EACH (shift, &shifts) {
            if (shift->shape != shape || cells.count + shift->wanted.count > MAX_REPEATED_MISSES)
                continue;
            FOR_EACH (cell, &shift->wanted) {
                if (tolerance_applies(matrix, *cell))
                    *LIST_ADD(matrix->scratch, &cells) = *cell;
            }
        }
    }
    return cells;
}

static struct index_list
choose_in_last_workload(struct report *report,
                        struct index_list (*choose)(const struct cell_index *))
{
    struct index_list suspects = {0};

    if (report->cells.count == 0)
        return suspects;
    struct arena scratch = {0};
    struct diagnosis diagnosis = {report, &report->arena, &scratch,
                                  .nodes = nodes_of(&scratch, report)};
    const struct cell_list quiet =
        part_of_workload(report, report->cells.items[report->cells.count - 1].workload, false);
    const struct cell_index matrix = matrix_index(&diagnosis, quiet);
    const struct index_list cells = choose(&matrix);

    FOR_EACH (cell, &cells)
        *LIST_ADD(&report->arena, &suspects) = *cell + report->cells.count - quiet.count;
    arena_free(&scratch);
    return suspects;
}

struct index_list matrix_suspects(struct report *report)
{
    return choose_in_last_workload(report, slow_cells);
}

struct index_list matrix_misses(struct report *report)
{
    const struct expectations *expect = &report->criteria.expect;

    if (expect->latency_us <= 0 && expect->bandwidth_gbps <= 0)
        return (struct index_list){0};
    return choose_in_last_workload(report, missing_cells);
}

struct index_list matrix_losses(struct report *report)
{
    if (!ANY_OF(cell, &report->cells, cell->baseline))
        return (struct index_list){0};
    return choose_in_last_workload(report, losing_cells);
}

/* A saved cell carries the result of other expectations and waivers. */
static void forget_results(struct report *report)
{
    FOR_EACH (cell, &report->cells) {
        cell->outlier = false;
        if (!cell->error && cell_measured(cell))
            cell->result = RESULT_PASS;
        else if (cell->error && cell->result == RESULT_INFO)
            cell->result = RESULT_FAIL;
    }
}

static void read_figures(const struct cell_index *matrix)
{
    read_expectations(matrix);
    read_slowness(matrix);
    read_tails(matrix);
}

/* Each by itself, and by its own expectations. */
static void read_workload(struct diagnosis *diagnosis, uint16_t number)
{
    struct report *report = diagnosis->report;
    const struct criteria own = report_workload_criteria(report, number);
    struct cell_index quiet = matrix_index(diagnosis, part_of_workload(report, number, false));
    struct cell_index concurrent = matrix_index(diagnosis, part_of_workload(report, number, true));

    quiet.criteria = concurrent.criteria = arena_copy(diagnosis->scratch, &own, sizeof(own));
    read_figures(&quiet);
    read_expectations(&concurrent);
}

static void *read_matrix(struct diagnosis *diagnosis)
{
    struct report *report = diagnosis->report;
    const struct cell_index all = matrix_index(diagnosis, report->cells);

    forget_results(report);
    read_cabling(&all);
    read_failures(&all);
    read_pings(&all);
    read_stalls(&all);
    if (report->workloads.count == 0)
        read_figures(&all);
    for (size_t i = 0; i < report->workloads.count; i++)
        read_workload(diagnosis, (uint16_t)(i + 1));
    read_totals(&all);
    return NULL;
}

/* Under -t the cells are only the ladder's last steps, and it says what is left. */
static const char *sum_up_matrix(struct diagnosis *diagnosis, void *state)
{
    struct report *report = diagnosis->report;
    struct text_list missing = {0};
    size_t skipped = 0;
    bool measured = false;
    bool rdma = false;
    bool large = false;
    bool load = false;

    (void)state;
    if (report_unit(report) != UNIT_CELLS)
        return NULL;
    FOR_EACH (cell, &report->cells) {
        const bool counts = cell_measured(cell) && cell_is_rdma(cell);

        skipped += cell->result == RESULT_SKIP;
        measured |= cell_measured(cell);
        rdma |= counts;
        large |= counts && cell->size_bytes >= LARGE_MESSAGE_BYTES;
        load |= counts && test_is_bandwidth(cell->test);
    }
    FOR_EACH (mesh, &report->meshes) {
        skipped += mesh->totals.skipped;
        measured |= mesh->totals.measured > 0;
        rdma |= mesh->totals.measured > 0 && test_has(mesh->test, TEST_NEEDS_DEVICE);
    }
    if (!rdma)
        *LIST_ADD(diagnosis->scratch, &missing) = "RDMA";
    if (rdma && !large)
        *LIST_ADD(diagnosis->scratch, &missing) = "large messages";
    if (rdma && !load)
        *LIST_ADD(diagnosis->scratch, &missing) = "load";
    *LIST_ADD(diagnosis->scratch, &missing) = "other network paths (-t tests those)";
    FOR_EACH (item, &missing)
        *LIST_ADD(diagnosis->arena, &report->untested) = *item;
    if (report->hosts.count == 1)
        *LIST_ADD(diagnosis->arena, &report->untested) = LOOPBACK_ONLY;
    if (skipped > 0)
        *LIST_ADD(diagnosis->arena, &report->untested) =
            units_count(diagnosis->arena, skipped, "skipped cell");
    return measured ? NULL : "nothing was measured";
}

const struct reader matrix_reader = {read_matrix, sum_up_matrix};
