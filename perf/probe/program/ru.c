/* ibv_ru_pingpong and ibv_ru_rma, from the rdma-core fork for Ultra Ethernet. */
#include "core/base/arguments.h"
#include "core/model/uet_wire.h"
#include "perf/probe/program/family.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* clang-format off */
#define BAD_DATA(...) FAULT(VERIFY, DATA_CORRUPTION, "the data arrived changed", \
    "run ru_rma, which checks every byte, with a third host and with the last good build", \
    __VA_ARGS__)
#define BAD_SETTING(...) FAULT(OPEN, UET_SETTING, "the UET library refuses a setting", \
    "correct the UET_* variable with --env NAME=VALUE", __VA_ARGS__)
#define BAD_GID(...) FAULT(PREPARE, GID_UNUSABLE, "it cannot use the GID", \
    "leave out --gid-index, so that each host's own is chosen", __VA_ARGS__)
#define NO_NEXT_HOP(...) FAULT(CONNECT, NO_ROUTE, \
    "the peer is down or not on this link, or `ip` or `ping` is missing", NULL, __VA_ARGS__)
#define NO_PEER_QP(...) FAULT(CONNECT, NONE, "it cannot address the peer's GID", NULL, __VA_ARGS__)
#define NO_RESOURCE(...) FAULT(PREPARE, PROGRAM_UNUSABLE, "it cannot set up its queues", \
    BY_HAND_FIX, __VA_ARGS__)
#define STOPPED(meaning, ...) FAULT(RUN, NONE, meaning, NULL, __VA_ARGS__)
#define OTHER_JOB(...) FAULT(RUN, UET_JOB_MISMATCH, "the two ends have different job ids", \
    "give both programs one job id, and end any other UET application on those hosts", __VA_ARGS__)
#define NOISE(...) SIGN(NOISE, RUN, NULL, NULL, __VA_ARGS__)

static const struct log_pattern patterns[] = {
    /* The ping-pong's server says this and still exits 0. */
    BAD_DATA("invalid data in page"),
    BAD_DATA("Invalid buffer data"),
    BAD_DATA("bad imm", "(expected"),
    BAD_DATA("Unexpected cmpl imm data"),

    FAULT(OPEN, NO_PRIVILEGE, "its raw socket needs CAP_NET_RAW", "add --sudo",
          "socket():", "Operation not permitted"),
    BAD_SETTING("err reading UET_IFNAME"),
    BAD_SETTING("bad interface device name"),
    BAD_SETTING("invalid UET_", "environment variable"),
    BAD_SETTING("Invalid env variable UET_"),
    BAD_SETTING("unknown UET_", "="),
    BAD_SETTING("UET_LOCAL_IP is not"),
    FAULT_WITH(OPEN, NO_ADDRESS, "its interface has no address",
               AND_RUN("add one:", AS_ROOT, "ip", "addr", "add", "ADDRESS/PREFIX", "dev", "NETDEV"),
               "interface has no IPv4 or IPv6 address"),
    START_UP_PATTERNS,
    BAD_ARGUMENT("Invalid test:"),
    BAD_ARGUMENT("--imm must be"),
    BAD_ARGUMENT("--sge must be"),
    BAD_ARGUMENT("Usage:"),
    DEVICE_UNSEEN("Failed to get IB devices list"),
    DEVICE_CLOSED("ibv_open_device failed"),
    /* rma_ex asks its completion queue for 64-bit immediates too. */
    SIGN(UNABLE, PREPARE, NULL, "use --rma-test rma", "device does not support", "IMM64"),
    SIGN(UNABLE, PREPARE, NULL, "name a UET device with --device", "device does not support RU"),
    SIGN(UNABLE, PREPARE, NULL, BY_HAND_FIX, "device does not support"),
    SIGN(UNABLE, PREPARE, NULL, BY_HAND_FIX, "_MAX_SGE", "exceeds"),
    BAD_GID("invalid gid index"),
    BAD_GID("read sgid of index"),
    BAD_GID("ibv_query_gid failed"),
    NO_REGION("Couldn't register MR"),
    NO_REGION("Couldn't allocate memory region"),
    NO_RESOURCE("Couldn't allocate"),
    NO_RESOURCE("Couldn't create"),
    NO_RESOURCE("QP state-recovery cycle failed"),
    NO_LISTENER("Couldn't bind to port"),
    NO_LISTENER("socket/bind failed"),

    NO_NEXT_HOP("Error getting ARP entry"),
    NO_NEXT_HOP("Unable to resolve next-hop"),
    NO_NEXT_HOP("Error parsing next-hop"),
    NO_PEER_QP("Failed to create address handle"),
    NO_PEER_QP("Couldn't connect to remote QP"),
    NO_PEER_QP("Couldn't connect to peer queue pair"),
    FAULT(CONNECT, NONE, "the other end sent an address of another form",
          "build both ends from one version of the rdma-core fork", "Couldn't parse remote address"),
    NO_SERVER("Couldn't connect to "),
    NO_SERVER("socket/connect failed"),

    FAULT(RUN, UET_SIZE_REJECTED, "the packets arrive, but " UET_SIZE_RULE,
          "choose another size with -s, use IPv6, or build a uet-ref-prov in which that is mended",
          "IPv4 total length too small"),
    OTHER_JOB("RX: Bad Job ID"),
    OTHER_JOB("Msg Rsp: Bad Job ID"),
    FAULT(RUN, NONE, "a frame is over the interface's MTU, or the link is down", NULL,
          "UET_API: sendto()"),
    FAULT(RUN, NONE, "packets arrive changed: corrupted, trimmed by a switch, or through NAT", NULL,
          "Rx packet CRC mismatch"),
    STOPPED("every delivery context is in use", "no free PDCs"),
    STOPPED("the peer kept refusing a packet, for want of room or because it was trimmed",
           "NACK retries exhausted"),
    FAULT(RUN, NONE, "nothing was acknowledged: IP protocol 253 is filtered, the MTUs differ, or "
          "the peer stalled (slow hosts need UET_PDS=pds and a higher UET_PDS_TX_TIMEOUT)", NULL,
          "[PDS]", " exceeded"),
    STOPPED("the packet arrived, and the peer refused its message", "Msg Rsp: "),
    STOPPED("the delivery layer gave up the connection", "closing in error"),
    BAD_COMPLETION("Failed status"),
    BAD_COMPLETION("Failed completion status"),
    FAULT(RUN, NONE, "the provider refused a request", NULL, "Post send of ", " failed"),
    FAULT(RUN, NONE, "the completion queue cannot be read", NULL, "poll CQ failed"),
    FAULT(RUN, NONE, "the completion queue cannot be read", NULL, "_poll", " failed"),
    FAULT(RUN, NONE, "the wait for a completion event failed", "try --no-events",
          "Failed to get cq_event"),
    PEER_LEFT("Couldn't ", " remote address"),
    PEER_LEFT("Couldn't ", " local address"),
    PEER_LEFT("Couldn't complete address exchange"),
    FAULT(RUN, NONE, NULL, NULL, "[error]"),
    FAULT(RUN, NONE, NULL, NULL, "Couldn't "),

    /* The receiver's remarks on duplicates have that word too. */
    SIGN(RESEND, RUN, NULL, NULL, "[PDS]", "*PSN *[0-9] retransmit"),
    /* The library's raw socket sees the interface's ordinary traffic too. */
    NOISE("dest MAC mismatch"),
    NOISE("unsupported IP protocol"),
    NOISE("unsupported ethertype"),
    NOISE("invalid Rx packet"),
};
/* clang-format on */

static const char *program(enum test test)
{
    return test == TEST_RU_RMA ? "ibv_ru_rma" : "ibv_ru_pingpong";
}

static struct conduct conduct(const struct probe_request *request)
{
    const char *alone =
        "the RU programs have no loopback: a host can run only one of them at a time";

    return (struct conduct){.obstacle = request->role == ROLE_LOOPBACK ? alone : NULL};
}

/* Older builds lack the other options, so a default is never spelled out. */
static void add_arguments(struct arena *arena, const struct probe_request *request, uint16_t port,
                          struct text_list *words)
{
    const struct test_spec *spec = &request->spec;

    (void)port;
    arguments_add(arena, words, "-d", "%s", request->local.device);
    if (request->local.port > 1)
        arguments_add(arena, words, "-i", "%u", request->local.port);
    arguments_add(arena, words, "-g", "%u", request->local.gid_index);
    arguments_add(arena, words, "-s", "%" PRIu64, spec->size_bytes);
    arguments_add(arena, words, "-n", "%" PRIu64, spec->iterations);
    if (spec->path.mtu_bytes.given && spec->test == TEST_RU_RMA)
        arguments_add(arena, words, "-m", "%u", spec->path.mtu_bytes.value);
    if (spec->events)
        *LIST_ADD(arena, words) = "-e";
    *LIST_ADD(arena, words) = "-c";
    if (spec->test == TEST_RU_RMA)
        arguments_add(arena, words, "-t", "%s", rma_test_names[spec->program.rma_test]);
    else if (spec->post == POST_WR)
        *LIST_ADD(arena, words) = "-N";
}

/* The count that stands right before `words`, wherever in the line the library has left it. */
static uint64_t count_before(const char *line, const char *words)
{
    const char *start = strstr(line, words);

    while (start && start > line && isdigit((unsigned char)start[-1]))
        start--;
    return start && isdigit((unsigned char)*start) ? strtoull(start, NULL, 10) : 0;
}

/* "%d iters in %.2f seconds = %.2f usec/iter", or "Completed %d iterations". */
static void read_line(const char *line, struct figures *figures)
{
    static const char before_mean[] = " seconds = ";
    struct measurement *measurement = &figures->measurement;
    const char *mean = strstr(line, before_mean);
    char *end = NULL;

    if (strstr(line, "Completed ") && strstr(line, " iterations"))
        measurement->iterations = count_before(line, " iterations");
    if (!mean)
        return;

    const double mean_us = strtod(mean + strlen(before_mean), &end);
    if (text_starts_with(end, " usec/iter") && isfinite(mean_us) && mean_us >= 0) {
        measurement->iterations = count_before(line, " iters in ");
        measurement->latency_us.mean = mean_us;
    }
}

const struct family ru_family = {
    .patterns = patterns,
    .pattern_count = ARRAY_SIZE(patterns),
    .flushes_rarely = true,
    .port_choices = 1, /* all runs share one job and one queue pair number too */
    .install_hint = "build the rdma-core fork, and name its build/bin with --bin-dir",
    .program = program,
    .conduct = conduct,
    .add_arguments = add_arguments,
    .read_line = read_line,
};
