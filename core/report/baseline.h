/* --baseline and --history: pairs what a run saw with what earlier ones did. */
#ifndef CORE_REPORT_BASELINE_H
#define CORE_REPORT_BASELINE_H

#include "core/report/report.h"

#define DEFAULT_TOLERANCE_PERCENT 10

/* Both are parallel to the later run's lists, with NULL where the earlier has no counterpart. */
struct counterparts {
    const struct host **hosts;
    const struct cell **cells;     /* only those that were measured, and in the same way */
    const char *unlike_flags;      /* as in a report */
    bool shares_a_mesh;            /* some port was a member of the same one in both */
    const struct seating *seating; /* of the earlier run's meshes */
};

struct counterparts baseline_match(struct arena *arena, const struct report *report,
                                   const struct report *earlier);

/*
 * Gives each host, and each cell, the earlier self that it is held to, from report->compared_with.
 * Those runs must outlast the report.
 */
void baseline_attach(struct report *report);

#endif
