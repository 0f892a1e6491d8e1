/*
 * Fails RDMA writes with status 2: those longer than /etc/refuse-size says, or those that take a
 * queue pair's bytes in flight above /etc/refuse-flight. Nothing more leaves that queue pair.
 */
#include "tests/preload/verbs_hook.h"

#define VENDOR_CODE 0x68

#define TRACKED_QPS 4096

static uint64_t most_size_bytes;
static uint64_t most_flight_bytes;

/* Good for a program that signals every write, and gives them one size on each queue pair. */
static struct flight {
    uint32_t qp_number;
    uint32_t size_bytes;
    uint64_t bytes;
    int failed;
} flights[TRACKED_QPS];

static struct refusal {
    struct ibv_cq *cq;
    struct ibv_wc completion;
} refusals[TRACKED_QPS];
static size_t refusal_count;

static struct flight *flight_of(uint32_t qp_number)
{
    struct flight *flight = &flights[qp_number % TRACKED_QPS];

    if (flight->qp_number != qp_number)
        *flight = (struct flight){.qp_number = qp_number};
    return flight;
}

static void note_write(struct ibv_qp *qp, const struct ibv_send_wr *request)
{
    struct flight *flight = flight_of(qp->qp_num);

    flight->size_bytes = request->sg_list->length;
    flight->bytes += flight->size_bytes;
    flight->failed = flight->size_bytes > most_size_bytes || flight->bytes > most_flight_bytes;
    if (flight->failed && refusal_count < TRACKED_QPS)
        refusals[refusal_count++] = (struct refusal){qp->send_cq,
                                                     {.wr_id = request->wr_id,
                                                      .status = IBV_WC_LOC_QP_OP_ERR,
                                                      .vendor_err = VENDOR_CODE,
                                                      .qp_num = qp->qp_num}};
}

static int post_send(struct ibv_qp *qp, struct ibv_send_wr *chain, struct ibv_send_wr **refused)
{
    const struct flight *flight = flight_of(qp->qp_num);
    int status = 0;

    for (struct ibv_send_wr *request = chain; request && status == 0; request = request->next) {
        struct ibv_send_wr single = *request;

        if (!flight->failed && request->opcode == IBV_WR_RDMA_WRITE && request->num_sge == 1)
            note_write(qp, request);
        single.next = NULL;
        status = flight->failed ? 0 : provider.post_send(qp, &single, refused);
        *refused = request;
    }
    return status;
}

static int poll_cq(struct ibv_cq *cq, int most, struct ibv_wc *completions)
{
    for (size_t i = 0; i < refusal_count && most > 0; i++) {
        if (refusals[i].cq == cq) {
            *completions = refusals[i].completion;
            refusals[i] = refusals[--refusal_count];
            return 1;
        }
    }

    const int count = provider.poll_cq(cq, most, completions);
    for (int i = 0; i < count; i++) {
        struct flight *flight = flight_of(completions[i].qp_num);

        if (completions[i].status == IBV_WC_SUCCESS && completions[i].opcode == IBV_WC_RDMA_WRITE)
            flight->bytes -= flight->size_bytes;
    }
    return count;
}

static void hook(struct ibv_context_ops *ops)
{
    most_size_bytes = read_setting("/etc/refuse-size");
    most_flight_bytes = read_setting("/etc/refuse-flight");
    ops->post_send = post_send;
    ops->poll_cq = poll_cq;
}
