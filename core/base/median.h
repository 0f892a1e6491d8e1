#ifndef CORE_BASE_MEDIAN_H
#define CORE_BASE_MEDIAN_H

#include "core/base/arena.h"

struct sample_list LIST_OF(double);

/* The lower of two middle values, and 0 for none. Linear on average. It reorders the list, so that
 * none before the median is larger. */
double median_of(struct sample_list *samples);

#endif
