#include "perf/probe/mesh/prober.h"

#include <endian.h>
#include <sys/param.h>

#define OUTBOX_SIZE 1024
#define MOST_WAITING_FOR_A_PEER 128
#define MOST_PASSAGES_A_TURN 256
#define NOT_TIMED UINT64_MAX

/* An adapter tells when an answer left only afterwards, so the delay then follows by itself. */
enum datagram_kind {
    KIND_PROBE = 1,
    KIND_ANSWER_WITH_DELAY,
    KIND_ANSWER,
    KIND_DELAY
};

/* A datagram that waits for its route, or for room. */
struct outgoing {
    struct datagram datagram;
    uint64_t arrived_ticks; /* of the probe that it answers */
    uint64_t since_ns;
};

/* To the wire's order, and back. */
static struct datagram reordered(const struct datagram *datagram)
{
    return (struct datagram){htole64(datagram->token),    htole64(datagram->held_ns),
                             htole32(datagram->from),     htole32(datagram->to),
                             htole32(datagram->sequence), htole16(datagram->label),
                             htole16(datagram->kind)};
}

/* NOT_TIMED where a time is unknown, or the clock went back. */
static uint64_t span_ns(const struct carrier *carrier, uint64_t from_ticks, uint64_t to_ticks)
{
    const uint64_t ticks = (to_ticks - from_ticks) & carrier->ticks_mask;

    if (!from_ticks || !to_ticks || ticks > carrier->ticks_mask / 2)
        return NOT_TIMED;
    return (uint64_t)((double)ticks * (double)NS_PER_MS / (double)carrier->ticks_khz);
}

void prober_init(struct arena *arena, struct prober *prober, uint32_t ring_size)
{
    prober->heard = ARENA_ARRAY(arena, bool, prober->peers.count);
    prober->attempts = ARENA_ARRAY(arena, struct attempt, ring_size);
    prober->ring_size = ring_size;
    prober->outbox = ARENA_ARRAY(arena, struct outgoing, OUTBOX_SIZE);
}

struct attempt *prober_attempt(const struct prober *prober, uint32_t sequence)
{
    return sequence - prober->oldest < prober->next - prober->oldest
               ? &prober->attempts[sequence % prober->ring_size]
               : NULL;
}

/* Whether it is done with: sent, or given up. */
static bool try_to_send(struct prober *prober, struct outgoing *outgoing)
{
    struct carrier *carrier = prober->carrier;
    struct datagram *datagram = &outgoing->datagram;
    struct attempt *attempt =
        datagram->kind == KIND_PROBE ? prober_attempt(prober, datagram->sequence) : NULL;
    struct mesh_route *route = NULL;
    int code =
        routes_find(prober->routes, &prober->peers.items[datagram->to], datagram->label, &route);
    const uint64_t now_ns = clock_now_ns();
    const uint64_t ticks = clock_read_ns(carrier->clock);

    if (datagram->kind == KIND_ANSWER_WITH_DELAY)
        datagram->held_ns = span_ns(carrier, outgoing->arrived_ticks, ticks);
    if (code == 0) {
        const struct datagram wire = reordered(datagram);

        code = carrier->ops->send(carrier, route, &wire, outgoing->arrived_ticks);
    }
    if (code == EAGAIN && now_ns - outgoing->since_ns < prober->limit_ns)
        return false;
    if (attempt) {
        attempt->code = code == EAGAIN ? ETIMEDOUT : code;
        attempt->sent_ns = now_ns;
        attempt->departed_ticks = ticks;
        attempt->has_departure = !carrier->times_departures;
    }
    return true;
}

/* A peer that cannot be resolved must leave room for the others. */
static bool post(struct prober *prober, struct datagram datagram, uint64_t arrived_ticks)
{
    struct outgoing outgoing = {datagram, arrived_ticks, clock_now_ns()};
    size_t waiting = 0;

    outgoing.datagram.token = prober->token;
    outgoing.datagram.from = prober->self;
    if (try_to_send(prober, &outgoing))
        return true;
    for (size_t i = 0; i < prober->outbox_count; i++)
        waiting += prober->outbox[i].datagram.to == datagram.to;
    if (prober->outbox_count == OUTBOX_SIZE || waiting >= MOST_WAITING_FOR_A_PEER)
        return false;
    prober->outbox[prober->outbox_count++] = outgoing;
    return true;
}

const struct attempt *prober_send(struct prober *prober, uint32_t peer, uint16_t label, bool counts)
{
    if (prober->next - prober->oldest == prober->ring_size)
        return NULL;
    const struct datagram datagram = {
        .to = peer, .sequence = prober->next, .label = label, .kind = KIND_PROBE};
    struct attempt *attempt = prober_attempt(prober, prober->next++);

    *attempt = (struct attempt){peer, label, counts, .asked_ns = clock_now_ns()};
    if (post(prober, datagram, 0))
        return attempt;
    prober->next--;
    return NULL;
}

static void take_departure(struct prober *prober, struct datagram datagram,
                           const struct passage *passage)
{
    struct attempt *attempt = prober_attempt(prober, datagram.sequence);

    if (datagram.kind == KIND_PROBE && attempt) {
        attempt->departed_ticks = passage->ticks;
        attempt->has_departure = true;
    } else if (datagram.kind == KIND_ANSWER) {
        datagram.kind = KIND_DELAY;
        datagram.held_ns = span_ns(prober->carrier, passage->memo, passage->ticks);
        post(prober, datagram, 0);
    }
}

/* The answer goes to the address in the table, and never to where the probe seems to be from. */
static void take_arrival(struct prober *prober, struct datagram datagram, uint64_t ticks)
{
    if (datagram.token != prober->token || datagram.to != prober->self ||
        datagram.from >= prober->peers.count || !prober->peers.items[datagram.from].number)
        return;
    if (datagram.kind == KIND_PROBE) {
        datagram.to = datagram.from;
        datagram.kind = prober->carrier->times_departures ? KIND_ANSWER : KIND_ANSWER_WITH_DELAY;
        post(prober, datagram, ticks);
        return;
    }

    struct attempt *attempt = prober_attempt(prober, datagram.sequence);
    if (!attempt || attempt->peer != datagram.from || attempt->label != datagram.label)
        return;
    if (datagram.kind != KIND_ANSWER && !attempt->has_held) {
        attempt->held_ns = datagram.held_ns;
        attempt->has_held = true;
    }
    if (datagram.kind != KIND_DELAY && !attempt->answered) {
        attempt->answered = prober->heard[attempt->peer] = true;
        attempt->arrived_ticks = ticks;
        attempt->elapsed_ns = clock_now_ns() - attempt->sent_ns;
    }
}

int prober_turn(struct probe *probe, struct prober *prober)
{
    struct passage passage;
    size_t kept = 0;
    int status = 1;

    for (size_t i = 0; status > 0 && i < MOST_PASSAGES_A_TURN; i++) {
        status = prober->carrier->ops->receive(probe, prober->carrier, &passage);
        if (status > 0 && passage.departed)
            take_departure(prober, reordered(&passage.datagram), &passage);
        else if (status > 0)
            take_arrival(prober, reordered(&passage.datagram), passage.ticks);
    }
    for (size_t i = 0; i < prober->outbox_count; i++) {
        if (!try_to_send(prober, &prober->outbox[i]))
            prober->outbox[kept++] = prober->outbox[i];
    }
    prober->outbox_count = kept;
    return status;
}

const struct attempt *prober_settled(struct prober *prober, uint64_t looked_ns)
{
    const struct attempt *attempt = prober_attempt(prober, prober->oldest);

    if (!attempt || !attempt->sent_ns)
        return NULL;
    if (!attempt->code && !(attempt->answered && attempt->has_held && attempt->has_departure) &&
        looked_ns < attempt->sent_ns + prober->limit_ns)
        return NULL;
    prober->oldest++;
    return attempt;
}

uint64_t prober_round_trip_ns(const struct prober *prober, const struct attempt *attempt)
{
    const uint64_t whole_ns =
        span_ns(prober->carrier, attempt->departed_ticks, attempt->arrived_ticks);

    /* More than this process saw pass means that the clock was set meanwhile. */
    if (!attempt->answered || !attempt->has_held || !attempt->has_departure ||
        whole_ns > attempt->elapsed_ns + NS_PER_MS || attempt->held_ns >= whole_ns)
        return 0;
    return whole_ns - attempt->held_ns;
}
