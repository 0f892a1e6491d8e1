#include "runner/modes/soak/recorder.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define QUIET_MS 1500 /* ends a spell; a chase sends several probes in that time */
#define SAME_EVENT_MS 1000
#define SPELLS 10000
#define EVENTS 4000
#define MORE_A_MEMBER 4
#define ENOUGH_SPELLS_AT_ONCE 4 /* to tell of one member's outage */
#define MOST_OPEN_SPELLS 200000
#define MOST_LABELLED_SPELLS 256
#define FAILING_LABELS 12
#define PASSING_LABELS 36

/* A spell under way. Good probes count only once another bad one has followed them. */
struct open_spell {
    struct spell spell;
    uint32_t good_since;
    uint32_t good_repeats_since;
    uint32_t witnesses_since[SPELL_WITNESSES];
    size_t passing_so_far;
    uint16_t failing[FAILING_LABELS];
    uint16_t passing[PASSING_LABELS];
};

struct recorder {
    struct arena arena;
    struct soak *soak;
    struct open_spells LIST_OF(struct open_spell) * open; /* by member */
    size_t open_count;
    size_t closed_count; /* at the start of soak->spells */
    size_t labelled_count;
    uint64_t stray_count;
    struct arena event_arena; /* begun afresh whenever events are forgotten */
    struct map latest_events; /* by what makes two alike: into `latest` */
    struct LIST_OF(size_t) latest;
};

struct recorder *recorder_open(struct soak *soak)
{
    struct arena arena = {0};
    struct recorder *recorder = ARENA_NEW(&arena, struct recorder);

    recorder->open = ARENA_ARRAY(&arena, struct open_spells, soak->members.count);
    recorder->soak = soak;
    recorder->arena = arena;
    return recorder;
}

/* Keeps a fair sample of the stray losses, and only a few of the solid spells at one member. */
static void thin_spells(struct recorder *recorder, size_t most)
{
    struct soak *soak = recorder->soak;
    struct arena scratch = {0};
    struct {
        uint64_t until_ms;
        size_t count;
    } *told = arena_array(&scratch, soak->members.count, sizeof(*told));
    size_t kept = 0;
    size_t strays = 0;

    FOR_EACH (spell, &soak->spells)
        strays += !spell_is_solid(spell);
    const bool halves = strays > most / 4 && soak->halvings < MOST_HALVINGS;

    soak->halvings += halves;
    FOR_EACH (spell, &soak->spells) {
        __typeof__(told) at = &told[spell->to];

        if (!spell_is_solid(spell)) {
            if (!halves || strays-- % 2)
                soak->spells.items[kept++] = *spell;
            continue;
        }
        if (spell->last_ms > at->until_ms + QUIET_MS)
            *at = (__typeof__(*at)){spell->last_ms, 0};
        if (at->count++ < ENOUGH_SPELLS_AT_ONCE)
            soak->spells.items[kept++] = *spell;
    }
    /* The start of a night says when a fault began, and its end whether it is still there. */
    if (kept > most / 4 * 3) {
        memmove(soak->spells.items + most / 4, soak->spells.items + kept - most / 4,
                most / 4 * sizeof(struct spell));
        kept = most / 4 * 2;
    }
    soak->forgotten += soak->spells.count - kept;
    soak->spells.count = kept;
    arena_free(&scratch);
}

/* Its labels are still those of the open one. */
static struct spell spell_so_far(struct open_spell *open)
{
    struct spell spell = open->spell;

    spell.unfinished = open->good_since == 0;
    spell.failing.items = open->failing;
    spell.passing.items = open->passing;
    if (!spell_shows_bad_path(&spell))
        spell.failing = spell.passing = (struct soak_label_list){0};
    return spell;
}

static void keep(struct recorder *recorder, struct spell spell)
{
    struct spell_list *spells = &recorder->soak->spells;
    const size_t most = SPELLS + MORE_A_MEMBER * recorder->soak->members.count;

    if (spell.slow && !spell_is_solid(&spell))
        return;
    if (!spell_is_solid(&spell) && recorder->stray_count++ % (1U << recorder->soak->halvings)) {
        recorder->soak->forgotten++;
        return;
    }
    if (spell.failing.count && recorder->labelled_count++ < MOST_LABELLED_SPELLS) {
        spell.failing.items =
            arena_copy(&recorder->arena, spell.failing.items, FAILING_LABELS * sizeof(uint16_t));
        spell.passing.items =
            arena_copy(&recorder->arena, spell.passing.items, PASSING_LABELS * sizeof(uint16_t));
    } else {
        spell.failing = spell.passing = (struct soak_label_list){0};
    }
    spells->count = recorder->closed_count;
    if (spells->count >= most)
        thin_spells(recorder, most);
    *LIST_ADD(&recorder->arena, spells) = spell;
    recorder->closed_count = spells->count;
}

static void add_bad(struct open_spell *open, const struct soak_probe *probe)
{
    struct spell *spell = &open->spell;

    spell->last_ms = MAX(spell->last_ms, probe->at_ms);
    spell->sent += open->good_since + 1;
    spell->bad++;
    spell->repeats += open->good_repeats_since + probe->repeated;
    spell->bad_repeats += probe->repeated;
    spell->worst_ns = MAX(spell->worst_ns, probe->latency_ns);
    memcpy(spell->witnesses, open->witnesses_since, sizeof(spell->witnesses));
    spell->passing.count = open->passing_so_far;
    if (!probe->repeated && spell->failing.count < FAILING_LABELS)
        open->failing[spell->failing.count++] = probe->label;
    open->good_since = open->good_repeats_since = 0;
}

static void add_good(struct open_spell *open, const struct soak_probe *probe)
{
    uint32_t *witnesses = open->witnesses_since;

    if (probe->peer != open->spell.to) {
        if (witnesses[0] != probe->peer + 1 && !witnesses[1])
            witnesses[witnesses[0] != 0] = probe->peer + 1;
        return;
    }
    open->good_since++;
    open->good_repeats_since += probe->repeated;
    if (!probe->repeated && open->passing_so_far < PASSING_LABELS)
        open->passing[open->passing_so_far++] = probe->label;
}

/* A solid one lasts until a probe gets through, which among many peers may take minutes to try. */
static bool is_over(const struct open_spell *open, uint64_t now_ms)
{
    return now_ms > open->spell.last_ms + QUIET_MS &&
           (open->good_since > 0 || open->spell.slow || !spell_is_solid(&open->spell));
}

void recorder_probe(struct recorder *recorder, uint32_t from, const struct soak_probe *probe)
{
    struct open_spells *spells = &recorder->open[from];
    struct soak_member *member = &recorder->soak->members.items[from];
    bool begins = probe->lost || probe->slow;

    member->sent++;
    member->lost += probe->lost;
    for (size_t i = spells->count; i-- > 0;) {
        struct open_spell *open = &spells->items[i];
        const bool bad = open->spell.slow ? probe->slow : probe->lost;

        if (is_over(open, probe->at_ms)) {
            struct spell spell = spell_so_far(open);

            spell.unfinished = false;
            keep(recorder, spell);
            *open = spells->items[--spells->count];
            recorder->open_count--;
        } else if (bad && probe->peer == open->spell.to) {
            add_bad(open, probe);
            begins = false;
        } else if (!bad && !probe->lost && (!open->spell.slow || probe->latency_ns)) {
            add_good(open, probe);
        }
    }
    if (begins && recorder->open_count == MOST_OPEN_SPELLS) {
        recorder->soak->forgotten++;
    } else if (begins) {
        struct open_spell *open = LIST_ADD(&recorder->arena, spells);

        *open = (struct open_spell){
            .spell = {from, probe->peer, probe->slow, .first_ms = probe->at_ms}};
        add_bad(open, probe);
        recorder->open_count++;
    }
}

static size_t *latest_like(struct recorder *recorder, const struct soak_event *event)
{
    struct arena scratch = {0};
    const char *key = arena_printf(&scratch, "%s\n%s\n%d\n%s", event->host, event->subject ?: "",
                                   event->result, event->summary);
    size_t index = recorder->latest.count;

    if (!map_find(&recorder->latest_events, key, &index)) {
        map_add(&recorder->event_arena, &recorder->latest_events,
                arena_strdup(&recorder->event_arena, key), index);
        *LIST_ADD(&recorder->event_arena, &recorder->latest) = SIZE_MAX;
    }
    arena_free(&scratch);
    return &recorder->latest.items[index];
}

static void add_event(struct recorder *recorder, const struct soak_event *event)
{
    struct arena *arena = &recorder->event_arena;
    struct soak_event *kept = LIST_ADD(arena, &recorder->soak->events);

    *kept = *event;
    kept->subject = arena_strdup(arena, event->subject);
    kept->summary = arena_strdup(arena, event->summary);
    *latest_like(recorder, event) = recorder->soak->events.count - 1;
}

/* Keeps the latest quarter, and of the others the first that have a cause. */
static void thin_events(struct recorder *recorder)
{
    struct soak *soak = recorder->soak;
    const struct soak_event_list events = soak->events;
    struct arena old = recorder->event_arena;

    recorder->event_arena = (struct arena){0};
    recorder->latest_events = (struct map){0};
    memset(&recorder->latest, 0, sizeof(recorder->latest));
    soak->events = (struct soak_event_list){0};
    for (size_t i = 0; i < events.count; i++) {
        if (i >= events.count / 4 * 3 ||
            (events.items[i].cause && soak->events.count < events.count / 2))
            add_event(recorder, &events.items[i]);
    }
    soak->forgotten += events.count - soak->events.count;
    arena_free(&old);
}

void recorder_event(struct recorder *recorder, const struct soak_event *event)
{
    struct soak *soak = recorder->soak;
    const size_t latest = *latest_like(recorder, event);

    if (latest < soak->events.count &&
        soak->events.items[latest].last_ms + SAME_EVENT_MS >= event->first_ms) {
        struct soak_event *like = &soak->events.items[latest];

        like->last_ms = MAX(like->last_ms, event->last_ms);
        like->amount += event->amount;
        return;
    }
    if (soak->events.count >= EVENTS + MORE_A_MEMBER * soak->members.count)
        thin_events(recorder);
    add_event(recorder, event);
}

void recorder_publish(struct recorder *recorder)
{
    struct soak *soak = recorder->soak;

    soak->spells.count = recorder->closed_count;
    for (size_t i = 0; i < soak->members.count; i++) {
        FOR_EACH (open, &recorder->open[i]) {
            if (!open->spell.slow || spell_is_solid(&open->spell))
                *LIST_ADD(&recorder->arena, &soak->spells) = spell_so_far(open);
        }
    }
}

static int compare_events(const void *left, const void *right)
{
    const struct soak_event *a = left;
    const struct soak_event *b = right;

    return (a->first_ms > b->first_ms) - (a->first_ms < b->first_ms)
               ?: (a->last_ms > b->last_ms) - (a->last_ms < b->last_ms);
}

void recorder_close(struct recorder *recorder, struct arena *arena)
{
    struct soak_event_list *events = &recorder->soak->events;

    if (events->count > 1)
        qsort(events->items, events->count, sizeof(*events->items), compare_events);
    recorder_publish(recorder);
    arena_adopt(arena, &recorder->event_arena);
    arena_adopt(arena, &recorder->arena);
}
