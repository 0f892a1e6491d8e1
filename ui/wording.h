/* Numbers and names as the report words them. Results live in the page's arena. */
#ifndef UI_WORDING_H
#define UI_WORDING_H

#include "ui/page.h"

/* At least three significant digits, and never an exponent: 0.0412, 1.25, 12.5, 1250. */
const char *word_figure(struct page *page, double value);

/* "2 B", "38001 B", "64 KiB": never rounded. */
const char *word_size(struct page *page, uint64_t bytes);

/* "1 host", "3 hosts". */
const char *word_count(struct page *page, size_t count, const char *noun);

/* A host range, with a space after each comma outside brackets, so that it can be wrapped. */
const char *word_range(struct page *page, const struct text_list *names);

/* "2 failed, 25 passed"; empty when every count is 0. */
const char *word_results(struct page *page, const size_t counts[RESULT_COUNT]);

#endif
