/*
 * The table of a mesh test, in which every member probes every other by itself. A thousand hosts
 * with eight rails make 8.4 million cells, so a cell is packed into 20 bytes, and becomes a
 * `struct cell` only while it is looked at.
 */
#ifndef CORE_REPORT_MESH_H
#define CORE_REPORT_MESH_H

#include "core/model/result.h"

#define MAX_MESH_CELLS ((size_t)40 * 1000 * 1000) /* of one test and size: 800 MB */

/* Latencies are on a logarithmic scale, exact to 0.02%; see mesh_us(). */
struct mesh_cell {
    uint32_t sent; /* 0 where the pair was not probed */
    uint32_t lost;
    uint16_t min;
    uint16_t p50;
    uint16_t mean;
    uint16_t p99;
    uint16_t max;
    uint16_t flags;
};

enum mesh_cell_flag {
    MESH_UNRESOLVED = 1 << 0, /* the peer's address did not resolve, so nothing left the port */
};

struct mesh_member {
    const struct endpoint *endpoint;
    const struct probe_error *error; /* why it took no part, or gave no row; or NULL */
    uint64_t started_unix_ms;
    struct mesh_cell *row; /* what it saw of each member, as the requester; or NULL */
};

struct mesh_member_list LIST_OF(struct mesh_member);

/* One rail's; with --cross-rail, that of all NICs. */
struct mesh {
    enum test test;
    uint64_t size_bytes;
    uint8_t rail; /* as in an endpoint; 0 where the members' differ */
    struct mesh_member_list members;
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

double mesh_us(uint16_t packed);

#endif
