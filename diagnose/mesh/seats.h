/* Finds the ends of ordinary traffic among a mesh's members. */
#ifndef DIAGNOSE_MESH_SEATS_H
#define DIAGNOSE_MESH_SEATS_H

#include "diagnose/mesh/screen.h"
#include "diagnose/symptom.h"

struct seats {
    const struct nodes *nodes;
    struct mesh *mesh;
    uint32_t *members; /* by node: 1 + its member's index, or 0 */
};

static inline struct seats seats_of(struct arena *arena, const struct nodes *nodes,
                                    struct mesh *mesh)
{
    const struct seats seats = {nodes, mesh, ARENA_ARRAY(arena, uint32_t, nodes->count)};

    for (uint32_t i = 0; i < mesh->members.count; i++)
        seats.members[node_of(nodes, mesh->members.items[i].endpoint)] = i + 1;
    return seats;
}

/* False unless both ends are members, and it is RDMA just where the mesh is. */
static inline bool seats_find(const struct seats *seats, const struct traffic *traffic,
                              struct member_pair *ends)
{
    if (!traffic->to || (traffic->cell && test_has(traffic->cell->test, TEST_NEEDS_DEVICE) !=
                                              test_has(seats->mesh->test, TEST_NEEDS_DEVICE)))
        return false;
    const uint32_t from = seats->members[node_of(seats->nodes, traffic->from)];
    const uint32_t to = seats->members[node_of(seats->nodes, traffic->to)];

    *ends = (struct member_pair){from - 1, to - 1};
    return from && to;
}

#endif
