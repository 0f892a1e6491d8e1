/* The first traffic between two ports, from which several rungs draw. */
#include "diagnose/ladder/climb.h"

#include <inttypes.h>

#define PATIENT_CONTACT "contact, patiently"

/* Several connections, so that one bad ECMP path is not taken for a dead route. */
static struct trial_list contact_trials(struct climb *climb, const struct pair *pair, size_t paths)
{
    struct trial_list trials = {0};

    if (pair_has_ip(pair))
        trials_add(climb, &trials, trial_of(pair, VERB_TCP, SMALL_BYTES), paths / 32);
    trials_add(climb, &trials, trial_of(pair, VERB_SEND, SMALL_BYTES), paths);
    return trials;
}

/*
 * TCP and one message on each of many queue pairs, in one batch. After any failure the whole of it
 * runs again patiently; where only some paths failed, on more of them, so a rare one is met again.
 */
const struct observation *verbs_contact(struct climb *climb, struct pair *pair)
{
    const struct observation *quick =
        ask(climb, pair, "contact", contact_trials(climb, pair, PATH_COUNT), QUICK);

    if (!quick)
        return NULL;
    const struct tally rdma = tally_of(quick, VERB_SEND, CARRIER_NONE);

    if (!rdma.failed && !tally_of(quick, VERB_TCP, CARRIER_NONE).failed)
        return quick;
    const bool rare = rdma.failed && rdma.failed < PATH_COUNT / 8;
    const struct trial_list trials =
        contact_trials(climb, pair, rare ? 3 * PATH_COUNT : PATH_COUNT);

    trials.items->counts_arrivals = pair->log->from.fabric != FABRIC_IWARP;
    return ask(climb, pair, PATIENT_CONTACT, trials, PATIENT);
}

const struct observation *cm_exchange(struct climb *climb, struct pair *pair)
{
    struct trial_list trials = {0};
    struct trial trial = trial_of(pair, VERB_SEND, SMALL_BYTES);

    trial.cm = true;
    trials_add(climb, &trials, trial, 1);
    return run_with_retry(climb, pair, "cm", trials);
}

struct next_hop pair_next_hop(const struct climb *climb, const struct pair *pair)
{
    return next_hop_between(climb->report, &pair->log->from, &pair->log->to);
}

static struct fact_u64 arrivals_of(const struct pair *pair)
{
    const struct observation *observation = observed(pair, PATIENT_CONTACT);

    return observation ? observation->responder_packets : (struct fact_u64){0};
}

/* Other jobs' packets are counted too, so only a counter that stands still proves a loss. */
void cite_lost_direction(struct climb *climb, struct symptom *symptom)
{
    const struct pair *pair = symptom_pair(symptom);
    const struct fact_u64 forth = arrivals_of(pair);
    const struct fact_u64 back = arrivals_of(pair->reverse);
    const uint64_t arrived = forth.value + back.value;

    if (!KNOWN(forth) || !KNOWN(back) || (forth.value && back.value) || arrived < PATH_COUNT)
        return;
    const struct pair *lost = forth.value ? pair->reverse : pair;

    symptom_failure(symptom)->lost = lost;
    account_say(climb->arena, &symptom->account,
                "packets from %s are lost: the receive counter of %s stood still, while that of %s "
                "grew by %" PRIu64 " when they were sent the other way",
                pair_text(climb->arena, lost), lost->log->to.host, lost->log->from.host, arrived);
}
