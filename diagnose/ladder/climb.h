/*
 * Inside the ladder. A rung is straight-line code that asks for the observations it needs. One that
 * has not been made yet is noted as wanted, and the rung returns RESULT_PENDING; the whole climb is
 * then run again from the bottom once it is there. So a live run and a loaded one take one path.
 */
#ifndef DIAGNOSE_LADDER_CLIMB_H
#define DIAGNOSE_LADDER_CLIMB_H

#include "core/base/units.h"
#include "core/model/reach.h"
#include "diagnose/firewall/firewall.h"
#include "diagnose/ladder/ladder.h"
#include "diagnose/trace/trace.h"
#include "diagnose/wording.h"

#define KIB 1024U
#define MIB (1024U * KIB)
#define SMALL_BYTES 8U
#define TWO_PACKETS_BYTES (8 * KIB) /* at the largest MTU */
#define ECN_BITS 2

/* A saved run is judged by the steps that the ladder had when it ran. */
enum edition {
    EDITION_FIRST,
    EDITION_FILTERS, /* traffic classes, and TCP by itself */
    EDITION_SHARES,  /* a smaller share of lost packets is looked into */
    EDITION_ROUTES,  /* flows through routers are tried with no retries, and traced */
    EDITION_LATEST = EDITION_ROUTES
};

/* A quick try fails in a fraction of a second. Only a patient one, of seconds, may blame a host. */
enum timeout_class {
    QUICK,
    LOSSY, /* as quick, with every retry: for a path that is expected to drop some packets */
    PATIENT,
    STRICT /* as patient, with no retry: one lost packet fails the trial */
};

struct pair {
    const struct pair_log *log;
    size_t index;
    size_t from; /* in report->hosts */
    size_t to;
    size_t from_nic; /* in climb->nodes */
    size_t to_nic;
    struct pair *reverse; /* itself where there is none */
    struct text_list asked;

    bool uet;     /* climbs the UET rungs, and none of the others */
    bool chosen;  /* to be climbed */
    bool suspect; /* failed the screen */
    bool urgent;  /* and in a way that would stop its own traffic */

    bool no_verbs;       /* only libfabric can drive it, so it takes that rung alone */
    bool by_libfabric;   /* it is on that rung, and trial_of() makes trials for it */
    bool small_universe; /* without which libfabric did not start */

    bool screened_clean;
    bool blocked; /* what was found makes the higher rungs meaningless, in both directions */
    bool stopped; /* it or its reverse was blocked on a lower rung */
    bool faulty;  /* has a symptom that is a FAIL */
    bool lossy;   /* loses a few packets at any load */
    bool no_tcp;
    bool ip_arrives;             /* TCP passes one way at least, or the peer itself turns it away */
    bool carries[CARRIER_COUNT]; /* small packets of this kind arrive */
    struct text_list passed;     /* the names of the rungs */

    uint32_t mtu_bytes;               /* a smaller one that works, or 0 */
    uint32_t limit_bytes[VERB_COUNT]; /* the largest message that works, or 0 */
    uint64_t round_trip_ms;
    uint64_t bytes_per_ms; /* 0 until it is measured */
};

struct end_firewall {
    const struct endpoint *end;
    struct firewall_verdict verdict;
};

/* The evidence of a symptom: what one pair showed. */
struct pair_failure {
    const struct pair *pair;
    const char *subject;     /* "RDMA writes above 38000 bytes", then where, then */
    const char *predicate;   /* "fail" */
    const struct pair *lost; /* it or its reverse, where only that direction loses packets */
    struct LIST_OF(struct end_firewall) firewalls; /* those that the traffic went through */
};

struct pair_list LIST_OF(struct pair);

struct climb {
    struct arena *arena;
    const struct report *report;
    struct pair_list pairs;
    const struct nodes *nodes;
    struct pair **loopbacks; /* by node, or NULL */
    bool has_uet;
    bool has_verbs;
    bool has_libfabric;
    bool needs_libfabric; /* the user named it, the job uses it, or nothing else drives the NICs */
    bool has_roce;        /* between hosts */
    size_t rung;
    struct batch_list wanted;
    struct wanted_trace_list traces;
    struct symptom_list symptoms;
    struct witnesses *witnesses; /* of the current rung */
    struct rung_list rungs;
    struct index_list
        symptom_ends;           /* parallel to the rungs: how many symptoms there were after it */
    const char *remark;         /* for the current rung's line, in place of its usual words */
    bool *firewall_suspects;    /* by host */
    struct text_list unclimbed; /* hosts that failed the screen, beyond those that were climbed */

    /* One pair searches for a threshold, and the others only check what it found. */
    bool searching;
    uint32_t known_size_bytes;
    uint32_t known_packet_bytes;
    uint32_t known_flight_bytes;
};

/* ask.c */

struct trial trial_of(const struct pair *pair, enum verb verb, uint32_t size_bytes);
void trials_add(struct climb *climb, struct trial_list *trials, struct trial trial, size_t copies);

/* NULL where it has not been made. */
const struct observation *observed(const struct pair *pair, const char *step);

/* NULL while it is wanted. Sets the trials' timeouts and flow labels. */
const struct observation *ask(struct climb *climb, struct pair *pair, const char *step,
                              struct trial_list trials, enum timeout_class timeouts);

/* Asks quickly, and then patiently for what failed. The result has the last word on each trial. */
const struct observation *run_with_retry(struct climb *climb, struct pair *pair, const char *step,
                                         struct trial_list trials);

/* The first attempt; a saved observation that has none gives one that was not run. */
const struct attempt *first_attempt(const struct observation *observation);

/* Wrong bytes are another rung's business: the message got there. */
static inline bool delivered(const struct attempt *attempt)
{
    return attempt->result.outcome == TRIAL_PASSED || attempt->result.outcome == TRIAL_CORRUPT;
}

static inline bool failed(const struct attempt *attempt)
{
    return !delivered(attempt) && attempt->result.outcome != TRIAL_UNSUPPORTED;
}

static inline bool climb_has_edition(const struct climb *climb, enum edition edition)
{
    return climb->report->observations->edition >= edition;
}

static inline uint8_t dscp_of(uint32_t tos)
{
    return (uint8_t)tos >> ECN_BITS;
}

static inline bool pair_is_loopback(const struct pair *pair)
{
    return pair->from == pair->to;
}

static inline struct traffic pair_traffic(const struct pair *pair)
{
    return (struct traffic){.from = &pair->log->from, .to = &pair->log->to};
}

static inline bool pair_has_ip(const struct pair *pair)
{
    return pair->log->from.address && pair->log->to.address;
}

/* symptoms.c */

extern const char *const verb_plurals[VERB_COUNT];

/* A FAIL. Those with one subject are placed together. */
struct symptom *report_failure(struct climb *climb, struct pair *pair, enum cause cause,
                               const char *subject, const char *predicate);
struct symptom *report_bad_path(struct climb *climb, struct pair *pair, const char *subject);

static inline struct pair_failure *symptom_failure(const struct symptom *symptom)
{
    return (struct pair_failure *)symptom->evidence;
}

static inline const struct pair *symptom_pair(const struct symptom *symptom)
{
    return symptom_failure(symptom)->pair;
}

/* The evidence is this end's own. */
static inline void symptom_names(struct symptom *symptom, const struct endpoint *end)
{
    symptom->site = site_at(symptom->traffic.items, end->host);
}

/* Adds a failed attempt's decoded status and vendor code, and its host where the error is local. */
void cite_attempt(struct climb *climb, struct symptom *symptom, const struct attempt *attempt);

/* A failure that fits no cause, with what was ruled out. Returns RESULT_FAIL. */
enum result report_unexplained(struct climb *climb, struct pair *pair, const char *subject,
                               const struct attempt *attempt);

/* Blocks the pair, with a symptom, if one host could not even set a trial up. */
bool report_if_not_run(struct climb *climb, struct pair *pair,
                       const struct observation *observation);

/* Of the attempts of one kind. */
struct tally {
    size_t passed;
    size_t failed;
    const struct attempt *failure; /* the first */
    const struct attempt *untried;
    uint64_t fastest_ns;
};

struct tally tally_of(const struct observation *observation, enum verb verb, enum carrier carrier);

/* Says how TCP failed between the pair's addresses. */
void cite_tcp_failure(struct climb *climb, struct symptom *symptom, const struct attempt *attempt);

const char *failure_text(struct arena *arena, const struct attempt *attempt);
const char *pair_text(struct arena *arena, const struct pair *pair);

/* contact.c: what the lowest rungs ask for. Each gives NULL while it is wanted. */

#define PATH_COUNT 64

const struct observation *verbs_contact(struct climb *climb, struct pair *pair);
const struct observation *cm_exchange(struct climb *climb, struct pair *pair);

/* By the requester's routes. */
struct next_hop pair_next_hop(const struct climb *climb, const struct pair *pair);

/* Notes the direction in which a silent pair loses its packets, where the ports' counters tell. */
void cite_lost_direction(struct climb *climb, struct symptom *symptom);

/* filters.c */

enum dropped {
    DROPPED_TCP,
    DROPPED_ROCE
};

/* Only a software device's packets go through the host's firewall. */
bool end_is_software(const struct climb *climb, const struct endpoint *end);

/* Asks for both ends' rules, where a rule could do what the cause stands for. */
void suspect_firewalls(struct climb *climb, const struct pair *pair, enum cause cause);

/* Quotes such a rule on a blamed host, and makes its deletion the fix. It places no blame. */
void describe_suspect_rules(const struct diagnosis *diagnosis, const struct fault *fault,
                            struct account *account);

/* Asks for both ends' rules. Once they are read, names the host where one drops the packets. */
void consult_firewalls(struct climb *climb, struct symptom *symptom, enum dropped dropped,
                       uint8_t dscp);
void describe_firewalls(struct arena *arena, const struct fault *fault, struct account *account);

/* rung_paths.c */

/* Whether several flows through routers lost a packet. PENDING while that is being tried. */
enum result screen_routed_flows(struct climb *climb, struct pair *pair);

/* rung_classes.c */

uint8_t run_dscp(const struct climb *climb);
void add_job_class_trials(struct climb *climb, const struct pair *pair, struct trial_list *trials);

/* For a pair that is silent in the run's class: whether DSCP 0 passes. SKIP where that is it. */
enum result plain_class_passes(struct climb *climb, struct pair *pair);
enum result report_run_class(struct climb *climb, struct pair *pair);

/* gids.c */

void read_default_gids(struct diagnosis *diagnosis, const struct climb *climb);
void list_untried_gids(struct report *report, const struct climb *climb);

/* size_threshold.c */

struct size_threshold {
    struct trial model; /* all but its size */
    uint32_t good_bytes;
    uint32_t bad_bytes;
    uint32_t hint_bytes; /* the last good size that another pair found, or 0 */
    uint32_t port_mtu_bytes;

    /* Once found: */
    const struct attempt *failure;
    const struct attempt *smaller_mtu;  /* the first bad size at a smaller MTU, or NULL */
    const struct attempt *other_flight; /* the last good size with twice as many in flight */
};

static inline bool threshold_hint_fits(const struct size_threshold *threshold)
{
    return threshold->hint_bytes >= threshold->good_bytes &&
           threshold->hint_bytes < threshold->bad_bytes;
}

/*
 * Narrows it to one byte. FAIL: found and confirmed. PASS: the failure did not come back. SKIP: it
 * comes and goes, with no sharp threshold.
 */
enum result threshold_find(struct climb *climb, struct pair *pair, const char *step,
                           struct size_threshold *threshold);

/* Of the largest packet of a message, on RoCE v2 and with the IP header. */
uint32_t packet_header_bytes(const struct pair *pair, enum verb verb);

/* The rungs. Each returns PASS, FAIL, INFO, SKIP or PENDING for one pair. */

enum result rung_tcp(struct climb *climb, struct pair *pair);
enum result rung_queue_pairs(struct climb *climb, struct pair *pair);
enum result rung_paths(struct climb *climb, struct pair *pair);
enum result rung_operations(struct climb *climb, struct pair *pair);
enum result rung_cm(struct climb *climb, struct pair *pair);
enum result rung_classes(struct climb *climb, struct pair *pair);
enum result rung_packets(struct climb *climb, struct pair *pair);
enum result rung_burst(struct climb *climb, struct pair *pair);
enum result rung_sizes(struct climb *climb, struct pair *pair);
enum result rung_deep_queue(struct climb *climb, struct pair *pair);
enum result rung_integrity(struct climb *climb, struct pair *pair);
enum result rung_registration(struct climb *climb, struct pair *pair);

enum result rung_libfabric(struct climb *climb, struct pair *pair);

enum result rung_on_link(struct climb *climb, struct pair *pair);
enum result rung_uet_tcp(struct climb *climb, struct pair *pair);
enum result rung_uet_ip(struct climb *climb, struct pair *pair);
enum result rung_uet_udp(struct climb *climb, struct pair *pair);
enum result rung_uet_frames(struct climb *climb, struct pair *pair);
enum result rung_uet_marks(struct climb *climb, struct pair *pair);

/* Symptoms that rungs of both kinds find. */
enum result report_unplanned(struct climb *climb, struct pair *pair);
struct symptom *report_no_route(struct climb *climb, struct pair *pair);
struct symptom *report_path_mtu(struct climb *climb, struct pair *pair, uint32_t packet_bytes);

/* The symptom for a threshold that follows the bytes in flight. */
enum result report_flight_threshold(struct climb *climb, struct pair *pair,
                                    const struct size_threshold *threshold);

/* Reports the size at which one of the observation's trials starts to fail. */
enum result judge_sizes(struct climb *climb, struct pair *pair,
                        const struct observation *observation, uint32_t floor_bytes);

/* rung_libfabric.c */

/* Whether the rung is on the ladder, and which pairs have no other. */
void sort_out_libfabric(struct climb *climb);

/* rung_load.c */

#define DEEP_QUEUE 64U /* what perftest and libfabric's benchmarks keep in flight, or less */

/* Small writes with a deep queue, for so long and at least so many. */
struct trial burst_of(const struct pair *pair, uint32_t count, uint32_t duration_ms);

/* Whether a batch lost enough to look into, if that takes `least_errors` where loss is usual. */
bool loss_is_suspicious(const struct climb *climb, const struct pair *pair,
                        const struct observation *observation, uint64_t least_errors);

/* rung_uet.c */

const char *carrier_text(enum carrier carrier);
struct trial packet_trial(enum carrier carrier, uint32_t size_bytes);
struct trial_list uet_contact_trials(struct climb *climb, const struct pair *pair);
uint32_t uet_full_packet_bytes(const struct climb *climb, const struct pair *pair); /* or 0 */

/* Whether the responder's device is uprot, and not one that does UET in the kernel or in hardware.
 */
bool pair_is_uprot(const struct climb *climb, const struct pair *pair);
bool pair_has_uprot(const struct climb *climb, const struct pair *pair); /* at either end */

/* Whether the pair's own traffic would fare as this packet does. If not, a symptom is excused. */
bool trial_is_like_uet(const struct climb *climb, const struct pair *pair,
                       const struct trial *trial);
enum result excuse_for_uprot(struct climb *climb, const struct pair *pair, struct symptom *symptom);

struct symptom *report_uet_filter(struct climb *climb, struct pair *pair, const char *what,
                                  const struct attempt *failure);

/* rung_marks.c */

void add_marked_trials(struct climb *climb, struct trial_list *trials, enum carrier carrier);
bool marks_changed(const struct attempt *attempt);

/* screen.c: chooses the pairs to climb; on many hosts, by one batch on each. SKIP on few. */
enum result screen_pairs(struct climb *climb);

/* outer_rungs.c: the lines for what the checks and the cells found, below and above the trials. */
void add_host_rungs(struct arena *arena, const struct report *report, struct rung_list *rungs);
void add_ru_rung(struct arena *arena, const struct report *report, struct rung_list *rungs);
void add_speed_rungs(struct arena *arena, const struct report *report, struct rung_list *rungs);

#endif
