/* The findings tab: each finding, what -t found from the console, and the run as a whole. */
#include "ui/console/state.h"
#include "ui/layout/layout.h"

#include <sys/param.h>

#define LIST_SHARE 3 /* the list takes at most one row in so many, and the preview the rest */

/* With neither a finding nor a ladder run, it stands for the run. */
struct finding_row {
    const struct finding *finding;
    const struct ladder_run *ladder_run;
    enum result result;
    const char *title;
    const char *summary;
};

static void add_finding_row(struct listing *listing, struct finding_row row, const char *hosts)
{
    const char *const texts[] = {result_names[row.result], row.title, row.summary, hosts};

    if (listing_admits(listing, row.result == RESULT_FAIL, texts, ARRAY_SIZE(texts)))
        listing_add(listing, arena_copy(&listing->scratch.arena, &row, sizeof(row)));
}

static void refresh(struct console *console)
{
    const struct report *report = console->content->report;
    struct listing *listing = &console->listings[TAB_FINDINGS];
    struct page *scratch = &listing->scratch;

    FOR_EACH (finding, &report->findings)
        add_finding_row(listing,
                        (struct finding_row){.finding = finding,
                                             .result = finding->result,
                                             .title = finding_title(scratch, finding),
                                             .summary = finding->summary},
                        text_list_join(&scratch->arena, &finding->hosts, " "));
    FOR_EACH (ladder_run, &console->content->ladder_runs) {
        if (!ladder_run->running)
            add_finding_row(
                listing,
                (struct finding_row){
                    .ladder_run = ladder_run,
                    .result = ladder_run->report->verdict,
                    .title = page_format(scratch, "troubleshooting %s", ladder_run->hosts),
                    .summary = verdict_of(scratch, ladder_run->report).headline},
                NULL);
    }
    add_finding_row(listing,
                    (struct finding_row){.result = RESULT_INFO,
                                         .title = "this run",
                                         .summary = verdict_of(scratch, report).counts},
                    NULL);
}

static void put_row(struct page *page, const void *item, const void *context)
{
    const struct finding_row *row = item;

    (void)context;
    put_result_column(page, row->result);
    put_rest(page, STYLE_STRONG, row->title);
    put_rest(page, STYLE_PLAIN, row->summary ? page_format(page, ": %s", row->summary) : NULL);
}

static void draw(struct console *console, struct page *page, size_t rows)
{
    struct listing *listing = &console->listings[TAB_FINDINGS];

    page_line(page, 0);
    if (listing->items.count == 0)
        listing_put_empty(listing, page, "");
    else if (listing->items.count > rows / LIST_SHARE)
        listing_put_position(listing, page);
    listing_draw(listing, page, MAX(1, rows / LIST_SHARE), put_row, NULL);
}

void layout_ladder_run(struct page *page, const struct ladder_run *ladder_run)
{
    const struct report *report = ladder_run->report;

    page->live = ladder_run->running;
    page_heading(page, page_format(page, "Troubleshooting %s", ladder_run->hosts));
    if (!ladder_run->running) {
        layout_verdict(page, report);
        layout_findings(page, report);
    }
    layout_rungs(page, report);
    layout_cells(page, report);
    layout_notes(page, report);
}

static void describe(const struct console *console, struct page *page, const void *item)
{
    const struct finding_row *row = item;
    const struct report *report = console->content->report;

    if (row->finding) {
        layout_finding(page, report, row->finding);
        layout_timeline(page, report);
    } else if (row->ladder_run) {
        layout_ladder_run(page, row->ladder_run);
    } else {
        layout_verdict(page, report);
        layout_origin(page, report);
        layout_blamed_hosts(page, report);
        layout_processes(page, report);
        layout_captures(page, report);
        layout_timeline(page, report);
        layout_episodes(page, report);
        layout_soak_events(page, report);
        layout_rungs(page, report);
        layout_reasons(page, report);
        layout_notes(page, report);
        layout_endpoints(page, report);
    }
}

static void fill_request(struct console *console, struct console_request *request, const void *item)
{
    const struct finding_row *row = item;
    const struct report *report =
        row->ladder_run ? row->ladder_run->report : console->content->report;

    request->hosts =
        row->finding ? row->finding->hosts : host_names(&console->request_arena, report);
}

const struct tab findings_tab = {
    .name = "Findings",
    .keys = "Enter open  t troubleshoot  r check again  f failures  w save  / search  Tab next",
    .previews = true,
    .refresh = refresh,
    .draw = draw,
    .describe = describe,
    .fill_request = fill_request,
};
