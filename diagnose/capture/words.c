#include "diagnose/capture/words.h"

#include "core/base/units.h"
#include "core/model/uet_wire.h"
#include "diagnose/wording.h"

#include <inttypes.h>

#define READ_THE_LOGS SAY("the network delivered both packets, so read the peer's log at that time")
#define FIND_THE_LOSS \
    SAY("read the discard and error counters of both hosts and of the switch ports between them:")
#define TEST_THE_PATH SAY("this tests the path, and tells these apart:"), UETDIAG("-t")

/* clang-format off */
const struct trouble_info trouble_infos[TROUBLE_KIND_COUNT] = {
    [TROUBLE_ACKS_FILTERED] = {CAUSE_UET_FILTERED, RESULT_FAIL, true, "UET's ACKs are dropped",
        "requests from {from} reach {to}, and the ACKs are dropped in the returning direction, from {to} to {from}",
        .advice = {SAY("let the ACKs' DSCP pass in the switches' ACLs and queues, in both directions"), UETDIAG("-t")}},
    [TROUBLE_ACKS_LOST] = {CAUSE_PEER_SILENT, RESULT_FAIL, true, "UET's ACKs are lost",
        "requests from {from} reach {to}, and the ACKs are lost in the returning direction, from {to} to {from}",
        "uet-filtered, no-route or port-down in that direction, or a requester that has stopped reading",
        {TEST_THE_PATH}},
    [TROUBLE_TOO_BIG] = {CAUSE_PATH_MTU, RESULT_FAIL, true, "UET's large packets are lost",
        "packets of {bytes} from {from} to {to} are too big for the path",
        .advice = {SAY("raise the MTU of each switch port and tunnel on the way, and of the receiver; this finds the limit:"), UETDIAG("-t")}},
    [TROUBLE_PROHIBITED] = {CAUSE_UET_FILTERED, RESULT_FAIL, true, "UET's packets are rejected",
        "requests from {from} to {to} are rejected on the way",
        .advice = {SAY("allow UET's packets on the router or firewall that sent the ICMP error"), UETDIAG("-t")}},
    [TROUBLE_NO_ROUTE] = {CAUSE_NO_ROUTE, RESULT_FAIL, true, "UET's packets cannot be routed",
        "requests from {from} cannot be routed to {to}",
        .advice = {SAY("see that the peer is up, and check the routes of the router that sent the ICMP error"), UETDIAG("-t")}},
    [TROUBLE_SIZE_RULE] = {CAUSE_UET_SIZE_REJECTED, RESULT_FAIL, false, "the UET stack drops one size",
        "packets from {from} reach {to}, whose UET stack answers none of {bytes}",
        "a host on which no UET endpoint runs; another message size tells",
        {SAY("use a message size that is a power of two, or IPv6, or a stack in which this is mended")}},
    [TROUBLE_FILTERED] = {CAUSE_UET_FILTERED, RESULT_FAIL, true, "UET's packets are dropped",
        "requests leave {from}, and none reaches {to}, although TCP passes between them",
        .advice = {SAY("allow UET's packets in the switch ACL and the security group, in both directions")}},
    [TROUBLE_UNHEARD] = {CAUSE_PEER_SILENT, RESULT_FAIL, false, "no UET endpoint answers",
        "requests from {from} reach {to}, and no UET endpoint there answers",
        "a program that is not running, has stalled or uses another netdev; unequal UET_PDS or UET_SEC_* settings",
        {SAY("see that the peer's program runs, and read its log. This compares the hosts' settings:"), UETDIAG("-d")}},
    [TROUBLE_VANISHED] = {CAUSE_PEER_SILENT, RESULT_FAIL, true, "UET's packets are lost",
        "packets of {bytes} leave {from}, and do not reach {to}",
        "path-mtu, uet-filtered, link-flapping, bad-path",
        {FIND_THE_LOSS, RUN("ip -s link show {netdev}")}},
    [TROUBLE_UNANSWERED] = {CAUSE_PEER_SILENT, RESULT_FAIL, true, "UET's requests get no answer",
        "requests from {from} to {to} get no answer",
        "uet-filtered, no-route, port-down, or a peer that has died or stalled",
        {TEST_THE_PATH}},
    [TROUBLE_WRONG_JOB] = {CAUSE_UET_JOB_MISMATCH, RESULT_FAIL, false, "the job ids differ",
        "{to} refuses the requests of {from}, since they are of another job",
        .advice = {SAY("give both programs the same job id, and end any that is left from an earlier job")}},
    [TROUBLE_REFUSED] = {CAUSE_UET_REFUSED, RESULT_FAIL, false, "UET's requests are refused",
        "{to} refuses requests of {from}", .advice = {READ_THE_LOGS}},
    [TROUBLE_CHANGED] = {CAUSE_DATA_CORRUPTION, RESULT_FAIL, false, "UET's packets have bad CRCs",
        "packets between {from} and {to} have bad CRCs: {count}",
        "a fault of the mirror port or of the capturing host",
        {SAY("capture at both ends to see where they change, and read the switches' error counters")}},
    [TROUBLE_LOSS] = {CAUSE_PACKET_LOSS, RESULT_FAIL, true, "UET's packets are lost and sent again",
        "packets between {from} and {to} are lost, which took {count}",
        .advice = {FIND_THE_LOSS, UETDIAG("-t")}},
    [TROUBLE_LIGHT_LOSS] = {CAUSE_PACKET_LOSS, RESULT_INFO, true, "a few of UET's packets were sent again",
        "a few packets between {from} and {to} were lost or late, which took {count}",
        .advice = {SAY("UET mends this by itself. It fails from 3 resends, and 1 in 1000 requests")}},
    [TROUBLE_TRIMMED] = {CAUSE_LOAD_LIMIT, RESULT_INFO, false, "switches trim UET's packets",
        "a switch with a full queue trimmed {count} between {from} and {to}",
        .advice = {SAY("that is how UET meets congestion. If it slows the job, check the switches' ECN thresholds")}},
    [TROUBLE_PUT_OFF] = {CAUSE_UET_REFUSED, RESULT_INFO, false, "UET's receivers were not ready",
        "{to} was not ready for some requests of {from}",
        .advice = {SAY("the sender tries again. If it slows the job, post receives sooner or open fewer connections")}},
    [TROUBLE_LATE_ACKS] = {CAUSE_TAIL_LATENCY, RESULT_INFO, false, "UET's ACKs come late",
        "ACKs from {to} came later than {from} waits, which took {count}",
        .advice = {SAY("give the peer's program an idle CPU, or raise the sender's timeout (UET_PDS_TX_TIMEOUT, with UET_PDS=pds)")}},
};
/* clang-format on */

const char *trouble_summary(struct arena *arena, const struct trouble *trouble)
{
    const struct way *way = trouble->way;
    const bool of_packets = trouble->kind == TROUBLE_TRIMMED || trouble->kind == TROUBLE_CHANGED;
    const char *text = trouble_infos[trouble->kind].summary;

    text = text_replace(arena, text, "{count}",
                        units_count(arena, trouble->count, of_packets ? "packet" : "resend"));
    if (way->flow->stuck)
        text = text_replace(arena, text, "{bytes}",
                            units_count(arena, way->flow->stuck->ip_bytes, "byte"));
    return text_replace(arena, text_replace(arena, text, "{from}", way->from->host), "{to}",
                        way->to->host);
}

/* The watch of -t keeps no packets, so its frames cannot be looked up. */
static bool has_frames(const struct way *way)
{
    return !way->from->device;
}

/* " (frames 28, 41, 52 in n1.pcap)", or " (seen at n1)". */
static const char *where(struct arena *arena, const struct way *way, const char *frames)
{
    if (!has_frames(way))
        return arena_printf(arena, " (seen %s)", way->source);
    return arena_printf(arena, " (%s%s%s)", frames, way->source ? " " : "", way->source ?: "");
}

static const char *in_frame(struct arena *arena, const struct way *way, uint64_t frame)
{
    return where(arena, way, arena_printf(arena, "frame %" PRIu64, frame));
}

static const char *in_frames(struct arena *arena, const struct way *way,
                             const struct sighting *sighting)
{
    struct text_list numbers = {0};

    FOR_EACH (frame, &sighting->frames)
        text_list_add(arena, &numbers, "%" PRIu64, *frame);
    return where(arena, way,
                 arena_printf(arena, "frame%s %s%s", sighting->count == 1 ? "" : "s",
                              text_list_join(arena, &numbers, ", "),
                              sighting->count > numbers.count ? " and more" : ""));
}

static const char *way_text(struct arena *arena, const struct way *way)
{
    return arena_printf(arena, "%s to %s", way->from->host, way->to->host);
}

static void cite_icmp(struct arena *arena, const struct way *way, struct account *account)
{
    static const char *const meanings[ICMP_NEWS_COUNT] = {
        [ICMP_SAYS_ARRIVED] = "reached it, as its kernel does in healthy runs too",
        [ICMP_SAYS_TOO_BIG] = "is too big",
        [ICMP_SAYS_PROHIBITED] = "is prohibited",
        [ICMP_SAYS_NO_ROUTE] = "cannot be delivered"};
    const struct icmp_report *icmp = &way->flow->stuck->icmp;

    if (icmp->news)
        account_say(
            arena, account, "%s tells by ICMP that a packet of %" PRIu32 " bytes %s%s%s",
            ip_text(arena, &icmp->sender), icmp->ip_bytes, meanings[icmp->news],
            icmp->mtu_bytes ? arena_printf(arena, " for an MTU of %" PRIu32, icmp->mtu_bytes) : "",
            in_frame(arena, way, icmp->frame));
}

static void cite_stuck(struct arena *arena, const struct way *way, struct account *account)
{
    const struct capture_flow *flow = way->flow;
    const struct stuck_request *stuck = flow->stuck;

    account_say(
        arena, account, "%s: a request of %" PRIu32 " bytes, on %s, was resent %s%s, and %s%s",
        way_text(arena, way), stuck->ip_bytes, flow->over_udp ? "UDP port 4793" : "IP protocol 253",
        units_count(arena, stuck->resends, "time"),
        where(arena, way,
              arena_printf(arena, "frames %" PRIu64 " to %" PRIu64, stuck->first_frame,
                           stuck->last_frame)),
        stuck->ack_frame
            ? arena_printf(arena, "that went on after its ACK with DSCP %u%s", flow->ack_dscp,
                           has_frames(way) ? in_frame(arena, way, stuck->ack_frame) : "")
        : stuck->nacked ? "only NACKs came"
                        : "no ACK came",
        stuck->count > 1 ? arena_printf(arena, "; likewise %" PRIu64 " more", stuck->count - 1)
                         : "");
    if (way->arrived && way->arrived != flow)
        account_say(arena, account, "at %s, %s", way->to->host,
                    !way->arrived->stuck ? "its copies did not arrive"
                    : way->arrived->stuck->ack_frame
                        ? arena_printf(arena, "it arrived, and was acknowledged with DSCP %u",
                                       way->arrived->ack_dscp)
                        : "it arrived, and no ACK was sent");
    else
        cite_icmp(arena, way, account);
    if (flow->answered && !stuck->ack_frame)
        account_say(arena, account, "%s of up to %" PRIu32 " bytes got an ACK, %s",
                    units_count(arena, flow->answered, "other request"),
                    flow->largest_answered_bytes,
                    stuck->later_one_answered ? "also later than that one" : "all before that one");
}

static void cite_doubts(struct arena *arena, const struct trouble *trouble, struct account *account)
{
    const struct capture_flow *flow = trouble->way->flow;
    const struct stuck_request *stuck = flow->stuck;
    const bool is_open = trouble->kind == TROUBLE_UNANSWERED;

    if (trouble->kind == TROUBLE_SIZE_RULE || (is_open && stuck_fits_size_rule(flow)))
        account_say(arena, account, "%s", UET_SIZE_RULE);
    if ((is_open || trouble->kind == TROUBLE_UNHEARD) && flow->other_crcs && !flow->good_crcs &&
        !flow->over_udp)
        account_say(arena, account, "no CRC is right, as behind NAT, which UET does not survive");
    if (!is_open)
        return;
    if (stuck->peer_went_on && stuck->later_one_answered)
        account_say(arena, account,
                    "other requests passed meanwhile, which points at one process or at one of "
                    "several paths (bad-path)");
    if (stuck->ip_bytes > flow->largest_answered_bytes && stuck->ip_bytes > LEAST_MTU_BYTES)
        account_say(arena, account, "none as large was answered, so path-mtu fits too");
}

static void cite_codes(struct arena *arena, const struct way *way, enum trouble_kind kind,
                       struct account *account)
{
    const bool gave_up = kind == TROUBLE_REFUSED && way->flow->stuck;

    FOR_EACH (nack, &way->flow->nacks) {
        if (trouble_of_nack(nack->code) == kind || gave_up)
            account_say(arena, account, "%s: %s with code 0x%02x, %s%s", way_text(arena, way),
                        units_count(arena, nack->seen.count, "NACK"), nack->code,
                        uet_nack_text(nack->code), in_frames(arena, way, &nack->seen));
    }
    FOR_EACH (error, &way->flow->ses_errors) {
        if (trouble_of_ses_error(error->code) == kind)
            account_say(arena, account, "%s: %s with SES error 0x%02x, %s%s", way_text(arena, way),
                        units_count(arena, error->seen.count, "ACK"), error->code,
                        uet_ses_code_text(error->code), in_frames(arena, way, &error->seen));
    }
}

static void cite_resends(struct arena *arena, const struct way *way, struct account *account)
{
    const struct capture_flow *flow = way->flow;

    if (!flow->resends.count)
        return;
    account_say(
        arena, account, "%s: %s for %s%s%s%s", way_text(arena, way),
        units_count(arena, flow->resends.count, "resend"),
        units_count(arena, flow->requests, "request"), in_frames(arena, way, &flow->resends),
        flow->resends_after_ack
            ? arena_printf(arena, "; %" PRIu64 " came after the ACK had passed, so that was lost",
                           flow->resends_after_ack)
            : "",
        flow->needless_resends
            ? arena_printf(arena, "; for %" PRIu64 ", the first ACK was only late",
                           flow->needless_resends)
            : "");
}

static void cite_way(struct arena *arena, const struct way *way, enum trouble_kind kind,
                     struct account *account)
{
    const struct capture_flow *flow = way->flow;
    const struct sighting *damaged = kind == TROUBLE_TRIMMED ? &flow->trimmed : &flow->bad_crcs;

    if (flow->stuck && (trouble_is_stuck(kind) || kind == TROUBLE_REFUSED))
        cite_stuck(arena, way, account);
    if (kind == TROUBLE_LOSS || kind == TROUBLE_LIGHT_LOSS || kind == TROUBLE_LATE_ACKS)
        cite_resends(arena, way, account);
    if ((kind == TROUBLE_TRIMMED || kind == TROUBLE_CHANGED) && damaged->count)
        account_say(arena, account, "%s: %" PRIu64 " %s%s", way_text(arena, way), damaged->count,
                    kind == TROUBLE_TRIMMED
                        ? "seen trimmed"
                        : arena_printf(arena, "with a bad CRC, beside %" PRIu64 " with a good one",
                                       flow->good_crcs),
                    in_frames(arena, way, damaged));
    cite_codes(arena, way, kind == TROUBLE_LIGHT_LOSS ? TROUBLE_LOSS : kind, account);
}

static void add_details(struct arena *arena, const struct trouble *trouble, struct account *account)
{
    const struct capture_flow *flow = trouble->way->flow;
    const struct capture_flow *back = trouble->way->back->flow;
    const enum trouble_kind kind = trouble->kind;

    account_text(arena, account, "from", ip_text(arena, &flow->from));
    account_text(arena, account, "to", ip_text(arena, &flow->to));
    account_number(arena, account, "requests", (double)(flow->requests + back->requests));
    account_number(arena, account, "resends", (double)(flow->resends.count + back->resends.count));
    if (kind == TROUBLE_WRONG_JOB && flow->job)
        account_number(arena, account, "job", flow->job);
    if (!trouble_is_stuck(kind))
        return;
    /* Silence alone does not tell which of the two was lost. */
    if (kind != TROUBLE_UNANSWERED)
        account_text(arena, account, "direction",
                     kind <= TROUBLE_ACKS_LOST ? "returning" : "outgoing");
    account_number(arena, account, "packet_bytes", flow->stuck->ip_bytes);
    if (kind == TROUBLE_TOO_BIG && flow->stuck->icmp.mtu_bytes)
        account_number(arena, account, "path_mtu", flow->stuck->icmp.mtu_bytes);
}

void trouble_cite(struct arena *arena, const struct trouble *trouble, struct account *account)
{
    const struct way *way = trouble->way;

    cite_way(arena, way, trouble->kind, account);
    cite_way(arena, way->back, trouble->kind, account);
    if (trouble->kind == TROUBLE_WRONG_JOB && way->flow->job)
        account_say(arena, account, "the requests of %s are of job %" PRIu32 "%s", way->from->host,
                    way->flow->job,
                    way->back->flow->job ? arena_printf(arena, ", and those of %s of job %" PRIu32,
                                                        way->to->host, way->back->flow->job)
                                         : "");
    cite_doubts(arena, trouble, account);
    if (trouble_infos[trouble->kind].fits)
        account_say(arena, account, "the packets do not decide: it %sfits %s",
                    trouble_infos[trouble->kind].cause == CAUSE_PEER_SILENT ? "" : "also ",
                    trouble_infos[trouble->kind].fits);
    add_details(arena, trouble, account);
}
