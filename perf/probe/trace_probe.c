/*
 * Sends one volley of a path trace. It needs no privilege: the kernel hands a UDP socket the ICMP
 * errors that its own packets drew. The peer takes no part, and traces its own way meanwhile.
 */
#include "core/base/wire.h"
#include "core/model/address.h"
#include "core/model/search.h"
#include "core/model/volley.h"
#include "perf/probe/socket_address.h"
#include "perf/probe/step.h"

#include <linux/errqueue.h>
#include <linux/in6.h>
#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>
#include <string.h>

/* Older kernel headers, such as 5.10's, hide these from a program that uses glibc's too. */
#ifndef IPV6_FLOWLABEL_MGR
#define IPV6_FLOWLABEL_MGR 32
#define IPV6_FLOWINFO_SEND 33
#endif

#define BETWEEN_TRAINS_MS 2
/* A router's CPU answers, not its ASIC. One that quotes no payload is known only by when it does.
 */
#define BETWEEN_TTLS_MS 40
#define LAST_WAIT_MS 150

/* Shorter than a transport header, so that no adapter could take it for a packet of RoCE. */
struct payload {
    uint32_t token;
    uint16_t train;
    uint16_t packet;
};

struct sender {
    const struct train *latest; /* all of its trains have the same ports and label */
    int fd;                     /* or -1, where the port is taken */
    union socket_address peer;
};

struct tracer {
    struct probe *probe;
    struct volley volley;
    const struct train_list *trains;
    struct echo_list echoes;
    struct LIST_OF(struct sender) senders;
    union socket_address local;
    uint32_t token;
};

static const struct ip_options {
    int level;
    int ttl;
    int tos;
    int errors;
    uint8_t origin;
    uint8_t time_exceeded;
} ipv4_options = {IPPROTO_IP, IP_TTL, IP_TOS, IP_RECVERR, SO_EE_ORIGIN_ICMP, ICMP_TIME_EXCEEDED},
  ipv6_options = {IPPROTO_IPV6, IPV6_UNICAST_HOPS,  IPV6_TCLASS,
                  IPV6_RECVERR, SO_EE_ORIGIN_ICMP6, ICMP6_TIME_EXCEEDED};

static const struct ip_options *options_of(const struct tracer *tracer)
{
    return tracer->local.any.sa_family == AF_INET ? &ipv4_options : &ipv6_options;
}

static bool set_option(const struct tracer *tracer, int fd, int name, int value)
{
    return setsockopt(fd, options_of(tracer)->level, name, &value, sizeof(value)) == 0;
}

/* Switches hash the label too, and Linux would make one up. */
static bool set_flow_label(const struct tracer *tracer, struct sender *sender, uint32_t label)
{
    const struct in6_flowlabel_req lease = {.flr_dst = sender->peer.v6.sin6_addr,
                                            .flr_label = htonl(label),
                                            .flr_action = IPV6_FL_A_GET,
                                            .flr_share = IPV6_FL_S_ANY,
                                            .flr_flags = IPV6_FL_F_CREATE};

    sender->peer.v6.sin6_flowinfo = htonl(label);
    /* Only kernels before 5.3 insist on the lease, and then sending says so. */
    if (label)
        setsockopt(sender->fd, IPPROTO_IPV6, IPV6_FLOWLABEL_MGR, &lease, sizeof(lease));
    return set_option(tracer, sender->fd, IPV6_AUTOFLOWLABEL, 0) &&
           set_option(tracer, sender->fd, IPV6_FLOWINFO_SEND, 1);
}

static int open_sender(struct tracer *tracer, struct sender *sender, const struct train *train)
{
    struct probe *probe = tracer->probe;
    const struct endpoint *end = &probe->request->local;
    const struct ip_options *options = options_of(tracer);
    union socket_address local;

    *sender = (struct sender){.latest = train, .fd = -1};
    const int status = socket_address_of(probe, end, train->source_port, &local)
                           ?: socket_address_of(probe, &probe->request->peer,
                                                train->destination_port, &sender->peer);
    if (status < 0)
        return status;
    sender->fd = socket(local.any.sa_family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    /* RoCE leaves by its netdev, whatever the routes prefer. Before Linux 5.7 only root may ask. */
    if (sender->fd >= 0 && end->netdev)
        setsockopt(sender->fd, SOL_SOCKET, SO_BINDTODEVICE, end->netdev,
                   (socklen_t)strlen(end->netdev));
    if (sender->fd >= 0 && bind(sender->fd, &local.any, sizeof(local)) == 0 &&
        set_option(tracer, sender->fd, options->errors, 1) &&
        set_option(tracer, sender->fd, options->tos, tracer->volley.tos) &&
        (options == &ipv4_options || set_flow_label(tracer, sender, train->flow_label)))
        return 0;
    const int code = errno;

    descriptor_close(&sender->fd);
    if (code == EADDRINUSE)
        return 0;
    return probe_fail_call(probe, STAGE_RUN, code, "cannot make a UDP socket on %s", end->address);
}

static void note_error(struct tracer *tracer, const struct sender *sender,
                       const struct sock_extended_err *error, const struct payload *quoted)
{
    if (error->ee_origin != options_of(tracer)->origin ||
        (quoted && (quoted->token != tracer->token || quoted->train >= tracer->trains->count ||
                    quoted->packet >= TRAIN_MOST_PACKETS)))
        return;
    const union socket_address *from = (const union socket_address *)(error + 1);
    const struct ip_address address = from->any.sa_family == AF_INET
                                          ? ip_from_bytes(IP_V4, &from->v4.sin_addr)
                                          : ip_from_bytes(IP_V6, &from->v6.sin6_addr);
    const char *text = ip_text(&tracer->probe->arena, &address);
    struct echo *echo =
        &tracer->echoes.items[quoted ? quoted->train : sender->latest - tracer->trains->items];

    echo->varies |= echo->address && !text_equal(echo->address, text);
    echo->address = text;
    echo->unreachable |= error->ee_type != options_of(tracer)->time_exceeded;
    if (quoted)
        echo->answered |= (uint8_t)(1U << quoted->packet);
}

static void read_errors(struct tracer *tracer, const struct sender *sender)
{
    for (size_t i = 0; sender->fd >= 0 && i < VOLLEY_MOST_TRAINS; i++) {
        _Alignas(struct cmsghdr) char
            control[CMSG_SPACE(sizeof(struct sock_extended_err) + sizeof(union socket_address))];
        struct payload quoted;
        struct msghdr message = {.msg_iov = &(struct iovec){&quoted, sizeof(quoted)},
                                 .msg_iovlen = 1,
                                 .msg_control = control,
                                 .msg_controllen = sizeof(control)};
        const ssize_t length = recvmsg(sender->fd, &message, MSG_ERRQUEUE);
        const struct cmsghdr *header = CMSG_FIRSTHDR(&message);

        if (length < 0)
            return;
        if (header && header->cmsg_type == options_of(tracer)->errors)
            note_error(tracer, sender, (const struct sock_extended_err *)CMSG_DATA(header),
                       length == sizeof(quoted) ? &quoted : NULL);
    }
}

/* An ICMP error for an earlier packet fails the next call, once, and that packet is not sent. */
static int send_packet(struct tracer *tracer, const struct sender *sender, struct payload payload)
{
    for (int tries = 0; tries <= TRAIN_MOST_PACKETS; tries++) {
        if (sendto(sender->fd, &payload, sizeof(payload), 0, &sender->peer.any,
                   sizeof(sender->peer)) >= 0)
            return 0;
    }
    return probe_fail_call(tracer->probe, STAGE_RUN, errno, "cannot send UDP to %s",
                           tracer->probe->request->peer.address);
}

static int send_train(struct tracer *tracer, const struct train *train)
{
    const uint16_t index = (uint16_t)(train - tracer->trains->items);
    struct sender *sender =
        FIRST_OF(each, &tracer->senders, each->latest->source_port == train->source_port);
    int status = 0;

    if (!sender) {
        sender = LIST_ADD(&tracer->probe->arena, &tracer->senders);
        status = open_sender(tracer, sender, train);
    }
    tracer->echoes.items[index].unsent = sender->fd < 0;
    if (sender->fd < 0)
        return status;
    read_errors(tracer, sender);
    sender->latest = train;
    if (!set_option(tracer, sender->fd, options_of(tracer)->ttl, train->ttl))
        return probe_fail_call(tracer->probe, STAGE_RUN, errno, "cannot set a TTL");
    for (uint16_t packet = 0; packet < train->packets && status == 0; packet++)
        status = send_packet(tracer, sender, (struct payload){tracer->token, index, packet});
    return status;
}

static int rest(struct probe *probe, uint32_t ms)
{
    return probe_sleep(probe, STAGE_RUN, NULL, 0, clock_now_ns() + ms * NS_PER_MS);
}

static int prepare(struct probe *probe, json_t **address)
{
    struct tracer *tracer = ARENA_NEW(&probe->arena, struct tracer);
    struct error error;

    probe->state = tracer;
    tracer->probe = probe;
    if (codec_decode(&volley_codec, probe->arguments, &tracer->volley, &probe->arena, &error) < 0)
        return PROBE_FAIL(probe, STAGE_PREPARE, EINVAL, "the volley is malformed: %s", error.text);
    tracer->trains =
        &tracer->volley.ways[probe->request->role == ROLE_RESPONDER ? WAY_BACK : WAY_OUT];
    if (tracer->trains->count > VOLLEY_MOST_TRAINS ||
        tracer->volley.rest_ms > VOLLEY_LONGEST_REST_MS ||
        ANY_OF(train, tracer->trains, !train->ttl || train->packets > TRAIN_MOST_PACKETS))
        return PROBE_FAIL(probe, STAGE_PREPARE, EINVAL, "the volley is out of range");
    tracer->echoes.count = tracer->trains->count;
    tracer->echoes.items = ARENA_ARRAY(&probe->arena, struct echo, tracer->trains->count);
    *address = json_object();
    return socket_address_of(probe, &probe->request->local, 0, &tracer->local)
               ?: probe_random(probe, &tracer->token, sizeof(tracer->token));
}

static int run(struct probe *probe)
{
    struct tracer *tracer = probe->state;
    const struct train_list *trains = tracer->trains;
    int status = rest(probe, tracer->volley.rest_ms);

    for (size_t i = 0; i < trains->count && status == 0; i++) {
        const struct train *train = &trains->items[i];
        const uint32_t pause_ms = i + 1 == trains->count       ? LAST_WAIT_MS
                                  : train[1].ttl != train->ttl ? BETWEEN_TTLS_MS
                                                               : BETWEEN_TRAINS_MS;

        status = send_train(tracer, train) ?: rest(probe, pause_ms);
    }
    return status;
}

static void finish(struct probe *probe)
{
    struct tracer *tracer = probe->state;

    FOR_EACH (sender, &tracer->senders) {
        read_errors(tracer, sender);
        descriptor_close(&sender->fd);
    }
    probe->details = codec_encode(&echo_list_codec, &tracer->echoes);
}

static int connect_to_nothing(struct probe *probe, const json_t *peer_address)
{
    (void)probe;
    (void)peer_address;
    return 0;
}

static int serve_nothing(struct probe *probe)
{
    (void)probe;
    return 0;
}

const struct probe_ops trace_probe = {TRACE_PROBE, prepare,       connect_to_nothing,
                                      run,         serve_nothing, finish};
