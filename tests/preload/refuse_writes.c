/*
 * Fails RDMA writes with status 2: those longer than /etc/refuse-size says, or those that take a
 * queue pair's bytes in flight above /etc/refuse-flight. The request gets a bad key, so the queue
 * pair really fails, and its completion is then reworded.
 */
#include "tests/preload/verbs_hook.h"

#define VENDOR_CODE 0x68
#define BAD_KEY 0xbad0badU
#define TRACKED_QPS 4096

static uint64_t most_size_bytes;
static uint64_t most_flight_bytes;

/* Good for a program that signals every write, and gives them one size on each queue pair. */
static struct flight {
    uint32_t qp_number;
    uint32_t size_bytes;
    uint64_t bytes;
} flights[TRACKED_QPS];

static struct flight *flight_of(uint32_t qp_number)
{
    struct flight *flight = &flights[qp_number % TRACKED_QPS];

    if (flight->qp_number != qp_number)
        *flight = (struct flight){.qp_number = qp_number};
    return flight;
}

static int post_send(struct ibv_qp *qp, struct ibv_send_wr *chain, struct ibv_send_wr **refused)
{
    struct flight *flight = flight_of(qp->qp_num);
    int status = 0;

    for (struct ibv_send_wr *request = chain; request && status == 0; request = request->next) {
        struct ibv_send_wr single = *request;
        struct ibv_sge data;

        if (request->opcode == IBV_WR_RDMA_WRITE && request->num_sge == 1) {
            data = *request->sg_list;
            flight->size_bytes = data.length;
            flight->bytes += data.length;
            if (data.length > most_size_bytes || flight->bytes > most_flight_bytes)
                data.lkey = BAD_KEY;
            single.sg_list = &data;
        }
        single.next = NULL;
        status = provider.post_send(qp, &single, refused);
        *refused = request;
    }
    return status;
}

static int poll_cq(struct ibv_cq *cq, int most, struct ibv_wc *completions)
{
    const int count = provider.poll_cq(cq, most, completions);

    for (int i = 0; i < count; i++) {
        struct ibv_wc *completion = &completions[i];
        struct flight *flight = flight_of(completion->qp_num);

        if (completion->status == IBV_WC_SUCCESS && completion->opcode == IBV_WC_RDMA_WRITE)
            flight->bytes -= flight->size_bytes;
        if (completion->status == IBV_WC_LOC_PROT_ERR ||
            completion->status == IBV_WC_LOC_QP_OP_ERR) {
            completion->status = IBV_WC_LOC_QP_OP_ERR;
            completion->vendor_err = VENDOR_CODE;
        }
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
