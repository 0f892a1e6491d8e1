/* Each test's title and table, and the legend that they share. */
#include "ui/layout/layout.h"
#include "ui/layout/matrix.h"

static void put_test(struct page *page, const struct report *report,
                     const struct cell_run_list *sizes, bool sparse, struct marks *marks)
{
    const struct cell_run_list last = {&sizes->items[sizes->count - 1], 1, 1};
    const struct cell_run_list *shown = sparse ? &last : sizes;
    const char *method = method_text(page, sizes);

    page_heading(page, page_format(page, "%s:", cells_title(page, shown)));
    page->cursor++;
    page_wrap(page, STYLE_PLAIN, cells_caption(page, shown, "us"));
    if (sparse)
        layout_flows(page, *last.items, marks);
    else if (sizes->count > 1)
        layout_sweep(page, report, sizes, marks);
    else
        layout_table(page, report, *last.items, marks);
    /* A live page keeps the line free, so that the tables below do not jump. */
    if (*method || page->live)
        page_text(page, 0, STYLE_FAINT, method);
}

static void put_legend(struct page *page, const struct marks *marks)
{
    const struct {
        bool used;
        const char *mark;
        const char *meaning;
    } legend[] = {
        {marks->maximum, "*", "the maximum: under 1000 samples there is no p99.9"},
        {marks->outlier, "!", "an outlier among the pairs"},
        {marks->missed, "FAIL",
         "after a figure: it misses --expect or its baseline, or has a finding"},
        {marks->absent && !page->live, "-", "not measured"},
        {marks->nics, "each NIC:", "the median of its cells with every peer on its rail"},
        {marks->share, "%", "the share of the link's data rate"},
        {marks->spread, "a..b", "the range of p50, a lone mean or Gb/s over the repeated runs"},
    };

    page_paragraph(page);
    page_wrap(page, STYLE_FAINT,
              marks->matrix && !marks->pairs
                  ? "Rows are requesters, columns responders; the diagonal is loopback."
                  : "In a -> b, a is the requester; a -> a is loopback.");
    FOR_EACH_IN_ARRAY (item, legend) {
        if (!item->used)
            continue;
        page_line(page, 0);
        page_put(page, STYLE_PLAIN, item->mark);
        page->cursor++;
        page_wrap(page, STYLE_FAINT, item->meaning);
    }
}

void layout_cells(struct page *page, const struct report *report)
{
    const struct section_list sections = sections_of(page, report);
    struct marks marks = {0};

    FOR_EACH (section, &sections) {
        if (section->title)
            page_heading(page, page_format(page, "== %s", section->title));
        FOR_EACH (sizes, &section->tests)
            put_test(page, report, sizes, section->sparse, &marks);
        layout_totals(page, report, section->totalled);
    }
    if (sections.count > 0)
        put_legend(page, &marks);
}
