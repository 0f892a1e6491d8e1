#include "runner/cli/topics.h"

#include "runner/program.h"

#include <string.h>

static const struct {
    enum exit_code code;
    const char *title;
    const char *meaning;
} exit_codes[] = {
    {EXIT_NOTHING_FAILED, "nothing failed",
     "The verdict is PASS. It is also 0 when you named checks, with -D or an HPC option, and none "
     "of them applies to the host."},
    {EXIT_PREPARE_FAILED, "a --prepare stage failed", "Nothing was checked or measured."},
    {EXIT_FAILED, "a check, cell or finding failed",
     "The verdict is FAIL, or no cell could be measured."},
    {EXIT_USAGE_OR_UNREACHABLE,
     "bad usage or input, a host could not be used, or nothing was judged",
     "A host could not be used when the login, --workdir or --sudo failed there. A verdict of SKIP "
     "gives 3, except in the cases that are listed under 0 and 2. "
     "Running out of memory, disk or open files gives 3 too. Where several codes apply, 3 wins "
     "over 1, 2 and 4."},
    {EXIT_DEVICE_SETUP_FAILED, "--ensure-device failed", "Nothing was checked or measured."},
    {EXIT_INTERRUPTED, "interrupted", "The report has what was measured until then."},
};

struct topic option_topic(struct arena *arena, const struct option_info *info)
{
    const char *letter = info->letter ? arena_printf(arena, "-%c, ", info->letter) : "";
    struct topic topic = {
        .kind = "option",
        .name = arena_printf(arena, "%s--%s%s%s", letter, info->name, info->value_name ? " " : "",
                             info->value_name ?: ""),
        .title = info->help,
    };

    for (const struct option_text *text = option_texts; text < option_texts + option_text_count;
         text++) {
        if (text_equal(text->name, info->name)) {
            topic.explanation.meaning = text->meaning;
            topic.rules = text->rules;
        }
    }
    return topic;
}

struct topic_list exit_code_topics(struct arena *arena)
{
    struct topic_list topics = {0};

    FOR_EACH_IN_ARRAY (row, exit_codes)
        *LIST_ADD(arena, &topics) = (struct topic){.kind = "exit",
                                                   .name = arena_printf(arena, "%d", row->code),
                                                   .title = row->title,
                                                   .explanation.meaning = row->meaning};
    return topics;
}

void explain_usage(struct arena *arena, const char *what, struct topic_list *topics)
{
    const struct topic_list exits = exit_code_topics(arena);
    const char *name = what + strspn(what, "-");

    for (const struct option_info *info = option_table; info < option_table + option_count;
         info++) {
        if (text_same_name(name, info->name) || (*name && *name == info->letter && !name[1]))
            *LIST_ADD(arena, topics) = option_topic(arena, info);
    }
    FOR_EACH (topic, &exits) {
        if (text_same_name(what, topic->kind) ||
            text_same_name(what, arena_printf(arena, "%s %s", topic->kind, topic->name)))
            *LIST_ADD(arena, topics) = *topic;
    }
}
