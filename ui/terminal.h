/* What the user's terminal and environment allow. */
#ifndef UI_TERMINAL_H
#define UI_TERMINAL_H

#include <stdbool.h>
#include <stddef.h>

struct terminal {
    bool present;
    bool escapes; /* not TERM=dumb */
    bool colour;  /* and no NO_COLOR */
    bool unicode; /* the locale is UTF-8 */
    size_t columns;
    size_t rows;
};

/* Also adopts the locale's character set, and nothing else of it: numbers keep their point. */
struct terminal terminal_inspect(int descriptor);

/* False in a background job, which would be stopped if it touched the terminal. */
bool terminal_is_ours(int descriptor);

#endif
