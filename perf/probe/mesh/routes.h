/*
 * The routes that are in use. On RoCE, making one waits for the neighbour, and for a dead peer
 * fails after seconds; so each is made in a thread of its own, while the prober goes on answering.
 */
#ifndef PERF_PROBE_MESH_ROUTES_H
#define PERF_PROBE_MESH_ROUTES_H

#include "perf/probe/mesh/carrier.h"

struct routes;

/* `wake_fd` is an eventfd, which is written whenever a route is made or has failed. */
struct routes *routes_new(struct arena *arena, const struct carrier *carrier, int wake_fd);

/* 0 with the route, which holds until the next call; EAGAIN while it is being made; or an errno. */
int routes_find(struct routes *routes, const struct mesh_peer *peer, uint16_t label,
                struct mesh_route **route);

/* Waits for those that are being made, and releases all. Nothing may be sent any more. */
void routes_free(struct routes *routes, struct control *control);

#endif
