#include "runner/modes/watcher.h"

#include "checks/watch/watch.h"
#include "core/base/clock.h"
#include "diagnose/waive.h"
#include "runner/hosts/fleet.h"
#include "runner/hosts/link.h"
#include "runner/hosts/setup.h"
#include "runner/hosts/sysroot/sysroot.h"

#include <sys/param.h>

#define DEFAULT_INTERVAL_MS 2000
#define READING_TIMEOUT_MS 30000
#define FIRST_RETRY_MS 1000
#define LONGEST_RETRY_MS 10000
/* A login that never worked may be a wrong key, and sites lock out those who keep trying one. */
#define LONGEST_FIRST_LOGIN_RETRY_MS 300000

/* One host. Each is asked by itself, so that one that hangs delays no other. */
struct watched_host {
    struct watcher *watcher;
    struct board_host *row;
    struct arena arena;        /* holds only the last reading */
    const struct facts *facts; /* or NULL */
    bool pending;
    uint64_t retry_wait_ms;
    uint64_t retry_at_ms;
    struct host *host; /* these two belong to the task that is under way */
    struct link *link;
};

struct watcher *watcher_new(struct arena *arena, const struct options *options)
{
    const size_t count = MAX(options->targets.count ?: options->sysroots.count, 1);
    struct watcher *watcher = ARENA_NEW(arena, struct watcher);
    struct board *board = &watcher->board;

    watcher->options = options;
    board->interval_ms = options->watch_ms ?: DEFAULT_INTERVAL_MS;
    for (size_t i = 0; i < count; i++)
        LIST_ADD(&board->arena, &board->hosts)->name = options->targets.count
                                                           ? options->targets.items[i].label
                                                       : count > 1 ? options->sysroots.items[i].path
                                                                   : "localhost";
    watcher->hostnames = ARENA_ARRAY(&board->arena, const char *, count);
    watcher->hosts = ARENA_ARRAY(&board->arena, struct watched_host, count);
    for (size_t i = 0; i < count; i++)
        watcher->hosts[i] =
            (struct watched_host){.watcher = watcher, .row = &board->hosts.items[i]};
    if (!options->mode->has_report && options->spec.duration_ms)
        watcher->end_ms = clock_now_ms() + options->spec.duration_ms;
    return watcher;
}

void watcher_free(struct watcher *watcher)
{
    for (size_t i = 0; watcher->hosts && i < watcher->board.hosts.count; i++)
        arena_free(&watcher->hosts[i].arena);
    board_free(&watcher->board);
}

void watcher_show_saved(struct watcher *watcher, const struct report *report)
{
    struct board *board = &watcher->board;

    watcher->hosts = NULL;
    board->interval_ms = 0;
    board->hosts.count = 0;
    FOR_EACH (host, &report->hosts) {
        struct board_host *row = LIST_ADD(&board->arena, &board->hosts);

        row->name = host->name;
        if (host->facts)
            board_note_ports(board, row,
                             &(struct reading_pair){&report->criteria, NULL, host->facts});
        else
            (void)snprintf(row->problem, sizeof(row->problem), "%s",
                           host->failure.summary ?: "it was not read");
    }
}

static void report_change(struct watched_host *watched, struct change change)
{
    struct watcher *watcher = watched->watcher;

    change.unix_ms = clock_unix_ms();
    change.host = watched->row->name;
    watcher->failed |= change.result == RESULT_FAIL;
    board_note_change(&watcher->board, watched->row, &change);
    if (watcher->on_change && !watcher->on_change(watcher, &change))
        watcher->over = true;
}

static void note_loss(struct watched_host *watched, const char *reason)
{
    const bool news = !*watched->row->problem;
    struct arena arena = {0};

    (void)snprintf(watched->row->problem, sizeof(watched->row->problem), "%s",
                   *reason ? reason : "no reason was given");
    watched->retry_wait_ms = MIN(MAX(2 * watched->retry_wait_ms, FIRST_RETRY_MS),
                                 watched->facts ? LONGEST_RETRY_MS : LONGEST_FIRST_LOGIN_RETRY_MS);
    watched->retry_at_ms = clock_now_ms() + watched->retry_wait_ms;
    if (news)
        report_change(
            watched,
            (struct change){
                .kind = CHANGE_HOST_LOST,
                .result = watched->watcher->options->allow_unreachable ? RESULT_INFO : RESULT_FAIL,
                .summary = arena_printf(&arena, "cannot be read: %s", watched->row->problem)});
    arena_free(&arena);
}

/* A copy that is read later may turn out to have the name of another. */
static void adopt_own_name(struct watched_host *watched, const char *hostname)
{
    struct watcher *watcher = watched->watcher;
    struct board *board = &watcher->board;

    watched->row->name = watcher->hostnames[watched - watcher->hosts] =
        arena_strdup(&board->arena, hostname);
    if (board->hosts.count == 1)
        return;
    const char **names =
        sysroot_host_names(&board->arena, &watcher->options->sysroots, watcher->hostnames);
    for (size_t i = 0; i < board->hosts.count; i++)
        board->hosts.items[i].name = names[i];
}

static void note_reading(struct watched_host *watched, struct facts *facts)
{
    struct watcher *watcher = watched->watcher;
    const struct reading_pair readings = {&watcher->options->criteria, watched->facts, facts};
    const struct fact_text *hostname = &facts->identity.hostname;
    struct arena scratch = {0};

    if (!watcher->options->targets.count && !watched->facts && KNOWN(*hostname) && *hostname->value)
        adopt_own_name(watched, hostname->value);
    /* A tree that is being watched is no copy from the past. */
    if (facts->identity.from_sysroot)
        facts->identity.collected_unix_ms = clock_unix_ms();
    if (*watched->row->problem)
        report_change(watched, (struct change){.kind = CHANGE_HOST_BACK,
                                               .result = RESULT_PASS,
                                               .summary = "the host is back"});
    watched->row->problem[0] = '\0';
    watched->retry_wait_ms = watched->retry_at_ms = 0;
    board_note_ports(&watcher->board, watched->row, &readings);
    const struct change_list changes = changes_between(&scratch, &readings);
    FOR_EACH (change, &changes) {
        waive_change(readings.criteria, watched->row->name, change);
        report_change(watched, *change);
    }
    arena_free(&scratch);
}

static void take_reply(void *owner, enum operation op, const struct reply *reply)
{
    struct watched_host *watched = owner;
    struct arena arena = {0};
    struct facts *facts = ARENA_NEW(&arena, struct facts);
    struct error error;

    (void)op;
    watched->pending = false;
    if (reply->error) {
        note_loss(watched, reply->error->message);
    } else if (codec_decode(&facts_codec, reply->body, facts, &arena, &error) < 0) {
        link_distrust(watched->link, error.text);
        note_loss(watched, watched->host->failure.summary ?: error.text);
    } else {
        const struct arena earlier = watched->arena;

        note_reading(watched, facts);
        watched->facts = facts;
        watched->arena = arena;
        arena = earlier;
    }
    arena_free(&arena);
}

static void request_reading(struct run *run, size_t index, struct watched_host *watched)
{
    const struct collect_request request = {
        .scope = COLLECT_COUNTERS,
        .sysroot = fleet_sysroot(run->fleet, index),
        .log_from_sequence = watched->facts ? watched->facts->log.value.next_sequence : 0,
    };
    json_t *body = codec_encode(&collect_request_codec, &request);

    watched->host = &run->report->hosts.items[index];
    watched->link = fleet_link(run->fleet, index);
    if (link_is_closed(watched->link) && *watched->row->problem) {
        link_reopen(watched->link);
        agent_environment_set(run, index);
    }
    watched->pending = true;
    link_request(watched->link,
                 (struct request){0, OP_COLLECT, WATCH_WORKER, READING_TIMEOUT_MS, body},
                 take_reply, watched);
    json_decref(body);
}

void watcher_ask(struct run *run, struct watcher *watcher)
{
    const uint64_t now_ms = clock_now_ms();

    for (size_t i = 0; i < watcher->board.hosts.count; i++) {
        if (!watcher->hosts[i].pending && now_ms >= watcher->hosts[i].retry_at_ms)
            request_reading(run, i, &watcher->hosts[i]);
    }
}

void watcher_leave(struct watcher *watcher)
{
    for (size_t i = 0; i < watcher->board.hosts.count; i++) {
        if (watcher->hosts[i].pending)
            link_disown(watcher->hosts[i].link, &watcher->hosts[i]);
    }
}

void watcher_work(struct run *run, void *owner)
{
    struct watcher *watcher = owner;
    const size_t count = watcher->board.hosts.count;
    uint64_t due_ms = 0;

    for (size_t i = 0; i < count; i++)
        watcher->hosts[i].pending = false;
    while (!run->report->interrupted && !watcher->over) {
        const uint64_t now_ms = clock_now_ms();

        if (now_ms >= due_ms) {
            due_ms = now_ms + watcher->board.interval_ms;
            watcher_ask(run, watcher);
            watcher->over = watcher->on_change && !watcher->on_change(watcher, NULL);
        }
        loop_turn(run->loop, MIN(due_ms, watcher->end_ms ?: due_ms));
        watcher->over |= watcher->end_ms && clock_now_ms() >= watcher->end_ms;
    }
}
