/* --explain: what a check, cause, test, counter or completion status means. */
#ifndef DIAGNOSE_EXPLAIN_EXPLAIN_H
#define DIAGNOSE_EXPLAIN_EXPLAIN_H

#include "checks/check.h"
#include "core/base/error.h"
#include "core/model/wc_status.h"

struct topic {
    const char *kind; /* such as "check" or "completion status" */
    const char *name;
    const char *title;              /* or NULL */
    struct explanation explanation; /* an option or an exit code has only a meaning */
    const char *rules;              /* a paragraph a line; or NULL */
};

/* A labelled paragraph of a topic. Of its rules, only the first has the label. */
struct topic_part {
    const char *label;
    const char *text;
};

struct topic_part_list LIST_OF(struct topic_part);

struct topic_list LIST_OF(struct topic);

struct topic check_topic(struct arena *arena, const struct check *check);
struct topic cause_topic(enum cause cause);
struct topic test_topic(struct arena *arena, enum test test);
struct topic status_topic(struct arena *arena, const struct wc_status *status);

struct topic_part_list topic_parts(struct arena *arena, const struct topic *topic);

/*
 * Appends everything that goes by this name: `memlock` is a check and a cause, and two drivers may
 * mean different things by one counter. -ENOENT when nothing does; the error suggests a near name.
 */
int explain(struct arena *arena, const char *what, struct topic_list *topics, struct error *error);

/* Wrapped to 80 columns, and ending in a newline. */
const char *topics_to_text(struct arena *arena, const struct topic_list *topics);

json_t *topics_to_json(const struct topic_list *topics); /* an array; a new reference */

/* For a finding's text. NULL for a number that is no status. */
const struct explanation *explain_status(uint32_t number);

#endif
