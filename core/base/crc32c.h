/* CRC-32C, by the CPU's own instruction where it has one. */
#ifndef CORE_BASE_CRC32C_H
#define CORE_BASE_CRC32C_H

#include <stddef.h>
#include <stdint.h>

/* `crc` is 0, or the result for the bytes that come before these. */
uint32_t crc32c(uint32_t crc, const void *bytes, size_t count);

#endif
