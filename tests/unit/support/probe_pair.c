#include "tests/unit/support/probe_pair.h"

#include "perf/probe/rdma/device.h"

#include <pthread.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <unistd.h>

struct side {
    struct meeting *meeting;
    enum role role;
    struct control control;
    json_t *address;
};

struct meeting {
    struct probe_pair *pair;
    unsigned int count;
    struct side sides[2];
    pthread_barrier_t barrier;
    atomic_uint running;
    atomic_bool failed;
};

static void stop_all(struct meeting *meeting)
{
    for (unsigned int i = 0; i < meeting->count; i++) {
        atomic_store(&meeting->sides[i].control.stop, true);
        eventfd_write(meeting->sides[i].control.wake_fd, 1);
    }
}

/* Whether both ends came through the step. */
static bool step_done(struct meeting *meeting, int status, bool stop_on_failure)
{
    if (status < 0) {
        atomic_store(&meeting->failed, true);
        if (stop_on_failure)
            stop_all(meeting);
    }
    pthread_barrier_wait(&meeting->barrier);

    const bool failed = atomic_load(&meeting->failed);
    pthread_barrier_wait(&meeting->barrier);
    return !failed;
}

static int take_steps(struct side *side, const struct probe_ops *ops, struct probe *probe)
{
    struct meeting *meeting = side->meeting;
    int status = ops->prepare(probe, &side->address);

    if (status == 0 && meeting->pair->tamper)
        meeting->pair->tamper(side->address, side->role);
    if (!step_done(meeting, status, false))
        return status;
    status = ops->connect(probe, meeting->sides[(side->role + 1) % meeting->count].address);
    if (!step_done(meeting, status, true))
        return status;
    status = ops->run(probe);
    if (status == 0 && atomic_fetch_sub(&meeting->running, 1) == 1)
        stop_all(meeting);
    if (status == 0)
        status = ops->serve(probe);
    step_done(meeting, status, true);
    return status;
}

static void *play_side(void *argument)
{
    struct side *side = argument;
    struct probe_pair *pair = side->meeting->pair;
    struct probe_outcome *outcome = &pair->outcomes[side->role];
    const struct probe_request request = {
        .probe = pair->probe                               ? pair->probe
                 : engine_runs_programs(pair->spec.engine) ? PROGRAM_PROBE
                                                           : test_infos[pair->spec.test].probe,
        .role = side->meeting->count == 1 ? ROLE_LOOPBACK : side->role,
        .spec = pair->spec,
        .local = pair->endpoints[side->role],
        .peer = pair->endpoints[1 - side->role],
    };
    const struct probe_ops *ops = probe_by_name(request.probe);
    struct probe probe = {
        .request = &request, .arguments = pair->arguments, .control = &side->control};

    outcome->status = take_steps(side, ops, &probe);
    ops->finish(&probe);
    snprintf(outcome->message, sizeof(outcome->message), "%s",
             probe.error.message ? probe.error.message : "");
    outcome->error = probe.error;
    outcome->error.message = outcome->message;
    outcome->measurement = probe.measurement;
    if (pair->details && side->role == ROLE_REQUESTER)
        *pair->details = json_incref(probe.details);
    if (probe.details)
        codec_decode(&end_counts_codec, probe.details, &outcome->counts, &probe.arena,
                     &(struct error){0});
    json_decref(probe.details);
    arena_free(&probe.arena);
    if (side->meeting->count > 1)
        device_close(); /* its thread ends; loopback runs in the caller's, and keeps the device */
    return NULL;
}

bool probe_pair_run(struct probe_pair *pair)
{
    const unsigned int count = endpoint_same(&pair->endpoints[0], &pair->endpoints[1]) ? 1 : 2;
    struct meeting meeting = {.pair = pair, .count = count, .running = count};
    pthread_t threads[2];

    pair->outcomes[0] = pair->outcomes[1] = (struct probe_outcome){0};
    pthread_barrier_init(&meeting.barrier, NULL, count);
    for (enum role role = 0; role < count; role++)
        meeting.sides[role] = (struct side){&meeting, role, {.wake_fd = eventfd(0, 0)}, NULL};
    if (count == 1)
        play_side(meeting.sides);
    for (unsigned int i = 0; count > 1 && i < count; i++)
        pthread_create(&threads[i], NULL, play_side, &meeting.sides[i]);
    for (unsigned int i = 0; count > 1 && i < count; i++)
        pthread_join(threads[i], NULL);
    for (unsigned int i = 0; i < count; i++) {
        json_decref(meeting.sides[i].address);
        close(meeting.sides[i].control.wake_fd);
    }
    pthread_barrier_destroy(&meeting.barrier);
    return !atomic_load(&meeting.failed);
}
