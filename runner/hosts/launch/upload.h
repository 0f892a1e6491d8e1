/*
 * Sends the agent to a few hosts at a time, and to each a piece at a time, when its script asks.
 * SSH would buffer a whole agent, so that a slow uplink showed no progress; and too many uploads at
 * once would starve the other hosts' logins and heartbeats.
 */
#ifndef RUNNER_HOSTS_LAUNCH_UPLOAD_H
#define RUNNER_HOSTS_LAUNCH_UPLOAD_H

#include "runner/hosts/launch/launcher.h"

#define UPLOAD_PIECE_BYTES ((size_t)128 << 10)

/* One host's. Its owner fills in the first three. */
struct upload {
    struct uploads *all;
    struct wire *wire;
    struct watch *watch;             /* that flushes the wire */
    const struct agent_image *agent; /* once the host has said what machine it is */
    enum {
        UPLOAD_NONE,
        UPLOAD_WAITING,
        UPLOAD_SENDING
    } state;
    size_t sent_bytes;
    struct upload *prev, *next;
};

struct uploads {
    struct upload *waiting;
    size_t sending;
    size_t begun;
    size_t ended;
    uint64_t asked_ms; /* when a host last asked for a piece */
};

/* The script has asked for a piece. After the last one, it begins again in another directory. */
void upload_next_piece(struct upload *upload);

/* Whether the host is silent only because it is not its turn. */
bool upload_is_held_back(const struct upload *upload);

void upload_end(struct upload *upload); /* also where none had begun */

#endif
