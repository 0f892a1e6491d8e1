/* The UET checks: each fault beside a healthy twin. */
#include "core/model/search.h"
#include "tests/unit/support/facts_builder.h"

#include <linux/capability.h>

struct uet_host {
    struct facts *facts;
    struct built_card card;
};

static void install(struct facts *facts, const char *programs)
{
    const struct text_list names = text_split(&built.arena, programs, " ");

    facts->uet.programs = (struct fact_named_texts){FACT_PRESENT, {0}};
    FOR_EACH (name, &names)
        *LIST_ADD(&built.arena, &facts->uet.programs.value) = (struct named_text){*name, "/bin"};
}

static struct uet_host uprot_host(void)
{
    const size_t number = built.hosts.count + 1;
    struct facts *facts = build_host(arena_printf(&built.arena, "n%zu", number));
    const struct built_card card = build_software(
        facts, "rdma_uprot", "uprot0", "eth1", arena_printf(&built.arena, "10.0.0.%zu/24", number));

    install(facts, "ip ping arp sudo ibv_ru_pingpong ibv_ru_rma");
    SET(facts->identity.capabilities, UINT64_C(1) << CAP_NET_RAW);
    SET(facts->uet.port_taken, false);
    SET(facts->uet.ipv6, true);
    return (struct uet_host){facts, card};
}

static struct uet_host native_host(void)
{
    struct facts *facts = build_host("n1");
    const struct built_card card = build_roce(facts, "uet_ref0", "eth1", "10.0.0.1/24");

    FOR_EACH (entry, &card.port->gids.value)
        entry->type = GID_TYPE_UET_IP;
    install(facts, "ibv_ru_pingpong ibv_ru_rma");
    return (struct uet_host){facts, card};
}

static void a_healthy_host_passes_all_five(void **state)
{
    static const char *const names[] = {"uet-device", "uet-stack", "uet-privilege",
                                        "uet-environment", "uet-mtu"};

    (void)state;
    build_env(uprot_host().facts, "UET_PDS", "pds");
    assert_findings("");
    FOR_EACH_IN_ARRAY (name, names)
        assert_string_equal(built_result(*name, NULL), "PASS");
}

static void other_hosts_get_no_uet_row(void **state)
{
    (void)state;
    build_roce(build_host("n1"), "mlx5_0", "eth1", "10.0.0.1/24");
    assert_findings("");
    FOR_EACH (row, &built.checks)
        assert_false(text_starts_with(row->check, "uet"));
}

static void a_native_device_needs_no_privilege_and_gets_no_roce_advice(void **state)
{
    const struct uet_host host = native_host();

    (void)state;
    SET(host.facts->identity.capabilities, 0);
    SET(host.card.netdev->qos.pfc_priorities, 0);
    assert_findings("");
    assert_string_equal(built_result("uet-privilege", NULL), "PASS");
    assert_string_equal(built_result("qos", NULL), "no row");
    SET(host.card.netdev->qos.pfc_priorities, 8);
    assert_findings("");
    assert_true(text_contains(built_row("uet-device", "eth1")->summary, "runs with it off"));
}

static void a_native_device_that_has_stopped_fails(void **state)
{
    struct fact_counters *counters = &native_host().card.device->hw_counters;
    struct counter *alive = LIST_ADD(&built.arena, &counters->value);

    (void)state;
    counters->presence = FACT_PRESENT;
    *alive = (struct counter){"progress_alive", {FACT_PRESENT, 1}};
    assert_findings("");
    alive->value.value = 0;
    assert_findings("FAIL kernel-fault n1");
}

static void a_module_with_no_link_is_one_finding(void **state)
{
    struct facts *facts = build_host("n1");

    (void)state;
    build_module(facts, "rdma_uprot");
    assert_findings("FAIL no-device n1");
    assert_string_equal(built_result("uet-device", NULL), "FAIL");
    build_roce(facts, "mlx5_0", "eth1", "10.0.0.1/24");
    assert_findings("INFO no-device n1");
    assert_true(first_finding_says("type uprot"));
}

static void a_dead_link_or_a_vlan_or_a_foreign_gid_fails(void **state)
{
    const struct uet_host host = uprot_host();

    (void)state;
    SET(host.card.netdev->carrier, false);
    assert_findings("FAIL port-down n1");
    assert_string_equal(built_result("uet-device", NULL), "FAIL");
    SET(host.card.netdev->carrier, true);
    built.criteria.gid_index = (struct setting){true, 0};
    assert_findings("FAIL gid-unusable n1");
    built.criteria.gid_index.value = 1;
    assert_findings("");
    host.card.netdev->kind = "vlan";
    assert_findings("FAIL uet-setting n1");
}

static void a_provider_is_explained_by_where_it_is(void **state)
{
    const struct uet_host host = uprot_host();
    struct uet_facts *uet = &host.facts->uet;

    (void)state;
    SET(host.card.device->verbs.listed, false);
    UNSET(uet->provider, FACT_NOT_THERE);
    assert_findings("FAIL provider-missing n1");
    assert_true(first_finding_says("--env LD_LIBRARY_PATH=FORK/build/lib"));
    SET(uet->provider, "/home/my fork/lib/libuprot-rdmav57.so");
    assert_findings("FAIL provider-missing n1");
    assert_true(first_finding_says("--env 'LD_LIBRARY_PATH=/home/my fork/lib'"));
    uet->provider_on_path = true;
    assert_findings("INFO provider-missing n1");
    uet->provider_error = "libuet_verbs.so: cannot open shared object file";
    assert_findings("FAIL provider-missing n1");
    assert_true(first_finding_says("libuet_verbs.so"));
}

static void missing_programs_fail_where_they_are_needed(void **state)
{
    struct facts *facts = uprot_host().facts;

    (void)state;
    install(facts, "ip ping");
    assert_findings("INFO tool-missing n1");
    facts->uet.bin_dir = "build/bin";
    assert_findings("FAIL tool-missing n1");
    install(facts, "ip ibv_ru_pingpong ibv_ru_rma");
    assert_findings("FAIL tool-missing n1");
    assert_true(first_finding_says("iputils-ping"));
}

static void leftovers_are_named(void **state)
{
    struct uet_facts *uet = &uprot_host().facts->uet;

    (void)state;
    *LIST_ADD(&built.arena, &uet->links) =
        (struct uet_link){"eth1", {FACT_PRESENT, 7}, {FACT_PRESENT, 4}};
    assert_findings("INFO uet-setting n1");
    uet->links.count = 0;
    uet->port_taken.value = true;
    assert_findings("FAIL port-conflict n1");
    text_list_add(&built.arena, &uet->running.value, "ibv_ru_rma[42]");
    assert_findings("FAIL port-conflict n1");
    assert_true(first_finding_says("ibv_ru_rma[42]"));
}

static void privilege_fails_only_where_none_can_be_had(void **state)
{
    struct facts *facts = uprot_host().facts;

    (void)state;
    SET(facts->identity.capabilities, 0);
    assert_findings("INFO no-privilege n1");
    assert_true(first_finding_says("--sudo"));
    install(facts, "ip ping ibv_ru_pingpong ibv_ru_rma");
    assert_findings("FAIL no-privilege n1");
    build_env(facts, "UET_NIC_SHIM", "vpp");
    assert_findings("");
}

static void each_variable_is_judged(void **state)
{
    static const char *const cases[][3] = {
        {"UET_PDS", "PDS", "FAIL uet-setting n1"},
        {"UET_NIC_SHIM", "raw", "FAIL uet-setting n1"},
        {"UET_PDS_TX_TIMEOUT", "5ms", "INFO uet-setting n1"},
        {"UET_PDS_TX_TIMEOUT", "500", ""},
        {"UET_PKT_DROP_THRESH", "100", "INFO uet-setting n1"},
        {"UET_PKT_DROP_THRESH", "0", ""},
        {"UET_IFNAME", "eth0", "INFO uet-setting n1"},
        {"UET_IFNAME", "eth1", ""},
        {"UET_LOCAL_IP", "10.0.0.1", ""},
        {"UET_LOCAL_IP", "", ""},
        {"UET_LOCAL_IP", "10.0.0.9", "INFO uet-setting n1"},
        {"UET_LOCAL_IP", "2001:db8::1", "FAIL uet-setting n1"},
    };
    struct facts *facts = uprot_host().facts;

    (void)state;
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        facts->environment.value.count = 0;
        build_env(facts, cases[i][0], cases[i][1]);
        if (!text_equal(cases[i][0], "UET_PDS"))
            build_env(facts, "UET_PDS", "pds");
        assert_findings(cases[i][2]);
    }
}

static void the_delivery_layer_decides_what_a_variable_does(void **state)
{
    static const char *const cases[][4] = {
        /* with pds, and with sng */
        {"UET_PDS_TX_TIMEOUT", "500", "", "INFO uet-setting n1"},
        {"UET_PDS_MAX_TX_RETRIES", "50", "", "INFO uet-setting n1"},
        {"UET_PDS_ACK_TYPE", "ack_cc", "", "INFO uet-setting n1"},
        {"UET_PDS_ACK_TYPE", "sack", "FAIL uet-setting n1", "INFO uet-setting n1"},
        {"UET_PDS_PSN_METHOD", "2rtt", "FAIL uet-setting n1", "INFO uet-setting n1"},
        {"UET_PKT_DROP_THRESH", "0", "", ""},
    };
    struct facts *facts = uprot_host().facts;

    (void)state;
    for (size_t i = 0; i < 2 * ARRAY_SIZE(cases); i++) {
        const char *const *each = cases[i / 2];

        facts->environment.value.count = 0;
        build_env(facts, each[0], each[1]);
        if (i % 2 == 0)
            build_env(facts, "UET_PDS", "pds");
        assert_findings(each[2 + i % 2]);
        if (i % 2 && *each[3])
            assert_true(first_finding_says("no effect without UET_PDS=pds"));
    }
}

static void one_cpu_gets_advice_that_works_in_its_delivery_layer(void **state)
{
    struct facts *facts = uprot_host().facts;

    (void)state;
    SET(facts->identity.cpu_count, 1);
    build_env(facts, "UET_PDS_TX_TIMEOUT", "500");
    assert_findings("INFO uet-setting n1");
    assert_true(
        ANY_OF(row, &built.checks, text_contains(row->summary, "set UET_PDS=pds and raise")));
    build_env(facts, "UET_PDS", "pds");
    assert_findings("");
    assert_false(ANY_OF(row, &built.checks, text_contains(row->summary, "one CPU")));
}

static void the_host_whose_variable_or_clock_differs_is_named(void **state)
{
    struct facts *hosts[3];

    (void)state;
    FOR_EACH_IN_ARRAY (host, hosts) {
        *host = uprot_host().facts;
        (*host)->identity.collected_unix_ms = 1000000;
        build_env(*host, "UET_SEC_KEY_ROTATION", "1");
    }
    build_env(hosts[0], "UET_PDS", "sng");
    assert_findings("");
    hosts[1]->identity.collected_unix_ms += 120000;
    assert_findings("INFO uet-setting n2");
    hosts[1]->identity.collected_unix_ms -= 119000;
    build_env(hosts[2], "UET_PDS", "pds");
    assert_findings("INFO uet-setting n3");
}

static void the_mtu_must_hold_the_headers_to_the_byte(void **state)
{
    static const struct {
        uint64_t mtu;
        bool ipv6;
        bool fits;
    } cases[] = {{1000, false, false}, {1107, false, false}, {1108, false, true},
                 {1127, true, false},  {1128, true, true},   {4095, false, true},
                 {4096, false, true},  {4179, false, true},  {4180, false, true},
                 {4199, true, true},   {4200, true, true},   {9000, true, true}};
    const struct uet_host host = uprot_host();

    (void)state;
    FOR_EACH_IN_ARRAY (each, cases) {
        SET(host.card.netdev->mtu, each->mtu);
        built.hosts.items[0].data_address = each->ipv6 ? "2001:db8::1" : NULL;
        assert_findings(each->fits ? "" : "FAIL mtu-mismatch n1");
    }
}

static void a_native_device_needs_room_for_the_payload_that_it_advertises(void **state)
{
    const struct uet_host host = native_host();

    (void)state;
    SET(host.card.port->active_mtu_bytes, 4096);
    SET(host.card.netdev->mtu, 4180);
    assert_findings("");
    SET(host.card.netdev->mtu, 4179);
    assert_findings("FAIL mtu-mismatch n1");
}

static void an_odd_mtu_is_one_finding_with_no_word_of_perftest(void **state)
{
    (void)state;
    uprot_host();
    SET(uprot_host().card.netdev->mtu, 9000);
    uprot_host();
    assert_findings("FAIL mtu-mismatch n2");
    assert_false(first_finding_says("perftest"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        BUILT_TEST(a_healthy_host_passes_all_five),
        BUILT_TEST(other_hosts_get_no_uet_row),
        BUILT_TEST(a_native_device_needs_no_privilege_and_gets_no_roce_advice),
        BUILT_TEST(a_native_device_that_has_stopped_fails),
        BUILT_TEST(a_module_with_no_link_is_one_finding),
        BUILT_TEST(a_dead_link_or_a_vlan_or_a_foreign_gid_fails),
        BUILT_TEST(a_provider_is_explained_by_where_it_is),
        BUILT_TEST(missing_programs_fail_where_they_are_needed),
        BUILT_TEST(leftovers_are_named),
        BUILT_TEST(privilege_fails_only_where_none_can_be_had),
        BUILT_TEST(each_variable_is_judged),
        BUILT_TEST(the_delivery_layer_decides_what_a_variable_does),
        BUILT_TEST(one_cpu_gets_advice_that_works_in_its_delivery_layer),
        BUILT_TEST(a_native_device_needs_room_for_the_payload_that_it_advertises),
        BUILT_TEST(the_host_whose_variable_or_clock_differs_is_named),
        BUILT_TEST(the_mtu_must_hold_the_headers_to_the_byte),
        BUILT_TEST(an_odd_mtu_is_one_finding_with_no_word_of_perftest),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
