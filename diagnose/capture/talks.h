/* The flows of a capture in pairs: what passed between two addresses, in both directions. */
#ifndef DIAGNOSE_CAPTURE_TALKS_H
#define DIAGNOSE_CAPTURE_TALKS_H

#include "core/model/capture/capture.h"
#include "core/report/report.h"

/* One end's requests to the other. Its flows are never NULL: one that was not seen is empty. */
struct way {
    const struct endpoint *from, *to;
    const struct capture_flow *flow;
    const struct capture_flow *arrived; /* as the receiver saw it; NULL where that is not known */
    const char *source; /* "in n1.pcap", "at n1"; NULL where there is only one capture */
    const struct way *back;
};

struct talk {
    const char *key; /* the same for the same two addresses in any capture */
    struct way ways[2];
};

struct talk_list LIST_OF(struct talk *);

/* The files' hosts are their addresses. `captures` may be NULL. Names repeat. */
struct text_list capture_host_names(struct arena *arena, const struct capture_files *captures);

/* Each file is judged by itself, since each may have been taken at another point. */
struct talk_list talks_in_files(struct arena *arena, const struct capture_files *captures);

/* Of a test that failed while -t watched its ends. NULL for any other cell. */
const struct talk *talk_of_cell(struct arena *arena, const struct cell *cell);

#endif
