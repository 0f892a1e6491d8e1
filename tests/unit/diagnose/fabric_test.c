/* What is a fault in a fabric and what is its design, on made-up trees; and routes through them. */
#include "core/model/search.h"
#include "runner/fabric/files.h"
#include "tests/unit/support/cluster.h"
#include "tests/unit/support/faulty_network.h"

#include <string.h>

/* Switches come first among the nodes. A leaf's first ports are its hosts', n1 and on. */
enum {
    LEAVES = 4,
    SPINES = 4,
    HOSTS = 6,
    PORTS = 40
};

#define LEAF(number) ((number)-1U)
#define SPINE(number) (LEAVES + (number)-1U)
#define HOST(number) (LEAVES + SPINES + (number)-1U)
#define UPLINK(spine) (HOSTS + (spine))

static struct ib_port *add_port(struct report *report, struct ib_subnet *subnet, uint32_t node,
                                uint32_t number)
{
    struct ib_port_list *ports = &subnet->nodes.items[node].ports;
    struct ib_port *port = LIST_ADD(&report->arena, ports);

    for (; port > ports->items && port[-1].number > number; port--)
        *port = port[-1];
    *port = (struct ib_port){(uint8_t)number,
                             .lanes = 4,
                             .most_lanes = 4,
                             .speed = IB_SPEED_HDR,
                             .lid = (uint16_t)(node + 1),
                             .counted = true};
    return port;
}

static void plug(struct report *report, struct ib_subnet *subnet, uint32_t a, uint32_t a_port,
                 uint32_t b, uint32_t b_port)
{
    struct ib_port *port = add_port(report, subnet, a, a_port);

    port->peer = b + 1;
    port->peer_port = (uint8_t)b_port;
    port = add_port(report, subnet, b, b_port);
    port->peer = a + 1;
    port->peer_port = (uint8_t)a_port;
}

static struct ib_port *port_at(const struct ib_subnet *subnet, uint32_t node, uint32_t number)
{
    struct ib_port *port = ib_node_port(&subnet->nodes.items[node], number);

    assert_non_null(port);
    return port;
}

static void unplug(struct ib_subnet *subnet, uint32_t node, uint32_t number)
{
    struct ib_port *port = port_at(subnet, node, number);
    const struct ib_end ends[] = {{&subnet->nodes.items[node], port}, ib_far_end(subnet, port)};

    FOR_EACH_IN_ARRAY (end, ends) {
        struct ib_port_list *ports = &end->node->ports;

        memmove(end->port, end->port + 1,
                (size_t)(ports->items + --ports->count - end->port) * sizeof(*port));
    }
}

static void set_rate(struct ib_subnet *subnet, uint32_t node, uint32_t number, uint8_t lanes,
                     enum ib_speed speed)
{
    struct ib_port *near = port_at(subnet, node, number);
    struct ib_port *far = ib_far_end(subnet, near).port;

    near->lanes = far->lanes = lanes;
    near->speed = far->speed = speed;
}

static struct ib_subnet *add_tree(struct report *report, struct ib_survey *survey, uint64_t read_s)
{
    struct arena *arena = &report->arena;
    struct ib_subnet *subnet = LIST_ADD(arena, &survey->subnets);

    subnet->reader = (struct ib_host_port){"n1", "mlx5_0", .port = 1};
    subnet->read_unix_ms = 1000 * read_s;
    for (uint32_t i = 0; i <= HOST(LEAVES * HOSTS); i++) {
        struct ib_node *node = LIST_ADD(arena, &subnet->nodes);

        *node = (struct ib_node){
            ib_guid_text(arena, i + 1), i < HOST(1) ? IB_KIND_SWITCH : IB_KIND_ADAPTER,
            .port_count = PORTS, .manager = i ? IB_MANAGER_NONE : IB_MANAGER_MASTER};
        ib_node_describe(arena, node,
                         i < SPINE(1)  ? arena_printf(arena, "MF0;leaf%u:MQM8700/U1", i + 1)
                         : i < HOST(1) ? arena_printf(arena, "spine%u", i - LEAVES + 1)
                                       : arena_printf(arena, "n%u mlx5_0", i - HOST(1) + 1));
    }
    for (uint32_t leaf = 1; leaf <= LEAVES; leaf++) {
        for (uint32_t i = 1; i <= HOSTS; i++)
            plug(report, subnet, LEAF(leaf), i, HOST((leaf - 1) * HOSTS + i), 1);
        for (uint32_t spine = 1; spine <= SPINES; spine++)
            plug(report, subnet, LEAF(leaf), UPLINK(spine), SPINE(spine), leaf);
    }
    return subnet;
}

/* With an earlier reading, so many seconds before, unless that is 0. */
static struct ib_subnet *new_fabric(struct report *report, uint64_t seconds)
{
    cluster_hosts(report, 1);
    report->mode = MODE_FABRIC;
    report->fabric = ARENA_NEW(&report->arena, struct ib_fabric);
    if (seconds)
        add_tree(report, &report->fabric->earlier, 1);
    return add_tree(report, &report->fabric->now, 1 + seconds);
}

/* The verdict; then each finding's result, cause, link or switch, and hosts. */
static void assert_outcome(struct report *report, const char *expected)
{
    struct text_list parts = {0};
    struct error error;

    assert_int_equal(ib_fabric_check(report->fabric, &error), 0);
    diagnose(report);
    *LIST_ADD(&report->arena, &parts) = result_names[report->verdict];
    FOR_EACH (finding, &report->findings) {
        const struct detail *part = LIST_FIND(&finding->details, key, "link")
                                        ?: LIST_FIND(&finding->details, key, "switch");

        text_list_add(&report->arena, &parts, "%s %s %s [%s]", result_names[finding->result],
                      cause_names[finding->cause], part ? part->text : "-",
                      text_list_join(&report->arena, &finding->hosts, " "));
    }
    assert_string_equal(text_list_join(&report->arena, &parts, "; "), expected);
}

static void rename_host(struct report *report, struct ib_subnet *subnet, uint32_t host,
                        const char *description)
{
    ib_node_describe(&report->arena, &subnet->nodes.items[HOST(host)], description);
}

static void a_slow_link_fails_only_among_faster_ones_of_its_kind(void **state)
{
    struct report *report = *state;
    struct ib_subnet *subnet = new_fabric(report, 0);

    assert_outcome(report, "PASS");
    set_rate(subnet, HOST(8), 1, 4, IB_SPEED_EDR);
    assert_outcome(report, "FAIL; FAIL link-degraded n8 mlx5_0 port 1 <-> leaf2 port 2 [n8]");
    rename_host(report, subnet, 8, "login1 mlx5_0");
    assert_outcome(report,
                   "PASS; INFO link-degraded login1 mlx5_0 port 1 <-> leaf2 port 2 [login1]");
    rename_host(report, subnet, 20, "login2 mlx5_0");
    set_rate(subnet, HOST(20), 1, 4, IB_SPEED_EDR);
    assert_outcome(report, "PASS");
}

static void another_model_a_split_port_and_an_older_rack_do_not_fail(void **state)
{
    struct report *report = *state;
    struct ib_subnet *subnet = new_fabric(report, 0);

    set_rate(subnet, HOST(8), 1, 4, IB_SPEED_FDR);
    subnet->nodes.items[HOST(8)].device_id = 0x1003;
    set_rate(subnet, HOST(9), 1, 2, IB_SPEED_HDR);
    port_at(subnet, LEAF(2), 3)->most_lanes = 2;
    assert_outcome(report, "PASS");
    for (uint32_t port = 1; port <= HOSTS + SPINES; port++)
        set_rate(subnet, LEAF(4), port, 4, IB_SPEED_EDR);
    diagnose(report);
    assert_int_equal(report->verdict, RESULT_PASS);
    assert_int_equal(report->findings.count, 6);
    assert_text_has(report->findings.items[5].summary, "and 5 more links");
}

static void a_rate_that_fell_fails_whatever_the_others_do(void **state)
{
    struct report *report = *state;
    struct ib_subnet *subnet = new_fabric(report, 10);

    set_rate(subnet, HOST(8), 1, 4, IB_SPEED_EDR);
    subnet->nodes.items[HOST(8)].device_id = 0x1003;
    assert_outcome(report, "FAIL; FAIL link-degraded n8 mlx5_0 port 1 <-> leaf2 port 2 [n8]");
}

static void a_name_that_two_adapters_share_blames_no_host(void **state)
{
    struct report *report = *state;
    struct ib_subnet *subnet = new_fabric(report, 0);

    rename_host(report, subnet, 8, "n9 mlx5_0");
    set_rate(subnet, HOST(8), 1, 1, IB_SPEED_HDR);
    assert_outcome(
        report, "FAIL; FAIL link-degraded n9 mlx5_0 0x0000000000000010 port 1 <-> leaf2 port 2 []");
}

static void a_reboot_is_advice_and_a_switchs_is_one_finding(void **state)
{
    struct report *report = *state;
    struct ib_subnet *subnet = new_fabric(report, 86400);

    port_at(subnet, LEAF(2), 2)->counters[IB_LINK_DOWNED] = 2;
    port_at(subnet, LEAF(2), 2)->counters[IB_SYMBOL_ERRORS] = 60000;
    port_at(subnet, LEAF(1), 1)->counters[IB_SYMBOL_ERRORS] = 3;
    assert_outcome(report, "PASS; INFO link-flapping n8 mlx5_0 port 1 <-> leaf2 port 2 [n8]");
    port_at(subnet, HOST(8), 1)->counters[IB_LINK_DOWNED] = 2;
    assert_outcome(report, "FAIL; FAIL link-flapping n8 mlx5_0 port 1 <-> leaf2 port 2 [n8]");
    port_at(subnet, LEAF(2), 2)->counters[IB_SYMBOL_ERRORS] = 0;
    FOR_EACH (port, &subnet->nodes.items[LEAF(2)].ports)
        ib_far_end(subnet, port).port->counters[IB_LINK_DOWNED] = 1;
    assert_outcome(report, "FAIL; FAIL link-flapping leaf2 []");
}

static void a_reboot_hides_no_cable_that_damages_packets_now(void **state)
{
    struct report *report = *state;
    struct ib_port *port = port_at(new_fabric(report, 86400), LEAF(2), 2);

    port->counters[IB_LINK_DOWNED] = 1;
    port->counters[IB_RECEIVE_ERRORS] = 500;
    port->probe_errors = 6;
    assert_outcome(report, "FAIL; FAIL link-errors n8 mlx5_0 port 1 <-> leaf2 port 2 [n8]");
}

static void what_moved_or_was_replaced_is_advice(void **state)
{
    struct report *report = *state;
    struct ib_subnet *subnet = new_fabric(report, 10);

    unplug(subnet, HOST(8), 1);
    plug(report, subnet, HOST(8), 1, LEAF(3), 20);
    assert_outcome(report, "PASS; INFO swapped-cable n8 mlx5_0 port 1 <-> leaf3 port 20 [n8]");
    subnet = new_fabric(report, 10);
    unplug(subnet, LEAF(1), UPLINK(1));
    plug(report, subnet, LEAF(1), 30, SPINE(1), 30);
    assert_outcome(report, "PASS; INFO swapped-cable leaf1 port 30 <-> spine1 port 30 []");
    new_fabric(report, 10)->nodes.items[LEAF(2)].guid = "0000:0000:0000:ffff";
    assert_outcome(report, "PASS; INFO swapped-cable - []");
}

static void a_port_that_was_not_read_is_not_called_gone(void **state)
{
    struct report *report = *state;
    struct ib_subnet *subnet = new_fabric(report, 10);

    unplug(subnet, LEAF(1), UPLINK(1));
    add_port(report, subnet, LEAF(1), UPLINK(1))->state = IB_STATE_UNREAD;
    assert_outcome(report, "SKIP");
}

static void a_port_in_init_and_two_masters_fail(void **state)
{
    struct report *report = *state;
    struct ib_subnet *subnet = new_fabric(report, 0);

    port_at(subnet, SPINE(2), 3)->state = IB_STATE_INIT;
    subnet->nodes.items[HOST(3)].manager = IB_MANAGER_MASTER;
    assert_outcome(report, "FAIL; FAIL no-subnet-manager leaf3 port 8 <-> spine2 port 3 []; "
                           "FAIL duplicate-address - []");
}

static void a_host_on_a_spine_and_a_half_leaf_are_by_design(void **state)
{
    struct report *report = *state;
    struct ib_subnet *subnet = new_fabric(report, 0);

    for (uint32_t port = 1; port <= 3; port++) {
        unplug(subnet, LEAF(4), port);
        plug(report, subnet, HOST(3 * HOSTS + port), 1, SPINE(port), 20);
    }
    unplug(subnet, LEAF(4), UPLINK(1));
    assert_outcome(report, "PASS; INFO port-down leaf4 []");
    unplug(subnet, LEAF(4), UPLINK(2));
    assert_outcome(report, "PASS");
    assert_int_equal(subnet->nodes.items[SPINE(1)].level, 2);
}

static void an_adapter_on_another_rails_leaf_is_named(void **state)
{
    struct report *report = *state;
    struct ib_subnet *subnet = new_fabric(report, 0);

    for (uint32_t i = 0; i < LEAVES * HOSTS; i++)
        rename_host(report, subnet, i + 1,
                    arena_printf(&report->arena, "gpu%u mlx5_%u", i % HOSTS + 1, i / HOSTS));
    assert_outcome(report, "PASS");
    unplug(subnet, HOST(8), 1);
    plug(report, subnet, HOST(8), 1, LEAF(3), 20);
    assert_outcome(report, "PASS; INFO swapped-cable gpu2 mlx5_1 port 1 <-> leaf3 port 20 [gpu2]");
}

static void each_subnet_is_held_to_its_own_past(void **state)
{
    struct report *report = *state;

    new_fabric(report, 10);
    add_tree(report, &report->fabric->earlier, 1);
    FOR_EACH (node, &report->fabric->earlier.subnets.items[0].nodes)
        node->guid = arena_printf(&report->arena, "ffff%s", node->guid + 4);
    assert_outcome(report, "SKIP");
    assert_text_has(report->unjudged, "a subnet that this one did not reach");
}

/* What goes to a host goes by the spine that the host's number picks. */
static uint32_t spine_for(size_t host)
{
    return (uint32_t)(host % SPINES + 1);
}

static uint32_t leaf_of(size_t host)
{
    return (uint32_t)((host - 1) / HOSTS + 1);
}

static struct ib_subnet *add_routes(struct report *report)
{
    struct arena *arena = &report->arena;

    report->fabric = ARENA_NEW(arena, struct ib_fabric);
    struct ib_subnet *subnet = add_tree(report, &report->fabric->now, 1);

    for (uint32_t host = 1; host <= LEAVES * HOSTS; host++) {
        *LIST_ADD(arena, &subnet->routed_lids) = (uint16_t)(HOST(host) + 1);
        *LIST_ADD(arena, &report->fabric->now.host_ports) =
            (struct ib_host_port){cluster_host(report, host)->name,
                                  cluster_facts(report, host)->devices.value.items->name, 1,
                                  .node_guid = subnet->nodes.items[HOST(host)].guid};
        for (uint32_t i = 0; i < HOST(1); i++) {
            struct ib_node *node = &subnet->nodes.items[i];

            node->forwarding = arena_printf(arena, "%s%02x", node->forwarding ?: "",
                                            i >= SPINE(1)              ? leaf_of(host)
                                            : i == LEAF(leaf_of(host)) ? (host - 1) % HOSTS + 1
                                                                       : UPLINK(spine_for(host)));
        }
    }
    return subnet;
}

static struct ib_subnet *routed_fabric(struct report *report)
{
    cluster_flat(report, (size_t)LEAVES * HOSTS, false);
    report->mode = MODE_MATRIX;
    return add_routes(report);
}

#define BAD_LINK "leaf2 port 9 <-> spine3 port 2"

static bool crosses(size_t from, size_t to)
{
    return leaf_of(from) != leaf_of(to) && spine_for(to) == 3 &&
           (leaf_of(from) == 2 || leaf_of(to) == 2);
}

static double latency_past_the_link(size_t from, size_t to)
{
    return crosses(from, to) || crosses(to, from) ? 40 : 2;
}

static double bandwidth_past_the_link(size_t from, size_t to)
{
    return crosses(from, to) ? 20 : 95;
}

static double latency_of_a_slow_host(size_t from, size_t to)
{
    return (from == 8) != (to == 8) ? 40 : 2;
}

static void measure(struct report *report, enum test test, cluster_figure *figure)
{
    cluster_measure(report, test, test_is_bandwidth(test) ? 65536 : 2, figure);
    cluster_measure_suspects(report, figure);
}

static void slow_pairs_name_their_link_and_blame_no_host(void **state)
{
    struct report *report = *state;

    routed_fabric(report);
    measure(report, TEST_SEND_LAT, latency_past_the_link);
    assert_outcome(report, "FAIL; FAIL slow-path " BAD_LINK " []");
    routed_fabric(report);
    measure(report, TEST_WRITE_BW, bandwidth_past_the_link);
    assert_outcome(report, "FAIL; FAIL slow-path " BAD_LINK " []");
}

static void a_link_with_a_fault_of_its_own_takes_the_slow_pairs_in(void **state)
{
    struct report *report = *state;

    set_rate(routed_fabric(report), SPINE(3), 2, 1, IB_SPEED_HDR);
    measure(report, TEST_WRITE_BW, bandwidth_past_the_link);
    assert_outcome(report, "FAIL; FAIL link-degraded " BAD_LINK " []");
    assert_evidence(report->findings.items, "slow pairs all cross");
}

static void adaptive_routing_makes_the_link_a_guess(void **state)
{
    struct report *report = *state;

    routed_fabric(report)->nodes.items[LEAF(2)].adaptive = true;
    measure(report, TEST_SEND_LAT, latency_past_the_link);
    diagnose(report);
    const struct finding *guess = &report->findings.items[report->findings.count - 1];

    assert_int_equal(report->verdict, RESULT_FAIL);
    assert_int_equal(guess->result, RESULT_INFO);
    assert_text_has(guess->summary, BAD_LINK "; but that is a guess");
}

static void a_slow_host_stays_to_blame(void **state)
{
    struct report *report = *state;

    routed_fabric(report);
    measure(report, TEST_SEND_LAT, latency_of_a_slow_host);
    assert_outcome(report, "FAIL; FAIL slow-host - [n8]");
}

static double bandwidth_of_a_slow_sender(size_t from, size_t to)
{
    (void)to;
    return from == 8 ? 20 : 95;
}

static void a_host_that_only_sends_slowly_is_not_cleared_by_what_it_receives(void **state)
{
    struct report *report = *state;
    struct ib_subnet *subnet = routed_fabric(report);
    char *table = (char *)subnet->nodes.items[LEAF(2)].forwarding;

    /* It is alone on its leaf, and all that it sends leaves by one uplink. */
    for (uint32_t host = 1; host <= LEAVES * HOSTS; host++) {
        if (leaf_of(host) != 2)
            table[2 * host - 1] = '0' + UPLINK(2);
        else if (host != 8)
            unplug(subnet, HOST(host), 1);
    }
    measure(report, TEST_WRITE_BW, bandwidth_of_a_slow_sender);
    assert_outcome(report, "FAIL; FAIL low-bandwidth - [n8]; INFO slow-path - []");
}

static double loss_past_the_link(size_t from, size_t to, uint32_t label)
{
    (void)label;
    return crosses(from + 1, to + 1) || crosses(to + 1, from + 1);
}

static double loss_of_a_dead_host(size_t from, size_t to, uint32_t label)
{
    (void)label;
    return from + 1 == 7 || to + 1 == 7;
}

static void troubleshoot(struct report *report, const char *ipoib,
                         double (*flow_loss)(size_t, size_t, uint32_t))
{
    cluster_hosts(report, (size_t)LEAVES * HOSTS);
    for (size_t host = 1; host <= report->hosts.count; host++)
        cluster_nic(report, host, "mlx5_0", FABRIC_INFINIBAND,
                    ipoib ? arena_printf(&report->arena, "%s.%zu/24", ipoib, host) : "");
    report->mode = MODE_TROUBLESHOOT;
    plan_trials(report, TEST_WRITE_BW, ladder_pairs_hosts);
    network_climb(&(struct network){.link_gbps = 100, .flow_loss = flow_loss}, report);
    add_routes(report);
}

static void pairs_that_fail_the_ladder_name_their_link_and_a_dead_host_itself(void **state)
{
    static const char *const networks[] = {NULL, "10.0.0"};
    struct report *report = *state;

    FOR_EACH_IN_ARRAY (ipoib, networks) {
        troubleshoot(report, *ipoib, loss_past_the_link);
        assert_outcome(report, "FAIL; FAIL bad-path " BAD_LINK " []");
        troubleshoot(report, *ipoib, loss_of_a_dead_host);
        diagnose(report);
        assert_true(
            assert_finding(report, 0, *ipoib ? CAUSE_NO_ROUTE : CAUSE_UNKNOWN, RESULT_FAIL, "n7")
                ->placed);
        assert_false(ANY_OF(finding, &report->findings, finding->cause == CAUSE_BAD_PATH));
    }
}

/* All that comes to a host from other leaves takes one link, and n7's peers are all there. */
static void a_bad_link_that_other_pairs_pass_hides_no_dead_host(void **state)
{
    struct report *report = *state;

    troubleshoot(report, NULL, loss_of_a_dead_host);
    struct ib_subnet *subnet = report->fabric->now.subnets.items;

    unplug(subnet, HOST(8), 1);
    unplug(subnet, HOST(9), 1);
    set_rate(subnet, SPINE(spine_for(7)), 2, 2, IB_SPEED_HDR);
    assert_outcome(
        report, "FAIL; FAIL link-degraded leaf2 port 10 <-> spine4 port 2 []; FAIL unknown - [n7]");
}

static const char *dump_of(struct arena *arena, const struct ib_subnet *subnet)
{
    struct text_list lines = {0};

    FOR_EACH (node, &subnet->nodes) {
        text_list_add(arena, &lines, "\n%s\t%u \"N-%zx\"\t\t# \"a \"quoted\" name\" lid 7 lmc 0",
                      node->kind == IB_KIND_SWITCH ? "Switch" : "Ca", node->port_count,
                      (size_t)(node - subnet->nodes.items) + 1);
        FOR_EACH (port, &node->ports)
            text_list_add(arena, &lines, "[%u](e0b72) \t\"N-%x\"[%u](1) \t\t# \"9xSDR\" lid 3 %s",
                          port->number, port->peer, port->peer_port, ib_port_rate(arena, port));
    }
    return text_list_join(arena, &lines, "\n");
}

static void any_dump_reads_back_and_no_part_of_one_passes_for_whole(void **state)
{
    struct report *report = *state;
    struct error error;

    for (uint64_t seed = 1; seed <= 100; seed++) {
        struct ib_subnet *subnet = new_fabric(report, 0);
        struct ib_subnet read;

        cluster_seed(seed);
        const uint32_t host = HOST((uint32_t)cluster_pick((size_t)LEAVES * HOSTS));

        set_rate(subnet, host, 1, (uint8_t)cluster_pick(12), cluster_pick(IB_SPEED_XDR));
        char *text = arena_strdup(&report->arena, dump_of(&report->arena, subnet));
        char *part =
            arena_strndup(&report->arena, text, cluster_pick((size_t)(strrchr(text, '\n') - text)));

        assert_int_equal(ib_dump_parse(&report->arena, text, &read, &error), 0);
        assert_int_equal(ib_subnet_check(&read, &error), 0);
        assert_int_equal(ib_census_of(&read, 1).cables, LEAVES * (HOSTS + SPINES));
        assert_string_equal(ib_port_rate(&report->arena, port_at(&read, host, 1)),
                            ib_port_rate(&report->arena, port_at(subnet, host, 1)));
        assert_string_equal(read.nodes.items[host].guid, subnet->nodes.items[host].guid);
        assert_string_equal(read.nodes.items[host].rack_label, "a \"quoted\" name");
        report->fabric->from_dump = true;
        if (ib_dump_parse(&report->arena, part, subnet, &error) < 0)
            continue;
        diagnose(report);
        assert_int_not_equal(report->verdict, RESULT_PASS);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CLUSTER_TEST(a_slow_link_fails_only_among_faster_ones_of_its_kind),
        CLUSTER_TEST(another_model_a_split_port_and_an_older_rack_do_not_fail),
        CLUSTER_TEST(a_rate_that_fell_fails_whatever_the_others_do),
        CLUSTER_TEST(a_name_that_two_adapters_share_blames_no_host),
        CLUSTER_TEST(a_reboot_is_advice_and_a_switchs_is_one_finding),
        CLUSTER_TEST(a_reboot_hides_no_cable_that_damages_packets_now),
        CLUSTER_TEST(what_moved_or_was_replaced_is_advice),
        CLUSTER_TEST(a_port_that_was_not_read_is_not_called_gone),
        CLUSTER_TEST(a_port_in_init_and_two_masters_fail),
        CLUSTER_TEST(a_host_on_a_spine_and_a_half_leaf_are_by_design),
        CLUSTER_TEST(an_adapter_on_another_rails_leaf_is_named),
        CLUSTER_TEST(each_subnet_is_held_to_its_own_past),
        CLUSTER_TEST(slow_pairs_name_their_link_and_blame_no_host),
        CLUSTER_TEST(a_link_with_a_fault_of_its_own_takes_the_slow_pairs_in),
        CLUSTER_TEST(adaptive_routing_makes_the_link_a_guess),
        CLUSTER_TEST(a_slow_host_stays_to_blame),
        CLUSTER_TEST(a_host_that_only_sends_slowly_is_not_cleared_by_what_it_receives),
        CLUSTER_TEST(pairs_that_fail_the_ladder_name_their_link_and_a_dead_host_itself),
        CLUSTER_TEST(a_bad_link_that_other_pairs_pass_hides_no_dead_host),
        CLUSTER_TEST(any_dump_reads_back_and_no_part_of_one_passes_for_whole),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
