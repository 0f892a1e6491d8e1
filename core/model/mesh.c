#include "core/model/mesh.h"

#include <errno.h>
#include <sodium.h>
#include <string.h>
#include <sys/param.h>

#define BASE64 sodium_base64_VARIANT_ORIGINAL_NO_PADDING
#define MOST_NUMBER_BYTES 5
#define CELL_NUMBERS 8
#define PROBE_NUMBERS 4
#define MOST_ERRNO 4095

#define OWNER struct mesh_settings
CODEC_STRUCT(mesh_settings_codec, CODEC_FIELD(slice_ms), CODEC_OPTIONAL(soak));
#undef OWNER

#define OWNER struct neighbour_room
static CODEC_STRUCT(neighbour_room_codec, CODEC_OPTIONAL(prefix_length), CODEC_OPTIONAL(free),
                    CODEC_OPTIONAL(limit));
#undef OWNER

static CODEC_LIST(source_port_list_codec, struct source_port_list, codec_u16);

#define OWNER struct mesh_address
CODEC_STRUCT(mesh_address_codec, CODEC_ENTRY("gid", peer.gid, &gid_codec, false),
             CODEC_ENTRY("number", peer.number, &codec_u32, false),
             CODEC_ENTRY("lid", peer.lid, &codec_u16, true),
             CODEC_ENTRY("global", peer.global, &codec_bool, true),
             CODEC_OPTIONAL_AS(neighbours, neighbour_room_codec), CODEC_OPTIONAL(stamped),
             CODEC_OPTIONAL_AS(source_ports, source_port_list_codec));
#undef OWNER

#define OWNER struct mesh_table
CODEC_STRUCT(mesh_table_codec, CODEC_FIELD_AS(token, codec_u64_as_text), CODEC_FIELD(self),
             CODEC_OPTIONAL(round_ms), CODEC_OPTIONAL(most_peers), CODEC_FIELD(peers));
#undef OWNER

#define OWNER struct mesh_answer
CODEC_STRUCT(mesh_answer_codec, CODEC_OPTIONAL(done), CODEC_OPTIONAL(row), CODEC_OPTIONAL(now_ms),
             CODEC_OPTIONAL(probes), CODEC_OPTIONAL(settled_ms), CODEC_OPTIONAL(stalled_from_ms),
             CODEC_OPTIONAL(stalled_to_ms));
#undef OWNER

struct cursor {
    uint8_t *at;
    const uint8_t *end;
    bool broken;
};

static void put(struct cursor *cursor, uint32_t number)
{
    for (; number > 0x7f; number >>= 7)
        *cursor->at++ = (uint8_t)(number | 0x80);
    *cursor->at++ = (uint8_t)number;
}

static uint32_t take(struct cursor *cursor, uint32_t most)
{
    uint64_t number = 0;

    for (unsigned int shift = 0; shift < 7 * MOST_NUMBER_BYTES && cursor->at < cursor->end;
         shift += 7) {
        number |= (uint64_t)(*cursor->at & 0x7f) << shift;
        if (*cursor->at++ & 0x80)
            continue;
        if (number <= most)
            return (uint32_t)number;
        break;
    }
    cursor->broken = true;
    return 0;
}

static const char *to_text(struct arena *arena, const uint8_t *start, const uint8_t *end)
{
    const size_t room = sodium_base64_ENCODED_LEN((size_t)(end - start), BASE64);

    return sodium_bin2base64(arena_alloc(arena, room), room, start, (size_t)(end - start), BASE64);
}

static struct cursor from_text(struct arena *scratch, const char *text)
{
    const size_t length = strlen(text);
    uint8_t *bytes = arena_alloc(scratch, length + 1);
    size_t count = 0;
    const bool broken = sodium_base642bin(bytes, length, text, length, NULL, &count, NULL, BASE64);

    return (struct cursor){bytes, bytes + (broken ? 0 : count), broken};
}

/* Of each GID, only what differs from the one before is written. */
const char *mesh_peers_pack(struct arena *arena, const struct mesh_peer_list *peers)
{
    struct arena scratch = {0};
    struct gid last = {0};
    uint8_t *start =
        arena_array(&scratch, peers->count + 1, (size_t)4 * MOST_NUMBER_BYTES + sizeof(last));
    struct cursor cursor = {.at = start};

    FOR_EACH (peer, peers) {
        uint32_t same = 0;

        put(&cursor, peer->number);
        if (!peer->number)
            continue;
        while (same < sizeof(last) && peer->gid.bytes[same] == last.bytes[same])
            same++;
        put(&cursor, (uint32_t)peer->lid << 1 | peer->global);
        put(&cursor, peer->host);
        put(&cursor, same);
        cursor.at = mempcpy(cursor.at, peer->gid.bytes + same, sizeof(last) - same);
        last = peer->gid;
    }
    const char *text = to_text(arena, start, cursor.at);
    arena_free(&scratch);
    return text;
}

int mesh_peers_unpack(struct arena *arena, const char *text, struct mesh_peer_list *peers,
                      struct error *error)
{
    struct arena scratch = {0};
    struct cursor cursor = from_text(&scratch, text);
    struct gid last = {0};

    *peers = (struct mesh_peer_list){0};
    while (cursor.at < cursor.end && !cursor.broken && peers->count < MAX_MESH_PEERS) {
        struct mesh_peer *peer = LIST_ADD(arena, peers);

        peer->number = take(&cursor, MOST_MESH_NUMBER);
        if (!peer->number)
            continue;
        const uint32_t way = take(&cursor, UINT16_MAX << 1 | 1);
        peer->lid = (uint16_t)(way >> 1);
        peer->global = way & 1;
        peer->host = take(&cursor, UINT32_MAX);
        for (size_t i = take(&cursor, sizeof(last)); i < sizeof(last) && !cursor.broken; i++) {
            cursor.broken = cursor.at == cursor.end;
            last.bytes[i] = cursor.broken ? 0 : *cursor.at++;
        }
        peer->gid = last;
    }
    const bool whole = !cursor.broken && cursor.at == cursor.end;
    arena_free(&scratch);
    return whole ? 0 : FAIL_WITH(error, EINVAL, "the table of peers is damaged or too long");
}

const char *mesh_row_pack(struct arena *arena, const struct mesh_tally *cells, size_t count)
{
    struct arena scratch = {0};
    uint8_t *start = arena_array(&scratch, count + 1, (size_t)CELL_NUMBERS * MOST_NUMBER_BYTES);
    struct cursor cursor = {.at = start};

    for (const struct mesh_tally *cell = cells; cell < cells + count; cell++) {
        put(&cursor, cell->sent);
        if (!cell->sent)
            continue;
        put(&cursor, cell->sent - cell->answered);
        put(&cursor, cell->code);
        put(&cursor, cell->min_ns);
        put(&cursor, cell->p50_ns - cell->min_ns);
        put(&cursor, cell->p99_ns - cell->p50_ns);
        put(&cursor, cell->max_ns - cell->p99_ns);
        put(&cursor, cell->mean_ns - cell->min_ns);
    }
    const char *text = to_text(arena, start, cursor.at);
    arena_free(&scratch);
    return text;
}

int mesh_row_unpack(const char *text, struct mesh_tally *cells, size_t count, struct error *error)
{
    struct arena scratch = {0};
    struct cursor cursor = from_text(&scratch, text);

    for (struct mesh_tally *cell = cells; cell < cells + count; cell++) {
        *cell = (struct mesh_tally){.sent = take(&cursor, UINT32_MAX)};
        if (!cell->sent)
            continue;
        cell->answered = cell->sent - take(&cursor, cell->sent);
        cell->code = take(&cursor, MOST_ERRNO);
        cell->min_ns = take(&cursor, UINT32_MAX);
        cell->p50_ns = cell->min_ns + take(&cursor, UINT32_MAX - cell->min_ns);
        cell->p99_ns = cell->p50_ns + take(&cursor, UINT32_MAX - cell->p50_ns);
        cell->max_ns = cell->p99_ns + take(&cursor, UINT32_MAX - cell->p99_ns);
        cell->mean_ns = cell->min_ns + take(&cursor, cell->max_ns - cell->min_ns);
    }
    const bool whole = !cursor.broken && cursor.at == cursor.end;
    arena_free(&scratch);
    return whole ? 0 : FAIL_WITH(error, EINVAL, "a row of %zu cells is damaged", count);
}

const char *soak_probes_pack(struct arena *arena, const struct soak_probe_list *probes,
                             uint64_t now_ms)
{
    struct arena scratch = {0};
    uint8_t *start =
        arena_array(&scratch, probes->count + 1, (size_t)PROBE_NUMBERS * MOST_NUMBER_BYTES);
    struct cursor cursor = {.at = start};

    FOR_EACH (probe, probes) {
        put(&cursor, (uint32_t)(now_ms - probe->at_ms));
        put(&cursor, probe->peer);
        put(&cursor, (uint32_t)probe->label << 3 | (uint32_t)probe->slow << 2 |
                         (uint32_t)probe->repeated << 1 | probe->lost);
        put(&cursor, probe->latency_ns);
    }
    const char *text = to_text(arena, start, cursor.at);
    arena_free(&scratch);
    return text;
}

int soak_probes_unpack(struct arena *arena, const struct mesh_answer *answer, size_t peer_count,
                       struct soak_probe_list *probes, struct error *error)
{
    struct cursor cursor = from_text(arena, answer->probes ?: "");

    *probes = (struct soak_probe_list){0};
    while (cursor.at < cursor.end && !cursor.broken) {
        struct soak_probe *probe = LIST_ADD(arena, probes);

        probe->at_ms = answer->now_ms - take(&cursor, (uint32_t)MIN(answer->now_ms, UINT32_MAX));
        probe->peer = take(&cursor, (uint32_t)peer_count - 1);
        const uint32_t flow = take(&cursor, UINT16_MAX << 3 | 7);
        probe->label = (uint16_t)(flow >> 3);
        probe->slow = (flow & 5) == 4;
        probe->repeated = flow & 2;
        probe->lost = flow & 1;
        probe->latency_ns = take(&cursor, UINT32_MAX);
    }
    return cursor.broken ? FAIL_WITH(error, EINVAL, "a list of probes is damaged") : 0;
}
