/* The parts of the matrix's reader. Each adds the symptoms that it finds in the cells. */
#ifndef DIAGNOSE_MATRIX_READERS_H
#define DIAGNOSE_MATRIX_READERS_H

#include "diagnose/matrix/cell_index.h"

void read_failures(const struct cell_index *matrix);
void read_expectations(const struct cell_index *matrix);
void read_pings(const struct cell_index *matrix);
void read_slowness(const struct cell_index *matrix);
void read_stalls(const struct cell_index *matrix);
void read_tails(const struct cell_index *matrix);

/* Also sets report->totals afresh. */
void read_totals(const struct cell_index *matrix);

/* With --cross-rail, and before read_failures(): what fails between rails by design becomes SKIP.
 */
void read_cabling(const struct cell_index *matrix);

/* Says which of these nodes' hosts have a real-time kernel or a power-saving governor. */
void mention_cpu_settings(const struct diagnosis *diagnosis, const struct index_list *nodes,
                          struct account *account);

#endif
