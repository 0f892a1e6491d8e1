/* What the console's parts share. */
#ifndef UI_CONSOLE_STATE_H
#define UI_CONSOLE_STATE_H

#include "ui/console/console.h"
#include "ui/groups.h"
#include "ui/layout/grid.h"
#include "ui/layout/mesh.h"
#include "ui/viewport.h"
#include "ui/wording.h"

#include <limits.h>

#define MESSAGE_BYTES 512
#define QUERY_BYTES 128
#define LISTING_MARGIN 2 /* for the cursor's mark */
#define COLUMN_SHARE 5   /* no name takes more than one column in so many */

enum tab_id {
    TAB_FINDINGS,
    TAB_CHECKS,
    TAB_MATRIX,
    TAB_PORTS,
    TAB_FABRIC, /* only where the run has one */
    TAB_COUNT
};

/* What covers the tab. */
enum overlay {
    OVERLAY_NONE,
    OVERLAY_DETAIL,
    OVERLAY_HELP,
    OVERLAY_LADDER_RUN
};

enum prompt {
    PROMPT_NONE,
    PROMPT_SEARCH,
    PROMPT_SAVE
};

/* Rows with a cursor. Only those in sight are laid out, so their number does not matter. */
struct listing {
    struct page scratch; /* holds the items */
    struct member_list items;
    size_t at;
    size_t top;
    size_t rows; /* in sight when it was last drawn */
    char query[QUERY_BYTES];
    bool failures_only;
    bool fresh; /* it has been filled since the content or the filters changed */
};

struct matrix_view {
    struct page heat_page;   /* only lends its arena */
    struct page tables_page; /* likewise */
    struct cell_run_list tables;
    size_t table;
    struct mesh_selection meshes; /* the first tables stand for these, and have no cells */
    struct mesh_view mesh_view;   /* of such a table; else its `mesh` is NULL */
    struct member_indexes opened; /* the members of the block that is open, or none */
    struct arena opened_arena;
    struct matrix_list parts; /* of that table: one for each rail */
    size_t part;
    enum statistic statistic; /* as asked for; the map has the nearest that was measured */
    bool by_change;
    struct heat_map map;
    struct grid grid;
    size_t pair_columns; /* in the list of failures */
};

/* In their order on the screen. */
enum port_column {
    PORT_COLUMN_HOST,
    PORT_COLUMN_PORT,
    PORT_COLUMN_NETDEV,
    PORT_COLUMN_STATE,
    PORT_COLUMN_LINK,
    PORT_COLUMN_SENT,
    PORT_COLUMN_RECEIVED,
    PORT_COLUMN_FLAPS,
    PORT_COLUMN_ERRORS,
    PORT_COLUMN_THROUGHPUT,
    PORT_COLUMN_COUNT
};

struct ports_view {
    enum port_column sorted_by;
    bool inverted;
    bool chosen; /* by a key; until then no heading is marked */
    /* The row that was opened. It may move as the figures change, and its page must not. */
    const struct board_host *open_host;
    size_t open_index;
};

struct console {
    const struct console_content *content;
    struct screen *screen;
    bool unicode;
    bool lent;
    bool drawn; /* the screen is up to date */
    uint64_t board_version;
    uint64_t drawn_ms;
    uint64_t activity_since_ms;

    enum tab_id tab;
    struct listing listings[TAB_COUNT];
    struct matrix_view matrix;
    struct ports_view ports;
    struct verdict verdict; /* kept, since it takes a pass over every cell */
    struct page verdict_page;

    enum overlay overlay;
    struct viewport overlay_viewport;
    enum prompt prompt;
    char typed[PATH_MAX];
    char message[MESSAGE_BYTES];
    enum style message_style;
    struct arena request_arena;
};

struct tab {
    const char *name;
    const char *keys; /* for the bottom line, the most useful first, with two spaces between */
    bool previews;    /* the selection is described below the tab, where there is room */

    /* Works out afresh what there is to show; the listing has been emptied. */
    void (*refresh)(struct console *console);
    /* Adds at most `rows` lines. */
    void (*draw)(struct console *console, struct page *page, size_t rows);
    /* All about the selected item. */
    void (*describe)(const struct console *console, struct page *page, const void *item);
    /* Fills in its hosts, and its cell. */
    void (*fill_request)(struct console *console, struct console_request *request,
                         const void *item);
    /* Optional. Without it, the listing's cursor selects. */
    const void *(*selection)(struct console *console);
    /* Optional. Takes Enter, unless the selection is to be described. */
    bool (*open)(struct console *console);
    /* Optional. Keys that it does not take move the listing. */
    bool (*take_key)(struct console *console, struct keypress press);
    /* Optional. Without it, a query only filters the listing. */
    void (*search)(struct console *console);
};

extern const struct tab findings_tab, checks_tab, matrix_tab, ports_tab, fabric_tab;
extern const struct tab *const tabs[TAB_COUNT];

static inline enum tab_id console_tab_count(const struct console *console)
{
    return console->content->report->fabric ? TAB_COUNT : TAB_FABRIC;
}

/* The present tab's, and up to date. */
struct listing *console_listing(struct console *console);
const void *console_selection(struct console *console); /* or NULL */

/* Keeps the cursor's place, and the filters. */
void listing_clear(struct listing *listing);
void listing_add(struct listing *listing, const void *item);
const void *listing_selected(const struct listing *listing); /* NULL when it is empty */
void listing_move(struct listing *listing, enum key key);

/* By the filters. Each word of the query must be in one of the texts, of which any may be NULL. */
bool listing_admits(const struct listing *listing, bool failed, const char *const *texts,
                    size_t count);

/* Why it is empty: the filters, where there are any, or else `otherwise`. */
void listing_put_empty(const struct listing *listing, struct page *page, const char *otherwise);

typedef void row_layout(struct page *page, const void *item, const void *context);

/* Starts a line for each row in sight, and has `put_row` fill it. */
void listing_draw(struct listing *listing, struct page *page, size_t rows, row_layout *put_row,
                  const void *context);

/* "3/120" at the end of the last line, where that has room. */
void listing_put_position(const struct listing *listing, struct page *page);

void layout_ladder_run(struct page *page, const struct ladder_run *ladder_run);

/* "p50 2.50 us, 2.00x the usual, outlier"; or why it has no figure. */
const char *cell_summary(struct page *page, const struct heat_map *map, const struct cell *cell);

/* All that is known of it: error, endpoints, percentiles and histogram. */
void layout_cell(struct page *page, const struct heat_map *map, const struct cell *cell,
                 bool unicode);

#endif
