/* The trial probe as a loopback, on the strict stand-ins for real adapters and on local TCP. */
#include "core/model/trial.h"
#include "perf/probe/probe.h"
#include "perf/probe/rdma/device.h"
#include "tests/unit/support/fake_verbs.h"

#include <arpa/inet.h>
#include <errno.h>
#include <inttypes.h>
#include <linux/filter.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <netinet/ip.h>
#include <setjmp.h>
#include <unistd.h>

#include <cmocka.h>

static struct arena arena;
static struct trial_list trials;
static void (*tamper)(json_t *address);

static int forget(void **state)
{
    (void)state;
    device_close();
    fake_reset();
    arena_free(&arena);
    trials = (struct trial_list){0};
    tamper = NULL;
    return 0;
}

static struct trial *add(enum verb verb, uint32_t size_bytes)
{
    struct trial *trial = LIST_ADD(&arena, &trials);

    *trial = (struct trial){.verb = verb,
                            .size_bytes = size_bytes,
                            .count = 1,
                            .depth = 1,
                            .stall_ms = 200,
                            .qp_timeout = 8,
                            .retry = 1,
                            .verify = verb != VERB_ATOMIC && verb != VERB_TCP};
    return trial;
}

static int take_steps(struct endpoint endpoint, struct trial_answer *answer)
{
    const struct probe_request request = {
        TRIAL_PROBE, ROLE_LOOPBACK, {.timeout_ms = 1000}, endpoint, endpoint};
    struct control control = {.wake_fd = -1};
    json_t *arguments = codec_encode(&trial_list_codec, &trials);
    struct probe probe = {.request = &request, .arguments = arguments, .control = &control};
    json_t *address = NULL;
    struct error error;
    int status = trial_probe.prepare(&probe, &address);

    if (status == 0 && tamper)
        tamper(address);
    if (status == 0)
        status = trial_probe.connect(&probe, address);
    if (status == 0)
        status = trial_probe.run(&probe);
    trial_probe.finish(&probe);
    assert_int_equal(codec_decode(&trial_answer_codec, probe.details, answer, &arena, &error), 0);
    json_decref(probe.details);
    json_decref(address);
    json_decref(arguments);
    arena_free(&probe.arena);
    device_close();
    assert_string_equal(fake_violation(), "");
    assert_int_equal(fake_live_objects(), 0);
    return status;
}

static const struct trial_result *run_on(struct endpoint endpoint)
{
    struct trial_answer answer;

    assert_int_equal(take_steps(endpoint, &answer), 0);
    assert_int_equal(answer.results.count, trials.count);
    return answer.results.items;
}

static void every_adapter_runs_every_kind_of_trial(void **state)
{
    const struct fake_profile *const profiles[] = {
        &fake_mlx5_ib,    &fake_mlx5_roce,   &fake_mlx4,  &fake_bnxt_re,
        &fake_irdma_roce, &fake_irdma_iwarp, &fake_erdma, &fake_erdma_compat};

    FOR_EACH_IN_ARRAY (profile, profiles) {
        forget(state);
        add(VERB_ATOMIC, 8);
        add(VERB_SEND, 8);
        add(VERB_WRITE, 38001)->in_turn = true;
        add(VERB_READ, 100000)->in_turn = true;

        struct trial *stream = add(VERB_WRITE, 8192);
        stream->count = 200;
        stream->depth = 64;
        stream->verify = false;

        const struct trial_result *results = run_on(fake_endpoint(fake_add(*profile)));
        assert_int_equal(results[0].outcome,
                         (*profile)->has_atomics ? TRIAL_PASSED : TRIAL_UNSUPPORTED);
        for (size_t i = 1; i < trials.count; i++) {
            assert_int_equal(results[i].outcome, TRIAL_PASSED);
            assert_int_equal(results[i].completed, trials.items[i].count);
        }
    }
}

static void a_device_without_connections_is_unsupported(void **state)
{
    (void)state;
    add(VERB_SEND, 8);
    assert_int_equal(run_on(fake_endpoint(fake_add(&fake_efa)))->outcome, TRIAL_UNSUPPORTED);
}

static void one_failure_leaves_the_other_trials_alone(void **state)
{
    struct fake_device *device = fake_add(&fake_mlx5_roce);

    (void)state;
    device->faults = (struct fake_faults){
        .bad_key_message = 1, .corrupt_message = 2, .corrupt_offset = 77, .lose_from_message = 4};
    for (int i = 0; i < 4; i++)
        add(VERB_WRITE, 4096);

    const struct trial_result *results = run_on(fake_endpoint(device));
    assert_int_equal(results[0].outcome, TRIAL_REJECTED);
    assert_int_equal(results[0].error->vendor_err.value, FAKE_VENDOR_ERR);
    assert_int_equal(results[1].outcome, TRIAL_CORRUPT);
    assert_int_equal(results[1].corruption.offset, 77);
    assert_int_equal(results[1].corruption.wrong_bytes, 1);
    assert_int_equal(results[2].outcome, TRIAL_PASSED);
    assert_int_equal(results[3].outcome, TRIAL_LOST);
    assert_int_equal(results[3].error->status.value, IBV_WC_RETRY_EXC_ERR);
}

static void silence_ends_at_the_deadline(void **state)
{
    struct fake_device *device = fake_add(&fake_irdma_iwarp);

    (void)state;
    device->faults = (struct fake_faults){.lose_from_message = 1, .lose_silently = true};
    add(VERB_WRITE, 4096);

    const struct trial_result *result = run_on(fake_endpoint(device));
    assert_int_equal(result->outcome, TRIAL_LOST);
    assert_int_equal(result->error->code, ETIMEDOUT);
}

static void a_refused_registration_is_a_result(void **state)
{
    struct fake_device *device = fake_add(&fake_mlx5_roce);

    (void)state;
    device->faults.memlock_bytes = 1 << 20;
    add(VERB_WRITE, 8)->register_bytes = 2 << 20;

    const struct trial_result *result = run_on(fake_endpoint(device));
    assert_int_equal(result->outcome, TRIAL_NOT_RUN);
    assert_int_equal(result->error->code, ENOMEM);
}

static void tcp_needs_no_device(void **state)
{
    (void)state;
    add(VERB_TCP, 8)->stall_ms = 5000;
    add(VERB_TCP, 300000)->stall_ms = 5000;

    const struct trial_result *results =
        run_on((struct endpoint){.host = "here", .address = "127.0.0.1"});
    assert_int_equal(results[0].outcome, TRIAL_PASSED);
    assert_int_equal(results[1].outcome, TRIAL_PASSED);
    assert_in_range(results[1].header_bytes, 40, 52);
}

static void add_packet(enum carrier carrier, uint32_t size_bytes, uint8_t tos)
{
    struct trial *trial = add(VERB_UD_SEND, size_bytes);

    trial->carrier = carrier;
    trial->tos = tos;
    trial->stall_ms = 5000;
}

static void a_packet_arrives_with_its_marks(void **state)
{
    const int raw = socket(AF_INET, SOCK_RAW, UET_IP_PROTOCOL);

    (void)state;
    add_packet(CARRIER_UET_UDP, PACKET_MIN_BYTES, 0xb8);
    add_packet(CARRIER_UET_UDP, PACKET_MAX_BYTES, 0x03);
    add_packet(CARRIER_UET_IP, 1500, 0x6a);

    const struct trial_result *results =
        run_on((struct endpoint){.host = "here", .address = "127.0.0.1"});
    assert_int_equal(results[0].tos, 0xb8);
    assert_int_equal(results[1].tos, 0x03);
    if (raw >= 0) {
        assert_int_equal(results[2].tos, 0x6a);
        close(raw);
    } else {
        assert_int_equal(results[2].outcome, TRIAL_UNSUPPORTED);
        assert_true(text_contains(results[2].error->message, "--sudo"));
    }
}

static void spoil_tokens(json_t *address)
{
    json_t *const holders[] = {json_array_get(json_object_get(address, "listeners"), 0),
                               json_object_get(address, "packets")};

    FOR_EACH_IN_ARRAY (holder, holders) {
        assert_non_null(json_object_get(*holder, "token"));
        json_object_set_new(*holder, "token", json_string("1"));
    }
}

static void a_caller_or_a_packet_without_the_token_counts_for_nothing(void **state)
{
    (void)state;
    add(VERB_TCP, 64);
    add(VERB_UD_SEND, PACKET_MIN_BYTES)->carrier = CARRIER_UET_UDP;
    tamper = spoil_tokens;

    const struct trial_result *results =
        run_on((struct endpoint){.host = "here", .address = "127.0.0.1"});
    assert_int_equal(results[0].outcome, TRIAL_LOST);
    assert_int_equal(results[1].outcome, TRIAL_LOST);
}

static uint64_t token_seed;

static void draw_token(json_t *address)
{
    token_seed = token_seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    json_object_set_new(json_object_get(address, "packets"), "token",
                        json_sprintf("%" PRIu64, token_seed));
}

/* One end sends to 127.0.0.2, where the test listens as a UET stack would. */
static void send_one_round(void)
{
    const struct probe_request request = {TRIAL_PROBE,
                                          ROLE_LOOPBACK,
                                          {.timeout_ms = 1000},
                                          {.host = "here", .address = "127.0.0.1"},
                                          {.host = "there", .address = "127.0.0.2"}};
    struct control control = {.wake_fd = -1};
    json_t *arguments = codec_encode(&trial_list_codec, &trials);
    struct probe probe = {.request = &request, .arguments = arguments, .control = &control};
    json_t *address = NULL;

    assert_int_equal(trial_probe.prepare(&probe, &address), 0);
    draw_token(address);
    assert_int_equal(trial_probe.connect(&probe, address), 0);
    atomic_store(&control.stop, true);
    assert_int_equal(trial_probe.run(&probe), -ECANCELED);
    trial_probe.finish(&probe);
    json_decref(probe.details);
    json_decref(address);
    json_decref(arguments);
    arena_free(&probe.arena);
}

static int listen_at_port(uint16_t port)
{
    const struct sockaddr_in there = {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK + 1)}};
    const struct timeval patience = {.tv_sec = 5};
    const int fd = socket(AF_INET, SOCK_DGRAM, 0);

    if (fd >= 0) {
        assert_int_equal(bind(fd, (const struct sockaddr *)&there, sizeof(there)), 0);
        setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
    }
    return fd;
}

/* The trial's packets are put straight on the netdev, where the stack reads them. */
static int listen_on_the_netdev(void)
{
    const struct sockaddr_ll lo = {AF_PACKET, htons(ETH_P_IP),
                                   .sll_ifindex = (int)if_nametoindex("lo")};
    struct sock_filter only_253[] = {
        BPF_STMT(BPF_LD | BPF_B | BPF_ABS, offsetof(struct iphdr, protocol)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, UET_IP_PROTOCOL, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, PACKET_MIN_BYTES), BPF_STMT(BPF_RET | BPF_K, 0)};
    const struct sock_fprog filter = {ARRAY_SIZE(only_253), only_253};
    const struct timeval patience = {.tv_sec = 5};
    const int fd = socket(AF_PACKET, SOCK_DGRAM, 0);

    if (fd >= 0) {
        assert_int_equal(setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof(filter)), 0);
        assert_int_equal(bind(fd, (const struct sockaddr *)&lo, sizeof(lo)), 0);
        setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
    }
    return fd;
}

static void assert_type_0(int fd, size_t payload_offset)
{
    static const uint8_t entropy_and_type[6];
    uint8_t packet[PACKET_MIN_BYTES];

    assert_true(recv(fd, packet, sizeof(packet), 0) > (ssize_t)(payload_offset + 6));
    assert_memory_equal(packet + payload_offset, entropy_and_type, sizeof(entropy_and_type));
}

/* Type 0 is what a stack discards. The raw socket, like the trial's own, takes a privilege. */
static void no_token_makes_a_packet_that_a_uet_stack_would_parse(void **state)
{
    const int udp = listen_at_port(UET_UDP_PORT);
    const int raw = listen_on_the_netdev();

    (void)state;
    add_packet(CARRIER_UET_UDP, PACKET_MIN_BYTES, 0);
    add_packet(CARRIER_UET_IP, PACKET_MIN_BYTES, 0);
    for (int round = 0; round < 100; round++) {
        send_one_round();
        assert_type_0(udp, 0);
        if (raw >= 0)
            assert_type_0(raw, sizeof(struct iphdr));
    }
    close(udp);
    if (raw >= 0)
        close(raw);
}

static void nothing_listens_on_every_address(void **state)
{
    static const char *const wildcards[] = {"0.0.0.0", "::"};

    (void)state;
    add(VERB_TCP, 64);
    add_packet(CARRIER_UET_UDP, PACKET_MIN_BYTES, 0);
    FOR_EACH_IN_ARRAY (wildcard, wildcards) {
        const struct trial_result *results =
            run_on((struct endpoint){.host = "here", .address = *wildcard});

        for (size_t i = 0; i < trials.count; i++)
            assert_true(text_contains(results[i].error->message, "not the IP address of one host"));
    }
}

static void a_peer_gets_only_the_access_that_its_trials_need(void **state)
{
    static const struct {
        enum verb verb;
        unsigned int access;
    } cases[] = {{VERB_SEND, 0},
                 {VERB_READ, IBV_ACCESS_REMOTE_READ},
                 {VERB_WRITE, IBV_ACCESS_REMOTE_WRITE},
                 {VERB_ATOMIC, IBV_ACCESS_REMOTE_ATOMIC}};

    FOR_EACH_IN_ARRAY (each, cases) {
        forget(state);
        add(each->verb, 8);

        const struct fake_device *device = fake_add(&fake_mlx5_roce);
        assert_int_equal(run_on(fake_endpoint(device))->outcome, TRIAL_PASSED);
        assert_int_equal(device->seen.region_access, IBV_ACCESS_LOCAL_WRITE | each->access);
    }
}

static void a_port_that_is_taken_is_no_lost_packet(void **state)
{
    const struct sockaddr_in port = {.sin_family = AF_INET,
                                     .sin_port = htons(UET_UDP_PORT),
                                     .sin_addr = {htonl(INADDR_LOOPBACK)}};
    const int holder = socket(AF_INET, SOCK_DGRAM, 0);

    (void)state;
    assert_true(holder >= 0 && bind(holder, (const struct sockaddr *)&port, sizeof(port)) == 0);
    add_packet(CARRIER_UET_UDP, PACKET_MIN_BYTES, 0);
    assert_int_equal(run_on((struct endpoint){.host = "here", .address = "127.0.0.1"})->outcome,
                     TRIAL_UNSUPPORTED);
    close(holder);
}

static void a_trial_out_of_range_is_refused(void **state)
{
    struct trial_answer answer;

    (void)state;
    add(VERB_WRITE, 8)->depth = TRIAL_DEPTH_MAX + 1;
    assert_int_equal(take_steps(fake_endpoint(fake_add(&fake_mlx5_roce)), &answer), -EINVAL);
}

#define TEST(name) cmocka_unit_test_teardown(name, forget)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(every_adapter_runs_every_kind_of_trial),
        TEST(a_device_without_connections_is_unsupported),
        TEST(one_failure_leaves_the_other_trials_alone),
        TEST(silence_ends_at_the_deadline),
        TEST(a_refused_registration_is_a_result),
        TEST(tcp_needs_no_device),
        TEST(a_packet_arrives_with_its_marks),
        TEST(a_caller_or_a_packet_without_the_token_counts_for_nothing),
        TEST(no_token_makes_a_packet_that_a_uet_stack_would_parse),
        TEST(nothing_listens_on_every_address),
        TEST(a_peer_gets_only_the_access_that_its_trials_need),
        TEST(a_port_that_is_taken_is_no_lost_packet),
        TEST(a_trial_out_of_range_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
