/* One frame: the tabs' names, the tab or what covers it, a message, and the keys. */
#include "core/base/clock.h"
#include "ui/console/state.h"
#include "ui/layout/layout.h"

#include <string.h>
#include <sys/param.h>

#define MIN_PREVIEW_ROWS 6
#define MOST_MESSAGE_ROWS 3
#define MEANING_COLUMN 18 /* in the help */
#define ALWAYS_KEYS "? help  q quit"

const struct tab *const tabs[TAB_COUNT] = {
    [TAB_FINDINGS] = &findings_tab, [TAB_CHECKS] = &checks_tab, [TAB_MATRIX] = &matrix_tab,
    [TAB_PORTS] = &ports_tab,       [TAB_FABRIC] = &fabric_tab,
};

struct listing *console_listing(struct console *console)
{
    struct listing *listing = &console->listings[console->tab];

    if (!listing->fresh) {
        listing->fresh = true;
        listing_clear(listing);
        tabs[console->tab]->refresh(console);
        listing_move(listing, PRESSED_NOTHING);
    }
    return listing;
}

const void *console_selection(struct console *console)
{
    const struct tab *tab = tabs[console->tab];

    return tab->selection ? tab->selection(console)
                          : listing_selected(&console->listings[console->tab]);
}

/* The parts of a frame take turns on one page. */
static struct page *emptied(struct page *page)
{
    *page = (struct page){.arena = page->arena, .width = screen_columns()};
    return page;
}

/* A long command goes on in the next row: cut off, it could be copied without its end. */
static size_t rows_of(const struct line *line)
{
    return MAX(1, howmany(line->columns, screen_columns()));
}

static size_t page_rows(const struct page *page)
{
    size_t rows = 0;

    FOR_EACH (line, &page->lines)
        rows += rows_of(line);
    return rows;
}

static void draw_folded(const struct page *page, size_t skipped, size_t first_row, size_t rows)
{
    size_t row = 0;

    FOR_EACH (line, &page->lines) {
        for (size_t part = 0; part < rows_of(line); part++, row++) {
            if (row >= skipped && row < skipped + rows)
                screen_draw(first_row + row - skipped, line, part * screen_columns());
        }
    }
}

static void draw_clipped(const struct page *page, size_t first_row, size_t rows)
{
    for (size_t row = 0; row < MIN(rows, page->lines.count); row++)
        screen_draw(first_row + row, &page->lines.items[row], 0);
}

static void put_verdict(struct console *console, struct page *page)
{
    struct verdict *verdict = &console->verdict;

    if (!verdict->word)
        *verdict = verdict_of(&console->verdict_page, console->content->report);
    const char *headline = verdict->headline ? page_format(page, ": %s", verdict->headline) : "";
    const size_t columns = strlen(verdict->word) + page_measure(page, headline);

    page->cursor = MAX(page->cursor + 1, minus(page->width, columns + 1));
    put_rest(page, verdict->style, verdict->word);
    put_rest(page, STYLE_PLAIN, headline);
}

static void put_tab_names(struct console *console, struct page *page)
{
    page_line(page, 0);
    for (enum tab_id id = 0; id < console_tab_count(console); id++) {
        const bool current = id == console->tab;

        page_putf(page, current ? STYLE_SELECTED : STYLE_PLAIN, current ? "[%d %s]" : " %d %s ",
                  id + 1, tabs[id]->name);
    }
    put_verdict(console, page);
}

static void put_prompt(const struct console *console, struct page *page)
{
    const char *typed = console->typed;

    page_put(page, STYLE_STRONG, console->prompt == PROMPT_SAVE ? "Save to: " : "Search: ");
    typed += minus(strlen(typed), minus(page->width, page->cursor + 1));
    page_put(page, STYLE_PLAIN, typed);
    page_put(page, STYLE_SELECTED, "_");
    put_at_end(page, console->message_style, console->message);
}

static void put_filters(const struct listing *listing, struct page *page)
{
    if (listing->failures_only)
        page_put(page, STYLE_NOTICE, "Only failures.  ");
    if (*listing->query)
        page_putf(page, STYLE_NOTICE, "Search: %s  ", listing->query);
    if (page->cursor > 0)
        page_put(page, STYLE_FAINT, "Esc clears");
}

static void put_message(struct console *console, struct page *page)
{
    const struct console_content *content = console->content;

    if (content->activity && !*console->message) {
        struct progress progress = content->progress ? *content->progress : (struct progress){0};

        progress.activity = page_format(page, "%s%s%s ", content->activity,
                                        progress.activity ? ": " : "", progress.activity ?: "");
        layout_progress(page, &progress, clock_now_ms() - console->activity_since_ms);
        return;
    }
    page_line(page, 0);
    if (console->prompt)
        put_prompt(console, page);
    else if (*console->message)
        page_wrap(page, console->message_style, console->message);
    else if (console->overlay == OVERLAY_NONE)
        put_filters(&console->listings[console->tab], page);
}

static const char *keys_text(const struct console *console)
{
    const struct console_content *content = console->content;

    if (console->prompt)
        return console->prompt == PROMPT_SAVE ? "Enter save  Esc cancel  Ctrl-U clear"
                                              : "Enter keep  Esc cancel";
    if (content->activity)
        return "Esc stop";
    if (console->overlay == OVERLAY_DETAIL && content->report)
        return "Esc back  r again  t troubleshoot  w save";
    return console->overlay ? "Esc back  arrows scroll" : tabs[console->tab]->keys;
}

/* As many whole keys as fit, before those that are always shown. */
static void put_keys(const struct console *console, struct page *page)
{
    const char *position = viewport_position(page, &console->overlay_viewport);
    const char *last = console->prompt ? "" : ALWAYS_KEYS;
    char *keys = page_format(page, "%s  ", keys_text(console));

    if (console->overlay && *position)
        last = page_format(page, "%s  %s", position, last);
    size_t length = MIN(strlen(keys), minus(page->width, strlen(last) + 2));
    while (length > 0 && (length < 2 || strncmp(keys + length - 2, "  ", 2) != 0))
        length--;
    keys[length] = '\0';
    page_line(page, 1);
    page_put(page, STYLE_PLAIN, keys);
    page->cursor = MAX(page->cursor, minus(page->width, strlen(last) + 1));
    page_put(page, STYLE_PLAIN, last);
}

static const struct {
    const char *keys; /* NULL for a heading */
    const char *meaning;
    bool needs_run; /* --watch has none */
} help_entries[] = {
    {NULL, "Keys", false},
    {"Tab, 1 2 3 4", "go to another tab", true},
    {"arrows, hjkl", "move; so do PgUp, PgDn, Home and End", false},
    {"Enter", "open the selection in full", false},
    {"Esc", "go back, stop what is running, or clear a filter", false},
    {"/", "search: filter a list, or go to FROM [TO] in a matrix", false},
    {"f", "show only failures, or all again", false},
    {"r", "measure the pair again, or check the host again", true},
    {"R", "measure the failed cells of every table again", true},
    {"t", "troubleshoot the pair or the host, as -t does", true},
    {"w", "write the run to a file, for --load", true},
    {"q", "quit", false},
    {NULL, "In a matrix, rows are requesters and columns responders", true},
    {"s", "change the statistic", true},
    {"c", "colour by the change since the baseline, or as before", true},
    {"z", "zoom: figures, a character a cell, or all on one screen", true},
    {"[ ]", "the previous or the next test, size or rail", true},
    {"n", "go to the next failed cell or outlier", true},
    {NULL, "Ports", false},
    {"< >, I", "sort by the previous or the next column; invert the order", false},
    {"f", "show only ports that are down, have flapped or have errors", false},
    {"ERRS", "errors and lost packets that were counted since the watch began", false},
    {"FLAPS", "how often the link went down since the watch began", false},
    {"THROUGHPUT", "sent and received, scaled to the port's own peak", false},
};

static void put_help(struct page *page, const struct console *console)
{
    FOR_EACH_IN_ARRAY (entry, help_entries) {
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

static void draw_overlay(struct console *console, struct page *page, size_t first_row, size_t rows)
{
    const struct console_content *content = console->content;
    struct viewport *viewport = &console->overlay_viewport;

    if (console->overlay == OVERLAY_HELP)
        put_help(page, console);
    else if (console->overlay == OVERLAY_LADDER_RUN)
        layout_ladder_run(page, &content->ladder_runs.items[content->ladder_runs.count - 1]);
    else if (console_selection(console))
        tabs[console->tab]->describe(console, page, console_selection(console));
    viewport->rows = rows;
    viewport->page_rows = page_rows(page);
    viewport_keep_on_page(viewport);
    draw_folded(page, viewport->top, first_row, rows);
}

static void draw_preview(struct console *console, struct page *page, size_t first_row, size_t rows)
{
    const char *dash = console->unicode ? "─" : "-";

    tabs[console->tab]->describe(console, page, console_selection(console));
    draw_folded(page, 0, first_row + 1, rows - 1);
    const char *more = page_rows(page) >= rows ? " Enter shows the rest " : "";
    page_line(emptied(page), 0);
    page_put(page, STYLE_FAINT, repeated(page, dash, minus(page->width, strlen(more) + 2)));
    page_putf(page, STYLE_FAINT, "%s%s%s", more, dash, dash);
    draw_clipped(page, first_row, 1);
}

static void draw_tab(struct console *console, struct page *page, size_t first_row, size_t rows)
{
    tabs[console->tab]->draw(console, page, rows);
    draw_clipped(page, first_row, rows);
    const size_t used = page->lines.count;
    if (tabs[console->tab]->previews && used + MIN_PREVIEW_ROWS <= rows &&
        console_selection(console))
        draw_preview(console, emptied(page), first_row + used, rows - used);
}

void console_draw(struct console *console)
{
    const size_t last_row = minus(screen_rows(), 1);
    const size_t first_row = console->content->report ? 1 : 0;
    struct page page = {0};

    console_listing(console);
    screen_erase();
    if (console->content->report)
        put_tab_names(console, emptied(&page));
    draw_clipped(&page, 0, 1);
    put_message(console, emptied(&page));
    const size_t message_rows = MIN(page_rows(&page), MOST_MESSAGE_ROWS);
    const size_t message_row = minus(last_row, message_rows);
    draw_folded(&page, 0, message_row, message_rows);
    (console->overlay ? draw_overlay : draw_tab)(console, emptied(&page), first_row,
                                                 minus(message_row, first_row));
    put_keys(console, emptied(&page));
    draw_clipped(&page, last_row, 1);
    screen_highlight(last_row);
    screen_show();
    console->drawn = true;
    arena_free(&page.arena);
}
