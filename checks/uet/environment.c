#include "checks/fleet/fleet.h"
#include "checks/uet/uet.h"
#include "core/base/clock.h"
#include "core/model/reach.h"

#include <string.h>

/* Hosts are read within seconds of each other, so only a wider gap is their clocks' doing. */
#define MOST_CLOCK_GAP_S 30

static bool is_valid(struct arena *arena, const struct uet_variable *variable, const char *value)
{
    struct ip_address address;
    uint64_t number = 0;

    if (!variable->values)
        return true;
    if (text_equal(variable->values, UET_ANY_NUMBER))
        return text_to_u64(value, 10, &number);
    if (text_equal(variable->values, UET_ANY_IPV4))
        return !*value || (!strpbrk(value, ":%") && ip_parse(value, &address));
    const struct text_list values = text_split(arena, variable->values, " ");

    return text_list_has(&values, value);
}

static void judge_variable(const struct check_context *context, const struct uet_variable *variable,
                           const char *value)
{
    if (variable->needs_pds && !uet_runs_pds(context->facts) && !text_equal(value, "0")) {
        row_add(context, RESULT_INFO, CAUSE_UET_SETTING, variable->name,
                "it has no effect without UET_PDS=pds");
        row_fix(context, "set UET_PDS=pds on every host, or unset %s", variable->name);
    } else if (!is_valid(context->arena, variable, value)) {
        row_add(context, variable->fatal ? RESULT_FAIL : RESULT_INFO, CAUSE_UET_SETTING,
                variable->name, "%s",
                variable->fatal ? "the UET library will not start with this value"
                                : "the UET library does not know this value");
        row_fix(context, "set %s to %s%s", variable->name,
                text_equal(variable->values, UET_ANY_IPV4) ? "" : "one of: ", variable->values);
    } else if (variable->injects_faults && !text_equal(value, "0")) {
        row_add(context, RESULT_INFO, CAUSE_UET_SETTING, variable->name, "fault injection is on");
        row_fix(context, "unset %s", variable->name);
    } else {
        return;
    }
    row_evidence(context, "%s=%s", variable->name, value);
}

static void judge_interface(const struct check_context *context, const struct port_view *first)
{
    const char *name = facts_env(context->facts, "UET_IFNAME");

    if (!name || !first->port->netdev ||
        ANY_OF(view, context->ports, port_is_uprot(view) && text_equal(view->port->netdev, name)))
        return;
    row_add(context, RESULT_INFO, CAUSE_UET_SETTING, "UET_IFNAME",
            "it is not the netdev of a UET device");
    row_evidence(context, "UET_IFNAME=%s, and %s is on %s", name, first->device->name,
                 first->port->netdev);
    row_fix(context, "set UET_IFNAME=%s", first->port->netdev);
}

/* Peers send to the GID, and the library answers only for its own address. */
static void judge_source(const struct check_context *context, const struct port_view *first)
{
    const char *text = facts_env(context->facts, "UET_LOCAL_IP");
    const struct ip_prefix *subnet = NULL;
    struct ip_address address;

    if (!text || !ip_parse(text, &address) || address.family != IP_V4 ||
        ANY_OF(gid, &first->port->gids.value, gid_carries(&gid->gid, &address)))
        return;
    const struct netdev *owner = net_owner(&context->facts->net, &address, &subnet);

    if (owner && ANY_OF(view, context->ports, port_is_uprot(view) && view->netdev == owner))
        return;
    row_add(context, RESULT_INFO, CAUSE_UET_SETTING, "UET_LOCAL_IP",
            "it replaces the source address with one that no UET device has");
    row_evidence(context, "UET_LOCAL_IP=%s", text);
    row_fix(context, "unset UET_LOCAL_IP, unless the library runs behind a device model");
}

static void judge_agreement(const struct check_context *context)
{
    const struct host_difference_list *differences = &own_comparison(context)->differences;

    FOR_EACH (difference, differences) {
        const struct trait *trait = difference->trait;

        if (trait->kind != TRAIT_UET_VARIABLE)
            continue;
        report_difference(context, difference, RESULT_INFO, CAUSE_UET_SETTING, trait->name);
        row_fix(context, "give every host one value, with --env %s=VALUE", trait->name);
    }
}

/* Against each other host, so that one wrong clock is not blamed on all the rest. */
static void judge_clock(const struct check_context *context)
{
    const uint64_t own_s = context->facts->identity.collected_unix_ms / MS_PER_S;
    size_t near = 0;
    size_t far = 0;

    if (!own_s || !text_equal(facts_env(context->facts, "UET_SEC_KEY_ROTATION"), "1"))
        return;
    FOR_EACH (host, context->hosts) {
        const uint64_t other_s =
            host->facts ? host->facts->identity.collected_unix_ms / MS_PER_S : 0;
        const uint64_t gap_s = own_s > other_s ? own_s - other_s : other_s - own_s;

        near += other_s && gap_s <= MOST_CLOCK_GAP_S;
        far += other_s && gap_s > MOST_CLOCK_GAP_S;
    }
    if (far < near)
        return;
    row_add(context, RESULT_INFO, CAUSE_UET_SETTING, "UET_SEC_KEY_ROTATION",
            "keys rotate by the clock, and this one disagrees with its peers'");
    row_evidence(context, "it is over %d s from %zu of %zu others", MOST_CLOCK_GAP_S, far,
                 far + near - 1);
    row_command(context, AS_ROOT, "timedatectl", "set-ntp", "true");
}

/* What a value that was not kept does to the library, or whether hosts agree on it, is not known.
 */
static void skip_unknown_variables(const struct check_context *context)
{
    FOR_EACH (variable, &context->facts->environment.value) {
        if (!variable->value && text_starts_with(variable->name, "UET_"))
            row_skip(context, variable->name,
                     "it is no known setting, so its value was not kept, judged or compared");
    }
}

static void run(const struct check_context *context)
{
    const struct port_view *uprot = FIRST_OF(view, context->ports, port_is_uprot(view));
    struct text_list set = {0};

    if (!uprot)
        return;
    if (!KNOWN(context->facts->environment)) {
        row_unknown(context, NULL, "the environment", context->facts->environment.presence);
        return;
    }
    for (size_t i = 0; i < uet_variable_count; i++) {
        const char *value = facts_env(context->facts, uet_variables[i].name);

        if (!value)
            continue;
        text_list_add(context->arena, &set, "%s=%s", uet_variables[i].name, value);
        judge_variable(context, &uet_variables[i], value);
    }
    judge_interface(context, uprot);
    judge_source(context, uprot);
    judge_agreement(context);
    judge_clock(context);
    skip_unknown_variables(context);
    if (!has_rows(context))
        row_pass(context, NULL, "%s",
                 set.count ? text_list_join(context->arena, &set, " ")
                           : "the library's defaults are in use");
}

const struct check uet_environment_check = {
    .name = "uet-environment",
    .set = SET_UET,
    .title = "the UET_* variables are valid, alike on all hosts, and inject no faults",
    .explanation =
        {
            .meaning = "Judges the variables that uprot's library reads. A value that stops it "
                       "from starting is FAIL; the rest is INFO.",
            .usual_causes = "A typo, a login script that differs on one host, or fault injection "
                            "left on after a test.",
            .next_step = "Set them for all hosts with --env NAME=VALUE, or judge a running job's "
                         "with --pid.",
        },
    .rules = "With key rotation on, it also notes a host whose clock is over 30 s from its peers'.",
    .nothing_to_judge = "no uprot device",
    .run = run,
};
