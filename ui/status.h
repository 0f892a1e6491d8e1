/* The two lines that frame the live view. */
#ifndef UI_STATUS_H
#define UI_STATUS_H

#include "ui/page.h"

/* The part of a page that is on the screen. */
struct viewport {
    size_t top;
    size_t left;
    size_t rows;
    size_t columns;
    size_t page_rows;
    size_t page_columns;
};

/* What is being done, a bar, and the time left. */
void layout_progress(struct page *page, const struct progress *progress, uint64_t elapsed_ms);

/* The keys, and where on the page the viewport is. */
void layout_keys(struct page *page, const struct viewport *viewport, bool has_keys);

#endif
