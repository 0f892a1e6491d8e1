#include "checks/port/rows.h"
#include "core/model/job_settings.h"

static const char *assignment(const struct check_context *context, const char *variable)
{
    const char *file = job_setting_file(context->facts, variable);

    return arena_printf(context->arena, "%s=%s%s%s", variable,
                        job_setting(context->facts, variable), file ? " in " : "", file ?: "");
}

static const char *how_to_unset(const struct check_context *context, const char *variable)
{
    const char *file = job_setting_file(context->facts, variable);

    return file ? arena_printf(context->arena, "remove %s from %s", variable, file)
                : arena_printf(context->arena, "unset %s", variable);
}

static bool takes_gid_index(const struct device_pin *pin, const struct port_view *view)
{
    return port_has_ip_gids(view) && port_is_usable(view) && pin_allows(pin, view) &&
           (view->role == ROLE_FABRIC || (pin->entries && !pin->inverted));
}

/* What `export NCCL_IB_GID_INDEX=$(...)` leaves when the command finds nothing. */
static void judge_empty_gid_pin(const struct check_context *context, const char *variable,
                                const struct device_pin *pin)
{
    FOR_EACH (view, context->ports) {
        const struct gid_entry *best = best_gid(view->port);

        if (!takes_gid_index(pin, view) || !best || best->index == 0)
            continue;
        row_add(context, RESULT_INFO, CAUSE_GID_UNUSABLE, view->subject,
                "%s is set and empty, so the job may fall back to GID 0", variable);
        row_evidence(context, "%s", assignment(context, variable));
        row_evidence(context, "GID %u: %s", best->index, describe_gid(context->arena, view, best));
        row_fix(context, "set it to %u, or %s if the library can choose, as NCCL does from 2.21",
                best->index, how_to_unset(context, variable));
    }
}

/* The libraries ignore the index on InfiniBand, where it is often set out of habit. */
static void judge_gid_pin(const struct check_context *context,
                          const struct pinning_library *library, const struct device_pin *pin)
{
    const char *variable = library->gid_variable;
    uint64_t index = 0;
    size_t judged = 0;
    size_t unknown = 0;
    bool objected = false;

    if (text_equal(job_setting(context->facts, variable), ""))
        judge_empty_gid_pin(context, variable, pin);
    if (!library_gid_index(context->facts, library, &index))
        return;
    const char *origin = assignment(context, variable);
    FOR_EACH (view, context->ports) {
        if (!takes_gid_index(pin, view))
            continue;
        judged++;
        unknown += !KNOWN(view->port->gids);
        objected |=
            report_bad_gid_index(context, view, index, origin, how_to_unset(context, variable));
    }
    if (objected)
        return;
    if (unknown)
        row_skip(context, variable, "%s: a GID table could not be read", origin);
    else if (judged)
        row_pass(context, variable, "%s names a usable GID", origin);
    else
        row_info(context, variable, "%s: no Ethernet port is in use for it to apply to", origin);
}

struct pin_tally {
    struct text_list absent; /* entries that name nothing */
    struct text_list down;   /* entries that name only ports that are down */
    struct text_list usable; /* every port of the host that is up */
    size_t allowed;          /* those of them that the variable leaves in, and netdevs it names */
};

/* The job sees every port, whatever --device says. */
static struct port_view_list all_ports(const struct check_context *context)
{
    return select_ports(context->arena, &(const struct criteria){0}, context->host);
}

static struct pin_tally tally_pin(const struct check_context *context, const struct device_pin *pin)
{
    const struct port_view_list ports = all_ports(context);
    struct pin_tally tally = {0};

    FOR_EACH (view, &ports) {
        if (!port_is_up(view))
            continue;
        text_list_add(context->arena, &tally.usable, "%s:%u", view->device->name,
                      view->port->number);
        tally.allowed += pin_allows(pin, view);
    }
    const struct text_list entries = text_split(context->arena, pin->entries, PIN_SEPARATORS);
    for (size_t i = 0; !pin->inverted && i < entries.count; i++) {
        const char *entry = entries.items[i];
        const bool exists =
            ANY_OF(view, &ports, pin_names(pin, entry, view->device->name, view->port->number));

        if (!exists && pin->syntax == PIN_GLOBS && facts_netdev(context->facts, entry))
            tally.allowed++;
        else if (!ANY_OF(view, &ports,
                         pin_names(pin, entry, view->device->name, view->port->number) &&
                             port_is_up(view)))
            *LIST_ADD(context->arena, exists ? &tally.down : &tally.absent) = entry;
    }
    return tally;
}

static void judge_device_pin(const struct check_context *context, const char *variable,
                             const struct device_pin *pin)
{
    struct arena *arena = context->arena;
    const struct pin_tally tally = tally_pin(context, pin);
    const char *origin = assignment(context, variable);

    if (tally.usable.count == 0) {
        row_skip(context, variable, "%s: no port is active", origin);
        return;
    }
    if (tally.allowed && !tally.absent.count && !tally.down.count) {
        row_pass(context, variable, "%s can be met", origin);
        return;
    }
    row_add(context, tally.allowed ? RESULT_INFO : RESULT_FAIL, CAUSE_PINNED_DEVICE, variable, "%s",
            tally.allowed ? "names a port that cannot be used" : "leaves no usable port");
    row_evidence(context, "%s", origin);
    if (tally.absent.count)
        row_evidence(context, "not on this host: %s", text_list_join(arena, &tally.absent, ", "));
    if (tally.down.count)
        row_evidence(context, "down: %s", text_list_join(arena, &tally.down, ", "));
    row_fix(context, "%s, or choose from %s", how_to_unset(context, variable),
            text_list_join(arena, &tally.usable, ","));
}

/* The link layer that most of the usable fabric ports have; FABRIC_NONE for a tie. */
static enum fabric main_fabric(const struct port_view_list *ports)
{
    size_t counts[FABRIC_COUNT] = {0};
    enum fabric most = FABRIC_NONE;

    FOR_EACH (view, ports) {
        if (view->role == ROLE_FABRIC && port_is_usable(view) &&
            ++counts[view->fabric] > counts[most])
            most = view->fabric;
    }
    for (enum fabric other = FABRIC_NONE; other < FABRIC_COUNT; other++) {
        if (other != most && counts[other] == counts[most])
            return FABRIC_NONE;
    }
    return most;
}

static void judge_mixture(const struct check_context *context,
                          const struct pinning_library *library, const struct device_pin *pin)
{
    struct arena *arena = context->arena;
    const struct port_view_list ports = all_ports(context);
    const enum fabric fabric = main_fabric(&ports);
    const char *variable = library->device_variable;
    struct text_list rails = {0};
    struct text_list others = {0};

    FOR_EACH (view, &ports) {
        if (!port_is_usable(view) || !pin_allows(pin, view) || device_is_software(view->device))
            continue;
        if (view->role == ROLE_FABRIC && view->fabric == fabric)
            text_list_add(arena, &rails, "%s:%u", view->device->name, view->port->number);
        else if (view->role == ROLE_MANAGEMENT)
            text_list_add(arena, &others, "%s is a management port: %s", view->subject,
                          view->role_reason);
        else if (view->role == ROLE_FABRIC)
            text_list_add(arena, &others, "%s is %s", view->subject, fabric_names[view->fabric]);
    }
    if (rails.count == 0 || others.count == 0)
        return;
    row_add(context, RESULT_INFO, CAUSE_MIXED_FABRICS, variable,
            "lets the job use ports that are not on its %s fabric", fabric_names[fabric]);
    last_row(context)->evidence = others;
    row_evidence(context, "%s",
                 job_setting(context->facts, variable)
                     ? assignment(context, variable)
                     : "the variable is not set, so every port may be used");
    row_fix(context, "set %s=%s%s", variable, library->syntax == PIN_NCCL ? "=" : "",
            text_list_join(arena, &rails, ","));
}

static const char *const ucx_rdma_transports[] = {"all", "ib", "rc", "ud", "dc"};

/* A library that nobody has configured may not be in use at all. */
static bool is_set_up_for_rdma(const struct check_context *context,
                               const struct pinning_library *library)
{
    const struct facts *facts = context->facts;
    const char *transports = job_setting(facts, "UCX_TLS");

    if (library->syntax == PIN_NCCL)
        return job_has_settings(facts, "NCCL_") &&
               !text_equal(job_setting(facts, "NCCL_IB_DISABLE"), "1");
    if (library->syntax != PIN_GLOBS || !job_has_settings(facts, "UCX_"))
        return false;
    if (!transports || *transports == '^')
        return !text_contains(transports, "ib");
    const struct text_list names = text_split(context->arena, transports, ",\\");

    return ANY_OF(name, &names,
                  ANY_IN_ARRAY(prefix, ucx_rdma_transports, text_starts_with(*name, *prefix)));
}

/* The netdevs over which a job's ranks find each other, before any RDMA. */
static const struct interface_variable {
    const char *name;
    enum pin_syntax syntax;
} interface_variables[] = {
    {"NCCL_SOCKET_IFNAME", PIN_NCCL},
    {"NVSHMEM_BOOTSTRAP_UID_SOCK_IFNAME", PIN_NCCL},
    {"GLOO_SOCKET_IFNAME", PIN_NAMES},
    {"TP_SOCKET_IFNAME", PIN_NAMES},
};

static bool can_carry_sockets(const struct netdev *netdev)
{
    return !netdev_lacks_link(netdev) &&
           (!KNOWN(netdev->addresses) || netdev->addresses.value.count > 0);
}

static void judge_interface_pin(const struct check_context *context,
                                const struct interface_variable *variable)
{
    const struct fact_netdevs *netdevs = &context->facts->net.netdevs;
    const struct device_pin pin =
        device_pin_of(job_setting(context->facts, variable->name), variable->syntax);
    struct text_list usable = {0};
    bool met = false;

    if (!pin.entries)
        return;
    if (!KNOWN(*netdevs)) {
        row_unknown(context, variable->name, "the netdevs", netdevs->presence);
        return;
    }
    FOR_EACH (netdev, &netdevs->value) {
        if (!can_carry_sockets(netdev))
            continue;
        met |= pin_names(&pin, pin.entries, netdev->name, 0) != pin.inverted;
        if (!text_equal(netdev->name, "lo"))
            *LIST_ADD(context->arena, &usable) = netdev->name;
    }
    if (met) {
        row_pass(context, variable->name, "%s can be met", assignment(context, variable->name));
        return;
    }
    row_fail(context, CAUSE_PINNED_DEVICE, variable->name,
             "leaves no netdev that is up and has an address");
    row_evidence(context, "%s", assignment(context, variable->name));
    row_fix(context, "%s%s%s", how_to_unset(context, variable->name),
            usable.count ? ", or choose from " : "", text_list_join(context->arena, &usable, ","));
}

/* The other checks have then judged the login's netdevs, which the process does not have. */
static void note_unentered_namespace(const struct check_context *context)
{
    const enum presence presence = context->facts->process.own_network.presence;

    if (presence == FACT_NOT_PERMITTED)
        row_skip(context, "--pid", "its network namespace may not be the one judged: add --sudo");
    else if (presence == FACT_NOT_SUPPORTED)
        row_skip(context, "--pid", "its network namespace was not judged: run uetdiag inside it");
}

static void run(const struct check_context *context)
{
    const struct facts *facts = context->facts;

    if (!KNOWN(facts->environment))
        row_unknown(context, NULL, "the environment", facts->environment.presence);
    note_unentered_namespace(context);
    FOR_EACH_IN_ARRAY (library, pinning_libraries) {
        const struct device_pin pin = library_devices(facts, library);

        if (pin.entries)
            judge_device_pin(context, library->device_variable, &pin);
        judge_gid_pin(context, library, &pin);
        if (is_set_up_for_rdma(context, library))
            judge_mixture(context, library, &pin);
    }
    FOR_EACH_IN_ARRAY (variable, interface_variables)
        judge_interface_pin(context, variable);
    if (text_equal(job_setting(facts, "NCCL_IB_DISABLE"), "1"))
        row_info(context, "NCCL_IB_DISABLE", "NCCL_IB_DISABLE=1 makes NCCL use TCP, not RDMA");
    if (!has_rows(context))
        row_pass(context, NULL, "no variable pins a device or a GID index");
}

const struct check environment_check = {
    .name = "environment",
    .set = SET_INFORMATION,
    .title = "the devices and GID indexes that NCCL, UCX and Mooncake are pinned to exist",
    .explanation =
        {
            .meaning = "Holds NCCL_IB_HCA, UCX_NET_DEVICES, MC_MS_FILTERS and the three GID index "
                       "variables against the live ports and GID tables, and NCCL_SOCKET_IFNAME "
                       "and its like against the netdevs. nccl.conf and ucx.conf count too.",
            .usual_causes =
                "A job script was copied from another cluster, or an index moved when an "
                "address was added or removed.",
            .next_step = "Judge the job's own environment: `uetdiag -D environment --pid PID`.",
        },
    .rules =
        "A variable that leaves the job no usable port or netdev fails. The netdev variables are "
        "NCCL_SOCKET_IFNAME, GLOO_SOCKET_IFNAME, TP_SOCKET_IFNAME and "
        "NVSHMEM_BOOTSTRAP_UID_SOCK_IFNAME. NCCL_IB_GID_INDEX, UCX_IB_GID_INDEX and MC_GID_INDEX "
        "are judged as --gid-index is. A job that may use both the fabric and a management port is "
        "INFO.\n"
        "A variable that the environment lacks is taken from NCCL_CONF_FILE or `~/.nccl.conf`, and "
        "then from `/etc/nccl.conf`. With amdgpu loaded, rccl.conf is read too. UCX's come from "
        "ucx.conf in UCX_CONFIG_DIR, the home directory or `/etc/ucx`, up to its first section.",
    .run = run,
};
