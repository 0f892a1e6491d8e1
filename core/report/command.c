#include "core/report/command.h"

#include "core/base/arguments.h"

static bool sends_traffic(const struct text_list *words)
{
    return text_list_has(words, "-t") || text_list_has(words, "-p") || text_list_has(words, "-P");
}

static void add_list(struct arena *arena, struct text_list *words, const char *flag,
                     const struct text_list *values)
{
    if (values->count == 0 || text_list_has(words, flag))
        return;
    *LIST_ADD(arena, words) = flag;
    FOR_EACH (value, values)
        *LIST_ADD(arena, words) = *value;
}

static void add_number(struct arena *arena, struct text_list *words, const char *flag,
                       struct setting setting)
{
    if (setting.given && !text_list_has(words, flag))
        arguments_add(arena, words, flag, "%u", setting.value);
}

static void add_traffic_flags(struct arena *arena, struct text_list *words,
                              const struct test_spec *spec)
{
    const struct {
        const char *flag;
        struct setting setting;
    } numbers[] = {
        {"--sl", spec->path.sl},
        {"--mtu", spec->path.mtu_bytes},
        {"--qp-timeout", spec->path.qp_timeout},
        {"--retry", spec->path.retry},
        {"--qps", {spec->qps > 0, spec->qps}},
        {"--depth", {spec->depth > 0, spec->depth}},
        {"--cpu", spec->cpu},
    };
    const struct {
        const char *flag;
        bool given;
    } switches[] = {{"--cm", spec->cm},
                    {"--events", spec->events},
                    {"--verify", spec->verify},
                    {"--bidirectional", spec->bidirectional}};

    FOR_EACH_IN_ARRAY (number, numbers)
        add_number(arena, words, number->flag, number->setting);
    FOR_EACH_IN_ARRAY (each, switches) {
        if (each->given)
            text_list_add_unique(arena, words, each->flag);
    }
    if (spec->post != POST_CLASSIC)
        arguments_add(arena, words, "--post", "%s", post_style_names[spec->post]);
    if (spec->engine == ENGINE_LIBFABRIC && !text_list_has(words, "--engine"))
        arguments_add(arena, words, "--engine", "%s", engine_names[spec->engine]);
    if (spec->provider)
        arguments_add(arena, words, "--provider", "%s", spec->provider);
}

static bool measures(const struct text_list *words, bool bandwidth)
{
    for (enum test test = 0; test < TEST_COUNT; test++) {
        if (test_is_bandwidth(test) == bandwidth && text_list_has(words, test_names[test]))
            return true;
    }
    return text_list_has(words, "-t") || (!bandwidth && text_list_has(words, "-p"));
}

/* Without these, a run that looks into a missed expectation would pass. */
static void add_expectations(struct arena *arena, struct text_list *words,
                             const struct expectations *expect, bool sends)
{
    const bool runs_checks = !sends || text_list_has(words, "-t");
    struct text_list values = {0};

    if (runs_checks && expect->ports)
        text_list_add(arena, &values, "ports=%u", expect->ports);
    if (runs_checks && expect->rate_gbps > 0)
        text_list_add(arena, &values, "rate=%g", expect->rate_gbps);
    if (runs_checks && expect->mtu_bytes)
        text_list_add(arena, &values, "mtu=%u", expect->mtu_bytes);
    if (runs_checks && expect->firmware)
        text_list_add(arena, &values, "firmware=%s", expect->firmware);
    if (sends && expect->latency_us > 0 && measures(words, false))
        text_list_add(arena, &values, "latency=%g", expect->latency_us);
    if (sends && expect->bandwidth_gbps > 0 && measures(words, true))
        text_list_add(arena, &values, "bandwidth=%g", expect->bandwidth_gbps);
    add_list(arena, words, "--expect", &values);
}

void command_add_flags(struct arena *arena, struct text_list *words, struct run_flags flags)
{
    const struct criteria *criteria = flags.criteria;
    const bool sends = sends_traffic(words);
    struct error ignored; /* a saved run's flags may be anything, and then are left out */

    add_list(arena, words, "--device", &criteria->devices);
    add_list(arena, words, "--exclude", &criteria->excludes);
    add_number(arena, words, "--gid-index", criteria->gid_index);
    if (criteria->pkey.given)
        arguments_add(arena, words, "--pkey", "%#x", criteria->pkey.value);
    add_number(arena, words, "--tos", criteria->tos);
    if (sends && flags.spec)
        add_traffic_flags(arena, words, flags.spec);
    add_expectations(arena, words, &criteria->expect, sends);
    add_list(arena, words, "--ignore", &criteria->waivers);
    arguments_split(arena, flags.login ?: "", words, &ignored);
}
