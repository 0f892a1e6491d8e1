/*
 * A build tool: copies stdin to stdout, and replaces each @MARK@ with what the program's own tables
 * say. So the man page, the reference page and the completion cannot fall behind the program.
 */
#include "checks/registry.h"
#include "diagnose/causes.h"
#include "diagnose/explain/texts.h"
#include "runner/cli/topics.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct arena arena;

/* How the reference is marked up. */
struct markup {
    void (*put_heading)(const char *title);
    void (*put_topic)(const struct topic *topic);
    void (*put_rows)(const struct topic_list *rows); /* of a name and a title alone */
};

static void put_roff(const char *text)
{
    static const struct {
        char plain;
        const char *roff;
    } escapes[] = {{'\\', "\\e"},  {'-', "\\-"},   {'\'', "\\(aq"}, {'"', "\\(dq"},
                   {'`', "\\(ga"}, {'^', "\\(ha"}, {'~', "\\(ti"}};

    /* A line that began with a dot would be a request. */
    if (*text == '.')
        fputs("\\&", stdout);
    for (; *text; text++) {
        const char *escaped = NULL;

        FOR_EACH_IN_ARRAY (escape, escapes)
            escaped = escape->plain == *text ? escape->roff : escaped;
        fputs(escaped ?: (const char[]){*text, '\0'}, stdout);
    }
}

static void put_roff_between(const char *before, const char *text, const char *after)
{
    fputs(before, stdout);
    put_roff(text);
    fputs(after, stdout);
}

static void put_roff_heading(const char *title)
{
    put_roff_between(".SS \"", title, "\"\n");
}

static void put_roff_topic(const struct topic *topic)
{
    const struct topic_part_list parts = topic_parts(&arena, topic);

    put_roff_between(".TP\n\\fB", topic->name, "\\fR\n");
    if (topic->title)
        put_roff_between("", topic->title, "\n");
    FOR_EACH (part, &parts) {
        if (topic->title || part != parts.items)
            fputs(".IP\n", stdout);
        if (*part->label && part != parts.items)
            put_roff_between("\\fI", part->label, ":\\fR\n");
        put_roff_between("", part->text, "\n");
    }
}

static void put_roff_rows(const struct topic_list *rows)
{
    FOR_EACH (row, rows)
        put_roff_topic(row);
}

/* What stands between backquotes is code there too. */
static void put_markdown_between(const char *before, const char *text, const char *after)
{
    bool in_code = false;

    fputs(before, stdout);
    for (; *text; text++) {
        in_code ^= *text == '`';
        if (!in_code && strchr("\\*<[~|$", *text))
            putchar('\\');
        putchar(*text);
    }
    fputs(after, stdout);
}

static void put_markdown_heading(const char *title)
{
    put_markdown_between("### ", title, "\n\n");
}

static void put_markdown_topic(const struct topic *topic)
{
    const struct topic_part_list parts = topic_parts(&arena, topic);

    printf("#### `%s`\n\n", topic->name);
    if (topic->title)
        put_markdown_between("*", topic->title, "*\n\n");
    FOR_EACH (part, &parts) {
        if (*part->label && part != parts.items)
            printf("**%s:** ", part->label);
        put_markdown_between("", part->text, "\n\n");
    }
}

static void put_markdown_rows(const struct topic_list *rows)
{
    FOR_EACH (row, rows) {
        printf("- `%s`: ", row->name);
        put_markdown_between("", row->title, "\n");
    }
    putchar('\n');
}

static const struct markup roff = {put_roff_heading, put_roff_topic, put_roff_rows};
static const struct markup markdown = {put_markdown_heading, put_markdown_topic, put_markdown_rows};

static void put_options(const struct markup *markup)
{
    for (enum option_section section = 0; section < SECTION_COUNT; section++) {
        markup->put_heading(help_sections[section].title);
        for (size_t i = 0; i < option_count; i++) {
            const struct topic topic = option_topic(&arena, &option_table[i]);

            if (option_table[i].section == section)
                markup->put_topic(&topic);
        }
    }
}

static void put_examples(const struct markup *markup)
{
    struct topic_list rows = {0};

    FOR_EACH_IN_ARRAY (section, help_sections) {
        for (const struct example *example = section->examples; example->arguments; example++)
            *LIST_ADD(&arena, &rows) =
                (struct topic){.name = arena_printf(&arena, "uetdiag %s", example->arguments),
                               .title = example->purpose};
    }
    markup->put_rows(&rows);
}

static void put_checks(const struct markup *markup)
{
    for (size_t i = 0; i < check_count; i++) {
        const struct topic topic = check_topic(&arena, all_checks[i]);

        if (i == 0 || all_checks[i]->set != all_checks[i - 1]->set)
            markup->put_heading(
                arena_printf(&arena, "%s checks", check_set_titles[all_checks[i]->set]));
        markup->put_topic(&topic);
    }
}

static void put_tests(const struct markup *markup)
{
    for (enum test test = 0; test < TEST_COUNT; test++) {
        const struct topic topic = test_topic(&arena, test);

        markup->put_topic(&topic);
    }
}

static void put_causes(const struct markup *markup)
{
    for (enum cause cause = CAUSE_NONE + 1; cause < CAUSE_COUNT; cause++) {
        const struct topic topic = cause_topic(cause);

        markup->put_topic(&topic);
    }
}

static void put_counter_classes(const struct markup *markup)
{
    for (enum counter_class class = 0; class < COUNTER_CLASS_COUNT; class ++) {
        markup->put_topic(&(struct topic){.name = counter_class_names[class],
                                          .explanation = counter_class_explanations[class]});
    }
}

static void put_counters(const struct markup *markup)
{
    for (const struct counter_table *table = counter_tables;
         table < counter_tables + counter_table_count; table++) {
        struct topic_list rows = {0};

        for (const struct counter_rule *rule = table->rules; rule < table->rules + table->count;
             rule++) {
            const char *normal = rule->tolerated_per_hour
                                     ? arena_printf(&arena, "; up to %u an hour are normal",
                                                    rule->tolerated_per_hour)
                                     : "";

            *LIST_ADD(&arena, &rows) =
                (struct topic){.name = rule->names,
                               .title = arena_printf(&arena, "%s (%s%s)", rule->meaning,
                                                     counter_class_names[rule->class], normal)};
        }
        markup->put_heading(arena_printf(&arena, "Counters: %s", table->title));
        markup->put_rows(&rows);
    }
}

static void put_statuses(const struct markup *markup)
{
    const struct wc_status *status;

    for (uint32_t number = 0; (status = wc_status_by_number(number)); number++) {
        const struct topic topic = status_topic(&arena, status);

        markup->put_topic(&topic);
    }
}

static void put_exit_codes(const struct markup *markup)
{
    const struct topic_list codes = exit_code_topics(&arena);

    FOR_EACH (code, &codes)
        markup->put_topic(code);
}

/* The entries of a bash array, from each spelling of an option to the name of its value. */
static void put_bash_options(void)
{
    for (size_t i = 0; i < option_count; i++) {
        const struct option_info *info = &option_table[i];

        printf("%s[--%s]='%s'", i ? "\n        " : "", info->name, info->value_name ?: "");
        if (info->letter)
            printf(" [-%c]='%s'", info->letter, info->value_name ?: "");
    }
}

static void put_check_names(void)
{
    for (size_t i = 0; i < check_count; i++)
        printf(" %s", all_checks[i]->name);
}

static void put_test_names(void)
{
    FOR_EACH_IN_ARRAY (name, test_names)
        printf(" %s", *name);
}

static void put_cause_names(void)
{
    for (enum cause cause = CAUSE_NONE + 1; cause < CAUSE_COUNT; cause++)
        printf(" %s", cause_names[cause]);
}

static void put_version(void)
{
    fputs(UETDIAG_VERSION, stdout);
}

/* Each is a line of its own: @ROFF OPTIONS@, or @MARKDOWN OPTIONS@. */
static const struct {
    const char *name;
    void (*put)(const struct markup *markup);
} parts[] = {
    {"OPTIONS", put_options},       {"EXAMPLES", put_examples},
    {"CHECKS", put_checks},         {"TESTS", put_tests},
    {"CAUSES", put_causes},         {"COUNTER CLASSES", put_counter_classes},
    {"COUNTERS", put_counters},     {"STATUSES", put_statuses},
    {"EXIT CODES", put_exit_codes},
};

static bool put_part(const char *line)
{
    FOR_EACH_IN_ARRAY (part, parts) {
        const bool is_roff = text_equal(line, arena_printf(&arena, "@ROFF %s@\n", part->name));

        if (is_roff || text_equal(line, arena_printf(&arena, "@MARKDOWN %s@\n", part->name))) {
            part->put(is_roff ? &roff : &markdown);
            return true;
        }
    }
    return false;
}

/* These stand within a line. */
static const struct {
    const char *mark;
    void (*put)(void);
} marks[] = {
    {"@VERSION@", put_version},         {"[@BASH_OPTIONS@]=''", put_bash_options},
    {"@CHECK_NAMES@", put_check_names}, {"@TEST_NAMES@", put_test_names},
    {"@CAUSE_NAMES@", put_cause_names},
};

/* Returns how many bytes of the text it has dealt with. */
static size_t put_next(const char *text)
{
    FOR_EACH_IN_ARRAY (item, marks) {
        if (text_starts_with(text, item->mark)) {
            item->put();
            return strlen(item->mark);
        }
    }
    putchar(*text);
    return 1;
}

int main(void)
{
    char *line = NULL;
    size_t capacity = 0;

    while (getline(&line, &capacity, stdin) >= 0) {
        if (put_part(line))
            continue;
        for (const char *at = line; *at;)
            at += put_next(at);
    }
    free(line);
    arena_free(&arena);
    return fflush(stdout) != 0 || ferror(stdout) || ferror(stdin);
}
