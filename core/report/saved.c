#include "core/report/saved.h"

#include "core/base/decode.h"
#include "core/base/json_file.h"
#include "core/model/capture/capture.h"
#include "core/model/facts.h"
#include "core/report/differences.h"
#include "core/report/endpoint_table.h"
#include "core/report/ib_fabric.h"
#include "core/report/job_log.h"
#include "core/report/mesh_json.h"
#include "core/report/observations.h"
#include "core/report/retest.h"
#include "core/report/soak.h"
#include "core/report/withhold.h"

#include <errno.h>
#include <stdlib.h>

/*
 * Raise it only for a change that an earlier release would misread, and keep reading the old.
 * Format 2 brought the table of endpoints, and format 3 meshes: a run without one is still 2.
 */
#define SAVED_FORMAT 3
#define FORMAT_WITHOUT_MESHES 2

static CODEC_ENUM(mode_codec, enum mode, mode_names);

static const char *const suspect_names[SUSPECT_COUNT] = {[SUSPECT_UNSETTLED] = "unsettled",
                                                         [SUSPECT_HOST] = "host",
                                                         [SUSPECT_COORDINATOR] = "coordinator",
                                                         [SUSPECT_LOGIN] = "login"};
static CODEC_ENUM(suspect_codec, enum failure_suspect, suspect_names);

#define OWNER struct host_failure
static CODEC_STRUCT(host_failure_codec, CODEC_FIELD_AS(cause, cause_codec), CODEC_FIELD(summary),
                    CODEC_FIELD(evidence), CODEC_FIELD_AS(fix, fix_codec),
                    CODEC_OPTIONAL_AS(suspect, suspect_codec));
#undef OWNER

#define OWNER struct setup_record
static CODEC_STRUCT(setup_record_codec, CODEC_FIELD(check), CODEC_OPTIONAL(subject),
                    CODEC_FIELD_AS(outcome, setup_outcome_codec), CODEC_OPTIONAL(unfinished));
#undef OWNER

static CODEC_LIST(setup_record_list_codec, struct setup_record_list, setup_record_codec);

#define OWNER struct host
static CODEC_STRUCT(host_codec, CODEC_FIELD(name), CODEC_FIELD(argument),
                    CODEC_OPTIONAL(login_address), CODEC_OPTIONAL(data_address),
                    CODEC_OPTIONAL(rail_ports), CODEC_OPTIONAL_AS(failure, host_failure_codec),
                    CODEC_OPTIONAL_AS(setup, setup_record_list_codec),
                    CODEC_OPTIONAL_AS(facts, facts_pointer_codec),
                    CODEC_OPTIONAL_AS(earlier, facts_pointer_codec),
                    CODEC_OPTIONAL_AS(last_good, facts_pointer_codec));
#undef OWNER

static CODEC_LIST(host_list_codec, struct host_list, host_codec);

#define OWNER struct report
static CODEC_STRUCT(observed_codec, CODEC_FIELD_AS(mode, mode_codec),
                    CODEC_OPTIONAL_AS(origin, origin_codec),
                    CODEC_FIELD_AS(criteria, criteria_codec), CODEC_OPTIONAL(login_flags),
                    CODEC_OPTIONAL(allow_unreachable), CODEC_OPTIONAL(interrupted),
                    CODEC_OPTIONAL(notes), CODEC_OPTIONAL_AS(settings, run_settings_codec),
                    CODEC_OPTIONAL_AS(workload_settings, run_settings_list_codec),
                    CODEC_FIELD_AS(hosts, host_list_codec),
                    CODEC_OPTIONAL_AS(workloads, workload_list_codec),
                    CODEC_OPTIONAL_AS(job_log, job_log_pointer_codec),
                    CODEC_OPTIONAL_AS(captures, capture_files_pointer_codec),
                    CODEC_OPTIONAL_AS(soak, soak_evidence_codec),
                    CODEC_OPTIONAL_AS(fabric, ib_fabric_pointer_codec),
                    CODEC_OPTIONAL_AS(observations, observations_pointer_codec),
                    CODEC_OPTIONAL_AS(compared_with, earlier_run_list_codec),
                    CODEC_OPTIONAL(unlike_flags), CODEC_OPTIONAL_AS(changes, differences_codec),
                    CODEC_OPTIONAL_AS(retest, retest_evidence_codec));
#undef OWNER

static const char *const end_keys[] = {"from", "to"};

struct saving {
    const struct report *report;
    struct text_list observed_notes;
    const struct text_editor *editor; /* or NULL. With one, the conclusions are left out */
};

#define OWNER struct report
static CODEC_STRUCT(cells_codec, CODEC_FIELD_AS(cells, cell_list_codec));
#undef OWNER

static void shorten_ends(void *table, const struct codec *codec, json_t *item)
{
    if (codec != &cell_codec)
        return;
    FOR_EACH_IN_ARRAY (key, end_keys)
        json_object_set_new_nocheck(item, *key,
                                    endpoint_table_shorten(table, json_object_get(item, *key)));
}

static int write_run(FILE *file, const void *content)
{
    const struct saving *saving = content;
    struct report observed = *saving->report;
    struct endpoint_table table = {0};
    struct json_writer writer = {.file = file,
                                 .flags = REPORT_JSON_STYLE | JSON_COMPACT,
                                 .edit_item = shorten_ends,
                                 .owner = &table,
                                 .editor = saving->editor};

    observed.notes = saving->observed_notes;
    json_writer_begin(&writer);
    if (saving->editor)
        json_write_fields(&writer, &cells_codec, saving->report);
    else
        report_write_fields(&writer, saving->report);
    json_write_open(&writer, "endpoints", '[');
    FOR_EACH (entry, &table.entries)
        json_write_value(&writer, NULL, json_incref(entry->json));
    json_write_close(&writer, ']');
    json_write_open(&writer, "saved", '{');
    json_write_value(&writer, "format",
                     json_integer(observed.meshes.count ? SAVED_FORMAT : FORMAT_WITHOUT_MESHES));
    meshes_save(&writer, &observed.meshes, !saving->editor);
    json_write_fields(&writer, &observed_codec, &observed);
    json_write_close(&writer, '}');
    endpoint_table_free(&table);
    return json_writer_end(&writer);
}

int saved_write(const char *path, const struct report *report, struct text_list observed_notes,
                struct error *error)
{
    return file_write(path, write_run, &(struct saving){report, observed_notes, NULL}, error);
}

/* The lists that grow with the cluster, which are decoded item by item. */
struct loading {
    struct arena arena;
    struct cell_list cells;
    struct host_list hosts;
    struct pair_log_list pairs;
    struct mesh_list meshes;
    struct endpoint_table endpoints;
    bool damaged;
    struct error damage; /* the first; it waits, since a later format may be the reason */
};

static int decode_cell(struct loading *loading, json_t *json, struct cell *cell)
{
    const struct endpoint *ends[ARRAY_SIZE(end_keys)];

    for (size_t i = 0; i < ARRAY_SIZE(end_keys); i++) {
        json_t *end = json_object_get(json, end_keys[i]);

        if (!json_is_object(end))
            return FAIL_WITH(&loading->damage, EINVAL, "%s: expected an object", end_keys[i]);
        ends[i] = endpoint_table_share(&loading->endpoints, end, &loading->arena);
        json_object_del(json, end_keys[i]);
    }
    const int status = codec_decode(&cell_codec, json, cell, &loading->arena, &loading->damage);
    cell->from = ends[0];
    cell->to = ends[1];
    return status;
}

static bool take_item(void *owner, const char *list, json_t *item)
{
    struct loading *loading = owner;
    struct arena *arena = &loading->arena;
    size_t number = 0;
    int status = 0;

    if (loading->damaged)
        return true;
    if (text_equal(list, "cells")) {
        status = decode_cell(loading, item, LIST_ADD(arena, &loading->cells));
        number = loading->cells.count;
    } else if (text_equal(list, "saved.hosts")) {
        status = codec_decode(&host_codec, item, LIST_ADD(arena, &loading->hosts), arena,
                              &loading->damage);
        number = loading->hosts.count;
    } else if (text_equal(list, "saved.meshes")) {
        status = mesh_load(arena, item, LIST_ADD(arena, &loading->meshes), &loading->damage);
        number = loading->meshes.count;
    } else if (text_equal(list, "saved.observations.pairs")) {
        status = codec_decode(&pair_log_codec, item, LIST_ADD(arena, &loading->pairs), arena,
                              &loading->damage);
        number = loading->pairs.count;
    } else {
        /* The conclusions are dropped, to be drawn afresh. */
        return !text_equal(list, "endpoints") && !text_starts_with(list, "saved.");
    }
    loading->damaged = status < 0;
    if (loading->damaged)
        error_prefix(&loading->damage, "%s: item %zu", list, number);
    return true;
}

static int check_format(const json_t *json, struct error *error)
{
    const json_t *saved = json_object_get(json, "saved");
    const json_int_t format = json_integer_value(json_object_get(saved, "format"));

    if (!saved)
        return FAIL_WITH(error, EINVAL, "it was not written by --save%s",
                         json_object_get(json, "schema") ? " (--json leaves out the facts)" : "");
    if (format < 1)
        return FAIL_WITH(error, EINVAL, "saved: format: expected a whole number from 1");
    if (format > SAVED_FORMAT)
        return FAIL_WITH(error, EINVAL, "a later uetdiag wrote it (format %lld; this one reads %d)",
                         format, SAVED_FORMAT);
    return 0;
}

/* `json` is what take_item() left of the document. */
static int assemble(struct loading *loading, const json_t *json, struct report *report,
                    struct error *error)
{
    if (loading->damaged)
        return FAIL_WITH(error, EINVAL, "%s", loading->damage.text);
    if (!json_is_array(json_object_get(json, "cells")))
        return FAIL_WITH(error, EINVAL, "cells: expected a list");
    if (endpoint_table_resolve(&loading->endpoints, json_object_get(json, "endpoints"),
                               &loading->arena, error) < 0) {
        error_prefix(error, "cells: from or to");
        return -EINVAL;
    }
    if (codec_decode(&observed_codec, json_object_get(json, "saved"), report, &loading->arena,
                     error) < 0)
        return -EINVAL;
    report->cells = loading->cells;
    report->meshes = loading->meshes;
    if (report->observations)
        report->observations->pairs = loading->pairs;
    FOR_EACH (host, &loading->hosts) {
        if (report_host(report, host->name))
            return FAIL_WITH(error, EINVAL, "hosts: one name twice");
        report_add_host(report, *host);
    }
    return 0;
}

/* What the rest of the program takes for granted about a report. */
static int check_report(const struct report *report, struct error *error)
{
    int status = run_settings_check(&report->settings, error);

    FOR_EACH (settings, &report->workload_settings)
        status = status ?: run_settings_check(settings, error);
    if (report->fabric)
        status = status ?: ib_fabric_check(report->fabric, error);
    if (!report->hosts.count && !report->interrupted && !report->captures && !report->fabric &&
        report->mode != MODE_LOGS)
        status = FAIL_WITH(error, EINVAL, "hosts: there are none");
    if (report->mode == MODE_LOGS && !report->job_log)
        status = FAIL_WITH(error, EINVAL, "job_log: there is none");
    if ((report->mode == MODE_PCAP) != (report->captures != NULL))
        status = FAIL_WITH(error, EINVAL, "captures: a run of --pcap has them, and no other");
    if (report->mode == MODE_FABRIC && !report->fabric)
        status = FAIL_WITH(error, EINVAL, "fabric: there is none");
    if (report->workloads.count > MAX_WORKLOADS)
        status = FAIL_WITH(error, EINVAL, "more than %d workloads", MAX_WORKLOADS);
    FOR_EACH (mesh, &report->meshes) {
        if (ANY_OF(member, &mesh->members, !report_host(report, member->endpoint->host)))
            status = FAIL_WITH(error, EINVAL, "a mesh names a host that the run lacks");
    }
    for (size_t i = 0; status == 0 && i < report->cells.count; i++) {
        const struct cell *cell = &report->cells.items[i];

        if (!report_host(report, cell->from->host) || !report_host(report, cell->to->host))
            status = FAIL_WITH(error, EINVAL, "cell %zu names a host that the run lacks", i + 1);
        else if (cell->workload > report->workloads.count ||
                 (report->workloads.count && !cell->workload) ||
                 (i > 0 && cell->workload < cell[-1].workload))
            status = FAIL_WITH(error, EINVAL, "cell %zu is not among those of its workload", i + 1);
        else if (cell->result == RESULT_PENDING || cell_measured(cell) == (cell->error != NULL))
            status = FAIL_WITH(error, EINVAL, "cell %zu needs either figures or an error", i + 1);
    }
    return status;
}

static void keep_earlier(uint64_t *earliest_ms, uint64_t unix_ms)
{
    if (unix_ms && (!*earliest_ms || unix_ms < *earliest_ms))
        *earliest_ms = unix_ms;
}

/* For a file from before runs recorded it. A copied tree's time is not that of the run. */
static void recover_origin(struct report *report, const json_t *json)
{
    struct origin *origin = &report->origin;

    origin->version =
        arena_strdup(&report->arena, json_string_value(json_object_get(json, "version")));
    FOR_EACH (host, &report->hosts) {
        if (host->facts && !host->facts->identity.from_sysroot)
            keep_earlier(&origin->started_unix_ms, host->facts->identity.collected_unix_ms);
    }
    FOR_EACH (cell, &report->cells)
        keep_earlier(&origin->started_unix_ms, cell->started_unix_ms);
    origin->version = origin->version ?: UETDIAG_VERSION;
}

/* Closes the file. */
static int read_run(FILE *file, struct report *report, struct error *error)
{
    struct loading loading = {0};
    json_t *json = json_file_stream(file, take_item, &loading, error);
    int status = json ? check_format(json, error) : -EINVAL;

    status = status ?: assemble(&loading, json, report, error);
    status = status ?: check_report(report, error);
    status = status ?: soak_check(report, error);
    if (status == 0 && !report->origin.version) {
        recover_origin(report, json);
        report_withhold_kept_commands(report);
    }
    arena_adopt(&report->arena, &loading.arena);
    endpoint_table_free(&loading.endpoints);
    json_decref(json);
    (void)fclose(file);
    return status;
}

int saved_read(const char *path, struct report *report, struct error *error)
{
    FILE *file = decoded_stream(fopen(path, "re"));

    if (!file)
        return error_from_errno(error, "cannot read %s", path);
    const int status = read_run(file, report, error);

    if (status < 0)
        error_prefix(error, "cannot load %s", path);
    return status;
}

int saved_copy(const struct report *report, const struct text_editor *editor, struct report *copy,
               struct error *error)
{
    char *bytes = NULL;
    size_t length = 0;
    FILE *file = open_memstream(&bytes, &length);

    if (!file || write_run(file, &(struct saving){report, report->notes, editor}) < 0 ||
        fclose(file) != 0 || (copy && !(file = fmemopen(bytes, length, "r"))))
        out_of_memory();
    const int status = copy ? read_run(file, copy, error) : 0;

    free(bytes);
    /* They hold no text to edit. */
    for (size_t i = 0; copy && status == 0 && i < report->meshes.count; i++)
        mesh_copy_rows(&copy->arena, &report->meshes.items[i], &copy->meshes.items[i]);
    return status;
}
