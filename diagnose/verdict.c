#include "diagnose/verdict.h"

#include "core/base/hostrange.h"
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

void verdict_list_gaps(const struct diagnosis *diagnosis)
{
    struct report *report = diagnosis->report;
    const bool has_traffic = report->cells.count > 0 || report->meshes.count > 0 ||
                             report->captures || report->observations || report->soak;

    if (!has_traffic)
        *LIST_ADD(&report->arena, &report->untested) = "traffic (-t tests it)";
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
