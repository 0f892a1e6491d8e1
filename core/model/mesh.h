/*
 * What coordinator and agent say about a mesh, in which every endpoint probes its peers and
 * answers them on its own. The probe's steps carry:
 *
 *     prepare   arguments: mesh_settings    address: mesh_address
 *     connect   body: mesh_table            from here on the endpoint answers; it may be repeated
 *     run       no body                     body: mesh_answer; the first starts the probing, and
 *                                           it is repeated until the answer has a row
 *     finish    once every endpoint has given its row
 */
#ifndef CORE_MODEL_MESH_H
#define CORE_MODEL_MESH_H

#include "core/model/address.h"

#define MAX_MESH_PEERS 65536
#define MESH_HEADER_BYTES 32 /* no datagram is shorter */

struct mesh_settings {
    uint32_t slice_ms; /* a `run` is answered after this long, with or without the row */
};

/* Where an endpoint listens. */
struct mesh_peer {
    struct gid gid;  /* under UDP the IP address, with IPv4 as ::ffff:a.b.c.d */
    uint32_t number; /* of the queue pair, or the UDP port; 0 where the table has nobody */
    uint16_t lid;
    uint32_t host; /* the same for the NICs of one host; set by the coordinator */
};

struct mesh_peer_list LIST_OF(struct mesh_peer);

/* The kernel's table of neighbours, which all the rails of a host share with its jobs. */
struct neighbour_room {
    uint8_t prefix_length; /* peers in this subnet take an entry each */
    uint32_t free;         /* entries that can be added before the kernel evicts any */
    uint32_t burst;        /* how many more it holds after that; 0 where there is no such table */
};

struct mesh_address {
    struct mesh_peer peer;
    struct neighbour_room neighbours;
    bool stamped; /* the adapter or the kernel tells when a datagram came */
};

/*
 * In round r an endpoint probes the peer r places after itself, so that each is probed by one at a
 * time. It leaves out the other NICs of its own host.
 */
struct mesh_table {
    uint64_t token; /* in every datagram of this run */
    uint32_t self;
    uint32_t round_ms; /* a round takes at least this long */
    const char *peers; /* from mesh_peers_pack(), and the same for all */
};

/* One pair, one way. Latencies are half the round trip, and zero where none could be timed. */
struct mesh_tally {
    uint32_t sent; /* 0 for a peer that was left out; a probe that could not be sent counts */
    uint32_t answered;
    uint32_t code; /* the errno of the last probe that could not be sent, or 0 */
    uint32_t min_ns;
    uint32_t p50_ns;
    uint32_t mean_ns;
    uint32_t p99_ns;
    uint32_t max_ns;
};

struct mesh_answer {
    uint32_t done;   /* peers so far */
    const char *row; /* from mesh_row_pack(), a cell for each peer of the table; NULL until then */
};

extern const struct codec mesh_settings_codec, mesh_address_codec, mesh_table_codec,
    mesh_answer_codec;

/* Variable-length numbers in base64: about 12 characters a peer, and 16 a cell. */
const char *mesh_peers_pack(struct arena *arena, const struct mesh_peer_list *peers);
int mesh_peers_unpack(struct arena *arena, const char *text, struct mesh_peer_list *peers,
                      struct error *error);
const char *mesh_row_pack(struct arena *arena, const struct mesh_tally *cells, size_t count);

/* Fails unless the text has exactly `count` cells that make sense. It keeps no memory. */
int mesh_row_unpack(const char *text, struct mesh_tally *cells, size_t count, struct error *error);

/* Whether the endpoint at `self` probes the one at `other`. */
static inline bool mesh_probes(const struct mesh_peer_list *peers, size_t self, size_t other)
{
    return peers->items[other].number &&
           (other == self || peers->items[other].host != peers->items[self].host);
}

#endif
