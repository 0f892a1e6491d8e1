/* The words of --explain. Those for a check are in its descriptor. */
#ifndef DIAGNOSE_EXPLAIN_TEXTS_H
#define DIAGNOSE_EXPLAIN_TEXTS_H

#include "checks/check.h"
#include "checks/health/counter_table.h"

extern const struct explanation counter_class_explanations[COUNTER_CLASS_COUNT];
extern const struct explanation verb_explanations[VERB_COUNT];
extern const struct explanation mesh_explanations[2]; /* over UDP, and over RDMA */
extern const char *const test_rules[TEST_COUNT];      /* NULL where a test has none */
extern const struct explanation status_explanations[];
extern const size_t status_explanation_count;

#endif
