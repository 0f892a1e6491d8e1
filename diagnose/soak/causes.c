/* What coincided with each incident, and so which cause it has. */
#include "diagnose/soak/incidents.h"

#include "core/model/search.h"
#include "core/report/board.h"

#include <sys/param.h>

#define NEAR_MS 1000
#define STEADY_MS                                                                   \
    10000 /* a counter that grew for so much longer than the incident tells nothing \
           */
#define MOST_EVENTS 64
#define EDGE_MS 3000

struct explaining {
    struct soak_view *view;
    struct member_pointers LIST_OF(const struct soak_member *) * members; /* by host */
};

static bool is_about(const struct soak_event *event, const struct endpoint *nic)
{
    char label[BOARD_NAME_BYTES];

    (void)snprintf(label, sizeof(label), "%s/%u", nic->device ?: "", nic->port);
    return !event->subject || subject_covers_port(event->subject, label);
}

uint32_t node_of_event(const struct soak_view *view, const struct soak_event *event)
{
    const uint32_t index = node_of_host(view->nodes, event->host);
    const struct node *host = &view->nodes->items[index];

    for (size_t nic = host->first_nic; event->subject && nic < host->first_nic + host->nic_count;
         nic++) {
        if (is_about(event, view->nodes->items[nic].nic))
            return (uint32_t)nic;
    }
    return index;
}

static bool coincides(const struct soak_event *event, const struct spell *time)
{
    const uint64_t length_ms = time->last_ms - time->first_ms;

    return event->first_ms <= time->last_ms + NEAR_MS &&
           time->first_ms <= event->last_ms + NEAR_MS &&
           (event->cause || event->last_ms - event->first_ms <= 2 * length_ms + STEADY_MS);
}

static void find_events(const struct explaining *explaining, struct incident *incident)
{
    const struct soak_view *view = explaining->view;

    FOR_EACH (node, &incident->place.nodes) {
        const size_t host = view->nodes->items[*node].owner;

        FOR_EACH (event, &view->host_events[host]) {
            if (coincides(*event, &incident->whole) &&
                ((*event)->cause || incident->events.count < MOST_EVENTS) &&
                ANY_OF(member, &explaining->members[host],
                       view->member_nodes[*member - view->soak->members.items] == *node &&
                           is_about(*event, &(*member)->endpoint)) &&
                ((*event)->subject || !ANY_OF(known, &incident->events, *known == *event)))
                *LIST_ADD(view->arena, &incident->events) = *event;
        }
    }
}

/* A prober that could not answer accounts only for what lies within that time. */
static bool accounts_for(const struct soak_event *event, const struct spell *time)
{
    if (!event->cause || event->result == RESULT_FAIL)
        return event->cause && !time->slow;
    return event->first_ms <=
               time->first_ms + NEAR_MS + MIN(event->last_ms - event->first_ms, ANSWER_WAIT_MS) &&
           time->last_ms <= event->last_ms + EDGE_MS;
}

/* A lost host explains little, so what else is known of it comes first. */
static unsigned int rank_of_event(const struct soak_event *event)
{
    return (event->result == RESULT_FAIL ? 0 : 2U * CAUSE_COUNT) +
           (event->cause == CAUSE_HOST_UNREACHABLE ? CAUSE_UNKNOWN - 1U : event->cause);
}

/* Losses between two hosts whose probers both ran are excused by no third. */
static bool is_excused(const struct soak_view *view, const struct incident *incident)
{
    const struct node *nodes = view->nodes->items;
    struct arena scratch = {0};
    bool *absent = ARENA_ARRAY(&scratch, bool, view->nodes->count);

    FOR_EACH (event, &incident->events)
        absent[node_of_host(view->nodes, (*event)->host)] |= (*event)->cause != CAUSE_NONE;
    const bool excused = !ANY_OF(spell, &incident->spells,
                                 spell_is_solid(*spell) &&
                                     !absent[nodes[view->member_nodes[(*spell)->from]].owner] &&
                                     !absent[nodes[view->member_nodes[(*spell)->to]].owner]);

    arena_free(&scratch);
    return excused;
}

static bool take_cause_of_events(const struct soak_view *view, struct incident *incident)
{
    const struct soak_event *best = NULL;

    FOR_EACH (event, &incident->events) {
        if (accounts_for(*event, &incident->whole) &&
            (!best || rank_of_event(*event) < rank_of_event(best)))
            best = *event;
    }
    if (!best || (best->result != RESULT_FAIL && !is_excused(view, incident)))
        return false;
    incident->cause = best->cause;
    incident->result = best->result == RESULT_FAIL ? RESULT_FAIL : RESULT_INFO;
    /* Between two hosts, it tells which. Among more, one of them is no reason for the others. */
    if (incident->place.kind == PLACE_PAIRS && incident->place.nodes.count == 2 &&
        !ANY_OF(event, &incident->events,
                (*event)->cause == best->cause && !text_equal((*event)->host, best->host))) {
        incident->place = (struct place){.kind = PLACE_HOST};
        *LIST_ADD(view->arena, &incident->place.nodes) = node_of_event(view, best);
    }
    return true;
}

static enum cause cause_by_shape(const struct soak *soak, const struct incident *incident)
{
    const struct spell *whole = &incident->whole;
    uint64_t of_bad_paths = 0;

    FOR_EACH (spell, &incident->spells)
        of_bad_paths += spell_shows_bad_path(*spell) ? (*spell)->bad : 0;
    if (whole->slow)
        return CAUSE_TAIL_LATENCY;
    if (2 * of_bad_paths >= whole->bad)
        return CAUSE_BAD_PATH;
    if (whole->first_ms > soak->started_ms + EDGE_MS || whole->last_ms + EDGE_MS < soak->ended_ms ||
        whole->last_ms - whole->first_ms < 2 * EDGE_MS)
        return CAUSE_INTERMITTENT_LOSS;
    return whole->bad == whole->sent ? CAUSE_PEER_SILENT : CAUSE_PACKET_LOSS;
}

void incidents_explain(struct soak_view *view)
{
    const struct explaining explaining = {
        view, ARENA_ARRAY(view->arena, struct member_pointers, view->nodes->count)};

    FOR_EACH (member, &view->soak->members) {
        struct member_pointers *own =
            &explaining.members[node_of_host(view->nodes, member->endpoint.host)];

        *LIST_ADD(view->arena, own) = member;
    }
    FOR_EACH (incident, &view->incidents) {
        find_events(&explaining, incident);
        if (take_cause_of_events(view, incident))
            continue;
        incident->cause = cause_by_shape(view->soak, incident);
        incident->result = incident->whole.slow ? RESULT_INFO : RESULT_FAIL;
    }
}
