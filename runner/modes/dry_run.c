/* --dry-run: what -p would do, worked out from the command line alone. No host is contacted. */
#include "perf/plan/estimate.h"
#include "perf/plan/pairs.h"
#include "runner/measure/measure.h"
#include "runner/program.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#define MOST_LISTED_HOSTS 64

/* Of one workload. */
struct schedule {
    const struct options *options;
    struct spec_list tables;
    struct LIST_OF(struct host_pair_list) rounds; /* of one table; empty above MOST_LISTED_HOSTS */
    size_t hosts;
    size_t round_count;
    size_t cells; /* of one table, and once it is estimated of all */
    double expected_s;
    size_t rails;
    bool rails_unknown; /* only the hosts could tell, so one is counted */
    bool cross_rail;
    bool has_rounds; /* some table is no mesh */
    double turns;    /* rounds, or their parts under --parallel */
};

/* It stands for `alike` rounds of its size. Concurrent flows are all one round. */
static void add_round(struct arena *arena, struct schedule *schedule,
                      const struct host_pair_list *pairs, size_t alike)
{
    const double at_once =
        schedule->options->parallel ?: (double)(schedule->hosts * schedule->rails);
    const bool listed = schedule->hosts <= MOST_LISTED_HOSTS;

    if (pairs->count == 0)
        return;
    const size_t shifts =
        schedule->cross_rail && pairs->items->from != pairs->items->to ? schedule->rails : 1;

    if (!schedule->options->workload.concurrent || schedule->round_count == 0) {
        const size_t rounds = schedule->options->workload.concurrent ? 1 : alike;

        schedule->turns +=
            (double)(rounds * shifts) * ceil((double)(pairs->count * schedule->rails) / at_once);
        schedule->round_count += rounds;
        if (listed)
            LIST_ADD(arena, &schedule->rounds)->count = 0;
    }
    schedule->cells += alike * pairs->count * schedule->rails * shifts;
    for (size_t i = 0; listed && i < pairs->count; i++) {
        struct host_pair_list *round = &schedule->rounds.items[schedule->rounds.count - 1];

        *LIST_ADD(arena, round) = pairs->items[i];
    }
}

/* By the names given to --device; where those are open, by --expect ports. */
static void count_rails(struct schedule *schedule, const struct criteria *criteria)
{
    bool open = criteria->cross_rail && criteria->devices.count == 0;

    FOR_EACH (device, &criteria->devices)
        open |= text_same_name(*device, "all") || strpbrk(*device, "*?[");
    schedule->rails = (open ? criteria->expect.ports : criteria->devices.count) ?: 1;
    schedule->rails_unknown = open && !criteria->expect.ports;
    schedule->cross_rail = criteria->cross_rail;
}

/* A mesh takes every rail, unless the flags name ports. */
static void estimate(struct schedule *schedule, const struct criteria *criteria)
{
    const size_t table_cells = schedule->cells;
    const size_t hosts = schedule->hosts;
    const bool named = criteria->devices.count > 0 || criteria->cross_rail;
    const size_t mesh_rails = named ? schedule->rails : criteria->expect.ports ?: 1;

    schedule->cells = 0;
    FOR_EACH (spec, &schedule->tables) {
        const bool mesh = test_has(spec->test, TEST_IS_MESH);

        schedule->cells += mesh && !named ? table_cells * mesh_rails : table_cells;
        schedule->rails_unknown |= mesh && !named && !criteria->expect.ports;
        schedule->has_rounds |= !mesh;
        schedule->expected_s +=
            mesh ? estimate_mesh_s(spec, criteria->cross_rail ? hosts * mesh_rails : hosts)
                 : estimate_table_s(spec, schedule->turns, table_cells) * schedule->options->repeat;
    }
    if (!schedule->has_rounds)
        schedule->rounds.count = schedule->round_count = 0;
}

/* As a real run takes them: the pairs round by round, and then all loopbacks at once. */
static struct schedule make_schedule(const struct options *options, struct report *report)
{
    struct arena *arena = &report->arena;
    struct schedule schedule = {
        .options = options,
        .tables = measure_tables(&(struct run){.options = options, .report = report}),
        .hosts = options->targets.count ?: 1,
    };
    const struct host_index_list hosts = pairs_every_host(arena, schedule.hosts);
    const struct draw draw = draw_open(arena, &options->workload, &hosts);
    struct host_pair *room = ARENA_ARRAY(arena, struct host_pair, schedule.hosts);
    struct host_pair_list loopbacks = {ARENA_ARRAY(arena, struct host_pair, hosts.count), 0,
                                       hosts.count};

    struct criteria criteria = report->criteria;

    criteria_override(arena, &criteria, &options->criteria);
    criteria.cross_rail |= options->criteria.cross_rail;
    count_rails(&schedule, &criteria);
    /* Between hosts all rounds are of one size, so those that are not listed need not be drawn. */
    const bool counts = schedule.hosts > MOST_LISTED_HOSTS;
    const size_t alike = counts ? MIN(draw.round_count, 2 * rounds_one_way(hosts.count)) : 1;

    for (size_t round = 0; round < (counts ? 1 : draw.round_count); round++) {
        const size_t offered = draw_round(&draw, round, room);
        struct host_pair_list pairs = {room, 0, offered};

        for (const struct host_pair *pair = room; pair < room + offered; pair++) {
            if (pair->from == pair->to) {
                loopbacks.items[pair->from] = *pair;
                loopbacks.count++;
            } else {
                room[pairs.count++] = *pair;
            }
        }
        add_round(arena, &schedule, &pairs, alike);
    }
    if (counts && workload_is_matrix(&options->workload))
        loopbacks.count = hosts.count;
    add_round(arena, &schedule, &loopbacks, 1);
    estimate(&schedule, &criteria);
    return schedule;
}

static const char *host_label(const struct schedule *schedule, size_t index)
{
    const struct target_list *targets = &schedule->options->targets;

    return targets->count ? targets->items[index].label : "localhost";
}

static json_t *schedule_json(const struct schedule *schedule)
{
    json_t *json = codec_encode(&workload_codec, &schedule->options->workload);
    json_t *tests = json_array();
    json_t *rounds = json_array();

    FOR_EACH (spec, &schedule->tables)
        json_array_append_new(tests, json_pack("{ss sI}", "test", test_names[spec->test], "size",
                                               (json_int_t)spec->size_bytes));
    FOR_EACH (round, &schedule->rounds) {
        json_t *pairs = json_array();

        FOR_EACH (pair, round)
            json_array_append_new(pairs,
                                  json_pack("{ss ss}", "from", host_label(schedule, pair->from),
                                            "to", host_label(schedule, pair->to)));
        json_array_append_new(rounds, pairs);
    }
    json_object_set_new(json, "rails", json_integer((json_int_t)schedule->rails));
    json_object_update_new(json, json_pack("{so sI so sI sf}", "tests", tests, "round_count",
                                           (json_int_t)schedule->round_count, "rounds", rounds,
                                           "cells", (json_int_t)schedule->cells, "expected_s",
                                           schedule->expected_s));
    return json;
}

struct plan {
    struct LIST_OF(struct schedule) schedules;
    size_t cells;
    double expected_s;
};

static json_t *plan_json(const struct plan *plan)
{
    if (!plan->schedules.items->options->workload.name)
        return schedule_json(plan->schedules.items);
    json_t *scenario = json_array();
    json_t *tests = json_array();
    json_t *rounds = json_array();
    size_t round_count = 0;

    FOR_EACH (schedule, &plan->schedules) {
        json_t *own = schedule_json(schedule);

        json_array_extend(tests, json_object_get(own, "tests"));
        json_array_extend(rounds, json_object_get(own, "rounds"));
        json_array_append_new(scenario, own);
        round_count += schedule->round_count;
    }
    return json_pack("{so so sI so sI sf}", "scenario", scenario, "tests", tests, "round_count",
                     (json_int_t)round_count, "rounds", rounds, "cells", (json_int_t)plan->cells,
                     "expected_s", plan->expected_s);
}

static void add_schedule_text(struct arena *arena, const struct schedule *schedule,
                              struct text_list *pieces)
{
    const struct workload *workload = &schedule->options->workload;

    if (workload->name || !workload_is_matrix(workload))
        text_list_add(arena, pieces, "%s: %s\n", text_printable(arena, workload->name ?: "Pattern"),
                      workload_describe(arena, workload));
    text_list_add(arena, pieces, "Tests:\n");
    FOR_EACH (spec, &schedule->tables)
        text_list_add(arena, pieces, "  %-10s %" PRIu64 " bytes\n", test_names[spec->test],
                      spec->size_bytes);
    if (schedule->rails > 1)
        text_list_add(arena, pieces, "Rails: %zu, at once%s\n", schedule->rails,
                      schedule->cross_rail ? "; a round has a turn for each" : "");
    if (schedule->has_rounds)
        text_list_add(arena, pieces, "Rounds of each test (requester>responder): %zu\n",
                      schedule->round_count);
    else
        text_list_add(arena, pieces, "Every NIC probes each of its peers, all NICs at once.\n");
    FOR_EACH (round, &schedule->rounds) {
        text_list_add(arena, pieces, "  round %td:", round - schedule->rounds.items + 1);
        FOR_EACH (pair, round)
            text_list_add(arena, pieces, " %s>%s", host_label(schedule, pair->from),
                          host_label(schedule, pair->to));
        text_list_add(arena, pieces, "\n");
    }
    if (workload->name)
        text_list_add(arena, pieces, "\n");
}

static const char *plan_text(struct arena *arena, const struct plan *plan)
{
    struct text_list pieces = {0};
    bool rails_unknown = false;

    FOR_EACH (schedule, &plan->schedules) {
        add_schedule_text(arena, schedule, &pieces);
        rails_unknown |= schedule->rails_unknown;
    }
    text_list_add(
        arena, &pieces,
        "Cells: %zu. Expected time: about %.0f s on a 100 Gb/s fabric, after the logins.\n%s"
        "Nothing was sent, and no host was contacted.\n",
        plan->cells, ceil(plan->expected_s),
        rails_unknown ? "That counts one rail: --expect ports=N says how many there are.\n" : "");
    return text_list_join(arena, &pieces, "");
}

int dry_run_main(struct program *program)
{
    const struct options *options = &program->options;
    struct report *report = &program->report;
    struct plan plan = {0};

    for (size_t i = 0; i < (options->workloads.count ?: 1); i++) {
        const struct schedule schedule = make_schedule(
            options->workloads.count ? &options->workloads.items[i] : options, report);

        *LIST_ADD(&report->arena, &plan.schedules) = schedule;
        plan.cells += schedule.cells;
        plan.expected_s += schedule.expected_s;
    }
    if (options->format != FORMAT_JSON)
        return program_print(program, (struct output){.text = plan_text(&report->arena, &plan)});
    json_t *json = report_to_json(report);
    json_object_set_new(json, "plan", plan_json(&plan));
    return program_print(program, (struct output){.json = json});
}
