/* Whole messages over a socket, moved a piece at a time. */
#ifndef PERF_PROBE_TCP_PIPE_H
#define PERF_PROBE_TCP_PIPE_H

#include "perf/probe/buffer.h"

#include <poll.h>

enum pipe_job {
    PIPE_ASK,    /* sends a message, and waits for one back */
    PIPE_ECHO,   /* answers each message with one */
    PIPE_SOURCE, /* sends, shuts down, and waits for the sink to do so too */
    PIPE_SINK,
};

struct pipe {
    enum pipe_job job;
    int fd;
    struct buffer outgoing;
    struct buffer incoming;
    uint64_t to_send; /* messages, the one under way included */
    uint64_t sent;
    uint64_t received;
    size_t sent_bytes; /* of the message under way */
    size_t received_bytes;
    uint64_t total_received_bytes;
    bool loaded;
    bool shut;  /* by this end */
    bool ended; /* by the peer */
};

int pipe_create(struct probe *probe, enum pipe_job job, struct pipe *pipe);
void pipe_destroy(struct pipe *pipe);

/* Lets a receive wait a moment: one system call, where waiting in poll() makes it three. */
void pipe_linger(struct pipe *pipe);

/* Sends and receives what it can. 1 if anything moved, 0, or a negative errno. */
int pipe_advance(struct probe *probe, struct pipe *pipe);

/* What to sleep on when nothing moved; its descriptor is -1 once the pipe has ended. */
struct pollfd pipe_interest(const struct pipe *pipe);

#endif
