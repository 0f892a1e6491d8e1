/* What the user asked to be judged, and nothing judged: a key of --expect, or --baseline. */
#include "checks/registry.h"
#include "core/base/hostrange.h"
#include "core/base/units.h"
#include "core/model/facts.h"
#include "diagnose/diagnose.h"

static const struct key_info {
    const char *check; /* that judges it; NULL where cells do */
    const char *flag;  /* that runs it */
    const char *lack;  /* why it judged nothing, though it ran */
} key_infos[EXPECT_KEY_COUNT] = {
    [EXPECT_PORTS] = {"port-active", "-d", "the ports could not be counted"},
    [EXPECT_RATE] = {"link-rate", "-d", "no active fabric port has a real rate"},
    [EXPECT_LATENCY] = {NULL, "-p", "no latency could be measured"},
    [EXPECT_BANDWIDTH] = {NULL, "-P write_bw", "no bandwidth could be measured"},
    [EXPECT_MTU] = {"netdev-config", "-d", "no fabric port's MTU is known"},
    [EXPECT_FIRMWARE] = {"firmware", "-d", "no fabric port's firmware is known"},
};

static bool is_expected(const struct expectations *expect, enum expectation_key key)
{
    const bool given[EXPECT_KEY_COUNT] = {
        [EXPECT_PORTS] = expect->ports > 0,        [EXPECT_RATE] = expect->rate_gbps > 0,
        [EXPECT_LATENCY] = expect->latency_us > 0, [EXPECT_BANDWIDTH] = expect->bandwidth_gbps > 0,
        [EXPECT_MTU] = expect->mtu_bytes > 0,      [EXPECT_FIRMWARE] = expect->firmware != NULL};

    return given[key];
}

static bool runs_checks(const struct report *report)
{
    return criteria_has_checks(&report->criteria) && !report->criteria.failures_only;
}

static bool was_tried(const struct report *report, enum expectation_key key)
{
    if (key_infos[key].check)
        return runs_checks(report) &&
               check_is_wanted(check_by_name(key_infos[key].check), &report->criteria);
    return report_unit(report) == UNIT_STEPS ||
           (key == EXPECT_LATENCY && report->meshes.count > 0) ||
           ANY_OF(cell, &report->cells, test_is_bandwidth(cell->test) == (key == EXPECT_BANDWIDTH));
}

/*
 * One file says what a site's hosts should have, for runs of every kind. So a key from there is
 * asked only of a run that tries it, and not of a host without RDMA that a waiver lets pass.
 */
static bool is_asked(const struct report *report, enum expectation_key key)
{
    return text_list_has(&report->criteria.typed_expectations, expectation_names[key]) ||
           (was_tried(report, key) &&
            ANY_OF(host, &report->hosts, host->facts && host->facts->devices.value.count > 0));
}

static const char *idle_expectation(struct report *report)
{
    const char *first = NULL;

    for (enum expectation_key key = 0; key < EXPECT_KEY_COUNT; key++) {
        if (!is_expected(&report->criteria.expect, key) || report->judged_expectations[key])
            continue;
        const char *why = was_tried(report, key)
                              ? key_infos[key].lack
                              : arena_printf(&report->arena, "it takes %s", key_infos[key].flag);

        text_list_add(&report->arena, &report->untested, "--expect %s (%s)", expectation_names[key],
                      why);
        if (!first && is_asked(report, key))
            first = arena_printf(&report->arena, "--expect %s was not judged: %s",
                                 expectation_names[key], why);
    }
    return first;
}

/* What of this run has no earlier self. */
struct unmatched {
    struct text_list hosts;
    size_t cells;
    size_t concurrent_cells; /* among them */
    bool any_cell_matched;
    bool any_host_matched;
};

static struct unmatched unmatched_in(const struct diagnosis *diagnosis)
{
    const struct report *report = diagnosis->report;
    bool *has_cell = ARENA_ARRAY(diagnosis->scratch, bool, diagnosis->nodes.count);
    struct unmatched unmatched = {0};

    FOR_EACH (cell, &report->cells) {
        if (cell->baseline) {
            has_cell[node_of_host(&diagnosis->nodes, cell->from->host)] = true;
            has_cell[node_of_host(&diagnosis->nodes, cell->to->host)] = true;
        }
        if (!cell_measured(cell) || cell_follows_mesh(cell))
            continue;
        unmatched.any_cell_matched |= cell->baseline != NULL;
        unmatched.cells += !cell->baseline;
        unmatched.concurrent_cells += cell->concurrent;
    }
    FOR_EACH (mesh, &report->meshes) {
        unmatched.any_cell_matched |= mesh->totals.compared > 0;
        if (report_unit(report) == UNIT_CELLS)
            unmatched.cells += mesh->totals.measured - mesh->totals.compared;
    }
    FOR_EACH (host, &report->hosts) {
        unmatched.any_host_matched |= host->facts && host->earlier;
        if (host->facts && !host->earlier && !has_cell[host - report->hosts.items])
            *LIST_ADD(diagnosis->scratch, &unmatched.hosts) = host->name;
    }
    return unmatched;
}

static const char *why_unmatched(struct report *report, const struct unmatched *unmatched)
{
    if (report->unlike_flags)
        return arena_printf(&report->arena, "the baseline was measured with a different %s",
                            report->unlike_flags);
    if (unmatched->cells > 0 && unmatched->cells == unmatched->concurrent_cells)
        return "flows that run at once differ from run to run";
    if (unmatched->cells == 0 || unmatched->hosts.count == report->hosts.count)
        return "the baseline is of other hosts";
    return "the baseline has no figure for the same test, size and ports";
}

static const char *idle_baseline(const struct diagnosis *diagnosis)
{
    struct report *report = diagnosis->report;
    struct arena *arena = &report->arena;

    /* A fabric is compared by its own reader. */
    if (!report->settings.had_baseline || report->mode == MODE_FABRIC)
        return NULL;
    const struct unmatched unmatched = unmatched_in(diagnosis);

    if (unmatched.hosts.count > 0)
        text_list_add(arena, &report->untested, "changes on %s (not in the baseline)",
                      hostrange_fold(arena, &unmatched.hosts));
    if (unmatched.cells > 0)
        text_list_add(arena, &report->untested, "changes in %s (%s)",
                      units_count(arena, unmatched.cells, "cell"),
                      why_unmatched(report, &unmatched));
    /* A history has to start somewhere. */
    if (report->settings.had_history || unmatched.any_cell_matched ||
        (unmatched.any_host_matched && runs_checks(report)))
        return NULL;
    return arena_printf(arena, "nothing was compared: %s", why_unmatched(report, &unmatched));
}

static const char *sum_up_unanswered(struct diagnosis *diagnosis, void *state)
{
    struct report *report = diagnosis->report;
    const char *expectation = idle_expectation(report);
    const char *baseline = idle_baseline(diagnosis);
    /* A matrix with no figure at all has a graver reason, and its own exit code. */
    const bool ran = report_unit(report) != UNIT_CELLS ||
                     ANY_OF(cell, &report->cells, cell_measured(cell)) ||
                     ANY_OF(mesh, &report->meshes, mesh->totals.measured > 0);

    (void)state;
    report->unanswered = ran && (expectation || baseline);
    return expectation ?: baseline;
}

const struct reader unanswered_reader = {.sum_up = sum_up_unanswered};
