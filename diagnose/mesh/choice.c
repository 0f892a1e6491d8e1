#include "diagnose/mesh/choice.h"

#include "core/report/retest.h"
#include "diagnose/wording.h"

#include <sys/param.h>

#define MOST_BAD_PAIRS_A_MEMBER 16
#define FEWEST_PEERS 2 /* by which blame settles on a member */
#define PEERS_ACROSS 4 /* from each group */
#define MOST_GROUPS 64

/* A pair that is probed again runs by itself, so those have to be few. */
static const struct budget {
    size_t peers; /* of a member: so many slow ones tell it from a busy CPU */
    size_t members;
    size_t pairs;
} budgets[SIGN_NONE] = {
    [SIGN_NO_ROW] = {2, SIZE_MAX, 0},  [SIGN_SILENT] = {4, SIZE_MAX, 64},
    [SIGN_SLOW] = {8, SIZE_MAX, 8},    [SIGN_LOSSY] = {4, SIZE_MAX, 16},
    [SIGN_MISSED] = {4, SIZE_MAX, 16}, [SIGN_SLOWER] = {3, 8, 4},
};

struct chooser {
    struct arena *arena;
    struct arena scratch;
    enum mesh_purpose purpose;
    struct mesh_screen screen;
    uint32_t count; /* of members */
    struct member_pair_list pairs;
    bool *taken; /* from * count + to */

    /* By member. */
    bool *suspected;
    bool *involved; /* it needs a healthy pair too */
    size_t *loads;  /* the bad pairs that it is in */

    uint32_t next_peer;
    const struct mesh_suspect *last_member;
    size_t members[SIGN_NONE]; /* how much of each budget is spent */
    size_t lone_pairs[SIGN_NONE];
};

static void add_pair(struct chooser *chooser, uint32_t from, uint32_t to)
{
    const struct member_pair ways[] = {{from, to}, {to, from}};

    for (size_t i = 0; i < (chooser->purpose == TO_CONFIRM ? 1 : ARRAY_SIZE(ways)); i++) {
        bool *taken = &chooser->taken[(size_t)ways[i].from * chooser->count + ways[i].to];

        if (!*taken)
            *LIST_ADD(chooser->arena, &chooser->pairs) = ways[i];
        *taken = true;
    }
}

static void add_bad_pair(struct chooser *chooser, uint32_t from, uint32_t to)
{
    add_pair(chooser, from, to);
    chooser->loads[from]++;
    chooser->loads[to]++;
    chooser->involved[from] |= !chooser->suspected[from];
    chooser->involved[to] |= !chooser->suspected[to];
}

/* One that is slower than it was, or than --expect, still shows that its ends work. */
static bool is_good(const struct chooser *chooser, size_t a, size_t b)
{
    const enum mesh_sign sign = chooser->screen.signs[mesh_place(chooser->screen.mesh, a, b)];

    return a != b && (sign == SIGN_NONE || (sign == SIGN_SLOWER && chooser->purpose == TO_CONFIRM));
}

static bool has_room(const struct chooser *chooser, size_t member)
{
    return chooser->loads[member] < MOST_BAD_PAIRS_A_MEMBER;
}

/* The members take turns, so that the cells of many suspects run at once. */
static struct index_list peers_for(struct chooser *chooser, const struct mesh_suspect *suspect,
                                   uint32_t member, size_t wanted, bool *crowded)
{
    struct index_list peers = {0};

    for (uint32_t step = 0; step < chooser->count && peers.count < wanted; step++) {
        const uint32_t peer = chooser->next_peer++ % chooser->count;

        if (peer == member || chooser->suspected[peer] ||
            mesh_suspect_of(&chooser->screen, member, peer) != suspect)
            continue;
        if (has_room(chooser, peer))
            *LIST_ADD(&chooser->scratch, &peers) = peer;
        else
            *crowded = true;
    }
    return peers;
}

/* Members that share a switch are fine with each other, or no slower than with the rest. */
static void join_like_members(struct chooser *chooser, const struct mesh_suspect *suspect)
{
    const struct mesh_suspect *last = chooser->last_member;
    const uint32_t member = suspect->ends.from;
    const enum mesh_sign between =
        last && last->sign == suspect->sign && chooser->purpose == TO_CONFIRM
            ? chooser->screen.signs[mesh_place(chooser->screen.mesh, last->ends.from, member)]
            : SIGN_UNPROBED;

    chooser->last_member = suspect;
    chooser->involved[member] = between != SIGN_NONE;
    if (between == SIGN_NONE)
        chooser->involved[last->ends.from] = false;
    if (between == SIGN_NONE || (between == SIGN_SLOW && suspect->sign == SIGN_SLOW))
        add_pair(chooser, last->ends.from, member);
}

static void choose_for_member(struct chooser *chooser, const struct mesh_suspect *suspect)
{
    const struct budget *budget = &budgets[suspect->sign];
    const uint32_t member = suspect->ends.from;
    const bool fails_outright =
        suspect->sign == SIGN_SILENT && suspect->pair_count + 1 == chooser->count;
    const size_t wanted =
        fails_outright || chooser->purpose == TO_CLIMB ? FEWEST_PEERS : budget->peers;
    bool crowded = false;

    if (chooser->members[suspect->sign]++ >= budget->members)
        return;
    const struct index_list peers = peers_for(chooser, suspect, member, wanted, &crowded);

    /* With one peer, that peer would share the blame. */
    if (peers.count == 0 || (peers.count < FEWEST_PEERS && crowded)) {
        if (mesh_suspect_of(&chooser->screen, member, member) == suspect &&
            chooser->purpose != TO_CLIMB)
            add_pair(chooser, member, member);
        return;
    }
    for (size_t i = 0; i < peers.count; i++) {
        const uint32_t peer = (uint32_t)peers.items[i];

        add_bad_pair(chooser, i % 2 ? peer : member, i % 2 ? member : peer);
    }
    join_like_members(chooser, suspect);
}

/* Every member gets a healthy pair, so that the finding can name the whole of each group. */
static void choose_for_groups(struct chooser *chooser, const struct mesh_suspect *suspect)
{
    const bool whole = chooser->purpose == TO_CONFIRM;
    const size_t most = whole ? MOST_GROUPS : FEWEST_PEERS;

    for (size_t i = 0; i < MIN(suspect->groups.count, most); i++) {
        const struct index_list *group = &suspect->groups.items[i];
        const size_t across = MIN(group->count, whole ? PEERS_ACROSS : FEWEST_PEERS);
        bool crowded = false;

        for (size_t j = 0; j < across; j++) {
            const uint32_t member = (uint32_t)group->items[j * group->count / across];
            const struct index_list peers = peers_for(chooser, suspect, member, 1, &crowded);

            FOR_EACH (peer, &peers)
                add_bad_pair(chooser, member, (uint32_t)*peer);
        }
        FOR_EACH (member, group)
            chooser->involved[*member] |= whole && !chooser->suspected[*member];
    }
}

/* Each with the next, as far as a ring goes. -t has such a ring of its own. */
static void choose_for_everyone(struct chooser *chooser, const struct mesh_suspect *suspect)
{
    size_t left = chooser->purpose == TO_CLIMB ? 0 : budgets[suspect->sign].members;

    for (uint32_t member = 0; member < chooser->count && left > 0; member++) {
        for (uint32_t step = 1; step < chooser->count; step++) {
            const uint32_t peer = (member + step) % chooser->count;

            if (mesh_suspect_of(&chooser->screen, member, peer) != suspect)
                continue;
            if (has_room(chooser, peer)) {
                add_bad_pair(chooser, member, peer);
                left--;
                break;
            }
        }
    }
}

static void choose_for_pair(struct chooser *chooser, const struct mesh_suspect *suspect)
{
    const struct member_pair ends = suspect->ends;

    if (chooser->lone_pairs[suspect->sign] >= budgets[suspect->sign].pairs ||
        !has_room(chooser, ends.from) || !has_room(chooser, ends.to))
        return;
    chooser->lone_pairs[suspect->sign]++;
    add_bad_pair(chooser, ends.from, ends.to);
    add_bad_pair(chooser, ends.to, ends.from);
}

static bool is_at(const struct tested_end *end, const struct endpoint *port, struct arena *arena)
{
    return text_equal(end->host, port->host) &&
           (!end->subject || text_equal(end->subject, endpoint_port_label(arena, port)));
}

/* The member at that end of a test; where any peer would do, one that is not `other`. */
static uint32_t member_at(struct chooser *chooser, const struct tested_end *end, uint32_t other)
{
    const struct mesh *mesh = chooser->screen.mesh;

    for (uint32_t i = 0; i < chooser->count; i++) {
        const uint32_t member = chooser->next_peer++ % chooser->count;

        if (end->host ? is_at(end, mesh->members.items[member].endpoint, &chooser->scratch)
                      : other < chooser->count && is_good(chooser, member, other))
            return member;
    }
    return UINT32_MAX;
}

/* What failed before is shown to be fixed only by the same cells. */
static void choose_retested(struct chooser *chooser, const struct report *report)
{
    const struct mesh *mesh = chooser->screen.mesh;
    const char *name = chooser->purpose == TO_CONFIRM
                           ? words_table(&chooser->scratch, mesh_confirming_test(mesh),
                                         mesh_confirming_bytes(mesh))
                           : words_table(&chooser->scratch, mesh->test, mesh->size_bytes);

    FOR_EACH (earlier, &report->retest) {
        FOR_EACH (test, &earlier->tests) {
            if (!text_equal(test->name, name))
                continue;
            const uint32_t to =
                member_at(chooser, &test->to, member_at(chooser, &test->from, UINT32_MAX));
            const uint32_t from = member_at(chooser, &test->from, to);

            if (from < chooser->count && to < chooser->count)
                add_bad_pair(chooser, from, to);
        }
    }
}

/* A chain, since blame takes members that no healthy pairs join for separate groups. */
static void join_involved(struct chooser *chooser)
{
    struct index_list chain = {0};

    for (uint32_t member = 0; member < chooser->count; member++) {
        size_t peer = SIZE_MAX;

        if (!chooser->involved[member])
            continue;
        for (size_t i = chain.count; i-- > 0 && peer == SIZE_MAX;)
            peer = is_good(chooser, member, chain.items[i]) ? chain.items[i] : peer;
        for (uint32_t step = 1; step < chooser->count && peer == SIZE_MAX; step++) {
            const uint32_t other = (member + step) % chooser->count;

            if (!chooser->suspected[other] && is_good(chooser, member, other))
                peer = *LIST_ADD(&chooser->scratch, &chain) = other;
        }
        if (peer != SIZE_MAX)
            add_pair(chooser, member, (uint32_t)peer);
        if (!chooser->suspected[member])
            *LIST_ADD(&chooser->scratch, &chain) = member;
    }
}

static bool serves(enum mesh_purpose purpose, const struct mesh_suspect *suspect)
{
    if (purpose == TO_CLIMB)
        return suspect->sign != SIGN_SLOWER && suspect->sign != SIGN_NO_ROW;
    return (suspect->sign == SIGN_SLOWER) == (purpose == TO_PROBE_AGAIN);
}

struct member_pair_list mesh_choose(struct arena *arena, const struct report *report,
                                    const struct mesh *mesh, enum mesh_purpose purpose)
{
    static void (*const by_shape[])(struct chooser *, const struct mesh_suspect *) = {
        [PLACE_HOST] = choose_for_member,
        [PLACE_GROUP] = choose_for_groups,
        [PLACE_PAIRS] = choose_for_pair,
        [PLACE_EVERYONE] = choose_for_everyone};
    const size_t count = mesh->members.count;
    struct chooser chooser = {.arena = arena, .purpose = purpose, .count = (uint32_t)count};

    chooser.screen = mesh_screen(&chooser.scratch, report, mesh);
    chooser.taken = ARENA_ARRAY(&chooser.scratch, bool, count *count);
    chooser.suspected = ARENA_ARRAY(&chooser.scratch, bool, count);
    chooser.involved = ARENA_ARRAY(&chooser.scratch, bool, count);
    chooser.loads = ARENA_ARRAY(&chooser.scratch, size_t, count);
    FOR_EACH (suspect, &chooser.screen.suspects)
        chooser.suspected[suspect->ends.from] |= suspect->shape == PLACE_HOST;
    FOR_EACH (suspect, &chooser.screen.suspects) {
        if (serves(purpose, suspect))
            by_shape[suspect->shape](&chooser, suspect);
    }
    if (purpose != TO_CLIMB) {
        choose_retested(&chooser, report);
        join_involved(&chooser);
    }
    arena_free(&chooser.scratch);
    return chooser.pairs;
}
