/* The flows of --pcap's files: those with trouble first. */
#include "core/base/units.h"
#include "core/model/capture/capture.h"
#include "core/model/uet_wire.h"
#include "ui/layout/layout.h"
#include "ui/table.h"

#include <inttypes.h>

#define MOST_FILES 8
#define MOST_FLOWS 24

static void add_count(struct page *page, struct text_list *remarks, uint64_t count,
                      const char *noun, const char *detail)
{
    if (count)
        text_list_add(&page->arena, remarks, "%s%s%s%s", units_count(&page->arena, count, noun),
                      detail ? " (" : "", detail ?: "", detail ? ")" : "");
}

static const char *remarks_on(struct page *page, const struct capture_flow *flow)
{
    struct text_list remarks = {0};

    add_count(page, &remarks, flow->stuck ? flow->stuck->count : 0, "stuck request", NULL);
    FOR_EACH (error, &flow->ses_errors)
        add_count(page, &remarks, error->seen.count, "SES error", uet_ses_code_text(error->code));
    FOR_EACH (nack, &flow->nacks)
        add_count(page, &remarks, nack->seen.count, "NACK",
                  page_format(page, "0x%02x, %s", nack->code, uet_nack_text(nack->code)));
    add_count(page, &remarks, flow->trimmed.count, "trimmed packet", NULL);
    add_count(page, &remarks, flow->ecn_marks, "ECN mark", NULL);
    add_count(page, &remarks, flow->ecn_echoes, "echoed ECN mark", NULL);
    add_count(page, &remarks, flow->bad_crcs.count, "bad CRC", NULL);
    add_count(page, &remarks, flow->pings, "ping",
              page_format(page, "%" PRIu64 " answered", flow->pings_answered));
    return text_list_join(&page->arena, &remarks, "; ");
}

static void add_flow(struct page *page, struct table *table, const struct capture_flow *flow)
{
    struct arena *arena = &page->arena;
    const struct round_trips *trips = &flow->round_trips;
    struct entry *row = table_add_row(page, table);

    row[0].text = ip_text(arena, &flow->from);
    row[1].text = ip_text(arena, &flow->to);
    row[2].text = page_format(page, "%" PRIu64, flow->requests);
    row[3].text = page_format(page, "%" PRIu64, flow->acks);
    row[4].text = page_format(page, "%" PRIu64, flow->resends.count);
    row[4].style = flow->stuck ? STYLE_BAD : flow->resends.count ? STYLE_NOTICE : STYLE_PLAIN;
    row[5].text = trips->count ? page_format(page, "%s/%s/%s", units_figure(arena, trips->min_us),
                                             units_figure(arena, trips->mean_us),
                                             units_figure(arena, trips->max_us))
                               : "-";
    row[6].text = remarks_on(page, flow);
}

static void layout_capture(struct page *page, const struct capture *capture)
{
    struct arena *arena = &page->arena;
    struct table table = {.column_count = 7};

    page_heading(page, page_format(page, "UET in %s", capture->name));
    page_textf(page, 2, STYLE_FAINT, "%s in %s, over %s%s",
               units_count(arena, capture->packets, "UET packet"),
               units_count(arena, capture->frames, "frame"),
               capture->seconds < 1 ? units_quantity(arena, capture->seconds * 1e3, "ms")
                                    : units_duration(arena, capture->seconds),
               capture->ends_mid_packet ? ". The file ends within a packet, which is left out"
                                        : "");
    if (capture->flows.count == 0)
        return;
    table_add_texts(page, &table,
                    WORDS("From", "To", "Requests", "ACKs", "Resends", "RTT us", "Also"));
    for (size_t i = 0; i < capture->flows.count && i < MOST_FLOWS; i++)
        add_flow(page, &table, &capture->flows.items[i]);
    table_put_text(page, &table);
    if (capture->flows.count > MOST_FLOWS)
        page_textf(page, 2, STYLE_FAINT, "and %zu more, which --json lists",
                   capture->flows.count - MOST_FLOWS);
    if (capture->round_trip_p99_us > 0)
        page_textf(
            page, 2, STYLE_FAINT,
            "RTT is min/mean/max, from the point of capture and back. Of all: p50 %s, p99 %s",
            units_quantity(arena, capture->round_trip_p50_us, "us"),
            units_quantity(arena, capture->round_trip_p99_us, "us"));
}

void layout_captures(struct page *page, const struct report *report)
{
    const size_t count = report->captures ? report->captures->files.count : 0;

    for (size_t i = 0; i < count && i < MOST_FILES; i++)
        layout_capture(page, &report->captures->files.items[i]);
    if (count > MOST_FILES)
        page_textf(page, 0, STYLE_FAINT, "and %zu more files, which --json lists",
                   count - MOST_FILES);
}
