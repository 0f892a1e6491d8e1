/* -d: read every host. */
#include "core/base/clock.h"
#include "core/base/hostrange.h"
#include "core/model/facts.h"
#include "runner/hosts/fleet.h"
#include "runner/loop.h"
#include "runner/run.h"

void wait_out_interval(struct run *run, uint32_t interval_ms)
{
    const uint64_t end_ms = clock_now_ms() + interval_ms;

    for (uint64_t now_ms; (now_ms = clock_now_ms()) < end_ms && !run->report->interrupted;) {
        run->report->progress = (struct progress){
            "watching the counters", interval_ms - (end_ms - now_ms), interval_ms, end_ms - now_ms};
        loop_turn(run->loop, end_ms);
    }
    run->report->progress = (struct progress){0};
}

void read_hosts_again(struct run *run, struct collect_request request, uint32_t interval_ms)
{
    wait_out_interval(run, interval_ms);
    const struct facts **later = fleet_collect(run->fleet, request);
    FOR_EACH (host, &run->report->hosts) {
        const struct facts *facts = later[host - run->report->hosts.items];
        if (facts) {
            host->earlier = host->facts;
            host->facts = facts;
        }
    }
}

/* Most hosts lack the default directory, but one that was named was meant to be there. */
static void warn_of_missing_checks(struct run *run)
{
    struct arena *arena = &run->report->arena;
    struct text_list lacking = {0};

    FOR_EACH (host, &run->report->hosts) {
        if (host->facts && host->facts->site_checks.presence == FACT_NOT_THERE)
            *LIST_ADD(arena, &lacking) = host->name;
    }
    if (lacking.count && !text_equal(run->options->checks_dir, DEFAULT_CHECKS_DIR))
        run_warn(run, "No site check ran on %s: there is no %s.", hostrange_fold(arena, &lacking),
                 run->options->checks_dir);
}

void mode_diagnose(struct run *run)
{
    const struct criteria *criteria = &run->report->criteria;
    const struct collect_request request = {
        .labels = run->options->inventory,
        .run_dtest =
            criteria->hpc_set || (criteria->hpc && text_list_has(&criteria->checks, "dapl2"))};

    fleet_refresh_facts(run->fleet, request);
    warn_of_missing_checks(run);
    if (run->options->interval_ms)
        read_hosts_again(run, request, run->options->interval_ms);
}
