#include "ui/wording.h"

#include "core/base/clock.h"
#include "core/base/hostrange.h"
#include "core/base/units.h"
#include "core/report/retest.h"
#include "core/report/soak.h"
#include "ui/groups.h"
#include "ui/layout/fabric.h"

#include <math.h>
#include <string.h>

#define VERDICT_MAX_HOST_COLUMNS 30

const char *word_figure_or_dash(struct page *page, double figure)
{
    return figure > 0 ? units_figure(&page->arena, figure) : "-";
}

const char *word_share(struct page *page, uint64_t part, uint64_t whole)
{
    const double percent = 100 * (double)part / (double)whole;

    if (part > 0 && percent < 0.001)
        return "<0.001%";
    return page_format(page, percent < 10 ? "%.2g%%" : "%.0f%%", percent);
}

const char *word_percent(struct page *page, double percent)
{
    return page_format(page, "%+.*f%%", fabs(percent) < 9.95 ? 1 : 0, percent);
}

const char *word_range(struct page *page, struct text_list names)
{
    if (names.count == 1)
        return names.items[0];
    const struct text_list parts =
        hostrange_split(&page->arena, hostrange_fold(&page->arena, &names));
    return text_list_join(&page->arena, &parts, ", ");
}

const char *word_origin(struct page *page, const struct report *report)
{
    const struct origin *origin = &report->origin;
    const time_t seconds = (time_t)(origin->started_unix_ms / MS_PER_S);
    char started[sizeof("-2147483648-12-31 23:59:59 UTC, ")] = "";
    struct tm parts;

    if (!origin->version)
        return NULL;
    if (seconds && gmtime_r(&seconds, &parts))
        (void)strftime(started, sizeof(started), "%F %T UTC, ", &parts);
    return page_format(
        page, "%suetdiag %s%s%s", started, origin->version, origin->redacted ? ", redacted" : "",
        text_equal(origin->version, UETDIAG_VERSION) ? "" : "; judged again by " UETDIAG_VERSION);
}

const char *word_subjects(struct page *page, const struct text_list *subjects)
{
    struct groups by_port = {0};
    struct text_list parts = {0};

    FOR_EACH (subject, subjects) {
        const size_t length = strcspn(*subject, "/");

        groups_add(&page->arena, &by_port, *subject + length, NULL,
                   arena_strndup(&page->arena, *subject, length));
    }
    FOR_EACH (port, &by_port) {
        const char *devices = word_range(page, port->names);

        if (!*port->key) {
            text_list_add(&page->arena, &parts, "%s", devices);
            continue;
        }
        const struct text_list ranges = hostrange_split(&page->arena, devices);
        FOR_EACH (range, &ranges)
            text_list_add(&page->arena, &parts, "%s%s", *range, port->key);
    }
    return text_list_join(&page->arena, &parts, ", ");
}

struct text_list host_names(struct arena *arena, const struct report *report)
{
    struct text_list names = {0};

    FOR_EACH (host, &report->hosts)
        *LIST_ADD(arena, &names) = host->name;
    return names;
}

const char *word_results(struct page *page, const size_t counts[RESULT_COUNT])
{
    static const struct {
        enum result result;
        const char *word;
    } words[] = {
        {RESULT_FAIL, "failed"},  {RESULT_PASS, "passed"},     {RESULT_INFO, "info"},
        {RESULT_SKIP, "skipped"}, {RESULT_PENDING, "not run"},
    };
    struct text_list parts = {0};

    FOR_EACH_IN_ARRAY (item, words) {
        if (counts[item->result] > 0)
            text_list_add(&page->arena, &parts, "%zu %s", counts[item->result], item->word);
    }
    return text_list_join(&page->arena, &parts, ", ");
}

static const char *title_of(struct page *page, const struct finding *finding, bool brief)
{
    const char *cause = finding->cause == CAUSE_NONE || finding->cause == CAUSE_UNKNOWN
                            ? "unknown cause"
                            : cause_names[finding->cause];
    const struct text_list *ends = finding->sides.count ? &finding->sides : &finding->hosts;
    const bool two_ends =
        !finding->placed && ends->count == 2 && !cause_may_be_the_runs(finding->cause);

    const struct detail *part =
        LIST_FIND(&finding->details, key, "link") ?: LIST_FIND(&finding->details, key, "switch");

    /* In full, its summary follows, and says where. */
    if (finding->hosts.count == 0)
        return brief && part && finding->placed ? page_format(page, "%s at %s", cause, part->text)
                                                : cause;
    const char *where =
        two_ends ? text_list_join(&page->arena, ends, ", ") : word_range(page, finding->hosts);

    if (brief && strlen(where) > VERDICT_MAX_HOST_COLUMNS)
        where = units_count(&page->arena, finding->hosts.count, "host");
    if (finding->placed || finding->hosts.count == 1 || cause_may_be_the_runs(finding->cause))
        return page_format(page, "%s on %s", cause, where);
    return page_format(page, "%s on %s or the path%s between", cause, where, two_ends ? "" : "s");
}

const char *finding_title(struct page *page, const struct finding *finding)
{
    return title_of(page, finding, false);
}

struct text_list blamed_hosts(struct arena *arena, const struct report *report, bool suspected)
{
    struct text_list hosts = {0};

    FOR_EACH (finding, &report->findings) {
        if (finding->result != RESULT_FAIL || !(finding->placed || suspected))
            continue;
        FOR_EACH (host, &finding->hosts)
            *LIST_ADD(arena, &hosts) = *host;
    }
    return hosts;
}

/* A finding that is waived now passes, although it is still there. */
static const char *describe_repair(struct page *page, const struct report *report)
{
    const size_t fixed = retest_count(report, RETEST_FIXED);

    if (fixed == 1 && report->retest.count == 1)
        return page_format(page, "%s is fixed",
                           title_of(page, &report->retest.items->finding, true));
    return page_format(page, "%zu of %s fixed", fixed,
                       units_count(&page->arena, report->retest.count, "finding"));
}

static const char *count_ranks(struct page *page, const struct report *report)
{
    const char *last_host = NULL;
    size_t ranks = 0;
    size_t hosts = 0;

    FOR_EACH (process, &report->processes) {
        if (process->role != PROCESS_RANK)
            continue;
        ranks++;
        hosts += !text_equal(process->host, last_host);
        last_host = process->host;
    }
    return ranks ? page_format(page, "%s on %s", units_count(&page->arena, ranks, "rank"),
                               units_count(&page->arena, hosts, "host"))
                 : NULL;
}

static const char *count_work(struct page *page, const struct report *report)
{
    static const char *const units[UNIT_COUNT] = {
        [UNIT_CHECKS] = "checks", [UNIT_CELLS] = "cells", [UNIT_STEPS] = "steps"};
    size_t counts[UNIT_COUNT][RESULT_COUNT] = {0};

    if (report_unit(report) == UNIT_EPISODES)
        return report->soak && report->soak->probes ? soak_counts(&page->arena, report->soak)
                                                    : NULL;
    if (report_unit(report) == UNIT_CABLES && report->fabric) {
        const struct ib_subnet_list *subnets = &report->fabric->now.subnets;

        return subnets->count ? census_text(page, ib_census_of(subnets->items, subnets->count))
                              : NULL;
    }
    if (report_unit(report) == UNIT_RANKS)
        return count_ranks(page, report);
    FOR_EACH (row, &report->checks)
        counts[UNIT_CHECKS][row->result]++;
    FOR_EACH (cell, &report->cells)
        counts[UNIT_CELLS][cell->result]++;
    FOR_EACH (mesh, &report->meshes) {
        const struct mesh_totals *totals = &mesh->totals;

        counts[UNIT_CELLS][RESULT_PASS] += totals->passed;
        counts[UNIT_CELLS][RESULT_FAIL] += totals->failed;
        counts[UNIT_CELLS][RESULT_SKIP] += totals->skipped;
        counts[UNIT_CELLS][RESULT_INFO] +=
            totals->cells - totals->passed - totals->failed - totals->skipped;
    }
    FOR_EACH (rung, &report->rungs)
        counts[UNIT_STEPS][rung->result]++;
    const char *results = word_results(page, counts[report_unit(report)]);
    return *results ? page_format(page, "%s: %s", units[report_unit(report)], results) : NULL;
}

struct verdict verdict_of(struct page *page, const struct report *report)
{
    const enum result result = report->verdict;
    struct verdict verdict = {
        .word = report->interrupted ? "INTERRUPTED" : result_names[result],
        .style = report->interrupted ? STYLE_NOTICE : result_styles[result],
        .counts = count_work(page, report),
    };
    size_t faults = 0;

    FOR_EACH (finding, &report->findings) {
        if (finding->result == RESULT_FAIL && faults++ == 0)
            verdict.first_fault = finding;
    }
    if (faults > 1)
        verdict.headline =
            page_format(page, "%s, and %s", title_of(page, verdict.first_fault, true),
                        units_count(&page->arena, faults - 1, "more fault"));
    else if (faults == 1)
        verdict.headline = title_of(page, verdict.first_fault, true);
    else if (report->unjudged)
        verdict.headline = report->unjudged;
    else if (result == RESULT_PASS && report->retest.count > 0)
        verdict.headline = describe_repair(page, report);
    else if (result != RESULT_FAIL)
        verdict.headline = report->interrupted ? "no fault found so far" : "no fault found";
    if (result != RESULT_FAIL && report->untested.count > 0)
        verdict.untested = page_format(page, "Not tested: %s.",
                                       text_list_join(&page->arena, &report->untested, "; "));
    return verdict;
}

const char *verdict_sentence(struct page *page, const char *headline, const char *detail)
{
    return page_format(page, "%s%s%s", headline ?: "", headline && detail ? "; " : "",
                       detail ?: "");
}
