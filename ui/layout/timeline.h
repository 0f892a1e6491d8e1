/* A soak's timeline, as the console, the text and the HTML page all draw it. */
#ifndef UI_LAYOUT_TIMELINE_H
#define UI_LAYOUT_TIMELINE_H

#include "core/report/soak.h"
#include "ui/page.h"

/* From the least to the worst; where two meet in a column, the worse one shows. */
enum mark_kind {
    MARK_EVENT,
    MARK_LATENCY,
    MARK_FAULT,
    MARK_LOSS,
    MARK_OUTAGE,
    MARK_KIND_COUNT
};

struct mark_look {
    const char *glyph;
    const char *meaning;
    enum style style;
};

extern const struct mark_look mark_looks[MARK_KIND_COUNT];

struct mark {
    enum mark_kind kind;
    double from; /* 0 is the start, and 1 the end */
    double to;
    const struct episode *episode; /* or else */
    const struct soak_event *event;
};

struct lane {
    const char *label;
    struct LIST_OF(struct mark) marks;
};

struct timeline {
    uint64_t length_ms;
    double reached; /* below 1 while it runs */
    struct LIST_OF(
        struct lane) lanes; /* one for each of the worst places, and one for all others */
};

struct timeline timeline_of(struct page *page, const struct soak *soak);

#endif
