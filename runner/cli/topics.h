/* Options and exit codes as topics, for --explain, --help, the man page and the reference. */
#ifndef RUNNER_CLI_TOPICS_H
#define RUNNER_CLI_TOPICS_H

#include "diagnose/explain/explain.h"
#include "runner/cli/table.h"

/* What an option's line in --help has no room for. */
struct option_text {
    const char *name;
    const char *meaning;
    const char *rules; /* a paragraph a line; or NULL */
};

extern const struct option_text option_texts[];
extern const size_t option_text_count;

/* Its name is the whole usage: "-H, --hosts HOST...". */
struct topic option_topic(struct arena *arena, const struct option_info *info);

struct topic_list exit_code_topics(struct arena *arena);

/* Appends the option of this name, with or without its dashes; or "exit 3"; or for "exit", all. */
void explain_usage(struct arena *arena, const char *what, struct topic_list *topics);

#endif
