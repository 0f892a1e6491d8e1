/* One running copy of an outside program, what it has printed, and whether it did well. */
#ifndef PERF_PROBE_PROGRAM_INSTANCE_H
#define PERF_PROBE_PROGRAM_INSTANCE_H

#include "perf/probe/probe.h"
#include "perf/probe/program/transcript.h"

#include <sys/types.h>

/* The owner sets the first two members. */
struct instance {
    const char *role;
    atomic_int *shown_pid;  /* where the supervisor looks for it */
    struct text_list words; /* its command; empty until it is started */
    pid_t pid;              /* 0 when it is not running */
    int fds[TRANSCRIPT_STREAMS];
    int wait_status;
    bool cut_short; /* it was ended, and did not end by itself */
    uint64_t started_ns;
    uint64_t elapsed_ns;
    struct transcript transcript;
};

/* `words` starts with the program's path. No shell reads them. */
int instance_start(struct probe *probe, struct instance *instance, const struct family *family,
                   struct text_list words);

/* Waits a few milliseconds, reads what they have printed, and notices those that have exited. */
void instances_tend(struct probe *probe, struct instance *instances, size_t count);

/* Kills it, if it runs, and whatever it has started. */
void instance_end(struct instance *instance);

/* "exited with status 1"... */
const char *instance_outcome(struct arena *arena, const struct instance *instance);

/* For one that ended by itself: it has to exit 0, and report no bad data. */
int instance_judge_exit(struct probe *probe, const struct instance *instance);

/* Always fails: the other end has. What this one printed meanwhile may prove the cause. */
int instance_fail_stopped(struct probe *probe, struct instance *instance);

/* Always fails: it was ended during traffic, because of `complaint`. */
int instance_fail_hung(struct probe *probe, const struct instance *instance, const char *complaint);

/* Always fails, and blames this host: `complaint` is what it did not do, before any traffic. */
int instance_fail_set_up(struct probe *probe, const struct instance *instance,
                         const char *complaint);

/* Takes the measurement from a client that did well. Fails where it printed none. */
int instance_take_figures(struct probe *probe, const struct instance *client);

#endif
