/*
 * Stands in for a running UET application, as far as a ping can tell. It shares no code with the
 * product. For each packet of IP protocol 253 it prints "ping LENGTH", "discarded" (type 0, as the
 * stack does), or "BROKEN" and the rule; only a ping is answered.
 *
 *   uet_responder pds|sng NETDEV [DELAY_US [PINGS]]   ends after so many pings
 *   uet_responder pds|sng -x HEX                      one IP payload from 192.0.2.3 to 192.0.2.2
 */
#include <arpa/inet.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ACK_TOS (46 << 2)

struct packet {
    uint8_t bytes[16384];
    size_t length;
    size_t header;    /* 20 or 40 */
    size_t addresses; /* where the source address begins */
};

static unsigned int word_at(const uint8_t *at)
{
    return (unsigned int)at[0] << 8 | at[1];
}

static void put_word(uint8_t *at, size_t value)
{
    at[0] = (uint8_t)(value >> 8);
    at[1] = (uint8_t)value;
}

static unsigned int ipv4_sum(const uint8_t *header)
{
    unsigned int sum = 0;

    for (size_t at = 0; at < 20; at += 2)
        sum += word_at(header + at);
    return sum % 0xffff;
}

/* From the source address to the end of the payload, as it is sent. */
static uint32_t crc_of(const struct packet *packet)
{
    uint32_t crc = UINT32_MAX;

    for (size_t at = packet->addresses; at < packet->length - 4; at++) {
        crc ^= packet->bytes[at];
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? 0x82f63b78 : 0);
    }
    return htonl(~crc);
}

static const char *broken_rule(const struct packet *packet)
{
    const uint8_t *ip = packet->bytes;
    const uint8_t *pds = ip + packet->header + 4;
    const uint8_t *ses = pds + 12;
    const bool v4 = packet->header == 20;

    if (packet->length < packet->header + 4 + 12 + 44 + 4)
        return "too short for a standard request";
    const uint32_t crc = crc_of(packet);
    const struct {
        bool broken;
        const char *rule;
    } rules[] = {
        {v4 && (ip[0] != 0x45 || word_at(ip + 6) != 0x4000 || ipv4_sum(ip) != 0),
         "the IP header has options, lacks DF, or has a wrong checksum"},
        {v4 && packet->length % 256 < 36, "the length's low byte is under 36"},
        {word_at(pds - 2) != 0, "the entropy is not followed by zero"},
        {pds[0] >> 3 == 11, "a control packet"},
        {word_at(pds) >> 7 != (2 << 4 | 3), "no RUD request with a standard header"},
        {pds[1] & 0x04, "SYN"},
        {word_at(pds + 8) <= 63, "a source context that a stack may have"},
        {word_at(pds + 10) != 0, "a destination context"},
        {ses[0] != 0, "an opcode"},
        {memcmp(ses + 5, "\xff\xff\xfe", 3) != 0, "a job that may be running"},
        {memcmp(ip + packet->length - 4, &crc, 4) != 0, "the CRC"},
    };

    for (size_t i = 0; i < sizeof(rules) / sizeof(*rules); i++) {
        if (rules[i].broken)
            return rules[i].rule;
    }
    return NULL;
}

/* pds sends the NACK for an unknown context, and sng an ACK that refuses the job. */
static void answer(const struct packet *ping, bool sng, struct packet *reply)
{
    const size_t each = (ping->header - ping->addresses) / 2;
    const uint8_t *request = ping->bytes + ping->header + 4;
    uint8_t *ip = reply->bytes;
    uint8_t *pds = ip + ping->header + 4;

    *reply = (struct packet){.length = ping->header + 4 + (sng ? 24 : 16) + 4,
                             .header = ping->header,
                             .addresses = ping->addresses};
    memcpy(ip, ping->bytes, ping->header + 4);
    memcpy(ip + ping->addresses, ping->bytes + ping->addresses + each, each);
    memcpy(ip + ping->addresses + each, ping->bytes + ping->addresses, each);
    if (ping->header == 20) {
        ip[1] = ACK_TOS;
        put_word(ip + 2, reply->length);
        put_word(ip + 10, 0);
        put_word(ip + 10, 0xffff - ipv4_sum(ip));
    } else {
        put_word(ip, 0x6000 | ACK_TOS << 4);
        put_word(ip + 4, reply->length - 40);
    }
    pds[0] = sng ? 0x3a : 0x50;
    pds[2] = sng ? 0 : 0x0e;
    memcpy(pds + 4, request + 4, 4);
    memcpy(pds + (sng ? 8 : 10), request + 8, 2);
    if (sng) {
        put_word(pds + 12, 0x011b);
        memcpy(pds + 14, request + 14, 6);
    }
    const uint32_t crc = crc_of(reply);
    memcpy(ip + reply->length - 4, &crc, 4);
}

static bool judge(const struct packet *packet)
{
    const char *rule = broken_rule(packet);

    if (packet->bytes[packet->header + 4] >> 3 == 0)
        return puts("discarded") < 0;
    if (rule)
        printf("BROKEN %s\n", rule);
    else
        printf("ping %zu\n", packet->length);
    return !rule;
}

static int judge_hex(const char *hex, bool sng)
{
    struct packet packet = {
        {0x45, 0, 0, 0, 0, 0, 0x40, 0, 64, 253, 0, 0, 192, 0, 2, 3, 192, 0, 2, 2}, 20, 20, 12};
    struct packet reply;

    for (; hex[0] && hex[1] && packet.length < sizeof(packet.bytes); hex += 2)
        packet.bytes[packet.length++] = (uint8_t)strtoul((char[]){hex[0], hex[1], 0}, NULL, 16);
    put_word(packet.bytes + 2, packet.length);
    put_word(packet.bytes + 10, 0xffff - ipv4_sum(packet.bytes));
    if (!judge(&packet))
        return 1;
    answer(&packet, sng, &reply);
    for (size_t at = reply.header; at < reply.length; at++)
        printf("%02x", reply.bytes[at]);
    return puts("") < 0;
}

static int serve(const char *netdev, bool sng, long delay_us, long pings)
{
    struct sockaddr_ll from = {AF_PACKET, htons(ETH_P_ALL),
                               .sll_ifindex = (int)if_nametoindex(netdev)};
    const int fd = socket(AF_PACKET, SOCK_DGRAM, 0);
    struct packet packet;
    struct packet reply;

    if (!from.sll_ifindex || bind(fd, (struct sockaddr *)&from, sizeof(from)) != 0) {
        perror(netdev);
        return 1;
    }
    puts("listening");
    while (pings != 0) {
        const ssize_t length = recvfrom(fd, packet.bytes, sizeof(packet.bytes), 0,
                                        (struct sockaddr *)&from, &(socklen_t){sizeof(from)});
        const bool v4 = from.sll_protocol == htons(ETH_P_IP);

        if (length < 45 || from.sll_pkttype != PACKET_HOST ||
            (!v4 && from.sll_protocol != htons(ETH_P_IPV6)) || packet.bytes[v4 ? 9 : 6] != 253)
            continue;
        packet.header = v4 ? 20 : 40;
        packet.addresses = v4 ? 12 : 8;
        packet.length = v4 ? word_at(packet.bytes + 2) : 40 + word_at(packet.bytes + 4);
        /* Another host's answer to a ping of this one's agent is for no context of ours. */
        const unsigned int type = packet.bytes[packet.header + 4] >> 3;
        if (type == 7 || type == 10 || packet.length > (size_t)length || !judge(&packet))
            continue;
        if (delay_us)
            usleep((useconds_t)delay_us);
        answer(&packet, sng, &reply);
        sendto(fd, reply.bytes, reply.length, 0, (struct sockaddr *)&from, sizeof(from));
        pings--;
    }
    return 0;
}

int main(int argc, char *argv[])
{
    if (argc < 3)
        return 2;
    const bool sng = strcmp(argv[1], "sng") == 0;

    setlinebuf(stdout);
    if (argc == 4 && strcmp(argv[2], "-x") == 0)
        return judge_hex(argv[3], sng);
    return serve(argv[2], sng, argc > 3 ? strtol(argv[3], NULL, 10) : 0,
                 argc > 4 ? strtol(argv[4], NULL, 10) : -1);
}
