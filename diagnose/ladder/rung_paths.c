/* Does every path work? Each queue pair's flow label is hashed to one of them. */
#include "core/model/search.h"
#include "diagnose/ladder/climb.h"

#define STRICT_MESSAGES 16 /* a link that loses 30% passes them all once in 300 times */
#define MANY_STRICT_MESSAGES 256
#define MANY_STRICT_LIMIT_MS 2000
#define SCREEN_FLOWS 32
#define STRAY_FAILURES 1
#define MOST_CHANCE 1e-5
#define MOST_TRACES 8

struct flows {
    struct label_list failing;
    struct label_list passing;
    double chance; /* that the same ones would fail twice, if all were alike */
};

static bool is_roce(const struct pair *pair)
{
    return pair->log->from.fabric == FABRIC_ROCE && pair_has_ip(pair) && !pair_is_loopback(pair);
}

/* Retries hide a link that loses some packets, and a single flow of the load step may miss it. */
static bool takes_strict_trials(const struct climb *climb, const struct pair *pair)
{
    return is_roce(pair) && climb_has_edition(climb, EDITION_ROUTES) &&
           pair_next_hop(climb, pair).reach == REACH_ROUTED;
}

/* One at a time, so that a lost acknowledgement counts too. */
static struct trial strict_trial(const struct pair *pair, uint32_t label, uint32_t messages)
{
    struct trial trial = trial_of(pair, VERB_WRITE, SMALL_BYTES);

    trial.count = messages;
    trial.flow_label = label;
    trial.limit_ms = messages >= MANY_STRICT_MESSAGES ? MANY_STRICT_LIMIT_MS : 0;
    trial.verify = false;
    return trial;
}

static bool was_lost(const struct attempt *attempt)
{
    return attempt->result.outcome == TRIAL_LOST;
}

enum result screen_routed_flows(struct climb *climb, struct pair *pair)
{
    struct trial_list trials = {0};
    size_t lost = 0;

    if (!takes_strict_trials(climb, pair))
        return RESULT_SKIP;
    trials_add(climb, &trials, strict_trial(pair, 0, STRICT_MESSAGES), SCREEN_FLOWS);
    const struct observation *observation = ask(climb, pair, "screen, strictly", trials, STRICT);

    if (!observation)
        return RESULT_PENDING;
    FOR_EACH (attempt, &observation->attempts)
        lost += was_lost(attempt);
    return lost > STRAY_FAILURES ? RESULT_FAIL : RESULT_PASS;
}

static struct flows flows_of(struct climb *climb, const struct observation *contact)
{
    struct flows flows = {.chance = 1};

    FOR_EACH (attempt, &contact->attempts) {
        if (attempt->trial.verb == VERB_SEND && (failed(attempt) || delivered(attempt)))
            *LIST_ADD(climb->arena, failed(attempt) ? &flows.failing : &flows.passing) =
                attempt->trial.flow_label;
    }
    return flows;
}

static struct flows flows_that_repeat(struct climb *climb, const struct observation *first,
                                      const struct observation *again)
{
    struct flows flows = {0};
    size_t all = 0;
    size_t lost_first = 0;
    size_t lost_again = 0;

    FOR_EACH (one, &first->attempts) {
        const uint32_t label = one->trial.flow_label;
        const struct attempt *other =
            FIRST_OF(each, &again->attempts, each->trial.flow_label == label);

        if (!other)
            continue;
        all++;
        lost_first += was_lost(one);
        lost_again += was_lost(other);
        if (was_lost(one) && was_lost(other))
            *LIST_ADD(climb->arena, &flows.failing) = label;
        else if (delivered(one) && delivered(other))
            *LIST_ADD(climb->arena, &flows.passing) = label;
    }
    flows.chance = chance_of_overlap(all, lost_first, lost_again, flows.failing.count);
    return flows;
}

/*
 * Loss that is the same on every path fails other flows each time; a bad link fails the same ones.
 * The second time their order is reversed, since a full queue would drop the last ones twice.
 * PASS where none lost a packet.
 */
static enum result try_twice(struct climb *climb, struct pair *pair,
                             const struct label_list *labels, uint32_t messages,
                             struct flows *flows)
{
    const char *step = arena_printf(climb->arena, "paths, %u messages strictly", messages);
    struct trial_list trials = {0};
    struct trial_list reversed = {0};

    for (size_t i = 0; i < labels->count; i++) {
        trials_add(climb, &trials, strict_trial(pair, labels->items[i], messages), 1);
        trials_add(climb, &reversed,
                   strict_trial(pair, labels->items[labels->count - 1 - i], 2 * messages), 1);
    }
    const struct observation *first = ask(climb, pair, step, trials, STRICT);

    if (!first || !ANY_OF(attempt, &first->attempts, was_lost(attempt)))
        return first ? RESULT_PASS : RESULT_PENDING;
    const struct observation *again =
        ask(climb, pair, arena_printf(climb->arena, "%s, again", step), reversed, STRICT);

    if (!again)
        return RESULT_PENDING;
    const struct flows sorted = flows_that_repeat(climb, first, again);

    if (sorted.failing.count > 0 && sorted.chance <= flows->chance)
        *flows = sorted;
    return RESULT_FAIL;
}

/* False while it is wanted. A few losses that fit no pattern get a longer look. */
static bool sort_strictly(struct climb *climb, struct pair *pair, struct flows *flows)
{
    const bool some_are_dead = flows->failing.count > 0;
    struct label_list labels = {0};

    for (size_t i = 0; i < flows->failing.count && i < PATH_COUNT / 4; i++)
        *LIST_ADD(climb->arena, &labels) = flows->failing.items[i];
    for (size_t i = 0; i < flows->passing.count && labels.count < PATH_COUNT; i++)
        *LIST_ADD(climb->arena, &labels) = flows->passing.items[i];
    enum result result = try_twice(climb, pair, &labels, STRICT_MESSAGES, flows);

    if (result == RESULT_FAIL && !some_are_dead && flows->chance > MOST_CHANCE)
        result = try_twice(climb, pair, &labels, MANY_STRICT_MESSAGES, flows);
    return result != RESULT_PENDING;
}

/* Both directions of a pair have the same flows to choose from, so one trace serves them. */
static void explain_by_trace(struct climb *climb, const struct pair *pair,
                             const struct flows *flows)
{
    struct path_trace *trace = pair->log->trace ?: pair->reverse->log->trace;

    if (!is_roce(pair))
        return;
    if (!trace) {
        trace = trace_new(climb->arena, climb->report, &pair->log->from, &pair->log->to,
                          &flows->failing, &flows->passing);
        if (trace->routed && climb->traces.count < MOST_TRACES &&
            !ANY_OF(wanted, &climb->traces, wanted->pair == pair->reverse->index))
            *LIST_ADD(climb->arena, &climb->traces) = (struct wanted_trace){pair->index, trace};
    }
    trace_explain(climb->arena, climb->nodes, trace, &climb->symptoms);
}

static void count_queue_pairs(struct climb *climb, struct symptom *symptom, size_t bad, size_t good)
{
    account_number(climb->arena, &symptom->account, "failed_queue_pairs", (double)bad);
    account_number(climb->arena, &symptom->account, "queue_pairs", (double)(bad + good));
}

static void report_dead_flows(struct climb *climb, struct pair *pair, struct tally rdma)
{
    struct symptom *symptom = report_bad_path(climb, pair, "some connections");

    account_say(climb->arena, &symptom->account,
                "%zu of %zu new queue pairs failed, also with a long timeout (one was number %u, "
                "flow label 0x%05x)",
                rdma.failed, rdma.failed + rdma.passed, rdma.failure->result.qp_number,
                rdma.failure->trial.flow_label);
    cite_attempt(climb, symptom, rdma.failure);
    count_queue_pairs(climb, symptom, rdma.failed, rdma.passed);
}

static void report_lossy_flows(struct climb *climb, struct pair *pair, const struct flows *flows)
{
    struct symptom *symptom = report_bad_path(climb, pair, "some connections");

    symptom_failure(symptom)->predicate =
        "lose packets while others lose none: one of several paths is bad";
    account_say(climb->arena, &symptom->account,
                "%s: %zu flows lost a packet in each of two tries, and %zu lost none",
                pair_text(climb->arena, pair), flows->failing.count, flows->passing.count);
    count_queue_pairs(climb, symptom, flows->failing.count, flows->passing.count);
}

enum result rung_paths(struct climb *climb, struct pair *pair)
{
    const struct observation *observation = verbs_contact(climb, pair);

    if (!observation)
        return RESULT_PENDING;
    const struct tally rdma = tally_of(observation, VERB_SEND, CARRIER_NONE);
    struct flows flows = flows_of(climb, observation);

    pair->blocked |= rdma.failed > 0;
    if (rdma.failed && rdma.failure->result.outcome == TRIAL_NOT_RUN &&
        report_if_not_run(climb, pair, observation))
        return RESULT_FAIL;
    if (rdma.failed && rdma.failure->result.outcome == TRIAL_REJECTED)
        return report_unexplained(climb, pair, "some small sends", rdma.failure);
    if (takes_strict_trials(climb, pair) && !sort_strictly(climb, pair, &flows))
        return RESULT_PENDING;
    if (rdma.failed)
        report_dead_flows(climb, pair, rdma);
    else if (flows.chance <= MOST_CHANCE)
        report_lossy_flows(climb, pair, &flows);
    else
        return RESULT_PASS;
    explain_by_trace(climb, pair, &flows);
    return RESULT_FAIL;
}
