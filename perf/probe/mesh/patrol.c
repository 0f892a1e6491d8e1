/*
 * The schedule of a soak: one probe a tick, to each peer in turn, each under a new flow label. A
 * probe that is slow or unanswered is chased: sent again under the same label, and beside it one
 * under a new label. That times an outage among any number of peers, and tells it from one bad
 * path.
 */
#include "perf/probe/mesh/prober.h"

#include <string.h>
#include <sys/param.h>

#define TICK_NS (NS_PER_S / SOAK_PROBES_PER_S)
#define CHASE_EVERY_NS (NS_PER_S / SOAK_CHASES_PER_S)
#define LONGEST_CHASE_NS (30 * NS_PER_S) /* or every endpoint would end up chasing a dead one */
#define STALL_NS NS_PER_S
#define LAST_LABEL 0x3fff /* up to here, a label's UDP source port is 0xc000 more */
#define SLOW_TIMES 10
#define SLOW_MARGIN_NS (200 * NS_PER_US)    /* of a round trip: more than any number of hops adds */
#define UNSTAMPED_MARGIN_NS (4 * NS_PER_MS) /* the figure then has both hosts' interrupts in it */
#define MOST_REPORTED 4096

struct chase {
    uint64_t since_ns; /* 0 for none */
    uint64_t due_ns;
    uint32_t peer;
    uint16_t label;
    uint32_t first_sequence;
};

struct patrol {
    struct schedule schedule;
    struct LIST_OF(uint32_t) beat; /* the peers that it probes */
    uint16_t *labels;              /* the last one of each peer */
    size_t turn;
    uint64_t due_ns;
    uint32_t looked_at; /* the sequence number from which on probes have not been overdue yet */
    struct chase chases[SOAK_CHASES];

    uint64_t usual_ns; /* follows the median round trip */
    uint64_t stepped_ns;
    struct mesh_answer news;
    struct soak_probe settled[MOST_REPORTED];
    size_t settled_count;
};

static void probe_anew(struct patrol *patrol, struct prober *prober, uint32_t peer)
{
    patrol->labels[peer] = (uint16_t)(patrol->labels[peer] % LAST_LABEL + 1);
    prober_send(prober, peer, patrol->labels[peer], true);
}

static bool is_slow(const struct patrol *patrol, const struct prober *prober,
                    const struct attempt *attempt)
{
    const uint64_t margin_ns =
        prober->carrier->address.stamped ? SLOW_MARGIN_NS : UNSTAMPED_MARGIN_NS;

    return patrol->usual_ns && prober_round_trip_ns(prober, attempt) >
                                   MAX(SLOW_TIMES * patrol->usual_ns, patrol->usual_ns + margin_ns);
}

static bool went_well(const struct patrol *patrol, const struct prober *prober,
                      const struct attempt *attempt)
{
    return attempt->answered && !is_slow(patrol, prober, attempt);
}

/* The first ones wait for neighbour look-ups, so it falls quickly. */
static void learn_usual(struct patrol *patrol, uint64_t round_trip_ns)
{
    const uint64_t step_ns = patrol->usual_ns / 16;

    if (!patrol->usual_ns || SLOW_TIMES * round_trip_ns < patrol->usual_ns)
        patrol->usual_ns = patrol->usual_ns ? patrol->usual_ns / 2 : round_trip_ns;
    else if (round_trip_ns > patrol->usual_ns)
        patrol->usual_ns += step_ns + 1;
    else
        patrol->usual_ns -= step_ns;
}

static void start_chase(struct patrol *patrol, const struct prober *prober,
                        const struct attempt *attempt, uint64_t now_ns)
{
    struct chase *idle = NULL;

    FOR_EACH_IN_ARRAY (chase, patrol->chases) {
        if (chase->since_ns && chase->peer == attempt->peer)
            return;
        if (!chase->since_ns)
            idle = chase;
    }
    if (idle)
        *idle = (struct chase){now_ns, now_ns, attempt->peer, attempt->label, prober->next};
}

static bool is_over(const struct patrol *patrol, const struct chase *chase,
                    const struct prober *prober, uint64_t now_ns)
{
    const struct attempt *attempt;

    for (uint32_t i = prober->next; i-- != chase->first_sequence;) {
        if (!(attempt = prober_attempt(prober, i)))
            break;
        if (went_well(patrol, prober, attempt) && attempt->peer == chase->peer &&
            attempt->label == chase->label)
            return true;
    }
    return now_ns - chase->since_ns > LONGEST_CHASE_NS;
}

static void chase_losses(struct patrol *patrol, struct prober *prober, uint64_t now_ns)
{
    for (; patrol->looked_at != prober->next; patrol->looked_at++) {
        const struct attempt *attempt = prober_attempt(prober, patrol->looked_at);

        if (attempt && !attempt->answered && attempt->asked_ns + CHASE_EVERY_NS > now_ns)
            break;
        if (attempt && !attempt->answered && attempt->counts)
            start_chase(patrol, prober, attempt, now_ns);
    }
    FOR_EACH_IN_ARRAY (chase, patrol->chases) {
        if (!chase->since_ns || now_ns < chase->due_ns)
            continue;
        if (is_over(patrol, chase, prober, now_ns)) {
            chase->since_ns = 0;
            continue;
        }
        chase->due_ns = now_ns + CHASE_EVERY_NS;
        prober_send(prober, chase->peer, chase->label, false);
        probe_anew(patrol, prober, chase->peer);
    }
}

static uint64_t step(struct schedule *schedule, struct prober *prober, uint64_t now_ns)
{
    struct patrol *patrol = (struct patrol *)schedule;
    uint64_t due_ns = 0;

    if (patrol->stepped_ns && now_ns - patrol->stepped_ns > STALL_NS) {
        patrol->news.stalled_from_ms =
            patrol->news.stalled_from_ms ?: patrol->stepped_ns / NS_PER_MS;
        patrol->news.stalled_to_ms = now_ns / NS_PER_MS;
    }
    patrol->stepped_ns = now_ns;
    if (now_ns >= patrol->due_ns) {
        const uint32_t peer =
            patrol->beat.count ? patrol->beat.items[patrol->turn++ % patrol->beat.count] : 0;

        patrol->due_ns = MAX(patrol->due_ns + TICK_NS, now_ns + TICK_NS / 2);
        if (patrol->beat.count && prober->peers.items[peer].number)
            probe_anew(patrol, prober, peer);
    }
    chase_losses(patrol, prober, now_ns);
    due_ns = patrol->due_ns;
    FOR_EACH_IN_ARRAY (chase, patrol->chases)
        due_ns = chase->since_ns ? MIN(due_ns, chase->due_ns) : due_ns;
    return due_ns;
}

static void settle(struct schedule *schedule, struct prober *prober, const struct attempt *attempt)
{
    struct patrol *patrol = (struct patrol *)schedule;
    const uint64_t round_trip_ns = prober_round_trip_ns(prober, attempt);
    const bool slow = is_slow(patrol, prober, attempt);

    if (slow && attempt->counts)
        start_chase(patrol, prober, attempt, clock_now_ns());
    else if (!slow && round_trip_ns)
        learn_usual(patrol, round_trip_ns);
    FOR_EACH_IN_ARRAY (chase, patrol->chases) {
        if (went_well(patrol, prober, attempt) && attempt->peer == chase->peer &&
            attempt->label == chase->label)
            chase->since_ns = 0;
    }
    if (patrol->settled_count == MOST_REPORTED)
        return;
    patrol->settled[patrol->settled_count++] =
        (struct soak_probe){.at_ms = attempt->asked_ns / NS_PER_MS,
                            .peer = attempt->peer,
                            .label = attempt->label,
                            .repeated = !attempt->counts,
                            .lost = !attempt->answered,
                            .slow = slow,
                            .latency_ns = (uint32_t)MIN((round_trip_ns + 1) / 2, UINT32_MAX)};
}

static struct mesh_answer answer(struct schedule *schedule, const struct prober *prober,
                                 struct arena *arena)
{
    struct patrol *patrol = (struct patrol *)schedule;
    struct mesh_answer news = patrol->news;
    const struct attempt *unsettled = prober_attempt(prober, prober->oldest);

    news.now_ms = clock_now_ms();
    news.settled_ms = unsettled ? unsettled->asked_ns / NS_PER_MS : news.now_ms;
    news.probes = soak_probes_pack(
        arena, &(struct soak_probe_list){patrol->settled, patrol->settled_count, 0}, news.now_ms);
    patrol->news = (struct mesh_answer){0};
    patrol->settled_count = 0;
    return news;
}

/* All take the same distances round the table, so each endpoint is probed by as many as it probes.
 */
struct schedule *patrol_new(struct arena *arena, const struct prober *prober,
                            const struct mesh_table *table)
{
    struct patrol *patrol = ARENA_NEW(arena, struct patrol);
    const struct mesh_peer *peers = prober->peers.items;
    const size_t others = prober->peers.count - 1;
    const size_t taken = MIN(table->most_peers ?: others, others);

    patrol->schedule = (struct schedule){step, settle, answer, false};
    patrol->labels = ARENA_ARRAY(arena, uint16_t, prober->peers.count);
    for (size_t i = 0; i < taken; i++) {
        const size_t peer = (prober->self + 1 + i * others / taken) % prober->peers.count;

        patrol->labels[peer] =
            (uint16_t)((table->token + prober->self * 257U + i * 61) % LAST_LABEL);
        /* One that is not there yet has no host either. */
        if (!peers[peer].number || peers[peer].host != peers[prober->self].host)
            *LIST_ADD(arena, &patrol->beat) = (uint32_t)peer;
    }
    return &patrol->schedule;
}
