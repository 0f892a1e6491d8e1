/* Test data in which every byte depends on its offset and on the number of the message. */
#ifndef PERF_PROBE_PATTERN_H
#define PERF_PROBE_PATTERN_H

#include "perf/probe/probe.h"

void pattern_fill(uint8_t *bytes, size_t count, uint64_t message);

/* The offset of the first byte that differs, or `count`. */
size_t pattern_mismatch(const uint8_t *bytes, size_t count, uint64_t message);

/* Fails at STAGE_VERIFY with the offset, the expected byte and the received one. */
int pattern_check(struct probe *probe, const uint8_t *bytes, size_t count, uint64_t message);

/* Makes every byte wrong, so that data that never arrives cannot pass for the last that did. */
void pattern_spoil(uint8_t *bytes, size_t count, uint64_t message);

#endif
