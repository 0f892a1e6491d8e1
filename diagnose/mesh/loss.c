#include "diagnose/mesh/loss.h"

#include "core/model/search.h"
#include "core/report/retest.h"
#include "diagnose/matrix/cell_index.h"

/*
 * A lost packet holds a ping-pong up until its timer runs out: 67 ms by default, 200 ms under TCP,
 * and a few on an adapter that adapts it. The figures are half of that.
 */
#define LEAST_WAIT_US 1000.0
#define LEAST_WAIT_ON_CPU_US 25000.0
#define LEAST_WAIT_MEDIANS 20
#define LEAST_MEAN_MEDIANS 1.25
#define MOST_MEASURED_ALONE 64
#define MOST_SHOWN 3
#define STRAY_LOSSES 4 /* of a member, and so many more for each probe: */
#define STRAY_SHARE 1e-4

/* Of one mesh's confirming cells. */
struct waits {
    struct traffic_list lossy; /* they waited, where the mesh had lost probes */
    struct witnesses witnesses;
    bool on_cpu;
};

static bool has_waited(const struct measurement *measurement, bool on_cpu)
{
    const struct latency_us *latency = &measurement->latency_us;

    return latency->max >= (on_cpu ? LEAST_WAIT_ON_CPU_US : LEAST_WAIT_US) &&
           latency->max >= LEAST_WAIT_MEDIANS * latency->p50 &&
           latency->mean >= LEAST_MEAN_MEDIANS * latency->p50;
}

static bool is_end(const struct tested_end *end, const struct endpoint *port)
{
    return !end->host || text_equal(end->host, port->host);
}

/* Under --retest. */
static bool lost_earlier(const struct report *report, const struct cell *cell)
{
    FOR_EACH (earlier, &report->retest) {
        if (earlier->finding.cause == CAUSE_PACKET_LOSS &&
            ANY_OF(test, &earlier->tests,
                   is_end(&test->from, cell->from) && is_end(&test->to, cell->to)))
            return true;
    }
    return false;
}

static bool loses_next_to_nothing(const struct mesh *mesh, size_t member)
{
    double beyond_strays = -STRAY_LOSSES;

    for (size_t peer = 0; peer < mesh->members.count; peer++) {
        const struct probe_counts loss = mesh_pair_loss(mesh, member, peer);

        if (loss.lost < loss.sent)
            beyond_strays += loss.lost - STRAY_SHARE * loss.sent;
    }
    return beyond_strays <= 0;
}

/* A member that waits where nothing was lost has a busy CPU, and a stray loss adds no proof. */
static void drop_the_busy(struct waits *waits, const struct seats *seats, const bool *busy)
{
    size_t kept = 0;

    FOR_EACH (traffic, &waits->lossy) {
        struct member_pair ends = {0};

        seats_find(seats, traffic, &ends);
        if (!(busy[ends.from] && loses_next_to_nothing(seats->mesh, ends.from)) &&
            !(busy[ends.to] && loses_next_to_nothing(seats->mesh, ends.to)))
            waits->lossy.items[kept++] = *traffic;
    }
    waits->lossy.count = kept;
}

static struct waits waits_of(struct arena *arena, const struct report *report,
                             const struct seats *seats)
{
    const struct mesh *mesh = seats->mesh;
    const enum test test = mesh_confirming_test(mesh);
    const uint64_t size_bytes = mesh_confirming_bytes(mesh);
    struct waits waits = {.on_cpu = mesh_runs_on_cpu(report, mesh)};
    bool *busy = ARENA_ARRAY(arena, bool, mesh->members.count);
    size_t lossless = 0;
    size_t waited_anyway = 0;

    FOR_EACH (cell, &report->cells) {
        const struct traffic traffic = traffic_of(cell);
        struct member_pair ends;

        if (cell->test != test || cell->size_bytes != size_bytes || !cell_has_figure(cell) ||
            cell_is_loopback(cell) || !seats_find(seats, &traffic, &ends))
            continue;
        const struct probe_counts loss = mesh_pair_loss(mesh, ends.from, ends.to);
        const bool lost = (loss.lost > 0 && loss.lost < loss.sent) || lost_earlier(report, cell);
        const bool waited = has_waited(&cell->measurement, waits.on_cpu);

        lossless += !lost;
        waited_anyway += !lost && waited;
        if (lost && waited)
            *LIST_ADD(arena, &waits.lossy) = traffic;
        else if (!waited)
            *LIST_ADD(arena, &waits.witnesses.passed) = traffic;
        else
            busy[ends.from] = busy[ends.to] = true;
    }
    /* Then it is busy CPUs that make them wait. */
    if (2 * waited_anyway > lossless)
        waits.lossy.count = 0;
    drop_the_busy(&waits, seats, busy);
    return waits;
}

struct index_list mesh_lossy_cells(struct report *report)
{
    struct arena scratch = {0};
    const struct nodes nodes = nodes_of(&scratch, report);
    struct index_list cells = {0};

    FOR_EACH (mesh, &report->meshes) {
        const struct seats seats = seats_of(&scratch, &nodes, mesh);
        const struct waits waits = waits_of(&scratch, report, &seats);

        FOR_EACH (traffic, &waits.lossy) {
            if (!traffic->cell->alone && cells.count < MOST_MEASURED_ALONE)
                *LIST_ADD(&report->arena, &cells) = (size_t)(traffic->cell - report->cells.items);
        }
    }
    arena_free(&scratch);
    return cells;
}

static const char *describe_wait(struct arena *arena, const struct cell *cell)
{
    return arena_printf(arena, "%s: the median was %s, but the longest took %s, and %s alone",
                        words_cell(arena, cell),
                        words_figure(arena, cell->test, cell->measurement.latency_us.p50),
                        words_figure(arena, cell->test, cell->measurement.latency_us.max),
                        words_figure(arena, cell->test, cell->alone->latency_us.max));
}

static struct account describe(const struct diagnosis *diagnosis, const struct fault *fault)
{
    struct arena *arena = diagnosis->arena;
    struct account account = {.summary = arena_printf(arena, "packets are lost %s",
                                                      words_place(diagnosis, &fault->place))};

    for (size_t i = 0; i < fault->symptoms.count && i < MOST_SHOWN; i++)
        account_say(arena, &account, "%s",
                    describe_wait(arena, fault->symptoms.items[i]->traffic.items->cell));
    account_say(arena, &account, "such waits are those for a lost packet to be sent again");
    account_reason(diagnosis, &account, &fault->place);
    ADVISE(arena, &account,
           SAY("read the error counters of the cables and switch ports on the way; to count the "
               "losses:"),
           UETDIAG("-t"));
    return account;
}

void read_losses(struct diagnosis *diagnosis, const struct seats *seats)
{
    static const struct symptom_type type = {.describe = describe};
    struct arena *scratch = diagnosis->scratch;
    struct waits *waits = ARENA_NEW(scratch, struct waits);

    *waits = waits_of(scratch, diagnosis->report, seats);
    FOR_EACH (traffic, &waits->lossy) {
        const struct cell *cell = traffic->cell;

        if (!cell->alone || !has_waited(cell->alone, waits->on_cpu)) {
            *LIST_ADD(scratch, &waits->witnesses.doubtful) = *traffic;
            continue;
        }
        struct symptom *symptom = symptom_add(scratch, &diagnosis->symptoms, CAUSE_PACKET_LOSS);

        *LIST_ADD(scratch, &symptom->traffic) = *traffic;
        symptom->type = &type;
        symptom->witnesses = &waits->witnesses;
        symptom->fails_cells = true;
        symptom->stages = AT(STAGE_RUN);
        *LIST_ADD(diagnosis->arena, &symptom->as_consequence) =
            describe_wait(diagnosis->arena, cell);
    }
}
