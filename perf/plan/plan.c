#include "perf/plan/plan.h"

#include "core/report/retest.h"
#include "perf/plan/rails.h"

#include <stdio.h>

/* How many peers are asked which port a host really uses, for its loopback. */
#define LOOPBACK_PEERS 4

struct planner {
    struct report *report;
    struct host_candidates *hosts; /* parallel to report->hosts */
    bool *in_ring;                 /* likewise: it is cabled straight to several hosts */
    struct rail_list rails;        /* empty where two hosts use one port each */
    size_t first_cell;             /* of its first table, or SIZE_MAX */
    struct pairing_list pairings;  /* what plan_pairings() last returned */
    struct endpoint_list sockets;  /* the twins that over_sockets() has made, */
    struct map socket_indexes;     /* by the address of the original */
};

/* A job hangs on any of its rails, so -t and a mesh take them all, unless told which port. */
static bool measures_every_rail(const struct report *report, bool for_mesh)
{
    return rails_are_asked_for(report) || ((for_mesh || report->mode == MODE_TROUBLESHOOT) &&
                                           report->criteria.devices.count == 0 &&
                                           !ANY_OF(host, &report->hosts, host->data_address));
}

/* A subnet of just two hosts is a cable between them, where one has another such to a third. */
static void find_rings(struct planner *planner, const struct rail_list *rails)
{
    struct arena *arena = &planner->report->arena;
    const size_t count = planner->report->hosts.count;
    const struct nic **partners = ARENA_ARRAY(arena, const struct nic *, count);

    planner->in_ring = ARENA_ARRAY(arena, bool, count);
    FOR_EACH (rail, rails) {
        const struct nic *ends[2];
        size_t members = 0;

        for (size_t host = 0; host < count && rail->subnet; host++) {
            if (rail->nics[host])
                ends[members++ % 2] = rail->nics[host];
        }
        for (size_t end = 0; members == 2 && end < 2; end++) {
            const size_t host = ends[end]->owner->host;

            planner->in_ring[host] |=
                partners[host] && partners[host]->owner != ends[1 - end]->owner;
            partners[host] = ends[1 - end];
        }
    }
    FOR_EACH (rail, rails) {
        for (size_t host = 0; host < count; host++)
            rail->excused[host] |= planner->in_ring[host];
    }
}

static struct planner *planner_after(struct report *report, const struct map *earlier_ports,
                                     bool for_mesh)
{
    struct planner *planner = ARENA_NEW(&report->arena, struct planner);
    struct endpoint_list idle = {0};

    planner->report = report;
    planner->first_cell = SIZE_MAX;
    planner->hosts = ARENA_ARRAY(&report->arena, struct host_candidates, report->hosts.count);
    for (size_t i = 0; i < report->hosts.count; i++)
        planner->hosts[i] =
            candidates_of(&report->arena, &report->criteria, &report->hosts.items[i]);
    const struct rail_list rails = rails_find(report, &idle);

    rails_rank(&rails, planner->hosts, report->hosts.count, earlier_ports);
    find_rings(planner, &rails);
    if (rails_are_asked_for(report))
        rails_note_idle(report, &idle);
    if (measures_every_rail(report, for_mesh)) {
        rails_label(report, &rails);
        planner->rails = rails;
    }
    return planner;
}

static void add_tested_end(struct arena *arena, struct map *ports, const struct tested_end *end)
{
    if (end->host && end->subject)
        map_add(arena, ports, arena_printf(arena, "%s %s", end->host, end->subject), 0);
}

/* --retest has fewer hosts than the run that failed, and among them another rail may look best. */
struct planner *planner_new(struct report *report)
{
    struct map ports = {0};

    FOR_EACH (earlier, &report->retest) {
        FOR_EACH (test, &earlier->tests) {
            add_tested_end(&report->arena, &ports, &test->from);
            add_tested_end(&report->arena, &ports, &test->to);
        }
    }
    return planner_after(report, &ports, false);
}

struct planner *planner_for_cells(struct report *report, const struct cell_selection *earlier)
{
    struct map ports = {0};

    FOR_EACH (cell, earlier) {
        map_add(&report->arena, &ports, endpoint_label(&report->arena, (*cell)->from), 0);
        map_add(&report->arena, &ports, endpoint_label(&report->arena, (*cell)->to), 0);
    }
    return planner_after(report, &ports, false);
}

static const char *reason_for(const struct planner *planner, const struct host_candidates *own,
                              const struct candidate *candidate, enum match_quality quality)
{
    const struct criteria *criteria = &planner->report->criteria;
    const struct endpoint *endpoint = &candidate->endpoint;

    if (own->bare.rail)
        return own->bare.chosen_by;
    if (own->host->data_address)
        return "the data address";
    if (endpoint->device && criteria_names(criteria, endpoint->device, endpoint->port))
        return "--device";
    if (candidate->is_login)
        return "the -H address";
    if (candidate->variable && quality != MATCH_UNPROVEN)
        return candidate->variable;
    switch (quality) {
    case MATCH_SUBNET:
        return "a shared subnet";
    case MATCH_ROUTE:
        return "a route to the peer";
    case MATCH_UNPROVEN:
        return "a guess: no shared subnet or route";
    default:
        return endpoint->device ? "the first active port" : "the first address";
    }
}

/* Equal endpoints are one object. `end` is 0 or 1. */
static const struct endpoint *endpoint_of(struct planner *planner,
                                          const struct host_candidates *own,
                                          const struct match *match, size_t end)
{
    struct arena *arena = &planner->report->arena;
    struct candidate *candidate = match->ends[end];
    const char *reason = reason_for(planner, own, candidate, match->quality);

    FOR_EACH (earlier, &candidate->endpoints) {
        if ((*earlier)->pkey_index == match->pkey_indexes[end] &&
            text_equal((*earlier)->chosen_by, reason))
            return *earlier;
    }
    struct endpoint *endpoint = arena_copy(arena, &candidate->endpoint, sizeof(*endpoint));
    endpoint->chosen_by = reason;
    endpoint->pkey_index = match->pkey_indexes[end];
    *LIST_ADD(arena, &candidate->endpoints) = endpoint;
    return endpoint;
}

static struct candidate *first_able(const struct candidate_list *list, enum test test)
{
    return FIRST_OF(candidate, list, candidate_can_run(candidate, test));
}

/* TCP follows RDMA's path, unless there is none or the user named another. */
static bool leaves_rdma(const struct host_candidates *host, enum test test)
{
    return !test_has(test, TEST_NEEDS_DEVICE) && host->host->facts && host->rdma.count == 0 &&
           (host->host->facts->devices.value.count == 0 || host->host->data_address ||
            host->rejection->unsupported);
}

/* Why a host on its own has no candidate for the test, or NULL. */
static const struct probe_error *host_rejection(struct planner *planner,
                                                const struct host_candidates *host, enum test test,
                                                bool plain)
{
    struct arena *arena = &planner->report->arena;
    const char *name = host->host->name;

    if (first_able(plain ? &host->plain : &host->rdma, test))
        return NULL;
    if (plain && host->host->facts)
        return plan_error(arena, CAUSE_NO_ADDRESS, name, "%s: %s is not an IP address", name,
                          host->host->data_address);
    if (host->rdma.count == 0)
        return host->rejection;
    const struct endpoint *port = &host->rdma.items[0].endpoint;
    if (!test_has(test, TEST_NEEDS_DEVICE))
        return plan_error(arena, CAUSE_NONE, name,
                          "%s: %s has no IP address; name one with -H HOST=ADDRESS", name,
                          port->device);
    if (test_has(test, TEST_NEEDS_RU))
        return plan_error(arena, CAUSE_NONE, name, "%s: %s is no UET device", name, port->device);
    return plan_error(
        arena, CAUSE_NONE, name, "%s: %s %s", name, port->device,
        port->fabric == FABRIC_EFA
            ? "is EFA, which has no RC: use ud_lat, --engine libfabric, or SRD with --engine "
              "perftest"
            : "is a UET device, which runs no verbs tests: use ru_pingpong or ru_rma");
}

static const struct probe_error *mismatch(struct planner *planner, const struct match *match)
{
    struct arena *arena = &planner->report->arena;
    const struct criteria *criteria = &planner->report->criteria;
    const struct endpoint *a = &match->ends[0]->endpoint;
    const struct endpoint *b = &match->ends[1]->endpoint;
    const enum cause cause = criteria->gid_index.given ? CAUSE_GID_UNUSABLE : CAUSE_NO_ROUTE;

    switch (match->quality) {
    case MATCH_OTHER_FABRIC:
        return plan_error(arena, CAUSE_NONE, NULL, "%s has %s and %s has %s", a->host,
                          fabric_names[a->fabric], b->host, fabric_names[b->fabric]);
    case MATCH_OTHER_FAMILY:
        return plan_error(arena, cause, NULL, "%s has %s and %s has %s: the families differ",
                          a->host, a->address, b->host, b->address);
    case MATCH_OTHER_GID_TYPE:
        return plan_error(arena, CAUSE_GID_UNUSABLE, NULL,
                          "of GID %u on %s and GID %u on %s, only one is RoCE v2", a->gid_index,
                          a->host, b->gid_index, b->host);
    default:
        if (a == b) /* a limited member cannot talk to itself, and need not */
            return plan_error(arena, CAUSE_NONE, a->host, "%s is no full member of %s partition",
                              a->host, criteria->pkey.given ? "that" : "any");
        return plan_error(
            arena, CAUSE_NO_ROUTE, NULL, "%s and %s share no P_Key%s of which one is a full member",
            a->host, b->host,
            criteria->pkey.given ? arena_printf(arena, " %#x", criteria->pkey.value) : "");
    }
}

/* Always asked in the order of the host list, so that both directions get one answer. */
static struct match match_hosts(const struct planner *planner, const struct host_candidates *a,
                                const struct host_candidates *b, enum test test, bool plain)
{
    const struct criteria *criteria = &planner->report->criteria;
    const struct candidate_list *ours = plain ? &a->plain : &a->rdma;
    const struct candidate_list *theirs = plain ? &b->plain : &b->rdma;

    if (a->host < b->host)
        return match_best(criteria, test, ours, theirs);
    const struct match match = match_best(criteria, test, theirs, ours);
    return (struct match){match.quality,
                          {match.ends[1], match.ends[0]},
                          {match.pkey_indexes[1], match.pkey_indexes[0]}};
}

/* The diagonal should test the port that the rest of the row uses. */
static struct match match_loopback(const struct planner *planner,
                                   const struct host_candidates *host, enum test test, bool plain)
{
    struct candidate *chosen = first_able(plain ? &host->plain : &host->rdma, test);
    enum match_quality quality = MATCH_FABRIC;
    size_t asked = host->bare.rail ? LOOPBACK_PEERS : 0; /* a NIC has no port to choose */

    for (size_t i = 0; i < planner->report->hosts.count && asked < LOOPBACK_PEERS; i++) {
        const struct host_candidates *peer = &planner->hosts[i];
        if (peer == host || !peer->host->facts)
            continue;
        const struct match match = match_hosts(planner, host, peer, test, plain);
        asked++;
        if (match.quality > MATCH_UNPROVEN) {
            chosen = match.ends[0];
            quality = match.quality;
            break;
        }
    }
    const struct candidate_list itself = {chosen, 1, 1};
    struct match match = match_best(&planner->report->criteria, test, &itself, &itself);
    if (match.quality >= MATCH_UNPROVEN)
        match.quality = quality;
    return match;
}

/* The port of `b` that `a` reaches, where that is a management port; or NULL. */
static const struct endpoint *management_reached(const struct planner *planner,
                                                 const struct host_candidates *a,
                                                 const struct host_candidates *b, enum test test)
{
    const struct match match =
        match_best(&planner->report->criteria, test, &a->rdma, &b->management);

    return match.quality == MATCH_SUBNET ? &match.ends[1]->endpoint : NULL;
}

/* Why two hosts that the facts show no way between are not meant to have one; or NULL. */
static const struct probe_error *apart_by_design(struct planner *planner,
                                                 const struct host_candidates *a,
                                                 const struct host_candidates *b, enum test test)
{
    struct arena *arena = &planner->report->arena;
    const struct host *hosts = planner->report->hosts.items;
    const struct endpoint *management =
        management_reached(planner, a, b, test) ?: management_reached(planner, b, a, test);

    if (management)
        return plan_error(arena, CAUSE_NONE, NULL,
                          "%s and %s meet only at the management port %s; --device tests it anyway",
                          a->host->name, b->host->name, endpoint_label(arena, management));
    if (!a->bare.rail && planner->in_ring[a->host - hosts] && planner->in_ring[b->host - hosts])
        return plan_error(arena, CAUSE_NONE, NULL,
                          "%s and %s are cabled straight to other hosts, and have no route between",
                          a->host->name, b->host->name);
    return NULL;
}

static struct pairing pair_ports(struct planner *planner, const struct host_candidates *a,
                                 const struct host_candidates *b, enum test test)
{
    const bool plain = leaves_rdma(a, test) || leaves_rdma(b, test);
    const struct probe_error *ours = host_rejection(planner, a, test, plain);
    const struct probe_error *theirs = host_rejection(planner, b, test, plain);

    if (ours || theirs) {
        const bool prefer_theirs = !ours || (theirs && ours->unsupported && !theirs->unsupported);
        return (struct pairing){&a->bare, &b->bare, prefer_theirs ? theirs : ours};
    }
    const struct match match =
        a == b ? match_loopback(planner, a, test, plain) : match_hosts(planner, a, b, test, plain);
    const struct probe_error *apart = a != b && !plain && match.quality <= MATCH_UNPROVEN
                                          ? apart_by_design(planner, a, b, test)
                                          : NULL;

    if (apart || match.quality < MATCH_UNPROVEN)
        return (struct pairing){&a->bare, &b->bare, apart ?: mismatch(planner, &match)};
    return (struct pairing){endpoint_of(planner, a, &match, 0), endpoint_of(planner, b, &match, 1),
                            NULL};
}

static struct pairing pair_slingshot(struct planner *planner, const struct host_candidates *a,
                                     const struct host_candidates *b, enum test test)
{
    struct arena *arena = &planner->report->arena;
    const enum engine engine = planner->report->criteria.engine;
    const struct host_candidates *has = a->slingshot ? a : b;
    const struct host_candidates *other = a->slingshot ? b : a;
    const char *name = has->host->name;
    struct pairing pairing = {&a->bare, &b->bare, NULL};

    if (!other->slingshot && other->rdma.count == 0)
        pairing.error = other->rejection;
    else if (!other->slingshot)
        pairing.error =
            plan_error(arena, CAUSE_NONE, NULL, "%s has Slingshot and %s has %s", name,
                       other->host->name, fabric_names[other->rdma.items->endpoint.fabric]);
    else if (!test_runs_on(test, ENGINE_LIBFABRIC) ||
             (engine != ENGINE_DEFAULT && engine != ENGINE_LIBFABRIC))
        pairing.error = plan_error(
            arena, CAUSE_NONE, name,
            "%s: %s is Slingshot, which runs only libfabric's send, read and write tests", name,
            has->slingshot->device);
    else
        pairing = (struct pairing){a->slingshot, b->slingshot, NULL};
    return pairing;
}

/* No ceiling or threshold of RDMA holds for it. */
static const struct endpoint *over_sockets(struct planner *planner, const struct endpoint *port)
{
    struct arena *arena = &planner->report->arena;
    char key[sizeof("0x") + 2 * sizeof(void *)];

    (void)snprintf(key, sizeof(key), "%p", (const void *)port);
    const size_t index = map_add(arena, &planner->socket_indexes, key, planner->sockets.count);

    if (index == planner->sockets.count) {
        struct endpoint *endpoint = arena_copy(arena, port, sizeof(*port));

        endpoint->fabric = FABRIC_SOCKETS;
        endpoint->link_gbps = 0;
        *LIST_ADD(arena, &planner->sockets) = endpoint;
    }
    return planner->sockets.items[index];
}

static struct pairing pair_up(struct planner *planner, const struct host_candidates *a,
                              const struct host_candidates *b, enum test test)
{
    if (planner->report->criteria.over_sockets && test_runs_on(test, ENGINE_LIBFABRIC)) {
        const struct pairing tcp = pair_ports(planner, a, b, TEST_TCP_LAT);

        return (struct pairing){over_sockets(planner, tcp.from), over_sockets(planner, tcp.to),
                                tcp.error};
    }
    if ((a->slingshot || b->slingshot) && test_has(test, TEST_NEEDS_DEVICE))
        return pair_slingshot(planner, a, b, test);
    return pair_ports(planner, a, b, test);
}

struct pairing plan_pair(struct planner *planner, const struct host *from, const struct host *to,
                         enum test test)
{
    const struct host *hosts = planner->report->hosts.items;

    return pair_up(planner, &planner->hosts[from - hosts], &planner->hosts[to - hosts], test);
}

/* Each shift is a round in which no NIC appears twice, so that all of it can run at once. */
static size_t for_each_nic_pair(struct planner *planner, struct host_pair hosts,
                                const enum test *test)
{
    const struct rail_list *rails = &planner->rails;
    const bool crossing = planner->report->criteria.cross_rail && hosts.from != hosts.to;
    size_t count = 0;

    for (size_t shift = 0; shift < (crossing ? rails->count : 1); shift++) {
        for (size_t rail = 0; rail < rails->count; rail++) {
            const struct nic *a = rails->items[rail].nics[hosts.from];
            const struct nic *b = rails->items[(rail + shift) % rails->count].nics[hosts.to];

            if (!a || !b || nic_fabric(a) != nic_fabric(b))
                continue;
            count++;
            if (test)
                *LIST_ADD(&planner->report->arena, &planner->pairings) =
                    pair_up(planner, &a->candidates, &b->candidates, *test);
        }
    }
    return count;
}

struct pairing_list plan_pairings(struct planner *planner, struct host_pair pair, enum test test)
{
    planner->pairings.count = 0;
    if (for_each_nic_pair(planner, pair, &test) == 0)
        *LIST_ADD(&planner->report->arena, &planner->pairings) =
            pair_up(planner, &planner->hosts[pair.from], &planner->hosts[pair.to], test);
    return planner->pairings;
}

size_t plan_cell_count(struct planner *planner, const struct host_pair_list *pairs)
{
    size_t count = 0;

    FOR_EACH (pair, pairs)
        count += for_each_nic_pair(planner, *pair, NULL) ?: 1;
    return count;
}

/* Growing by doubling would leave as much again behind in the arena. */
static void reserve_cells(struct report *report, size_t more)
{
    struct cell_list *cells = &report->cells;

    if (cells->count + more <= cells->capacity)
        return;
    const size_t capacity = cells->count + (more > cells->count ? more : cells->count);
    struct cell *items = ARENA_ARRAY(&report->arena, struct cell, capacity);
    for (size_t i = 0; i < cells->count; i++)
        items[i] = cells->items[i];
    cells->items = items;
    cells->capacity = capacity;
}

/*
 * Many fabrics do not join their rails. A cell between such rails costs a timeout, so only one
 * table waits for them: those from index `first` on become SKIP where earlier tables got nothing
 * across.
 */
static void skip_unjoined_rails(const struct planner *planner, size_t first, enum test test)
{
    struct report *report = planner->report;
    struct arena scratch = {0};
    struct contact {
        bool measured;
        bool unanswered;
    }(*between)[MAX_RAILS + 1] = arena_array(&scratch, MAX_RAILS + 1, sizeof(*between));
    const struct probe_error *apart =
        plan_error(&report->arena, CAUSE_NONE, NULL,
                   "nothing crossed between these rails in an earlier table");

    for (size_t i = planner->first_cell; i < report->cells.count; i++) {
        struct cell *cell = &report->cells.items[i];
        struct contact *contact = &between[cell->from->rail][cell->to->rail];

        /* TCP may cross between rails where RDMA does not: the kernel takes it in on any netdev. */
        if (test_has(cell->test, TEST_NEEDS_DEVICE) != test_has(test, TEST_NEEDS_DEVICE))
            continue;
        if (i < first) {
            contact->measured |= cell_measured(cell);
            contact->unanswered |= cell_got_no_answer(cell);
        } else if (!cell->error && cell_crosses_rails(cell) && contact->unanswered &&
                   !contact->measured) {
            cell->error = apart;
            cell->result = RESULT_SKIP;
        }
    }
    arena_free(&scratch);
}

struct cell plan_cell(const struct pairing *pairing, enum test test, uint64_t size_bytes)
{
    struct cell cell = {.test = test,
                        .size_bytes = size_bytes,
                        .result = RESULT_PENDING,
                        .from = pairing->from,
                        .to = pairing->to,
                        .error = pairing->error};

    if (cell.error)
        cell.result = cell.error->unsupported ? RESULT_SKIP : RESULT_FAIL;
    return cell;
}

size_t plan_cells(struct planner *planner, const struct host_pair_list *pairs, enum test test,
                  uint64_t size_bytes)
{
    struct report *report = planner->report;
    const size_t first = report->cells.count;

    reserve_cells(report, plan_cell_count(planner, pairs));
    FOR_EACH (pair, pairs) {
        const struct pairing_list pairings = plan_pairings(planner, *pair, test);

        FOR_EACH (pairing, &pairings)
            *LIST_ADD(&report->arena, &report->cells) = plan_cell(pairing, test, size_bytes);
    }
    if (planner->first_cell == SIZE_MAX)
        planner->first_cell = first;
    else if (report->criteria.cross_rail)
        skip_unjoined_rails(planner, first, test);
    return first;
}

/* A host's candidates on a rail, or NULL. Where there are no rails, all that it has. */
static const struct host_candidates *on_rail(const struct planner *planner, size_t rail,
                                             size_t host)
{
    if (!planner->report->hosts.items[host].facts)
        return NULL;
    if (planner->rails.count == 0)
        return &planner->hosts[host];
    const struct nic *nic = planner->rails.items[rail].nics[host];

    return nic ? &nic->candidates : NULL;
}

/* A member has one address for all its peers: the one that it would use for the next few. */
static struct mesh_member member_of(struct planner *planner, size_t rail, size_t host,
                                    enum test test)
{
    const struct host_candidates *own = on_rail(planner, rail, host);
    const size_t count = planner->report->hosts.count;
    size_t asked = 0;

    for (size_t step = 1; step < count && asked < LOOPBACK_PEERS; step++) {
        const struct host_candidates *peer = on_rail(planner, rail, (host + step) % count);

        if (!peer)
            continue;
        const struct pairing pairing = pair_up(planner, own, peer, test);
        asked++;
        if (!pairing.error)
            return (struct mesh_member){.endpoint = pairing.from};
    }
    const struct pairing itself = pair_up(planner, own, own, test);

    return (struct mesh_member){.endpoint = itself.from, .error = itself.error};
}

struct planner *planner_for_meshes(struct report *report)
{
    return planner_after(report, &(struct map){0}, true);
}

static const struct host_candidates *candidates_at(const struct planner *planner,
                                                   const struct endpoint *member)
{
    const size_t host = report_host_index(planner->report, member->host);

    return (member->rail && member->rail <= planner->rails.count
                ? on_rail(planner, member->rail - 1U, host)
                : NULL)
               ?: &planner->hosts[host];
}

struct pairing plan_members(struct planner *planner, const struct endpoint *from,
                            const struct endpoint *to, enum test test)
{
    return pair_up(planner, candidates_at(planner, from), candidates_at(planner, to), test);
}

size_t plan_meshes(struct report *report, struct mesh_list *meshes, enum test test,
                   uint64_t size_bytes)
{
    struct planner *planner = planner_for_meshes(report);
    const bool crossing = report->criteria.cross_rail;
    const size_t first = meshes->count;

    for (size_t rail = 0; rail < (planner->rails.count ?: 1); rail++) {
        if (rail == 0 || !crossing)
            *LIST_ADD(&report->arena, meshes) =
                (struct mesh){.test = test,
                              .size_bytes = size_bytes,
                              .rail = planner->rails.count && !crossing ? (uint8_t)(rail + 1) : 0};
        struct mesh *mesh = &meshes->items[meshes->count - 1];

        for (size_t host = 0; host < report->hosts.count; host++) {
            if (on_rail(planner, rail, host))
                *LIST_ADD(&report->arena, &mesh->members) = member_of(planner, rail, host, test);
        }
    }
    return first;
}
