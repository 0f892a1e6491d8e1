/* Whether a program that has ended did well, and if not, why. */
#ifndef PERF_PROBE_PROGRAM_VERDICT_H
#define PERF_PROBE_PROGRAM_VERDICT_H

#include "perf/probe/program/instance.h"

/* For one that ended by itself: it has to exit 0, and report no bad data. */
int verdict_on_exit(struct probe *probe, const struct instance *instance);

/* Always fails: it was ended during traffic, because of the watch's `complaint`. */
int verdict_on_hang(struct probe *probe, const struct instance *instance, const char *complaint);

/* Always fails, and blames this host: `complaint` is what it did not do, before any traffic. */
int verdict_on_set_up(struct probe *probe, const struct instance *instance, const char *complaint);

/* Takes the measurement from a client that did well. Fails where it printed none. */
int verdict_take_figures(struct probe *probe, const struct instance *client);

#endif
