/*
 * The table of a mesh test, in which every member probes every other by itself. A thousand hosts
 * with eight rails make 8.4 million cells, so a cell is packed into 24 bytes, and becomes a
 * `struct cell` only while it is looked at.
 */
#ifndef CORE_REPORT_MESH_H
#define CORE_REPORT_MESH_H

#include "core/model/result.h"

#define MAX_MESH_CELLS ((size_t)40 * 1000 * 1000) /* of one test and size: 960 MB */

/* Latencies are on a logarithmic scale, exact to 0.02%; see mesh_us(). */
struct mesh_cell {
    uint32_t sent; /* 0 where the pair was not probed */
    uint32_t lost;
    uint16_t min;
    uint16_t p50;
    uint16_t mean;
    uint16_t p99;
    uint16_t max;
    uint16_t baseline_p50; /* of the same pair in an earlier run, or 0 */
    uint8_t flags;
    uint8_t result; /* an enum result, set by the diagnosis */
};

enum mesh_cell_flag {
    MESH_UNRESOLVED = 1 << 0, /* the peer's address did not resolve, so nothing left the port */
    MESH_OUTLIER = 1 << 1,    /* set by the diagnosis */
};

/* Of a member's row and column, without its loopback. Set by mesh_sum_up(). */
struct mesh_digest {
    uint32_t cells;
    uint32_t unanswered; /* cells; as are the next two */
    uint32_t failed;
    uint32_t outliers;
    uint32_t own_faults; /* cells that look wrong, but for those of a suspected peer */
    uint64_t sent;       /* probes of the cells that had an answer; as is the next */
    uint64_t lost;
    double p50_us; /* the median of the cells' medians; 0 for none */
};

struct mesh_member {
    const struct endpoint *endpoint;
    const struct probe_error *error; /* why it took no part, or gave no row; or NULL */
    uint64_t started_unix_ms;
    struct mesh_cell *row; /* what it saw of each member, as the requester; or NULL */
    bool failed;           /* the diagnosis confirmed its error, so the cells that it lacks fail */
    bool suspected;        /* by the diagnosis: much of its row and column looks wrong */
    struct mesh_digest digest;
};

struct mesh_member_list LIST_OF(struct mesh_member);

/* Of all its cells. Set by mesh_sum_up(). */
struct mesh_totals {
    uint64_t cells;
    uint64_t passed;
    uint64_t failed;
    uint64_t skipped; /* the rest are INFO */
    uint64_t outliers;
    uint64_t measured; /* with an answer */
    uint64_t compared; /* of those, with a baseline */
    uint64_t sent;     /* probes of the cells that had an answer; as is the next */
    uint64_t lost;
    double p50_us; /* the median of the members' */
};

/* One rail's; with --cross-rail, that of all NICs. */
struct mesh {
    enum test test;
    uint64_t size_bytes;
    uint8_t rail; /* as in an endpoint; 0 where the members' differ */
    struct mesh_member_list members;
    struct mesh_totals totals;
};

struct mesh_list LIST_OF(struct mesh);

/* What one member saw of another. */
struct mesh_figures {
    uint32_t sent;
    uint32_t lost;
    bool unresolved;              /* its probes count as sent, and as lost */
    struct latency_us latency_us; /* of those that were answered. p999 is not kept */
};

/* `from` and `to` are indexes of members. A row is made in `arena` when it is first needed. */
void mesh_record(struct arena *arena, struct mesh *mesh, size_t from, size_t to,
                 const struct mesh_figures *figures);

/* NULL where the pair was not probed. */
static inline const struct mesh_cell *mesh_cell_at(const struct mesh *mesh, size_t from, size_t to)
{
    const struct mesh_cell *row = mesh->members.items[from].row;

    return row && row[to].sent ? &row[to] : NULL;
}

static inline bool mesh_cell_answered(const struct mesh_cell *cell)
{
    return cell && cell->lost < cell->sent;
}

double mesh_us(uint16_t packed);
uint16_t mesh_pack_us(double us);

struct cell;

/* False where the mesh has no such cell. Its `baseline` is only there with an arena. */
bool mesh_expand(struct arena *arena, const struct mesh *mesh, size_t from, size_t to,
                 struct cell *cell);

/* Its result alone; RESULT_COUNT where there is no such cell. */
unsigned int mesh_result_at(const struct mesh *mesh, size_t from, size_t to);

/* Between two meshes with equally many members. */
void mesh_copy_rows(struct arena *arena, const struct mesh *from, struct mesh *to);

/* Once the cells have their results. */
void mesh_sum_up(struct mesh *mesh);

/* The ordinary test by which its suspects are measured again, and that test's size. */
enum test mesh_confirming_test(const struct mesh *mesh);
uint64_t mesh_confirming_bytes(const struct mesh *mesh);

static inline bool mesh_same_table(const struct mesh *a, const struct mesh *b)
{
    return a->test == b->test && a->size_bytes == b->size_bytes;
}

/* Whether it is the last rail of its test and size. */
static inline bool mesh_ends_table(const struct mesh_list *meshes, const struct mesh *mesh)
{
    return mesh + 1 == meshes->items + meshes->count || !mesh_same_table(mesh, mesh + 1);
}

#endif
