/* Test data, and its memory. That holds nothing else, because a peer may be given access to it. */
#ifndef PERF_PROBE_BUFFER_H
#define PERF_PROBE_BUFFER_H

#include "perf/probe/probe.h"

#define LINE_BYTES 128U /* the longest cache line */

struct buffer {
    uint8_t *bytes;
    size_t count;
};

/* Whole pages of zeros, written once so that they lie on this CPU's node and fault no more. */
int buffer_create(struct probe *probe, size_t count, struct buffer *buffer);
void buffer_destroy(struct buffer *buffer); /* takes a zeroed one too */

/*
 * How many slots the messages of one of a bandwidth test's lanes take turns in. With `verify`, each
 * message in flight needs its own.
 */
uint32_t buffer_slots(size_t stride_bytes, uint32_t lanes, bool verify);

/* The two directions carry different data, so that an echo of one's own cannot pass. */
static inline uint64_t pattern_number(uint64_t round, bool from_requester)
{
    return 2 * round + from_requester;
}

/* In the pattern, every byte depends on its offset and on the number of the message. */
uint8_t pattern_byte(size_t offset, uint64_t message);
void pattern_fill(uint8_t *bytes, size_t count, uint64_t message);

/* The offset of the first byte that differs, or `count`. */
size_t pattern_mismatch(const uint8_t *bytes, size_t count, uint64_t message);

/* Fails at STAGE_VERIFY with the offset, the expected byte and the received one. */
int pattern_check(struct probe *probe, const uint8_t *bytes, size_t count, uint64_t message);
int pattern_fail_length(struct probe *probe, size_t expected_bytes, size_t received_bytes)
    __attribute__((cold));

/* Makes every byte wrong, so that data that never arrives cannot pass for the last that did. */
void pattern_spoil(uint8_t *bytes, size_t count, uint64_t message);

#endif
