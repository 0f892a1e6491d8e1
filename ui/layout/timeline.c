#include "ui/layout/timeline.h"

#include "core/base/units.h"
#include "core/model/search.h"
#include "ui/layout/layout.h"
#include "ui/table.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define MOST_LANES 12
#define MOST_LABEL_COLUMNS 32
#define LEAST_COLUMNS 24
#define MOST_COLUMNS 120
#define USUAL_COLUMNS 60
#define MOST_EPISODES 30
#define MOST_EVENTS 30

const struct mark_look mark_looks[MARK_KIND_COUNT] = {
    [MARK_EVENT] = {"i", "event", STYLE_FAINT},  [MARK_LATENCY] = {"~", "slow", STYLE_NOTICE},
    [MARK_FAULT] = {"!", "fault", STYLE_NOTICE}, [MARK_LOSS] = {"x", "loss", STYLE_BAD},
    [MARK_OUTAGE] = {"#", "outage", STYLE_BAD},
};

static struct lane *lane_for(struct page *page, struct timeline *timeline, const char *label)
{
    struct lane *lane = LIST_FIND(&timeline->lanes, label, label);

    if (lane || timeline->lanes.count > MOST_LANES)
        return lane ?: timeline->lanes.items;
    lane = LIST_ADD(&page->arena, &timeline->lanes);
    lane->label = label;
    return lane;
}

static void add_mark(struct page *page, struct timeline *timeline, const struct soak *soak,
                     const char *label, struct mark mark)
{
    struct lane *lane = lane_for(page, timeline, label);
    const double length_ms = (double)timeline->length_ms;

    mark.from = MAX(MIN((mark.from - (double)soak->started_ms) / length_ms, 1), 0);
    mark.to = MAX(MIN((mark.to - (double)soak->started_ms) / length_ms, 1), mark.from);
    *LIST_ADD(&page->arena, &lane->marks) = mark;
}

/* In the lane of its NIC or its host, where there is one; only a fault opens a lane. */
static const char *lane_of_event(struct page *page, const struct timeline *timeline,
                                 const struct soak_event *event)
{
    const char *nic = page_format(page, "%s %s", event->host, event->subject ?: "");
    const struct lane *lane = FIRST_OF(each, &timeline->lanes, text_starts_with(each->label, nic))
                                  ?: LIST_FIND(&timeline->lanes, label, event->host);

    return lane ? lane->label : event->result == RESULT_FAIL ? event->host : "";
}

struct timeline timeline_of(struct page *page, const struct soak *soak)
{
    static const enum mark_kind kinds[EPISODE_KIND_COUNT] = {[EPISODE_OUTAGE] = MARK_OUTAGE,
                                                             [EPISODE_LOSS] = MARK_LOSS,
                                                             [EPISODE_LATENCY] = MARK_LATENCY};
    const uint64_t so_far_ms = soak->ended_ms - soak->started_ms;
    struct timeline timeline = {.length_ms = MAX(page->live ? soak->asked_ms : so_far_ms, 1)};

    timeline.reached = (double)so_far_ms / (double)timeline.length_ms;
    lane_for(page, &timeline, "");
    for (int failed = 1; failed >= 0; failed--) {
        FOR_EACH (episode, &soak->episodes) {
            const double from_ms = (double)episode->started_ms;

            if ((episode->result == RESULT_FAIL) == failed)
                add_mark(page, &timeline, soak, episode->place,
                         (struct mark){kinds[episode->kind], from_ms,
                                       from_ms + episode->seconds * 1e3, episode, NULL});
        }
    }
    FOR_EACH (event, &soak->events)
        add_mark(page, &timeline, soak, lane_of_event(page, &timeline, event),
                 (struct mark){event->result == RESULT_FAIL ? MARK_FAULT : MARK_EVENT,
                               (double)event->first_ms, (double)event->last_ms, NULL, event});

    struct lane rest = timeline.lanes.items[0];
    rest.label = timeline.lanes.count > 1 ? "elsewhere" : "all NICs";
    memmove(timeline.lanes.items, timeline.lanes.items + 1,
            (timeline.lanes.count - 1) * sizeof(rest));
    timeline.lanes.items[timeline.lanes.count - 1] = rest;
    return timeline;
}

static void put_lane(struct page *page, const struct timeline *timeline, const struct lane *lane,
                     size_t start, size_t columns)
{
    int worst[MOST_COLUMNS];

    for (size_t i = 0; i < columns; i++)
        worst[i] = -1;
    FOR_EACH (mark, &lane->marks) {
        const size_t last = MIN((size_t)(mark->to * (double)columns), columns - 1);

        for (size_t i = MIN((size_t)(mark->from * (double)columns), last); i <= last && i < columns;
             i++)
            worst[i] = MAX(worst[i], (int)mark->kind);
    }
    page_line(page, 0);
    page_put(page, STYLE_PLAIN, lane->label);
    page_move(page, start);
    for (size_t i = 0; i < columns && (double)i <= timeline->reached * (double)columns; i++)
        page_put(page, worst[i] < 0 ? STYLE_GOOD : mark_looks[worst[i]].style,
                 worst[i] < 0 ? "." : mark_looks[worst[i]].glyph);
}

void layout_timeline(struct page *page, const struct report *report)
{
    const struct soak *soak = report->soak;
    size_t start = 0;

    if (!soak || soak->ended_ms == soak->started_ms)
        return;
    const struct timeline timeline = timeline_of(page, soak);

    FOR_EACH (lane, &timeline.lanes)
        start = MAX(start, MIN(page_measure(page, lane->label), MOST_LABEL_COLUMNS) + 2);
    const size_t room =
        page->width == PAGE_UNLIMITED ? USUAL_COLUMNS : page->width - MIN(start, page->width);
    const size_t columns = MAX(MIN(room, MOST_COLUMNS), LEAST_COLUMNS);
    const char *end = soak_time_text(&page->arena, soak, soak->started_ms + timeline.length_ms);

    page_heading(page, page_format(page, "Timeline (UTC): %s", soak_counts(&page->arena, soak)));
    page_line(page, start);
    page_put(page, STYLE_FAINT, soak_time_text(&page->arena, soak, soak->started_ms));
    page_move(page, start + columns - strlen(end));
    page_put(page, STYLE_FAINT, end);
    FOR_EACH (lane, &timeline.lanes)
        put_lane(page, &timeline, lane, start, columns);
    page_line(page, start);
    for (int kind = MARK_KIND_COUNT; kind-- > 0; page->cursor += 2) {
        page_put(page, mark_looks[kind].style, mark_looks[kind].glyph);
        page->cursor++;
        page_put(page, STYLE_FAINT, mark_looks[kind].meaning);
    }
}

static const char *heading_of(struct page *page, const char *what, size_t shown, size_t count)
{
    return shown < count ? page_format(page, "%s (%zu of %zu; --json has all)", what, shown, count)
                         : what;
}

/* The latest ones, and failures before the rest. */
static bool is_shown(bool failed, size_t *failures_left, size_t *others_left, size_t most)
{
    return failed ? (*failures_left)-- <= most : (*others_left)-- <= most / 3;
}

void layout_episodes(struct page *page, const struct report *report)
{
    const struct soak *soak = report->soak;
    struct table table = {.column_count = 5};
    size_t left[2] = {0};

    if (!soak || soak->episodes.count == 0)
        return;
    FOR_EACH (episode, &soak->episodes)
        left[episode->result == RESULT_FAIL]++;
    FOR_EACH (episode, &soak->episodes) {
        if (!is_shown(episode->result == RESULT_FAIL, &left[true], &left[false], MOST_EPISODES))
            continue;
        struct entry *row = table_add_row(page, &table);

        row[0] =
            (struct entry){result_names[episode->result], .style = result_styles[episode->result]};
        row[1].text = soak_time_text(&page->arena, soak, episode->started_ms);
        row[2].text = episode_kind_names[episode->kind];
        row[3].text = episode->place;
        row[4].text = page_format(page, "%s%s%s", episode_extent(&page->arena, episode),
                                  episode->coincided.count ? "; meanwhile " : "",
                                  episode->coincided.count ? episode->coincided.items[0] : "");
    }
    page_heading(page, heading_of(page, "Episodes", table.entries.count / table.column_count,
                                  soak->episodes.count));
    table_put_text(page, &table);
}

void layout_soak_events(struct page *page, const struct report *report)
{
    const struct soak *soak = report->soak;
    struct table table = {.column_count = 3};
    size_t left[2] = {0};

    if (!soak || soak->events.count == 0)
        return;
    FOR_EACH (event, &soak->events)
        left[event->result == RESULT_FAIL]++;
    FOR_EACH (event, &soak->events) {
        if (!is_shown(event->result == RESULT_FAIL, &left[true], &left[false], MOST_EVENTS))
            continue;
        struct entry *row = table_add_row(page, &table);

        row[0] = (struct entry){result_names[event->result], .style = result_styles[event->result]};
        row[1].text =
            page_format(page, "%s to %s", soak_time_text(&page->arena, soak, event->first_ms),
                        soak_time_text(&page->arena, soak, event->last_ms));
        row[2].text = soak_event_text(&page->arena, event);
    }
    page_heading(page, heading_of(page, "Events on the hosts",
                                  table.entries.count / table.column_count, soak->events.count));
    table_put_text(page, &table);
}
