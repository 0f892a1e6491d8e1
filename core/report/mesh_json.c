#include "core/report/mesh_json.h"

#include "core/model/mesh.h"
#include "core/report/report.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#define NS_IN_A_US 1000.0

#define OWNER struct mesh_member
#define DIGESTED(member, codec) CODEC_ENTRY(#member, digest.member, &(codec), true)
static CODEC_STRUCT(member_summary_codec, CODEC_FIELD_AS(endpoint, endpoint_pointer_codec),
                    CODEC_OPTIONAL_AS(error, probe_error_pointer_codec), DIGESTED(cells, codec_u32),
                    DIGESTED(unanswered, codec_u32), DIGESTED(failed, codec_u32),
                    DIGESTED(outliers, codec_u32), DIGESTED(sent, codec_u64),
                    DIGESTED(lost, codec_u64), DIGESTED(p50_us, codec_double));
static CODEC_STRUCT(member_codec, CODEC_FIELD_AS(endpoint, endpoint_pointer_codec),
                    CODEC_OPTIONAL_AS(error, probe_error_pointer_codec),
                    CODEC_ENTRY("started", started_unix_ms, &codec_unix_ms, true));
#undef OWNER

static CODEC_LIST(member_summaries_codec, struct mesh_member_list, member_summary_codec);
static CODEC_LIST(member_list_codec, struct mesh_member_list, member_codec);

#define OWNER struct mesh
#define TOTALLED(member) CODEC_ENTRY(#member, totals.member, &codec_u64, false)
#define TABLE_FIELDS                                                                      \
    CODEC_FIELD_AS(test, test_codec), CODEC_ENTRY("size", size_bytes, &codec_u64, false), \
        CODEC_OPTIONAL(rail)
static CODEC_STRUCT(summary_codec, TABLE_FIELDS, TOTALLED(cells), TOTALLED(passed),
                    TOTALLED(failed), TOTALLED(skipped), TOTALLED(outliers), TOTALLED(sent),
                    TOTALLED(lost), CODEC_ENTRY("p50_us", totals.p50_us, &codec_double, true),
                    CODEC_FIELD_AS(members, member_summaries_codec));
static CODEC_STRUCT(mesh_codec, TABLE_FIELDS, CODEC_FIELD_AS(members, member_list_codec));
#undef OWNER

CODEC_LIST(mesh_summaries_codec, struct mesh_list, summary_codec);

static const char *text_of(struct arena *arena, const struct codec *codec, const void *value)
{
    json_t *json = codec_encode(codec, value);
    char *text = json_dumps(json, REPORT_JSON_STYLE | JSON_COMPACT | JSON_ENCODE_ANY);

    if (!text)
        out_of_memory();
    const char *kept = arena_strdup(arena, text);

    free(text);
    json_decref(json);
    return kept;
}

/* A tree for each of millions of cells would take minutes, so the usual one is formatted. */
static const char *cell_text(struct arena *arena, const struct codec *codec,
                             const struct cell *cell, const char *from, const char *to,
                             const char *started)
{
    const struct latency_us *latency = &cell->measurement.latency_us;

    if (cell->error || cell->outlier || latency->min == 0 || !cell->started_unix_ms)
        return text_of(arena, codec, cell);
    return arena_printf(
        arena,
        "{\"test\":\"%s\",\"size\":%" PRIu64 ",\"result\":\"%s\",\"iterations\":%" PRIu64
        ",\"from\":%s,\"to\":%s,\"started\":%s,\"latency_us\":{\"min\":%.5g,\"p50\":%.5g,"
        "\"mean\":%.5g,\"p99\":%.5g,\"max\":%.5g},%s\"loss\":{\"sent\":%" PRIu32
        ",\"lost\":%" PRIu32 "}}",
        test_names[cell->test], cell->size_bytes, result_names[cell->result],
        cell->measurement.iterations, from, to, started, latency->min, latency->p50, latency->mean,
        latency->p99, latency->max,
        cell->baseline ? arena_printf(arena, "\"baseline\":{\"latency_us\":{\"p50\":%.5g}},",
                                      cell->baseline->latency_us.p50)
                       : "",
        cell->loss.sent, cell->loss.lost);
}

void mesh_write_cells(struct json_writer *writer, const struct codec *codec,
                      const struct mesh *mesh)
{
    const size_t count = mesh->members.count;
    struct arena arena = {0};
    const char **ends = ARENA_ARRAY(&arena, const char *, count);
    struct cell cell;

    for (size_t i = 0; i < count; i++)
        ends[i] = text_of(&arena, &endpoint_codec, mesh->members.items[i].endpoint);
    for (size_t from = 0; from < count && writer->status == 0; from++) {
        struct arena row = {0};
        const char *started =
            text_of(&row, &codec_unix_ms, &mesh->members.items[from].started_unix_ms);

        for (size_t to = 0; to < count; to++) {
            if (mesh_expand(&row, mesh, from, to, &cell))
                json_write_text(writer, NULL,
                                cell_text(&row, codec, &cell, ends[from], ends[to], started));
        }
        arena_free(&row);
    }
    arena_free(&arena);
}

static uint32_t ns_of(uint16_t packed)
{
    return (uint32_t)fmin(round(mesh_us(packed) * NS_IN_A_US), UINT32_MAX);
}

/* A row is kept as an agent sends it, which has its figures in order. */
static struct mesh_tally own_tally(const struct mesh_cell *cell)
{
    const uint16_t p50 = MAX(cell->p50, cell->min);
    const uint16_t p99 = MAX(cell->p99, p50);
    const uint16_t max = MAX(cell->max, p99);

    return (struct mesh_tally){.sent = cell->sent,
                               .answered = cell->sent - cell->lost,
                               .code = cell->flags & MESH_UNRESOLVED ? EHOSTUNREACH : 0,
                               .min_ns = ns_of(cell->min),
                               .p50_ns = ns_of(p50),
                               .mean_ns = ns_of(MIN(MAX(cell->mean, cell->min), max)),
                               .p99_ns = ns_of(p99),
                               .max_ns = ns_of(max)};
}

static struct mesh_tally baseline_tally(const struct mesh_cell *cell)
{
    const uint32_t ns = ns_of(cell->baseline_p50);

    return (struct mesh_tally){ns > 0, ns > 0, 0, ns, ns, ns, ns, ns};
}

static void take_own(struct arena *arena, struct mesh *mesh, size_t from, size_t to,
                     const struct mesh_tally *tally)
{
    mesh_record(arena, mesh, from, to,
                &(struct mesh_figures){tally->sent,
                                       tally->sent - tally->answered,
                                       tally->code && !tally->answered,
                                       {.min = tally->min_ns / NS_IN_A_US,
                                        .p50 = tally->p50_ns / NS_IN_A_US,
                                        .mean = tally->mean_ns / NS_IN_A_US,
                                        .p99 = tally->p99_ns / NS_IN_A_US,
                                        .max = tally->max_ns / NS_IN_A_US}});
}

static void take_baseline(struct arena *arena, struct mesh *mesh, size_t from, size_t to,
                          const struct mesh_tally *tally)
{
    (void)arena;
    if (mesh->members.items[from].row)
        mesh->members.items[from].row[to].baseline_p50 = mesh_pack_us(tally->p50_ns / NS_IN_A_US);
}

/* Each is a list with a text for each member, or null where it has no row. */
static const struct layer {
    const char *key;
    struct mesh_tally (*tally_of)(const struct mesh_cell *cell);
    void (*take)(struct arena *arena, struct mesh *mesh, size_t from, size_t to,
                 const struct mesh_tally *tally);
} own_layer = {"rows", own_tally, take_own},
  baseline_layer = {"baseline_rows", baseline_tally, take_baseline};

static void save_layer(struct json_writer *writer, const struct mesh *mesh,
                       const struct layer *layer)
{
    const size_t count = mesh->members.count;

    json_write_open(writer, layer->key, '[');
    FOR_EACH (member, &mesh->members) {
        struct arena arena = {0};
        struct mesh_tally *tallies = ARENA_ARRAY(&arena, struct mesh_tally, count);

        for (size_t to = 0; member->row && to < count; to++)
            tallies[to] = layer->tally_of(&member->row[to]);
        json_write_text(writer, NULL,
                        member->row
                            ? arena_printf(&arena, "\"%s\"", mesh_row_pack(&arena, tallies, count))
                            : "null");
        arena_free(&arena);
    }
    json_write_close(writer, ']');
}

void meshes_save(struct json_writer *writer, const struct mesh_list *meshes, bool with_rows)
{
    if (meshes->count == 0)
        return;
    json_write_open(writer, "meshes", '[');
    FOR_EACH (mesh, meshes) {
        json_write_open(writer, NULL, '{');
        json_write_fields(writer, &mesh_codec, mesh);
        if (with_rows)
            save_layer(writer, mesh, &own_layer);
        if (with_rows && mesh->totals.compared > 0)
            save_layer(writer, mesh, &baseline_layer);
        json_write_close(writer, '}');
    }
    json_write_close(writer, ']');
}

static int load_layer(struct arena *arena, const json_t *json, struct mesh *mesh,
                      const struct layer *layer, struct error *error)
{
    const json_t *rows = json_object_get(json, layer->key);
    const size_t count = mesh->members.count;
    struct arena scratch = {0};
    int status = 0;

    if (!rows)
        return 0;
    if (json_array_size(rows) != count)
        return FAIL_WITH(error, EINVAL, "%s: expected one for each member", layer->key);
    struct mesh_tally *tallies = ARENA_ARRAY(&scratch, struct mesh_tally, count);

    for (size_t from = 0; status == 0 && from < count; from++) {
        const json_t *row = json_array_get(rows, from);

        if (json_is_null(row))
            continue;
        status = mesh_row_unpack(json_string_value(row) ?: "", tallies, count, error);
        for (size_t to = 0; status == 0 && to < count; to++) {
            if (tallies[to].sent)
                layer->take(arena, mesh, from, to, &tallies[to]);
        }
    }
    arena_free(&scratch);
    return status;
}

int mesh_load(struct arena *arena, const json_t *json, struct mesh *mesh, struct error *error)
{
    if (codec_decode(&mesh_codec, json, mesh, arena, error) < 0)
        return -EINVAL;
    if (!test_has(mesh->test, TEST_IS_MESH))
        return FAIL_WITH(error, EINVAL, "test: %s is no mesh", test_names[mesh->test]);
    if (mesh->members.count * mesh->members.count > MAX_MESH_CELLS)
        return FAIL_WITH(error, EINVAL, "more than %zu cells", MAX_MESH_CELLS);
    if (mesh->members.count == 0)
        return FAIL_WITH(error, EINVAL, "members: there are none");
    FOR_EACH (member, &mesh->members) {
        if (!member->endpoint)
            return FAIL_WITH(error, EINVAL, "members: one has no endpoint");
    }
    return load_layer(arena, json, mesh, &own_layer, error)
               ?: load_layer(arena, json, mesh, &baseline_layer, error);
}
