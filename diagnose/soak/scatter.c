/*
 * A link that loses a share of its packets loses them one or two at a time, and now and then a few
 * in a row. Those few are no incident of their own, and only the whole run places them.
 */
#include "diagnose/soak/incidents.h"

#include "core/base/median.h"
#include "core/model/search.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#define STRAY_WITNESSES 2
/* A datagram is lost now and then on any network that is not lossless. */
#define LEAST_STRAYS 10
#define LEAST_STRAY_SHARE 0.001
#define TIMES_THE_OTHERS 3
#define ALIKE_FACTOR 2.5

/* The lost probes of one member's pairs. */
struct loser {
    double lost;
    double lost_with_worst; /* on its pairs with those that stand out */
    bool stands_out;
    size_t first_of_mesh;
    struct spell_pointers shared; /* at a mesh's first member: the spells that are nobody's own */
};

/* Over a whole soak each member probes the next few, so those with no loss are witnesses. */
static struct member_pair_list stray_witnesses(const struct soak_view *view)
{
    const struct soak_member_list *members = &view->soak->members;
    struct member_pair_list pairs = {0};

    for (uint32_t from = 0; from < members->count; from++) {
        for (uint32_t to = from + 1; to < members->count && to <= from + STRAY_WITNESSES; to++) {
            if (members->items[to].mesh == members->items[from].mesh && members->items[from].sent &&
                members->items[to].sent)
                *LIST_ADD(view->arena, &pairs) = (struct node_pair){from, to};
        }
    }
    return pairs;
}

uint64_t probes_sent_at(const struct soak_view *view, const struct place *place)
{
    uint64_t probes = 0;

    for (size_t i = 0; i < view->soak->members.count; i++) {
        const size_t node = view->member_nodes[i];

        if (bsearch(&node, place->nodes.items, place->nodes.count, sizeof(node), compare_indexes))
            probes += view->soak->members.items[i].sent;
    }
    return probes;
}

static bool may_be_chance(const struct incident *incident)
{
    return (incident->cause == CAUSE_INTERMITTENT_LOSS || incident->cause == CAUSE_PACKET_LOSS) &&
           !ANY_OF(event, &incident->events, (*event)->cause) &&
           !ANY_OF(spell, &incident->spells, spell_is_outage(*spell));
}

/* `owners` has the incident of each of the soak's spells, or NULL for a stray one. */
static void weigh(struct soak_view *view, struct incident *scattering, struct incident **owners)
{
    const struct soak *soak = view->soak;
    uint64_t incident_ms = 0;
    uint32_t strays = 0;

    FOR_EACH (spell, &scattering->spells) {
        const struct incident *owner = owners[*spell - soak->spells.items];

        if (!owner)
            strays += (*spell)->bad;
        else if (*spell == owner->spells.items[0])
            incident_ms += owner->whole.last_ms - owner->whole.first_ms;
    }
    const uint64_t all_strays = (uint64_t)strays << soak->halvings;
    const bool steady = 2 * incident_ms > soak->ended_ms - soak->started_ms ||
                        (strays >= LEAST_STRAYS &&
                         (double)all_strays >=
                             LEAST_STRAY_SHARE * (double)probes_sent_at(view, &scattering->place));

    scattering->cause = CAUSE_PACKET_LOSS;
    scattering->result = steady ? RESULT_FAIL : RESULT_INFO;
    scattering->whole.bad =
        (uint32_t)MIN(all_strays + (steady ? scattering->whole.bad - strays : 0), UINT32_MAX);
    if (scattering->whole.bad > 0)
        *LIST_ADD(view->arena, &view->scatterings) = *scattering;
    FOR_EACH (spell, &scattering->spells) {
        struct incident *owner = owners[*spell - soak->spells.items];

        if (steady && owner && *spell == owner->spells.items[0]) {
            owner->cause = CAUSE_PACKET_LOSS;
            owner->place = scattering->place;
        }
    }
}

/* A bad path that is at no one host also loses flows which no chase was free to follow. */
static struct spell_pointers beside_bad_paths(const struct soak_view *view,
                                              const struct spell_pointers *pool)
{
    struct spell *times = ARENA_ARRAY(view->arena, struct spell, view->nodes->count);
    struct spell_pointers others = {0};

    FOR_EACH (incident, &view->incidents) {
        if (incident->cause != CAUSE_BAD_PATH || incident->place.kind == PLACE_HOST)
            continue;
        FOR_EACH (node, &incident->place.nodes) {
            times[*node].first_ms = times[*node].first_ms ?: incident->whole.first_ms;
            times[*node].last_ms = MAX(times[*node].last_ms, incident->whole.last_ms);
        }
    }
    FOR_EACH (spell, pool) {
        const uint32_t ends[] = {view->member_nodes[(*spell)->from],
                                 view->member_nodes[(*spell)->to]};

        if (!ANY_IN_ARRAY(end, ends,
                          times[*end].first_ms <= (*spell)->first_ms &&
                              (*spell)->last_ms <= times[*end].last_ms))
            *LIST_ADD(view->arena, &others) = *spell;
    }
    return others;
}

/*
 * What the others lose is their median, which has this member's losses in it; or else what is lost
 * without this member, which has those of any other lossy one.
 */
static void mark_worst(const struct soak_view *view, struct loser *losers, size_t first, size_t end)
{
    struct sample_list counts = {0};
    double total = 0;
    double least_of_worst = INFINITY;

    for (size_t i = first; i < end; i++) {
        losers[i].first_of_mesh = first;
        total += losers[i].lost / 2;
        if (view->soak->members.items[i].sent)
            *LIST_ADD(view->arena, &counts) = losers[i].lost;
    }
    const double median = median_of(&counts);

    for (size_t i = first; i < end && counts.count > 2; i++) {
        const double without = 2 * (total - losers[i].lost) / (double)(counts.count - 2);

        losers[i].stands_out =
            losers[i].lost >= TIMES_THE_OTHERS * MIN(median, without) + LEAST_STRAYS;
        if (losers[i].stands_out)
            least_of_worst = MIN(least_of_worst, losers[i].lost);
    }
    /* Of hosts behind one lossy link, chance takes only some past that mark. */
    for (size_t i = first; i < end; i++)
        losers[i].stands_out |= ALIKE_FACTOR * losers[i].lost >= least_of_worst &&
                                losers[i].lost > TIMES_THE_OTHERS * median;
}

static struct loser *losers_of(const struct soak_view *view, const struct spell_pointers *pool)
{
    const struct soak_member_list *members = &view->soak->members;
    struct loser *losers = ARENA_ARRAY(view->arena, struct loser, members->count);

    FOR_EACH (spell, pool) {
        losers[(*spell)->from].lost += (*spell)->bad;
        losers[(*spell)->to].lost += (*spell)->bad;
    }
    for (size_t first = 0, end = 1; first < members->count; end++) {
        if (end < members->count && members->items[end].mesh == members->items[first].mesh)
            continue;
        mark_worst(view, losers, first, end);
        first = end;
    }
    FOR_EACH (spell, pool) {
        if (!losers[(*spell)->from].stands_out || !losers[(*spell)->to].stands_out)
            continue;
        losers[(*spell)->from].lost_with_worst += (*spell)->bad;
        losers[(*spell)->to].lost_with_worst += (*spell)->bad;
    }
    return losers;
}

/* An end of one lossy pair stands out too, and is no reason for its losses with others. */
static bool accounts_for(const struct loser *loser, const struct loser *peer)
{
    return loser->stands_out && (peer->stands_out || 2 * loser->lost_with_worst < loser->lost);
}

static bool loses_alike(const struct soak *soak, const struct incident *a, const struct incident *b)
{
    return a != b && b->spells.count && b->place.kind == PLACE_HOST &&
           incidents_share_mesh(soak, a, b) &&
           MAX(a->whole.bad, b->whole.bad) <= ALIKE_FACTOR * MIN(a->whole.bad, b->whole.bad);
}

/* Three bad cables would not lose equally much, as the hosts behind one uplink do. */
static void join_alike_hosts(const struct soak_view *view, const struct incident_list *places)
{
    FOR_EACH (own, places) {
        struct index_list alike = {0};

        for (size_t i = 0; own->spells.count && own->place.kind == PLACE_HOST && i < places->count;
             i++) {
            if (loses_alike(view->soak, own, &places->items[i]))
                *LIST_ADD(view->arena, &alike) = i;
        }
        for (size_t i = 0; alike.count >= 2 && i < alike.count; i++)
            incident_join(view, own, &places->items[alike.items[i]]);
    }
}

/* With `at_hosts` false, a host whose few witnesses all lost a probe has only been unlucky. */
static void weigh_by_place(struct soak_view *view, const struct spell_pointers *spells,
                           bool at_hosts, struct incident **owners)
{
    if (spells->count == 0)
        return;
    const struct member_pair_list witnesses = stray_witnesses(view);
    struct incident_list places = incidents_by_place(view, spells, &witnesses);

    if (!at_hosts &&
        ANY_OF(each, &places, each->place.kind == PLACE_HOST || each->place.kind == PLACE_NOWHERE))
        places = incidents_by_place(view, spells, &(struct member_pair_list){0});
    join_alike_hosts(view, &places);
    FOR_EACH (scattering, &places) {
        if (scattering->spells.count)
            weigh(view, scattering, owners);
    }
}

/*
 * In time every pair loses a probe, so which pairs did tells little. The members that lose far more
 * than the others are placed by themselves, and the rest rail by rail.
 */
void scatter_explain(struct soak_view *view)
{
    struct incident **owners =
        ARENA_ARRAY(view->arena, struct incident *, view->soak->spells.count);
    struct spell_pointers pool = view->strays;

    FOR_EACH (incident, &view->incidents) {
        if (!may_be_chance(incident))
            continue;
        FOR_EACH (spell, &incident->spells) {
            owners[*spell - view->soak->spells.items] = incident;
            *LIST_ADD(view->arena, &pool) = *spell;
        }
    }
    pool = beside_bad_paths(view, &pool);
    if (pool.count == 0)
        return;
    struct loser *losers = losers_of(view, &pool);
    struct spell_pointers of_worst = {0};

    FOR_EACH (spell, &pool) {
        const struct loser *from = &losers[(*spell)->from];
        const struct loser *to = &losers[(*spell)->to];
        struct spell_pointers *part = accounts_for(from, to) || accounts_for(to, from)
                                          ? &of_worst
                                          : &losers[from->first_of_mesh].shared;

        *LIST_ADD(view->arena, part) = *spell;
    }
    weigh_by_place(view, &of_worst, true, owners);
    for (size_t i = 0; i < view->soak->members.count; i++)
        weigh_by_place(view, &losers[i].shared, false, owners);
}
