/*
 * The real probers, schedules, recorder and diagnosis on a made-up network, in made-up time: this
 * program has its own clock_gettime().
 */
#include "core/model/search.h"
#include "perf/probe/mesh/prober.h"
#include "runner/modes/soak/recorder.h"
#include "tests/unit/support/cluster.h"
#include "tests/unit/support/routed_network.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#define START_S 1000
#define WIRE_NS 2000
#define LOST UINT64_MAX

struct letter {
    uint64_t due_ns;
    struct datagram datagram;
};

struct station {
    struct carrier carrier;
    struct prober prober;
    struct schedule *schedule;
    struct LIST_OF(struct letter) inbox;
};

/* How long a datagram takes, or LOST. Hosts count from 1, and seconds from the start. */
typedef uint64_t network(size_t from, size_t to, unsigned int label, double second);

static uint64_t now_ns;
static struct {
    struct arena arena;
    struct station *stations;
    size_t count;
    network *passage;
    uint64_t *last_probe_ns; /* by target, and then by sender */
    size_t most_at_once;
} world;

int clock_gettime(clockid_t clock, struct timespec *time) /* NOLINT(readability-inconsistent-*) */
{
    (void)clock;
    *time = (struct timespec){(time_t)(now_ns / NS_PER_S), (long)(now_ns % NS_PER_S)};
    return 0;
}

static double second_now(void)
{
    return (double)now_ns / 1e9 - START_S;
}

static void count_crowd(const struct datagram *datagram)
{
    uint64_t *last = &world.last_probe_ns[datagram->to * world.count];
    size_t crowd = 0;

    last[datagram->from] = now_ns;
    for (size_t i = 0; i < world.count; i++)
        crowd += last[i] + 10 * NS_PER_MS >= now_ns;
    world.most_at_once = MAX(world.most_at_once, crowd);
}

static int send_letter(struct carrier *carrier, struct mesh_route *route,
                       const struct datagram *datagram, uint64_t memo)
{
    const uint64_t takes_ns =
        world.passage(datagram->from + 1, datagram->to + 1, route->label, second_now());

    (void)carrier;
    (void)memo;
    if (world.last_probe_ns && datagram->kind == 1)
        count_crowd(datagram);
    if (takes_ns != LOST)
        *LIST_ADD(&world.arena, &world.stations[datagram->to].inbox) =
            (struct letter){now_ns + takes_ns, *datagram};
    return 0;
}

static int receive_letter(struct probe *probe, struct carrier *carrier, struct passage *passage)
{
    struct station *station = (struct station *)carrier;
    struct letter *letter = FIRST_OF(each, &station->inbox, each->due_ns <= now_ns);

    (void)probe;
    if (!letter)
        return 0;
    *passage = (struct passage){.datagram = letter->datagram, .ticks = letter->due_ns};
    *letter = station->inbox.items[--station->inbox.count];
    return 1;
}

static void build_world(size_t count, network *passage, const struct test_spec *sweep)
{
    static const struct carrier_ops ops = {.send = send_letter, .receive = receive_letter};
    struct arena *arena = &world.arena;
    struct mesh_peer_list peers = {0};

    arena_free(arena);
    world = (__typeof__(world)){.count = count, .passage = passage};
    now_ns = START_S * NS_PER_S;
    cluster_seed(count);
    world.stations = ARENA_ARRAY(arena, struct station, count);
    world.last_probe_ns = sweep ? ARENA_ARRAY(arena, uint64_t, count * count) : NULL;
    for (uint32_t i = 0; i < count; i++)
        *LIST_ADD(arena, &peers) = (struct mesh_peer){.number = 1, .host = i};
    for (uint32_t i = 0; i < count; i++) {
        struct station *station = &world.stations[i];
        const struct mesh_table table = {.token = 7, .self = i};

        station->carrier = (struct carrier){&ops, .address.stamped = true, .ticks_khz = NS_PER_MS,
                                            .ticks_mask = UINT64_MAX};
        station->prober = (struct prober){
            &station->carrier,       routes_new(arena, &station->carrier, -1), 7, i, peers,
            .limit_ns = 2 * NS_PER_S};
        prober_init(arena, &station->prober, 1024);
        station->schedule = sweep ? sweep_new(arena, &station->prober, sweep, &table)
                                  : patrol_new(arena, &station->prober, &table);
    }
}

/* Every station looks only once a step, so each answer is late by up to that. */
static void pass_time(uint64_t step_ns)
{
    now_ns += step_ns;
    for (struct station *each = world.stations; each < world.stations + world.count; each++) {
        assert_int_equal(prober_turn(NULL, &each->prober), 0);
        for (const struct attempt *attempt; (attempt = prober_settled(&each->prober, now_ns));)
            each->schedule->settle(each->schedule, &each->prober, attempt);
        each->schedule->step(each->schedule, &each->prober, now_ns);
    }
}

static void record_answers(struct recorder *recorder, const struct soak *soak)
{
    struct arena scratch = {0};
    struct soak_probe_list probes;
    struct error error;

    for (uint32_t i = 0; i < world.count; i++) {
        struct station *station = &world.stations[i];
        const struct mesh_answer answer =
            station->schedule->answer(station->schedule, &station->prober, &scratch);

        assert_int_equal(soak_probes_unpack(&scratch, &answer, world.count, &probes, &error), 0);
        FOR_EACH (probe, &probes) {
            if (probe->at_ms <= soak->ended_ms)
                recorder_probe(recorder, i, probe);
        }
    }
    arena_free(&scratch);
}

static struct soak *begin_soak(struct report *report, size_t count, uint32_t seconds)
{
    cluster_flat(report, count, false);
    report->mode = MODE_SOAK;
    struct soak *soak = report->soak = ARENA_NEW(&report->arena, struct soak);

    *soak = (struct soak){TEST_MESH_LAT, 64, seconds * 1000, START_S * MS_PER_S,
                          .ended_ms = (START_S + seconds) * MS_PER_S};
    FOR_EACH (host, &report->hosts)
        LIST_ADD(&report->arena, &soak->members)->endpoint = (struct endpoint){
            host->name, host->facts->devices.value.items->name, .port = 1, .fabric = FABRIC_ROCE};
    return soak;
}

static struct soak *soak_on(struct report *report, size_t count, uint32_t seconds, network *passage)
{
    struct soak *soak = begin_soak(report, count, seconds);
    struct recorder *recorder = recorder_open(soak);

    build_world(count, passage, NULL);
    for (uint32_t step = 1; step <= (seconds + 3) * 40; step++) {
        pass_time(25 * NS_PER_MS);
        if (step % 40 == 0)
            record_answers(recorder, soak);
    }
    recorder_close(recorder, &report->arena);
    arena_free(&world.arena);
    diagnose(report);
    return soak;
}

static size_t failures(const struct report *report)
{
    size_t count = 0;

    FOR_EACH (finding, &report->findings)
        count += finding->result == RESULT_FAIL;
    return count;
}

static double detail_of(const struct finding *finding, const char *key)
{
    const struct detail *detail = LIST_FIND(&finding->details, key, key);

    return detail ? detail->number : 0;
}

static bool is_at(size_t host, size_t from, size_t to)
{
    return from == host || to == host;
}

static uint64_t healthy(size_t from, size_t to, unsigned int label, double second)
{
    (void)label;
    (void)second;
    return from / 8 == to / 8 ? WIRE_NS : 3 * WIRE_NS;
}

static uint64_t third_drops(size_t from, size_t to, unsigned int label, double second)
{
    return to == 3 && fmod(second + 15, 20) < 3 ? LOST : healthy(from, to, label, second);
}

static void a_healthy_network_passes_at_the_stated_rate(void **state)
{
    struct report *report = *state;
    const struct soak *soak = soak_on(report, 20, 20, healthy);

    assert_int_equal(report->verdict, RESULT_PASS);
    assert_int_equal(report->findings.count + soak->episodes.count + soak->spells.count, 0);
    assert_in_range(soak->probes, 20 * 20 * SOAK_PROBES_PER_S - 20,
                    20 * 20 * SOAK_PROBES_PER_S + 20);
}

static void outages_are_timed_and_placed_among_few_hosts_and_many(void **state)
{
    static const size_t counts[] = {3, 4, 12, 120};
    struct report *report = *state;

    FOR_EACH_IN_ARRAY (count, counts) {
        const struct soak *soak = soak_on(report, *count, 55, third_drops);
        const struct finding *finding =
            assert_finding(report, 0, CAUSE_INTERMITTENT_LOSS, RESULT_FAIL, "n3");

        assert_true(finding->placed);
        assert_int_equal(report->findings.count, 1);
        assert_float_equal(detail_of(finding, "period_seconds"), 20, 0.3);
        assert_int_equal(soak->episodes.count, 3);
        for (size_t i = 0; i < 3; i++) {
            const struct episode *episode = &soak->episodes.items[i];

            assert_int_equal(episode->kind, EPISODE_OUTAGE);
            assert_false(episode->unfinished);
            assert_in_range(episode->started_ms - soak->started_ms, 4700 + 20000 * i,
                            5300 + 20000 * i);
            assert_float_equal(episode->seconds, 3, 0.4);
        }
    }
}

static void with_two_hosts_neither_is_blamed_until_one_tells_of_a_flap(void **state)
{
    struct report *report = *state;
    struct soak *soak = begin_soak(report, 2, 30);
    const uint64_t at_ms = soak->started_ms + 10000;

    soak->members.items[0].sent = 300;
    *LIST_ADD(&report->arena, &soak->spells) =
        (struct spell){0, 1, .first_ms = at_ms, .last_ms = at_ms + 3000, .sent = 30, .bad = 30};
    /* Neither a counter that always grows, nor another port's fault, is of this outage. */
    *LIST_ADD(&report->arena, &soak->events) = (struct soak_event){
        soak->started_ms, soak->ended_ms, "n1", NULL, "counter", RESULT_INFO, .summary = "steady"};
    *LIST_ADD(&report->arena, &soak->events) = (struct soak_event){
        at_ms, at_ms + 2000, "n1", "other0/1", "counter", RESULT_INFO, .summary = "elsewhere"};
    *LIST_ADD(&report->arena, &soak->events) = (struct soak_event){
        at_ms, at_ms + 2000, "n1", NULL, "counter", RESULT_INFO, .summary = "pause", .amount = 9};
    diagnose(report);
    assert_false(assert_finding(report, 0, CAUSE_INTERMITTENT_LOSS, RESULT_FAIL, "n[1-2]")->placed);
    assert_int_equal(soak->episodes.items->coincided.count, 1);
    assert_evidence(report->findings.items, "meanwhile n1: pause (+9)");

    *LIST_ADD(&report->arena, &soak->events) =
        (struct soak_event){at_ms,
                            at_ms + 2000,
                            "n2",
                            soak->members.items[1].endpoint.device,
                            "link-flap",
                            RESULT_FAIL,
                            CAUSE_LINK_FLAPPING,
                            .summary = "link flapped"};
    diagnose(report);
    assert_true(assert_finding(report, 0, CAUSE_LINK_FLAPPING, RESULT_FAIL, "n2")->placed);
    assert_int_equal(report->findings.count, 1);
}

static void a_prober_that_could_not_run_excuses_only_that_time(void **state)
{
    struct report *report = *state;
    struct soak *soak = soak_on(report, 3, 35, third_drops);
    const uint64_t at_ms = soak->started_ms + 5000;

    *LIST_ADD(&report->arena, &soak->events) =
        (struct soak_event){at_ms,       at_ms + 3000,     "n3",         NULL, "prober-stalled",
                            RESULT_INFO, CAUSE_HOST_FAULT, .summary = ""};
    diagnose(report);
    assert_int_equal(soak->episodes.items[0].result, RESULT_INFO);
    assert_int_equal(soak->episodes.items[1].result, RESULT_FAIL);
    assert_finding(report, 0, CAUSE_INTERMITTENT_LOSS, RESULT_FAIL, "n3");
}

static void losses_around_a_starved_probers_stalls_fail_nobody(void **state)
{
    struct report *report = *state;
    struct soak *soak = begin_soak(report, 3, 600);

    FOR_EACH (member, &soak->members)
        member->sent = 6000;
    for (uint64_t at_ms = soak->started_ms; at_ms < soak->ended_ms; at_ms += 30000) {
        *LIST_ADD(&report->arena, &soak->spells) =
            (struct spell){1, 0, .first_ms = at_ms, .last_ms = at_ms, .sent = 1, .bad = 1};
        *LIST_ADD(&report->arena, &soak->spells) = (struct spell){
            2, 0, .first_ms = at_ms + 3000, .last_ms = at_ms + 5000, .sent = 20, .bad = 5};
    }
    diagnose(report);
    assert_int_equal(report->verdict, RESULT_FAIL);
    for (uint64_t at_ms = soak->started_ms; at_ms < soak->ended_ms; at_ms += 30000)
        *LIST_ADD(&report->arena, &soak->events) = (struct soak_event){
            at_ms + 4000, at_ms + 9000,     "n1",         NULL, "prober-stalled",
            RESULT_INFO,  CAUSE_HOST_FAULT, .summary = ""};
    diagnose(report);
    assert_int_equal(report->verdict, RESULT_PASS);
    assert_true(ANY_OF(gap, &report->untested, strstr(*gap, "120 probes that went unanswered")));
}

static uint64_t switch_reboots(size_t from, size_t to, unsigned int label, double second)
{
    return (from <= 4) != (to <= 4) && second > 5 && second < 9 ? LOST
                                                                : healthy(from, to, label, second);
}

static uint64_t leaf_goes_dark(size_t from, size_t to, unsigned int label, double second)
{
    return (from <= 4 || to <= 4) && second > 5 && second < 9 ? LOST
                                                              : healthy(from, to, label, second);
}

static void hosts_that_fail_at_one_moment_are_not_drained(void **state)
{
    static network *const faults[] = {switch_reboots, leaf_goes_dark};
    static const size_t counts[] = {8, 16, 40, 100};
    struct report *report = *state;

    FOR_EACH_IN_ARRAY (fault, faults) {
        FOR_EACH_IN_ARRAY (count, counts) {
            const struct soak *soak = soak_on(report, *count, 12, *fault);

            assert_int_equal(report->verdict, RESULT_FAIL);
            assert_false(ANY_OF(finding, &report->findings, finding->placed));
            assert_int_equal(soak->episodes.count, 1);
        }
    }
}

static void one_prober_that_could_not_run_excuses_no_switch(void **state)
{
    struct report *report = *state;
    struct soak *soak = soak_on(report, 8, 12, switch_reboots);
    const uint64_t at_ms = soak->started_ms + 5000;

    *LIST_ADD(&report->arena, &soak->events) =
        (struct soak_event){at_ms,       at_ms + 2000,     "n3",         NULL, "prober-stalled",
                            RESULT_INFO, CAUSE_HOST_FAULT, .summary = ""};
    diagnose(report);
    assert_finding(report, 0, CAUSE_INTERMITTENT_LOSS, RESULT_FAIL, "n[1-8]");
}

static uint64_t a_dead_pair_beside(size_t from, size_t to, unsigned int label, double second)
{
    return from + to == 3 && from * to == 2 ? LOST : third_drops(from, to, label, second);
}

static void a_lasting_fault_hides_no_short_one(void **state)
{
    struct report *report = *state;

    assert_int_equal(soak_on(report, 6, 55, a_dead_pair_beside)->episodes.count, 4);
    assert_true(assert_finding(report, 0, CAUSE_INTERMITTENT_LOSS, RESULT_FAIL, "n3")->placed);
    assert_false(assert_finding(report, 1, CAUSE_PEER_SILENT, RESULT_FAIL, "n[1-2]")->placed);
    assert_true(report->soak->episodes.items->unfinished);
    assert_int_equal(report->findings.count, 2);
}

static uint64_t one_path_in_four(size_t from, size_t to, unsigned int label, double second)
{
    return is_at(2, from, to) && label * 2654435761U >> 30 == 1 ? LOST
                                                                : healthy(from, to, label, second);
}

static void flows_that_keep_failing_are_a_bad_path(void **state)
{
    struct report *report = *state;
    const struct soak *soak = soak_on(report, 4, 25, one_path_in_four);
    const struct finding *finding = assert_finding(report, 0, CAUSE_BAD_PATH, RESULT_FAIL, "n2");

    assert_int_equal(failures(report), 1);
    assert_evidence(finding, "flow labels that failed: ");
    FOR_EACH (spell, &soak->spells) {
        FOR_EACH (label, &spell->failing)
            assert_true(one_path_in_four(2, 1, *label, 0) == LOST);
        FOR_EACH (label, &spell->passing)
            assert_true(one_path_in_four(2, 1, *label, 0) != LOST);
    }
}

/* The same soak, had n1 been alone on one leaf and the others on another. */
static void judge_as_routed(struct report *report)
{
    struct report routed = {0};

    routed_hosts(&routed, report->hosts.count);
    for (size_t i = 0; i < report->hosts.count; i++) {
        struct endpoint *endpoint = &report->soak->members.items[i].endpoint;

        report->hosts.items[i].facts = routed.hosts.items[i].facts;
        endpoint->netdev = "if-mlx5_0";
        endpoint->address = arena_printf(&report->arena, "192.168.%d.%zu", i ? 2 : 1, i + 1);
    }
    arena_adopt(&report->arena, &routed.arena);
    diagnose(report);
}

static uint64_t an_uplink_loses(size_t from, size_t to, unsigned int label, double second)
{
    return from == 1 && label * 2654435761U >> 30 == 1 && cluster_random() < 0.3
               ? LOST
               : healthy(from, to, label, second);
}

static uint64_t third_loses(size_t from, size_t to, unsigned int label, double second)
{
    return from == 3 && cluster_random() < 0.1 ? LOST : healthy(from, to, label, second);
}

static uint64_t first_drops(size_t from, size_t to, unsigned int label, double second)
{
    return to == 1 && second > 5 && second < 9 ? LOST : healthy(from, to, label, second);
}

static void a_lossy_uplink_blames_no_host_that_is_alone_on_its_leaf(void **state)
{
    static const size_t counts[] = {3, 8};
    struct report *report = *state;

    FOR_EACH_IN_ARRAY (count, counts) {
        const struct soak *soak = soak_on(report, *count, 60, an_uplink_loses);

        judge_as_routed(report);
        assert_int_equal(report->verdict, RESULT_FAIL);
        assert_false(ANY_OF(finding, &report->findings, finding->placed));
        assert_false(ANY_OF(episode, &soak->episodes, episode->placed));
        assert_evidence(report->findings.items, "an uplink of its switch");
        assert_text_has(fix_of(report, report->findings.items), "uetdiag -t -H n");
    }
    soak_on(report, 4, 60, third_loses);
    judge_as_routed(report);
    assert_true(assert_finding(report, 0, CAUSE_PACKET_LOSS, RESULT_FAIL, "n3")->placed);
    soak_on(report, 4, 15, first_drops);
    judge_as_routed(report);
    assert_true(assert_finding(report, 0, CAUSE_INTERMITTENT_LOSS, RESULT_FAIL, "n1")->placed);
}

static double loss_share;

static uint64_t loses_at_random(size_t from, size_t to, unsigned int label, double second)
{
    return to == 2 && cluster_random() < loss_share ? LOST : healthy(from, to, label, second);
}

static void random_loss_is_no_bad_path_and_is_placed(void **state)
{
    static const double shares[] = {0.02, 0.1, 0.3, 0.8};
    static const size_t counts[] = {3, 5, 30};
    struct report *report = *state;

    FOR_EACH_IN_ARRAY (count, counts) {
        FOR_EACH_IN_ARRAY (share, shares) {
            loss_share = *share;
            soak_on(report, *count, 60, loses_at_random);
            assert_int_equal(report->verdict, RESULT_FAIL);
            assert_int_equal(failures(report), 1);
            assert_true(assert_finding(report, 0, CAUSE_PACKET_LOSS, RESULT_FAIL, "n2")->placed);
        }
    }
}

static uint64_t loses_rarely(size_t from, size_t to, unsigned int label, double second)
{
    return cluster_random() < 1e-4 ? LOST : healthy(from, to, label, second);
}

static void a_stray_loss_fails_nobody(void **state)
{
    struct report *report = *state;

    assert_true(soak_on(report, 60, 100, loses_rarely)->lost_probes >= 5);
    assert_int_equal(report->verdict, RESULT_PASS);
    assert_true(ANY_OF(note, &report->notes, strstr(*note, "too few to count")));
}

static uint64_t all_lose_alike(size_t from, size_t to, unsigned int label, double second)
{
    return cluster_random() < loss_share ? LOST : healthy(from, to, label, second);
}

static void loss_that_all_share_is_no_hosts(void **state)
{
    static const size_t counts[] = {4, 6, 8, 12, 16};
    struct report *report = *state;

    loss_share = 0.003;
    FOR_EACH_IN_ARRAY (count, counts) {
        soak_on(report, *count, 150, all_lose_alike);
        assert_int_equal(report->verdict, RESULT_FAIL);
        assert_false(ANY_OF(finding, &report->findings, finding->placed));
    }
}

/* Without probers: `everywhere` single losses on any pairs, and `at_third` more on those of n3. */
static struct soak *scatter_over(struct report *report, uint32_t count, uint32_t seconds,
                                 uint32_t everywhere, uint32_t at_third)
{
    struct soak *soak = begin_soak(report, count, seconds);
    struct recorder *recorder = recorder_open(soak);
    const uint64_t losses = everywhere + at_third;

    cluster_seed(losses);
    for (uint64_t i = 0; i < losses; i++) {
        const uint64_t at_ms = soak->started_ms + i * soak->asked_ms / losses;
        const uint32_t to =
            cluster_pick(losses) <= at_third ? 2 : (uint32_t)cluster_pick(count) - 1;
        const uint32_t from = (to + (uint32_t)cluster_pick(count - 1)) % count;

        recorder_probe(recorder, from, &(struct soak_probe){at_ms, to, .lost = true});
    }
    FOR_EACH (member, &soak->members)
        member->sent = (uint64_t)seconds * SOAK_PROBES_PER_S;
    recorder_close(recorder, &report->arena);
    diagnose(report);
    return soak;
}

static void a_lossy_host_is_found_when_every_pair_has_lost_a_probe(void **state)
{
    struct report *report = *state;

    scatter_over(report, 16, 28800, 1000, 0);
    assert_int_equal(report->verdict, RESULT_PASS);
    scatter_over(report, 16, 28800, 1000, 1500);
    assert_true(assert_finding(report, 0, CAUSE_PACKET_LOSS, RESULT_FAIL, "n3")->placed);
    assert_int_equal(failures(report), 1);
}

static void losses_that_outgrow_the_room_still_count(void **state)
{
    static const uint32_t totals[] = {10200, 21000, 45000};
    struct report *report = *state;

    FOR_EACH_IN_ARRAY (total, totals) {
        assert_true(scatter_over(report, 16, 5 * *total, 0, *total)->spells.count < 10200);
        const struct finding *finding =
            assert_finding(report, 0, CAUSE_PACKET_LOSS, RESULT_FAIL, "n3");

        assert_true(fabs(detail_of(finding, "lost_probes") / *total - 1) < 0.05);
    }
}

static struct uplink_fault {
    size_t hosts;
    uint64_t uplinks;
    uint32_t seconds;
    uint64_t salt;
} uplink;

/* The first eight hosts are on one leaf, and each flow hashes onto one of its uplinks. */
static uint64_t an_uplink_fails(size_t from, size_t to, unsigned int label, double second)
{
    uint64_t hash =
        (label + 65536 * (from * 1000 + to) + uplink.salt * 1000000007) * 0x9e3779b97f4a7c15;

    hash = (hash ^ hash >> 29) * 0xbf58476d1ce4e5b9 >> 40;
    return (from <= 8) != (to <= 8) && hash % uplink.uplinks == 0 && second > 3 &&
                   second < 3 + uplink.seconds
               ? LOST
               : healthy(from, to, label, second);
}

static void an_uplink_that_fails_for_a_while_drains_no_host(void **state)
{
    static const struct uplink_fault faults[] = {{16, 4, 35, 9},  {64, 4, 35, 2}, {64, 64, 35, 5},
                                                 {64, 64, 35, 6}, {64, 64, 8, 1}, {64, 64, 8, 2},
                                                 {64, 64, 8, 3},  {64, 64, 8, 4}, {64, 64, 8, 5}};
    struct report *report = *state;

    FOR_EACH_IN_ARRAY (fault, faults) {
        uplink = *fault;
        soak_on(report, fault->hosts, fault->seconds + 8, an_uplink_fails);
        assert_int_equal(report->verdict, RESULT_FAIL);
        assert_false(ANY_OF(finding, &report->findings, finding->placed));
    }
}

static uint64_t small_leaf_loses(size_t from, size_t to, unsigned int label, double second)
{
    return (from <= 4) != (to <= 4) && cluster_random() < 0.03 ? LOST
                                                               : healthy(from, to, label, second);
}

static void hosts_behind_one_lossy_uplink_are_not_drained(void **state)
{
    static const size_t counts[] = {12, 24, 80};
    struct report *report = *state;

    FOR_EACH_IN_ARRAY (count, counts) {
        soak_on(report, *count, 30, small_leaf_loses);
        assert_int_equal(report->verdict, RESULT_FAIL);
        assert_false(ANY_OF(finding, &report->findings, finding->placed));
    }
}

static void the_first_host_probes_a_peer_that_joins_late(void **state)
{
    (void)state;
    build_world(3, healthy, NULL);
    struct station *first = world.stations;
    struct mesh_peer *late = &first->prober.peers.items[2];
    const struct mesh_peer address = *late;

    *late = (struct mesh_peer){0};
    first->schedule = patrol_new(&world.arena, &first->prober, &(struct mesh_table){.token = 7});
    *late = address;
    while (second_now() < 1)
        pass_time(25 * NS_PER_MS);
    assert_true(first->prober.heard[2]);
    arena_free(&world.arena);
}

static uint64_t congests(size_t from, size_t to, unsigned int label, double second)
{
    return to == 3 && second > 10 && second < 14 ? 5 * NS_PER_MS : healthy(from, to, label, second);
}

static void a_slow_time_is_an_episode_and_only_advice(void **state)
{
    struct report *report = *state;
    const struct soak *soak = soak_on(report, 30, 20, congests);

    assert_int_equal(report->verdict, RESULT_PASS);
    assert_finding(report, 0, CAUSE_TAIL_LATENCY, RESULT_INFO, "n3");
    assert_int_equal(soak->episodes.count, 1);
    assert_float_equal(soak->episodes.items->seconds, 4, 0.5);
    assert_float_equal(soak->episodes.items->worst_us, 2500, 5);
}

static void a_long_bad_night_takes_bounded_room_and_keeps_both_its_ends(void **state)
{
    struct report *report = *state;
    struct soak *soak = begin_soak(report, 3, 400000);
    struct recorder *recorder = recorder_open(soak);
    char text[32];

    for (uint64_t at_ms = soak->started_ms; at_ms < soak->ended_ms; at_ms += 10000) {
        for (uint64_t i = 0; i < 4; i++)
            recorder_probe(recorder, 0,
                           &(struct soak_probe){at_ms + i * i * i * 100, 1, .lost = i < 3});
        (void)snprintf(text, sizeof(text), "line %ju", (uintmax_t)at_ms);
        recorder_event(recorder, &(struct soak_event){at_ms, at_ms, "n1", NULL, "kernel-line",
                                                      RESULT_INFO, .summary = text});
        assert_true(soak->spells.count < 11000 && soak->events.count < 5000);
    }
    recorder_close(recorder, &report->arena);
    assert_int_equal(soak->spells.count + soak->events.count + soak->forgotten, 80000);
    assert_int_equal(soak->spells.items->first_ms, soak->started_ms);
    assert_int_equal(soak->spells.items[soak->spells.count - 1].first_ms, soak->ended_ms - 10000);
    assert_string_equal(soak->events.items[soak->events.count - 1].summary, text);
}

static uint64_t slow_lossy_and_dead(size_t from, size_t to, unsigned int label, double second)
{
    if (is_at(9, from, to) || (from == 1 && to == 2 && cluster_random() < 0.3))
        return LOST;
    return is_at(5, from, to) ? 20 * NS_PER_MS : healthy(from, to, label, second);
}

static void a_sweep_leaves_out_the_responders_delay_and_gathers_no_crowd(void **state)
{
    enum {
        COUNT = 48,
        PROBES = 20
    };
    struct mesh_tally row[COUNT];
    struct error error;

    (void)state;
    build_world(COUNT, slow_lossy_and_dead, &(struct test_spec){.iterations = PROBES});
    while (second_now() < 25)
        pass_time(NS_PER_MS / 2 * (second_now() < 3 ? 1 : 8));
    for (size_t from = 1; from <= COUNT; from++) {
        struct station *station = &world.stations[from - 1];
        const struct mesh_answer answer =
            station->schedule->answer(station->schedule, &station->prober, &world.arena);

        assert_non_null(answer.row);
        assert_int_equal(mesh_row_unpack(answer.row, row, COUNT, &error), 0);
        for (size_t to = 1; to <= COUNT; to++) {
            const struct mesh_tally *tally = &row[to - 1];

            if (is_at(9, from, to)) {
                assert_true(tally->sent > 1 && tally->answered == 0 && tally->max_ns == 0);
                continue;
            }
            assert_int_equal(tally->sent, PROBES);
            assert_int_equal(tally->answered < PROBES, from + to == 3);
            assert_int_equal(tally->min_ns,
                             is_at(5, from, to) ? 20 * NS_PER_MS : healthy(from, to, 0, 0));
            assert_int_equal(tally->max_ns, tally->min_ns);
        }
    }
    assert_in_range(world.most_at_once, 1, 12);
    arena_free(&world.arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CLUSTER_TEST(a_healthy_network_passes_at_the_stated_rate),
        CLUSTER_TEST(outages_are_timed_and_placed_among_few_hosts_and_many),
        CLUSTER_TEST(with_two_hosts_neither_is_blamed_until_one_tells_of_a_flap),
        CLUSTER_TEST(a_prober_that_could_not_run_excuses_only_that_time),
        CLUSTER_TEST(losses_around_a_starved_probers_stalls_fail_nobody),
        CLUSTER_TEST(hosts_that_fail_at_one_moment_are_not_drained),
        CLUSTER_TEST(one_prober_that_could_not_run_excuses_no_switch),
        CLUSTER_TEST(a_lasting_fault_hides_no_short_one),
        CLUSTER_TEST(flows_that_keep_failing_are_a_bad_path),
        CLUSTER_TEST(a_lossy_uplink_blames_no_host_that_is_alone_on_its_leaf),
        CLUSTER_TEST(random_loss_is_no_bad_path_and_is_placed),
        CLUSTER_TEST(a_stray_loss_fails_nobody),
        CLUSTER_TEST(loss_that_all_share_is_no_hosts),
        CLUSTER_TEST(a_lossy_host_is_found_when_every_pair_has_lost_a_probe),
        CLUSTER_TEST(losses_that_outgrow_the_room_still_count),
        CLUSTER_TEST(an_uplink_that_fails_for_a_while_drains_no_host),
        CLUSTER_TEST(hosts_behind_one_lossy_uplink_are_not_drained),
        cmocka_unit_test(the_first_host_probes_a_peer_that_joins_late),
        CLUSTER_TEST(a_slow_time_is_an_episode_and_only_advice),
        CLUSTER_TEST(a_long_bad_night_takes_bounded_room_and_keeps_both_its_ends),
        cmocka_unit_test(a_sweep_leaves_out_the_responders_delay_and_gathers_no_crowd),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
