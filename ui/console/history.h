/* What a watch has seen over time: throughput, growing counters, and changes. */
#ifndef UI_CONSOLE_HISTORY_H
#define UI_CONSOLE_HISTORY_H

#include "ui/console/state.h"

/* A line of the ports tab. A host that has no port to show has one with no `port`. */
struct port_row {
    const struct board_host *host;
    const struct board_port *port;
};

/* "398G", "1.25M", "0"; "-" for a negative figure, which is one that is not known. */
const char *bits_text(struct page *page, double gbps);

/* Sent and received together, the newest at the right. */
void put_sparkline(struct page *page, const struct board_port *port, size_t columns, bool unicode);

/* Each adds a heading and at most `rows` lines under it, on what passes the tab's filters. */
void layout_counters(struct page *page, const struct console *console, size_t rows);
void layout_changes(struct page *page, const struct console *console, size_t rows);

/* One port's graphs, counters and changes. */
void layout_port_history(struct page *page, const struct console *console,
                         const struct port_row *row);

#endif
