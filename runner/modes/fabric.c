/* --fabric: read the InfiniBand subnets; twice, for --interval. */
#include "core/model/facts.h"
#include "core/report/ib_fabric.h"
#include "runner/fabric/survey.h"
#include "runner/hosts/fleet.h"

void mode_fabric(struct run *run)
{
    fleet_refresh_facts(run->fleet, (struct collect_request){.scope = COLLECT_PLAN});
    fabric_survey(run, false);
    if (run->options->interval_ms && run->report->fabric->now.subnets.count > 0) {
        wait_out_interval(run, run->options->interval_ms);
        fabric_survey(run, false);
    }
}

/* The first reading tells which errors the traffic brought. */
void observe_with_fabric(struct run *run)
{
    fleet_refresh_facts(run->fleet, (struct collect_request){.scope = COLLECT_PLAN});
    fabric_survey(run, false);
    run->options->mode->observe(run);
    fabric_survey(run, true);
}
