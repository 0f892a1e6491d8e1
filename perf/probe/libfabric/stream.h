/*
 * One end's messages. Nothing here waits: stream_advance() posts what is due and polls once, which
 * is also what makes a provider with manual progress serve the peer's reads and writes.
 *
 * efa and cxi keep no order between a write and a later send, and cxi has no remote CQ data. So a
 * write that is to be checked completes on delivery, and only then does a notice follow it.
 */
#ifndef PERF_PROBE_LIBFABRIC_STREAM_H
#define PERF_PROBE_LIBFABRIC_STREAM_H

#include "perf/probe/libfabric/rdm.h"

/* The same at both ends. */
struct stream_plan {
    unsigned int verbs; /* a set of 1 << verb */
    size_t most_bytes;
    uint32_t depth; /* the most messages in flight; the provider may allow fewer */
    uint32_t slots; /* that they take turns in */
    bool verify;
    bool ping_pong; /* each message is answered by one, which also acknowledges it */
    bool both_ways; /* the responder posts messages too */
    bool events;
};

/* What the provider holds until the completion. */
struct operation_context {
    struct fi_context2 room; /* first, so that its address is the operation's */
    enum {
        CONTEXT_NOTICE_SENT,
        CONTEXT_MESSAGE,
        CONTEXT_RECEIVE,
        CONTEXT_QUESTION,
        CONTEXT_ANSWER
    } kind;
    bool posted; /* not kept for messages, which have a free list */
    uint64_t number;
    struct operation_context *next;
};

/* "Check the last `count` of the `sent` messages of this verb." With none, it is a greeting. */
struct notice {
    uint64_t verb;
    uint64_t size_bytes;
    uint64_t count;
    uint64_t sent;
};

struct notice_channel {
    struct operation_context sent;
    struct operation_context received;
    bool due;
};

struct stream {
    /* What the caller sets. Only `to_send` and `window` may change while it is busy. */
    enum verb verb;
    size_t size_bytes; /* 0 at a responder that takes any */
    uint64_t to_send;
    uint32_t window; /* at most the plan's depth; and its slots, where the messages are checked */
    bool checks;

    uint64_t completed;
    uint64_t arrivals; /* of the peer's messages, or of reads' data; the caller takes them off */
    bool greeted;

    struct rdm rdm;
    struct stream_plan plan;
    bool requests;
    bool echoes; /* it answers a ping-pong */
    size_t stride_bytes;
    size_t inject_bytes; /* 0 unless small messages go with no completion */
    uint64_t sent[VERB_COUNT];
    bool loaded; /* the next message's slot is ready, and the provider was not */
    uint32_t in_flight;
    uint32_t unchecked; /* posted in this round */
    struct operation_context *free_messages;

    struct operation_context *next_receive; /* in a ring */
    uint32_t receive_count;
    uint64_t receives_posted;
    uint64_t received;
    size_t received_bytes;        /* in the last */
    const volatile uint8_t *mark; /* the last byte of a ping-pong's write, or NULL */
    uint8_t awaited_mark;

    struct notice_channel notices[2]; /* questions, and their answers */
    struct notice question;           /* our last */
    struct notice asked;              /* the peer's last */
    bool awaits_answer;
    bool owes_answer;
};

struct domain_needs stream_needs(const struct stream_plan *plan);

int stream_open(const struct domain *domain, struct stream_plan plan, bool requests,
                struct stream *stream);

/* Makes the next stream_advance() send an empty notice, whose answer shows that they are connected.
 */
void stream_greet(struct stream *stream);

/* Above 0 after progress. */
int stream_advance(struct stream *stream);

static inline bool stream_is_busy(const struct stream *stream)
{
    return stream->to_send || stream->in_flight || stream->unchecked || stream->awaits_answer;
}

const char *stream_subject(const struct stream *stream); /* "send of 2 bytes" */

#endif
