/* Whether a UET pair's packets arrive with the DSCP and ECN bits that they were sent with. */
#include "core/model/search.h"
#include "diagnose/ladder/climb.h"

#include <netinet/ip.h>

static const char *const ecn_names[] = {
    [IPTOS_ECN_NOT_ECT] = "Not-ECT",
    [IPTOS_ECN_ECT1] = "ECT(1)",
    [IPTOS_ECN_ECT0] = "ECT(0)",
    [IPTOS_ECN_CE] = "CE",
};

/* Acknowledgements, and data in the class of --tos: as sent, and as a switch would mark it. */
void add_marked_trials(struct climb *climb, struct trial_list *trials, enum carrier carrier)
{
    const unsigned int data = IPTOS_DSCP(setting_or(climb->report->criteria.tos, 0));
    const unsigned int marks[] = {UET_ACK_DSCP << ECN_BITS, data | IPTOS_ECN_ECT0,
                                  data | IPTOS_ECN_ECT1, data | IPTOS_ECN_CE};

    FOR_EACH_IN_ARRAY (mark, marks) {
        struct trial trial = packet_trial(carrier, PACKET_MIN_BYTES);

        trial.tos = (uint8_t)*mark;
        trials_add(climb, trials, trial, 1);
    }
}

static bool dscp_changed(const struct attempt *attempt)
{
    return delivered(attempt) && dscp_of(attempt->trial.tos) != dscp_of(attempt->result.tos);
}

/* A congested switch is meant to turn ECT into CE. */
static bool ecn_changed(const struct attempt *attempt)
{
    const unsigned int sent = IPTOS_ECN(attempt->trial.tos);
    const unsigned int arrived = IPTOS_ECN(attempt->result.tos);

    return delivered(attempt) && sent != arrived &&
           (sent == IPTOS_ECN_NOT_ECT || arrived != IPTOS_ECN_CE);
}

bool marks_changed(const struct attempt *attempt)
{
    return attempt->trial.carrier != CARRIER_NONE &&
           (dscp_changed(attempt) || ecn_changed(attempt));
}

static const char *marks_text(struct arena *arena, uint8_t tos)
{
    return arena_printf(arena, "DSCP %u, %s", dscp_of(tos), ecn_names[IPTOS_ECN(tos)]);
}

static const struct attempt *first_that(const struct observation *observation,
                                        bool (*test)(const struct attempt *))
{
    FOR_EACH (attempt, &observation->attempts) {
        if (test(attempt))
            return attempt;
    }
    return NULL;
}

/* On hardware the classes are the operator's choice, so only the one of --tos is known to matter.
 */
static bool is_class_in_use(const struct climb *climb, uint8_t tos)
{
    const struct setting named = climb->report->criteria.tos;

    return named.given && dscp_of(named.value) == dscp_of(tos);
}

static const struct attempt *worst_dscp_change(const struct climb *climb,
                                               const struct observation *observation)
{
    FOR_EACH (attempt, &observation->attempts) {
        if (dscp_changed(attempt) && is_class_in_use(climb, attempt->trial.tos))
            return attempt;
    }
    return first_that(observation, dscp_changed);
}

static enum result report_rewrite(struct climb *climb, struct pair *pair,
                                  const struct observation *observation)
{
    const struct attempt *dscp = worst_dscp_change(climb, observation);
    const struct attempt *ecn = first_that(observation, ecn_changed);
    const struct attempt *shown = dscp ? dscp : ecn;
    struct symptom *symptom = report_failure(climb, pair, CAUSE_DSCP_REWRITTEN,
                                             dscp && ecn ? "the DSCP and ECN bits of packets"
                                             : dscp      ? "the DSCP bits of packets"
                                                         : "the ECN bits of packets",
                                             "are rewritten on the way");

    FOR_EACH (attempt, &observation->attempts) {
        if (attempt == dscp || attempt == ecn)
            account_say(climb->arena, &symptom->account, "%s, %s: sent as %s; arrived as %s",
                        pair_text(climb->arena, pair), carrier_text(attempt->trial.carrier),
                        marks_text(climb->arena, attempt->trial.tos),
                        marks_text(climb->arena, attempt->result.tos));
    }
    account_number(climb->arena, &symptom->account, "sent_dscp", dscp_of(shown->trial.tos));
    account_number(climb->arena, &symptom->account, "received_dscp", dscp_of(shown->result.tos));
    account_number(climb->arena, &symptom->account, "sent_ecn", IPTOS_ECN(shown->trial.tos));
    account_number(climb->arena, &symptom->account, "received_ecn", IPTOS_ECN(shown->result.tos));
    ADVISE(climb->arena, &symptom->account,
           SAY("make the switch ports and tunnels that serve {host} keep DSCP and ECN, and look "
               "for a rule that sets them:"),
           RUN_AS_ROOT("nft list ruleset"), RUN("tc filter show dev {netdev} ingress"));
    if (pair_has_uprot(climb, pair))
        return excuse_for_uprot(climb, pair, symptom);
    if (!ecn && !is_class_in_use(climb, shown->trial.tos)) {
        symptom->result = RESULT_INFO;
        account_say(climb->arena, &symptom->account,
                    "this network may not use that class: name one that it does with --tos");
    }
    return symptom->result;
}

enum result rung_uet_marks(struct climb *climb, struct pair *pair)
{
    struct trial_list trials = {0};

    for (enum carrier carrier = CARRIER_UET_IP; carrier < CARRIER_COUNT; carrier++) {
        if (pair->carries[carrier])
            add_marked_trials(climb, &trials, carrier);
    }
    if (trials.count == 0)
        return RESULT_SKIP;
    const struct observation *observation = run_with_retry(climb, pair, "uet marks", trials);

    if (!observation)
        return RESULT_PENDING;
    if (report_if_not_run(climb, pair, observation))
        return RESULT_FAIL;
    const struct attempt *harmful = FIRST_OF(
        each, &observation->attempts, failed(each) && trial_is_like_uet(climb, pair, &each->trial));
    const struct attempt *lost = harmful ?: first_that(observation, failed);

    if (lost) {
        struct symptom *symptom = report_uet_filter(
            climb, pair,
            arena_printf(climb->arena, "%s with %s", carrier_text(lost->trial.carrier),
                         marks_text(climb->arena, lost->trial.tos)),
            lost);

        return harmful ? RESULT_FAIL : excuse_for_uprot(climb, pair, symptom);
    }
    if (first_that(observation, marks_changed))
        return report_rewrite(climb, pair, observation);
    return first_that(observation, delivered) ? RESULT_PASS : RESULT_SKIP;
}
