/* What uetdiag can say without looking at any host. */
#ifndef RUNNER_CLI_REFERENCE_H
#define RUNNER_CLI_REFERENCE_H

#include "runner/output.h"

struct output list_output(struct arena *arena, enum format format);
int explain_output(struct arena *arena, const struct options *options, struct output *output,
                   struct error *error);

#endif
