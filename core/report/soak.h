/*
 * What --soak saw, and the episodes that the diagnosis makes of it. Times are Unix milliseconds by
 * the coordinator's clock. A soak may last for days, so it keeps no probe that went well.
 */
#ifndef CORE_REPORT_SOAK_H
#define CORE_REPORT_SOAK_H

#include "core/report/report.h"

#define MAX_SOAK_MS ((uint32_t)30 * 24 * 3600 * 1000)
#define SPELL_WITNESSES 2
#define MOST_HALVINGS 24

struct path_trace;

struct soak_member {
    struct endpoint endpoint;
    uint32_t mesh;                   /* those of one mesh stand together, and probe each other */
    const struct probe_error *error; /* why it never took part, or NULL */
    uint64_t sent;
    uint64_t lost;
};

struct soak_label_list LIST_OF(uint16_t);

/* A time in which one member's probes to another kept being lost, or being slow: "bad". */
struct spell {
    uint32_t from; /* into the members */
    uint32_t to;
    bool slow;
    bool unfinished;   /* no good probe has followed */
    uint64_t first_ms; /* the first bad probe, and the last. The counts are of that time */
    uint64_t last_ms;
    uint32_t sent;
    uint32_t bad;
    uint32_t repeats; /* those that had the label of a bad one again */
    uint32_t bad_repeats;
    uint32_t worst_ns;                   /* of a slow one */
    uint32_t witnesses[SPELL_WITNESSES]; /* 1 + members to which `from` had good probes; or 0 */
    struct soak_label_list failing;      /* some flow labels, where only some flows lost */
    struct soak_label_list passing;
};

/* Something on a host. It happened at some time between `first_ms` and `last_ms`, or throughout. */
struct soak_event {
    uint64_t first_ms;
    uint64_t last_ms;
    const char *host;
    const char *subject; /* "mlx5_0/1" or "mlx5_0"; NULL for the host as a whole */
    const char *kind;    /* as --watch names a change; or "prober-stopped" or "prober-stalled" */
    enum result result;
    enum cause cause; /* of one that is a FAIL, or that keeps probes from being answered */
    const char *summary;
    uint64_t amount; /* a counter's growth */
};

enum episode_kind {
    EPISODE_OUTAGE,
    EPISODE_LOSS, /* of some probes */
    EPISODE_LATENCY,
    EPISODE_KIND_COUNT
};

struct episode {
    enum episode_kind kind;
    enum result result;
    enum cause cause;
    uint64_t started_ms;
    double seconds;
    bool unfinished;
    const char *place; /* "n3 mlx5_1/1", "between n1 and n2" */
    struct text_list hosts;
    bool placed;
    uint64_t probes;
    uint64_t bad_probes;
    double worst_us; /* of EPISODE_LATENCY */
    struct text_list coincided;
};

struct soak_member_list LIST_OF(struct soak_member);
struct spell_list LIST_OF(struct spell);
struct soak_event_list LIST_OF(struct soak_event);
struct episode_list LIST_OF(struct episode);
struct soak_trace_list LIST_OF(struct path_trace *);

struct soak {
    enum test test;
    uint64_t size_bytes;
    uint32_t asked_ms;
    uint64_t started_ms;
    uint64_t ended_ms;   /* so far */
    uint32_t most_peers; /* that each member probed; 0 for all */
    struct soak_member_list members;
    struct spell_list spells;
    struct soak_event_list events;
    struct soak_trace_list traces; /* of a few bad paths */
    uint64_t forgotten;            /* spells and events, for want of room */
    uint32_t halvings;             /* of the spells that are not solid: one in 2^this is kept */

    /* The conclusions. */
    struct episode_list episodes; /* by time */
    uint64_t probes;
    uint64_t lost_probes;
    double seconds;
    uint64_t version; /* rises whenever they are drawn again during the run */
};

extern const char *const episode_kind_names[EPISODE_KIND_COUNT];
extern const struct codec soak_evidence_codec, soak_outcome_codec; /* of a pointer to one */

/* What the diagnosis takes for granted about a loaded report's soak. */
int soak_check(const struct report *report, struct error *error);

/* More than one or two bad probes, which the chase has borne out. */
bool spell_is_solid(const struct spell *spell);

/* Whether labels that were lost kept being lost while others passed, beyond chance. */
bool spell_shows_bad_path(const struct spell *spell);

/* The trace between the spell's two members, or NULL. */
const struct path_trace *soak_trace_of(const struct soak *soak, const struct spell *spell);

/* "12:00:03.4", in UTC; with its date in a soak of more than a day. */
const char *soak_time_text(struct arena *arena, const struct soak *soak, uint64_t unix_ms);

/* "n3 mlx5_0/1: symbol_error: small errors on a physical lane (+12)" */
const char *soak_event_text(struct arena *arena, const struct soak_event *event);

/* "3.1 s, 58 of 58 probes lost" */
const char *episode_extent(struct arena *arena, const struct episode *episode);

/* "2 min, 36000 probes, 174 lost, 3 episodes" */
const char *soak_counts(struct arena *arena, const struct soak *soak);

#endif
