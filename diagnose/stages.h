/* The stages of the diagnosis, which diagnose.c runs. A reader calls none of them. */
#ifndef DIAGNOSE_STAGES_H
#define DIAGNOSE_STAGES_H

#include "diagnose/symptom.h"

/* Symptoms are taken, and findings listed, by rank: FAIL first, then in the order of the causes. */
#define RANK_COUNT (2 * (size_t)CAUSE_COUNT)

static inline size_t rank_of(enum result result, enum cause cause)
{
    return (result == RESULT_FAIL ? 0 : (size_t)CAUSE_COUNT) + cause;
}

/* place.c: adds the faults that a batch of like symptoms amounts to. */
void place_symptoms(struct diagnosis *diagnosis, const struct symptom_list *batch, size_t number);

/* place.c: those of a symptom that has a site, or a place of its own. */
struct site_list sites_of_symptom(const struct diagnosis *diagnosis, const struct symptom *symptom);

/* fold.c: the faults so far, by host, as what may explain a later symptom. */
struct roots *roots_new(const struct diagnosis *diagnosis);
void roots_add(struct roots *roots, struct fault *fault);

/* fold.c: makes the symptom a consequence of a fault that explains it. False where none does. */
bool fold_symptom(struct roots *roots, struct symptom *symptom);

/* fold.c: makes the faults that a later symptom supersedes the consequences of its fault. */
void fold_superseded(struct diagnosis *diagnosis);

/* waive.c: decides whether the user has excused a fault. */
void waive_fault(const struct diagnosis *diagnosis, struct fault *fault);

/* waive.c: once all is folded, gives the symptoms, and their rows and cells, their results. */
void waive_symptoms(const struct diagnosis *diagnosis);

/* conclude.c: makes the report's findings from the faults. */
void conclude_findings(const struct diagnosis *diagnosis);

/* conclude.c: the words of a fault whose symptoms each have their own. */
struct account merged_account(struct arena *arena, const struct fault *fault, size_t host_count);

/* advice.c: the fix that an account's advice comes to at the fault's place. */
struct fix advice_to_fix(const struct diagnosis *diagnosis, const struct fault *fault,
                         const struct account *account);

/* remedies.c: where a setting of the blamed hosts may be the cause, cites it and undoes it first.
 */
void remedies_add(const struct diagnosis *diagnosis, const struct fault *fault,
                  struct account *account, struct fix *fix);

/* aftercare.c: gives the fix of each finding and row its warnings, and the run that checks it. */
void aftercare_add(const struct diagnosis *diagnosis);

#endif
