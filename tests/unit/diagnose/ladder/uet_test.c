/* The UET rungs' reasoning, against a made-up network that answers for both ends of each trial. */
#include "diagnose/ladder/ladder.h"
#include "tests/unit/support/cluster.h"
#include "tests/unit/support/traffic_diagnosis.h"

#define MOST_WAVES 50
#define ECN_MASK 3
#define BOTH (1U << CARRIER_UET_IP | 1U << CARRIER_UET_UDP)

/* What happens to packets on their way into one host, or into all with host 0. */
struct network_fault {
    size_t host;
    uint32_t dropped_carriers;
    bool drops_tcp;
    bool drops_all;
    bool drops_odd_flows;
    bool stalls;
    uint8_t dropped_tos;
    uint32_t largest_bytes;
    uint8_t tos_cleared;
    uint8_t tos_set;
    bool congested;
    bool unprivileged;
    bool no_udp_anywhere;
};

static bool is_at(const struct network_fault *fault, const struct endpoint *endpoint)
{
    return !fault->host || cluster_number(endpoint) == fault->host;
}

static struct trial_result outcome(enum trial_outcome kind)
{
    static const struct probe_error lost = {.stage = STAGE_RUN, .message = "none arrived"};
    static const struct probe_error denied = {.message = "add --sudo", .unsupported = true};

    return (struct trial_result){.outcome = kind,
                                 .error = kind == TRIAL_PASSED ? NULL
                                          : kind == TRIAL_LOST ? &lost
                                                               : &denied};
}

static bool drops(const struct network_fault *fault, const struct trial *trial)
{
    if (fault->drops_all || (fault->stalls && trial->stall_ms < 2000))
        return true;
    if (trial->verb == VERB_TCP)
        return fault->drops_tcp;
    return (fault->dropped_carriers & 1U << trial->carrier) ||
           (fault->dropped_tos && trial->tos == fault->dropped_tos) ||
           (fault->drops_odd_flows && trial->carrier == CARRIER_UET_UDP && trial->flow_label % 2) ||
           (fault->largest_bytes && trial->size_bytes > fault->largest_bytes);
}

static struct trial_result arrival(const struct network_fault *fault, const struct pair_log *pair,
                                   const struct trial *trial)
{
    struct trial_result result = {.tos = trial->tos};

    assert_true(trial->verb == VERB_TCP || trial->carrier != CARRIER_NONE);
    if (fault->unprivileged && trial->carrier == CARRIER_UET_IP)
        return outcome(TRIAL_UNSUPPORTED);
    if (fault->no_udp_anywhere && trial->carrier == CARRIER_UET_UDP)
        return outcome(TRIAL_LOST);
    if (!is_at(fault, &pair->to))
        return fault->drops_all && trial->verb == VERB_TCP && is_at(fault, &pair->from)
                   ? outcome(TRIAL_LOST)
                   : result;
    result.tos = (uint8_t)((result.tos & ~fault->tos_cleared) | fault->tos_set);
    if (fault->congested && (result.tos & ECN_MASK))
        result.tos |= ECN_MASK;
    return drops(fault, trial) ? outcome(TRIAL_LOST) : result;
}

/* The requester never hears an answer to a packet: the responder's word has to do. */
static void answer(struct report *report, const struct network_fault *fault,
                   const struct batch *batch)
{
    struct pair_log *pair = &report->observations->pairs.items[batch->pair];
    struct trial_answer sent = {0};
    struct trial_answer served = {0};

    FOR_EACH (trial, &batch->trials) {
        const struct trial_result result = arrival(fault, pair, trial);
        const bool tcp = trial->verb == VERB_TCP;

        *LIST_ADD(&report->arena, &sent.results) = tcp ? result : outcome(TRIAL_LOST);
        *LIST_ADD(&report->arena, &served.results) = tcp ? outcome(TRIAL_PASSED) : result;
    }
    pair_log_record(&report->arena, pair, batch->step, &batch->trials, &sent, &served, NULL);
}

static struct endpoint endpoint_of(struct report *report, size_t number)
{
    return (struct endpoint){.host = cluster_host(report, number)->name,
                             .device = "uet0",
                             .port = 1,
                             .fabric = FABRIC_UET,
                             .address = arena_printf(&report->arena, "10.0.0.%zu", number),
                             .netdev = "if-uet0"};
}

static struct route *route_of(struct report *report, size_t number)
{
    return cluster_facts(report, number)->net.routes.value.items;
}

static void build(struct report *report, size_t count, bool native)
{
    cluster_hosts(report, count);
    report->mode = MODE_TROUBLESHOOT;
    report->observations = ARENA_NEW(&report->arena, struct observations);
    for (size_t from = 1; from <= count; from++) {
        struct rdma_device *device = cluster_nic(
            report, from, "uet0", FABRIC_UET, arena_printf(&report->arena, "10.0.0.%zu/24", from));
        struct net_facts *net = &cluster_facts(report, from)->net;
        struct route route = {.netdev = "if-uet0", .table = ROUTE_TABLE_MAIN};

        device->driver = native ? "uet_ref" : "rdma_uprot";
        net->netdevs.value.items[0].mtu = (struct fact_u64){FACT_PRESENT, 9000};
        assert_true(ip_prefix_parse("10.0.0.0/24", &route.destination));
        net->routes = (struct fact_routes){FACT_PRESENT, {0}};
        *LIST_ADD(&report->arena, &net->routes.value) = route;
        for (size_t to = 1; to <= count; to++) {
            if (ladder_pairs_hosts(from - 1, to - 1, count))
                *LIST_ADD(&report->arena, &report->observations->pairs) = (struct pair_log){
                    .from = endpoint_of(report, from), .to = endpoint_of(report, to)};
        }
    }
}

/* Always by way of JSON, as --save and --load would take it. */
static void climb(struct report *report, struct network_fault fault)
{
    struct ladder_plan plan;
    struct error error;
    int waves = 0;

    while ((plan = ladder_next(report, &report->arena)).batches.count > 0) {
        assert_in_range(++waves, 0, MOST_WAVES);
        FOR_EACH (batch, &plan.batches)
            answer(report, &fault, batch);
    }
    assert_int_equal(plan.sound.count, 0);

    json_t *saved = codec_encode(&observations_codec, report->observations);
    assert_int_equal(
        codec_decode(&observations_codec, saved, report->observations, &report->arena, &error), 0);
    json_decref(saved);
    diagnose_traffic(report);
}

static const struct finding *only_finding(struct report *report, enum cause cause,
                                          enum result result, const char *hosts)
{
    const struct finding *finding = assert_finding(report, 0, cause, result, hosts);

    assert_int_equal(report->findings.count, 1);
    assert_false(text_contains(fix_of(report, finding), "4791") ||
                 text_contains(fix_of(report, finding), "PFC") ||
                 text_contains(fix_of(report, finding), "{"));
    return finding;
}

/* On each host in turn of three, which are all climbed, and of twelve, which are screened. */
static const struct finding *put_on_its_host(struct report *report, struct network_fault fault,
                                             enum cause cause, bool native, enum result result)
{
    static const size_t counts[] = {3, 12};

    FOR_EACH_IN_ARRAY (count, counts) {
        for (fault.host = 1; fault.host <= *count; fault.host++) {
            build(report, *count, native);
            climb(report, fault);
            only_finding(report, cause, result, cluster_host(report, fault.host)->name);
        }
    }
    return report->findings.items;
}

static const struct finding *blamed_on_its_host(struct report *report, struct network_fault fault,
                                                enum cause cause)
{
    return put_on_its_host(report, fault, cause, false, RESULT_FAIL);
}

/* It fails an adapter, and is only advice for uprot. */
static const struct finding *harms_only_adapters(struct report *report, struct network_fault fault,
                                                 enum cause cause)
{
    assert_evidence(put_on_its_host(report, fault, cause, false, RESULT_INFO),
                    "does not stop uprot");
    assert_int_equal(report->verdict, RESULT_PASS);
    return put_on_its_host(report, fault, cause, true, RESULT_FAIL);
}

static const char *rungs_text(struct report *report)
{
    struct text_list lines = {0};

    FOR_EACH (rung, &report->rungs)
        text_list_add(&report->arena, &lines, "%s %s", rung->name, result_names[rung->result]);
    return text_list_join(&report->arena, &lines, ", ");
}

static void healthy_hosts_climb_only_the_uet_rungs(void **state)
{
    static const struct network_fault harmless[] = {
        {0}, {.congested = true}, {.host = 2, .stalls = true}};

    FOR_EACH_IN_ARRAY (fault, harmless) {
        build(*state, 3, false);
        climb(*state, *fault);
        assert_int_equal(((struct report *)*state)->findings.count, 0);
        assert_string_equal(rungs_text(*state),
                            "hosts PASS, differences PASS, on-link PASS, tcp PASS, protocol 253 "
                            "PASS, udp 4793 PASS, full frames PASS, dscp and ecn PASS");
    }
}

static void a_filter_is_named_by_what_it_drops(void **state)
{
    static const struct {
        struct network_fault fault;
        const char *summary;
    } cases[] = {
        {{.dropped_carriers = 1U << CARRIER_UET_IP}, "packets of IP protocol 253 to n12 are"},
        {{.dropped_carriers = BOTH}, "IP protocol 253 and UDP port 4793 to n12"},
        {{.dropped_tos = 46 << 2}, "with DSCP 46"},
    };

    FOR_EACH_IN_ARRAY (each, cases)
        assert_text_has(blamed_on_its_host(*state, each->fault, CAUSE_UET_FILTERED)->summary,
                        each->summary);
    assert_text_has(harms_only_adapters(
                        *state, (struct network_fault){.dropped_carriers = 1U << CARRIER_UET_UDP},
                        CAUSE_UET_FILTERED)
                        ->summary,
                    "packets of UDP port 4793 to n12 are");
    assert_text_has(harms_only_adapters(*state, (struct network_fault){.dropped_tos = ECN_MASK},
                                        CAUSE_UET_FILTERED)
                        ->summary,
                    "with DSCP 0, CE");
}

static void what_is_harmless_everywhere_hides_no_filter_among_many_hosts(void **state)
{
    struct report *report = *state;

    build(report, 24, false);
    climb(report, (struct network_fault){.host = 23,
                                         .dropped_carriers = 1U << CARRIER_UET_IP,
                                         .no_udp_anywhere = true});
    assert_int_equal(report->findings.items->cause, CAUSE_UET_FILTERED);
    assert_int_equal(report->findings.items->result, RESULT_FAIL);
    assert_true(text_list_has(&report->findings.items->hosts, "n23"));
}

static void two_hosts_share_the_blame_and_the_direction_is_given(void **state)
{
    build(*state, 2, false);
    climb(*state, (struct network_fault){.host = 1, .dropped_carriers = BOTH});
    assert_text_has(only_finding(*state, CAUSE_UET_FILTERED, RESULT_FAIL, "n[1-2]")->summary,
                    "from n2 to n1");
}

static void rewritten_bits_are_told_apart(void **state)
{
    assert_text_has(put_on_its_host(*state, (struct network_fault){.tos_cleared = 0xfc},
                                    CAUSE_DSCP_REWRITTEN, false, RESULT_INFO)
                        ->summary,
                    "the DSCP bits");
    assert_evidence(harms_only_adapters(*state, (struct network_fault){.tos_cleared = ECN_MASK},
                                        CAUSE_DSCP_REWRITTEN),
                    "sent as DSCP 0, ECT(0); arrived as DSCP 0, Not-ECT");
    assert_evidence(harms_only_adapters(*state, (struct network_fault){.tos_set = ECN_MASK},
                                        CAUSE_DSCP_REWRITTEN),
                    "sent as DSCP 46, Not-ECT; arrived as DSCP 46, CE");
}

static void the_largest_frame_is_found_to_the_byte(void **state)
{
    static const uint32_t limits[] = {128, 1107, 1500, 8999};

    FOR_EACH_IN_ARRAY (limit, limits)
        assert_int_equal(blamed_on_its_host(*state, (struct network_fault){.largest_bytes = *limit},
                                            CAUSE_PATH_MTU)
                             ->details.items[0]
                             .number,
                         *limit);
}

static void a_dead_network_or_path_is_no_filter(void **state)
{
    blamed_on_its_host(*state, (struct network_fault){.drops_all = true}, CAUSE_NO_ROUTE);
    blamed_on_its_host(*state, (struct network_fault){.drops_odd_flows = true}, CAUSE_BAD_PATH);
}

static void a_firewall_that_also_stops_tcp_is_still_a_filter(void **state)
{
    build(*state, 3, false);
    climb(*state, (struct network_fault){.host = 2, .drops_tcp = true});
    only_finding(*state, CAUSE_UNKNOWN, RESULT_INFO, "n2");
    build(*state, 3, false);
    climb(*state, (struct network_fault){.host = 2, .drops_tcp = true, .dropped_carriers = BOTH});
    assert_finding(*state, 0, CAUSE_UET_FILTERED, RESULT_FAIL, "n2");
}

static void a_router_stops_uprot_and_not_hardware(void **state)
{
    for (int native = 0; native < 2; native++) {
        build(*state, 3, native);
        assert_true(ip_parse("10.0.0.254", &route_of(*state, 3)->gateway));
        climb(*state, (struct network_fault){0});
        if (native)
            assert_int_equal(((struct report *)*state)->findings.count, 0);
        else
            assert_evidence(only_finding(*state, CAUSE_NO_ROUTE, RESULT_FAIL, "n3"),
                            "by the router 10.0.0.254");
    }
}

static void without_privilege_udp_is_still_tried(void **state)
{
    build(*state, 3, false);
    climb(*state, (struct network_fault){.host = 3, .unprivileged = true, .tos_cleared = 0xfc});
    assert_text_has(rungs_text(*state), "protocol 253 SKIP, udp 4793 PASS, full frames PASS");
    only_finding(*state, CAUSE_DSCP_REWRITTEN, RESULT_INFO, "n3");
}

static void adapters_that_keep_the_packets_are_not_blamed(void **state)
{
    build(*state, 3, true);
    climb(*state, (struct network_fault){.dropped_carriers = BOTH});
    assert_int_equal(((struct report *)*state)->findings.count, 0);
    assert_text_has(rungs_text(*state), "protocol 253 SKIP, udp 4793 SKIP");
    build(*state, 3, true);
    climb(*state, (struct network_fault){.host = 2, .dropped_carriers = BOTH});
    only_finding(*state, CAUSE_UET_FILTERED, RESULT_FAIL, "n2");
}

static void on_hardware_only_the_named_class_fails(void **state)
{
    struct report *report = *state;

    for (int named = 0; named < 2; named++) {
        build(report, 3, true);
        report->criteria.tos = (struct setting){named, 26 << 2};
        climb(report, (struct network_fault){.host = 1, .tos_cleared = 0xfc});
        only_finding(report, CAUSE_DSCP_REWRITTEN, named ? RESULT_FAIL : RESULT_INFO, "n1");
    }
}

static void a_missing_provider_hides_no_fault_of_the_path(void **state)
{
    build(*state, 3, false);
    seen_by_a_check(*state, CAUSE_PROVIDER_MISSING, RESULT_FAIL, "n2", NULL);
    climb(*state, (struct network_fault){.host = 2, .dropped_carriers = BOTH});
    assert_finding(*state, 1, CAUSE_UET_FILTERED, RESULT_FAIL, "n2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CLUSTER_TEST(healthy_hosts_climb_only_the_uet_rungs),
        CLUSTER_TEST(a_filter_is_named_by_what_it_drops),
        CLUSTER_TEST(what_is_harmless_everywhere_hides_no_filter_among_many_hosts),
        CLUSTER_TEST(two_hosts_share_the_blame_and_the_direction_is_given),
        CLUSTER_TEST(rewritten_bits_are_told_apart),
        CLUSTER_TEST(the_largest_frame_is_found_to_the_byte),
        CLUSTER_TEST(a_dead_network_or_path_is_no_filter),
        CLUSTER_TEST(a_firewall_that_also_stops_tcp_is_still_a_filter),
        CLUSTER_TEST(a_router_stops_uprot_and_not_hardware),
        CLUSTER_TEST(without_privilege_udp_is_still_tried),
        CLUSTER_TEST(adapters_that_keep_the_packets_are_not_blamed),
        CLUSTER_TEST(on_hardware_only_the_named_class_fails),
        CLUSTER_TEST(a_missing_provider_hides_no_fault_of_the_path),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
