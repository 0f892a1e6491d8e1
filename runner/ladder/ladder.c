/* The ladder itself, and the climb. */
#include "core/hostrange.h"
#include "runner/ladder/climb.h"

#include <stdlib.h>

static const struct step {
    const char *name;
    const char *tried; /* what a pass means */
    enum result (*climb)(struct climb *climb, struct pair *pair);
    bool each_host; /* on loopbacks, not between hosts */
} steps[] = {
    {"tcp", "a small exchange on the data addresses", rung_tcp, false},
    {"queue pairs", "they connect, and a small message is answered", rung_queue_pairs, false},
    {"paths", "one message on each of 64 queue pairs", rung_paths, false},
    {"operations", "send, write, read and atomic", rung_operations, false},
    {"rdma cm", "connects by IP address", rung_cm, false},
    {"full packets", "the largest that the ports' MTU allows", rung_packets, false},
    {"load", "no loss with 64 small writes in flight", rung_burst, false},
    {"sizes", "send, write and read up to 1 MiB", rung_sizes, false},
    {"deep queue", "64 writes of 64 KiB in flight", rung_deep_queue, false},
    {"integrity", "every byte of every size compared", rung_integrity, false},
    {"registration", "128 MiB in one region", rung_registration, true},
};

const char *rungs_passed_text(struct arena *arena, const struct pair *pair)
{
    struct text_list names = {0};

    for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
        if (pair->passed & (1U << i))
            *LIST_ADD(arena, &names) = steps[i].name;
    }
    return text_list_join(arena, &names, ", ");
}

static int compare_pairs(const void *a, const void *b)
{
    const struct pair *left = a;
    const struct pair *right = b;

    if (left->from != right->from)
        return left->from < right->from ? -1 : 1;
    return (left->to > right->to) - (left->to < right->to);
}

/* A saved run may name hosts that it does not hold; such a pair is left out. */
static struct climb climb_new(const struct report *report, struct arena *arena)
{
    struct climb climb = {.arena = arena, .report = report};
    const struct pair_log_list *logs = &report->observations->pairs;

    climb.loopbacks = ARENA_ARRAY(arena, struct pair *, report->hosts.count);
    FOR_EACH (log, logs) {
        const struct host *from = report_host(report, log->from.host);
        const struct host *to = report_host(report, log->to.host);

        if (from && to)
            *LIST_ADD(arena, &climb.pairs) =
                (struct pair){.log = log,
                              .index = (size_t)(log - logs->items),
                              .from = (size_t)(from - report->hosts.items),
                              .to = (size_t)(to - report->hosts.items)};
    }
    if (climb.pairs.items)
        qsort(climb.pairs.items, climb.pairs.count, sizeof(struct pair), compare_pairs);
    FOR_EACH (pair, &climb.pairs) {
        const struct pair key = {.from = pair->to, .to = pair->from};
        struct pair *reverse =
            bsearch(&key, climb.pairs.items, climb.pairs.count, sizeof(key), compare_pairs);

        pair->reverse = reverse ? reverse : pair;
        if (pair_is_loopback(pair))
            climb.loopbacks[pair->from] = pair;
    }
    return climb;
}

static bool takes_step(const struct step *step, const struct pair *pair)
{
    if (step->each_host)
        return pair_is_loopback(pair) && !pair->log->unplanned;
    return pair->chosen && !pair->stopped;
}

static const char *symptom_line(struct climb *climb, size_t first, const size_t *counts)
{
    const struct symptom *symptom = &climb->symptoms.items[first];
    const size_t bad = counts[RESULT_FAIL] + counts[RESULT_INFO];

    if (bad + counts[RESULT_PASS] == 1)
        return arena_printf(climb->arena, "%s %s", symptom->subject, symptom->predicate);
    return arena_printf(climb->arena, "%s %s (%zu of %zu %s)", symptom->subject, symptom->predicate,
                        bad, bad + counts[RESULT_PASS],
                        steps[climb->rung].each_host ? "hosts" : "directions");
}

static struct rung sum_up(struct climb *climb, size_t first_symptom, const size_t *counts)
{
    const struct step *step = &steps[climb->rung];
    struct rung rung = {step->name, RESULT_PASS, climb->remark ? climb->remark : step->tried};

    if (counts[RESULT_PENDING]) {
        rung.result = RESULT_PENDING;
        rung.summary = step->tried;
    } else if (first_symptom < climb->symptoms.count) {
        rung.result = counts[RESULT_FAIL] ? RESULT_FAIL : RESULT_INFO;
        rung.summary = symptom_line(climb, first_symptom, counts);
    } else if (!counts[RESULT_PASS]) {
        rung.result = RESULT_SKIP;
        rung.summary = climb->remark ? climb->remark : "no pair got this far";
    } else if (!step->each_host && counts[RESULT_SKIP]) {
        rung.summary = arena_printf(climb->arena, "%s (%zu of %zu directions tried)", rung.summary,
                                    counts[RESULT_PASS], counts[RESULT_PASS] + counts[RESULT_SKIP]);
    }
    return rung;
}

/* Every pair takes a step before any takes the next, so that each can use what the others found. */
static struct rung take_step(struct climb *climb)
{
    const struct step *step = &steps[climb->rung];
    const size_t first_symptom = climb->symptoms.count;
    size_t counts[RESULT_COUNT] = {0};

    climb->remark = NULL;
    FOR_EACH (pair, &climb->pairs) {
        if (!takes_step(step, pair)) {
            counts[RESULT_SKIP] += pair->chosen;
            continue;
        }
        const enum result result = step->climb(climb, pair);

        counts[result]++;
        pair->passed |= result == RESULT_PASS ? 1U << climb->rung : 0;
        pair->faulty |= result == RESULT_FAIL;
    }
    FOR_EACH (pair, &climb->pairs)
        pair->stopped = pair->blocked || pair->reverse->blocked;
    return sum_up(climb, first_symptom, counts);
}

static void climb_all(struct climb *climb, struct rung_list *rungs)
{
    const enum result screened = screen_pairs(climb);

    if (screened != RESULT_SKIP)
        *LIST_ADD(climb->arena, rungs) = (struct rung){
            "screen", screened, climb->remark ? climb->remark : "one batch on each pair"};
    for (; climb->rung < ARRAY_SIZE(steps) && climb->wanted.count == 0; climb->rung++) {
        const struct rung rung = take_step(climb);

        *LIST_ADD(climb->arena, rungs) = rung;
    }
}

static bool is_sound(const struct pair *pair)
{
    if (pair->log->unplanned || pair->stopped || pair->faulty || pair->reverse->faulty)
        return false;
    return pair->chosen || pair->screened_clean;
}

/* A rung that has not changed keeps its text, so that asking again and again costs no memory. */
static void publish(struct report *report, const struct rung_list *rungs)
{
    struct rung_list *shown = &report->rungs;

    for (size_t i = 0; i < rungs->count; i++) {
        struct rung *rung = i < shown->count ? &shown->items[i] : LIST_ADD(&report->arena, shown);

        rung->name = rungs->items[i].name;
        rung->result = rungs->items[i].result;
        if (!text_equal(rung->summary, rungs->items[i].summary))
            rung->summary = arena_strdup(&report->arena, rungs->items[i].summary);
    }
    shown->count = rungs->count;
}

struct ladder_plan ladder_next(struct report *report, struct arena *arena)
{
    struct climb climb = climb_new(report, arena);
    struct rung_list rungs = {0};
    struct ladder_plan plan = {0};

    add_host_rungs(arena, report, &rungs);
    climb_all(&climb, &rungs);
    publish(report, &rungs);
    report->progress = (struct progress){.activity = rungs.items[rungs.count - 1].name,
                                         .done = climb.rung - (climb.rung && climb.wanted.count),
                                         .total = ARRAY_SIZE(steps)};
    plan.batches = climb.wanted;
    FOR_EACH (pair, &climb.pairs) {
        if (plan.batches.count == 0 && is_sound(pair))
            *LIST_ADD(arena, &plan.sound) = pair->index;
    }
    return plan;
}

static void note_once(struct report *report, const char *note)
{
    text_list_add_unique(&report->arena, &report->notes, note);
}

static void add_notes(struct report *report, const struct climb *climb)
{
    bool climbed = false;
    bool stopped = false;
    bool between_hosts = false;

    FOR_EACH (pair, &climb->pairs) {
        climbed |= pair->chosen && !pair->stopped;
        stopped |= pair->chosen && pair->stopped && pair->faulty;
        between_hosts |= pair->chosen && !pair_is_loopback(pair);
    }
    if (climb->wanted.count > 0)
        note_once(report, "The ladder was not finished, so the higher rungs say nothing.");
    else if (climb->unclimbed.count > 0)
        note_once(report, arena_printf(&report->arena,
                                       "%s also failed the screen, but went unexamined: run -t on "
                                       "each with two good hosts.",
                                       hostrange_fold(&report->arena, &climb->unclimbed)));
    else if (stopped)
        note_once(report, "One fault can hide another: run this again after the fix.");
    else if (climbed && report_verdict(report) == RESULT_PASS)
        note_once(report,
                  between_hosts
                      ? "Verbs is clean. If a job still fails, look at the layer above: run "
                        "it with NCCL_DEBUG=INFO, UCX_LOG_LEVEL=info or FI_LOG_LEVEL=warn."
                      : "Verbs is clean on loopback, which says nothing about the cable or "
                        "the switch: name two or three hosts with -H.");
    if (!ladder_pairs_hosts(0, report->hosts.count / 2, report->hosts.count))
        note_once(report, "Each host was tried against four others; -p tries every pair.");
}

void ladder_conclude(struct report *report)
{
    if (!report->observations)
        return;
    struct climb climb = climb_new(report, &report->arena);
    struct rung_list rungs = {0};

    add_host_rungs(&report->arena, report, &rungs);
    climb_all(&climb, &rungs);
    if (climb.wanted.count > 0)
        rungs.items[rungs.count - 1] =
            (struct rung){rungs.items[rungs.count - 1].name, RESULT_SKIP, "not finished"};
    else
        add_speed_rungs(&report->arena, report, &rungs);
    report->rungs = rungs;
    add_cell_symptoms(&climb);
    blame_symptoms(&climb, report);
    report_aftermath_faults(report);
    report_sort_findings(report);
    add_notes(report, &climb);
}
