#include "diagnose/next_run.h"

#include "core/base/arguments.h"
#include "core/base/hostrange.h"
#include "core/model/search.h"
#include "core/report/command.h"
#include "core/report/target.h"

struct text_list hosts_at_fault(struct arena *arena, const struct report *report)
{
    struct text_list hosts = {0};

    FOR_EACH (finding, &report->findings) {
        if (finding->result != RESULT_FAIL && !finding->waived)
            continue;
        FOR_EACH (host, &finding->hosts)
            *LIST_ADD(arena, &hosts) = *host;
    }
    return hosts;
}

static void mark_host(const struct report *report, bool *marks, const char *name)
{
    const struct host *host = report_host(report, name);

    if (host)
        marks[host - report->hosts.items] = true;
}

struct index_list good_hosts(struct arena *arena, const struct report *report,
                             const struct text_list *at_fault)
{
    bool *unfit = ARENA_ARRAY(arena, bool, report->hosts.count);
    bool *witness = ARENA_ARRAY(arena, bool, report->hosts.count);
    struct index_list good = {0};

    FOR_EACH (name, at_fault)
        mark_host(report, unfit, *name);
    FOR_EACH (cell, &report->cells) {
        if (cell_went_wrong(cell)) {
            mark_host(report, witness, cell->from->host);
            mark_host(report, witness, cell->to->host);
        }
    }
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < report->hosts.count; i++) {
            const struct host *host = &report->hosts.items[i];

            if (witness[i] == (pass == 0) && !unfit[i] && host->facts &&
                host->failure.cause == CAUSE_NONE)
                *LIST_ADD(arena, &good) = i;
        }
    }
    return good;
}

static const struct endpoint *nic_on_rail(const struct nodes *nodes, size_t host, uint8_t rail)
{
    const struct node *owner = &nodes->items[host];

    for (size_t i = owner->first_nic; i < owner->first_nic + owner->nic_count; i++) {
        if (nodes->items[i].nic->rail == rail)
            return nodes->items[i].nic;
    }
    return NULL;
}

/* Where every host is under suspicion, a third of them still tells more than none. */
static void add_good_hosts(struct next_run *next, struct report *report, const struct nodes *nodes,
                           const struct text_list *at_fault, uint8_t rail)
{
    const struct text_list *const shunned[] = {at_fault, &(struct text_list){0}};
    struct arena scratch = {0};

    FOR_EACH_IN_ARRAY (names, shunned) {
        if (next->hosts.count >= HOSTS_THAT_PLACE_BLAME)
            break;
        const struct index_list good = good_hosts(&scratch, report, *names);

        FOR_EACH (host, &good) {
            if (next->hosts.count < HOSTS_THAT_PLACE_BLAME &&
                (!rail || nic_on_rail(nodes, *host, rail)))
                text_list_add_unique(&report->arena, &next->hosts, report->hosts.items[*host].name);
        }
    }
    arena_free(&scratch);
}

/* The one name that all the hosts have for their NICs on the rail; or NULL. */
static const char *name_of_rail(const struct next_run *next, struct arena *arena,
                                const struct nodes *nodes)
{
    const struct endpoint *first = next->traffic.from;

    if (!first->device || first->rail != next->traffic.to->rail)
        return NULL;
    FOR_EACH (host, &next->hosts) {
        const struct endpoint *nic = nic_on_rail(nodes, node_of_host(nodes, *host), first->rail);

        if (!nic || !text_equal(nic->device, first->device) || nic->port != first->port)
            return NULL;
    }
    return first->port > 1 ? arena_printf(arena, "%s:%u", first->device, first->port)
                           : first->device;
}

static uint16_t workload_of(const struct next_run *next)
{
    return next->traffic.cell ? next->traffic.cell->workload : 0;
}

void next_run_settle(struct next_run *next, struct report *report, const struct nodes *nodes,
                     const struct text_list *at_fault)
{
    struct arena *arena = &report->arena;
    const struct traffic *traffic = &next->traffic;
    const uint8_t rail = traffic->from && traffic->to->rail ? traffic->from->rail : 0;
    const bool troubleshoots = text_equal(next->arguments, "-t");

    next->criteria = report_workload_criteria(report, workload_of(next));
    if (troubleshoots)
        add_good_hosts(next, report, nodes, at_fault, rail);
    if (!rail)
        return;
    /* Where the names differ, only the flags that found the rails are sure to find them again. */
    const bool finds_rails =
        next->criteria.devices.count > 0 || (troubleshoots && !next->criteria.cross_rail);
    const char *device = name_of_rail(next, arena, nodes) ?: finds_rails ? NULL : "all";

    if (device) {
        next->criteria.devices = (struct text_list){0};
        *LIST_ADD(arena, &next->criteria.devices) = device;
    }
}

/* As -H takes them. Only plain names fold into a range. */
static struct text_list host_arguments(const struct next_run *next, struct report *report)
{
    struct arena *arena = &report->arena;
    struct text_list arguments = {0};

    FOR_EACH (name, &next->hosts) {
        const struct host *host = report_host(report, *name);

        *LIST_ADD(arena, &arguments) = host && host->argument ? host->argument : *name;
    }
    if (!next->as_range || ANY_OF(argument, &arguments, !is_plain_name(*argument, "")))
        return arguments;
    return hostrange_split(arena, hostrange_fold(arena, &arguments));
}

struct text_list next_run_words(const struct next_run *next, struct report *report)
{
    struct arena *arena = &report->arena;
    const struct text_list hosts = host_arguments(next, report);
    /* A launcher among the login flags needs a host, even this one. */
    const bool only_here =
        hosts.count == 1 && text_equal(hosts.items[0], COORDINATOR_HOST) && !report->login_flags;
    struct text_list words = {0};
    struct error ignored; /* the arguments are this program's own */

    *LIST_ADD(arena, &words) = "uetdiag";
    arguments_split(arena, next->arguments, &words, &ignored);
    if (!only_here && hosts.count > 0) {
        *LIST_ADD(arena, &words) = "-H";
        FOR_EACH (host, &hosts)
            *LIST_ADD(arena, &words) = *host;
    }
    command_add_flags(arena, &words,
                      (struct run_flags){&next->criteria,
                                         &report_settings(report, workload_of(next))->spec,
                                         report->login_flags});
    /* Without the programs, -t would leave out the RU test. No report keeps their path. */
    if (report->settings.had_bin_dir && next->traffic.from &&
        next->traffic.from->fabric == FABRIC_UET && !text_list_has(&words, "--bin-dir"))
        arguments_add(arena, &words, "--bin-dir", "DIR");
    return words;
}
