/* The best pair among two hosts' candidates. */
#include "perf/plan/candidates.h"

#include "core/model/reach.h"

#include <string.h>

#define GID_PREFIX_BYTES 8

bool candidate_can_run(const struct candidate *candidate, enum test test)
{
    if (test_has(test, TEST_NEEDS_IP) && !candidate->endpoint.address)
        return false;
    if (!test_has(test, TEST_NEEDS_DEVICE))
        return !test_has(test, TEST_ASKS_APPLICATION) || !candidate->beside_uet;
    /* Whether another kind of device has RU queue pairs is for the program to say. */
    if (test_has(test, TEST_NEEDS_RU))
        return candidate->gid && !candidate->beside_uet;
    if (candidate->endpoint.fabric == FABRIC_EFA)
        return !test_has(test, TEST_NEEDS_RC) || candidate->has_srd;
    return candidate->endpoint.fabric != FABRIC_UET ||
           (candidate->by_libfabric && test_runs_on(test, ENGINE_LIBFABRIC));
}

static bool choose_pkey(struct setting wanted, struct match *match)
{
    const struct rdma_port *a = match->ends[0]->view->port;
    const struct rdma_port *b = match->ends[1]->view->port;

    if (a->pkeys.value.count == 0 || b->pkeys.value.count == 0)
        return !wanted.given;
    return ports_share_partition(a, b, wanted, match->pkey_indexes);
}

static bool share_subnet(const struct candidate *a, const struct candidate *b)
{
    if (!a->endpoint.address || !b->endpoint.address)
        return false;
    const bool there = ip_prefix_contains(&a->address, &b->address.address);
    const bool back = ip_prefix_contains(&b->address, &a->address.address);

    /* A login address may be a translated one, whose subnet its own host does not know. */
    return a->view ? there && back : there || back;
}

/* Separate fabrics mostly keep the default prefix, but one subnet has one manager. */
static bool same_infiniband_subnet(const struct candidate *a, const struct candidate *b)
{
    const uint64_t managers[] = {a->view->port->sm_lid.value, b->view->port->sm_lid.value};

    if (managers[0] && managers[1] && managers[0] != managers[1])
        return false;
    return !a->gid || !b->gid ||
           memcmp(a->gid->gid.bytes, b->gid->gid.bytes, GID_PREFIX_BYTES) == 0;
}

/* All but the routes, which cost more to look up. */
static enum match_quality direct_quality(const struct criteria *criteria, enum test test,
                                         struct match *match)
{
    const struct candidate *a = match->ends[0];
    const struct candidate *b = match->ends[1];
    const enum fabric fabric = a->endpoint.fabric;
    const bool by_ip = !test_has(test, TEST_NEEDS_DEVICE) || port_needs_address(a->view);

    if (fabric != b->endpoint.fabric)
        return MATCH_OTHER_FABRIC;
    if (by_ip && a->address.address.family != b->address.address.family)
        return MATCH_OTHER_FAMILY;
    if (a->is_roce_v1 != b->is_roce_v1)
        return MATCH_OTHER_GID_TYPE;
    if (fabric == FABRIC_INFINIBAND && test_has(test, TEST_NEEDS_DEVICE) &&
        !choose_pkey(criteria->pkey, match))
        return MATCH_NO_PKEY;
    if (share_subnet(a, b))
        return MATCH_SUBNET;
    if (fabric == FABRIC_EFA || (fabric == FABRIC_INFINIBAND && same_infiniband_subnet(a, b)))
        return MATCH_FABRIC;
    return MATCH_UNPROVEN;
}

static bool has_route(const struct candidate *from, const struct candidate *to)
{
    if (!from->endpoint.address || !to->endpoint.address || from->is_roce_v1)
        return false;
    const struct next_hop hop = net_reach(&from->facts->net, from->endpoint.netdev,
                                          &from->address.address, &to->address.address);

    return hop.reach == REACH_ROUTED || hop.reach == REACH_ON_LINK;
}

/* An -H address outranks everything, and then the best rail; but only where they reach the peer. */
static unsigned int rank_on_rail(const struct candidate *a, const struct candidate *b,
                                 unsigned int rail_rank, enum match_quality quality)
{
    const unsigned int logins = (a->is_login ? 1U : 0U) + (b->is_login ? 1U : 0U);
    const unsigned int preference = logins * (MAX_RAILS + 1U) + rail_rank;

    return (quality > MATCH_UNPROVEN ? preference * MATCH_COUNT : 0) + quality;
}

static unsigned int rank(const struct candidate *a, const struct candidate *b,
                         enum match_quality quality)
{
    return rank_on_rail(a, b, a->rail_rank == b->rail_rank ? a->rail_rank : 0, quality);
}

struct match match_best(const struct criteria *criteria, enum test test,
                        const struct candidate_list *ours, const struct candidate_list *theirs)
{
    struct match best = {0};
    unsigned int best_rank = 0;

    FOR_EACH (a, ours) {
        FOR_EACH (b, theirs) {
            struct match match = {.ends = {a, b}};

            if (rank_on_rail(a, b, a->rail_rank, MATCH_SUBNET) <= best_rank)
                break; /* the lists begin with the -H address, so no later one can do better */
            if (!candidate_can_run(a, test) || !candidate_can_run(b, test))
                continue;
            match.quality = direct_quality(criteria, test, &match);
            if (match.quality == MATCH_UNPROVEN && rank(a, b, MATCH_ROUTE) > best_rank &&
                has_route(a, b) && has_route(b, a))
                match.quality = MATCH_ROUTE;
            if (rank(a, b, match.quality) > best_rank) {
                best = match;
                best_rank = rank(a, b, match.quality);
            }
        }
    }
    return best;
}
