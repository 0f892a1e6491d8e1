#include "core/report/report.h"

#include <assert.h>

const char *const result_names[RESULT_COUNT] = {
    [RESULT_PASS] = "PASS", [RESULT_FAIL] = "FAIL",       [RESULT_SKIP] = "SKIP",
    [RESULT_INFO] = "INFO", [RESULT_PENDING] = "PENDING",
};

const char *const mode_names[MODE_COUNT] = {
    [MODE_DIAGNOSE] = "diagnose", [MODE_MATRIX] = "matrix", [MODE_TROUBLESHOOT] = "troubleshoot",
    [MODE_JOB] = "job",           [MODE_SOAK] = "soak",     [MODE_PCAP] = "pcap",
    [MODE_LOGS] = "logs",         [MODE_FABRIC] = "fabric"};

struct host *report_add_host(struct report *report, struct host host)
{
    struct host *added = LIST_ADD(&report->arena, &report->hosts);

    *added = host;
    report_name_host(report, added, host.name);
    return added;
}

void report_name_host(struct report *report, struct host *host, const char *name)
{
    host->name = name;
    map_add(&report->arena, &report->host_indexes, name, (size_t)(host - report->hosts.items));
}

enum work_unit report_unit(const struct report *report)
{
    static const enum work_unit units[MODE_COUNT] = {
        [MODE_DIAGNOSE] = UNIT_CHECKS,    [MODE_MATRIX] = UNIT_CELLS,
        [MODE_TROUBLESHOOT] = UNIT_STEPS, [MODE_JOB] = UNIT_RANKS,
        [MODE_SOAK] = UNIT_EPISODES,      [MODE_PCAP] = UNIT_STEPS,
        [MODE_LOGS] = UNIT_STEPS,         [MODE_FABRIC] = UNIT_CABLES};

    return units[report->mode];
}

const struct host *report_host(const struct report *report, const char *name)
{
    size_t index = 0;
    const bool found = map_find(&report->host_indexes, name, &index);

    return found && index < report->hosts.count ? &report->hosts.items[index] : NULL;
}

size_t report_host_index(const struct report *report, const char *name)
{
    const struct host *host = report_host(report, name);

    assert(host);
    return (size_t)(host - report->hosts.items);
}

const struct run_settings *report_settings(const struct report *report, uint16_t workload)
{
    if (workload && workload <= report->workload_settings.count)
        return &report->workload_settings.items[workload - 1];
    return &report->settings;
}

struct cell_list report_workload_cells(const struct report *report, uint16_t workload)
{
    struct cell_list cells = {0};

    FOR_EACH (cell, &report->cells) {
        if (cell->workload == workload && cells.count++ == 0)
            cells.items = cell;
    }
    cells.capacity = cells.count;
    return cells;
}

struct criteria report_workload_criteria(struct report *report, uint16_t workload)
{
    struct criteria criteria = report->criteria;

    if (workload) {
        const struct criteria *own = &report->workloads.items[workload - 1].criteria;

        criteria_override(&report->arena, &criteria, own);
        criteria.cross_rail |= own->cross_rail;
    }
    return criteria;
}

void report_add_note(struct report *report, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    const char *note = arena_vprintf(&report->arena, format, arguments);
    va_end(arguments);
    text_list_add_unique(&report->arena, &report->notes, note);
}
