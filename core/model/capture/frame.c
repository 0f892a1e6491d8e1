#include "core/model/capture/frame.h"

#include "core/base/big_endian.h"
#include "core/model/uet.h"

#include <linux/if_ether.h>
#include <netinet/icmp6.h>
#include <netinet/in.h>
#include <netinet/ip_icmp.h>
#include <string.h>
#include <sys/param.h>

#define IPV4_BYTES 20U
#define IPV6_BYTES 40U
#define UDP_BYTES 8U
#define ICMP_BYTES 8U
#define VXLAN_PORT 4789
#define VXLAN_BYTES 8U
#define MOST_TUNNELS 3

/* What is left of a frame. */
struct cursor {
    const uint8_t *at;
    size_t bytes;
};

static bool skip(struct cursor *cursor, size_t bytes)
{
    if (cursor->bytes < bytes)
        return false;
    cursor->at += bytes;
    cursor->bytes -= bytes;
    return true;
}

/* Moves to the IP header. */
static bool skip_link(struct cursor *cursor, enum link_layer link)
{
    static const struct {
        uint8_t bytes, type_at;
    } headers[] = {[LINK_ETHERNET] = {ETH_HLEN, 12},
                   [LINK_COOKED] = {16, 14},
                   [LINK_COOKED_2] = {20, 0},
                   [LINK_LOOPBACK] = {4},
                   [LINK_NONE] = {0}};
    const uint8_t *start = cursor->at;

    if (!skip(cursor, headers[link].bytes))
        return false;
    if (link >= LINK_LOOPBACK)
        return true;
    uint16_t type = load_be16(start + headers[link].type_at);

    while ((type == ETH_P_8021Q || type == ETH_P_8021AD || type == ETH_P_QINQ1) && skip(cursor, 4))
        type = load_be16(cursor->at - 2);
    return type == ETH_P_IP || type == ETH_P_IPV6;
}

/* These two return the payload's protocol, or -1. */
static int read_ipv4(struct cursor *cursor, struct uet_packet *packet)
{
    const uint8_t *ip = cursor->at;
    const uint32_t header_bytes = (ip[0] & 0xfU) * 4;
    const uint16_t fragment = load_be16(ip + 6);

    packet->ip_bytes = load_be16(ip + 2);
    if (header_bytes < IPV4_BYTES || packet->ip_bytes < header_bytes || !skip(cursor, header_bytes))
        return -1;
    packet->source = packet->destination = (struct ip_address){.family = IP_V4};
    memcpy(packet->source.bytes, ip + 12, 4);
    memcpy(packet->destination.bytes, ip + 16, 4);
    packet->traffic_class = ip[1];
    packet->payload_bytes = packet->ip_bytes - header_bytes;
    packet->is_fragment = fragment & (IP_MF | IP_OFFMASK);
    return fragment & IP_OFFMASK && ip[9] != UET_IP_PROTOCOL ? -1 : ip[9];
}

static int read_ipv6(struct cursor *cursor, struct uet_packet *packet)
{
    const uint8_t *ip = cursor->at;
    int protocol = ip[6];

    if (!skip(cursor, IPV6_BYTES))
        return -1;
    packet->source.family = packet->destination.family = IP_V6;
    memcpy(packet->source.bytes, ip + 8, 16);
    memcpy(packet->destination.bytes, ip + 24, 16);
    packet->traffic_class = (uint8_t)(load_be16(ip) >> 4);
    packet->payload_bytes = load_be16(ip + 4);
    packet->ip_bytes = packet->payload_bytes + IPV6_BYTES;
    packet->is_fragment = false;
    while (protocol == IPPROTO_HOPOPTS || protocol == IPPROTO_ROUTING ||
           protocol == IPPROTO_DSTOPTS || protocol == IPPROTO_FRAGMENT) {
        const uint8_t *extension = cursor->at;
        const uint32_t bytes = cursor->bytes < 2 ? 8 : (extension[1] + 1U) * 8;

        if (packet->payload_bytes < bytes || !skip(cursor, bytes))
            return -1;
        packet->is_fragment |= protocol == IPPROTO_FRAGMENT;
        packet->payload_bytes -= bytes;
        protocol = extension[0];
    }
    return protocol;
}

/* Moves to the payload, and leaves out a short frame's padding and a mirror's trailer. */
static int read_ip(struct cursor *cursor, struct uet_packet *packet)
{
    const int version = cursor->bytes < IPV4_BYTES ? 0 : cursor->at[0] >> 4;
    const int protocol = version == 4   ? read_ipv4(cursor, packet)
                         : version == 6 ? read_ipv6(cursor, packet)
                                        : -1;

    if (protocol >= 0) {
        cursor->bytes = MIN(cursor->bytes, packet->payload_bytes);
        packet->payload = cursor->at;
        packet->captured_bytes = (uint32_t)cursor->bytes;
    }
    return protocol;
}

static bool is_udp_to(int protocol, const struct cursor *cursor, uint16_t port)
{
    return protocol == IPPROTO_UDP && cursor->bytes >= UDP_BYTES &&
           load_be16(cursor->at + 2) == port;
}

static bool is_uet(int protocol, const struct cursor *cursor, struct uet_packet *packet)
{
    packet->over_udp = is_udp_to(protocol, cursor, UET_UDP_PORT);
    packet->was_shortened = packet->over_udp && load_be16(cursor->at + 4) > packet->payload_bytes;
    return packet->over_udp || protocol == UET_IP_PROTOCOL;
}

/* A switch mirrors to a distant host in GRE: plainly, or as one of the three types of ERSPAN. */
static bool skip_gre(struct cursor *cursor)
{
    const uint8_t *gre = cursor->at;

    if (!skip(cursor, 4) || !skip(cursor, 4U * (unsigned int)__builtin_popcount(gre[0] & 0xb0U)))
        return false;
    const bool is_numbered = gre[0] & 0x10;

    switch (load_be16(gre + 2)) {
    case ETH_P_TEB:
        return true;
    case ETH_P_ERSPAN:
        return skip(cursor, is_numbered ? 8 : 0);
    case ETH_P_ERSPAN2:
        return skip(cursor, 12) && skip(cursor, cursor->at[-1] & 1 ? 8 : 0);
    default:
        return false;
    }
}

/* ICMP_SAYS_NOTHING for a message that is no error, and so quotes no packet. */
static enum icmp_news news_of(int protocol, uint8_t type, uint8_t code)
{
    if (protocol == IPPROTO_ICMPV6) {
        if (type == ICMP6_PACKET_TOO_BIG)
            return ICMP_SAYS_TOO_BIG;
        if (type == ICMP6_TIME_EXCEEDED ||
            (type == ICMP6_DST_UNREACH &&
             (code == ICMP6_DST_UNREACH_NOROUTE || code == ICMP6_DST_UNREACH_ADDR)))
            return ICMP_SAYS_NO_ROUTE;
        return type == ICMP6_DST_UNREACH || type == ICMP6_PARAM_PROB ? ICMP_SAYS_PROHIBITED
                                                                     : ICMP_SAYS_NOTHING;
    }
    if (type != ICMP_DEST_UNREACH)
        return type == ICMP_TIME_EXCEEDED ? ICMP_SAYS_NO_ROUTE : ICMP_SAYS_NOTHING;
    if (code == ICMP_FRAG_NEEDED)
        return ICMP_SAYS_TOO_BIG;
    return code <= ICMP_HOST_UNREACH ? ICMP_SAYS_NO_ROUTE : ICMP_SAYS_PROHIBITED;
}

static bool read_icmp(int protocol, struct cursor *cursor, struct uet_packet *packet)
{
    const uint8_t *icmp = cursor->at;
    struct icmp_report report = {.sender = packet->source};

    if (!skip(cursor, ICMP_BYTES) || !(report.news = news_of(protocol, icmp[0], icmp[1])) ||
        !is_uet(read_ip(cursor, packet), cursor, packet))
        return false;
    if (report.news == ICMP_SAYS_TOO_BIG)
        report.mtu_bytes = load_be16(icmp + 6);
    else if (ip_equal(&report.sender, &packet->destination))
        report.news = ICMP_SAYS_ARRIVED;
    report.ip_bytes = packet->ip_bytes;
    packet->icmp = report;
    return true;
}

bool frame_find_uet(enum link_layer link, const uint8_t *frame, size_t bytes,
                    struct uet_packet *packet)
{
    struct cursor cursor = {frame, bytes};

    packet->icmp.news = ICMP_SAYS_NOTHING;
    for (int depth = 0; depth <= MOST_TUNNELS && skip_link(&cursor, link); depth++) {
        const int protocol = read_ip(&cursor, packet);

        if (protocol < 0)
            return false;
        if (is_uet(protocol, &cursor, packet))
            return true;
        if (protocol == IPPROTO_ICMP || protocol == IPPROTO_ICMPV6)
            return read_icmp(protocol, &cursor, packet);
        if (protocol == IPPROTO_GRE ? !skip_gre(&cursor)
                                    : !is_udp_to(protocol, &cursor, VXLAN_PORT) ||
                                          !skip(&cursor, UDP_BYTES + VXLAN_BYTES))
            return false;
        link = LINK_ETHERNET;
    }
    return false;
}
