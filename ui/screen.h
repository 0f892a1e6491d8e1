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
    PRESSED_QUIT
};

struct screen; /* what curses calls SCREEN */

/* On stdout. NULL when curses does not know the terminal, or it cannot address its cursor. */
struct screen *screen_open(void);
void screen_close(struct screen *screen);

/* Adopts the terminal's present size; the next frame is drawn afresh. */
void screen_reset(void);
size_t screen_rows(void);
size_t screen_columns(void);

enum key screen_read_key(void); /* never waits */

/* A frame is screen_erase(), some lines and screen_show(). Only what changed is sent. */
void screen_erase(void);
void screen_draw(size_t row, const struct line *line, size_t first_column);
void screen_highlight(size_t row);
void screen_show(void);

#endif
