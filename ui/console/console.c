/* The console's life, and what each key does. */
#include "core/base/clock.h"
#include "core/model/search.h"
#include "ui/console/state.h"
#include "ui/terminal.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_KEYS_AT_ONCE 256
#define PROGRESS_REDRAW_MS 200

/* What is wrong comes first; where nothing is, what was asked for. */
static enum tab_id first_tab(const struct report *report)
{
    if (!report)
        return TAB_PORTS;
    if (report_unit(report) == UNIT_STEPS || report_unit(report) == UNIT_RANKS || report->soak ||
        (report->findings.count > 0 && report->findings.items->result == RESULT_FAIL))
        return TAB_FINDINGS;
    if (report_unit(report) == UNIT_CABLES)
        return TAB_FABRIC;
    return report->cells.count > 0 || report->meshes.count > 0 ? TAB_MATRIX : TAB_CHECKS;
}

int console_open(const struct console_content *content, struct console **console,
                 struct error *error)
{
    const struct terminal terminal = terminal_inspect(STDOUT_FILENO);

    if (!terminal.present || !terminal_is_ours(STDOUT_FILENO) || !terminal_is_ours(STDIN_FILENO))
        return FAIL_WITH(error, ENOTTY, "it needs a terminal on stdin and stdout");
    struct screen *screen = terminal.escapes ? screen_open() : NULL;
    if (!screen)
        return FAIL_WITH(error, ENOTTY, "TERM=%s cannot draw one", getenv("TERM") ?: "");
    *console = malloc(sizeof(**console));
    if (!*console)
        out_of_memory();
    **console = (struct console){.content = content,
                                 .screen = screen,
                                 .unicode = terminal.unicode,
                                 .tab = first_tab(content->report),
                                 .matrix.statistic = HEAT_STATISTIC};
    (*console)->matrix.grid = (struct grid){.map = &(*console)->matrix.map,
                                            .unicode = terminal.unicode,
                                            .rows.scale = 1,
                                            .columns = {.at = 1, .scale = 1}};
    return 0;
}

void console_close(struct console *console)
{
    console_take_terminal(console);
    screen_close(console->screen);
    FOR_EACH_IN_ARRAY (listing, console->listings)
        listing_clear(listing);
    arena_free(&console->matrix.tables_page.arena);
    arena_free(&console->matrix.heat_page.arena);
    arena_free(&console->matrix.opened_arena);
    arena_free(&console->verdict_page.arena);
    arena_free(&console->request_arena);
    free(console);
}

void console_changed(struct console *console)
{
    FOR_EACH_IN_ARRAY (listing, console->listings)
        listing->fresh = false;
    arena_free(&console->verdict_page.arena);
    console->verdict.word = NULL;
    console->drawn = false;
}

void console_resized(struct console *console)
{
    screen_reset();
    console->drawn = false;
}

bool console_shows_ports(const struct console *console)
{
    return console->tab == TAB_PORTS;
}

static void show_overlay(struct console *console, enum overlay overlay)
{
    console->overlay = overlay;
    console->overlay_viewport = (struct viewport){.rows = console->overlay_viewport.rows};
    console->drawn = false;
}

void console_show_ladder_run(struct console *console)
{
    show_overlay(console, OVERLAY_LADDER_RUN);
}

void console_lend_terminal(struct console *console)
{
    console->activity_since_ms = clock_now_ms();
    if (console->lent)
        return;
    console_draw(console);
    screen_lend();
    console->lent = true;
}

void console_take_terminal(struct console *console)
{
    if (console->lent)
        screen_take_back();
    console->lent = console->drawn = false;
}

static void filters_changed(struct listing *listing)
{
    listing->fresh = false;
    listing->at = 0;
}

static void set_query(struct console *console, const char *query)
{
    (void)snprintf(console->listings[console->tab].query, QUERY_BYTES, "%.*s", QUERY_BYTES - 1,
                   query);
    if (tabs[console->tab]->search)
        tabs[console->tab]->search(console);
    else
        filters_changed(&console->listings[console->tab]);
}

static void edit(char *text, size_t room, struct keypress press)
{
    size_t length = strlen(text);

    if (press.letter && length + 1 < room)
        text[length++] = press.letter;
    if (press.key == PRESSED_BACKSPACE) {
        while (length > 0 && (text[--length] & 0xc0) == 0x80)
            continue;
    }
    text[press.key == PRESSED_CLEAR || press.key == PRESSED_ESCAPE ? 0 : length] = '\0';
}

static struct console_request take_prompt_key(struct console *console, struct keypress press)
{
    const enum prompt prompt = console->prompt;

    edit(console->typed, prompt == PROMPT_SEARCH ? QUERY_BYTES : sizeof(console->typed), press);
    if (press.key == PRESSED_ENTER || press.key == PRESSED_ESCAPE)
        console->prompt = PROMPT_NONE;
    if (prompt == PROMPT_SEARCH &&
        !text_equal(console->typed, console->listings[console->tab].query))
        set_query(console, console->typed);
    if (prompt != PROMPT_SAVE || press.key != PRESSED_ENTER || !*console->typed)
        return (struct console_request){0};
    arena_free(&console->request_arena);
    return (struct console_request){.action = CONSOLE_SAVE,
                                    .path = arena_strdup(&console->request_arena, console->typed)};
}

static void start_prompt(struct console *console, enum prompt prompt, const char *text)
{
    console->prompt = prompt;
    (void)snprintf(console->typed, sizeof(console->typed), "%s", text);
}

static struct console_request request_for_selection(struct console *console,
                                                    enum console_action action)
{
    const void *item = console_selection(console);
    struct console_request request = {.action = action};

    arena_free(&console->request_arena);
    if (item)
        tabs[console->tab]->fill_request(console, &request, item);
    if (request.hosts.count == 0) {
        console_say(console, STYLE_NOTICE, "Select a cell, a check or a finding on a host first.");
        request.action = CONSOLE_NOTHING;
    } else if (action == CONSOLE_MEASURE && !request.cell) {
        request.action = CONSOLE_CHECK;
    }
    return request;
}

/* The keys that need the run: to measure again, to troubleshoot and to save. */
static struct console_request take_run_key(struct console *console, char letter)
{
    const struct console_content *content = console->content;

    if (content->activity)
        console_say(console, STYLE_NOTICE, "%s is not over yet; Esc stops it.", content->activity);
    else if (letter == 'w')
        start_prompt(console, PROMPT_SAVE, content->save_path);
    else if (letter == 'R' && !ANY_OF(cell, &content->report->cells, cell->result == RESULT_FAIL))
        console_say(console, STYLE_NOTICE, "R measures the failed cells again, and there is none.");
    else if (letter == 'R')
        return (struct console_request){.action = CONSOLE_MEASURE_FAILED};
    else
        return request_for_selection(console,
                                     letter == 'r' ? CONSOLE_MEASURE : CONSOLE_TROUBLESHOOT);
    return (struct console_request){0};
}

static bool switch_tab(struct console *console, struct keypress press)
{
    const enum tab_id count = console_tab_count(console);

    if (press.key == PRESSED_TAB || press.key == PRESSED_BACK_TAB)
        console->tab = (console->tab + (press.key == PRESSED_TAB ? 1 : count - 1)) % count;
    else if (press.letter >= '1' && press.letter < '1' + (int)count)
        console->tab = (enum tab_id)(press.letter - '1');
    else
        return false;
    console->overlay = OVERLAY_NONE;
    return true;
}

static void take_tab_key(struct console *console, struct keypress press)
{
    const struct tab *tab = tabs[console->tab];
    struct listing *listing = &console->listings[console->tab];

    if (press.key == PRESSED_ENTER) {
        if (console_selection(console) && !(tab->open && tab->open(console)))
            show_overlay(console, OVERLAY_DETAIL);
    } else if (press.letter == '/') {
        start_prompt(console, PROMPT_SEARCH, "");
        set_query(console, "");
    } else if (press.key == PRESSED_ESCAPE && *listing->query) {
        set_query(console, "");
    } else if (press.letter == 'f' || (press.key == PRESSED_ESCAPE && listing->failures_only)) {
        listing->failures_only = !listing->failures_only;
        filters_changed(listing);
    } else if (!tab->take_key || !tab->take_key(console, press)) {
        listing_move(listing, press.key);
    }
}

static void take_view_key(struct console *console, struct keypress press)
{
    const enum key key = press.key;

    if (key == PRESSED_HELP)
        show_overlay(console, console->overlay == OVERLAY_HELP ? OVERLAY_NONE : OVERLAY_HELP);
    else if (console->overlay == OVERLAY_NONE)
        take_tab_key(console, press);
    else if (key == PRESSED_ESCAPE || key == PRESSED_ENTER || key == PRESSED_BACKSPACE)
        console->overlay = OVERLAY_NONE;
    else
        viewport_scroll(&console->overlay_viewport, key);
}

static struct console_request take_key(struct console *console, struct keypress press)
{
    const struct console_content *content = console->content;

    console->drawn = false;
    console->message[0] = '\0';
    console_listing(console);
    if (press.key == PRESSED_REDRAW)
        screen_reset();
    if (press.key == PRESSED_HANG_UP || (press.key == PRESSED_QUIT && !console->prompt))
        return (struct console_request){.action = CONSOLE_QUIT};
    if (console->prompt)
        return take_prompt_key(console, press);
    if (press.key == PRESSED_ESCAPE && content->activity)
        return (struct console_request){.action = CONSOLE_CANCEL};
    if (content->report && press.letter && strchr("rRtw", press.letter))
        return take_run_key(console, press.letter);
    if (!content->report || !switch_tab(console, press))
        take_view_key(console, press);
    return (struct console_request){0};
}

struct console_request console_update(struct console *console)
{
    const uint64_t now_ms = clock_now_ms();
    struct console_request request = {0};

    if (console->board_version != console->content->board->version) {
        console->board_version = console->content->board->version;
        console->listings[TAB_PORTS].fresh = false;
        console->drawn &= console->tab != TAB_PORTS;
    }
    if (console->content->activity && now_ms >= console->drawn_ms + PROGRESS_REDRAW_MS)
        console->drawn = false;
    for (int count = 0; count < MAX_KEYS_AT_ONCE && !request.action; count++) {
        const struct keypress press = screen_read_key();

        if (press.key == PRESSED_NOTHING)
            break;
        request = take_key(console, press);
        /* What the next key does depends on the layout, which is worked out in drawing. */
        if (!key_moves(press.key) && !console->prompt)
            console_draw(console);
    }
    if (!console->drawn) {
        console_draw(console);
        console->drawn_ms = now_ms;
    }
    return request;
}
