/* Looks observations up, or asks for them, with timeouts that suit the pair. */
#include "core/base/clock.h"
#include "diagnose/ladder/climb.h"

#include <sys/param.h>

#define ACK_TIMEOUT_UNIT_NS UINT64_C(4096)
#define LONGEST_QP_TIMEOUT 19
#define LONGEST_STALL_MS (30 * MS_PER_S)
/* ConnectX firmware may raise a short ACK timeout to about this. */
#define FIRMWARE_TIMEOUT_MS UINT64_C(540)
/* About what a queue pair sends before it waits for an acknowledgement. */
#define WINDOW_BYTES (UINT64_C(128) * KIB)
#define UNMEASURED_BYTES_PER_MS 2000
/*
 * The kernel sends an RDMA CM request again after about 4 s, and this allows for two losses. Or
 * for four on the queue pairs that it makes for libfabric, whose ACK timeout may be over 2 s.
 */
#define PATIENT_CM_WAIT_MS 10000
#define FLOW_LABEL_MASK 0xfffffU

static const struct {
    uint8_t qp_timeout;
    uint8_t retry;           /* never 7, which soft-RoCE takes for "for ever" */
    uint32_t stream_wait_ms; /* TCP and iWARP never give up in time: the wait is the result */
} timeout_classes[] = {
    [QUICK] = {14, 3, 700},
    [LOSSY] = {14, 6, 1500},
    [PATIENT] = {17, 3, 2500},
    [STRICT] = {17, 0, 2500},
};

struct trial trial_of(const struct pair *pair, enum verb verb, uint32_t size_bytes)
{
    return (struct trial){.verb = verb,
                          .size_bytes = size_bytes,
                          .count = 1,
                          .depth = 1,
                          .mtu_bytes = pair->by_libfabric ? 0 : pair->mtu_bytes,
                          .libfabric = pair->by_libfabric,
                          .small_universe = pair->small_universe,
                          .verify = verb != VERB_TCP && verb != VERB_ATOMIC};
}

void trials_add(struct climb *climb, struct trial_list *trials, struct trial trial, size_t copies)
{
    while (copies-- > 0)
        *LIST_ADD(climb->arena, trials) = trial;
}

static uint64_t ack_timeout_ms(uint8_t qp_timeout)
{
    return (ACK_TIMEOUT_UNIT_NS << qp_timeout) / NS_PER_MS;
}

/* Reads travel the other way, so the slower direction counts. */
static uint64_t transfer_ms(const struct pair *pair, uint64_t bytes)
{
    const uint64_t rate = MIN(pair->bytes_per_ms, pair->reverse->bytes_per_ms);

    return bytes / (rate ? rate : UNMEASURED_BYTES_PER_MS);
}

/* A slow path must not look like a dead one: each wait allows for the queue that the batch makes.
 */
static void set_timeouts(const struct pair *pair, struct trial_list *trials,
                         enum timeout_class timeouts)
{
    uint64_t window_bytes = 0;
    uint64_t message_bytes = 0;
    uint8_t qp_timeout = timeout_classes[timeouts].qp_timeout;
    const uint8_t retry = timeout_classes[pair->lossy ? LOSSY : timeouts].retry;

    FOR_EACH (trial, trials) {
        window_bytes += MIN((uint64_t)trial->size_bytes * trial->depth, WINDOW_BYTES);
        message_bytes += trial->size_bytes;
    }
    /* Loss is what makes a lossy path slow, and a longer timeout would only make it slower. */
    const uint64_t queue_ms = pair->lossy ? 0 : transfer_ms(pair, window_bytes);

    while (qp_timeout < LONGEST_QP_TIMEOUT &&
           ack_timeout_ms(qp_timeout) < 2 * pair->round_trip_ms + queue_ms)
        qp_timeout++;
    const uint64_t retries_ms = (retry + 2U) * MAX(ack_timeout_ms(qp_timeout), FIRMWARE_TIMEOUT_MS);
    const uint64_t moving_ms = 4 * pair->round_trip_ms + 3 * transfer_ms(pair, message_bytes);

    FOR_EACH (trial, trials) {
        const bool stream = trial->verb == VERB_TCP || trial->cm || trial->libfabric || pair->uet ||
                            pair->log->from.fabric == FABRIC_IWARP;
        const uint64_t stream_wait_ms = (trial->cm || trial->libfabric) && timeouts == PATIENT
                                            ? PATIENT_CM_WAIT_MS
                                            : timeout_classes[timeouts].stream_wait_ms;
        const uint64_t wait_ms = (stream ? stream_wait_ms : retries_ms) + moving_ms;

        trial->qp_timeout = qp_timeout;
        trial->retry = retry;
        trial->stall_ms =
            (uint32_t)(trial->register_bytes ? LONGEST_STALL_MS : MIN(wait_ms, LONGEST_STALL_MS));
    }
}

/* Hardware takes the UDP source port, and so the ECMP path, from the flow label. */
static void spread_flows(const struct pair *pair, struct trial_list *trials)
{
    uint32_t flow = (uint32_t)(pair->log->observations.count * TRIALS_MAX);

    FOR_EACH (trial, trials) {
        if (!trial->flow_label)
            trial->flow_label = (++flow * 40503U) % FLOW_LABEL_MASK + 1;
    }
}

const struct observation *observed(const struct pair *pair, const char *step)
{
    return LIST_FIND(&pair->log->observations, step, step);
}

const struct observation *ask(struct climb *climb, struct pair *pair, const char *step,
                              struct trial_list trials, enum timeout_class timeouts)
{
    const struct observation *observation = observed(pair, step);

    if (observation || text_list_has(&pair->asked, step))
        return observation;
    text_list_add_unique(climb->arena, &pair->asked, step);
    set_timeouts(pair, &trials, timeouts);
    spread_flows(pair, &trials);
    *LIST_ADD(climb->arena, &climb->wanted) = (struct batch){pair->index, step, .trials = trials};
    return NULL;
}

const struct observation *run_with_retry(struct climb *climb, struct pair *pair, const char *step,
                                         struct trial_list trials)
{
    const struct observation *quick = ask(climb, pair, step, trials, QUICK);
    struct trial_list failures = {0};

    if (!quick)
        return NULL;
    struct observation *last_word = ARENA_NEW(climb->arena, struct observation);

    last_word->sequence_errors = quick->sequence_errors;
    FOR_EACH (attempt, &quick->attempts) {
        if (failed(attempt))
            trials_add(climb, &failures, attempt->trial, 1);
        else
            *LIST_ADD(climb->arena, &last_word->attempts) = *attempt;
    }
    if (failures.count == 0)
        return quick;
    const struct observation *patient =
        ask(climb, pair, arena_printf(climb->arena, "%s, patiently", step), failures, PATIENT);

    if (!patient)
        return NULL;
    FOR_EACH (attempt, &patient->attempts)
        *LIST_ADD(climb->arena, &last_word->attempts) = *attempt;
    return last_word;
}

const struct attempt *first_attempt(const struct observation *observation)
{
    static const struct attempt none = {.result.outcome = TRIAL_NOT_RUN};

    return observation->attempts.count ? &observation->attempts.items[0] : &none;
}
