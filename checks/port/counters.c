/* Growth fails a port; a total alone may be years old, so it is only shown. */
#include "checks/changes.h"
#include "checks/check.h"
#include "core/base/units.h"

#include <inttypes.h>

#define NOTABLE_LINK_DOWNS 10

struct counter_set {
    const struct check_context *context;
    const struct period *period;
    const char *name;
    struct readings readings;
    bool is_up; /* a link that is down or training counts errors that mean nothing */
    const struct port_view *idle; /* the port, where no job uses its link */
};

static void fix_by_watching(const struct check_context *context)
{
    row_fix(context, "see whether it still grows:");
    row_uetdiag(context, WORDS("uetdiag", "-D", "counters", "--interval", "60"));
}

static void add_evidence(const struct counter_set *set, enum counter_class first,
                         enum counter_class last)
{
    FOR_EACH (reading, &set->readings.list) {
        if (reading->rule->class >= first && reading->rule->class <= last)
            row_evidence(set->context, "%s",
                         reading_text(set->context->arena, reading, set->period));
    }
}

/* A bad cable on a port that no job uses is worth a row, and no finding. */
static void excuse_idle_port(const struct counter_set *set)
{
    struct check_row *row = last_row(set->context);

    if (!set->idle)
        return;
    row->result = RESULT_INFO;
    row->cause = CAUSE_NONE;
    row_evidence(set->context, "its role is %s: %s", port_role_names[set->idle->role],
                 set->idle->role_reason);
}

/* The driver and the netdev may both count one fall, so the largest figure is the count. */
static bool judge_link_downs(const struct counter_set *set)
{
    const struct check_context *context = set->context;
    uint64_t growth = 0;
    uint64_t total = 0;

    FOR_EACH (reading, &set->readings.list) {
        if (reading->rule->class != COUNTER_LINK_DOWN)
            continue;
        growth = reading->growth > growth ? reading->growth : growth;
        total = reading->total > total ? reading->total : total;
    }
    if (growth) {
        row_fail(context, CAUSE_LINK_FLAPPING, set->name, "the link went down %s %s",
                 units_count(context->arena, growth, "time"),
                 period_text(context->arena, set->period));
        row_fix(context,
                "unless the interface or the switch was restarted, reseat or swap the cable");
    } else if (total >= NOTABLE_LINK_DOWNS) {
        row_add(context, RESULT_INFO, CAUSE_LINK_FLAPPING, set->name,
                "the link has gone down %" PRIu64 " times in all", total);
        fix_by_watching(context);
    } else {
        return false;
    }
    add_evidence(set, COUNTER_LINK_DOWN, COUNTER_LINK_DOWN);
    excuse_idle_port(set);
    return true;
}

static bool judge_fault_growth(const struct counter_set *set)
{
    const struct check_context *context = set->context;

    FOR_EACH (reading, &set->readings.list) {
        const enum counter_class class = reading->rule->class;

        if (class == COUNTER_LINK_DOWN || !reading_is_fault(reading, set->period) ||
            (class == COUNTER_PHYSICAL && !set->is_up))
            continue;
        row_fail(context, CAUSE_LINK_ERRORS, set->name, "%s grew by %" PRIu64 " %s", reading->name,
                 reading->growth, period_text(context->arena, set->period));
        add_evidence(set, COUNTER_PHYSICAL, COUNTER_APPLICATION);
        if (class == COUNTER_PHYSICAL) {
            row_fix(context,
                    "clean or swap the cable and its optics, then try another switch port");
            excuse_idle_port(set);
        } else {
            row_fix(context, "reset or reseat the adapter, after reading the kernel log:");
            row_command(context, AS_ROOT, "dmesg", "-T");
        }
        return true;
    }
    return false;
}

/* diagnose.py fails on any of eRDMA's *_failed_cnt. Asked by name, so does this, once one grows. */
static bool judge_failed_calls(const struct counter_set *set)
{
    const struct check_context *context = set->context;
    const struct reading *reading = FIRST_OF(
        each, &set->readings.list, each->growth && text_contains(each->name, "_failed_cnt"));

    if (!context->named || !reading)
        return false;
    row_fail(context, CAUSE_LINK_ERRORS, set->name, "%s grew by %" PRIu64 " %s", reading->name,
             reading->growth, period_text(context->arena, set->period));
    add_evidence(set, COUNTER_PHYSICAL, COUNTER_APPLICATION);
    row_fix(context, "a program's calls to the device fail, and its log tells which. With no test "
                     "running, see whether they still do:");
    row_uetdiag(context, WORDS("uetdiag", "-D", "counters", "--interval", "60"));
    return true;
}

/* A few old falls are routine, and so is congestion. */
static bool is_error(const struct reading *reading)
{
    return reading->rule->class > COUNTER_LINK_DOWN && reading->rule->class < COUNTER_CONGESTION;
}

static const struct reading *worst_error(const struct counter_set *set)
{
    const struct reading_list *list = &set->readings.list;

    return FIRST_OF(reading, list, is_error(reading) && reading->trend == TREND_GREW)
               ?: FIRST_OF(reading, list, is_error(reading));
}

/* On one line, since every port of a long-lived host has some. */
static void show_totals(const struct counter_set *set, const struct reading *worst)
{
    const struct check_context *context = set->context;
    const bool steady = worst->trend == TREND_STEADY && !reading_is_full(worst);
    struct text_list totals = {0};

    FOR_EACH (reading, &set->readings.list) {
        if (is_error(reading))
            text_list_add(context->arena, &totals, "%s %" PRIu64 "%s",
                          counter_label(context->arena, reading->place, reading->name),
                          reading->total, reading_is_full(reading) ? " (full)" : "");
    }
    row_info(context, set->name, "%s: %s %" PRIu64 "%s", steady ? "not growing" : "lifetime totals",
             worst->name, worst->total, totals.count > 1 ? " and others" : "");
    row_evidence(context, "%s", text_list_join(context->arena, &totals, ", "));
}

/* Only damage on the port's own link is a finding: the rest may be anyone's doing. */
static bool show_errors(const struct counter_set *set)
{
    const struct check_context *context = set->context;
    const struct reading *reading = worst_error(set);

    if (!reading)
        return false;
    if (reading->trend == TREND_GREW) {
        row_info(context, set->name, "%s grew by %" PRIu64 " %s (%s)", reading->name,
                 reading->growth, period_text(context->arena, set->period),
                 counter_class_names[reading->rule->class]);
        add_evidence(set, COUNTER_LINK_DOWN, COUNTER_CONGESTION);
    } else {
        show_totals(set, reading);
    }
    if (set->period->rebooted)
        row_evidence(context, "the host has rebooted since the baseline: growth is unknown");
    if (reading->rule->class == COUNTER_PHYSICAL && !set->idle)
        last_row(context)->cause = CAUSE_LINK_ERRORS;
    if (reading->rule->class == COUNTER_PHYSICAL || reading->trend == TREND_UNKNOWN)
        fix_by_watching(context);
    return true;
}

/* Whether it made a row. */
static bool judge(const struct counter_set *set)
{
    const bool fell = judge_link_downs(set);

    return judge_fault_growth(set) || judge_failed_calls(set) || show_errors(set) || fell;
}

static void report_clean(const struct counter_set *set, const struct port_view *view)
{
    const struct check_context *context = set->context;
    const struct readings *readings = &set->readings;

    if (readings->from_driver == 0 && view->device->hw_counters.value.count == 0) {
        if (readings->unreadable == 0 && (readings->why_unreadable == FACT_NOT_THERE ||
                                          readings->why_unreadable == FACT_PRESENT))
            row_skip(context, set->name, "the driver shows no counters");
        else
            row_unknown(context, set->name, "counters", readings->why_unreadable);
        return;
    }
    row_pass(context, set->name, "no errors counted");
    add_evidence(set, COUNTER_LINK_DOWN, COUNTER_CONGESTION);
}

/* These drivers send the device a command for each reading, so a dead command queue shows here. */
static bool judge_silence(const struct counter_set *set, const struct rdma_device *device)
{
    if (set->readings.why_unreadable != FACT_TIMED_OUT || set->readings.from_driver ||
        !(text_equal(device->driver, "erdma") || text_equal(device->driver, "efa")))
        return false;
    row_fail(set->context, CAUSE_DEVICE_HUNG, device->name, "the device does not answer a command");
    row_evidence(set->context, "reading the counters of %s timed out", set->name);
    row_fix(set->context, "stop the instance and start it again, which resets the device");
    return true;
}

static void judge_port(const struct check_context *context, const struct port_view *view)
{
    const struct period period = period_between(context->earlier, context->facts);
    const struct counter_set set = {
        .context = context,
        .period = &period,
        .name = view->subject,
        .readings = port_readings(context->arena, &period, view->device, view->port),
        .is_up = port_state(view->port) != PORT_DOWN,
        .idle = port_link_matters(view) ? NULL : view,
    };
    const struct readings *readings = &set.readings;

    if (judge_silence(&set, view->device))
        return;
    /* Traffic counters that can be read say nothing of the error counters that cannot. */
    if (!judge(&set) && !(readings->from_driver && readings->unreadable))
        report_clean(&set, view);
    else if (readings->unreadable)
        row_skip(context, set.name, "%zu of %zu counters: %s", readings->unreadable,
                 readings->unreadable + readings->from_driver,
                 presence_names[readings->why_unreadable]);
}

static void judge_device(const struct check_context *context, const struct rdma_device *device)
{
    const struct period period = period_between(context->earlier, context->facts);

    judge(&(struct counter_set){context, &period, device->name,
                                device_readings(context->arena, &period, device), true, NULL});
}

const struct check counters_check = {
    .name = "counters",
    .aliases = WORDS("erdma stats"),
    .set = SET_PORT,
    .title = "error counters of the ports, their netdevs and their PCIe links",
    .explanation =
        {
            "Fails when the link fell, or a counter of physical or device faults grew, during "
            "--interval or since --baseline. Totals, and counters that a peer or a program can "
            "raise, are only shown; but where -D names this check, growth of one of eRDMA's "
            "*_failed_cnt fails too.",
            "A dirty or failing optic or cable, or a badly seated card.",
            "Run `uetdiag -D counters --interval 60` under load, and --explain a counter by its "
            "name.",
        },
    .rules =
        "A healthy link has a few errors, so some counters may grow a little each hour. A period "
        "under a minute counts as a minute. Faults of a management, spare or internal port are "
        "INFO, unless --device names it.\n"
        "Nothing is compared across a reboot or a change of card, nor for a counter that was "
        "reset. A narrow InfiniBand counter stops at its maximum and is marked full; `perfquery "
        "-R` clears it.\n"
        "eRDMA and EFA count the calls that they refuse, whichever program made them. To see a "
        "job's, run `uetdiag -D counters --interval 60` while the job runs and no test does.\n"
        "Drops at an eRDMA instance's quota are expected in a bandwidth test, and never fail. On "
        "eRDMA and EFA, reading the counters sends the device a command, so a reading that times "
        "out is device-hung.",
    .judge_port = judge_port,
    .judge_device = judge_device,
};
