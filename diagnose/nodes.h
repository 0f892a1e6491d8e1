/*
 * What can be blamed for traffic: a host or, where hosts are tested on several rails, each of its
 * NICs. And the paths between two of those.
 */
#ifndef DIAGNOSE_NODES_H
#define DIAGNOSE_NODES_H

#include "core/base/map.h"
#include "core/report/nics.h"

struct index_list LIST_OF(size_t);

static inline int compare_indexes(const void *a, const void *b)
{
    return (*(const size_t *)a > *(const size_t *)b) - (*(const size_t *)a < *(const size_t *)b);
}

struct node {
    const struct host *host;
    const struct endpoint *nic; /* for a host as a whole, only its name */
    size_t owner;               /* the node of the host as a whole */
    size_t first_nic;           /* of a host: its NICs stand together, in the order of the rails */
    size_t nic_count;
};

struct nodes {
    struct node *items; /* the report's hosts in their order, and then the NICs */
    size_t count;
    size_t capacity;
    struct map hosts;
    uint32_t *recent; /* hosts that were looked up, by the address of the name */
    uint8_t last_rail;
};

struct node_pair {
    uint32_t from;
    uint32_t to;
};

/* Two nodes, and what was tried between them in either direction. */
struct path {
    uint32_t nodes[2]; /* ascending */
    const size_t *members;
    uint32_t member_count;
    bool bad;
    bool ends_are_fine; /* each has a good path too; set by blame_paths() */
};

struct path_list LIST_OF(struct path);

#define FOR_EACH_MEMBER_OF(member, path)                                                          \
    for (const size_t *member = (path)->members; member < (path)->members + (path)->member_count; \
         member++)

/* Of all the endpoints in the report's cells, meshes and trials. */
struct nodes nodes_of(struct arena *arena, const struct report *report);

/* Both must be of the report that gave the nodes. */
uint32_t node_of_host(const struct nodes *nodes, const char *host);
uint32_t node_of(const struct nodes *nodes, const struct endpoint *endpoint);

static inline bool nodes_share_host(const struct nodes *nodes, size_t a, size_t b)
{
    return a < nodes->count && b < nodes->count && nodes->items[a].owner == nodes->items[b].owner;
}

/* The nodes at which `marks` is true. */
struct index_list nodes_marked(struct arena *arena, const struct nodes *nodes, const bool *marks);

/* Groups `members`, which index `ends`, by path: ascending, in linear time, without loopbacks. */
struct path_list paths_of(struct arena *arena, const struct nodes *nodes,
                          const struct node_pair *ends, const struct index_list *members);

#endif
