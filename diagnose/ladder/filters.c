/* What the hosts' own firewalls have to do with traffic that was dropped. */
#include "core/model/search.h"
#include "diagnose/ladder/climb.h"

#define ONLY_ROOT_READS "only root can read the firewall of %s: add --sudo to have it checked"

static const struct number_range roce_source_ports = {49152, 65535};
static const struct number_range ephemeral_ports = {32768, 60999};

bool end_is_software(const struct climb *climb, const struct endpoint *end)
{
    const struct facts *facts = report_host(climb->report, end->host)->facts;
    const struct rdma_device *device = facts ? facts_device(facts, end->device) : NULL;

    return device ? device_is_software(device) : end->link_gbps == 0;
}

/* Both directions of RoCE go to port 4791, so connection tracking never sees an answer. */
static struct packet packet_at(const struct pair *pair, const struct endpoint *end, bool inbound,
                               enum dropped dropped, uint8_t dscp)
{
    const struct endpoint *peer = end == &pair->log->from ? &pair->log->to : &pair->log->from;
    const bool tcp = dropped == DROPPED_TCP;
    struct packet packet = {.inbound = inbound,
                            .netdev = end->netdev,
                            .protocol = tcp ? "tcp" : "udp",
                            .source_port = tcp ? ephemeral_ports : roce_source_ports,
                            .destination_port =
                                tcp ? ephemeral_ports
                                    : (struct number_range){ROCE_UDP_PORT, ROCE_UDP_PORT},
                            .dscp = dscp,
                            .established = tcp && inbound == (end == &pair->log->from)};

    ip_parse(end->address, inbound ? &packet.destination : &packet.source);
    ip_parse(peer->address, inbound ? &packet.source : &packet.destination);
    return packet;
}

static struct firewall_verdict judge_end(const struct climb *climb,
                                         const struct pair_failure *failure,
                                         const struct endpoint *end, enum dropped dropped,
                                         uint8_t dscp)
{
    const struct host_firewall *firewall =
        LIST_FIND(&climb->report->observations->firewalls, host, end->host);
    struct firewall_verdict worst = {.answer = firewall ? FIREWALL_PASSES : FIREWALL_NOT_READ};

    for (int inbound = 1; firewall && inbound >= 0; inbound--) {
        if (failure->lost && inbound != endpoint_same(&failure->lost->log->to, end))
            continue;
        const struct packet packet = packet_at(failure->pair, end, inbound, dropped, dscp);
        const struct firewall_verdict verdict =
            firewall_judge(climb->arena, &firewall->listings, &packet);

        if (verdict.answer > worst.answer)
            worst = verdict;
    }
    return worst;
}

void consult_firewalls(struct climb *climb, struct symptom *symptom, enum dropped dropped,
                       uint8_t dscp)
{
    struct pair_failure *failure = symptom_failure(symptom);
    const struct pair *pair = failure->pair;
    const struct endpoint *const ends[] = {&pair->log->to, &pair->log->from};

    if (!pair_has_ip(pair) || pair_is_loopback(pair))
        return;
    FOR_EACH_IN_ARRAY (end, ends) {
        if (dropped == DROPPED_ROCE && !end_is_software(climb, *end))
            continue;
        const struct end_firewall firewall = {*end, judge_end(climb, failure, *end, dropped, dscp)};

        climb->firewall_suspects[*end == &pair->log->to ? pair->to : pair->from] = true;
        *LIST_ADD(climb->arena, &failure->firewalls) = firewall;
        if (firewall.verdict.answer == FIREWALL_DROPS && !symptom->site.host)
            symptom_names(symptom, *end);
    }
}

/* The rules that would do what a fault showed. Packets that differ in nothing else get through. */
static const struct telltale {
    enum cause cause;
    struct rule_signs signs;
} telltales[] = {
    {CAUSE_PATH_MTU, {.words = {"length"}}},
    {CAUSE_SIZE_LIMIT, {.words = {"@th,", "@ih,", "@nh,", "--u32"}}},
    {CAUSE_UNKNOWN, {.words = {"@th,", "@ih,", "@nh,", "--u32"}}},
    {CAUSE_BAD_PATH, {.words = {"sport", "hash "}}},
    {CAUSE_PACKET_LOSS, {.words = {"numgen", "statistic"}}},
    {CAUSE_LOAD_LIMIT, {.words = {"limit rate over", "--hashlimit-above"}}},
    {CAUSE_UET_FILTERED, {.words = {" 253", " 4793"}}},
    {CAUSE_DSCP_REWRITTEN, {true, {"dscp set", "ecn set", "--set-dscp", "--set-tos"}}},
};

static const struct telltale *telltale_of(enum cause cause)
{
    return FIRST_IN_ARRAY(each, telltales, each->cause == cause);
}

void suspect_firewalls(struct climb *climb, const struct pair *pair, enum cause cause)
{
    if (!telltale_of(cause) || !pair_has_ip(pair) || pair_is_loopback(pair))
        return;
    climb->firewall_suspects[pair->from] |= end_is_software(climb, &pair->log->from);
    climb->firewall_suspects[pair->to] |= end_is_software(climb, &pair->log->to);
}

static struct firewall_verdict seek_at(struct arena *arena, const struct host_firewall *firewall,
                                       const struct fault *fault, const struct site *site)
{
    const struct pair_log log = {*site->peer, .to = *site->nic};
    const struct pair pair = {.log = &log};
    const bool uet = symptom_pair(fault->first)->uet;
    const struct detail *dropped = LIST_FIND(&fault->first->account.details, key, "dropped");
    struct firewall_verdict verdict = {.answer = FIREWALL_PASSES};

    /* Each way, as RoCE or UET over UDP; and outwards as UET over IP, which is received before any
     * rule. A rule that is not about the fault's own carrier is passed over. */
    for (int way = 0; way < (uet ? 3 : 2) && verdict.answer == FIREWALL_PASSES; way++) {
        struct packet packet = packet_at(&pair, &log.to, way == 0, DROPPED_ROCE, 0);

        if (uet)
            packet.destination_port = (struct number_range){UET_UDP_PORT, UET_UDP_PORT};
        packet.from_packet_socket = way == 2;
        if (packet.from_packet_socket)
            packet.protocol = "253";
        if (!dropped || text_contains(dropped->text, way == 2 ? "IP" : "UDP"))
            verdict = firewall_seek(arena, &firewall->listings, &packet,
                                    &telltale_of(fault->first->cause)->signs);
    }
    return verdict;
}

void describe_suspect_rules(const struct diagnosis *diagnosis, const struct fault *fault,
                            struct account *account)
{
    struct arena *arena = diagnosis->arena;
    struct fix fix = fix_sentence(arena, "unless that rule is meant to be there, delete it:");

    if (!telltale_of(fault->first->cause))
        return;
    FOR_EACH (site, &fault->sites) {
        const struct host_firewall *firewall =
            LIST_FIND(&diagnosis->report->observations->firewalls, host, site->host);

        if (!firewall || !site->nic || !site->peer)
            continue;
        const struct firewall_verdict verdict = seek_at(arena, firewall, fault, site);

        if (firewall->listings.presence == FACT_NOT_PERMITTED)
            text_list_add_unique(arena, &account->evidence,
                                 arena_printf(arena, ONLY_ROOT_READS, site->host));
        if (verdict.answer == FIREWALL_PASSES)
            continue;
        text_list_add_unique(arena, &account->evidence,
                             arena_printf(arena,
                                          "the firewall of %s has a rule that can do this: %s",
                                          site->host, verdict.text));
        if (verdict.remedy.count > 0)
            *LIST_ADD(arena, &fix) =
                (struct fix_step){.host = site->host, .root = true, .argv = verdict.remedy};
    }
    if (fix.count > 1) {
        account->advice = (struct advice_list){0};
        account->fix = fix;
    }
}

/* NULL where the host's firewall cannot have seen the traffic. */
static const struct firewall_verdict *worst_at(const struct fault *fault, const struct site *site)
{
    const struct firewall_verdict *worst = NULL;

    FOR_EACH (symptom, &fault->symptoms) {
        FOR_EACH (firewall, &symptom_failure(*symptom)->firewalls) {
            if (endpoint_same(firewall->end, site->nic) &&
                (!worst || firewall->verdict.answer > worst->answer))
                worst = &firewall->verdict;
        }
    }
    return worst;
}

/* NULL for a run that read no rules. */
static const char *verdict_text(struct arena *arena, const char *host,
                                const struct firewall_verdict *verdict)
{
    if (verdict->answer == FIREWALL_PASSES)
        return arena_printf(
            arena, "the firewall of %s is clean: no nftables or iptables rule drops it", host);
    if (verdict->answer != FIREWALL_NOT_READ)
        return arena_printf(arena, "the firewall of %s %s it: %s", host,
                            verdict->answer == FIREWALL_DROPS ? "drops" : "may drop",
                            verdict->text);
    if (text_equal(verdict->text, presence_names[FACT_NOT_PERMITTED]))
        return arena_printf(arena, ONLY_ROOT_READS, host);
    return verdict->text ? arena_printf(arena, "the firewall rules of %s are not known: %s", host,
                                        verdict->text)
                         : NULL;
}

/* The rule is the whole of the fault, so its remedy replaces the advice. */
static void prescribe(struct arena *arena, struct account *account, const char *host,
                      const struct firewall_verdict *verdict)
{
    const char *sentence =
        verdict->catches_all ? "let the traffic past that rule" : "delete that rule";

    if (account->fix.count == 0 && verdict->rule)
        account_text(arena, account, "rule", verdict->rule);
    if (account->fix.count == 0 && verdict->handle)
        account_number(arena, account, "handle", (double)verdict->handle);
    account->advice = (struct advice_list){0};
    if (!ANY_OF(step, &account->fix, text_starts_with(step->text, sentence)))
        fix_say(arena, &account->fix, "%s%s", sentence, verdict->remedy.count ? ":" : "");
    if (verdict->remedy.count)
        *LIST_ADD(arena, &account->fix) =
            (struct fix_step){.host = host, .root = true, .argv = verdict->remedy};
}

void describe_firewalls(struct arena *arena, const struct fault *fault, struct account *account)
{
    bool in_doubt = false;

    FOR_EACH (site, &fault->sites) {
        const struct firewall_verdict *verdict = site->nic ? worst_at(fault, site) : NULL;

        if (!verdict)
            continue;
        const char *text = verdict_text(arena, site->host, verdict);

        if (text)
            text_list_add_unique(arena, &account->evidence, text);
        if (verdict->answer == FIREWALL_DROPS)
            prescribe(arena, account, site->host, verdict);
        else
            in_doubt |= verdict->answer != FIREWALL_PASSES;
    }
    if (in_doubt)
        ADVISE(arena, account, SAY("look for a rule that drops it in the firewall of {host}:"),
               RUN_AS_ROOT("nft list ruleset"));
}
