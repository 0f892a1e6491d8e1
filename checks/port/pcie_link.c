/* Every PCIe link between an adapter and the root, against what its two ends and the port can do.
 */
#include "checks/check.h"

#include <math.h>

/* 128b/130b coding takes 1.5%, which must not turn a Gen3 x4 slot under a 4X QDR port into a fault.
 */
#define SAME_RATE 0.98

/* A hypervisor's bridges report a link that does not exist. Device 0 is any. */
static const struct {
    uint16_t vendor;
    uint16_t device;
} emulated_bridges[] = {
    {0x1b36, 0},                   /* QEMU */
    {0x104c, 0x8232},              /* QEMU's switch */
    {0x104c, 0x8233}, {0x15ad, 0}, /* VMware */
    {0x1d0f, 0},                   /* Amazon */
};

struct link {
    const char *address; /* of the lower end */
    const char *above;   /* or NULL */
    struct pci_link trained;
    struct pci_link capable; /* the less of the two ends', where they are known */
    struct pci_link card;    /* what the lower end could do in a better slot */
    bool both_ends_known;
};

struct link_list LIST_OF(struct link);

static bool is_emulated(const struct pci_function *function)
{
    return ANY_IN_ARRAY(bridge, emulated_bridges,
                        function->role == PCI_ROLE_BRIDGE && function->vendor == bridge->vendor &&
                            (!bridge->device || function->device == bridge->device));
}

/* A switch is two bridges with no link between them, so the path pairs off from the adapter. */
static struct link_list links_of(struct arena *arena, const struct pci_path *path)
{
    static const struct pci_function nothing;
    struct link_list links = {0};

    for (size_t i = 0; i < path->count && !is_emulated(path->items[i]); i += 2) {
        const struct pci_function *lower = path->items[i];
        const bool has_upper = i + 1 < path->count && !is_emulated(path->items[i + 1]);
        const struct pci_function *upper = has_upper ? path->items[i + 1] : &nothing;
        const struct link link = {
            .address = lower->address,
            .above = upper->address,
            .trained = pci_link_lesser(lower->link, upper->link),
            .capable = pci_link_lesser(lower->link_max, upper->link_max),
            .card = lower->link_max,
            .both_ends_known =
                pci_link_gbps(&lower->link_max) > 0 && pci_link_gbps(&upper->link_max) > 0,
        };

        if (pci_link_gbps(&link.trained) > 0)
            *LIST_ADD(arena, &links) = link;
    }
    return links;
}

static bool is_below(double gbps, double wanted_gbps)
{
    return gbps < wanted_gbps * SAME_RATE;
}

static bool is_downgraded(const struct link *link, double port_gbps)
{
    const double gbps = pci_link_gbps(&link->trained);
    const double capable_gbps = pci_link_gbps(&link->capable);

    return is_below(gbps, capable_gbps > 0 ? capable_gbps : port_gbps);
}

static double fastest_port_gbps(const struct port_view_list *ports)
{
    double gbps = 0;

    FOR_EACH (view, ports)
        gbps = fmax(gbps, port_data_gbps(view->device, view->port));
    return gbps;
}

static const char *ceiling_text(struct arena *arena, const struct link *link, double port_gbps)
{
    return arena_printf(arena, "%s carries %.0f Gb/s%s", pci_link_text(arena, &link->trained),
                        pci_link_gbps(&link->trained),
                        port_gbps > 0 ? arena_printf(arena, ", the port %.0f Gb/s", port_gbps)
                                      : "");
}

static void add_path(const struct check_context *context, const struct link_list *links)
{
    struct arena *arena = context->arena;

    FOR_EACH (link, links) {
        const char *maximum = "its maximum is not known";

        if (pci_link_gbps(&link->capable) > 0)
            maximum = arena_printf(arena, "%s can do %s",
                                   link->both_ends_known ? "both ends" : "the one known end",
                                   pci_link_text(arena, &link->capable));
        row_evidence(context, "%s%s%s: %g GT/s x%u, %.0f Gb/s; %s", link->address,
                     link->above ? " to " : "", link->above ?: "", link->trained.speed_gts.value,
                     (unsigned)link->trained.width.value, pci_link_gbps(&link->trained), maximum);
    }
}

static bool is_slower(const struct link *link, const struct link *than)
{
    return !than || pci_link_gbps(&link->trained) < pci_link_gbps(&than->trained);
}

static void judge_links(const struct check_context *context, const struct rdma_device *device,
                        const struct link_list *links)
{
    const struct port_view_list ports = ports_of_device(context, device);
    const double port_gbps = fastest_port_gbps(&ports);
    const bool is_rail = ANY_OF(view, &ports, port_is_rail(view));
    const struct link *slowest = links->items;
    const struct link *downgraded = NULL;

    FOR_EACH (link, links) {
        if (is_slower(link, slowest))
            slowest = link;
        if (is_downgraded(link, port_gbps) && is_slower(link, downgraded))
            downgraded = link;
    }
    if (downgraded) {
        row_add(context,
                is_rail && is_below(pci_link_gbps(&downgraded->trained), port_gbps) ? RESULT_FAIL
                                                                                    : RESULT_INFO,
                CAUSE_PCIE_DOWNGRADED, device->name, "PCIe link trained low: %s",
                ceiling_text(context->arena, downgraded, port_gbps));
        row_fix(context, "reseat the card and its riser, or move it to a full slot; compare LnkSta "
                         "with LnkCap in:");
        row_command(context, AS_ROOT, "lspci", "-vv", "-s", downgraded->address);
    } else if (is_rail && is_below(pci_link_gbps(&slowest->trained), port_gbps) &&
               is_below(pci_link_gbps(&slowest->trained), pci_link_gbps(&links->items->card))) {
        row_add(context, RESULT_INFO, CAUSE_PCIE_DOWNGRADED, device->name,
                "the card can do %s, and its slot holds it back: %s",
                pci_link_text(context->arena, &links->items->card),
                ceiling_text(context->arena, slowest, port_gbps));
        row_fix(context, "for the port's full rate, move the card to a slot that can do %s",
                pci_link_text(context->arena, &links->items->card));
    } else if (is_below(pci_link_gbps(&slowest->trained), port_gbps)) {
        row_info(context, device->name, "bus-limited by design: %s",
                 ceiling_text(context->arena, slowest, port_gbps));
    } else {
        row_pass(context, device->name, "%s", ceiling_text(context->arena, slowest, port_gbps));
    }
    add_path(context, links);
}

static void judge_device(const struct check_context *context, const struct rdma_device *device)
{
    const struct pci_function *function = facts_device_pci(context->facts, device);
    const struct pci_path path = pci_path_of(context->facts, function);
    const struct link_list links = links_of(context->arena, &path);
    const struct port_view_list ports = ports_of_device(context, device);

    if (ANY_OF(view, &ports, port_is_idle_function(view)))
        row_skip(context, device->name, "its PCIe link is its physical function's");
    else if (links.items)
        judge_links(context, device, &links);
    else if (!function)
        row_skip(context, device->name, "its PCI function is not known");
    else if (function->virtual_function || KNOWN(function->link.width))
        row_skip(context, device->name, "a virtual function shows no PCIe link");
    else
        row_unknown(context, device->name, "PCIe link", function->link.width.presence);
}

const struct check pcie_link_check = {
    .name = "pcie-link",
    .set = SET_PORT,
    .title = "each PCIe link from the adapter to the root, against the port's rate",
    .explanation =
        {
            "A link that trained below what both its ends can do fails when it then carries less "
            "than the port's data rate, and is noted otherwise.",
            "A badly seated card or riser, a slot with fewer lanes, or a setting in the BIOS.",
            "Compare LnkSta with LnkCap in `lspci -vv`; reseat the card, or move it.",
        },
    .rules = "Where the link's maximum is not known, it fails if it carries less than the port's "
             "data rate. A slot that cannot carry that rate at its best is INFO.",
    .nothing_to_judge = "a software device has no PCIe link",
    .judge_device = judge_device,
    .only_hardware = true,
};
