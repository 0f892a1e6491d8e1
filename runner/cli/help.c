#include "runner/cli/help.h"

#include <string.h>

#define HELP_COLUMN 29
#define PURPOSE_COLUMN 46

const struct help_section help_sections[SECTION_COUNT] = {
    [SECTION_MODES] = {"What to do",
                       {{"-d", "is this host fit?"},
                        {"-p -H 'n[01-16]'", "how fast is every pair?"},
                        {"-t -H n1 n2 n3", "why does it fail; what do I type?"},
                        {"--explain 12", "what is completion status 12?"}}},
    [SECTION_HOSTS] = {"Hosts (this one without -H; nothing needs installing on the others)",
                       {{"-d -H @hosts.txt -u ops", "check every host in a file"},
                        {"-p -H n1=10.1.0.1 n2=10.1.0.2", "send to these addresses"}}},
    [SECTION_JUDGING] = {"What is judged",
                         {{"-d --expect ports=8 rate=400", "is every port up, at full rate?"},
                          {"-d --interval 10", "which error counters grow?"},
                          {"-d --baseline good.json", "what changed since that --save?"}}},
    [SECTION_MEASURING] = {"How it is measured",
                           {{"-P write_bw -s 4k:1M -H n1 n2", "bandwidth, size by size"},
                            {"-p --tos 106 -H n1 n2", "in the job's traffic class"}}},
    [SECTION_OUTPUT] = {"Output",
                        {{"-p -H n1 n2 --save run.json", "keep a run"},
                         {"--load run.json --format html", "make a page of it, to share"},
                         {"-d -H 'n[01-16]' --failed-hosts", "which nodes to drain"}}},
};

static const char help_opening[] =
    "Usage: uetdiag [-d | -p | -t | -w] [-H HOST...] [OPTION...]\n"
    "Checks RDMA hosts, measures every pair, and names the cause of a failure.";

static const char help_closing[] =
    "\nLists take spaces or commas. `man uetdiag` also has the checks and the causes.\n"
    "Exit: 0 nothing failed; 1 a preparing stage failed; 2 a check, cell or finding\n"
    "failed; 3 bad usage, or a host could not be reached; 4 a device could not be\n"
    "made; 130 interrupted.\n";

static const char *two_columns(struct arena *arena, const char *left, int column, const char *right)
{
    if (strlen(left) >= (size_t)column)
        return arena_printf(arena, "%s\n%*s%s", left, column, "", right);
    return arena_printf(arena, "%-*s%s", column, left, right);
}

static const char *option_line(struct arena *arena, const struct option_info *info)
{
    const char *usage = arena_printf(
        arena, "  %s--%s%s%s", info->letter ? arena_printf(arena, "-%c, ", info->letter) : "",
        info->name, info->value_name ? " " : "", info->value_name ?: "");

    return two_columns(arena, usage, HELP_COLUMN, info->help);
}

static void add_section(struct arena *arena, struct text_list *lines, enum option_section section)
{
    const struct example *examples = help_sections[section].examples;

    text_list_add(arena, lines, "\n%s:", help_sections[section].title);
    for (size_t i = 0; i < option_count; i++) {
        if (option_table[i].section == section)
            *LIST_ADD(arena, lines) = option_line(arena, &option_table[i]);
    }
    for (const struct example *example = examples; example->arguments; example++)
        text_list_add(arena, lines, "%s%s", example == examples ? "\n" : "",
                      two_columns(arena, arena_printf(arena, "  $ uetdiag %s", example->arguments),
                                  PURPOSE_COLUMN, example->purpose));
}

struct output help_output(struct arena *arena)
{
    struct text_list lines = {0};

    *LIST_ADD(arena, &lines) = help_opening;
    for (enum option_section section = 0; section < SECTION_COUNT; section++)
        add_section(arena, &lines, section);
    *LIST_ADD(arena, &lines) = help_closing;
    return (struct output){.text = text_list_join(arena, &lines, "\n")};
}
