/* The packed forms of a mesh: what is packed comes back, and damage is refused or makes sense. */
#include "core/model/mesh.h"
#include "tests/unit/support/cluster.h"

#include <string.h>

#define COUNT 40
#define ROUNDS 300

/* As often small as large, and now and then the largest. */
static uint32_t draw(uint32_t most)
{
    const uint32_t bits = (uint32_t)(cluster_random() * 4294967296.0) >> cluster_pick(31);

    return cluster_pick(20) == 1 || bits > most ? most : bits;
}

static const char *damaged(struct arena *arena, const char *text)
{
    char *copy = arena_strdup(arena, text);

    copy[cluster_pick(strlen(text)) - 1] = "AZ/+9!"[cluster_pick(7) - 1];
    return copy;
}

static void peers_come_back(void **state)
{
    struct arena *arena = &((struct report *)*state)->arena;
    struct mesh_peer_list back;
    struct error error;

    for (uint64_t seed = 1; seed <= ROUNDS; seed++) {
        struct mesh_peer peers[COUNT] = {0};

        cluster_seed(seed);
        FOR_EACH_IN_ARRAY (peer, peers) {
            if (cluster_pick(5) == 1)
                continue;
            peer->number = draw(MOST_MESH_NUMBER) ?: 1;
            peer->lid = (uint16_t)draw(UINT16_MAX);
            peer->global = draw(1);
            peer->host = draw(UINT32_MAX);
            peer->gid.bytes[cluster_pick(16) - 1] = (uint8_t)draw(UINT8_MAX);
        }
        const char *text = mesh_peers_pack(arena, &(struct mesh_peer_list){peers, COUNT, COUNT});

        assert_int_equal(mesh_peers_unpack(arena, text, &back, &error), 0);
        assert_int_equal(back.count, COUNT);
        assert_memory_equal(back.items, peers, sizeof(peers));
        if (mesh_peers_unpack(arena, damaged(arena, text), &back, &error) == 0)
            FOR_EACH (peer, &back)
                assert_true(peer->number <= MOST_MESH_NUMBER);
    }
}

static void rows_come_back(void **state)
{
    struct arena *arena = &((struct report *)*state)->arena;
    struct mesh_tally back[COUNT + 1];
    struct error error;

    for (uint64_t seed = 1; seed <= ROUNDS; seed++) {
        struct mesh_tally row[COUNT] = {0};

        cluster_seed(seed);
        FOR_EACH_IN_ARRAY (tally, row) {
            if (!(tally->sent = draw(UINT32_MAX)))
                continue;
            tally->answered = draw(tally->sent);
            tally->code = draw(133);
            tally->max_ns = draw(UINT32_MAX);
            tally->p99_ns = draw(tally->max_ns);
            tally->p50_ns = draw(tally->p99_ns);
            tally->min_ns = draw(tally->p50_ns);
            tally->mean_ns = tally->min_ns + draw(tally->max_ns - tally->min_ns);
        }
        const char *text = mesh_row_pack(arena, row, COUNT);

        assert_int_equal(mesh_row_unpack(text, back, COUNT, &error), 0);
        assert_memory_equal(back, row, sizeof(row));
        assert_int_equal(mesh_row_unpack(text, back, COUNT - 1, &error), -EINVAL);
        assert_int_equal(mesh_row_unpack(text, back, COUNT + 1, &error), -EINVAL);
        if (mesh_row_unpack(damaged(arena, text), back, COUNT, &error) < 0)
            continue;
        for (const struct mesh_tally *tally = back; tally < back + COUNT; tally++)
            assert_true(tally->answered <= tally->sent && tally->min_ns <= tally->p50_ns &&
                        tally->p50_ns <= tally->max_ns && tally->mean_ns <= tally->max_ns);
    }
}

static void a_probe_names_a_peer_of_the_table_and_no_time_before_the_clock(void **state)
{
    struct arena *arena = &((struct report *)*state)->arena;
    struct soak_probe probe = {900, 5, 0x3fff, .repeated = true, .slow = true, .latency_ns = 77};
    struct mesh_answer answer = {
        .now_ms = 1000,
        .probes = soak_probes_pack(arena, &(struct soak_probe_list){&probe, 1, 1}, 1000)};
    struct soak_probe_list back;
    struct error error;

    assert_int_equal(soak_probes_unpack(arena, &answer, 6, &back, &error), 0);
    assert_true(back.count == 1 && back.items->at_ms == 900 && back.items->peer == 5 &&
                back.items->label == 0x3fff && back.items->repeated && back.items->slow &&
                !back.items->lost && back.items->latency_ns == 77);
    assert_int_equal(soak_probes_unpack(arena, &answer, 5, &back, &error), -EINVAL);
    answer.now_ms = 99;
    assert_int_equal(soak_probes_unpack(arena, &answer, 6, &back, &error), -EINVAL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CLUSTER_TEST(peers_come_back),
        CLUSTER_TEST(rows_come_back),
        CLUSTER_TEST(a_probe_names_a_peer_of_the_table_and_no_time_before_the_clock),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
