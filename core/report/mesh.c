#include "core/report/mesh.h"

#include "core/base/median.h"
#include "core/model/search.h"
#include "core/report/report.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

/* From 1 ns to 68 s. 0 stands for no figure. */
#define STEPS_AN_OCTAVE 1820.0
#define SMALLEST_US 0.001

uint16_t mesh_pack_us(double us)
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
                                         .min = mesh_pack_us(latency.min),
                                         .p50 = mesh_pack_us(latency.p50),
                                         .mean = mesh_pack_us(latency.mean),
                                         .p99 = mesh_pack_us(latency.p99),
                                         .max = mesh_pack_us(latency.max),
                                         .flags = figures->unresolved ? MESH_UNRESOLVED : 0,
                                         .result = lost ? RESULT_INFO : RESULT_PASS};
}

/* A pair has no cell of its own where one end gave no row, and then has that end's error. */
static const struct mesh_member *member_at_fault(const struct mesh *mesh, size_t from, size_t to)
{
    const struct mesh_member *a = &mesh->members.items[from];
    const struct mesh_member *b = &mesh->members.items[to];

    if ((!a->error && !b->error) ||
        (from != to && !mesh->rail && text_equal(a->endpoint->host, b->endpoint->host)))
        return NULL;
    return !a->error || (b->error && b->failed && !a->failed) ? b : a;
}

unsigned int mesh_result_at(const struct mesh *mesh, size_t from, size_t to)
{
    const struct mesh_cell *cell = mesh_cell_at(mesh, from, to);
    const struct mesh_member *member = cell ? NULL : member_at_fault(mesh, from, to);

    if (member)
        return member->failed ? RESULT_FAIL : RESULT_SKIP;
    return cell ? cell->result : RESULT_COUNT;
}

bool mesh_expand(struct arena *arena, const struct mesh *mesh, size_t from, size_t to,
                 struct cell *cell)
{
    static const struct probe_error unanswered = {STAGE_RUN, "no probe was answered",
                                                  .code = ETIMEDOUT};
    static const struct probe_error unresolved = {
        STAGE_CONNECT, "no probe could be sent, as when the peer's address does not resolve",
        .code = EHOSTUNREACH};
    const struct mesh_cell *packed = mesh_cell_at(mesh, from, to);
    const unsigned int result = mesh_result_at(mesh, from, to);

    if (result == RESULT_COUNT)
        return false;
    *cell = (struct cell){.test = mesh->test,
                          .size_bytes = mesh->size_bytes,
                          .result = result,
                          .from = mesh->members.items[from].endpoint,
                          .to = mesh->members.items[to].endpoint,
                          .started_unix_ms = mesh->members.items[from].started_unix_ms};
    if (!packed) {
        cell->error = member_at_fault(mesh, from, to)->error;
        return true;
    }
    cell->loss = (struct probe_counts){packed->sent, packed->lost};
    if (!mesh_cell_answered(packed)) {
        cell->error = packed->flags & MESH_UNRESOLVED ? &unresolved : &unanswered;
        return true;
    }
    cell->outlier = packed->flags & MESH_OUTLIER;
    cell->measurement.iterations = packed->sent - packed->lost;
    cell->measurement.latency_us = (struct latency_us){.min = mesh_us(packed->min),
                                                       .p50 = mesh_us(packed->p50),
                                                       .mean = mesh_us(packed->mean),
                                                       .p99 = mesh_us(packed->p99),
                                                       .max = mesh_us(packed->max)};
    if (arena && packed->baseline_p50)
        cell->baseline = arena_copy(
            arena, &(struct measurement){.latency_us.p50 = mesh_us(packed->baseline_p50)},
            sizeof(struct measurement));
    return true;
}

void mesh_copy_rows(struct arena *arena, const struct mesh *from, struct mesh *to)
{
    const size_t row_bytes = from->members.count * sizeof(struct mesh_cell);

    for (size_t i = 0; i < from->members.count; i++) {
        const struct mesh_cell *row = from->members.items[i].row;
        struct mesh_member *member = &to->members.items[i];

        if (row)
            member->row = memcpy(member->row ?: arena_alloc(arena, row_bytes), row, row_bytes);
    }
}

static void add_to_totals(struct mesh *mesh, size_t from, size_t to)
{
    struct mesh_totals *totals = &mesh->totals;
    const struct mesh_cell *cell = mesh_cell_at(mesh, from, to);
    const unsigned int result = mesh_result_at(mesh, from, to);

    totals->cells += result != RESULT_COUNT;
    totals->passed += result == RESULT_PASS;
    totals->failed += result == RESULT_FAIL;
    totals->skipped += result == RESULT_SKIP;
    if (!mesh_cell_answered(cell))
        return;
    totals->measured++;
    totals->compared += cell->baseline_p50 > 0;
    totals->outliers += (cell->flags & MESH_OUTLIER) != 0;
    totals->sent += cell->sent;
    totals->lost += cell->lost;
}

/* `medians` has room, and takes them packed, which keeps their order. */
static void add_to_digest(const struct mesh *mesh, size_t from, size_t to, struct mesh_member *own,
                          struct sample_list *medians)
{
    struct mesh_digest *digest = &own->digest;
    const bool is_own = own->suspected ||
                        !(mesh->members.items[from].suspected || mesh->members.items[to].suspected);
    const struct mesh_cell *cell = mesh_cell_at(mesh, from, to);
    const unsigned int result = mesh_result_at(mesh, from, to);

    if (result == RESULT_COUNT || result == RESULT_SKIP)
        return;
    digest->cells++;
    digest->own_faults += is_own && (result != RESULT_PASS || cell->flags & MESH_OUTLIER);
    digest->failed += result == RESULT_FAIL;
    if (!mesh_cell_answered(cell)) {
        digest->unanswered++;
        return;
    }
    digest->outliers += (cell->flags & MESH_OUTLIER) != 0;
    digest->sent += cell->sent;
    digest->lost += cell->lost;
    if (cell->p50)
        medians->items[medians->count++] = cell->p50;
}

void mesh_sum_up(struct mesh *mesh)
{
    const size_t count = mesh->members.count;
    struct arena scratch = {0};
    struct sample_list medians = {.items = ARENA_ARRAY(&scratch, double, 2 * count)};
    struct sample_list of_members = {0};

    mesh->totals = (struct mesh_totals){0};
    for (size_t own = 0; own < count; own++) {
        struct mesh_member *member = &mesh->members.items[own];
        struct mesh_digest *digest = &member->digest;

        *digest = (struct mesh_digest){0};
        medians.count = 0;
        for (size_t peer = 0; peer < count; peer++) {
            add_to_totals(mesh, own, peer);
            if (peer == own)
                continue;
            add_to_digest(mesh, own, peer, member, &medians);
            add_to_digest(mesh, peer, own, member, &medians);
        }
        digest->p50_us = mesh_us((uint16_t)median_of(&medians));
        if (digest->p50_us > 0)
            *LIST_ADD(&scratch, &of_members) = digest->p50_us;
    }
    mesh->totals.p50_us = median_of(&of_members);
    arena_free(&scratch);
}

enum test mesh_confirming_test(const struct mesh *mesh)
{
    if (!test_has(mesh->test, TEST_NEEDS_DEVICE))
        return TEST_TCP_LAT;
    return ANY_OF(member, &mesh->members, member->endpoint->fabric == FABRIC_EFA) ? TEST_UD_LAT
                                                                                  : TEST_SEND_LAT;
}

/* A few TCP exchanges of 2 bytes would pass the rate limit that the mesh ran into. */
uint64_t mesh_confirming_bytes(const struct mesh *mesh)
{
    return test_has(mesh->test, TEST_NEEDS_DEVICE) &&
                   mesh->size_bytes == test_infos[mesh->test].default_size_bytes
               ? test_infos[mesh_confirming_test(mesh)].default_size_bytes
               : mesh->size_bytes;
}
