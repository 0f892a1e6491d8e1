#ifndef CHECKS_HEALTH_WIRES_H
#define CHECKS_HEALTH_WIRES_H

#include "checks/ports.h"

/* An Ethernet netdev that has a cable, under a port. */
struct wire {
    const struct netdev *netdev;
    const char *subject; /* the port's; the netdev's where a bond gives the port several */
};

struct wire_list LIST_OF(struct wire);

struct wire_list wires_of(const struct check_context *context, const struct port_view *view);

/* Judges each of the port's wires, or gives a SKIP row where it has none. */
void wires_judge(const struct check_context *context, const struct port_view *view,
                 void (*judge)(const struct check_context *, const struct wire *));

/* A real adapter's Ethernet port: not a software device, and not a cloud's virtual one. */
bool port_is_cabled_ethernet(const struct port_view *view);

#endif
