/* How far a mesh holds back where its peers do not fit a host's neighbour table. */
#include "runner/measure/neighbours.h"
#include "runner/measure/probers.h"
#include "tests/unit/support/cluster.h"

#define RAILS 8
#define STOCK_FREE 500
#define STOCK_LIMIT 1024

void run_warn(struct run *run, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    report_add_note(run->report, "%s", arena_vprintf(&run->report->arena, format, arguments));
    va_end(arguments);
}

/* Rail R of host H is 10.R.H/256.H%256. */
static struct mesh_table table_for(struct report *report, size_t hosts, struct neighbour_room room,
                                   bool soak)
{
    struct run run = {.report = report};
    struct probers probers = {&run, .soak = soak};
    struct arena *arena = &probers.arena;

    cluster_hosts(report, hosts);
    for (uint8_t rail = 0; rail < RAILS; rail++) {
        struct prober_group *group = ARENA_NEW(arena, struct prober_group);

        for (uint32_t host = 0; host < hosts; host++) {
            const struct mesh_peer peer = {
                {{[10] = 0xff, 0xff, 10, rail, (uint8_t)(host >> 8), (uint8_t)host}},
                1,
                .host = host};
            const struct endpoint endpoint = {.host = report->hosts.items[host].name};
            struct mesh_member *member = ARENA_NEW(arena, struct mesh_member);

            member->endpoint = arena_copy(arena, &endpoint, sizeof(endpoint));
            *LIST_ADD(arena, &group->peers) = peer;
            *LIST_ADD(arena, &probers.all) =
                (struct remote_prober){.group = group,
                                       .member = member,
                                       .host = host,
                                       .state = PROBER_PREPARED,
                                       .address = {peer, .neighbours = room}};
        }
    }
    neighbours_spare(&probers);
    arena_free(arena);
    return probers.table;
}

static void peers_that_fit_or_are_routed_are_not_held_back(void **state)
{
    struct report *report = *state;

    assert_int_equal(
        table_for(report, 60, (struct neighbour_room){16, STOCK_FREE, STOCK_LIMIT}, false).round_ms,
        0);
    assert_int_equal(
        table_for(report, 300, (struct neighbour_room){28, STOCK_FREE, STOCK_LIMIT}, false)
            .round_ms,
        0);
    assert_int_equal(
        table_for(report, 300, (struct neighbour_room){16, 4000, 8192}, true).most_peers, 0);
    assert_int_equal(report->notes.count, 0);
}

/* The kernel can evict any entry after 5 s, so only younger ones can fill the table. */
static void a_sweep_never_fills_a_stock_table(void **state)
{
    struct report *report = *state;
    const uint32_t round_ms =
        table_for(report, 300, (struct neighbour_room){16, STOCK_FREE, STOCK_LIMIT}, false)
            .round_ms;

    assert_true(round_ms > 0);
    assert_in_range(2 * RAILS * 5000, STOCK_LIMIT / 8 * round_ms, STOCK_LIMIT / 3 * round_ms);
    assert_text_has(report->notes.items[0], "sysctl -w net.ipv4.neigh.default.gc_thresh2=");
}

static void a_soak_leaves_half_of_what_is_free(void **state)
{
    struct report *report = *state;
    const uint32_t peers =
        table_for(report, 300, (struct neighbour_room){16, STOCK_FREE, STOCK_LIMIT}, true)
            .most_peers;

    assert_in_range(2 * RAILS * peers, STOCK_FREE / 3, STOCK_FREE / 2);
    assert_int_equal(
        table_for(report, 300, (struct neighbour_room){16, 0, STOCK_LIMIT}, true).most_peers, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CLUSTER_TEST(peers_that_fit_or_are_routed_are_not_held_back),
        CLUSTER_TEST(a_sweep_never_fills_a_stock_table),
        CLUSTER_TEST(a_soak_leaves_half_of_what_is_free),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
