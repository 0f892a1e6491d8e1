/*
 * The one diagnosis, of every mode: read, then fold, place and waive, then conclude. It does no
 * I/O, so a saved run reaches the same verdict anywhere.
 */
#ifndef DIAGNOSE_DIAGNOSE_H
#define DIAGNOSE_DIAGNOSE_H

#include "diagnose/symptom.h"

extern const struct reader checks_reader, ladder_reader, matrix_reader, post_test_reader;
extern const struct reader mesh_reader;
extern const struct reader unanswered_reader;
extern const struct reader capture_reader;
extern const struct reader logs_reader;

/* Makes the rows, steps, totals, findings, `untested`, verdict and changes afresh, and adds notes.
 */
void diagnose(struct report *report);

/* The same from some kinds of evidence only. An earlier one's faults may explain a later one's. */
void diagnose_with(struct report *report, const struct reader *const *readers, size_t count);

/* The same, after which report->retest holds what a later run has to try again. */
void diagnose_for_retest(struct report *report);

/* Only the rows, with their waivers, for a run that is still under way. */
void diagnose_rows(struct report *report);

#endif
