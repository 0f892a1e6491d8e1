/* The few pairs whose ordinary cells settle what a mesh's suspects are. */
#ifndef DIAGNOSE_MESH_CHOICE_H
#define DIAGNOSE_MESH_CHOICE_H

#include "diagnose/mesh/screen.h"

enum mesh_purpose {
    TO_CONFIRM,     /* by mesh_confirming_test() */
    TO_PROBE_AGAIN, /* by the mesh's own test, which is the only one that has a baseline */
    TO_CLIMB        /* by -t, whose own pairs are the healthy ones to go by */
};

/*
 * Some pairs of each suspect, and healthy pairs that join their other ends. None for a healthy
 * mesh; and however much is wrong, a member is in only so many, so that they take a few rounds.
 */
struct member_pair_list mesh_choose(struct arena *arena, const struct report *report,
                                    const struct mesh *mesh, enum mesh_purpose purpose);

#endif
