/*
 * Reads the meshes. Their suspects were measured again by ordinary cells, or by -t, whose symptoms
 * make the findings. This gives a mesh's cells the results of those, and says what was left open.
 */
#include "core/base/units.h"
#include "core/report/observations.h"
#include "diagnose/diagnose.h"
#include "diagnose/matrix/cell_index.h"
#include "diagnose/mesh/loss.h"

#include <string.h>
#include <sys/param.h>

#define MOST_LINES_A_FINDING 3

/* What came of a suspect, in rising order. */
enum outcome {
    UNEXAMINED,
    APART, /* no traffic is meant to pass there */
    CLEARED,
    NOTED, /* by a finding that is INFO, or waived */
    FAILED
};

static const struct sign_info {
    const char *did;                 /* its pairs */
    enum result results[FAILED + 1]; /* of their cells that show it */
    bool leaves_a_doubt;             /* when it is cleared */
} sign_infos[SIGN_NONE] = {
#define UNLESS(cleared, failed)                                \
    {                                                          \
        RESULT_INFO, RESULT_SKIP, cleared, RESULT_INFO, failed \
    }
    [SIGN_NO_ROW] = {"could not be probed", UNLESS(RESULT_INFO, RESULT_FAIL), true},
    [SIGN_SILENT] = {"got no answer", UNLESS(RESULT_INFO, RESULT_FAIL), true},
    [SIGN_SLOW] = {"looked slow", UNLESS(RESULT_PASS, RESULT_INFO), false},
    [SIGN_LOSSY] = {"lost probes", UNLESS(RESULT_INFO, RESULT_FAIL), true},
    [SIGN_MISSED] = {"missed --expect latency", UNLESS(RESULT_PASS, RESULT_FAIL), false},
    [SIGN_SLOWER] = {"looked slower than in the baseline", UNLESS(RESULT_PASS, RESULT_FAIL), false},
#undef UNLESS
};

/* The suspects of one sign and outcome, in all meshes of a test. */
struct remainder {
    size_t pair_count;
    struct endpoint_list members;
    struct text_list others;
};

struct reading {
    struct diagnosis *diagnosis;
    size_t *lines; /* by finding: how many the meshes have added to its evidence */
    struct remainder remainders[SIGN_NONE][FAILED + 1];
    const char *unjudged;

    /* Of one mesh. */
    struct seats seats;
    struct mesh_screen screen;
    enum outcome *outcomes; /* by suspect */
};

static const struct mesh_suspect *suspect_on(const struct reading *reading,
                                             const struct traffic *traffic)
{
    struct member_pair ends;

    return seats_find(&reading->seats, traffic, &ends)
               ? mesh_suspect_of(&reading->screen, ends.from, ends.to)
               : NULL;
}

static enum outcome *outcome_of(const struct reading *reading, const struct mesh_suspect *suspect)
{
    return &reading->outcomes[suspect - reading->screen.suspects.items];
}

/* Only the mesh's own test has a baseline, and only another test confirms the rest. */
static void examine(const struct reading *reading, struct traffic traffic, enum outcome outcome)
{
    const struct mesh_suspect *suspect = suspect_on(reading, &traffic);

    if (suspect && (suspect->sign == SIGN_SLOWER) ==
                       (traffic.cell && test_has(traffic.cell->test, TEST_IS_MESH)))
        *outcome_of(reading, suspect) = MAX(*outcome_of(reading, suspect), outcome);
}

static void find_examined(const struct reading *reading)
{
    const struct report *report = reading->diagnosis->report;

    FOR_EACH (cell, &report->cells) {
        if (cell->result != RESULT_PENDING)
            examine(reading, traffic_of(cell), cell->result == RESULT_SKIP ? APART : CLEARED);
    }
    for (size_t i = 0; report->observations && i < report->observations->pairs.count; i++) {
        const struct pair_log *log = &report->observations->pairs.items[i];

        if (log->unplanned || log->observations.count > 0)
            examine(reading, (struct traffic){&log->from, &log->to, NULL},
                    log->unplanned ? APART : CLEARED);
    }
}

/* "of n3 mlx5_1/1", "between n1 and n2"... */
static const char *where_is(struct arena *arena, const struct mesh *mesh,
                            const struct mesh_suspect *suspect)
{
    const struct endpoint *from = mesh->members.items[suspect->ends.from].endpoint;

    if (suspect->shape == PLACE_HOST)
        return arena_printf(arena, "of %s", nic_text(arena, from));
    if (suspect->shape == PLACE_PAIRS)
        return arena_printf(arena, "between %s and %s", nic_text(arena, from),
                            nic_text(arena, mesh->members.items[suspect->ends.to].endpoint));
    if (!mesh->rail)
        return suspect->shape == PLACE_GROUP ? "between groups of hosts" : "of all hosts";
    return arena_printf(arena, "%son %s",
                        suspect->shape == PLACE_GROUP ? "between groups of hosts " : "",
                        nic_rail_text(arena, from));
}

static const char *evidence_of(const struct reading *reading, const struct mesh_suspect *suspect)
{
    struct arena *arena = reading->diagnosis->arena;
    const struct mesh *mesh = reading->screen.mesh;
    const char *table = words_table(arena, mesh->test, mesh->size_bytes);
    const char *where = where_is(arena, mesh, suspect);
    const char *did = sign_infos[suspect->sign].did;

    if (suspect->shape == PLACE_PAIRS && suspect->sign == SIGN_LOSSY) {
        const struct probe_counts loss = mesh_pair_loss(mesh, suspect->ends.from, suspect->ends.to);

        return arena_printf(arena, "%s: %u of %u probes %s were lost", table, loss.lost, loss.sent,
                            where);
    }
    if (suspect->shape == PLACE_PAIRS)
        return arena_printf(arena, "%s: the pair %s %s", table, where, did);
    return arena_printf(arena, "%s: %s %s %s", table,
                        units_count(arena, suspect->pair_count, "pair"), where, did);
}

static void hold_against(const struct reading *reading, const struct fault *fault,
                         const struct symptom_list *symptoms)
{
    struct report *report = reading->diagnosis->report;

    FOR_EACH (symptom, symptoms) {
        const enum outcome outcome =
            (*symptom)->result == RESULT_FAIL && !(*symptom)->waived ? FAILED : NOTED;

        FOR_EACH (traffic, &(*symptom)->traffic) {
            const struct mesh_suspect *suspect = suspect_on(reading, traffic);

            if (!suspect)
                continue;
            if (*outcome_of(reading, suspect) < NOTED && suspect->pair_count > 0 &&
                reading->lines[fault->finding]++ < MOST_LINES_A_FINDING)
                *LIST_ADD(&report->arena, &report->findings.items[fault->finding].evidence) =
                    evidence_of(reading, suspect);
            *outcome_of(reading, suspect) = MAX(*outcome_of(reading, suspect), outcome);
        }
    }
}

static void give_result(const struct reading *reading, size_t from, size_t to,
                        struct mesh_cell *cell)
{
    const struct mesh_suspect *suspect = mesh_suspect_of(&reading->screen, from, to);
    const enum outcome outcome = suspect ? *outcome_of(reading, suspect) : CLEARED;

    cell->flags &= (uint8_t)~MESH_OUTLIER;
    cell->result = cell->lost ? RESULT_INFO : RESULT_PASS;
    if (!suspect || (suspect->sign < SIGN_MISSED && suspect->sign != SIGN_SLOW && !cell->lost))
        return;
    if (suspect->sign == SIGN_SLOW && outcome >= NOTED)
        cell->flags |= MESH_OUTLIER;
    else if (sign_infos[suspect->sign].results[outcome] != RESULT_PASS)
        cell->result = sign_infos[suspect->sign].results[outcome];
}

static void give_results(const struct reading *reading)
{
    struct mesh *mesh = reading->seats.mesh;

    for (size_t from = 0; from < mesh->members.count; from++) {
        struct mesh_member *member = &mesh->members.items[from];
        const struct mesh_suspect *own = mesh_suspect_of(&reading->screen, from, from);

        member->suspected = false;
        member->failed = member->error && own && *outcome_of(reading, own) == FAILED;
        for (size_t to = 0; member->row && to < mesh->members.count; to++)
            give_result(reading, from, to, &member->row[to]);
    }
    FOR_EACH (suspect, &reading->screen.suspects)
        mesh->members.items[suspect->ends.from].suspected |= suspect->shape == PLACE_HOST;
    mesh_sum_up(mesh);
}

/* Where none of a sign was examined, as under --load with a new --expect, a PASS would be a guess.
 */
static void keep_remainders(struct reading *reading)
{
    struct diagnosis *diagnosis = reading->diagnosis;
    const struct mesh *mesh = reading->screen.mesh;
    bool examined[SIGN_NONE] = {0};

    FOR_EACH (suspect, &reading->screen.suspects)
        examined[suspect->sign] |= *outcome_of(reading, suspect) != UNEXAMINED;
    FOR_EACH (suspect, &reading->screen.suspects) {
        struct remainder *remainder =
            &reading->remainders[suspect->sign][*outcome_of(reading, suspect)];

        remainder->pair_count += suspect->pair_count ?: 1;
        if (suspect->shape == PLACE_HOST)
            *LIST_ADD(diagnosis->scratch, &remainder->members) =
                mesh->members.items[suspect->ends.from].endpoint;
        else if (remainder->others.count < MOST_LINES_A_FINDING)
            *LIST_ADD(diagnosis->scratch, &remainder->others) =
                where_is(diagnosis->scratch, mesh, suspect);
        if (!examined[suspect->sign] && !reading->unjudged && !diagnosis->report->observations)
            reading->unjudged =
                arena_printf(diagnosis->arena, "pairs that %s were not measured again",
                             sign_infos[suspect->sign].did);
    }
}

static void judge_mesh(struct reading *reading, struct mesh *mesh)
{
    struct diagnosis *diagnosis = reading->diagnosis;
    struct arena arena = {0};

    reading->seats = seats_of(&arena, &diagnosis->nodes, mesh);
    reading->screen = mesh_screen(&arena, diagnosis->report, mesh);
    reading->outcomes = ARENA_ARRAY(&arena, enum outcome, reading->screen.suspects.count);
    find_examined(reading);
    FOR_EACH (fault, &diagnosis->faults) {
        hold_against(reading, *fault, &(*fault)->symptoms);
        hold_against(reading, *fault, &(*fault)->consequences);
    }
    give_results(reading);
    keep_remainders(reading);
    arena_free(&arena);
}

static const char *remainder_text(struct arena *arena, const struct remainder *remainder,
                                  enum mesh_sign sign, const struct mesh *mesh)
{
    const char *where = remainder->members.count
                            ? arena_printf(arena, "of %s", nics_text(arena, &remainder->members))
                            : remainder->others.items[0];
    const bool more = remainder->others.count > (remainder->members.count ? 0 : 1);

    return arena_printf(arena, "%s that %s in %s (%s%s)",
                        units_count(arena, remainder->pair_count, "pair"), sign_infos[sign].did,
                        words_table(arena, mesh->test, mesh->size_bytes), where,
                        more ? ", and others" : "");
}

static void tell_remainders(struct reading *reading, const struct mesh *mesh)
{
    struct report *report = reading->diagnosis->report;
    struct arena *arena = &report->arena;

    for (enum mesh_sign sign = 0; sign < SIGN_NONE; sign++) {
        struct remainder *open = &reading->remainders[sign][UNEXAMINED];
        struct remainder *cleared = &reading->remainders[sign][CLEARED];

        if (open->pair_count > 0)
            text_list_add(arena, &report->untested, "%s, which were not measured again",
                          remainder_text(arena, open, sign, mesh));
        /* A run that fails does not list what it left untested. */
        if (open->members.count > 0 && reading->remainders[sign][FAILED].pair_count > 0)
            report_add_note(
                report,
                "The pairs of %s also %s, and went unexamined: run this again after the fix.",
                nics_text(arena, &open->members), sign_infos[sign].did);
        if (cleared->pair_count > 0 && sign_infos[sign].leaves_a_doubt)
            text_list_add(arena, &report->untested, "%s%s",
                          sign == SIGN_LOSSY ? "the cause for " : "",
                          remainder_text(arena, cleared, sign, mesh));
        if (cleared->pair_count > 0 && sign_infos[sign].leaves_a_doubt)
            report_add_note(report, "Nobody is blamed for %s: %s found no fault there.%s",
                            remainder_text(arena, cleared, sign, mesh),
                            report->observations ? "the steps"
                                                 : test_names[mesh_confirming_test(mesh)],
                            report->observations ? ""
                            : sign == SIGN_LOSSY ? " -t on those hosts tries more paths."
                                                 : " A filter may stop only datagrams.");
    }
    memset(reading->remainders, 0, sizeof(reading->remainders));
}

/* Whether pairs were probed, and none answered. */
static bool is_silent(const struct mesh *mesh)
{
    return ANY_OF(member, &mesh->members, member->digest.cells > 0) &&
           !ANY_OF(member, &mesh->members, member->digest.cells > member->digest.unanswered);
}

static void *read_meshes(struct diagnosis *diagnosis)
{
    struct report *report = diagnosis->report;

    FOR_EACH (mesh, &report->meshes) {
        const struct seats seats = seats_of(diagnosis->scratch, &diagnosis->nodes, mesh);

        if (!report->observations) /* whose steps count the losses */
            read_losses(diagnosis, &seats);
    }
    return NULL;
}

static const char *sum_up_meshes(struct diagnosis *diagnosis, void *state)
{
    struct report *report = diagnosis->report;
    struct reading reading = {
        diagnosis, .lines = ARENA_ARRAY(diagnosis->scratch, size_t, report->findings.count)};

    (void)state;
    FOR_EACH (mesh, &report->meshes) {
        judge_mesh(&reading, mesh);
        report->judged_expectations[EXPECT_LATENCY] |=
            mesh->totals.p50_us > 0 || (mesh->members.count == 1 && mesh->totals.measured > 0);
        if (mesh_ends_table(&report->meshes, mesh))
            tell_remainders(&reading, mesh);
        if (is_silent(mesh) && !report->observations && !reading.unjudged)
            reading.unjudged = arena_printf(
                diagnosis->arena, "%s measured no pair%s%s", test_names[mesh->test],
                mesh->rail ? " on " : "",
                mesh->rail ? nic_rail_text(diagnosis->arena, mesh->members.items->endpoint) : "");
    }
    return reading.unjudged;
}

const struct reader mesh_reader = {read_meshes, sum_up_meshes};
