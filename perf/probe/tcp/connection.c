#include "perf/probe/tcp/connection.h"

#include "core/base/debug.h"
#include "core/base/wire.h"
#include "core/model/address.h"
#include "perf/probe/step.h"

#include <endian.h>
#include <linux/errqueue.h>
#include <netinet/tcp.h>
#include <string.h>

#define CALLERS_MOST 8 /* a newcomer pushes out the oldest, so silent strangers block nobody */

static int closing(int fd, int status)
{
    descriptor_close(&fd);
    return status;
}

/* Accepted sockets inherit these. */
static bool set_options(int fd, int family, const struct setting *tos)
{
    const int on = 1;

    return socket_set_class(fd, family, tos) &&
           setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)) == 0;
}

static int tcp_bound_socket(struct probe *probe, enum stage stage)
{
    const struct endpoint *local = &probe->request->local;
    union socket_address source;
    const int status = socket_address_of(probe, local, 0, &source);

    if (status < 0)
        return status;

    const int fd = socket(source.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd >= 0 && !text_equal(local->host, probe->request->peer.host))
        socket_keep_to_netdev(fd, local->netdev);
    if (fd < 0 || !set_options(fd, source.any.sa_family, &probe->request->spec.path.tos) ||
        bind(fd, &source.any, sizeof(source)) != 0)
        return closing(fd, probe_fail_call(probe, stage, errno, "cannot bind a TCP socket to %s",
                                           local->address));
    return fd;
}

int tcp_traced_socket(struct probe *probe)
{
    const int on = 1;
    const int fd = tcp_bound_socket(probe, STAGE_CONNECT);

    if (fd >= 0 && setsockopt(fd, IPPROTO_IPV6, IPV6_RECVERR, &on, sizeof(on)) != 0)
        setsockopt(fd, IPPROTO_IP, IP_RECVERR, &on, sizeof(on));
    return fd;
}

const char *tcp_rejecter(struct arena *arena, int fd)
{
    struct icmp_report {
        struct sock_extended_err error;
        union socket_address sender;
    } report = {0};
    union {
        struct cmsghdr header;
        char room[CMSG_SPACE(sizeof(struct icmp_report))];
    } control = {0};
    struct msghdr message = {.msg_control = &control, .msg_controllen = sizeof(control)};

    if (recvmsg(fd, &message, MSG_ERRQUEUE) < 0 || !CMSG_FIRSTHDR(&message))
        return NULL;
    memcpy(&report, control.room + CMSG_LEN(0), sizeof(report));
    if (report.error.ee_origin != SO_EE_ORIGIN_ICMP && report.error.ee_origin != SO_EE_ORIGIN_ICMP6)
        return NULL;

    const struct ip_address sender = report.sender.any.sa_family == AF_INET
                                         ? ip_from_bytes(IP_V4, &report.sender.v4.sin_addr)
                                         : ip_from_bytes(IP_V6, &report.sender.v6.sin6_addr);
    return ip_text(arena, &sender);
}

int tcp_listen(struct probe *probe, struct invitation *address)
{
    union socket_address bound = {0};
    socklen_t length = sizeof(bound);
    const int status = probe_random(probe, &address->token, sizeof(address->token));
    const int fd = status < 0 ? status : tcp_bound_socket(probe, STAGE_PREPARE);

    if (fd < 0)
        return fd;
    if (listen(fd, SOMAXCONN) != 0 || getsockname(fd, &bound.any, &length) != 0)
        return closing(fd, probe_fail_call(probe, STAGE_PREPARE, errno, "cannot listen on %s",
                                           probe->request->local.address));
    address->port = socket_address_port(&bound.any);
    return fd;
}

int tcp_dial(struct probe *probe, const struct invitation *peer)
{
    const uint64_t token = htobe64(peer->token);
    union socket_address destination;

    if (peer->port == 0)
        return PROBE_FAIL(probe, STAGE_CONNECT, EPROTO, "the peer's address has no TCP port");

    const int status = socket_address_of(probe, &probe->request->peer, peer->port, &destination);
    const int fd = status < 0 ? status : tcp_bound_socket(probe, STAGE_CONNECT);
    if (fd < 0)
        return fd;
    if (connect(fd, &destination.any, sizeof(destination)) == 0 || errno == EINPROGRESS) {
        struct pollfd connected = {.fd = fd, .events = POLLOUT};
        const int ready =
            probe_sleep(probe, STAGE_CONNECT, &connected, 1, probe_deadline_ns(probe));

        if (ready < 0)
            return closing(fd, ready);
        if (ready == 0)
            errno = ETIMEDOUT;
        else if (send(fd, &token, sizeof(token), MSG_NOSIGNAL) == sizeof(token))
            return fd; /* otherwise errno says why the connection failed */
    }
    return closing(fd, probe_fail_call(probe, STAGE_CONNECT, errno,
                                       "cannot connect to %s on TCP port %u",
                                       probe->request->peer.address, peer->port));
}

int tcp_hear_token(struct tcp_half *caller, uint64_t token)
{
    while (caller->moved_bytes < sizeof(token)) {
        const ssize_t bytes = recv(caller->fd, (char *)&caller->token + caller->moved_bytes,
                                   sizeof(token) - caller->moved_bytes, 0);

        if (bytes <= 0)
            return bytes < 0 && errno == EAGAIN ? 0 : -1;
        caller->moved_bytes += (uint32_t)bytes;
    }
    return caller->token == token ? 1 : -1;
}

static int screen_callers(struct probe *probe, int listener, uint64_t token,
                          struct tcp_half *callers)
{
    const uint64_t deadline_ns = probe_deadline_ns(probe);

    for (size_t arrivals = 0; clock_now_ns() < deadline_ns;) {
        struct pollfd fds[CALLERS_MOST + 1] = {[CALLERS_MOST] = {.fd = listener, .events = POLLIN}};

        for (size_t i = 0; i < CALLERS_MOST; i++)
            fds[i] = (struct pollfd){.fd = callers[i].fd, .events = POLLIN};

        const int ready = probe_sleep(probe, STAGE_CONNECT, fds, ARRAY_SIZE(fds), deadline_ns);
        if (ready < 0)
            return ready;
        for (size_t i = 0; i < CALLERS_MOST; i++) {
            const int heard = fds[i].revents ? tcp_hear_token(&callers[i], token) : 0;

            if (heard < 0)
                descriptor_close(&callers[i].fd);
            if (heard > 0) {
                callers[i].fd = -1;
                return fds[i].fd;
            }
        }
        if (fds[CALLERS_MOST].revents) {
            struct tcp_half *newcomer = &callers[arrivals++ % CALLERS_MOST];

            descriptor_close(&newcomer->fd);
            *newcomer = (struct tcp_half){
                .fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC)};
        }
    }
    return PROBE_FAIL_SECONDARY(
        probe, STAGE_CONNECT, ETIMEDOUT, "no TCP connection came from %s within %g s",
        probe->request->peer.address, probe->request->spec.timeout_ms / 1e3);
}

int tcp_admit(struct probe *probe, int listener, const struct invitation *address)
{
    struct tcp_half callers[CALLERS_MOST];

    FOR_EACH_IN_ARRAY (caller, callers)
        *caller = (struct tcp_half){.fd = -1};

    const int fd = screen_callers(probe, listener, htobe64(address->token), callers);
    FOR_EACH_IN_ARRAY (caller, callers)
        descriptor_close(&caller->fd);
    return fd;
}
