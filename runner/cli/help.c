#include "runner/cli/topics.h"
#include "runner/program.h"
#include "ui/page.h"

#define PAGE_COLUMNS 80
#define INDENT 2
#define LEAST_GAP 2
#define HELP_COLUMN 29
#define PURPOSE_COLUMN 46
#define EXIT_COLUMN 7

const struct help_section help_sections[SECTION_COUNT] = {
    [SECTION_MODES] = {"What to do",
                       {{"-d", "is this host fit?"},
                        {"-p -H 'n[01-16]'", "how fast is every pair?"},
                        {"-t -H n1 n2 n3", "why does it fail; what do I type?"},
                        {"--logs slurm-4711.out", "why did my job die?"},
                        {"--job 4712", "what does this job wait for?"},
                        {"--soak 10m -H 'n[01-16]'", "what fails only now and then?"},
                        {"--fabric --sudo", "which InfiniBand cable is bad?"},
                        {"--pcap n1.pcap", "what is wrong in this UET capture?"},
                        {"--retest run.json", "is that saved failure fixed?"},
                        {"--watch -H n1 n2", "what are the ports doing now?"},
                        {"--explain 12", "what is completion status 12?"}}},
    [SECTION_HOSTS] = {"Hosts (this one without -H; nothing needs installing on the others)",
                       {{"-d -H @hosts.txt -u ops", "check every host in a file"},
                        {"-p -H n1=10.1.0.1 n2=10.1.0.2", "send to these addresses"}}},
    [SECTION_PREPARING] = {"Preparing the hosts",
                           {{"--sudo --ensure-device rxe0 --link-type rxe --netdev eth0",
                             "make a soft-RoCE device"},
                            {"-p -H n1 n2 --workdir src --prepare make", "build there first"}}},
    [SECTION_JUDGING] = {"What is judged",
                         {{"-d --expect ports=8 rate=400", "is every port up, at full rate?"},
                          {"-d --interval 10", "which error counters grow?"},
                          {"-d --baseline good.json", "what changed since that --save?"}}},
    [SECTION_MEASURING] = {"How it is measured",
                           {{"-P write_bw -s 4k:1M -H n1 n2", "bandwidth, size by size"},
                            {"-p --device all -H n1 n2", "every rail"},
                            {"-P write_bw --pattern many-to-one -H 'n[1-8]'",
                             "seven hosts send to the first"},
                            {"-p --tos 106 -H n1 n2", "in the job's traffic class"}}},
    [SECTION_OUTPUT] = {"Output",
                        {{"-p -H n1 n2 --save run.json", "keep a run"},
                         {"--load run.json --format html", "make a page of it, to share"},
                         {"--load run.json --interactive", "browse it in the console"},
                         {"-d -H 'n[01-16]' --failed-hosts", "which nodes to drain"}}},
};

static const char *const help_opening[] = {
    "Usage: uetdiag [-d | -p | -t | -w] [-H HOST...] [OPTION...]",
    "Checks RDMA hosts, measures every pair, and names the cause of a failure.",
};

static void put_item(struct page *page, const char *usage, size_t column, const char *meaning)
{
    page_line(page, INDENT);
    page_put(page, STYLE_PLAIN, usage);
    page->cursor += LEAST_GAP;
    page_move(page, column);
    page_wrap(page, STYLE_PLAIN, meaning);
}

static void put_examples(struct page *page, enum option_section section)
{
    page_line(page, 0);
    for (const struct example *example = help_sections[section].examples; example->arguments;
         example++)
        put_item(page, page_format(page, "$ uetdiag %s", example->arguments), PURPOSE_COLUMN,
                 example->purpose);
}

static void put_section(struct page *page, enum option_section section)
{
    page_paragraph(page);
    page_put(page, STYLE_PLAIN, page_format(page, "%s:", help_sections[section].title));
    for (size_t i = 0; i < option_count; i++) {
        const struct topic option = option_topic(&page->arena, &option_table[i]);

        if (option_table[i].section == section)
            put_item(page, option.name, HELP_COLUMN, option.title);
    }
    put_examples(page, section);
}

/* It has to fit 24 rows, with the prompt. */
static void put_common_commands(struct page *page)
{
    static const char *const common_options[] = {"hosts", "sudo", "device", "save", "json"};

    put_examples(page, SECTION_MODES);
    page_line(page, 0);
    FOR_EACH_IN_ARRAY (name, common_options) {
        const struct topic option = option_topic(&page->arena, option_by_name(*name));

        put_item(page, option.name, HELP_COLUMN, option.title);
    }
    page_line(page, 0);
    page_text(page, 0, STYLE_PLAIN, "--help lists every option, and --explain NAME explains one.");
}

static void put_every_option(struct page *page)
{
    const struct topic_list exit_codes = exit_code_topics(&page->arena);

    for (enum option_section section = 0; section < SECTION_COUNT; section++)
        put_section(page, section);
    page_paragraph(page);
    page_put(page, STYLE_PLAIN, "Exit codes:");
    FOR_EACH (code, &exit_codes)
        put_item(page, code->name, EXIT_COLUMN, code->title);
    page_line(page, 0);
    page_text(
        page, 0, STYLE_PLAIN,
        "Lists take spaces or commas. `uetdiag --explain NAME` says more about an option, and "
        "`man uetdiag` also has the checks and the causes.");
}

int help_main(struct program *program)
{
    struct page page = {.width = PAGE_COLUMNS};

    FOR_EACH_IN_ARRAY (line, help_opening)
        page_text(&page, 0, STYLE_PLAIN, *line);
    if (program->options.brief_help)
        put_common_commands(&page);
    else
        put_every_option(&page);
    const int status = program_print(program, (struct output){.page = &page});
    arena_free(&page.arena);
    return status;
}
