/* What one command line does. A mode is a row of mode_infos[], and a file of its own. */
#ifndef RUNNER_MODES_MODES_H
#define RUNNER_MODES_MODES_H

#include "core/report/report.h"

struct collect_request;
struct program;
struct run;

/* Where the flags ask for several, as in `-p --dry-run`, the first of them runs. */
enum run_mode {
    RUN_HELP,
    RUN_VERSION,
    RUN_LIST,
    RUN_EXPLAIN,
    RUN_WATCH,
    RUN_LOAD,
    RUN_RETEST, /* until its file is read; then the mode of that run */
    RUN_DRY_RUN,
    RUN_JOB,
    RUN_SOAK,
    RUN_TROUBLESHOOT,
    RUN_LOGS,
    RUN_PCAP,
    RUN_MATRIX,
    RUN_FABRIC,
    RUN_CHECKS, /* where they ask for none */
    RUN_MODE_COUNT
};

#define RUN_BIT(mode) (1U << (mode))

/* Returns the exit code, or a negative errno with program->error set. */
typedef int mode_main(struct program *program);

/* Fills in facts, cells or observations. Every row and finding is made from those afterwards. */
typedef void mode_observer(struct run *run);

struct mode_info {
    const char *flag; /* as messages name it */
    mode_main *main;
    mode_observer *observe; /* for run_task(); or NULL */
    enum mode report_mode;  /* what its report is saved as */
    unsigned int refines;   /* RUN_BIT() of a mode that has to be asked for as well, or 0 */
    bool ignores_flags;     /* nothing is settled for it, so nothing more can be refused */
    bool has_hosts;         /* it needs a launcher */
    bool has_report;        /* so every format serves, and not only text and JSON */
    bool runs_checks;       /* the basic ones, unless others are named */
    bool measures;          /* it is about traffic, by default between all nodes of an allocation */
    bool has_workloads;     /* the user chooses its tests, engines and patterns */
};

extern const struct mode_info mode_infos[RUN_MODE_COUNT];

mode_main help_main, version_main, list_main, explain_main, watch_main, load_main, dry_run_main,
    observe_main;
mode_observer mode_fabric, observe_with_fabric;
mode_observer mode_job, mode_soak, mode_diagnose, mode_matrix, mode_troubleshoot;

void wait_out_interval(struct run *run, uint32_t interval_ms);

/* Waits, and then each host's `facts` become its `earlier`. One that fails keeps what it had. */
void read_hosts_again(struct run *run, struct collect_request request, uint32_t interval_ms);

#endif
