/* packet-loss: a mesh lost probes between two ports, and ordinary traffic has to resend there. */
#ifndef DIAGNOSE_MESH_LOSS_H
#define DIAGNOSE_MESH_LOSS_H

#include "diagnose/mesh/seats.h"

void read_losses(struct diagnosis *diagnosis, const struct seats *seats);

/* The cells that it takes a second measurement to fail, as indexes into report->cells. */
struct index_list mesh_lossy_cells(struct report *report);

#endif
