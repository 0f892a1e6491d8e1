/* -p: measure every pair. */
#include "core/model/facts.h"
#include "runner/hosts/fleet.h"
#include "runner/measure/engine.h"
#include "runner/measure/measure.h"
#include "runner/measure/workloads.h"
#include "runner/modes/recheck.h"

/* TCP between hosts with no RDMA device is beyond what the checks look at. */
static bool any_cell_failed(const struct report *report)
{
    FOR_EACH (cell, &report->cells) {
        if (cell->result == RESULT_FAIL &&
            (cell_is_rdma(cell) || cell->from->device || cell->to->device))
            return true;
    }
    return false;
}

static void note_settings(struct report *report, const struct options *options)
{
    const struct test_spec *spec = &options->spec;
    const char *name = options->workload.name;
    const struct {
        bool applies;
        const char *note;
    } settings[] = {
        {spec->bidirectional,
         "Bandwidth is the sum of both directions, so it can reach twice the link's rate."},
        {spec->verify, "Every byte was verified, which lowers the figures."},
        {spec->events, "Completions were awaited as events, which adds to latency."},
        {spec->post == POST_WR, "Requests were posted with the ibv_wr_* calls."},
    };

    FOR_EACH_IN_ARRAY (setting, settings) {
        if (setting->applies)
            report_add_note(report, "%s%s%s", name ?: "", name ? ": " : "", setting->note);
    }
}

/* A failed cell often has a cause that the checks can see, such as a port that is down. */
static void look_for_causes(struct run *run)
{
    struct report *report = run->report;

    report->progress = (struct progress){0};
    const struct facts **after =
        fleet_collect(run->fleet, (struct collect_request){.scope = COLLECT_ALL});
    recheck_disturbed_hosts(run, after, true);
    if (criteria_has_checks(&run->options->criteria))
        return;
    for (size_t i = 0; i < report->hosts.count; i++)
        report->hosts.items[i].facts = after[i] ?: report->hosts.items[i].facts;
    report->criteria.basic_set = report->criteria.failures_only = !report->interrupted;
}

void mode_matrix(struct run *run)
{
    struct report *report = run->report;

    if (criteria_has_checks(&run->options->criteria))
        mode_diagnose(run);
    else
        fleet_refresh_facts(run->fleet, (struct collect_request){.scope = COLLECT_PLAN});
    engine_choose_tests(run);
    measure_adopt_traffic_class(report);
    if (!run->options->scenario)
        note_settings(report, run->options);
    for (size_t i = 0; run->options->scenario && i < run->options->workloads.count; i++)
        note_settings(report, &run->options->workloads.items[i]);
    workloads_measure(run);
    if (any_cell_failed(report) && !report->interrupted)
        look_for_causes(run);
}
