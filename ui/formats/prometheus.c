/* Alerts are written against these names and labels: add, but never rename. */
#include "core/base/clock.h"
#include "core/report/inventory.h"
#include "core/report/soak.h"
#include "ui/formats/formats.h"
#include "ui/groups.h"
#include "ui/statistic.h"
#include "ui/wording.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define LONGEST_COMMAND_BYTES 1000 /* servers limit the length of a label */
#define SECONDS_PER_US 1e-6
#define BYTES_PER_GIGABIT 1.25e8
#define MESSAGES_PER_MILLION 1e6

struct writer {
    FILE *out;
    struct arena arena;
    const char *mode; /* on every series, so that the files of -d and -p can lie side by side */
    const char *name;
    const char *type;
    const char *help; /* NULL once printed: a metric without samples is left out */
};

static void begin_metric(struct writer *writer, const char *name, const char *help)
{
    writer->name = name;
    writer->type = "gauge";
    writer->help = help;
}

static void put_series(struct writer *writer, const char *labels, const char *more)
{
    if (writer->help)
        fprintf(writer->out, "# HELP uetdiag_%s %s\n# TYPE uetdiag_%s %s\n", writer->name,
                writer->help, writer->name, writer->type);
    writer->help = NULL;
    fprintf(writer->out, "uetdiag_%s{mode=\"%s\"%s%s} ", writer->name, writer->mode, labels, more);
}

static void put_sample(struct writer *writer, const char *labels, const char *more, double value)
{
    put_series(writer, labels, more);
    fprintf(writer->out, "%.9g\n", value);
}

/* `,name="value"`; nothing for no value, which Prometheus takes to mean the same. */
static const char *label(struct arena *arena, const char *name, const char *value)
{
    if (!value || !*value)
        return "";
    value = text_printable(arena, value);
    char *escaped = arena_alloc(arena, 2 * strlen(value) + 1);
    for (char *end = escaped; *value; value++) {
        if (*value == '"' || *value == '\\')
            *end++ = '\\';
        *end++ = *value;
    }
    return arena_printf(arena, ",%s=\"%s\"", name, escaped);
}

static void put_run(struct writer *writer, const struct report *report)
{
    begin_metric(writer, "build_info", "The version of uetdiag that wrote this.");
    put_sample(writer, label(&writer->arena, "version", UETDIAG_VERSION), "", 1);
    begin_metric(writer, "success", "1 when the verdict is PASS.");
    if (!report->inventory)
        put_sample(writer, "", "", report->verdict == RESULT_PASS);
    begin_metric(writer, "interrupted", "1 when the run was cut short.");
    put_sample(writer, "", "", report->interrupted);
}

static void put_origin(struct writer *writer, const struct origin *origin)
{
    struct arena *arena = &writer->arena;
    const uint64_t started_s = origin->started_unix_ms / MS_PER_S;

    begin_metric(writer, "run_start_time_seconds", "When the run started, in Unix time.");
    if (started_s) {
        put_series(writer, "", "");
        fprintf(writer->out, "%" PRIu64 "\n", started_s);
    }
    begin_metric(writer, "run_info", "The command that made the run.");
    if (origin->command)
        put_sample(writer,
                   label(arena, "command",
                         arena_printf(arena, "%.*s", LONGEST_COMMAND_BYTES, origin->command)),
                   "", 1);
}

static void put_hosts(struct writer *writer, const struct report *report)
{
    const struct text_list names = blamed_hosts(&writer->arena, report, false);
    struct map blamed = {0};

    begin_metric(writer, "host_up", "1 when the host's agent answered to the end of the run.");
    FOR_EACH (host, &report->hosts)
        put_sample(writer, label(&writer->arena, "host", host->name), "",
                   host->failure.cause == CAUSE_NONE);
    if (report->inventory)
        return;
    FOR_EACH (name, &names)
        map_add(&writer->arena, &blamed, *name, 0);
    begin_metric(writer, "host_blamed", "1 when a FAIL finding is placed on the host.");
    FOR_EACH (host, &report->hosts)
        put_sample(writer, label(&writer->arena, "host", host->name), "",
                   map_find(&blamed, host->name, NULL));
}

/*
 * A series that came twice would spoil the whole file, so each metric is first grouped by its
 * labels. The value is the number of members.
 */
static void put_counts(struct writer *writer, const struct groups *series)
{
    FOR_EACH (one, series)
        put_sample(writer, one->key, "", (double)one->members.count);
}

static void put_findings(struct writer *writer, const struct report *report)
{
    struct arena *arena = &writer->arena;
    struct groups series = {0};

    FOR_EACH (finding, &report->findings) {
        const char *labels =
            arena_printf(arena, ",cause=\"%s\",result=\"%s\"", cause_names[finding->cause],
                         result_names[finding->result]);

        if (finding->hosts.count == 0)
            groups_add(arena, &series, labels, finding, NULL);
        FOR_EACH (host, &finding->hosts)
            groups_add(arena, &series,
                       arena_printf(arena, "%s%s", labels, label(arena, "host", *host)), finding,
                       NULL);
    }
    begin_metric(writer, "findings", "Root causes that were found, by the host to blame.");
    put_counts(writer, &series);
}

static void put_checks(struct writer *writer, const struct report *report)
{
    struct arena *arena = &writer->arena;
    struct groups judged = {0};
    struct groups skipped = {0};

    FOR_EACH (row, &report->checks) {
        const char *labels =
            arena_printf(arena, "%s%s%s", label(arena, "host", row->host),
                         label(arena, "check", row->check), label(arena, "subject", row->subject));

        if (row->result == RESULT_SKIP)
            groups_add(arena, &skipped, labels, row, NULL);
        else
            groups_add(arena, &judged, labels, row->result == RESULT_FAIL ? row : NULL, NULL);
    }
    begin_metric(writer, "check_failed", "FAIL rows of a check that was judged; 0 when it passed.");
    put_counts(writer, &judged);
    begin_metric(writer, "check_skipped", "Rows of a check that could not be judged.");
    put_counts(writer, &skipped);
}

static const char *table_labels(struct arena *arena, const struct report *report, uint16_t number,
                                enum test test, uint64_t size_bytes)
{
    const struct workload *workload = number ? &report->workloads.items[number - 1] : NULL;
    const char *name = workload ? workload->name ?: pattern_names[workload->pattern] : NULL;

    return arena_printf(arena, "%s,test=\"%s\",size=\"%" PRIu64 "\"",
                        label(arena, "workload", name), test_names[test], size_bytes);
}

static const char *cell_labels(struct arena *arena, const struct report *report,
                               const struct cell *cell)
{
    return arena_printf(arena, "%s%s%s%s%s",
                        table_labels(arena, report, cell->workload, cell->test, cell->size_bytes),
                        label(arena, "from", cell->from->host),
                        label(arena, "from_port", endpoint_port_label(arena, cell->from)),
                        label(arena, "to", cell->to->host),
                        label(arena, "to_port", endpoint_port_label(arena, cell->to)));
}

static const struct cell *series_cell(const struct group *series)
{
    return series->members.items[series->members.count - 1];
}

/*
 * A follow-up would take the place of the flow that it follows, with a figure of another kind.
 * Where a pair was measured twice, the last failure speaks for it, or else the last cell.
 */
static struct groups cells_by_labels(struct writer *writer, const struct report *report)
{
    struct groups series = {0};

    FOR_EACH (cell, &report->cells) {
        if (cell->result == RESULT_SKIP || cell->follow_up)
            continue;
        struct arena scratch = {0};
        struct group *one =
            groups_get(&writer->arena, &series, cell_labels(&scratch, report, cell));

        if (!one->members.count || cell->result == RESULT_FAIL ||
            series_cell(one)->result != RESULT_FAIL)
            *LIST_ADD(&writer->arena, &one->members) = cell;
        arena_free(&scratch);
    }
    return series;
}

/* What was not measured is 0 in the report, and has no series. */
static void put_figure(struct writer *writer, const char *labels, const char *more, double figure)
{
    if (figure > 0)
        put_sample(writer, labels, more, figure);
}

static void put_cells(struct writer *writer, const struct report *report)
{
    const struct groups series = cells_by_labels(writer, report);

    begin_metric(writer, "cell_failed",
                 "1 when traffic failed, or missed --expect or its baseline.");
    FOR_EACH (one, &series)
        put_sample(writer, one->key, "", series_cell(one)->result == RESULT_FAIL);
    begin_metric(writer, "cell_outlier", "1 when the pair is an outlier among the pairs.");
    FOR_EACH (one, &series)
        put_sample(writer, one->key, "", series_cell(one)->outlier);
    begin_metric(writer, "latency_seconds",
                 "Latency: the whole round trip for read and atomic, else half of it.");
    FOR_EACH (one, &series) {
        FOR_EACH_IN_ARRAY (statistic, statistic_order) {
            if (!statistic_is_rate(*statistic))
                put_figure(writer, one->key, statistic_infos[*statistic].prometheus_label,
                           statistic_of(&series_cell(one)->measurement, *statistic) *
                               SECONDS_PER_US);
        }
    }
    begin_metric(writer, "bandwidth_bytes_per_second", "Payload bandwidth.");
    FOR_EACH (one, &series)
        put_figure(writer, one->key, "",
                   series_cell(one)->measurement.bandwidth_gbps * BYTES_PER_GIGABIT);
    begin_metric(writer, "messages_per_second", "Message rate of a bandwidth test.");
    FOR_EACH (one, &series)
        put_figure(writer, one->key, "",
                   series_cell(one)->measurement.msg_rate_mpps * MESSAGES_PER_MILLION);
}

/* A series for each pair would be millions, so a NIC's stand for its row and its column. */
static void put_meshes(struct writer *writer, const struct report *report)
{
    static const char *const metrics[][2] = {
        {"mesh_cells", "The cells of a mesh that a NIC is in."},
        {"mesh_cells_failed", "Those that failed."},
        {"mesh_cells_unanswered", "Those in which no probe was answered."},
        {"mesh_loss_ratio", "The share of the probes that were lost, in the other cells."},
        {"mesh_latency_seconds", "The median of the cells' medians: half the round trip."},
    };

    for (size_t i = 0; i < ARRAY_SIZE(metrics); i++) {
        begin_metric(writer, metrics[i][0], metrics[i][1]);
        FOR_EACH (mesh, &report->meshes) {
            FOR_EACH (member, &mesh->members) {
                const struct mesh_digest *digest = &member->digest;
                const double values[ARRAY_SIZE(metrics)] = {
                    digest->cells, digest->failed, digest->unanswered,
                    digest->sent ? (double)digest->lost / (double)digest->sent : -1,
                    digest->p50_us > 0 ? digest->p50_us * SECONDS_PER_US : -1};
                struct arena arena = {0};

                if (values[i] >= 0)
                    put_sample(
                        writer, table_labels(&arena, report, 0, mesh->test, mesh->size_bytes),
                        arena_printf(
                            &arena, "%s%s", label(&arena, "host", member->endpoint->host),
                            label(&arena, "port", endpoint_port_label(&arena, member->endpoint))),
                        values[i]);
                arena_free(&arena);
            }
        }
    }
}

static void put_totals(struct writer *writer, const struct report *report)
{
    struct groups series = {0};

    FOR_EACH (total, &report->totals)
        groups_add(
            &writer->arena, &series,
            table_labels(&writer->arena, report, total->workload, total->test, total->size_bytes),
            total, NULL);
    begin_metric(writer, "total_bandwidth_bytes_per_second", "The sum of flows that ran at once.");
    FOR_EACH (one, &series) {
        const struct total *total = one->members.items[0];

        put_figure(writer, one->key, "", total->bandwidth_gbps * BYTES_PER_GIGABIT);
    }
}

/* What is measured, or what changes by itself, is no label: each new value starts a new series. */
static const char *info_labels(struct arena *arena, const struct inventory_row *row, bool of_host)
{
    struct text_list labels = {0};

    for (enum property i = 0; i < PROPERTY_COUNT; i++) {
        if (properties[i].of_host == of_host && i != PROPERTY_STATE && i != PROPERTY_RATE &&
            i != PROPERTY_GID_INDEX && i != PROPERTY_PCIE)
            *LIST_ADD(arena, &labels) = label(arena, properties[i].key, row->values[i]);
    }
    return text_list_join(arena, &labels, "");
}

static const char *port_labels(struct arena *arena, const char *host, const char *subject)
{
    return arena_printf(arena, "%s%s", label(arena, "host", host),
                        label(arena, "subject", subject));
}

static void put_inventory(struct writer *writer, const struct report *report)
{
    struct arena *arena = &writer->arena;
    struct inventory_row_list ports = {0};

    begin_metric(writer, "host_info", "The versions of a host's kernel and rdma-core.");
    FOR_EACH (host, &report->hosts) {
        const struct inventory_row_list rows = inventory_of_host(arena, &report->criteria, host);

        if (rows.count > 0)
            put_sample(writer, label(arena, "host", host->name),
                       info_labels(arena, rows.items, true), 1);
        FOR_EACH (row, &rows) {
            if (row->device)
                *LIST_ADD(arena, &ports) = *row;
        }
    }
    begin_metric(writer, "port_info", "A port's role, model, firmware, driver, address and cable.");
    FOR_EACH (row, &ports)
        put_sample(writer, port_labels(arena, row->host, row->subject),
                   info_labels(arena, row, false), 1);
    begin_metric(writer, "port_active", "1 when the port is ACTIVE.");
    FOR_EACH (row, &ports) {
        if (row->values[PROPERTY_STATE])
            put_sample(writer, port_labels(arena, row->host, row->subject), "",
                       text_equal(row->values[PROPERTY_STATE], "ACTIVE"));
    }
    begin_metric(writer, "port_rate_bytes_per_second", "The rate of the port's link.");
    FOR_EACH (row, &ports)
        put_figure(writer, port_labels(arena, row->host, row->subject), "",
                   strtod(row->values[PROPERTY_RATE] ?: "0", NULL) * BYTES_PER_GIGABIT);
}

static void put_error_counts(struct writer *writer, const struct report *report)
{
    begin_metric(writer, "errors_total", "The host's own counters of faults and lost packets.");
    writer->type = "counter";
    FOR_EACH (count, &report->error_counts) {
        struct arena scratch = {0};

        put_series(writer, port_labels(&scratch, count->host, count->subject),
                   arena_printf(&scratch, "%s%s%s", label(&scratch, "source", count->source),
                                label(&scratch, "counter", count->counter),
                                label(&scratch, "class", count->class)));
        fprintf(writer->out, "%" PRIu64 "\n", count->total);
        arena_free(&scratch);
    }
}

static void put_soak(struct writer *writer, const struct soak *soak)
{
    size_t counts[EPISODE_KIND_COUNT] = {0};

    begin_metric(writer, "soak_duration_seconds", "How long the soak ran.");
    put_sample(writer, "", "", soak->seconds);
    begin_metric(writer, "soak_probes", "The probes that the soak sent.");
    put_sample(writer, "", "", (double)soak->probes);
    begin_metric(writer, "soak_lost_probes", "Those of them that got no answer.");
    put_sample(writer, "", "", (double)soak->lost_probes);
    FOR_EACH (episode, &soak->episodes)
        counts[episode->kind]++;
    begin_metric(writer, "soak_episodes", "The soak's outages, and its times of loss or latency.");
    for (size_t kind = 0; kind < EPISODE_KIND_COUNT; kind++)
        put_sample(writer, label(&writer->arena, "kind", episode_kind_names[kind]), "",
                   (double)counts[kind]);
}

void ui_print_prometheus(const struct report *report, FILE *out)
{
    struct writer writer = {.out = out,
                            .mode = report->inventory ? "inventory" : mode_names[report->mode]};

    put_run(&writer, report);
    put_origin(&writer, &report->origin);
    put_hosts(&writer, report);
    put_findings(&writer, report);
    put_checks(&writer, report);
    put_cells(&writer, report);
    put_meshes(&writer, report);
    put_totals(&writer, report);
    if (report->soak)
        put_soak(&writer, report->soak);
    put_inventory(&writer, report);
    put_error_counts(&writer, report);
    arena_free(&writer.arena);
}
