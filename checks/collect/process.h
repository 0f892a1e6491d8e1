#ifndef CHECKS_COLLECT_PROCESS_H
#define CHECKS_COLLECT_PROCESS_H

#include "core/fact.h"

/* The effective set, from the lines of /proc/PID/status. */
struct fact_u64 process_capabilities(struct arena *arena, const struct fact_texts *status);

#endif
