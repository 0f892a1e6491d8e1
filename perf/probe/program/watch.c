#include "perf/probe/program/watch.h"

#include "perf/probe/adapter.h"
#include "perf/probe/step.h"

/* The UET library lingers for 2 s when it closes, and perftest first times the CPU's clock. */
#define QUIET_NS (3 * NS_PER_S)
#define LOOK_EVERY_NS NS_PER_S
#define BACKGROUND_PACKETS 4 /* a second: a netdev also counts ARP and our own heartbeats */

/* An iteration may take this share of --timeout, and as much again for each so many bytes. */
#define ITERATIONS_PER_TIMEOUT 100.0
#define BYTES_PER_SHARE 262144.0

uint64_t watch_patience_ns(const struct test_spec *spec)
{
    return spec->timeout_ms * NS_PER_MS + QUIET_NS;
}

/* For a port with no counter, or one that other jobs keep moving. */
static double limit_s(const struct test_spec *spec)
{
    const double iteration_ms = spec->timeout_ms / ITERATIONS_PER_TIMEOUT *
                                (1 + (double)spec->size_bytes / BYTES_PER_SHARE);
    const double count = (double)spec->iterations * (spec->qps ?: 1);

    return (double)watch_patience_ns(spec) / 1e9 + (spec->duration_ms + count * iteration_ms) / 1e3;
}

struct watch watch_begin(struct probe *probe, bool receives)
{
    const uint64_t now_ns = clock_now_ns();
    struct watch watch = {.started_ns = now_ns, .looked_ns = now_ns, .moved_ns = now_ns};

    /* Not every adapter counts what never leaves it. */
    if (receives && probe->request->role != ROLE_LOOPBACK)
        watch.counter = adapter_packet_counter(probe, &watch.packets);
    return watch;
}

const char *watch_complaint(struct probe *probe, struct watch *watch)
{
    const struct test_spec *spec = &probe->request->spec;
    const uint64_t now_ns = clock_now_ns();
    const uint64_t before = watch->packets;

    if ((double)(now_ns - watch->started_ns) / 1e9 > limit_s(spec))
        return arena_printf(&probe->arena, "was still running after %.0f s", limit_s(spec));
    if (!watch->counter || now_ns - watch->looked_ns < LOOK_EVERY_NS)
        return NULL;
    watch->looked_ns = now_ns;
    if (adapter_read_counter(watch->counter, &watch->packets) &&
        watch->packets - before > BACKGROUND_PACKETS)
        watch->moved_ns = now_ns;
    if (now_ns - watch->moved_ns < watch_patience_ns(spec))
        return NULL;
    return arena_printf(&probe->arena, "hung: no traffic arrived for %.0f s",
                        (double)watch_patience_ns(spec) / 1e9);
}
