/* Follows the UET packets on an end's netdev while its program runs. It reads only headers. */
#ifndef PERF_PROBE_PROGRAM_WATCH_H
#define PERF_PROBE_PROGRAM_WATCH_H

#include "core/model/capture/tracker.h"

/* Zeroed, it watches nothing. */
struct packet_watch {
    struct tracker *tracker;
    int fd;
};

/* Does nothing without the netdev, or without CAP_NET_RAW. */
void packet_watch_begin(struct packet_watch *watch, const char *netdev);

/* Takes what has come, and never waits. */
void packet_watch_tend(struct packet_watch *watch);

/* What it saw, or NULL where it did not watch. */
const struct capture *packet_watch_end(struct packet_watch *watch, struct arena *arena,
                                       const char *netdev);

/*
 * The process that may be a UET stack on the netdev, in words; or NULL. Each stack gets every
 * packet, and would refuse those of another in a way that closes its connections.
 */
const char *netdev_other_stack(struct arena *arena, const char *netdev);

#endif
