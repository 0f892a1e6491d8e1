/*
 * One endpoint of a mesh: it answers its peers' probes, sends those that its schedule asks for, and
 * times them without the responder's own delay. It never blocks, and belongs to one thread.
 */
#ifndef PERF_PROBE_MESH_PROBER_H
#define PERF_PROBE_MESH_PROBER_H

#include "perf/probe/mesh/routes.h"

/* One probe, from when it is asked for until its fate is known. */
struct attempt {
    uint32_t peer;
    uint16_t label;
    bool counts; /* the schedule's to use */
    bool answered;
    int code; /* why it could not be sent, or 0 */
    uint64_t asked_ns;
    uint64_t sent_ns;    /* 0 while it waits for its route */
    uint64_t elapsed_ns; /* until this process saw the answer */
    uint64_t departed_ticks;
    uint64_t arrived_ticks;
    uint64_t held_ns;
    bool has_departure;
    bool has_held;
};

struct prober {
    struct carrier *carrier;
    struct routes *routes;
    uint64_t token;
    uint32_t self;
    struct mesh_peer_list peers;
    bool *heard;       /* of each peer: it has answered */
    uint64_t limit_ns; /* a probe that has no answer after this long is lost */

    struct attempt *attempts; /* a ring, by sequence number */
    uint32_t ring_size;       /* a power of two */
    uint32_t oldest;
    uint32_t next;
    struct outgoing *outbox;
    size_t outbox_count;
};

void prober_init(struct arena *arena, struct prober *prober, uint32_t ring_size);

/* NULL while too many are unsettled. The attempt holds until prober_settled() has given it. */
const struct attempt *prober_send(struct prober *prober, uint32_t peer, uint16_t label,
                                  bool counts);

/* The unsettled attempt with this sequence number, or NULL. */
struct attempt *prober_attempt(const struct prober *prober, uint32_t sequence);

/* Takes what has come, and sends what can go. 1 if more may be there at once, 0, or an error. */
int prober_turn(struct probe *probe, struct prober *prober);

/*
 * Takes the oldest attempt, if its fate was known by `looked_ns`: a time before the last turn, so
 * that an answer which waited while this process could not run is never taken for a loss.
 */
const struct attempt *prober_settled(struct prober *prober, uint64_t looked_ns);

/* Without the responder's delay; 0 where it could not be timed. */
uint64_t prober_round_trip_ns(const struct prober *prober, const struct attempt *attempt);

/* What decides which probes are sent, and keeps what became of them. */
struct schedule {
    /* Sends what is due. Returns when to call it again, unless an answer comes first. */
    uint64_t (*step)(struct schedule *schedule, struct prober *prober, uint64_t now_ns);
    void (*settle)(struct schedule *schedule, struct prober *prober, const struct attempt *attempt);
    /* What to tell the coordinator now. */
    struct mesh_answer (*answer)(struct schedule *schedule, const struct prober *prober,
                                 struct arena *arena);
    bool finished;
};

/* Every peer once, for a row; and light probes without end. */
struct schedule *sweep_new(struct arena *arena, const struct prober *prober,
                           const struct test_spec *spec, const struct mesh_table *table);
struct schedule *patrol_new(struct arena *arena, const struct prober *prober,
                            const struct mesh_table *table);

#endif
