#include "runner/modes/modes.h"

/* clang-format off */
const struct mode_info mode_infos[RUN_MODE_COUNT] = {
    [RUN_HELP] = {"--help", help_main, .ignores_flags = true},
    [RUN_VERSION] = {"--version", version_main, .ignores_flags = true},
    [RUN_LIST] = {"--list", .main = list_main},
    [RUN_EXPLAIN] = {"--explain", .main = explain_main},
    [RUN_WATCH] = {"--watch", watch_main, .has_hosts = true, .runs_checks = true},
    [RUN_LOAD] = {"--load", load_main, .has_report = true},
    [RUN_RETEST] = {.flag = "--retest"},
    [RUN_DRY_RUN] = {"--dry-run", dry_run_main, .refines = RUN_BIT(RUN_MATRIX),
        .has_hosts = true, .measures = true, .has_workloads = true},
    [RUN_JOB] = {"--job", observe_main, mode_job, MODE_JOB, .has_hosts = true, .has_report = true},
    [RUN_SOAK] = {"--soak", observe_main, mode_soak, MODE_SOAK,
        .has_hosts = true, .has_report = true, .measures = true},
    [RUN_TROUBLESHOOT] = {"-t", observe_main, mode_troubleshoot, MODE_TROUBLESHOOT,
        .has_hosts = true, .has_report = true, .runs_checks = true, .measures = true},
    [RUN_LOGS] = {"--logs", observe_main, .report_mode = MODE_LOGS, .has_report = true},
    [RUN_PCAP] = {"--pcap", observe_main, .report_mode = MODE_PCAP, .has_report = true},
    [RUN_MATRIX] = {"-p", observe_main, mode_matrix, MODE_MATRIX,
        .has_hosts = true, .has_report = true, .measures = true, .has_workloads = true},
    [RUN_FABRIC] = {"--fabric", observe_main, mode_fabric, MODE_FABRIC,
        .has_hosts = true, .has_report = true},
    [RUN_CHECKS] = {"-d", observe_main, mode_diagnose, MODE_DIAGNOSE,
        .has_hosts = true, .has_report = true, .runs_checks = true},
};
/* clang-format on */
