/*
 * The conversation with the probers of some meshes. It takes a few requests for each endpoint and
 * none for a pair, and one that fails or is lost stops no other.
 */
#ifndef RUNNER_MEASURE_PROBERS_H
#define RUNNER_MEASURE_PROBERS_H

#include "core/model/mesh.h"
#include "runner/run.h"

enum prober_state {
    PROBER_OFF, /* not started, or failed */
    PROBER_PREPARING,
    PROBER_PREPARED,
    PROBER_CONNECTED,
    PROBER_RUNNING,
    PROBER_DONE, /* it only answers its peers */
};

/* The probers of one mesh. */
struct prober_group {
    struct mesh *mesh;
    struct mesh_peer_list peers; /* parallel to the members */
    json_t *packed;              /* the same, as it is sent; NULL after a change */
    uint64_t version;
};

struct remote_prober {
    struct probers *probers;
    struct prober_group *group;
    struct mesh_member *member;
    uint32_t index; /* among its mesh's members */
    size_t host;    /* in report->hosts */
    const char *worker;
    struct remote_prober *next_on_host;
    enum prober_state state;
    struct mesh_address address;
    uint16_t source_ports[MESH_FLOWS]; /* which the address refers to */
    uint64_t version;                  /* of the table that it has */
    uint32_t open_requests;
};

struct probers {
    struct run *run;
    struct test_spec spec;
    bool soak;
    /* Whether to ask it again. The answer lasts only until this returns; so does the error. */
    bool (*answered)(struct remote_prober *prober, const struct mesh_answer *answer);
    void (*failed)(struct remote_prober *prober, const struct probe_error *error);
    void *owner;

    /* Set by probers_start(). */
    struct arena arena;
    struct LIST_OF(struct prober_group) groups;
    struct LIST_OF(struct remote_prober) all; /* every member, mesh after mesh */
    struct mesh_table table;                  /* what all tables share */
    uint32_t slice_ms;
    size_t open_requests;
    size_t running;
    bool started;
    bool stopping;
};

/* Returns once every member without an error is probing, or has failed. */
void probers_start(struct probers *probers, struct mesh *meshes, size_t count);

/* Starts one that is off again, unless it still has a request open. */
void prober_revive(struct remote_prober *prober);

void prober_give_up(struct remote_prober *prober, const struct probe_error *error);

/* A copy that names the prober's host, in the arena. */
struct probe_error *prober_error_kept(struct arena *arena, const struct remote_prober *prober,
                                      const struct probe_error *error);

/* Ends them, waits for that, and frees all. */
void probers_stop(struct probers *probers);

#endif
