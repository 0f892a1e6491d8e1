/* -p: measure every pair. */
#include "core/facts.h"
#include "perf/plan/plan.h"
#include "runner/engine.h"
#include "runner/fleet.h"
#include "runner/measure.h"

static size_t hosts_with_facts(const struct report *report)
{
    size_t count = 0;

    FOR_EACH (host, &report->hosts)
        count += host->facts != NULL;
    return count;
}

/* TCP between hosts with no RDMA device is beyond what the checks look at. */
static bool any_cell_failed(const struct report *report)
{
    FOR_EACH (cell, &report->cells) {
        if (cell->result == RESULT_FAIL &&
            (test_infos[cell->test].verb != VERB_TCP || cell->from->device || cell->to->device))
            return true;
    }
    return false;
}

static void note_settings(struct report *report, const struct test_spec *spec)
{
    const struct {
        bool applies;
        const char *note;
    } settings[] = {
        {spec->bidirectional,
         "Bandwidth is the sum of both directions, so it can reach twice the link's rate."},
        {text_list_has(&report->criteria.devices, "all"),
         "One port of each host was measured; name another with --device."},
        {spec->verify, "Every byte was verified, which lowers the figures."},
        {spec->events, "Completions were awaited as events, which adds to latency."},
        {spec->post == POST_WR, "Requests were posted with the ibv_wr_* calls."},
    };

    FOR_EACH_IN_ARRAY (setting, settings) {
        if (setting->applies)
            *LIST_ADD(&report->arena, &report->notes) = setting->note;
    }
}

static void measure_all(struct run *run)
{
    struct report *report = run->report;
    struct planner *planner = planner_new(report);
    const struct spec_list tables = measure_tables(run);
    const size_t hosts = hosts_with_facts(report);

    report->progress =
        (struct progress){.total = tables.count * hosts * hosts * run->options->repeat};
    FOR_EACH (spec, &tables) {
        if (report->interrupted)
            return;
        report->progress.activity = test_names[spec->test];
        measure_cells(run, plan_table(planner, spec->test, spec->size_bytes), spec);
    }
    measure_suspects(run, NULL);
}

void mode_matrix(struct run *run)
{
    struct report *report = run->report;

    if (run->options->diagnose)
        mode_diagnose(run);
    else
        fleet_refresh_facts(run->fleet, (struct collect_request){.scope = COLLECT_PLAN});
    engine_choose_tests(run);
    measure_adopt_traffic_class(report);
    note_settings(report, &run->options->spec);
    measure_all(run);
    /* A failed cell often has a cause that the checks can see, such as a port that is down. */
    if (!run->options->diagnose && any_cell_failed(report) && !report->interrupted) {
        report->progress = (struct progress){0};
        fleet_refresh_facts(run->fleet, (struct collect_request){.scope = COLLECT_ALL});
        report->criteria.basic_set = report->criteria.failures_only = !report->interrupted;
    }
}
