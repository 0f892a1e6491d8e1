/* What carries a mesh's datagrams: UD queue pairs, or UDP sockets. */
#ifndef PERF_PROBE_MESH_CARRIER_H
#define PERF_PROBE_MESH_CARRIER_H

#include "core/model/mesh.h"
#include "perf/probe/step.h"

/* The start of every datagram, in little-endian order on the wire. */
struct datagram {
    uint64_t token;
    uint64_t held_ns; /* from the probe's arrival to the answer's departure */
    uint32_t from;    /* places in the table */
    uint32_t to;
    uint32_t sequence;
    uint16_t label;
    uint16_t kind;
};

_Static_assert(sizeof(struct datagram) == MESH_HEADER_BYTES, "it has no padding");

/* A datagram that came, or one whose departure the adapter has timed. */
struct passage {
    bool departed;
    struct datagram datagram;
    uint64_t ticks; /* when, on the carrier's clock; 0 where that cannot be told */
    uint64_t memo;  /* of one that departed: as it was given to `send` */
};

/* The way to one peer under one flow label. */
struct mesh_route {
    struct mesh_peer peer;
    uint16_t label;
    void *handle;
    uint32_t sends; /* that have not completed, and still need the handle */
};

struct carrier {
    const struct carrier_ops *ops;
    uint32_t flows; /* so many queue pairs or sockets send, each for its share of the labels */
    uint32_t size_bytes;
    struct mesh_address address;
    int fds[2];            /* one becomes readable when there is news; -1 for none */
    bool resolves_slowly;  /* `resolve` may block for seconds */
    bool times_departures; /* else a datagram departs when `send` is called, by `clock` */
    clockid_t clock;
    uint64_t ticks_khz;
    uint64_t ticks_mask;
    void *state;
};

/* An int is 0 or a negative errno with the probe's error filled in, unless it says otherwise. */
struct carrier_ops {
    int (*open)(struct probe *probe, struct carrier *carrier);
    void (*close)(struct probe *probe, struct carrier *carrier); /* however far `open` came */

    /* Makes the route's handle, in any thread. 0, or an errno. Both are NULL without handles. */
    int (*resolve)(const struct carrier *carrier, struct mesh_route *route);
    void (*release)(const struct carrier *carrier, struct mesh_route *route);

    /* Never blocks. 0, or an errno: EAGAIN while there is no room. */
    int (*send)(struct carrier *carrier, struct mesh_route *route, const struct datagram *datagram,
                uint64_t memo);

    /* 1 with a passage; or 0, after which `fds` tell of the next one. */
    int (*receive)(struct probe *probe, struct carrier *carrier, struct passage *passage);

    /* After a sleep on `fds`. Fails once the port or the device is lost. It may be NULL. */
    int (*woke)(struct probe *probe, struct carrier *carrier, const struct pollfd *fds);
};

extern const struct carrier_ops ud_carrier, udp_carrier;

/* What the kernel's table holds and can hold, for peers of the request's local address. */
struct neighbour_room neighbour_room_of(const struct endpoint *local);

#endif
