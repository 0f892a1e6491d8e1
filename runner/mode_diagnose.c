/* -d: read every host. */
#include "core/clock.h"
#include "core/facts.h"
#include "runner/fleet.h"
#include "runner/loop.h"
#include "runner/run.h"

static void wait_out_interval(struct run *run)
{
    const uint32_t interval_ms = run->options->interval_ms;
    const uint64_t end_ms = clock_now_ms() + interval_ms;

    for (uint64_t now_ms; (now_ms = clock_now_ms()) < end_ms && !run->report->interrupted;) {
        run->report->progress = (struct progress){
            "watching the counters", interval_ms - (end_ms - now_ms), interval_ms, end_ms - now_ms};
        loop_turn(run->loop, end_ms);
    }
    run->report->progress = (struct progress){0};
}

void mode_diagnose(struct run *run)
{
    const struct criteria *criteria = &run->report->criteria;
    const struct collect_request request = {
        .run_dtest =
            criteria->hpc_set || (criteria->hpc && text_list_has(&criteria->checks, "dapl2"))};

    fleet_refresh_facts(run->fleet, request);
    if (!run->options->interval_ms)
        return;
    wait_out_interval(run);
    const struct facts **later = fleet_collect(run->fleet, request);
    FOR_EACH (host, &run->report->hosts) {
        const struct facts *facts = later[host - run->report->hosts.items];
        if (facts) {
            host->earlier = host->facts;
            host->facts = facts;
        }
    }
}
