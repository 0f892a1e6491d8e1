/* The report as it fills in. It may share a CPU with a measurement, so it works only on change. */
#include "core/base/clock.h"
#include "core/report/soak.h"
#include "ui/layout/layout.h"
#include "ui/terminal.h"
#include "ui/ui.h"
#include "ui/viewport.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

/* A run that is over sooner than this never flashes a screen at the user. */
#define START_DELAY_MS 250
#define MIN_LAYOUT_INTERVAL_MS 200
/* Laying out a huge report may take at most this fraction of the time. */
#define LAYOUT_TIME_DIVISOR 20
#define HEADER_ROWS 2
#define FOOTER_ROWS 1
#define MAX_KEYS_AT_ONCE 64

struct live_view {
    struct screen *screen; /* NULL until START_DELAY_MS is over */
    bool unusable;
    bool has_keys;
    bool following; /* the viewport keeps the next pending result in sight, until a key moves it */
    bool at_end;    /* after End, it keeps the last line in sight as the page grows */
    bool stale;     /* the page was laid out for another size */
    uint64_t opened_ms;
    uint64_t next_layout_ms;
    uint64_t estimate_ms;     /* the runner's last word on the time left, */
    uint64_t estimated_at_ms; /* and when it came */
    uint64_t report_digest;
    uint64_t frame_digest;
    struct page page;
    struct viewport viewport;
};

struct live_view *live_view_open(void)
{
    if (!terminal_inspect(STDOUT_FILENO).escapes || !terminal_is_ours(STDOUT_FILENO))
        return NULL;
    struct live_view *view = calloc(1, sizeof(*view));
    if (!view)
        return NULL;
    view->has_keys = terminal_is_ours(STDIN_FILENO);
    view->following = true;
    view->stale = true;
    view->opened_ms = clock_now_ms();
    return view;
}

int live_view_descriptor(const struct live_view *view)
{
    return view && view->screen && view->has_keys ? STDIN_FILENO : -1;
}

void live_view_resized(struct live_view *view)
{
    if (!view || !view->screen)
        return;
    screen_reset();
    view->stale = true;
}

void live_view_close(struct live_view *view)
{
    if (!view)
        return;
    if (view->screen)
        screen_close(view->screen);
    arena_free(&view->page.arena);
    free(view);
}

/* One step of FNV-1a, on a word. */
static uint64_t mix(uint64_t digest, uint64_t value)
{
    return (digest ^ value) * UINT64_C(0x100000001b3);
}

static uint64_t digest_report(const struct report *report)
{
    uint64_t digest = mix(1, report->checks.count);

    digest = mix(mix(digest, report->findings.count), report->notes.count);
    digest = mix(digest, report->soak ? report->soak->version : 0);
    FOR_EACH (rung, &report->rungs)
        digest = mix(mix(digest, rung->result), (uintptr_t)rung->summary);
    FOR_EACH (cell, &report->cells)
        digest = mix(mix(mix(digest, cell->result), cell->outlier), cell->measurement.elapsed_ns);
    return digest;
}

static uint64_t digest_frame(const struct live_view *view, const struct progress *progress,
                             uint64_t elapsed_ms)
{
    const uint64_t parts[] = {
        view->viewport.top,
        view->viewport.left,
        progress->done,
        progress->total,
        (uintptr_t)progress->activity,
        progress->left_ms > 0 ? howmany(progress->left_ms, MS_PER_S) : elapsed_ms / MS_PER_S,
    };
    uint64_t digest = 1;

    FOR_EACH_IN_ARRAY (part, parts)
        digest = mix(digest, *part);
    return digest;
}

static void follow_pending(struct live_view *view)
{
    struct viewport *viewport = &view->viewport;

    FOR_EACH (line, &view->page.lines) {
        const size_t row = (size_t)(line - view->page.lines.items);

        FOR_EACH (span, &line->spans) {
            if (span->style != STYLE_PENDING)
                continue;
            if (row < viewport->top || row >= viewport->top + viewport->rows * 3 / 4)
                viewport->top = minus(row, viewport->rows / 3);
            return;
        }
    }
}

static void lay_out(struct live_view *view, const struct report *report)
{
    struct viewport *viewport = &view->viewport;

    arena_free(&view->page.arena);
    view->page = (struct page){.width = screen_columns(), .live = true};
    layout_report(&view->page, report);
    /* The runner may free the report's strings before the page is next laid out. */
    viewport->page_columns = 0;
    FOR_EACH (line, &view->page.lines) {
        viewport->page_columns = MAX(viewport->page_columns, line->columns);
        FOR_EACH (span, &line->spans)
            span->text = arena_strdup(&view->page.arena, span->text);
    }
    viewport->page_rows = view->page.lines.count;
    viewport->rows = minus(screen_rows(), HEADER_ROWS + FOOTER_ROWS);
    viewport->columns = screen_columns();
    if (view->following)
        follow_pending(view);
    if (view->at_end)
        viewport->top = viewport->page_rows;
    viewport_keep_on_page(viewport);
}

/* Whether the page changed. */
static bool refresh_page(struct live_view *view, const struct report *report, uint64_t now_ms)
{
    if (!view->stale && now_ms < view->next_layout_ms)
        return false;
    const uint64_t start_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    const uint64_t digest = digest_report(report);
    const bool changed = view->stale || digest != view->report_digest;

    if (changed)
        lay_out(view, report);
    const uint64_t cost_ms = (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns) / NS_PER_MS;
    view->next_layout_ms = now_ms + MAX(MIN_LAYOUT_INTERVAL_MS, cost_ms * LAYOUT_TIME_DIVISOR);
    view->report_digest = digest;
    view->stale = false;
    return changed;
}

/* False after q. */
static bool read_keys(struct live_view *view)
{
    for (int count = 0; view->has_keys && count < MAX_KEYS_AT_ONCE; count++) {
        const enum key key = screen_read_key().key;

        view->has_keys = key != PRESSED_HANG_UP;
        if (key == PRESSED_NOTHING)
            break;
        if (key == PRESSED_QUIT)
            return false;
        if (key == PRESSED_REDRAW)
            live_view_resized(view);
        if (viewport_scroll(&view->viewport, key)) {
            view->following = false;
            view->at_end = key == PRESSED_END;
        }
    }
    return true;
}

static void put_keys(struct page *page, const struct viewport *viewport, bool has_keys)
{
    static const char scroll_keys[] = "  arrows PgUp PgDn Home End scroll";
    const char *position = viewport_position(page, viewport);
    const size_t position_columns = strlen(position) + 2;

    page_line(page, 1);
    page_put(page, STYLE_PLAIN, has_keys ? "q stop" : "Ctrl-C stop");
    if (has_keys && *position &&
        page->cursor + strlen(scroll_keys) + position_columns <= page->width)
        page_put(page, STYLE_PLAIN, scroll_keys);
    if (page->cursor + position_columns <= page->width) {
        page_move(page, page->width - position_columns + 1);
        page_put(page, STYLE_PLAIN, position);
    }
}

static void draw_frame(const struct live_view *view, const struct progress *progress,
                       uint64_t elapsed_ms)
{
    const struct viewport *viewport = &view->viewport;
    const size_t last_row = minus(screen_rows(), 1);
    struct page status = {.width = screen_columns()};

    layout_progress(&status, progress, elapsed_ms);
    put_keys(&status, viewport, view->has_keys);
    screen_erase();
    screen_draw(0, &status.lines.items[0], 0);
    for (size_t row = 0; row < viewport->rows && viewport->top + row < viewport->page_rows; row++)
        screen_draw(HEADER_ROWS + row, &view->page.lines.items[viewport->top + row],
                    viewport->left);
    if (last_row > 0) {
        screen_draw(last_row, &status.lines.items[1], 0);
        screen_highlight(last_row);
    }
    screen_show();
    arena_free(&status.arena);
}

/* The runner estimates only when a cell ends; in between, the time left runs down by itself. */
static struct progress count_down(struct live_view *view, struct progress progress, uint64_t now_ms)
{
    if (progress.left_ms != view->estimate_ms) {
        view->estimate_ms = progress.left_ms;
        view->estimated_at_ms = now_ms;
    }
    if (progress.left_ms > 0)
        progress.left_ms -= MIN(now_ms - view->estimated_at_ms, progress.left_ms - 1);
    return progress;
}

bool live_view_update(struct live_view *view, const struct report *report)
{
    const uint64_t now_ms = clock_now_ms();
    const uint64_t elapsed_ms = now_ms - view->opened_ms;

    if (!view->screen && !view->unusable && elapsed_ms >= START_DELAY_MS) {
        view->screen = screen_open();
        view->unusable = !view->screen;
    }
    if (!view->screen)
        return true;
    const bool go_on = read_keys(view);
    const bool page_changed = refresh_page(view, report, now_ms);
    const struct progress progress = count_down(view, report->progress, now_ms);
    const uint64_t digest = digest_frame(view, &progress, elapsed_ms);

    if (page_changed || digest != view->frame_digest)
        draw_frame(view, &progress, elapsed_ms);
    view->frame_digest = digest;
    return go_on;
}
