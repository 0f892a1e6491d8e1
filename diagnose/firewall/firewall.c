/* Follows a packet through the chains, down every branch that it may take. */
#include "core/model/search.h"
#include "diagnose/firewall/ruleset.h"

#include <inttypes.h>

#define DEEPEST_JUMP 32 /* nftables allows 16 */

/* What may become of a packet that enters a chain. */
struct fate {
    bool known;
    bool accepted;
    bool returned;
    const struct chain *dropped_in; /* or NULL */
    const struct rule *dropped_by;  /* NULL for the policy */
    bool drop_is_plain;             /* that rule was understood, if not the way to it */
};

struct walk {
    const struct ruleset *ruleset;
    struct fate *fates; /* by chain, so that each is walked once */
};

static void add_drop(struct fate *fate, const struct fate *other)
{
    if (other->dropped_in &&
        (!fate->dropped_in || (other->drop_is_plain && !fate->drop_is_plain))) {
        fate->dropped_in = other->dropped_in;
        fate->dropped_by = other->dropped_by;
        fate->drop_is_plain = other->drop_is_plain;
    }
}

static struct fate fate_in(const struct walk *walk, const struct chain *chain, size_t depth);

/* Here `returned` means that the packet leaves the rule for the next, or by `return` or `goto`. */
static struct fate fate_by(const struct walk *walk, const struct chain *chain,
                           const struct rule *rule, size_t depth)
{
    const struct chain *target = rule->action == ACTION_JUMP || rule->action == ACTION_GOTO
                                     ? ruleset_find(walk->ruleset, chain, rule->target)
                                     : NULL;

    if (target && depth < DEEPEST_JUMP)
        return fate_in(walk, target, depth + 1);
    switch (rule->action) {
    case ACTION_ACCEPT:
        return (struct fate){.accepted = true};
    case ACTION_DROP:
        return (struct fate){.dropped_in = chain, .dropped_by = rule, .drop_is_plain = true};
    case ACTION_NONE:
    case ACTION_RETURN:
        return (struct fate){.returned = true};
    default:
        return (struct fate){
            .accepted = true, .returned = true, .dropped_in = chain, .dropped_by = rule};
    }
}

static struct fate fate_in(const struct walk *walk, const struct chain *chain, size_t depth)
{
    struct fate *kept = &walk->fates[chain - walk->ruleset->chains.items];
    struct fate fate = {.known = true};
    bool goes_on = true;

    if (kept->known)
        return *kept;
    *kept = (struct fate){.known = true, .returned = true}; /* for a loop, which no kernel takes */
    for (size_t i = 0; goes_on && i < chain->rules.count; i++) {
        const struct rule *rule = &chain->rules.items[i];
        const bool leaves = rule->action == ACTION_RETURN || rule->action == ACTION_GOTO;

        if (rule->match == MATCH_NO)
            continue;
        struct fate by_rule = fate_by(walk, chain, rule, depth);

        by_rule.drop_is_plain &= rule->match == MATCH_YES;
        add_drop(&fate, &by_rule);
        fate.accepted |= by_rule.accepted;
        fate.returned |= by_rule.returned && leaves;
        goes_on = rule->match == MATCH_MAYBE || (by_rule.returned && !leaves);
    }
    fate.returned |= goes_on;
    return *kept = fate;
}

static struct firewall_verdict verdict_of(const struct ruleset *ruleset, const struct fate *fate,
                                          bool certain)
{
    struct arena *arena = ruleset->arena;
    const struct chain *chain = fate->dropped_in;
    const struct rule *rule = fate->dropped_by;
    const bool nft = text_equal(chain->tool, "nft");
    const char *where =
        arena_printf(arena, "%s table %s, chain %s",
                     nft ? arena_printf(arena, "nft %s", chain->family) : chain->tool, chain->table,
                     chain->name);
    struct firewall_verdict verdict = {.answer = certain ? FIREWALL_DROPS : FIREWALL_MAY_DROP,
                                       .catches_all = !rule || !rule->conditional};

    if (rule) {
        verdict.rule = rule->text;
        verdict.handle = nft ? rule->handle : 0;
        verdict.text = arena_printf(arena, "'%s' (%s, %s %" PRIu64 ")", rule->text, where,
                                    nft ? "handle" : "rule", rule->handle);
    } else {
        verdict.text = arena_printf(arena, "the policy 'drop' (%s)", where);
    }
    if (certain)
        verdict.remedy =
            (nft ? nft_remedy : iptables_remedy)(ruleset, chain, verdict.catches_all ? NULL : rule);
    return verdict;
}

/* Every hooked chain sees the packet, whatever the others have accepted. */
static struct firewall_verdict follow_packet(const struct ruleset *ruleset)
{
    const struct walk walk = {ruleset,
                              ARENA_ARRAY(ruleset->arena, struct fate, ruleset->chains.count)};
    struct fate suspect = {0};

    FOR_EACH (chain, &ruleset->chains) {
        if (chain->hooked == MATCH_NO)
            continue;
        struct fate fate = fate_in(&walk, chain, 0);

        if (fate.returned && chain->drops_by_policy)
            add_drop(&fate, &(struct fate){.dropped_in = chain, .drop_is_plain = true});
        if (fate.drop_is_plain && chain->hooked == MATCH_YES && !fate.accepted &&
            (!fate.returned || chain->drops_by_policy))
            return verdict_of(ruleset, &fate, true);
        add_drop(&suspect, &fate);
    }
    return suspect.dropped_in ? verdict_of(ruleset, &suspect, false)
                              : (struct firewall_verdict){.answer = FIREWALL_PASSES};
}

/* The name becomes the first word of a command for root. */
static bool is_lister(const char *name)
{
    static const char *const names[] = {"nft",
                                        "iptables-save",
                                        "iptables-legacy-save",
                                        "iptables-nft-save",
                                        "ip6tables-save",
                                        "ip6tables-legacy-save",
                                        "ip6tables-nft-save"};

    return ANY_IN_ARRAY(known, names, text_equal(*known, name));
}

/* NULL for a listing that is whole. */
static const char *why_unread(struct arena *arena, const struct program_run *run)
{
    if (!is_lister(run->name))
        return arena_printf(arena, "%s is no known tool", run->name);
    if (run->outcome != RUN_EXITED || run->status != 0)
        return arena_printf(arena, "%s could not list them: %s", run->name,
                            text_trim(arena_strdup(arena, run->reason ?: run->errors ?: "it failed")));
    return run->truncated ? arena_printf(arena, "%s lists too many", run->name) : NULL;
}

/* Returns why some rules are missing, or NULL. */
static const char *read_listings(struct ruleset *ruleset, const struct fact_program_runs *listings)
{
    struct arena *arena = ruleset->arena;
    const char *unread = KNOWN(*listings) ? NULL : presence_names[listings->presence];

    FOR_EACH (run, &listings->value) {
        const char *reason = why_unread(arena, run);

        /* nft lists the rules of iptables-nft too. */
        if (reason && !text_contains(run->name, "-nft-"))
            unread = unread ?: reason;
        if (reason || !run->output)
            continue;
        if (text_equal(run->name, "nft"))
            nft_read(ruleset, run->output);
        else if (!ruleset->packet->from_packet_socket)
            iptables_read(ruleset, run->name, run->output);
    }
    return unread;
}

struct firewall_verdict firewall_judge(struct arena *arena,
                                       const struct fact_program_runs *listings,
                                       const struct packet *packet)
{
    struct ruleset ruleset = {.arena = arena, .packet = packet};
    const char *unread = read_listings(&ruleset, listings);
    const struct firewall_verdict verdict = follow_packet(&ruleset);

    return verdict.answer == FIREWALL_PASSES && unread
               ? (struct firewall_verdict){FIREWALL_NOT_READ, .text = unread}
               : verdict;
}

static bool shows_signs(const struct rule *rule, const struct rule_signs *signs)
{
    return rule->match != MATCH_NO && (signs->rewrites || rule->action == ACTION_DROP) &&
           ANY_IN_ARRAY(word, signs->words, *word && text_contains(rule->text, *word));
}

struct firewall_verdict firewall_seek(struct arena *arena, const struct fact_program_runs *listings,
                                      const struct packet *packet, const struct rule_signs *signs)
{
    struct ruleset ruleset = {.arena = arena, .packet = packet};

    read_listings(&ruleset, listings);
    const struct walk walk = {&ruleset, ARENA_ARRAY(arena, struct fate, ruleset.chains.count)};

    FOR_EACH (chain, &ruleset.chains) {
        if (chain->hooked != MATCH_NO)
            fate_in(&walk, chain, 0);
    }
    FOR_EACH (chain, &ruleset.chains) {
        const struct rule *rule = FIRST_OF(each, &chain->rules, shows_signs(each, signs));

        if (!rule || !walk.fates[chain - ruleset.chains.items].known)
            continue;
        struct firewall_verdict verdict =
            verdict_of(&ruleset, &(struct fate){.dropped_in = chain, .dropped_by = rule}, false);

        verdict.remedy =
            (text_equal(chain->tool, "nft") ? nft_remedy : iptables_remedy)(&ruleset, chain, rule);
        return verdict;
    }
    return (struct firewall_verdict){.answer = FIREWALL_PASSES};
}
