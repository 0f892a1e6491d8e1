#include "perf/probe/adapter.h"

#include "perf/probe/step.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#define LOAD_WATCH_NS (25 * NS_PER_MS) /* drivers cache their counters for 10 ms */
#define LOAD_NOISE_GBPS 0.005          /* logins, and our own messages */
#define LOAD_NOISE_SHARE 0.01          /* of the link */
#define PORT_WORD_BYTES 4

/* NULL when it cannot be read. */
static const char *read_line(struct probe *probe, const char *path)
{
    char line[1024];
    FILE *file = path ? fopen(path, "re") : NULL;

    if (!file)
        return NULL;

    const char *text = fgets(line, sizeof(line), file) ? text_trim(line) : NULL;
    fclose(file);
    return arena_strdup(&probe->arena, text);
}

static bool read_number(struct probe *probe, const char *path, uint64_t *number)
{
    const char *text = read_line(probe, path);

    return text && text_to_u64(text, 10, number);
}

static const char *netdev_path(struct probe *probe, const char *file)
{
    const char *netdev = probe->request->local.netdev;

    return netdev ? arena_printf(&probe->arena, "/sys/class/net/%s/%s", netdev, file) : NULL;
}

/* Adds the CPUs of a list such as "0-15,32-47". */
static void add_cpus(struct arena *arena, const char *list, cpu_set_t *cpus)
{
    const struct text_list ranges = text_split(arena, list, ",");

    FOR_EACH (range, &ranges) {
        const struct text_list ends = text_split(arena, *range, "-");
        uint64_t first;
        uint64_t last;

        if (ends.count == 0 || !text_to_u64(ends.items[0], 10, &first) ||
            !text_to_u64(ends.items[ends.count - 1], 10, &last))
            continue;
        for (uint64_t cpu = first; cpu <= last && cpu < CPU_SETSIZE; cpu++)
            CPU_SET(cpu, cpus);
    }
}

static int pin(struct probe *probe, uint32_t cpu, struct placement *placement)
{
    cpu_set_t one;

    CPU_ZERO(&one);
    CPU_SET(cpu, &one);
    if (sched_setaffinity(0, sizeof(one), &one) != 0)
        return PROBE_FAIL(probe, STAGE_PREPARE, EINVAL,
                          "cannot run on CPU %u: there is none, or this login may not use it", cpu);
    placement->moved = true;
    probe->measurement.method.cpu = (struct setting){true, cpu};
    return 0;
}

int adapter_move_near(struct probe *probe, const char *directory, struct placement *placement)
{
    const struct setting cpu = probe->request->spec.cpu;
    const bool known = sched_getaffinity(0, sizeof(placement->before), &placement->before) == 0;
    cpu_set_t near;

    if (cpu.given)
        return pin(probe, cpu.value, placement);

    const char *list = read_line(
        probe, directory ? arena_printf(&probe->arena, "%s/device/local_cpulist", directory)
                         : netdev_path(probe, "device/local_cpulist"));
    if (!known || !list)
        return 0;
    CPU_ZERO(&near);
    add_cpus(&probe->arena, list, &near);
    CPU_AND(&near, &near, &placement->before);
    /* Two pollers on one CPU would measure the scheduler: a far node is the lesser harm. */
    if (CPU_COUNT(&near) > 1 && !CPU_EQUAL(&near, &placement->before))
        placement->moved = sched_setaffinity(0, sizeof(near), &near) == 0;
    return 0;
}

void adapter_move_back(struct placement *placement)
{
    if (placement->moved)
        sched_setaffinity(0, sizeof(placement->before), &placement->before);
    placement->moved = false;
}

/* RDMA bypasses the netdev's counters on an adapter, so the port's own come first. */
static struct traffic_counter start_counter(struct probe *probe, const char *directory,
                                            bool outward)
{
    const char *port_file = outward ? "port_xmit_data" : "port_rcv_data";
    const char *netdev_file = outward ? "statistics/tx_bytes" : "statistics/rx_bytes";
    struct traffic_counter counter = {.unit_bytes = PORT_WORD_BYTES};

    if (directory)
        counter.path = arena_printf(&probe->arena, "%s/ports/%u/counters/%s", directory,
                                    probe->request->local.port, port_file);
    if (read_number(probe, counter.path, &counter.first))
        return counter;
    counter = (struct traffic_counter){.path = netdev_path(probe, netdev_file), .unit_bytes = 1};
    if (!read_number(probe, counter.path, &counter.first))
        counter.path = NULL;
    return counter;
}

struct traffic_counter adapter_start_counting(struct probe *probe, const char *directory,
                                              bool outward)
{
    const struct traffic_counter counter = start_counter(probe, directory, outward);
    const bool is_software = probe->request->local.link_gbps == 0;

    return counter.unit_bytes == PORT_WORD_BYTES || is_software ? counter
                                                                : (struct traffic_counter){0};
}

uint64_t adapter_counted(struct probe *probe, const struct traffic_counter *counter)
{
    uint64_t last = 0;

    /* A 32-bit InfiniBand counter stops at its top. */
    if (!read_number(probe, counter->path, &last) || last < counter->first || last == UINT32_MAX)
        return 0;
    return (last - counter->first) * counter->unit_bytes;
}

int adapter_note_load(struct probe *probe, const char *directory)
{
    if (!test_is_bandwidth(probe->request->spec.test))
        return 0;

    const uint64_t started_ns = clock_now_ns();
    const struct traffic_counter counters[] = {
        start_counter(probe, directory, true),
        start_counter(probe, directory, false),
    };
    if (!counters[0].path && !counters[1].path)
        return 0;

    const int status = probe_sleep(probe, STAGE_PREPARE, NULL, 0, started_ns + LOAD_WATCH_NS);
    uint64_t most_bytes = 0;
    FOR_EACH_IN_ARRAY (counter, counters) {
        const uint64_t bytes = adapter_counted(probe, counter);

        most_bytes = MAX(most_bytes, bytes);
    }

    const double gbps = (double)most_bytes * NBBY / (double)(clock_now_ns() - started_ns);
    const double noise_gbps =
        MAX(LOAD_NOISE_GBPS, probe->request->local.link_gbps * LOAD_NOISE_SHARE);
    probe->measurement.prior_load_gbps = gbps >= noise_gbps ? gbps : 0;
    return status;
}

const char *adapter_directory(struct probe *probe)
{
    return arena_printf(&probe->arena, "/sys/class/infiniband/%s", probe->request->local.device);
}

/* Keeps nothing, since a long run reads it every second. A 32-bit counter stops at its top. */
bool adapter_read_counter(const char *path, uint64_t *count)
{
    struct probe scratch = {0};
    const bool known = read_number(&scratch, path, count) && *count != UINT32_MAX;

    arena_free(&scratch.arena);
    return known;
}

const char *adapter_packet_counter(struct probe *probe, uint64_t *packets)
{
    const struct endpoint *local = &probe->request->local;
    const char *device = adapter_directory(probe);
    const char *port = arena_printf(&probe->arena, "%s/ports/%u", device, local->port);
    const char *const paths[] = {
        arena_printf(&probe->arena, "%s/hw_counters/rx_uet_frames", device), /* uet_ref */
        arena_printf(&probe->arena, "%s/hw_counters/rcvd_pkts", port),       /* rxe */
        arena_printf(&probe->arena, "%s/hw_counters/rx_pkts", port),         /* EFA, bnxt_re */
        arena_printf(&probe->arena, "%s/counters/port_rcv_packets", port),
        /* uprot and siw; an adapter's RDMA bypasses the netdev. */
        local->link_gbps == 0 ? netdev_path(probe, "statistics/rx_packets") : NULL,
    };

    FOR_EACH_IN_ARRAY (path, paths) {
        if (adapter_read_counter(*path, packets))
            return *path;
    }
    return NULL;
}
