/*
 * What looks wrong in a mesh, and where. Datagrams may be filtered or dropped where a job's traffic
 * is not, so this blames nobody: it chooses ordinary cells, and those are judged like any others.
 */
#ifndef DIAGNOSE_MESH_SCREEN_H
#define DIAGNOSE_MESH_SCREEN_H

#include "diagnose/blame.h"

/* A pair has the first that fits. */
enum mesh_sign {
    SIGN_NO_ROW, /* one end has an error */
    SIGN_SILENT,
    SIGN_SLOW,
    SIGN_LOSSY,
    SIGN_MISSED, /* --expect latency */
    SIGN_SLOWER, /* than its baseline */
    SIGN_NONE,
    SIGN_UNPROBED
};

/* Indexes of a mesh's members. */
struct member_pair {
    uint32_t from;
    uint32_t to;
};

struct member_pair_list LIST_OF(struct member_pair);

/* The pairs with one sign that one place would explain. */
struct mesh_suspect {
    enum mesh_sign sign;
    enum place_kind shape;
    struct member_pair ends;  /* of PLACE_PAIRS; the member twice of PLACE_HOST */
    struct group_list groups; /* of PLACE_GROUP */
    size_t pair_count;
    double severity; /* among those of one sign and shape */
};

struct mesh_suspect_list LIST_OF(struct mesh_suspect);

struct mesh_screen {
    const struct mesh *mesh;
    struct mesh_suspect_list suspects; /* by sign; members before pairs, and the worst pair first */
    uint8_t *signs;                    /* by mesh_place() */
    uint32_t *owners;                  /* likewise: 1 + the index of the pair's suspect, or 0 */
};

struct mesh_screen mesh_screen(struct arena *arena, const struct report *report,
                               const struct mesh *mesh);

/* The same for both directions. */
static inline size_t mesh_place(const struct mesh *mesh, size_t a, size_t b)
{
    return a < b ? a * mesh->members.count + b : b * mesh->members.count + a;
}

/* NULL where nothing is wrong with the pair. */
static inline const struct mesh_suspect *mesh_suspect_of(const struct mesh_screen *screen, size_t a,
                                                         size_t b)
{
    const uint32_t owner = screen->owners[mesh_place(screen->mesh, a, b)];

    return owner ? &screen->suspects.items[owner - 1] : NULL;
}

/* TCP, UDP or a software device, whose figures follow the CPU's load. */
bool mesh_runs_on_cpu(const struct report *report, const struct mesh *mesh);

/* The probes that a pair lost, in both directions; and how many it sent. */
struct probe_counts mesh_pair_loss(const struct mesh *mesh, size_t a, size_t b);

#endif
