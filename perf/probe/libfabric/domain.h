/* The request's local port as libfabric sees it: the provider that serves it, and its domain. */
#ifndef PERF_PROBE_LIBFABRIC_DOMAIN_H
#define PERF_PROBE_LIBFABRIC_DOMAIN_H

#include "perf/probe/libfabric/library.h"
#include "perf/probe/step.h"

#include <rdma/fi_domain.h>

struct domain_needs {
    uint64_t capabilities; /* beyond FI_MSG and FI_TAGGED */
    bool ordered_sends;
    bool sends_reach_peer; /* before they complete; TCP would complete them at the socket */
    bool small_universe;   /* as for libfabric_load() */
};

struct domain {
    struct probe *probe;
    const struct libfabric *library;
    struct fi_info *offers;
    struct fi_info *info; /* the one of them that is the port */
    const char *provider; /* in the probe's arena */
    struct fid_fabric *fabric;
    struct fid_domain *fid;
};

/* Fails at STAGE_OPEN, with ELIBACC where there is no library and ENODATA where no provider. */
int domain_open(struct probe *probe, struct domain_needs needs, struct domain *domain);
void domain_close(struct domain *domain); /* however far it came */

static inline bool domain_has_mr_mode(const struct domain *domain, int mode)
{
    return domain->info->domain_attr->mr_mode & mode;
}

static inline bool domain_is_verbs(const struct domain *domain)
{
    return text_starts_with(domain->provider, "verbs");
}

/* For a call that sets something up, and returned `status`: 0, or else fails in its words. */
int domain_check(const struct domain *domain, int status, const char *call);

#endif
