/*
 * The steps of a mesh's probe. The prober has a thread of its own from `connect` to `finish`, so it
 * answers whatever the coordinator is doing.
 */
#include "perf/probe/mesh/prober.h"

#include "core/base/wire.h"

#include <pthread.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/param.h>

#define SWEEP_RING 16384
#define SOAK_RING 2048
#define SWEEP_LIMIT_MS 2000U
#define LONGEST_SLEEP_NS (100 * NS_PER_MS) /* also how late a loss may be noticed */
#define RETRY_SENDING_NS (5 * NS_PER_MS)

struct mesh_end {
    struct mesh_settings settings;
    struct carrier carrier;
    int wake_fd; /* eventfds: for the thread, */
    int news_fd; /* and from it, once it has finished or failed */
    pthread_t thread;
    bool has_thread;
    struct probe in_thread; /* for its errors */

    pthread_mutex_t lock; /* over all that follows; the thread lets go of it only to sleep */
    struct prober prober;
    struct schedule *schedule;
    bool probing;
    bool leaving;
    int status;
};

static uint64_t follow_schedule(struct mesh_end *end, uint64_t looked_ns)
{
    struct schedule *schedule = end->schedule;
    const bool was_finished = schedule->finished;

    for (const struct attempt *attempt; (attempt = prober_settled(&end->prober, looked_ns));)
        schedule->settle(schedule, &end->prober, attempt);
    const uint64_t due_ns = schedule->step(schedule, &end->prober, clock_now_ns());

    if (schedule->finished && !was_finished)
        eventfd_write(end->news_fd, 1);
    return due_ns;
}

static int sleep_until(struct mesh_end *end, uint64_t due_ns)
{
    struct carrier *carrier = &end->carrier;
    struct pollfd fds[] = {
        {carrier->fds[0], POLLIN, 0}, {carrier->fds[1], POLLIN, 0}, {end->wake_fd, POLLIN, 0}};
    const uint64_t now_ns = clock_now_ns();
    const uint64_t most_ns = end->prober.outbox_count ? RETRY_SENDING_NS : LONGEST_SLEEP_NS;
    const struct timespec wait = {.tv_nsec = (long)MIN(due_ns - MIN(now_ns, due_ns), most_ns)};
    eventfd_t count;

    pthread_mutex_unlock(&end->lock);
    ppoll(fds, ARRAY_SIZE(fds), &wait, NULL);
    pthread_mutex_lock(&end->lock);
    if (fds[2].revents)
        eventfd_read(end->wake_fd, &count);
    return carrier->ops->woke ? carrier->ops->woke(&end->in_thread, carrier, fds) : 0;
}

static void *probe_and_answer(void *owner)
{
    struct mesh_end *end = owner;
    uint64_t looked_ns = 0;

    pthread_mutex_lock(&end->lock);
    while (!end->leaving && end->status == 0) {
        const uint64_t now_ns = clock_now_ns();
        const int more = prober_turn(&end->in_thread, &end->prober);

        if (more == 0)
            looked_ns = now_ns;
        const uint64_t due_ns =
            end->probing && more >= 0 ? follow_schedule(end, looked_ns) : LIMIT_NEVER;
        end->status = more < 0 ? more : sleep_until(end, more ? 0 : due_ns);
    }
    pthread_mutex_unlock(&end->lock);
    eventfd_write(end->news_fd, 1);
    return NULL;
}

static int mesh_prepare(struct probe *probe, json_t **address)
{
    const struct test_spec *spec = &probe->request->spec;
    struct mesh_end *end = probe->state = ARENA_NEW(&probe->arena, struct mesh_end);
    struct error error;

    *end = (struct mesh_end){.wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                             .news_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                             .in_thread.request = probe->request,
                             .lock = PTHREAD_MUTEX_INITIALIZER};
    if (end->wake_fd < 0 || end->news_fd < 0)
        return probe_fail_call(probe, STAGE_PREPARE, errno, "cannot make an event descriptor");
    if (codec_decode(&mesh_settings_codec, probe->arguments, &end->settings, &probe->arena, &error))
        return PROBE_FAIL(probe, STAGE_PREPARE, EINVAL, "the mesh's settings: %s", error.text);
    int status = probe_check_spec(probe, MESH_PROBE);
    if (status < 0)
        return status;
    end->carrier = (struct carrier){
        .ops = test_has(spec->test, TEST_NEEDS_DEVICE) ? &ud_carrier : &udp_carrier,
        .flows = end->settings.soak ? MESH_FLOWS : 1,
        .size_bytes = (uint32_t)MAX(MIN(spec->size_bytes, INT32_MAX), MESH_HEADER_BYTES),
        .fds = {-1, -1},
        .clock = CLOCK_MONOTONIC,
        .ticks_khz = NS_PER_MS,
        .ticks_mask = UINT64_MAX};
    status = end->carrier.ops->open(probe, &end->carrier);
    if (status == 0)
        *address = codec_encode(&mesh_address_codec, &end->carrier.address);
    return status;
}

static int start(struct probe *probe, const struct mesh_table *table,
                 const struct mesh_peer_list *peers)
{
    const struct test_spec *spec = &probe->request->spec;
    struct mesh_end *end = probe->state;
    const bool soak = end->settings.soak;

    end->prober = (struct prober){
        .carrier = &end->carrier,
        .routes = routes_new(&probe->arena, &end->carrier, end->wake_fd),
        .token = table->token,
        .self = table->self,
        .peers = {arena_copy(&probe->arena, peers->items, peers->count * sizeof(*peers->items)),
                  peers->count, peers->count},
        .limit_ns = NS_PER_MS * (soak ? MIN(spec->timeout_ms, SOAK_LONGEST_LIMIT_MS)
                                      : MIN(spec->timeout_ms, SWEEP_LIMIT_MS))};
    prober_init(&probe->arena, &end->prober, soak ? SOAK_RING : SWEEP_RING);
    end->schedule = soak ? patrol_new(&probe->arena, &end->prober, table)
                         : sweep_new(&probe->arena, &end->prober, spec, table);

    const int code = pthread_create(&end->thread, NULL, probe_and_answer, end);
    end->has_thread = code == 0;
    return code ? probe_fail_call(probe, STAGE_CONNECT, code, "cannot start a thread") : 0;
}

/* A later table tells where peers that started again now listen. */
static int mesh_connect(struct probe *probe, const json_t *body)
{
    struct mesh_end *end = probe->state;
    struct mesh_peer_list *known = &end->prober.peers;
    struct arena scratch = {0};
    struct mesh_table table;
    struct mesh_peer_list peers = {0};
    struct error error;
    int status = codec_decode(&mesh_table_codec, body, &table, &scratch, &error);

    if (status == 0)
        status = mesh_peers_unpack(&scratch, table.peers, &peers, &error);
    if (status == 0 && (table.self >= peers.count || !table.token ||
                        (end->has_thread && peers.count != known->count)))
        status = FAIL_WITH(&error, EINVAL, "it does not fit this endpoint");
    if (status != 0) {
        status = PROBE_FAIL(probe, STAGE_CONNECT, EPROTO, "the table of peers is malformed: %s",
                            error.text);
    } else if (!end->has_thread) {
        status = start(probe, &table, &peers);
    } else {
        pthread_mutex_lock(&end->lock);
        memcpy(known->items, peers.items, peers.count * sizeof(*peers.items));
        pthread_mutex_unlock(&end->lock);
    }
    arena_free(&scratch);
    return status;
}

/* A thread that is stuck in a driver keeps the lock, so the pulse stops and the worker is ended. */
static int mesh_run(struct probe *probe)
{
    struct mesh_end *end = probe->state;
    struct pollfd news = {end->news_fd, POLLIN, 0};
    struct arena scratch = {0};

    if (!end->has_thread)
        return PROBE_FAIL(probe, STAGE_RUN, EPROTO, "no table of peers has come");
    pthread_mutex_lock(&end->lock);
    if (!end->probing)
        eventfd_write(end->wake_fd, 1);
    end->probing = true;
    pthread_mutex_unlock(&end->lock);

    int status = probe_sleep(probe, STAGE_RUN, &news, 1,
                             clock_now_ns() + end->settings.slice_ms * NS_PER_MS);
    if (status < 0)
        return status;
    pthread_mutex_lock(&end->lock);
    status = end->status;
    if (status < 0) {
        probe->error = end->in_thread.error;
    } else {
        const struct mesh_answer answer =
            end->schedule->answer(end->schedule, &end->prober, &scratch);

        probe->details = codec_encode(&mesh_answer_codec, &answer);
    }
    pthread_mutex_unlock(&end->lock);
    arena_free(&scratch);
    return status;
}

static int mesh_serve(struct probe *probe)
{
    return probe_served(probe, probe_sleep(probe, STAGE_RUN, NULL, 0, LIMIT_NEVER));
}

static void mesh_finish(struct probe *probe)
{
    struct mesh_end *end = probe->state;

    if (end->has_thread) {
        pthread_mutex_lock(&end->lock);
        end->leaving = true;
        pthread_mutex_unlock(&end->lock);
        eventfd_write(end->wake_fd, 1);
        pthread_join(end->thread, NULL);
    }
    if (end->prober.routes)
        routes_free(end->prober.routes, probe->control);
    if (end->carrier.ops)
        end->carrier.ops->close(probe, &end->carrier);
    descriptor_close(&end->wake_fd);
    descriptor_close(&end->news_fd);
    arena_adopt(&probe->arena, &end->in_thread.arena);
}

const struct probe_ops mesh_probe = {MESH_PROBE, mesh_prepare, mesh_connect,
                                     mesh_run,   mesh_serve,   mesh_finish};
