#include "runner/earlier_runs.h"

#include "core/base/units.h"
#include "core/model/facts.h"
#include "core/report/baseline.h"
#include "core/report/differences.h"
#include "core/report/saved.h"
#include "diagnose/diagnose.h"
#include "runner/history.h"
#include "runner/redact/redact.h"

#include <errno.h>
#include <sys/stat.h>

#define MOST_OTHER_KINDS 16 /* of runs that are opened, only to find that they do not fit */

/* A run of the history, as far as it has been looked into. */
struct candidate {
    const struct report *report; /* once it has been found to fit */
    bool unreadable;
};

struct earlier_runs {
    struct arena *arena;
    const struct report *baseline; /* or NULL, with a history */
    const char *folder;
    const struct redaction_key *key; /* or NULL */
    const char *redacted;            /* as in the origin of a run that was loaded */
    struct kept_run_list kept;
    struct candidate *candidates; /* parallel to `kept` */
    size_t unreadable_count;
    struct error first_complaint;
};

struct search {
    struct earlier_runs *runs;
    const struct report *report;
    uint32_t coverage;
    uint32_t unfit[MOST_OTHER_KINDS]; /* by their coverage */
    size_t unfit_count;
};

static const struct report *take(struct arena *arena, struct report *loaded)
{
    diagnose_for_retest(loaded);
    arena_adopt(arena, &loaded->arena);
    return arena_copy(arena, loaded, sizeof(*loaded));
}

/* Two runs match only if both have aliases, and the same ones; or neither has. */
static int read_run(const struct earlier_runs *runs, const char *path, struct report *loaded,
                    struct error *error)
{
    const int status = saved_read(path, loaded, error);
    const char *own_key = runs->key ? redaction_key_name(runs->arena, runs->key) : NULL;
    const char *wanted = runs->redacted ?: own_key;

    if (status < 0 || text_equal(loaded->origin.redacted, wanted))
        return status;
    if (!loaded->origin.redacted && text_equal(own_key, wanted))
        return report_redact(loaded, runs->key, error);
    if (!own_key && !(wanted && loaded->origin.redacted))
        return FAIL_WITH(error, EINVAL, "only one of this run and %s is redacted; add --redact",
                         path);
    return FAIL_WITH(error, EINVAL,
                     "this run or %s was redacted with another key, so their aliases differ", path);
}

int earlier_runs_open(struct arena *arena, const struct options *options, const char *redacted,
                      struct earlier_runs **runs, struct error *error)
{
    struct earlier_runs opened = {arena, .folder = options->history, .key = options->redaction_key,
                                  .redacted = redacted};
    struct report loaded = {0};

    if (!options->baseline && !options->history)
        return 0;
    const int status = options->baseline
                           ? read_run(&opened, options->baseline, &loaded, error)
                           : history_open(arena, options->history, &opened.kept, error);

    if (status < 0) {
        arena_free(&loaded.arena);
        return status;
    }
    opened.baseline = options->baseline ? take(arena, &loaded) : NULL;
    opened.candidates = ARENA_ARRAY(arena, struct candidate, opened.kept.count);
    *runs = arena_copy(arena, &opened, sizeof(opened));
    return 0;
}

/* It has at least half of the hosts; and all the checks, or some of the cells. */
static bool fits(const struct report *report, const struct report *earlier)
{
    struct arena arena = {0};
    const struct counterparts found = baseline_match(&arena, report, earlier);
    size_t hosts = 0;
    bool any_cell = found.shares_a_mesh;

    for (size_t i = 0; i < report->hosts.count; i++)
        hosts += found.hosts[i] != NULL;
    for (size_t i = 0; i < report->cells.count; i++)
        any_cell |= found.cells[i] != NULL;
    arena_free(&arena);
    return 2 * hosts >= report->hosts.count &&
           (report_unit(report) == UNIT_CELLS
                ? any_cell
                : earlier->criteria.basic_set || !report->criteria.basic_set);
}

/* An empty file is a name that another run has just taken. */
static bool load(struct earlier_runs *runs, size_t index, struct report *loaded)
{
    const char *path =
        arena_printf(runs->arena, "%s/%s", runs->folder, runs->kept.items[index].name);
    struct stat status;
    struct error error;

    runs->candidates[index].unreadable = true;
    if (stat(path, &status) < 0 || !S_ISREG(status.st_mode) || status.st_size == 0)
        return false;
    if (read_run(runs, path, loaded, &error) == 0)
        runs->candidates[index].unreadable = false;
    else if (runs->unreadable_count++ == 0)
        runs->first_complaint = error;
    return !runs->candidates[index].unreadable;
}

static bool is_worth_opening(const struct search *search, const struct kept_run *kept)
{
    if (kept->coverage == search->coverage)
        return true;
    for (size_t i = 0; i < search->unfit_count; i++) {
        if (search->unfit[i] == kept->coverage)
            return false;
    }
    return search->unfit_count < MOST_OTHER_KINDS;
}

static bool is_usable(struct search *search, size_t index)
{
    const struct kept_run *kept = &search->runs->kept.items[index];
    struct candidate *candidate = &search->runs->candidates[index];
    struct report loaded = {0};

    if (candidate->report || candidate->unreadable || kept->mode != search->report->mode ||
        !is_worth_opening(search, kept))
        return candidate->report != NULL;
    if (load(search->runs, index, &loaded)) {
        if (kept->coverage == search->coverage || fits(search->report, &loaded))
            candidate->report = take(search->runs->arena, &loaded);
        else
            search->unfit[search->unfit_count++] = kept->coverage;
    }
    arena_free(&loaded.arena);
    return candidate->report != NULL;
}

/* A run that answers to several of these is known by the first. */
static const struct purpose {
    enum since since;
    bool newest;
    bool passed;
    bool same_coverage;
} purposes[] = {
    {SINCE_LAST_RUN, .newest = true},
    {SINCE_FIRST_PASS, .passed = true},
    {SINCE_FIRST_RUN, .passed = false},
    /* For the hosts and tests that were added after the first. */
    {SINCE_LATER_PASS, .passed = true, .same_coverage = true},
    /* For the ports, and the gains, that came since. */
    {SINCE_LATER_PASS, .newest = true, .passed = true},
};

/* SIZE_MAX for none. */
static size_t find(struct search *search, const struct purpose *purpose)
{
    const struct kept_run_list *kept = &search->runs->kept;

    for (size_t step = 0; step < kept->count; step++) {
        const size_t index = purpose->newest ? kept->count - 1 - step : step;

        if ((!purpose->passed || kept->items[index].passed) &&
            (!purpose->same_coverage || kept->items[index].coverage == search->coverage) &&
            is_usable(search, index))
            return index;
    }
    return SIZE_MAX;
}

static uint64_t start_of(const struct report *report)
{
    if (report->origin.started_unix_ms)
        return report->origin.started_unix_ms;
    FOR_EACH (host, &report->hosts) {
        if (host->facts && host->facts->identity.collected_unix_ms)
            return host->facts->identity.collected_unix_ms;
    }
    return report->cells.count ? report->cells.items->started_unix_ms : 0;
}

static void add_run(struct report *report, enum since since, const char *name,
                    const struct report *earlier)
{
    *LIST_ADD(&report->arena, &report->compared_with) =
        (struct earlier_run){since, start_of(earlier), name, earlier};
}

static void choose_from_history(struct earlier_runs *runs, struct report *report)
{
    struct search search = {runs, report, .coverage = history_coverage(report)};
    size_t found[ARRAY_SIZE(purposes)];
    bool any_passed = false;

    for (size_t i = 0; i < ARRAY_SIZE(purposes); i++) {
        found[i] = purposes[i].since == SINCE_FIRST_RUN && any_passed ? SIZE_MAX
                                                                      : find(&search, &purposes[i]);
        any_passed |= purposes[i].passed && found[i] != SIZE_MAX;
    }
    for (size_t index = 0; index < runs->kept.count; index++) {
        size_t purpose = 0;

        while (purpose < ARRAY_SIZE(purposes) && found[purpose] != index)
            purpose++;
        if (purpose < ARRAY_SIZE(purposes))
            add_run(report, purposes[purpose].since, runs->kept.items[index].name,
                    runs->candidates[index].report);
    }
}

static void attach(struct earlier_runs *runs, struct report *report)
{
    report->compared_with = (struct earlier_run_list){0};
    report->changes = ARENA_NEW(&report->arena, struct difference_list);
    report->settings.had_history = !runs->baseline;
    if (runs->baseline)
        add_run(report, SINCE_BASELINE, NULL, runs->baseline);
    else
        choose_from_history(runs, report);
    baseline_attach(report);
    if (runs->unreadable_count > 0)
        report_add_note(report, "--history passed over %s that it could not use: %s.",
                        units_count(&report->arena, runs->unreadable_count, "run"),
                        report->origin.redacted ? "without --redact, this says why"
                                                : runs->first_complaint.text);
}

/* A run that still measures needs its hosts' real names, so a copy with aliases stands in for it.
 */
static void attach_through_aliases(struct earlier_runs *runs, struct report *report)
{
    struct arena scratch = {0};
    struct report so_far = *report;
    struct report copy = {0};
    struct error ignored; /* it comes again when the whole run is redacted */
    size_t next = 0;

    so_far.cells = (struct cell_list){0};
    FOR_EACH (cell, &report->cells) {
        if (cell->result != RESULT_PENDING)
            *LIST_ADD(&scratch, &so_far.cells) = *cell;
    }
    if (report_redacted_copy(&so_far, runs->key, &copy, &ignored) == 0) {
        attach(runs, &copy);
        for (size_t i = 0; i < report->meshes.count; i++)
            mesh_copy_rows(&report->arena, &copy.meshes.items[i], &report->meshes.items[i]);
        FOR_EACH (cell, &report->cells) {
            if (cell->result != RESULT_PENDING) {
                const struct measurement *old = copy.cells.items[next].baseline;

                /* One from a mesh was unpacked into the copy. */
                cell->baseline = old && test_has(cell->test, TEST_IS_MESH)
                                     ? arena_copy(&report->arena, old, sizeof(*old))
                                     : old;
                cell->baseline_spread = copy.cells.items[next++].baseline_spread;
            }
        }
    }
    arena_free(&copy.arena);
    arena_free(&scratch);
}

void earlier_runs_attach(struct earlier_runs *runs, struct report *report)
{
    if (runs && runs->key && !report->origin.redacted)
        attach_through_aliases(runs, report);
    else if (runs)
        attach(runs, report);
}
