/* Rows from the output of the site's own programs. docs/checking.md has the format. */
#include "checks/check.h"

#include <string.h>

#define MOST_ROWS 256
#define MOST_ERROR_LINES 3

/* The output of one program. Its rows are those of the context from `first_row` on. */
struct reader {
    const struct check_context *context;
    const struct program_run *run;
    size_t first_row;
};

static size_t row_count(const struct reader *reader)
{
    return reader->context->rows->count - reader->first_row;
}

/* A site's row never passes for a built-in check's. */
static struct check_row *add_row(const struct reader *reader, enum result result,
                                 const char *subject, const char *summary)
{
    const struct check_context *context = reader->context;
    const char *name = reader->run->name ?: context->check->name;
    struct check_row *row =
        row_add(context, result, result == RESULT_FAIL ? CAUSE_SITE_CHECK : CAUSE_NONE, subject,
                "%s", summary);
    row->check = context->find_check(name) ? arena_printf(context->arena, "site-%s", name) : name;
    return row;
}

static bool result_by_name(const char *word, enum result *result)
{
    for (*result = 0; *result < RESULT_PENDING; (*result)++) {
        if (text_equal(word, result_names[*result]))
            return true;
    }
    return false;
}

static void set_cause(struct check_row *row, const char *name)
{
    const enum cause cause = cause_by_name(name);

    /* The first two causes are about reaching the host, and change the exit code. */
    if (row->result == RESULT_FAIL || row->result == RESULT_INFO)
        row->cause = cause > CAUSE_AGENT_INCOMPATIBLE ? cause : CAUSE_SITE_CHECK;
}

static const char *member(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static bool add_json_row(const struct reader *reader, const json_t *object)
{
    const struct check_context *context = reader->context;
    const json_t *evidence = json_object_get(object, "evidence");
    struct check_row *row;
    enum result result;

    if (!result_by_name(member(object, "result"), &result) || !member(object, "summary"))
        return false;
    row = add_row(reader, result, member(object, "subject"), member(object, "summary"));
    if (member(object, "check") && !context->find_check(member(object, "check")))
        row->check = arena_strdup(context->arena, member(object, "check"));
    if (member(object, "cause"))
        set_cause(row, member(object, "cause"));
    row->fix = fix_sentence(context->arena, member(object, "fix"));
    if (json_is_string(evidence))
        row_evidence(context, "%s", json_string_value(evidence));
    for (size_t i = 0; i < json_array_size(evidence); i++) {
        if (json_is_string(json_array_get(evidence, i)))
            row_evidence(context, "%s", json_string_value(json_array_get(evidence, i)));
    }
    return true;
}

static bool read_json(const struct reader *reader, const char *line)
{
    json_t *object = json_loads(line, 0, NULL);
    const bool understood = add_json_row(reader, object);

    json_decref(object);
    return understood;
}

static bool read_detail(const struct reader *reader, const char *key, const char *text)
{
    const struct check_context *context = reader->context;
    struct check_row *row;

    if (row_count(reader) == 0)
        return false;
    row = last_row(context);
    if (text_equal(key, "evidence"))
        row_evidence(context, "%s", text);
    else if (text_equal(key, "fix"))
        row->fix = fix_sentence(context->arena, text);
    else if (text_equal(key, "subject"))
        row->subject = text;
    else if (text_equal(key, "cause"))
        set_cause(row, text);
    else
        return false;
    return true;
}

/* "RESULT summary" begins a row, and "key: text" adds to it. */
static bool read_line(const struct reader *reader, const char *line)
{
    struct arena *arena = reader->context->arena;
    char *word = text_trim(arena_strdup(arena, line));
    char *rest = word + strcspn(word, ": \t");
    enum result result;

    if (!*word || *word == '#')
        return true;
    if (*word == '{')
        return read_json(reader, word);
    if (*rest)
        *rest++ = '\0';
    rest = text_trim(rest);
    if (!result_by_name(word, &result))
        return *rest && read_detail(reader, word, rest);
    add_row(reader, result, NULL, *rest ? rest : "it gave no summary");
    return true;
}

/* What is wrong with the output, or NULL. */
static const char *read_output(const struct reader *reader)
{
    struct arena *arena = reader->context->arena;
    const char *output = reader->run->output;
    const struct text_list lines = text_split(arena, output ?: "", "\n");
    const char *problem = reader->run->truncated ? "printed too much" : NULL;

    FOR_EACH (line, &lines) {
        if (!read_line(reader, *line) && !problem)
            problem = text_valid_utf8(
                arena, arena_printf(arena, "printed a line that is not a row: %.60s", *line));
        if (row_count(reader) > MOST_ROWS)
            return "printed too many rows";
    }
    return problem;
}

/* Gives each FAIL the evidence and the fix that a finding needs; tells whether there was one. */
static bool complete_failures(const struct reader *reader, const char *path)
{
    const struct check_context *context = reader->context;
    bool failed = false;

    for (size_t i = reader->first_row; i < context->rows->count; i++) {
        struct check_row *row = &context->rows->items[i];

        if (row->result != RESULT_FAIL)
            continue;
        failed = true;
        text_list_add(context->arena, &row->evidence, "reported by %s", path);
        if (!row->fix.count)
            fix_say(context->arena, &row->fix, "see what %s tests", path);
    }
    return failed;
}

static bool broke_off(const struct program_run *run)
{
    return run->outcome == RUN_TIMED_OUT || run->outcome == RUN_SIGNALLED ||
           (run->outcome == RUN_EXITED && run->status != 0);
}

/* A broken check says nothing about the host, so it is SKIP: a typo must not drain a fleet. */
static void report_broken(const struct reader *reader, const char *path, const char *problem)
{
    const struct check_context *context = reader->context;
    const char *errors = reader->run->errors;
    const struct text_list lines = text_split(context->arena, errors ?: "", "\n");

    add_row(reader, RESULT_SKIP, NULL, arena_printf(context->arena, "the check %s", problem))
        ->unfinished = broke_off(reader->run);
    row_evidence(context, "%s", path);
    for (size_t i = 0; i < lines.count && i < MOST_ERROR_LINES; i++)
        row_evidence(context, "stderr: %s", lines.items[i]);
}

static void judge_run(const struct check_context *context, const struct program_run *run)
{
    const struct reader reader = {context, run, context->rows->count};
    const char *path = run->path ?: "a site check";
    const char *problem = read_output(&reader);
    const bool failed = complete_failures(&reader, path);

    if (run->outcome != RUN_EXITED || (run->status != 0 && !failed))
        problem = run_outcome_text(context->arena, run);
    else if (!problem && row_count(&reader) == 0)
        problem = "printed no row";
    if (problem)
        report_broken(&reader, path, problem);
}

static void run(const struct check_context *context)
{
    const struct fact_program_runs *runs = &context->facts->site_checks;

    FOR_EACH (each, &runs->value)
        judge_run(context, each);
    if (!KNOWN(*runs) && runs->presence != FACT_NOT_COLLECTED && runs->presence != FACT_NOT_THERE)
        row_unknown(context, NULL, "the checks directory", runs->presence);
}

const struct check site_check = {
    .name = "site",
    .set = SET_SITE,
    .title = "the site's own programs, in --checks-dir",
    .explanation =
        {
            "Each executable in /etc/uetdiag/checks.d gets the facts on stdin and prints rows, "
            "which appear under its own name.",
            "One that crashes, hangs, prints junk, or can be changed by others is skipped, with "
            "the reason. After a hang, a crash or an exit status other than 0, the verdict is not "
            "PASS.",
            "Run the program by hand. Each line is `PASS text`, `FAIL text`, `INFO text` or `SKIP "
            "text`.",
        },
    .rules =
        "A line that begins with PASS, FAIL, INFO or SKIP is a row. The lines after it may add "
        "`subject:`, `evidence:`, `fix:` and `cause:`. A line may instead be a JSON object with "
        "the keys of a row in --json. It needs `result` and `summary`. Blank lines, and those that "
        "begin with `#`, are ignored.\n"
        "A FAIL with no `cause:` gets the cause site-check. An INFO makes a finding only where it "
        "has a cause. The fix is shown as a sentence, and is never among a finding's `commands`.\n"
        "A check is broken if it cannot start, crashes, runs for more than 10 s, exits with an "
        "error and no FAIL row, prints no row, prints a line that is not a row, or prints more "
        "than 256 rows or 64 KiB. It is not run if anyone but root and the user can change it. No "
        "host is blamed for a broken check. The rows that it did print still count.\n"
        "--ignore takes a check's file name. A check whose name a built-in check has gets `site-` "
        "in front of it.",
    .needs = NEEDS_NOTHING,
    .nothing_to_judge = "there is no site check",
    .run = run,
};
