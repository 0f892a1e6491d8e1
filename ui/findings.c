/* The conclusion: what is wrong, where, how we know and what to type; then the verdict. */
#include "ui/layout.h"
#include "ui/wording.h"

#include <string.h>

#define BODY_INDENT 6
#define VERDICT_MAX_HOST_COLUMNS 30

/* Drops what only joined prose to a command that now has its own line. */
static const char *trim_prose(struct page *page, const char *text, size_t length)
{
    char *prose = arena_strndup(&page->arena, text, length);

    if (strspn(prose, ",;.") == strcspn(prose, " "))
        prose += strspn(prose, ",;.");
    return text_trim(prose);
}

/* Each `command` goes on a line of its own, whole and bare, ready to be copied. */
static void put_fix(struct page *page, const char *fix)
{
    page_line(page, BODY_INDENT);
    page_put(page, STYLE_STRONG, "Fix:");
    const size_t indent = page->cursor + 1;

    while (*fix) {
        const char *opening = strchr(fix, '`');
        const char *closing = opening ? strchr(opening + 1, '`') : NULL;
        const char *prose = trim_prose(page, fix, closing ? (size_t)(opening - fix) : strlen(fix));

        if (*prose) {
            page_move(page, indent);
            page_wrap(page, STYLE_PLAIN, prose);
        }
        if (!closing)
            return;
        page_move(page, indent);
        page_put(page, STYLE_FAINT, "$ ");
        page_put(page, STYLE_COMMAND,
                 arena_strndup(&page->arena, opening + 1, (size_t)(closing - opening - 1)));
        fix = closing + 1;
    }
}

static const char *finding_title(struct page *page, const struct finding *finding)
{
    const char *cause = finding->cause == CAUSE_NONE || finding->cause == CAUSE_UNKNOWN
                            ? "unknown cause"
                            : cause_names[finding->cause];

    if (finding->hosts.count == 0)
        return cause;
    return page_format(page, "%s on %s", cause, word_range(page, &finding->hosts));
}

static void put_finding(struct page *page, const struct finding *finding)
{
    page_put(page, result_styles[finding->result], result_names[finding->result]);
    page_move(page, BODY_INDENT);
    page_wrap(page, STYLE_STRONG,
              page_format(page, "%s%s", finding_title(page, finding),
                          finding->waived ? " (waived)" : ""));
    page_line(page, BODY_INDENT);
    page_wrap(page, STYLE_PLAIN, finding->summary);
    FOR_EACH (evidence, &finding->evidence) {
        page_line(page, BODY_INDENT);
        page_put(page, STYLE_FAINT, "- ");
        page_wrap(page, STYLE_PLAIN, *evidence);
    }
    if (finding->fix && *finding->fix)
        put_fix(page, finding->fix);
}

void layout_findings(struct page *page, const struct report *report)
{
    FOR_EACH (finding, &report->findings) {
        page_paragraph(page);
        if (finding == report->findings.items) {
            page_put(page, STYLE_STRONG, "Findings");
            page_line(page, 0);
        }
        put_finding(page, finding);
    }
}

static void tally_findings(struct page *page, const struct report *report, struct text_list *parts)
{
    const struct finding *first = NULL;
    size_t faults = 0;

    FOR_EACH (finding, &report->findings) {
        if (finding->result == RESULT_FAIL && faults++ == 0)
            first = finding;
    }
    if (!first)
        return;
    struct finding brief = *first;
    if (strlen(word_range(page, &first->hosts)) > VERDICT_MAX_HOST_COLUMNS) {
        const char *count = word_count(page, first->hosts.count, "host");

        brief.hosts = (struct text_list){0};
        *LIST_ADD(&page->arena, &brief.hosts) = count;
    }
    text_list_add(&page->arena, parts, "%s%s", finding_title(page, &brief),
                  faults > 1
                      ? page_format(page, ", and %s", word_count(page, faults - 1, "more fault"))
                      : "");
}

static void tally_work(struct page *page, const struct report *report, struct text_list *parts)
{
    static const char *const units[MODE_COUNT] = {
        [MODE_DIAGNOSE] = "checks", [MODE_MATRIX] = "cells", [MODE_TROUBLESHOOT] = "steps"};
    size_t counts[MODE_COUNT][RESULT_COUNT] = {0};

    FOR_EACH (row, &report->checks)
        counts[MODE_DIAGNOSE][row->result]++;
    FOR_EACH (cell, &report->cells)
        counts[MODE_MATRIX][cell->result]++;
    FOR_EACH (rung, &report->rungs)
        counts[MODE_TROUBLESHOOT][rung->result]++;
    const char *results = word_results(page, counts[report->mode]);
    if (*results)
        text_list_add(&page->arena, parts, "%s: %s", units[report->mode], results);
}

static bool anything_measured(const struct report *report)
{
    FOR_EACH (cell, &report->cells) {
        if (cell_measured(cell))
            return true;
    }
    return false;
}

void layout_verdict(struct page *page, const struct report *report)
{
    const enum result verdict = report_verdict(report);
    struct text_list parts = {0};

    tally_findings(page, report, &parts);
    if (parts.count == 0 && report->mode == MODE_MATRIX && !anything_measured(report))
        text_list_add(&page->arena, &parts, "nothing was measured");
    else if (verdict == RESULT_PASS)
        text_list_add(&page->arena, &parts, "no fault found%s",
                      report->interrupted ? " so far" : "");
    tally_work(page, report, &parts);

    /* A run that was cut short has not passed. */
    page_paragraph(page);
    if (report->interrupted)
        page_put(page, STYLE_NOTICE, "INTERRUPTED:");
    else
        page_put(page, result_styles[verdict], page_format(page, "%s:", result_names[verdict]));
    page->cursor++;
    /* The counts give way, so that the verdict stays one line. */
    const char *text = text_list_join(&page->arena, &parts, "; ");
    if (parts.count > 1 && page->cursor + page_measure(page, text) > page->width)
        text = parts.items[0];
    page_wrap(page, STYLE_STRONG, text);
}
