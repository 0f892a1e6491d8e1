/* The modes that end in a report: observe or load, then judge, save and print. */
#include "checks/changes.h"
#include "core/base/file.h"
#include "core/model/search.h"
#include "core/report/inventory.h"
#include "core/report/retest.h"
#include "core/report/saved.h"
#include "diagnose/diagnose.h"
#include "runner/console/console_state.h"
#include "runner/earlier_runs.h"
#include "runner/fabric/files.h"
#include "runner/history.h"
#include "runner/modes/logs.h"
#include "runner/modes/pcap.h"
#include "runner/program.h"
#include "runner/redact/redact.h"
#include "runner/run.h"
#include "ui/formats/formats.h"

#include <errno.h>
#include <signal.h>
#include <sys/utsname.h>
#include <unistd.h>

static enum exit_code exit_code_of_verdict(const struct report *report)
{
    const struct criteria *criteria = &report->criteria;

    if (report->verdict != RESULT_SKIP)
        return report->verdict == RESULT_FAIL ? EXIT_FAILED : EXIT_NOTHING_FAILED;
    if (retest_count(report, RETEST_NOT_TESTED) > 0)
        return EXIT_USAGE_OR_UNREACHABLE;
    if (report->unanswered)
        return EXIT_USAGE_OR_UNREACHABLE;
    if (report_unit(report) == UNIT_CELLS)
        return EXIT_FAILED; /* no cell could be measured */
    /* A script may name checks that only some of its hosts can have. */
    if (report_unit(report) == UNIT_CHECKS && !criteria->basic_set &&
        ANY_OF(host, &report->hosts, host->facts) && !ANY_OF(row, &report->checks, row->unfinished))
        return EXIT_NOTHING_FAILED;
    return EXIT_USAGE_OR_UNREACHABLE;
}

/* It has no verdict, so only whether every adapter could be read counts. */
static enum exit_code exit_code_of_inventory(const struct report *report)
{
    const bool hung = ANY_OF(finding, &report->findings,
                             finding->cause == CAUSE_DEVICE_HUNG && finding->result == RESULT_FAIL);

    return hung || !ANY_OF(host, &report->hosts, host->facts) ? EXIT_USAGE_OR_UNREACHABLE
                                                              : EXIT_NOTHING_FAILED;
}

static enum exit_code exit_code_of(const struct report *report, bool inventory)
{
    enum exit_code code = inventory ? exit_code_of_inventory(report) : exit_code_of_verdict(report);

    if (report->interrupted)
        return EXIT_INTERRUPTED;
    /* By the rows, so that --allow-unreachable and --ignore count. */
    FOR_EACH (row, &report->checks) {
        if (row->cause == CAUSE_PREPARE_FAILED)
            code = EXIT_PREPARE_FAILED;
        else if (row->cause == CAUSE_DEVICE_SETUP_FAILED)
            code = EXIT_DEVICE_SETUP_FAILED;
        else if (row->result == RESULT_FAIL && cause_precedes_judging(row->cause))
            return EXIT_USAGE_OR_UNREACHABLE;
    }
    return code;
}

/* Everything that can be refused is refused before a host is touched. */
static int check_files(struct program *program)
{
    const struct options *options = &program->options;
    const char *const destinations[] = {options->save, options->output};
    struct error *error = &program->error;

    if (options->redact) {
        program->options.redaction_key = ARENA_NEW(&program->arena, struct redaction_key);
        if (redaction_key_get(program->options.redaction_key, error) < 0)
            return -1;
    }
    FOR_EACH_IN_ARRAY (path, destinations) {
        if (*path && !text_equal(*path, "-") && file_check_writable(*path, error) < 0)
            return -1;
    }
    if (options->node_name_map && (options->fabric || program->report.fabric)) {
        program->options.node_names = ARENA_NEW(&program->arena, struct node_names);
        if (node_names_read(&program->arena, options->node_name_map, options->node_names, error) <
            0)
            return -1;
    }
    return earlier_runs_open(&program->arena, options, program->report.origin.redacted,
                             &program->options.earlier_runs, error);
}

/* A run that saw nothing is not worth an earlier one: where it was stopped, or that is its
 * baseline. */
static bool spares(struct program *program, const char *path)
{
    const struct report *report = &program->report;
    const char *baseline = program->options.baseline;

    if (program->options.load || program->options.fabric_dump ||
        ANY_OF(host, &report->hosts, host->facts) || !file_is_replaceable(path) ||
        access(path, F_OK) < 0)
        return false;
    if (!report->interrupted && !(baseline && text_equal(file_identity(&program->arena, baseline),
                                                         file_identity(&program->arena, path))))
        return false;
    error_format(&program->error, "%s; %s is unchanged",
                 report->interrupted ? "the run was stopped before any host answered"
                                     : "no host answered",
                 path);
    program_complain(program);
    return true;
}

/* Once hosts have been measured, a signal waits until the result is on disk. */
static void hold_signals(int how)
{
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGHUP);
    sigprocmask(how, &signals, NULL);
}

static bool save(struct program *program, struct text_list observed_notes)
{
    const char *path = program->options.save;
    const bool failed = path && !spares(program, path) &&
                        saved_write(path, &program->report, observed_notes, &program->error) < 0;

    if (failed)
        program_complain(program);
    return !failed;
}

/* Any other report may go to a vendor. */
static bool stays_on_the_screen(const struct options *options)
{
    return options->format <= FORMAT_TEXT && !options->output && isatty(STDOUT_FILENO);
}

static bool keep_in_history(struct program *program, struct text_list observed_notes)
{
    const char *folder = program->options.history;
    const bool failed = folder && (program->report.hosts.count > 0 || program->report.fabric) &&
                        history_keep(folder, &program->report, observed_notes, &program->error) < 0;

    if (failed)
        program_complain(program);
    return !failed;
}

static int judge_and_print(struct program *program)
{
    const struct options *options = &program->options;
    struct report *report = &program->report;

    if (options->node_names && report->fabric)
        node_names_apply(&report->arena, options->node_names, report->fabric);
    if (options->redaction_key &&
        report_redact(report, options->redaction_key, &program->error) < 0)
        return -EINVAL;
    earlier_runs_attach(options->earlier_runs, report);
    /* What is gone has its name from the earlier run, which may have been saved without a map. */
    if (options->node_names && report->fabric && !report->origin.redacted)
        node_names_apply(&report->arena, options->node_names, report->fabric);
    struct text_list observed_notes = report->notes;
    struct console_outcome console = {0};
    diagnose(report);
    const bool kept = keep_in_history(program, observed_notes);
    bool saved = save(program, observed_notes);
    /* A run that was stopped just now is over; one that was saved so can still be browsed. */
    if (options->interactive && (options->load || !report->interrupted))
        console = interactive_attend(options, report, &observed_notes);
    if (console.changed && !text_equal(options->save, "-"))
        saved = save(program, observed_notes);
    const enum exit_code code = !saved || !kept     ? EXIT_USAGE_OR_UNREACHABLE
                                : console.signalled ? EXIT_INTERRUPTED
                                                    : exit_code_of(report, options->inventory);
    if (options->format == FORMAT_FAILED_HOSTS || options->format == FORMAT_SUSPECTED_HOSTS ||
        options->format == FORMAT_PROMETHEUS)
        ui_print_obstacles(report, stderr);
    if (options->inventory)
        report_into_inventory(report);
    if (options->format == FORMAT_PROMETHEUS)
        report->error_counts = error_counts_of(&report->arena, report);
    if (spares(program, options->output))
        return (int)code;
    if (!file_is_replaceable(options->output))
        hold_signals(SIG_UNBLOCK);
    if (!stays_on_the_screen(options))
        report->exec_template = NULL;
    return program_print(program, (struct output){.report = report, .format = options->format})
               ?: (int)code;
}

int observe_main(struct program *program)
{
    const struct options *options = &program->options;

    if (check_files(program) < 0 || (options->logs.count && logs_collect(program) < 0) ||
        (options->captures.count && pcap_collect(program) < 0))
        return -EINVAL;
    if (options->fabric) {
        struct report *report = &program->report;

        report->fabric = ARENA_NEW(&report->arena, struct ib_fabric);
        if (options->fabric_dump &&
            ib_dump_read(&report->arena, options->fabric_dump, report->fabric, &program->error) < 0)
            return -EINVAL;
    }
    if (options->history || file_is_replaceable(options->save ?: options->output))
        hold_signals(SIG_BLOCK);
    if (run_task(options, &program->report, NULL, &program->error) < 0)
        return -EINVAL;
    const int code = judge_and_print(program);
    hold_signals(SIG_UNBLOCK);
    return code;
}

int load_main(struct program *program)
{
    const struct options *options = &program->options;
    struct report *report = &program->report;
    struct utsname here;

    if (saved_read(options->load, report, &program->error) < 0 || check_files(program) < 0)
        return -EINVAL;
    if (options->also_asked && options->also_asked->report_mode != report->mode &&
        !(options->also_asked->report_mode == MODE_FABRIC && report->fabric))
        return FAIL_WITH(&program->error, EINVAL,
                         "%s is not a run of %s, and --load measures nothing", options->load,
                         options->also_asked->flag);
    report->loaded_on = uname(&here) == 0 ? arena_strdup(&report->arena, here.nodename) : "";
    criteria_override(&report->arena, &report->criteria, &options->criteria);
    report->allow_unreachable |= options->allow_unreachable;
    return judge_and_print(program);
}
