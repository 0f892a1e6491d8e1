/* What the files of the fake share. One lock covers all of it. */
#ifndef TESTS_UNIT_SUPPORT_FAKE_VERBS_INTERNAL_H
#define TESTS_UNIT_SUPPORT_FAKE_VERBS_INTERNAL_H

#include "tests/unit/support/fake_verbs.h"

#include <errno.h>

struct fake_context {
    struct fake_device *device;
    struct ibv_async_event event;
    int unacknowledged;
    int children;
    struct verbs_context verbs;
};

struct fake_mr {
    struct ibv_mr mr;
    unsigned int access;
    bool live;
};

struct fake_completion {
    struct ibv_wc wc;
    struct fake_qp *sender;
    uint64_t frees_up_to;
    uint64_t due_ns;
    uint64_t stamp_ns; /* when it left or came */
};

struct fake_cq {
    union {
        struct ibv_cq cq;
        struct ibv_cq_ex ex; /* for a test that gives it time stamps */
    };
    struct fake_completion *ring;
    uint64_t head, tail;
    int64_t promised; /* requests of the queues on it */
    bool armed;
    int unacknowledged;
};

struct fake_channel {
    struct ibv_comp_channel channel;
    struct fake_cq *cq;
};

struct fake_send {
    struct ibv_sge source; /* empty unless the device still owns it */
    uint64_t digest;
};

struct fake_receive {
    uint64_t wr_id;
    struct ibv_sge sge;
};

struct fake_qp {
    struct ibv_qp_ex ex;
    struct fake_device *device;
    struct ibv_qp_cap cap;
    struct ibv_qp_attr attr;
    uint64_t wr_operations;
    bool live;
    bool must_hear_first;
    struct fake_send *sends;
    uint64_t sends_posted, sends_freed;
    struct fake_receive *receives;
    uint64_t receives_posted, receives_taken;
    uint64_t busy_until_ns;
    struct ibv_send_wr building;
    struct ibv_sge building_sge;
    int building_status;
    uint32_t built; /* since the last start */
};

struct fake_ah {
    struct ibv_ah ah;
    struct ibv_ah_attr attr;
};

struct fake_world {
    struct arena arena;
    struct LIST_OF(struct fake_device *) devices;
    struct LIST_OF(struct fake_context *) contexts;
    struct LIST_OF(struct fake_mr *) mrs;
    struct LIST_OF(struct fake_qp *) qps;
    struct LIST_OF(struct fake_id *) ids;
    const char *violation;
    int live_objects;
};

extern struct fake_world fake;
extern const struct cm fake_cm;

/* Holds the lock, which is recursive, to the end of the block. */
#define FAKE_LOCKED const int held __attribute__((cleanup(fake_unlock), unused)) = fake_lock()
int fake_lock(void);
void fake_unlock(const int *held);

#define FAKE_NEW(type) (fake.live_objects++, ARENA_NEW(&fake.arena, type))

int fake_violate(const char *what); /* gives EINVAL */
void *fake_refuse(int code);        /* sets errno, and gives NULL */
int fake_signal_fd(void);           /* counts, one a read */
void fake_signal(int fd);
bool fake_take_signal(int fd);

struct fake_context *fake_context_of(struct ibv_context *context);
struct fake_qp *fake_qp_by_number(uint32_t number);
struct ibv_qp *fake_create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr);
struct ibv_qp *fake_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr);
int fake_modify_qp(struct ibv_qp *pair, struct ibv_qp_attr *attr, int mask);
int fake_destroy_qp(struct ibv_qp *pair);
const char *fake_route_fault(const struct fake_device *from, const struct ibv_ah_attr *route,
                             const struct fake_device *to);

int fake_post_send(struct ibv_qp *pair, struct ibv_send_wr *chain, struct ibv_send_wr **refused);
int fake_post_recv(struct ibv_qp *pair, struct ibv_recv_wr *chain, struct ibv_recv_wr **refused);
int fake_poll_cq(struct ibv_cq *queue, int most, struct ibv_wc *completions);
void fake_break_qp(struct fake_qp *qp);
void fake_offer_wr(struct ibv_qp_ex *qp);

#endif
