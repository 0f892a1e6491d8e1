#include "perf/probe/socket_address.h"

#include "core/base/debug.h"
#include "perf/probe/step.h"

#include <arpa/inet.h>
#include <net/if.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define DISCARD_PORT 9

#define OWNER struct invitation
CODEC_STRUCT(invitation_codec, CODEC_FIELD(port), CODEC_FIELD_AS(token, codec_u64_as_text));
#undef OWNER

int socket_address_of(struct probe *probe, const struct endpoint *endpoint, uint16_t port,
                      union socket_address *address)
{
    const char *netdev = probe->request->local.netdev;
    struct sockaddr_in v4 = {.sin_family = AF_INET, .sin_port = htons(port)};
    struct sockaddr_in6 v6 = {.sin6_family = AF_INET6, .sin6_port = htons(port)};

    if (!endpoint->address)
        return PROBE_UNSUPPORTED(probe, "%s has no IP address, which TCP and RDMA CM need",
                                 endpoint_label(&probe->arena, endpoint));
    /* The wildcard would open a listener to every network that the host is on. */
    if (inet_pton(AF_INET, endpoint->address, &v4.sin_addr) == 1 && v4.sin_addr.s_addr != 0) {
        address->v4 = v4;
        return 0;
    }
    if (inet_pton(AF_INET6, endpoint->address, &v6.sin6_addr) != 1 ||
        IN6_IS_ADDR_UNSPECIFIED(&v6.sin6_addr))
        return PROBE_FAIL(probe, STAGE_PREPARE, EINVAL, "'%s' is not the IP address of one host",
                          endpoint->address);
    if (IN6_IS_ADDR_LINKLOCAL(&v6.sin6_addr) && netdev)
        v6.sin6_scope_id = if_nametoindex(netdev);
    address->v6 = v6;
    return 0;
}

bool socket_route_has_other_source(struct probe *probe)
{
    const struct probe_request *request = probe->request;
    union socket_address local;
    union socket_address peer;
    union socket_address source = {0};
    socklen_t length = sizeof(source);

    if (!request->local.address || !request->peer.address ||
        socket_address_of(probe, &request->local, 0, &local) < 0 ||
        socket_address_of(probe, &request->peer, DISCARD_PORT, &peer) < 0)
        return false;
    /* Connecting a datagram socket looks the route up, and sends nothing. */
    const int fd = socket(peer.any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    const bool routed = fd >= 0 && connect(fd, &peer.any, sizeof(peer)) == 0 &&
                        getsockname(fd, &source.any, &length) == 0;

    if (fd >= 0)
        close(fd);
    if (!routed)
        return true;
    return source.any.sa_family == AF_INET
               ? source.v4.sin_addr.s_addr != local.v4.sin_addr.s_addr
               : !IN6_ARE_ADDR_EQUAL(&source.v6.sin6_addr, &local.v6.sin6_addr);
}

uint16_t socket_address_port(const struct sockaddr *address)
{
    const union socket_address *either = (const union socket_address *)address;

    return ntohs(address->sa_family == AF_INET ? either->v4.sin_port : either->v6.sin6_port);
}

void socket_keep_to_netdev(int fd, const char *netdev)
{
    struct ifreq link = {0};

    if (!netdev || strlen(netdev) >= sizeof(link.ifr_name))
        return;
    memcpy(link.ifr_name, netdev, strlen(netdev));
    if (ioctl(fd, SIOCGIFFLAGS, &link) == 0 && !(link.ifr_flags & (IFF_LOOPBACK | IFF_NOARP)) &&
        setsockopt(fd, SOL_SOCKET, SO_BINDTODEVICE, netdev, (socklen_t)strlen(netdev)) != 0)
        debug_log("a socket is not bound to %s: %s", netdev, strerror(errno));
}

bool socket_set_class(int fd, int family, const struct setting *tos)
{
    const int class = (int)tos->value;
    const bool v4 = family == AF_INET;

    return !tos->given || setsockopt(fd, v4 ? IPPROTO_IP : IPPROTO_IPV6, v4 ? IP_TOS : IPV6_TCLASS,
                                     &class, sizeof(class)) == 0;
}
