#include "perf/probe/libfabric/domain.h"

#include "core/model/search.h"
#include "perf/probe/rdma/device.h"
#include "perf/probe/socket_address.h"

#include <stdlib.h>
#include <string.h>

#define OLDEST_API FI_VERSION(1, 5) /* which has mr_mode's bits */
/* From this one on, EFA uses the device's RDMA unasked. Later ones lengthen a failed completion. */
#define NEWEST_API FI_VERSION(1, 18)

#define RXM_ON_VERBS "verbs;ofi_rxm"

static const char *const usual_providers[FABRIC_COUNT] = {
    [FABRIC_INFINIBAND] = RXM_ON_VERBS, [FABRIC_ROCE] = RXM_ON_VERBS,
    [FABRIC_IWARP] = RXM_ON_VERBS,      [FABRIC_EFA] = "efa",
    [FABRIC_SLINGSHOT] = "cxi",
};

/* Each may hide a provider or a port. */
static const char *const filters[] = {"FI_PROVIDER",  "FI_VERBS_IFACE", "FI_VERBS_DEVICE_NAME",
                                      "FI_TCP_IFACE", "FI_EFA_IFACE",   "FI_CXI_DEVICE_NAME"};

/* NULL leaves the choice to libfabric, and so to the job's FI_PROVIDER. */
static const char *wanted_provider(const struct probe_request *request)
{
    if (request->spec.provider)
        return request->spec.provider;
    return getenv("FI_PROVIDER") ? NULL : usual_providers[request->local.fabric];
}

static int unusable(struct probe *probe, int status)
{
    return probe_blame(probe, CAUSE_LIBFABRIC_UNUSABLE,
                       "add --env FI_LOG_LEVEL=warn --debug to this run, for the provider's own "
                       "account of it",
                       status);
}

int domain_check(const struct domain *domain, int status, const char *call)
{
    struct probe *probe = domain->probe;

    control_pulse(probe->control);
    if (status >= 0)
        return 0;
    const char *what =
        arena_printf(&probe->arena, "libfabric's %s fails in %s", domain->provider, call);

    if (status == -FI_ENOMEM) {
        status = device_fail_allocation(probe, ENOMEM, what);
        return text_contains(probe->error.message, "memlock") ? status : unusable(probe, status);
    }
    /* Not PROBE_UNSUPPORTED, even for EOPNOTSUPP: the provider had offered it. */
    return unusable(probe, PROBE_FAIL(probe, STAGE_PREPARE, status == -FI_EINVAL ? EINVAL : EIO,
                                      "%s: %s", what, domain->library->strerror(-status)));
}

static int get_offers(struct domain *domain, struct domain_needs needs, const char *provider)
{
    const struct libfabric *library = domain->library;
    struct fi_info *hints = library->dupinfo(NULL);

    if (!hints)
        return -FI_ENOMEM;
    /* Tags keep our own messages apart from the test's. EFA's direct fabric has none, and no long
     * sends. */
    hints->caps = FI_MSG | FI_TAGGED | needs.capabilities;
    hints->mode = FI_CONTEXT | FI_CONTEXT2;
    hints->ep_attr->type = FI_EP_RDM;
    hints->domain_attr->mr_mode =
        FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
    hints->domain_attr->threading = FI_THREAD_DOMAIN;
    hints->tx_attr->op_flags = needs.sends_reach_peer ? FI_TRANSMIT_COMPLETE : 0;
    hints->tx_attr->msg_order = hints->rx_attr->msg_order = needs.ordered_sends ? FI_ORDER_SAS : 0;
    hints->fabric_attr->prov_name = provider ? strdup(provider) : NULL;

    /* No node is named: cxi would take it for a MAC address, and efa for a peer. */
    const int status = library->getinfo(MIN(library->version(), NEWEST_API), NULL, NULL, 0, hints,
                                        &domain->offers);
    library->freeinfo(hints);
    return status;
}

/* verbs and cxi call a domain as the device, and add "-dgram" or "-xrc"; efa adds "-rdm". */
static bool is_domain_of(const char *domain, const char *device)
{
    static const char *const suffixes[] = {"", "-rdm", "-dgram", "-xrc"};

    return device && text_starts_with(domain, device) &&
           ANY_IN_ARRAY(suffix, suffixes, text_equal(domain + strlen(device), *suffix));
}

static bool has_ip_address(const struct fi_info *info)
{
    return info->addr_format == FI_SOCKADDR_IN || info->addr_format == FI_SOCKADDR_IN6 ||
           info->addr_format == FI_SOCKADDR;
}

static bool has_address(const struct fi_info *info, const union socket_address *own)
{
    union socket_address its = {0};

    if (!info->src_addr)
        return false;
    memcpy(&its, info->src_addr, MIN(info->src_addrlen, sizeof(its)));
    if (its.any.sa_family != own->any.sa_family)
        return false;
    return its.any.sa_family == AF_INET ? its.v4.sin_addr.s_addr == own->v4.sin_addr.s_addr
                                        : IN6_ARE_ADDR_EQUAL(&its.v6.sin6_addr, &own->v6.sin6_addr);
}

/* verbs and tcp make an offer for each address, and only that tells a device's ports apart. */
static bool serves(const struct fi_info *info, const struct endpoint *port,
                   const union socket_address *address)
{
    const char *domain = info->domain_attr->name;
    const bool sockets = provider_uses_sockets(info->fabric_attr->prov_name);

    if (sockets != (port->fabric == FABRIC_SOCKETS))
        return false;
    if (has_ip_address(info) ? !has_address(info, address) : port->port > 1)
        return false;
    return sockets || is_domain_of(domain, port->device) ||
           (port->fabric == FABRIC_UET && is_domain_of(domain, port->netdev));
}

static int fail_unserved(struct domain *domain, const char *provider)
{
    struct probe *probe = domain->probe;
    struct arena *arena = &probe->arena;
    const struct endpoint *port = &probe->request->local;
    const uint32_t version = domain->library->version();
    struct text_list hints = {0};
    struct text_list others = {0};

    for (const struct fi_info *info = domain->offers; info; info = info->next)
        text_list_add_unique(
            arena, &others,
            arena_printf(arena, "%s on %s", info->fabric_attr->prov_name, info->domain_attr->name));
    others.count = MIN(others.count, 4);
    if (others.count > 0)
        text_list_add(arena, &hints, "; it offers %s", text_list_join(arena, &others, ", "));
    bool filtered = false;
    FOR_EACH_IN_ARRAY (filter, filters) {
        if (!getenv(*filter))
            continue;
        text_list_add(arena, &hints, "; %s is set", *filter);
        filtered = true;
    }
    const bool lacks_address = !port->address && port->fabric == FABRIC_INFINIBAND;

    if (lacks_address)
        text_list_add(arena, &hints, "; RxM needs an IP address on the port (IPoIB)");
    probe_set_error(probe, STAGE_OPEN, ENODATA, "libfabric %u.%u has no %s%sprovider for %s%s",
                    FI_MAJOR(version), FI_MINOR(version), provider ?: "", provider ? " " : "",
                    port->fabric == FABRIC_SOCKETS ? port->address : port->device,
                    text_list_join(arena, &hints, ""));
    /* A port that was left out on purpose, or one that a provider calls by a name of its own. */
    probe->error.unsupported =
        lacks_address ||
        (others.count > 0 && (filtered || !text_equal(provider, usual_providers[port->fabric])));
    if (probe->error.unsupported)
        return -ENODATA;
    return probe_blame(
        probe, CAUSE_LIBFABRIC_UNUSABLE,
        "see what `fi_info -t FI_EP_RDM` offers there, and name one with --provider; "
        "or give the job's own libfabric with --env LD_LIBRARY_PATH=DIR",
        -ENODATA);
}

static int choose_offer(struct domain *domain, struct domain_needs needs)
{
    struct probe *probe = domain->probe;
    const struct endpoint *port = &probe->request->local;
    const char *provider = wanted_provider(probe->request);
    union socket_address address = {0};
    int status = port->address ? socket_address_of(probe, port, 0, &address) : 0;

    if (status < 0)
        return status;
    status = get_offers(domain, needs, provider);
    domain->provider = provider ?: "provider";
    if (status < 0 && status != -FI_ENODATA)
        return domain_check(domain, status, "fi_getinfo");
    domain->info = domain->offers;
    while (domain->info && !serves(domain->info, port, &address))
        domain->info = domain->info->next;
    if (!domain->info)
        return fail_unserved(domain, provider);
    domain->provider = arena_strdup(&probe->arena, domain->info->fabric_attr->prov_name);
    return 0;
}

/* Where the scheduler gives each job a service of the NIC, a login outside a job has none. */
static int open_domain(struct domain *domain)
{
    const int status = fi_domain(domain->fabric, domain->info, &domain->fid, NULL);

    if (status == -FI_ENOSYS && text_equal(domain->provider, "cxi"))
        return PROBE_UNSUPPORTED(domain->probe,
                                 "no CXI service of %s admits this login (see cxi_service list): "
                                 "run this inside an allocation, with --launcher slurm",
                                 domain->probe->request->local.device);
    return domain_check(domain, status, "fi_domain");
}

int domain_open(struct probe *probe, struct domain_needs needs, struct domain *domain)
{
    struct error error;

    *domain = (struct domain){probe, .library = libfabric_load(needs.small_universe, &error)};
    if (!domain->library)
        return probe_blame(probe, CAUSE_LIBFABRIC_UNUSABLE,
                           "install libfabric1 (Debian) or libfabric (RHEL), or give the job's own "
                           "with --env LD_LIBRARY_PATH=DIR",
                           PROBE_FAIL(probe, STAGE_OPEN, ELIBACC, "%s", error.text));
    control_pulse(probe->control);
    if (domain->library->version() < OLDEST_API)
        return PROBE_UNSUPPORTED(probe, "libfabric is older than 1.5");

    int status = choose_offer(domain, needs);
    if (status == 0)
        status = domain_check(
            domain, domain->library->fabric(domain->info->fabric_attr, &domain->fabric, NULL),
            "fi_fabric");
    return status ?: open_domain(domain);
}

void domain_close(struct domain *domain)
{
    if (domain->fid)
        fi_close(&domain->fid->fid);
    if (domain->fabric)
        fi_close(&domain->fabric->fid);
    if (domain->offers)
        domain->library->freeinfo(domain->offers);
    *domain = (struct domain){0};
}
