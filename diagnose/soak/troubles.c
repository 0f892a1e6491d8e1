#include "diagnose/soak/troubles.h"

#include "diagnose/trace/trace.h"

#include "core/base/median.h"
#include "core/base/units.h"
#include "core/model/search.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#define MOST_TOLD 8
#define LABELS_TOLD 4
#define CUT_SHORT_MS 1000

struct telling {
    struct arena *arena;
    const struct soak_view *view;
    const struct trouble *trouble;
    const char *where; /* "on n3", "between n1 and n2" */
    struct account account;
};

static size_t worth_of(const struct soak *soak, const struct spell *spell)
{
    return spell->passing.count +
           (spell->passing.count && soak_trace_of(soak, spell) ? UINT16_MAX : 0);
}

const struct spell *trouble_example(const struct soak_view *view, const struct trouble *trouble)
{
    const struct spell *best = trouble->scattering ? trouble->scattering->spells.items[0] : NULL;

    FOR_EACH (index, &trouble->incidents) {
        FOR_EACH (spell, &view->incidents.items[*index].spells) {
            if (!best || worth_of(view->soak, *spell) > worth_of(view->soak, best))
                best = *spell;
        }
    }
    return best;
}

static bool is_routed(const struct report *report, const struct spell *spell)
{
    const struct soak_member *members = report->soak->members.items;

    return next_hop_between(report, &members[spell->from].endpoint, &members[spell->to].endpoint)
               .reach == REACH_ROUTED;
}

static bool points_at_host(const struct report *report, const struct incident *incident)
{
    return ANY_OF(spell, &incident->spells, spell_is_outage(*spell) || !is_routed(report, *spell));
}

void trouble_doubt_host(const struct report *report, const struct soak_view *view,
                        struct trouble *trouble)
{
    if ((trouble->cause != CAUSE_INTERMITTENT_LOSS && trouble->cause != CAUSE_PACKET_LOSS) ||
        trouble->place.kind != PLACE_HOST || trouble->place.nodes.count > 1 ||
        trouble->events.count > 0 ||
        (trouble->scattering && points_at_host(report, trouble->scattering)) ||
        ANY_OF(index, &trouble->incidents, points_at_host(report, &view->incidents.items[*index])))
        return;
    trouble->may_be_uplink = true;
    trouble->place.kind = PLACE_NOWHERE;
}

/* 0 unless nearly all of them start equally far apart. One under way at the start began earlier. */
static double period_seconds(struct arena *scratch, const struct soak *soak,
                             const struct index_list *indexes)
{
    struct sample_list gaps = {0};
    double sum = 0;
    size_t regular = 0;

    for (size_t i = 1; i < indexes->count; i++) {
        const uint64_t before_ms = soak->episodes.items[indexes->items[i - 1]].started_ms;

        if (before_ms > soak->started_ms + CUT_SHORT_MS)
            *LIST_ADD(scratch, &gaps) =
                (double)(soak->episodes.items[indexes->items[i]].started_ms - before_ms) / 1e3;
    }
    const double usual = median_of(&gaps);
    FOR_EACH (gap, &gaps) {
        if (fabs(*gap - usual) <= MIN(MAX(0.02 * usual, 1), 0.1 * usual)) {
            regular++;
            sum += *gap;
        }
    }
    return regular >= 2 && 4 * regular >= 3 * gaps.count ? sum / (double)regular : 0;
}

static const char *seconds_text(struct arena *arena, double seconds)
{
    return seconds < 120 ? arena_printf(arena, "%.1f s", seconds) : units_duration(arena, seconds);
}

static void tell_episode(struct telling *telling, const struct episode *episode)
{
    struct arena *arena = telling->arena;

    account_say(arena, &telling->account, "%s UTC: %s%s%s",
                soak_time_text(arena, telling->view->soak, episode->started_ms),
                episode_extent(arena, episode), episode->coincided.count ? "; meanwhile " : "",
                text_list_join(arena, &episode->coincided, "; "));
}

static void tell_episodes(struct telling *telling)
{
    static const char *const nouns[EPISODE_KIND_COUNT] = {[EPISODE_OUTAGE] = "outage",
                                                          [EPISODE_LOSS] = "lossy time",
                                                          [EPISODE_LATENCY] = "slow time"};
    struct arena *arena = telling->arena;
    const struct soak *soak = telling->view->soak;
    const struct index_list *indexes = &telling->trouble->incidents;
    const struct episode *longest = &soak->episodes.items[indexes->items[0]];
    const double period = telling->trouble->cause == CAUSE_BAD_PATH || telling->trouble->scattering
                              ? 0
                              : period_seconds(telling->view->arena, soak, indexes);

    for (size_t i = 0; i < indexes->count; i++) {
        const struct episode *episode = &soak->episodes.items[indexes->items[i]];

        longest = episode->seconds > longest->seconds ? episode : longest;
        if (i < MOST_TOLD - 1 || i == indexes->count - 1)
            tell_episode(telling, episode);
        else if (i == MOST_TOLD - 1)
            account_say(arena, &telling->account, "%zu more, which --json lists under \"soak\"",
                        indexes->count - MOST_TOLD);
    }
    telling->account.summary = arena_printf(
        arena, "%s %s, of %s%s%s", units_count(arena, indexes->count, nouns[longest->kind]),
        telling->where, indexes->count > 1 ? "up to " : "", seconds_text(arena, longest->seconds),
        period > 0 ? arena_printf(arena, ", one every %s", seconds_text(arena, period)) : "");
    if (telling->trouble->cause == CAUSE_PEER_SILENT)
        telling->account.summary =
            arena_printf(arena, "no probe got through %s, from start to end", telling->where);
    account_number(arena, &telling->account, "episodes", (double)indexes->count);
    account_number(arena, &telling->account, "longest_seconds", longest->seconds);
    if (period > 0)
        account_number(arena, &telling->account, "period_seconds", round(period * 10) / 10);
}

static void tell_events(struct telling *telling)
{
    struct arena *arena = telling->arena;
    const struct event_pointers *events = &telling->trouble->events;

    for (size_t i = 0; i < MIN(events->count, MOST_TOLD / 2); i++)
        account_say(arena, &telling->account, "by %s UTC: %s",
                    soak_time_text(arena, telling->view->soak, events->items[i]->last_ms),
                    soak_event_text(arena, events->items[i]));
    if (events->count > MOST_TOLD / 2)
        account_say(arena, &telling->account, "and %zu more like these",
                    events->count - MOST_TOLD / 2);
    if (!telling->account.summary && events->count > 0)
        telling->account.summary = soak_event_text(arena, events->items[0]);
}

static void tell_scattering(struct telling *telling)
{
    struct arena *arena = telling->arena;
    const struct soak *soak = telling->view->soak;
    const struct spell *whole = &telling->trouble->scattering->whole;

    telling->account.summary = arena_printf(arena, "%s lost %s, a few at a time, from %s to %s UTC",
                                            units_count(arena, whole->bad, "probe"), telling->where,
                                            soak_time_text(arena, soak, whole->first_ms),
                                            soak_time_text(arena, soak, whole->last_ms));
    account_say(arena, &telling->account, "%" PRIu64 " probes were sent from there in all",
                probes_sent_at(telling->view, &telling->trouble->place));
    account_number(arena, &telling->account, "lost_probes", whole->bad);
}

static const char *labels_text(struct arena *arena, const struct soak_label_list *labels)
{
    struct text_list texts = {0};

    for (size_t i = 0; i < MIN(labels->count, LABELS_TOLD); i++)
        text_list_add(arena, &texts, "%u", labels->items[i]);
    return text_list_join(arena, &texts, ", ");
}

static void tell_flows(struct telling *telling, const struct spell *spell)
{
    struct arena *arena = telling->arena;
    const struct soak_member *members = telling->view->soak->members.items;

    telling->account.summary =
        arena_printf(arena, "some flows are lost %s while others pass", telling->where);
    if (!spell->failing.count || !spell->passing.count)
        return;
    account_say(arena, &telling->account,
                "%s to %s: a flow that was lost was lost again in %u of %u tries, and new flows "
                "in %u of %u",
                endpoint_label(arena, &members[spell->from].endpoint),
                endpoint_label(arena, &members[spell->to].endpoint), spell->bad_repeats,
                spell->repeats, spell->bad - spell->bad_repeats, spell->sent - spell->repeats);
    account_text(arena, &telling->account, "failing_flow_labels",
                 labels_text(arena, &spell->failing));
    account_text(arena, &telling->account, "passing_flow_labels",
                 labels_text(arena, &spell->passing));
    account_say(arena, &telling->account, "flow labels that failed: %s; that passed: %s",
                labels_text(arena, &spell->failing), labels_text(arena, &spell->passing));
}

static const char *reasoning(const struct soak_view *view, const struct trouble *trouble)
{
    if (trouble->may_be_uplink)
        return "all the lost probes crossed routers, so an uplink of its switch may be at fault as "
               "well as its own cable";
    if (trouble->incidents.count &&
        view->incidents.items[trouble->incidents.items[0]].events.count &&
        trouble->place.kind == PLACE_HOST && trouble->cause != CAUSE_INTERMITTENT_LOSS)
        return NULL;
    if (trouble->place.kind == PLACE_HOST)
        return "its peers were fine with others meanwhile, which points at it, its cable or its "
               "switch port";
    if (trouble->place.kind == PLACE_GROUP)
        return "each group was fine within itself, which points at a switch or an uplink between";
    if (trouble->place.kind == PLACE_NOWHERE)
        return "these failed together, which points at what they share, such as a switch";
    return "nothing tells whether an end or the path between is at fault";
}

static void advise(struct telling *telling)
{
    struct arena *arena = telling->arena;
    struct account *account = &telling->account;

    if (telling->trouble->may_be_uplink) {
        ADVISE(arena, account, SAY("drain no host yet. While it lasts, this tells which it is:"),
               UETDIAG("-t"));
        return;
    }
    switch (telling->trouble->cause) {
    case CAUSE_LINK_FLAPPING:
    case CAUSE_LINK_ERRORS:
    case CAUSE_LINK_DEGRADED:
        ADVISE(
            arena, account,
            SAY("unless that was planned, clean or swap the cable of {host}, and read its switch "
                "port's log. Then:"),
            UETDIAG("-D port-active link-rate counters --interval 60"));
        break;
    case CAUSE_HOST_UNREACHABLE:
        ADVISE(arena, account,
               SAY("unless that was planned, check this machine's own network, and read the log of "
                   "{host} from that time (journalctl -b -1 after a reboot)"));
        break;
    case CAUSE_HOST_FAULT:
    case CAUSE_TAIL_LATENCY:
        ADVISE(
            arena, account,
            SAY("look for what ran at those times: a job's bursts and the pause frames that they "
                "cause, a CPU limit, or a virtual machine that was held up"));
        break;
    case CAUSE_BAD_PATH:
    case CAUSE_PEER_SILENT:
    case CAUSE_PACKET_LOSS:
        ADVISE(arena, account, SAY("while it lasts, this tells why:"), UETDIAG("-t"));
        break;
    default:
        ADVISE(
            arena, account,
            SAY("look for those times in the switches' logs, in what runs on a timer, and on the "
                "hosts:"),
            UETDIAG("-D dmesg counters"));
    }
}

struct account trouble_account(const struct diagnosis *diagnosis, const struct soak_view *view,
                               const struct trouble *trouble)
{
    struct arena *arena = diagnosis->arena;
    const enum place_kind kind = trouble->place.kind;
    const char *place = soak_place_text(arena, view->nodes, &trouble->place);
    const struct spell *example = trouble_example(view, trouble);
    struct telling telling = {arena, view, trouble,
                              .where = kind == PLACE_HOST || kind == PLACE_NOWHERE
                                           ? arena_printf(arena, "on %s", place)
                                           : place};

    if (trouble->incidents.count > 0)
        tell_episodes(&telling);
    if (trouble->scattering)
        tell_scattering(&telling);
    tell_events(&telling);
    if (example && trouble->cause == CAUSE_BAD_PATH)
        tell_flows(&telling, example);
    /* Among routers, the trace has the word on where a bad path is. */
    if (example && reasoning(view, trouble) &&
        !(trouble->cause == CAUSE_BAD_PATH && is_routed(diagnosis->report, example)))
        account_say(arena, &telling.account, "%s", reasoning(view, trouble));
    advise(&telling);
    return telling.account;
}
