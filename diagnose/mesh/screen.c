#include "diagnose/mesh/screen.h"

#include "core/base/median.h"
#include "core/report/baseline.h"
#include "diagnose/matrix/outliers.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

/* Noise takes many of a million pairs past the tolerance, so a lone one has to go further. */
#define LONE_PAIR_TOLERANCES 2.5
#define SLOWER_FACTOR_ON_CPU 10.0

struct screening {
    struct arena *arena;
    struct mesh_screen screen;
    size_t count; /* of members */
    size_t with_sign[SIGN_UNPROBED + 1];

    /* Packed latencies, from which on a pair has a sign. */
    uint32_t slow_p50;
    uint32_t slow_min;
    uint32_t missed_p50;
    double slower_factor;
    double lone_slower_factor;
};

bool mesh_runs_on_cpu(const struct report *report, const struct mesh *mesh)
{
    FOR_EACH (member, &mesh->members) {
        if (member->row)
            return port_runs_on_cpu(report_host(report, member->endpoint->host), member->endpoint,
                                    mesh->test);
    }
    return true;
}

struct probe_counts mesh_pair_loss(const struct mesh *mesh, size_t a, size_t b)
{
    const struct mesh_cell *const cells[] = {mesh_cell_at(mesh, a, b),
                                             a == b ? NULL : mesh_cell_at(mesh, b, a)};
    uint64_t sent = 0;
    uint64_t lost = 0;

    FOR_EACH_IN_ARRAY (cell, cells) {
        sent += *cell ? (*cell)->sent : 0;
        lost += *cell ? (*cell)->lost : 0;
    }
    return (struct probe_counts){(uint32_t)MIN(sent, UINT32_MAX), (uint32_t)MIN(lost, UINT32_MAX)};
}

/*
 * What a typical member has with the better quarter of its peers. The median would not do: one slow
 * host of three spoils two pairs, and a slow uplink half of any cluster's.
 */
static double usual_figure(const struct mesh *mesh, bool minimum)
{
    struct arena scratch = {0};
    struct sample_list row = {.items = ARENA_ARRAY(&scratch, double, mesh->members.count)};
    struct sample_list quartiles = {0};

    for (size_t from = 0; from < mesh->members.count; from++) {
        row.count = 0;
        for (size_t to = 0; to < mesh->members.count; to++) {
            const struct mesh_cell *cell = mesh_cell_at(mesh, from, to);

            if (cell && cell->p50 && to != from)
                row.items[row.count++] = minimum ? cell->min : cell->p50;
        }
        if (row.count == 0)
            continue;
        median_of(&row); /* which leaves the better half first */
        row.count = (row.count + 1) / 2;
        *LIST_ADD(&scratch, &quartiles) = median_of(&row);
    }
    const double usual_us = mesh_us((uint16_t)median_of(&quartiles));

    arena_free(&scratch);
    return usual_us;
}

/* No figure reaches what a limit of 0 gives. */
static uint32_t threshold_at(double limit_us)
{
    return limit_us > 0 ? mesh_pack_us(limit_us) : UINT32_MAX;
}

static void set_thresholds(struct screening *screening, const struct report *report)
{
    const struct mesh *mesh = screening->screen.mesh;
    const struct criteria *criteria = &report->criteria;
    const bool on_cpu = mesh_runs_on_cpu(report, mesh);
    const double tolerance = (criteria->tolerance_percent ?: DEFAULT_TOLERANCE_PERCENT) / 100;
    const struct latency_us usual = {.p50 = usual_figure(mesh, false),
                                     .min = on_cpu ? usual_figure(mesh, true) : 0};
    const struct latency_us slow = slow_latency(&usual, on_cpu);
    /* Of a sweep, only the smallest size is held to --expect. */
    const bool expects = !ANY_OF(other, &report->meshes,
                                 other->test == mesh->test && other->size_bytes < mesh->size_bytes);

    screening->slow_p50 = threshold_at(slow.p50);
    screening->slow_min = threshold_at(slow.min);
    screening->missed_p50 = threshold_at(expects ? criteria->expect.latency_us : 0);
    screening->slower_factor = 1 + tolerance;
    screening->lone_slower_factor = 1 + LONE_PAIR_TOLERANCES * tolerance;
    if (on_cpu && criteria->tolerance_percent == 0)
        screening->slower_factor = screening->lone_slower_factor = SLOWER_FACTOR_ON_CPU;
}

static double times_baseline(const struct mesh_cell *cell)
{
    return cell->baseline_p50 ? mesh_us(cell->p50) / mesh_us(cell->baseline_p50) : 0;
}

/* Noise only ever makes a cell worse, and a delay shows in both directions. */
static enum mesh_sign sign_of(const struct screening *screening, size_t a, size_t b)
{
    const struct mesh *mesh = screening->screen.mesh;
    const struct mesh_cell *there = mesh_cell_at(mesh, a, b) ?: mesh_cell_at(mesh, b, a);
    const struct mesh_cell *back = mesh_cell_at(mesh, b, a) ?: there;
    const struct probe_error *const errors[] = {mesh->members.items[a].error,
                                                mesh->members.items[b].error};

    if (errors[0] || errors[1]) {
        const bool unsupported = ANY_IN_ARRAY(error, errors, *error && (*error)->unsupported);

        return unsupported || mesh_result_at(mesh, a, b) == RESULT_COUNT ? SIGN_UNPROBED
                                                                         : SIGN_NO_ROW;
    }
    if (!there)
        return SIGN_UNPROBED;
    if (!mesh_cell_answered(there) || !mesh_cell_answered(back))
        return SIGN_SILENT;
    if (MIN(there->p50, back->p50) >= screening->slow_p50 ||
        MIN(there->min, back->min) >= screening->slow_min)
        return SIGN_SLOW;
    if (there->lost || back->lost)
        return SIGN_LOSSY;
    if (MAX(there->p50, back->p50) > screening->missed_p50)
        return SIGN_MISSED;
    return fmin(times_baseline(there), times_baseline(back)) > screening->slower_factor
               ? SIGN_SLOWER
               : SIGN_NONE;
}

static double severity_of(const struct mesh *mesh, enum mesh_sign sign, struct member_pair ends)
{
    const struct mesh_cell *there = mesh_cell_at(mesh, ends.from, ends.to);
    const struct mesh_cell *back = mesh_cell_at(mesh, ends.to, ends.from) ?: there;

    there = there ?: back;
    if (!there)
        return 0;
    if (sign == SIGN_SILENT || sign == SIGN_LOSSY)
        return ((double)there->lost + back->lost) / ((double)there->sent + back->sent);
    if (sign == SIGN_SLOWER)
        return fmin(times_baseline(there), times_baseline(back));
    return MIN(there->p50, back->p50);
}

/* Returns its number, as an owner. */
static uint32_t add_suspect(struct screening *screening, struct mesh_suspect suspect)
{
    *LIST_ADD(screening->arena, &screening->screen.suspects) = suspect;
    return (uint32_t)screening->screen.suspects.count;
}

static void claim(struct screening *screening, uint32_t owner, size_t a, size_t b)
{
    uint32_t *place = &screening->screen.owners[mesh_place(screening->screen.mesh, a, b)];

    *place = *place ?: owner;
    screening->screen.suspects.items[owner - 1].pair_count += a != b;
}

static void suspect_member(struct screening *screening, enum mesh_sign sign, uint32_t member)
{
    const uint32_t owner =
        add_suspect(screening, (struct mesh_suspect){sign, PLACE_HOST, .ends = {member, member}});

    for (size_t peer = 0; peer < screening->count; peer++) {
        if (screening->screen.signs[mesh_place(screening->screen.mesh, member, peer)] == sign)
            claim(screening, owner, member, peer);
    }
}

static int worse_first(const void *left, const void *right)
{
    const struct mesh_suspect *a = left;
    const struct mesh_suspect *b = right;

    return (a->severity < b->severity) - (a->severity > b->severity)
               ?: (a->ends.from > b->ends.from) - (a->ends.from < b->ends.from)
               ?: (a->ends.to > b->ends.to) - (a->ends.to < b->ends.to);
}

static void suspect_pairs(struct screening *screening, enum mesh_sign sign,
                          const struct path_pointer_list *paths)
{
    struct mesh_suspect_list *suspects = &screening->screen.suspects;
    const size_t first = suspects->count;

    FOR_EACH (path, paths) {
        const struct member_pair ends = {(*path)->nodes[0], (*path)->nodes[1]};
        const double severity = severity_of(screening->screen.mesh, sign, ends);

        if (sign != SIGN_SLOWER || severity > screening->lone_slower_factor)
            add_suspect(screening,
                        (struct mesh_suspect){sign, PLACE_PAIRS, ends, .severity = severity});
    }
    if (suspects->count > first)
        qsort(suspects->items + first, suspects->count - first, sizeof(*suspects->items),
              worse_first);
    for (size_t i = first; i < suspects->count; i++)
        claim(screening, (uint32_t)i + 1, suspects->items[i].ends.from, suspects->items[i].ends.to);
}

static void suspect_place(struct screening *screening, enum mesh_sign sign,
                          const struct place *place)
{
    struct mesh_suspect suspect = {.sign = sign, .shape = place->kind};

    if (place->kind == PLACE_HOST) {
        FOR_EACH (member, &place->nodes)
            suspect_member(screening, sign, (uint32_t)*member);
        return;
    }
    if (place->kind == PLACE_PAIRS) {
        suspect_pairs(screening, sign, &place->paths);
        return;
    }
    FOR_EACH (group, &place->groups)
        *LIST_ADD(screening->arena, &suspect.groups) = (struct index_list){
            arena_copy(screening->arena, group->items, group->count * sizeof(size_t)), group->count,
            group->count};
    const uint32_t owner = add_suspect(screening, suspect);

    FOR_EACH (path, &place->paths)
        claim(screening, owner, (*path)->nodes[0], (*path)->nodes[1]);
}

/* The members stand in for the nodes. A pair with an earlier sign tells nothing of this one. */
static void find_suspects(struct screening *screening, enum mesh_sign sign)
{
    const struct mesh *mesh = screening->screen.mesh;
    const size_t count = screening->count;
    struct arena scratch = {0};
    struct nodes nodes = {.items = ARENA_ARRAY(&scratch, struct node, count), .count = count};
    struct path_list paths = {.items = ARENA_ARRAY(&scratch, struct path, count * count / 2)};

    for (uint32_t a = 0; a < count; a++) {
        const struct endpoint *nic = mesh->members.items[a].endpoint;

        nodes.items[a] = (struct node){.nic = nic, .owner = a};
        nodes.last_rail = MAX(nodes.last_rail, nic->rail);
        for (uint32_t b = a + 1; b < count; b++) {
            const enum mesh_sign own = screening->screen.signs[mesh_place(mesh, a, b)];

            if (own >= sign && own != SIGN_UNPROBED)
                paths.items[paths.count++] = (struct path){.nodes = {a, b}, .bad = own == sign};
        }
    }
    const struct place_list places = blame_paths(&scratch, &nodes, &paths);

    FOR_EACH (place, &places)
        suspect_place(screening, sign, place);
    arena_free(&scratch);
}

/* A loopback counts only where its member has no peer. */
static void screen_member(struct screening *screening, uint32_t member)
{
    const struct mesh *mesh = screening->screen.mesh;
    const enum mesh_sign sign = sign_of(screening, member, member);
    bool has_peer = false;

    for (size_t peer = 0; peer < screening->count && !has_peer; peer++)
        has_peer = peer != member &&
                   screening->screen.signs[mesh_place(mesh, member, peer)] != SIGN_UNPROBED;
    screening->screen.signs[mesh_place(mesh, member, member)] =
        (uint8_t)(sign == SIGN_NO_ROW || !has_peer ? sign : SIGN_UNPROBED);
    if (sign == SIGN_NO_ROW || (!has_peer && sign < SIGN_NONE))
        suspect_member(screening, sign, member);
}

struct mesh_screen mesh_screen(struct arena *arena, const struct report *report,
                               const struct mesh *mesh)
{
    const size_t count = mesh->members.count;
    struct screening screening = {.arena = arena,
                                  .screen = {.mesh = mesh,
                                             .signs = arena_array(arena, count, count),
                                             .owners = ARENA_ARRAY(arena, uint32_t, count * count)},
                                  .count = count};

    set_thresholds(&screening, report);
    for (size_t a = 0; a < count; a++) {
        for (size_t b = a + 1; b < count; b++) {
            const enum mesh_sign sign = sign_of(&screening, a, b);

            screening.screen.signs[mesh_place(mesh, a, b)] = (uint8_t)sign;
            screening.with_sign[sign]++;
        }
    }
    for (uint32_t member = 0; member < count; member++)
        screen_member(&screening, member);
    for (enum mesh_sign sign = SIGN_SILENT; sign < SIGN_NONE; sign++) {
        if (screening.with_sign[sign] > 0)
            find_suspects(&screening, sign);
    }
    return screening.screen;
}
