/*
 * Many messages in flight, against the clock. A message that takes a receive is sent only against a
 * credit, and an empty send hands credits back. In a two-way test the requester's first empty send
 * is a greeting, before which the responder sends nothing: iWARP demands that order.
 */
#include "core/model/result.h"
#include "perf/probe/verbs/test_state.h"

#include <sys/param.h>

#define POLL_BATCH 32

/* A request's id: its lane, and how many messages its completion stands for (0 for credits). */
#define LANE_SHIFT 32U

struct lane {
    uint32_t index;
    const struct qp *qp;
    bool greeted;
    uint32_t in_flight;
    uint32_t credits;
    uint32_t consumed; /* receives that the peer's messages took since credits last went back */
    uint32_t controls_owed;
    uint32_t controls_in_flight;
    uint64_t sent;
    uint64_t checked;
    uint64_t receives_posted;
    uint64_t receives_completed;
    /* Built once and linked. A post of N messages starts N from the end; the last is signalled. */
    struct request *chain;
    uint32_t chain_length;
    struct ibv_send_wr *last;
};

/* One end's messages. */
struct stream {
    struct verbs_test *test;
    const struct end *end;
    bool verify;
    uint64_t to_send;
    uint64_t window; /* messages in flight over all lanes */
    uint32_t chain;  /* messages in one post */
    uint64_t in_flight;
    uint64_t completed;
    uint64_t unchecked; /* sent, and not yet verified by the peer */
    uint64_t received_bytes;
    struct lane *lanes;
    uint32_t next_lane;
    struct ibv_recv_wr receives[CHAIN_MOST];
    struct ibv_sge receive_sges[CHAIN_MOST];
    struct ibv_wc completions[POLL_BATCH];
};

struct flow {
    struct stream streams[2];
    uint64_t started_ns;
    bool whole_window; /* the user chose the depth */
    uint64_t widest_window;
    struct traffic_counter port; /* where the peer's messages raise no completion here */
};

static uint32_t credits_in_one_return(const struct stream *stream, uint32_t credits)
{
    return stream->verify ? 1 : credits / 4;
}

static uint64_t id_of(const struct lane *lane, uint32_t messages)
{
    return (uint64_t)lane->index << LANE_SHIFT | messages;
}

static int posted(struct stream *stream, int code)
{
    return code ? verbs_test_fail_post(stream->test, stream->end, code) : 0;
}

static int post_receives(struct stream *stream, struct lane *lane, uint32_t count)
{
    const struct end *end = stream->end;
    const bool carry_data = end->plan.verb->opcode == IBV_WR_SEND && end->plan.is_asked;
    int status = 0;

    while (status == 0 && count > 0) {
        const uint32_t first = CHAIN_MOST - MIN(count, CHAIN_MOST);

        for (uint32_t i = first; i < CHAIN_MOST; i++, count--) {
            stream->receives[i].wr_id = id_of(lane, 0);
            if (carry_data)
                stream->receive_sges[i].addr =
                    (uintptr_t)end_sink(end, lane->index, lane->receives_posted++);
        }
        status = posted(stream, qp_post_receive(lane->qp, &stream->receives[first]));
    }
    return status;
}

static int post_controls(struct stream *stream, struct lane *lane)
{
    int status = 0;

    while (status == 0 && lane->controls_owed > 0 &&
           lane->controls_in_flight < stream->end->plan.control_slots) {
        struct ibv_send_wr empty = {
            .wr_id = id_of(lane, 0), .opcode = IBV_WR_SEND, .send_flags = IBV_SEND_SIGNALED};

        lane->controls_owed--;
        lane->controls_in_flight++;
        status = posted(stream, qp_post(lane->qp, &empty));
    }
    return status;
}

/* Points the chain's one message at the slot whose turn it is, and gives it new data. */
static void load_verified(struct stream *stream, struct lane *lane)
{
    const struct end *end = stream->end;
    struct ibv_send_wr *next = lane->chain->wr.next;

    end_build_message(end, lane->index, lane->sent, lane->chain);
    lane->chain->wr.next = next;
    lane->last->send_flags |= IBV_SEND_SIGNALED;
    if (end->plan.verb->fetches)
        pattern_spoil(end_sink(end, lane->index, lane->sent), end->plan.size_bytes,
                      lane->sent % end->plan.slots);
    else
        pattern_fill(end_source(end, lane->index, lane->sent), end->plan.size_bytes, lane->sent);
    stream->unchecked += end->plan.consumes_receives;
}

static int post_messages(struct stream *stream, struct lane *lane, uint32_t count)
{
    if (stream->verify)
        load_verified(stream, lane);
    if (stream->end->plan.consumes_receives)
        lane->credits -= count;
    lane->last->wr_id = id_of(lane, count);
    lane->sent += count;
    lane->in_flight += count;
    stream->in_flight += count;
    stream->to_send -= count;
    return posted(stream, qp_post(lane->qp, &lane->chain[lane->chain_length - count].wr));
}

static int fill_window(struct stream *stream)
{
    const struct plan *plan = &stream->end->plan;
    int status = 0;

    for (uint32_t refusals = 0; status == 0 && refusals < plan->lanes;) {
        struct lane *lane = &stream->lanes[stream->next_lane];
        const uint32_t count =
            (uint32_t)MIN(MIN(stream->chain, lane->chain_length), stream->to_send);

        if (count == 0 || stream->in_flight + count > stream->window)
            break;
        if (++stream->next_lane == plan->lanes)
            stream->next_lane = 0;
        if (!lane->greeted || lane->credits == 0 || lane->in_flight + count > plan->depth) {
            refusals++;
            continue;
        }
        refusals = 0;
        status = post_messages(stream, lane, MIN(count, lane->credits));
    }
    return status;
}

static int take_own_completion(struct stream *stream, struct lane *lane, uint32_t messages)
{
    const struct end *end = stream->end;

    if (messages == 0) {
        lane->controls_in_flight--;
        return post_controls(stream, lane);
    }
    lane->in_flight -= messages;
    stream->in_flight -= messages;
    stream->completed += messages;
    if (!stream->verify || !end->plan.verb->fetches)
        return 0;

    const uint64_t turn = lane->checked++;
    return pattern_check(stream->test->probe, end_sink(end, lane->index, turn),
                         end->plan.size_bytes, turn % end->plan.slots);
}

static int take_control(struct stream *stream, struct lane *lane)
{
    if (lane->greeted) {
        lane->credits += credits_in_one_return(stream, stream->end->peer.credits);
        stream->unchecked -= stream->unchecked > 0;
    }
    lane->greeted = true;
    return post_receives(stream, lane, 1);
}

static int check_message(struct stream *stream, struct lane *lane, uint32_t bytes)
{
    const struct plan *plan = &stream->end->plan;
    const bool was_sent = plan->verb->opcode == IBV_WR_SEND;
    const uint64_t number = lane->checked++;
    const uint64_t turn = was_sent ? lane->receives_completed - 1 : number;

    if (was_sent && bytes != plan->size_bytes)
        return pattern_fail_length(stream->test->probe, plan->size_bytes, bytes);
    return pattern_check(stream->test->probe, end_sink(stream->end, lane->index, turn),
                         plan->size_bytes, number);
}

static int take_message(struct stream *stream, struct lane *lane, uint32_t bytes)
{
    const uint32_t batch = credits_in_one_return(stream, stream->end->plan.credits);
    int status = stream->verify ? check_message(stream, lane, bytes) : 0;

    if (status < 0 || ++lane->consumed < batch)
        return status;
    lane->consumed = 0;
    lane->controls_owed++;
    status = post_receives(stream, lane, batch);
    return status < 0 ? status : post_controls(stream, lane);
}

static int take_completion(struct stream *stream, const struct ibv_wc *completion)
{
    struct lane *lane = &stream->lanes[completion->wr_id >> LANE_SHIFT];

    if (!(completion->opcode & IBV_WC_RECV))
        return take_own_completion(stream, lane, (uint32_t)completion->wr_id);
    lane->receives_completed++;
    return completion->byte_len ? take_message(stream, lane, completion->byte_len)
                                : take_control(stream, lane);
}

static int poll_and_count(struct stream *stream)
{
    const int count = ibv_poll_cq(stream->end->queues.cq.queue, POLL_BATCH, stream->completions);

    for (int i = 0; i < count; i++) {
        const struct ibv_wc *completion = &stream->completions[i];

        if (completion->status == IBV_WC_SUCCESS && (completion->opcode & IBV_WC_RECV))
            stream->received_bytes += completion->byte_len;
    }
    return count;
}

/* Posts what the window and the credits allow, and polls once. The number of completions. */
static int stream_advance(struct stream *stream)
{
    int status = fill_window(stream);

    if (status < 0)
        return status;

    const int count = poll_and_count(stream);
    bool failed = count < 0;
    for (int i = 0; i < count; i++)
        failed |= stream->completions[i].status != IBV_WC_SUCCESS;
    if (failed)
        return verbs_test_fail_poll(stream->test, stream->end, stream->completions, count);
    for (int i = 0; status == 0 && i < count; i++)
        status = take_completion(stream, &stream->completions[i]);
    return status < 0 ? status : count;
}

static int stream_greet(struct stream *stream)
{
    int status = 0;

    for (uint32_t i = 0; status == 0 && i < stream->end->plan.lanes; i++) {
        stream->lanes[i].controls_owed++;
        status = post_controls(stream, &stream->lanes[i]);
    }
    return status;
}

static void build_chain(struct stream *stream, struct lane *lane)
{
    const struct end *end = stream->end;
    const uint32_t length = stream->verify ? 1 : MIN(CHAIN_MOST, end->plan.depth);
    const uint32_t requests = length + (end->plan.trailer != TRAILER_NONE);

    lane->chain = ARENA_ARRAY(&stream->test->probe->arena, struct request, requests);
    lane->chain_length = length;
    for (uint32_t i = 0; i < requests; i++) {
        if (i < length)
            end_build_message(end, lane->index, i, &lane->chain[i]);
        else
            end_build_trailer(end, lane->index, &lane->chain[i]);
        if (i > 0)
            lane->chain[i - 1].wr.next = &lane->chain[i].wr;
    }
    lane->last = &lane->chain[requests - 1].wr;
    lane->last->send_flags |= IBV_SEND_SIGNALED;
}

static int open_lane(struct stream *stream, uint32_t index)
{
    const struct end *end = stream->end;
    const struct plan *plan = &end->plan;
    struct lane *lane = &stream->lanes[index];

    lane->index = index;
    lane->qp = &end->queues.qps[index];
    lane->greeted = end->role == ROLE_REQUESTER;
    lane->credits = plan->consumes_receives ? end->peer.credits : UINT32_MAX;
    for (uint32_t slot = 0; stream->verify && slot < plan->source_slots; slot++)
        pattern_fill(end_source(end, index, slot), plan->size_bytes, slot);
    if (plan->asks)
        build_chain(stream, lane);
    return post_receives(stream, lane, plan->shape.receive_depth);
}

static int stream_start(struct verbs_test *test, const struct end *end, struct stream *stream)
{
    const struct plan *plan = &end->plan;
    const bool carry_data = plan->verb->opcode == IBV_WR_SEND && plan->is_asked;
    int status = 0;

    stream->test = test;
    stream->end = end;
    stream->verify = test->probe->request->spec.verify;
    stream->lanes = ARENA_ARRAY(&test->probe->arena, struct lane, plan->lanes);
    for (uint32_t i = 0; i < CHAIN_MOST; i++) {
        stream->receive_sges[i] =
            region_sge(&end->queues.region, end_scratch(end), carry_data ? plan->size_bytes : 1);
        stream->receives[i] = (struct ibv_recv_wr){
            .next = i + 1 < CHAIN_MOST ? &stream->receives[i + 1] : NULL,
            .sg_list = &stream->receive_sges[i],
            .num_sge = 1,
        };
    }
    for (uint32_t index = 0; status == 0 && index < plan->lanes; index++)
        status = open_lane(stream, index);
    return status;
}

static void pace(struct flow *flow, struct stream *stream, uint64_t now_ns)
{
    const struct plan *plan = &stream->end->plan;
    const uint64_t whole = (uint64_t)plan->depth * plan->lanes;
    const uint64_t paced = probe_paced_window(stream->completed, now_ns - flow->started_ns, whole);

    stream->window = flow->whole_window ? whole : paced;
    stream->chain = (uint32_t)MAX(paced / plan->lanes / 4, 1);
    flow->widest_window = MAX(flow->widest_window, stream->window);
}

/* Polls every stream until one has a completion. */
static int await_progress(struct verbs_test *test)
{
    struct flow *flow = test->driver_state;
    int status = 0;

    while (status == 0) {
        int completions = 0;

        for (size_t i = 0; i < test->end_count; i++) {
            const int count = stream_advance(&flow->streams[i]);

            if (count < 0)
                return count;
            completions += count;
        }
        if (completions > 0)
            return verbs_test_moved(test, test->probe->control);
        status = verbs_test_idle(test);
    }
    return status;
}

/* Whether any stream has work left. */
static bool steer_all(struct flow *flow, size_t count, uint64_t now_ns, uint64_t end_ns)
{
    bool busy = false;

    for (struct stream *stream = flow->streams; stream < flow->streams + count; stream++) {
        if (!stream->end->plan.asks)
            continue;
        if (now_ns >= end_ns)
            stream->to_send = 0;
        pace(flow, stream, now_ns);
        busy |= stream->to_send || stream->in_flight || stream->unchecked;
    }
    return busy;
}

static uint64_t completed_by_all(const struct flow *flow)
{
    return flow->streams[0].completed + flow->streams[1].completed;
}

/* From an empty queue to an empty queue, so every message that is counted is also timed. */
static int send_until(struct verbs_test *test, struct limit limit, uint64_t *elapsed_ns)
{
    struct flow *flow = test->driver_state;
    const uint64_t start_ns = clock_now_ns();
    uint64_t now_ns = start_ns;

    for (size_t i = 0; i < test->end_count; i++)
        flow->streams[i].to_send = test->ends[i].plan.asks ? limit.count : 0;
    while (steer_all(flow, test->end_count, now_ns, start_ns + limit.duration_ns)) {
        const int status = await_progress(test);

        if (status < 0)
            return status;
        now_ns = clock_now_ns();
    }
    *elapsed_ns = now_ns - start_ns;
    return 0;
}

static int measure(struct verbs_test *test)
{
    struct flow *flow = test->driver_state;
    struct probe *probe = test->probe;
    const struct plan *plan = &test->ends->plan;
    const struct limit limit = probe_limit(probe);
    const struct limit warmup = probe_bandwidth_warmup(probe, (uint64_t)plan->depth * plan->lanes);
    const bool greets = probe->request->spec.bidirectional && test->ends->role == ROLE_REQUESTER;
    int status = greets ? stream_greet(flow->streams) : 0;
    uint64_t elapsed_ns = 0;

    flow->started_ns = clock_now_ns();
    if (status == 0 && !probe->request->spec.concurrent)
        status = send_until(test, warmup, &elapsed_ns);

    const uint64_t warmed = completed_by_all(flow);
    flow->whole_window = probe->request->spec.depth > 0;
    if (status == 0)
        status = send_until(test, limit, &elapsed_ns);
    if (status < 0)
        return status;
    probe_record_bandwidth(probe, completed_by_all(flow) - warmed, elapsed_ns);
    probe->measurement.method.warmup_iterations = warmed;
    probe->measurement.method.depth = (uint32_t)howmany(flow->widest_window, plan->lanes);
    return 0;
}

static int answer(struct verbs_test *test)
{
    int status = 0;

    if (!test->ends->plan.consumes_receives)
        return verbs_test_sleep_until_stopped(test);
    while (status == 0)
        status = await_progress(test);
    return status;
}

static int start(struct verbs_test *test)
{
    struct flow *flow = ARENA_NEW(&test->probe->arena, struct flow);
    const struct plan *plan = &test->ends->plan;
    int status = 0;

    test->driver_state = flow;
    for (size_t i = 0; status == 0 && i < test->end_count; i++)
        status = stream_start(test, &test->ends[i], &flow->streams[i]);
    if (plan->is_asked && plan->verb->opcode != IBV_WR_SEND)
        flow->port = adapter_start_counting(test->probe, test->device->context->device->ibdev_path,
                                            plan->verb->fetches);
    return status;
}

static void report_counts(struct verbs_test *test)
{
    struct flow *flow = test->driver_state;
    const struct plan *plan = &test->ends->plan;
    struct stream *stream = flow->streams;

    if (test->end_count > 1)
        return;
    /* Messages that had arrived, and were not yet polled for, count too. */
    while (poll_and_count(stream) > 0)
        continue;

    const bool by_port = plan->verb->opcode != IBV_WR_SEND;
    const struct end_counts counts = {
        .completed_bytes = stream->completed * plan->size_bytes,
        .served_bytes = by_port ? adapter_counted(&flow->port) : stream->received_bytes,
        .by_port = by_port,
    };
    test->probe->details = codec_encode(&end_counts_codec, &counts);
}

const struct driver bandwidth_driver = {start, measure, answer, report_counts};
