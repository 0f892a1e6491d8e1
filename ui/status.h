/* The two lines that frame the live view. */
#ifndef UI_STATUS_H
#define UI_STATUS_H

#include "ui/viewport.h"

/* What is being done, a bar, and the time left. */
void layout_progress(struct page *page, const struct progress *progress, uint64_t elapsed_ms);

/* The keys, and where on the page the viewport is. */
void layout_keys(struct page *page, const struct viewport *viewport, bool has_keys);

#endif
