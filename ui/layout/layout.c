#include "ui/layout/layout.h"

#include "ui/layout/mesh.h"
#include "ui/table.h"
#include "ui/terminal.h"
#include "ui/ui.h"

void layout_rungs(struct page *page, const struct report *report)
{
    struct table table = {.column_count = 3};

    if (report->rungs.count == 0)
        return;
    FOR_EACH (rung, &report->rungs) {
        const bool pending = rung->result == RESULT_PENDING;
        struct entry *row = table_add_row(page, &table);

        row[0].text = pending ? "...." : result_names[rung->result];
        row[0].style = result_styles[rung->result];
        row[1] = (struct entry){.text = rung->name, .style = pending ? STYLE_FAINT : STYLE_PLAIN};
        row[2].text = rung->summary;
    }
    page_heading(page, "Troubleshooting steps");
    table_put_text(page, &table);
}

void layout_notes(struct page *page, const struct report *report)
{
    if (report->notes.count > 0 && page->lines.count > 0)
        page_line(page, 0);
    FOR_EACH (note, &report->notes) {
        page_line(page, 0);
        page_put(page, STYLE_FAINT, "Note:");
        page->cursor++;
        page_wrap(page, STYLE_PLAIN, *note);
    }
}

/* The conclusion comes last, because that is what stays on the screen. */
void layout_report(struct page *page, const struct report *report)
{
    if (report->inventory) {
        layout_inventory(page, report);
        layout_origin(page, report);
        layout_findings(page, report);
        return;
    }
    layout_checks(page, report);
    if (!page->live)
        layout_endpoints(page, report);
    layout_meshes(page, report);
    layout_cells(page, report);
    layout_reasons(page, report);
    layout_rungs(page, report);
    layout_processes(page, report);
    layout_captures(page, report);
    layout_timeline(page, report);
    layout_episodes(page, report);
    layout_soak_events(page, report);
    layout_fabric(page, report);
    layout_notes(page, report);
    if (!page->live) {
        layout_origin(page, report);
        layout_blamed_hosts(page, report);
        layout_drift(page, report);
        layout_changes(page, report);
    }
    layout_findings(page, report);
    if (!page->live) {
        layout_retest(page, report);
        layout_verdict(page, report);
    }
}

void ui_print_text(const struct report *report, FILE *out)
{
    const struct terminal terminal = terminal_inspect(fileno(out));
    struct page page = {.width = terminal.present ? terminal.columns : PAGE_UNLIMITED};

    layout_report(&page, report);
    page_print(&page, terminal.colour, out);
    arena_free(&page.arena);
}
