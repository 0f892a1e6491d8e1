/* Everything that a run saw and concluded. The runner fills it in, and ui only reads it. */
#ifndef CORE_REPORT_REPORT_H
#define CORE_REPORT_REPORT_H

#include "core/base/json_writer.h"
#include "core/base/map.h"
#include "core/model/protocol.h"
#include "core/model/result.h"
#include "core/report/criteria.h"
#include "core/report/mesh.h"
#include "core/report/processes.h"
#include "core/report/run_settings.h"
#include "core/report/workload.h"

struct capture_files;
struct difference_list;
struct earlier_finding;
struct facts;
struct ib_fabric;
struct inventory_row_list;
struct job_log;
struct observations;
struct soak;

enum result {
    RESULT_PASS,
    RESULT_FAIL,
    RESULT_SKIP,
    RESULT_INFO,
    RESULT_PENDING, /* a cell or a rung that is still to come; never in a finished report */
    RESULT_COUNT
};

enum mode {
    MODE_DIAGNOSE,
    MODE_MATRIX,
    MODE_TROUBLESHOOT,
    MODE_JOB,
    MODE_LOGS,
    MODE_PCAP,
    MODE_SOAK,
    MODE_FABRIC,
    MODE_COUNT
};

/* What a run is made of: its summary counts these, and its CSV has a line for each. */
enum work_unit {
    UNIT_CHECKS,
    UNIT_CELLS,
    UNIT_STEPS,
    UNIT_RANKS,
    UNIT_EPISODES,
    UNIT_CABLES,
    UNIT_COUNT
};

/* Whose fault it is that a host could not be used. */
enum failure_suspect {
    SUSPECT_UNSETTLED,   /* it did not answer; its own, unless no other host did */
    SUSPECT_HOST,        /* it is stuck, or did not answer while others did */
    SUSPECT_COORDINATOR, /* no other host answered at that time */
    SUSPECT_LOGIN,       /* an account, a key, a name, a flag, or a limit of this machine */
    SUSPECT_COUNT
};

/* Why a host has no facts, or was lost later. */
struct host_failure {
    enum cause cause; /* CAUSE_NONE for none */
    const char *summary;
    struct text_list evidence;
    struct fix fix;
    enum failure_suspect suspect;
};

/* What --prepare or --ensure-device came to on a host. */
struct setup_record {
    const char *check;
    const char *subject; /* or NULL */
    struct setup_outcome outcome;
    bool unfinished; /* the run ended first */
};

struct setup_record_list LIST_OF(struct setup_record);

struct host {
    const char *name;              /* as the report shows it */
    const char *argument;          /* as -H takes it, for commands that the report suggests */
    const char *login_address;     /* the IP address that was logged in to, or NULL */
    const char *data_address;      /* from `=data-address`, or NULL */
    const struct facts *facts;     /* NULL until collected */
    const struct facts *earlier;   /* from --interval or --baseline, or NULL */
    const struct facts *last_good; /* under --history, where `earlier` is of a run that failed */
    struct text_list rail_ports;   /* "mlx5_1/1": unusable, though its peers use that rail */
    struct host_failure failure;
    struct setup_record_list setup;
};

struct check_row {
    const char *host;
    const char *check;
    const char *subject; /* "mlx5_0/1", "eth1"...; NULL for the host as a whole */
    enum result result;
    const char *summary;
    struct text_list evidence;
    enum cause cause;
    struct fix fix;
    bool waived;
    bool unfinished;  /* a SKIP that may hide a fault, so that the verdict cannot be PASS */
    bool either_host; /* it differs from other hosts, and nothing tells which side is right */
    const char *role; /* in a row of port-role, for scripts: "fabric"...; or NULL */
};

/* Of a cell's p50 or bandwidth over --repeat runs. The cell's own figures are the median run's. */
struct spread {
    uint32_t runs;
    double min;
    double max;
};

/* Of a mesh's probes. */
struct probe_counts {
    uint32_t sent;
    uint32_t lost;
};

struct cell {
    enum test test;
    uint16_t workload; /* from 1, into report->workloads; 0 in a plain matrix */
    bool concurrent; /* it ran at once with the rest of its table, so its figure shows contention */
    bool follow_up;  /* no flow of the pattern: it was added to tell which host is to blame */
    uint64_t size_bytes;
    enum result result; /* FAIL with figures and no error: it missed --expect */
    const struct endpoint *from;
    const struct endpoint *to;
    uint64_t started_unix_ms;
    struct measurement measurement;
    struct spread spread;
    const struct probe_error *error;    /* why it failed or was skipped, or NULL */
    const struct measurement *alone;    /* a suspect's second measurement, or NULL */
    const struct measurement *baseline; /* the same cell in --baseline, or NULL */
    struct spread baseline_spread;
    /* Where `alone` would take more queue pairs than the baseline had: alone, with as many. */
    const struct measurement *again;
    const struct byte_counts *bytes; /* NULL unless both ends could count bytes */
    double reverse_gbps;             /* the responder's part of a two-way bandwidth */
    struct probe_counts loss;
    bool outlier;
};

struct detail {
    const char *key;
    const char *text; /* NULL for a number */
    double number;
};

struct detail_list LIST_OF(struct detail);

struct finding {
    enum cause cause;
    enum result result;     /* FAIL or INFO */
    struct text_list hosts; /* only those to blame */
    bool placed; /* false where the fault may be with any of them, or on the way between */
    struct text_list sides; /* where it lies between groups of hosts: each as a range */
    const char *summary;
    struct text_list evidence;
    struct fix fix;
    struct detail_list details;
    bool waived;
};

/* One line of the troubleshooting ladder. */
struct rung {
    const char *name;
    enum result result;
    const char *summary;
};

/* A counter of faults or of lost packets, as it stands. */
struct error_count {
    const char *host;
    const char *subject; /* "mlx5_0/1", or "mlx5_0" for the device's own and its bus's */
    const char *source;  /* the netdev or PCI address that counts it; NULL for the RDMA driver */
    const char *counter;
    const char *class;
    uint64_t total;
};

struct progress {
    const char *activity; /* "logging in", "send_lat"... */
    size_t done;
    size_t total;
    uint64_t left_ms; /* 0 when it is not known */
};

/* Why an earlier run is compared with this one. */
enum since {
    SINCE_BASELINE,
    SINCE_LAST_RUN,
    SINCE_FIRST_PASS,
    SINCE_FIRST_RUN,  /* none has passed */
    SINCE_LATER_PASS, /* for what the first lacks; no change since it is listed */
    SINCE_COUNT
};

struct earlier_run {
    enum since since;
    uint64_t started_unix_ms;    /* or 0 */
    const char *name;            /* of its file in --history's folder, or NULL */
    const struct report *report; /* NULL in a saved run, which keeps only what came of it */
};

struct earlier_run_list LIST_OF(struct earlier_run);
/* When and how the run was made. Loading it does not change that. */
struct origin {
    uint64_t started_unix_ms; /* 0 where an old file does not tell */
    const char *version;      /* of the uetdiag that made it */
    const char *command;      /* one line of a shell, with no secret in it; NULL in an old file */
    const char *redacted;     /* the name of the key that its aliases were made with; or NULL */
};

struct host_list LIST_OF(struct host);
struct check_row_list LIST_OF(struct check_row);
struct cell_list LIST_OF(struct cell);
struct cell_selection LIST_OF(const struct cell *);
struct finding_list LIST_OF(struct finding);
struct earlier_finding_list LIST_OF(struct earlier_finding);
struct rung_list LIST_OF(struct rung);
struct error_count_list LIST_OF(struct error_count);

struct report {
    struct arena arena; /* holds all of it */
    enum mode mode;
    struct origin origin;
    struct criteria criteria;
    const char *login_flags;   /* "--user ops --key-file K", for suggested commands; or NULL */
    const char *exec_template; /* of --launcher exec; never saved, since a file is data */
    const char *loaded_on;     /* under --load, the name of this machine; or NULL */
    bool allow_unreachable;
    bool interrupted;
    struct run_settings settings;
    struct run_settings_list workload_settings; /* one for each workload, or none */
    struct host_list hosts;                     /* added by report_add_host() */
    struct map host_indexes;                    /* by name */
    struct check_row_list checks;
    struct cell_list cells; /* those of one test and size stand together: they are one table */
    struct workload_list workloads; /* each one's cells stand together too */
    struct total_list totals;
    struct mesh_list meshes; /* those of one test and size stand together */
    struct rung_list rungs;
    struct soak *soak;                     /* what --soak saw, or NULL */
    struct process_row_list processes;     /* of --job */
    struct observations *observations;     /* what -t tried and saw, or NULL */
    struct earlier_finding_list retest;    /* what --retest tries again */
    struct earlier_run_list compared_with; /* the oldest first */
    const char *unlike_flags;        /* that kept cells from being compared: "--qps"; or NULL */
    struct difference_list *changes; /* NULL without --baseline or --history */
    bool judged_expectations[EXPECT_KEY_COUNT];
    bool unanswered; /* an expectation, or --baseline, met nothing that it could judge */
    const struct job_log *job_log;        /* what --logs read, or NULL */
    const struct capture_files *captures; /* what --pcap read, or NULL */
    struct ib_fabric *fabric;             /* what --fabric read, or NULL */
    struct finding_list findings;
    enum result verdict;  /* PASS, FAIL or SKIP */
    const char *unjudged; /* why a kind of evidence that was asked for judged nothing; or NULL */
    struct text_list untested; /* what the verdict does not cover */
    struct text_list notes;    /* the footer: settings that matter */
    struct progress progress;
    /* Drawn from the facts just before printing, and only for the output that shows them. */
    struct error_count_list error_counts;
    const struct inventory_row_list *inventory; /* with one, the report has no verdict */
};

extern const char *const result_names[RESULT_COUNT];
extern const char *const mode_names[MODE_COUNT];
extern const struct codec origin_codec, result_codec, cell_codec, cell_list_codec;

/* Appends a host. The address holds until the next one is added. */
struct host *report_add_host(struct report *report, struct host host);
void report_name_host(struct report *report, struct host *host, const char *name);

enum work_unit report_unit(const struct report *report);

const struct host *report_host(const struct report *report, const char *name); /* or NULL */
size_t report_host_index(const struct report *report, const char *name); /* of one that it has */

/* Those of a cell's workload; 0 gives the run's own. */
const struct run_settings *report_settings(const struct report *report, uint16_t workload);

/* Adds a line to the footer, unless it is there. */
void report_add_note(struct report *report, const char *format, ...) PRINTF_LIKE(2, 3);

/* The cells of one workload, which are still the report's. 0 gives those of a plain matrix. */
struct cell_list report_workload_cells(const struct report *report, uint16_t workload);

/* The report's criteria, with those that the workload sets for itself laid over them. */
struct criteria report_workload_criteria(struct report *report, uint16_t workload);

static inline bool cell_measured(const struct cell *cell)
{
    return cell->measurement.iterations > 0;
}

/* For neighbours in report->cells. No table has two cells for one pair of endpoints. */
static inline bool cell_same_table(const struct cell *a, const struct cell *b)
{
    return a->test == b->test && a->size_bytes == b->size_bytes && a->workload == b->workload &&
           a->concurrent == b->concurrent;
}

/* It was measured because of what a mesh showed. */
static inline bool cell_follows_mesh(const struct cell *cell)
{
    return cell->follow_up && !cell->workload;
}

/* A TCP provider runs the RDMA tests too, and never stands in for RDMA. */
static inline bool cell_is_rdma(const struct cell *cell)
{
    return test_has(cell->test, TEST_NEEDS_DEVICE) && cell->from->fabric != FABRIC_SOCKETS;
}

static inline bool cell_is_loopback(const struct cell *cell)
{
    return endpoint_same(cell->from, cell->to);
}

/* The slower end's rate; 0 where either is made up. */
static inline double cell_link_gbps(const struct cell *cell)
{
    return cell->from->link_gbps < cell->to->link_gbps ? cell->from->link_gbps
                                                       : cell->to->link_gbps;
}

/* The rail that both ends are on, or 0. */
static inline uint8_t cell_rail(const struct cell *cell)
{
    return cell->from->rail == cell->to->rail ? cell->from->rail : 0;
}

/* ASCII, because JSON lets U+009B through, and a terminal takes that for the start of an escape. */
#define REPORT_JSON_STYLE (JSON_ENSURE_ASCII | JSON_REAL_PRECISION(9))
#define REPORT_JSON_FLAGS (REPORT_JSON_STYLE | JSON_INDENT(2))

/* What --json prints. Returns a negative errno if it is not whole. */
int report_print_json(const struct report *report, FILE *file);

/* The same members, in a document that has more. */
void report_write_fields(struct json_writer *writer, const struct report *report);

/* The same as a tree, for a report with few cells. A new reference. */
json_t *report_to_json(const struct report *report);

#endif
