#include "perf/probe/uet/wire_socket.h"

#include "core/base/big_endian.h"
#include "core/base/wire.h"
#include "core/model/uet_wire.h"
#include "perf/probe/socket_address.h"
#include "perf/probe/step.h"

#include <linux/filter.h>
#include <linux/if_ether.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netlink/msg.h>
#include <netlink/route/neighbour.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>

#define HOP_LIMIT 64
#define IPV6_CLASS_SHIFT 20
#define IPV6_VERSION_BITS (6U << 28)

static bool is_ipv4(const struct wire_socket *wire)
{
    return wire->own.family == IP_V4;
}

static size_t address_bytes(const struct wire_socket *wire)
{
    return ip_bits(wire->own.family) / NBBY;
}

static const char *netdev_of(const struct probe *probe)
{
    return probe->request->role == ROLE_LOOPBACK ? "lo" : probe->request->local.netdev;
}

static bool read_netdev(const char *name, struct wire_socket *wire)
{
    struct ifreq request = {0};
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

    snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", name);
    if (ioctl(fd, SIOCGIFINDEX, &request) == 0)
        wire->next_hop.sll_ifindex = request.ifr_ifindex;
    if (ioctl(fd, SIOCGIFMTU, &request) == 0)
        wire->mtu_bytes = (uint32_t)request.ifr_mtu;
    const int type = ioctl(fd, SIOCGIFHWADDR, &request) == 0 ? request.ifr_hwaddr.sa_family : -1;

    descriptor_close(&fd);
    wire->aimed = type == ARPHRD_LOOPBACK;
    return type == ARPHRD_ETHER || type == ARPHRD_LOOPBACK;
}

/* For all ethertypes, as the stack's is: only such a socket comes before ingress filters. */
static bool start_listening(const struct wire_socket *wire, struct wire_mark mark)
{
    const uint32_t header = uet_ip_header_bytes(wire->own.family);
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_H | BPF_ABS, (uint32_t)(SKF_AD_OFF + SKF_AD_PROTOCOL)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, ntohs(wire->next_hop.sll_protocol), 0, 7),
        BPF_STMT(BPF_LD | BPF_B | BPF_ABS, is_ipv4(wire) ? offsetof(struct iphdr, protocol)
                                                         : offsetof(struct ip6_hdr, ip6_nxt)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, UET_IP_PROTOCOL, 0, 5),
        BPF_STMT(BPF_LD | BPF_H | BPF_ABS, header + mark.offsets[0]),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, mark.value, 2, 0),
        BPF_STMT(BPF_LD | BPF_H | BPF_ABS, header + mark.offsets[1]),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, mark.value, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, WIRE_KEPT_BYTES),
        BPF_STMT(BPF_RET | BPF_K, 0),
    };
    const struct sock_fprog filter = {ARRAY_SIZE(code), code};
    const struct sockaddr_ll netdev = {.sll_family = AF_PACKET,
                                       .sll_protocol = htons(ETH_P_ALL),
                                       .sll_ifindex = wire->next_hop.sll_ifindex};

    return setsockopt(wire->fd, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof(filter)) == 0 &&
           bind(wire->fd, (const struct sockaddr *)&netdev, sizeof(netdev)) == 0;
}

int wire_socket_open(struct probe *probe, struct wire_mark mark, struct wire_socket *wire)
{
    const struct endpoint *local = &probe->request->local;
    const char *netdev = netdev_of(probe);

    *wire = (struct wire_socket){.fd = -1};
    if (!ip_parse(local->address, &wire->own) ||
        !ip_parse(probe->request->peer.address, &wire->peer) ||
        wire->own.family != wire->peer.family)
        return PROBE_UNSUPPORTED(probe, "UET needs an IP address of one family at each end");
    wire->next_hop =
        (struct sockaddr_ll){.sll_family = AF_PACKET,
                             .sll_protocol = htons(is_ipv4(wire) ? ETH_P_IP : ETH_P_IPV6),
                             .sll_halen = ETH_ALEN};
    if (!netdev || !read_netdev(netdev, wire))
        return PROBE_UNSUPPORTED(probe, "%s has no Ethernet netdev with the address %s",
                                 local->host, local->address);
    wire->fd = socket(AF_PACKET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (wire->fd < 0 && errno == EPERM)
        return PROBE_FAIL(probe, STAGE_OPEN, EPERM,
                          "it takes a raw socket, which %s does not permit", local->host);
    if (wire->fd >= 0 && start_listening(wire, mark))
        return 0;
    const int code = errno;

    descriptor_close(&wire->fd);
    return probe_fail_call(probe, STAGE_PREPARE, code, "cannot make a packet socket on %s", netdev);
}

int wire_socket_knock(struct probe *probe, const struct wire_socket *wire, uint16_t port)
{
    const char *netdev = netdev_of(probe);
    union socket_address local;
    union socket_address peer;

    if (socket_address_of(probe, &probe->request->local, 0, &local) < 0 ||
        socket_address_of(probe, &probe->request->peer, port, &peer) < 0)
        return -EINVAL;
    int fd = socket(is_ipv4(wire) ? AF_INET : AF_INET6, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    const bool sent =
        fd >= 0 &&
        setsockopt(fd, SOL_SOCKET, SO_BINDTODEVICE, netdev, (socklen_t)strlen(netdev)) == 0 &&
        bind(fd, &local.any, sizeof(local)) == 0 &&
        sendto(fd, "", 0, MSG_DONTWAIT, &peer.any, sizeof(peer)) == 0;
    const int status = sent ? 0 : -errno;

    descriptor_close(&fd);
    return status;
}

/* A route's gateway may be of the other family. The kernel answers before the sending returns. */
static struct nl_addr *next_hop_address(struct nl_sock *netlink, const struct wire_socket *wire)
{
    const int bytes = (int)address_bytes(wire);
    struct rtmsg route = {.rtm_family = is_ipv4(wire) ? AF_INET : AF_INET6,
                          .rtm_dst_len = ip_bits(wire->own.family),
                          .rtm_src_len = ip_bits(wire->own.family)};
    struct nl_msg *request = nlmsg_alloc_simple(RTM_GETROUTE, 0);
    struct nlmsghdr *reply = NULL;
    const struct nlattr *gateway = NULL;
    const struct nlattr *via = NULL;
    struct nl_addr *address = NULL;

    if (request && nlmsg_append(request, &route, sizeof(route), NLMSG_ALIGNTO) == 0 &&
        nla_put(request, RTA_DST, bytes, wire->peer.bytes) == 0 &&
        nla_put(request, RTA_SRC, bytes, wire->own.bytes) == 0 &&
        nla_put_u32(request, RTA_OIF, (uint32_t)wire->next_hop.sll_ifindex) == 0 &&
        nl_send_auto(netlink, request) > 0 &&
        nl_recv(netlink, &(struct sockaddr_nl){0}, (unsigned char **)&reply, NULL) > 0 &&
        reply->nlmsg_type == RTM_NEWROUTE) {
        gateway = nlmsg_find_attr(reply, sizeof(route), RTA_GATEWAY);
        via = nlmsg_find_attr(reply, sizeof(route), RTA_VIA);
    }
    if (via) {
        struct rtvia *other = nla_data(via);

        address = nl_addr_build(other->rtvia_family, other->rtvia_addr,
                                (size_t)nla_len(via) - sizeof(*other));
    } else {
        address = nl_addr_build(route.rtm_family, gateway ? nla_data(gateway) : wire->peer.bytes,
                                (size_t)bytes);
    }
    free(reply);
    nlmsg_free(request);
    return address;
}

bool wire_socket_aim(struct wire_socket *wire)
{
    struct nl_sock *netlink = wire->aimed ? NULL : nl_socket_alloc();
    struct nl_addr *address = NULL;
    struct nl_cache *neighbours = NULL;
    struct rtnl_neigh *neighbour = NULL;

    if (netlink && nl_connect(netlink, NETLINK_ROUTE) == 0) {
        nl_socket_disable_auto_ack(netlink);
        address = next_hop_address(netlink, wire);
    }
    if (address && rtnl_neigh_alloc_cache(netlink, &neighbours) == 0)
        neighbour = rtnl_neigh_get(neighbours, wire->next_hop.sll_ifindex, address);

    struct nl_addr *mac = neighbour ? rtnl_neigh_get_lladdr(neighbour) : NULL;
    if (mac && nl_addr_get_len(mac) == ETH_ALEN) {
        memcpy(wire->next_hop.sll_addr, nl_addr_get_binary_addr(mac), ETH_ALEN);
        wire->aimed = true;
    }
    rtnl_neigh_put(neighbour);
    nl_cache_free(neighbours);
    nl_addr_put(address);
    nl_socket_free(netlink);
    return wire->aimed;
}

union ip_header {
    struct iphdr v4;
    struct ip6_hdr v6;
    uint8_t bytes[sizeof(struct ip6_hdr)];
};

static union ip_header header_for(const struct wire_socket *wire, uint8_t tos, size_t payload_bytes)
{
    union ip_header header = {0};
    uint32_t sum = 0;

    if (!is_ipv4(wire)) {
        header.v6.ip6_flow = htonl(IPV6_VERSION_BITS | (uint32_t)tos << IPV6_CLASS_SHIFT);
        header.v6.ip6_plen = htons((uint16_t)payload_bytes);
        header.v6.ip6_nxt = UET_IP_PROTOCOL;
        header.v6.ip6_hlim = HOP_LIMIT;
        memcpy(&header.v6.ip6_src, wire->own.bytes, sizeof(header.v6.ip6_src));
        memcpy(&header.v6.ip6_dst, wire->peer.bytes, sizeof(header.v6.ip6_dst));
        return header;
    }
    header.v4 = (struct iphdr){.version = IPVERSION,
                               .ihl = sizeof(header.v4) / sizeof(uint32_t),
                               .tos = tos,
                               .tot_len = htons((uint16_t)(sizeof(header.v4) + payload_bytes)),
                               .frag_off = htons(IP_DF),
                               .ttl = HOP_LIMIT,
                               .protocol = UET_IP_PROTOCOL};
    memcpy(&header.v4.saddr, wire->own.bytes, sizeof(header.v4.saddr));
    memcpy(&header.v4.daddr, wire->peer.bytes, sizeof(header.v4.daddr));
    for (size_t at = 0; at < sizeof(header.v4); at += sizeof(uint16_t))
        sum += load_be16(header.bytes + at);
    while (sum > UINT16_MAX)
        sum = (sum & UINT16_MAX) + (sum >> 16);
    header.v4.check = htons((uint16_t)~sum);
    return header;
}

int wire_socket_send(const struct wire_socket *wire, uint8_t tos, const void *payload, size_t bytes)
{
    union ip_header header = header_for(wire, tos, bytes);
    struct iovec parts[] = {{&header, uet_ip_header_bytes(wire->own.family)},
                            {(void *)payload, bytes}};
    const struct msghdr message = {.msg_name = (void *)&wire->next_hop,
                                   .msg_namelen = sizeof(wire->next_hop),
                                   .msg_iov = parts,
                                   .msg_iovlen = ARRAY_SIZE(parts)};

    return sendmsg(wire->fd, &message, 0) >= 0 || errno == EAGAIN || errno == ENOBUFS ? 0 : -errno;
}

bool wire_socket_receive(const struct wire_socket *wire, struct wire_packet *packet)
{
    struct sockaddr_ll from = {0};
    const ssize_t length = recvfrom(wire->fd, packet->kept, sizeof(packet->kept), 0,
                                    (struct sockaddr *)&from, &(socklen_t){sizeof(from)});
    const uint32_t header_bytes = uet_ip_header_bytes(wire->own.family);
    const size_t each = address_bytes(wire);
    const uint8_t *addresses = packet->kept + header_bytes - 2 * each;
    union ip_header header;
    bool whole = true;

    packet->payload = NULL;
    packet->payload_bytes = 0;
    if (length < (ssize_t)header_bytes)
        return length >= 0;
    memcpy(&header, packet->kept, header_bytes);
    packet->outgoing = from.sll_pkttype == PACKET_OUTGOING;
    if (is_ipv4(wire)) {
        packet->tos = header.v4.tos;
        packet->ip_bytes = ntohs(header.v4.tot_len);
        whole = header.v4.ihl * sizeof(uint32_t) == header_bytes &&
                !(ntohs(header.v4.frag_off) & (IP_MF | IP_OFFMASK));
    } else {
        packet->tos = (uint8_t)(ntohl(header.v6.ip6_flow) >> IPV6_CLASS_SHIFT);
        packet->ip_bytes = header_bytes + ntohs(header.v6.ip6_plen);
    }
    if (whole && packet->ip_bytes >= header_bytes &&
        (packet->outgoing || from.sll_pkttype == PACKET_HOST) &&
        memcmp(addresses + (packet->outgoing ? 0 : each), wire->own.bytes, each) == 0 &&
        memcmp(addresses + (packet->outgoing ? each : 0), wire->peer.bytes, each) == 0) {
        packet->payload = packet->kept + header_bytes;
        packet->payload_bytes = MIN((size_t)length, packet->ip_bytes) - header_bytes;
    }
    return true;
}

bool wire_socket_overflowed(const struct wire_socket *wire)
{
    struct tpacket_stats counts = {0};

    return getsockopt(wire->fd, SOL_PACKET, PACKET_STATISTICS, &counts,
                      &(socklen_t){sizeof(counts)}) != 0 ||
           counts.tp_drops > 0;
}
