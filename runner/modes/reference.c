/* --version, --list and --explain: what uetdiag can say without looking at any host. */
#include "checks/registry.h"
#include "diagnose/explain/explain.h"
#include "runner/cli/topics.h"
#include "runner/program.h"

int version_main(struct program *program)
{
    const char *text = *program->commit ? arena_printf(&program->arena,
                                                       "uetdiag " UETDIAG_VERSION " (commit %s)\n",
                                                       program->commit)
                                        : "uetdiag " UETDIAG_VERSION "\n";

    return program_print(program, (struct output){.text = text});
}

static json_t *list_as_json(void)
{
    json_t *checks = json_array();
    json_t *tests = json_array();

    for (size_t i = 0; i < check_count; i++) {
        const struct check *check = all_checks[i];
        json_t *aliases = json_array();

        for (const char *const *alias = check->aliases; alias && *alias; alias++)
            json_array_append_new(aliases, json_string(*alias));
        json_array_append_new(checks, json_pack("{ss ss ss so}", "name", check->name, "set",
                                                check_set_titles[check->set], "title", check->title,
                                                "aliases", aliases));
    }
    for (enum test test = 0; test < TEST_COUNT; test++)
        json_array_append_new(tests, json_pack("{ss ss so}", "name", test_names[test], "title",
                                               test_infos[test].title, "aliases",
                                               json_pack("[s*]", test_infos[test].alias)));
    return json_pack("{so so}", "checks", checks, "tests", tests);
}

int list_main(struct program *program)
{
    struct arena *arena = &program->arena;
    struct text_list lines = {0};

    if (program->options.format == FORMAT_JSON)
        return program_print(program, (struct output){.json = list_as_json()});
    for (size_t i = 0; i < check_count; i++) {
        const struct check *check = all_checks[i];

        if (i == 0 || check->set != all_checks[i - 1]->set)
            text_list_add(arena, &lines, "%s%s checks (-D NAME):\n", i ? "\n" : "",
                          check_set_titles[check->set]);
        text_list_add(arena, &lines, "  %-18s %s\n", check->name, check->title);
    }
    text_list_add(arena, &lines, "\nTests (-P NAME):\n");
    for (enum test test = 0; test < TEST_COUNT; test++) {
        const char *alias = test_infos[test].alias;

        text_list_add(arena, &lines, "  %-18s %s%s%s\n", test_names[test], test_infos[test].title,
                      alias ? "; also called " : "", alias ?: "");
    }
    text_list_add(arena, &lines, "\nuetdiag --explain NAME says more.\n");
    return program_print(program, (struct output){.text = text_list_join(arena, &lines, "")});
}

int explain_main(struct program *program)
{
    const struct options *options = &program->options;
    struct arena *arena = &program->arena;
    struct topic_list topics = {0};
    const char *what = text_list_join(arena, &options->explain, " ");
    const int status = explain(arena, what, &topics, &program->error);

    explain_usage(arena, what, &topics);
    if (!topics.count)
        return status;
    if (options->format == FORMAT_JSON)
        return program_print(program, (struct output){.json = topics_to_json(&topics)});
    return program_print(program, (struct output){.text = topics_to_text(arena, &topics)});
}
