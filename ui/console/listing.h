/* Rows with a cursor. Only those in sight are laid out, so their number does not matter. */
#ifndef UI_CONSOLE_LISTING_H
#define UI_CONSOLE_LISTING_H

#include "ui/viewport.h"

#define LISTING_MARGIN 2 /* for the cursor's mark */
#define COLUMN_GAP 2

struct listing {
    struct page scratch; /* holds the items */
    struct LIST_OF(const void *) items;
    size_t at;
    size_t top;
    size_t rows; /* in sight when it was last drawn */
};

/* Keeps the cursor's place. */
void listing_clear(struct listing *listing);
void listing_add(struct listing *listing, const void *item);
const void *listing_selected(const struct listing *listing); /* NULL when it is empty */
void listing_move(struct listing *listing, enum key key);

typedef void row_layout(struct page *page, const void *item, const void *context);

/* Starts a line for each row in sight, and has `put_row` fill it. */
void listing_draw(struct listing *listing, struct page *page, size_t rows, row_layout *put_row,
                  const void *context);

/* "3/120" at the end of the last line, where that has room. */
void listing_put_position(const struct listing *listing, struct page *page);

/* Cut to so many columns, with a ~ where something is missing. NULL is empty. */
const char *clipped(struct page *page, const char *text, size_t columns);

/* Each fills a column, and leaves the cursor at the next. A column of no width is left out. */
void put_column(struct page *page, enum style style, const char *text, size_t columns);
void put_figure_column(struct page *page, enum style style, const char *text, size_t columns);

/* As much as the rest of the line holds. */
void put_rest(struct page *page, enum style style, const char *text);

/* At the end of the line, and only where that has room. */
void put_at_end(struct page *page, enum style style, const char *text);

/* Makes a column wide enough for the text, up to a limit. */
void widen_column(struct page *page, size_t *columns, const char *text, size_t limit);

const char *repeated(struct page *page, const char *text, size_t count);

#endif
