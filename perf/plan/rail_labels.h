/* What the report says of the rails: each endpoint's rail and reason, and the notes. */
#ifndef PERF_PLAN_RAIL_LABELS_H
#define PERF_PLAN_RAIL_LABELS_H

#include "perf/plan/rails.h"

void rails_label(struct report *report, const struct rail_list *rails);
void rails_note_idle(struct report *report, const struct endpoint_list *idle);

#endif
