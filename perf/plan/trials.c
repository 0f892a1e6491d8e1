/* The pairs of ports on which -t climbs its ladder. */
#include "core/report/observations.h"
#include "perf/plan/plan.h"

static bool is_unsupported(const struct pairing *pairing)
{
    return pairing->error && pairing->error->unsupported;
}

static void add_pair(struct report *report, struct planner *planner, struct host_pair hosts,
                     enum test test)
{
    struct pair_log_list *logs = &report->observations->pairs;
    const size_t first = logs->count;
    struct pairing_list pairings = plan_pairings(planner, hosts, test);

    FOR_EACH (pairing, &pairings)
        *LIST_ADD(&report->arena, logs) = (struct pair_log){
            .from = *pairing->from, .to = *pairing->to, .unplanned = pairing->error};
    if (!ANY_OF(pairing, &pairings, is_unsupported(pairing)))
        return;

    /* UET ports among others have a ladder of their own, and so have the others among UET ports. */
    const bool to_uet = !test_has(test, TEST_NEEDS_RU);

    pairings = plan_pairings(planner, hosts, to_uet ? TEST_RU_PINGPONG : TEST_WRITE_BW);
    for (size_t i = 0; i < pairings.count; i++) {
        const struct pairing *pairing = &pairings.items[i];
        struct pair_log *log = &logs->items[first + i];

        if (log->unplanned && log->unplanned->unsupported && !pairing->error &&
            (pairing->from->fabric == FABRIC_UET) == to_uet)
            *log = (struct pair_log){.from = *pairing->from, .to = *pairing->to};
    }
}

void plan_trials(struct report *report, enum test test, hosts_meet *meet)
{
    struct planner *planner = planner_new(report);
    struct host_index_list hosts = {0};

    report->observations = ARENA_NEW(&report->arena, struct observations);
    for (size_t i = 0; i < report->hosts.count; i++) {
        if (report->hosts.items[i].facts)
            *LIST_ADD(&report->arena, &hosts) = i;
    }

    /* In rounds, so that pairs with no host in common run at once. */
    struct host_pair *round = ARENA_ARRAY(&report->arena, struct host_pair, hosts.count);
    for (size_t r = 0; hosts.items && r < rounds_count(hosts.count); r++) {
        const size_t count = round_pairs(hosts.count, r, round);

        for (const struct host_pair *pair = round; pair < round + count; pair++) {
            if (meet(pair->from, pair->to, hosts.count))
                add_pair(report, planner,
                         (struct host_pair){hosts.items[pair->from], hosts.items[pair->to]}, test);
        }
    }
}

static const char *key_of(struct arena *arena, const struct endpoint *from,
                          const struct endpoint *to)
{
    return arena_printf(arena, "%s\n%u\n%s\n%u", from->host, from->rail, to->host, to->rail);
}

void plan_further_trials(struct report *report, const struct pairing_list *pairings)
{
    struct pair_log_list *logs = &report->observations->pairs;
    struct arena scratch = {0};
    struct map known = {0};

    FOR_EACH (log, logs)
        map_add(&scratch, &known, key_of(&scratch, &log->from, &log->to), 0);
    FOR_EACH (pairing, pairings) {
        if (!map_find(&known, key_of(&scratch, pairing->from, pairing->to), NULL))
            *LIST_ADD(&report->arena, logs) = (struct pair_log){
                .from = *pairing->from, .to = *pairing->to, .unplanned = pairing->error};
    }
    arena_free(&scratch);
}
