#include "core/base/clock.h"
#include "tests/standin/standin.h"

#include <arpa/inet.h>
#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#define PAGE_BYTES 4096
#define CHATTER_BYTES (3L << 20)
#define CHATTER_LINE_BYTES 100
#define FILL 0x7b

struct settings settings = {.port = "18515", .test = "rma_ex64", .ib_port = 1, .size_bytes = 4096};
uint8_t *outbox, *inbox;

void die(const char *format, ...)
{
    FILE *stream = settings.rma ? stdout : stderr;
    va_list arguments;

    if (settings.rma)
        printf("[error] %s:%-4d: ", __FILE__, __LINE__);
    va_start(arguments, format);
    vfprintf(stream, format, arguments);
    va_end(arguments);
    fputc('\n', stream);
    if (settings.rma)
        printf("Completed %ld iterations\n", settings.iterations);
    exit(settings.rma ? 255 : 1);
}

void hang(void)
{
    signal(SIGTERM, SIG_IGN);
    for (;;)
        pause();
}

bool has_fault(const char *fault)
{
    const char *faults = getenv("STANDIN_FAULT");
    char host[HOST_NAME_MAX + 1] = "";
    const char *const who[] = {"any", settings.server ? "client" : "server", host};
    char wanted[2 * HOST_NAME_MAX];

    gethostname(host, sizeof(host) - 1);
    for (size_t i = 0; faults && i < sizeof(who) / sizeof(*who); i++) {
        snprintf(wanted, sizeof(wanted), "%s:%s", who[i], fault);
        if (strstr(faults, wanted))
            return true;
    }
    return false;
}

static _Noreturn void usage(void)
{
    printf("Usage:\n  %s            start a server\n  %s <host>     connect to it\n",
           program_invocation_name, program_invocation_name);
    exit(settings.rma ? 255 : 1);
}

static void parse(int argc, char *argv[])
{
    static const struct option names[] = {{"port", 1, NULL, 'p'},
                                          {"ib-dev", 1, NULL, 'd'},
                                          {"ib-port", 1, NULL, 'i'},
                                          {"size", 1, NULL, 's'},
                                          {"mtu", 1, NULL, 'm'},
                                          {"rx-depth", 1, NULL, 'r'},
                                          {"iters", 1, NULL, 'n'},
                                          {"events", 0, NULL, 'e'},
                                          {"gid-idx", 1, NULL, 'g'},
                                          {"chk", 0, NULL, 'c'},
                                          {"sge", 1, NULL, 'S'},
                                          {"auto-qpn", 0, NULL, 'Q'},
                                          {0}};
    long *const numbers[CHAR_MAX] = {['i'] = &settings.ib_port,
                                     ['g'] = &settings.gid_index,
                                     ['s'] = &settings.size_bytes,
                                     ['n'] = &settings.iterations};
    const char **const texts[CHAR_MAX] = {
        ['p'] = &settings.port, ['d'] = &settings.device, ['t'] = &settings.test};

    settings.rma = strstr(program_invocation_short_name, "rma") != NULL;
    settings.iterations = settings.rma ? 100 : 1000;
    settings.gid_index = settings.rma ? 1 : -1;
    const char *letters = settings.rma ? "p:d:i:s:m:r:n:eg:cQS:t:" : "p:d:i:s:m:r:n:eg:cQS:N";
    for (int letter; (letter = getopt_long(argc, argv, letters, names, NULL)) != -1;) {
        if (letter == '?')
            usage();
        if (numbers[letter])
            *numbers[letter] = strtol(optarg, NULL, 0);
        if (texts[letter])
            *texts[letter] = optarg;
        settings.events |= letter == 'e';
        settings.check |= letter == 'c';
    }
    if (optind < argc - 1)
        usage();
    settings.server = argv[optind];
}

static void print_title(void)
{
    static const char *const titles[][2] = {{"rma", "RMA Read/Write Test (32b imm)"},
                                            {"rma_ex", "RMA Extended Read/Write Test (32b imm)"},
                                            {"rma_ex64", "RMA Extended Read/Write Test (64b imm)"}};

    for (size_t i = 0; i < sizeof(titles) / sizeof(*titles); i++) {
        if (strcmp(settings.test, titles[i][0]) == 0) {
            printf("\n%s\n%.*s\n", titles[i][1], (int)strlen(titles[i][1]),
                   "========================================");
            return;
        }
    }
    die("Invalid test: %s", settings.test);
}

static void print_address(const char *side, const struct address *address)
{
    char gid[INET6_ADDRSTRLEN];

    inet_ntop(AF_INET6, address->gid, gid, sizeof(gid));
    if (settings.rma)
        printf("%s address: QPN 0x%06x, GID %s\n", side, address->qpn, gid);
    else
        printf("  %s address:%*sLID 0x0000, QPN 0x%06x, PSN 0x000000, GID %s\n", side,
               7 - (int)strlen(side), "", address->qpn, gid);
}

/* The server is ready for traffic before it answers. */
static void swap_addresses(const struct carrier *carrier, const struct address *own)
{
    const int fd = meet_peer();
    struct address peer;

    if (settings.server && write(fd, own, sizeof(*own)) != sizeof(*own))
        die("Couldn't send local address");
    if (recv(fd, &peer, sizeof(peer), MSG_WAITALL) != sizeof(peer))
        die("Couldn't read remote address");
    carrier->connect(fd, &peer);
    if (!settings.server && write(fd, own, sizeof(*own)) != sizeof(*own))
        die("Couldn't send/recv local address");
    print_address("remote", &peer);
}

/* As the UET library does at its debug level: coloured, on stdout, and flushed. */
static void chatter(long iteration)
{
    for (long line = 0; line <= CHATTER_BYTES / CHATTER_LINE_BYTES / settings.iterations; line++)
        printf("\033[0;36m[uet_pds.c:1412] DEBUG: [PDS] \033[0mPDC 1 PSN %-8ld tx type RUD_REQ "
               "next_hdr REQ_STD len 64\n",
               iteration);
    printf("\033[0;33m[uet_pds.c:2210] WARN: [PDS] \033[0m%s\n",
           iteration == 1 ? "PDC 1 PSN 1 retransmit" : "dest MAC mismatch");
    fflush(stdout);
}

static void stumble(void)
{
    if (has_fault("dies"))
        raise(SIGKILL);
    if (has_fault("hangs"))
        hang();
    if (has_fault("rejects-size")) { /* and does not flush */
        printf("[uet_pkt_chk.c:160] WARN: [PDS] IPv4 total length too small\n");
        hang();
    }
    if (!has_fault("times-out"))
        return;
    printf("\033[0;31m[uet_pds.c:988] ERROR: [PDS] \033[0mPDC 1 PSN 7 retry exceeded\n");
    die(settings.rma ? "Failed completion status %s (12) for wr_id 0x2"
                     : "Failed status %s (12) for wr_id 2",
        "transport retry counter exceeded");
}

static void exchange_once(const struct carrier *carrier)
{
    if (!settings.server)
        carrier->receive();
    if (settings.server && settings.rma)
        carrier->transfer(TRANSFER_READ);
    if (settings.server && settings.rma && strcmp(settings.test, "rma") != 0)
        carrier->transfer(TRANSFER_WRITE);
    carrier->transfer(settings.rma ? TRANSFER_WRITE_IMM : TRANSFER_SEND);
    if (settings.server)
        carrier->receive();
}

/* The ping-pong's server looks at one byte a page, and exits 0 whatever it finds. */
static void check_data(void)
{
    for (long at = 0; at < settings.size_bytes; at += settings.rma ? 1 : PAGE_BYTES) {
        if (inbox[at] != FILL && settings.rma)
            die("Invalid buffer data 0x%02x", inbox[at]);
        if (inbox[at] != FILL && !settings.server)
            printf("invalid data in page %ld\n", at / PAGE_BYTES);
    }
}

static void print_result(double elapsed_us)
{
    const long long bytes = 2LL * settings.size_bytes * settings.iterations;

    if (settings.rma) {
        printf("Completed %ld iterations\n", settings.iterations);
        return;
    }
    printf("%lld bytes in %.2f seconds = %.2f Mbit/sec\n", bytes, elapsed_us / 1e6,
           (double)bytes * 8 / elapsed_us);
    printf("%ld iters in %.2f seconds = %.2f usec/iter\n", settings.iterations, elapsed_us / 1e6,
           elapsed_us / (double)settings.iterations);
}

/* What the real library needs, so that a test can tell whether --sudo and --env arrived. */
static void start_library(void)
{
    const char *layer = getenv("UET_PDS");

    if (layer && strcmp(layer, "pds") != 0 && strcmp(layer, "sng") != 0) {
        printf("UET API: uet_api.c:310: invalid UET_PDS environment variable\n");
        die("Couldn't get context for %s", settings.device);
    }
    if (strcmp(settings.device, "tcp") != 0 && geteuid() != 0) {
        printf("UET_API: socket(): uet_nic.c:88, ret = 1 (Operation not permitted)\n");
        die("Couldn't get context for %s", settings.device);
    }
    printf("UET API: delivery layer %s\n", layer ? layer : "sng");
}

int main(int argc, char *argv[])
{
    struct address own = {0};

    prctl(PR_SET_PDEATHSIG, 0); /* as the kernel does for a program that was given CAP_NET_RAW */
    parse(argc, argv);
    if (settings.rma)
        print_title();
    if (!settings.device)
        die("No IB devices found");
    if (settings.gid_index < 0)
        die("invalid gid index %ld", settings.gid_index);
    start_library();
    outbox = calloc(2, (size_t)settings.size_bytes);
    if (!outbox)
        die("Couldn't allocate work buf.");
    inbox = outbox + settings.size_bytes;
    memset(outbox, has_fault("corrupts") ? ~FILL : FILL, (size_t)settings.size_bytes);

    /* With STANDIN_TCP a device of any name is TCP, for hosts whose device is only a tree of files.
     */
    const bool by_tcp = strcmp(settings.device, "tcp") == 0 || getenv("STANDIN_TCP");
    const struct carrier *carrier = by_tcp ? &tcp_carrier : &rc_carrier;
    const bool chatty = has_fault("chatters");
    carrier->open(&own);
    print_address("local", &own);
    swap_addresses(carrier, &own);

    const uint64_t started_ns = clock_now_ns();
    for (long iteration = 0; iteration < settings.iterations; iteration++) {
        if (iteration == settings.iterations / 2)
            stumble();
        if (chatty)
            chatter(iteration);
        exchange_once(carrier);
    }
    const double elapsed_us = (double)(clock_now_ns() - started_ns) / 1e3;
    if (settings.rma && settings.check)
        check_data();
    print_result(elapsed_us);
    if (!settings.rma && settings.check)
        check_data();
    if (has_fault("fails-to-close"))
        die("Couldn't destroy QP");
    return 0;
}
