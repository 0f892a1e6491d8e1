/*
 * Follows UET's requests and answers through a stream of frames, in bounded memory. It infers no
 * loss from a gap, since a capture loses packets too: only a sender's own resend flag counts.
 */
#ifndef CORE_MODEL_CAPTURE_TRACKER_H
#define CORE_MODEL_CAPTURE_TRACKER_H

#include "core/model/capture/frame.h"

struct tracker;

struct tracker *tracker_new(void);

/* Takes the next frame. `packet` is NULL for one with no UET in it. */
void tracker_add(struct tracker *tracker, const struct uet_packet *packet, uint64_t time_ns);

/* How many more flows may be listed. */
struct flow_room {
    size_t troubled, others;
};

/* Frees the tracker. The flows are in the order of flow_compare_trouble(), and use up `room`. */
struct capture tracker_finish(struct tracker *tracker, struct arena *arena, struct flow_room *room);

#endif
