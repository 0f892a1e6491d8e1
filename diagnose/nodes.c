#include "diagnose/nodes.h"

#include "core/report/observations.h"
#include "core/report/soak.h"
#include "diagnose/capture/talks.h"
#include "diagnose/logs/events.h"

#include <sys/param.h>

#define RECENT_HOSTS 8191 /* a prime, since the names lie at even distances */

struct collector {
    struct arena *arena;
    struct nodes nodes;
    struct LIST_OF(struct endpoint_list) nics; /* by host, each in the order of the rails */
};

static void add_host(struct collector *collector, const struct host *host)
{
    const size_t owner = collector->nodes.count;
    struct endpoint *whole = ARENA_NEW(collector->arena, struct endpoint);

    whole->host = host->name;
    map_add(collector->arena, &collector->nodes.hosts, host->name, owner);
    *LIST_ADD(collector->arena, &collector->nodes) = (struct node){host, whole, .owner = owner};
    *LIST_ADD(collector->arena, &collector->nics) = (struct endpoint_list){0};
}

/* A million cells share their hosts' very names, which are quicker to compare than to hash. */
static bool find_host(const struct nodes *nodes, const char *name, size_t *index)
{
    uint32_t *recent = &nodes->recent[(uintptr_t)name % RECENT_HOSTS];

    if (*recent < nodes->count && nodes->items[*recent].host->name == name) {
        *index = *recent;
        return true;
    }
    if (!map_find(&nodes->hosts, name, index))
        return false;
    *recent = (uint32_t)*index;
    return true;
}

uint32_t node_of_host(const struct nodes *nodes, const char *host)
{
    size_t index = 0;

    find_host(nodes, host, &index);
    return (uint32_t)index;
}

/* A saved file may name a host in its trials and nowhere else. */
static void add_endpoint(struct collector *collector, const struct endpoint *endpoint)
{
    size_t host = collector->nodes.count;

    if (!find_host(&collector->nodes, endpoint->host, &host))
        add_host(collector, arena_copy(collector->arena, &(struct host){.name = endpoint->host},
                                       sizeof(struct host)));
    if (!endpoint->rail || !collector->nics.items)
        return;
    struct endpoint_list *nics = &collector->nics.items[host];

    nics_add(collector->arena, nics, endpoint);
    for (size_t i = nics->count - 1; i > 0 && nics->items[i - 1]->rail > nics->items[i]->rail;
         i--) {
        nics->items[i] = nics->items[i - 1];
        nics->items[i - 1] = endpoint;
    }
    collector->nodes.last_rail = MAX(collector->nodes.last_rail, endpoint->rail);
}

struct nodes nodes_of(struct arena *arena, const struct report *report)
{
    struct collector collector = {.arena = arena,
                                  .nodes.recent = ARENA_ARRAY(arena, uint32_t, RECENT_HOSTS)};

    FOR_EACH (host, &report->hosts)
        add_host(&collector, host);
    FOR_EACH (cell, &report->cells) {
        add_endpoint(&collector, cell->from);
        add_endpoint(&collector, cell->to);
    }
    FOR_EACH (mesh, &report->meshes) {
        FOR_EACH (member, &mesh->members)
            add_endpoint(&collector, member->endpoint);
    }
    for (size_t i = 0; report->observations && i < report->observations->pairs.count; i++) {
        add_endpoint(&collector, &report->observations->pairs.items[i].from);
        add_endpoint(&collector, &report->observations->pairs.items[i].to);
    }
    for (size_t i = 0; report->soak && i < report->soak->members.count; i++)
        add_endpoint(&collector, &report->soak->members.items[i].endpoint);
    const struct text_list logged =
        report->job_log ? log_host_names(arena, report->job_log) : (struct text_list){0};

    FOR_EACH (name, &logged)
        add_endpoint(&collector, &(struct endpoint){.host = *name});
    const struct text_list captured = capture_host_names(arena, report->captures);

    FOR_EACH (name, &captured)
        add_endpoint(&collector, &(struct endpoint){.host = *name});
    for (size_t host = 0; host < collector.nics.count; host++) {
        const struct host *owner = collector.nodes.items[host].host;

        collector.nodes.items[host].first_nic = collector.nodes.count;
        collector.nodes.items[host].nic_count = collector.nics.items[host].count;
        FOR_EACH (nic, &collector.nics.items[host])
            *LIST_ADD(arena, &collector.nodes) = (struct node){owner, *nic, .owner = host};
    }
    return collector.nodes;
}

uint32_t node_of(const struct nodes *nodes, const struct endpoint *endpoint)
{
    const uint32_t index = node_of_host(nodes, endpoint->host);
    const struct node *host = &nodes->items[index];

    for (size_t nic = host->first_nic; nic < host->first_nic + host->nic_count; nic++) {
        if (nodes->items[nic].nic == endpoint || endpoint_same(nodes->items[nic].nic, endpoint))
            return (uint32_t)nic;
    }
    return index;
}

struct index_list nodes_marked(struct arena *arena, const struct nodes *nodes, const bool *marks)
{
    struct index_list marked = {0};

    for (size_t i = 0; i < nodes->count; i++) {
        if (marks[i])
            *LIST_ADD(arena, &marked) = i;
    }
    return marked;
}

static uint32_t end_of(struct node_pair ends, bool higher)
{
    return (ends.from > ends.to) == higher ? ends.from : ends.to;
}

/* One stable pass of a counting sort. */
static struct index_list sorted_by_end(struct arena *arena, size_t node_count,
                                       const struct node_pair *ends,
                                       const struct index_list *members, bool higher)
{
    size_t *starts = ARENA_ARRAY(arena, size_t, node_count + 1);
    size_t *sorted = ARENA_ARRAY(arena, size_t, members->count);

    FOR_EACH (member, members)
        starts[end_of(ends[*member], higher) + 1]++;
    for (size_t i = 0; i < node_count; i++)
        starts[i + 1] += starts[i];
    FOR_EACH (member, members)
        sorted[starts[end_of(ends[*member], higher)]++] = *member;
    return (struct index_list){sorted, members->count, members->count};
}

struct path_list paths_of(struct arena *arena, const struct nodes *nodes,
                          const struct node_pair *ends, const struct index_list *members)
{
    struct arena scratch = {0};
    const struct index_list half = sorted_by_end(&scratch, nodes->count, ends, members, true);
    const struct index_list sorted = sorted_by_end(arena, nodes->count, ends, &half, false);
    struct path_list paths = {ARENA_ARRAY(arena, struct path, members->count), 0, members->count};
    struct path *path = NULL;

    arena_free(&scratch);
    FOR_EACH (member, &sorted) {
        const uint32_t low = end_of(ends[*member], false);
        const uint32_t high = end_of(ends[*member], true);

        if (low == high)
            continue;
        if (!path || path->nodes[0] != low || path->nodes[1] != high) {
            path = &paths.items[paths.count++];
            *path = (struct path){.nodes = {low, high}, .members = member};
        }
        path->member_count++;
    }
    return paths;
}
