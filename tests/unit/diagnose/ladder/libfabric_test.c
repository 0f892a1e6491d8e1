/* The last rung, over a network on which verbs is clean. */
#include "core/model/search.h"
#include "tests/unit/support/faulty_network.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

struct layer {
    size_t hosts;
    enum fabric fabric;
    bool absent;
    bool named;
    const char *job_provider;
    struct named_text job_variable;
    int setup_code; /* on n2 */
    enum stage setup_stage;
    uint32_t size_bytes;   /* longer writes of n2's fail */
    uint32_t flight_bytes; /* likewise, in flight */
};

static struct report report;

static void answer(const struct layer *layer, const struct batch *batch)
{
    static const struct probe_error refusal = {STAGE_RUN, "refused", .code = EIO,
                                               .status = {true, 2}};
    const struct probe_error setup = {layer->setup_stage, "no endpoint", "n2",
                                      .code = layer->setup_code,
                                      .unsupported = layer->setup_code == EOPNOTSUPP};
    struct pair_log *pair = &report.observations->pairs.items[batch->pair];
    const bool asks = text_equal(pair->from.host, "n2");
    const bool cured = layer->setup_code == EINVAL && batch->trials.items->small_universe;
    const bool unready = layer->setup_code && !cured && (asks || text_equal(pair->to.host, "n2"));
    const struct trial *failure = NULL;
    struct trial_answer requester = {0};

    FOR_EACH (trial, &batch->trials) {
        if (asks && trial->verb == VERB_WRITE &&
            (!failure || trial->size_bytes < failure->size_bytes) &&
            (trial->size_bytes > (layer->size_bytes ?: UINT32_MAX) ||
             trial->size_bytes * trial->depth > (layer->flight_bytes ?: UINT32_MAX)))
            failure = trial;
    }
    FOR_EACH (trial, &batch->trials) {
        const bool later =
            failure && (trial->size_bytes > failure->size_bytes ||
                        (trial->size_bytes == failure->size_bytes && trial > failure));

        *LIST_ADD(&report.arena, &requester.results) =
            (struct trial_result){trial == failure ? TRIAL_REJECTED
                                  : later          ? TRIAL_UNSUPPORTED
                                                   : TRIAL_PASSED,
                                  trial == failure ? &refusal : NULL, .provider = "cxi"};
    }
    pair_log_record(&report.arena, pair, batch->step, &batch->trials, &requester, NULL,
                    unready ? arena_copy(&report.arena, &setup, sizeof(setup)) : NULL);
}

static const struct rung *troubleshoot(struct layer layer)
{
    struct network network = {.host_count = layer.hosts ?: 3, .link_gbps = 100};

    arena_free(&report.arena);
    report = (struct report){0};
    for (size_t i = 0; i < network.host_count; i++)
        network.facts[i] = ARENA_NEW(&report.arena, struct facts);
    network_climb(&network, &report);
    report.settings.spec.engine = layer.named ? ENGINE_LIBFABRIC : ENGINE_DEFAULT;
    for (size_t i = 0; i < network.host_count; i++) {
        network.facts[i]->settings.has_libfabric = !layer.absent;
        if (layer.job_provider)
            *LIST_ADD(&report.arena, &network.facts[i]->environment.value) =
                (struct named_text){"FI_PROVIDER", layer.job_provider};
        if (layer.job_variable.name)
            *LIST_ADD(&report.arena, &network.facts[i]->environment.value) = layer.job_variable;
    }
    FOR_EACH (pair, &report.observations->pairs)
        pair->from.fabric = pair->to.fabric = layer.fabric ?: FABRIC_ROCE;
    for (struct ladder_plan plan; (plan = ladder_next(&report, &report.arena)).batches.count > 0;) {
        FOR_EACH (batch, &plan.batches) {
            assert_true(batch->trials.items->libfabric);
            answer(&layer, batch);
        }
    }
    diagnose_traffic(&report);
    return LIST_FIND(&report.rungs, name, "libfabric");
}

static const struct finding *expect(enum cause cause, enum result result)
{
    assert_int_equal(report.findings.count, 1);
    assert_string_equal(cause_names[report.findings.items->cause], cause_names[cause]);
    assert_int_equal(report.findings.items->result, result);
    assert_string_equal(text_list_join(&report.arena, &report.findings.items->hosts, " "), "n2");
    return report.findings.items;
}

static void it_is_climbed_only_where_it_is_installed(void **state)
{
    (void)state;
    assert_null(troubleshoot((struct layer){.absent = true}));
    assert_string_equal(troubleshoot((struct layer){0})->summary,
                        "send, write and read up to 192 KiB, on cxi");
    assert_int_equal(report.findings.count, 0);
}

static void a_failure_is_advice_unless_something_needs_it(void **state)
{
    const struct layer broken = {.setup_code = EINVAL, .setup_stage = STAGE_PREPARE};
    struct layer layer = broken;

    (void)state;
    assert_int_equal(troubleshoot(layer)->result, RESULT_INFO);
    assert_non_null(
        LIST_FIND(&expect(CAUSE_LIBFABRIC_UNUSABLE, RESULT_INFO)->details, key, "variable"));
    layer.job_provider = "tcp";
    assert_int_equal(troubleshoot(layer)->result, RESULT_INFO);
    layer.job_provider = "verbs";
    troubleshoot(layer);
    expect(CAUSE_LIBFABRIC_UNUSABLE, RESULT_FAIL);
    layer = broken;
    layer.named = true;
    layer.hosts = 8; /* of which the screen sends only two up the other rungs */
    troubleshoot(layer);
    expect(CAUSE_LIBFABRIC_UNUSABLE, RESULT_FAIL);
}

static void only_a_job_that_would_meet_the_failure_fails_the_host(void **state)
{
    static const struct {
        const char *provider;
        struct named_text variable;
        enum result result;
    } jobs[] = {
        {"mlx", {"I_MPI_FABRICS", "shm:ofi"}, RESULT_INFO},
        {NULL, {"I_MPI_FABRICS", "shm:ofi"}, RESULT_INFO},
        {"psm3", {"OMPI_MCA_mtl", "ofi"}, RESULT_INFO},
        {"^verbs", {0}, RESULT_INFO},
        {"verbs", {"FI_UNIVERSE_SIZE", "16"}, RESULT_INFO},
        {"^psm3", {"OMPI_MCA_mtl", "ofi"}, RESULT_FAIL},
        {"shm,verbs;ofi_rxm", {0}, RESULT_FAIL},
        {NULL, {"I_MPI_OFI_PROVIDER", "Verbs"}, RESULT_FAIL},
    };

    (void)state;
    FOR_EACH_IN_ARRAY (job, jobs) {
        assert_int_equal(troubleshoot((struct layer){.job_provider = job->provider,
                                                     .job_variable = job->variable,
                                                     .setup_code = EINVAL,
                                                     .setup_stage = STAGE_PREPARE})
                             ->result,
                         job->result);
        expect(CAUSE_LIBFABRIC_UNUSABLE, job->result);
    }
    troubleshoot((struct layer){.job_provider = "verbs",
                                .job_variable = {"FI_UNIVERSE_SIZE", "16"},
                                .setup_code = EINVAL,
                                .setup_stage = STAGE_PREPARE});
    assert_true(
        text_contains(fix_of(&report, report.findings.items), "the job's FI_UNIVERSE_SIZE"));
}

static void a_library_with_no_provider_is_no_finding_unless_named(void **state)
{
    struct layer layer = {.setup_code = ENODATA, .setup_stage = STAGE_OPEN};

    (void)state;
    troubleshoot(layer);
    assert_int_equal(report.findings.count, 0);
    layer.named = true;
    troubleshoot(layer);
    expect(CAUSE_LIBFABRIC_UNUSABLE, RESULT_FAIL);
}

static void an_engine_that_was_named_and_never_ran_is_no_pass(void **state)
{
    struct layer layer = {.hosts = 2, .setup_code = EOPNOTSUPP, .setup_stage = STAGE_OPEN};

    (void)state;
    assert_int_equal(troubleshoot(layer)->result, RESULT_SKIP);
    assert_int_equal(report.verdict, RESULT_PASS);
    layer.named = true;
    troubleshoot(layer);
    assert_int_equal(report.findings.count, 0);
    assert_int_equal(report.verdict, RESULT_SKIP);
}

static void a_limit_is_found_to_the_byte(void **state)
{
    uint64_t seed = 20;

    (void)state;
    for (int round = 0; round < 20; round++) {
        const uint32_t bytes = network_draw(&seed, 8, 1U << (9 + round / 2));

        troubleshoot((struct layer){.named = round % 2,
                                    .fabric = round % 2 ? FABRIC_ROCE : FABRIC_SLINGSHOT,
                                    .size_bytes = bytes});
        assert_true(
            LIST_FIND(&expect(CAUSE_SIZE_LIMIT, RESULT_FAIL)->details, key, "last_good_bytes")
                ->number == bytes);
        assert_true(!LIST_FIND(&report.rungs, name, "queue pairs") == !(round % 2));
        assert_int_equal(text_contains(fix_of(&report, report.findings.items), "update libfabric"),
                         round % 2);
    }
    troubleshoot((struct layer){.size_bytes = 38000});
    expect(CAUSE_LIBFABRIC_UNUSABLE, RESULT_INFO);
    troubleshoot((struct layer){.named = true, .flight_bytes = 38000});
    expect(CAUSE_LOAD_LIMIT, RESULT_FAIL);
    troubleshoot((struct layer){.named = true, .flight_bytes = 64 * 38000});
    assert_true(LIST_FIND(&expect(CAUSE_LOAD_LIMIT, RESULT_FAIL)->details, key, "last_good_bytes")
                    ->number == 38000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_is_climbed_only_where_it_is_installed),
        cmocka_unit_test(a_failure_is_advice_unless_something_needs_it),
        cmocka_unit_test(only_a_job_that_would_meet_the_failure_fails_the_host),
        cmocka_unit_test(a_library_with_no_provider_is_no_finding_unless_named),
        cmocka_unit_test(an_engine_that_was_named_and_never_ran_is_no_pass),
        cmocka_unit_test(a_limit_is_found_to_the_byte),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);

    arena_free(&report.arena);
    return failures;
}
