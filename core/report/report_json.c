/* The report's JSON form. Scripts are written against these keys: add, but never rename. */
#include "core/model/capture/capture.h"
#include "core/report/differences.h"
#include "core/report/ib_fabric.h"
#include "core/report/inventory.h"
#include "core/report/mesh_json.h"
#include "core/report/retest.h"
#include "core/report/soak.h"
#include "core/report/ticket.h"

#define SCHEMA_VERSION 1

CODEC_ENUM(result_codec, enum result, result_names);

#define OWNER struct origin
CODEC_STRUCT(origin_codec, CODEC_ENTRY("started", started_unix_ms, &codec_unix_ms, true),
             CODEC_OPTIONAL(version), CODEC_OPTIONAL(command), CODEC_OPTIONAL(redacted));
#undef OWNER

#define OWNER struct check_row
static CODEC_STRUCT(check_row_codec, CODEC_FIELD(host), CODEC_FIELD(check), CODEC_FIELD(subject),
                    CODEC_FIELD_AS(result, result_codec), CODEC_FIELD(summary),
                    CODEC_FIELD(evidence), CODEC_OPTIONAL_AS(cause, cause_codec),
                    CODEC_FIX_FOR_SCRIPTS(fix, true), CODEC_OPTIONAL(role), CODEC_OPTIONAL(waived));
#undef OWNER

#define OWNER struct spread
static CODEC_STRUCT(spread_codec, CODEC_FIELD(runs), CODEC_FIELD(min), CODEC_FIELD(max));
#undef OWNER

#define OWNER struct probe_counts
static CODEC_STRUCT(probe_counts_codec, CODEC_FIELD(sent), CODEC_FIELD(lost));
#undef OWNER

static CODEC_POINTER(measurement_pointer_codec, measurement_codec);

/* `from` and `to` are always there, but loading takes them out first (endpoint_table.h). */
#define OWNER struct cell
#define MEASURED(member, codec) CODEC_ENTRY(#member, measurement.member, &(codec), true)
CODEC_STRUCT(cell_codec, CODEC_FIELD_AS(test, test_codec),
             CODEC_ENTRY("size", size_bytes, &codec_u64, false),
             CODEC_FIELD_AS(result, result_codec), MEASURED(iterations, codec_u64),
             CODEC_OPTIONAL_AS(from, endpoint_pointer_codec),
             CODEC_OPTIONAL_AS(to, endpoint_pointer_codec),
             CODEC_ENTRY("started", started_unix_ms, &codec_unix_ms, true),
             MEASURED(elapsed_ns, codec_u64), MEASURED(latency_us, latency_us_codec),
             MEASURED(distribution, distribution_codec), MEASURED(bandwidth_gbps, codec_double),
             MEASURED(msg_rate_mpps, codec_double), MEASURED(method, probe_method_codec),
             MEASURED(prior_load_gbps, codec_double), MEASURED(longest_wait, wait_span_codec),
             CODEC_OPTIONAL_AS(spread, spread_codec),
             CODEC_OPTIONAL_AS(error, probe_error_pointer_codec),
             CODEC_OPTIONAL_AS(alone, measurement_pointer_codec),
             CODEC_OPTIONAL_AS(baseline, measurement_pointer_codec), CODEC_OPTIONAL(outlier),
             CODEC_OPTIONAL_AS(bytes, byte_counts_pointer_codec), CODEC_OPTIONAL(reverse_gbps),
             CODEC_OPTIONAL(workload), CODEC_OPTIONAL(concurrent), CODEC_OPTIONAL(follow_up),
             CODEC_OPTIONAL_AS(baseline_spread, spread_codec),
             CODEC_OPTIONAL_AS(again, measurement_pointer_codec),
             CODEC_OPTIONAL_AS(loss, probe_counts_codec));
#undef OWNER

static json_t *encode_details(const struct codec *codec, const void *value)
{
    const struct detail_list *details = value;
    json_t *object = json_object();

    (void)codec;
    FOR_EACH (detail, details)
        json_object_set_new(
            object, detail->key,
            codec_encode(&value_codec, &(struct value){detail->text, detail->number}));
    return object;
}

/* Findings are only written: a saved run is judged again. */
static const struct codec details_codec = {
    .methods = &(const struct codec_methods){.encode = encode_details},
    .bytes = sizeof(struct detail_list),
};

#define OWNER struct finding
static CODEC_STRUCT(finding_codec, CODEC_FIELD_AS(cause, cause_codec),
                    CODEC_FIELD_AS(result, result_codec), CODEC_FIELD(hosts), CODEC_FIELD(placed),
                    CODEC_OPTIONAL(sides), CODEC_FIELD(summary), CODEC_FIELD(evidence),
                    CODEC_FIX_FOR_SCRIPTS(fix, false), CODEC_FIELD_AS(details, details_codec),
                    CODEC_OPTIONAL(waived));
#undef OWNER

#define OWNER struct rung
static CODEC_STRUCT(rung_codec, CODEC_FIELD(name), CODEC_FIELD_AS(result, result_codec),
                    CODEC_FIELD(summary));
#undef OWNER

CODEC_LIST(cell_list_codec, struct cell_list, cell_codec);
static CODEC_LIST(check_row_list_codec, struct check_row_list, check_row_codec);
static CODEC_LIST(finding_list_codec, struct finding_list, finding_codec);
static CODEC_LIST(rung_list_codec, struct rung_list, rung_codec);

#define OWNER struct report
static CODEC_STRUCT(
    report_codec, CODEC_OPTIONAL(interrupted), CODEC_FIELD_AS(checks, check_row_list_codec),
    CODEC_FIELD_AS(cells, cell_list_codec), CODEC_OPTIONAL_AS(workloads, workload_list_codec),
    CODEC_OPTIONAL_AS(totals, total_list_codec), CODEC_OPTIONAL_AS(rungs, rung_list_codec),
    CODEC_OPTIONAL_AS(processes, process_row_list_codec),
    CODEC_OPTIONAL_AS(captures, capture_files_pointer_codec),
    CODEC_ENTRY("subnets", fabric, &ib_fabric_summary_codec, true),
    CODEC_OPTIONAL_AS(meshes, mesh_summaries_codec), CODEC_OPTIONAL_AS(soak, soak_outcome_codec),
    CODEC_FIELD_AS(findings, finding_list_codec),
    CODEC_OPTIONAL_AS(compared_with, earlier_run_list_codec),
    CODEC_OPTIONAL_AS(changes, differences_codec), CODEC_OPTIONAL_AS(retest, retest_outcome_codec),
    CODEC_FIELD(untested), CODEC_OPTIONAL(notes));
#undef OWNER

static json_t *heading(const struct report *report)
{
    json_t *json = json_pack("{si ss ss*}", "schema", SCHEMA_VERSION, "version", UETDIAG_VERSION,
                             "verdict", report->inventory ? NULL : result_names[report->verdict]);
    struct arena scratch = {0};
    const struct ticket_host_list hosts = ticket_hosts(&scratch, report);
    json_t *blamed = hosts.count ? json_array() : NULL;

    if (report->origin.version)
        json_object_set_new(json, "run", codec_encode(&origin_codec, &report->origin));
    FOR_EACH (host, &hosts)
        json_array_append_new(blamed, ticket_to_json(host));
    if (blamed)
        json_object_set_new(json, "blamed", blamed);
    arena_free(&scratch);
    return json;
}

json_t *report_to_json(const struct report *report)
{
    json_t *json = heading(report);

    json_object_update_new(json, codec_encode(&report_codec, report));
    return json;
}

void report_write_fields(struct json_writer *writer, const struct report *report)
{
    json_t *json = heading(report);
    const char *key = NULL;
    json_t *value = NULL;

    json_object_foreach (json, key, value)
        json_write_value(writer, key, json_incref(value));
    json_decref(json);
    json_write_fields(writer, &report_codec, report);
    if (report->inventory)
        inventory_write(writer, report->inventory);
}

/* Under -t a mesh only chooses what to test, and its summary has to do. */
static void add_mesh_cells(struct json_writer *writer, const struct codec *codec)
{
    const struct report *report = writer->owner;

    if (codec != &cell_codec || report_unit(report) != UNIT_CELLS)
        return;
    FOR_EACH (mesh, &report->meshes)
        mesh_write_cells(writer, codec, mesh);
}

int report_print_json(const struct report *report, FILE *file)
{
    struct json_writer writer = {.file = file,
                                 .flags = REPORT_JSON_FLAGS,
                                 .add_items = add_mesh_cells,
                                 .owner = (void *)report};

    json_writer_begin(&writer);
    report_write_fields(&writer, report);
    return json_writer_end(&writer);
}
