/*
 * --retest: turns the options into those of the saved run, narrowed to what failed. The file is
 * data: it gives numbers, choices and host names, and never a user, a program or a path.
 */
#include "core/report/retest.h"

#include "checks/registry.h"
#include "core/model/facts.h"
#include "core/report/ib_fabric.h"
#include "core/report/saved.h"
#include "core/report/soak.h"
#include "diagnose/diagnose.h"
#include "diagnose/next_run.h"
#include "runner/cli/parser.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <sys/utsname.h>

#define FABRIC_INTERVAL_MS 10000 /* a cable is not fixed until its counters have stood still */

enum host_part {
    HOST_LEFT_OUT,
    HOST_FAILED,
    HOST_ADDED /* healthy, and chosen */
};

struct narrowing {
    struct arena *arena;
    struct report *saved;
    struct options *options;
    struct target_list given; /* by -H */
    enum host_part *parts;    /* by host of the saved run */
    struct error *error;
};

/* Without one of these the same tests would judge something else, and might pass. */
static int require_flags_again(const struct narrowing *narrowing)
{
    const struct report *saved = narrowing->saved;
    const struct run_settings *settings = &saved->settings;
    const struct options *options = narrowing->options;
    const bool unrecorded = !settings->repeat && !options->interval_ms;
    bool sysroot = false;
    bool compared = false;

    FOR_EACH (host, &saved->hosts) {
        sysroot |= host->facts && host->facts->identity.from_sysroot;
        compared |= host->earlier && saved->mode == MODE_DIAGNOSE;
    }
    FOR_EACH (cell, &saved->cells)
        compared |= cell->baseline != NULL;
    const struct {
        bool lacking;
        const char *flag;
    } flags[] = {
        {sysroot && !options->sysroots.count, "--sysroot"},
        {settings->had_pid && !options->pid, "--pid"},
        {settings->had_baseline && !options->baseline && !options->history,
         settings->had_history ? "--history" : "--baseline"},
        {unrecorded && compared && !options->baseline, "--baseline or --interval"},
        {settings->had_checks_dir && text_equal(options->checks_dir, DEFAULT_CHECKS_DIR),
         "--checks-dir"},
        {settings->had_bin_dir && !options->spec.program.bin_dir, "--bin-dir"},
        {settings->had_engine_args && !options->spec.program.arguments.count, "--engine-args"},
    };

    if (options->sysroots.count && !sysroot)
        return FAIL_WITH(narrowing->error, EINVAL, "it judged running hosts, and not a --sysroot");
    FOR_EACH_IN_ARRAY (flag, flags) {
        if (flag->lacking)
            return FAIL_WITH(narrowing->error, EINVAL,
                             "that run had %s, which is never taken from a file; give it again",
                             flag->flag);
    }
    return 0;
}

static void mark_failed(struct narrowing *narrowing, const char *name)
{
    const struct host *host = report_host(narrowing->saved, name);

    if (host)
        narrowing->parts[host - narrowing->saved->hosts.items] = HOST_FAILED;
}

static void mark_failed_hosts(struct narrowing *narrowing)
{
    const struct ib_fabric *fabric = narrowing->saved->fabric;

    for (size_t i = 0; fabric && i < fabric->now.subnets.count; i++)
        mark_failed(narrowing, fabric->now.subnets.items[i].reader.host);
    FOR_EACH (earlier, &narrowing->saved->retest) {
        FOR_EACH (name, &earlier->finding.hosts)
            mark_failed(narrowing, *name);
        FOR_EACH (test, &earlier->tests) {
            mark_failed(narrowing, test->from.host);
            mark_failed(narrowing, test->to.host);
        }
    }
}

/* What is judged against the other hosts needs the healthy ones to be the majority. */
static size_t healthy_hosts_wanted(const struct narrowing *narrowing)
{
    const struct report *saved = narrowing->saved;
    size_t failed = 0;
    bool relative = false;

    FOR_EACH (row, &saved->checks) {
        const struct check *check = check_by_name(row->check);

        if (row->result == RESULT_FAIL && check && check->needs == NEEDS_PEERS)
            return SIZE_MAX; /* reading a host costs little, and any of them may tip the count */
    }
    for (size_t i = 0; i < saved->hosts.count; i++)
        failed += narrowing->parts[i] == HOST_FAILED;
    FOR_EACH (earlier, &saved->retest) {
        FOR_EACH (test, &earlier->tests)
            relative |= test->figure > 0;
    }
    if (relative)
        return failed + 1;
    if (saved->mode == MODE_DIAGNOSE || saved->mode == MODE_FABRIC)
        return 0;
    return failed < HOSTS_THAT_PLACE_BLAME ? HOSTS_THAT_PLACE_BLAME - failed : 1;
}

static bool is_allowed(const struct narrowing *narrowing, const char *name)
{
    return narrowing->given.count == 0 || LIST_FIND(&narrowing->given, label, name);
}

/* Returns how many more are wanted than the saved run has. */
static size_t add_healthy_hosts(struct narrowing *narrowing)
{
    const struct report *saved = narrowing->saved;
    const struct text_list at_fault = hosts_at_fault(narrowing->arena, saved);
    const struct index_list good = good_hosts(narrowing->arena, saved, &at_fault);
    size_t wanted = healthy_hosts_wanted(narrowing);

    FOR_EACH (host, &good) {
        if (wanted > 0 && narrowing->parts[*host] != HOST_FAILED &&
            is_allowed(narrowing, saved->hosts.items[*host].name)) {
            narrowing->parts[*host] = HOST_ADDED;
            wanted--;
        }
    }
    return wanted;
}

/* "localhost" is another machine wherever the file has been taken to. */
static int refuse_other_machine(const struct narrowing *narrowing, const struct host *host)
{
    const struct fact_text *name = host->facts ? &host->facts->identity.hostname : NULL;
    struct utsname here;

    if (!name || !KNOWN(*name) || uname(&here) < 0 || text_equal(name->value, here.nodename))
        return 0;
    return FAIL_WITH(narrowing->error, EINVAL,
                     "it was saved on %.80s, and this is %s; run it there",
                     text_printable(narrowing->arena, name->value), here.nodename);
}

static int target_of(const struct narrowing *narrowing, const struct host *host,
                     struct target *target)
{
    const struct target *given = LIST_FIND(&narrowing->given, label, host->name);
    const char *user_end = strrchr(host->argument, '@');

    if (given)
        *target = *given;
    else if (target_parse(narrowing->arena, user_end ? user_end + 1 : host->argument, target,
                          narrowing->error) < 0)
        return -EINVAL;
    if (target->local)
        return refuse_other_machine(narrowing, host);
    if (!given && !text_equal(target->name, host->name))
        target_label_with_port(narrowing->arena, target);
    if (!text_equal(target->label, host->name))
        return FAIL_WITH(narrowing->error, EINVAL, "a host's name and its address disagree");
    return 0;
}

static int add_target(const struct narrowing *narrowing, const char *name,
                      struct target_list *targets)
{
    const struct host *host = report_host(narrowing->saved, name);

    if (!host || !is_allowed(narrowing, name))
        return 0;
    return target_of(narrowing, host, LIST_ADD(narrowing->arena, targets));
}

/* In the saved order, by which -t and the patterns pair them. */
static int choose_targets(struct narrowing *narrowing, struct target_list *targets)
{
    const struct host_list *hosts = &narrowing->saved->hosts;
    bool any_failed = false;

    mark_failed_hosts(narrowing);
    size_t wanted = add_healthy_hosts(narrowing);
    for (size_t i = 0; i < hosts->count; i++) {
        const char *name = hosts->items[i].name;

        any_failed |= narrowing->parts[i] == HOST_FAILED && is_allowed(narrowing, name);
        if (narrowing->parts[i] >= HOST_FAILED && add_target(narrowing, name, targets) < 0)
            return -EINVAL;
    }
    if (!any_failed)
        return FAIL_WITH(narrowing->error, EINVAL, "none of the hosts that failed is among %s",
                         narrowing->given.count ? "those of -H" : "its hosts");
    FOR_EACH (target, &narrowing->given) {
        if (wanted > 0 && !report_host(narrowing->saved, target->label)) {
            *LIST_ADD(narrowing->arena, targets) = *target;
            wanted--;
        }
    }
    return 0;
}

static void take_settings(const struct run_settings *settings, struct options *options)
{
    struct program_settings program = options->spec.program;

    if (!settings->repeat)
        return;
    program.rma_test = settings->spec.program.rma_test;
    options->spec = settings->spec;
    options->spec.program = program;
    options->engine.polls = settings->polls;
    options->repeat = settings->repeat;
    options->parallel = settings->parallel;
    options->interval_ms = options->interval_ms ?: settings->interval_ms;
    options->criteria.tos = settings->spec.path.tos;
    criteria_set_engine(&options->criteria, &options->spec);
}

/* Gives the options the tests and sizes of those of the cells that count. */
static void take_tables(struct arena *arena, const struct cell_list *cells, bool concurrent,
                        bool only_failed, struct options *options)
{
    bool taken[TEST_COUNT] = {0};
    struct map sizes = {0};
    bool usual_sizes = true;

    options->tests = (struct test_list){0};
    options->sizes = (struct size_list){0};
    for (size_t i = 0; i < cells->count; i++) {
        const struct cell *cell = &cells->items[i];
        const size_t fresh = options->sizes.count;
        char size[sizeof("18446744073709551615")];

        if (cell->concurrent != concurrent || cell_follows_mesh(cell) ||
            (only_failed && !cell_went_wrong(cell)))
            continue;
        if (!taken[cell->test])
            *LIST_ADD(arena, &options->tests) = cell->test;
        taken[cell->test] = true;
        (void)snprintf(size, sizeof(size), "%llu", (unsigned long long)cell->size_bytes);
        if (map_add(arena, &sizes, size, fresh) == fresh)
            *LIST_ADD(arena, &options->sizes) = cell->size_bytes;
        usual_sizes &= cell->size_bytes == test_infos[cell->test].default_size_bytes;
    }
    if (usual_sizes)
        options->sizes.count = 0;
}

/* Flows that ran at once need all their hosts again; other cells say as much on a few. */
static int add_workload(struct narrowing *narrowing, uint16_t number, bool concurrent,
                        bool only_failed, struct options *test)
{
    struct report *saved = narrowing->saved;
    const struct cell_list cells = report_workload_cells(saved, number);
    const struct run_settings *settings = report_settings(saved, number);
    const struct workload *workload = &saved->workloads.items[number - 1];
    int status = 0;

    take_settings(settings, test);
    take_tables(narrowing->arena, &cells, concurrent, only_failed, test);
    test->workload = concurrent ? *workload : (struct workload){.criteria = workload->criteria};
    test->workload.name = workload_name(workload);
    if (!concurrent || test->tests.count == 0)
        return 0;
    test->targets = (struct target_list){0};
    FOR_EACH (name, &settings->hosts)
        status = status ?: add_target(narrowing, *name, &test->targets);
    for (size_t i = 0; settings->hosts.count == 0 && i < saved->hosts.count; i++)
        status = status ?: add_target(narrowing, saved->hosts.items[i].name, &test->targets);
    return status ?: workload_check(test, "", narrowing->error);
}

/* A mesh is run again where its suspects went wrong, and chooses their cells again itself. */
static struct cell_list cells_and_meshes(struct arena *arena, const struct report *saved)
{
    const bool failed =
        ANY_OF(cell, &saved->cells, cell_follows_mesh(cell) && cell_went_wrong(cell));
    struct cell_list cells = saved->cells;

    FOR_EACH (mesh, &saved->meshes)
        *LIST_ADD(arena, &cells) = (struct cell){.test = mesh->test,
                                                 .size_bytes = mesh->size_bytes,
                                                 .result = failed ? RESULT_FAIL : RESULT_PASS};
    return cells;
}

/* Where only a host or a check failed, no table has been tried with it in good order. */
static int choose_tables(struct narrowing *narrowing)
{
    struct options *options = narrowing->options;
    const struct report *saved = narrowing->saved;
    const struct options shared = *options;
    bool only_failed = false;
    const struct cell_list tables = cells_and_meshes(narrowing->arena, saved);

    FOR_EACH (cell, &tables) {
        if (cell->size_bytes > LARGEST_MESSAGE_BYTES)
            return FAIL_WITH(narrowing->error, EINVAL, "a cell's messages are larger than 1 GiB");
        only_failed |= cell_went_wrong(cell);
    }
    take_tables(narrowing->arena, &tables, false, only_failed, options);
    options->engine.left_to_hosts = saved->cells.count == 0 && saved->meshes.count == 0;
    for (size_t i = 0; i < 2 * saved->workloads.count; i++) {
        struct options test = shared;

        if (add_workload(narrowing, (uint16_t)(i / 2 + 1), i % 2 == 0, only_failed, &test) < 0)
            return -EINVAL;
        if (test.tests.count == 0)
            continue;
        *LIST_ADD(narrowing->arena, &options->workloads) = test;
        FOR_EACH (target, &test.targets) {
            if (!LIST_FIND(&options->targets, label, target->label))
                *LIST_ADD(narrowing->arena, &options->targets) = *target;
        }
    }
    return 0;
}

static int narrow(struct narrowing *narrowing)
{
    static const enum run_mode modes[MODE_COUNT] = {[MODE_DIAGNOSE] = RUN_CHECKS,
                                                    [MODE_MATRIX] = RUN_MATRIX,
                                                    [MODE_SOAK] = RUN_SOAK,
                                                    [MODE_FABRIC] = RUN_FABRIC,
                                                    [MODE_TROUBLESHOOT] = RUN_TROUBLESHOOT};
    const struct report *saved = narrowing->saved;
    struct options *options = narrowing->options;
    const struct criteria asked = {.waivers = options->criteria.waivers};

    if (saved->mode == MODE_JOB)
        return FAIL_WITH(narrowing->error, EINVAL, "it looked at a running job; run --job again");
    if (saved->mode == MODE_PCAP)
        return FAIL_WITH(narrowing->error, EINVAL, "it only read a capture; -t tests its hosts");
    if (saved->fabric && saved->fabric->from_dump)
        return FAIL_WITH(narrowing->error, EINVAL, "it judged a dump; give --fabric a new one");
    if (saved->mode == MODE_LOGS)
        return FAIL_WITH(narrowing->error, EINVAL,
                         "it only read logs; -t --logs tests their hosts");
    if (saved->origin.redacted)
        return FAIL_WITH(narrowing->error, EINVAL,
                         "it was redacted, and has only aliases for its hosts");
    if (saved->retest.count == 0)
        return FAIL_WITH(narrowing->error, EINVAL, "nothing failed in it");
    options->targets = (struct target_list){0};
    /* Copies tell their names only when they are read, so all that are given are. */
    if (require_flags_again(narrowing) < 0 ||
        (!options->sysroots.count && choose_targets(narrowing, &options->targets) < 0))
        return -EINVAL;
    /* A run without -H calls its host by the host's own name. */
    if (options->targets.count && options->targets.items->local &&
        !report_host(saved, options->targets.items->label))
        options->targets.count = 0;
    options->mode = &mode_infos[modes[saved->mode]];
    options->report_mode = saved->mode;
    options->failures = saved->retest;
    options->settings_unknown = !saved->settings.repeat && saved->mode != MODE_DIAGNOSE;
    options->allow_unreachable |= saved->allow_unreachable;
    options->criteria = saved->criteria;
    options->criteria.failures_only = false;
    options->criteria.typed_expectations = (struct text_list){0}; /* only what failed runs again */
    criteria_override(narrowing->arena, &options->criteria, &asked);
    take_settings(&saved->settings, options);
    if (saved->mode == MODE_SOAK && !saved->soak)
        return FAIL_WITH(narrowing->error, EINVAL, "it ended before any probe; run --soak again");
    if (saved->mode == MODE_SOAK) {
        options->soak_ms = saved->soak->asked_ms;
        *LIST_ADD(narrowing->arena, &options->tests) = saved->soak->test;
        *LIST_ADD(narrowing->arena, &options->sizes) = saved->soak->size_bytes;
    }
    options->fabric = saved->fabric != NULL;
    if (saved->mode == MODE_FABRIC && !options->interval_ms && !options->baseline)
        options->interval_ms = FABRIC_INTERVAL_MS;
    return saved->mode == MODE_MATRIX ? choose_tables(narrowing) : 0;
}

int retest_read(struct arena *arena, struct options *options, struct error *error)
{
    struct report saved = {0};
    struct narrowing narrowing = {arena, &saved, options, options->targets, .error = error};
    int status = saved_read(options->retest, &saved, error);

    if (status == 0) {
        diagnose_for_retest(&saved);
        narrowing.parts = ARENA_ARRAY(arena, enum host_part, saved.hosts.count);
        status = narrow(&narrowing);
        if (status < 0)
            error_prefix(error, "cannot retest %s", options->retest);
    }
    arena_adopt(arena, &saved.arena);
    return status;
}
