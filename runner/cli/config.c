/* --config: `long-name = value`, one a line. */
#include "core/base/file.h"
#include "core/model/search.h"
#include "runner/cli/parser.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* A mode on the command line replaces the file's, rather than adding to it. */
static bool overruled(const struct option_info *info, const struct option_use_list *command_line)
{
    FOR_EACH (use, command_line) {
        if (use->info == info && (info->traits & OPTION_ADDS_UP))
            continue;
        const bool sets_mode =
            use->info->section == SECTION_MODES || use->info->asks == RUN_BIT(RUN_LOAD);
        const bool both_modes = sets_mode && info->section == SECTION_MODES;
        const bool narrows =
            text_equal(use->info->name, "perftest") && text_equal(info->name, "perftests");

        if (use->info == info || (both_modes && !narrows) || options_conflict(use->info, info))
            return true;
    }
    return false;
}

static char *unquoted(char *value)
{
    const size_t length = strlen(value);

    if (length < 2 || !strchr("\"'", value[0]) || strchr(value + 1, value[0]) != value + length - 1)
        return value;
    value[length - 1] = '\0';
    return value + 1;
}

/* 1 for yes, 0 for no. */
static int parse_switch(const char *value, struct error *error)
{
    static const char *const words[] = {"no", "yes", "false", "true", "off", "on", "0", "1"};

    for (size_t i = 0; value && i < ARRAY_SIZE(words); i++) {
        if (text_same_name(value, words[i]))
            return (int)(i % 2);
    }
    return value ? FAIL_WITH(error, EINVAL, "'%s' is neither yes nor no", value) : 1;
}

/* No shell has read the file, and people write ~/.ssh/key all the same. */
static const char *with_home(struct arena *arena, const char *value)
{
    const char *home = getenv("HOME");
    const int marks = *value == '@';

    if (!home || !text_starts_with(value + marks, "~/"))
        return value;
    return arena_printf(arena, "%.*s%s%s", marks, value, home, value + marks + 1);
}

static int add_setting(struct arena *arena, const struct option_info *info, char *value,
                       struct option_use_list *uses, struct error *error)
{
    if (info->arity == TAKES_NOTHING ||
        (info->traits & OPTION_SWITCH && parse_switch(value, error) >= 0)) {
        const int wanted = parse_switch(value, error);
        return wanted > 0 ? option_uses_add(arena, uses, info, NULL, error) : wanted;
    }
    if (!value && info->arity == TAKES_OPTIONAL)
        return option_uses_add(arena, uses, info, NULL, error);
    if (!value || !*value)
        return FAIL_WITH(error, EINVAL, "%s needs a value: %s = %s", info->name, info->name,
                         info->value_name);
    return option_uses_add(arena, uses, info,
                           info->traits & OPTION_REMOTE_PATH ? value : with_home(arena, value),
                           error);
}

/* A # between a pair of quotes is part of a command. */
static char *without_comment(char *line)
{
    for (char *at = line; *at; at++) {
        const bool starts_word = at == line || isspace((unsigned char)at[-1]);
        char *closing =
            strchr("\"'", *at) && (starts_word || at[-1] == '=') ? strchr(at + 1, *at) : NULL;

        if (closing) {
            at = closing;
        } else if (*at == '#' && starts_word) {
            *at = '\0';
            break;
        }
    }
    return text_trim(line);
}

static int add_line(struct arena *arena, const char *line,
                    const struct option_use_list *command_line, struct option_use_list *uses,
                    struct error *error)
{
    char *value = without_comment(arena_strdup(arena, line));

    if (!*value)
        return 0;
    const char *name = text_trim(strsep(&value, "="));
    const struct option_info *info = option_by_name(name += strspn(name, "-"));

    if (!info)
        return FAIL_WITH(error, EINVAL, "unknown option '%.80s'%s", name,
                         strchr(name, ' ') ? "; write NAME = VALUE"
                                           : option_suggestion(arena, name));
    if (text_equal(info->name, "config"))
        return FAIL_WITH(error, EINVAL, "one configuration file cannot name another");
    value = value ? unquoted(text_trim(value)) : NULL;
    return overruled(info, command_line) ? 0 : add_setting(arena, info, value, uses, error);
}

/* In a file that measures, the stages build what is measured, and the checks have no use for that.
 */
static bool builds_in_vain(const struct option_use_list *command_line, struct arena *arena,
                           const struct text_list *lines)
{
    const struct option_use_list none = {0};
    struct option_use_list all = {0};
    struct error ignored;

    if (!ANY_OF(use, command_line, use->info->section == SECTION_MODES) ||
        ANY_OF(use, command_line, use->info->asks))
        return false;
    FOR_EACH (line, lines)
        add_line(arena, *line, &none, &all, &ignored);
    return ANY_OF(use, &all, use->info->asks & (RUN_BIT(RUN_MATRIX) | RUN_BIT(RUN_TROUBLESHOOT)));
}

int config_read(struct arena *arena, const char *path, struct option_use_list *uses,
                struct error *error)
{
    struct option_use_list own = {0};
    struct text_list lines = {0};

    if (file_read_lines(arena, path, &lines, error) < 0)
        return -EINVAL;
    for (size_t i = 0; i < lines.count; i++) {
        const size_t known = own.count;

        if (add_line(arena, lines.items[i], uses, &own, error) < 0) {
            error_prefix(error, "%s line %zu", path, i + 1);
            return -EINVAL;
        }
        if (own.count > known)
            own.items[known].origin = arena_printf(arena, "%s line %zu", path, i + 1);
    }
    const bool skips_stages = builds_in_vain(uses, arena, &lines);

    FOR_EACH (use, &own) {
        if (!skips_stages || !text_equal(use->info->name, "prepare"))
            *LIST_ADD(arena, uses) = *use;
    }
    return 0;
}
