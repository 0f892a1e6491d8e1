/* The findings tab: each finding, what -t found from the console, and the run as a whole. */
#include "ui/conclusion.h"
#include "ui/console/state.h"
#include "ui/layout/layout.h"

#include <sys/param.h>

#define RESULT_COLUMNS 4
#define LIST_SHARE 3 /* the list takes at most one row in so many, and the preview the rest */

/* With neither a finding nor an inquiry, it stands for the run. */
struct topic {
    const struct finding *finding;
    const struct inquiry *inquiry;
    enum result result;
    const char *title;
    const char *summary;
};

static void add_topic(struct tab_state *state, struct topic topic, const char *hosts)
{
    const char *const texts[] = {result_names[topic.result], topic.title, topic.summary, hosts};

    if ((!state->failures_only || topic.result == RESULT_FAIL) &&
        query_matches(state, texts, ARRAY_SIZE(texts)))
        listing_add(&state->listing,
                    arena_copy(&state->listing.scratch.arena, &topic, sizeof(topic)));
}

static void add_inquiry(struct tab_state *state, const struct inquiry *inquiry)
{
    struct page *scratch = &state->listing.scratch;
    const struct report *report = inquiry->report;
    const enum result result = report_verdict(report);

    add_topic(state,
              (struct topic){.inquiry = inquiry,
                             .result = result == RESULT_PASS && report->interrupted ? RESULT_SKIP
                                                                                    : result,
                             .title = page_format(scratch, "troubleshooting %s", inquiry->hosts),
                             .summary = verdict_of(scratch, report).headline},
              NULL);
}

static void refresh(struct console *console)
{
    const struct report *report = console->content->report;
    struct tab_state *state = &console->tabs[TAB_FINDINGS];
    struct page *scratch = &state->listing.scratch;

    FOR_EACH (finding, &report->findings)
        add_topic(state,
                  (struct topic){.finding = finding,
                                 .result = finding->result,
                                 .title = finding_title(scratch, finding),
                                 .summary = finding->summary},
                  text_list_join(&scratch->arena, &finding->hosts, " "));
    FOR_EACH (inquiry, &console->content->inquiries) {
        if (!inquiry->running)
            add_inquiry(state, inquiry);
    }
    add_topic(state,
              (struct topic){.result = RESULT_INFO,
                             .title = "this run",
                             .summary = verdict_of(scratch, report).counts},
              NULL);
}

static void put_row(struct page *page, const void *item, const void *context)
{
    const struct topic *topic = item;

    (void)context;
    put_column(page, result_styles[topic->result], result_names[topic->result], RESULT_COLUMNS);
    put_rest(page, STYLE_STRONG, topic->title);
    put_rest(page, STYLE_PLAIN, topic->summary ? page_format(page, ": %s", topic->summary) : NULL);
}

static void draw(struct console *console, struct page *page, size_t rows)
{
    struct tab_state *state = &console->tabs[TAB_FINDINGS];

    page_line(page, 0);
    if (state->listing.items.count == 0)
        put_empty_listing(page, state, "");
    else if (state->listing.items.count > rows / LIST_SHARE)
        listing_put_position(&state->listing, page);
    listing_draw(&state->listing, page, MAX(1, rows / LIST_SHARE), put_row, NULL);
}

void layout_inquiry(struct page *page, const struct inquiry *inquiry)
{
    const struct report *report = inquiry->report;

    page->live = inquiry->running;
    page_paragraph(page);
    page_wrap(page, STYLE_STRONG, page_format(page, "Troubleshooting %s", inquiry->hosts));
    if (!inquiry->running) {
        layout_verdict(page, report);
        layout_findings(page, report);
    }
    layout_rungs(page, report);
    layout_cells(page, report);
    layout_notes(page, report);
}

static void describe(struct console *console, struct page *page)
{
    const struct topic *topic = listing_selected(&console->tabs[TAB_FINDINGS].listing);
    const struct report *report = console->content->report;

    if (topic && topic->finding) {
        page_line(page, 0);
        layout_finding(page, topic->finding);
    } else if (topic && topic->inquiry) {
        layout_inquiry(page, topic->inquiry);
    } else if (topic) {
        layout_verdict(page, report);
        layout_rungs(page, report);
        layout_reasons(page, report);
        layout_notes(page, report);
        layout_endpoints(page, report);
    }
}

static void aim(struct console *console, struct console_request *request)
{
    const struct topic *topic = listing_selected(&console->tabs[TAB_FINDINGS].listing);

    if (topic && topic->finding) {
        request->hosts = topic->finding->hosts;
    } else if (topic) {
        FOR_EACH (host,
                  &(topic->inquiry ? topic->inquiry->report : console->content->report)->hosts)
            *LIST_ADD(&console->request_arena, &request->hosts) = host->name;
    }
}

const struct tab findings_tab = {
    .name = "Findings",
    .keys = "Enter open  t troubleshoot  r check again  f failures  w save  / search  Tab next",
    .previews = true,
    .refresh = refresh,
    .draw = draw,
    .describe = describe,
    .aim = aim,
};
