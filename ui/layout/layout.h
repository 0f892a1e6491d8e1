/* Turns a report into a page. */
#ifndef UI_LAYOUT_LAYOUT_H
#define UI_LAYOUT_LAYOUT_H

#include "ui/page.h"

/* Fills an empty page whose `width` and `live` are set. The page points into the report. */
void layout_report(struct page *page, const struct report *report);

/* Its sections, in order. One with nothing to say adds nothing. */
void layout_checks(struct page *page, const struct report *report);
void layout_endpoints(struct page *page, const struct report *report);
void layout_cells(struct page *page, const struct report *report);
void layout_reasons(struct page *page, const struct report *report);
void layout_rungs(struct page *page, const struct report *report);
void layout_captures(struct page *page, const struct report *report);
void layout_processes(struct page *page, const struct report *report);
void layout_timeline(struct page *page, const struct report *report);
void layout_episodes(struct page *page, const struct report *report);
void layout_soak_events(struct page *page, const struct report *report);
void layout_fabric(struct page *page, const struct report *report);
void layout_notes(struct page *page, const struct report *report);
void layout_origin(struct page *page, const struct report *report);
void layout_blamed_hosts(struct page *page, const struct report *report);
void layout_drift(struct page *page, const struct report *report); /* since a history's first run */
void layout_changes(struct page *page, const struct report *report);
void layout_findings(struct page *page, const struct report *report);
void layout_retest(struct page *page, const struct report *report);
void layout_verdict(struct page *page, const struct report *report);

/* In place of those sections, for a report that is an inventory. Like hosts share a table. */
void layout_inventory(struct page *page, const struct report *report);

/* "16 hosts, 144 ports; 2 hosts differ from the rest" */
const char *inventory_summary(struct page *page, const struct report *report);

void layout_finding(struct page *page, const struct report *report, const struct finding *finding);

/* Under the heading of a finding or a check. */
void layout_reasoning(struct page *page, const struct report *report, const char *summary,
                      const struct text_list *evidence, const struct fix *fix);

/* The message of a cell that has an error, with its stage and its completion status. */
const char *cell_error_text(struct page *page, const struct cell *cell);

/* What the outside programs of a failed cell printed. */
void layout_logs(struct page *page, const struct program_log_list *logs, size_t indent);

/* What is being done, a bar, and the time left. */
void layout_progress(struct page *page, const struct progress *progress, uint64_t elapsed_ms);

#endif
