/* Traces of made-up routed networks: by themselves, and as a step of the ladder. */
#include "core/model/search.h"
#include "core/report/saved.h"
#include "tests/unit/support/cluster.h"
#include "tests/unit/support/faulty_network.h"
#include "tests/unit/support/routed_network.h"

#include <stdlib.h>

#define FLOWS 64
#define LEAF_SPINE .tiers = 1, .fan_out = 4, .lanes = 1

static const struct endpoint ends[] = {
    {"n1", "mlx5_0", 1, .fabric = FABRIC_ROCE, .address = "192.168.1.1", .netdev = "if-mlx5_0"},
    {"n2", "mlx5_0", 1, .fabric = FABRIC_ROCE, .address = "192.168.2.2", .netdev = "if-mlx5_0"}};

/* TRACE_SEEDS=200 looks harder, and prints how many were named. */
static uint64_t seed_count(void)
{
    const char *text = getenv("TRACE_SEEDS");

    return text ? strtoull(text, NULL, 10) : 6;
}

/* The seeds take turns at a cable that is bad upwards, downwards and both ways. */
static void spoil(struct routed_network *network, double loss, uint64_t seed)
{
    struct router *upper = &network->bad.upper;

    network->salt = network->seed = seed * 7919;
    upper->side = network_draw(&network->seed, 0, 1);
    upper->tier = network_draw(&network->seed, 1, network->tiers);
    upper->index = network_draw(&network->seed, 0,
                                network->fan_out * (upper->tier == 2 ? network->fan_out : 1) - 1);
    network->bad.lane = network_draw(&network->seed, 0, network->lanes - 1);
    network->loss_up = seed % 3 == 0 ? 0 : loss;
    network->loss_down = seed % 3 == 1 ? 0 : loss;
}

/* Without a bad cable, a host drops every fourth flow. */
static struct path_trace *trace_of(struct report *report, struct routed_network *network)
{
    struct label_list labels[2] = {0};

    routed_hosts(report, 2);
    for (uint32_t label = 1; label <= FLOWS; label++) {
        const bool fails = network->loss_up + network->loss_down > 0
                               ? routed_flow_loss(network, label) > 0
                               : label % 4 == 0;

        *LIST_ADD(&report->arena, &labels[fails]) = label;
    }
    struct path_trace *trace =
        trace_new(&report->arena, report, &ends[0], &ends[1], &labels[1], &labels[0]);

    routed_trace(network, report, trace);
    return trace;
}

/* Fails on any wrong address. Returns in what percentage of the runs both ends were named. */
static uint64_t percent_named(struct report *report, struct routed_network model, double loss)
{
    uint64_t named = 0;
    uint64_t volleys = 0;

    for (uint64_t seed = 1; seed <= seed_count(); seed++) {
        struct routed_network network = model;

        spoil(&network, loss, seed);
        const struct path_trace *trace = trace_of(report, &network);
        const struct trace_reading reading = trace_read(trace);
        const bool wrong = reading.verdict == TRACE_LINK &&
                           (!routed_is_at_fault(&network, reading.near) ||
                            (reading.far && !routed_is_at_fault(&network, reading.far)));

        if (wrong || reading.verdict == TRACE_HOST_LINK || (reading.verdict && loss == 0))
            fail_msg("seed %d, loss %.2f: verdict %d, %s to %s", (int)seed, loss, reading.verdict,
                     reading.near ?: "nothing", reading.far ?: "nothing");
        named += reading.verdict == TRACE_LINK && reading.far;
        volleys += trace->volleys;
    }
    if (getenv("TRACE_SEEDS"))
        print_message("loss %.2f, limit %.1f: %d of %d named, in %.1f volleys\n", loss,
                      model.answers_a_second, (int)named, (int)seed_count(),
                      (double)volleys / (double)seed_count());
    return 100 * named / seed_count();
}

static void a_dead_or_lossy_link_is_named_with_and_without_a_rate_limit(void **state)
{
    for (int limit = 0; limit <= 1; limit++) {
        const struct routed_network network = {LEAF_SPINE, .answers_a_second = limit};

        assert_in_range(percent_named(*state, network, 1), 80, 100);
        assert_in_range(percent_named(*state, network, 0.3), 80, 100);
    }
}

static void no_other_network_gets_a_wrong_link(void **state)
{
    static const struct routed_network networks[] = {
        {LEAF_SPINE, .symmetric = true},
        {LEAF_SPINE, .symmetric = true, .answers_by_flow = true, .answers_a_second = 1},
        {LEAF_SPINE, .answers_by_flow = true},
        {LEAF_SPINE, .from_loopback = true},
        {LEAF_SPINE, .answers_a_second = 1, .shared_limit = true},
        {LEAF_SPINE, .answers_a_second = 0.2},
        {LEAF_SPINE, .mute_upper = true},
        {LEAF_SPINE, .mute_upper = true, .symmetric = true},
        {LEAF_SPINE, .quotes_little = true},
        {.tiers = 1, .fan_out = 16, .lanes = 1},
        {.tiers = 1, .fan_out = 2, .lanes = 2},
        {.tiers = 1, .fan_out = 2, .lanes = 2, .from_loopback = true},
        {.tiers = 2, .fan_out = 3, .lanes = 1},
        {.tiers = 2, .fan_out = 3, .lanes = 1, .symmetric = true, .answers_a_second = 1},
    };
    static const double losses[] = {0, 0.05, 0.3, 0.95, 1};

    FOR_EACH_IN_ARRAY (network, networks) {
        FOR_EACH_IN_ARRAY (loss, losses)
            percent_named(*state, *network, *loss);
    }
}

static void a_deeper_network_and_parallel_links_are_no_obstacle(void **state)
{
    assert_in_range(
        percent_named(*state, (struct routed_network){.tiers = 2, .fan_out = 2, .lanes = 1}, 0.3),
        80, 100);
    assert_in_range(
        percent_named(*state, (struct routed_network){.tiers = 1, .fan_out = 2, .lanes = 2}, 0.3),
        80, 100);
}

static struct routed_network routed;
static double even_loss;

static double flow_loss(size_t from, size_t to, uint32_t label)
{
    return from == 0 || to == 0 ? even_loss + routed_flow_loss(&routed, label) : 0;
}

/* As -t does, with n1 alone on its leaf. */
static void troubleshoot(struct report *report, size_t hosts, const char *driver)
{
    struct network network = {.link_gbps = 100, .seed = routed.seed, .flow_loss = flow_loss};

    routed_hosts(report, hosts);
    cluster_facts(report, 1)->devices.value.items->driver = driver;
    report->mode = MODE_TROUBLESHOOT;
    plan_trials(report, TEST_WRITE_BW, ladder_pairs_hosts);
    network_climb(&network, report);
    const struct wanted_trace_list wanted = ladder_wanted_traces(report, &report->arena);

    FOR_EACH (each, &wanted) {
        struct path_trace *trace = report->observations->pairs.items[each->pair].trace =
            each->trace;

        routed_trace(&routed, report, trace);
    }
    diagnose_traffic(report);
}

static const struct finding *only_failure(const struct report *report)
{
    assert_true(report->findings.count > 0);
    assert_int_equal(report->findings.items->cause, CAUSE_BAD_PATH);
    if (report->findings.count > 1 && report->findings.items[1].result == RESULT_FAIL)
        fail_msg("%zu hosts: '%s', and also '%s'", report->hosts.count,
                 report->findings.items[0].summary, report->findings.items[1].summary);
    return report->findings.items;
}

static const char *detail_of(const struct finding *finding, const char *key)
{
    const struct detail *detail = LIST_FIND(&finding->details, key, key);

    return detail ? detail->text : NULL;
}

static void the_ladder_names_the_link_once_and_blames_no_host(void **state)
{
    static const size_t host_counts[] = {2, 3, 12};
    struct report *report = *state;

    FOR_EACH_IN_ARRAY (hosts, host_counts) {
        for (uint64_t seed = 1; seed <= 4; seed++) {
            struct report loaded = {0};
            struct error error;

            routed = (struct routed_network){LEAF_SPINE};
            spoil(&routed, seed % 2 ? 1 : 0.3, seed);
            troubleshoot(report, *hosts, "mlx5_ib");
            const struct finding *finding = only_failure(report);
            const char *link = detail_of(finding, "link");

            assert_non_null(link);
            const struct text_list words = text_split(&report->arena, link, " ");

            assert_true(routed_is_at_fault(&routed, words.items[0]) &&
                        routed_is_at_fault(&routed, words.items[2]));
            assert_true(finding->placed && finding->hosts.count == 0);
            assert_text_has(detail_of(finding, "flows"), ":4791");

            assert_int_equal(saved_copy(report, NULL, &loaded, &error), 0);
            diagnose_traffic(&loaded);
            assert_string_equal(detail_of(only_failure(&loaded), "link"), link);
            arena_free(&loaded.arena);
        }
    }
}

static void where_a_trace_cannot_tell_it_says_why_and_blames_no_host(void **state)
{
    static const struct {
        struct routed_network network;
        const char *driver;
        const char *reason;
        const char *tuple;
    } cases[] = {
        {{LEAF_SPINE, .mute = true}, "mlx5_ib", "no router answered", "UDP 192.168.1.1:"},
        {{LEAF_SPINE, .sprays = true}, "mlx5_ib", "packet spraying", "UDP 192.168.1.1:"},
        {{LEAF_SPINE}, "bnxt_re", "of n1 mlx5_0/1 cannot be predicted", "4791 (flow label 0x"},
    };

    FOR_EACH_IN_ARRAY (each, cases) {
        routed = each->network;
        spoil(&routed, 1, 1);
        troubleshoot(*state, 3, each->driver);
        const struct finding *finding = only_failure(*state);

        assert_false(finding->placed);
        assert_null(detail_of(finding, "link"));
        assert_evidence(finding, each->reason);
        assert_text_has(detail_of(finding, "flows"), each->tuple);
    }
}

static void a_link_that_loses_little_blames_no_host_either(void **state)
{
    for (uint64_t seed = 1; seed <= 3; seed++) {
        routed = (struct routed_network){LEAF_SPINE};
        spoil(&routed, 0.02, seed);
        troubleshoot(*state, 2, "mlx5_ib");
        assert_int_equal(only_failure(*state)->hosts.count, 0);
    }
}

static void loss_that_is_the_same_on_every_path_is_no_bad_path(void **state)
{
    static const double losses[] = {0, 0.002, 0.02, 0.08};
    const struct report *report = *state;

    FOR_EACH_IN_ARRAY (loss, losses) {
        for (uint64_t seed = 1; seed <= seed_count(); seed++) {
            routed = (struct routed_network){LEAF_SPINE, .seed = seed};
            even_loss = *loss;
            troubleshoot(*state, 2, "mlx5_ib");
            even_loss = 0;
            assert_false(ANY_OF(finding, &report->findings, finding->cause == CAUSE_BAD_PATH));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CLUSTER_TEST(a_dead_or_lossy_link_is_named_with_and_without_a_rate_limit),
        CLUSTER_TEST(no_other_network_gets_a_wrong_link),
        CLUSTER_TEST(a_deeper_network_and_parallel_links_are_no_obstacle),
        CLUSTER_TEST(the_ladder_names_the_link_once_and_blames_no_host),
        CLUSTER_TEST(where_a_trace_cannot_tell_it_says_why_and_blames_no_host),
        CLUSTER_TEST(a_link_that_loses_little_blames_no_host_either),
        CLUSTER_TEST(loss_that_is_the_same_on_every_path_is_no_bad_path),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
