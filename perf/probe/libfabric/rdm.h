/* A reliable datagram endpoint with one peer: its queue, its address vector and its memory. */
#ifndef PERF_PROBE_LIBFABRIC_RDM_H
#define PERF_PROBE_LIBFABRIC_RDM_H

#include "perf/probe/buffer.h"
#include "perf/probe/libfabric/domain.h"

#include <rdma/fi_endpoint.h>

struct rdm_shape {
    size_t region_bytes;
    uint64_t access; /* of fi_mr_reg() */
    size_t completions;
    bool events;
};

struct rdm_address {
    const char *provider;
    const char *name; /* fi_getname()'s bytes, in hexadecimal */
    uint64_t base;    /* what the region's first byte is called in a read or a write */
    uint64_t key;
};

extern const struct codec rdm_address_codec;

struct rdm {
    const struct domain *domain;
    struct fid_ep *ep;
    struct fid_cq *cq;
    struct fid_av *av;
    struct fid_mr *mr; /* NULL where the provider needs none, and the peer gets no access */
    void *descriptor;
    struct buffer region;
    int wait_fd; /* or -1 */
    struct rdm_address own;
    struct rdm_address peer;
    fi_addr_t peer_number;
};

int rdm_open(const struct domain *domain, struct rdm_shape shape, struct rdm *rdm);

/* Checks the peer's address and keeps it. Nothing is sent. */
int rdm_meet(struct rdm *rdm, const struct rdm_address *peer);

void rdm_close(struct rdm *rdm); /* however far it came */

/* For a post or a poll that returned `status` < 0. `what` is "RDMA write of 2 bytes". */
int rdm_fail(const struct rdm *rdm, enum stage stage, ssize_t status, const char *what)
    __attribute__((cold));

#endif
