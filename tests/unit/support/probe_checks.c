#include "tests/unit/support/probe_checks.h"

#include "perf/probe/rdma/device.h"

struct probe_pair pair;
struct fake_device *requester, *responder;

void pair_of(const struct fake_profile *from, const struct fake_profile *to, enum test test)
{
    device_close();
    fake_reset();
    requester = fake_add(from);
    responder = to ? fake_add(to) : requester;
    pair = (struct probe_pair){
        .spec = {.test = test,
                 .size_bytes = test_infos[test].default_size_bytes,
                 .iterations = PAIR_ITERATIONS,
                 .timeout_ms = 20000},
        .endpoints = {fake_endpoint(requester), fake_endpoint(responder)},
    };
}

static bool run_cleanly(void)
{
    const bool succeeded = probe_pair_run(&pair);

    device_close();
    assert_string_equal(fake_violation(), "");
    assert_int_equal(fake_live_objects(), 0);
    return succeeded;
}

static void assert_ends_agree_on_bytes(void)
{
    const struct probe_outcome *outcomes = pair.outcomes;

    for (size_t own = 0; own < 2 && !endpoint_same(&pair.endpoints[0], &pair.endpoints[1]); own++) {
        const struct measurement *sent = &outcomes[own].measurement;
        const uint64_t bytes =
            (sent->iterations + sent->method.warmup_iterations) * pair.spec.size_bytes;

        assert_int_equal(outcomes[own].counts.completed_bytes, bytes);
        if (!outcomes[1 - own].counts.by_port)
            assert_int_equal(outcomes[1 - own].counts.served_bytes, bytes);
    }
}

const struct measurement *assert_measured(void)
{
    const struct measurement *measurement = &pair.outcomes[ROLE_REQUESTER].measurement;

    if (!run_cleanly())
        fail_msg("%s from %s: '%s', '%s'", test_names[pair.spec.test], pair.endpoints[0].device,
                 pair.outcomes[0].message, pair.outcomes[1].message);
    assert_true(measurement->iterations > 0 && measurement->elapsed_ns > 0);
    if (test_is_bandwidth(pair.spec.test))
        assert_true(measurement->bandwidth_gbps > 0 && measurement->latency_us.max == 0);
    else
        assert_true(measurement->latency_us.max > 0 && measurement->bandwidth_gbps == 0);
    if (test_is_bandwidth(pair.spec.test))
        assert_ends_agree_on_bytes();
    return measurement;
}

static const struct probe_error *assert_error(const struct probe_outcome *outcome,
                                              const char *fragment)
{
    assert_true(outcome->status < 0);
    if (!text_contains(outcome->message, fragment))
        fail_msg("'%s' lacks '%s'", outcome->message, fragment);
    return &outcome->error;
}

const struct probe_error *assert_fails(enum role role, enum stage stage, const char *fragment)
{
    assert_false(run_cleanly());

    const struct probe_error *error = assert_error(&pair.outcomes[role], fragment);
    assert_int_equal(error->stage, stage);
    assert_false(error->unsupported);
    return error;
}

void assert_skipped(const char *fragment)
{
    assert_false(run_cleanly());
    assert_true(assert_error(&pair.outcomes[pair.outcomes[0].error.unsupported ? 0 : 1], fragment)
                    ->unsupported);
}
