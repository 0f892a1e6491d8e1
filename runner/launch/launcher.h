/* A launcher gives a byte stream to one host, with an agent or a shell at its far end. */
#ifndef RUNNER_LAUNCH_LAUNCHER_H
#define RUNNER_LAUNCH_LAUNCHER_H

#include "core/report.h"
#include "runner/cli/options.h"
#include "runner/launch/agent_image.h"

/* What all hosts of a run share. */
struct launch_context {
    const struct login_options *login;
    const struct agent_image *agent;
    struct ssh_key_struct *key; /* from --key-file, or NULL */
    bool debug;
};

struct stream {
    int fd;     /* a socket; whoever holds the stream closes both descriptors */
    int log_fd; /* the far end's stderr */
    void *state;
};

struct launcher {
    bool gives_shell; /* /bin/sh reads the stream, and bootstrap.h turns it into the agent */

    /* Never waits for the network: a login that fails closes the stream. */
    int (*start)(const struct launch_context *context, const struct target *target,
                 struct stream *stream, struct error *error);

    /* Adds to the host what the launcher has learnt so far: its address, or why it failed. */
    void (*describe)(const struct stream *stream, struct arena *arena, struct host *host);

    /* After the descriptors are closed. */
    void (*release)(struct stream *stream);
};

extern const struct launcher local_launcher, libssh_launcher;

/* Makes both ends of a stream. The near end does not block. */
int stream_pair(struct stream *near, struct stream *far, struct error *error);
void stream_close(struct stream *stream);

/* Whether a login may still be stuck in a thread, so that library destructors must not run. */
bool libssh_logins_remain(void);

#endif
