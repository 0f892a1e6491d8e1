#include "perf/probe/program/watch.h"

#include "core/base/clock.h"
#include "core/model/search.h"
#include "core/model/uet_wire.h"

#include <glob.h>
#include <linux/filter.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* IPv6, UDP, the longest PDS header and the start of SES. Of these, only counts are kept. */
#define HEADER_BYTES 104U
#define QUEUE_BYTES (8 << 20)
#define MOST_AT_A_TIME 20000 /* so that a flood cannot keep the worker from its program */
#define MOST_FLOWS 8

/* Passes the start of a packet of protocol 253, UDP port 4793 or ICMP that is for or from us. */
static bool attach_filter(int fd)
{
    static struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, (uint32_t)(SKF_AD_OFF + SKF_AD_PKTTYPE)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, PACKET_OTHERHOST, 15, 0),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, (uint32_t)(SKF_AD_OFF + SKF_AD_PROTOCOL)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, ETH_P_IP, 0, 3),
        BPF_STMT(BPF_LDX | BPF_B | BPF_MSH, 0),
        BPF_STMT(BPF_LD | BPF_B | BPF_ABS, 9),
        BPF_STMT(BPF_JMP | BPF_JA, 3),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, ETH_P_IPV6, 0, 9),
        BPF_STMT(BPF_LDX | BPF_W | BPF_IMM, 40),
        BPF_STMT(BPF_LD | BPF_B | BPF_ABS, 6),
        /* A is the protocol, and X where its header begins. */
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, UET_IP_PROTOCOL, 5, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, IPPROTO_ICMP, 4, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, IPPROTO_ICMPV6, 3, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, IPPROTO_UDP, 0, 3),
        BPF_STMT(BPF_LD | BPF_H | BPF_IND, 2),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, UET_UDP_PORT, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, HEADER_BYTES),
        BPF_STMT(BPF_RET | BPF_K, 0),
    };

    return setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER,
                      &(struct sock_fprog){ARRAY_SIZE(steps), steps},
                      sizeof(struct sock_fprog)) == 0;
}

void packet_watch_begin(struct packet_watch *watch, const char *netdev)
{
    /* Only a socket for all protocols sees what leaves. */
    const struct sockaddr_ll address = {.sll_family = AF_PACKET,
                                        .sll_protocol = htons(ETH_P_ALL),
                                        .sll_ifindex = netdev ? (int)if_nametoindex(netdev) : 0};
    const int fd =
        address.sll_ifindex ? socket(AF_PACKET, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0) : -1;

    if (fd < 0)
        return;
    if (setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &(int){QUEUE_BYTES}, sizeof(int)) < 0)
        setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &(int){QUEUE_BYTES}, sizeof(int));
    if (attach_filter(fd) &&
        setsockopt(fd, SOL_SOCKET, SO_TIMESTAMPNS, &(int){1}, sizeof(int)) == 0 &&
        bind(fd, (const struct sockaddr *)&address, sizeof(address)) == 0)
        *watch = (struct packet_watch){tracker_new(), fd};
    else
        close(fd);
}

static bool take_packet(struct packet_watch *watch)
{
    uint8_t headers[HEADER_BYTES];
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof(struct timespec))];
    } control;
    struct msghdr message = {.msg_iov = &(struct iovec){headers, sizeof(headers)},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof(control)};
    const ssize_t bytes = recvmsg(watch->fd, &message, 0);
    struct timespec time = {0};
    struct uet_packet packet;

    if (bytes < 0)
        return false;
    if (CMSG_FIRSTHDR(&message))
        memcpy(&time, CMSG_DATA(&control.header), sizeof(time));
    tracker_add(watch->tracker,
                frame_find_uet(LINK_NONE, headers, (size_t)bytes, &packet) ? &packet : NULL,
                (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_nsec);
    return true;
}

void packet_watch_tend(struct packet_watch *watch)
{
    for (int taken = 0; watch->tracker && taken < MOST_AT_A_TIME && take_packet(watch);)
        taken++;
}

const struct capture *packet_watch_end(struct packet_watch *watch, struct arena *arena,
                                       const char *netdev)
{
    struct tpacket_stats statistics = {0};

    if (!watch->tracker)
        return NULL;
    struct capture *capture = ARENA_NEW(arena, struct capture);

    packet_watch_tend(watch);
    getsockopt(watch->fd, SOL_PACKET, PACKET_STATISTICS, &statistics,
               &(socklen_t){sizeof(statistics)});
    close(watch->fd);
    *capture = tracker_finish(watch->tracker, arena, &(struct flow_room){MOST_FLOWS, MOST_FLOWS});
    capture->name = netdev;
    capture->missed = statistics.tp_drops;
    watch->tracker = NULL;
    return capture;
}

/* As a process's descriptors name them: the raw sockets that get every frame of the netdev. */
static struct text_list raw_sockets_on(struct arena *arena, unsigned int index)
{
    FILE *file = fopen("/proc/net/packet", "re");
    struct text_list sockets = {0};

    for (char line[256]; file && fgets(line, sizeof(line), file);) {
        /* sk RefCnt Type Proto Iface R Rmem User Inode */
        const struct text_list words = text_split(arena, line, " \n");
        uint64_t bound_to = 0;

        if (words.count >= 9 && text_equal(words.items[2], "3") &&
            text_equal(words.items[3], "0003") && text_to_u64(words.items[4], 10, &bound_to) &&
            bound_to == index)
            text_list_add(arena, &sockets, "socket:[%s]", words.items[8]);
    }
    if (file)
        (void)fclose(file);
    return sockets;
}

static const char *process_name(struct arena *arena, long pid)
{
    FILE *file = fopen(arena_printf(arena, "/proc/%ld/comm", pid), "re");
    char name[32] = "";

    if (file && !fgets(name, sizeof(name), file))
        *name = '\0';
    if (file)
        (void)fclose(file);
    return arena_strdup(arena, text_trim(name));
}

const char *netdev_other_stack(struct arena *arena, const char *netdev)
{
    static const char *const harmless[] = {"lldpd",   "lldpad",  "dhclient", "dhcpcd",
                                           "tcpdump", "dumpcap", "tshark"};
    const unsigned int index = netdev ? if_nametoindex(netdev) : 0;
    const struct text_list sockets = index ? raw_sockets_on(arena, index) : (struct text_list){0};
    struct text_list known = {0};
    const char *found = NULL;
    glob_t descriptors = {0};

    if (sockets.count > 0)
        glob("/proc/[0-9]*/fd/*", GLOB_NOSORT, NULL, &descriptors);
    for (size_t i = 0; i < descriptors.gl_pathc && !found; i++) {
        char target[64] = "";

        if (readlink(descriptors.gl_pathv[i], target, sizeof(target) - 1) < 0 ||
            !text_list_has(&sockets, target))
            continue;
        const long pid = strtol(descriptors.gl_pathv[i] + strlen("/proc/"), NULL, 10);
        const char *name = process_name(arena, pid);

        if (ANY_IN_ARRAY(each, harmless, text_equal(*each, name)))
            text_list_add_unique(arena, &known, arena_strdup(arena, target));
        else
            found = arena_printf(arena, "%s (pid %ld)", name, pid);
    }
    globfree(&descriptors);
    return found || known.count == sockets.count ? found : "a process that this login cannot see";
}
