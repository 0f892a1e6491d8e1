/* On many hosts, one batch on each of a few pairs a host picks those that are worth a climb. */
#include "core/model/search.h"
#include "diagnose/ladder/climb.h"
#include "diagnose/retest.h"
#include "diagnose/suspects.h"

#include <sys/param.h>

#define CLIMB_ALL_HOSTS 4 /* up to here, every pair is climbed */
#define PAIR_ALL_HOSTS 8  /* up to here, every pair is screened */
#define RING_REACH 2      /* beyond, each host meets this many on either side */
#define MOST_SUSPECT_HOSTS 3
#define PAIRS_FOR_A_SUSPECT 2 /* it takes two peers to place blame */
#define SCREEN_PATHS 32
#define STRAY_ERRORS 3               /* a burst may lose this many on a healthy path */
#define BURST_MS 30                  /* in which an adapter sends some 100000 packets */
#define BURST_COUNT (4 * DEEP_QUEUE) /* and a software device, taking longer, 2000 */

bool ladder_pairs_hosts(size_t a, size_t b, size_t count)
{
    const size_t distance = a > b ? a - b : b - a;

    return count <= PAIR_ALL_HOSTS || MIN(distance, count - distance) <= RING_REACH;
}

static struct trial_list uet_screen_trials(struct climb *climb, const struct pair *pair)
{
    const uint32_t bytes = uet_full_packet_bytes(climb, pair);
    struct trial_list trials = uet_contact_trials(climb, pair);

    for (enum carrier carrier = CARRIER_UET_IP; carrier < CARRIER_COUNT; carrier++) {
        trials_add(climb, &trials, packet_trial(carrier, bytes), bytes > 0);
        add_marked_trials(climb, &trials, carrier);
    }
    return trials;
}

static struct trial_list screen_trials(struct climb *climb, const struct pair *pair)
{
    static const enum verb verbs[] = {VERB_SEND, VERB_WRITE, VERB_READ};
    struct trial_list trials = {0};

    if (pair->uet)
        return uet_screen_trials(climb, pair);
    if (pair_has_ip(pair))
        trials_add(climb, &trials, trial_of(pair, VERB_TCP, 2 * TWO_PACKETS_BYTES), 1);
    trials_add(climb, &trials, trial_of(pair, VERB_SEND, SMALL_BYTES), SCREEN_PATHS);
    add_job_class_trials(climb, pair, &trials);
    FOR_EACH_IN_ARRAY (verb, verbs) {
        struct trial large = trial_of(pair, *verb, MIB);

        large.in_turn = true;
        trials_add(climb, &trials, large, 1);
    }
    struct trial burst = burst_of(pair, BURST_COUNT, BURST_MS);

    burst.in_turn = true;
    trials_add(climb, &trials, burst,
               pair->log->from.fabric != FABRIC_IWARP); /* it has no counters */
    return trials;
}

static bool looks_wrong(const struct climb *climb, const struct pair *pair,
                        const struct observation *observation)
{
    FOR_EACH (attempt, &observation->attempts) {
        if (failed(attempt) || attempt->result.outcome == TRIAL_CORRUPT || marks_changed(attempt))
            return true;
    }
    if (climb_has_edition(climb, EDITION_SHARES))
        return loss_is_suspicious(climb, pair, observation, STRAY_ERRORS + 1);
    return KNOWN(observation->sequence_errors) && observation->sequence_errors.value > STRAY_ERRORS;
}

/* What does not stop uprot may be wrong on every host, and must not take the turn of what does. */
static bool is_urgent(const struct climb *climb, struct pair *pair,
                      const struct observation *observation)
{
    if (!pair->uet || !pair_has_uprot(climb, pair))
        return false;
    pair->carries[CARRIER_UET_IP] = tally_of(observation, VERB_UD_SEND, CARRIER_UET_IP).passed > 0;
    return ANY_OF(attempt, &observation->attempts,
                  failed(attempt) && trial_is_like_uet(climb, pair, &attempt->trial));
}

static bool is_candidate(const struct pair *pair)
{
    return !pair_is_loopback(pair) && !pair->log->unplanned && !pair->no_verbs;
}

static bool screen_all(struct climb *climb)
{
    bool complete = true;

    FOR_EACH (pair, &climb->pairs) {
        if (!is_candidate(pair))
            continue;
        const struct observation *observation =
            ask(climb, pair, "screen", screen_trials(climb, pair), LOSSY);
        const enum result routed = screen_routed_flows(climb, pair);

        complete &= observation && routed != RESULT_PENDING;
        if (routed == RESULT_FAIL || (observation && looks_wrong(climb, pair, observation)))
            pair->suspect = pair->reverse->suspect = true;
        if (observation && is_urgent(climb, pair, observation))
            pair->urgent = pair->reverse->urgent = true;
    }
    return complete;
}

/* A pair of a lossy NIC that lost a little less by chance must not speak for that NIC. */
static void doubt_lesser_losses(struct climb *climb)
{
    size_t *bad_peers = ARENA_ARRAY(climb->arena, size_t, climb->nodes->count);

    FOR_EACH (pair, &climb->pairs)
        bad_peers[pair->from_nic] += pair->suspect;
    FOR_EACH (pair, &climb->pairs) {
        if (is_candidate(pair) &&
            MAX(bad_peers[pair->from_nic], bad_peers[pair->to_nic]) >= PAIRS_FOR_A_SUSPECT &&
            loss_is_suspicious(climb, pair, observed(pair, "screen"), 1))
            pair->suspect = pair->reverse->suspect = true;
    }
}

static bool any_urgent(const struct climb *climb, const bool *covered)
{
    return ANY_OF(pair, &climb->pairs, pair->urgent && !covered[pair->from] && !covered[pair->to]);
}

/* The worst host by the suspect pairs that no host in `covered` accounts for; SIZE_MAX for none. */
static size_t worst_host(struct climb *climb, const bool *covered)
{
    struct arena scratch = {0};
    struct host_pair_list bad = {0};
    const bool urgent = any_urgent(climb, covered);

    FOR_EACH (pair, &climb->pairs) {
        if ((urgent ? pair->urgent : pair->suspect) && !covered[pair->from] && !covered[pair->to])
            *LIST_ADD(&scratch, &bad) = (struct host_pair){pair->from, pair->to};
    }
    const struct host_record_list ranked =
        rank_suspects(&scratch, climb->report->hosts.count, &bad, &bad);
    const size_t worst = ranked.count > 0 ? ranked.items->host : SIZE_MAX;

    arena_free(&scratch);
    return worst;
}

static void choose_around(struct climb *climb, size_t host, const bool *covered)
{
    size_t chosen[UINT8_MAX + 1] = {0}; /* by rail */
    const bool urgent = any_urgent(climb, covered);

    FOR_EACH (pair, &climb->pairs) {
        if ((urgent ? pair->urgent : pair->suspect) && pair->from == host && !covered[pair->to] &&
            chosen[pair->log->from.rail]++ < PAIRS_FOR_A_SUSPECT)
            pair->chosen = pair->reverse->chosen = true;
    }
}

/* One quick batch proves nothing against a host, so these are only pointed out. */
static void note_unclimbed(struct climb *climb, bool *covered)
{
    for (size_t host; (host = worst_host(climb, covered)) != SIZE_MAX; covered[host] = true)
        text_list_add_unique(climb->arena, &climb->unclimbed,
                             climb->report->hosts.items[host].name);
}

static size_t choose_suspects(struct climb *climb)
{
    bool *covered = ARENA_ARRAY(climb->arena, bool, climb->report->hosts.count);
    size_t picked = 0;

    for (; picked < MOST_SUSPECT_HOSTS; picked++) {
        const size_t host = worst_host(climb, covered);

        if (host == SIZE_MAX)
            break;
        choose_around(climb, host, covered);
        covered[host] = true;
    }
    note_unclimbed(climb, covered);
    return picked;
}

static size_t choose_good_pair(struct climb *climb)
{
    bool chosen[UINT8_MAX + 1] = {0}; /* by rail */
    size_t good = 0;

    FOR_EACH (pair, &climb->pairs) {
        if (!is_candidate(pair) || pair->suspect)
            continue;
        if (!chosen[pair->log->from.rail])
            chosen[pair->log->from.rail] = pair->chosen = pair->reverse->chosen = true;
        good++;
        pair->screened_clean = true;
    }
    return good;
}

/* The screen does not take every step, so it cannot clear a pair that had failed one. */
static void choose_retested(struct climb *climb)
{
    FOR_EACH (pair, &climb->pairs) {
        if (is_candidate(pair) &&
            retest_names_pair(climb->report, pair->log->from.host, pair->log->to.host))
            pair->chosen = pair->reverse->chosen = true;
    }
}

enum result screen_pairs(struct climb *climb)
{
    size_t on_rail[UINT8_MAX + 1] = {0};
    size_t candidates = 0;
    bool few = true; /* on each rail, since the rails are climbed at once */

    FOR_EACH (pair, &climb->pairs) {
        if (!is_candidate(pair))
            continue;
        candidates++;
        few &= ++on_rail[pair->log->from.rail] <= CLIMB_ALL_HOSTS * (CLIMB_ALL_HOSTS - 1);
    }
    FOR_EACH (pair, &climb->pairs) {
        const uint8_t rail = pair->log->from.rail;

        pair->chosen = pair_is_loopback(pair) ? (rail ? on_rail[rail] : candidates) == 0
                                              : few || pair->log->unplanned;
    }
    if (few)
        return RESULT_SKIP;
    if (!screen_all(climb))
        return RESULT_PENDING;
    if (climb_has_edition(climb, EDITION_SHARES))
        doubt_lesser_losses(climb);
    const size_t suspects = choose_suspects(climb);
    const size_t good = choose_good_pair(climb);

    choose_retested(climb);
    climb->remark =
        arena_printf(climb->arena, "%zu of %zu pairs passed a quick test; the steps below test %s",
                     good, candidates,
                     suspects                  ? "the others"
                     : on_rail[0] < candidates ? "one on each rail"
                                               : "one of them");
    return suspects ? RESULT_INFO : RESULT_PASS;
}
