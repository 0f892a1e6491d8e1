/* The one place that talks to curses: taking and restoring the terminal, keys, and drawing. */
#ifndef UI_SCREEN_H
#define UI_SCREEN_H

#include "ui/page.h"

enum key {
    PRESSED_NOTHING,
    PRESSED_OTHER,
    PRESSED_UP,
    PRESSED_DOWN,
    PRESSED_LEFT,
    PRESSED_RIGHT,
    PRESSED_PAGE_UP,
    PRESSED_PAGE_DOWN,
    PRESSED_HOME,
    PRESSED_END,
    PRESSED_REDRAW,
    PRESSED_QUIT,
    PRESSED_ENTER,
    PRESSED_ESCAPE,
    PRESSED_BACKSPACE,
    PRESSED_CLEAR, /* Ctrl-U */
    PRESSED_TAB,
    PRESSED_BACK_TAB,
    PRESSED_HELP,
    PRESSED_HANG_UP /* the terminal is gone */
};

/* Some letters are also keys: j is PRESSED_DOWN, except where text is being typed. */
struct keypress {
    enum key key;
    char letter; /* or 0 */
};

static inline bool key_moves(enum key key)
{
    return key >= PRESSED_UP && key <= PRESSED_END;
}

struct screen; /* what curses calls SCREEN */

/*
 * On stdout. NULL when curses does not know the terminal, or it cannot address its cursor. Until it
 * is closed, a crash or Ctrl-\ restores the terminal too.
 */
struct screen *screen_open(void);
void screen_close(struct screen *screen);

/* Lends the terminal to a prompt, such as that for a passphrase, with the frame left in sight. */
void screen_lend(void);
void screen_take_back(void);

/* Adopts the terminal's present size; the next frame is drawn afresh. */
void screen_reset(void);
size_t screen_rows(void);
size_t screen_columns(void);

struct keypress screen_read_key(void); /* never waits */

/* A frame is screen_erase(), some lines and screen_show(). Only what changed is sent. */
void screen_erase(void);
void screen_draw(size_t row, const struct line *line, size_t first_column);
void screen_highlight(size_t row);
void screen_show(void);

#endif
