#include "checks/port/rows.h"
#include "checks/stack/stack.h"
#include "checks/uet/uet.h"

#define MODULE "rdma_uprot"

/* Beside other devices, a module that is merely loaded harms nothing. */
static void judge_idle_module(const struct check_context *context)
{
    const struct fact_rdma_devices *devices = &context->facts->devices;

    if (!facts_module_loaded(context->facts, MODULE) || !devices_were_listed(context->facts) ||
        ANY_OF(device, &devices->value, device_has_fabric(device, FABRIC_UET)))
        return;
    row_add(context, devices->value.count ? RESULT_INFO : RESULT_FAIL, CAUSE_NO_DEVICE, MODULE,
            "the module is loaded, and has no link");
    row_evidence(context, "no device in /sys/class/infiniband is a UET device");
    fix_by_software_device(context);
}

static void report_down(const struct check_context *context, const struct port_view *view)
{
    const char *needed = KNOWN(view->port->state) ? why_port_is_needed(view) : NULL;

    if (!needed) {
        row_skip(context, view->subject, "the port is not active");
        return;
    }
    row_fail(context, CAUSE_PORT_DOWN, view->subject, "the UET port has no link");
    row_evidence(context, "it is %s%s, and %s", state_word(&view->port->state),
                 port_is_active(view->port) ? " while its netdev has no carrier" : "", needed);
    fix_port_down(context, view);
}

static bool report_vlan(const struct check_context *context, const struct port_view *view)
{
    if (!port_is_uprot(view) || !view->netdev || !text_equal(view->netdev->kind, "vlan"))
        return false;
    row_fail(context, CAUSE_UET_SETTING, view->subject,
             "the device is on a VLAN, which uprot does not support");
    row_evidence(context, "%s is a VLAN", view->netdev->name);
    row_command(context, AS_ROOT, "rdma", "link", "delete", view->device->name);
    row_command(context, AS_ROOT, "rdma", "link", "add", view->device->name, "type", "uprot",
                "netdev", view->netdev->lower ?: "NETDEV");
    return true;
}

/* uprot's slot 0 is made from the MAC, whether or not the host has that address. */
static bool report_foreign_gid(const struct check_context *context, const struct port_view *view)
{
    const struct setting pinned = context->criteria->gid_index;
    const struct gid_entry *entry = pinned.given ? port_gid(view->port, pinned.value) : NULL;

    if (!entry || !view->netdev || !KNOWN(view->netdev->addresses) ||
        context->facts->identity.from_sysroot)
        return false;
    const struct ip_address address = gid_address(&entry->gid);

    if (net_owner(&context->facts->net, &address, NULL))
        return false;
    row_fail(context, CAUSE_GID_UNUSABLE, view->subject,
             "--gid-index %u is no address of this host", pinned.value);
    row_evidence(context, "UET packets go to the GID, and %s does not have %s", view->netdev->name,
                 ip_text(context->arena, &address));
    row_fix(context, "leave out --gid-index");
    return true;
}

static bool report_stopped_engine(const struct check_context *context, const struct port_view *view)
{
    const struct counter *alive = counter_find(&view->device->hw_counters, "progress_alive");

    if (!alive || !KNOWN(alive->value) || alive->value.value)
        return false;
    row_fail(context, CAUSE_KERNEL_FAULT, view->subject, "the device has stopped making progress");
    row_evidence(context, "hw_counters/progress_alive is 0");
    row_fix(context, "restart the device's model, reload its driver, and read:");
    row_command(context, AS_ROOT, "dmesg", "-T");
    return true;
}

static void note_netdev_use(const struct check_context *context, const struct port_view *view)
{
    const struct netdev *netdev = view->netdev;

    if (!netdev)
        return;
    if (netdev->qos.pfc_priorities.value)
        row_info(context, netdev->name, "PFC is on; a best-effort UET network runs with it off");
    if (port_is_uprot(view) && login_netdev(context) == netdev)
        row_info(context, netdev->name, "it also carries this login, and uprot reads every frame");
}

static void judge_port(const struct check_context *context, const struct port_view *view)
{
    if (!port_is_up(view)) {
        report_down(context, view);
        return;
    }
    if (report_vlan(context, view) || report_foreign_gid(context, view) ||
        report_stopped_engine(context, view))
        return;
    row_pass(context, view->subject, "%s",
             port_is_uprot(view) ? "uprot: the transport runs in the application"
                                 : "kernel-native: the device runs the transport");
    note_netdev_use(context, view);
}

const struct check uet_device_check = {
    .name = "uet-device",
    .set = SET_UET,
    .title = "each UET device has a link, a usable GID and a running transport",
    .explanation =
        {
            .meaning =
                "Finds UET devices with no verbs provider: uprot by its driver id or description, "
                "and kernel-native ones by their GID types or netlink protocol.",
            .usual_causes = "The module was loaded and no link was added, the netdev is down or is "
                            "a VLAN, or --gid-index names an address that the host does not have.",
            .next_step = "Run `rdma link` and `ip -br address`.",
        },
    .rules = "It fails for a loaded rdma_uprot with no device, a missing link or carrier, uprot on "
             "a VLAN, or a progress_alive of 0. PFC that is on is INFO, because a best-effort UET "
             "network runs without it.",
    .needs = NEEDS_NOTHING,
    .nothing_to_judge = "no UET device",
    .run = judge_idle_module,
    .judge_port = judge_port,
    .only_fabric = FABRIC_UET,
};
