/*
 * Places like symptoms. One whose evidence names a host is that host's. The rest are traffic that
 * failed between two nodes, and are placed by their shape among what passed.
 */
#include "diagnose/stages.h"

#define MOST_SEPARATE_PATHS 3

struct placer {
    struct diagnosis *diagnosis;
    size_t batch;
    struct fault_list *at_node; /* by node: the faults that are its own */
    struct symptom_list between;
    bool *placed; /* parallel to `between` */
};

static struct fault *add_fault(struct placer *placer, struct place place)
{
    struct diagnosis *diagnosis = placer->diagnosis;
    struct fault *fault = ARENA_NEW(diagnosis->scratch, struct fault);

    *fault = (struct fault){.place = place, .batch = placer->batch};
    *LIST_ADD(diagnosis->scratch, &diagnosis->faults) = fault;
    return fault;
}

static void add_symptom(struct placer *placer, struct fault *fault, struct symptom *symptom)
{
    fault->first = fault->first ?: symptom;
    *LIST_ADD(placer->diagnosis->scratch, &fault->symptoms) = symptom;
}

static void note_end(const struct diagnosis *diagnosis, struct site_list *at_node,
                     const struct endpoint *end, const struct endpoint *peer)
{
    struct site_list *sites = &at_node[node_of(&diagnosis->nodes, end)];

    FOR_EACH (site, sites) {
        if (endpoint_same(site->nic, end))
            return;
    }
    *LIST_ADD(diagnosis->scratch, sites) = (struct site){end->host, .nic = end, .peer = peer};
}

/* Off the rails a node is a host, and only the traffic tells which of its ports are meant. */
static struct site_list sites_of(const struct diagnosis *diagnosis, const struct place *place,
                                 const struct symptom_list *symptoms)
{
    const struct nodes *nodes = &diagnosis->nodes;
    struct arena *scratch = diagnosis->scratch;
    struct site_list *at_node = ARENA_ARRAY(scratch, struct site_list, nodes->count);
    struct site_list sites = {0};

    FOR_EACH (symptom, symptoms) {
        FOR_EACH (traffic, &(*symptom)->traffic) {
            note_end(diagnosis, at_node, traffic->from, traffic->to);
            note_end(diagnosis, at_node, traffic->to, traffic->from);
        }
    }
    FOR_EACH (node, &place->nodes) {
        const struct endpoint *nic = nodes->items[*node].nic;

        if (place->subject)
            *LIST_ADD(scratch, &sites) = (struct site){nic->host, .subject = place->subject};
        else if (at_node[*node].count == 0)
            *LIST_ADD(scratch, &sites) = (struct site){nic->host, .nic = nic};
        FOR_EACH (site, &at_node[*node])
            *LIST_ADD(scratch, &sites) = *site;
    }
    return sites;
}

struct site_list sites_of_symptom(const struct diagnosis *diagnosis, const struct symptom *symptom)
{
    if (symptom->place)
        return sites_of(diagnosis, symptom->place,
                        &(struct symptom_list){(struct symptom **)&symptom, 1, 1});
    return (struct site_list){(struct site *)&symptom->site, 1, 1};
}

/* Each subject and each port has a fault of its own, so that each can be waived by itself. */
static void place_at_site(struct placer *placer, struct symptom *symptom)
{
    const struct diagnosis *diagnosis = placer->diagnosis;
    const struct site *site = &symptom->site;
    const size_t node = site->nic ? node_of(&diagnosis->nodes, site->nic)
                                  : node_of_host(&diagnosis->nodes, site->host);
    struct fault_list *at_node = site->nic && placer->at_node ? &placer->at_node[node] : NULL;

    for (size_t i = 0; at_node && i < at_node->count; i++) {
        struct fault *known = at_node->items[i];

        if (endpoint_same(known->sites.items->nic, site->nic)) {
            add_symptom(placer, known, symptom);
            return;
        }
    }
    struct fault *fault =
        add_fault(placer, (struct place){.kind = symptom->either_host ? PLACE_PAIRS : PLACE_HOST});

    *LIST_ADD(diagnosis->scratch, &fault->place.nodes) = node;
    fault->sites = sites_of_symptom(diagnosis, symptom);
    add_symptom(placer, fault, symptom);
    if (at_node)
        *LIST_ADD(diagnosis->scratch, at_node) = fault;
}

static struct node_pair ends_of(const struct nodes *nodes, const struct traffic *traffic)
{
    return (struct node_pair){node_of(nodes, traffic->from), node_of(nodes, traffic->to)};
}

/* What fails on a node's own loopback needs no network to explain it. */
static void blame_loopbacks(const struct diagnosis *diagnosis, const struct symptom_list *batch)
{
    bool *fails_alone = ARENA_ARRAY(diagnosis->scratch, bool, diagnosis->nodes.count);

    for (int pass = 0; pass < 2; pass++) {
        FOR_EACH (each, batch) {
            const struct traffic *traffic = (*each)->traffic.items;

            if (!traffic || (*each)->place)
                continue;
            const struct node_pair ends = ends_of(&diagnosis->nodes, traffic);

            fails_alone[ends.from] |= ends.from == ends.to;
            if (!(*each)->site.host && (fails_alone[ends.from] || fails_alone[ends.to]))
                (*each)->site =
                    site_at(traffic, (fails_alone[ends.from] ? traffic->from : traffic->to)->host);
        }
    }
}

struct node_pair_list LIST_OF(struct node_pair);

static void add_ends(const struct diagnosis *diagnosis, struct node_pair_list *ends,
                     const struct traffic_list *all)
{
    FOR_EACH (traffic, all)
        *LIST_ADD(diagnosis->scratch, ends) = ends_of(&diagnosis->nodes, traffic);
}

/* A path's first members are indexes into placer->between; the witnesses come after those. */
static struct path_list paths_tried(const struct placer *placer)
{
    const struct diagnosis *diagnosis = placer->diagnosis;
    struct LIST_OF(const struct witnesses *) witnesses = {0};
    struct node_pair_list ends = {0};
    struct index_list members = {0};

    FOR_EACH (each, &placer->between) {
        const struct witnesses *own = (*each)->witnesses;

        add_ends(diagnosis, &ends, &(*each)->traffic);
        if (own && (witnesses.count == 0 || witnesses.items[witnesses.count - 1] != own))
            *LIST_ADD(diagnosis->scratch, &witnesses) = own;
    }
    FOR_EACH (some, &witnesses)
        add_ends(diagnosis, &ends, &(*some)->doubtful);
    const size_t bad_count = ends.count;

    FOR_EACH (some, &witnesses)
        add_ends(diagnosis, &ends, &(*some)->passed);
    for (size_t i = 0; i < ends.count; i++)
        *LIST_ADD(diagnosis->scratch, &members) = i;
    const struct path_list paths =
        paths_of(diagnosis->scratch, &diagnosis->nodes, ends.items, &members);

    FOR_EACH (path, &paths)
        path->bad = path->members[0] < bad_count;
    return paths;
}

static bool has_symptom(const struct placer *placer, const struct path *path)
{
    return path->members[0] < placer->between.count;
}

/* Doubtful pairs give a place its shape, but only a symptom makes it a fault. */
static struct fault *claim(struct placer *placer, const struct place *place)
{
    struct fault *fault = NULL;

    FOR_EACH (path, &place->paths) {
        FOR_EACH_MEMBER_OF (member, *path) {
            if (*member >= placer->between.count)
                break;
            fault = fault ?: add_fault(placer, *place);
            add_symptom(placer, fault, placer->between.items[*member]);
            placer->placed[*member] = true;
        }
    }
    return fault;
}

static void claim_pairs(struct placer *placer, const struct place *all)
{
    const struct diagnosis *diagnosis = placer->diagnosis;
    bool *involved = ARENA_ARRAY(diagnosis->scratch, bool, diagnosis->nodes.count);
    struct place proven = {.kind = PLACE_PAIRS};

    FOR_EACH (path, &all->paths) {
        if (!has_symptom(placer, *path))
            continue;
        *LIST_ADD(diagnosis->scratch, &proven.paths) = *path;
        involved[(*path)->nodes[0]] = involved[(*path)->nodes[1]] = true;
    }
    proven.nodes = nodes_marked(diagnosis->scratch, &diagnosis->nodes, involved);
    if (proven.paths.count > MOST_SEPARATE_PATHS) {
        claim(placer, &proven);
        return;
    }
    FOR_EACH (path, &proven.paths) {
        const struct place one = place_of_path(diagnosis->scratch, *path);

        claim(placer, &one);
    }
}

static void place_between(struct placer *placer)
{
    struct diagnosis *diagnosis = placer->diagnosis;
    const size_t first = diagnosis->faults.count;
    const struct path_list paths = paths_tried(placer);
    const struct place_list places = blame_paths(diagnosis->scratch, &diagnosis->nodes, &paths);
    struct fault **blamed = ARENA_ARRAY(diagnosis->scratch, struct fault *, diagnosis->nodes.count);

    placer->placed = ARENA_ARRAY(diagnosis->scratch, bool, placer->between.count);
    FOR_EACH (place, &places) {
        if (place->kind == PLACE_PAIRS) {
            claim_pairs(placer, place);
            continue;
        }
        struct fault *fault = claim(placer, place);

        for (size_t i = 0; place->kind == PLACE_HOST && i < place->nodes.count; i++)
            blamed[place->nodes.items[i]] = fault;
    }
    /* What is left failed between two hosts that both stand out. */
    FOR_EACH (path, &paths) {
        if (!has_symptom(placer, path) || placer->placed[path->members[0]])
            continue;
        struct fault *fault = blamed[path->nodes[0]] ?: blamed[path->nodes[1]];

        fault = fault ?: add_fault(placer, place_of_path(diagnosis->scratch, path));
        FOR_EACH_MEMBER_OF (member, path) {
            if (*member < placer->between.count)
                add_symptom(placer, fault, placer->between.items[*member]);
        }
    }
    for (size_t i = first; i < diagnosis->faults.count; i++) {
        struct fault *fault = diagnosis->faults.items[i];

        fault->sites = sites_of(diagnosis, &fault->place, &fault->symptoms);
    }
}

void place_symptoms(struct diagnosis *diagnosis, const struct symptom_list *batch, size_t number)
{
    struct placer placer = {.diagnosis = diagnosis, .batch = number};

    if (batch->count > 0 && batch->items[0]->traffic.count > 0) {
        placer.at_node = ARENA_ARRAY(diagnosis->scratch, struct fault_list, diagnosis->nodes.count);
        blame_loopbacks(diagnosis, batch);
    }
    FOR_EACH (each, batch) {
        struct symptom *symptom = *each;

        if (symptom->place) {
            struct fault *fault = add_fault(&placer, *symptom->place);

            add_symptom(&placer, fault, symptom);
            fault->sites = sites_of_symptom(diagnosis, symptom);
        } else if (symptom->site.host) {
            place_at_site(&placer, symptom);
        } else {
            *LIST_ADD(diagnosis->scratch, &placer.between) = symptom;
        }
    }
    if (placer.between.count > 0)
        place_between(&placer);
}
