#include "checks/stack/stack.h"
#include "checks/uet/uet.h"

#include <errno.h>
#include <string.h>

/* A provider is named for its module, less "rdma_" or "_ib", except these. */
static const struct named_text odd_provider_names[] = {
    {"ib_qib", "ipathverbs"}, {"hfi1", "hfi1verbs"},     {"iw_cxgb4", "cxgb4"},
    {"ib_mthca", "mthca"},    {"hns_roce_hw_v2", "hns"}, {"ionic_rdma", "ionic"},
};

static const char *provider_of(struct arena *arena, const char *driver)
{
    const struct named_text *odd =
        FIRST_IN_ARRAY(each, odd_provider_names, text_equal(driver, each->name));

    if (odd)
        return odd->value;
    if (text_starts_with(driver, "rdma_"))
        return driver + strlen("rdma_");
    const char *suffix = strstr(driver, "_ib");

    return suffix ? arena_strndup(arena, driver, (size_t)(suffix - driver)) : driver;
}

static void explain_provider(const struct check_context *context, const char *provider)
{
    const struct fact_texts *named = &context->facts->verbs.providers;

    if (KNOWN(*named) && !text_list_has(&named->value, provider))
        row_evidence(context, "no file in libibverbs.d names the provider %s", provider);
    else
        row_evidence(context,
                     "the provider lib%s-rdmav*.so is missing, or is of another "
                     "release than libibverbs",
                     provider);
}

/* Vendors whose own driver speaks another ABI than the one in the kernel. */
static const struct vendor_library {
    const char *driver;
    const char *library;
    const char *first_release; /* of rdma-core with a provider at all; NULL if long ago */
} vendor_libraries[] = {
    {"bnxt_re", "Broadcom's libbnxt_re", NULL},
    {"ionic_rdma", "AMD Pensando's libionic", "61"},
    {"erdma", "Alibaba's liberdma", "43"},
};

/* Says whether it knew better than to install the distribution's providers again. */
static bool fix_by_matching_driver(const struct check_context *context,
                                   const struct rdma_device *device)
{
    const struct vendor_library *vendor =
        FIRST_IN_ARRAY(each, vendor_libraries, text_equal(each->driver, device->driver));
    const struct kernel_module *module = facts_module(context->facts, device->driver);
    const struct fact_text *release = &context->facts->verbs.version;
    const bool out_of_tree = module && module->out_of_tree;

    if (text_contains(device->verbs.warning, "kernel ABI") || (vendor && out_of_tree)) {
        if (module && module->version)
            row_evidence(context, "the driver is %s %s", module->name, module->version);
        row_fix(context,
                "install %s of the same release as the loaded driver, in the job's container too%s",
                vendor ? vendor->library : "the vendor's provider",
                out_of_tree
                    ? ""
                    : "; the kernel's own driver needs the distribution's provider instead");
        return true;
    }
    if (!vendor || !vendor->first_release || !KNOWN(*release) ||
        strverscmp(release->value, vendor->first_release) >= 0)
        return false;
    row_evidence(context, "rdma-core is %s, and has this provider only from %s on", release->value,
                 vendor->first_release);
    row_fix(context, "install %s, or rdma-core %s or later", vendor->library,
            vendor->first_release);
    return true;
}

static void report_unlisted(const struct check_context *context, const struct rdma_device *device)
{
    row_fail(context, CAUSE_PROVIDER_MISSING, device->name,
             "the kernel has the device, and libibverbs cannot see it");
    row_evidence(context, "it is in /sys/class/infiniband, and not in ibv_get_device_list()");
    if (device->verbs.warning)
        row_evidence(context, "%s", device->verbs.warning);
    else if (device->driver)
        explain_provider(context, provider_of(context->arena, device->driver));
    if (!fix_by_matching_driver(context, device))
        fix_by_installing(context, PACKAGE_PROVIDERS);
}

static void report_unopened(const struct check_context *context, const struct rdma_device *device)
{
    const int code = (int)device->verbs.open_errno.value;
    const bool denied = code == EACCES || code == EPERM;

    row_fail(context, denied ? CAUSE_DEVICE_NODE : CAUSE_PROVIDER_MISSING, device->name,
             "libibverbs lists the device, and cannot open it");
    row_evidence(context, "ibv_open_device: %s", strerror(code));
    if (denied && device_has_fabric(device, FABRIC_UET) && device_is_software(device)) {
        row_fix(context, "its provider may open a raw socket: add --sudo");
    } else if (denied) {
        row_fix(context, "allow /dev/infiniband in the job's or container's device cgroup");
    } else if (device_has_fabric(device, FABRIC_UET)) {
        row_fix(context,
                "add --sudo; if it still fails, rebuild the provider with its driver, and read:");
        row_command(context, AS_ROOT, "dmesg", "-T");
    } else {
        row_fix(context,
                "read the kernel log for the driver's reason; if it and the provider are of "
                "different releases:");
        fix_by_installing(context, PACKAGE_PROVIDERS);
    }
}

static void judge_device(const struct check_context *context, const struct rdma_device *device)
{
    const struct verbs_view *verbs = &device->verbs;
    const bool works = verbs->listed.value && KNOWN(verbs->open_errno) && !verbs->open_errno.value;

    if (device_is_hung(context, device))
        row_skip(context, device->name, HUNG_REASON);
    else if (works)
        row_pass(context, device->name, "libibverbs lists and opens it");
    else if (uverbs_node_is_bad(device) && check_is_run(context, "uverbs"))
        row_skip(context, device->name, "its device node cannot be used");
    else if (uverbs_node_is_bad(device))
        report_bad_uverbs_node(context, device);
    else if (!KNOWN(verbs->listed))
        row_unknown(context, device->name, "libibverbs' list of devices", verbs->listed.presence);
    else if (!verbs->listed.value && device_has_fabric(device, FABRIC_UET))
        report_uet_provider(context, device);
    else if (!verbs->listed.value)
        report_unlisted(context, device);
    else if (!KNOWN(verbs->open_errno))
        row_unknown(context, device->name, "opening it", verbs->open_errno.presence);
    else
        report_unopened(context, device);
}

static void judge_connection_manager(const struct check_context *context)
{
    const struct fact_bool *present = &context->facts->verbs.cm_present;
    const bool iwarp = ANY_OF(view, context->ports, view->fabric == FABRIC_IWARP);

    if (!KNOWN(*present) || present->value)
        return;
    row_add(context, iwarp ? RESULT_FAIL : RESULT_INFO, CAUSE_LIBRARY_MISSING, NULL,
            "librdmacm.so.1 is missing");
    row_evidence(context, "%s",
                 iwarp ? "iWARP connects only through it"
                       : "programs that connect by RDMA CM need it; plain verbs does not");
    fix_by_installing(context, PACKAGE_LIBRDMACM);
}

static void run(const struct check_context *context)
{
    const struct verbs_library *library = &context->facts->verbs;

    if (!KNOWN(library->loaded)) {
        row_unknown(context, NULL, "libibverbs", library->loaded.presence);
    } else if (!library->loaded.value) {
        row_fail(context, CAUSE_LIBRARY_MISSING, NULL, "libibverbs.so.1 cannot be loaded");
        row_evidence(context, "%s", library->error ?: "dlopen failed");
        fix_by_installing(context, PACKAGE_LIBIBVERBS);
    } else {
        FOR_EACH (device, context->devices)
            judge_device(context, *device);
        judge_connection_manager(context);
    }
}

const struct check provider_check = {
    .name = "provider",
    .set = SET_STACK,
    .title = "libibverbs loads, and lists and opens each device",
    .explanation =
        {
            .meaning =
                "libibverbs needs a provider library for each kind of device, and silently "
                "leaves out a device that has none. This compares its list with the kernel's.",
            .usual_causes = "A container image has libibverbs without the providers, or a vendor's "
                            "libraries are mixed with the distribution's.",
            .next_step = "Run `IBV_SHOW_WARNINGS=1 ibv_devices`, and look in /etc/libibverbs.d.",
        },
    .rules = "A missing librdmacm fails on iWARP, and is INFO elsewhere.",
    .run = run,
};
