/* The streams of one probe, a loopback's two in one thread; and how they wait. */
#ifndef PERF_PROBE_LIBFABRIC_SESSION_H
#define PERF_PROBE_LIBFABRIC_SESSION_H

#include "perf/probe/adapter.h"
#include "perf/probe/libfabric/stream.h"

struct session {
    struct probe *probe;
    struct domain domain;
    struct stream streams[2]; /* with loopback, the requester and then the responder */
    size_t count;
    struct placement placement;
    uint64_t patience_ns; /* how long it may make no progress */
    uint64_t spins;       /* empty polls since the last progress */
    uint64_t idle_since_ns;
    bool sleeps; /* on completion events; or, where there are none, it yields */
    bool naps;   /* it times nothing, so it leaves the CPU to the kernel and to jobs */
};

/* Each of these is the most of a probe's step of the same name. They set probe->state, or take it.
 */
int session_prepare(struct probe *probe, struct stream_plan plan, bool small_universe,
                    json_t **address);
int session_connect(struct probe *probe, const json_t *peer_address);
int session_serve(struct probe *probe);
void session_finish(struct probe *probe);

/*
 * Begins `run`. Providers connect at the first message, and only while both ends poll; after
 * `connect` they would stop at different times.
 */
int session_greet(struct session *session);

/* Polls every stream until one has made progress. */
int session_advance(struct session *session);

/* Until no stream is busy. */
int session_drain(struct session *session);

#endif
