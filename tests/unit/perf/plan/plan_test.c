#include "perf/plan/pairs.h"
#include "perf/plan/plan.h"
#include "tests/unit/support/cluster.h"

static struct pairing pair(struct report *report, size_t from, size_t to, enum test test)
{
    return plan_pair(planner_new(report), cluster_host(report, from), cluster_host(report, to),
                     test);
}

static struct pairing assert_pairs(struct report *report, const char *from, const char *to,
                                   const char *chosen_by)
{
    const struct pairing pairing = pair(report, 1, 2, TEST_SEND_LAT);

    assert_null(pairing.error);
    assert_string_equal(pairing.from->device, from);
    assert_string_equal(pairing.to->device, to);
    assert_text_has(pairing.from->chosen_by, chosen_by);
    return pairing;
}

/* CAUSE_NONE is a SKIP. */
static void assert_refused(struct report *report, enum test test, enum cause cause,
                           const char *host, const char *fragment)
{
    const struct pairing pairing = pair(report, 1, 2, test);

    assert_non_null(pairing.error);
    assert_text_has(pairing.error->message, fragment);
    assert_int_equal(pairing.error->stage, STAGE_PLAN);
    assert_int_equal(pairing.error->cause, cause);
    assert_int_equal(pairing.error->unsupported, cause == CAUSE_NONE);
    assert_true(text_equal(pairing.error->host, host));
    assert_string_equal(pairing.from->host, "n1");
    assert_string_equal(pairing.to->host, "n2");
}

static void two_hosts(struct report *report, enum fabric fabric, const char *first,
                      const char *second)
{
    cluster_hosts(report, 2);
    cluster_nic(report, 1, "a", fabric, first);
    cluster_nic(report, 2, "a", fabric, second);
}

static void two_rails_swapped(struct report *report)
{
    two_hosts(report, FABRIC_ROCE, "10.0.0.1/24", "10.1.0.2/24");
    cluster_nic(report, 1, "b", FABRIC_ROCE, "10.1.0.1/24");
    cluster_nic(report, 2, "b", FABRIC_ROCE, "10.0.0.2/24");
}

static struct rdma_port *first_port(struct report *report, size_t host)
{
    return cluster_facts(report, host)->devices.value.items[0].ports.items;
}

static void add_pkey(struct report *report, size_t host, uint16_t key)
{
    struct pkey_list *keys = &first_port(report, host)->pkeys.value;
    const struct pkey_entry entry = {(uint16_t)keys->count, key};

    *LIST_ADD(&report->arena, keys) = entry;
}

static void add_route(struct report *report, size_t host, const char *netdev, const char *to)
{
    struct route *route = LIST_ADD(&report->arena, &cluster_facts(report, host)->net.routes.value);

    *route = (struct route){.netdev = netdev, .table = ROUTE_TABLE_MAIN};
    assert_true(ip_prefix_parse(to, &route->destination));
}

static void takes_each_hosts_own_v2_gid_of_one_family(void **state)
{
    two_hosts(*state, FABRIC_ROCE, "10.0.0.1/24", "fd00::2/64 10.0.0.2/24");
    const struct pairing pairing = assert_pairs(*state, "a", "a", "subnet");

    assert_int_equal(pairing.from->gid_index, 3);
    assert_int_equal(pairing.to->gid_index, 5);
    assert_string_equal(pairing.to->address, "10.0.0.2");
    assert_string_equal(pairing.to->netdev, "if-a");
    assert_int_equal(pairing.to->fabric, FABRIC_ROCE);
    assert_int_equal(pairing.to->port, 1);
    assert_true(pairing.to->link_gbps == 100);

    two_hosts(*state, FABRIC_ROCE, "10.0.0.1/24", "fd00::2/64");
    assert_refused(*state, TEST_SEND_LAT, CAUSE_NO_ROUTE, NULL, "families differ");
}

static void a_software_device_has_no_rate(void **state)
{
    cluster_flat(*state, 2, true);
    assert_true(assert_pairs(*state, "rxe0", "rxe0", "subnet").from->link_gbps == 0);
}

static void flags_come_before_the_login_address_and_that_before_a_subnet(void **state)
{
    struct report *report = *state;

    two_rails_swapped(report);
    assert_pairs(report, "a", "b", "subnet");
    cluster_host(report, 1)->login_address = "10.1.0.1";
    assert_pairs(report, "b", "a", "-H address");
    cluster_host(report, 1)->data_address = "10.0.0.1";
    assert_pairs(report, "a", "b", "data address");

    two_rails_swapped(report);
    *LIST_ADD(&report->arena, &report->criteria.devices) = "b";
    assert_pairs(report, "b", "b", "--device");
    *LIST_ADD(&report->arena, &report->criteria.excludes) = "*";
    assert_refused(report, TEST_SEND_LAT, CAUSE_NO_DEVICE, "n1", "--exclude");
}

static void a_login_address_that_leads_nowhere_is_passed_over(void **state)
{
    two_hosts(*state, FABRIC_ROCE, "192.168.0.1/24", "10.0.0.2/24");
    cluster_nic(*state, 1, "b", FABRIC_ROCE, "10.0.0.1/24");
    cluster_host(*state, 1)->login_address = "192.168.0.1";
    assert_pairs(*state, "b", "a", "subnet");
    assert_string_equal(pair(*state, 1, 1, TEST_SEND_LAT).from->device, "b");
}

static void a_route_has_to_lead_both_ways(void **state)
{
    two_hosts(*state, FABRIC_ROCE, "10.0.1.1/24", "10.0.2.1/24");
    cluster_nic(*state, 1, "b", FABRIC_ROCE, "10.1.1.1/24");
    cluster_nic(*state, 2, "b", FABRIC_ROCE, "10.1.2.1/24");
    add_route(*state, 1, "if-b", "10.1.0.0/16");
    assert_pairs(*state, "a", "a", "guess");
    add_route(*state, 2, "if-b", "10.1.0.0/16");
    assert_int_equal(assert_pairs(*state, "b", "b", "route").from->gid_index, 3);
}

static void a_named_gid_index_is_used_or_explained(void **state)
{
    struct report *report = *state;

    two_hosts(report, FABRIC_ROCE, "10.0.0.1/24 fd00::1/64", "10.0.0.2/24");
    report->criteria.gid_index = (struct setting){true, 1};
    assert_string_equal(assert_pairs(report, "a", "a", "").to->address, "fe80::2");
    report->criteria.gid_index.value = 5;
    assert_refused(report, TEST_SEND_LAT, CAUSE_GID_UNUSABLE, "n2", "index 3 works");

    two_hosts(report, FABRIC_ROCE, "10.0.0.1/24", "fd00::2/64");
    report->criteria.gid_index = (struct setting){true, 3};
    assert_refused(report, TEST_SEND_LAT, CAUSE_GID_UNUSABLE, NULL, "families differ");
}

static void the_host_at_fault_is_named(void **state)
{
    two_hosts(*state, FABRIC_ROCE, "10.0.0.1/24", "");
    assert_refused(*state, TEST_SEND_LAT, CAUSE_NO_ADDRESS, "n2", "if-a");
    first_port(*state, 2)->state.value = "1: DOWN";
    assert_refused(*state, TEST_SEND_LAT, CAUSE_PORT_DOWN, "n2", "a/1");
    cluster_facts(*state, 2)->devices.value.count = 0;
    assert_refused(*state, TEST_SEND_LAT, CAUSE_NO_DEVICE, "n2", "no RDMA device");
    cluster_host(*state, 2)->facts = NULL;
    assert_refused(*state, TEST_TCP_LAT, CAUSE_HOST_UNREACHABLE, "n2", "not read");

    two_hosts(*state, FABRIC_INFINIBAND, "", "");
    first_port(*state, 1)->state.value = "2: INIT";
    first_port(*state, 1)->sm_lid = (struct fact_u64){FACT_PRESENT, 0};
    assert_refused(*state, TEST_SEND_LAT, CAUSE_NO_SUBNET_MANAGER, "n1", "INIT");
}

static void what_was_not_read_proves_no_dead_port(void **state)
{
    two_hosts(*state, FABRIC_ROCE, "10.0.0.1/24", "10.0.0.2/24");
    first_port(*state, 2)->gids = (struct fact_gids){.presence = FACT_TIMED_OUT};
    assert_refused(*state, TEST_SEND_LAT, CAUSE_DEVICE_HUNG, "n2", "GID table of a/1");
    first_port(*state, 2)->state = (struct fact_text){.presence = FACT_TIMED_OUT};
    assert_refused(*state, TEST_SEND_LAT, CAUSE_DEVICE_HUNG, "n2", "state of a/1");
    first_port(*state, 2)->state.presence = FACT_NOT_PERMITTED;
    assert_refused(*state, TEST_SEND_LAT, CAUSE_UNKNOWN, "n2", "not permitted");
    cluster_facts(*state, 2)->devices = (struct fact_rdma_devices){.presence = FACT_TIMED_OUT};
    assert_refused(*state, TEST_SEND_LAT, CAUSE_DEVICE_HUNG, "n2", "RDMA devices");
}

static void a_data_address_is_never_swapped_for_another(void **state)
{
    two_rails_swapped(*state);
    cluster_host(*state, 1)->data_address = "10.9.9.9";
    assert_refused(*state, TEST_SEND_LAT, CAUSE_NO_ADDRESS, "n1", "10.9.9.9");
    cluster_host(*state, 1)->data_address = "10.0.0.1";
    first_port(*state, 1)->state.value = "1: DOWN";
    assert_refused(*state, TEST_SEND_LAT, CAUSE_PORT_DOWN, "n1", "a/1");
}

static void infiniband_needs_no_address_and_never_meets_ethernet(void **state)
{
    two_hosts(*state, FABRIC_INFINIBAND, "", "10.0.0.2/24");
    const struct pairing pairing = assert_pairs(*state, "a", "a", "first active port");
    assert_null(pairing.from->address);
    assert_string_equal(pairing.to->address, "10.0.0.2");
    assert_refused(*state, TEST_TCP_LAT, CAUSE_NONE, "n1", "no IP address");

    cluster_hosts(*state, 2);
    cluster_nic(*state, 1, "a", FABRIC_ROCE, "10.0.0.1/24");
    cluster_nic(*state, 2, "a", FABRIC_INFINIBAND, "10.0.0.2/24");
    assert_refused(*state, TEST_SEND_LAT, CAUSE_NONE, NULL, "n2 has InfiniBand");
    cluster_nic(*state, 1, "b", FABRIC_INFINIBAND, "");
    assert_pairs(*state, "b", "a", "first active port");
}

static void a_pkey_needs_one_full_member(void **state)
{
    struct report *report = *state;

    two_hosts(report, FABRIC_INFINIBAND, "", "");
    add_pkey(report, 1, 0x7fff);
    add_pkey(report, 2, 0x7fff);
    assert_refused(report, TEST_SEND_LAT, CAUSE_NO_ROUTE, NULL, "P_Key");
    add_pkey(report, 1, 0x8012);
    add_pkey(report, 1, 0x8034);
    add_pkey(report, 2, 0x8034);
    add_pkey(report, 2, 0x0012);
    assert_int_equal(pair(report, 1, 2, TEST_SEND_LAT).from->pkey_index, 1);
    assert_int_equal(pair(report, 2, 1, TEST_SEND_LAT).from->pkey_index, 2);
    report->criteria.pkey = (struct setting){true, 0x34};
    assert_int_equal(pair(report, 1, 2, TEST_SEND_LAT).from->pkey_index, 2);
    report->criteria.pkey.value = 0x12;
    assert_true(pair(report, 2, 2, TEST_SEND_LAT).error->unsupported);
    report->criteria.pkey.value = 0x99;
    assert_refused(report, TEST_SEND_LAT, CAUSE_NO_ROUTE, NULL, "0x99");
}

static void each_fabric_runs_what_it_can(void **state)
{
    two_hosts(*state, FABRIC_IWARP, "10.0.0.1/24", "10.0.0.2/24");
    assert_string_equal(assert_pairs(*state, "a", "a", "subnet").to->address, "10.0.0.2");

    two_hosts(*state, FABRIC_EFA, "", "");
    assert_null(pair(*state, 1, 2, TEST_UD_LAT).error);
    assert_refused(*state, TEST_SEND_LAT, CAUSE_NONE, "n1", "SRD");
    ((struct report *)*state)->criteria.engine = ENGINE_PERFTEST;
    assert_null(pair(*state, 1, 2, TEST_SEND_BW).error);

    two_hosts(*state, FABRIC_UET, "10.0.0.1/24", "10.0.0.2/24");
    assert_null(pair(*state, 1, 2, TEST_TCP_LAT).error);
    assert_refused(*state, TEST_SEND_LAT, CAUSE_NONE, "n1", "UET");
}

static void libfabric_takes_slingshot_efa_and_sockets(void **state)
{
    struct report *report = *state;

    two_hosts(report, FABRIC_EFA, "", "");
    report->criteria.engine = ENGINE_LIBFABRIC;
    assert_null(pair(report, 1, 2, TEST_WRITE_BW).error);

    two_hosts(report, FABRIC_ROCE, "10.0.0.1/24", "10.0.0.2/24");
    report->criteria.over_sockets = true;
    assert_int_equal(pair(report, 1, 2, TEST_WRITE_BW).to->fabric, FABRIC_SOCKETS);
    assert_true(pair(report, 1, 2, TEST_WRITE_BW).to->link_gbps == 0);

    report->criteria = (struct criteria){0};
    for (size_t host = 1; host <= 2; host++) {
        struct facts *facts = cluster_facts(report, host);

        facts->devices.value.count = 0;
        text_list_add(&report->arena, &facts->settings.slingshot, "cxi0");
        text_list_add(&report->arena, &facts->settings.slingshot, "cxi1");
    }
    assert_int_equal(assert_pairs(report, "cxi0", "cxi0", "Slingshot").to->fabric,
                     FABRIC_SLINGSHOT);
    assert_refused(report, TEST_ATOMIC_LAT, CAUSE_NONE, "n1", "Slingshot");
    text_list_add(&report->arena, &report->criteria.devices, "cxi1");
    assert_pairs(report, "cxi1", "cxi1", "--device");
    cluster_facts(report, 2)->settings.slingshot.count = 0;
    assert_refused(report, TEST_SEND_LAT, CAUSE_NO_DEVICE, "n2", "no RDMA device");
}

static void ru_tests_take_the_uet_port_and_a_gid_with_its_address(void **state)
{
    two_hosts(*state, FABRIC_ROCE, "10.0.0.1/24", "10.0.0.2/24");
    assert_string_equal(pair(*state, 1, 2, TEST_RU_RMA).to->device, "a");
    cluster_nic(*state, 1, "u", FABRIC_UET, "10.1.0.1/24");
    cluster_nic(*state, 2, "u", FABRIC_UET, "10.1.0.2/24");

    const struct endpoint *to = pair(*state, 1, 2, TEST_RU_RMA).to;
    assert_string_equal(to->device, "u");
    assert_string_equal(to->address, "10.1.0.2");
    assert_true(to->gid_index > 0);
    assert_string_equal(pair(*state, 1, 2, TEST_SEND_LAT).to->device, "a");
}

static void tcp_follows_rdma_where_there_is_any(void **state)
{
    two_hosts(*state, FABRIC_ROCE, "10.0.0.1/24", "10.0.0.2/24");
    cluster_host(*state, 2)->login_address = "192.168.0.2";
    assert_string_equal(pair(*state, 1, 2, TEST_TCP_BW).to->address, "10.0.0.2");

    cluster_hosts(*state, 2);
    assert_string_equal(pair(*state, 1, 1, TEST_TCP_LAT).to->address, "127.0.0.1");
    cluster_nic(*state, 1, "a", FABRIC_ROCE, "10.0.0.1/24 192.168.0.1/24");
    cluster_host(*state, 2)->login_address = "192.168.0.2";
    const struct pairing pairing = pair(*state, 1, 2, TEST_TCP_LAT);
    assert_string_equal(pairing.from->address, "192.168.0.1");
    assert_string_equal(pairing.to->address, "192.168.0.2");
    assert_int_equal(pairing.to->fabric, FABRIC_NONE);
    cluster_host(*state, 2)->data_address = "10.0.0.2";
    assert_string_equal(pair(*state, 1, 2, TEST_TCP_LAT).from->address, "10.0.0.1");
}

static void both_directions_agree_on_any_pair(void **state)
{
    static const char *const names[] = {"a", "b", "c"};
    struct report *report = *state;

    for (uint64_t seed = 1; seed <= 500; seed++) {
        cluster_seed(seed);
        cluster_hosts(report, 2);
        for (size_t nic = 0; nic < 6; nic++) {
            const size_t host = 1 + nic % 2;
            const char *address =
                arena_printf(&report->arena, "10.%zu.0.%zu", cluster_pick(4), nic);
            cluster_nic(report, host, names[nic / 2], (enum fabric)cluster_pick(FABRIC_IWARP),
                        arena_printf(&report->arena, "%s/24", address));
            if (cluster_pick(4) == 1)
                cluster_host(report, host)->login_address = address;
        }
        struct planner *planner = planner_new(report);
        const struct host *hosts = report->hosts.items;
        const struct pairing there = plan_pair(planner, hosts, hosts + 1, TEST_READ_BW);
        const struct pairing back = plan_pair(planner, hosts + 1, hosts, TEST_READ_BW);

        assert_ptr_equal(there.from, back.to);
        assert_ptr_equal(there.to, back.from);
        assert_int_equal(there.from->fabric, there.to->fabric);
    }
}

static void a_table_has_the_hosts_with_facts_and_shares_endpoints(void **state)
{
    struct report *report = *state;
    size_t results[RESULT_COUNT] = {0};
    const struct endpoint *first = NULL;

    cluster_flat(report, 5, false);
    cluster_host(report, 2)->facts = NULL;
    first_port(report, 3)->state.value = "1: DOWN";
    struct planner *planner = planner_new(report);
    assert_int_equal(plan_table(report, planner, TEST_SEND_LAT, 2), 0);
    assert_int_equal(plan_table(report, planner, TEST_READ_LAT, 2), 16);
    FOR_EACH (cell, &report->cells) {
        results[cell->result]++;
        if (cell->error || cluster_number(cell->from) != 1)
            continue;
        first = first ? first : cell->from;
        assert_ptr_equal(cell->from, first);
    }
    assert_int_equal(results[RESULT_PENDING], 18);
    assert_int_equal(results[RESULT_FAIL], 14);
}

#define MOST_HOSTS 33

static void check_rounds(size_t hosts)
{
    size_t times[MOST_HOSTS][MOST_HOSTS] = {{0}};
    size_t total = 0;

    for (size_t round = 0; round < rounds_count(hosts); round++) {
        struct host_pair pairs[MOST_HOSTS];
        bool busy[MOST_HOSTS] = {false};
        const size_t count = round_pairs(hosts, round, pairs);

        assert_in_range(count, 1, hosts);
        for (const struct host_pair *one = pairs; one < pairs + count; one++) {
            assert_in_range(one->from, 0, hosts - 1);
            assert_in_range(one->to, 0, hosts - 1);
            assert_false(busy[one->from] || busy[one->to]);
            busy[one->from] = busy[one->to] = true;
            assert_int_equal(times[one->from][one->to]++, 0);
        }
        total += count;
    }
    assert_int_equal(total, hosts * hosts);
    assert_in_range(rounds_count(hosts), 0, 2 * hosts);
}

static void rounds_hold_every_pair_once_and_no_host_twice(void **state)
{
    (void)state;
    for (size_t hosts = 0; hosts <= MOST_HOSTS; hosts++)
        check_rounds(hosts);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CLUSTER_TEST(takes_each_hosts_own_v2_gid_of_one_family),
        CLUSTER_TEST(a_software_device_has_no_rate),
        CLUSTER_TEST(flags_come_before_the_login_address_and_that_before_a_subnet),
        CLUSTER_TEST(a_login_address_that_leads_nowhere_is_passed_over),
        CLUSTER_TEST(a_route_has_to_lead_both_ways),
        CLUSTER_TEST(a_named_gid_index_is_used_or_explained),
        CLUSTER_TEST(the_host_at_fault_is_named),
        CLUSTER_TEST(what_was_not_read_proves_no_dead_port),
        CLUSTER_TEST(a_data_address_is_never_swapped_for_another),
        CLUSTER_TEST(infiniband_needs_no_address_and_never_meets_ethernet),
        CLUSTER_TEST(a_pkey_needs_one_full_member),
        CLUSTER_TEST(each_fabric_runs_what_it_can),
        CLUSTER_TEST(libfabric_takes_slingshot_efa_and_sockets),
        CLUSTER_TEST(ru_tests_take_the_uet_port_and_a_gid_with_its_address),
        CLUSTER_TEST(tcp_follows_rdma_where_there_is_any),
        CLUSTER_TEST(both_directions_agree_on_any_pair),
        CLUSTER_TEST(a_table_has_the_hosts_with_facts_and_shares_endpoints),
        cmocka_unit_test(rounds_hold_every_pair_once_and_no_host_twice),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
