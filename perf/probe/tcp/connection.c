#include "perf/probe/tcp/connection.h"

#include "perf/probe/socket_address.h"
#include "perf/probe/step.h"

#include <endian.h>
#include <netinet/tcp.h>
#include <unistd.h>

#define CALLERS_MOST 8 /* a newcomer pushes out the oldest, so silent strangers block nobody */

#define OWNER struct tcp_address
CODEC_STRUCT(tcp_address_codec, CODEC_FIELD(port), CODEC_FIELD_AS(token, codec_u64_as_text));
#undef OWNER

struct caller {
    int fd;
    uint64_t token;
    size_t heard_bytes;
};

static int close_and_fail(struct probe *probe, int fd, enum stage stage, const char *what,
                          const char *address)
{
    const int code = errno;

    if (fd >= 0)
        close(fd);
    return probe_fail_call(probe, stage, code, "%s %s", what, address);
}

/* Accepted sockets inherit these. */
static bool set_options(int fd, int family, const struct setting *tos)
{
    const int on = 1;
    const int class = (int)tos->value;
    const bool v4 = family == AF_INET;

    if (tos->given && setsockopt(fd, v4 ? IPPROTO_IP : IPPROTO_IPV6, v4 ? IP_TOS : IPV6_TCLASS,
                                 &class, sizeof(class)) != 0)
        return false;
    return setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)) == 0;
}

int tcp_bound_socket(struct probe *probe, enum stage stage)
{
    const struct endpoint *local = &probe->request->local;
    union socket_address source;
    const int status = socket_address_of(probe, local, 0, &source);

    if (status < 0)
        return status;

    const int fd = socket(source.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || !set_options(fd, source.any.sa_family, &probe->request->spec.path.tos) ||
        bind(fd, &source.any, sizeof(source)) != 0)
        return close_and_fail(probe, fd, stage, "cannot bind a TCP socket to", local->address);
    return fd;
}

int tcp_listen(struct probe *probe, struct tcp_address *address)
{
    union socket_address bound = {0};
    socklen_t length = sizeof(bound);
    const int status = probe_random(probe, &address->token, sizeof(address->token));
    const int fd = status < 0 ? status : tcp_bound_socket(probe, STAGE_PREPARE);

    if (fd < 0)
        return fd;
    if (listen(fd, SOMAXCONN) != 0 || getsockname(fd, &bound.any, &length) != 0)
        return close_and_fail(probe, fd, STAGE_PREPARE, "cannot listen on",
                              probe->request->local.address);
    address->port = socket_address_port(&bound.any);
    return fd;
}

static int connect_and_greet(struct probe *probe, int fd, const union socket_address *destination,
                             const struct tcp_address *peer)
{
    const uint64_t token = htobe64(peer->token);
    struct pollfd connected = {.fd = fd, .events = POLLOUT};

    if (connect(fd, &destination->any, sizeof(*destination)) == 0 || errno == EINPROGRESS) {
        const int ready =
            probe_sleep(probe, STAGE_CONNECT, &connected, 1, probe_deadline_ns(probe));

        if (ready < 0)
            return ready;
        if (ready == 0)
            errno = ETIMEDOUT;
        else if (send(fd, &token, sizeof(token), MSG_NOSIGNAL) == sizeof(token))
            return 0; /* otherwise errno says why the connection failed */
    }
    return probe_fail_call(probe, STAGE_CONNECT, errno, "cannot connect to %s on TCP port %u",
                           probe->request->peer.address, peer->port);
}

int tcp_dial(struct probe *probe, const struct tcp_address *peer)
{
    union socket_address destination;

    if (peer->port == 0)
        return PROBE_FAIL(probe, STAGE_CONNECT, EPROTO, "the peer's address has no TCP port");

    int status = socket_address_of(probe, &probe->request->peer, peer->port, &destination);
    const int fd = status < 0 ? status : tcp_bound_socket(probe, STAGE_CONNECT);
    if (fd < 0)
        return fd;
    status = connect_and_greet(probe, fd, &destination, peer);
    if (status < 0)
        close(fd);
    return status < 0 ? status : fd;
}

static void drop(struct caller *caller)
{
    if (caller->fd >= 0)
        close(caller->fd);
    *caller = (struct caller){.fd = -1};
}

static bool gives_token(struct caller *caller, uint64_t token)
{
    const ssize_t bytes = recv(caller->fd, (char *)&caller->token + caller->heard_bytes,
                               sizeof(token) - caller->heard_bytes, 0);

    if (bytes < 0 && errno == EAGAIN)
        return false;
    if (bytes > 0) {
        caller->heard_bytes += (size_t)bytes;
        if (caller->heard_bytes < sizeof(token))
            return false;
        if (be64toh(caller->token) == token)
            return true;
    }
    drop(caller);
    return false;
}

static int fail_unheard(struct probe *probe)
{
    probe_set_error(probe, STAGE_CONNECT, ETIMEDOUT, "no TCP connection came from %s within %g s",
                    probe->request->peer.address, probe->request->spec.timeout_ms / 1e3);
    probe->error.secondary = true;
    return -ETIMEDOUT;
}

static int screen_callers(struct probe *probe, int listener, uint64_t token, struct caller *callers)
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
            if (fds[i].revents && gives_token(&callers[i], token)) {
                callers[i].fd = -1;
                return fds[i].fd;
            }
        }
        if (fds[CALLERS_MOST].revents) {
            struct caller *newcomer = &callers[arrivals++ % CALLERS_MOST];

            drop(newcomer);
            newcomer->fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        }
    }
    return fail_unheard(probe);
}

int tcp_admit(struct probe *probe, int listener, const struct tcp_address *address)
{
    struct caller callers[CALLERS_MOST];

    FOR_EACH_IN_ARRAY (caller, callers)
        *caller = (struct caller){.fd = -1};

    const int fd = screen_callers(probe, listener, address->token, callers);
    FOR_EACH_IN_ARRAY (caller, callers)
        drop(caller);
    return fd;
}
