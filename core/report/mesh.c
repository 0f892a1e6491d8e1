#include "core/report/mesh.h"

#include <math.h>
#include <sys/param.h>

/* From 1 ns to 68 s. 0 stands for no figure. */
#define STEPS_AN_OCTAVE 1820.0
#define SMALLEST_US 0.001

static uint16_t pack_us(double us)
{
    if (!(us > 0))
        return 0;
    return (uint16_t)fmin(fmax(round(log2(us / SMALLEST_US) * STEPS_AN_OCTAVE), 1), UINT16_MAX);
}

double mesh_us(uint16_t packed)
{
    return packed ? SMALLEST_US * exp2(packed / STEPS_AN_OCTAVE) : 0;
}

void mesh_record(struct arena *arena, struct mesh *mesh, size_t from, size_t to,
                 const struct mesh_figures *figures)
{
    struct mesh_member *member = &mesh->members.items[from];
    const uint32_t sent = MAX(figures->sent, figures->unresolved ? 1U : 0U);
    const uint32_t lost = figures->unresolved ? sent : MIN(figures->lost, sent);
    const struct latency_us latency = lost < sent ? figures->latency_us : (struct latency_us){0};

    if (!member->row)
        member->row = ARENA_ARRAY(arena, struct mesh_cell, mesh->members.count);
    member->row[to] = (struct mesh_cell){.sent = sent,
                                         .lost = lost,
                                         .min = pack_us(latency.min),
                                         .p50 = pack_us(latency.p50),
                                         .mean = pack_us(latency.mean),
                                         .p99 = pack_us(latency.p99),
                                         .max = pack_us(latency.max),
                                         .flags = figures->unresolved ? MESH_UNRESOLVED : 0};
}
