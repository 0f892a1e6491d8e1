/*
 * What coordinator and agent say, one JSON object a line. The agent begins with its hello. Every
 * request then gets exactly one reply, those to one worker in order. An empty line is a heartbeat.
 */
#ifndef CORE_MODEL_PROTOCOL_H
#define CORE_MODEL_PROTOCOL_H

#include "core/model/result.h"

#define PROTOCOL_VERSION 1
#define PROTOCOL_HELLO_START "{\"uetdiag_agent\":"
#define MAX_WORKERS 256 /* of one agent */
#define HEARTBEAT_MS 2000
#define AGENT_SILENCE_LIMIT_MS 30000 /* an agent that hears nothing for this long leaves */
#define WATCH_WORKER "watch"         /* unlike others that collect, it stays for more */

enum operation {
    OP_COLLECT,
    OP_PREPARE,
    OP_CONNECT,
    OP_RUN,
    OP_SERVE,
    OP_FINISH, /* also stops whatever the worker is doing now */
    OP_CALL, /* prepare, connect to the body's `peer_address`, run and, if all went well, finish */
    OP_ANSWER, /* connect with no address, run, serve and, if all went well, finish */
    OP_ENTER,  /* the supervisor's own; these four come before anything is read or measured */
    OP_CLAIM,
    OP_STAGE,
    OP_ENSURE_DEVICE,
    OP_FABRIC,
    OPERATION_COUNT
};

struct hello {
    uint32_t protocol;
    const char *version;
};

/* `body` is borrowed, in both directions. */
struct request {
    uint64_t id;
    enum operation op;
    const char *worker;   /* requests with one name go to one process, made at the first */
    uint32_t patience_ms; /* the worker is killed when it gives no pulse for this long */
    const json_t *body;
};

struct reply {
    uint64_t id;
    const struct probe_error *error; /* NULL when it worked */
    struct measurement measurement;
    const json_t *address;
    const json_t *body; /* facts, or a probe's details */
};

/* OP_ENTER: how the agent is to go on. */
struct enter_request {
    const char *workdir;          /* or NULL */
    struct text_list environment; /* NAME=VALUE */
    bool sudo;
    bool rehearsal; /* only find out whether sudo would start it */
};

/*
 * OP_CLAIM: makes a link in the working directory, unless another host has. The reply's summary is
 * the first claimant, and so the same for all hosts that share the directory.
 */
struct claim_request {
    const char *name;
    const char *claimant; /* or NULL, to remove the link */
};

/* OP_STAGE: one --prepare command. */
struct stage_request {
    const char *command;
    struct text_list environment;
};

enum link_type {
    LINK_TYPE_NONE,
    LINK_TYPE_UPROT,
    LINK_TYPE_RXE,
    LINK_TYPE_SIW,
    LINK_TYPE_COUNT
};

/* OP_ENSURE_DEVICE: --ensure-device, and the flags that go with it. */
struct device_request {
    const char *name;
    enum link_type link_type;
    const char *netdev;
    const char *kmod; /* or NULL for the installed module */
    bool reload;
};

/* The reply to each of those four. */
struct setup_outcome {
    enum cause cause; /* CAUSE_NONE when it worked */
    const char *summary;
    struct text_list evidence;
    struct fix fix;
};

extern const char *const link_type_names[LINK_TYPE_COUNT];
extern const struct codec enter_request_codec, claim_request_codec, stage_request_codec,
    device_request_codec, setup_outcome_codec;
extern const char *const operation_names[OPERATION_COUNT];
extern const struct codec hello_codec, request_codec, reply_codec;

#endif
