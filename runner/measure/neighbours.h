/* Keeps a mesh from filling a host's neighbour table, which all its rails and jobs share. */
#ifndef RUNNER_MEASURE_NEIGHBOURS_H
#define RUNNER_MEASURE_NEIGHBOURS_H

struct probers;

/* Once they are prepared. Where the peers do not fit, it limits the table to be sent, and warns. */
void neighbours_spare(struct probers *probers);

#endif
