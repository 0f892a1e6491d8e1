#include "checks/stack/stack.h"

#define MODULE "ib_uverbs"
#define CM_MODULE "rdma_ucm"

bool uverbs_node_is_bad(const struct rdma_device *device)
{
    return device->uverbs.presence == FACT_NOT_THERE ||
           device->uverbs_node.presence == FACT_NOT_THERE ||
           device->uverbs_node.presence == FACT_NOT_PERMITTED;
}

/* A container sees every adapter in sysfs, and is given nodes for its own only. */
static bool belongs_to_another_container(const struct check_context *context,
                                         const struct rdma_device *device)
{
    if (!context->facts->identity.in_container.value || device_is_software(device) ||
        device->uverbs_node.presence != FACT_NOT_THERE ||
        criteria_names(context->criteria, device->name, 0))
        return false;
    return ANY_OF(other, context->devices, KNOWN((*other)->uverbs_node));
}

/* On devtmpfs the kernel makes a node once, and udev never does; sysfs has its numbers. */
static void make_node(const struct check_context *context, const char *class, const char *name)
{
    struct arena *arena = context->arena;

    row_command(context, AS_ROOT, "mkdir", "-p", "/dev/infiniband");
    row_command(
        context, AS_ROOT, "sh", "-c",
        arena_printf(
            arena, "mknod -m 666 %s c $(tr : \" \" <%s)",
            text_shell_word(arena, arena_printf(arena, "/dev/infiniband/%s", name)),
            text_shell_word(arena, arena_printf(arena, "/sys/class/%s/%s/dev", class, name))));
}

/* A host can look like a container, and a container like a host, so both are told. */
static void fix_node(const struct check_context *context, const char *path, const char *uverbs,
                     bool denied)
{
    if (context->facts->process.pid && !denied)
        row_fix(context, "if it is a systemd service, set PrivateDevices=no; or else");
    row_fix(context,
            "start a container with --device=/dev/infiniband, or with the RDMA device plugin's "
            "resource; on a host, %s:",
            denied ? "let every user open the node" : "make the node again");
    if (denied)
        row_command(context, AS_ROOT, "chmod", "666", path);
    else
        make_node(context, "infiniband_verbs", uverbs);
}

static void report_node(const struct check_context *context, const struct rdma_device *device)
{
    const bool denied = device->uverbs_node.presence == FACT_NOT_PERMITTED;
    const char *user = context->facts->identity.user.value;
    const char *path =
        arena_printf(context->arena, "/dev/infiniband/%s", device->uverbs.value ?: "uverbs*");

    if (belongs_to_another_container(context, device)) {
        row_info(context, device->name, "%s is not given to this container", path);
        return;
    }
    row_fail(context, CAUSE_DEVICE_NODE, device->name, "%s %s", path,
             denied ? "cannot be opened: permission denied" : "is missing");
    row_evidence(context, "the kernel has the device, and programs reach it by that node");
    if (context->facts->process.pid)
        row_evidence(context, "this is as process %u sees it", context->facts->process.pid);
    else if (denied && device->uverbs_node_mode)
        row_evidence(context, "its mode is %s, and the user is %s", device->uverbs_node_mode,
                     user ?: "not known");
    fix_node(context, path, device->uverbs.value ?: "uverbsN", denied);
}

static void report_no_uverbs(const struct check_context *context, const char *subject,
                             const char *summary)
{
    row_fail(context, CAUSE_UVERBS_MISSING, subject, "%s", summary);
    row_evidence(context, "the device is in /sys/class/infiniband, and has no entry in "
                          "/sys/class/infiniband_verbs");
    fix_by_loading(context, MODULE);
}

void report_bad_uverbs_node(const struct check_context *context, const struct rdma_device *device)
{
    if (device->uverbs.presence != FACT_NOT_THERE)
        report_node(context, device);
    else if (context->facts->identity.from_sysroot)
        row_skip(context, device->name, "the copied tree has no uverbs entry for it");
    else
        report_no_uverbs(context, device->name, "the kernel gives programs no access to it");
}

static bool can_use_cm(const struct port_view *view)
{
    return view->role == ROLE_FABRIC && view->fabric != FABRIC_EFA && view->fabric != FABRIC_UET &&
           !uverbs_node_is_bad(view->device);
}

/* Alibaba's driver can be built without RDMA CM, for Compat mode, which is no iWARP. */
static void judge_cm_access(const struct check_context *context)
{
    const struct fact_bool *node = &context->facts->settings.cm_node;
    const bool iwarp =
        ANY_OF(view, context->ports, can_use_cm(view) && view->fabric == FABRIC_IWARP);
    const enum result result = iwarp ? RESULT_FAIL : RESULT_INFO;

    if (!ANY_OF(view, context->ports, can_use_cm(view)) || node->value)
        return;
    if (facts_module_unloaded(context->facts, CM_MODULE)) {
        row_add(context, result, CAUSE_MODULE_MISSING, CM_MODULE,
                "module is not loaded, so programs cannot connect by RDMA CM");
        fix_by_loading(context, CM_MODULE);
    } else if (KNOWN(*node)) {
        row_add(context, result, CAUSE_DEVICE_NODE, "rdma_cm",
                "/dev/infiniband/rdma_cm is missing, so programs cannot connect by RDMA CM");
        row_fix(context,
                "give a container all of /dev/infiniband; on a host, make the node again:");
        make_node(context, "misc", "rdma_cm");
    } else {
        return;
    }
    row_evidence(context, "%s",
                 iwarp ? "iWARP connects in no other way"
                       : "programs that exchange queue pair numbers themselves still run");
}

static void run(const struct check_context *context)
{
    const struct facts *facts = context->facts;
    const struct rdma_device *unjudged = NULL;

    if (facts_module_unloaded(facts, MODULE) && !facts_has_uverbs(facts)) {
        report_no_uverbs(context, NULL, MODULE " is not loaded, so no program can use RDMA");
        return;
    }
    if (facts_module_loaded(facts, MODULE) || facts_has_uverbs(facts))
        row_pass(context, MODULE, "loaded");
    FOR_EACH (each, context->devices) {
        const struct rdma_device *device = *each;

        if (KNOWN(device->uverbs_node) && KNOWN(device->uverbs))
            row_pass(context, device->name, "/dev/infiniband/%s is usable", device->uverbs.value);
        else if (uverbs_node_is_bad(device))
            report_bad_uverbs_node(context, device);
        else
            unjudged = device;
    }
    if (unjudged)
        row_unknown(context, NULL, "/dev/infiniband", unjudged->uverbs_node.presence);
    judge_cm_access(context);
}

const struct check uverbs_check = {
    .name = "uverbs",
    .aliases = WORDS("ibverbs loaded"),
    .set = SET_STACK,
    .title = "ib_uverbs is loaded, and this user can open each device's node",
    .explanation =
        {
            .meaning = "Programs reach an RDMA device through the ib_uverbs module and a node in "
                       "/dev/infiniband. Without either, libibverbs lists no device.",
            .usual_causes = "A container was started without /dev/infiniband, or rdma-core's udev "
                            "rules, which load the module and open the nodes to all, are missing.",
            .next_step = "Run `ls -l /dev/infiniband` as the user of the job, in its container.",
        },
    .rules = "In a container, an adapter whose node was not passed in is INFO while another "
             "adapter has one. A missing rdma_ucm fails on iWARP, and is INFO elsewhere.",
    .run = run,
};
