/* The parts of the HTML report. It has no script: tables and SVG, drawn here, say everything. */
#ifndef UI_HTML_HTML_H
#define UI_HTML_HTML_H

#include "ui/layout/matrix.h"

#include <stdio.h>

struct html {
    FILE *out;
    const struct report *report;
    struct page *page; /* for its arena, and for the wording that it shares with the text report */
};

extern const char *const html_style_sheet[]; /* its rules, and then NULL */
extern const char *const html_style_classes[STYLE_COUNT];

/* Writes markup. Every argument that came from a host or a user goes through html_text() first. */
#define html_put(html, ...) fprintf((html)->out, __VA_ARGS__)

/* Safe between tags and inside a double-quoted attribute. NULL is empty. */
const char *html_text(const struct html *html, const char *text);

/* A cell's entry as the text report words it. */
const char *html_entry(const struct html *html, struct entry entry);

/* A section of the text report: its first line is the heading, and its columns become a table's. */
void html_put_section(const struct html *html,
                      void (*layout)(struct page *page, const struct report *report));

/* The lines of a page, exactly as they stand. */
void html_put_preformatted(const struct html *html, const struct page *page);

/* A scale for plots, from `low` at position 0 to `high` at position 1. */
struct scale {
    double low;
    double high;
    bool logarithmic;
    struct LIST_OF(double) ticks;
};

/* Both widen the range to round numbers. */
struct scale scale_logarithmic(struct arena *arena, double least, double most);
struct scale scale_from_zero(struct arena *arena, double most);
double scale_position(const struct scale *scale, double value);

/* "us" or "Gb/s", as markup. */
const char *html_unit(const struct cell *cell);

void html_put_inventory(const struct html *html);
void html_put_timeline(const struct html *html);
void html_put_meshes(const struct html *html);
void html_put_fabric(const struct html *html);
void html_put_tests(const struct html *html);
void html_put_heat_map(const struct html *html, const struct matrix *matrix);

/* The figures of every pair, or of the pairs of note; for latency, with their histograms. */
void html_put_pairs(const struct html *html, const struct matrix *matrix,
                    const struct overview *overview);

void html_put_sweep_plot(const struct html *html, const struct cell_run_list *sizes);

#endif
