/* The lowest rungs of RDMA: does anything get through, and by every operation? */
#include "core/base/clock.h"
#include "diagnose/ladder/climb.h"

#define SLOW_CM_MS 2500 /* it takes a lost packet to pass this */

/* It presents as RoCE, and sends none. */
static bool is_erdma_compat(const struct climb *climb, const struct endpoint *end)
{
    const struct facts *facts = report_host(climb->report, end->host)->facts;
    const struct rdma_device *device = facts ? facts_device(facts, end->device) : NULL;

    return end->fabric == FABRIC_ROCE && device && text_equal(device->driver, "erdma");
}

static void advise_on_filter(struct climb *climb, struct symptom *symptom,
                             const struct endpoint *end)
{
    const enum fabric fabric = end->fabric;

    if (fabric == FABRIC_INFINIBAND)
        ADVISE(climb->arena, &symptom->account,
               SAY("check that the subnet manager has a route to {host}, and that it shares a "
                   "partition with its peers, one of them as a full member:"),
               RUN("grep -rv 0x0000 /sys/class/infiniband/{device}/ports/{port}/pkeys"));
    else if (fabric == FABRIC_IWARP)
        ADVISE(climb->arena, &symptom->account,
               SAY("allow the iWARP connections' TCP ports in the firewall and the security group "
                   "of {host}, and check that iwpmd runs where the adapter needs it"));
    else if (is_erdma_compat(climb, end))
        ADVISE(climb->arena, &symptom->account,
               SAY("allow the 16 TCP ports of eRDMA's Compat mode, from 30608 unless "
                   "reserve_ports_base moves them, in the security group of {host}"));
    else
        ADVISE(climb->arena, &symptom->account,
               SAY("allow UDP port 4791 in the ACLs of the switches that serve {host}"));
}

/* Nothing was sent, so nothing can have been dropped. */
static enum result report_unconnected(struct climb *climb, struct pair *pair,
                                      const struct attempt *attempt)
{
    const struct probe_error *error =
        attempt->result.error ?: &(struct probe_error){.stage = STAGE_CONNECT};
    struct symptom *symptom = report_failure(climb, pair, error->cause ?: CAUSE_UNKNOWN,
                                             "queue pairs", "cannot be connected");

    symptom_stopped_by(symptom, error);
    cite_attempt(climb, symptom, attempt);
    account_say(climb->arena, &symptom->account,
                "it failed at the stage '%s' on %s, before any RDMA packet was sent",
                stage_names[error->stage], error->host ?: pair->log->from.host);
    account_text(climb->arena, &symptom->account, "stage", stage_names[error->stage]);
    if (pair->log->from.fabric == FABRIC_ROCE)
        ADVISE(climb->arena, &symptom->account,
               SAY("on {host}, see that the GID's netdev has a route and a neighbour entry for the "
                   "peer:"),
               RUN("ip route get {peer} oif {netdev}"), RUN("ip neighbour show dev {netdev}"));
    ADVISE(climb->arena, &symptom->account, SAY("the driver on {host} may have logged why:"),
           RUN_AS_ROOT("dmesg -T"));
    return RESULT_FAIL;
}

static enum result report_silence(struct climb *climb, struct pair *pair, struct tally rdma,
                                  bool tcp_passed)
{
    const enum fabric fabric = pair->log->from.fabric;
    struct symptom *symptom =
        tcp_passed || pair->ip_arrives
            ? report_failure(climb, pair, CAUSE_RDMA_FILTERED, "RDMA",
                             tcp_passed ? "is dropped, while TCP passes"
                                        : "is dropped, while IP gets through")
            : report_failure(climb, pair, CAUSE_UNKNOWN, "RDMA", "gets no answer");

    account_say(climb->arena, &symptom->account,
                "all %zu queue pairs failed, also with a long timeout; %s", rdma.failed,
                tcp_passed         ? "TCP passes between the same addresses"
                : pair->ip_arrives ? "IP packets arrive at the same addresses"
                                   : "with no IP to compare, a filter cannot be told from a "
                                     "missing route");
    cite_attempt(climb, symptom, rdma.failure);
    cite_lost_direction(climb, symptom);
    advise_on_filter(climb, symptom, &pair->log->from);
    if (fabric == FABRIC_ROCE && !is_erdma_compat(climb, &pair->log->from))
        consult_firewalls(climb, symptom, DROPPED_ROCE, run_dscp(climb));
    return RESULT_FAIL;
}

static enum result judge_silence(struct climb *climb, struct pair *pair, struct tally rdma,
                                 bool tcp_passed)
{
    const enum trial_outcome outcome = rdma.failure->result.outcome;

    pair->blocked = true;
    if (outcome == TRIAL_REJECTED)
        return report_unexplained(climb, pair, "small sends", rdma.failure);
    /* iWARP connects by sending, and the others do not. */
    if (outcome == TRIAL_UNCONNECTED && pair->log->from.fabric != FABRIC_IWARP)
        return report_unconnected(climb, pair, rdma.failure);
    const enum result plain = plain_class_passes(climb, pair);

    if (plain == RESULT_PENDING)
        return plain;
    return plain == RESULT_PASS ? report_run_class(climb, pair)
                                : report_silence(climb, pair, rdma, tcp_passed);
}

enum result rung_queue_pairs(struct climb *climb, struct pair *pair)
{
    const struct observation *observation = verbs_contact(climb, pair);

    if (!observation)
        return RESULT_PENDING;
    const struct tally rdma = tally_of(observation, VERB_SEND, CARRIER_NONE);

    if (rdma.passed) {
        pair->round_trip_ms = rdma.fastest_ns / NS_PER_MS;
        return RESULT_PASS;
    }
    if (!rdma.failed) {
        climb->remark = "this device has no reliable connections to try";
        pair->blocked = true;
        return RESULT_SKIP;
    }
    if (rdma.failure->result.outcome == TRIAL_NOT_RUN &&
        report_if_not_run(climb, pair, observation))
        return RESULT_FAIL;
    return judge_silence(climb, pair, rdma,
                         tally_of(observation, VERB_TCP, CARRIER_NONE).passed > 0);
}

enum result rung_operations(struct climb *climb, struct pair *pair)
{
    static const enum verb verbs[] = {VERB_WRITE, VERB_READ, VERB_ATOMIC};
    struct trial_list trials = {0};
    enum result result = RESULT_PASS;

    FOR_EACH_IN_ARRAY (verb, verbs)
        trials_add(climb, &trials, trial_of(pair, *verb, SMALL_BYTES), 1);
    const struct observation *observation = run_with_retry(climb, pair, "operations", trials);

    if (!observation)
        return RESULT_PENDING;
    if (report_if_not_run(climb, pair, observation))
        return RESULT_FAIL;
    FOR_EACH (attempt, &observation->attempts) {
        const char *name = verb_plurals[attempt->trial.verb];

        if (attempt->result.outcome == TRIAL_UNSUPPORTED)
            climb->remark = arena_printf(climb->arena, "the device has no %s; the rest pass", name);
        if (!failed(attempt))
            continue;
        result = report_unexplained(
            climb, pair, arena_printf(climb->arena, "even the smallest %s", name), attempt);
        pair->blocked |= attempt->trial.verb != VERB_ATOMIC;
    }
    return result;
}

static enum result report_slow_cm(struct climb *climb, struct pair *pair,
                                  const struct attempt *attempt)
{
    struct symptom *symptom =
        report_failure(climb, pair, CAUSE_UNKNOWN, "RDMA CM connections", "are slow to set up");

    symptom->result = RESULT_INFO;
    account_say(climb->arena, &symptom->account,
                "%s: the first try timed out, and the second took %.1f s; a request that is lost "
                "is sent again after about 4 s",
                pair_text(climb->arena, pair), attempt->result.connect_ms / 1e3);
    account_number(climb->arena, &symptom->account, "connect_ms", attempt->result.connect_ms);
    ADVISE(climb->arena, &symptom->account,
           SAY("jobs will connect, but late: look for drops on the switch port of {host}"));
    return RESULT_INFO;
}

/* RC, and TCP that is bound to a netdev, take a peer with no route to be on the link. */
static enum result report_cm_failure(struct climb *climb, struct pair *pair,
                                     const struct attempt *attempt)
{
    const struct pair *lacking =
        pair_next_hop(climb, pair).reach == REACH_UNREACHABLE ? pair : pair->reverse;

    if (pair_next_hop(climb, lacking).reach != REACH_UNREACHABLE)
        return report_unexplained(climb, pair, "RDMA CM connections", attempt);
    struct symptom *symptom = report_no_route(climb, pair);

    cite_attempt(climb, symptom, attempt);
    account_say(climb->arena, &symptom->account,
                "%s has no route to %s on %s: RDMA CM fails; plain RC passes, as it needs none",
                lacking->log->from.host, lacking->log->to.address,
                lacking->log->from.netdev ?: "its netdev");
    return RESULT_FAIL;
}

enum result rung_cm(struct climb *climb, struct pair *pair)
{
    if (!pair_has_ip(pair)) {
        climb->remark = "RDMA CM needs IP addresses, and the ports have none";
        return RESULT_SKIP;
    }
    const struct observation *observation = cm_exchange(climb, pair);

    if (!observation)
        return RESULT_PENDING;
    const struct attempt *attempt = first_attempt(observation);

    if (delivered(attempt))
        return attempt->result.connect_ms > SLOW_CM_MS ? report_slow_cm(climb, pair, attempt)
                                                       : RESULT_PASS;
    if (failed(attempt) && attempt->result.outcome != TRIAL_NOT_RUN)
        return report_cm_failure(climb, pair, attempt);
    climb->remark = failure_text(climb->arena, attempt);
    return RESULT_SKIP;
}
