/* Reads every host's ports at intervals, and keeps the board up to date. */
#ifndef RUNNER_MODES_WATCHER_H
#define RUNNER_MODES_WATCHER_H

#include "core/report/board.h"
#include "runner/run.h"

struct watcher {
    struct board board;
    const struct options *options;
    const char **hostnames;     /* their own, as far as they are known, where -H gave none */
    struct watched_host *hosts; /* one a host */
    uint64_t end_ms;            /* 0 for never */
    bool failed;                /* some change was a FAIL */
    bool over;                  /* the time is up, or nobody listens any more */
    /* Optional, and told of every change. False ends the watch; NULL only asks whether to go on. */
    bool (*on_change)(const struct watcher *watcher, const struct change *change);
    void *owner; /* for `on_change` */
};

/* For the hosts of -H. */
struct watcher *watcher_new(struct arena *arena, const struct options *options);
void watcher_free(struct watcher *watcher);

/* A task's work for a watcher, until it is over or the run is interrupted. It may be taken up
 * again. */
void watcher_work(struct run *run, void *owner);

/* For a mode with a loop of its own: asks each host that is not being read, and waits for none. */
void watcher_ask(struct run *run, struct watcher *watcher);
void watcher_leave(struct watcher *watcher); /* drops the readings that are still to come */

/* Puts the ports of a saved run on the board, in place of any watching. */
void watcher_show_saved(struct watcher *watcher, const struct report *report);

#endif
