#include "core/base/crc32c.h"

#include <string.h>

#define REFLECTED_POLYNOMIAL 0x82f63b78U

#if defined(__x86_64__)
#define WITH_INSTRUCTION __attribute__((target("sse4.2")))
#define HAS_INSTRUCTION() __builtin_cpu_supports("sse4.2")
#define ADD_WORD(crc, word) __builtin_ia32_crc32di(crc, word)
#define ADD_BYTE(crc, byte) __builtin_ia32_crc32qi((uint32_t)(crc), byte)
#elif defined(__aarch64__) && !defined(__clang__) && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
#include <sys/auxv.h>
#define WITH_INSTRUCTION __attribute__((target("+crc")))
#define HAS_INSTRUCTION() (getauxval(AT_HWCAP) & HWCAP_CRC32)
#define ADD_WORD(crc, word) __builtin_aarch64_crc32cx((uint32_t)(crc), word)
#define ADD_BYTE(crc, byte) __builtin_aarch64_crc32cb((uint32_t)(crc), byte)
#endif

#ifdef WITH_INSTRUCTION
WITH_INSTRUCTION static uint32_t by_instruction(uint64_t crc, const uint8_t *at, size_t count)
{
    for (uint64_t word; count >= sizeof(word); at += sizeof(word), count -= sizeof(word)) {
        memcpy(&word, at, sizeof(word));
        crc = ADD_WORD(crc, word);
    }
    while (count--)
        crc = ADD_BYTE(crc, *at++);
    return (uint32_t)crc;
}
#endif

static uint32_t by_bits(uint32_t crc, const uint8_t *at, size_t count)
{
    while (count--) {
        crc ^= *at++;
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? REFLECTED_POLYNOMIAL : 0);
    }
    return crc;
}

uint32_t crc32c(uint32_t crc, const void *bytes, size_t count)
{
#ifdef WITH_INSTRUCTION
    if (HAS_INSTRUCTION())
        return ~by_instruction(~crc, bytes, count);
#endif
    return ~by_bits(~crc, bytes, count);
}
