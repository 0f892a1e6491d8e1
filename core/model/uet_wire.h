/*
 * The layout of a UET packet, with the headers of version 1.0. All of it is big-endian:
 *
 *   IP | entropy (2), zero (2), or else UDP | PDS header | SES header | payload | CRC (4)
 */
#ifndef CORE_MODEL_UET_WIRE_H
#define CORE_MODEL_UET_WIRE_H

#include "core/model/address.h"
#include "core/model/uet.h"

#define UET_ENTROPY_BYTES 4U /* before the PDS header, in IP protocol 253 */
#define UET_CRC_BYTES 4U
#define UET_SES_REQUEST_BYTES 44U /* the standard one */
#define UET_SES_RESPONSE_BYTES 12U
#define UET_MOST_HEADER_BYTES 84U /* PDS and SES together */

enum pds_type {
    PDS_ENCRYPTED = 1,
    PDS_RUD_REQUEST,
    PDS_ROD_REQUEST,
    PDS_RUDI_REQUEST,
    PDS_RUDI_RESPONSE,
    PDS_UUD_REQUEST,
    PDS_ACK,
    PDS_ACK_CC,
    PDS_ACK_CCX,
    PDS_NACK,
    PDS_CONTROL,
    PDS_NACK_CCX,
    PDS_RUD_CC_REQUEST,
    PDS_ROD_CC_REQUEST
};

/* The types that share a layout. */
enum pds_kind {
    PDS_IS_UNKNOWN,
    PDS_IS_ENCRYPTED,
    PDS_IS_REQUEST,
    PDS_IS_RUDI_REQUEST,
    PDS_IS_RUDI_RESPONSE,
    PDS_IS_DATAGRAM,
    PDS_IS_ACK,
    PDS_IS_NACK,
    PDS_IS_CONTROL
};

enum pds_flag {
    PDS_SYN = 0x04,          /* a request or a control packet */
    PDS_ACK_WANTED = 0x08,   /* the same */
    PDS_ACK_OF_PROBE = 0x08, /* an ACK */
    PDS_NACK_OF_RUDI = 0x08, /* a NACK */
    PDS_RETRANSMIT = 0x10,
    PDS_ECN_ECHO = 0x20,    /* an answer: what it answers was marked */
    PDS_ACK_EXTENDED = 0x40 /* four more bytes */
};

/* What follows the PDS header. */
enum ses_header {
    SES_NONE,
    SES_SMALL_REQUEST,
    SES_MEDIUM_REQUEST,
    SES_STANDARD_REQUEST,
    SES_RESPONSE,
    SES_RESPONSE_WITH_DATA,
    SES_SMALL_RESPONSE_WITH_DATA
};

enum ses_flag {
    SES_FIRST = 0x01,
    SES_LAST = 0x02,
    SES_RELATIVE = 0x08
};

/* The codes that the program tells apart. uet_ses_code_text() has them all. */
enum ses_code {
    SES_CODE_NONE = 0x00, /* answers a duplicate */
    SES_CODE_OK = 0x01,
    SES_CODE_NO_MATCH = 0x05,
    SES_CODE_BAD_JOB = 0x1b
};

#define UET_NACK_UNKNOWN_CONTEXT 0x0e
#define UET_NACK_STILL_IN_PROGRESS 0x18

/* What a NACK makes the sender do. */
enum nack_effect {
    NACK_UNKNOWN,
    NACK_TRIMMED,  /* resend: a switch cut the packet short */
    NACK_RESOURCE, /* resend: the receiver had no room */
    NACK_LOST,     /* resend: it came out of order, or not at all */
    NACK_HARMLESS,
    NACK_FATAL /* close the context in error */
};

/* A field that the packet's kind does not have is zero. */
struct uet_header {
    enum pds_type type;
    enum pds_kind kind;      /* follows from the type; uet_header_write() ignores it */
    uint8_t next;            /* an enum ses_header; in a control packet, its type */
    uint8_t flags;           /* of enum pds_flag */
    uint32_t psn;            /* an ACK's is that of the request that it answers; RUDI's is its id */
    uint32_t cumulative_psn; /* an ACK: all up to here have arrived */
    int16_t clear_offset;    /* a request */
    uint16_t source_context, destination_context;
    uint8_t nack_code;
    uint32_t sack_psn; /* an ACK with congestion control: that of the lowest bit */
    uint64_t sack_bits;

    bool has_ses; /* a standard request or a response, of which the first 12 bytes were there */
    struct {
        uint8_t opcode;
        uint8_t flags; /* a request */
        uint8_t code;  /* a response */
        uint16_t message_id;
        uint32_t job;
        uint16_t pid, index; /* a request */
    } ses;
};

/*
 * Reads the headers that begin at `pds`. False when the type is unknown or the bytes end before
 * the PSN and the contexts; type and kind are then still set, if there were two bytes.
 */
bool uet_header_parse(const uint8_t *pds, size_t bytes, struct uet_header *header);

/*
 * Writes the PDS header, and the SES header if `next` is a standard request or a response. Gives
 * their length, which is at most UET_MOST_HEADER_BYTES. Fields that the struct lacks are zero.
 */
size_t uet_header_write(const struct uet_header *header, uint8_t *pds);

/* The CRC that follows these bytes of IP payload. Store it with store_be32(). */
uint32_t uet_crc(const struct ip_address *source, const struct ip_address *destination,
                 const uint8_t *ip_payload, size_t bytes);

/* Never NULL. */
const char *uet_nack_text(uint8_t code);
const char *uet_ses_code_text(uint8_t code);
enum nack_effect uet_nack_effect(uint8_t code);

static inline uint32_t uet_ip_header_bytes(enum ip_family family)
{
    return family == IP_V4 ? 20 : 40;
}

static inline uint32_t uet_overhead_bytes(enum ip_family family)
{
    return family == IP_V4 ? UET_IPV4_OVERHEAD_BYTES : UET_IPV6_OVERHEAD_BYTES;
}

#define UET_SIZE_RULE \
    "over IPv4 the reference stack drops a message whose size modulo 256 is 172 to 207"

/*
 * The reference stack compares an IPv4 length without swapping its bytes, and so drops a packet
 * whose length modulo 256 is under 36: the last of a message whose size modulo 256 is 172 to 207.
 */
static inline bool uet_reference_drops_length(enum ip_family family, size_t ip_bytes)
{
    return family == IP_V4 && ip_bytes % 256 < 36;
}

#endif
