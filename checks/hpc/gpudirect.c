/* Whether an adapter can reach GPU memory, and without a detour through the root complex. */
#include "checks/hpc/gpu.h"

#include <linux/pci_regs.h>
#include <string.h>

#define FIRST_DMA_BUF_KERNEL "5.12"
/* From this release on, NVIDIA installs its open kernel module unless told otherwise. */
#define FIRST_OPEN_DRIVER "560"

static const char *const peer_memory_modules[] = {"nvidia_peermem", "nv_peer_mem",
                                                  "efa_nv_peermem"};

/* RHEL 8 keeps its version number while it takes in newer RDMA code. */
static bool predates_dma_buf(const char *release)
{
    return strverscmp(release, FIRST_DMA_BUF_KERNEL) < 0 && !text_contains(release, ".el8");
}

static void judge_dma_buf(const struct check_context *context, const char *release)
{
    const struct fact_bool *open = &context->facts->settings.nvidia_is_open;
    const struct kernel_module *driver = facts_module(context->facts, "nvidia");
    const bool recent =
        driver && driver->version && strverscmp(driver->version, FIRST_OPEN_DRIVER) >= 0;

    if (predates_dma_buf(release)) {
        row_add(context, HPC_RESULT(context), CAUSE_GPUDIRECT_UNAVAILABLE, NULL,
                "no peer-memory module, and no dma-buf in this kernel");
        row_evidence(context, "nvidia_peermem is not loaded; kernel %s is older than %s", release,
                     FIRST_DMA_BUF_KERNEL);
    } else if (KNOWN(*open) ? open->value : recent) {
        row_info(context, NULL, "no peer-memory module: GPUDirect rests on dma-buf");
        return;
    } else if (KNOWN(*open)) {
        row_add(context, HPC_RESULT(context), CAUSE_GPUDIRECT_UNAVAILABLE, NULL,
                "no peer-memory module, and no dma-buf in NVIDIA's proprietary kernel module");
        row_evidence(context, "nvidia_peermem is not loaded");
    } else {
        row_add(context, RESULT_INFO, CAUSE_GPUDIRECT_UNAVAILABLE, NULL,
                "no peer-memory module, so GPUDirect works only if dma-buf does");
        row_evidence(
            context,
            "dma-buf needs NVIDIA's open kernel module, and nothing shows that this is it");
    }
    /* EFA's driver does not register with nvidia-peermem. */
    if (has_device_of(context, "efa"))
        row_fix(context,
                "install NVIDIA's open kernel module, which EFA needs to reach GPU memory");
    else
        row_command(context, AS_ROOT, "modprobe", "nvidia-peermem");
}

static void judge_memory_access(const struct check_context *context, bool nvidia)
{
    const struct facts *facts = context->facts;
    const struct kernel_module *usual = facts_module(facts, peer_memory_modules[0]);
    const struct fact_text *release = &facts->identity.kernel_release;
    const char *const *loaded =
        FIRST_IN_ARRAY(name, peer_memory_modules, facts_module_loaded(facts, *name));

    if (loaded) {
        row_pass(context, NULL, "%s is loaded", *loaded);
    } else if (!nvidia) {
        row_skip(context, NULL, "this GPU's driver does not show its peer-memory support");
    } else if (!usual || !KNOWN(usual->loaded) || !KNOWN(*release)) {
        row_skip(context, NULL, "the loaded modules or the kernel release are not known");
    } else if (facts_module_unloaded(facts, "nvidia")) {
        row_skip(context, NULL, "NVIDIA's driver is not loaded");
    } else {
        judge_dma_buf(context, release->value);
    }
}

/* How many functions of `path` lead up to the first one that `other` shares; 0 for none. */
static size_t steps_to_meet(const struct pci_path *path, const struct pci_path *other)
{
    for (size_t i = 0; i < path->count; i++) {
        if (ANY_OF(hop, other, *hop == path->items[i]))
            return i + 1;
    }
    return 0;
}

struct acs_settings {
    bool shares_switch;
    enum presence unread; /* FACT_PRESENT while every bridge could be read */
    struct text_list redirecting;
};

static void read_acs_along(struct arena *arena, struct acs_settings *settings,
                           const struct pci_path *path, const struct pci_path *other)
{
    const size_t steps = steps_to_meet(path, other);

    for (size_t i = 1; i < steps && i < path->count; i++) {
        const struct fact_u64 *acs = &path->items[i]->acs_control;

        settings->shares_switch = true;
        if (KNOWN(*acs) && (acs->value & (PCI_ACS_RR | PCI_ACS_CR)))
            text_list_add_unique(arena, &settings->redirecting, path->items[i]->address);
        else if (!KNOWN(*acs) && acs->presence != FACT_NOT_THERE)
            settings->unread = acs->presence;
    }
}

static void judge_path(const struct check_context *context, const struct rdma_device *device)
{
    const struct pci_path nic =
        pci_path_of(context->facts, facts_device_pci(context->facts, device));
    struct acs_settings settings = {.unread = FACT_PRESENT};

    FOR_EACH (function, &context->facts->pci.functions) {
        if (!is_accelerator(function))
            continue;
        const struct pci_path gpu = pci_path_of(context->facts, function);

        read_acs_along(context->arena, &settings, &nic, &gpu);
        read_acs_along(context->arena, &settings, &gpu, &nic);
    }
    if (uses_data_direct(context->facts)) {
        row_info(context, device->name,
                 "Data Direct needs some ACS bits on; rdma_topo check judges them");
    } else if (settings.redirecting.count) {
        row_add(context, HPC_RESULT(context), CAUSE_GPUDIRECT_UNAVAILABLE, device->name,
                "ACS sends its GPU traffic through the root complex");
        row_evidence(context, "ACS redirect is on at %s",
                     text_list_join(context->arena, &settings.redirecting, ", "));
        row_fix(context,
                "unless virtual machines use these devices, turn ACS off in the BIOS, or for each "
                "bridge:");
        FOR_EACH (bridge, &settings.redirecting)
            row_command(context, AS_ROOT, "setpci", "-s", *bridge, "ECAP_ACS+6.w=0");
    } else if (settings.unread != FACT_PRESENT) {
        row_unknown(context, device->name, "ACS settings", settings.unread);
    } else if (settings.shares_switch) {
        row_pass(context, device->name, "shares a PCIe switch with a GPU, with no ACS redirect");
    } else {
        row_info(context, device->name, "is not seen to share a PCIe switch with a GPU");
    }
}

static void run(const struct check_context *context)
{
    const struct pci_function_list *functions = &context->facts->pci.functions;
    const struct rdma_device *last = NULL;

    if (!has_gpu_fabric(context))
        return;
    judge_memory_access(context,
                        ANY_OF(function, functions,
                               is_accelerator(function) && function->vendor == PCI_VENDOR_NVIDIA));
    FOR_EACH (view, context->ports) {
        if (port_serves_gpus(view) && view->device != last) {
            judge_path(context, view->device);
            last = view->device;
        }
    }
}

const struct check gpudirect_check = {
    .name = "gpudirect",
    .set = SET_HOST,
    .also_hpc = true,
    .title = "peer memory or dma-buf, and ACS between each adapter and its GPU",
    .explanation =
        {
            "An adapter reaches GPU memory through a peer-memory module or dma-buf. ACS redirect "
            "on a "
            "bridge between the two sends that traffic through the CPU, which slows or stalls it.",
            "nvidia-peermem is not loaded at boot, or the BIOS or the IOMMU turned ACS on.",
            "Run `modprobe nvidia-peermem`; look for ReqRedir+ under ACSCtl in `lspci -vv`, as "
            "root.",
        },
    .rules = "It is INFO under -d, and FAIL under --hpc-check. dma-buf takes Linux 5.12 and "
             "NVIDIA's open kernel module. Reading ACS takes root. Where ConnectX-8 Data Direct "
             "needs ACS on, the row points at `rdma_topo check` instead.",
    .nothing_to_judge = "no GPU beside a fabric adapter",
    .run = run,
};
