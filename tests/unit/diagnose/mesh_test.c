#include "diagnose/mesh/choice.h"
#include "tests/unit/support/cluster.h"

#include <math.h>

#define PROBES 100
#define MOST_PAIRS_A_MEMBER 20

typedef struct mesh_figures made_up(size_t from, size_t to);

/* Members count from 0. */
static size_t dead_from;
static size_t dead_to;
static size_t slow;
static size_t lossy[2];

static struct mesh *probe(struct report *report, size_t hosts, made_up *figures_for)
{
    cluster_flat(report, hosts, false);
    plan_meshes(report, &report->meshes, TEST_MESH_LAT,
                test_infos[TEST_MESH_LAT].default_size_bytes);
    struct mesh *mesh = report->meshes.items;

    assert_int_equal(mesh->members.count, hosts);
    for (size_t place = 0; place < hosts * hosts; place++) {
        const struct mesh_figures figures = figures_for(place / hosts, place % hosts);

        mesh_record(&report->arena, mesh, place / hosts, place % hosts, &figures);
    }
    return mesh;
}

/* Three tiers of switches, with scatter; and now and then a cell that a busy CPU spoils. */
static struct mesh_figures healthy(size_t from, size_t to)
{
    const double tier_us = from / 8 == to / 8 ? 1.2 : from / 32 == to / 32 ? 2 : 2.9;
    const double us =
        tier_us * (0.9 + 0.2 * cluster_random()) * (from < to && cluster_random() < 0.01 ? 50 : 1);

    return (struct mesh_figures){PROBES,
                                 .latency_us = {0.9 * tier_us, us, us, 2 * us, .max = 3 * us}};
}

static bool is_dead(size_t member)
{
    return dead_from <= member && member < dead_to;
}

static struct mesh_figures faulty(size_t from, size_t to)
{
    struct mesh_figures figures = healthy(from, to);

    if (from == slow || to == slow)
        figures.latency_us.p50 += 12;
    figures.lost = from == lossy[0] && to == lossy[1];
    if (from != to && (is_dead(from) || is_dead(to)))
        figures.lost = PROBES;
    return figures;
}

static void a_latency_is_kept_to_a_five_thousandth(void **state)
{
    (void)state;
    cluster_seed(1);
    for (int i = 0; i < 10000; i++) {
        const double us = 0.01 * pow(10, 9 * cluster_random());

        assert_true(fabs(mesh_us(mesh_pack_us(us)) / us - 1) < 2e-4);
    }
    assert_int_equal(mesh_pack_us(0), 0);
    assert_int_equal(mesh_pack_us(NAN), 0);
    assert_int_equal(mesh_pack_us(1e30), UINT16_MAX);
}

static void a_healthy_mesh_has_nothing_measured_again(void **state)
{
    struct report *report = *state;

    for (uint64_t seed = 1; seed <= 20; seed++) {
        cluster_seed(seed);
        const struct mesh *mesh = probe(report, cluster_pick(100), healthy);

        assert_int_equal(mesh_choose(&report->arena, report, mesh, TO_CONFIRM).count, 0);
    }
}

static void assert_suspect(const struct mesh_suspect *suspect, enum mesh_sign sign, size_t a,
                           size_t b)
{
    assert_int_equal(suspect->sign, sign);
    assert_int_equal(suspect->shape, a == b ? PLACE_HOST : PLACE_PAIRS);
    assert_int_equal(suspect->ends.from + suspect->ends.to, a + b);
    assert_true(suspect->ends.from == a || suspect->ends.from == b);
}

static void faults_at_random_places_are_the_only_suspects(void **state)
{
    struct report *report = *state;

    for (uint64_t seed = 1; seed <= 40; seed++) {
        cluster_seed(seed);
        const size_t quarter = 1 + cluster_pick(20);
        const size_t turn = cluster_pick(4 * quarter);
        size_t *const places[] = {&dead_from, &slow, &lossy[0], &lossy[1]};

        for (size_t i = 0; i < ARRAY_SIZE(places); i++)
            *places[i] = (turn + i * quarter + cluster_pick(quarter)) % (4 * quarter);
        dead_to = dead_from + 1;
        const struct mesh *mesh = probe(report, 4 * quarter, faulty);
        const struct mesh_screen screen = mesh_screen(&report->arena, report, mesh);

        assert_int_equal(screen.suspects.count, 3);
        assert_suspect(&screen.suspects.items[0], SIGN_SILENT, dead_from, dead_from);
        assert_suspect(&screen.suspects.items[1], SIGN_SLOW, slow, slow);
        assert_suspect(&screen.suspects.items[2], SIGN_LOSSY, lossy[0], lossy[1]);
        assert_in_range(mesh_choose(&report->arena, report, mesh, TO_CONFIRM).count, 8, 32);
    }
}

/* A failed cell takes a timeout, and a member's cells run one after another. */
static void no_member_is_in_many_cells_however_many_are_dead(void **state)
{
    static const size_t alive[] = {0, 1, 2, 3, 10, 100, 199};
    struct report *report = *state;

    slow = lossy[0] = SIZE_MAX;
    dead_to = 200;
    FOR_EACH_IN_ARRAY (count, alive) {
        size_t loads[200] = {0};

        dead_from = *count;
        const struct mesh *mesh = probe(report, dead_to, faulty);
        const struct member_pair_list pairs = mesh_choose(&report->arena, report, mesh, TO_CONFIRM);

        assert_true(pairs.count > 0);
        FOR_EACH (pair, &pairs) {
            assert_in_range(++loads[pair->from], 1, MOST_PAIRS_A_MEMBER);
            assert_in_range(++loads[pair->to], 1, MOST_PAIRS_A_MEMBER);
        }
        for (size_t member = dead_from; *count >= 100 && member < dead_to; member++)
            assert_int_equal(loads[member], 2);
    }
}

static void suspects_that_were_not_measured_again_are_no_pass_and_no_blame(void **state)
{
    struct report *report = *state;

    slow = lossy[0] = SIZE_MAX;
    dead_from = 3;
    dead_to = 4;
    probe(report, 6, faulty);
    diagnose(report);
    assert_int_equal(report->findings.count, 0);
    assert_int_equal(report->verdict, RESULT_SKIP);
    assert_text_has(report->untested.items[0], "5 pairs that got no answer in mesh_lat (of n4)");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CLUSTER_TEST(a_latency_is_kept_to_a_five_thousandth),
        CLUSTER_TEST(a_healthy_mesh_has_nothing_measured_again),
        CLUSTER_TEST(faults_at_random_places_are_the_only_suspects),
        CLUSTER_TEST(no_member_is_in_many_cells_however_many_are_dead),
        CLUSTER_TEST(suspects_that_were_not_measured_again_are_no_pass_and_no_blame),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
