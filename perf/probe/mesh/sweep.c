/*
 * Measures each peer in turn. A round has a least and a greatest length, so that endpoints which
 * start together stay nearly in step, and no crowd gathers at a slow one.
 *
 * A visit begins with a probe that is not counted: it waits for both ends' neighbour look-ups.
 * A peer that does not answer it soon is tried again in a second pass, and measured in a third.
 */
#include "perf/probe/mesh/prober.h"

#include <sys/param.h>

#define SLOWEST_PASS_NS (60 * NS_PER_S) /* where every peer is slow or silent */
#define LEAST_SPACING_NS (200 * NS_PER_US)
#define MOST_SPACING_NS (10 * NS_PER_MS)
#define LEAST_GREETING_NS (20 * NS_PER_MS)
#define MOST_GREETING_NS (250 * NS_PER_MS)
#define MOST_AT_A_PEER 8
#define SECOND_GREETINGS 8
#define LAST_PASS 2

enum phase {
    PHASE_BETWEEN,
    PHASE_GREETING,
    PHASE_MEASURING,
    PHASE_DRAINING /* the pass is over, and its answers may still come */
};

struct sweep {
    struct schedule schedule;
    struct limit limit;
    uint64_t spacing_ns;  /* a probe waits no longer than this for the answer to the one before */
    uint64_t greeting_ns; /* likewise, for the first */
    uint64_t in_step_ns;  /* the least length of a round, */
    uint64_t paced_ns;    /* and of a visit, for the neighbour table's sake */

    enum phase phase;
    uint32_t pass;
    size_t round;
    uint64_t round_due_ns;
    uint64_t visit_due_ns;
    uint64_t visit_since_ns;
    uint64_t sent; /* in this visit */
    uint32_t last_sequence;
    uint64_t last_sent_ns;
    bool *measured;
    uint32_t done;

    struct mesh_tally *tallies;
    struct mesh_tally *open_tally; /* whose round trips the histogram holds, or NULL */
    struct histogram round_trips_ns;
    struct histogram rough_ns; /* with the waits for CPUs in them, for a cell that has no other */
};

static uint32_t peer_of(const struct sweep *sweep, const struct prober *prober)
{
    return (uint32_t)((prober->self + sweep->round) % prober->peers.count);
}

static uint32_t halved(uint64_t round_trip_ns)
{
    return (uint32_t)MIN((round_trip_ns + 1) / 2, UINT32_MAX);
}

static void close_tally(struct sweep *sweep)
{
    const struct histogram *all =
        sweep->round_trips_ns.count ? &sweep->round_trips_ns : &sweep->rough_ns;
    struct mesh_tally *tally = sweep->open_tally;

    if (tally && all->count) {
        tally->min_ns = halved(all->min);
        tally->p50_ns = halved(histogram_percentile(all, 500));
        tally->mean_ns = halved(all->sum / all->count);
        tally->p99_ns = halved(histogram_percentile(all, 990));
        tally->max_ns = halved(all->max);
    }
    sweep->open_tally = NULL;
    histogram_reset(&sweep->round_trips_ns);
    histogram_reset(&sweep->rough_ns);
}

/* They come in the order in which they were sent. Greetings stand only for a peer never heard. */
static void settle(struct schedule *schedule, struct prober *prober, const struct attempt *attempt)
{
    struct sweep *sweep = (struct sweep *)schedule;
    struct mesh_tally *tally = &sweep->tallies[attempt->peer];
    const uint64_t round_trip_ns = prober_round_trip_ns(prober, attempt);

    if (attempt->counts && tally != sweep->open_tally) {
        close_tally(sweep);
        *tally = (struct mesh_tally){0};
        sweep->open_tally = tally;
    }
    tally->sent++;
    tally->answered += attempt->answered;
    if (attempt->code)
        tally->code = (uint32_t)attempt->code;
    if (attempt->counts && round_trip_ns)
        histogram_add(&sweep->round_trips_ns, round_trip_ns);
    else if (attempt->counts && attempt->answered)
        histogram_add(&sweep->rough_ns,
                      attempt->elapsed_ns -
                          (attempt->held_ns < attempt->elapsed_ns ? attempt->held_ns : 0));
}

static bool send_next(struct sweep *sweep, struct prober *prober, uint64_t now_ns)
{
    if (!prober_send(prober, peer_of(sweep, prober), 0, sweep->phase == PHASE_MEASURING))
        return false;
    sweep->sent++;
    sweep->last_sequence = prober->next - 1;
    sweep->last_sent_ns = now_ns;
    return true;
}

/* The functions below return when they want to go on, or 0 for at once. */
static uint64_t end_round(struct sweep *sweep, const struct prober *prober)
{
    sweep->phase = ++sweep->round < prober->peers.count ? PHASE_BETWEEN : PHASE_DRAINING;
    return 0;
}

static uint64_t begin_round(struct sweep *sweep, const struct prober *prober, uint64_t now_ns)
{
    const uint32_t peer = peer_of(sweep, prober);

    if (!mesh_probes(&prober->peers, prober->self, peer) || sweep->measured[peer] ||
        (sweep->pass == LAST_PASS && !prober->heard[peer])) {
        sweep->round_due_ns += sweep->in_step_ns;
        return end_round(sweep, prober);
    }
    if (now_ns < MAX(sweep->round_due_ns, sweep->visit_due_ns))
        return MAX(sweep->round_due_ns, sweep->visit_due_ns);
    sweep->round_due_ns = now_ns + sweep->in_step_ns;
    sweep->visit_due_ns = now_ns + sweep->paced_ns;
    sweep->phase = PHASE_GREETING;
    sweep->sent = 0;
    return 0;
}

static uint64_t greet(struct sweep *sweep, struct prober *prober, uint64_t now_ns)
{
    const uint32_t peer = peer_of(sweep, prober);
    const uint64_t most = sweep->pass == 0 ? 1 : SECOND_GREETINGS;
    const uint64_t due_ns = sweep->last_sent_ns + sweep->greeting_ns / most;

    if (prober->heard[peer]) {
        sweep->phase = PHASE_MEASURING;
        sweep->measured[peer] = true;
        sweep->done++;
        sweep->sent = 0;
        sweep->visit_since_ns = now_ns;
        return 0;
    }
    if (sweep->sent > 0 && now_ns < due_ns)
        return due_ns;
    if (sweep->sent == most)
        return end_round(sweep, prober);
    return send_next(sweep, prober, now_ns) ? 0 : now_ns + MOST_SPACING_NS;
}

static uint64_t measure(struct sweep *sweep, struct prober *prober, uint64_t now_ns)
{
    const struct attempt *last = prober_attempt(prober, sweep->last_sequence);
    const uint64_t due_ns = sweep->last_sent_ns + sweep->spacing_ns;

    if (sweep->sent > 0 && last && !last->answered && now_ns < due_ns)
        return due_ns;
    if (sweep->sent >= MIN(sweep->limit.count, UINT32_MAX) ||
        (sweep->sent > 0 && now_ns - sweep->visit_since_ns >= sweep->limit.duration_ns))
        return end_round(sweep, prober);
    return send_next(sweep, prober, now_ns) ? 0 : now_ns + MOST_SPACING_NS;
}

static uint64_t drain(struct sweep *sweep, const struct prober *prober, uint64_t now_ns)
{
    if (prober->oldest != prober->next)
        return LIMIT_NEVER;
    if (sweep->pass == LAST_PASS) {
        close_tally(sweep);
        sweep->schedule.finished = true;
        return LIMIT_NEVER;
    }
    sweep->pass++;
    sweep->round = 0;
    sweep->round_due_ns = now_ns;
    sweep->phase = PHASE_BETWEEN;
    return 0;
}

static uint64_t step(struct schedule *schedule, struct prober *prober, uint64_t now_ns)
{
    struct sweep *sweep = (struct sweep *)schedule;
    uint64_t due_ns = schedule->finished ? LIMIT_NEVER : 0;

    while (due_ns == 0)
        due_ns = sweep->phase == PHASE_BETWEEN     ? begin_round(sweep, prober, now_ns)
                 : sweep->phase == PHASE_GREETING  ? greet(sweep, prober, now_ns)
                 : sweep->phase == PHASE_MEASURING ? measure(sweep, prober, now_ns)
                                                   : drain(sweep, prober, now_ns);
    return due_ns;
}

static struct mesh_answer answer(struct schedule *schedule, const struct prober *prober,
                                 struct arena *arena)
{
    const struct sweep *sweep = (struct sweep *)schedule;

    return (struct mesh_answer){
        .done = sweep->done,
        .row =
            schedule->finished ? mesh_row_pack(arena, sweep->tallies, prober->peers.count) : NULL};
}

struct schedule *sweep_new(struct arena *arena, const struct prober *prober,
                           const struct test_spec *spec, const struct mesh_table *table)
{
    struct sweep *sweep = ARENA_NEW(arena, struct sweep);
    const size_t count = prober->peers.count;
    const uint64_t probes = MIN(spec->iterations ?: 1, UINT32_MAX);

    sweep->schedule = (struct schedule){step, settle, answer, false};
    sweep->limit = (struct limit){spec->iterations ?: LIMIT_NEVER,
                                  spec->duration_ms ? spec->duration_ms * NS_PER_MS : LIMIT_NEVER};
    sweep->spacing_ns =
        MAX(MIN(SLOWEST_PASS_NS / count / probes, MOST_SPACING_NS), LEAST_SPACING_NS);
    const uint64_t longest_ns = MIN(probes * sweep->spacing_ns, sweep->limit.duration_ns);
    sweep->greeting_ns = MAX(MIN(longest_ns, MOST_GREETING_NS), LEAST_GREETING_NS);
    sweep->in_step_ns = count > MOST_AT_A_PEER ? longest_ns / MOST_AT_A_PEER : 0;
    sweep->paced_ns = table->round_ms * NS_PER_MS;
    sweep->measured = ARENA_ARRAY(arena, bool, count);
    sweep->tallies = ARENA_ARRAY(arena, struct mesh_tally, count);
    return &sweep->schedule;
}
