/* The lowest rung: does IP get through between the data addresses, and if not, who stops it? */
#include "diagnose/ladder/climb.h"

#include <errno.h>

struct symptom *report_no_route(struct climb *climb, struct pair *pair)
{
    struct symptom *symptom = report_failure(climb, pair, CAUSE_NO_ROUTE, "IP traffic",
                                             "does not get through on the data network");

    ADVISE(climb->arena, &symptom->account,
           SAY("check the VLAN of the switch port and, on {host}, the address and the route:"),
           RUN("ip -br address show {netdev}"), RUN("ip route get {peer}"));
    pair->blocked = true;
    return symptom;
}

enum result report_unplanned(struct climb *climb, struct pair *pair)
{
    const struct probe_error *error = pair->log->unplanned;

    pair->blocked = true;
    if (error->unsupported) {
        climb->remark = error->message;
        return RESULT_SKIP;
    }
    struct symptom *symptom = error->cause == CAUSE_NO_ROUTE
                                  ? report_no_route(climb, pair)
                                  : report_failure(climb, pair, error->cause ?: CAUSE_UNKNOWN,
                                                   "RDMA", "could not be tested");

    symptom_stopped_by(symptom, error);
    account_say(climb->arena, &symptom->account, "%s: %s", pair_text(climb->arena, pair),
                error->message);
    if (symptom->cause != CAUSE_NO_ROUTE)
        ADVISE(
            climb->arena, &symptom->account,
            SAY("check --device, --gid-index and any =data-address against the ports of {host}:"),
            UETDIAG("-d"));
    return RESULT_FAIL;
}

/* What else is known of a pair whose TCP has failed. */
struct tcp_failure {
    const struct attempt *attempt;
    struct tally rdma;
    const struct attempt *cm; /* NULL unless plain RC passes */
    bool passes_back;
    bool peer_rejected;
};

static int code_of(const struct attempt *attempt)
{
    return attempt->result.error ? attempt->result.error->code : 0;
}

static bool is_rejected_by(const struct attempt *attempt, const char *address)
{
    struct ip_address sender;
    struct ip_address peer;

    return attempt->result.rejected_by && ip_parse(attempt->result.rejected_by, &sender) &&
           ip_parse(address, &peer) && ip_equal(&sender, &peer);
}

/* A reset does not say who sent it, so it counts only where that host is reached the other way. */
static void seek_rejection(const struct pair *pair, struct tcp_failure *failure)
{
    FOR_EACH (observation, &pair->log->observations) {
        FOR_EACH (attempt, &observation->attempts) {
            const bool reset = attempt->trial.verb == VERB_TCP && !attempt->result.rejected_by &&
                               code_of(attempt) == ECONNREFUSED;

            if (is_rejected_by(attempt, pair->log->to.address) || (reset && failure->passes_back)) {
                failure->attempt = attempt;
                failure->peer_rejected = true;
            }
        }
    }
}

/* False while an observation is wanted. */
static bool look_into(struct climb *climb, struct pair *pair, struct tcp_failure *failure)
{
    struct trial_list alone = {0};

    if (pair->reverse != pair && !pair->reverse->log->unplanned) {
        const struct observation *back = verbs_contact(climb, pair->reverse);

        if (!back)
            return false;
        failure->passes_back = tally_of(back, VERB_TCP, CARRIER_NONE).passed > 0;
    }
    if (failure->rdma.passed) {
        const struct observation *exchange = cm_exchange(climb, pair);

        if (!exchange)
            return false;
        failure->cm = first_attempt(exchange);
    }
    if (!pair_has_ip(pair))
        return true;
    seek_rejection(pair, failure);
    if (failure->peer_rejected || !failure->passes_back || failure->rdma.passed ||
        !climb_has_edition(climb, EDITION_FILTERS))
        return true;
    /* A host sends one ICMP error a second, and the queue pairs' packets may have had them all. */
    trials_add(climb, &alone, trial_of(pair, VERB_TCP, SMALL_BYTES), 1);
    return ask(climb, pair, "tcp alone", alone, PATIENT) != NULL;
}

static bool was_tried(const struct attempt *attempt)
{
    return attempt->result.outcome != TRIAL_NOT_RUN && attempt->result.outcome != TRIAL_UNSUPPORTED;
}

/* RC needs only a neighbour, so it may pass without a route. RDMA CM tells that from a firewall. */
static bool stops_rdma_too(const struct climb *climb, const struct pair *pair,
                           const struct tcp_failure *failure)
{
    const struct attempt *cm = failure->cm;

    /* What stops TCP to a host that IP does reach is a firewall, which an adapter goes around. */
    if (pair->ip_arrives && !end_is_software(climb, &pair->log->to) &&
        !end_is_software(climb, &pair->log->from))
        return false;
    if (!cm)
        return failure->rdma.failed > 0;
    return !delivered(cm) && (was_tried(cm) || code_of(failure->attempt) == ENETUNREACH);
}

static void cite_rdma(struct climb *climb, struct symptom *symptom,
                      const struct tcp_failure *failure)
{
    struct arena *arena = climb->arena;

    if (failure->cm && !was_tried(failure->cm))
        account_say(arena, &symptom->account,
                    "plain RC passes; whether RDMA CM works is not known: %s",
                    failure_text(arena, failure->cm));
    else if (symptom->result == RESULT_FAIL && failure->cm)
        account_say(arena, &symptom->account,
                    "RDMA CM fails too; plain RC passes, as it needs no route");
    else if (symptom->result == RESULT_FAIL)
        account_say(arena, &symptom->account, "RDMA fails too: %s",
                    failure_text(arena, failure->rdma.failure));
}

static void cite_filter(struct climb *climb, struct symptom *symptom,
                        const struct tcp_failure *failure)
{
    const struct pair *pair = symptom_pair(symptom);
    struct account *account = &symptom->account;

    if (failure->passes_back)
        account_say(climb->arena, account,
                    "TCP passes from %s, so the addresses and routes are good",
                    pair_text(climb->arena, pair->reverse));
    if (failure->peer_rejected) {
        account_say(climb->arena, account, "%s itself sent the reject", pair->log->to.host);
        symptom_names(symptom, &pair->log->to);
    }
    if (pair->ip_arrives && symptom->result == RESULT_FAIL) {
        account->advice = (struct advice_list){0};
        ADVISE(climb->arena, account,
               SAY("let the data network's traffic through the firewall of {host}"));
    }
    if (code_of(failure->attempt) != ENETUNREACH)
        consult_firewalls(climb, symptom, DROPPED_TCP, run_dscp(climb));
}

static struct symptom *report_tcp_alone(struct climb *climb, struct pair *pair, bool rdma_passes)
{
    struct symptom *symptom =
        report_failure(climb, pair, CAUSE_UNKNOWN, "TCP connections",
                       rdma_passes ? "fail, although RDMA is not affected" : "fail");

    symptom->result = RESULT_INFO;
    ADVISE(climb->arena, &symptom->account,
           SAY("MPI and NCCL start up over TCP: if they use this network, open its ports in the "
               "firewall of {host}"));
    pair->no_tcp = true;
    return symptom;
}

static enum result judge_tcp_failure(struct climb *climb, struct pair *pair,
                                     struct tcp_failure failure)
{
    const enum result plain = failure.rdma.passed ? RESULT_SKIP : plain_class_passes(climb, pair);

    if (plain == RESULT_PASS) {
        climb->remark = "it is dropped in this traffic class, as RDMA is";
        pair->no_tcp = true;
        return RESULT_SKIP;
    }
    if (plain == RESULT_PENDING || !look_into(climb, pair, &failure))
        return RESULT_PENDING;
    pair->ip_arrives = failure.passes_back || failure.peer_rejected;

    struct symptom *symptom = stops_rdma_too(climb, pair, &failure)
                                  ? report_no_route(climb, pair)
                                  : report_tcp_alone(climb, pair, failure.rdma.passed > 0);

    cite_tcp_failure(climb, symptom, failure.attempt);
    cite_rdma(climb, symptom, &failure);
    cite_filter(climb, symptom, &failure);
    return symptom->result;
}

enum result rung_tcp(struct climb *climb, struct pair *pair)
{
    if (pair->log->unplanned)
        return report_unplanned(climb, pair);
    const struct observation *observation = verbs_contact(climb, pair);

    if (!observation)
        return RESULT_PENDING;
    const struct tally tcp = tally_of(observation, VERB_TCP, CARRIER_NONE);
    const struct tally rdma = tally_of(observation, VERB_SEND, CARRIER_NONE);

    if (tcp.passed)
        return RESULT_PASS;
    if (tcp.failed && rdma.passed && rdma.failed && climb_has_edition(climb, EDITION_ROUTES)) {
        climb->remark = "some paths are dead, and its few connections may have taken those";
        pair->no_tcp = true;
        return RESULT_SKIP;
    }
    if (tcp.failed && tcp.failure->result.outcome != TRIAL_NOT_RUN)
        return judge_tcp_failure(climb, pair, (struct tcp_failure){tcp.failure, .rdma = rdma});
    pair->no_tcp = true;
    climb->remark = tcp.failed ? failure_text(climb->arena, tcp.failure)
                               : "the ports have no IP addresses, and need none";
    return RESULT_SKIP;
}
