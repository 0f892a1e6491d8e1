/* A soak's timeline as a picture. Each mark tells its time and extent when it is pointed at. */
#include "ui/layout/timeline.h"
#include "ui/html/html.h"
#include "ui/layout/layout.h"

#include <string.h>
#include <sys/param.h>

#define LABEL_WIDTH 220
#define PLOT_WIDTH 740
#define MARGIN 40
#define LANE_HEIGHT 26
#define AXIS_HEIGHT 20
#define LEAST_MARK_WIDTH 2
#define TICKS 5
#define LONGEST_LABEL_BYTES 34

static const char *title_of(const struct html *html, const struct mark *mark)
{
    struct arena *arena = &html->page->arena;
    const struct episode *episode = mark->episode;

    if (!episode)
        return page_format(html->page, "%s %s",
                           soak_time_text(arena, html->report->soak, mark->event->last_ms),
                           soak_event_text(arena, mark->event));
    return page_format(
        html->page, "%s %s, %s: %s", soak_time_text(arena, html->report->soak, episode->started_ms),
        episode_kind_names[episode->kind], episode->place, episode_extent(arena, episode));
}

/* Events lie in a strip of their own, under the episodes that they may explain. */
static void put_lane(const struct html *html, const struct lane *lane, size_t top)
{
    const char *label = strlen(lane->label) <= LONGEST_LABEL_BYTES
                            ? lane->label
                            : page_format(html->page, "%.*s...", LONGEST_LABEL_BYTES, lane->label);

    html_put(html,
             "<text x=\"0\" y=\"%zu\">%s<title>%s</title></text>\n"
             "<rect class=\"good\" x=\"%d\" y=\"%zu\" width=\"%d\" height=\"14\" "
             "fill=\"currentColor\" opacity=\".2\"/>\n",
             top + 7, html_text(html, label), html_text(html, lane->label), LABEL_WIDTH, top,
             PLOT_WIDTH);
    FOR_EACH (mark, &lane->marks)
        html_put(html,
                 "<rect class=\"%s\" x=\"%.1f\" y=\"%zu\" width=\"%.1f\" height=\"%d\" "
                 "fill=\"currentColor\"%s><title>%s</title></rect>\n",
                 html_style_classes[mark_looks[mark->kind].style],
                 LABEL_WIDTH + mark->from * PLOT_WIDTH, mark->episode ? top : top + 16,
                 MAX((mark->to - mark->from) * PLOT_WIDTH, LEAST_MARK_WIDTH),
                 mark->episode ? 14 : 4, mark->kind == MARK_LOSS ? " opacity=\".55\"" : "",
                 html_text(html, title_of(html, mark)));
}

void html_put_timeline(const struct html *html)
{
    const struct soak *soak = html->report->soak;

    if (!soak || soak->ended_ms == soak->started_ms)
        return;
    const struct timeline timeline = timeline_of(html->page, soak);

    html_put(html,
             "<section id=\"timeline\"><h2>Timeline (UTC)</h2>\n<p>%s. Red is an outage, pale red "
             "loss, and amber slow; the thin marks are events on the hosts.</p>\n"
             "<svg role=\"img\" aria-label=\"timeline\" viewBox=\"0 0 %d %zu\" "
             "style=\"max-width:%dpx\">\n",
             html_text(html, soak_counts(&html->page->arena, soak)),
             LABEL_WIDTH + PLOT_WIDTH + MARGIN, AXIS_HEIGHT + timeline.lanes.count * LANE_HEIGHT,
             LABEL_WIDTH + PLOT_WIDTH + MARGIN);
    for (uint64_t tick = 0; tick <= TICKS; tick++)
        html_put(html, "<text x=\"%d\" y=\"8\" text-anchor=\"middle\">%s</text>\n",
                 LABEL_WIDTH + PLOT_WIDTH * (int)tick / TICKS,
                 soak_time_text(&html->page->arena, soak,
                                soak->started_ms + timeline.length_ms * tick / TICKS));
    for (size_t i = 0; i < timeline.lanes.count; i++)
        put_lane(html, &timeline.lanes.items[i], AXIS_HEIGHT + i * LANE_HEIGHT);
    html_put(html, "</svg></section>\n");
    html_put_section(html, layout_episodes);
    html_put_section(html, layout_soak_events);
}
