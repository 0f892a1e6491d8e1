#include "runner/measure/mesh.h"

#include "core/base/clock.h"
#include "runner/loop.h"
#include "runner/measure/probers.h"

#include <sys/param.h>

/* Far more than the agent's own schedule allows itself. */
#define PATIENCE_MS 60000
#define PATIENCE_MS_A_PEER 1000
#define PATIENCE_MS_A_PROBE 50

struct measuring {
    struct probers probers;
    struct mesh_tally *tallies; /* room for the longest row */
    uint32_t *done;             /* peers, of each prober */
    size_t all_done;
    size_t all_peers;
    uint64_t started_ms;
};

static void count_done(struct remote_prober *prober, size_t peers)
{
    struct measuring *measuring = prober->probers->owner;
    uint32_t *done = &measuring->done[prober - prober->probers->all.items];

    peers = MAX(MIN(peers, prober->group->peers.count), *done);
    measuring->all_done += peers - *done;
    *done = (uint32_t)peers;
}

static void failed(struct remote_prober *prober, const struct probe_error *error)
{
    prober->member->error = prober_error_kept(&prober->probers->run->report->arena, prober, error);
}

static void record_row(struct remote_prober *prober, const struct mesh_tally *tallies)
{
    const struct prober_group *group = prober->group;
    const double unit = NS_PER_US;

    for (size_t to = 0; to < group->peers.count; to++) {
        const struct mesh_tally *tally = &tallies[to];

        if (!tally->sent || !mesh_probes(&group->peers, prober->index, to))
            continue;
        mesh_record(&prober->probers->run->report->arena, group->mesh, prober->index, to,
                    &(struct mesh_figures){.sent = tally->sent,
                                           .lost = tally->sent - tally->answered,
                                           .unresolved = tally->code && !tally->answered,
                                           .latency_us = {.min = tally->min_ns / unit,
                                                          .p50 = tally->p50_ns / unit,
                                                          .mean = tally->mean_ns / unit,
                                                          .p99 = tally->p99_ns / unit,
                                                          .max = tally->max_ns / unit}});
    }
}

static uint64_t patience_ms(const struct remote_prober *prober)
{
    const struct probers *probers = prober->probers;

    return PATIENCE_MS + prober->group->peers.count *
                             (PATIENCE_MS_A_PEER + 3 * (uint64_t)probers->table.round_ms +
                              MIN(probers->spec.iterations, UINT32_MAX) * PATIENCE_MS_A_PROBE +
                              2 * (uint64_t)probers->spec.duration_ms);
}

static bool answered(struct remote_prober *prober, const struct mesh_answer *answer)
{
    struct measuring *measuring = prober->probers->owner;
    const size_t count = prober->group->peers.count;
    struct error error;

    count_done(prober, answer->row ? count : answer->done);
    if (!answer->row && clock_now_ms() - measuring->started_ms <= patience_ms(prober))
        return true;
    if (!answer->row)
        prober_give_up(prober,
                       &(struct probe_error){STAGE_AGENT, "its probes did not come to an end",
                                             .code = ETIMEDOUT});
    else if (mesh_row_unpack(answer->row, measuring->tallies, count, &error) < 0)
        prober_give_up(prober, &(struct probe_error){STAGE_AGENT, error.text, .code = EPROTO});
    else
        record_row(prober, measuring->tallies);
    return false;
}

/* Such a member stopped answering, whatever its network did. */
static void forget_losses_to_the_failed(struct mesh *mesh)
{
    for (size_t to = 0; to < mesh->members.count; to++) {
        for (size_t from = 0; mesh->members.items[to].error && from < mesh->members.count; from++) {
            struct mesh_cell *row = mesh->members.items[from].row;

            if (row && row[to].lost)
                row[to] = (struct mesh_cell){0};
        }
    }
}

static void show_progress(struct report *report, const struct measuring *measuring)
{
    const size_t done = measuring->all_done;

    if (!report->rungs.count)
        report->progress = (struct progress){
            test_names[measuring->probers.spec.test], done, measuring->all_peers,
            done ? (clock_now_ms() - measuring->started_ms) * (measuring->all_peers - done) / done
                 : 0};
}

void mesh_measure(struct run *run, struct mesh *meshes, size_t count, const struct test_spec *spec)
{
    struct report *report = run->report;
    const struct progress progress = report->progress;
    struct measuring measuring = {
        .probers = {run, *spec, .answered = answered, .failed = failed, .owner = &measuring}};
    struct probers *probers = &measuring.probers;

    if (report->interrupted)
        return;
    probers_start(probers, meshes, count);
    measuring.started_ms = clock_now_ms();
    measuring.tallies = ARENA_ARRAY(&probers->arena, struct mesh_tally, probers->all.count);
    measuring.done = ARENA_ARRAY(&probers->arena, uint32_t, probers->all.count);
    FOR_EACH (prober, &probers->all)
        measuring.all_peers += prober->state == PROBER_RUNNING ? prober->group->peers.count : 0;
    while (probers->running && !report->interrupted) {
        show_progress(report, &measuring);
        loop_turn(run->loop, 0);
    }
    probers_stop(probers);
    report->progress = progress;
    for (size_t i = 0; i < count; i++)
        forget_losses_to_the_failed(&meshes[i]);
}
