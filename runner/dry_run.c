#include "runner/dry_run.h"

#include "perf/plan/rounds.h"
#include "runner/measure.h"

#include <inttypes.h>
#include <math.h>

/* What the estimate assumes: a 100 Gb/s fabric, and four exchanges over SSH around each cell. */
#define ASSUMED_ROUND_TRIP_S 10e-6
#define ASSUMED_BYTES_PER_S 12.5e9
#define ASSUMED_SETUP_S 0.03
#define MOST_LISTED_HOSTS 64

struct round {
    struct host_pair *pairs;
    size_t count;
};

struct schedule {
    const struct options *options;
    struct spec_list tables;
    struct LIST_OF(struct round) rounds; /* of one table; empty above MOST_LISTED_HOSTS */
    size_t hosts;
    size_t round_count;
    size_t cells;
    double expected_s;
};

static double cell_seconds(const struct test_spec *spec)
{
    const double latency_s = test_is_bandwidth(spec->test) ? 0 : ASSUMED_ROUND_TRIP_S;
    const double message_s = latency_s + (double)spec->size_bytes / ASSUMED_BYTES_PER_S;
    const double by_count_s = spec->iterations ? (double)spec->iterations * message_s : INFINITY;

    return ASSUMED_SETUP_S +
           fmin(by_count_s, spec->duration_ms ? spec->duration_ms / 1e3 : INFINITY);
}

/* As runner/measure.c takes them: the pairs round by round, and then all loopbacks at once. */
static void add_rounds(struct arena *arena, struct schedule *schedule, double *turns)
{
    const double at_once = schedule->options->parallel ?: (double)schedule->hosts;
    struct host_pair *pairs = ARENA_ARRAY(arena, struct host_pair, schedule->hosts);
    const size_t pair_rounds = rounds_count(schedule->hosts);

    for (size_t index = 0; index <= pair_rounds; index++) {
        const bool loopbacks = index == pair_rounds;
        const size_t offered =
            loopbacks ? schedule->hosts : round_pairs(schedule->hosts, index, pairs);
        size_t count = 0;

        for (size_t i = 0; i < offered; i++) {
            if (loopbacks || pairs[i].from != pairs[i].to)
                pairs[count++] = loopbacks ? (struct host_pair){i, i} : pairs[i];
        }
        *turns += ceil((double)count / at_once);
        schedule->round_count += count > 0;
        if (count && schedule->hosts <= MOST_LISTED_HOSTS)
            *LIST_ADD(arena, &schedule->rounds) =
                (struct round){arena_copy(arena, pairs, count * sizeof(*pairs)), count};
    }
}

static struct schedule make_schedule(const struct options *options, struct report *report)
{
    struct schedule schedule = {
        .options = options,
        .tables = measure_tables(&(struct run){.options = options, .report = report}),
        .hosts = options->targets.count ?: 1,
    };
    double turns = 0;

    add_rounds(&report->arena, &schedule, &turns);
    schedule.cells = schedule.tables.count * schedule.hosts * schedule.hosts;
    FOR_EACH (spec, &schedule.tables)
        schedule.expected_s += cell_seconds(spec) * turns * options->repeat;
    return schedule;
}

static const char *host_label(const struct schedule *schedule, size_t index)
{
    const struct target_list *targets = &schedule->options->targets;

    return targets->count ? targets->items[index].label : "localhost";
}

static json_t *as_json(const struct schedule *schedule, const struct report *report)
{
    json_t *json = report_to_json(report);
    json_t *tests = json_array();
    json_t *rounds = json_array();

    FOR_EACH (spec, &schedule->tables)
        json_array_append_new(tests, json_pack("{ss sI}", "test", test_names[spec->test], "size",
                                               (json_int_t)spec->size_bytes));
    FOR_EACH (round, &schedule->rounds) {
        json_t *pairs = json_array();

        for (const struct host_pair *pair = round->pairs; pair < round->pairs + round->count;
             pair++)
            json_array_append_new(pairs,
                                  json_pack("{ss ss}", "from", host_label(schedule, pair->from),
                                            "to", host_label(schedule, pair->to)));
        json_array_append_new(rounds, pairs);
    }
    json_object_set_new(json, "plan",
                        json_pack("{so sI so sI sf}", "tests", tests, "round_count",
                                  (json_int_t)schedule->round_count, "rounds", rounds, "cells",
                                  (json_int_t)schedule->cells, "expected_s", schedule->expected_s));
    return json;
}

static const char *as_text(struct arena *arena, const struct schedule *schedule)
{
    struct text_list pieces = {0};

    text_list_add(arena, &pieces, "Tests:\n");
    FOR_EACH (spec, &schedule->tables)
        text_list_add(arena, &pieces, "  %-10s %" PRIu64 " bytes\n", test_names[spec->test],
                      spec->size_bytes);
    text_list_add(arena, &pieces, "Rounds of each test (requester>responder): %zu\n",
                  schedule->round_count);
    FOR_EACH (round, &schedule->rounds) {
        text_list_add(arena, &pieces, "  round %td:", round - schedule->rounds.items + 1);
        for (const struct host_pair *pair = round->pairs; pair < round->pairs + round->count;
             pair++)
            text_list_add(arena, &pieces, " %s>%s", host_label(schedule, pair->from),
                          host_label(schedule, pair->to));
        text_list_add(arena, &pieces, "\n");
    }
    text_list_add(
        arena, &pieces,
        "Cells: %zu. Expected time: about %.0f s on a 100 Gb/s fabric, after the logins.\n"
        "Nothing was sent, and no host was contacted.\n",
        schedule->cells, ceil(schedule->expected_s));
    return text_list_join(arena, &pieces, "");
}

struct output dry_run_output(const struct options *options, struct report *report)
{
    const struct schedule schedule = make_schedule(options, report);

    if (options->format == FORMAT_JSON)
        return (struct output){.json = as_json(&schedule, report)};
    return (struct output){.text = as_text(&report->arena, &schedule)};
}
