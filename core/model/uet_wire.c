#include "core/model/uet_wire.h"

#include "core/base/big_endian.h"
#include "core/base/crc32c.h"

#include <string.h>

#define SES_CODE_MASK 0x3f
#define SES_COMMON_BYTES 12U
#define SACK_END_BYTES 24U

/* Implementations differ on the sizes of types 9, 11 and 12, so reading needs only `needed`. */
static const struct layout {
    enum pds_kind kind;
    uint8_t bytes, needed;
} layouts[32] = {
    [PDS_ENCRYPTED] = {PDS_IS_ENCRYPTED, 12, 2},
    [PDS_RUD_REQUEST] = {PDS_IS_REQUEST, 12, 12},
    [PDS_ROD_REQUEST] = {PDS_IS_REQUEST, 12, 12},
    [PDS_RUDI_REQUEST] = {PDS_IS_RUDI_REQUEST, 8, 8},
    [PDS_RUDI_RESPONSE] = {PDS_IS_RUDI_RESPONSE, 8, 8},
    [PDS_UUD_REQUEST] = {PDS_IS_DATAGRAM, 4, 4},
    [PDS_ACK] = {PDS_IS_ACK, 12, 12},
    [PDS_ACK_CC] = {PDS_IS_ACK, 32, 12},
    [PDS_ACK_CCX] = {PDS_IS_ACK, 40, 12},
    [PDS_NACK] = {PDS_IS_NACK, 16, 12},
    [PDS_CONTROL] = {PDS_IS_CONTROL, 16, 12},
    [PDS_NACK_CCX] = {PDS_IS_NACK, 32, 12},
    [PDS_RUD_CC_REQUEST] = {PDS_IS_REQUEST, 16, 12},
    [PDS_ROD_CC_REQUEST] = {PDS_IS_REQUEST, 16, 12},
};

static const struct {
    enum nack_effect effect;
    const char *text;
} nacks[] = {
    [0x01] = {NACK_TRIMMED, "trimmed"},
    [0x02] = {NACK_TRIMMED, "trimmed at the last hop"},
    [0x03] = {NACK_TRIMMED, "an ACK was trimmed"},
    [0x04] = {NACK_RESOURCE, "no free context"},
    [0x05] = {NACK_RESOURCE, "no free congestion control context"},
    [0x06] = {NACK_RESOURCE, "no free bitmap"},
    [0x07] = {NACK_RESOURCE, "no free packet buffer"},
    [0x08] = {NACK_RESOURCE, "no free response slot"},
    [0x09] = {NACK_RESOURCE, "no free message slot"},
    [0x0a] = {NACK_RESOURCE, "no free resource"},
    [0x0b] = {NACK_LOST, "outside the window"},
    [0x0d] = {NACK_LOST, "out of order"},
    [0x0e] = {NACK_FATAL, "unknown context"},
    [0x0f] = {NACK_FATAL, "the header does not match the context"},
    [0x10] = {NACK_FATAL, "the context is closing"},
    [0x11] = {NACK_FATAL, "the context is closing in error"},
    [0x12] = {NACK_LOST, "not received"},
    [0x13] = {NACK_FATAL, "the response is gone"},
    [0x14] = {NACK_LOST, "the ACK has data"},
    [0x15] = {NACK_FATAL, "bad SYN"},
    [0x16] = {NACK_FATAL, "the delivery mode does not match"},
    [0x17] = {NACK_HARMLESS, "new start PSN"},
    [0x18] = {NACK_HARMLESS, "received, still in progress"},
    [0x19] = {NACK_FATAL, "unexpected event"},
    [0x1a] = {NACK_LOST, "loss inferred"},
};

static const char *const ses_codes[] = {
    [0x00] = "no result",
    [0x01] = "success",
    [0x02] = "wrong generation",
    [0x03] = "the resource is disabled",
    [0x04] = "the resource is disabled in this generation",
    [0x05] = "no matching receive",
    [0x06] = "unsupported operation",
    [0x07] = "unsupported size",
    [0x08] = "invalid address translation",
    [0x09] = "address translation not permitted",
    [0x0a] = "address translation service failed",
    [0x0b] = "no address translation",
    [0x0c] = "address translation out of range",
    [0x0d] = "poisoned host memory",
    [0x0e] = "the host's bus failed the access",
    [0x0f] = "unsupported atomic operation",
    [0x10] = "unsupported atomic data type",
    [0x11] = "unsupported atomic size",
    [0x12] = "unaligned atomic",
    [0x13] = "an atomic gave NaN",
    [0x14] = "an atomic underflowed",
    [0x15] = "an atomic overflowed",
    [0x16] = "an atomic was inexact",
    [0x17] = "permission denied",
    [0x18] = "operation not allowed",
    [0x19] = "unknown resource index",
    [0x1a] = "unknown PID",
    [0x1b] = "wrong job id",
    [0x1c] = "wrong memory key",
    [0x1d] = "bad address",
    [0x1e] = "cancelled",
    [0x1f] = "undeliverable",
    [0x20] = "uncorrectable error",
    [0x21] = "transient uncorrectable error",
    [0x22] = "the message is too long",
    [0x23] = "error at the initiator",
    [0x24] = "dropped",
};

static size_t pds_bytes(const struct layout *layout, uint8_t flags)
{
    return layout->bytes + (layout->kind == PDS_IS_ACK && flags & PDS_ACK_EXTENDED ? 4U : 0U);
}

static bool carries_ses(enum pds_kind kind, uint8_t next)
{
    return kind != PDS_IS_ENCRYPTED && kind != PDS_IS_NACK && kind != PDS_IS_CONTROL &&
           next >= SES_STANDARD_REQUEST && next <= SES_SMALL_RESPONSE_WITH_DATA;
}

static uint32_t offset_psn(uint32_t psn, const uint8_t *offset)
{
    const int32_t distance = (int16_t)load_be16(offset);

    return (uint32_t)((int64_t)psn + distance);
}

static void parse_ses(const uint8_t *ses, struct uet_header *header)
{
    header->has_ses = true;
    header->ses.opcode = ses[0] & SES_CODE_MASK;
    header->ses.message_id = load_be16(ses + 2);
    header->ses.job = load_be32(ses + 4) & 0xffffff;
    if (header->next == SES_STANDARD_REQUEST) {
        header->ses.flags = ses[1];
        header->ses.pid = load_be16(ses + 8) & 0xfff;
        header->ses.index = load_be16(ses + 10) & 0xfff;
    } else {
        header->ses.code = ses[1] & SES_CODE_MASK;
    }
}

bool uet_header_parse(const uint8_t *pds, size_t bytes, struct uet_header *header)
{
    *header = (struct uet_header){0};
    if (bytes < 2)
        return false;

    const struct layout *layout = &layouts[pds[0] >> 3];

    header->type = pds[0] >> 3;
    header->kind = layout->kind;
    header->next = load_be16(pds) >> 7 & 0xf;
    header->flags = pds[1] & 0x7f;
    if (layout->kind == PDS_IS_UNKNOWN || bytes < layout->needed)
        return false;
    if (layout->needed >= 8)
        header->psn = load_be32(pds + 4);
    if (layout->needed >= 12) {
        header->source_context = load_be16(pds + 8);
        header->destination_context = load_be16(pds + 10);
    }
    if (layout->kind == PDS_IS_REQUEST) {
        header->clear_offset = (int16_t)load_be16(pds + 2);
    } else if (layout->kind == PDS_IS_NACK) {
        header->nack_code = pds[2];
    } else if (layout->kind == PDS_IS_ACK) {
        header->cumulative_psn = header->psn;
        /* The ACK of a probe echoes an opaque value where the offset would be. */
        if (!(header->flags & PDS_ACK_OF_PROBE))
            header->psn = offset_psn(header->cumulative_psn, pds + 2);
        if (header->type != PDS_ACK && bytes >= SACK_END_BYTES) {
            header->sack_psn = offset_psn(header->cumulative_psn, pds + 14);
            header->sack_bits = (uint64_t)load_be32(pds + 16) << 32 | load_be32(pds + 20);
        }
    }

    size_t ses_at = pds_bytes(layout, header->flags);

    if (carries_ses(layout->kind, header->next) && bytes >= ses_at + SES_COMMON_BYTES)
        parse_ses(pds + ses_at, header);
    return true;
}

static size_t write_ses(const struct uet_header *header, uint8_t *ses)
{
    bool is_request = header->next == SES_STANDARD_REQUEST;
    size_t bytes = is_request ? UET_SES_REQUEST_BYTES : UET_SES_RESPONSE_BYTES;

    memset(ses, 0, bytes);
    ses[0] = header->ses.opcode;
    ses[1] = is_request ? header->ses.flags : header->ses.code;
    store_be16(ses + 2, header->ses.message_id);
    store_be32(ses + 4, header->ses.job);
    if (is_request) {
        store_be16(ses + 8, header->ses.pid);
        store_be16(ses + 10, header->ses.index);
    }
    return bytes;
}

size_t uet_header_write(const struct uet_header *header, uint8_t *pds)
{
    const struct layout *layout = &layouts[header->type % ARRAY_SIZE(layouts)];
    size_t bytes = pds_bytes(layout, header->flags);

    memset(pds, 0, bytes);
    store_be16(pds, (uint16_t)(header->type << 11 | (unsigned)header->next << 7 | header->flags));
    if (layout->needed >= 8)
        store_be32(pds + 4, layout->kind == PDS_IS_ACK ? header->cumulative_psn : header->psn);
    if (layout->needed >= 12) {
        store_be16(pds + 8, header->source_context);
        store_be16(pds + 10, header->destination_context);
    }
    if (layout->kind == PDS_IS_REQUEST) {
        store_be16(pds + 2, (uint16_t)header->clear_offset);
    } else if (layout->kind == PDS_IS_NACK) {
        pds[2] = header->nack_code;
    } else if (layout->kind == PDS_IS_ACK) {
        store_be16(pds + 2, (uint16_t)(header->psn - header->cumulative_psn));
        if (header->sack_bits && header->type != PDS_ACK) {
            store_be16(pds + 14, (uint16_t)(header->sack_psn - header->cumulative_psn));
            store_be32(pds + 16, (uint32_t)(header->sack_bits >> 32));
            store_be32(pds + 20, (uint32_t)header->sack_bits);
        }
    }
    return bytes + (carries_ses(layout->kind, header->next) ? write_ses(header, pds + bytes) : 0);
}

uint32_t uet_crc(const struct ip_address *source, const struct ip_address *destination,
                 const uint8_t *ip_payload, size_t bytes)
{
    size_t address_bytes = ip_bits(source->family) / 8U;
    uint32_t crc = crc32c(0, source->bytes, address_bytes);

    return crc32c(crc32c(crc, destination->bytes, address_bytes), ip_payload, bytes);
}

const char *uet_nack_text(uint8_t code)
{
    return code < ARRAY_SIZE(nacks) && nacks[code].text ? nacks[code].text : "an unknown code";
}

enum nack_effect uet_nack_effect(uint8_t code)
{
    return code < ARRAY_SIZE(nacks) ? nacks[code].effect : NACK_UNKNOWN;
}

const char *uet_ses_code_text(uint8_t code)
{
    return code < ARRAY_SIZE(ses_codes) ? ses_codes[code] : "an unknown code";
}
