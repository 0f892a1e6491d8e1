/* Turns a report into a page. */
#ifndef UI_LAYOUT_H
#define UI_LAYOUT_H

#include "ui/page.h"

/* Fills an empty page whose `width` and `live` are set. The page points into the report. */
void layout_report(struct page *page, const struct report *report);

/* Its sections, in order. One with nothing to say adds nothing. */
void layout_checks(struct page *page, const struct report *report);
void layout_endpoints(struct page *page, const struct report *report);
void layout_cells(struct page *page, const struct report *report);
void layout_reasons(struct page *page, const struct report *report);
void layout_rungs(struct page *page, const struct report *report);
void layout_findings(struct page *page, const struct report *report);
void layout_verdict(struct page *page, const struct report *report);

/* Under a failed cell's reason. */
void layout_logs(struct page *page, const struct program_log_list *logs, size_t indent);

#endif
