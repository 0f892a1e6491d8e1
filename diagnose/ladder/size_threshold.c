/*
 * Finds the size at which a trial starts to fail. A round tries several sizes at once, with short
 * timeouts. A pass is always believed; a failure only once the threshold has been confirmed
 * patiently.
 */
#include "diagnose/ladder/climb.h"

#include <sys/param.h>

#define MOST_ROUNDS 24
#define MOST_DOUBTS 2
#define CONFIRMING_COPIES 2
#define SMALLEST_MTU_BYTES 256U

#define UDP_BTH_ICRC_BYTES 24U
#define IPV4_HEADER_BYTES 20U
#define IPV6_HEADER_BYTES 40U

uint32_t packet_header_bytes(const struct pair *pair, enum verb verb)
{
    static const uint32_t extension_bytes[VERB_COUNT] = {[VERB_WRITE] = 16, [VERB_READ] = 4};
    const bool ipv4 = text_contains(pair->log->from.address, ".");

    return (ipv4 ? IPV4_HEADER_BYTES : IPV6_HEADER_BYTES) + UDP_BTH_ICRC_BYTES +
           extension_bytes[verb];
}

static struct trial sized(const struct size_threshold *threshold, uint32_t size_bytes)
{
    struct trial trial = threshold->model;

    trial.size_bytes = size_bytes;
    return trial;
}

static bool follows_model(const struct size_threshold *threshold, const struct attempt *attempt)
{
    return attempt->trial.depth == threshold->model.depth &&
           attempt->trial.mtu_bytes == threshold->model.mtu_bytes;
}

/* Where a size that was thought bad has passed, the search goes back up to `ceiling_bytes`. */
static void narrow(struct size_threshold *threshold, const struct observation *round,
                   uint32_t ceiling_bytes)
{
    FOR_EACH (attempt, &round->attempts) {
        if (follows_model(threshold, attempt) && delivered(attempt))
            threshold->good_bytes = MAX(threshold->good_bytes, attempt->trial.size_bytes);
    }
    if (threshold->good_bytes >= threshold->bad_bytes)
        threshold->bad_bytes = ceiling_bytes;
    FOR_EACH (attempt, &round->attempts) {
        if (follows_model(threshold, attempt) && failed(attempt) &&
            attempt->trial.size_bytes > threshold->good_bytes)
            threshold->bad_bytes = MIN(threshold->bad_bytes, attempt->trial.size_bytes);
    }
}

/* As many sizes as are cheap to send: the wait for a loss is the same for any number. */
static struct trial_list between(struct climb *climb, const struct size_threshold *threshold)
{
    const uint64_t bytes = (uint64_t)threshold->bad_bytes * threshold->model.depth;
    const uint64_t gap = threshold->bad_bytes - threshold->good_bytes;
    const uint64_t parts = MIN(gap, MAX(4, MIN(32, 2 * MIB / (bytes + 1))));
    struct trial_list trials = {0};

    for (uint64_t part = 1; part < parts; part++)
        trials_add(climb, &trials,
                   sized(threshold, threshold->good_bytes + (uint32_t)(gap * part / parts)), 1);
    return trials;
}

/* The largest MTU that makes this message's packets smaller, or 0. */
static uint32_t smaller_mtu_bytes(const struct pair *pair, const struct size_threshold *threshold,
                                  uint32_t good_bytes)
{
    /* A write's longer header has to fit too, wherever the threshold was found. */
    const uint32_t margin_bytes =
        packet_header_bytes(pair, VERB_WRITE) - packet_header_bytes(pair, threshold->model.verb);
    uint32_t mtu_bytes = threshold->port_mtu_bytes / 2;

    while (mtu_bytes >= SMALLEST_MTU_BYTES && mtu_bytes + margin_bytes > good_bytes)
        mtu_bytes /= 2;
    return mtu_bytes >= SMALLEST_MTU_BYTES ? mtu_bytes : 0;
}

static struct trial two_at_once(struct trial trial)
{
    trial.depth = trial.count = 2;
    trial.verify = false;
    return trial;
}

/* Both sides of the threshold on new queue pairs, and the two variations that tell what it follows.
 */
static struct trial_list confirmation(struct climb *climb, const struct pair *pair,
                                      const struct size_threshold *threshold, uint32_t good_bytes)
{
    struct trial_list trials = {0};
    struct trial smaller_mtu = sized(threshold, good_bytes + 1);
    struct trial other_flight = sized(threshold, good_bytes);

    trials_add(climb, &trials, smaller_mtu, CONFIRMING_COPIES);
    trials_add(climb, &trials, other_flight, CONFIRMING_COPIES);
    if (threshold->model.verb == VERB_TCP || pair->uet || pair->by_libfabric ||
        threshold->model.depth > 1)
        return trials;
    smaller_mtu.mtu_bytes = smaller_mtu_bytes(pair, threshold, good_bytes);
    if (smaller_mtu.mtu_bytes && pair->log->from.fabric != FABRIC_IWARP)
        trials_add(climb, &trials, smaller_mtu, 1);
    trials_add(climb, &trials, two_at_once(other_flight), 1);
    return trials;
}

static bool confirmed(struct size_threshold *threshold, const struct observation *round,
                      uint32_t good_bytes)
{
    bool good_passed = false;
    bool bad_passed = false;

    threshold->failure = threshold->smaller_mtu = threshold->other_flight = NULL;
    FOR_EACH (attempt, &round->attempts) {
        if (attempt->trial.depth != threshold->model.depth)
            threshold->other_flight = attempt;
        else if (attempt->trial.mtu_bytes != threshold->model.mtu_bytes)
            threshold->smaller_mtu = attempt;
        else if (attempt->trial.size_bytes == good_bytes)
            good_passed |= delivered(attempt);
        else if (failed(attempt))
            threshold->failure = attempt;
        else
            bad_passed |= delivered(attempt);
    }
    if (!good_passed || bad_passed || !threshold->failure)
        return false;
    threshold->good_bytes = good_bytes;
    threshold->bad_bytes = good_bytes + 1;
    return true;
}

/* A failure ends a batch of libfabric's, so this cannot share one with the first bad size. */
static enum result try_other_flight(struct climb *climb, struct pair *pair, const char *step,
                                    struct size_threshold *threshold)
{
    struct trial_list trials = {0};

    if (!pair->by_libfabric || threshold->model.depth > 1)
        return RESULT_FAIL;
    trials_add(climb, &trials, two_at_once(sized(threshold, threshold->good_bytes)), 1);
    const struct observation *round =
        ask(climb, pair, arena_printf(climb->arena, "%s, two at once", step), trials, PATIENT);

    threshold->other_flight = round ? first_attempt(round) : NULL;
    return round ? RESULT_FAIL : RESULT_PENDING;
}

static enum result search(struct climb *climb, struct pair *pair, const char *step,
                          struct size_threshold *threshold)
{
    const uint32_t ceiling_bytes = threshold->bad_bytes;
    const bool hint_fits = threshold_hint_fits(threshold);
    unsigned int doubts = 0;

    for (unsigned int i = 0; i < MOST_ROUNDS && doubts <= MOST_DOUBTS; i++) {
        if (threshold->good_bytes >= threshold->bad_bytes)
            return RESULT_PASS;
        const bool hinted = i == 0 && hint_fits;
        const bool confirming = hinted || threshold->good_bytes + 1 == threshold->bad_bytes;
        const uint32_t good_bytes = hinted ? threshold->hint_bytes : threshold->good_bytes;
        const char *name = arena_printf(climb->arena, "%s, %s above %u, round %u", step,
                                        verb_names[threshold->model.verb], good_bytes, i + 1);
        const struct observation *round =
            confirming
                ? ask(climb, pair, name, confirmation(climb, pair, threshold, good_bytes), PATIENT)
                : ask(climb, pair, name, between(climb, threshold), doubts ? PATIENT : QUICK);

        if (!round)
            return RESULT_PENDING;
        if (first_attempt(round)->result.outcome == TRIAL_NOT_RUN)
            return RESULT_SKIP;
        if (confirming && confirmed(threshold, round, good_bytes))
            return try_other_flight(climb, pair, name, threshold);
        doubts += confirming && !hinted;
        narrow(threshold, round, ceiling_bytes);
    }
    return RESULT_SKIP;
}

enum result threshold_find(struct climb *climb, struct pair *pair, const char *step,
                           struct size_threshold *threshold)
{
    if (climb->searching && !threshold_hint_fits(threshold))
        return RESULT_PENDING;
    const enum result result = search(climb, pair, step, threshold);

    climb->searching |= result == RESULT_PENDING;
    return result;
}
