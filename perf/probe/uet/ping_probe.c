/*
 * uet_ping. The requester pings whatever UET application runs on the responder's host. The
 * responder's agent sends nothing: it is a witness, who tells an idle host from a path that drops.
 */
#include "core/base/big_endian.h"
#include "core/base/wire.h"
#include "core/model/uet_ping.h"
#include "perf/probe/socket_address.h"
#include "perf/probe/step.h"
#include "perf/probe/uet/wire_socket.h"

#include <inttypes.h>
#include <sys/param.h>

#define GREETINGS 10      /* bare pings, after which a host counts as silent */
#define GREETINGS_SHARE 5 /* of --timeout, for all of them: most hosts of a matrix may be idle */
#define PROVING_ANSWERS 3 /* that all got lost, to say that the way back drops them */
#define TRIES_A_SIZE 3    /* in the search */
#define CONFIRMING_TRIES 12
#define LEAST_PATIENCE_NS (100 * NS_PER_MS)
#define PATIENCE_ROUND_TRIPS 4
#define RESOLVE_EVERY_NS (20 * NS_PER_MS)
#define WINDOW 256
#define LARGEST_PACKET_BYTES 16000U
#define NOT_TIMING UINT64_MAX

struct ping_address {
    uint16_t entropy;    /* the requester's */
    uint16_t knock_port; /* the responder's, where it hears whether other IP traffic arrives */
    uint32_t mtu_bytes;
};

#define OWNER struct ping_address
static CODEC_STRUCT(ping_address_codec, CODEC_FIELD(entropy), CODEC_FIELD(knock_port),
                    CODEC_FIELD(mtu_bytes));
#undef OWNER

/* Pings are numbered from 0. */
struct ping_test {
    struct wire_socket wire;
    int door;
    struct ping_address peer;
    struct uet_ping ping;
    uint32_t first_psn;

    struct flight {
        uint64_t sent_ns; /* 0 once it is answered */
        uint32_t ip_bytes;
    } flights[WINDOW];
    uint64_t sent;
    uint64_t answered_before; /* one more than the highest number that was answered */
    uint64_t first_timed;
    uint64_t heard_ns;
    uint64_t patience_ns; /* for one answer */
    uint32_t largest_bytes;
    struct histogram round_trips_ns;
    uint8_t payload[LARGEST_PACKET_BYTES];
};

static uint32_t bare_bytes(const struct ping_test *test)
{
    return uet_overhead_bytes(test->wire.own.family);
}

static int open_door(struct probe *probe, struct ping_test *test, uint16_t *port)
{
    union socket_address local;
    const int status = socket_address_of(probe, &probe->request->local, 0, &local);

    if (status < 0)
        return status;
    test->door = socket(local.any.sa_family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (test->door < 0 || bind(test->door, &local.any, sizeof(local)) != 0 ||
        getsockname(test->door, &local.any, &(socklen_t){sizeof(local)}) != 0)
        return probe_fail_call(probe, STAGE_PREPARE, errno, "cannot make a socket on %s",
                               probe->request->local.address);
    *port = socket_address_port(&local.any);
    return 0;
}

static int prepare(struct probe *probe, json_t **address)
{
    static const struct wire_mark mark = {
        UET_PING_CONTEXT, {UET_PING_CONTEXT_OFFSET, UET_PING_CONTEXT_OFFSET + sizeof(uint16_t)}};
    const struct probe_request *request = probe->request;
    struct ping_test *test = ARENA_NEW(&probe->arena, struct ping_test);
    struct ping_address own = {0};
    int status = probe_check_spec(probe, uet_ping_probe.name);

    probe->state = test;
    test->wire.fd = test->door = -1;
    if (status < 0)
        return status;
    if (request->role == ROLE_LOOPBACK || text_equal(request->local.host, request->peer.host))
        return PROBE_UNSUPPORTED(probe, "a UET endpoint hears only the pings of other hosts");
    status = wire_socket_open(probe, mark, &test->wire);
    if (request->role == ROLE_RESPONDER) {
        probe->error = (struct probe_error){0}; /* it answers without a witness too */
        status = open_door(probe, test, &own.knock_port);
    } else if (status == -EPERM) {
        return probe_blame(probe, CAUSE_NO_PRIVILEGE, "add --sudo", status);
    }
    if (status == 0)
        status = probe_random(probe, &own.entropy, sizeof(own.entropy));
    if (status == 0)
        status = probe_random(probe, &test->first_psn, sizeof(test->first_psn));
    if (status < 0)
        return status;
    test->ping = (struct uet_ping){test->wire.own, test->wire.peer, own.entropy};
    own.mtu_bytes = test->wire.mtu_bytes;
    *address = codec_encode(&ping_address_codec, &own);
    return 0;
}

static int find_next_hop(struct probe *probe, struct ping_test *test)
{
    const struct probe_request *request = probe->request;
    const uint64_t deadline_ns = probe_deadline_ns(probe);

    while (!wire_socket_aim(&test->wire)) {
        int status = wire_socket_knock(probe, &test->wire, test->peer.knock_port);

        if (status < 0 && status != -EAGAIN && status != -ENOBUFS)
            return probe_fail_call(probe, STAGE_CONNECT, -status, "cannot find the next hop to %s",
                                   request->peer.address);
        if (clock_now_ns() >= deadline_ns)
            return probe_blame(probe, CAUSE_NO_ROUTE, NULL,
                               PROBE_FAIL(probe, STAGE_CONNECT, EHOSTUNREACH,
                                          "nothing on %s gives a MAC address for the way to %s",
                                          request->local.netdev, request->peer.address));
        status = probe_sleep(probe, STAGE_CONNECT, NULL, 0, clock_now_ns() + RESOLVE_EVERY_NS);
        if (status < 0)
            return status;
    }
    return 0;
}

static uint32_t shared_mtu_bytes(const struct ping_test *test)
{
    return MIN(MIN(test->wire.mtu_bytes, test->peer.mtu_bytes ?: UINT32_MAX), LARGEST_PACKET_BYTES);
}

static int connect_ends(struct probe *probe, const json_t *peer_address)
{
    struct ping_test *test = probe->state;
    const uint64_t size_bytes = probe->request->spec.size_bytes;
    const int status = probe_decode_address(probe, &ping_address_codec, peer_address, &test->peer);

    if (status < 0 || probe->request->role == ROLE_RESPONDER)
        return status;
    if (size_bytes > LARGEST_PACKET_BYTES || size_bytes + bare_bytes(test) > shared_mtu_bytes(test))
        return PROBE_UNSUPPORTED(
            probe, "a ping is one packet, and %" PRIu64 " bytes with %u of headers exceed MTU %u",
            size_bytes, bare_bytes(test), shared_mtu_bytes(test));
    if (uet_reference_drops_length(test->wire.own.family, size_bytes + bare_bytes(test)))
        return PROBE_UNSUPPORTED(probe, "it would get no answer: " UET_SIZE_RULE);
    return find_next_hop(probe, test);
}

static int send_ping(struct probe *probe, struct ping_test *test, uint32_t ip_bytes)
{
    const uint8_t tos = (uint8_t)setting_or(probe->request->spec.path.tos, 0);
    const size_t bytes = uet_ping_write(&test->ping, test->first_psn + (uint32_t)test->sent,
                                        ip_bytes, test->payload);

    test->flights[test->sent++ % WINDOW] = (struct flight){clock_now_ns(), ip_bytes};

    const int status = wire_socket_send(&test->wire, tos, test->payload, bytes);
    return status < 0 ? probe_fail_call(probe, STAGE_RUN, -status, "cannot send a ping on %s",
                                        probe->request->local.netdev)
                      : 0;
}

/* However late: an application answers only when it polls. */
static void take_answer(struct ping_test *test, const struct wire_packet *packet, uint64_t now_ns)
{
    uint32_t psn = 0;

    if (!packet->payload || packet->outgoing ||
        !uet_ping_read_answer(&test->ping, packet->payload, packet->payload_bytes, &psn))
        return;
    const uint32_t age = test->first_psn + (uint32_t)test->sent - psn;
    const uint64_t number = test->sent - age;
    struct flight *flight = &test->flights[number % WINDOW];

    if (age == 0 || age > MIN(test->sent, WINDOW) || !flight->sent_ns)
        return;
    if (number >= test->first_timed)
        histogram_add(&test->round_trips_ns, now_ns - flight->sent_ns);
    else
        test->patience_ns =
            MAX(test->patience_ns, PATIENCE_ROUND_TRIPS * (now_ns - flight->sent_ns));
    test->answered_before = MAX(test->answered_before, number + 1);
    test->largest_bytes = MAX(test->largest_bytes, flight->ip_bytes);
    test->heard_ns = now_ns;
    flight->sent_ns = 0;
}

/* 1 once the last ping is answered, 0 when it is not in that time, or a negative errno. */
static int ping(struct probe *probe, struct ping_test *test, uint32_t ip_bytes, uint64_t wait_ns)
{
    const uint64_t deadline_ns = clock_now_ns() + wait_ns;
    struct pollfd readable = {.fd = test->wire.fd, .events = POLLIN};
    struct wire_packet packet;
    int status = send_ping(probe, test, ip_bytes);

    for (bool late = false; status >= 0 && !late && test->answered_before < test->sent;) {
        status = probe_sleep(probe, STAGE_RUN, &readable, 1, deadline_ns);
        late = clock_now_ns() >= deadline_ns;
        for (size_t i = 0; i < WINDOW && wire_socket_receive(&test->wire, &packet); i++)
            take_answer(test, &packet, clock_now_ns());
    }
    return status < 0 ? status : test->answered_before == test->sent;
}

static int greet(struct probe *probe, struct ping_test *test)
{
    const struct probe_request *request = probe->request;
    const uint64_t each_ns = request->spec.timeout_ms * NS_PER_MS / GREETINGS_SHARE / GREETINGS;

    while (!test->answered_before && test->sent < GREETINGS) {
        if (test->sent > 0)
            wire_socket_knock(probe, &test->wire, test->peer.knock_port);

        const int status = ping(probe, test, bare_bytes(test), each_ns);
        if (status < 0)
            return status;
    }
    if (test->answered_before)
        return 0;
    return PROBE_FAIL_SECONDARY(
        probe, STAGE_RUN, EOPNOTSUPP,
        "no answer from %s: it runs no UET application, or one that is stopped or encrypts, or the "
        "packets are dropped (-t tells)",
        request->peer.host);
}

static bool has_gone_silent(const struct probe *probe, const struct ping_test *test)
{
    return clock_now_ns() - test->heard_ns > probe->request->spec.timeout_ms * NS_PER_MS;
}

static int fail_gone(struct probe *probe)
{
    return PROBE_FAIL(probe, STAGE_RUN, EOPNOTSUPP,
                      "%s answered at first and then no more, as when its application ends",
                      probe->request->peer.host);
}

/*
 * 1 if a packet of this length is answered, 0, or a negative errno. A bare ping follows each, so a
 * loss shows without a wait, and is not mixed up with an application that has ended.
 */
static int try_length(struct probe *probe, struct ping_test *test, uint32_t ip_bytes, int tries)
{
    while (tries > 0 && test->largest_bytes < ip_bytes) {
        int status = send_ping(probe, test, ip_bytes);

        if (status == 0)
            status = ping(probe, test, bare_bytes(test), test->patience_ns);
        if (status < 0)
            return status;
        if (status == 0 && has_gone_silent(probe, test))
            return fail_gone(probe);
        tries -= status;
    }
    return test->largest_bytes >= ip_bytes;
}

/* Halfway, or as near as a length can be that may be sent. `bad` where there is none between. */
static uint32_t length_between(enum ip_family family, uint32_t good, uint32_t bad)
{
    uint32_t length = MAX(uet_ping_fit(family, (good + bad) / 2), good + 1);

    while (uet_reference_drops_length(family, length))
        length++;
    return length;
}

static int find_largest(struct probe *probe, struct ping_test *test)
{
    const enum ip_family family = test->wire.own.family;
    const uint32_t allowed = uet_ping_fit(family, shared_mtu_bytes(test));
    uint32_t bad = allowed;
    int status = try_length(probe, test, allowed, TRIES_A_SIZE);

    while (status >= 0 && test->largest_bytes < allowed) {
        bad = test->largest_bytes < bad ? bad : allowed; /* that one was lost by chance */

        const uint32_t length = length_between(family, test->largest_bytes, bad);
        status = try_length(probe, test, length, length < bad ? TRIES_A_SIZE : CONFIRMING_TRIES);
        if (status == 0 && length == bad)
            break;
        if (status == 0)
            bad = length;
    }
    return MIN(status, 0);
}

static int time_pings(struct probe *probe, struct ping_test *test, uint32_t ip_bytes)
{
    const struct limit limit = probe_limit(probe);
    const uint64_t start_ns = clock_now_ns();

    histogram_reset(&test->round_trips_ns);
    test->first_timed = test->sent;
    do {
        const int status = ping(probe, test, ip_bytes, test->patience_ns);

        if (status < 0)
            return status;
    } while (test->sent - test->first_timed < limit.count &&
             clock_now_ns() - start_ns < limit.duration_ns && !has_gone_silent(probe, test));
    return test->round_trips_ns.count ? 0 : fail_gone(probe);
}

static int run(struct probe *probe)
{
    struct ping_test *test = probe->state;
    const uint32_t ip_bytes = (uint32_t)probe->request->spec.size_bytes + bare_bytes(test);

    if (probe->request->role == ROLE_RESPONDER)
        return 0;
    test->first_timed = NOT_TIMING;
    test->patience_ns = LEAST_PATIENCE_NS;

    int status = greet(probe, test);
    if (status == 0)
        status = find_largest(probe, test);
    if (status == 0 && ip_bytes > test->largest_bytes)
        return probe_blame(
            probe, CAUSE_PATH_MTU, UET_PATH_MTU_FIX,
            PROBE_FAIL(probe, STAGE_RUN, EMSGSIZE,
                       "this size makes packets of %u bytes, and none above %u is answered",
                       ip_bytes, test->largest_bytes));
    if (status == 0)
        status = time_pings(probe, test, ip_bytes);
    if (status < 0)
        return status;
    probe_record_latency(probe, &test->round_trips_ns);
    /* Only an answer to a later ping proves a loss: after the last, the application may have ended.
     */
    probe->measurement.method = (struct probe_method){
        .mtu_bytes = shared_mtu_bytes(test),
        .largest_packet_bytes = test->largest_bytes,
        .lost = (uint32_t)(test->answered_before - test->first_timed - test->round_trips_ns.count),
        .warmup_iterations = test->first_timed};
    return 0;
}

/* Of the requester's pings and their answers, at the responder's netdev. */
struct testimony {
    unsigned int pings;
    unsigned int answers;
    unsigned int unheard; /* answers that had left when the requester greeted once more */
    bool got_through;     /* it went on to larger pings, so it heard an answer */
};

static struct testimony look_back(const struct ping_test *test)
{
    struct testimony seen = {0};
    struct wire_packet packet;

    for (size_t i = 0; i < WINDOW && wire_socket_receive(&test->wire, &packet); i++) {
        if (packet.payload_bytes < UET_ENTROPY_BYTES ||
            load_be16(packet.payload) != test->peer.entropy)
            continue;
        if (packet.outgoing) {
            seen.answers++;
            continue;
        }
        seen.pings++;
        seen.unheard = seen.answers;
        seen.got_through |= packet.ip_bytes > bare_bytes(test);
    }
    seen.got_through |= seen.pings > GREETINGS;
    return seen;
}

static int fail_filtered(struct probe *probe, int status)
{
    return probe_blame(probe, CAUSE_UET_FILTERED,
                       "allow IP protocol 253, with DSCP 0 and 46, in the switch ACL and the "
                       "security group",
                       status);
}

/* What it says counts only where the requester has heard nothing, and knows no more than that. */
static int testify(struct probe *probe, const struct ping_test *test)
{
    const char *own = probe->request->local.host;
    const char *peer = probe->request->peer.host;
    const struct endpoint *local = &probe->request->local;
    const struct testimony seen = look_back(test);
    /* An adapter that does UET itself may keep its packets from the kernel. */
    const bool sees_all = local->fabric != FABRIC_UET || local->link_gbps == 0;
    char nothing;

    if (seen.got_through || wire_socket_receive(&test->wire, &(struct wire_packet){0}) ||
        wire_socket_overflowed(&test->wire))
        return 0;
    if (seen.unheard >= PROVING_ANSWERS)
        return fail_filtered(
            probe, PROBE_FAIL(probe, STAGE_RUN, ETIMEDOUT,
                              "%s answered %u pings, and no answer got back to %s unharmed", own,
                              seen.answers, peer));
    if (seen.pings > 0 && seen.answers == 0)
        return PROBE_FAIL(probe, STAGE_RUN, EOPNOTSUPP,
                          "the pings reach %s, where no UET application answers: none runs, or it "
                          "is stopped or encrypts",
                          own);
    if (seen.pings == 0 && sees_all && recv(test->door, &nothing, sizeof(nothing), 0) == 0)
        return fail_filtered(probe, PROBE_FAIL(probe, STAGE_RUN, ETIMEDOUT,
                                               "UDP from %s reached %s, and none of %d pings did",
                                               peer, own, GREETINGS));
    return 0;
}

/* It sleeps through the test, and so takes no CPU from the application. */
static int serve(struct probe *probe)
{
    const struct ping_test *test = probe->state;

    if (probe->request->role != ROLE_RESPONDER)
        return 0;
    const int status = probe_served(probe, probe_sleep(probe, STAGE_RUN, NULL, 0, LIMIT_NEVER));

    return status < 0 || test->wire.fd < 0 ? status : testify(probe, test);
}

static void finish(struct probe *probe)
{
    struct ping_test *test = probe->state;

    descriptor_close(&test->wire.fd);
    descriptor_close(&test->door);
}

const struct probe_ops uet_ping_probe = {UET_PING_PROBE, prepare, connect_ends, run, serve, finish};
