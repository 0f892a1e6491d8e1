#include "core/report/baseline.h"

#include "core/model/facts.h"
#include "core/report/ib_fabric.h"

static const char *own_name(const struct host *host)
{
    const struct fact_text *name = host->facts ? &host->facts->identity.hostname : NULL;

    return name && KNOWN(*name) ? name->value : NULL;
}

/*
 * By the name given to -H; failing that by the host's own, since -H may have spelled it anew. An
 * own name that several hosts have, as clones do, tells none of them.
 */
static const struct host **match_hosts(struct arena *arena, const struct report *report,
                                       const struct report *earlier)
{
    const struct host **hosts = ARENA_ARRAY(arena, const struct host *, report->hosts.count);
    bool *taken = ARENA_ARRAY(arena, bool, earlier->hosts.count);
    struct map by_own_name = {0};

    for (size_t i = 0; i < earlier->hosts.count; i++) {
        const struct host *host = &earlier->hosts.items[i];
        const size_t first = own_name(host) ? map_add(arena, &by_own_name, own_name(host), i) : i;

        taken[first] = first != i || report_host(report, host->name);
    }
    for (size_t i = 0; i < report->hosts.count; i++) {
        const struct host *host = &report->hosts.items[i];
        size_t index = 0;

        hosts[i] = report_host(earlier, host->name);
        if (!hosts[i] && map_find(&by_own_name, own_name(host), &index) && !taken[index]) {
            hosts[i] = &earlier->hosts.items[index];
            taken[index] = true;
        }
    }
    return hosts;
}

/*
 * NULL for a cell that cannot be compared: how contending flows share a link differs from run to
 * run. A scenario's test is known by its name, so that others can be added or moved.
 */
static const char *cell_key(struct arena *arena, const struct report *report,
                            const struct cell *cell, const struct host *from, const struct host *to)
{
    const char *name = cell->workload ? report->workloads.items[cell->workload - 1].name : NULL;

    if (cell->concurrent || !from || !to)
        return NULL;
    return arena_printf(arena, "%d %llu\n%s\n%s/%u\n%s\n%s/%u\n%s", cell->test,
                        (unsigned long long)cell->size_bytes, from->name, cell->from->device ?: "",
                        cell->from->port, to->name, cell->to->device ?: "", cell->to->port,
                        name ?: "");
}

/* The first flag that moves this test's figure by itself, and that the two runs differ in. */
static const char *unlike_flag(const struct report *report, const struct cell *cell,
                               const struct report *earlier, const struct cell *old)
{
    const struct run_settings *settings = report_settings(report, cell->workload);
    const struct run_settings *old_settings = report_settings(earlier, old->workload);
    const struct test_spec *now = &settings->spec;
    const struct test_spec *was = &old_settings->spec;
    const bool bandwidth = test_is_bandwidth(cell->test);
    const struct {
        bool differs;
        const char *flag;
    } flags[] = {
        {cell_measured(cell) && cell->measurement.method.engine != old->measurement.method.engine,
         "--engine"},
        {cell_measured(cell) && !text_equal(cell->measurement.method.provider ?: "",
                                            old->measurement.method.provider ?: ""),
         "--provider"},
        {bandwidth && now->bidirectional != was->bidirectional, "--bidirectional"},
        {bandwidth && now->qps != was->qps, "--qps"},
        {bandwidth && now->depth != was->depth, "--depth"},
        {now->verify != was->verify, "--verify"},
        {now->events != was->events, "--events"},
        {now->post != was->post, "--post"},
        {now->path.mtu_bytes.value != was->path.mtu_bytes.value, "--mtu"},
    };

    FOR_EACH_IN_ARRAY (flag, flags) {
        if (flag->differs && settings->repeat && old_settings->repeat)
            return flag->flag;
    }
    return NULL;
}

static void match_cells(const struct report *report, const struct report *earlier,
                        struct counterparts *found)
{
    struct arena arena = {0};
    struct arena scratch = {0};
    struct map indexes = {0};

    FOR_EACH (cell, &earlier->cells) {
        const char *key = cell_key(&scratch, earlier, cell, report_host(earlier, cell->from->host),
                                   report_host(earlier, cell->to->host));

        if (key && cell_measured(cell))
            map_add(&arena, &indexes, key, (size_t)(cell - earlier->cells.items));
        arena_free(&scratch);
    }
    FOR_EACH (cell, &report->cells) {
        const char *key = cell_key(&scratch, report, cell,
                                   found->hosts[report_host_index(report, cell->from->host)],
                                   found->hosts[report_host_index(report, cell->to->host)]);
        size_t index = 0;

        if (map_find(&indexes, key, &index)) {
            const struct cell *old = &earlier->cells.items[index];
            const char *flag = unlike_flag(report, cell, earlier, old);

            found->cells[cell - report->cells.items] = flag ? NULL : old;
            found->unlike_flags = found->unlike_flags ?: flag;
        }
        arena_free(&scratch);
    }
    arena_free(&arena);
}

/* A member of one of a report's meshes. */
struct seat {
    const struct mesh *mesh;
    size_t index;
};

struct seating {
    struct map indexes; /* by seat_key() */
    struct LIST_OF(struct seat) seats;
};

static const char *seat_key(struct arena *arena, enum test test, uint64_t size_bytes,
                            const char *host, const struct endpoint *port)
{
    return arena_printf(arena, "%d %llu\n%s\n%s/%u", test, (unsigned long long)size_bytes, host,
                        port->device ?: "", port->port);
}

static struct seating *seating_of(struct arena *arena, const struct report *earlier)
{
    struct seating *seating = ARENA_NEW(arena, struct seating);

    FOR_EACH (mesh, &earlier->meshes) {
        for (size_t i = 0; i < mesh->members.count; i++) {
            const struct endpoint *port = mesh->members.items[i].endpoint;

            map_add(arena, &seating->indexes,
                    seat_key(arena, mesh->test, mesh->size_bytes, port->host, port),
                    seating->seats.count);
            *LIST_ADD(arena, &seating->seats) = (struct seat){mesh, i};
        }
    }
    return seating;
}

/* Its `mesh` is NULL where the earlier run did not have that port in the cell's test. */
static struct seat earlier_seat(struct arena *arena, const struct report *report,
                                const struct counterparts *found, const struct cell *like,
                                const struct endpoint *port)
{
    const struct host *host = found->hosts[report_host_index(report, port->host)];
    size_t index = 0;

    if (host && map_find(&found->seating->indexes,
                         seat_key(arena, like->test, like->size_bytes, host->name, port), &index))
        return found->seating->seats.items[index];
    return (struct seat){0};
}

static const struct seat *earlier_seats(struct arena *arena, const struct report *report,
                                        const struct counterparts *found, const struct mesh *mesh)
{
    const struct cell like = {.test = mesh->test, .size_bytes = mesh->size_bytes};
    struct seat *seats = ARENA_ARRAY(arena, struct seat, mesh->members.count);

    for (size_t i = 0; i < mesh->members.count; i++)
        seats[i] = earlier_seat(arena, report, found, &like, mesh->members.items[i].endpoint);
    return seats;
}

/* A pair that was probed again is held to its cell in the earlier mesh. */
static void match_meshes(struct arena *arena, const struct report *report,
                         const struct report *earlier, struct counterparts *found)
{
    found->seating = seating_of(arena, earlier);
    FOR_EACH (mesh, &report->meshes) {
        const struct seat *seats = earlier_seats(arena, report, found, mesh);

        for (size_t i = 0; i < mesh->members.count; i++)
            found->shares_a_mesh |= seats[i].mesh != NULL;
    }
    FOR_EACH (cell, &report->cells) {
        if (!test_has(cell->test, TEST_IS_MESH))
            continue;
        const struct seat from = earlier_seat(arena, report, found, cell, cell->from);
        const struct seat to = earlier_seat(arena, report, found, cell, cell->to);
        struct cell *old = ARENA_NEW(arena, struct cell);
        const bool there = from.mesh && from.mesh == to.mesh &&
                           mesh_expand(NULL, from.mesh, from.index, to.index, old);

        found->cells[cell - report->cells.items] = there && cell_measured(old) ? old : NULL;
    }
}

static void attach_mesh(const struct seat *seats, struct mesh *mesh)
{
    for (size_t from = 0; from < mesh->members.count; from++) {
        struct mesh_cell *row = mesh->members.items[from].row;
        const struct mesh *earlier = seats[from].mesh;

        for (size_t to = 0; row && earlier && to < mesh->members.count; to++) {
            const struct mesh_cell *old =
                seats[to].mesh == earlier
                    ? mesh_cell_at(earlier, seats[from].index, seats[to].index)
                    : NULL;

            if (old && !row[to].baseline_p50)
                row[to].baseline_p50 = old->p50;
        }
    }
}

static void detach_mesh(struct mesh *mesh)
{
    FOR_EACH (member, &mesh->members) {
        for (size_t to = 0; member->row && to < mesh->members.count; to++)
            member->row[to].baseline_p50 = 0;
    }
}

struct counterparts baseline_match(struct arena *arena, const struct report *report,
                                   const struct report *earlier)
{
    struct counterparts found = {.hosts = match_hosts(arena, report, earlier),
                                 .cells =
                                     ARENA_ARRAY(arena, const struct cell *, report->cells.count)};

    match_cells(report, earlier, &found);
    match_meshes(arena, report, earlier, &found);
    return found;
}

/* Whether a later figure is so much better that it was a real gain, which is then to be kept. */
static bool is_a_gain(const struct report *report, const struct cell *later,
                      const struct measurement *first)
{
    const double percent = report->criteria.tolerance_percent ?: DEFAULT_TOLERANCE_PERCENT;

    if (test_is_bandwidth(later->test))
        return later->measurement.bandwidth_gbps * (1 - percent / 100) > first->bandwidth_gbps;
    return latency_typical_us(&later->measurement.latency_us) * (1 + percent / 100) <
           latency_typical_us(&first->latency_us);
}

/* As with hosts, below. A reading that this run took itself is newer than any of a history's. */
static void attach_fabric(struct report *report, const struct earlier_run *run)
{
    struct ib_fabric *fabric = report->fabric;
    const struct ib_fabric *old = run->report->fabric;
    const bool has_own = report->settings.interval_ms || report->mode != MODE_FABRIC;

    if (!fabric || !old || old->now.subnets.count == 0)
        return;
    if (!has_own || run->since == SINCE_BASELINE)
        fabric->earlier = old->now;
    if (run->report->verdict == RESULT_PASS || fabric->last_good.subnets.count == 0)
        fabric->last_good = old->now;
}

/*
 * A figure is held to the oldest that there is, so that a slow decline adds up. Counters are held
 * to the newest, so that one flap fails one night; and ports to the newest run that passed.
 */
static void attach_run(struct report *report, const struct earlier_run *run)
{
    struct arena arena = {0};
    const struct counterparts found = baseline_match(&arena, report, run->report);
    const bool passed = run->report->verdict == RESULT_PASS;

    report->unlike_flags = report->unlike_flags ?: found.unlike_flags;
    for (size_t i = 0; i < report->hosts.count; i++) {
        struct host *host = &report->hosts.items[i];
        const struct facts *facts = found.hosts[i] ? found.hosts[i]->facts : NULL;

        if (facts && (!report->settings.interval_ms || run->since == SINCE_BASELINE))
            host->earlier = facts;
        if (facts && (passed || !host->last_good))
            host->last_good = facts;
    }
    for (size_t i = 0; i < report->cells.count; i++) {
        struct cell *cell = &report->cells.items[i];
        const struct cell *old = found.cells[i];

        if (old && (!cell->baseline || (passed && is_a_gain(report, old, cell->baseline)))) {
            cell->baseline =
                test_has(cell->test, TEST_IS_MESH)
                    ? arena_copy(&report->arena, &old->measurement, sizeof(old->measurement))
                    : &old->measurement;
            cell->baseline_spread = old->spread;
        }
    }
    FOR_EACH (mesh, &report->meshes)
        attach_mesh(earlier_seats(&arena, report, &found, mesh), mesh);
    arena_free(&arena);
}

void baseline_attach(struct report *report)
{
    const bool by_history = report->settings.had_history;

    report->settings.had_baseline = report->compared_with.count > 0;
    report->unlike_flags = NULL;
    FOR_EACH (cell, &report->cells) {
        cell->baseline = NULL;
        cell->baseline_spread = (struct spread){0};
    }
    FOR_EACH (mesh, &report->meshes)
        detach_mesh(mesh);
    FOR_EACH (host, &report->hosts) {
        host->earlier = by_history ? host->earlier : NULL;
        host->last_good = NULL;
    }
    if (report->fabric)
        report->fabric->last_good = (struct ib_survey){0};
    FOR_EACH (run, &report->compared_with) {
        attach_run(report, run);
        attach_fabric(report, run);
    }
    if (report->fabric &&
        report->fabric->last_good.subnets.items == report->fabric->earlier.subnets.items)
        report->fabric->last_good = (struct ib_survey){0};
    FOR_EACH (host, &report->hosts) {
        if (host->last_good == host->earlier)
            host->last_good = NULL;
    }
}
