#include "runner/run.h"

#include "core/base/clock.h"
#include "core/base/secrets.h"
#include "core/model/variables.h"
#include "core/report/withhold.h"
#include "runner/hosts/fleet.h"
#include "runner/hosts/setup.h"
#include "runner/measure/scheduler.h"
#include "runner/modes/ticket.h"
#include "runner/terminal.h"

/* A suggested command needs these to see what this run saw. Others may be secrets. */
static bool finds_the_stack(const char *setting)
{
    static const char *const prefixes[] = {"LD_LIBRARY_PATH=", "IBV_", "RDMAV_", "UET_"};

    FOR_EACH_IN_ARRAY (prefix, prefixes) {
        if (text_starts_with(setting, *prefix))
            return true;
    }
    return false;
}

static const char *login_flags(struct arena *arena, const struct login_options *login)
{
    const struct {
        const char *flag;
        const char *value;
    } flags[] = {{"--launcher", login->launcher == LAUNCHER_SLURM
                                    ? "slurm"
                                    : launcher_shown(login->launcher_given)},
                 {"--listen", login->listen},
                 {"--user", login->user},
                 {"--key-file", login->key_file},
                 {"--agent", login->agent},
                 {"--workdir", login->workdir}};
    struct text_list words = {0};

    FOR_EACH_IN_ARRAY (flag, flags) {
        if (flag->value)
            text_list_add(arena, &words, "%s %s", flag->flag, text_shell_word(arena, flag->value));
    }
    FOR_EACH (setting, &login->environment) {
        if (finds_the_stack(*setting) && variable_shown(arena, *setting) == *setting)
            text_list_add(arena, &words, "--env %s", text_shell_word(arena, *setting));
    }
    if (login->sudo)
        *LIST_ADD(arena, &words) = "--sudo";
    return words.count ? text_list_join(arena, &words, " ") : NULL;
}

static struct run_settings settings_of(struct arena *arena, const struct options *options)
{
    struct run_settings settings = {
        .spec = options->spec,
        .polls = options->engine.polls,
        .repeat = options->repeat,
        .parallel = options->parallel,
        .interval_ms = options->interval_ms,
        .had_bin_dir = options->spec.program.bin_dir != NULL,
        .had_engine_args = options->spec.program.arguments.count > 0,
        .had_checks_dir = !text_equal(options->checks_dir, DEFAULT_CHECKS_DIR),
        .had_pid = options->pid || options->criteria.job,
    };

    settings.spec.path.tos = options->criteria.tos; /* the report's may come from the hosts */
    settings.spec.program = (struct program_settings){.rma_test = options->spec.program.rma_test};
    for (size_t i = 0; options->workload.name && i < options->targets.count; i++)
        *LIST_ADD(arena, &settings.hosts) = options->targets.items[i].label;
    return settings;
}

/* After Ctrl-C the report holds what was measured, and nothing that was still to come. */
static void drop_pending_cells(struct cell_list *cells)
{
    size_t kept = 0;

    FOR_EACH (cell, cells) {
        if (cell->result != RESULT_PENDING)
            cells->items[kept++] = *cell;
    }
    cells->count = kept;
}

static int run_on_hosts(struct run *run, const struct run_task *task, struct stage_log *log,
                        struct error *error)
{
    int status = fleet_open(run->loop, run->options, run->report, &run->fleet, error);

    if (status < 0)
        return status;
    run->scheduler = scheduler_new(run->loop, run->fleet, run->report, run->options->parallel);
    terminal_go_live(run->terminal);
    if (task) {
        agent_environment_set_all(run);
        task->work(run, task->owner);
    } else if (setup_hosts(run, log) && !run->options->setup_only) {
        if (run->options->fabric && run->options->mode->measures)
            observe_with_fabric(run);
        else
            run->options->mode->observe(run);
        observe_blamed_hosts(run);
    }
    status = fleet_close(run->fleet, error);
    scheduler_free(run->scheduler);
    drop_pending_cells(&run->report->cells);
    return status;
}

/* A job's log keeps stderr too. */
static void withhold_secrets(const struct options *options, struct report *report,
                             const struct stage_log *log)
{
    struct text_list secrets = {0};

    options_add_secret_values(&report->arena, options, &secrets);
    report_withhold_from_programs(report, &secrets);
    options_add_secret_commands(&report->arena, options, &secrets);
    report_withhold_from_setup(report, &secrets);
    FOR_EACH (line, &log->lines)
        *line = secrets_withhold(&report->arena, &secrets, *line);
}

int run_task(const struct options *options, struct report *report, const struct run_task *task,
             struct error *error)
{
    struct stage_log log = {0};
    struct loop loop = {0};
    struct run run = {.options = options, .report = report, .loop = &loop};

    report->mode = options->report_mode;
    report->origin = (struct origin){clock_unix_ms(), UETDIAG_VERSION, options->command_line, NULL};
    report->criteria = options->criteria;
    report->retest = task ? (struct earlier_finding_list){0} : options->failures;
    report->allow_unreachable = options->allow_unreachable;
    report->login_flags = login_flags(&report->arena, &options->login);
    report->exec_template = options->login.exec_template;
    report->settings = settings_of(&report->arena, options);
    FOR_EACH (workload, &options->workloads)
        *LIST_ADD(&report->arena, &report->workload_settings) =
            settings_of(&report->arena, workload);
    if (options->settings_unknown)
        report_add_note(report,
                        "%s is too old to say how it measured, so this run used the defaults.",
                        options->retest);
    if (options->fabric_dump || report->mode == MODE_PCAP || report->mode == MODE_LOGS)
        return 0; /* it has no host to reach */
    int status = terminal_open(&loop, options, report, &run.terminal, error);
    if (status == 0) {
        if (task && task->attendance)
            terminal_attend(run.terminal, task->attendance);
        status = run_on_hosts(&run, task, &log, error);
        terminal_close(run.terminal);
    }
    loop_free(&loop);
    withhold_secrets(options, report, &log);
    if (!options->redact)
        stage_log_print(&log);
    return report->interrupted && !report->hosts.count ? 0 : status; /* Ctrl-C at a prompt */
}
