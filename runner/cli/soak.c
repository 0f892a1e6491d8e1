/* --soak DURATION, and the test that it runs. */
#include "core/report/soak.h"
#include "runner/cli/parser.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define LEAST_MS 1000

int set_soak(const struct option_use *use, struct error *error)
{
    static const struct {
        const char *name;
        double ms;
    } units[] = {{"", 1e3}, {"s", 1e3}, {"m", 60e3}, {"min", 60e3}, {"h", 3600e3}, {"d", 86400e3}};
    const char *text = use->values.items[0];
    char *rest = NULL;
    const double number = strtod(text, &rest);
    const bool decimal = text + strspn(text, "0123456789.") == rest;

    FOR_EACH_IN_ARRAY (unit, units) {
        if (decimal && text_equal(rest, unit->name) && number * unit->ms >= LEAST_MS &&
            number * unit->ms <= MAX_SOAK_MS) {
            use->options->soak_ms = (uint32_t)llround(number * unit->ms);
            return 0;
        }
    }
    return FAIL_WITH(error, EINVAL,
                     "'%.80s' is not a duration from 1 s to 30 days, such as 90, 10m or 8h", text);
}

int soak_settle(struct arena *arena, const struct option_use_list *uses, struct options *options,
                struct error *error)
{
    if (!options->soak_ms)
        return 0;
    if (!options->tests.count)
        *LIST_ADD(arena, &options->tests) = TEST_MESH_LAT;
    if (options->tests.count > 1 || !test_has(options->tests.items[0], TEST_IS_MESH))
        return FAIL_WITH(error, EINVAL, "--soak runs one test: mesh_lat, or with -P, udp_mesh_lat");
    if (options->sizes.count > 1)
        return FAIL_WITH(error, EINVAL, "--soak takes one message size");
    if (!option_uses_find(uses, "hosts") && !options->retest && !slurm_allocation())
        return FAIL_WITH(error, EINVAL, "--soak probes between hosts: name two or more with -H");
    return 0;
}
