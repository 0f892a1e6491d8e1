#include "core/model/uet_ping.h"

#include "core/base/big_endian.h"

#include <string.h>

size_t uet_ping_write(const struct uet_ping *ping, uint32_t psn, uint32_t ip_bytes,
                      uint8_t *ip_payload)
{
    /* The destination context stays 0, which is never live: a live one's sender is not checked. */
    const struct uet_header header = {.type = PDS_RUD_REQUEST,
                                      .next = SES_STANDARD_REQUEST,
                                      .flags = PDS_ACK_WANTED,
                                      .clear_offset = -1,
                                      .psn = psn,
                                      .source_context = UET_PING_CONTEXT,
                                      .ses = {.flags = SES_FIRST | SES_LAST | SES_RELATIVE,
                                              .message_id = 7,
                                              .job = 0xfffffe,
                                              .pid = 0xfff,
                                              .index = 0xfff}};
    const size_t covered = ip_bytes - uet_ip_header_bytes(ping->from.family) - UET_CRC_BYTES;

    memset(ip_payload, 0, covered);
    store_be16(ip_payload, ping->entropy);
    uet_header_write(&header, ip_payload + UET_ENTROPY_BYTES);
    store_be32(ip_payload + covered, uet_crc(&ping->from, &ping->to, ip_payload, covered));
    return covered + UET_CRC_BYTES;
}

bool uet_ping_read_answer(const struct uet_ping *ping, const uint8_t *ip_payload, size_t bytes,
                          uint32_t *psn)
{
    const size_t covered = bytes - UET_CRC_BYTES;
    struct uet_header header;

    if (bytes < UET_ENTROPY_BYTES + UET_CRC_BYTES || load_be16(ip_payload) != ping->entropy ||
        load_be32(ip_payload + covered) != uet_crc(&ping->to, &ping->from, ip_payload, covered) ||
        !uet_header_parse(ip_payload + UET_ENTROPY_BYTES, covered - UET_ENTROPY_BYTES, &header))
        return false;
    *psn = header.psn;
    /* A packet that was trimmed on its way did not arrive as it was sent. */
    return header.kind == PDS_IS_ACK ||
           (header.kind == PDS_IS_NACK && uet_nack_effect(header.nack_code) != NACK_TRIMMED);
}

uint32_t uet_ping_fit(enum ip_family family, uint32_t ip_bytes)
{
    while (ip_bytes && uet_reference_drops_length(family, ip_bytes))
        ip_bytes--;
    return ip_bytes;
}
