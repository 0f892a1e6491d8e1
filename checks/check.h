/* What a check is, what it sees, and how it reports. A check does no I/O. */
#ifndef CHECKS_CHECK_H
#define CHECKS_CHECK_H

#include "core/report/report.h"
#include "core/report/selection.h"

enum check_set {
    SET_STACK,
    SET_PORT,
    SET_HOST,
    SET_INFORMATION,
    SET_ERDMA,
    SET_UET,
    SET_BETWEEN_HOSTS,
    SET_PHYSICAL,
    SET_HPC, /* the only set that -d leaves out */
    SET_SITE,
    CHECK_SET_COUNT
};

/* A check whose need is not met does not run. It is SKIP if it was named or is in the Stack or
 * Port set, and otherwise prints no row. */
enum check_need {
    NEEDS_DEVICE,    /* the default: an RDMA device that --device and --exclude leave in */
    NEEDS_RDMA_HINT, /* an RDMA device, or an adapter on the bus that should have one */
    NEEDS_PEERS,     /* another host with facts */
    NEEDS_NOTHING,
};

/* What --explain prints: whole sentences. */
struct explanation {
    const char *meaning;
    const char *usual_causes;
    const char *next_step;
};

struct device_pointers LIST_OF(const struct rdma_device *);

/* An Ethernet netdev that has a cable, under a port. */
struct physical_netdev {
    const struct netdev *netdev;
    const char *subject; /* the port's; the netdev's where a bond gives the port several */
};

struct physical_netdev_list LIST_OF(struct physical_netdev);

struct check_context;

struct check {
    const char *name;
    const char *const *aliases; /* WORDS("a", "b"), or NULL */
    enum check_set set;
    bool also_hpc;     /* in the HPC set as well as in its own */
    const char *title; /* one line for --list */
    struct explanation explanation;
    const char *rules; /* for --explain: its limits and exceptions, a paragraph a line; or NULL */
    enum check_need needs;
    /* Why a run may make no row: "no eRDMA device". A check that was named then SKIPs with it. */
    const char *nothing_to_judge;

    /* A check has one or more of these. They are called in this order. */
    void (*run)(const struct check_context *context); /* once for the host */
    void (*judge_port)(const struct check_context *context, const struct port_view *view);
    /* For each cable of a real adapter's Ethernet port that is up. */
    void (*judge_link)(const struct check_context *context, const struct physical_netdev *link);
    void (*judge_device)(const struct check_context *context, const struct rdma_device *device);
    enum fabric only_fabric; /* of those ports; FABRIC_NONE for any */
    const char *only_driver; /* of those devices; NULL for any */
    bool only_hardware;      /* no software device is judged */
};

struct check_context {
    struct arena *arena;
    enum work_unit unit; /* of the run */
    const struct criteria *criteria;
    const char *login_flags; /* the report's */
    const struct host *host;
    const struct facts *facts;             /* never NULL */
    const struct facts *earlier;           /* from --interval or --baseline, or NULL */
    const struct facts *last_good;         /* which has the ports and rates to keep; or NULL */
    const struct host_list *hosts;         /* all of them, this one too; some may have no facts */
    const struct device_pointers *devices; /* those left in by --device and --exclude */
    const struct port_view_list *ports;    /* likewise */
    const struct check *check;
    const struct check *(*find_check)(const char *name); /* the registry's check_by_name() */
    void **shared; /* for what a check works out once for all hosts; holds NULL at first */
    bool named;    /* by -D or --hpc-checks */
    bool *judged_expectations; /* by key: set where a port or a host was held to it */
    struct check_row_list *rows;
    size_t first_row; /* of this check on this host */
};

/* Whether the criteria ask for this check. */
bool check_is_wanted(const struct check *check, const struct criteria *criteria);

/* Whether the check of this name is part of the run, and so reports its own faults. */
bool check_is_run(const struct check_context *context, const char *name);

/*
 * Appends a row, whose address holds until the next one is made. `subject` is "mlx5_0/1",
 * "mlx5_0", "eth1"..., or NULL for the host as a whole. The diagnosis applies --ignore.
 *
 * A FAIL or an INFO with a cause becomes a finding, so give it evidence and a fix. The finding
 * reads "SUBJECT: SUMMARY", and hosts whose rows read alike share one.
 */
struct check_row *row_add(const struct check_context *context, enum result result, enum cause cause,
                          const char *subject, const char *format, ...) PRINTF_LIKE(5, 6);
#define row_pass(context, ...) row_add(context, RESULT_PASS, CAUSE_NONE, __VA_ARGS__)
#define row_info(context, ...) row_add(context, RESULT_INFO, CAUSE_NONE, __VA_ARGS__)
#define row_skip(context, ...) row_add(context, RESULT_SKIP, CAUSE_NONE, __VA_ARGS__)
#define row_fail(context, cause, ...) row_add(context, RESULT_FAIL, cause, __VA_ARGS__)

/* For what HPC needs and lacks: FAIL in the HPC set, and INFO otherwise. */
#define HPC_RESULT(context) ((context)->criteria->hpc ? RESULT_FAIL : RESULT_INFO)

/* SKIP, with "WHAT: not permitted" or the like. */
void row_unknown(const struct check_context *context, const char *subject, const char *what,
                 enum presence presence);

#define has_rows(context) ((context)->rows->count > (context)->first_row)

/* The row that was made last. The calls below add to it. */
struct check_row *last_row(const struct check_context *context);

void row_evidence(const struct check_context *context, const char *format, ...) PRINTF_LIKE(2, 3);

/* Each adds a step to the row's fix. This one adds a sentence. */
void row_fix(const struct check_context *context, const char *format, ...) PRINTF_LIKE(2, 3);

/* A command to type on the row's host, one argument a word, with no shell syntax and no sudo. */
#define row_command(context, privilege, ...)                                             \
    fix_run((context)->arena, &last_row(context)->fix, (context)->host->name, privilege, \
            WORDS(__VA_ARGS__))

/* uetdiag with these arguments, and the run's flags, typed where it runs now and aimed at the host.
 */
void row_uetdiag(const struct check_context *context, const char *const *words);

/* How a program ended, to follow its name: "exited with status 3". */
const char *run_outcome_text(struct arena *arena, const struct program_run *run);

/* What several checks ask about their devices and ports. */

/* Those that --device and --exclude leave in, less sub-devices, which no program opens. */
struct device_pointers select_devices(struct arena *arena, const struct criteria *criteria,
                                      const struct facts *facts);

/* Its part of context->ports. */
struct port_view_list ports_of_device(const struct check_context *context,
                                      const struct rdma_device *device);

/* Whether two rows' subjects are names of one port: it, its device, netdev, driver or function. */
bool subjects_share_hardware(const struct facts *facts, const char *a, const char *b);

/* Whether an empty list of devices means that there is none. */
static inline bool devices_were_listed(const struct facts *facts)
{
    return KNOWN(facts->devices) || facts->devices.presence == FACT_NOT_THERE;
}

/* The port as --interval or --baseline saw it, if it was ACTIVE then; or NULL. */
const struct rdma_port *earlier_active_port(const struct check_context *context,
                                            const struct port_view *view);

/* The reason for a SKIP when nothing is selected. */
const char *why_no_port(const struct check_context *context);

/* Whether a selected device has this RDMA module. */
bool has_device_of(const struct check_context *context, const char *driver);

/* The entry that --gid-index names, or else the best; NULL for none. */
const struct gid_entry *chosen_gid(const struct check_context *context,
                                   const struct port_view *view);

/* The netdev that was logged in to, or NULL. */
const struct netdev *login_netdev(const struct check_context *context);

struct physical_netdev_list physical_netdevs_of(const struct check_context *context,
                                                const struct port_view *view);

#endif
