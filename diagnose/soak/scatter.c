/*
 * A link that loses a share of its packets loses them one or two at a time, and now and then a few
 * in a row. Those few are no incident of their own, and only the whole run places them.
 */
#include "diagnose/soak/incidents.h"

#include "core/model/search.h"

#include <stdlib.h>

#define STRAY_WITNESSES 2
/* A datagram is lost now and then on any network that is not lossless. */
#define LEAST_STRAYS 10
#define LEAST_STRAY_SHARE 0.001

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
    const bool steady =
        2 * incident_ms > soak->ended_ms - soak->started_ms ||
        (strays >= LEAST_STRAYS &&
         strays >= LEAST_STRAY_SHARE * (double)probes_sent_at(view, &scattering->place));

    scattering->cause = CAUSE_PACKET_LOSS;
    scattering->result = steady ? RESULT_FAIL : RESULT_INFO;
    if (!steady)
        scattering->whole.bad = strays;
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
    if (pool.count == 0)
        return;
    const struct member_pair_list witnesses = stray_witnesses(view);
    const struct incident_list places = incidents_by_place(view, &pool, &witnesses);

    FOR_EACH (scattering, &places)
        weigh(view, scattering, owners);
}
