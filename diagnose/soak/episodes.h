/* A soak's incidents, as the episodes that a report shows. */
#ifndef DIAGNOSE_SOAK_EPISODES_H
#define DIAGNOSE_SOAK_EPISODES_H

#include "diagnose/soak/incidents.h"

/* Draws the soak's conclusions in `arena`: an episode for each incident of the view. */
struct soak_view soak_conclude(struct arena *arena, struct arena *scratch, struct soak *soak,
                               const struct nodes *nodes);

/* The same during the run, with no finding made. */
void soak_conclude_so_far(struct arena *arena, const struct report *report);

/* "n3 mlx5_1/1", "between n1 and n2", "among n[1-8]" */
const char *soak_place_text(struct arena *arena, const struct nodes *nodes,
                            const struct place *place);

#endif
