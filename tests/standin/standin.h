/*
 * A stand-in for ibv_ru_pingpong and ibv_ru_rma, whose UET provider is not public. It keeps their
 * options, output, single accept, lack of a time limit and exit codes; its name says which it is.
 * The traffic is RC over the named device, or with `-d tcp` goes over the TCP connection.
 */
#ifndef TESTS_STANDIN_STANDIN_H
#define TESTS_STANDIN_STANDIN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct settings {
    bool rma;
    const char *server; /* NULL on the server */
    const char *port;
    const char *device;
    const char *test;
    long ib_port;
    long gid_index;
    long size_bytes;
    long iterations;
    bool events;
    bool check;
};

struct address {
    uint32_t qpn;
    uint32_t rkey;
    uint64_t buffer;
    uint8_t gid[16];
};

enum transfer {
    TRANSFER_SEND,
    TRANSFER_READ,
    TRANSFER_WRITE,
    TRANSFER_WRITE_IMM
};

/* `outbox` goes to the peer's `inbox`. A read fetches the peer's outbox. */
struct carrier {
    void (*open)(struct address *own);
    void (*connect)(int socket_fd, const struct address *peer);
    void (*transfer)(enum transfer transfer);
    void (*receive)(void); /* the next send, or write with an immediate */
};

extern struct settings settings;
extern uint8_t *outbox, *inbox; /* one allocation, in that order */
extern const struct carrier rc_carrier, tcp_carrier;

/* Prints as the program would, and exits with its code. */
_Noreturn void die(const char *format, ...) __attribute__((format(printf, 1, 2)));
_Noreturn void hang(void);

int meet_peer(void); /* the connected socket */

/* Whether STANDIN_FAULT, a list of WHO:FAULT, has it for "server", "client", "any" or this host. */
bool has_fault(const char *fault);

#endif
