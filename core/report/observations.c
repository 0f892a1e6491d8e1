#include "core/report/observations.h"

#include "core/report/path_trace.h"

#define OWNER struct attempt
static CODEC_STRUCT(attempt_codec, CODEC_FIELD_AS(trial, trial_codec),
                    CODEC_FIELD_AS(result, trial_result_codec));
#undef OWNER
static CODEC_LIST(attempt_list_codec, struct attempt_list, attempt_codec);

#define OWNER struct observation
static CODEC_STRUCT(observation_codec, CODEC_FIELD(step),
                    CODEC_FIELD_AS(attempts, attempt_list_codec), CODEC_FIELD(sequence_errors),
                    CODEC_FIELD(responder_packets));
#undef OWNER
static CODEC_LIST(observation_list_codec, struct observation_list, observation_codec);

#define OWNER struct pair_log
CODEC_STRUCT(pair_log_codec, CODEC_FIELD_AS(from, endpoint_codec),
             CODEC_FIELD_AS(to, endpoint_codec),
             CODEC_OPTIONAL_AS(unplanned, probe_error_pointer_codec),
             CODEC_OPTIONAL_AS(observations, observation_list_codec),
             CODEC_OPTIONAL_AS(trace, path_trace_pointer_codec));
#undef OWNER
static CODEC_LIST(pair_log_list_codec, struct pair_log_list, pair_log_codec);

#define OWNER struct post_test_changes
static CODEC_STRUCT(changes_codec, CODEC_FIELD(host), CODEC_OPTIONAL(counters),
                    CODEC_OPTIONAL(kernel_lines), CODEC_OPTIONAL(link_fault),
                    CODEC_OPTIONAL(kernel_fault));
#undef OWNER
static CODEC_LIST(changes_list_codec, struct post_test_changes_list, changes_codec);

#define OWNER struct host_firewall
static CODEC_STRUCT(firewall_codec, CODEC_FIELD(host),
                    CODEC_FIELD_AS(listings, fact_program_runs_codec));
#undef OWNER
static CODEC_LIST(firewall_list_codec, struct host_firewall_list, firewall_codec);

#define OWNER struct observations
CODEC_STRUCT(observations_codec, CODEC_FIELD_AS(pairs, pair_log_list_codec),
             CODEC_ENTRY("aftermaths", post_test, &changes_list_codec, true),
             CODEC_OPTIONAL(edition), CODEC_OPTIONAL_AS(firewalls, firewall_list_codec));
#undef OWNER
CODEC_POINTER(observations_pointer_codec, observations_codec);

static struct trial_result seen_on(struct arena *arena, struct trial_result result,
                                   const char *host)
{
    if (result.error) {
        struct probe_error *error = arena_copy(arena, result.error, sizeof(*error));

        error->host = host;
        result.error = error;
    }
    return result;
}

/*
 * The requester's word stands, except that the responder knows better why it could not take part,
 * and what arrived. It cannot tell a wrong byte from one that was never sent.
 */
static bool responder_knows_more(const struct trial_result *sent, const struct trial_result *served)
{
    if (served->outcome == TRIAL_CORRUPT)
        return sent->outcome == TRIAL_PASSED;
    return served->outcome == TRIAL_UNSUPPORTED ||
           (served->outcome == TRIAL_NOT_RUN && sent->outcome != TRIAL_UNSUPPORTED) ||
           (served->outcome == TRIAL_UNCONNECTED && sent->outcome == TRIAL_LOST);
}

/* Only the responder knows whether a packet arrived, and how; but not whether it was ever sent. */
static struct trial_result join_packet(struct arena *arena, const struct pair_log *pair,
                                       const struct trial_result *sent,
                                       const struct trial_result *served)
{
    const bool listened = served->outcome == TRIAL_PASSED || served->outcome == TRIAL_LOST;
    const bool left = sent->outcome == TRIAL_PASSED || sent->outcome == TRIAL_LOST;

    return listened && !left ? seen_on(arena, *sent, pair->from.host)
                             : seen_on(arena, *served, pair->to.host);
}

static struct trial_result join(struct arena *arena, const struct pair_log *pair,
                                const struct trial *trial, const struct trial_result *sent,
                                const struct trial_result *served)
{
    if (served && trial->carrier != CARRIER_NONE)
        return join_packet(arena, pair, sent, served);
    if (!served || !responder_knows_more(sent, served))
        return seen_on(arena, *sent, pair->from.host);
    struct trial_result result = *sent;

    result.outcome = served->outcome;
    result.error = served->error;
    result.corruption = served->corruption;
    return seen_on(arena, result, pair->to.host);
}

/* A packet that this pair lost is counted at both ends; other jobs' losses mostly at one. */
static struct fact_u64 shared_errors(const struct trial_answer *a, const struct trial_answer *b)
{
    if (!b || !KNOWN(b->sequence_errors))
        return a->sequence_errors;
    return KNOWN(a->sequence_errors) && a->sequence_errors.value < b->sequence_errors.value
               ? a->sequence_errors
               : b->sequence_errors;
}

static struct trial_result not_run(const struct probe_error *failure)
{
    const enum trial_outcome outcome = failure->unsupported ? TRIAL_UNSUPPORTED : TRIAL_NOT_RUN;

    return (struct trial_result){.outcome = outcome, .error = failure};
}

void pair_log_record(struct arena *arena, struct pair_log *pair, const char *step,
                     const struct trial_list *trials, const struct trial_answer *requester,
                     const struct trial_answer *responder, const struct probe_error *failure)
{
    static const struct probe_error garbled = {
        .stage = STAGE_AGENT, .message = "an agent did not answer for every trial"};
    struct observation *observation = LIST_ADD(arena, &pair->observations);

    if (!failure && (requester->results.count != trials->count ||
                     (responder && responder->results.count != trials->count)))
        failure = &garbled;
    observation->step = arena_strdup(arena, step);
    for (size_t i = 0; i < trials->count; i++) {
        struct attempt *attempt = LIST_ADD(arena, &observation->attempts);

        attempt->trial = trials->items[i];
        attempt->result = failure ? not_run(failure)
                                  : join(arena, pair, &attempt->trial, &requester->results.items[i],
                                         responder ? &responder->results.items[i] : NULL);
    }
    if (!failure)
        observation->sequence_errors = shared_errors(requester, responder);
    if (!failure && responder)
        observation->responder_packets = responder->received_packets;
}
