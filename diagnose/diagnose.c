#include "diagnose/diagnose.h"

#include "diagnose/changes.h"
#include "diagnose/fabric/reader.h"
#include "diagnose/job/reader.h"
#include "diagnose/retest.h"
#include "diagnose/soak/reader.h"
#include "diagnose/stages.h"
#include "diagnose/verdict.h"

#include <string.h>

#define EVIDENCE_READERS                                                                           \
    &checks_reader, &fabric_reader, &mesh_reader, &ladder_reader, &matrix_reader, &capture_reader, \
        &post_test_reader, &job_reader, &route_reader, &soak_reader, &retest_reader,               \
        &unanswered_reader

/* A log comes last, since what is found on its hosts now explains it; and it cannot be retested. */
static const struct reader *const all_readers[] = {EVIDENCE_READERS, &logs_reader};

struct symptom_batches LIST_OF(struct symptom_list);

/* Like symptoms together, and the batches by rank. */
static struct symptom_batches *batches_by_rank(const struct diagnosis *diagnosis, size_t first)
{
    struct arena *scratch = diagnosis->scratch;
    struct symptom_batches *batches = ARENA_ARRAY(scratch, struct symptom_batches, RANK_COUNT);
    struct map *kinds = ARENA_ARRAY(scratch, struct map, RANK_COUNT);

    for (size_t i = first; i < diagnosis->symptoms.count; i++) {
        struct symptom *symptom = diagnosis->symptoms.items[i];
        const size_t rank = rank_of(symptom->result, symptom->cause);
        const size_t fresh = batches[rank].count;
        const size_t index =
            symptom->place ? fresh : map_add(scratch, &kinds[rank], symptom->kind ?: "", fresh);
        struct symptom_list *batch =
            index == fresh ? LIST_ADD(scratch, &batches[rank]) : &batches[rank].items[index];

        *LIST_ADD(scratch, batch) = symptom;
    }
    return batches;
}

/*
 * Folding comes first, because what one fault explains must not sway where the next is placed: with
 * one host down and another filtered, no pair of three hosts is good.
 */
static void explain_batch(struct diagnosis *diagnosis, struct roots *roots,
                          const struct symptom_list *batch)
{
    const size_t first_fault = diagnosis->faults.count;
    struct symptom_list unexplained = {0};

    FOR_EACH (symptom, batch) {
        if (!fold_symptom(roots, *symptom))
            *LIST_ADD(diagnosis->scratch, &unexplained) = *symptom;
    }
    place_symptoms(diagnosis, &unexplained, first_fault);
    for (size_t i = first_fault; i < diagnosis->faults.count; i++) {
        waive_fault(diagnosis, diagnosis->faults.items[i]);
        roots_add(roots, diagnosis->faults.items[i]);
    }
}

static void *read_and_explain(struct diagnosis *diagnosis, struct roots *roots,
                              const struct reader *reader)
{
    const size_t first = diagnosis->symptoms.count;
    void *state = reader->read ? reader->read(diagnosis) : NULL;
    const struct symptom_batches *batches = batches_by_rank(diagnosis, first);

    for (size_t i = first; i < diagnosis->symptoms.count; i++)
        diagnosis->symptoms.items[i]->reader = reader;
    for (size_t rank = 0; rank < RANK_COUNT; rank++) {
        FOR_EACH (batch, &batches[rank])
            explain_batch(diagnosis, roots, batch);
    }
    return state;
}

void diagnose_with(struct report *report, const struct reader *const *readers, size_t count)
{
    struct arena scratch = {0};
    struct diagnosis diagnosis = {report, &report->arena, &scratch,
                                  .nodes = nodes_of(&scratch, report)};
    struct roots *roots = roots_new(&diagnosis);
    void **states = ARENA_ARRAY(&scratch, void *, count);
    const char *unjudged = NULL;

    report->untested = (struct text_list){0};
    memset(report->judged_expectations, 0, sizeof(report->judged_expectations));
    for (size_t i = 0; i < count; i++)
        states[i] = read_and_explain(&diagnosis, roots, readers[i]);
    fold_superseded(&diagnosis);
    waive_symptoms(&diagnosis);
    conclude_findings(&diagnosis);
    aftercare_add(&diagnosis);
    for (size_t i = 0; i < count; i++) {
        const char *reason = readers[i]->sum_up ? readers[i]->sum_up(&diagnosis, states[i]) : NULL;

        unjudged = unjudged ?: reason;
    }
    verdict_list_gaps(&diagnosis);
    verdict_give(report, unjudged);
    arena_free(&scratch);
}

/* Gives each failure of the earlier run its status, as if this one were its --retest. */
static void try_failures_of(const struct report *earlier, struct report *report)
{
    struct report draft = *report;

    draft.retest = earlier->retest;
    draft.criteria.basic_set |= earlier->criteria.failures_only;
    draft.criteria.failures_only = false;
    diagnose_with(&draft, all_readers, ARRAY_SIZE(all_readers));
    report->arena = draft.arena;
}

void diagnose(struct report *report)
{
    const struct report *earlier = changes_previous_run(report);

    if (earlier && earlier->retest.count > 0)
        try_failures_of(earlier, report);
    diagnose_with(report, all_readers, ARRAY_SIZE(all_readers));
    changes_list(report);
}

void diagnose_for_retest(struct report *report)
{
    static const struct reader *const readers[] = {EVIDENCE_READERS, &failure_lister};

    diagnose_with(report, readers, ARRAY_SIZE(readers));
}

void diagnose_rows(struct report *report)
{
    struct report draft = *report;

    diagnose_with(&draft, all_readers, 1);
    report->arena = draft.arena;
    report->checks = draft.checks;
}
