/* RFC 4180, with one line a record. Scripts read these columns: append, and never rename. */
#include "core/report/inventory.h"
#include "core/report/soak.h"
#include "core/report/ticket.h"
#include "ui/formats/formats.h"
#include "ui/paste.h"
#include "ui/statistic.h"

#include <inttypes.h>
#include <string.h>

#define LIST_SEPARATOR " | "
#define ORIGIN_COLUMNS ",run_started,version,command"
#define TICKET_COLUMNS ORIGIN_COLUMNS ",blamed"

struct writer {
    FILE *out;
    struct arena scratch; /* lasts for one record */
    bool in_record;
    struct arena arena;
    const struct report *report;
    const char *command;       /* NULL once it is written */
    const char **descriptions; /* by host: what a ticket says of it; NULL once that is written */
};

static void next_field(struct writer *writer)
{
    if (writer->in_record)
        fputc(',', writer->out);
    writer->in_record = true;
}

static void end_record(struct writer *writer)
{
    fputc('\n', writer->out);
    writer->in_record = false;
    arena_free(&writer->scratch);
}

static bool starts_formula(const char *text)
{
    text += strspn(text, " \"");
    return *text && strchr("=+-@", *text);
}

/*
 * An apostrophe makes a spreadsheet take what follows as text. In many locales it also starts a
 * cell at each semicolon, whatever the quotes say.
 */
static void put_text(struct writer *writer, const char *text)
{
    text = text_printable(&writer->scratch, text ?: "");
    const char *quote = strpbrk(text, ",;\"") ? "\"" : "";

    next_field(writer);
    fputs(quote, writer->out);
    for (const char *at = text; *at; at++) {
        if ((at == text || at[-1] == ';') && starts_formula(at))
            fputc('\'', writer->out);
        if (*at == '"')
            fputc('"', writer->out);
        fputc(*at, writer->out);
    }
    fputs(quote, writer->out);
}

static void put_flag(struct writer *writer, bool flag)
{
    put_text(writer, flag ? "true" : "false");
}

/* What was not measured is 0 in the report, and empty here. */
static void put_count(struct writer *writer, uint64_t count)
{
    next_field(writer);
    if (count > 0)
        fprintf(writer->out, "%" PRIu64, count);
}

static void put_figure(struct writer *writer, double figure)
{
    next_field(writer);
    if (figure > 0)
        fprintf(writer->out, "%.9g", figure);
}

static void put_time(struct writer *writer, uint64_t unix_ms)
{
    json_t *time = unix_ms ? codec_encode(&codec_unix_ms, &unix_ms) : NULL;

    put_text(writer, json_string_value(time));
    json_decref(time);
}

/* The command only once, since it may be long and the records many. */
static void put_origin(struct writer *writer)
{
    put_time(writer, writer->report->origin.started_unix_ms);
    put_text(writer, writer->report->origin.version);
    put_text(writer, writer->command);
    writer->command = NULL;
}

/* Likewise each host's description. */
static void put_ticket(struct writer *writer, const char *const *hosts, size_t host_count)
{
    const struct report *report = writer->report;
    struct text_list descriptions = {0};

    for (size_t i = 0; writer->descriptions && i < host_count; i++) {
        const struct host *host = report_host(report, hosts[i]);
        const char **pending = host ? &writer->descriptions[host - report->hosts.items] : NULL;

        if (pending && *pending) {
            *LIST_ADD(&writer->scratch, &descriptions) = *pending;
            *pending = NULL;
        }
    }
    put_origin(writer);
    put_text(writer, text_list_join(&writer->scratch, &descriptions, LIST_SEPARATOR));
}

static void describe_blamed_hosts(struct writer *writer)
{
    struct arena *arena = &writer->arena;
    const struct report *report = writer->report;
    const struct ticket_host_list hosts = ticket_hosts(arena, report);

    if (hosts.count)
        writer->descriptions = ARENA_ARRAY(arena, const char *, report->hosts.count);
    FOR_EACH (host, &hosts) {
        const struct text_list lines = ticket_lines(arena, host);

        if (lines.count)
            writer->descriptions[report_host_index(report, host->name)] =
                arena_printf(arena, "%s: %s", host->name, text_list_join(arena, &lines, "; "));
    }
}

static void put_endpoint(struct writer *writer, const struct endpoint *endpoint)
{
    put_text(writer, endpoint->host);
    put_text(writer, endpoint->device);
    put_count(writer, endpoint->port);
    put_text(writer, endpoint->address);
}

static void put_cell(struct writer *writer, const struct report *report, const struct cell *cell)
{
    const struct measurement *measured = &cell->measurement;
    const struct workload *workload =
        cell->workload ? &report->workloads.items[cell->workload - 1] : &(struct workload){0};

    put_text(writer, test_names[cell->test]);
    put_count(writer, cell->size_bytes);
    put_text(writer, result_names[cell->result]);
    put_endpoint(writer, cell->from);
    put_endpoint(writer, cell->to);
    put_time(writer, cell->started_unix_ms);
    put_count(writer, measured->iterations);
    FOR_EACH_IN_ARRAY (statistic, statistic_order)
        put_figure(writer, statistic_of(measured, *statistic));
    put_flag(writer, cell->outlier);
    put_text(writer, cell->error ? stage_names[cell->error->stage] : NULL);
    put_text(writer, cell->error ? cell->error->message : NULL);
    put_count(writer, cell_rail(cell));
    put_text(writer, workload->name);
    put_text(writer, pattern_names[workload->pattern]);
    put_flag(writer, cell->concurrent);
    put_flag(writer, cell->follow_up);
    /* Here a 0 was counted. */
    if (cell->bytes)
        fprintf(writer->out, ",%" PRIu64 ",%" PRIu64, cell->bytes->sent_bytes,
                cell->bytes->received_bytes);
    else
        fputs(",,", writer->out);
    put_ticket(writer, WORDS(cell->from->host, cell->to->host), 2);
    put_figure(writer, cell->baseline ? cell->baseline->latency_us.p50 : 0);
    put_figure(writer, cell->baseline ? cell->baseline->bandwidth_gbps : 0);
    if (cell->loss.sent)
        fprintf(writer->out, ",%" PRIu32 ",%" PRIu32, cell->loss.sent, cell->loss.lost);
    else
        fputs(",,", writer->out);
    end_record(writer);
}

static void put_mesh(struct writer *writer, const struct report *report, const struct mesh *mesh)
{
    struct cell cell;

    for (size_t from = 0; from < mesh->members.count && !ferror(writer->out); from++) {
        for (size_t to = 0; to < mesh->members.count; to++) {
            if (mesh_expand(&writer->scratch, mesh, from, to, &cell))
                put_cell(writer, report, &cell);
        }
    }
}

static void put_cells(struct writer *writer, const struct report *report)
{
    fputs("test,size,result,from_host,from_device,from_port,from_address,"
          "to_host,to_device,to_port,to_address,started,iterations,"
          "min_us,p50_us,mean_us,p99_us,p999_us,max_us,bandwidth_gbps,msg_rate_mpps,"
          "outlier,error_stage,error,"
          "rail,workload,pattern,concurrent,follow_up,sent_bytes,received_bytes" TICKET_COLUMNS
          ",baseline_p50_us,baseline_bandwidth_gbps,probes_sent,probes_lost\n",
          writer->out);
    FOR_EACH (cell, &report->cells)
        put_cell(writer, report, cell);
    FOR_EACH (mesh, &report->meshes)
        put_mesh(writer, report, mesh);
}

static void put_checks(struct writer *writer, const struct report *report)
{
    fputs("host,check,subject,result,summary,cause,evidence,fix,waived" TICKET_COLUMNS "\n",
          writer->out);
    FOR_EACH (row, &report->checks) {
        put_text(writer, row->host);
        put_text(writer, row->check);
        put_text(writer, row->subject);
        put_text(writer, result_names[row->result]);
        put_text(writer, row->summary);
        put_text(writer, row->cause == CAUSE_NONE ? NULL : cause_names[row->cause]);
        put_text(writer, text_list_join(&writer->scratch, &row->evidence, LIST_SEPARATOR));
        put_text(writer, paste_text(&writer->scratch, report, &row->fix));
        put_flag(writer, row->waived);
        put_ticket(writer, &row->host, row->result == RESULT_FAIL);
        end_record(writer);
    }
}

static void put_findings(struct writer *writer, const struct report *report)
{
    fputs("cause,result,hosts,summary,evidence,fix,waived" TICKET_COLUMNS "\n", writer->out);
    FOR_EACH (finding, &report->findings) {
        put_text(writer, cause_names[finding->cause]);
        put_text(writer, result_names[finding->result]);
        put_text(writer, text_list_join(&writer->scratch, &finding->hosts, " "));
        put_text(writer, finding->summary);
        put_text(writer, text_list_join(&writer->scratch, &finding->evidence, LIST_SEPARATOR));
        put_text(writer, paste_text(&writer->scratch, report, &finding->fix));
        put_flag(writer, finding->waived);
        put_ticket(writer, finding->hosts.items, finding->hosts.count);
        end_record(writer);
    }
}

static void put_episodes(struct writer *writer, const struct soak *soak)
{
    fputs("started,seconds,kind,result,cause,place,hosts,placed,probes,bad_probes,worst_us,"
          "coincided" TICKET_COLUMNS "\n",
          writer->out);
    FOR_EACH (episode, &soak->episodes) {
        put_time(writer, episode->started_ms);
        put_figure(writer, episode->seconds);
        put_text(writer, episode_kind_names[episode->kind]);
        put_text(writer, result_names[episode->result]);
        put_text(writer, cause_names[episode->cause]);
        put_text(writer, episode->place);
        put_text(writer, text_list_join(&writer->scratch, &episode->hosts, " "));
        put_flag(writer, episode->placed);
        put_count(writer, episode->probes);
        put_count(writer, episode->bad_probes);
        put_figure(writer, episode->worst_us);
        put_text(writer, text_list_join(&writer->scratch, &episode->coincided, LIST_SEPARATOR));
        put_ticket(writer, episode->hosts.items, episode->hosts.count);
        end_record(writer);
    }
}

static void put_inventory(struct writer *writer, const struct inventory_row_list *rows)
{
    fputs("host,device,port", writer->out);
    FOR_EACH_IN_ARRAY (info, properties)
        fprintf(writer->out, ",%s", info->key);
    fputs(ORIGIN_COLUMNS "\n", writer->out);
    FOR_EACH (row, rows) {
        put_text(writer, row->host);
        put_text(writer, row->device);
        put_count(writer, row->port);
        FOR_EACH_IN_ARRAY (value, row->values)
            put_text(writer, *value);
        put_origin(writer);
        end_record(writer);
    }
}

void ui_print_csv(const struct report *report, FILE *out)
{
    struct writer writer = {.out = out, .report = report, .command = report->origin.command};

    describe_blamed_hosts(&writer);
    if (report->inventory)
        put_inventory(&writer, report->inventory);
    else if (report->soak)
        put_episodes(&writer, report->soak);
    else if (report_unit(report) == UNIT_CELLS)
        put_cells(&writer, report);
    else if (report_unit(report) != UNIT_CHECKS)
        put_findings(&writer, report);
    else
        put_checks(&writer, report);
    arena_free(&writer.arena);
}
