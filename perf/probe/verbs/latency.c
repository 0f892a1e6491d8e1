/* One message at a time. Whatever can wait is done while the next one is on the wire. */
#include "perf/probe/verbs/test_state.h"

#include <byteswap.h>
#include <inttypes.h>
#include <string.h>

#define POLL_BATCH 4
#define SIGNALS_PENDING_MOST 2 /* with SIGNAL_EVERY, stays inside the send queue */
#define ALWAYS_INLINE static inline __attribute__((always_inline))

struct pingpong_end {
    struct verbs_test *test;
    const struct end *end;
    struct qp qp;
    struct ibv_cq *cq;
    uint64_t sent;
    uint32_t until_signal;
    uint32_t signal_every;
    uint32_t pending; /* signalled requests that have not completed */
    uint32_t pending_most;
    uint32_t unanswered;
    uint32_t received_bytes;
    uint8_t awaited_mark;
    const volatile uint8_t *mark;
    struct request messages[2][2]; /* by the turn's parity; unsignalled, then signalled */
    struct request notice;
    struct ibv_recv_wr receive;
    struct ibv_sge receive_sge;
    struct ibv_wc completions[POLL_BATCH];
};

struct pingpong {
    struct pingpong_end sides[2];
    struct histogram histogram;
};

/* How one verb learns that the peer's message, or its own answer, is here. */
struct latency_ops {
    int (*arrived)(struct pingpong_end *side); /* 1, 0 or a negative errno; never waits */
    bool takes_receive;
    bool answered_by_peer;
    bool verifies;
};

ALWAYS_INLINE int reap(struct pingpong_end *side)
{
    const int count = ibv_poll_cq(side->cq, POLL_BATCH, side->completions);
    const struct ibv_wc *completion = side->completions;

    for (int left = count; left != 0; left--, completion++) {
        if (count < 0 || completion->status != IBV_WC_SUCCESS)
            return verbs_test_fail_poll(side->test, side->end, side->completions, count);
        if (completion->opcode & IBV_WC_RECV) {
            side->unanswered++;
            side->received_bytes = completion->byte_len;
        } else {
            side->pending--;
        }
    }
    return 0;
}

ALWAYS_INLINE int receive_arrived(struct pingpong_end *side)
{
    const int status = reap(side);

    if (status < 0 || side->unanswered == 0 || side->pending > side->pending_most)
        return status;
    side->unanswered--;
    return 1;
}

ALWAYS_INLINE int mark_arrived(struct pingpong_end *side)
{
    /* An unsignalled write completes too if it fails, so a long wait also polls. */
    if (side->pending || side->test->spins >= SPINS_BETWEEN_CHECKS) {
        const int status = reap(side);

        if (status < 0 || side->pending > side->pending_most)
            return status;
    }
    if (*side->mark != side->awaited_mark)
        return 0;
    side->awaited_mark ^= 3U; /* 1, 2, 1, ... */
    return 1;
}

ALWAYS_INLINE int fetch_arrived(struct pingpong_end *side)
{
    const int status = reap(side);

    return status < 0 ? status : side->pending == 0;
}

static const struct latency_ops by_receive = {receive_arrived, true, true, false};
static const struct latency_ops by_mark = {mark_arrived, false, true, false};
static const struct latency_ops by_fetch = {fetch_arrived, false, false, false};
static const struct latency_ops by_receive_verified = {receive_arrived, true, true, true};
static const struct latency_ops by_fetch_verified = {fetch_arrived, false, false, true};

static const struct latency_ops *ops_for(const struct verbs_test *test)
{
    const struct plan *plan = &test->ends->plan;
    const bool verify = test->probe->request->spec.verify;

    if (plan->verb->fetches)
        return verify ? &by_fetch_verified : &by_fetch;
    if (!plan->consumes_receives)
        return &by_mark;
    return verify ? &by_receive_verified : &by_receive;
}

static void fill_outgoing(const struct pingpong_end *side)
{
    const struct end *end = side->end;

    if (end->plan.verb->opcode == IBV_WR_RDMA_READ)
        pattern_spoil(end_sink(end, 0, 0), end->plan.size_bytes, 0);
    else if (!end->plan.verb->fetches)
        pattern_fill(end_source(end, 0, side->sent), end->plan.size_bytes,
                     pattern_number(side->sent, end->role == ROLE_REQUESTER));
}

/* Devices differ in the byte order of what an atomic returns. */
static int check_fetched(const struct pingpong_end *side)
{
    const uint64_t expected = side->sent - 1;
    uint64_t fetched;

    memcpy(&fetched, end_sink(side->end, 0, 0), sizeof(fetched));
    if (fetched == expected || fetched == bswap_64(expected))
        return 0;
    return PROBE_FAIL(side->test->probe, STAGE_VERIFY, EBADMSG,
                      "fetch-and-add gave a wrong value: at offset 0, expected 0x%" PRIx64
                      ", received 0x%" PRIx64,
                      expected, fetched);
}

static int check_incoming(const struct pingpong_end *side)
{
    const struct plan *plan = &side->end->plan;
    const uint32_t header_bytes = plan->shape.datagram ? UD_HEADER_BYTES : 0;
    const bool requester = side->end->role == ROLE_REQUESTER;

    if (plan->verb->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD)
        return check_fetched(side);
    if (plan->verb->opcode == IBV_WR_SEND &&
        side->received_bytes != header_bytes + plan->size_bytes)
        return pattern_fail_length(side->test->probe, header_bytes + plan->size_bytes,
                                   side->received_bytes);
    return pattern_check(
        side->test->probe, end_sink(side->end, 0, 0) + header_bytes, plan->size_bytes,
        plan->verb->fetches ? 0 : pattern_number(side->sent - requester, !requester));
}

ALWAYS_INLINE int send_next(struct pingpong_end *side, const struct latency_ops *ops)
{
    struct request *request = side->messages[side->sent & 1];

    if (ops->verifies)
        fill_outgoing(side);
    side->sent++;
    if (--side->until_signal == 0) {
        side->until_signal = side->signal_every;
        side->pending++;
        request++;
    }

    const int code = qp_post(&side->qp, &request->wr);
    return code ? verbs_test_fail_post(side->test, side->end, code) : 0;
}

ALWAYS_INLINE int post_receive(struct pingpong_end *side)
{
    const int code = qp_post_receive(&side->qp, &side->receive);

    return code ? verbs_test_fail_post(side->test, side->end, code) : 0;
}

ALWAYS_INLINE int take(struct pingpong_end *side, const struct latency_ops *ops)
{
    const int arrived = ops->arrived(side);
    const int status = arrived > 0 && ops->verifies ? check_incoming(side) : 0;

    return status < 0 ? status : arrived;
}

/* 1 when there was a message to answer. */
ALWAYS_INLINE int answer_once(struct pingpong_end *side, const struct latency_ops *ops)
{
    int status = take(side, ops);

    if (status <= 0)
        return status;
    status = send_next(side, ops);
    if (status == 0 && ops->takes_receive)
        status = post_receive(side);
    return status < 0 ? status : 1;
}

ALWAYS_INLINE int await_answer(struct verbs_test *test, struct pingpong_end *side,
                               struct pingpong_end *loopback_peer, const struct latency_ops *ops)
{
    for (;;) {
        int status = ops->answered_by_peer && loopback_peer ? answer_once(loopback_peer, ops) : 0;

        if (status >= 0)
            status = take(side, ops);
        if (status == 0)
            status = verbs_test_idle(test);
        if (status != 0)
            return status;
    }
}

/* A sample is the time from one answer to the next, so the clock is read once a round. */
ALWAYS_INLINE int run_rounds_with(struct verbs_test *test, struct limit limit,
                                  const struct latency_ops *ops)
{
    struct pingpong *pingpong = test->driver_state;
    struct pingpong_end *side = &pingpong->sides[0];
    struct pingpong_end *loopback_peer = test->end_count > 1 ? &pingpong->sides[1] : NULL;
    struct control *control = test->probe->control;

    histogram_reset(&pingpong->histogram);

    uint64_t before_ns = clock_now_ns();
    const uint64_t end_ns = before_ns + limit.duration_ns;
    int status = send_next(side, ops);
    for (bool more = true; more && status == 0;) {
        status = await_answer(test, side, loopback_peer, ops);
        if (status < 0)
            break;

        const uint64_t now_ns = clock_now_ns();
        more = --limit.count > 0 && now_ns < end_ns;
        status = more ? send_next(side, ops) : 0;
        histogram_add(&pingpong->histogram, now_ns - before_ns);
        before_ns = now_ns;
        if (status == 0 && ops->takes_receive)
            status = post_receive(side);
        if (status == 0)
            status = verbs_test_moved(test, control);
    }
    return status;
}

ALWAYS_INLINE int answer_with(struct verbs_test *test, const struct latency_ops *ops)
{
    struct pingpong *pingpong = test->driver_state;
    struct control *control = test->probe->control;
    int status;

    do {
        status = answer_once(pingpong->sides, ops);
        if (status >= 0)
            status = status ? verbs_test_moved(test, control) : verbs_test_idle(test);
    } while (status == 0);
    return status;
}

/* Naming a table lets the compiler make a loop for it with no call or test left of the others. */
static int run_rounds(struct verbs_test *test, struct limit limit)
{
    const struct latency_ops *ops = ops_for(test);

    if (ops == &by_receive)
        return run_rounds_with(test, limit, &by_receive);
    if (ops == &by_mark)
        return run_rounds_with(test, limit, &by_mark);
    if (ops == &by_fetch)
        return run_rounds_with(test, limit, &by_fetch);
    if (ops == &by_fetch_verified)
        return run_rounds_with(test, limit, &by_fetch_verified);
    return run_rounds_with(test, limit, &by_receive_verified);
}

static int answer(struct verbs_test *test)
{
    const struct latency_ops *ops = ops_for(test);

    if (!ops->answered_by_peer)
        return verbs_test_sleep_until_stopped(test);
    if (ops == &by_receive)
        return answer_with(test, &by_receive);
    if (ops == &by_mark)
        return answer_with(test, &by_mark);
    return answer_with(test, &by_receive_verified);
}

/* Ends on a signalled request that has completed, so that none is left in the send queue. */
static int drain_send_queue(struct verbs_test *test, struct pingpong_end *side)
{
    int status = 0;

    if (side->until_signal != side->signal_every) {
        side->until_signal = 1;
        status = run_rounds(test, (struct limit){1, LIMIT_NEVER});
    }
    while (status == 0 && side->pending > 0) {
        status = reap(side);
        if (status == 0 && side->pending > 0)
            status = verbs_test_idle(test);
    }
    return status;
}

static int measure(struct verbs_test *test)
{
    struct pingpong *pingpong = test->driver_state;
    struct probe *probe = test->probe;
    struct measurement *measurement = &probe->measurement;
    /* The first round also waits for the peer to start, so it does not use up the warm-up. */
    int status = run_rounds(test, (struct limit){1, LIMIT_NEVER});

    if (status == 0)
        status = run_rounds(test, probe_latency_warmup(probe));
    measurement->method.warmup_iterations = pingpong->sides->sent;
    if (status == 0)
        status = run_rounds(test, probe_limit(probe));
    if (status < 0)
        return status;
    probe_record_latency(probe, &pingpong->histogram);
    return drain_send_queue(test, pingpong->sides);
}

static void build_messages(struct pingpong_end *side, bool verify)
{
    const struct end *end = side->end;
    const bool notices = end->plan.trailer == TRAILER_NOTICE;

    end_build_trailer(end, 0, &side->notice);
    side->notice.wr.send_flags |= IBV_SEND_SIGNALED;
    for (uint64_t turn = 0; turn < 2; turn++) {
        struct request *signalled = &side->messages[turn][1];

        end_build_message(end, 0, turn, &side->messages[turn][0]);
        end_build_message(end, 0, turn, signalled);
        if (notices)
            signalled->wr.next = &side->notice.wr;
        else
            signalled->wr.send_flags |= IBV_SEND_SIGNALED;
        if (end->plan.verb->opcode == IBV_WR_RDMA_WRITE)
            end_source(end, 0, turn)[end->plan.size_bytes - 1] = (uint8_t)(turn + 1);
    }

    /* EFA wants every datagram signalled, and a source that is refilled must have completed. */
    const bool selective = (side->messages[0][0].wr.send_flags & IBV_SEND_INLINE) &&
                           !end->plan.shape.datagram && !notices && !verify;
    side->until_signal = side->signal_every = selective ? SIGNAL_EVERY : 1;
    side->pending_most = verify ? 0 : SIGNALS_PENDING_MOST;
}

static int prepare_side(struct verbs_test *test, const struct end *end, struct pingpong_end *side)
{
    const struct plan *plan = &end->plan;
    int status = 0;

    *side = (struct pingpong_end){
        .test = test, .end = end, .qp = *end->queues.qps, .cq = end->queues.cq.queue};
    if (plan->verb->opcode == IBV_WR_RDMA_READ && plan->is_asked)
        pattern_fill(end_source(end, 0, 0), plan->size_bytes, 0);
    if (!plan->asks)
        return 0;
    build_messages(side, test->probe->request->spec.verify);
    side->mark = end_sink(end, 0, 0) + plan->size_bytes - 1;
    side->awaited_mark = 1;
    side->receive_sge =
        plan->trailer == TRAILER_NOTICE
            ? region_sge(&end->queues.region, end_scratch(end), 1)
            : region_sge(&end->queues.region, end_sink(end, 0, 0),
                         plan->size_bytes + (plan->shape.datagram ? UD_HEADER_BYTES : 0));
    side->receive = (struct ibv_recv_wr){.sg_list = &side->receive_sge, .num_sge = 1};
    for (uint32_t i = 0; status == 0 && plan->consumes_receives && i < plan->credits; i++)
        status = post_receive(side);
    return status;
}

static int start(struct verbs_test *test)
{
    struct pingpong *pingpong = ARENA_NEW(&test->probe->arena, struct pingpong);
    int status = 0;

    test->driver_state = pingpong;
    for (size_t i = 0; status == 0 && i < test->end_count; i++)
        status = prepare_side(test, &test->ends[i], &pingpong->sides[i]);
    return status;
}

const struct driver latency_driver = {start, measure, answer, NULL};
