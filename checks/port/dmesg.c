/* Recent kernel lines about RDMA devices. Old ones expire, so a repaired host comes back clean. */
#include "checks/changes.h"
#include "checks/check.h"
#include "core/base/map.h"
#include "core/base/units.h"

#define FAULT_LIFETIME_S (24 * 3600)
#define FLAP_WINDOW_S 3600
#define FLAPS_TO_FAIL 3
#define MOST_LINES_SHOWN 4

/* An adapter's link falls with each setting that it is given: at boot, and then by a cluster's
 * agents. */
#define MINUTE_US INT64_C(60000000)
#define BOOT_US (5 * MINUTE_US)
#define BRING_UP_US (30 * MINUTE_US)
#define FLAPS_TO_FAIL_IN_BRING_UP 5

enum verdict {
    FAULT,
    FLAP,
    NOTABLE,
    NOTE,
    EXPIRED_FAULT,
    IGNORED,
};

struct event_pointers LIST_OF(const struct log_event *);

static bool is_on_hardware(const struct check_context *context, const struct log_event *event)
{
    const struct rdma_device *device = facts_device(context->facts, event->device);

    return !device || !device_is_software(device);
}

/* Whether the line is about the cable of a port that no job uses. */
static bool is_idle_cable(const struct check_context *context, const struct log_event *event)
{
    return event->device && event->rule->remedy && event->rule->remedy->of_cable &&
           !ANY_OF(view, context->ports,
                   text_equal(view->device->name, event->device) &&
                       (!event->port || event->port == view->port->number) &&
                       port_link_matters(view));
}

static enum verdict verdict_on(const struct check_context *context, const struct log_event *event)
{
    /* A module that was refused at boot is missing for as long as it is not loaded. */
    if (event->age_s > FAULT_LIFETIME_S && !facts_module_unloaded(context->facts, event->module))
        return event->level == LOG_FAULT ? EXPIRED_FAULT : IGNORED;
    if (event->level == LOG_FAULT)
        return is_idle_cable(context, event) ? NOTE : FAULT;
    if (event->level != LOG_LINK_DOWN)
        return event->level == LOG_NOTABLE ? NOTABLE : NOTE;
    /* Without a time, a fall cannot be told from the boot. */
    if (event->line->uptime_us < (is_on_hardware(context, event) ? BOOT_US : 0) ||
        event->age_s > FLAP_WINDOW_S)
        return IGNORED;
    return is_idle_cable(context, event) ? NOTE : FLAP;
}

static const char *age_text(struct arena *arena, const struct log_event *event)
{
    if (event->age_s < 0)
        return "at an unknown time";
    return arena_printf(arena, "%s ago", units_duration(arena, (double)event->age_s));
}

static void add_lines(const struct check_context *context, const struct event_pointers *events)
{
    const size_t hidden = events->count > MOST_LINES_SHOWN ? events->count - MOST_LINES_SHOWN : 0;

    /* The first line is often the cause, and the last ones tell the present state. */
    for (size_t i = 0; i < events->count; i += i ? 1 : hidden + 1) {
        const struct log_event *event = events->items[i];

        row_evidence(context, "%s: %s", age_text(context->arena, event), event->line->text);
        if (i == 0 && hidden)
            row_evidence(context, "(%zu more lines)", hidden);
    }
}

static void add_fix(const struct check_context *context, const struct log_event *event)
{
    const struct fix fix = log_event_fix(context->arena, event, context->host->name);

    fix_append(context->arena, &last_row(context)->fix, &fix, context->host->name);
}

/* The first line is often the cause of the others, so its fix is the one to follow. */
static void report_faults(const struct check_context *context, const char *device,
                          const struct event_pointers *faults)
{
    const struct log_event *first = faults->items[0];

    row_fail(context, CAUSE_KERNEL_FAULT, device, "%s, %s", first->rule->meaning,
             age_text(context->arena, first));
    add_lines(context, faults);
    add_fix(context, first);
}

static void report_note(const struct check_context *context, const char *subject, const char *lead,
                        const struct event_pointers *events)
{
    const struct log_event *last = events->items[events->count - 1];

    row_info(context, subject, "%s%s, %s", lead, last->rule->meaning,
             age_text(context->arena, last));
    add_lines(context, events);
}

/*
 * One fall may be told by the driver, the RDMA core and a bond, and one switch's restart by each of
 * a bond's members. So the falls of a link are the repeats of one line.
 */
static struct event_pointers commonest_line(struct arena *arena,
                                            const struct event_pointers *events)
{
    struct event_pointers *alike = ARENA_ARRAY(arena, struct event_pointers, events->count);
    struct event_pointers most = {0};
    struct map first = {0};

    for (size_t i = 0; i < events->count; i++) {
        struct event_pointers *list =
            &alike[map_add(arena, &first, events->items[i]->line->text, i)];

        *LIST_ADD(arena, list) = events->items[i];
        if (list->count > most.count)
            most = *list;
    }
    return most;
}

static void report_flaps(const struct check_context *context, const char *device,
                         const struct event_pointers *lines)
{
    const struct event_pointers falls = commonest_line(context->arena, lines);

    if (!falls.count)
        return;
    const struct log_event *first = falls.items[0];
    size_t settled = 0;

    FOR_EACH (fall, &falls)
        settled += (*fall)->line->uptime_us >= BRING_UP_US || !is_on_hardware(context, first);
    if (settled >= FLAPS_TO_FAIL || falls.count >= FLAPS_TO_FAIL_IN_BRING_UP) {
        row_fail(context, CAUSE_LINK_FLAPPING, device,
                 "the link went down %zu times in the last %s", falls.count,
                 units_duration(context->arena, (double)first->age_s + 1));
        add_lines(context, &falls);
        add_fix(context, first);
    } else if (settled) {
        report_note(context, device, "", &falls);
    }
}

static bool tell_the_same(const struct log_event *a, const struct log_event *b)
{
    return a->module ? text_equal(a->module, b->module) : a->rule->remedy == b->rule->remedy;
}

/* A row for each kind, and for each module that is missing. */
static void report_notable(const struct check_context *context, const char *device,
                           struct event_pointers events)
{
    while (events.count) {
        const struct log_event *first = events.items[0];
        struct event_pointers alike = {0};
        size_t others = 0;

        *LIST_ADD(context->arena, &alike) = first;
        for (size_t i = 1; i < events.count; i++) {
            if (tell_the_same(first, events.items[i]))
                *LIST_ADD(context->arena, &alike) = events.items[i];
            else
                events.items[others++] = events.items[i];
        }
        events.count = others;
        report_note(context, first->module ?: device, "", &alike);
        last_row(context)->cause = first->rule->remedy->cause ?: CAUSE_KERNEL_FAULT;
        add_fix(context, first);
    }
}

/* A NULL `device` takes the lines that name none. */
static void judge_device(const struct check_context *context, const struct log_event_list *events,
                         const char *device)
{
    struct event_pointers by_verdict[IGNORED + 1] = {0};
    const struct event_pointers *notes = &by_verdict[NOTE];

    FOR_EACH (event, events) {
        if (!text_equal(event->device, device))
            continue;
        struct event_pointers *list = &by_verdict[verdict_on(context, event)];
        *LIST_ADD(context->arena, list) = event;
    }
    if (by_verdict[FAULT].count)
        report_faults(context, device, &by_verdict[FAULT]);
    else if (by_verdict[EXPIRED_FAULT].count)
        report_note(context, device, "expired: ", &by_verdict[EXPIRED_FAULT]);
    report_flaps(context, device, &by_verdict[FLAP]);
    report_notable(context, device, by_verdict[NOTABLE]);
    if (notes->count) {
        report_note(context, device, "", notes);
        add_fix(context, notes->items[notes->count - 1]);
    }
}

static void run(const struct check_context *context)
{
    const struct facts *facts = context->facts;

    if (!KNOWN(facts->log)) {
        row_unknown(context, NULL, "kernel log", facts->log.presence);
        if (facts->log.presence == FACT_NOT_PERMITTED)
            row_fix(context, "run as root");
        return;
    }
    const struct log_event_list events =
        log_events_since(context->arena, context->criteria, NULL, facts);

    FOR_EACH (device, context->devices)
        judge_device(context, &events, (*device)->name);
    judge_device(context, &events, NULL);
    if (!has_rows(context))
        row_pass(context, NULL, "no recent RDMA fault in the kernel log");
}

const struct check dmesg_check = {
    .name = "dmesg",
    .aliases = WORDS("erdma dmesg"),
    .set = SET_PORT,
    .title = "faults of the adapters, their drivers and their bus in the kernel log",
    .explanation =
        {
            "Fails on a known fault message of the last 24 hours, or on three falls of a link in "
            "the last hour. Harmless look-alikes, and lines that programs wrote, do not count.",
            "Hung firmware, heat, a bad optic, a PCIe error, or DMA blocked by the IOMMU.",
            "Follow the fix that the row gives for its line. After a repair, reboot or pass "
            "--ignore dmesg.",
        },
    .rules = "An older fault, or one that the driver then recovered from, is INFO. A PCIe or IOMMU "
             "error counts only when it names an adapter or a bridge above one. A GPU error, the "
             "OOM killer or a CPU lockup is INFO, as host-fault.\n"
             "A link falls with each setting that it is given, so falls in the first 5 minutes "
             "after boot do not count, and up to 30 minutes it takes five. InfiniBand ports log "
             "their falls only on kernels after 6.12; on older ones, use --interval.\n"
             "Where kernel.dmesg_restrict is set, a plain user gets SKIP, so add --sudo. Of the "
             "lines about RDMA, the newest 1000 are kept.",
    .needs = NEEDS_RDMA_HINT,
    .run = run,
};
