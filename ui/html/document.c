/* The page from top to bottom. The conclusion comes first, because that is what is seen first. */
#include "core/base/units.h"
#include "ui/formats/formats.h"
#include "ui/html/html.h"
#include "ui/layout/layout.h"
#include "ui/paste.h"
#include "ui/wording.h"

#define TEXT_COLUMNS 120

/* Even a slip in escaping could then run no script, and load nothing. */
#define CONTENT_POLICY "default-src 'none'; style-src 'unsafe-inline'; form-action 'none'"

static void put_head(const struct html *html, const struct verdict *verdict)
{
    html_put(html,
             "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
             "<meta http-equiv=\"Content-Security-Policy\" content=\"" CONTENT_POLICY "\">\n"
             "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
             "<title>%s: %s - uetdiag</title>\n<style>\n",
             verdict->word, html_text(html, verdict->headline ?: verdict->counts));
    for (const char *const *rule = html_style_sheet; *rule; rule++)
        html_put(html, "%s\n", *rule);
    html_put(html, "</style></head>\n<body>\n");
}

static void put_banner(const struct html *html, const struct verdict *verdict)
{
    const struct report *report = html->report;
    struct page *page = html->page;
    const char *const facts[] = {
        report->hosts.count
            ? page_format(page, "%s: %s", units_count(&page->arena, report->hosts.count, "host"),
                          word_range(page, host_names(&page->arena, report)))
            : NULL,
        verdict->counts,
        verdict->untested,
        word_origin(page, report),
        report->origin.command,
    };
    html_put(html, "<header class=\"%s\"><h1><b>%s</b> %s</h1>\n<p>",
             html_style_classes[verdict->style], verdict->word, html_text(html, verdict->headline));
    FOR_EACH_IN_ARRAY (fact, facts) {
        if (*fact)
            html_put(html, "<span>%s</span> ", html_text(html, *fact));
    }
    html_put(html, "</p></header>\n");
}

static void put_items(const struct html *html, const struct text_list *items)
{
    if (items->count == 0)
        return;
    html_put(html, "<ul>\n");
    FOR_EACH (item, items)
        html_put(html, "<li>%s\n", html_text(html, *item));
    html_put(html, "</ul>\n");
}

static void put_finding(const struct html *html, const struct finding *finding)
{
    html_put(html, "<article class=\"%s\"><h3><b>%s</b> %s%s</h3>\n<p>%s</p>\n",
             html_style_classes[result_styles[finding->result]], result_names[finding->result],
             html_text(html, finding_title(html->page, finding)),
             finding->waived ? " (waived)" : "", html_text(html, finding->summary));
    put_items(html, &finding->evidence);
    if (finding->fix.count > 0)
        html_put(html, "<h4>Fix</h4>\n");
    const struct fix_line_list lines = paste_lines(&html->page->arena, html->report, &finding->fix);
    FOR_EACH (step, &lines) {
        if (!step->is_command)
            html_put(html, "<p>%s</p>\n", html_text(html, step->text));
        else
            html_put(html, "<code>%s</code>\n", html_text(html, step->text));
    }
    html_put(html, "</article>\n");
}

static void put_findings(const struct html *html)
{
    if (html->report->findings.count == 0)
        return;
    html_put(html, "<section id=\"findings\"><h2>Findings</h2>\n");
    FOR_EACH (finding, &html->report->findings)
        put_finding(html, finding);
    html_put(html, "</section>\n");
}

static void put_notes(const struct html *html)
{
    if (html->report->notes.count == 0)
        return;
    html_put(html, "<section><h2>Notes</h2>\n");
    put_items(html, &html->report->notes);
    html_put(html, "</section>\n");
}

static void put_text_report(const struct html *html)
{
    struct page page = {.width = TEXT_COLUMNS};

    layout_report(&page, html->report);
    html_put(html, "<details><summary>The report as text, for a ticket</summary>\n");
    html_put_preformatted(html, &page);
    html_put(html, "</details>\n");
    arena_free(&page.arena);
}

void ui_print_html(const struct report *report, FILE *out)
{
    struct page page = {.width = PAGE_UNLIMITED};
    const struct html html = {.out = out, .report = report, .page = &page};
    const struct verdict verdict =
        report->inventory ? (struct verdict){"Inventory", STYLE_PLAIN,
                                             .headline = inventory_summary(&page, report)}
                          : verdict_of(&page, report);

    put_head(&html, &verdict);
    put_banner(&html, &verdict);
    put_findings(&html);
    if (report->inventory)
        html_put_inventory(&html);
    html_put_timeline(&html);
    html_put_fabric(&html);
    html_put_section(&html, layout_blamed_hosts);
    html_put_section(&html, layout_retest);
    html_put_section(&html, layout_changes);
    html_put_section(&html, layout_drift);
    html_put_section(&html, layout_rungs);
    html_put_section(&html, layout_processes);
    html_put_section(&html, layout_captures);
    html_put_meshes(&html);
    html_put_tests(&html);
    html_put_section(&html, layout_reasons);
    html_put_section(&html, layout_checks);
    html_put_section(&html, layout_endpoints);
    put_notes(&html);
    put_text_report(&html);
    html_put(&html, "</body></html>\n");
    arena_free(&page.arena);
}
