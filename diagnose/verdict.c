#include "diagnose/verdict.h"

#include "core/base/hostrange.h"
#include "core/model/facts.h"
#include "core/model/search.h"
#include "diagnose/idle_ports.h"

static void list_unread_hosts(struct report *report)
{
    struct text_list names = {0};

    FOR_EACH (host, &report->hosts) {
        if (host->failure.cause != CAUSE_NONE)
            *LIST_ADD(&report->arena, &names) = host->name;
    }
    if (names.count > 0)
        text_list_add(&report->arena, &report->untested, "%s (not reached)",
                      hostrange_fold(&report->arena, &names));
}

/* Traffic takes one Slingshot NIC of a host at most, and none where it took a verbs port. */
static bool leaves_slingshot_nics(const struct host *host)
{
    const struct facts *facts = host->facts;

    return facts && facts->settings.slingshot.count > (facts->devices.value.count == 0);
}

void verdict_list_gaps(const struct diagnosis *diagnosis)
{
    struct report *report = diagnosis->report;
    const bool has_traffic = report->cells.count > 0 || report->meshes.count > 0 ||
                             report->captures || report->observations || report->soak;

    if (!has_traffic)
        *LIST_ADD(&report->arena, &report->untested) = "traffic (-t tests it)";
    if (has_traffic && ANY_OF(host, &report->hosts, leaves_slingshot_nics(host)))
        *LIST_ADD(&report->arena, &report->untested) =
            "any Slingshot NIC not named above (--engine libfabric --device NAME tests it)";
    list_unread_hosts(report);
    list_idle_ports(diagnosis, has_traffic);
}

void verdict_give(struct report *report, const char *unjudged)
{
    bool failed = false;

    FOR_EACH (row, &report->checks)
        failed |= row->result == RESULT_FAIL;
    FOR_EACH (rung, &report->rungs)
        failed |= rung->result == RESULT_FAIL;
    FOR_EACH (cell, &report->cells)
        failed |= cell->result == RESULT_FAIL;
    FOR_EACH (finding, &report->findings)
        failed |= finding->result == RESULT_FAIL;
    report->unjudged = unjudged;
    if (failed)
        report->verdict = RESULT_FAIL;
    else
        report->verdict = unjudged || report->interrupted ? RESULT_SKIP : RESULT_PASS;
}
