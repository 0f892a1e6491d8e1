#include "perf/probe/buffer.h"

#include "perf/probe/step.h"

#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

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
