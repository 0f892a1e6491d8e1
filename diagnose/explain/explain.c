#include "diagnose/explain/explain.h"

#include "checks/registry.h"
#include "diagnose/causes.h"
#include "diagnose/explain/texts.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#define TEXT_COLUMNS 80
#define LABEL_COLUMNS 16

struct search {
    struct arena *arena;
    const char *what;
    struct topic_list *topics;
    struct text_list names; /* all that were passed over, for a suggestion */
};

static bool is_sought(struct search *search, const char *name)
{
    *LIST_ADD(search->arena, &search->names) = name;
    return text_same_name(search->what, name);
}

static void found(struct search *search, struct topic topic)
{
    *LIST_ADD(search->arena, search->topics) = topic;
}

struct topic check_topic(struct arena *arena, const struct check *check)
{
    struct topic topic = {"check", check->name, check->title, check->explanation, check->rules};

    for (const char *const *alias = check->aliases; alias && *alias; alias++)
        topic.explanation.meaning =
            arena_printf(arena, "%s diagnose.py calls it `%s`.", topic.explanation.meaning, *alias);
    return topic;
}

struct topic cause_topic(enum cause cause)
{
    const struct cause_info *info = &cause_infos[cause];

    return (struct topic){"cause", cause_names[cause], NULL, info->words, info->rules};
}

struct topic test_topic(struct arena *arena, enum test test)
{
    static const char *const figures[] = {
        [METRIC_HALF_ROUND_TRIP] = "The figure is half the round trip, in microseconds.",
        [METRIC_ROUND_TRIP] = "The figure is the whole round trip, in microseconds.",
        [METRIC_BANDWIDTH] = "The figure is payload, in decimal Gb/s.",
    };
    const struct test_info *info = &test_infos[test];
    struct explanation words = test_has(test, TEST_IS_MESH)
                                   ? mesh_explanations[test_has(test, TEST_NEEDS_DEVICE)]
                                   : verb_explanations[info->verb];
    const char *figure = info->span
                             ? arena_printf(arena, "The figure is %s, in microseconds.", info->span)
                             : figures[info->metric];

    words.meaning = arena_printf(arena, "%s %s", words.meaning, figure);
    if (info->alias)
        words.meaning =
            arena_printf(arena, "%s It is also called `%s`.", words.meaning, info->alias);
    return (struct topic){"test", test_names[test], info->title, words, test_rules[test]};
}

struct topic status_topic(struct arena *arena, const struct wc_status *status)
{
    return (struct topic){"completion status", arena_printf(arena, "%u", status->number),
                          arena_printf(arena, "%s, %s", status->name, status->text),
                          *explain_status(status->number), NULL};
}

static void search_checks(struct search *search)
{
    const struct check *check = check_by_name(search->what);

    for (size_t i = 0; i < check_count; i++)
        *LIST_ADD(search->arena, &search->names) = all_checks[i]->name;
    if (check)
        found(search, check_topic(search->arena, check));
}

static void search_causes(struct search *search)
{
    for (enum cause cause = CAUSE_NONE + 1; cause < CAUSE_COUNT; cause++) {
        if (is_sought(search, cause_names[cause]))
            found(search, cause_topic(cause));
    }
}

static void search_tests(struct search *search)
{
    for (enum test test = 0; test < TEST_COUNT; test++) {
        const char *alias = test_infos[test].alias;

        if (is_sought(search, test_names[test]) || (alias && is_sought(search, alias)))
            found(search, test_topic(search->arena, test));
    }
}

const struct explanation *explain_status(uint32_t number)
{
    return number < status_explanation_count ? &status_explanations[number] : NULL;
}

static void search_statuses(struct search *search)
{
    const struct wc_status *status;

    for (uint32_t number = 0; (status = wc_status_by_number(number)); number++) {
        *LIST_ADD(search->arena, &search->names) = status->name;
        *LIST_ADD(search->arena, &search->names) = status->text;
    }
    status = wc_status_by_name(search->what);
    if (status && explain_status(status->number))
        found(search, status_topic(search->arena, status));
}

static const char *spelling_in(struct search *search, const struct counter_table *table)
{
    char *usual = arena_strdup(search->arena, search->what);

    for (size_t i = 0; i < table->count; i++) {
        const struct text_list names = text_split(search->arena, table->rules[i].names, " ");

        FOR_EACH (name, &names) {
            if (!strpbrk(*name, "*?") && is_sought(search, *name))
                return *name;
        }
    }
    if (counter_table_find(table, usual))
        return usual;
    for (char *letter = usual; *letter; letter++)
        *letter = (char)(strchr("- ", *letter) ? '_' : tolower((unsigned char)*letter));
    return usual;
}

static void search_counters(struct search *search)
{
    for (size_t i = 0; i < counter_table_count; i++) {
        const struct counter_table *table = &counter_tables[i];
        const char *name = spelling_in(search, table);
        const struct counter_rule *rule = counter_table_find(table, name);
        struct explanation words;

        if (!rule)
            continue;
        words = counter_class_explanations[rule->class];
        words.meaning = arena_printf(search->arena, "%c%s. %s", toupper(rule->meaning[0]),
                                     rule->meaning + 1, words.meaning);
        if (rule->tolerated_per_hour)
            words.meaning =
                arena_printf(search->arena, "%s Up to %u an hour are normal, and do not fail.",
                             words.meaning, rule->tolerated_per_hour);
        found(search, (struct topic){"counter", text_printable(search->arena, name),
                                     arena_printf(search->arena, "%s; %s", table->title,
                                                  counter_class_names[rule->class]),
                                     words, NULL});
    }
}

int explain(struct arena *arena, const char *what, struct topic_list *topics, struct error *error)
{
    struct search search = {.arena = arena, .what = what, .topics = topics};
    const size_t before = topics->count;
    const char *nearest;

    search_checks(&search);
    search_causes(&search);
    search_tests(&search);
    search_statuses(&search);
    search_counters(&search);
    if (topics->count > before)
        return 0;
    nearest = text_nearest(what, &search.names);
    return FAIL_WITH(error, ENOENT,
                     "'%.200s' is no check, cause, test, counter, option or completion status%s",
                     text_printable(arena, what),
                     nearest ? arena_printf(arena, "; did you mean '%s'?", nearest) : "");
}

static void add_paragraph(struct arena *arena, struct text_list *lines, const char *label,
                          const char *text)
{
    const struct text_list words = text_split(arena, text, " ");
    const char *line = arena_printf(arena, "  %-*s", LABEL_COLUMNS - 3, label);

    FOR_EACH (word, &words) {
        if (strlen(line) + 1 + strlen(*word) > TEXT_COLUMNS) {
            *LIST_ADD(arena, lines) = line;
            line = arena_printf(arena, "%*s", LABEL_COLUMNS - 1, "");
        }
        line = arena_printf(arena, "%s %s", line, *word);
    }
    *LIST_ADD(arena, lines) = line;
}

struct topic_part_list topic_parts(struct arena *arena, const struct topic *topic)
{
    const struct topic_part words[] = {{"Meaning", topic->explanation.meaning},
                                       {"Usual causes", topic->explanation.usual_causes},
                                       {"Next step", topic->explanation.next_step}};
    const struct text_list rules = text_split(arena, topic->rules ?: "", "\n");
    struct topic_part_list parts = {0};

    FOR_EACH_IN_ARRAY (part, words) {
        if (part->text)
            *LIST_ADD(arena, &parts) = *part;
    }
    FOR_EACH (rule, &rules)
        *LIST_ADD(arena, &parts) = (struct topic_part){rule == rules.items ? "Rules" : "", *rule};
    return parts;
}

const char *topics_to_text(struct arena *arena, const struct topic_list *topics)
{
    struct text_list lines = {0};

    FOR_EACH (topic, topics) {
        const struct topic_part_list parts = topic_parts(arena, topic);

        text_list_add(arena, &lines, "%s %s%s%s", topic->kind, topic->name,
                      topic->title ? ": " : "", topic->title ? topic->title : "");
        FOR_EACH (part, &parts) {
            if (!*part->label)
                *LIST_ADD(arena, &lines) = "";
            add_paragraph(arena, &lines, part->label, part->text);
        }
        *LIST_ADD(arena, &lines) = "";
    }
    return text_list_join(arena, &lines, "\n");
}

json_t *topics_to_json(const struct topic_list *topics)
{
    json_t *array = json_array();

    FOR_EACH (topic, topics) {
        const struct explanation *words = &topic->explanation;

        json_array_append_new(array,
                              json_pack("{ss ss ss* ss* ss* ss* ss*}", "kind", topic->kind, "name",
                                        topic->name, "title", topic->title, "meaning",
                                        words->meaning, "usual_causes", words->usual_causes,
                                        "next_step", words->next_step, "rules", topic->rules));
    }
    return array;
}
