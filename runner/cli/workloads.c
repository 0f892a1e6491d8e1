/* From --pattern, --concurrent and --sample to options->workloads. */
#include "core/base/clock.h"
#include "core/model/search.h"
#include "perf/plan/pairs.h"
#include "runner/cli/parser.h"
#include "runner/measure/engine.h"

#include <errno.h>

#define DRAWN_SEEDS 999983 /* few enough digits to type again; a prime, for coarse clocks */

int workload_check(struct options *options, const char *mark, struct error *error)
{
    struct workload *workload = &options->workload;
    const char *pattern = pattern_names[workload->pattern];
    const bool has_shape = workload->pattern != PATTERN_ALL_TO_ALL;

    workload->concurrent |= pattern_is_concurrent(workload->pattern);
    if (!workload->sample)
        workload->seed = 0;
    else if (!workload->seed)
        workload->seed = 1 + (uint32_t)(clock_read_ns(CLOCK_REALTIME) % DRAWN_SEEDS);
    FOR_EACH (test, &options->tests) {
        if (test_has(*test, TEST_IS_MESH) &&
            (workload->name || !workload_is_matrix(workload) || options->repeat > 1))
            return FAIL_WITH(error, EINVAL,
                             "%s probes every pair by a schedule of its own, so it takes no "
                             "scenario, --pattern, --concurrent, --sample or --repeat",
                             test_names[*test]);
    }
    if (has_shape && workload->sample)
        return FAIL_WITH(error, EINVAL, "%ssample: it draws rounds of all-to-all, and not of %s",
                         mark, pattern);
    if (has_shape && options->targets.count < 2)
        return FAIL_WITH(error, EINVAL, "%spattern: %s needs two hosts or more", mark, pattern);
    if (!workload->concurrent)
        return 0;

    const char *key = pattern_is_concurrent(workload->pattern) ? "pattern" : "concurrent";
    const size_t flows = pairs_most_at_a_host(workload, options->targets.count);
    if (options->parallel)
        return FAIL_WITH(error, EINVAL,
                         "%s%s: the flows run at once, which --parallel would prevent", mark, key);
    FOR_EACH (test, &options->tests) {
        if (engine_runs_programs(engine_of_test(options->spec.engine, *test)))
            return FAIL_WITH(error, EINVAL, "%s%s: %s", mark, key, PROGRAMS_RUN_APART);
    }
    if (flows > MOST_FLOWS_A_HOST)
        return FAIL_WITH(error, E2BIG,
                         "%s%s: one host would carry %zu flows at once, and %d is the most", mark,
                         key, flows, MOST_FLOWS_A_HOST);
    return 0;
}

int workloads_settle(struct arena *arena, struct options *options, bool pattern_given,
                     struct error *error)
{
    if (!options->mode->has_workloads)
        return 0;
    if (options->workload.seed && !options->workload.sample)
        return FAIL_WITH(error, EINVAL, "--seed draws the rounds of --sample, which is not given");
    if (workload_check(options, "--", error) < 0)
        return -EINVAL;
    pattern_given &= !ANY_OF(test, &options->tests, test_has(*test, TEST_IS_MESH));
    if (pattern_given || !workload_is_matrix(&options->workload)) {
        const struct options own = *options;

        *LIST_ADD(arena, &options->workloads) = own;
    }
    return 0;
}
