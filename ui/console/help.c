/* What ? shows. */
#include "ui/console/state.h"

#define MEANING_COLUMN 18

static const struct {
    const char *keys; /* NULL for a heading */
    const char *meaning;
    bool needs_run; /* --watch has none */
} entries[] = {
    {NULL, "Keys", false},
    {"Tab, 1 2 3 4", "go to another tab", true},
    {"arrows, hjkl", "move; so do PgUp, PgDn, Home and End", false},
    {"Enter", "open the selection in full", false},
    {"Esc", "go back, stop what is running, or clear a filter", false},
    {"/", "search: filter a list, or go to FROM [TO] in a matrix", false},
    {"f", "show only failures, or all again", false},
    {"r", "measure the pair again, or check the host again", true},
    {"t", "troubleshoot the pair or the host, as -t does", true},
    {"w", "write the run to a file, for --load", true},
    {"q", "quit", false},
    {NULL, "In a matrix, rows are requesters and columns responders", true},
    {"R", "measure all its failed cells again", true},
    {"s", "change the statistic", true},
    {"z", "zoom: figures, a character a cell, or all on one screen", true},
    {"[ ]", "the previous or the next test, size or rail", true},
    {"n", "go to the next failed cell or outlier", true},
    {NULL, "Ports", false},
    {"FLAPS", "how often the link went down since the watch began", false},
    {"THROUGHPUT", "sent and received, scaled to the port's own peak", false},
};

void layout_help(struct page *page, const struct console *console)
{
    FOR_EACH_IN_ARRAY (entry, entries) {
        if (entry->needs_run && !console->content->report)
            continue;
        if (entry->keys) {
            page_line(page, LISTING_MARGIN);
            page_put(page, STYLE_COMMAND, entry->keys);
            page_move(page, MEANING_COLUMN);
        } else {
            page_paragraph(page);
        }
        page_wrap(page, entry->keys ? STYLE_PLAIN : STYLE_STRONG, entry->meaning);
    }
}
