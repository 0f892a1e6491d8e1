/* tail-latency: a few exchanges took far longer than the rest. */
#include "core/base/units.h"
#include "diagnose/matrix/readers.h"

#include <stdlib.h>

#define STALL_FACTOR 100.0
#define MOST_STALLS_SHOWN 3
/* Software waits for the scheduler, whose slices are thousands of medians on a healthy host. */
#define LEAST_STALL_ON_CPU_US 200000.0
/* Of a node's cells, one in so many: any large matrix has a stray one. */
#define FEWEST_STALLS_IN 10

static double stall_ratio(const struct cell *cell)
{
    const struct latency_us *latency = &cell->measurement.latency_us;

    if (test_has(cell->test, TEST_ASKS_APPLICATION))
        return 0;
    return cell_has_figure(cell) && latency->p50 > 0 ? latency->p999 / latency->p50 : 0;
}

static int worse_first(const void *left, const void *right)
{
    const double a = stall_ratio(((const struct traffic *)left)->cell);
    const double b = stall_ratio(((const struct traffic *)right)->cell);

    return (a < b) - (a > b);
}

static struct account describe(const struct diagnosis *diagnosis, const struct fault *fault)
{
    struct arena *arena = diagnosis->arena;
    const size_t count = fault->symptoms.count;
    struct traffic *stalls = ARENA_ARRAY(diagnosis->scratch, struct traffic, count);
    struct account account = {0};

    for (size_t i = 0; i < count; i++)
        stalls[i] = fault->symptoms.items[i]->traffic.items[0];
    qsort(stalls, count, sizeof(*stalls), worse_first);
    account.summary =
        arena_printf(arena, "%s stalled now and then: p99.9 is up to %.0f times the median",
                     units_count(arena, count, "cell"), stall_ratio(stalls->cell));
    for (size_t i = 0; i < count && i < MOST_STALLS_SHOWN; i++) {
        const struct cell *cell = stalls[i].cell;

        account_say(arena, &account, "%s: median %s, p99.9 %s", words_cell(arena, cell),
                    words_figure(arena, cell->test, cell->measurement.latency_us.p50),
                    words_figure(arena, cell->test, cell->measurement.latency_us.p999));
    }
    mention_cpu_settings(diagnosis, &fault->place.nodes, &account);
    account_number(arena, &account, "times", stall_ratio(stalls->cell));
    ADVISE(arena, &account,
           SAY("suspect a shared CPU or power saving: measure again on an idle core with --cpu"));
    return account;
}

static bool has_stalled(const struct cell_index *matrix, size_t index)
{
    const struct cell *cell = &matrix->cells[index];

    return stall_ratio(cell) >= STALL_FACTOR &&
           (cell->measurement.latency_us.p999 >= LEAST_STALL_ON_CPU_US ||
            !matrix_runs_on_cpu(matrix, index));
}

struct tally {
    size_t cells;
    size_t stalls;
};

static bool stalls_often(const struct tally *tally)
{
    return tally->stalls * FEWEST_STALLS_IN >= tally->cells;
}

void read_tails(const struct cell_index *matrix)
{
    static const struct symptom_type type = {.describe = describe};
    struct tally *tallies = ARENA_ARRAY(matrix->scratch, struct tally, matrix->nodes->count);
    struct witnesses *witnesses = ARENA_NEW(matrix->scratch, struct witnesses);
    bool any = false;

    for (size_t i = 0; i < matrix->cell_count; i++) {
        const uint32_t ends[] = {matrix->ends[i].from, matrix->ends[i].to};

        for (size_t end = matrix_is_loopback(matrix, i); end < ARRAY_SIZE(ends); end++) {
            tallies[ends[end]].cells += stall_ratio(&matrix->cells[i]) > 0;
            tallies[ends[end]].stalls += has_stalled(matrix, i);
        }
    }
    for (size_t i = 0; i < matrix->cell_count; i++) {
        if (!has_stalled(matrix, i) || !(stalls_often(&tallies[matrix->ends[i].from]) ||
                                         stalls_often(&tallies[matrix->ends[i].to])))
            continue;
        struct symptom *symptom = matrix_add_symptom(matrix, CAUSE_TAIL_LATENCY, i);

        symptom->type = &type;
        symptom->witnesses = witnesses;
        any = true;
    }
    for (size_t i = 0; any && i < matrix->cell_count; i++) {
        if (stall_ratio(&matrix->cells[i]) > 0 && !has_stalled(matrix, i))
            *LIST_ADD(matrix->scratch, &witnesses->passed) = traffic_of(&matrix->cells[i]);
    }
}
