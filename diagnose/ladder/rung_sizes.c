/* Sizes: first whole packets, then messages up to 1 MiB. A threshold is found to the byte. */
#include "core/base/hostrange.h"
#include "diagnose/ladder/climb.h"

#include <sys/param.h>

#define JUMBO_SEGMENTS_BYTES 16000U
#define LARGEST_BYTES MIB
/* A path is too slow for the largest size when one such message would take longer than this. */
#define LONGEST_MESSAGE_MS 1000
#define PAYLOAD_ALIGNMENT 4U

static const enum verb sized_verbs[] = {VERB_WRITE, VERB_READ, VERB_SEND};

struct sweep {
    const char *step;
    uint32_t floor_bytes; /* passed on a lower rung */
    const struct observation *observation;
};

/* The bracket around one verb's smallest failure; `failure` is NULL when it had none. */
static struct size_threshold bracket(const struct pair *pair, const struct sweep *sweep,
                                     enum verb verb)
{
    struct size_threshold threshold = {.model = trial_of(pair, verb, 0),
                                       .good_bytes = sweep->floor_bytes};

    FOR_EACH (attempt, &sweep->observation->attempts) {
        if (attempt->trial.verb == verb && failed(attempt) &&
            (!threshold.failure || attempt->trial.size_bytes < threshold.bad_bytes)) {
            threshold.failure = attempt;
            threshold.bad_bytes = attempt->trial.size_bytes;
            threshold.port_mtu_bytes = attempt->result.mtu_bytes;
        }
    }
    FOR_EACH (attempt, &sweep->observation->attempts) {
        if (attempt->trial.verb == verb && attempt->trial.size_bytes < threshold.bad_bytes)
            threshold.good_bytes = MAX(threshold.good_bytes, attempt->trial.size_bytes);
    }
    return threshold;
}

/* Lowering it on one host alone would only trade this fault for an mtu-mismatch. */
static void advise_smaller_mtu(struct climb *climb, struct symptom *symptom, uint32_t packet_bytes)
{
    const char *mtu = arena_printf(climb->arena, "%u", packet_bytes);

    ADVISE(climb->arena, &symptom->account,
           SAY("raise the MTU of the switch ports and tunnels that serve {host}; until then, lower "
               "it on every host:"));
    FOR_EACH (pair, &climb->pairs) {
        const struct endpoint *own = &pair->log->from;

        if (pair_is_loopback(pair) && own->netdev &&
            own->rail == symptom->traffic.items->from->rail)
            fix_run(climb->arena, &symptom->account.fix, own->host, AS_ROOT,
                    WORDS("ip", "link", "set", own->netdev, "mtu", mtu));
    }
}

struct symptom *report_path_mtu(struct climb *climb, struct pair *pair, uint32_t packet_bytes)
{
    const bool ip = pair->log->from.fabric != FABRIC_INFINIBAND;
    struct symptom *symptom = report_failure(
        climb, pair, CAUSE_PATH_MTU,
        arena_printf(climb->arena, "%spackets above %u bytes", ip ? "IP " : "", packet_bytes),
        "are dropped");

    account_number(climb->arena, &symptom->account, "largest_packet_bytes", packet_bytes);
    account_number(climb->arena, &symptom->account, "last_good_bytes", packet_bytes);
    account_number(climb->arena, &symptom->account, "first_bad_bytes", packet_bytes + 1);
    if (ip)
        advise_smaller_mtu(climb, symptom, packet_bytes);
    else
        ADVISE(climb->arena, &symptom->account,
               SAY("compare the MTU of the switch ports and of the partition that serve {host} "
                   "with the adapters'"));
    climb->known_packet_bytes = packet_bytes;
    return symptom;
}

/* RDMA pads a payload to 4 bytes, so it places the threshold only that closely; TCP does it
 * exactly. */
static void report_rdma_packet_threshold(struct climb *climb, struct pair *pair,
                                         const struct size_threshold *threshold)
{
    const bool roce = pair->log->from.fabric == FABRIC_ROCE;
    uint32_t packet_bytes = MIN(threshold->good_bytes, threshold->port_mtu_bytes) +
                            (roce ? packet_header_bytes(pair, threshold->model.verb) : 0);

    if (climb->known_packet_bytes - packet_bytes < PAYLOAD_ALIGNMENT)
        packet_bytes = climb->known_packet_bytes;
    struct symptom *symptom = report_path_mtu(climb, pair, packet_bytes);

    if (threshold->model.verb == VERB_READ) /* the long packets are the answers */
        symptom->traffic.items[0] = pair_traffic(pair->reverse);
    account_say(climb->arena, &symptom->account,
                "at path MTU %u, %s of %u bytes pass and of %u bytes fail",
                threshold->port_mtu_bytes, verb_plurals[threshold->model.verb],
                threshold->good_bytes, threshold->bad_bytes);
    cite_attempt(climb, symptom, threshold->failure);
    if (!threshold->smaller_mtu || !delivered(threshold->smaller_mtu)) {
        pair->blocked = true;
        return;
    }
    pair->mtu_bytes = threshold->smaller_mtu->trial.mtu_bytes;
    account_say(climb->arena, &symptom->account, "the same message passes at path MTU %u",
                pair->mtu_bytes);
    account_number(climb->arena, &symptom->account, "working_mtu_bytes", pair->mtu_bytes);
}

static void report_size_limit(struct climb *climb, struct pair *pair,
                              const struct size_threshold *threshold)
{
    const enum verb verb = threshold->model.verb;
    struct symptom *symptom = report_failure(
        climb, pair, CAUSE_SIZE_LIMIT,
        arena_printf(climb->arena, "%s above %u bytes", verb_plurals[verb], threshold->good_bytes),
        "fail");

    symptom->kind = arena_printf(climb->arena, "%u", threshold->good_bytes);
    account_text(climb->arena, &symptom->account, "operation", verb_names[verb]);
    account_number(climb->arena, &symptom->account, "last_good_bytes", threshold->good_bytes);
    account_number(climb->arena, &symptom->account, "first_bad_bytes", threshold->bad_bytes);
    account_text(climb->arena, &symptom->account, "follows", "message size");
    account_say(climb->arena, &symptom->account,
                "%u bytes pass and %u fail, on %s with a long timeout%s", threshold->good_bytes,
                threshold->bad_bytes,
                pair->by_libfabric ? arena_printf(climb->arena, "a new endpoint of libfabric's %s",
                                                  threshold->failure->result.provider ?: "provider")
                                   : "new queue pairs",
                threshold->smaller_mtu ? arena_printf(climb->arena, ", and at MTU %u too",
                                                      threshold->smaller_mtu->trial.mtu_bytes)
                                       : "");
    account_say(climb->arena, &symptom->account,
                "it follows message size, not bytes in flight: two of %u bytes at once pass",
                threshold->good_bytes);
    cite_attempt(climb, symptom, threshold->failure);
    if (pair->by_libfabric && !pair->no_verbs && !pair->faulty)
        ADVISE(climb->arena, &symptom->account,
               SAY("verbs has no such limit here, so update libfabric on {host}, and until then "
                   "split messages at that size. To have the provider say why:"),
               UETDIAG("-t --engine libfabric --debug --env FI_LOG_LEVEL=warn"));
    else if (symptom->site.host)
        ADVISE(climb->arena, &symptom->account,
               SAY("the request never left {host}: update the driver and firmware of {device}, and "
                   "give the vendor this code; until then, split messages at that size"));
    else
        ADVISE(climb->arena, &symptom->account,
               SAY("split messages at that size, until you find the filter or offload that "
                   "inspects RDMA headers on {host} or its switch port:"),
               RUN_AS_ROOT("nft list ruleset"), RUN("tc filter show dev {netdev} ingress"));
    climb->known_size_bytes = threshold->good_bytes;
}

/* Returns whether the threshold holds for the other operations too, so that they need no search. */
static bool report_threshold(struct climb *climb, struct pair *pair,
                             const struct size_threshold *threshold)
{
    const bool lost = threshold->failure->result.outcome == TRIAL_LOST;
    const bool unsplittable =
        !threshold->smaller_mtu && threshold->good_bytes < threshold->port_mtu_bytes;

    if (lost && ((threshold->smaller_mtu && delivered(threshold->smaller_mtu)) ||
                 (unsplittable && climb->known_packet_bytes))) {
        report_rdma_packet_threshold(climb, pair, threshold);
        return true;
    }
    if (threshold->other_flight && failed(threshold->other_flight)) {
        report_flight_threshold(climb, pair, threshold);
        return true;
    }
    pair->limit_bytes[threshold->model.verb] = threshold->good_bytes;
    report_size_limit(climb, pair, threshold);
    return false;
}

static uint32_t hint_bytes(const struct climb *climb, const struct pair *pair, enum verb verb,
                           const struct size_threshold *threshold)
{
    const uint32_t header_bytes = packet_header_bytes(pair, verb);

    if (climb->known_packet_bytes > header_bytes &&
        climb->known_packet_bytes < threshold->port_mtu_bytes + header_bytes)
        return (climb->known_packet_bytes - header_bytes) / PAYLOAD_ALIGNMENT * PAYLOAD_ALIGNMENT;
    return climb->known_size_bytes ? climb->known_size_bytes : climb->known_flight_bytes;
}

static enum result judge_rdma(struct climb *climb, struct pair *pair, const struct sweep *sweep)
{
    enum result result = RESULT_PASS;

    FOR_EACH_IN_ARRAY (verb, sized_verbs) {
        struct size_threshold threshold = bracket(pair, sweep, *verb);
        const struct attempt *failure = threshold.failure;

        if (!failure)
            continue;
        threshold.hint_bytes = hint_bytes(climb, pair, *verb, &threshold);
        const enum result found = threshold_find(climb, pair, sweep->step, &threshold);

        if (found == RESULT_PENDING ||
            (found == RESULT_FAIL && report_threshold(climb, pair, &threshold)))
            return found;
        if (found == RESULT_SKIP && !pair->lossy) {
            pair->blocked = true;
            return report_unexplained(climb, pair,
                                      arena_printf(climb->arena,
                                                   "with no sharp threshold, larger %s",
                                                   verb_plurals[*verb]),
                                      failure);
        }
        if (found == RESULT_FAIL)
            result = RESULT_FAIL;
    }
    return result;
}

enum result judge_sizes(struct climb *climb, struct pair *pair,
                        const struct observation *observation, uint32_t floor_bytes)
{
    return judge_rdma(climb, pair, &(struct sweep){observation->step, floor_bytes, observation});
}

static bool rdma_failed(const struct pair *pair, const struct sweep *sweep)
{
    FOR_EACH_IN_ARRAY (verb, sized_verbs) {
        if (bracket(pair, sweep, *verb).failure)
            return true;
    }
    return false;
}

/* Sets known_packet_bytes, to the byte, where full TCP segments are lost. */
static enum result find_packet_limit(struct climb *climb, struct pair *pair,
                                     const struct sweep *sweep, struct size_threshold *threshold)
{
    *threshold = bracket(pair, sweep, VERB_TCP);
    if (!threshold->failure || threshold->failure->result.outcome != TRIAL_LOST ||
        !threshold->port_mtu_bytes)
        return RESULT_PASS;
    const uint32_t header_bytes = threshold->failure->result.header_bytes;

    threshold->bad_bytes = MIN(threshold->bad_bytes, threshold->port_mtu_bytes);
    if (climb->known_packet_bytes > header_bytes)
        threshold->hint_bytes = climb->known_packet_bytes - header_bytes;
    const enum result found = threshold_find(climb, pair, sweep->step, threshold);

    if (found == RESULT_FAIL)
        climb->known_packet_bytes = threshold->good_bytes + header_bytes;
    return found == RESULT_SKIP ? RESULT_PASS : found;
}

/* TCP's packets are longer than RoCE's, so it also finds a limit that RDMA fits under. */
static enum result judge_tcp(struct climb *climb, struct pair *pair, const struct sweep *sweep)
{
    const bool iwarp = pair->log->from.fabric == FABRIC_IWARP;
    struct size_threshold threshold;
    const enum result found = find_packet_limit(climb, pair, sweep, &threshold);

    if (found != RESULT_FAIL)
        return found;
    account_say(climb->arena, &report_path_mtu(climb, pair, climb->known_packet_bytes)->account,
                "%s: a TCP segment of %u bytes passes and one of %u does not, so bulk TCP hangs%s",
                pair_text(climb->arena, pair), threshold.good_bytes, threshold.bad_bytes,
                iwarp ? ", and iWARP with it" : "; RDMA's smaller packets still fit");
    pair->blocked |= iwarp;
    return RESULT_FAIL;
}

static bool hints_cover_failures(const struct climb *climb, const struct pair *pair,
                                 const struct sweep *sweep)
{
    FOR_EACH_IN_ARRAY (verb, sized_verbs) {
        struct size_threshold threshold = bracket(pair, sweep, *verb);

        threshold.hint_bytes = hint_bytes(climb, pair, *verb, &threshold);
        if (threshold.failure && !threshold_hint_fits(&threshold) &&
            !(climb->known_packet_bytes && pair->log->from.fabric == FABRIC_IWARP))
            return false;
    }
    return climb->known_packet_bytes || !bracket(pair, sweep, VERB_TCP).failure;
}

/* A failure is confirmed before a search starts, unless another pair's threshold can be tried
 * first. */
static bool observe(struct climb *climb, struct pair *pair, struct sweep *sweep,
                    struct trial_list trials)
{
    sweep->observation = ask(climb, pair, sweep->step, trials, QUICK);
    if (!sweep->observation)
        return false;
    if (hints_cover_failures(climb, pair, sweep))
        return true;
    sweep->observation = climb->searching ? NULL : run_with_retry(climb, pair, sweep->step, trials);
    climb->searching |= !sweep->observation;
    return sweep->observation != NULL;
}

static bool observe_packets(struct climb *climb, struct pair *pair, struct sweep *sweep)
{
    struct trial_list trials = {0};

    FOR_EACH_IN_ARRAY (verb, sized_verbs) {
        trials_add(climb, &trials, trial_of(pair, *verb, 200), 1);
        trials_add(climb, &trials, trial_of(pair, *verb, TWO_PACKETS_BYTES), 1);
    }
    if (!pair->no_tcp)
        trials_add(climb, &trials, trial_of(pair, VERB_TCP, JUMBO_SEGMENTS_BYTES), 1);
    *sweep = (struct sweep){.step = "packets", .floor_bytes = SMALL_BYTES};
    return observe(climb, pair, sweep, trials);
}

/* Where only reads fail, the packets that are too long are those of the other direction. */
static enum result learn_packet_limit(struct climb *climb, struct pair *pair, struct sweep sweep)
{
    struct size_threshold threshold;

    if (!bracket(pair, &sweep, VERB_TCP).failure) {
        pair = pair->reverse;
        if (!observe_packets(climb, pair, &sweep))
            return RESULT_PENDING;
    }
    return find_packet_limit(climb, pair, &sweep, &threshold);
}

enum result rung_packets(struct climb *climb, struct pair *pair)
{
    struct sweep sweep;

    if (!observe_packets(climb, pair, &sweep))
        return RESULT_PENDING;
    if (report_if_not_run(climb, pair, sweep.observation))
        return RESULT_FAIL;
    if (!rdma_failed(pair, &sweep))
        return judge_tcp(climb, pair, &sweep);
    if (!climb->known_packet_bytes && learn_packet_limit(climb, pair, sweep) == RESULT_PENDING)
        return RESULT_PENDING;
    if (pair->log->from.fabric != FABRIC_IWARP || !climb->known_packet_bytes)
        return judge_rdma(climb, pair, &sweep);

    /* iWARP is TCP: its own threshold would only blur that one. */
    const enum result tcp = judge_tcp(climb, pair, &sweep);
    return tcp == RESULT_PASS ? RESULT_SKIP : tcp;
}

/* Why the largest messages would take the pair too long; or NULL. */
static const char *hindrance_of(const struct pair *pair)
{
    const uint64_t rate = MIN(pair->bytes_per_ms, pair->reverse->bytes_per_ms);

    if (pair->lossy)
        return "loses packets";
    if (pair->mtu_bytes)
        return "drops large packets";
    return rate > 0 && LARGEST_BYTES / rate > LONGEST_MESSAGE_MS ? "is very slow" : NULL;
}

/* Names the one host that all the pairs in trouble share, or else those with this hindrance. */
static const char *smaller_sizes_text(const struct climb *climb, const struct pair *pair)
{
    struct arena *arena = climb->arena;
    const char *hindrance = hindrance_of(pair);
    struct text_list hosts = {0};
    bool all_from = true;
    bool all_to = true;

    FOR_EACH (other, &climb->pairs) {
        const bool alike = text_equal(hindrance_of(other), hindrance);

        if (!alike && !other->suspect)
            continue;
        all_from &= other->from == pair->from || other->to == pair->from;
        all_to &= other->from == pair->to || other->to == pair->to;
        if (!alike)
            continue;
        *LIST_ADD(arena, &hosts) = other->log->from.host;
        *LIST_ADD(arena, &hosts) = other->log->to.host;
    }
    if (all_from != all_to || (all_to && pair->from == pair->to))
        return arena_printf(arena, "up to 1 MiB; up to 128 KiB to %s, whose path %s",
                            all_to ? pair->log->to.host : pair->log->from.host, hindrance);
    return arena_printf(arena, "up to 1 MiB; up to 128 KiB between %s, where the path %s",
                        hostrange_fold(arena, &hosts), hindrance);
}

enum result rung_sizes(struct climb *climb, struct pair *pair)
{
    uint32_t largest_bytes = LARGEST_BYTES;
    struct sweep sweep = {.step = "sizes", .floor_bytes = TWO_PACKETS_BYTES};
    struct trial_list trials = {0};

    if (hindrance_of(pair)) {
        largest_bytes = 128 * KIB;
        climb->remark = climb->remark ?: smaller_sizes_text(climb, pair);
    }
    FOR_EACH_IN_ARRAY (verb, sized_verbs) {
        if (pair->limit_bytes[*verb])
            continue;
        trials_add(climb, &trials, trial_of(pair, *verb, 32 * KIB), 1);
        trials_add(climb, &trials, trial_of(pair, *verb, largest_bytes), 1);
    }
    if (trials.count == 0)
        return RESULT_SKIP;
    /* Together they would be a burst, and a read recovers slowly from a loss. */
    FOR_EACH (trial, &trials)
        trial->in_turn = true;
    if (!observe(climb, pair, &sweep, trials))
        return RESULT_PENDING;
    if (report_if_not_run(climb, pair, sweep.observation))
        return RESULT_FAIL;
    return judge_rdma(climb, pair, &sweep);
}
