#include "ui/console/listing.h"

#include <string.h>
#include <sys/param.h>

#define MOST_BYTES_A_COLUMN 4

void listing_clear(struct listing *listing)
{
    arena_free(&listing->scratch.arena);
    *listing = (struct listing){.at = listing->at, .top = listing->top, .rows = listing->rows};
}

void listing_add(struct listing *listing, const void *item)
{
    *LIST_ADD(&listing->scratch.arena, &listing->items) = item;
}

const void *listing_selected(const struct listing *listing)
{
    return listing->at < listing->items.count ? listing->items.items[listing->at] : NULL;
}

void listing_move(struct listing *listing, enum key key)
{
    listing->at = row_after_key(listing->at, listing->items.count, listing->rows, key);
}

/* A bar across the screen, with no gap where the row has none of its own text. */
static void select_last_line(struct page *page)
{
    struct line *line = &page->lines.items[page->lines.count - 1];
    const struct span_list spans = line->spans;

    *line = (struct line){0};
    page->cursor = 0;
    page_put(page, STYLE_SELECTED, ">");
    FOR_EACH (span, &spans) {
        page_put(page, STYLE_SELECTED, repeated(page, " ", minus(span->column, page->cursor)));
        page_put(page, STYLE_SELECTED, span->text);
    }
    page_put(page, STYLE_SELECTED, repeated(page, " ", minus(page->width, page->cursor)));
}

void listing_draw(struct listing *listing, struct page *page, size_t rows, row_layout *put_row,
                  const void *context)
{
    const size_t count = listing->items.count;

    listing->rows = rows;
    listing->top = first_in_sight(listing->top, rows, count, listing->at);
    for (size_t index = listing->top; index < MIN(count, listing->top + rows); index++) {
        page_line(page, LISTING_MARGIN);
        put_row(page, listing->items.items[index], context);
        if (index == listing->at)
            select_last_line(page);
    }
}

void listing_put_position(const struct listing *listing, struct page *page)
{
    put_at_end(page, STYLE_FAINT,
               page_format(page, "%zu/%zu", listing->at + 1, listing->items.count));
}

const char *clipped(struct page *page, const char *text, size_t columns)
{
    if (!text || columns == 0)
        return "";
    if (page_measure(page, text) <= columns)
        return text;
    char *cut = arena_strndup(&page->arena, text, columns * MOST_BYTES_A_COLUMN);
    size_t length = strlen(cut);

    /* No byte takes more than four columns, as an escape; and a character is never split. */
    for (size_t width; (width = page_measure(page, cut)) >= columns; cut[length] = '\0') {
        length = minus(length, howmany(width + 1 - columns, MOST_BYTES_A_COLUMN));
        while (length > 0 && (cut[length] & 0xc0) == 0x80)
            length--;
    }
    return page_format(page, "%s~", cut);
}

void put_column(struct page *page, enum style style, const char *text, size_t columns)
{
    const size_t start = page->cursor;

    page_put(page, style, clipped(page, text, columns));
    page->cursor = start + (columns ? columns + COLUMN_GAP : 0);
}

void put_figure_column(struct page *page, enum style style, const char *text, size_t columns)
{
    const size_t width = page_measure(page, clipped(page, text, columns));

    page->cursor += columns - width;
    page_put(page, style, clipped(page, text, columns));
    page->cursor += columns ? COLUMN_GAP : 0;
}

void put_rest(struct page *page, enum style style, const char *text)
{
    page_put(page, style, clipped(page, text, minus(page->width, page->cursor)));
}

void put_at_end(struct page *page, enum style style, const char *text)
{
    const size_t start = minus(page->width, page_measure(page, text) + 1);

    if (start <= page->lines.items[page->lines.count - 1].columns)
        return;
    page->cursor = start;
    page_put(page, style, text);
}

void widen_column(struct page *page, size_t *columns, const char *text, size_t limit)
{
    /* Measuring allocates, and most texts are no wider than their bytes are many. */
    if (!text || strlen(text) <= *columns)
        return;
    const size_t width = page_measure(page, text);
    *columns = MAX(*columns, MIN(width, limit));
}

const char *repeated(struct page *page, const char *text, size_t count)
{
    char *result = arena_alloc(&page->arena, strlen(text) * count + 1);

    for (char *end = result; count > 0; count--)
        end = stpcpy(end, text);
    return result;
}
