#include "checks/fleet/fleet.h"
#include "checks/uet/uet.h"

#include <inttypes.h>
#include <sys/param.h>

static bool uses_ipv6(const struct check_context *context, const struct port_view *view)
{
    const char *named = context->host->data_address;
    const struct gid_entry *entry = chosen_gid(context, view);
    struct ip_address address;

    if (named && ip_parse(named, &address))
        return address.family == IP_V6;
    return entry && gid_kind(entry) != GID_KIND_IPV4;
}

/* uprot advertises up to 4096, but its library's limit is fixed when it is built. */
static uint32_t payload_bytes(const struct port_view *view)
{
    return MAX(port_is_uprot(view) ? 0 : port_mtu_bytes(view), UET_LEAST_PAYLOAD_BYTES);
}

static bool judge_header_room(const struct check_context *context, const struct port_view *view)
{
    const uint64_t mtu = view->netdev->mtu.value;
    const uint32_t payload = payload_bytes(view);
    const bool ipv6 = uses_ipv6(context, view);
    const uint32_t overhead = ipv6 ? UET_IPV6_OVERHEAD_BYTES : UET_IPV4_OVERHEAD_BYTES;

    if (mtu >= payload + overhead)
        return true;
    row_fail(context, CAUSE_MTU_MISMATCH, view->subject,
             "MTU %" PRIu64 " cannot carry a UET payload of %u bytes", mtu, payload);
    row_evidence(context, "headers take %u bytes more on IPv%d, so %s needs MTU %u", overhead,
                 ipv6 ? 6 : 4, view->netdev->name, payload + overhead);
    row_fix(context, "raise the switch's MTU if need be, then:");
    row_command(context, AS_ROOT, "ip", "link", "set", "dev", view->netdev->name, "mtu",
                arena_printf(context->arena, "%u", payload + UET_IPV6_OVERHEAD_BYTES));
    return false;
}

static bool judge_agreement(const struct check_context *context, const struct port_view *view)
{
    const struct host_difference_list *differences = &own_comparison(context)->differences;
    const struct host_difference *difference = FIRST_OF(
        each, differences,
        (each->trait->kind == TRAIT_MTU_IN_SUBNET || each->trait->kind == TRAIT_MTU_BY_NAME) &&
            each->trait->view->port == view->port);

    if (difference)
        report_mtu(context, difference);
    return !difference;
}

static void judge_port(const struct check_context *context, const struct port_view *view)
{
    if (!view->netdev)
        row_skip(context, view->subject, "the port's netdev cannot be seen from here");
    else if (!KNOWN(view->netdev->mtu))
        row_unknown(context, view->subject, "the MTU", view->netdev->mtu.presence);
    else if (!port_is_up(view))
        row_skip(context, view->subject, "the port is not active");
    else if (judge_agreement(context, view) && judge_header_room(context, view))
        row_pass(context, view->subject, "MTU %" PRIu64 " carries a payload of %u bytes%s",
                 view->netdev->mtu.value, payload_bytes(view),
                 port_is_uprot(view) ? ", the most that uprot's library sends as it is released"
                                     : "");
}

const struct check uet_mtu_check = {
    .name = "uet-mtu",
    .set = SET_UET,
    .title = "each UET port's MTU holds its payload and headers, alike on all hosts",
    .explanation =
        {
            .meaning = "UET does not fragment. A packet is its payload, of 1024 bytes or more, and "
                       "84 bytes of headers on IPv4 or 104 on IPv6. uprot's library sends at most "
                       "1024, whatever "
                       "the device advertises, unless it was rebuilt for more.",
            .usual_causes = "An MTU under 1108 (1128 on IPv6), an adapter's payload with no room "
                            "for headers, or jumbo frames on only some hosts.",
            .next_step = "Set MTU 1500, or 4200 and more, on every host and switch port.",
        },
    .nothing_to_judge = "no UET device",
    .judge_port = judge_port,
    .only_fabric = FABRIC_UET,
};
