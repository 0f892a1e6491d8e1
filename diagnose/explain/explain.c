#include "diagnose/explain/explain.h"

#include "checks/registry.h"
#include "core/model/wc_status.h"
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

static void search_checks(struct search *search)
{
    const struct check *check = check_by_name(search->what);

    for (size_t i = 0; i < check_count; i++)
        *LIST_ADD(search->arena, &search->names) = all_checks[i]->name;
    if (check)
        found(search, (struct topic){"check", check->name, check->title, check->explanation});
}

static void search_causes(struct search *search)
{
    for (enum cause cause = CAUSE_NONE + 1; cause < CAUSE_COUNT; cause++) {
        if (is_sought(search, cause_names[cause]))
            found(search,
                  (struct topic){"cause", cause_names[cause], NULL, cause_infos[cause].words});
    }
}

static void search_tests(struct search *search)
{
    static const char *const figures[] = {
        [METRIC_HALF_ROUND_TRIP] = "The figure is half the round trip, in microseconds.",
        [METRIC_ROUND_TRIP] = "The figure is the whole round trip, in microseconds.",
        [METRIC_BANDWIDTH] = "The figure is payload, in decimal Gb/s.",
    };

    for (enum test test = 0; test < TEST_COUNT; test++) {
        const struct test_info *info = &test_infos[test];
        struct explanation words = test_has(test, TEST_IS_MESH)
                                       ? mesh_explanations[test_has(test, TEST_NEEDS_DEVICE)]
                                       : verb_explanations[info->verb];

        if (!is_sought(search, test_names[test]) &&
            !(info->alias && is_sought(search, info->alias)))
            continue;
        const char *figure =
            info->span
                ? arena_printf(search->arena, "The figure is %s, in microseconds.", info->span)
                : figures[info->metric];
        words.meaning = arena_printf(search->arena, "%s %s", words.meaning, figure);
        found(search, (struct topic){"test", test_names[test], info->title, words});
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
        found(search, (struct topic){
                          "completion status",
                          arena_printf(search->arena, "%u", status->number),
                          arena_printf(search->arena, "%s, %s", status->name, status->text),
                          *explain_status(status->number),
                      });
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
            words.meaning = arena_printf(search->arena, "%s Up to %u an hour are let by.",
                                         words.meaning, rule->tolerated_per_hour);
        found(search, (struct topic){"counter", text_printable(search->arena, name),
                                     arena_printf(search->arena, "%s; %s", table->title,
                                                  counter_class_names[rule->class]),
                                     words});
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
                     "'%.200s' is no check, cause, test, counter or completion status%s",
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

const char *topics_to_text(struct arena *arena, const struct topic_list *topics)
{
    struct text_list lines = {0};

    FOR_EACH (topic, topics) {
        text_list_add(arena, &lines, "%s %s%s%s", topic->kind, topic->name,
                      topic->title ? ": " : "", topic->title ? topic->title : "");
        add_paragraph(arena, &lines, "Meaning", topic->explanation.meaning);
        add_paragraph(arena, &lines, "Usual causes", topic->explanation.usual_causes);
        add_paragraph(arena, &lines, "Next step", topic->explanation.next_step);
        *LIST_ADD(arena, &lines) = "";
    }
    return text_list_join(arena, &lines, "\n");
}

json_t *topics_to_json(const struct topic_list *topics)
{
    json_t *array = json_array();

    FOR_EACH (topic, topics) {
        const struct explanation *words = &topic->explanation;

        json_array_append_new(array, json_pack("{ss ss ss* ss ss ss}", "kind", topic->kind, "name",
                                               topic->name, "title", topic->title, "meaning",
                                               words->meaning, "usual_causes", words->usual_causes,
                                               "next_step", words->next_step));
    }
    return array;
}
