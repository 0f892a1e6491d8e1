#include "tests/unit/support/made_up_capture.h"

#include "core/base/big_endian.h"
#include "core/base/clock.h"

#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define LARGEST_FRAME 9216

struct sender sender_at(uint32_t from, uint32_t to, uint32_t psn)
{
    return (struct sender){from, to, 1, psn, psn, 64};
}

struct made_up_packet request_of(const struct sender *sender, uint32_t psn, uint8_t flags)
{
    const struct uet_header header = {.type = PDS_RUD_REQUEST,
                                      .next = SES_STANDARD_REQUEST,
                                      .flags = flags | PDS_ACK_WANTED,
                                      .psn = psn,
                                      .clear_offset = (int16_t)(sender->cleared - 1 - psn),
                                      .source_context = sender->context,
                                      .destination_context = flags & PDS_SYN ? 0 : 9,
                                      .ses = {.opcode = 5, .job = MADE_UP_JOB}};

    return (struct made_up_packet){sender->from, sender->to, header,
                                   .payload_bytes = sender->payload_bytes};
}

struct made_up_packet ack_of(const struct sender *sender, uint32_t psn, uint8_t ses_code)
{
    const struct uet_header header = {.type = PDS_ACK,
                                      .next = SES_RESPONSE,
                                      .psn = psn,
                                      .cumulative_psn =
                                          psn == sender->cleared ? psn : sender->cleared - 1,
                                      .source_context = 9,
                                      .destination_context = sender->context,
                                      .ses = {.code = ses_code, .job = MADE_UP_JOB}};

    return (struct made_up_packet){sender->to, sender->from, header,
                                   .traffic_class = UET_ACK_DSCP << 2};
}

struct made_up_packet nack_of(const struct sender *sender, uint32_t psn, uint8_t code)
{
    struct made_up_packet nack = ack_of(sender, psn, 0);

    nack.header.type = PDS_NACK;
    nack.header.next = SES_NONE;
    nack.header.nack_code = code;
    return nack;
}

static struct ip_address address_of(const struct recording *recording, uint32_t host)
{
    struct ip_address address = {recording->ipv6 ? IP_V6 : IP_V4, {0xfd}};

    store_be32(address.bytes + (recording->ipv6 ? 12 : 0),
               recording->ipv6 ? host : 10U << 24 | host);
    return address;
}

static size_t ip_header_bytes(const struct recording *recording)
{
    return recording->ipv6 ? 40 : 20;
}

/* Gives the whole packet's length. */
static size_t write_ip(const struct recording *recording, const struct made_up_packet *packet,
                       uint8_t protocol, size_t payload_bytes, uint8_t *ip)
{
    const size_t address_bytes = recording->ipv6 ? 16 : 4;
    uint8_t *addresses = ip + ip_header_bytes(recording) - 2 * address_bytes;
    const struct ip_address from = address_of(recording, packet->from);
    const struct ip_address to = address_of(recording, packet->to);

    memset(ip, 0, ip_header_bytes(recording));
    store_be16(ip, (uint16_t)(recording->ipv6 ? 0x6000 | packet->traffic_class << 4
                                              : 0x4500 | packet->traffic_class));
    store_be16(ip + (recording->ipv6 ? 4 : 2),
               (uint16_t)(payload_bytes + (recording->ipv6 ? 0 : 20)));
    ip[recording->ipv6 ? 6 : 9] = protocol;
    memcpy(addresses, from.bytes, address_bytes);
    memcpy(addresses + address_bytes, to.bytes, address_bytes);
    return ip_header_bytes(recording) + payload_bytes;
}

static size_t write_uet(const struct recording *recording, const struct made_up_packet *packet,
                        uint8_t *ip)
{
    const struct ip_address from = address_of(recording, packet->from);
    const struct ip_address to = address_of(recording, packet->to);
    uint8_t *payload = ip + ip_header_bytes(recording);
    size_t bytes = recording->udp ? 8 : UET_ENTROPY_BYTES;

    bytes += uet_header_write(&packet->header, payload + bytes);
    memset(payload + bytes, 0x7b, packet->payload_bytes);
    bytes += packet->payload_bytes;
    store_be32(payload, recording->udp ? 0xc0de0000 | UET_UDP_PORT : 0xc0de0000);
    if (recording->udp)
        store_be32(payload + 4, (uint32_t)(bytes + UET_CRC_BYTES) << 16);
    store_be32(payload + bytes, uet_crc(&from, &to, payload, bytes) + packet->has_bad_crc);
    return write_ip(recording, packet, recording->udp ? IPPROTO_UDP : UET_IP_PROTOCOL,
                    bytes + UET_CRC_BYTES, ip);
}

static size_t write_ethernet(const struct recording *recording, uint8_t *frame)
{
    size_t bytes = 12;

    memset(frame, 2, bytes);
    for (unsigned int tag = recording->vlan_tags; tag > 0; tag--, bytes += 4)
        store_be32(frame + bytes, tag > 1 ? 0x88a80007 : 0x81000064);
    store_be16(frame + bytes, recording->ipv6 ? 0x86dd : 0x0800);
    return bytes + 2;
}

static void write_frame(struct recording *recording, const uint8_t *frame, size_t bytes)
{
    static const uint32_t file_header[] = {0xa1b23c4d, 0x40002, 0, 0, 262144, 1};
    const size_t kept = MIN(bytes, recording->snap_bytes ?: bytes);

    if (!recording->bytes)
        recording->bytes = fwrite(file_header, 1, sizeof(file_header), recording->file);
    for (unsigned int copy = 0; copy <= recording->more_copies; copy++) {
        recording->time_ns += (copy ? 20 : 10) * NS_PER_US;

        const uint32_t header[] = {(uint32_t)(recording->time_ns / NS_PER_S),
                                   (uint32_t)(recording->time_ns % NS_PER_S), (uint32_t)kept,
                                   (uint32_t)bytes};

        if (recording->drops_one_in &&
            (unsigned int)rand_r(&recording->seed) % recording->drops_one_in == 0)
            continue;
        recording->bytes += fwrite(header, 1, sizeof(header), recording->file);
        recording->bytes += fwrite(frame, 1, kept, recording->file);
    }
}

void record(struct recording *recording, struct made_up_packet packet)
{
    uint8_t frame[LARGEST_FRAME];
    const size_t ip_at = write_ethernet(recording, frame);

    write_frame(recording, frame, ip_at + write_uet(recording, &packet, frame + ip_at));
}

/* It tells of an MTU of 1000, whatever its type. */
void record_icmp(struct recording *recording, uint32_t sender, uint8_t type, uint8_t code,
                 struct made_up_packet quoted)
{
    uint8_t frame[LARGEST_FRAME];
    const size_t ip_at = write_ethernet(recording, frame);
    uint8_t *icmp = frame + ip_at + ip_header_bytes(recording);

    store_be32(icmp, (uint32_t)type << 24 | (uint32_t)code << 16);
    store_be32(icmp + 4, 1000);
    write_uet(recording, &quoted, icmp + 8);
    /* The least that a router may quote. */
    write_frame(recording, frame,
                ip_at + write_ip(recording,
                                 &(struct made_up_packet){.from = sender, .to = quoted.from},
                                 recording->ipv6 ? IPPROTO_ICMPV6 : IPPROTO_ICMP,
                                 8 + ip_header_bytes(recording) + 8, frame + ip_at));
}

void record_exchange(struct recording *recording, struct sender *sender, unsigned int window)
{
    for (unsigned int i = 0; i < window; i++)
        record(recording, request_of(sender, sender->psn++, 0));
    for (; sender->cleared != sender->psn; sender->cleared++)
        record(recording, ack_of(sender, sender->cleared, SES_CODE_OK));
}
