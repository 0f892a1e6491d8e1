/* Memory for test data. It holds nothing else, because a peer may be given access to it. */
#ifndef PERF_PROBE_BUFFER_H
#define PERF_PROBE_BUFFER_H

#include "perf/probe/probe.h"

struct buffer {
    uint8_t *bytes;
    size_t count;
};

/* Whole pages of zeros, written once so that they lie on this CPU's node and fault no more. */
int buffer_create(struct probe *probe, size_t count, struct buffer *buffer);
void buffer_destroy(struct buffer *buffer); /* takes a zeroed one too */

#endif
