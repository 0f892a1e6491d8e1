#include "diagnose/soak/episodes.h"

#include "core/base/clock.h"
#include "core/model/mesh.h"

#define MOST_COINCIDED 6

static const char *nodes_text(struct arena *arena, const struct nodes *nodes,
                              const struct index_list *indexes)
{
    struct endpoint_list nics = {0};

    FOR_EACH (index, indexes)
        *LIST_ADD(arena, &nics) = nodes->items[*index].nic;
    return nics_text(arena, &nics);
}

const char *soak_place_text(struct arena *arena, const struct nodes *nodes,
                            const struct place *place)
{
    const size_t *ends = place->nodes.items;

    if (place->groups.count == 2)
        return arena_printf(arena, "between %s and %s",
                            nodes_text(arena, nodes, place->groups.items),
                            nodes_text(arena, nodes, place->groups.items + 1));
    if (place->kind == PLACE_HOST || place->kind == PLACE_NOWHERE)
        return nodes_text(arena, nodes, &place->nodes);
    if (place->nodes.count == 2)
        return arena_printf(arena, "between %s and %s", nic_text(arena, nodes->items[ends[0]].nic),
                            nic_text(arena, nodes->items[ends[1]].nic));
    return arena_printf(arena, "among %s", nodes_text(arena, nodes, &place->nodes));
}

static struct episode episode_of(struct arena *arena, const struct nodes *nodes,
                                 const struct incident *incident)
{
    const struct spell *whole = &incident->whole;
    struct episode episode = {
        .kind = whole->slow                                ? EPISODE_LATENCY
                : whole->bad >= OUTAGE_SHARE * whole->sent ? EPISODE_OUTAGE
                                                           : EPISODE_LOSS,
        .result = incident->result,
        .cause = incident->cause,
        .started_ms = whole->first_ms,
        .seconds = (double)(whole->last_ms - whole->first_ms + MS_PER_S / SOAK_PROBES_PER_S) / 1e3,
        .unfinished = whole->unfinished,
        .place = soak_place_text(arena, nodes, &incident->place),
        .placed = incident->place.kind == PLACE_HOST,
        .probes = whole->sent,
        .bad_probes = whole->bad,
        .worst_us = whole->slow ? whole->worst_ns / 1e3 : 0};

    FOR_EACH (node, &incident->place.nodes) {
        const char *host = nodes->items[*node].host->name;

        if (episode.hosts.count == 0 || episode.hosts.items[episode.hosts.count - 1] != host)
            *LIST_ADD(arena, &episode.hosts) = host;
    }
    for (int has_cause = 1; has_cause >= 0; has_cause--) {
        FOR_EACH (event, &incident->events) {
            if (((*event)->cause != CAUSE_NONE) == has_cause &&
                episode.coincided.count < MOST_COINCIDED)
                text_list_add_unique(arena, &episode.coincided, soak_event_text(arena, *event));
        }
    }
    return episode;
}

struct soak_view soak_conclude(struct arena *arena, struct arena *scratch, struct soak *soak,
                               const struct nodes *nodes)
{
    struct soak_view view = soak_view_of(scratch, soak, nodes);

    incidents_explain(&view);
    scatter_explain(&view);
    soak->episodes = (struct episode_list){0};
    FOR_EACH (incident, &view.incidents)
        *LIST_ADD(arena, &soak->episodes) = episode_of(arena, nodes, incident);
    soak->probes = soak->lost_probes = 0;
    FOR_EACH (member, &soak->members) {
        soak->probes += member->sent;
        soak->lost_probes += member->lost;
    }
    soak->seconds = (double)(soak->ended_ms - soak->started_ms) / 1e3;
    soak->version++;
    return view;
}

void soak_conclude_so_far(struct arena *arena, const struct report *report)
{
    struct arena scratch = {0};
    const struct nodes nodes = nodes_of(&scratch, report);

    soak_conclude(arena, &scratch, report->soak, &nodes);
    arena_free(&scratch);
}
