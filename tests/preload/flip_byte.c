/* Flips the byte at the offset that /etc/flip-offset gives, in every send and write that has one.
 */
#include "tests/preload/verbs_hook.h"

static uint64_t offset;

static int post_send(struct ibv_qp *qp, struct ibv_send_wr *chain, struct ibv_send_wr **refused)
{
    for (const struct ibv_send_wr *request = chain; request; request = request->next) {
        if ((request->opcode == IBV_WR_SEND || request->opcode == IBV_WR_RDMA_WRITE) &&
            request->num_sge > 0 && request->sg_list->length > offset)
            ((uint8_t *)(uintptr_t)request->sg_list->addr)[offset] ^= 0xff;
    }
    return provider.post_send(qp, chain, refused);
}

static void hook(struct ibv_context_ops *ops)
{
    offset = read_setting("/etc/flip-offset");
    ops->post_send = post_send;
}
