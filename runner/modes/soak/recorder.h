/* Folds a soak's probes into spells, and keeps those and its events in bounded memory. Pure. */
#ifndef RUNNER_MODES_SOAK_RECORDER_H
#define RUNNER_MODES_SOAK_RECORDER_H

#include "core/model/mesh.h"
#include "core/report/soak.h"

struct recorder;

/* For a soak that has its members. Its spells and events are the recorder's until it is closed. */
struct recorder *recorder_open(struct soak *soak);

/* Each member's come in the order of sending, with the coordinator's time and a member as `peer`.
 */
void recorder_probe(struct recorder *recorder, uint32_t from, const struct soak_probe *probe);

/*
 * Copies all but its host and kind. One that is like an event which lasted until `first_ms`, or
 * nearly, makes that one longer.
 */
void recorder_event(struct recorder *recorder, const struct soak_event *event);

/* Brings the soak's spells up to date, those under way included. They hold until the next probe. */
void recorder_publish(struct recorder *recorder);

/* The same for good: what the soak refers to goes to the arena. */
void recorder_close(struct recorder *recorder, struct arena *arena);

#endif
