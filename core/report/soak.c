#include "core/report/soak.h"

#include "core/base/clock.h"
#include "core/base/units.h"
#include "core/report/path_trace.h"

#include <inttypes.h>
#include <math.h>

#define SOLID_LOSSES 3
#define SOLID_SLOW_PROBES 5
#define LEAST_REPEATS 8
#define LEAST_PASSES 4
#define BY_CHANCE 1e-5
#define MS_PER_DAY (MS_PER_S * 24 * 3600)

const char *const episode_kind_names[EPISODE_KIND_COUNT] = {
    [EPISODE_OUTAGE] = "outage", [EPISODE_LOSS] = "loss", [EPISODE_LATENCY] = "latency"};

#define TIME(key, member) CODEC_ENTRY(key, member, &codec_unix_ms, false)

/* Not the report's own, since that file writes this one's. */
static CODEC_ENUM(judgement_codec, enum result, result_names);

#define OWNER struct soak_member
static CODEC_STRUCT(member_codec, CODEC_FIELD_AS(endpoint, endpoint_codec), CODEC_OPTIONAL(mesh),
                    CODEC_OPTIONAL_AS(error, probe_error_pointer_codec), CODEC_OPTIONAL(sent),
                    CODEC_OPTIONAL(lost));
#undef OWNER

static CODEC_LIST(label_list_codec, struct soak_label_list, codec_u16);

#define OWNER struct spell
static CODEC_STRUCT(spell_codec, CODEC_FIELD(from), CODEC_FIELD(to), CODEC_OPTIONAL(slow),
                    CODEC_OPTIONAL(unfinished), TIME("first", first_ms), TIME("last", last_ms),
                    CODEC_FIELD(sent), CODEC_FIELD(bad), CODEC_OPTIONAL(repeats),
                    CODEC_OPTIONAL(bad_repeats), CODEC_OPTIONAL(worst_ns),
                    CODEC_ENTRY("witness", witnesses[0], &codec_u32, true),
                    CODEC_ENTRY("second_witness", witnesses[1], &codec_u32, true),
                    CODEC_OPTIONAL_AS(failing, label_list_codec),
                    CODEC_OPTIONAL_AS(passing, label_list_codec));
#undef OWNER

#define OWNER struct soak_event
static CODEC_STRUCT(event_codec, TIME("first", first_ms), TIME("last", last_ms), CODEC_FIELD(host),
                    CODEC_OPTIONAL(subject), CODEC_FIELD(kind),
                    CODEC_FIELD_AS(result, judgement_codec), CODEC_OPTIONAL_AS(cause, cause_codec),
                    CODEC_FIELD(summary), CODEC_OPTIONAL(amount));
#undef OWNER

static CODEC_ENUM(episode_kind_codec, enum episode_kind, episode_kind_names);

#define OWNER struct episode
static CODEC_STRUCT(episode_codec, CODEC_FIELD_AS(kind, episode_kind_codec),
                    CODEC_FIELD_AS(result, judgement_codec), CODEC_FIELD_AS(cause, cause_codec),
                    TIME("started", started_ms), CODEC_FIELD(seconds), CODEC_OPTIONAL(unfinished),
                    CODEC_FIELD(place), CODEC_FIELD(hosts), CODEC_FIELD(placed),
                    CODEC_FIELD(probes), CODEC_FIELD(bad_probes), CODEC_OPTIONAL(worst_us),
                    CODEC_FIELD(coincided));
#undef OWNER

static CODEC_LIST(member_list_codec, struct soak_member_list, member_codec);
static CODEC_LIST(spell_list_codec, struct spell_list, spell_codec);
static CODEC_LIST(event_list_codec, struct soak_event_list, event_codec);
static CODEC_LIST(trace_list_codec, struct soak_trace_list, path_trace_pointer_codec);
static CODEC_LIST(episode_list_codec, struct episode_list, episode_codec);

#define OWNER struct soak
static CODEC_STRUCT(evidence_codec, CODEC_FIELD_AS(test, test_codec), CODEC_FIELD(size_bytes),
                    CODEC_FIELD(asked_ms), TIME("started", started_ms), TIME("ended", ended_ms),
                    CODEC_OPTIONAL(most_peers), CODEC_FIELD_AS(members, member_list_codec),
                    CODEC_FIELD_AS(spells, spell_list_codec),
                    CODEC_FIELD_AS(events, event_list_codec),
                    CODEC_OPTIONAL_AS(traces, trace_list_codec), CODEC_OPTIONAL(forgotten),
                    CODEC_OPTIONAL(halvings));
static CODEC_STRUCT(outcome_codec, CODEC_FIELD_AS(test, test_codec), TIME("started", started_ms),
                    CODEC_FIELD(seconds), CODEC_FIELD(probes), CODEC_FIELD(lost_probes),
                    CODEC_FIELD_AS(episodes, episode_list_codec),
                    CODEC_FIELD_AS(events, event_list_codec));
#undef OWNER

CODEC_POINTER(soak_evidence_codec, evidence_codec);
CODEC_POINTER(soak_outcome_codec, outcome_codec);

static bool spell_makes_sense(const struct soak *soak, const struct spell *spell)
{
    const size_t count = soak->members.count;

    return spell->from < count && spell->to < count && spell->witnesses[0] <= count &&
           spell->witnesses[1] <= count && spell->first_ms <= spell->last_ms && spell->bad > 0 &&
           spell->bad <= spell->sent && spell->repeats <= spell->sent &&
           spell->bad_repeats <= spell->repeats && spell->bad_repeats <= spell->bad &&
           !text_equal(soak->members.items[spell->from].endpoint.host,
                       soak->members.items[spell->to].endpoint.host);
}

int soak_check(const struct report *report, struct error *error)
{
    const struct soak *soak = report->soak;

    if (!soak)
        return 0;
    if (soak->ended_ms < soak->started_ms || !soak->asked_ms || soak->asked_ms > MAX_SOAK_MS ||
        !test_has(soak->test, TEST_IS_MESH))
        return FAIL_WITH(error, EINVAL, "soak: its times or its test make no sense");
    if (soak->halvings > MOST_HALVINGS)
        return FAIL_WITH(error, EINVAL, "soak: halvings is more than %d", MOST_HALVINGS);
    FOR_EACH (member, &soak->members) {
        if (!report_host(report, member->endpoint.host))
            return FAIL_WITH(error, EINVAL, "soak: a member names a host that the run lacks");
    }
    FOR_EACH (event, &soak->events) {
        if (!report_host(report, event->host) || event->last_ms < event->first_ms ||
            event->result == RESULT_PENDING || (event->result == RESULT_FAIL && !event->cause))
            return FAIL_WITH(error, EINVAL, "soak: event %zu makes no sense",
                             (size_t)(event - soak->events.items) + 1);
    }
    FOR_EACH (trace, &soak->traces) {
        if (!*trace || !report_host(report, (*trace)->from.host) ||
            !report_host(report, (*trace)->to.host))
            return FAIL_WITH(error, EINVAL, "soak: a trace names a host that the run lacks");
    }
    FOR_EACH (spell, &soak->spells) {
        if (!spell_makes_sense(soak, spell))
            return FAIL_WITH(error, EINVAL, "soak: spell %zu makes no sense",
                             (size_t)(spell - soak->spells.items) + 1);
    }
    return 0;
}

bool spell_is_solid(const struct spell *spell)
{
    return spell->slow ? spell->bad >= SOLID_SLOW_PROBES && spell->bad >= spell->sent / 2
                       : spell->bad >= SOLID_LOSSES;
}

/* Were the loss random, a repeat would be lost no more often than a probe with a new label. */
bool spell_shows_bad_path(const struct spell *spell)
{
    const double fresh = (double)spell->sent - spell->repeats;
    const double fresh_lost = (double)spell->bad - spell->bad_repeats;

    return !spell->slow && spell->bad_repeats >= LEAST_REPEATS &&
           spell->bad_repeats >= 0.9 * spell->repeats && fresh - fresh_lost >= LEAST_PASSES &&
           pow((fresh_lost + 1) / (fresh + 1), spell->bad_repeats) <= BY_CHANCE;
}

const struct path_trace *soak_trace_of(const struct soak *soak, const struct spell *spell)
{
    const struct endpoint *from = &soak->members.items[spell->from].endpoint;
    const struct endpoint *to = &soak->members.items[spell->to].endpoint;

    FOR_EACH (trace, &soak->traces) {
        if ((endpoint_same(&(*trace)->from, from) && endpoint_same(&(*trace)->to, to)) ||
            (endpoint_same(&(*trace)->from, to) && endpoint_same(&(*trace)->to, from)))
            return *trace;
    }
    return NULL;
}

const char *soak_time_text(struct arena *arena, const struct soak *soak, uint64_t unix_ms)
{
    const time_t seconds = (time_t)(unix_ms / MS_PER_S);
    struct tm utc = {0};
    char text[32] = "";

    gmtime_r(&seconds, &utc);
    (void)strftime(text, sizeof(text), soak->asked_ms >= MS_PER_DAY ? "%m-%d %H:%M:%S" : "%H:%M:%S",
                   &utc);
    return arena_printf(arena, "%s.%" PRIu64, text, unix_ms % MS_PER_S / 100);
}

const char *soak_event_text(struct arena *arena, const struct soak_event *event)
{
    return arena_printf(arena, "%s%s%s: %s%s", event->host, event->subject ? " " : "",
                        event->subject ?: "", event->summary,
                        event->amount ? arena_printf(arena, " (+%" PRIu64 ")", event->amount) : "");
}

const char *episode_extent(struct arena *arena, const struct episode *episode)
{
    const char *length = episode->seconds < 120 ? arena_printf(arena, "%.1f s", episode->seconds)
                                                : units_duration(arena, episode->seconds);

    return arena_printf(
        arena, "%s%s, %" PRIu64 " of %" PRIu64 " probes %s", length,
        episode->unfinished ? " and not over" : "", episode->bad_probes, episode->probes,
        episode->kind == EPISODE_LATENCY
            ? arena_printf(arena, "slow, up to %s", units_quantity(arena, episode->worst_us, "us"))
            : "lost");
}

const char *soak_counts(struct arena *arena, const struct soak *soak)
{
    return arena_printf(arena, "%s, %s, %" PRIu64 " lost, %s", units_duration(arena, soak->seconds),
                        units_count(arena, soak->probes, "probe"), soak->lost_probes,
                        units_count(arena, soak->episodes.count, "episode"));
}
