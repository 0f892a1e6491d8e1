/* The packed tables, rows and probes of a mesh. What is accepted packs to what is accepted again.
 */
#include "core/model/mesh.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

#define CELLS 3

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct arena arena = {0};
    const struct mesh_answer answer = {.now_ms = 1 << 20,
                                       .probes = arena_strndup(&arena, (const char *)data, size)};
    struct mesh_peer_list peers[2];
    struct mesh_tally rows[2][CELLS];
    struct soak_probe_list probes;
    struct error error;

    if (mesh_peers_unpack(&arena, answer.probes, peers, &error) == 0) {
        REQUIRE(mesh_peers_unpack(&arena, mesh_peers_pack(&arena, peers), peers + 1, &error) == 0);
        REQUIRE(peers[0].count == peers[1].count);
    }
    if (mesh_row_unpack(answer.probes, rows[0], CELLS, &error) == 0) {
        REQUIRE(mesh_row_unpack(mesh_row_pack(&arena, rows[0], CELLS), rows[1], CELLS, &error) ==
                0);
        REQUIRE(memcmp(rows[0], rows[1], sizeof(rows[0])) == 0);
    }
    if (soak_probes_unpack(&arena, &answer, CELLS, &probes, &error) == 0) {
        FOR_EACH (probe, &probes)
            REQUIRE(probe->peer < CELLS && probe->at_ms <= answer.now_ms);
    }
    arena_free(&arena);
    return 0;
}
