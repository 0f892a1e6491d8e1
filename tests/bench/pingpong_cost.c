/*
 * pingpong_cost TEST ITERATIONS: a latency test in loopback over a data path that does nothing but
 * complete what is posted. Prints the process's own resident memory in KiB. Functions named
 * null_* stand for the provider, and pingpong_cost.sh leaves them out of its count.
 */
#include "perf/probe/probe.h"
#include "tests/unit/support/fake_verbs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct null_end {
    struct ibv_cq *cq;
    int sends_completed;
    int receives_completed;
};

static struct null_end ends[2];
static struct ibv_cq *(*create_fake_cq)(struct ibv_context *, int, void *,
                                        struct ibv_comp_channel *, int);

static int null_post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **refused)
{
    const int own = qp->send_cq == ends[1].cq;
    const uint32_t last = wr->sg_list->length - 1;

    (void)refused;
    ends[own].sends_completed += (wr->send_flags & IBV_SEND_SIGNALED) != 0;
    ends[!own].receives_completed += wr->opcode == IBV_WR_SEND;
    if (wr->opcode == IBV_WR_RDMA_WRITE)
        ((uint8_t *)wr->wr.rdma.remote_addr)[last] = ((uint8_t *)wr->sg_list->addr)[last];
    return 0;
}

static int null_post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **refused)
{
    (void)qp;
    (void)wr;
    (void)refused;
    return 0;
}

static int null_poll_cq(struct ibv_cq *cq, int most, struct ibv_wc *completions)
{
    struct null_end *end = &ends[cq == ends[1].cq];
    int count = 0;

    for (; count < most && end->sends_completed > 0; end->sends_completed--)
        completions[count++] = (struct ibv_wc){.opcode = IBV_WC_SEND};
    for (; count < most && end->receives_completed > 0; end->receives_completed--)
        completions[count++] = (struct ibv_wc){.opcode = IBV_WC_RECV};
    return count;
}

static struct ibv_cq *create_cq(struct ibv_context *context, int entries, void *cq_context,
                                struct ibv_comp_channel *channel, int vector)
{
    struct null_end *end = &ends[ends[0].cq != NULL];

    context->ops.post_send = null_post_send;
    context->ops.post_recv = null_post_recv;
    context->ops.poll_cq = null_poll_cq;
    end->cq = create_fake_cq(context, entries, cq_context, channel, vector);
    return end->cq;
}

/* Without the libraries' pages, of which a varying number is resident. */
static void print_memory(void)
{
    FILE *file = fopen("/proc/self/smaps_rollup", "re");
    char line[256];

    while (file && fgets(line, sizeof(line), file)) {
        if (text_starts_with(line, "Anonymous:"))
            printf("%ld\n", strtol(line + strlen("Anonymous:"), NULL, 10));
    }
    if (file)
        fclose(file);
}

int main(int argc, char **argv)
{
    struct probe_request request = {.role = ROLE_LOOPBACK,
                                    .spec = {.size_bytes = 2, .timeout_ms = 5000}};
    struct control control = {.wake_fd = -1};
    struct probe probe = {.request = &request, .control = &control};
    const struct probe_ops *ops = probe_by_name("verbs");
    json_t *address = NULL;

    if (argc != 3 || !test_by_name(argv[1], &request.spec.test) ||
        !text_to_u64(argv[2], 10, &request.spec.iterations)) {
        fprintf(stderr, "usage: pingpong_cost TEST ITERATIONS\n");
        return 2;
    }
    fake_reset();
    create_fake_cq = fake_verbs.create_cq;
    fake_verbs.create_cq = create_cq;
    request.local = request.peer = fake_endpoint(fake_add(&fake_mlx5_ib));
    if (ops->prepare(&probe, &address) < 0 || ops->connect(&probe, address) < 0 ||
        ops->run(&probe) < 0) {
        fprintf(stderr, "pingpong_cost: %s\n", probe.error.message);
        return 1;
    }
    print_memory();
    ops->finish(&probe);
    return probe.measurement.iterations == request.spec.iterations ? 0 : 1;
}
