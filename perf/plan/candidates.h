/* The ways in which one host could be addressed, whoever its peer is; and the best pair of them. */
#ifndef PERF_PLAN_CANDIDATES_H
#define PERF_PLAN_CANDIDATES_H

#include "core/report/nics.h"
#include "core/report/scope.h"

#define MAX_RAILS UINT8_MAX

/* An active port with one of its addresses; or, with FABRIC_NONE, just an address. */
struct candidate {
    struct endpoint endpoint;     /* all but the P_Key and `chosen_by`, which depend on the peer */
    const struct facts *facts;    /* of its host */
    const struct port_view *view; /* or NULL */
    const struct gid_entry *gid;  /* or NULL */
    struct ip_prefix address;     /* IP_NONE for none */
    bool is_login;                /* the address that was logged in to */
    bool is_roce_v1;
    bool has_srd;         /* an EFA port, where perftest or libfabric runs the tests */
    bool by_libfabric;    /* which may have a provider for a UET port */
    bool beside_uet;      /* another port of its host speaks UET, and takes the RU tests */
    const char *variable; /* the job's, that names its port; or NULL */
    uint8_t rail_rank;    /* equal on one rail, and highest on the best; 0 on none */
    struct endpoint_list endpoints;
};

struct candidate_list LIST_OF(struct candidate);

struct host_candidates {
    const struct host *host;
    struct candidate_list rdma;          /* best first */
    struct candidate_list plain;         /* for TCP without RDMA; may be empty */
    struct candidate_list management;    /* never measured unasked */
    const struct probe_error *rejection; /* why `rdma` is empty, where it is */
    const struct endpoint *slingshot;    /* the NIC that takes the place of `rdma`, or NULL */
    struct endpoint bare;                /* names only the host */
};

/* Of the ports that are in scope. */
struct host_candidates candidates_of(struct arena *arena, const struct criteria *criteria,
                                     const struct host *host);

/* As if the host had only this port. `bare` names it, and `plain` holds its netdev's addresses. */
struct host_candidates candidates_of_port(struct arena *arena, const struct criteria *criteria,
                                          const struct host *host, const struct port_view *view);

/* A STAGE_PLAN error. With CAUSE_NONE nothing is at fault, and the cell is SKIP. */
const struct probe_error *plan_error(struct arena *arena, enum cause cause, const char *host,
                                     const char *format, ...) PRINTF_LIKE(4, 5);

/* How well two candidates suit each other, worst first. Below MATCH_UNPROVEN they cannot talk. */
enum match_quality {
    MATCH_NO_CANDIDATE,
    MATCH_OTHER_FABRIC,
    MATCH_OTHER_FAMILY,
    MATCH_OTHER_GID_TYPE,
    MATCH_NO_PKEY,
    MATCH_UNPROVEN, /* worth a try: different subnets prove nothing */
    MATCH_FABRIC,   /* InfiniBand or EFA, which need no IP */
    MATCH_ROUTE,
    MATCH_SUBNET,
    MATCH_COUNT
};

/* Without a usable pair, the one that came nearest. With MATCH_NO_CANDIDATE the ends are NULL. */
struct match {
    enum match_quality quality;
    struct candidate *ends[2];
    uint16_t pkey_indexes[2];
};

bool candidate_can_run(const struct candidate *candidate, enum test test);

struct match match_best(const struct criteria *criteria, enum test test,
                        const struct candidate_list *ours, const struct candidate_list *theirs);

#endif
