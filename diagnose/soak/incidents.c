#include "diagnose/soak/incidents.h"

#include "core/model/search.h"

#include <stdlib.h>
#include <sys/param.h>

#define APART_MS 500  /* spells with more between them are of two incidents */
#define ALIKE_MS 2000 /* two that start and end as closely as this have one cause */
#define LASTING_MS 20000
#define LOSSES_BEYOND_CHANCE 8
#define LONGEST_STRAY_MS 4000
#define SPELLS_BEYOND_CHANCE 12

struct gathering {
    struct soak_view *view;
    struct spell_pointers spells; /* by their starts */
    bool *taken;                  /* parallel to the soak's spells */
    size_t *touched;              /* by member: the number of the last cluster that had it */
    size_t cluster_number;
};

static int compare_starts(const void *left, const void *right)
{
    const struct spell *a = *(const struct spell *const *)left;
    const struct spell *b = *(const struct spell *const *)right;

    return (a->first_ms > b->first_ms) - (a->first_ms < b->first_ms) ?: (a > b) - (a < b);
}

static void sort_by_start(struct spell_pointers *spells)
{
    if (spells->count > 1)
        qsort(spells->items, spells->count, sizeof(const struct spell *), compare_starts);
}

static uint32_t sum_of(uint32_t a, uint32_t b)
{
    return a + MIN(b, UINT32_MAX - a);
}

static void add_spell(struct arena *arena, struct incident *incident, const struct spell *spell)
{
    struct spell *whole = &incident->whole;

    whole->slow = spell->slow;
    whole->first_ms =
        incident->spells.count ? MIN(whole->first_ms, spell->first_ms) : spell->first_ms;
    whole->last_ms = MAX(whole->last_ms, spell->last_ms);
    whole->sent = sum_of(whole->sent, spell->sent);
    whole->bad = sum_of(whole->bad, spell->bad);
    whole->worst_ns = MAX(whole->worst_ns, spell->worst_ns);
    *LIST_ADD(arena, &incident->spells) = spell;
}

bool spell_is_outage(const struct spell *spell)
{
    return spell->bad >= LOSSES_BEYOND_CHANCE && spell->bad >= OUTAGE_SHARE * spell->sent;
}

static bool has_node(const struct place *place, size_t node)
{
    return place->nodes.count &&
           bsearch(&node, place->nodes.items, place->nodes.count, sizeof(node), compare_indexes);
}

static size_t ends_in(const struct soak_view *view, const struct place *place,
                      const struct spell *spell)
{
    return (size_t)has_node(place, view->member_nodes[spell->from]) +
           has_node(place, view->member_nodes[spell->to]);
}

static struct index_list each_once(struct index_list nodes)
{
    size_t kept = 0;

    if (nodes.count > 1)
        qsort(nodes.items, nodes.count, sizeof(size_t), compare_indexes);
    FOR_EACH (node, &nodes) {
        if (kept == 0 || nodes.items[kept - 1] != *node)
            nodes.items[kept++] = *node;
    }
    return (struct index_list){nodes.items, kept, kept};
}

static struct index_list ends_of(const struct soak_view *view, const struct spell_pointers *spells)
{
    struct index_list nodes = {0};

    FOR_EACH (spell, spells) {
        *LIST_ADD(view->arena, &nodes) = view->member_nodes[(*spell)->from];
        *LIST_ADD(view->arena, &nodes) = view->member_nodes[(*spell)->to];
    }
    return each_once(nodes);
}

static struct index_list copy_of(struct arena *arena, const struct index_list *nodes)
{
    return (struct index_list){arena_copy(arena, nodes->items, nodes->count * sizeof(size_t)),
                               nodes->count, nodes->count};
}

/* Many hosts that are blamed together are no one host's fault. */
static struct place without_paths(const struct soak_view *view, const struct place *place)
{
    const struct index_list *nodes = &place->nodes;
    const bool one_host =
        nodes_share_host(view->nodes, nodes->items[0], nodes->items[nodes->count - 1]);
    struct place kept = {place->kind == PLACE_HOST && !one_host ? PLACE_NOWHERE : place->kind,
                         .nodes = copy_of(view->arena, nodes)};

    FOR_EACH (group, &place->groups)
        *LIST_ADD(view->arena, &kept.groups) = copy_of(view->arena, group);
    return kept;
}

struct incident_list incidents_by_place(const struct soak_view *view,
                                        const struct spell_pointers *spells,
                                        const struct member_pair_list *good)
{
    struct arena scratch = {0};
    struct node_pair *ends = ARENA_ARRAY(&scratch, struct node_pair, spells->count + good->count);
    struct index_list all = {0};
    struct incident_list incidents = {0};

    for (size_t i = 0; i < spells->count + good->count; i++) {
        const struct node_pair members =
            i < spells->count ? (struct node_pair){spells->items[i]->from, spells->items[i]->to}
                              : good->items[i - spells->count];

        ends[i] =
            (struct node_pair){view->member_nodes[members.from], view->member_nodes[members.to]};
        *LIST_ADD(&scratch, &all) = i;
    }
    const struct path_list paths = paths_of(&scratch, view->nodes, ends, &all);
    FOR_EACH (path, &paths)
        path->bad = path->members[0] < spells->count;

    const struct place_list places = blame_paths(&scratch, view->nodes, &paths);
    FOR_EACH (place, &places) {
        struct incident incident = {0};

        FOR_EACH (path, &place->paths) {
            FOR_EACH_MEMBER_OF (member, *path) {
                if (*member < spells->count)
                    add_spell(view->arena, &incident, spells->items[*member]);
            }
        }
        if (incident.spells.count == 0)
            continue;
        incident.place = without_paths(view, place);
        *LIST_ADD(view->arena, &incidents) = incident;
    }
    arena_free(&scratch);
    return incidents;
}

static uint64_t distance(uint64_t a, uint64_t b)
{
    return a > b ? a - b : b - a;
}

/* Two faults that were both there before the soak began need not be one. */
static bool are_alike(const struct soak *soak, const struct spell *a, const struct spell *b)
{
    return distance(a->first_ms, b->first_ms) <= ALIKE_MS &&
           distance(a->last_ms, b->last_ms) <= ALIKE_MS &&
           (a->first_ms > soak->started_ms + ALIKE_MS || a->last_ms + ALIKE_MS < soak->ended_ms);
}

void incident_join(const struct soak_view *view, struct incident *into, struct incident *other)
{
    struct index_list nodes = copy_of(view->arena, &into->place.nodes);

    FOR_EACH (node, &other->place.nodes)
        *LIST_ADD(view->arena, &nodes) = *node;
    into->place = (struct place){PLACE_NOWHERE, .nodes = each_once(nodes)};
    FOR_EACH (spell, &other->spells)
        add_spell(view->arena, into, *spell);
    other->spells.count = 0;
}

static void drop_emptied(struct incident_list *incidents, size_t first)
{
    size_t kept = first;

    for (size_t i = first; i < incidents->count; i++) {
        if (incidents->items[i].spells.count)
            incidents->items[kept++] = incidents->items[i];
    }
    incidents->count = kept;
}

/* Hosts that fail at one moment share a cause, such as a switch, and none of them is to blame. */
static void add_incident(struct soak_view *view, size_t first_of_cluster, struct incident incident)
{
    if (!ANY_OF(spell, &incident.spells, spell_is_solid(*spell)))
        return;
    if (incident.place.kind == PLACE_PAIRS || incident.place.kind == PLACE_EVERYONE)
        incident.place = (struct place){PLACE_PAIRS, .nodes = ends_of(view, &incident.spells)};
    for (size_t i = first_of_cluster; i < view->incidents.count; i++) {
        struct incident *other = &view->incidents.items[i];

        if (are_alike(view->soak, &other->whole, &incident.whole)) {
            incident_join(view, other, &incident);
            return;
        }
    }
    *LIST_ADD(view->arena, &view->incidents) = incident;
}

/* The incident that has the far end of this spell at the same time, and is not `own`; or NULL. */
static struct incident *at_far_end(const struct soak_view *view, size_t first,
                                   const struct incident *own, const struct spell *spell)
{
    const uint32_t from = view->member_nodes[spell->from];
    const size_t far = has_node(&own->place, from) ? view->member_nodes[spell->to] : from;

    for (struct incident *other = view->incidents.items + first;
         other < view->incidents.items + view->incidents.count; other++) {
        if (other != own && other->spells.count &&
            other->whole.first_ms <= spell->last_ms + APART_MS &&
            spell->first_ms <= other->whole.last_ms + APART_MS && has_node(&other->place, far))
            return other;
    }
    return NULL;
}

/* A host that failed only with peers which were failing anyway has just happened to probe them. */
static void clear_bystanders(struct soak_view *view, size_t first)
{
    for (size_t i = first; i < view->incidents.count; i++) {
        struct incident *own = &view->incidents.items[i];

        if (own->place.kind != PLACE_HOST ||
            ANY_OF(spell, &own->spells, !at_far_end(view, first, own, *spell)))
            continue;
        FOR_EACH (spell, &own->spells)
            add_spell(view->arena, at_far_end(view, first, own, *spell), *spell);
        own->spells.count = 0;
    }
    drop_emptied(&view->incidents, first);
}

bool incidents_share_mesh(const struct soak *soak, const struct incident *a,
                          const struct incident *b)
{
    return soak->members.items[a->spells.items[0]->from].mesh ==
           soak->members.items[b->spells.items[0]->from].mesh;
}

static bool spares_some_flows(const struct incident *incident)
{
    return !incident->whole.slow && incident->whole.bad < OUTAGE_SHARE * incident->whole.sent;
}

static bool may_share_a_link(const struct soak *soak, const struct incident *own,
                             const struct incident *other)
{
    const bool few = own->spells.count < SPELLS_BEYOND_CHANCE;

    return other != own && other->spells.count && other->whole.first_ms <= own->whole.last_ms &&
           own->whole.first_ms <= other->whole.last_ms && spares_some_flows(other) &&
           incidents_share_mesh(soak, own, other) &&
           (other->place.kind == PLACE_HOST
                ? few && !has_node(&other->place, own->place.nodes.items[0])
                : few || other->spells.count >= own->spells.count);
}

/* A bad link among switches takes flows at random, and so a few of one host's by chance. */
static void clear_the_unlucky(struct soak_view *view, size_t first)
{
    for (size_t i = first; i < view->incidents.count; i++) {
        struct incident *own = &view->incidents.items[i];

        if (own->place.kind != PLACE_HOST || !spares_some_flows(own))
            continue;
        struct incident *other =
            FIRST_OF(each, &view->incidents, may_share_a_link(view->soak, own, each));

        if (other)
            incident_join(view, other, own);
    }
    drop_emptied(&view->incidents, first);
}

/* Other places' spells may have bridged the gaps between one place's own. */
static void place_cluster(struct gathering *gathering, const struct spell_pointers *cluster)
{
    struct soak_view *view = gathering->view;
    const size_t first = view->incidents.count;
    struct member_pair_list good = {0};

    FOR_EACH (spell, cluster) {
        FOR_EACH_IN_ARRAY (witness, (*spell)->witnesses) {
            if (*witness)
                *LIST_ADD(view->arena, &good) = (struct node_pair){(*spell)->from, *witness - 1};
        }
    }
    const struct incident_list placed = incidents_by_place(view, cluster, &good);

    FOR_EACH (each, &placed) {
        struct incident part = {.place = each->place};

        sort_by_start(&each->spells);
        FOR_EACH (spell, &each->spells) {
            if (part.spells.count && (*spell)->first_ms > part.whole.last_ms + APART_MS) {
                add_incident(view, first, part);
                part = (struct incident){.place = each->place};
            }
            add_spell(view->arena, &part, *spell);
        }
        add_incident(view, first, part);
    }
    clear_bystanders(view, first);
}

static bool *taken_of(const struct gathering *gathering, const struct spell *spell)
{
    return &gathering->taken[spell - gathering->view->soak->spells.items];
}

static size_t first_from(const struct spell_pointers *spells, uint64_t unix_ms)
{
    size_t low = 0;

    for (size_t high = spells->count; low < high;) {
        const size_t middle = low + (high - low) / 2;

        if (spells->items[middle]->first_ms < unix_ms)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Lesser spells at the same members and time help to place it. */
static void close_cluster(struct gathering *gathering, struct incident *cluster, uint64_t least_ms)
{
    const struct spell seeds = cluster->whole;
    const uint64_t earliest_ms = seeds.first_ms - MIN(seeds.first_ms, least_ms + LONGEST_STRAY_MS);

    if (cluster->spells.count == 0)
        return;
    for (size_t i = first_from(&gathering->spells, earliest_ms); i < gathering->spells.count; i++) {
        const struct spell *spell = gathering->spells.items[i];

        if (spell->first_ms > seeds.last_ms + APART_MS)
            break;
        if (*taken_of(gathering, spell) || spell->last_ms + APART_MS < seeds.first_ms ||
            spell->last_ms - spell->first_ms < least_ms / 2 ||
            (gathering->touched[spell->from] != gathering->cluster_number &&
             gathering->touched[spell->to] != gathering->cluster_number))
            continue;
        *taken_of(gathering, spell) = true;
        add_spell(gathering->view->arena, cluster, spell);
    }
    place_cluster(gathering, &cluster->spells);
    *cluster = (struct incident){0};
    gathering->cluster_number++;
}

static void gather(struct gathering *gathering, uint64_t least_ms)
{
    struct incident cluster = {0};

    FOR_EACH (each, &gathering->spells) {
        const struct spell *spell = *each;

        if (!spell_is_solid(spell) || spell->last_ms - spell->first_ms < least_ms)
            continue;
        if (spell->first_ms > cluster.whole.last_ms + APART_MS)
            close_cluster(gathering, &cluster, least_ms);
        if (*taken_of(gathering, spell))
            continue;
        *taken_of(gathering, spell) = true;
        gathering->touched[spell->from] = gathering->touched[spell->to] = gathering->cluster_number;
        add_spell(gathering->view->arena, &cluster, spell);
    }
    close_cluster(gathering, &cluster, least_ms);
}

/* The short spells of its own place and time are part of a lasting incident. */
static void absorb(struct gathering *gathering, struct incident *incident)
{
    const struct spell time = incident->whole;
    const size_t needed =
        incident->place.kind == PLACE_HOST || incident->place.kind == PLACE_NOWHERE ? 1 : 2;

    for (size_t i = first_from(&gathering->spells, time.first_ms - MIN(time.first_ms, ALIKE_MS));
         i < gathering->spells.count &&
         gathering->spells.items[i]->first_ms <= time.last_ms + APART_MS;
         i++) {
        const struct spell *spell = gathering->spells.items[i];

        if (*taken_of(gathering, spell) ||
            ends_in(gathering->view, &incident->place, spell) < needed)
            continue;
        *taken_of(gathering, spell) = true;
        add_spell(gathering->view->arena, incident, spell);
    }
}

static bool stalled_near(const struct soak_view *view, uint32_t member, const struct spell *spell)
{
    const size_t host = view->nodes->items[view->member_nodes[member]].owner;

    return ANY_OF(event, &view->host_events[host],
                  (*event)->cause == CAUSE_HOST_FAULT &&
                      (*event)->first_ms <= spell->last_ms + ANSWER_WAIT_MS + APART_MS &&
                      spell->first_ms <= (*event)->last_ms + ALIKE_MS);
}

/* A starved prober misses some probes around its stalls. That hides no outage, and nothing long. */
static bool is_excused(const struct soak_view *view, const struct spell *spell)
{
    return !spell->slow && !spell_is_outage(spell) && !spell_shows_bad_path(spell) &&
           spell->last_ms - spell->first_ms < LASTING_MS &&
           (stalled_near(view, spell->from, spell) || stalled_near(view, spell->to, spell));
}

/* Lasting spells go first, or one would join all the short incidents of its time into one. */
static void gather_kind(struct soak_view *view, bool slow)
{
    const struct soak *soak = view->soak;
    struct gathering gathering = {view, .taken = ARENA_ARRAY(view->arena, bool, soak->spells.count),
                                  .touched = ARENA_ARRAY(view->arena, size_t, soak->members.count),
                                  .cluster_number = 1};
    const size_t first = view->incidents.count;

    FOR_EACH (spell, &soak->spells) {
        if (spell->slow == slow && is_excused(view, spell))
            view->excused_probes += spell->bad;
        else if (spell->slow == slow)
            *LIST_ADD(view->arena, &gathering.spells) = spell;
    }
    sort_by_start(&gathering.spells);
    gather(&gathering, LASTING_MS);
    for (size_t i = first; i < view->incidents.count; i++)
        absorb(&gathering, &view->incidents.items[i]);
    gather(&gathering, 0);
    clear_the_unlucky(view, first);
    FOR_EACH (spell, &gathering.spells) {
        if (!slow && !*taken_of(&gathering, *spell))
            *LIST_ADD(view->arena, &view->strays) = *spell;
    }
}

static int compare_incidents(const void *left, const void *right)
{
    const struct incident *a = left;
    const struct incident *b = right;

    return (a->whole.first_ms > b->whole.first_ms) - (a->whole.first_ms < b->whole.first_ms)
               ?: compare_starts(a->spells.items, b->spells.items);
}

struct soak_view soak_view_of(struct arena *arena, const struct soak *soak,
                              const struct nodes *nodes)
{
    struct soak_view view = {arena, soak, nodes,
                             .member_nodes = ARENA_ARRAY(arena, uint32_t, soak->members.count)};

    for (size_t i = 0; i < soak->members.count; i++)
        view.member_nodes[i] = node_of(nodes, &soak->members.items[i].endpoint);
    view.host_events = ARENA_ARRAY(arena, struct event_pointers, nodes->count);
    FOR_EACH (event, &soak->events) {
        struct event_pointers *own = &view.host_events[node_of_host(nodes, event->host)];

        *LIST_ADD(arena, own) = event;
    }
    gather_kind(&view, false);
    gather_kind(&view, true);
    /* One whose last chase has not been taken up again may well be over. */
    FOR_EACH (incident, &view.incidents)
        incident->whole.unfinished =
            !ANY_OF(spell, &incident->spells,
                    !(*spell)->unfinished && spell_is_solid(*spell) &&
                        (*spell)->last_ms + APART_MS >= incident->whole.last_ms) &&
            ANY_OF(spell, &incident->spells, (*spell)->unfinished);
    if (view.incidents.count > 1)
        qsort(view.incidents.items, view.incidents.count, sizeof(struct incident),
              compare_incidents);
    return view;
}
