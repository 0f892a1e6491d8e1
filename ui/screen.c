#include "ui/screen.h"

#include "ui/terminal.h"

#include <curses.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <wchar.h>

#define ESCAPE_DELAY_MS 25
#define CONTROL(letter) ((letter)&0x1f)

static const struct {
    int code;
    enum key key;
} bindings[] = {
    {KEY_UP, PRESSED_UP},
    {'k', PRESSED_UP},
    {KEY_DOWN, PRESSED_DOWN},
    {'j', PRESSED_DOWN},
    {KEY_LEFT, PRESSED_LEFT},
    {'h', PRESSED_LEFT},
    {KEY_RIGHT, PRESSED_RIGHT},
    {'l', PRESSED_RIGHT},
    {KEY_PPAGE, PRESSED_PAGE_UP},
    {'b', PRESSED_PAGE_UP},
    {KEY_NPAGE, PRESSED_PAGE_DOWN},
    {' ', PRESSED_PAGE_DOWN},
    {KEY_HOME, PRESSED_HOME},
    {'g', PRESSED_HOME},
    {KEY_END, PRESSED_END},
    {'G', PRESSED_END},
    {CONTROL('L'), PRESSED_REDRAW},
    {'q', PRESSED_QUIT},
    {'Q', PRESSED_QUIT},
    {ERR, PRESSED_NOTHING},
};

/* curses would catch these itself, and exit without stopping the work on the hosts. */
static SCREEN *start_without_handlers(void)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGWINCH};
    struct sigaction actions[ARRAY_SIZE(signals)];

    for (size_t index = 0; index < ARRAY_SIZE(signals); index++)
        sigaction(signals[index], NULL, &actions[index]);
    SCREEN *screen = newterm(NULL, stdout, stdin);
    for (size_t index = 0; index < ARRAY_SIZE(signals); index++)
        sigaction(signals[index], &actions[index], NULL);
    return screen;
}

static void define_colours(void)
{
    if (!has_colors() || start_color() == ERR || use_default_colors() == ERR)
        return;
    for (int style = 1; style < STYLE_COUNT; style++)
        init_pair((short)style, (short)style_looks[style].colour, COLOUR_DEFAULT);
}

struct screen *screen_open(void)
{
    const struct terminal terminal = terminal_inspect(STDOUT_FILENO);
    SCREEN *screen = start_without_handlers();

    if (!screen)
        return NULL;
    if (!tigetstr("cup")) {
        screen_close(screen);
        return NULL;
    }
    if (terminal.colour)
        define_colours();
    cbreak();
    noecho();
    curs_set(0);
    typeahead(-1);
    keypad(stdscr, TRUE);
    nodelay(stdscr, TRUE);
    set_escdelay(ESCAPE_DELAY_MS);
    screen_reset();
    return screen;
}

void screen_close(struct screen *screen)
{
    /* Where there is no second screen to leave, the report must not land on the old frame. */
    erase();
    refresh();
    endwin();
    delscreen(screen);
}

void screen_reset(void)
{
    const struct terminal terminal = terminal_inspect(STDOUT_FILENO);

    if (terminal.present)
        resize_term((int)terminal.rows, (int)terminal.columns);
    clearok(curscr, TRUE);
}

size_t screen_rows(void)
{
    return (size_t)LINES;
}

size_t screen_columns(void)
{
    return (size_t)COLS;
}

enum key screen_read_key(void)
{
    const int code = getch();

    FOR_EACH_IN_ARRAY (binding, bindings) {
        if (binding->code == code)
            return binding->key;
    }
    return PRESSED_OTHER;
}

void screen_erase(void)
{
    erase();
}

static void use_style(enum style style)
{
    const struct look *look = &style_looks[style];
    const attr_t attributes = (look->bold ? A_BOLD : A_NORMAL) | (look->faint ? A_DIM : A_NORMAL);

    attr_set(attributes, (short)((int)style < COLOR_PAIRS ? style : 0), NULL);
}

/* Character by character, since either edge of the screen may cut the span. */
static void draw_span(size_t row, const struct span *span, size_t first_column)
{
    const char *text = span->text;
    size_t column = span->column;

    use_style(span->style);
    for (size_t left = strlen(text); left > 0;) {
        wchar_t character = 0;
        const size_t bytes = mbrtowc(&character, text, left, &(mbstate_t){0});

        if (bytes > left)
            return;
        const size_t end = column + (size_t)wcwidth(character);
        if (end > first_column + screen_columns())
            return;
        if (column >= first_column)
            mvaddnstr((int)row, (int)(column - first_column), text, (int)bytes);
        column = end;
        text += bytes;
        left -= bytes;
    }
}

void screen_draw(size_t row, const struct line *line, size_t first_column)
{
    FOR_EACH (span, &line->spans)
        draw_span(row, span, first_column);
}

void screen_highlight(size_t row)
{
    mvchgat((int)row, 0, -1, A_REVERSE, 0, NULL);
}

void screen_show(void)
{
    refresh();
}
