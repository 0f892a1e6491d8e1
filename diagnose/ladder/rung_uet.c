/* The rungs of a UET pair. It has no RC, so the path is tried with packets of UET's two kinds. */
#include "core/model/reach.h"
#include "diagnose/ladder/climb.h"

#include <netinet/ip.h>
#include <sys/param.h>

#define TCP_CONNECTIONS 2
#define SOURCE_PORTS 32

static const char *const carrier_names[CARRIER_COUNT] = {
    [CARRIER_UET_IP] = "IP protocol 253",
    [CARRIER_UET_UDP] = "UDP port 4793",
};

const char *carrier_text(enum carrier carrier)
{
    return carrier_names[carrier];
}

struct trial packet_trial(enum carrier carrier, uint32_t size_bytes)
{
    return (struct trial){
        .verb = VERB_UD_SEND, .carrier = carrier, .size_bytes = size_bytes, .count = 1, .depth = 1};
}

static const struct facts *facts_at(const struct climb *climb, size_t host)
{
    static const struct facts none;
    const struct facts *facts = climb->report->hosts.items[host].facts;

    return facts ? facts : &none;
}

bool pair_is_uprot(const struct climb *climb, const struct pair *pair)
{
    const struct rdma_device *device =
        facts_device(facts_at(climb, pair->to), pair->log->to.device);

    return device && device_is_software(device);
}

bool pair_has_uprot(const struct climb *climb, const struct pair *pair)
{
    return pair_is_uprot(climb, pair) || pair_is_uprot(climb, pair->reverse);
}

/* Where protocol 253 could not be tried, UDP stands in for it. */
bool trial_is_like_uet(const struct climb *climb, const struct pair *pair,
                       const struct trial *trial)
{
    return !pair_has_uprot(climb, pair) ||
           (IPTOS_ECN(trial->tos) == IPTOS_ECN_NOT_ECT &&
            (trial->carrier == CARRIER_UET_IP || !pair->carries[CARRIER_UET_IP]));
}

enum result excuse_for_uprot(struct climb *climb, const struct pair *pair, struct symptom *symptom)
{
    account_say(
        climb->arena, &symptom->account,
        "this does not stop uprot, which sends only IP protocol 253, without ECN, and heeds "
        "no DSCP; it may harm a UET adapter");
    if (!pair->carries[CARRIER_UET_IP])
        account_say(climb->arena, &symptom->account,
                    "protocol 253 itself was not seen to pass: its step says why");
    return symptom->result = RESULT_INFO;
}

/* uprot's library takes an IPv4 peer for its own next hop, and so never finds a router. */
enum result rung_on_link(struct climb *climb, struct pair *pair)
{
    const struct pair_log *log = pair->log;
    const struct net_facts *net = &facts_at(climb, pair->from)->net;
    struct ip_address own;
    struct ip_address peer;

    if (log->unplanned)
        return report_unplanned(climb, pair);
    if (pair_is_loopback(pair) || !pair_has_ip(pair) || !ip_parse(log->from.address, &own) ||
        !ip_parse(log->to.address, &peer)) {
        climb->remark = pair_is_loopback(pair) ? "there is no peer" : "the routes are not known";
        return RESULT_SKIP;
    }
    if (peer.family != IP_V4 || !pair_is_uprot(climb, pair->reverse)) {
        climb->remark = "only uprot over IPv4 needs its peers on the link";
        return RESULT_SKIP;
    }
    const struct next_hop hop = net_reach(net, log->from.netdev, &own, &peer);
    const bool routed = hop.reach == REACH_ROUTED;

    if (hop.reach == REACH_ON_LINK)
        return RESULT_PASS;
    if (hop.reach == REACH_UNKNOWN) {
        climb->remark = "the routes are not known";
        return RESULT_SKIP;
    }
    struct symptom *symptom = report_failure(climb, pair, CAUSE_NO_ROUTE, "UET traffic",
                                             "cannot be sent, since the peer is not on the link");

    account_say(
        climb->arena, &symptom->account, "%s (%s) %s %s (%s)%s", log->from.host, log->from.address,
        routed ? "reaches" : "has no route on its UET netdev to", log->to.host, log->to.address,
        routed ? arena_printf(climb->arena, " by the router %s", ip_text(climb->arena, &hop.router))
               : "");
    account_say(climb->arena, &symptom->account,
                "uprot sends IPv4 straight to the peer's MAC address, never to a router");
    ADVISE(climb->arena, &symptom->account,
           SAY("give {host} an address in its peers' subnet, or use IPv6, which uprot routes:"),
           RUN("ip -br address show {netdev}"), RUN("ip route get {peer}"));
    pair->blocked = true;
    return RESULT_FAIL;
}

/* CARRIER_NONE counts the TCP connections. */
static struct tally tally(const struct observation *observation, enum carrier carrier)
{
    return tally_of(observation, carrier == CARRIER_NONE ? VERB_TCP : VERB_UD_SEND, carrier);
}

static bool packets_arrived(const struct observation *observation)
{
    return tally(observation, CARRIER_UET_IP).passed || tally(observation, CARRIER_UET_UDP).passed;
}

struct trial_list uet_contact_trials(struct climb *climb, const struct pair *pair)
{
    struct trial_list trials = {0};

    trials_add(climb, &trials, trial_of(pair, VERB_TCP, SMALL_BYTES), TCP_CONNECTIONS);
    trials_add(climb, &trials, packet_trial(CARRIER_UET_IP, PACKET_MIN_BYTES), 1);
    trials_add(climb, &trials, packet_trial(CARRIER_UET_UDP, PACKET_MIN_BYTES), SOURCE_PORTS);
    return trials;
}

/* After any failure all of it runs again, since a bad path is only met again among many. */
static const struct observation *contact(struct climb *climb, struct pair *pair)
{
    const struct observation *quick =
        ask(climb, pair, "uet contact", uet_contact_trials(climb, pair), QUICK);

    for (size_t i = 0; quick && i < quick->attempts.count; i++) {
        if (failed(&quick->attempts.items[i]))
            return ask(climb, pair, "uet contact, patiently", uet_contact_trials(climb, pair),
                       PATIENT);
    }
    return quick;
}

enum result rung_uet_tcp(struct climb *climb, struct pair *pair)
{
    const struct observation *observation = contact(climb, pair);

    if (!observation)
        return RESULT_PENDING;
    if (report_if_not_run(climb, pair, observation))
        return RESULT_FAIL;
    const struct tally tcp = tally(observation, CARRIER_NONE);

    if (!tcp.failure || tcp.passed)
        return tcp.passed ? RESULT_PASS : RESULT_SKIP;
    const struct observation *back = contact(climb, pair->reverse);

    if (!back)
        return RESULT_PENDING;
    /* It is a firewall's doing where something else is seen to pass in both directions. */
    const bool firewall =
        tally(back, CARRIER_NONE).passed || (packets_arrived(observation) && packets_arrived(back));
    struct symptom *symptom = firewall
                                  ? report_failure(climb, pair, CAUSE_UNKNOWN, "TCP connections",
                                                   "fail, although other traffic passes")
                                  : report_no_route(climb, pair);

    cite_tcp_failure(climb, symptom, tcp.failure);
    if (firewall) {
        symptom->result = RESULT_INFO;
        ADVISE(climb->arena, &symptom->account,
               SAY("ibv_ru_pingpong and ibv_ru_rma meet on TCP port 18515: see that the firewall "
                   "of {host} allows it:"),
               RUN_AS_ROOT("nft list ruleset"));
    } else {
        account_say(climb->arena, &symptom->account,
                    "UET's packets fail too, in one direction at least");
        ADVISE(climb->arena, &symptom->account, RUN_AS_ROOT("nft list ruleset"));
    }
    return symptom->result;
}

/* Hardware may take UET's packets before the kernel sees them, unless some are seen to get by. */
static bool silence_is_proof(struct climb *climb, const struct pair *pair, enum carrier carrier)
{
    if (pair_is_uprot(climb, pair))
        return true;
    FOR_EACH (other, &climb->pairs) {
        if (pair_is_loopback(other) || pair_is_uprot(climb, other))
            continue;
        FOR_EACH (observation, &other->log->observations) {
            if (tally(observation, carrier).passed)
                return true;
        }
    }
    return false;
}

struct symptom *report_uet_filter(struct climb *climb, struct pair *pair, const char *what,
                                  const struct attempt *failure)
{
    struct symptom *symptom =
        report_failure(climb, pair, CAUSE_UET_FILTERED,
                       arena_printf(climb->arena, "packets of %s", what), "are dropped");

    cite_attempt(climb, symptom, failure);
    account_text(climb->arena, &symptom->account, "dropped", what);
    if (failure->result.outcome == TRIAL_REJECTED)
        symptom_names(symptom, &pair->log->from);
    account_say(climb->arena, &symptom->account,
                "other IP traffic passes between the same addresses");
    if (failure->trial.carrier == CARRIER_UET_IP)
        ADVISE(climb->arena, &symptom->account,
               SAY(arena_printf(climb->arena,
                                "allow %s in the switch ACL and the security group of {host}; of a "
                                "host's own filters, only those on the netdev see such packets:",
                                what)),
               RUN("tc filter show dev {netdev} egress"), RUN_AS_ROOT("nft list ruleset netdev"));
    else
        ADVISE(
            climb->arena, &symptom->account,
            SAY(arena_printf(climb->arena,
                             "allow %s in the switch ACL, the security group and the firewall of "
                             "{host}; to see its rules:",
                             what)),
            RUN_AS_ROOT("nft list ruleset"));
    return symptom;
}

static enum result judge_carrier(struct climb *climb, struct pair *pair, enum carrier carrier)
{
    const struct observation *observation = contact(climb, pair);

    if (!observation)
        return RESULT_PENDING;
    const struct tally sum = tally(observation, carrier);
    const struct tally udp = tally(observation, CARRIER_UET_UDP);

    pair->carries[carrier] = sum.passed > 0;
    if (!sum.failure) {
        if (sum.untried)
            climb->remark = failure_text(climb->arena, sum.untried);
        return sum.passed ? RESULT_PASS : RESULT_SKIP;
    }
    if (sum.passed) {
        account_say(climb->arena, &report_bad_path(climb, pair, "some UDP flows")->account,
                    "%s: packets from %zu of %zu source ports never arrived",
                    pair_text(climb->arena, pair), sum.failed, sum.failed + sum.passed);
    } else if (!silence_is_proof(climb, pair, carrier)) {
        climb->remark = "none reached the kernel, but the adapters may take them for themselves";
        return RESULT_SKIP;
    } else if (carrier == CARRIER_UET_IP && udp.failed && !udp.passed) {
        report_uet_filter(climb, pair, "IP protocol 253 and UDP port 4793", sum.failure);
        pair->blocked = true;
    } else {
        struct symptom *symptom =
            report_uet_filter(climb, pair, carrier_names[carrier], sum.failure);

        if (carrier == CARRIER_UET_UDP && pair_has_uprot(climb, pair))
            return excuse_for_uprot(climb, pair, symptom);
    }
    return RESULT_FAIL;
}

enum result rung_uet_ip(struct climb *climb, struct pair *pair)
{
    return judge_carrier(climb, pair, CARRIER_UET_IP);
}

enum result rung_uet_udp(struct climb *climb, struct pair *pair)
{
    return judge_carrier(climb, pair, CARRIER_UET_UDP);
}

/* 0 when either MTU is not known. */
uint32_t uet_full_packet_bytes(const struct climb *climb, const struct pair *pair)
{
    const struct netdev *own = facts_netdev(facts_at(climb, pair->from), pair->log->from.netdev);
    const struct netdev *peer = facts_netdev(facts_at(climb, pair->to), pair->log->to.netdev);
    const uint64_t bytes = own && peer ? MIN(own->mtu.value, peer->mtu.value) : 0;

    return bytes > PACKET_MIN_BYTES ? (uint32_t)MIN(bytes, PACKET_MAX_BYTES) : 0;
}

static enum result find_frame_limit(struct climb *climb, struct pair *pair,
                                    const struct attempt *failure)
{
    struct size_threshold threshold = {.model = packet_trial(failure->trial.carrier, 0),
                                       .good_bytes = PACKET_MIN_BYTES,
                                       .bad_bytes = failure->trial.size_bytes,
                                       .hint_bytes = climb->known_packet_bytes};
    const enum result found = threshold_find(climb, pair, "uet frames", &threshold);

    if (found == RESULT_SKIP)
        return report_unexplained(climb, pair, "with no sharp threshold, larger packets", failure);
    if (found != RESULT_FAIL)
        return found;
    struct symptom *symptom = report_path_mtu(climb, pair, threshold.good_bytes);

    fix_say(climb->arena, &symptom->account.fix,
            "Not every MTU will do for UET; the check uet-mtu tells.");
    account_say(climb->arena, &symptom->account,
                "%s: on %s, %u bytes arrive whole and %u do not; both netdevs allow %u, and "
                "UET does not fragment",
                pair_text(climb->arena, pair), carrier_names[threshold.model.carrier],
                threshold.good_bytes, threshold.bad_bytes, failure->trial.size_bytes);
    return trial_is_like_uet(climb, pair, &failure->trial) ? found
                                                           : excuse_for_uprot(climb, pair, symptom);
}

enum result rung_uet_frames(struct climb *climb, struct pair *pair)
{
    const uint32_t bytes = uet_full_packet_bytes(climb, pair);
    struct trial_list trials = {0};

    for (enum carrier carrier = CARRIER_UET_IP; bytes && carrier < CARRIER_COUNT; carrier++)
        trials_add(climb, &trials, packet_trial(carrier, bytes), pair->carries[carrier]);
    if (!bytes)
        climb->remark = "the netdevs' MTU is not known";
    if (trials.count == 0)
        return RESULT_SKIP;
    const struct observation *observation = run_with_retry(climb, pair, "uet frames", trials);

    if (!observation)
        return RESULT_PENDING;
    if (report_if_not_run(climb, pair, observation))
        return RESULT_FAIL;
    FOR_EACH (attempt, &observation->attempts) {
        if (failed(attempt))
            return find_frame_limit(climb, pair, attempt);
    }
    return delivered(first_attempt(observation)) ? RESULT_PASS : RESULT_SKIP;
}
