#include "diagnose/matrix/ceiling.h"

#include "core/base/clock.h"
#include "core/model/facts.h"
#include "diagnose/matrix/other_jobs.h"

#include <math.h>

/* With less than this, a healthy port is not filled. */
#define FILLING_BYTES 65536
#define FILLING_DEPTH 8
#define FILLING_NS (10 * NS_PER_MS)
/* Packet headers leave 75 to 95% of a PCIe link for payload. */
#define SITS_FROM 0.72
#define SITS_UP_TO 1.02

#define MBPS_PER_GBPS 1000.0

/* Those at one end of a cell. */
struct ceilings {
    const struct endpoint *end;
    double link_gbps;               /* the port's rate, or the netdev's speed where that is less */
    const struct pci_function *hop; /* the slowest PCIe link; NULL where it is not known */
    double bus_gbps;
    enum bus_limit limit;
};

struct cell_ceilings {
    struct ceilings ends[2];
    double link_gbps;
};

static bool sits_at(double gbps, double ceiling_gbps)
{
    return gbps >= SITS_FROM * ceiling_gbps && gbps <= SITS_UP_TO * ceiling_gbps;
}

/* The kernel rounds an Ethernet speed to an InfiniBand rate: Linux 6.1 calls 50 Gb/s 100. */
static double link_gbps_of(const struct facts *facts, const struct endpoint *end)
{
    const struct rdma_port *port = facts_port(facts, end->device, end->port);
    const struct netdev *netdev = port ? facts_port_netdev(facts, port) : NULL;
    const struct netdev *master = netdev ? facts_netdev(facts, netdev->master) : NULL;

    if (master && text_equal(master->kind, "bond"))
        netdev = master;
    if (end->fabric == FABRIC_INFINIBAND || !netdev || !KNOWN(netdev->speed_mbps) ||
        netdev->speed_mbps.value == 0)
        return end->link_gbps;
    return fmin(end->link_gbps, (double)netdev->speed_mbps.value / MBPS_PER_GBPS);
}

static bool reaches(double gbps, struct pci_link link)
{
    return pci_link_gbps(&link) > 0 && gbps >= pci_link_gbps(&link);
}

static enum bus_limit limit_of(const struct facts *facts, const struct rdma_device *device,
                               const struct ceilings *ceilings)
{
    const struct pci_function *hop = ceilings->hop;
    const struct pci_function *above = pci_find(&facts->pci, hop->parent);

    if (reaches(ceilings->bus_gbps, facts_device_pci(facts, device)->link_max))
        return BUS_LIMIT_CARD;
    return above && reaches(ceilings->bus_gbps, pci_link_lesser(hop->link_max, above->link_max))
               ? BUS_LIMIT_SLOT
               : BUS_LIMIT_FAULT;
}

static struct ceilings ceilings_at(const struct report *report, const struct endpoint *end)
{
    const struct host *host = report_host(report, end->host);
    const struct facts *facts = host ? host->facts : NULL;
    const struct rdma_device *device = facts ? facts_device(facts, end->device) : NULL;
    struct ceilings ceilings = {end, .link_gbps = end->link_gbps};

    if (!device || !device_rate_is_real(device))
        return ceilings;
    ceilings.link_gbps = link_gbps_of(facts, end);
    ceilings.hop = facts_pci_bottleneck(facts, device);
    if (ceilings.hop) {
        ceilings.bus_gbps = pci_link_gbps(&ceilings.hop->link);
        ceilings.limit = limit_of(facts, device, &ceilings);
    }
    return ceilings;
}

static struct cell_ceilings ceilings_of(const struct report *report, const struct cell *cell)
{
    const struct ceilings from = ceilings_at(report, cell->from);
    const struct ceilings to = ceilings_at(report, cell->to);

    return (struct cell_ceilings){{from, to}, fmin(from.link_gbps, to.link_gbps)};
}

static bool bus_binds(const struct ceilings *end, const struct cell_ceilings *all, double gbps)
{
    return end->hop && end->bus_gbps < all->link_gbps && sits_at(gbps, end->bus_gbps);
}

static bool should_fill(const struct cell *cell, const struct measurement *measurement)
{
    return cell_is_rdma(cell) && cell->size_bytes >= FILLING_BYTES &&
           (measurement->method.depth == 0 || measurement->method.depth >= FILLING_DEPTH) &&
           (measurement->elapsed_ns == 0 || measurement->elapsed_ns >= FILLING_NS) &&
           other_load_gbps(cell, measurement) == 0;
}

bool ceiling_missed(const struct report *report, const struct cell *cell,
                    const struct measurement *measurement)
{
    const double gbps = measurement->bandwidth_gbps;

    if (gbps >= cell_link_gbps(cell) / 2 || !should_fill(cell, measurement))
        return false;
    const struct cell_ceilings all = ceilings_of(report, cell);
    double least_gbps = all.link_gbps;
    bool held_back = false;

    FOR_EACH_IN_ARRAY (end, all.ends) {
        /* A virtual machine's bridges may claim less than they carry. */
        if (end->hop && gbps <= SITS_UP_TO * end->bus_gbps)
            least_gbps = fmin(least_gbps, end->bus_gbps);
        held_back |= end->limit != BUS_LIMIT_CARD && bus_binds(end, &all, gbps);
    }
    return gbps < (held_back ? all.link_gbps : least_gbps) / 2;
}

struct bus_bound ceiling_bound_hosts(const struct cell_index *matrix,
                                     const struct index_list *cells)
{
    bool *bound = ARENA_ARRAY(matrix->scratch, bool, matrix->nodes->count);
    enum bus_limit limit = BUS_LIMIT_CARD;

    FOR_EACH (index, cells) {
        const struct cell *cell = &matrix->cells[*index];
        const struct cell_ceilings all = ceilings_of(matrix->diagnosis->report, cell);
        bool explained = false;

        FOR_EACH_IN_ARRAY (end, all.ends) {
            if (!bus_binds(end, &all, cell->measurement.bandwidth_gbps))
                continue;
            explained = bound[node_of(matrix->nodes, end->end)] = true;
            limit = end->limit > limit ? end->limit : limit;
        }
        if (!explained)
            return (struct bus_bound){0};
    }
    return (struct bus_bound){nodes_marked(matrix->scratch, matrix->nodes, bound), limit};
}

static void explain_bus(const struct cell_index *matrix, const struct ceilings *bus, double gbps,
                        struct account *account)
{
    struct arena *arena = matrix->diagnosis->arena;
    const char *host = nic_text(arena, matrix->nodes->items[node_of(matrix->nodes, bus->end)].nic);

    if (!bus->hop) {
        account_say(arena, account, "the PCIe link of %s is not known", host);
        return;
    }
    account_say(arena, account,
                "the PCIe link of %s (%s, %s) carries %.4g Gb/s: this is %.0f%% of it", host,
                bus->hop->address, pci_link_text(arena, &bus->hop->link), bus->bus_gbps,
                100 * gbps / bus->bus_gbps);
}

static const char *name_ceiling(const struct cell_index *matrix, const struct cell_ceilings *all,
                                double gbps)
{
    struct index_list bound = {0};

    FOR_EACH_IN_ARRAY (end, all->ends) {
        if (bus_binds(end, all, gbps))
            *LIST_ADD(matrix->scratch, &bound) = node_of(matrix->nodes, end->end);
    }
    if (bound.count > 0)
        return arena_printf(matrix->diagnosis->arena, "the PCIe ceiling of %s",
                            words_hosts(matrix->diagnosis, &bound));
    return sits_at(gbps, all->link_gbps) ? "the link's rate" : NULL;
}

const char *ceiling_explain(const struct cell_index *matrix, size_t cell, double gbps,
                            struct account *account)
{
    struct arena *arena = matrix->diagnosis->arena;
    const struct cell *measured = &matrix->cells[cell];
    const struct cell_ceilings all = ceilings_of(matrix->diagnosis->report, measured);
    const struct ceilings *ends = all.ends;
    const double bus_gbps = ends[0].hop && ends[1].hop ? fmin(ends[0].bus_gbps, ends[1].bus_gbps)
                                                       : fmax(ends[0].bus_gbps, ends[1].bus_gbps);

    if (all.link_gbps <= 0)
        return NULL;
    account_say(arena, account, "the link carries %.4g Gb/s%s: this is %.0f%% of it", all.link_gbps,
                all.link_gbps < cell_link_gbps(measured) ? ", by the netdev's speed" : "",
                100 * gbps / all.link_gbps);
    account_number(arena, account, "link_gbps", all.link_gbps);
    FOR_EACH_IN_ARRAY (bus, all.ends)
        explain_bus(matrix, bus, gbps, account);
    if (bus_gbps > 0)
        account_number(arena, account, "pcie_gbps", bus_gbps);

    const char *ceiling = name_ceiling(matrix, &all, gbps);
    if (ceiling)
        account_text(arena, account, "sits_at", text_contains(ceiling, "PCIe") ? "pcie" : "link");
    else if (sits_at(gbps, bus_gbps / 2))
        account_say(arena, account,
                    "it sits at no ceiling that the hosts report, but at %.0f%% of a PCIe link "
                    "half as wide or as fast: compare LnkSta in the output of lspci -vv",
                    200 * gbps / bus_gbps);
    else
        account_say(arena, account, "it sits at neither ceiling");
    return ceiling;
}
