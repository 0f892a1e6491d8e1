/* The ladder itself, and the climb. */
#include "core/base/hostrange.h"
#include "core/model/search.h"
#include "diagnose/diagnose.h"
#include "diagnose/ladder/climb.h"

#include <stdlib.h>

/* A step before all others, which a pair has passed once it passes any. */
#define CHOICE_OF_PORTS "choice of ports"

enum climbers {
    VERBS_PAIRS,
    ROCE_PAIRS,
    VERBS_HOSTS, /* on loopbacks, not between hosts */
    UET_PAIRS,
    LIBFABRIC_PAIRS
};

static const struct step {
    const char *name;
    const char *tried; /* what a pass means */
    enum result (*climb)(struct climb *climb, struct pair *pair);
    enum climbers climbers;
} steps[] = {
    {"tcp", "a small exchange on the data addresses", rung_tcp, VERBS_PAIRS},
    {"queue pairs", "they connect, and a small message is answered", rung_queue_pairs, VERBS_PAIRS},
    {"paths", "one message on each of 64 queue pairs", rung_paths, VERBS_PAIRS},
    {"operations", "send, write, read and atomic", rung_operations, VERBS_PAIRS},
    {"rdma cm", "connects by IP address", rung_cm, VERBS_PAIRS},
    {"classes", "a small message in each DSCP class", rung_classes, ROCE_PAIRS},
    {"full packets", "the largest that the ports' MTU allows", rung_packets, VERBS_PAIRS},
    {"load", "no loss with 64 small writes in flight", rung_burst, VERBS_PAIRS},
    {"sizes", "send, write and read up to 1 MiB", rung_sizes, VERBS_PAIRS},
    {"deep queue", "64 writes of 64 KiB in flight", rung_deep_queue, VERBS_PAIRS},
    {"integrity", "every byte of every size compared", rung_integrity, VERBS_PAIRS},
    {"registration", "128 MiB in one region", rung_registration, VERBS_HOSTS},
    {"on-link", "each peer is reached with no router", rung_on_link, UET_PAIRS},
    {"tcp", "a small exchange on the data addresses", rung_uet_tcp, UET_PAIRS},
    {"protocol 253", "the packets that uprot sends arrive", rung_uet_ip, UET_PAIRS},
    {"udp 4793", "packets from each of 32 source ports arrive", rung_uet_udp, UET_PAIRS},
    {"full frames", "as large as the MTU, and not fragmented", rung_uet_frames, UET_PAIRS},
    {"dscp and ecn", "the bits arrive as they were sent", rung_uet_marks, UET_PAIRS},
    {"libfabric", "send, write and read on its endpoints", rung_libfabric, LIBFABRIC_PAIRS},
};

static int compare_pairs(const void *a, const void *b)
{
    const struct pair *left = a;
    const struct pair *right = b;

    if (left->from_nic != right->from_nic)
        return left->from_nic < right->from_nic ? -1 : 1;
    return (left->to_nic > right->to_nic) - (left->to_nic < right->to_nic);
}

/* A pair that has no ports goes with the others, so that a UET run shows no rung of verbs. */
static void sort_out_uet(struct climb *climb)
{
    FOR_EACH (pair, &climb->pairs) {
        pair->uet = pair->log->from.fabric == FABRIC_UET;
        climb->has_uet |= pair->uet;
        climb->has_verbs |= !pair->uet && !pair->no_verbs && !pair->log->unplanned;
        climb->has_roce |= pair->log->from.fabric == FABRIC_ROCE && !pair_is_loopback(pair);
    }
    climb->has_verbs |= !climb->has_uet && !ANY_OF(pair, &climb->pairs, pair->no_verbs);
    FOR_EACH (pair, &climb->pairs) {
        pair->uet |= !climb->has_verbs && climb->has_uet && !pair->no_verbs;
        pair->no_verbs |= !climb->has_verbs && !climb->has_uet;
    }
}

/* A saved run may name hosts that it does not hold; such a pair is left out. */
static struct climb climb_new(const struct report *report, const struct nodes *nodes,
                              struct arena *arena)
{
    struct climb climb = {.arena = arena,
                          .report = report,
                          .nodes = nodes,
                          .firewall_suspects = ARENA_ARRAY(arena, bool, report->hosts.count),
                          .loopbacks = ARENA_ARRAY(arena, struct pair *, nodes->count)};
    const struct pair_log_list *logs = &report->observations->pairs;

    FOR_EACH (log, logs) {
        const struct host *from = report_host(report, log->from.host);
        const struct host *to = report_host(report, log->to.host);

        if (from && to)
            *LIST_ADD(arena, &climb.pairs) =
                (struct pair){.log = log,
                              .index = (size_t)(log - logs->items),
                              .from = (size_t)(from - report->hosts.items),
                              .to = (size_t)(to - report->hosts.items),
                              .from_nic = node_of(nodes, &log->from),
                              .to_nic = node_of(nodes, &log->to)};
    }
    if (climb.pairs.items)
        qsort(climb.pairs.items, climb.pairs.count, sizeof(struct pair), compare_pairs);
    FOR_EACH (pair, &climb.pairs) {
        const struct pair key = {.from_nic = pair->to_nic, .to_nic = pair->from_nic};
        struct pair *reverse =
            bsearch(&key, climb.pairs.items, climb.pairs.count, sizeof(key), compare_pairs);

        pair->reverse = reverse ? reverse : pair;
        if (pair_is_loopback(pair))
            climb.loopbacks[pair->from_nic] = pair;
    }
    sort_out_libfabric(&climb);
    sort_out_uet(&climb);
    return climb;
}

static bool is_on_ladder(const struct climb *climb, const struct step *step)
{
    if (step->climbers == LIBFABRIC_PAIRS)
        return climb->has_libfabric;
    if (step->climbers == ROCE_PAIRS)
        return climb->has_roce && climb_has_edition(climb, EDITION_FILTERS);
    return step->climbers == UET_PAIRS ? climb->has_uet : climb->has_verbs;
}

static size_t steps_below(const struct climb *climb, size_t rung)
{
    size_t count = 0;

    for (size_t i = 0; i < rung; i++)
        count += is_on_ladder(climb, &steps[i]);
    return count;
}

static bool is_for(const struct step *step, const struct pair *pair)
{
    return step->climbers == LIBFABRIC_PAIRS ||
           (!pair->no_verbs && pair->uet == (step->climbers == UET_PAIRS));
}

static bool takes_step(const struct step *step, const struct pair *pair)
{
    if (step->climbers == VERBS_HOSTS)
        return pair_is_loopback(pair) && !pair->log->unplanned;
    return pair->chosen && !pair->stopped;
}

static const char *symptom_line(struct climb *climb, size_t first, const size_t *counts)
{
    const struct pair_failure *failure = climb->symptoms.items[first]->evidence;
    const size_t bad = counts[RESULT_FAIL] + counts[RESULT_INFO];

    if (bad + counts[RESULT_PASS] == 1)
        return arena_printf(climb->arena, "%s %s", failure->subject, failure->predicate);
    return arena_printf(climb->arena, "%s %s (%zu of %zu %s)", failure->subject, failure->predicate,
                        bad, bad + counts[RESULT_PASS],
                        steps[climb->rung].climbers != VERBS_HOSTS ? "directions"
                        : failure->pair->log->from.rail            ? "NICs"
                                                                   : "hosts");
}

/* What a host lacks, where that kept the symptom's traffic from being sent at all; or NULL. */
static const char *lack_behind(const struct symptom *symptom, bool several_hosts)
{
    static const char *const lacks[CAUSE_COUNT][2] = {
        [CAUSE_HOST_UNREACHABLE] = {"it was not reached", "they were not reached"},
        [CAUSE_NO_DEVICE] = {"it has no RDMA device to use", "they have no RDMA device to use"},
        [CAUSE_PORT_DOWN] = {"its port is down", "their ports are down"},
        [CAUSE_NO_SUBNET_MANAGER] = {"its port is not active", "their ports are not active"},
        [CAUSE_NO_ADDRESS] = {"its port has no address", "their ports have no address"},
        [CAUSE_GID_UNUSABLE] = {"its GID cannot be used", "their GIDs cannot be used"},
    };
    const struct probe_error *error = symptom_pair(symptom)->log->unplanned;

    return error && error->host ? lacks[symptom->cause][several_hosts] : NULL;
}

/* The first of the step's symptoms that a trial showed; or the end of the list. */
static size_t first_tried(const struct climb *climb, size_t symptom)
{
    while (symptom < climb->symptoms.count && lack_behind(climb->symptoms.items[symptom], false))
        symptom++;
    return symptom;
}

static const char *untried_line(const struct climb *climb, size_t first_symptom)
{
    struct arena *arena = climb->arena;
    struct text_list *hosts = ARENA_ARRAY(arena, struct text_list, CAUSE_COUNT);
    const struct symptom *examples[CAUSE_COUNT] = {0};
    struct text_list parts = {0};

    for (size_t i = first_symptom; i < climb->symptoms.count; i++) {
        const struct symptom *symptom = climb->symptoms.items[i];

        examples[symptom->cause] = symptom;
        *LIST_ADD(arena, &hosts[symptom->cause]) = symptom_pair(symptom)->log->unplanned->host;
    }
    for (size_t cause = 0; cause < CAUSE_COUNT; cause++) {
        const struct text_list *names = &hosts[cause];

        if (examples[cause])
            text_list_add(arena, &parts, "to %s: %s", hostrange_fold(arena, names),
                          lack_behind(examples[cause],
                                      ANY_OF(name, names, !text_equal(*name, names->items[0]))));
    }
    return arena_printf(arena, "not tested %s", text_list_join(arena, &parts, "; nor "));
}

static struct rung sum_up(struct climb *climb, size_t first_symptom, const size_t *counts)
{
    const struct step *step = &steps[climb->rung];
    struct rung rung = {step->name, RESULT_PASS, climb->remark ? climb->remark : step->tried};

    if (counts[RESULT_PENDING]) {
        rung.result = RESULT_PENDING;
        rung.summary = step->tried;
    } else if (first_tried(climb, first_symptom) < climb->symptoms.count) {
        rung.result = counts[RESULT_FAIL] ? RESULT_FAIL : RESULT_INFO;
        rung.summary = symptom_line(climb, first_tried(climb, first_symptom), counts);
    } else if (first_symptom < climb->symptoms.count) {
        rung.result = RESULT_SKIP;
        rung.summary = untried_line(climb, first_symptom);
    } else if (!counts[RESULT_PASS]) {
        rung.result = RESULT_SKIP;
        rung.summary = climb->remark ? climb->remark : "no pair got this far";
    } else if (step->climbers != VERBS_HOSTS && counts[RESULT_SKIP]) {
        rung.summary = arena_printf(climb->arena, "%s (%zu of %zu directions tried)", rung.summary,
                                    counts[RESULT_PASS], counts[RESULT_PASS] + counts[RESULT_SKIP]);
    }
    return rung;
}

static bool has_just_passed(const struct climb *climb, const struct pair *pair)
{
    return pair->passed.count > 0 &&
           pair->passed.items[pair->passed.count - 1] == steps[climb->rung].name;
}

/* A pair that was not climbed has only the screen to speak for it. */
static void add_witness(struct climb *climb, const struct pair *pair)
{
    if (pair->chosen ? has_just_passed(climb, pair) && has_just_passed(climb, pair->reverse)
                     : pair->screened_clean)
        *LIST_ADD(climb->arena, &climb->witnesses->passed) = pair_traffic(pair);
    else if (pair->suspect && !pair->chosen)
        *LIST_ADD(climb->arena, &climb->witnesses->doubtful) = pair_traffic(pair);
}

/* Every pair takes a step before any takes the next, so that each can use what the others found. */
static struct rung take_step(struct climb *climb)
{
    const struct step *step = &steps[climb->rung];
    const size_t first_symptom = climb->symptoms.count;
    size_t counts[RESULT_COUNT] = {0};

    climb->remark = NULL;
    climb->witnesses = ARENA_NEW(climb->arena, struct witnesses);
    FOR_EACH (pair, &climb->pairs) {
        if (!is_for(step, pair))
            continue;
        /* The screen has not tried libfabric, which is broken host by host. */
        if (step->climbers == LIBFABRIC_PAIRS)
            pair->chosen |= climb->needs_libfabric &&
                            (pair->screened_clean || (pair->no_verbs && !pair_is_loopback(pair)));
        if (!takes_step(step, pair)) {
            counts[RESULT_SKIP] += pair->chosen;
            continue;
        }
        const size_t known = climb->symptoms.count;
        const enum result result = step->climb(climb, pair);

        counts[result]++;
        if (result == RESULT_PASS)
            *LIST_ADD(climb->arena, &pair->passed) = step->name;
        pair->faulty |= result == RESULT_FAIL;
        for (size_t i = known; i < climb->symptoms.count; i++)
            climb->symptoms.items[i]->step = pair->log->unplanned ? CHOICE_OF_PORTS : step->name;
    }
    FOR_EACH (pair, &climb->pairs) {
        pair->stopped = pair->blocked || pair->reverse->blocked;
        if (first_symptom < climb->symptoms.count)
            add_witness(climb, pair);
    }
    return sum_up(climb, first_symptom, counts);
}

static void add_rung(struct climb *climb, struct rung rung)
{
    *LIST_ADD(climb->arena, &climb->rungs) = rung;
    *LIST_ADD(climb->arena, &climb->symptom_ends) = climb->symptoms.count;
}

static void climb_all(struct climb *climb)
{
    const enum result screened = screen_pairs(climb);

    if (screened != RESULT_SKIP)
        add_rung(climb,
                 (struct rung){"screen", screened, climb->remark ?: "a quick test of each pair"});
    for (; climb->rung < ARRAY_SIZE(steps) && climb->wanted.count == 0; climb->rung++) {
        if (is_on_ladder(climb, &steps[climb->rung]))
            add_rung(climb, take_step(climb));
    }
}

static bool is_sound(const struct pair *pair)
{
    if (pair->uet || pair->log->unplanned || pair->stopped || pair->faulty || pair->reverse->faulty)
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
    const struct nodes nodes = nodes_of(arena, report);
    struct climb climb = climb_new(report, &nodes, arena);
    struct rung_list rungs = {0};
    struct ladder_plan plan = {0};

    report->observations->edition = EDITION_LATEST;
    add_host_rungs(arena, report, &rungs);
    climb_all(&climb);
    FOR_EACH (rung, &climb.rungs)
        *LIST_ADD(arena, &rungs) = *rung;
    publish(report, &rungs);
    report->progress = (struct progress){
        .activity = rungs.items[rungs.count - 1].name,
        .done = steps_below(&climb, climb.rung - (climb.rung && climb.wanted.count)),
        .total = steps_below(&climb, ARRAY_SIZE(steps))};
    plan.batches = climb.wanted;
    FOR_EACH (pair, &climb.pairs) {
        if (plan.batches.count == 0 && is_sound(pair))
            *LIST_ADD(arena, &plan.sound) = pair->index;
        if (plan.batches.count == 0 && pair->uet && pair->chosen && !pair->stopped &&
            !pair->log->unplanned && pair->from < pair->to)
            *LIST_ADD(arena, &plan.uet) = pair->index;
    }
    return plan;
}

struct wanted_trace_list ladder_wanted_traces(const struct report *report, struct arena *arena)
{
    const struct nodes nodes = nodes_of(arena, report);
    struct climb climb = climb_new(report, &nodes, arena);

    climb_all(&climb);
    return climb.traces;
}

const bool *ladder_firewall_suspects(const struct report *report, struct arena *arena)
{
    const struct nodes nodes = nodes_of(arena, report);
    struct climb climb = climb_new(report, &nodes, arena);

    climb_all(&climb);
    return climb.firewall_suspects;
}

static void *read_ladder(struct diagnosis *diagnosis)
{
    if (!diagnosis->report->observations)
        return NULL;
    struct climb *climb = ARENA_NEW(diagnosis->scratch, struct climb);

    *climb = climb_new(diagnosis->report, &diagnosis->nodes, diagnosis->arena);
    climb_all(climb);
    FOR_EACH (symptom, &climb->symptoms)
        *LIST_ADD(diagnosis->scratch, &diagnosis->symptoms) = *symptom;
    read_default_gids(diagnosis, climb);
    FOR_EACH (pair, &climb->pairs) {
        if (pair->passed.count > 0)
            *LIST_ADD(diagnosis->scratch, &diagnosis->passed_steps) =
                (struct passed_step){CHOICE_OF_PORTS, pair_traffic(pair)};
        FOR_EACH (step, &pair->passed)
            *LIST_ADD(diagnosis->scratch, &diagnosis->passed_steps) =
                (struct passed_step){*step, pair_traffic(pair)};
    }
    return climb;
}

/* A rung is a FAIL only while one of its symptoms is. */
static void show_rungs(struct report *report, const struct climb *climb)
{
    size_t symptom = 0;

    report->rungs = (struct rung_list){0};
    add_host_rungs(&report->arena, report, &report->rungs);
    for (size_t i = 0; i < climb->rungs.count; i++) {
        struct rung rung = climb->rungs.items[i];
        bool stands = false;
        bool waived = false;

        for (; symptom < climb->symptom_ends.items[i]; symptom++) {
            const struct symptom *own = climb->symptoms.items[symptom];

            stands |= own->result == RESULT_FAIL && !own->waived;
            waived |= own->waived;
        }
        if (rung.result == RESULT_PENDING)
            rung = (struct rung){rung.name, RESULT_SKIP, "not finished"};
        else if (waived && !stands && rung.result != RESULT_SKIP)
            rung = (struct rung){rung.name, RESULT_INFO,
                                 arena_printf(&report->arena, "%s (waived)", rung.summary)};
        *LIST_ADD(&report->arena, &report->rungs) = rung;
    }
    add_ru_rung(&report->arena, report, &report->rungs);
    if (climb->wanted.count == 0 && (climb->has_verbs || !climb->has_uet))
        add_speed_rungs(&report->arena, report, &report->rungs);
}

/* A rail or a device without datagrams had only the ladder's own pairs. */
static bool meshes_cover_all(const struct climb *climb)
{
    const struct mesh_list *meshes = &climb->report->meshes;

    return meshes->count >= (climb->nodes->last_rail ?: 1U) &&
           !ANY_OF(mesh, meshes, mesh->totals.skipped > 0 || mesh->totals.measured == 0);
}

static void list_untested(struct report *report, const struct climb *climb)
{
    struct arena *arena = &report->arena;
    struct text_list skipped = {0};
    size_t stopped = 0;
    bool between_hosts = false;

    FOR_EACH (rung, &report->rungs) {
        if (rung->result == RESULT_SKIP)
            *LIST_ADD(arena, &skipped) = rung->name;
    }
    FOR_EACH (pair, &climb->pairs) {
        stopped += pair->chosen && pair->stopped && !pair_is_loopback(pair);
        between_hosts |= pair->chosen && !pair_is_loopback(pair);
    }
    if (skipped.count > 0)
        text_list_add(arena, &report->untested, "skipped steps (%s)", words_few(arena, skipped));
    if (stopped > 0)
        text_list_add(arena, &report->untested, "the higher steps in %s",
                      units_count(arena, stopped, "direction"));
    if (climb->unclimbed.count > 0)
        text_list_add(arena, &report->untested, "why %s failed the screen",
                      hostrange_fold(arena, &climb->unclimbed));
    if (!between_hosts)
        *LIST_ADD(arena, &report->untested) = LOOPBACK_ONLY;
    if (!ladder_pairs_hosts(0, report->hosts.count / 2, report->hosts.count))
        *LIST_ADD(arena, &report->untested) =
            meshes_cover_all(climb)
                ? "more than small datagrams between pairs beyond each host's four nearest"
                : "pairs beyond each host's four nearest (-p tests all)";
    list_untried_gids(report, climb);
    if (climb->has_uet && !ANY_OF(cell, &report->cells, test_has(cell->test, TEST_NEEDS_RU)))
        *LIST_ADD(arena, &report->untested) = "real UET traffic (-p sends it)";
    if (climb->has_verbs)
        *LIST_ADD(arena, &report->untested) =
            climb->has_libfabric ? "the other libraries above verbs" : "the libraries above verbs";
    if (ANY_OF(pair, &climb->pairs, pair->log->from.fabric == FABRIC_SOCKETS))
        *LIST_ADD(arena, &report->untested) = "RDMA";
}

static const char *sum_up_ladder(struct diagnosis *diagnosis, void *state)
{
    struct report *report = diagnosis->report;
    const struct climb *climb = state;
    bool climbed = false;
    bool stopped = false;
    bool failed = false;

    if (!climb)
        return NULL;
    show_rungs(report, climb);
    list_untested(report, climb);
    FOR_EACH (pair, &climb->pairs) {
        climbed |= pair->chosen && !pair->stopped && pair->passed.count > 0;
        stopped |= pair->chosen && pair->stopped && pair->faulty;
    }
    FOR_EACH (finding, &report->findings)
        failed |= finding->result == RESULT_FAIL || finding->waived;
    if (climb->wanted.count > 0)
        return "the steps were not finished";
    if (climb->has_uet && climbed && report->hosts.count > 1)
        report_add_note(report,
                        "To ask a running UET application whether it answers, use -P "
                        "uet_ping with --sudo. Each ping writes to that application's log.");
    if (climb->unclimbed.count > 0)
        report_add_note(report,
                        "%s also failed the screen, but went unexamined: run -t on each with two "
                        "good hosts.",
                        hostrange_fold(&report->arena, &climb->unclimbed));
    else if (stopped)
        report_add_note(report, "One fault can hide another: run this again after the fix.");
    else if (climbed && !failed && climb->has_verbs)
        report_add_note(report, "Verbs is clean%s",
                        report->hosts.count == 1
                            ? " on loopback."
                            : ". If a job still fails, look at the layer above: run it with "
                              "NCCL_DEBUG=INFO, UCX_LOG_LEVEL=info or FI_LOG_LEVEL=warn.");
    const struct rung *libfabric = LIST_FIND(&report->rungs, name, "libfabric");

    if (report->settings.spec.engine == ENGINE_LIBFABRIC && libfabric &&
        libfabric->result == RESULT_SKIP)
        return "libfabric could not be tried on any pair of ports";
    return climbed ? NULL : "no pair of ports could be tested";
}

const struct reader ladder_reader = {read_ladder, sum_up_ladder};
