#include "perf/probe/buffer.h"

#include "perf/probe/step.h"

#include <endian.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#define CYCLE_BYTES 4096U /* small messages take turns in a page: one line would serialise */
#define VERIFY_SLOTS_MOST 8U
#define VERIFY_AREA_BYTES (1U << 20)

int buffer_create(struct probe *probe, size_t count, struct buffer *buffer)
{
    const size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    const size_t rounded = roundup(MAX(count, 1), page_bytes);

    /* Touching more than this would wake the OOM killer, on a host that has other work. */
    if (count / page_bytes > (size_t)sysconf(_SC_PHYS_PAGES) / 2)
        return PROBE_UNSUPPORTED(probe, "%zu bytes of buffers are over half of this host's memory",
                                 count);

    uint8_t *bytes =
        mmap(NULL, rounded, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (bytes == MAP_FAILED)
        return probe_fail_call(probe, STAGE_PREPARE, errno, "cannot allocate %zu bytes", count);
    for (size_t offset = 0; offset < rounded; offset += page_bytes) {
        bytes[offset] = 0;
        control_pulse(probe->control);
    }
    *buffer = (struct buffer){bytes, rounded};
    return 0;
}

void buffer_destroy(struct buffer *buffer)
{
    if (buffer->bytes)
        munmap(buffer->bytes, buffer->count);
    *buffer = (struct buffer){0};
}

uint32_t buffer_slots(size_t stride_bytes, uint32_t lanes, bool verify)
{
    const size_t fit = verify ? MIN(VERIFY_AREA_BYTES / stride_bytes / lanes, VERIFY_SLOTS_MOST)
                              : CYCLE_BYTES / stride_bytes;

    return (uint32_t)MAX(fit, 1);
}

#define WORD_BYTES sizeof(uint64_t)

/* Odd multipliers, so that even the first byte differs from one message to the next. */
static uint64_t word_at(size_t offset, uint64_t message)
{
    return htole64((message + 1) * UINT64_C(0x9e3779b97f4a7c15) +
                   offset / WORD_BYTES * UINT64_C(0xd1b54a32d192ed03));
}

uint8_t pattern_byte(size_t offset, uint64_t message)
{
    return (uint8_t)(le64toh(word_at(offset, message)) >> offset % WORD_BYTES * 8);
}

static void fill(uint8_t *bytes, size_t count, uint64_t message, uint64_t flip)
{
    size_t offset = 0;

    for (; offset + WORD_BYTES <= count; offset += WORD_BYTES) {
        const uint64_t word = word_at(offset, message) ^ flip;

        memcpy(bytes + offset, &word, WORD_BYTES);
    }
    for (; offset < count; offset++)
        bytes[offset] = pattern_byte(offset, message) ^ (uint8_t)flip;
}

void pattern_fill(uint8_t *bytes, size_t count, uint64_t message)
{
    fill(bytes, count, message, 0);
}

void pattern_spoil(uint8_t *bytes, size_t count, uint64_t message)
{
    fill(bytes, count, message, UINT64_MAX);
}

size_t pattern_mismatch(const uint8_t *bytes, size_t count, uint64_t message)
{
    size_t offset = 0;

    for (; offset + WORD_BYTES <= count; offset += WORD_BYTES) {
        const uint64_t word = word_at(offset, message);

        if (memcmp(bytes + offset, &word, WORD_BYTES) != 0)
            break;
    }
    while (offset < count && bytes[offset] == pattern_byte(offset, message))
        offset++;
    return offset;
}

int pattern_check(struct probe *probe, const uint8_t *bytes, size_t count, uint64_t message)
{
    const size_t offset = pattern_mismatch(bytes, count, message);

    if (offset == count)
        return 0;
    return PROBE_FAIL(probe, STAGE_VERIFY, EBADMSG,
                      "data arrived damaged: at offset %zu of %zu bytes, expected 0x%02x, "
                      "received 0x%02x",
                      offset, count, pattern_byte(offset, message), bytes[offset]);
}

int pattern_fail_length(struct probe *probe, size_t expected_bytes, size_t received_bytes)
{
    return PROBE_FAIL(probe, STAGE_VERIFY, EBADMSG,
                      "data arrived damaged: expected %zu bytes, received %zu", expected_bytes,
                      received_bytes);
}
