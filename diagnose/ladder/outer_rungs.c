/* The rungs that others judge: the checks below the trials, and the speeds above them. */
#include "core/base/hostrange.h"
#include "core/model/search.h"
#include "diagnose/ladder/climb.h"

#include <math.h>

#define BETWEEN_HOSTS_CHECK "consistency"

static struct rung checks_rung(struct arena *arena, const struct report *report, bool between_hosts)
{
    struct rung rung = {.name = between_hosts ? "differences" : "hosts", .result = RESULT_PASS};
    const struct check_row *first = NULL;
    struct text_list hosts = {0}; /* that have the first failure */
    size_t others = 0;
    size_t passes = 0;

    FOR_EACH (row, &report->checks) {
        if (text_equal(row->check, BETWEEN_HOSTS_CHECK) != between_hosts)
            continue;
        passes += row->result == RESULT_PASS;
        if (row->result != RESULT_FAIL)
            continue;
        first = first ?: row;
        if (text_equal(row->summary, first->summary))
            *LIST_ADD(arena, &hosts) = row->host;
        else
            others++;
    }
    if (first) {
        rung.result = RESULT_FAIL;
        rung.summary =
            arena_printf(arena, "%s: %s%s", hostrange_fold(arena, &hosts), first->summary,
                         others ? arena_printf(arena, "; %s failed too",
                                               units_count(arena, others, "other check"))
                                : "");
    } else {
        rung.summary = between_hosts
                           ? "the hosts differ in nothing that would stop traffic"
                           : arena_printf(arena, "%zu checks passed, none failed", passes);
    }
    return rung;
}

void add_host_rungs(struct arena *arena, const struct report *report, struct rung_list *rungs)
{
    *LIST_ADD(arena, rungs) = checks_rung(arena, report, false);
    if (report->hosts.count > 1)
        *LIST_ADD(arena, rungs) = checks_rung(arena, report, true);
}

static bool is_about(const struct finding *finding, bool bandwidth)
{
    if (bandwidth)
        return finding->cause == CAUSE_LOW_BANDWIDTH;
    return finding->cause >= CAUSE_SLOW_HOST && finding->cause <= CAUSE_SLOW_GROUP;
}

static struct rung speed_rung(struct arena *arena, const struct report *report, bool bandwidth)
{
    struct rung rung = {bandwidth ? "bandwidth" : "latency", RESULT_SKIP, "no pair got this far"};
    double low = INFINITY;
    double high = 0;
    bool failure = false;
    bool uneven = false;

    FOR_EACH (cell, &report->cells) {
        if (test_is_bandwidth(cell->test) != bandwidth || test_has(cell->test, TEST_NEEDS_RU))
            continue;
        failure |= cell->result == RESULT_FAIL;
        uneven |= cell->outlier;
        if (cell->error)
            rung.summary = cell->error->message;
        if (!cell_measured(cell))
            continue;
        const double figure =
            bandwidth ? cell->measurement.bandwidth_gbps : cell->measurement.latency_us.p50;

        low = fmin(low, figure);
        high = fmax(high, figure);
    }
    if (low <= high) {
        rung.result = uneven ? RESULT_INFO : RESULT_PASS;
        rung.summary = arena_printf(arena, "%s%s%s", low < high ? units_figure(arena, low) : "",
                                    low < high ? " to " : "",
                                    units_quantity(arena, high, bandwidth ? "Gb/s" : "us"));
        if (!bandwidth)
            rung.summary =
                arena_printf(arena, "median latency %s (the table shows means)", rung.summary);
    }
    FOR_EACH (finding, &report->findings)
        failure |= finding->result == RESULT_FAIL && is_about(finding, bandwidth);
    if (failure)
        rung.result = RESULT_FAIL;
    return rung;
}

void add_speed_rungs(struct arena *arena, const struct report *report, struct rung_list *rungs)
{
    *LIST_ADD(arena, rungs) = speed_rung(arena, report, false);
    *LIST_ADD(arena, rungs) = speed_rung(arena, report, true);
}

void add_ru_rung(struct arena *arena, const struct report *report, struct rung_list *rungs)
{
    struct rung rung = {"ru test", RESULT_PENDING, "the hosts' own ping-pong passes"};

    FOR_EACH (cell, &report->cells) {
        if (!test_has(cell->test, TEST_NEEDS_RU) || rung.result == RESULT_FAIL ||
            (!cell->error && rung.result != RESULT_PENDING))
            continue;
        rung.result = cell->result;
        if (cell->error)
            rung.summary = arena_printf(
                arena, "the hosts' own ping-pong fails from %s to %s%s", cell->from->host,
                cell->to->host,
                cell->error->stage < STAGE_RUN || ANY_OF(log, &cell->error->logs, log->packets)
                    ? ""
                    : "; its packets were not watched, which takes CAP_NET_RAW (--sudo)");
    }
    if (rung.result != RESULT_PENDING)
        *LIST_ADD(arena, rungs) = rung;
}
