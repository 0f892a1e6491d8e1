/* The meeting by TCP, and traffic over that connection for hosts with no RDMA device. */
#include "tests/standin/standin.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LATE_US 500000

static int connection = -1;

static int dial(void)
{
    struct addrinfo *found = NULL;

    if (getaddrinfo(settings.server, settings.port, &(struct addrinfo){.ai_socktype = SOCK_STREAM},
                    &found) == 0) {
        const int fd = socket(found->ai_family, SOCK_STREAM, 0);
        const int status = connect(fd, found->ai_addr, found->ai_addrlen);

        freeaddrinfo(found);
        if (status == 0)
            return fd;
    }
    die("Couldn't connect to %s:%s", settings.server, settings.port);
}

/* On "::" as the real ones, except that `-d tcp` stays on loopback. */
static int accept_one(bool loopback)
{
    const uint16_t port = htons((uint16_t)strtol(settings.port, NULL, 10));
    const struct sockaddr_in6 any = {.sin6_family = AF_INET6, .sin6_port = port};
    const struct sockaddr_in local = {AF_INET, port, {htonl(INADDR_LOOPBACK)}, {0}};
    const int listener = socket(loopback ? AF_INET : AF_INET6, SOCK_STREAM, 0);

    if (has_fault("never-listens"))
        hang();
    if (has_fault("listens-late"))
        usleep(LATE_US);
    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (bind(listener, loopback ? (const struct sockaddr *)&local : (const struct sockaddr *)&any,
             loopback ? sizeof(local) : sizeof(any)) < 0 ||
        listen(listener, 1) < 0)
        die("Couldn't listen to port %s", settings.port);

    const int fd = accept(listener, NULL, NULL);
    close(listener);
    if (fd < 0)
        die("accept() failed");
    return fd;
}

int meet_peer(void)
{
    return settings.server ? dial() : accept_one(strcmp(settings.device, "tcp") == 0);
}

static void open_nothing(struct address *own)
{
    own->qpn = 0xf00a;
}

static void keep_connection(int socket_fd, const struct address *peer)
{
    (void)peer;
    connection = socket_fd;
    setsockopt(connection, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
}

/* A queue pair is not told that its peer has died, so neither of these fails. */
static void transfer(enum transfer transfer)
{
    if (transfer != TRANSFER_READ && transfer != TRANSFER_WRITE &&
        send(connection, outbox, (size_t)settings.size_bytes, MSG_NOSIGNAL) != settings.size_bytes)
        hang();
}

static void receive(void)
{
    if (recv(connection, inbox, (size_t)settings.size_bytes, MSG_WAITALL) != settings.size_bytes)
        hang();
}

const struct carrier tcp_carrier = {open_nothing, keep_connection, transfer, receive};
