#ifndef PERF_JUDGE_MEDIAN_H
#define PERF_JUDGE_MEDIAN_H

#include "core/arena.h"

struct sample_list LIST_OF(double);

/* The lower of two middle values, and 0 for none. Linear on average; it reorders the list. */
double median_of(struct sample_list *samples);

#endif
