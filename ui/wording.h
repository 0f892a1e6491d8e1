/* Figures, hosts, findings and the verdict as every format words them, in the page's arena. */
#ifndef UI_WORDING_H
#define UI_WORDING_H

#include "ui/page.h"

/* What was not measured is 0 in the report, and "-" here. */
const char *word_figure_or_dash(struct page *page, double figure);

/* A change, with its sign: "-49%", "+2.5%". */
const char *word_percent(struct page *page, double percent);

/* "0.4%"; never "0%" for a part that there is. */
const char *word_share(struct page *page, uint64_t part, uint64_t whole);

/* A host range, with a space after each comma outside brackets, so that it can be wrapped. */
const char *word_range(struct page *page, struct text_list names);

/* "2026-01-31 12:00:00 UTC, uetdiag 0.1.0"; NULL for a report that no run made. */
const char *word_origin(struct page *page, const struct report *report);

/* "mlx5_[0-7]/1": the number that varies is the device's, and not the port's after it. */
const char *word_subjects(struct page *page, const struct text_list *subjects);

/* In the order in which the user named them. */
struct text_list host_names(struct arena *arena, const struct report *report);

/* "2 failed, 25 passed"; empty when every count is 0. */
const char *word_results(struct page *page, const size_t counts[RESULT_COUNT]);

struct verdict {
    const char *word; /* PASS, FAIL, SKIP or INTERRUPTED */
    enum style style;
    const char *headline;              /* "port-down on n1, and 1 more fault"; or NULL */
    const char *counts;                /* "checks: 2 failed, 25 passed"; or NULL */
    const char *untested;              /* "Not tested: load."; NULL for a FAIL */
    const struct finding *first_fault; /* or NULL */
};

struct verdict verdict_of(struct page *page, const struct report *report);

/* Joins the two, either of which may be NULL. */
const char *verdict_sentence(struct page *page, const char *headline, const char *detail);

/* "port-down on n[1-2]", "rdma-filtered on n1, n2 or the path between". */
const char *finding_title(struct page *page, const struct finding *finding);

/* Those of the FAIL findings that are placed; with `suspected`, of all. A name may come twice. */
struct text_list blamed_hosts(struct arena *arena, const struct report *report, bool suspected);

#endif
