/* Gathers what was given, refuses what cannot go together, and then sets each option once. */
#include "runner/cli/options.h"

#include "core/model/search.h"
#include "runner/cli/parser.h"

#include <errno.h>
#include <getopt.h>
#include <string.h>
#include <unistd.h>

#define DEFAULT_CONFIG "/etc/uetdiag/uetdiag.conf"
#define DEFAULT_TIMEOUT_MS 5000
#define FIRST_LONG_CODE 256
#define BARE_WORD 1 /* getopt's code for a word that is no option */

/* Fills in getopt's table of long options, and returns its letters. */
static const char *make_getopt_tables(struct arena *arena, struct option *long_options)
{
    char *letters = arena_alloc(arena, 3 * option_count + 3);
    /* Words come in their order, so that a list can claim them; and we print the errors. */
    char *end = stpcpy(letters, "-:");

    for (size_t i = 0; i < option_count; i++) {
        const struct option_info *info = &option_table[i];
        const int argument = info->arity == TAKES_OPTIONAL  ? optional_argument
                             : info->arity != TAKES_NOTHING ? required_argument
                                                            : no_argument;

        long_options[i] = (struct option){info->name, argument, NULL, FIRST_LONG_CODE + (int)i};
        if (info->letter)
            *end++ = info->letter;
        if (info->letter && argument != no_argument)
            end = stpcpy(end, argument == optional_argument ? "::" : ":");
    }
    return letters;
}

static const struct option_info *option_by_code(int code)
{
    for (size_t i = 0; code && i < option_count; i++) {
        if (code == option_table[i].letter || code == FIRST_LONG_CODE + (int)i)
            return &option_table[i];
    }
    return NULL;
}

static int refuse_option(struct arena *arena, const char *word, struct error *error)
{
    const struct option_info *info = option_by_code(optopt);

    if (info)
        return FAIL_WITH(error, EINVAL, "--%s takes no value", info->name);
    if (optopt)
        return FAIL_WITH(error, EINVAL, "unknown option -%c", optopt);
    const char *name = arena_strndup(arena, word + 2, strcspn(word + 2, "="));
    return FAIL_WITH(error, EINVAL, "unknown option --%.80s%s", name,
                     option_suggestion(arena, name));
}

static int refuse_word(const char *word, struct error *error)
{
    return FAIL_WITH(error, EINVAL, "'%.80s' belongs to no option; hosts go after -H", word);
}

/* In `-H --json`, the hosts were forgotten. Some options take other options, though. */
static const char *value_unless_option(const struct option_info *info, char *const argv[])
{
    if (info->set == set_engine_args || info->asks == RUN_BIT(RUN_EXPLAIN))
        return optarg;
    return optarg && optarg == argv[optind - 1] && text_starts_with(optarg, "--") ? NULL : optarg;
}

static int read_command_line(struct arena *arena, int argc, char *const argv[],
                             struct option_use_list *uses, struct error *error)
{
    struct option *long_options = ARENA_ARRAY(arena, struct option, option_count + 1);
    const char *letters = make_getopt_tables(arena, long_options);
    const struct option_info *info = NULL;
    int status = 0;

    optind = 0;
    for (int code;
         status == 0 && (code = getopt_long(argc, argv, letters, long_options, NULL)) != -1;) {
        if (code == '?')
            return refuse_option(arena, argv[optind - 1], error);
        if (code != BARE_WORD)
            info = option_by_code(code == ':' ? optopt : code);
        if (!info ||
            (code == BARE_WORD && info->arity < TAKES_LIST && info->arity != TAKES_OPTIONAL))
            return refuse_word(optarg, error);
        status = option_uses_add(arena, uses, info,
                                 code == ':' ? NULL : value_unless_option(info, argv), error);
    }
    return status == 0 && optind < argc ? refuse_word(argv[optind], error) : status;
}

/* Before the configuration file adds its own. */
static void note_typed_expectations(struct arena *arena, const struct option_use_list *uses,
                                    struct criteria *criteria)
{
    const struct option_use *use = option_uses_find(uses, "expect");

    for (size_t i = 0; use && i < use->values.count; i++) {
        const char *value = use->values.items[i];
        const char *typed = arena_strndup(arena, value, strcspn(value, "="));

        FOR_EACH_IN_ARRAY (name, expectation_names) {
            if (text_same_name(typed, *name))
                text_list_add_unique(arena, &criteria->typed_expectations, *name);
        }
    }
}

static int read_configuration(struct arena *arena, struct option_use_list *uses,
                              struct input_list *inputs, struct error *error)
{
    const struct option_use *named = option_uses_find(uses, "config");

    if (named)
        return config_read(arena, named->values.items[0], uses, error);
    if (option_uses_find(uses, "help") || option_uses_find(uses, "usage") ||
        access(DEFAULT_CONFIG, F_OK) < 0)
        return 0;
    *LIST_ADD(arena, inputs) = (struct input){"config", DEFAULT_CONFIG};
    return config_read(arena, DEFAULT_CONFIG, uses, error);
}

/* A configuration file may say how to measure, and also name a mode that has no use for that. */
static bool is_for_another_mode(const struct option_use *use, const struct option_use_list *uses)
{
    if (!use->origin || use->info->section != SECTION_MEASURING || use->info->asks)
        return false;
    FOR_EACH (other, uses) {
        if (other->info->asks && !(other->info->asks & use->info->modes))
            return true;
    }
    return false;
}

/* Under -t a log only names the hosts, so every flag of -t goes with it. So with --fabric. */
static bool is_part_of_another_mode(const struct option_use *use,
                                    const struct option_use_list *uses)
{
    if (use->info->asks == RUN_BIT(RUN_FABRIC))
        return ANY_OF(other, uses,
                      other->info->asks & (RUN_BIT(RUN_MATRIX) | RUN_BIT(RUN_TROUBLESHOOT)));
    return use->info->asks == RUN_BIT(RUN_LOGS) && option_uses_find(uses, "troubleshoot");
}

static int set_all(struct arena *arena, const struct option_use_list *uses, struct options *options,
                   struct error *error)
{
    FOR_EACH (use, uses) {
        if (is_for_another_mode(use, uses))
            continue;
        for (const struct option_use *other = uses->items; other < use; other++) {
            if (options_conflict(other->info, use->info) && !is_for_another_mode(other, uses) &&
                !is_part_of_another_mode(use, uses) && !is_part_of_another_mode(other, uses))
                return FAIL_WITH(error, EINVAL, "--%s and --%s cannot be used together",
                                 other->info->name, use->info->name);
        }
        use->arena = arena;
        use->options = options;
        const bool is_bare = use->info->arity == TAKES_OPTIONAL && !use->values.count &&
                             !(use->info->traits & OPTION_SWITCH);
        if (use->info->set && !is_bare && use->info->set(use, error) < 0) {
            if (use->origin)
                error_prefix(error, "%s: %s", use->origin, use->info->name);
            else
                error_prefix(error, "--%s", use->info->name);
            return -EINVAL;
        }
    }
    return 0;
}

static int choose_mode(const struct option_use_list *uses, struct options *options,
                       struct error *error)
{
    unsigned int asked = 0;

    FOR_EACH (use, uses)
        asked |= use->info->asks;
    const int first = __builtin_ctz(asked | RUN_BIT(RUN_CHECKS));
    const unsigned int others = asked & ~RUN_BIT(first);

    options->mode = &mode_infos[first];
    options->also_asked = others ? &mode_infos[__builtin_ctz(others)] : NULL;
    options->report_mode = options->mode->report_mode;
    /* Flags that another mode refuses have met that mode's flag, so only the default is left. */
    const unsigned int in_force = RUN_BIT(options->mode->refines & ~asked ? RUN_CHECKS : first);
    FOR_EACH (use, uses) {
        if (!use->origin && !(use->info->modes & in_force))
            return FAIL_WITH(error, EINVAL, "--%s is for measuring: add -p or -P TEST",
                             use->info->name);
    }
    return 0;
}

static int refuse_format(const struct option_use_list *uses, const struct options *options,
                         struct error *error)
{
    if (!option_was_typed(uses, "format") || options->mode->has_report ||
        options->format <= FORMAT_JSON)
        return 0;
    return FAIL_WITH(error, EINVAL, "--format %s is for reports: %s gives text or json",
                     option_uses_find(uses, "format")->values.items[0], options->mode->flag);
}

/* A saved run may have a baseline of its own. */
static int refuse_idle_tolerance(const struct option_use_list *uses, const struct options *options,
                                 struct error *error)
{
    if (!option_was_typed(uses, "tolerance") || options->baseline || options->history ||
        options->load)
        return 0;
    return FAIL_WITH(error, EINVAL, "--tolerance goes with --baseline FILE or --history DIR");
}

static bool names_a_mode(const struct option_use_list *uses)
{
    FOR_EACH (use, uses) {
        if (use->info->section == SECTION_MODES || use->info->section == SECTION_JUDGING)
            return true;
    }
    return false;
}

/* Before the defaults are applied, since --ensure-device with no mode does only that. */
static int settle_device(struct arena *arena, const struct option_use_list *uses,
                         struct options *options, struct error *error)
{
    const char *dependant = option_typed_with(uses, OPTION_OF_DEVICE);
    const struct device_request *device = &options->ensure;

    if (!device->name && dependant)
        return FAIL_WITH(error, EINVAL, "--%s goes with --ensure-device NAME", dependant);
    if (!device->name)
        return 0;
    if (device->link_type == LINK_TYPE_NONE || !device->netdev)
        return FAIL_WITH(error, EINVAL, "--ensure-device needs %s",
                         device->netdev ? "--link-type uprot, rxe or siw"
                                        : "--netdev IF, the interface that it is to use");
    options->setup_only = option_was_typed(uses, "ensure-device") && !names_a_mode(uses);
    if (options->mode->measures && !options->criteria.devices.count)
        *LIST_ADD(arena, &options->criteria.devices) = device->name;
    return 0;
}

static void apply_defaults(struct arena *arena, struct options *options)
{
    static const enum test default_tests[] = {TEST_SEND_LAT, TEST_READ_LAT, TEST_WRITE_LAT};

    /* --interval under -p can only mean that the counters are to be judged as well. */
    if (!criteria_has_checks(&options->criteria) &&
        (options->mode->runs_checks ||
         (options->interval_ms && options->report_mode != MODE_FABRIC)))
        options->criteria.basic_set = true;
    if (!options->tests.count) {
        FOR_EACH_IN_ARRAY (test, default_tests)
            *LIST_ADD(arena, &options->tests) = *test;
    }
}

int options_parse(struct arena *arena, int argc, char *const argv[], struct options *options,
                  struct error *error)
{
    struct option_use_list uses = {0};

    *options = (struct options){
        .spec.timeout_ms = DEFAULT_TIMEOUT_MS, .repeat = 1, .checks_dir = DEFAULT_CHECKS_DIR};
    options->inputs = ARENA_NEW(arena, struct input_list);
    if (read_command_line(arena, argc, argv, &uses, error) < 0)
        return -EINVAL;
    note_typed_expectations(arena, &uses, &options->criteria);
    if (read_configuration(arena, &uses, options->inputs, error) < 0 ||
        set_all(arena, &uses, options, error) < 0 || choose_mode(&uses, options, error) < 0)
        return -EINVAL;
    if (options->mode->ignores_flags)
        return outputs_settle(arena, &uses, options, error);
    options->command_line = command_line_shown(arena, argc, argv, &uses);
    if (settle_device(arena, &uses, options, error) < 0 ||
        (options->scenario && scenario_read(arena, options, error) < 0) ||
        engine_options_check(arena, &uses, options, error) < 0 ||
        (options->retest && retest_read(arena, options, error) < 0))
        return -EINVAL;
    if (soak_settle(arena, &uses, options, error) < 0)
        return -EINVAL;
    apply_defaults(arena, options);
    if (job_settle(arena, options, error) < 0 || fabric_settle(&uses, options, error) < 0 ||
        launching_settle(arena, &uses, options, error) < 0 ||
        refuse_format(&uses, options, error) < 0 ||
        refuse_idle_tolerance(&uses, options, error) < 0 ||
        outputs_settle(arena, &uses, options, error) < 0)
        return -EINVAL;
    if (options->scenario)
        return scenario_settle(arena, options, error);
    if (options->retest)
        return 0;
    return workloads_settle(arena, options, option_uses_find(&uses, "pattern"), error);
}
