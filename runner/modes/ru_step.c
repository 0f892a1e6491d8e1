#include "runner/modes/ru_step.h"

#include "core/model/search.h"
#include "diagnose/ladder/ladder.h"
#include "runner/cli/options.h"
#include "runner/measure/measure.h"

/* A full packet and a small one, so that one run tells a small MTU from a filter. */
#define MESSAGE_BYTES 1100
#define ITERATIONS 200

/* No one asked for the programs, so it is no fault that they are missing or may not run. */
static bool was_not_tried(const struct cell *cell)
{
    const struct probe_error *error = cell->error;

    return error && (error->unsupported || error->cause == CAUSE_NO_PRIVILEGE ||
                     (error->stage == STAGE_OPEN && error->code == ENOENT));
}

static void measure_pairs(struct run *run, const struct index_list *pairs)
{
    struct report *report = run->report;
    struct test_spec spec = measure_spec(run, TEST_RU_PINGPONG, MESSAGE_BYTES);
    const size_t first = report->cells.count;
    size_t kept = first;

    spec.iterations = run->options->spec.iterations ?: ITERATIONS;
    spec.program.watched = true;
    FOR_EACH (index, pairs) {
        const struct pair_log *pair = &report->observations->pairs.items[*index];

        *LIST_ADD(&report->arena, &report->cells) = (struct cell){.test = spec.test,
                                                                  .size_bytes = spec.size_bytes,
                                                                  .result = RESULT_PENDING,
                                                                  .from = &pair->from,
                                                                  .to = &pair->to};
    }
    *LIST_ADD(&report->arena, &report->rungs) =
        (struct rung){"ru test", RESULT_PENDING, test_infos[spec.test].title};
    measure_cells(run, first, &spec);
    for (size_t i = first; i < report->cells.count; i++) {
        const struct cell *cell = &report->cells.items[i];

        if (!was_not_tried(cell))
            report->cells.items[kept++] = *cell;
        else if (cell->error->code != ENOENT || spec.program.bin_dir)
            report_add_note(report, "The RU test did not run on %s: %s.", cell->error->host,
                            cell->error->message);
    }
    report->cells.count = kept;
}

void observe_ru_test(struct run *run)
{
    struct report *report = run->report;
    struct arena arena = {0};

    if (report->interrupted ||
        !ANY_OF(pair, &report->observations->pairs, pair->from.fabric == FABRIC_UET))
        return;
    const struct index_list pairs = ladder_next(report, &arena).uet;

    if (pairs.count > 0)
        measure_pairs(run, &pairs);
    arena_free(&arena);
}
