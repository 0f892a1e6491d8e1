/* One end's state for a batch of trials. A loopback holds both sides. */
#ifndef PERF_PROBE_TRIAL_BATCH_H
#define PERF_PROBE_TRIAL_BATCH_H

#include "core/model/trial.h"
#include "perf/probe/adapter.h"
#include "perf/probe/rdma/cm.h"
#include "perf/probe/tcp/connection.h"
#include "perf/probe/uet/wire_socket.h"

struct lane {
    struct trial trial;
    struct trial_result *result;
    uint64_t index;
    bool settled; /* it has its result */
    uint64_t started_ns;

    size_t slot;   /* among the RDMA trials, or among the TCP ones */
    size_t offset; /* of its message in either side's region */
    uint32_t posted;
    bool fenced;

    int listener;
    struct invitation listening;
    struct tcp_half client;
    struct tcp_half server;
    uint64_t heard_ns;

    int packet_fd;      /* or -1 */
    uint64_t repeat_ns; /* when to send the packet again */
};

struct lane_list LIST_OF(struct lane);
struct invitation_list LIST_OF(struct invitation);

struct packet_end {
    int sockets[CARRIER_COUNT]; /* where each kind arrives, or negative; the first is for answers */
    struct wire_socket wire;    /* that of protocol 253, which sends too */
    uint64_t token;
    bool ipv4;
};

struct packet_address {
    uint32_t carriers; /* a bit for each that this end is ready for */
    uint16_t answer_port;
    uint64_t token;
};

/* What one end tells the other. */
struct trial_address {
    bool rdma_ready;
    bool atomics;
    struct port_address port;
    struct qp_address_list qps;
    struct invitation cm;
    uint64_t region_start;
    uint32_t region_key;
    struct invitation_list listeners; /* by slot; port 0 where there is none */
    struct packet_address packets;
};

struct trial_batch {
    struct probe *probe;
    struct lane_list lanes;
    struct trial_answer answer;
    struct trial_address peer;
    bool requests;
    bool responds;

    struct device *device;
    size_t rdma_count;
    size_t region_bytes;     /* ends with a word for iWARP's closing read to land in */
    struct queues requester; /* by slot; none for a side that this end does not play */
    struct queues responder;
    struct cm_link cm;
    uint64_t progress_ns;
    struct fact_u64 errors_before;
    struct traffic_counter arrivals; /* in packets */

    struct packet_end packets;
    int epoll_fd;
};

static inline bool lane_is_tcp(const struct lane *lane)
{
    return lane->trial.verb == VERB_TCP;
}

static inline bool lane_is_packet(const struct lane *lane)
{
    return lane->trial.carrier != CARRIER_NONE;
}

static inline bool lane_is_rdma(const struct lane *lane)
{
    return !lane_is_tcp(lane) && !lane_is_packet(lane);
}

/* Any news on the socket wakes the loop, which then tries every one until it would block. */
int batch_watch(struct trial_batch *batch, int fd);

/* Unless it passed, the reason is taken from probe->error. */
void lane_settle(struct trial_batch *batch, struct lane *lane, enum trial_outcome outcome);

/* rdma.c */
void trial_rdma_prepare(struct trial_batch *batch, struct trial_address *address);
void trial_rdma_connect(struct trial_batch *batch);
bool trial_rdma_advance(struct trial_batch *batch); /* false when it may sleep on the CQ */
void trial_rdma_check_arrivals(struct trial_batch *batch);
void trial_rdma_close(struct trial_batch *batch);

/* tcp.c */
void trial_tcp_prepare(struct trial_batch *batch, struct trial_address *address);
void trial_tcp_dial(struct trial_batch *batch);
void trial_tcp_advance(struct trial_batch *batch);
void trial_tcp_close(struct trial_batch *batch);

/* packets.c */
void trial_packets_prepare(struct trial_batch *batch, struct trial_address *address);
void trial_packets_send(struct trial_batch *batch);
void trial_packets_receive(struct trial_batch *batch);
void trial_packets_close(struct trial_batch *batch); /* and settles what has not arrived */

#endif
