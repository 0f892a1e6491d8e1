/* The TCP port on which an outside program's server meets its client. */
#ifndef PERF_PROBE_PROGRAM_TCP_PORT_H
#define PERF_PROBE_PROGRAM_TCP_PORT_H

#include <stdbool.h>
#include <stdint.h>

/* Asks the kernel, because a trial connection would use up the server's one accept(). */
bool tcp_port_listens(uint16_t port);

/*
 * Takes the first of `count` ports from `*port` on that has no listener and that no other worker
 * has taken. It is held until the descriptor that this returns is closed. Else -EADDRINUSE.
 */
int tcp_port_claim(uint16_t *port, uint16_t count);

#endif
