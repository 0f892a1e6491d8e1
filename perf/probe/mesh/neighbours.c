/* Asks over netlink, because /proc shows the table's limits only in the first network namespace. */
#include "perf/probe/mesh/carrier.h"

#include <ifaddrs.h>
#include <linux/neighbour.h>
#include <linux/rtnetlink.h>
#include <netinet/in.h>
#include <netlink/msg.h>
#include <netlink/netlink.h>
#include <string.h>
#include <sys/param.h>

static struct ip_address ip_of(const struct sockaddr *address)
{
    if (address && address->sa_family == AF_INET)
        return ip_from_bytes(IP_V4, &((const struct sockaddr_in *)address)->sin_addr);
    if (address && address->sa_family == AF_INET6)
        return ip_from_bytes(IP_V6, &((const struct sockaddr_in6 *)address)->sin6_addr);
    return (struct ip_address){0};
}

/* 0 where it is not found, so that every peer counts as a neighbour. */
static uint8_t prefix_length_of(const struct ip_address *own)
{
    struct ifaddrs *all = NULL;
    int length = 0;

    if (getifaddrs(&all) != 0)
        return 0;
    for (const struct ifaddrs *each = all; each && !length; each = each->ifa_next) {
        const struct ip_address address = ip_of(each->ifa_addr);
        const struct ip_address mask = ip_of(each->ifa_netmask);

        for (size_t i = 0; ip_equal(&address, own) && i < sizeof(mask.bytes); i++)
            length += __builtin_popcount(mask.bytes[i]);
    }
    freeifaddrs(all);
    return (uint8_t)length;
}

/* Past gc_thresh2 the kernel evicts entries, and at gc_thresh3 it refuses new ones. */
static int take_table(struct nl_msg *message, void *owner)
{
    struct neighbour_room *room = owner;
    struct nlattr *attributes[NDTA_MAX + 1];
    struct ndt_config config = {0};

    if (nlmsg_parse(nlmsg_hdr(message), sizeof(struct ndtmsg), attributes, NDTA_MAX, NULL) < 0 ||
        !attributes[NDTA_CONFIG] || !attributes[NDTA_THRESH2] || !attributes[NDTA_THRESH3])
        return NL_OK;
    nla_memcpy(&config, attributes[NDTA_CONFIG], sizeof(config));
    const uint32_t limit = nla_get_u32(attributes[NDTA_THRESH3]);
    const uint32_t evicts_from = MIN(nla_get_u32(attributes[NDTA_THRESH2]), limit);

    room->free = evicts_from - MIN(config.ndtc_entries, evicts_from);
    room->limit = limit;
    return NL_OK;
}

struct neighbour_room neighbour_room_of(const struct endpoint *local)
{
    struct neighbour_room room = {0};
    struct ip_address own;

    if (!local->address || !ip_parse(local->address, &own))
        return room;
    struct ndtmsg request = {.ndtm_family = own.family == IP_V4 ? AF_INET : AF_INET6};
    struct nl_sock *socket = nl_socket_alloc();

    room.prefix_length = prefix_length_of(&own);
    if (socket && nl_connect(socket, NETLINK_ROUTE) == 0 &&
        nl_socket_modify_cb(socket, NL_CB_VALID, NL_CB_CUSTOM, take_table, &room) == 0 &&
        nl_send_simple(socket, RTM_GETNEIGHTBL, NLM_F_DUMP, &request, sizeof(request)) >= 0)
        nl_recvmsgs_default(socket);
    nl_socket_free(socket);
    return room;
}
