/*
 * A trial is one small experiment of `uetdiag -t`. Each runs on a connection of its own, because a
 * failure ruins a queue pair, and many run at once, because a loss is only noticed by waiting.
 */
#ifndef CORE_MODEL_TRIAL_H
#define CORE_MODEL_TRIAL_H

#include "core/model/result.h"
#include "core/model/uet.h"

#define TRIAL_PROBE "trial"
#define LIBFABRIC_TRIAL_PROBE "libfabric trial"
#define TRIALS_MAX 256
#define TRIAL_SIZE_MAX_BYTES (16U << 20)
#define TRIAL_DEPTH_MAX 256

#define PACKET_MIN_BYTES 128U
#define PACKET_MAX_BYTES 16000U

/* A packet trial sends one IP packet of `size_bytes`, as UET would but with no device. */
enum carrier {
    CARRIER_NONE,
    CARRIER_UET_IP,
    CARRIER_UET_UDP,
    CARRIER_COUNT
};

struct trial {
    enum verb verb; /* VERB_TCP sends `size_bytes` once, and waits for one byte in return */
    uint32_t size_bytes;
    uint32_t count;       /* messages; with 0 the trial only lets `duration_ms` pass */
    uint32_t depth;       /* messages in flight */
    uint32_t duration_ms; /* goes on past `count` for this long */
    uint32_t limit_ms;    /* a trial that is moving passes here, short of `count`; 0 for never */
    uint32_t stall_ms;    /* lost when nothing in the whole batch has completed for this long */
    uint32_t mtu_bytes;   /* 0 for the smaller of the two ports' */
    uint32_t flow_label;
    uint8_t qp_timeout;
    uint8_t retry;
    bool in_turn; /* starts when the trial before it has ended, or has had a head start */
    bool cm;
    bool verify;
    uint64_t register_bytes; /* registers this much more memory first */
    enum carrier carrier;    /* with VERB_UD_SEND, makes it a packet trial */
    uint8_t tos;             /* of that packet: DSCP and ECN */
    bool own_class;          /* an RDMA trial takes `tos` too, in place of the run's class */
    bool counts_arrivals;    /* both ports' receive counters are read around the batch */
    /*
     * A batch of these shares one endpoint. They run from the smallest up, and those after a
     * failure are TRIAL_UNSUPPORTED.
     */
    bool libfabric;
    bool small_universe; /* FI_UNIVERSE_SIZE tells it of two peers, unless that is set already */
};

enum trial_outcome {
    TRIAL_PASSED,
    TRIAL_LOST,        /* no answer: retries exceeded, or a stall */
    TRIAL_REJECTED,    /* any other failed completion */
    TRIAL_CORRUPT,     /* completed, with the wrong bytes */
    TRIAL_UNCONNECTED, /* the peer could not be resolved or reached */
    TRIAL_NOT_RUN,     /* one host could not set it up, or was lost */
    TRIAL_UNSUPPORTED,
    TRIAL_OUTCOME_COUNT
};

/* The first wrong byte of a message. */
struct corruption {
    uint32_t offset;
    uint8_t expected;
    uint8_t received;
    uint32_t wrong_bytes;
};

struct trial_result {
    enum trial_outcome outcome;
    const struct probe_error *error; /* NULL when it passed */
    uint32_t completed;
    uint64_t elapsed_ns;
    uint32_t mtu_bytes;    /* the most payload in one packet */
    uint32_t header_bytes; /* of a TCP segment, IP header included */
    uint32_t qp_number;
    struct corruption corruption;
    uint8_t tos;             /* of a packet, as it arrived */
    uint32_t connect_ms;     /* that RDMA CM took */
    const char *rejected_by; /* the address that answered a TCP connection with an ICMP error */
    const char *provider;    /* libfabric's */
};

struct trial_list LIST_OF(struct trial);
struct trial_result_list LIST_OF(struct trial_result);

/* What one end saw of a batch. */
struct trial_answer {
    struct trial_result_list results; /* one a trial, in order */
    struct fact_u64 sequence_errors;  /* growth of the port's counters of missed packets */
    struct fact_u64 received_packets; /* likewise, of RDMA packets from anywhere */
};

extern const struct codec trial_codec, trial_list_codec, trial_result_codec, trial_answer_codec;

#endif
