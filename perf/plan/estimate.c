#include "perf/plan/estimate.h"

#include <math.h>

/* What the estimate assumes: a 100 Gb/s fabric, and four exchanges over SSH around each cell. */
#define ASSUMED_ROUND_TRIP_S 10e-6
#define ASSUMED_BYTES_PER_S 12.5e9
#define ASSUMED_SETUP_S 0.03
#define ASSUMED_COORDINATOR_S 0.001 /* for each cell, however many run at once */
#define MESH_PROBE_S 0.00125        /* an agent paces itself so, up to the next */
#define MESH_PACED_S 7.5

static double cell_seconds(const struct test_spec *spec)
{
    const double latency_s = test_is_bandwidth(spec->test) ? 0 : ASSUMED_ROUND_TRIP_S;
    const double message_s = latency_s + (double)spec->size_bytes / ASSUMED_BYTES_PER_S;
    const double by_count_s = spec->iterations ? (double)spec->iterations * message_s : INFINITY;

    return ASSUMED_SETUP_S +
           fmin(by_count_s, spec->duration_ms ? spec->duration_ms / 1e3 : INFINITY);
}

double estimate_table_s(const struct test_spec *spec, double turns, size_t cells)
{
    return fmax(cell_seconds(spec) * turns, ASSUMED_COORDINATOR_S * (double)cells);
}

double estimate_mesh_s(const struct test_spec *spec, size_t peers)
{
    const double paced_s = (double)peers * (double)spec->iterations * MESH_PROBE_S;

    return ASSUMED_SETUP_S + fmax(fmin(paced_s, MESH_PACED_S),
                                  (double)peers * (cell_seconds(spec) - ASSUMED_SETUP_S));
}
