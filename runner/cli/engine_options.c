/* --engine and the options that go with it. */
#include "core/base/arguments.h"
#include "core/base/clock.h"
#include "runner/cli/parser.h"

#include <errno.h>
#include <fnmatch.h>
#include <string.h>

#define PERFTEST_LEAST_ITERATIONS 5
#define LONGEST_PROVIDER_NAME 63

#define BY_UET ENGINE_BIT(ENGINE_UET)
#define BY_PERFTEST ENGINE_BIT(ENGINE_PERFTEST)
#define BY_LIBFABRIC ENGINE_BIT(ENGINE_LIBFABRIC)
#define BY_EITHER (BY_UET | BY_PERFTEST)

/* With these in --engine-args, a table would not say what was measured. */
static const struct {
    unsigned int engines;
    char letter;
    const char *name;
    const char *instead;
} reserved[] = {
    {BY_EITHER, 's', "size", "use uetdiag's -s"},
    {BY_EITHER, 'n', "iters", "use uetdiag's -i"},
    {BY_EITHER, 'd', "ib-dev", "use uetdiag's --device"},
    {BY_EITHER, 'i', "ib-port", "use uetdiag's --device NAME:PORT"},
    {BY_UET, 'g', "gid-idx", "use uetdiag's --gid-index"},
    {BY_UET, 't', "test", "use uetdiag's --rma-test"},
    {BY_PERFTEST, 'x', "gid-index", "use uetdiag's --gid-index"},
    {BY_PERFTEST, 'a', "all", "use uetdiag's -s 2:8M"},
    {BY_PERFTEST, 'D', "duration", "use uetdiag's --duration"},
    {BY_PERFTEST, 'b', "bidirectional", "use uetdiag's --bidirectional"},
    {BY_PERFTEST, 0, "run_infinitely", "use uetdiag's --duration"},
    {BY_PERFTEST, 0, "output", "uetdiag reads the whole row of results"},
    {BY_PERFTEST, 'C', "report-cycles", "uetdiag needs microseconds"},
};

int set_engine_args(const struct option_use *use, struct error *error)
{
    FOR_EACH (text, &use->values) {
        if (arguments_split(use->arena, *text, &use->options->spec.program.arguments, error) < 0)
            return -EINVAL;
    }
    return 0;
}

int set_provider(const struct option_use *use, struct error *error)
{
    const char *name = use->values.items[0];

    if (strlen(name) > LONGEST_PROVIDER_NAME ||
        fnmatch("+([[:alnum:]_])*(;+([[:alnum:]_]))", name, FNM_EXTMATCH) != 0)
        return FAIL_WITH(error, EINVAL,
                         "'%.80s' is not the name of one provider, such as tcp, efa, cxi or "
                         "'verbs;ofi_rxm'",
                         name);
    return set_text(use, error);
}

struct test_list engine_uet_tests(struct arena *arena)
{
    struct test_list tests = {0};

    for (enum test test = 0; test < TEST_COUNT; test++) {
        if (test_infos[test].engines & BY_UET)
            *LIST_ADD(arena, &tests) = test;
    }
    return tests;
}

static int check_tests(const struct options *options, struct error *error)
{
    const enum engine asked = options->spec.engine;

    FOR_EACH (test, &options->tests) {
        const unsigned int engines = test_infos[*test].engines;

        if (asked != ENGINE_DEFAULT && engines && !(engines & ENGINE_BIT(asked)))
            return FAIL_WITH(error, EINVAL, "--engine %s cannot run %s%s", engine_names[asked],
                             test_names[*test],
                             asked == ENGINE_UET ? "; its tests are ru_pingpong and ru_rma" : "");
    }
    return 0;
}

static int check_arguments(unsigned int engines, const struct text_list *words, struct error *error)
{
    FOR_EACH_IN_ARRAY (option, reserved) {
        if ((option->engines & engines) && arguments_find(words, option->letter, option->name))
            return FAIL_WITH(error, EINVAL, "--engine-args cannot set the program's --%s: %s",
                             option->name, option->instead);
    }
    return 0;
}

static int check_perftest(const struct test_spec *spec, struct error *error)
{
    if (spec->iterations && spec->duration_ms)
        return FAIL_WITH(error, EINVAL, "perftest takes -i or --duration, not both");
    if (spec->iterations && spec->iterations < PERFTEST_LEAST_ITERATIONS)
        return FAIL_WITH(error, EINVAL, "perftest needs -i %d or more", PERFTEST_LEAST_ITERATIONS);
    if (spec->duration_ms % MS_PER_S)
        return FAIL_WITH(error, EINVAL, "perftest takes --duration in whole seconds");
    if (spec->duration_ms && spec->events)
        return FAIL_WITH(error, EINVAL, "perftest takes --events or --duration, not both");
    return 0;
}

/* A set of ENGINE_BIT(). Where the hosts will decide, it may come to the uet engine. */
static unsigned int engines_in_use(const struct options *options)
{
    unsigned int engines = 0;

    if (options->engine.left_to_hosts)
        return ENGINE_BIT(ENGINE_DEFAULT) | BY_UET;
    if (!options->tests.count)
        return ENGINE_BIT(engine_of_test(options->spec.engine, TEST_SEND_LAT));
    FOR_EACH (test, &options->tests)
        engines |= ENGINE_BIT(engine_of_test(options->spec.engine, *test));
    return engines;
}

/* A provider implies its engine. What was typed overrules a configuration file. */
static int settle_provider(const struct option_use_list *uses, struct test_spec *spec,
                           struct error *error)
{
    if (!spec->provider || spec->engine == ENGINE_LIBFABRIC)
        return 0;
    const bool engine_typed = option_was_typed(uses, "engine");
    const bool provider_typed = option_was_typed(uses, "provider");

    if (spec->engine != ENGINE_DEFAULT && engine_typed == provider_typed)
        return FAIL_WITH(error, EINVAL, "--provider is for --engine libfabric, and not for %s",
                         engine_names[spec->engine]);
    if (engine_typed)
        spec->provider = NULL;
    else
        spec->engine = ENGINE_LIBFABRIC;
    return 0;
}

/* The steps below libfabric's still take the flags that it lacks. */
static int check_ladder(const struct option_use_list *uses, struct options *options,
                        struct error *error)
{
    struct test_spec *spec = &options->spec;

    if (engine_runs_programs(spec->engine) && option_was_typed(uses, "engine"))
        return FAIL_WITH(error, EINVAL, "-t runs no outside program: use --engine %s with -p",
                         engine_names[spec->engine]);
    if (engine_runs_programs(spec->engine))
        spec->engine = ENGINE_DEFAULT;
    criteria_set_engine(&options->criteria, spec);
    return 0;
}

int engine_options_check(struct arena *arena, const struct option_use_list *uses,
                         struct options *options, struct error *error)
{
    const struct test_spec *spec = &options->spec;

    if (settle_provider(uses, &options->spec, error) < 0)
        return -EINVAL;
    if (options->report_mode == MODE_TROUBLESHOOT)
        return check_ladder(uses, options, error);
    if (!options->mode->has_workloads)
        return 0;
    if (!options->tests.count && spec->engine == ENGINE_UET)
        options->tests = engine_uet_tests(arena);
    options->engine.left_to_hosts = !options->tests.count && spec->engine == ENGINE_DEFAULT;
    criteria_set_engine(&options->criteria, spec);
    FOR_EACH (workload, &options->workloads) {
        workload->spec.engine = spec->engine;
        workload->spec.provider = spec->provider;
    }
    options->engine.not_for_uet = option_typed_with(uses, OPTION_NOT_UET);
    options->engine.only_for_programs = option_typed_with(uses, OPTION_NOT_BUILT_IN);
    if (check_tests(options, error) < 0)
        return -EINVAL;

    const unsigned int engines = engines_in_use(options);
    if (options->engine.only_for_programs && !(engines & BY_EITHER))
        return FAIL_WITH(error, EINVAL, "--%s is for the engines uet and perftest; see --engine",
                         options->engine.only_for_programs);
    /* Beside another engine's tests, an option may be meant for those. */
    const char *lacking = engines == BY_UET         ? options->engine.not_for_uet
                          : engines == BY_PERFTEST  ? option_typed_with(uses, OPTION_NOT_PERFTEST)
                          : engines == BY_LIBFABRIC ? option_typed_with(uses, OPTION_NOT_LIBFABRIC)
                                                    : NULL;
    if (lacking)
        return FAIL_WITH(error, EINVAL, "--%s cannot be used with the %s engine", lacking,
                         engine_names[__builtin_ctz(engines)]);
    if (check_arguments(engines, &spec->program.arguments, error) < 0)
        return -EINVAL;
    return engines & BY_PERFTEST ? check_perftest(spec, error) : 0;
}
