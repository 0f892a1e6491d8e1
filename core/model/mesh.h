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
#define MOST_MESH_NUMBER 0xffffff
#define MESH_HEADER_BYTES 32 /* no datagram is shorter */
#define MESH_FLOWS 32 /* of a soak's endpoint: soft-RoCE and UDP ignore a datagram's flow label */

/* What one endpoint of a soak sends. A chase is two probes, and only a loss starts one. */
#define SOAK_PROBES_PER_S 10
#define SOAK_CHASES 2
#define SOAK_CHASES_PER_S 4
#define SOAK_LONGEST_LIMIT_MS \
    60000U /* that a probe waits for its answer, whatever --timeout says */

struct mesh_settings {
    uint32_t slice_ms; /* a `run` is answered after this long, with or without the row */
    bool soak;         /* light probes until `finish`, and no row */
};

/* Where an endpoint listens. */
struct mesh_peer {
    struct gid gid;  /* under UDP the IP address, with IPv4 as ::ffff:a.b.c.d */
    uint32_t number; /* of the queue pair, or the UDP port; 0 where the table has nobody */
    uint16_t lid;
    bool global;   /* it needs the global header */
    uint32_t host; /* the same for the NICs of one host; set by the coordinator */
};

struct mesh_peer_list LIST_OF(struct mesh_peer);

/* The kernel's table of neighbours, which all the rails of a host share with its jobs. */
struct neighbour_room {
    uint8_t prefix_length; /* peers in this subnet take an entry each */
    uint32_t free;         /* entries that can be added before the kernel evicts any */
    uint32_t limit; /* of all entries, at which new ones are refused; 0 without such a table */
};

struct source_port_list LIST_OF(uint16_t);

struct mesh_address {
    struct mesh_peer peer;
    struct neighbour_room neighbours;
    bool stamped;                         /* the adapter or the kernel tells when a datagram came */
    struct source_port_list source_ports; /* of a soak's flows, where they ignore the label */
};

/*
 * In round r an endpoint probes the peer r places after itself, so that each is probed by one at a
 * time. It leaves out the other NICs of its own host.
 */
struct mesh_table {
    uint64_t token; /* in every datagram of this run */
    uint32_t self;
    uint32_t round_ms;   /* a round takes at least this long */
    uint32_t most_peers; /* that an endpoint of a soak probes; 0 for all */
    const char *peers;   /* from mesh_peers_pack(), and the same for all */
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

/* One probe of a soak. */
struct soak_probe {
    uint64_t at_ms; /* on its sender's clock */
    uint32_t peer;
    uint16_t label;
    bool repeated; /* it was sent because one with this label had no answer */
    bool lost;
    bool slow;           /* far slower than its sender's probes usually are */
    uint32_t latency_ns; /* half the round trip; 0 where it could not be timed */
};

struct soak_probe_list LIST_OF(struct soak_probe);

struct mesh_answer {
    uint32_t done;   /* peers so far */
    const char *row; /* from mesh_row_pack(), a cell for each peer of the table; NULL until then */

    /* Of a soak, by the agent's monotonic clock. */
    uint64_t now_ms;
    const char *probes; /* from soak_probes_pack(): those that were settled since the last answer */
    uint64_t settled_ms;      /* all that were sent before this have been reported */
    uint64_t stalled_from_ms; /* the prober could not run; or 0 */
    uint64_t stalled_to_ms;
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

/* None may be later than `now_ms`, nor have a peer from `peer_count` on. */
const char *soak_probes_pack(struct arena *arena, const struct soak_probe_list *probes,
                             uint64_t now_ms);
int soak_probes_unpack(struct arena *arena, const struct mesh_answer *answer, size_t peer_count,
                       struct soak_probe_list *probes, struct error *error);

/* Whether the endpoint at `self` probes the one at `other`. */
static inline bool mesh_probes(const struct mesh_peer_list *peers, size_t self, size_t other)
{
    return peers->items[other].number &&
           (other == self || peers->items[other].host != peers->items[self].host);
}

#endif
