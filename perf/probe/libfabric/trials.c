/*
 * The trials of `uetdiag -t` through libfabric. An endpoint is slow to make, so a batch shares one:
 * its trials run from the smallest up, and the first failure, which may have ruined it, ends them.
 */
#include "core/model/search.h"
#include "core/model/trial.h"
#include "perf/probe/libfabric/session.h"

#include <infiniband/verbs.h>

#define TRIAL_SLOTS 2U
#define TRIAL_VERBS (1U << VERB_SEND | 1U << VERB_WRITE | 1U << VERB_READ)

/* A receiver checks every send, so each of those in flight needs a slot. */
static bool is_possible(const struct trial *trial)
{
    return trial->libfabric && (TRIAL_VERBS & 1U << trial->verb) && trial->size_bytes > 0 &&
           trial->size_bytes <= TRIAL_SIZE_MAX_BYTES && trial->depth > 0 &&
           trial->depth <=
               (trial->verify || trial->verb == VERB_SEND ? TRIAL_SLOTS : TRIAL_DEPTH_MAX);
}

static int read_trials(struct probe *probe, struct trial_list *trials)
{
    struct error error;

    if (codec_decode(&trial_list_codec, probe->arguments, trials, &probe->arena, &error) < 0)
        return PROBE_FAIL(probe, STAGE_PREPARE, EINVAL, "the trials are malformed: %s", error.text);
    if (trials->count == 0 || trials->count > TRIALS_MAX ||
        ANY_OF(trial, trials, !is_possible(trial)))
        return PROBE_FAIL(probe, STAGE_PREPARE, EINVAL, "the trials are out of range");
    return 0;
}

static int prepare(struct probe *probe, json_t **address)
{
    struct stream_plan plan = {.slots = TRIAL_SLOTS, .verify = true};
    struct trial_list trials;
    int status = read_trials(probe, &trials);

    if (status < 0)
        return status;
    FOR_EACH (trial, &trials) {
        plan.verbs |= 1U << trial->verb;
        plan.most_bytes = MAX(plan.most_bytes, trial->size_bytes);
        plan.depth = MAX(plan.depth, trial->depth);
    }
    status = session_prepare(probe, plan, trials.items->small_universe, address);
    ((struct session *)probe->state)->naps = true;
    return status;
}

static int run_trial(struct session *session, const struct trial *trial,
                     struct trial_result *result)
{
    struct stream *stream = session->streams;
    const uint64_t started_ns = clock_now_ns();
    const uint64_t before = stream->completed;

    session->patience_ns = trial->stall_ms * NS_PER_MS;
    stream->verb = trial->verb;
    stream->size_bytes = trial->size_bytes;
    stream->checks = trial->verify || trial->verb == VERB_SEND;
    stream->window = MIN(trial->depth, stream->plan.depth);
    stream->to_send = trial->count;

    const int status = session_drain(session);
    result->completed = (uint32_t)(stream->completed - before);
    result->elapsed_ns = clock_now_ns() - started_ns;
    return status;
}

static enum trial_outcome outcome_of(const struct probe_error *error)
{
    if (error->stage == STAGE_CONNECT)
        return TRIAL_UNCONNECTED;
    return error->code == ETIMEDOUT || error->status.value == IBV_WC_RETRY_EXC_ERR ? TRIAL_LOST
                                                                                   : TRIAL_REJECTED;
}

/* The smallest that has not run; of equals, the first. */
static size_t next_trial(const struct trial_list *trials, const struct trial_result *results)
{
    size_t next = trials->count;

    for (size_t i = 0; i < trials->count; i++) {
        if (results[i].outcome == TRIAL_UNSUPPORTED &&
            (next == trials->count || trials->items[i].size_bytes < trials->items[next].size_bytes))
            next = i;
    }
    return next;
}

static int run(struct probe *probe)
{
    struct session *session = probe->state;
    const bool requests = session->streams->requests;
    struct trial_list trials;
    int status = read_trials(probe, &trials);

    if (status < 0)
        return status;
    struct trial_result *results = ARENA_ARRAY(&probe->arena, struct trial_result, trials.count);

    for (size_t i = 0; requests && i < trials.count; i++)
        results[i] = (struct trial_result){TRIAL_UNSUPPORTED, .provider = session->domain.provider};
    for (size_t i; status == 0 && (i = next_trial(&trials, results)) < trials.count;) {
        status = session->streams->greeted ? 0 : session_greet(session);
        status = status ?: run_trial(session, &trials.items[i], &results[i]);
        results[i].outcome = status < 0 ? outcome_of(&probe->error) : TRIAL_PASSED;
        results[i].error = status < 0 ? &probe->error : NULL;
    }
    probe->details =
        codec_encode(&trial_answer_codec,
                     &(struct trial_answer){.results = {results, trials.count, trials.count}});
    return status == -ECANCELED ? status : 0;
}

/* But for wrong bytes, what fails here follows from a trial that the requester reports itself. */
static int serve(struct probe *probe)
{
    const struct session *session = probe->state;
    const int status = session->streams->requests ? -EIO : session_serve(probe);

    if (status == 0 || (!session->streams->requests && probe->error.stage == STAGE_VERIFY))
        return status;
    return probe_served(probe, probe_sleep(probe, STAGE_RUN, NULL, 0, LIMIT_NEVER));
}

const struct probe_ops libfabric_trial_probe = {
    LIBFABRIC_TRIAL_PROBE, prepare, session_connect, run, serve, session_finish};
