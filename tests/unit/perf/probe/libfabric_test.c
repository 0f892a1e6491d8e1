/* The libfabric probes, on providers that demand what verbs with RxM, tcp, efa and cxi do. */
#include "core/model/trial.h"
#include "tests/unit/support/fake_libfabric.h"
#include "tests/unit/support/probe_checks.h"

#include <stdlib.h>

static const struct fake_provider *const providers[] = {&fake_rxm, &fake_tcp, &fake_efa_provider,
                                                        &fake_cxi};
static const enum test tests[] = {TEST_SEND_LAT, TEST_READ_LAT, TEST_WRITE_LAT,
                                  TEST_SEND_BW,  TEST_READ_BW,  TEST_WRITE_BW};

static void set_up(const struct fake_provider *provider, enum test test, uint64_t size_bytes)
{
    fake_libfabric = (struct fake_libfabric){provider, .version = FI_VERSION(1, 17)};
    pair =
        (struct probe_pair){.spec = {test, size_bytes, PAIR_ITERATIONS, .timeout_ms = 20000,
                                     .provider = provider == &fake_tcp ? "tcp" : NULL},
                            .endpoints = {fake_libfabric_endpoint(1), fake_libfabric_endpoint(2)},
                            .probe = LIBFABRIC_PROBE};
}

static bool run_strictly(void)
{
    const bool passed = probe_pair_run(&pair);

    if (fake_libfabric.violation)
        fail_msg("%s on %s: %s", test_names[pair.spec.test], fake_libfabric.provider->name,
                 fake_libfabric.violation);
    assert_int_equal(fake_libfabric.objects, 0);
    return passed;
}

static const struct measurement *measure(void)
{
    if (!run_strictly())
        fail_msg("%s on %s: %s; %s", test_names[pair.spec.test], fake_libfabric.provider->name,
                 pair.outcomes[0].message, pair.outcomes[1].message);
    return &pair.outcomes[0].measurement;
}

/* That of the end which did not merely stop for the other's sake. */
static const struct probe_error *failure(enum stage stage, const char *fragment)
{
    assert_false(run_strictly());
    const bool first = pair.outcomes[0].status < 0 && pair.outcomes[0].status != -ECANCELED;
    const struct probe_error *error = &pair.outcomes[first ? 0 : 1].error;

    if (!text_contains(error->message, fragment))
        fail_msg("'%s' lacks '%s'", error->message, fragment);
    assert_int_equal(error->stage, stage);
    return error;
}

static void every_test_runs_on_every_provider(void **state)
{
    (void)state;
    FOR_EACH_IN_ARRAY (provider, providers) {
        FOR_EACH_IN_ARRAY (test, tests) {
            for (unsigned int way = 0; way < 16; way++) {
                const bool two_way = (way & 8) && test_is_bandwidth(*test);

                set_up(*provider, *test, way & 1 ? 5001 : 2);
                pair.spec.verify = way & 2;
                pair.spec.bidirectional = two_way;
                pair.spec.events = (way & 8) && !two_way && (*provider)->waits;
                if (way & 4)
                    pair.endpoints[1] = pair.endpoints[0];
                const struct measurement *measured = measure();

                assert_int_equal(measured->iterations,
                                 PAIR_ITERATIONS * (two_way && (way & 4) ? 2 : 1));
                assert_int_equal(pair.outcomes[1].measurement.iterations,
                                 two_way && !(way & 4) ? PAIR_ITERATIONS : 0);
                assert_true(test_is_bandwidth(*test) ? measured->bandwidth_gbps > 0
                                                     : measured->latency_us.p50 > 0);
                assert_int_equal(measured->method.engine, ENGINE_LIBFABRIC);
            }
        }
    }
}

static void the_depth_is_what_the_provider_allows(void **state)
{
    (void)state;
    set_up(&fake_cxi, TEST_WRITE_BW, 8192);
    pair.spec.depth = 1000;
    assert_int_equal(measure()->method.depth, 22);
    pair.spec.depth = 3;
    assert_int_equal(measure()->method.depth, 3);
}

static void a_changed_byte_is_found_in_every_test(void **state)
{
    (void)state;
    FOR_EACH_IN_ARRAY (test, tests) {
        set_up(&fake_efa_provider, *test, 3000);
        pair.spec.verify = true;
        fake_libfabric.flipped_bytes = 3000;
        failure(STAGE_VERIFY, "at offset 2999 of 3000 bytes");
    }
}

static void a_failure_is_told_in_the_providers_words(void **state)
{
    (void)state;
    set_up(&fake_rxm, TEST_WRITE_BW, 40000);
    fake_libfabric.refused_bytes = 38000;
    assert_int_equal(failure(STAGE_RUN, "RDMA write of 40000 bytes failed in libfabric's "
                                        "verbs;ofi_rxm: local QP operation error (status 2)")
                         ->status.value,
                     2);

    set_up(&fake_cxi, TEST_WRITE_BW, 40000);
    fake_libfabric.refused_bytes = 38000;
    assert_false(failure(STAGE_RUN, "the provider's own words (its code 2)")->status.given);

    set_up(&fake_rxm, TEST_SEND_LAT, 2);
    fake_libfabric.enable_error = FI_EINVAL;
    assert_int_equal(failure(STAGE_PREPARE, "fails in fi_enable: Invalid argument")->cause,
                     CAUSE_LIBFABRIC_UNUSABLE);
}

static void silence_ends_at_the_deadline(void **state)
{
    (void)state;
    set_up(&fake_cxi, TEST_READ_BW, 5000);
    pair.endpoints[1] = pair.endpoints[0];
    pair.spec.timeout_ms = 100;
    fake_libfabric.dropped_bytes = 4999;
    assert_int_equal(failure(STAGE_RUN, "RDMA read of 5000 bytes made no progress")->code,
                     ETIMEDOUT);
    fake_libfabric.dropped_bytes = 1;
    failure(STAGE_CONNECT, "cannot connect to the peer");
}

static void tcp_never_stands_in_for_rdma(void **state)
{
    (void)state;
    set_up(&fake_rxm, TEST_SEND_LAT, 2);
    fake_libfabric.provider = &fake_tcp;
    assert_false(failure(STAGE_OPEN, "has no verbs;ofi_rxm provider for mlx5_1")->unsupported);
    setenv("FI_PROVIDER", "tcp", 1);
    assert_true(failure(STAGE_OPEN, "it offers tcp on eth10, tcp on eth1; FI_PROVIDER is set")
                    ->unsupported);
    unsetenv("FI_PROVIDER");
}

static void only_the_ports_own_domain_is_taken(void **state)
{
    (void)state;
    set_up(&fake_efa_provider, TEST_SEND_LAT, 2);
    pair.endpoints[0].device = "efa_";
    assert_false(failure(STAGE_OPEN, "no efa provider for efa_;")->unsupported);

    set_up(&fake_rxm, TEST_SEND_LAT, 2);
    pair.endpoints[0].address = "192.0.2.3";
    failure(STAGE_OPEN, "provider for mlx5_1");
    pair.endpoints[0].address = NULL;
    pair.endpoints[0].fabric = FABRIC_INFINIBAND;
    assert_true(failure(STAGE_OPEN, "IPoIB")->unsupported);
}

static void it_asks_for_an_api_that_both_sides_have(void **state)
{
    (void)state;
    set_up(&fake_efa_provider, TEST_SEND_LAT, 2);
    fake_libfabric.version = FI_VERSION(1, 11);
    measure();
    assert_int_equal(fake_libfabric.asked_version, FI_VERSION(1, 11));
    fake_libfabric.version = FI_VERSION(2, 3);
    measure();
    assert_int_equal(fake_libfabric.asked_version, FI_VERSION(1, 18));
    fake_libfabric.provider = NULL;
    assert_int_equal(failure(STAGE_OPEN, "cannot load")->cause, CAUSE_LIBFABRIC_UNUSABLE);
}

static void what_a_provider_cannot_do_is_skipped(void **state)
{
    (void)state;
    set_up(&fake_cxi, TEST_SEND_LAT, 2);
    pair.spec.events = true;
    assert_true(failure(STAGE_PREPARE, "leave out --events")->unsupported);
    pair.spec.concurrent = true;
    measure();
    pair.spec.size_bytes = 1U << 25;
    assert_true(failure(STAGE_PREPARE, "at most 16777216 bytes")->unsupported);
}

static void a_login_with_no_cxi_service_is_no_fault(void **state)
{
    (void)state;
    set_up(&fake_cxi, TEST_SEND_LAT, 2);
    fake_libfabric.domain_error = FI_ENOSYS;
    assert_true(failure(STAGE_PREPARE, "inside an allocation")->unsupported);
    fake_libfabric.domain_error = FI_EIO;
    assert_false(failure(STAGE_PREPARE, "fails in fi_domain")->unsupported);

    set_up(&fake_rxm, TEST_SEND_LAT, 2);
    fake_libfabric.domain_error = FI_ENOSYS;
    assert_false(failure(STAGE_PREPARE, "fails in fi_domain")->unsupported);
}

static const char *tampered_key, *tampered_value;

static void tamper(json_t *address, enum role from)
{
    (void)from;
    json_object_set_new(address, tampered_key, json_string(tampered_value));
}

static void a_peers_address_is_checked(void **state)
{
    static const char *const cases[][3] = {{"name", "", "malformed"},
                                           {"name", "0g", "malformed"},
                                           {"name", "abc", "malformed"},
                                           {"provider", "tcp", "and tcp at the peer"}};

    (void)state;
    FOR_EACH_IN_ARRAY (each, cases) {
        set_up(&fake_rxm, TEST_SEND_LAT, 2);
        tampered_key = (*each)[0];
        tampered_value = (*each)[1];
        pair.tamper = tamper;
        failure(STAGE_CONNECT, (*each)[2]);
    }
}

/* A letter for each trial's outcome. */
static void assert_trials(struct trial *items, size_t count, const char *expected)
{
    static const char letters[TRIAL_OUTCOME_COUNT] = {[TRIAL_PASSED] = 'p',
                                                      [TRIAL_LOST] = 'l',
                                                      [TRIAL_REJECTED] = 'r',
                                                      [TRIAL_UNSUPPORTED] = '-'};
    json_t *arguments = codec_encode(&trial_list_codec, &(struct trial_list){items, count, count});
    json_t *details = NULL;
    struct arena arena = {0};
    struct trial_answer answer;
    char outcomes[8] = "";

    pair.probe = LIBFABRIC_TRIAL_PROBE;
    pair.arguments = arguments;
    pair.details = &details;
    measure();
    assert_int_equal(
        codec_decode(&trial_answer_codec, details, &answer, &arena, &(struct error){0}), 0);
    for (size_t i = 0; i < answer.results.count; i++)
        outcomes[i] = letters[answer.results.items[i].outcome];
    assert_string_equal(outcomes, expected);
    assert_string_equal(answer.results.items->provider, fake_libfabric.provider->name);
    json_decref(arguments);
    json_decref(details);
    arena_free(&arena);
}

#define TRIAL(verb, bytes, many)                                                             \
    {                                                                                        \
        verb, bytes, many, many, .stall_ms = 20000, .verify = (many) == 1, .libfabric = true \
    }

static void trials_run_upwards_until_one_fails(void **state)
{
    struct trial trials[] = {TRIAL(VERB_WRITE, 50000, 1), TRIAL(VERB_WRITE, 38001, 1),
                             TRIAL(VERB_WRITE, 38000, 1), TRIAL(VERB_SEND, 8, 2),
                             TRIAL(VERB_SEND, 9000, 1),   TRIAL(VERB_READ, 9000, 1),
                             TRIAL(VERB_WRITE, 9000, 64)};

    (void)state;
    FOR_EACH_IN_ARRAY (provider, providers) {
        set_up(*provider, TEST_WRITE_BW, 1);
        assert_trials(trials, ARRAY_SIZE(trials), "ppppppp");
        fake_libfabric.refused_bytes = 38000;
        assert_trials(trials, ARRAY_SIZE(trials), "-rppppp");
    }
    set_up(&fake_cxi, TEST_WRITE_BW, 1);
    fake_libfabric.dropped_bytes = 38000;
    trials[1].stall_ms = 50;
    assert_trials(trials, ARRAY_SIZE(trials), "-lppppp");
}

int main(void)
{
    const struct CMUnitTest all[] = {
        cmocka_unit_test(every_test_runs_on_every_provider),
        cmocka_unit_test(the_depth_is_what_the_provider_allows),
        cmocka_unit_test(a_changed_byte_is_found_in_every_test),
        cmocka_unit_test(a_failure_is_told_in_the_providers_words),
        cmocka_unit_test(silence_ends_at_the_deadline),
        cmocka_unit_test(tcp_never_stands_in_for_rdma),
        cmocka_unit_test(only_the_ports_own_domain_is_taken),
        cmocka_unit_test(it_asks_for_an_api_that_both_sides_have),
        cmocka_unit_test(what_a_provider_cannot_do_is_skipped),
        cmocka_unit_test(a_login_with_no_cxi_service_is_no_fault),
        cmocka_unit_test(a_peers_address_is_checked),
        cmocka_unit_test(trials_run_upwards_until_one_fails),
    };

    unsetenv("FI_PROVIDER");
    return cmocka_run_group_tests(all, NULL, NULL);
}
