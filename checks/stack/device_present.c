#include "checks/changes.h"
#include "checks/fleet/network.h"
#include "checks/stack/stack.h"

#define PCI_CLASS_ETHERNET 0x0200
#define MOST_QUOTED_LINES 3

static bool read_failed(enum presence presence)
{
    return presence == FACT_TIMED_OUT || presence == FACT_UNREADABLE;
}

static const char *failure_text(enum presence presence)
{
    return presence == FACT_TIMED_OUT ? "timed out" : "gave an error";
}

/* Healthy drivers refuse some attributes, such as a down port's rate, but never a port's state. */
static struct text_list failed_reads(const struct check_context *context,
                                     const struct rdma_device *device)
{
    struct text_list reads = {0};

    if (device->node_guid.presence == FACT_TIMED_OUT ||
        device->node_desc.presence == FACT_TIMED_OUT ||
        device->firmware.presence == FACT_TIMED_OUT || device->board_id.presence == FACT_TIMED_OUT)
        text_list_add(context->arena, &reads, "reading the device's attributes timed out");
    FOR_EACH (port, &device->ports) {
        if (!criteria_selects(context->criteria, device->name, port->number))
            continue;
        if (read_failed(port->state.presence))
            text_list_add(context->arena, &reads, "reading the state of port %u %s", port->number,
                          failure_text(port->state.presence));
        else if (port->phys_state.presence == FACT_TIMED_OUT ||
                 port->rate.presence == FACT_TIMED_OUT)
            text_list_add(context->arena, &reads, "reading the link of port %u timed out",
                          port->number);
    }
    return reads;
}

bool device_is_hung(const struct check_context *context, const struct rdma_device *device)
{
    return failed_reads(context, device).count > 0;
}

static void report_hung(const struct check_context *context, const char *subject,
                        const char *summary)
{
    row_fail(context, CAUSE_DEVICE_HUNG, subject, "%s", summary);
    row_fix(context, "drain the host, and read the driver's errors:");
    row_command(context, AS_ROOT, "dmesg", "-T");
    row_fix(context, "then reboot it; if the fault comes back, reseat or replace the adapter");
}

void report_hung_devices(const struct check_context *context)
{
    const enum presence listing = context->facts->devices.presence;

    if (read_failed(listing)) {
        report_hung(context, NULL, "the RDMA devices do not answer");
        row_evidence(context, "reading /sys/class/infiniband %s", failure_text(listing));
    }
    FOR_EACH (device, context->devices) {
        const struct text_list reads = failed_reads(context, *device);

        if (reads.count == 0)
            continue;
        report_hung(context, (*device)->name, HUNG_REASON);
        last_row(context)->evidence = reads;
    }
}

/* The first whose module is loaded is suggested, or else the last. */
static const struct software_kind {
    const char *module;
    const char *link_type;
} software_kinds[] = {{"rdma_uprot", "uprot"}, {"siw", "siw"}, {"rdma_rxe", "rxe"}};

/* The one in the peers' subnet; or else one with an address, if possible not the login's. */
static const char *likely_data_netdev(const struct check_context *context)
{
    const struct netdev *login = login_netdev(context);
    const struct netdev *among_peers = netdev_among_peers(context);
    const char *chosen = NULL;

    if (among_peers)
        return among_peers->name;
    FOR_EACH (netdev, &context->facts->net.netdevs.value) {
        const bool plain = !netdev->kind || text_equal(netdev->kind, "bond");
        const bool addressed = !KNOWN(netdev->addresses) || netdev->addresses.value.count > 0;

        if (plain && addressed && netdev->carrier.value && !netdev->master &&
            !text_equal(netdev->name, "lo") && (!chosen || netdev != login))
            chosen = netdev->name;
    }
    return chosen ?: "NETDEV";
}

void fix_by_software_device(const struct check_context *context)
{
    const struct software_kind *kind = software_kinds;

    while (kind < &software_kinds[ARRAY_SIZE(software_kinds) - 1] &&
           !facts_module_loaded(context->facts, kind->module))
        kind++;
    row_command(context, AS_ROOT, "modprobe", kind->module);
    row_command(context, AS_ROOT, "rdma", "link", "add",
                arena_printf(context->arena, "%s0", kind->link_type), "type", kind->link_type,
                "netdev", likely_data_netdev(context));
}

/* The driver has seen the adapter and made no device of it, and its last words on it say why. */
static void fix_by_kernel_log(const struct check_context *context,
                              const struct pci_function *adapter)
{
    const struct log_line_list *lines = &context->facts->log.value.lines;
    const struct log_event_list events =
        log_events_since(context->arena, context->criteria, NULL, context->facts);
    const struct log_event *known = FIRST_OF(
        event, &events, event->rule->remedy && text_equal(event->function, adapter->address));
    size_t first = lines->count;

    row_evidence(context, "%s is loaded", adapter->rdma_module);
    for (size_t quoted = 0; first > 0 && quoted < MOST_QUOTED_LINES;)
        quoted += text_contains(lines->items[--first].text, adapter->address);
    for (size_t i = first; !known && i < lines->count; i++) {
        if (text_contains(lines->items[i].text, adapter->address))
            row_evidence(context, "%s", lines->items[i].text);
    }
    if (known) {
        const struct fix fix = log_event_fix(context->arena, known, context->host->name);

        row_evidence(context, "%s: %s", known->rule->meaning, known->line->text);
        fix_append(context->arena, &last_row(context)->fix, &fix, context->host->name);
        return;
    }
    row_fix(context,
            "see that RDMA is enabled on the adapter, and look for %s in:", adapter->address);
    row_command(context, AS_ROOT, "dmesg", "-T");
}

static void fix_by_loading_driver(const struct check_context *context,
                                  const struct pci_function *adapter)
{
    if (KNOWN(adapter->driver) && facts_module_loaded(context->facts, adapter->rdma_module) &&
        !context->facts->identity.in_container.value) {
        fix_by_kernel_log(context, adapter);
        return;
    }
    row_command(context, AS_ROOT, "modprobe", adapter->rdma_module);
    row_fix(context, "and if no device appears, look for %s in:", adapter->address);
    row_command(context, AS_ROOT, "dmesg", "-T");
}

static void add_adapter_evidence(const struct check_context *context,
                                 const struct pci_function *function)
{
    row_evidence(context, "adapter %s is on the PCI bus, with %s",
                 adapter_label(context->arena, function),
                 KNOWN(function->driver) ? function->driver.value : "no driver");
}

static void report_none(const struct check_context *context)
{
    const struct facts *facts = context->facts;
    const bool contained = facts->identity.in_container.value;
    const struct pci_function *adapter = NULL;

    row_fail(context, CAUSE_NO_DEVICE, NULL, "this host has no RDMA device");
    row_evidence(context, "nothing is in /sys/class/infiniband");
    FOR_EACH (function, &facts->pci.functions) {
        if (!function->rdma_module)
            continue;
        add_adapter_evidence(context, function);
        adapter = adapter ?: function;
    }
    if (!adapter && facts->pci.bus == FACT_PRESENT)
        row_evidence(context, "no RDMA adapter is on the PCI bus");
    if (adapter && (contained || !adapter_is_passed_through(adapter))) {
        if (contained)
            row_fix(context, "give this container an RDMA device; on the container's host:");
        fix_by_loading_driver(context, adapter);
    } else {
        row_fix(context, "attach an adapter, or make a software device%s:",
                contained ? " on the container's host" : "");
        fix_by_software_device(context);
    }
}

static bool has_port_like(const struct facts *facts, const char *pattern)
{
    FOR_EACH (device, &facts->devices.value) {
        if (ANY_OF(port, &device->ports,
                   device_pattern_matches(pattern, device->name, port->number)))
            return true;
    }
    return false;
}

/* The words of --device that fit no port of several hosts. Those are more likely mistyped than
 * lost. */
static const struct text_list *likely_typos(const struct check_context *context)
{
    if (*context->shared)
        return *context->shared;
    struct text_list *typos = *context->shared = ARENA_NEW(context->arena, struct text_list);

    FOR_EACH (pattern, &context->criteria->devices) {
        if (ANY_OF(host, context->hosts, host != context->host && host->facts) &&
            !ANY_OF(host, context->hosts, host->facts && has_port_like(host->facts, *pattern)))
            *LIST_ADD(context->arena, typos) = *pattern;
    }
    return typos;
}

static void report_unmatched(const struct check_context *context, const char *pattern)
{
    struct text_list ports = {0};

    if (has_port_like(context->facts, pattern))
        return;
    FOR_EACH (device, &context->facts->devices.value) {
        FOR_EACH (port, &device->ports)
            text_list_add(context->arena, &ports, "%s:%u", device->name, port->number);
    }
    row_fail(context, CAUSE_NO_DEVICE, pattern,
             "--device names it, and this host has no such port");
    last_row(context)->either_host = text_list_has(likely_typos(context), pattern);
    row_evidence(context, "the host has %s", text_list_join(context->arena, &ports, ", "));
    row_fix(context, "name one of those, as listed by:");
    row_command(context, AS_USER, "rdma", "link");
}

void report_absent_devices(const struct check_context *context)
{
    const struct fact_rdma_devices *devices = &context->facts->devices;

    if (devices->value.count > 0) {
        FOR_EACH (pattern, &context->criteria->devices)
            report_unmatched(context, *pattern);
    } else if (context->facts->settings.slingshot.count > 0) {
        row_skip(context, NULL, "Slingshot has no verbs device, and is reached through libfabric");
        row_evidence(context, "/sys/class/cxi has %s",
                     text_list_join(context->arena, &context->facts->settings.slingshot, ", "));
        row_evidence(context,
                     "fi_info -p cxi shows whether libfabric can use it, and -p measures it");
    } else if (devices_were_listed(context->facts)) {
        report_none(context);
    } else if (!read_failed(devices->presence)) {
        row_unknown(context, NULL, "/sys/class/infiniband", devices->presence);
    }
}

/* A rail on another card of the same PCI id, or NULL. */
static const struct port_view *working_twin(const struct check_context *context,
                                            const struct pci_function *function)
{
    FOR_EACH (view, context->ports) {
        const struct pci_function *other = facts_device_pci(context->facts, view->device);

        if (other && other->vendor == function->vendor && other->device == function->device &&
            text_equal(other->rdma_module, function->rdma_module) && port_is_rail(view))
            return view;
    }
    return NULL;
}

static bool other_hosts_lack_it_too(const struct check_context *context,
                                    const struct pci_function *function)
{
    size_t having = 0;
    size_t lacking = 0;

    FOR_EACH (host, context->hosts) {
        if (host == context->host || !host->facts ||
            !pci_find(&host->facts->pci, function->address))
            continue;
        if (facts_device_at(host->facts, function->address))
            having++;
        else
            lacking++;
    }
    return lacking > having;
}

/* Why an adapter whose driver is bound may have no RDMA device here on purpose, or NULL. */
static const char *excuse_for(const struct check_context *context,
                              const struct pci_function *function, const struct port_view *twin)
{
    const struct map way_out = net_default_route_netdevs(context->arena, &context->facts->net);

    if (context->facts->identity.kubernetes_node && !function->netdev && twin)
        return "a pod may have taken it";
    if (function->class_code >> 8 != PCI_CLASS_ETHERNET)
        return NULL;
    if (!twin || map_find(&way_out, function->netdev, NULL) ||
        other_hosts_lack_it_too(context, function))
        return "RoCE may be off";
    return NULL;
}

/* A virtual function may live in another namespace, and some models mostly serve as plain NICs. */
static void judge_adapter_without_device(const struct check_context *context,
                                         const struct pci_function *function)
{
    if (function->virtual_function || context->facts->identity.in_container.value)
        return;
    const bool bound = function->driver.presence != FACT_NOT_THERE;
    const struct port_view *twin = working_twin(context, function);
    const char *excuse = bound ? excuse_for(context, function, twin) : NULL;

    if (function->rdma_optional && !twin)
        return;
    if (excuse) {
        row_info(context, function->address, "the adapter has no RDMA device: %s", excuse);
        return;
    }
    row_fail(context, CAUSE_NO_DEVICE, function->address, "the adapter has no RDMA device");
    add_adapter_evidence(context, function);
    if (!twin) {
        fix_by_loading_driver(context, function);
        return;
    }
    row_evidence(context, "%s, on a card with the same id, has one", twin->device->name);
    row_fix(context, "its driver works for the other card, so %slook for %s in:",
            bound && function->class_code >> 8 == PCI_CLASS_ETHERNET
                ? "see that RoCE is enabled in this card's firmware, and "
                : "",
            function->address);
    row_command(context, AS_ROOT, "dmesg", "-T");
}

/* A device that was only renamed is still on its PCI function. */
static bool still_exists(const struct facts *facts, const struct rdma_device *earlier)
{
    return facts_device(facts, earlier->name) || facts_device_at(facts, earlier->pci_address);
}

static void judge_lost_devices(const struct check_context *context)
{
    const struct fact_rdma_devices *now = &context->facts->devices;

    if (!context->last_good || !devices_were_listed(context->facts))
        return;
    FOR_EACH (device, &context->last_good->devices.value) {
        if (!criteria_selects(context->criteria, device->name, 0) ||
            still_exists(context->facts, device))
            continue;
        row_fail(context, CAUSE_BELOW_EXPECTATION, device->name,
                 "the device was there earlier, and is gone");
        row_evidence(context, "RDMA devices: %zu earlier, %zu now",
                     context->last_good->devices.value.count, now->value.count);
        row_fix(context, "reload its driver, or reseat it; to see why it went, look for %s in:",
                device->pci_address ?: device->name);
        row_command(context, AS_ROOT, "dmesg", "-T");
    }
}

static void describe_device(const struct check_context *context, const struct rdma_device *device)
{
    struct arena *arena = context->arena;
    struct text_list fabrics = {0};
    struct text_list parts = {0};

    FOR_EACH (port, &device->ports) {
        const enum fabric fabric = port_fabric(device, port);

        text_list_add_unique(arena, &fabrics,
                             fabric == FABRIC_NONE ? "RDMA" : fabric_names[fabric]);
    }
    text_list_add(arena, &parts, "%s%s device", device_is_software(device) ? "software " : "",
                  fabrics.count ? text_list_join(arena, &fabrics, " and ") : "RDMA");
    if (device->parent)
        text_list_add(arena, &parts, "on %s", device->parent);
    if (KNOWN(device->hca_type))
        text_list_add(arena, &parts, "(%s)", device->hca_type.value);
    row_pass(context, device->name, "%s", text_list_join(arena, &parts, " "));
}

static void run(const struct check_context *context)
{
    FOR_EACH (device, context->devices) {
        if (!device_is_hung(context, *device))
            describe_device(context, *device);
    }
    report_hung_devices(context);
    report_absent_devices(context);
    FOR_EACH (function, &context->facts->pci.functions) {
        if (context->devices->count > 0 && adapter_lacks_device(context, function))
            judge_adapter_without_device(context, function);
    }
    judge_lost_devices(context);
    if (!has_rows(context))
        row_skip(context, NULL, "--device and --exclude leave no RDMA device");
}

const struct check device_present_check = {
    .name = "device-present",
    .aliases = WORDS("hca detected"),
    .set = SET_STACK,
    .title = "the kernel has an RDMA device",
    .explanation =
        {
            .meaning =
                "The kernel has at least one RDMA device, every one that --device names, and "
                "every one that it had at --baseline; and each of them answers.",
            .usual_causes = "The host has no adapter, the driver failed while it started one, or a "
                            "software device was not made again after a reboot.",
            .next_step =
                "Run `rdma link` and `lspci -nnk`, and read the driver's lines in `dmesg`.",
        },
    .rules =
        "An adapter with no device fails, unless it is a virtual function, is passed through to a "
        "guest, or serves as a plain Ethernet NIC. A --device that none of several hosts has "
        "fails, and blames none of them. A Slingshot host has no verbs device, and is SKIP.\n"
        "A read that has not returned after 3 s counts as timed out, and the rest of the host is "
        "still read.",
    .needs = NEEDS_NOTHING,
    .run = run,
};
