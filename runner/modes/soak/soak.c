/* --soak: light probes between all NICs, and what the hosts tell meanwhile, on one timeline. */
#include "core/base/clock.h"
#include "core/base/units.h"
#include "core/model/facts.h"
#include "core/model/search.h"
#include "diagnose/soak/episodes.h"
#include "perf/plan/plan.h"
#include "runner/hosts/fleet.h"
#include "runner/loop.h"
#include "runner/measure/measure.h"
#include "runner/measure/probers.h"
#include "runner/measure/tracing.h"
#include "runner/modes/soak/bad_paths.h"
#include "runner/modes/soak/checkpoint.h"
#include "runner/modes/soak/recorder.h"
#include "runner/modes/watcher.h"
#include "runner/terminal.h"

#include <string.h>
#include <sys/param.h>

#define TICK_MS 500
#define READING_MS_A_HOST 20  /* the hosts are read no faster than this, all together */
#define CONCLUDING_DIVISOR 20 /* drawing episodes takes at most this fraction of the time */
#define DRIFT_MS 1            /* by which two clocks may part between two answers */
#define SETTLED_MS 2000       /* after the probes' own limit, an episode can grow no more */
#define ANNOUNCED_BY_MS \
    15000 /* an episode gets its line when it is over, or has lasted this long */
#define PROBE_BYTES 64
#define HEADER_BYTES 90

/* What is known of one prober, beside its member. */
struct post {
    bool has_clock;
    int64_t offset_ms;   /* from its clock to ours */
    uint64_t heard_ms;   /* its last answer */
    uint64_t settled_ms; /* all its probes before this are recorded */
    bool off;            /* since it failed, and until it answers again */
    bool host_lost;      /* which is why */
    enum cause cause;
    char reason[BOARD_PROBLEM_BYTES];
};

struct soaking {
    struct run *run;
    struct soak *soak;
    struct probers probers;
    struct post *posts; /* parallel to the probers and the members */
    struct watcher *watcher;
    struct recorder *recorder;
    struct checkpoint checkpoint;
    struct watch *timer;
    uint64_t clock_base_ms;
    uint64_t end_ms;
    uint64_t reading_due_ms;
    uint64_t concluding_due_ms;
    uint64_t looked_at;       /* the version in which bad paths were last looked for */
    uint64_t announced_ms;    /* episodes whose line was due by then have had it */
    struct arena conclusions; /* those so far */
};

/* Unix time as it was at the start, and from there on never set, nor stopped by a suspension. */
static uint64_t now_of(const struct soaking *soaking)
{
    return soaking->clock_base_ms + clock_read_ns(CLOCK_BOOTTIME) / NS_PER_MS;
}

static const char *subject_of(struct arena *arena, const struct endpoint *endpoint)
{
    return endpoint->device ? endpoint_port_label(arena, endpoint) : NULL;
}

/* An answer comes later than it was sent, so the least difference is the nearest to the truth. */
static void set_clock(struct post *post, uint64_t own_ms, uint64_t its_ms)
{
    const int64_t offset_ms = (int64_t)(own_ms - its_ms);

    post->offset_ms = post->has_clock ? MIN(offset_ms, post->offset_ms + DRIFT_MS) : offset_ms;
    post->has_clock = true;
    post->heard_ms = own_ms;
}

static uint64_t own_time(const struct soaking *soaking, const struct post *post, uint64_t its_ms)
{
    return MAX(MIN(its_ms + (uint64_t)post->offset_ms, post->heard_ms), soaking->soak->started_ms);
}

static void note_stall(struct soaking *soaking, size_t index, const struct mesh_answer *answer)
{
    const struct endpoint *endpoint = &soaking->soak->members.items[index].endpoint;
    const struct post *post = &soaking->posts[index];
    const uint64_t first_ms = own_time(soaking, post, answer->stalled_from_ms);

    recorder_event(soaking->recorder,
                   &(struct soak_event){
                       first_ms, MAX(own_time(soaking, post, answer->stalled_to_ms), first_ms),
                       endpoint->host, NULL, "prober-stalled", RESULT_INFO, CAUSE_HOST_FAULT,
                       .summary = "the prober got no CPU"});
}

/* While a prober is off its peers' probes go unanswered, and the timeline must say why. */
static void note_absence(struct soaking *soaking, size_t index)
{
    const struct soak_member *member = &soaking->soak->members.items[index];
    struct post *post = &soaking->posts[index];
    const bool excused = soaking->run->options->allow_unreachable && post->host_lost;
    struct arena scratch = {0};

    if (!post->off || !post->heard_ms)
        return;
    recorder_event(soaking->recorder,
                   &(struct soak_event){
                       post->heard_ms, now_of(soaking), member->endpoint.host,
                       post->host_lost ? NULL : subject_of(&scratch, &member->endpoint),
                       post->host_lost ? change_kind_names[CHANGE_HOST_LOST] : "prober-stopped",
                       excused || post->cause == CAUSE_HOST_FAULT ? RESULT_INFO : RESULT_FAIL,
                       post->cause, .summary = post->reason});
    arena_free(&scratch);
}

static bool answered(struct remote_prober *prober, const struct mesh_answer *answer)
{
    struct soaking *soaking = prober->probers->owner;
    const size_t index = (size_t)(prober - soaking->probers.all.items);
    struct post *post = &soaking->posts[index];
    struct arena scratch = {0};
    struct soak_probe_list probes;
    struct error error;

    if (soak_probes_unpack(&scratch, answer, prober->group->peers.count, &probes, &error) < 0) {
        prober_give_up(prober, &(struct probe_error){STAGE_AGENT, error.text, .code = EPROTO});
        probes.count = 0;
    } else {
        note_absence(soaking, index);
        set_clock(post, now_of(soaking), answer->now_ms);
        post->off = false;
        post->settled_ms = own_time(soaking, post, answer->settled_ms);
        soaking->soak->members.items[index].error = NULL;
        if (answer->stalled_to_ms)
            note_stall(soaking, index, answer);
    }
    FOR_EACH (probe, &probes) {
        if (prober->group->peers.items[probe->peer].host == prober->host ||
            !prober->group->peers.items[probe->peer].number)
            continue;
        probe->at_ms = own_time(soaking, post, probe->at_ms);
        probe->peer += (uint32_t)index - prober->index;
        if (probe->at_ms <= soaking->end_ms)
            recorder_probe(soaking->recorder, (uint32_t)index, probe);
    }
    arena_free(&scratch);
    return true;
}

static enum cause cause_of_stop(const struct probe_error *error)
{
    if (error->code == EHOSTDOWN && error->stage == STAGE_AGENT)
        return CAUSE_HOST_UNREACHABLE;
    /* A worker that seemed stuck may only have had no CPU. */
    if (error->stage == STAGE_AGENT)
        return CAUSE_HOST_FAULT;
    if (error->code == ENODEV)
        return CAUSE_NO_DEVICE;
    return error->cause == CAUSE_PORT_DOWN ? CAUSE_LINK_FLAPPING : CAUSE_INTERMITTENT_LOSS;
}

static void failed(struct remote_prober *prober, const struct probe_error *error)
{
    struct soaking *soaking = prober->probers->owner;
    const size_t index = (size_t)(prober - soaking->probers.all.items);
    struct post *post = &soaking->posts[index];

    if (post->off)
        return;
    if (!post->heard_ms)
        soaking->soak->members.items[index].error =
            prober_error_kept(&soaking->run->report->arena, prober, error);
    post->off = true;
    post->has_clock = false;
    post->cause = cause_of_stop(error);
    post->host_lost = post->cause == CAUSE_HOST_UNREACHABLE;
    (void)snprintf(post->reason, sizeof(post->reason), "%s: %s",
                   post->host_lost ? "the host was lost" : "the prober stopped", error->message);
    note_absence(soaking, index);
}

static bool take_change(const struct watcher *watcher, const struct change *change)
{
    static const enum cause causes[CHANGE_KIND_COUNT] = {
        [CHANGE_PORT_STATE] = CAUSE_LINK_FLAPPING, [CHANGE_LINK_FLAP] = CAUSE_LINK_FLAPPING,
        [CHANGE_LINK_RATE] = CAUSE_LINK_DEGRADED,  [CHANGE_PORT_REMOVED] = CAUSE_NO_DEVICE,
        [CHANGE_COUNTER] = CAUSE_LINK_ERRORS,      [CHANGE_KERNEL_LINE] = CAUSE_KERNEL_FAULT};
    struct soaking *soaking = watcher->owner;
    const uint64_t now_ms = now_of(soaking);
    const bool counts = change->kind == CHANGE_COUNTER;
    struct arena scratch = {0};

    /* A lost host's probers tell of that, and know better since when. */
    if (change->kind == CHANGE_FIRST_SEEN || change->kind == CHANGE_HOST_LOST)
        return true;
    recorder_event(
        soaking->recorder,
        &(struct soak_event){
            MAX(now_ms - watcher->board.interval_ms, soaking->soak->started_ms), now_ms,
            change->host, change->subject, change_kind_names[change->kind], change->result,
            change->result == RESULT_FAIL ? causes[change->kind] ?: CAUSE_UNKNOWN : CAUSE_NONE,
            counts ? arena_printf(&scratch, "%s: %s", change->counter, change->meaning)
                   : change->summary,
            counts ? change->amount : 0});
    arena_free(&scratch);
    return true;
}

/* The watcher logs in to a lost host again. */
static void tend_probers(struct soaking *soaking)
{
    FOR_EACH (prober, &soaking->probers.all) {
        const size_t index = (size_t)(prober - soaking->probers.all.items);
        const struct probe_error *error = soaking->soak->members.items[index].error;

        note_absence(soaking, index);
        if (soaking->posts[index].off && !(error && error->unsupported) &&
            !*soaking->watcher->board.hosts.items[prober->host].problem)
            prober_revive(prober);
    }
}

static void announce_episodes(struct soaking *soaking)
{
    const uint64_t settled_ms =
        now_of(soaking) - soaking->probers.spec.timeout_ms - SETTLED_MS - soaking->probers.slice_ms;
    struct arena *arena = &soaking->conclusions;

    FOR_EACH (episode, &soaking->soak->episodes) {
        const uint64_t due_ms =
            episode->started_ms + MIN((uint64_t)(episode->seconds * 1e3), ANNOUNCED_BY_MS);

        if (due_ms > soaking->announced_ms && due_ms <= settled_ms)
            terminal_announce(
                soaking->run->terminal,
                arena_printf(arena, "%s %s, %s: %s",
                             soak_time_text(arena, soaking->soak, episode->started_ms),
                             episode_kind_names[episode->kind], episode->place,
                             episode_extent(arena, episode)));
    }
    soaking->announced_ms = settled_ms;
}

static void on_tick(void *owner, short events)
{
    struct soaking *soaking = owner;
    struct soak *soak = soaking->soak;
    struct run *run = soaking->run;
    const uint64_t now_ms = now_of(soaking);

    (void)events;
    soak->ended_ms = MIN(now_ms, soaking->end_ms);
    run->report->progress =
        (struct progress){"soaking (seconds)", (soak->ended_ms - soak->started_ms) / MS_PER_S,
                          soak->asked_ms / MS_PER_S, soaking->end_ms - soak->ended_ms};
    if (now_ms >= soaking->reading_due_ms) {
        soaking->reading_due_ms = now_ms + soaking->watcher->board.interval_ms - TICK_MS / 2;
        watcher_ask(run, soaking->watcher);
    }
    tend_probers(soaking);
    recorder_publish(soaking->recorder);
    if (now_ms >= soaking->concluding_due_ms) {
        arena_free(&soaking->conclusions);
        soak_conclude_so_far(&soaking->conclusions, run->report);
        if (!run->options->redact)
            announce_episodes(soaking);
        soaking->concluding_due_ms = now_ms + (now_of(soaking) - now_ms) * CONCLUDING_DIVISOR;
    }
    checkpoint_tend(&soaking->checkpoint, run);
    soaking->timer->due_ms = clock_now_ms() + TICK_MS;
}

/* The last probes get their time to be answered, like all others. */
static bool is_over(const struct soaking *soaking)
{
    const uint64_t now_ms = now_of(soaking);

    if (now_ms < soaking->end_ms)
        return false;
    return now_ms > soaking->end_ms + MIN(soaking->probers.spec.timeout_ms, SOAK_LONGEST_LIMIT_MS) +
                        SETTLED_MS + soaking->probers.slice_ms ||
           !ANY_OF(prober, &soaking->probers.all,
                   prober->state == PROBER_RUNNING &&
                       soaking->posts[prober - soaking->probers.all.items].settled_ms <
                           soaking->end_ms);
}

static bool has_pairs(const struct probers *probers)
{
    FOR_EACH (group, &probers->groups) {
        const struct mesh_peer *first = FIRST_OF(peer, &group->peers, peer->number);

        if (first && ANY_OF(peer, &group->peers, peer->number && peer->host != first->host))
            return true;
    }
    return false;
}

static struct soak *soak_of(struct report *report, const struct mesh_list *meshes,
                            const struct test_spec *spec, uint32_t asked_ms)
{
    struct soak *soak = ARENA_NEW(&report->arena, struct soak);

    *soak = (struct soak){spec->test, spec->size_bytes, asked_ms, .started_ms = clock_unix_ms()};
    soak->ended_ms = soak->started_ms;
    FOR_EACH (mesh, meshes) {
        FOR_EACH (member, &mesh->members)
            *LIST_ADD(&report->arena, &soak->members) = (struct soak_member){
                *member->endpoint, (uint32_t)(mesh - meshes->items), .error = member->error};
    }
    return soak;
}

static void note_rate(struct run *run, const struct test_spec *spec)
{
    const uint64_t bytes = MAX(spec->size_bytes, MESH_HEADER_BYTES);
    const char *note = arena_printf(
        &run->report->arena,
        "Each NIC sends %d probes of %s a second and answers as many, about %.0f kbit/s; up to %d "
        "more while some go unanswered or are slow. A probe is lost after %g s.",
        SOAK_PROBES_PER_S, units_size(&run->report->arena, bytes),
        (double)(bytes + HEADER_BYTES) * 2 * SOAK_PROBES_PER_S * 8 / 1e3,
        2 * SOAK_CHASES * SOAK_CHASES_PER_S, MIN(spec->timeout_ms, SOAK_LONGEST_LIMIT_MS) / 1e3);

    report_add_note(run->report, "%s", note);
    terminal_announce(run->terminal, note);
}

/* While the path is still bad. The probes go on meanwhile; but UDP's hold the ports to trace. */
static void look_for_bad_links(struct soaking *soaking)
{
    struct run *run = soaking->run;

    if (soaking->looked_at == soaking->soak->version)
        return;
    soaking->looked_at = soaking->soak->version;
    recorder_publish(soaking->recorder);

    struct path_trace *trace = bad_path_to_trace(run->report, &soaking->probers);
    if (trace && test_has(soaking->soak->test, TEST_NEEDS_DEVICE))
        trace_paths(run, &(struct path_trace_list){&trace, 1, 1});
}

static void soak_until_over(struct soaking *soaking)
{
    struct run *run = soaking->run;
    struct soak *soak = soaking->soak;

    soaking->watcher = watcher_new(&run->report->arena, run->options);
    soaking->watcher->owner = soaking;
    soaking->watcher->on_change = take_change;
    soaking->watcher->board.interval_ms = (uint32_t)MAX(
        soaking->watcher->board.interval_ms, run->report->hosts.count * READING_MS_A_HOST);
    soak->ended_ms = soak->started_ms = now_of(soaking);
    soaking->end_ms = soak->started_ms + soak->asked_ms;
    soak->most_peers = soaking->probers.table.most_peers;
    note_rate(run, &soaking->probers.spec);
    soaking->timer = loop_add(run->loop, (struct watch){-1, 0, clock_now_ms(), on_tick, soaking});
    while (!run->report->interrupted && !is_over(soaking)) {
        loop_turn(run->loop, 0);
        look_for_bad_links(soaking);
    }
    soaking->timer->due_ms = 0;
    soak->ended_ms = MIN(now_of(soaking), soaking->end_ms);
    watcher_leave(soaking->watcher);
    watcher_free(soaking->watcher);
    checkpoint_end(&soaking->checkpoint);
}

void mode_soak(struct run *run)
{
    struct report *report = run->report;
    const struct options *options = run->options;
    struct mesh_list meshes = {0};
    struct soaking soaking = {
        run,
        .probers = {run, .soak = true, .answered = answered, .failed = failed, .owner = &soaking},
        .clock_base_ms = clock_unix_ms() - clock_read_ns(CLOCK_BOOTTIME) / NS_PER_MS};
    struct test_spec *spec = &soaking.probers.spec;

    fleet_refresh_facts(run->fleet, (struct collect_request){.scope = COLLECT_PLAN});
    if (report->interrupted)
        return;
    measure_adopt_traffic_class(report);
    *spec = measure_spec(run, options->tests.items[0],
                         options->sizes.count ? options->sizes.items[0] : PROBE_BYTES);
    plan_meshes(report, &meshes, spec->test, spec->size_bytes);
    report->soak = soaking.soak = soak_of(report, &meshes, spec, options->soak_ms);
    soaking.posts = ARENA_ARRAY(&report->arena, struct post, soaking.soak->members.count);
    soaking.recorder = recorder_open(soaking.soak);
    probers_start(&soaking.probers, meshes.items, meshes.count);
    if (has_pairs(&soaking.probers) && !report->interrupted)
        soak_until_over(&soaking);
    probers_stop(&soaking.probers);
    recorder_publish(soaking.recorder);
    if (!test_has(spec->test, TEST_NEEDS_DEVICE) && soaking.soak->traces.count > 0)
        trace_paths(run, &(struct path_trace_list){soaking.soak->traces.items,
                                                   soaking.soak->traces.count, 0});
    recorder_close(soaking.recorder, &report->arena);
    arena_adopt(&report->arena, &soaking.conclusions);
    report->progress = (struct progress){0};
}
