/* Reads `nft -a list ruleset`, where the depth of a line is its number of tabs. */
#include "core/base/arguments.h"
#include "core/model/search.h"
#include "diagnose/firewall/ruleset.h"

#include <inttypes.h>
#include <string.h>

#define HANDLE_MARK " # handle "

static const struct selector {
    const char *header; /* or NULL, where the name stands alone */
    const char *name;
    enum field field;
} selectors[] = {
    {"ip", "saddr", FIELD_SOURCE},
    {"ip6", "saddr", FIELD_SOURCE},
    {"ip", "daddr", FIELD_DESTINATION},
    {"ip6", "daddr", FIELD_DESTINATION},
    {"ip", "dscp", FIELD_DSCP},
    {"ip6", "dscp", FIELD_DSCP},
    {"ip", "protocol", FIELD_PROTOCOL},
    {"ip6", "nexthdr", FIELD_PROTOCOL},
    {"meta", "l4proto", FIELD_PROTOCOL},
    {"meta", "nfproto", FIELD_FAMILY},
    {"udp", "sport", FIELD_SOURCE_PORT},
    {"tcp", "sport", FIELD_SOURCE_PORT},
    {"th", "sport", FIELD_SOURCE_PORT},
    {"udp", "dport", FIELD_DESTINATION_PORT},
    {"tcp", "dport", FIELD_DESTINATION_PORT},
    {"th", "dport", FIELD_DESTINATION_PORT},
    {"ct", "state", FIELD_STATE},
    {"ct", "status", FIELD_STATE},
    {NULL, "iif", FIELD_IN_NETDEV},
    {NULL, "iifname", FIELD_IN_NETDEV},
    {NULL, "oif", FIELD_OUT_NETDEV},
    {NULL, "oifname", FIELD_OUT_NETDEV},
};

static const struct verdict {
    const char *word;
    enum action action;
} verdicts[] = {
    {"accept", ACTION_ACCEPT}, {"drop", ACTION_DROP},     {"reject", ACTION_DROP},
    {"return", ACTION_RETURN}, {"jump", ACTION_JUMP},     {"goto", ACTION_GOTO},
    {"queue", ACTION_UNKNOWN}, {"continue", ACTION_NONE},
};

/* What logs, counts or labels, and how many words follow it. */
static const struct aside {
    const char *word;
    size_t arguments;
} asides[] = {{"counter", 0}, {"packets", 1}, {"bytes", 1},  {"name", 1},
              {"log", 0},     {"prefix", 1},  {"level", 1},  {"comment", 1},
              {"flags", 1},   {"group", 1},   {"notrack", 0}};

struct scanner {
    const struct ruleset *ruleset;
    struct chain *chain;
    struct text_list words;
    size_t at;
    struct rule rule;
};

static const char *peek(const struct scanner *scanner, size_t ahead)
{
    return scanner->at + ahead < scanner->words.count ? scanner->words.items[scanner->at + ahead]
                                                      : "";
}

static const char *take(struct scanner *scanner)
{
    const char *word = peek(scanner, 0);

    scanner->at++;
    return word;
}

static bool take_if(struct scanner *scanner, const char *word)
{
    const bool there = text_equal(peek(scanner, 0), word);

    scanner->at += there;
    return there;
}

static void require(struct scanner *scanner, enum match match)
{
    scanner->rule.match = match_both(scanner->rule.match, match);
    scanner->rule.conditional = true;
}

/* To look into a header is to ask that the packet has it. */
static enum match has_header(const struct packet *packet, const char *word)
{
    static const char *const protocols[] = {"tcp",  "udp",  "udplite", "icmp", "icmpv6",
                                            "igmp", "sctp", "dccp",    "esp",  "ah"};

    if (text_equal(word, "ip") || text_equal(word, "ip6"))
        return match_if(text_equal(word, packet->source.family == IP_V4 ? "ip" : "ip6"));
    return match_if(text_equal(word, packet->protocol) ||
                    !ANY_IN_ARRAY(protocol, protocols, text_equal(*protocol, word)));
}

/* The words up to the closing brace. */
static const char *take_set(struct scanner *scanner)
{
    struct text_list members = {0};

    while (scanner->at < scanner->words.count && !take_if(scanner, "}"))
        *LIST_ADD(scanner->ruleset->arena, &members) = take(scanner);
    return text_list_join(scanner->ruleset->arena, &members, " ");
}

/* A named set, an operator or a part of a longer key is not followed. */
static enum match match_values(const struct scanner *scanner, const struct selector *selector,
                               const char *values)
{
    static const char *const operators[] = {"", ".", "&", "|", "^", "/", "!", "set", "map"};
    const struct ruleset *ruleset = scanner->ruleset;

    if (!selector || strpbrk(values, "@ ") ||
        ANY_IN_ARRAY(word, operators, text_equal(*word, values)))
        return MATCH_MAYBE;
    /* Of the statuses, only address translation is known not to apply. */
    if (text_equal(selector->name, "status"))
        return text_equal(values, "dnat") ? MATCH_NO : MATCH_MAYBE;
    return match_field(ruleset->arena, ruleset->packet, selector->field, values);
}

static const struct verdict *verdict_named(const char *word)
{
    return FIRST_IN_ARRAY(verdict, verdicts, text_equal(verdict->word, word));
}

static void add_rule(const struct scanner *scanner, enum match match, enum action action,
                     const char *target)
{
    struct rule *rule = LIST_ADD(scanner->ruleset->arena, &scanner->chain->rules);

    *rule = scanner->rule;
    rule->match = match_both(rule->match, match);
    rule->action = action;
    rule->target = target;
}

/* `vmap { KEY : VERDICT, KEY : jump CHAIN }` */
static void take_verdict_map(struct scanner *scanner, const struct selector *selector)
{
    struct arena *arena = scanner->ruleset->arena;

    require(scanner, MATCH_YES);
    if (!take_if(scanner, "{")) {
        add_rule(scanner, MATCH_MAYBE, ACTION_UNKNOWN, NULL);
        return;
    }
    const struct text_list entries = text_split(arena, take_set(scanner), ",");

    FOR_EACH (entry, &entries) {
        const char *colon = strstr(*entry, " : ");
        const struct text_list words = text_split(arena, colon ?: "", ": ");
        const struct verdict *verdict = words.count ? verdict_named(words.items[0]) : NULL;

        if (colon && verdict)
            add_rule(
                scanner,
                match_values(scanner, selector,
                             text_trim(arena_strndup(arena, *entry, (size_t)(colon - *entry)))),
                verdict->action, words.items[words.count - 1]);
        else
            add_rule(scanner, MATCH_MAYBE, ACTION_UNKNOWN, NULL);
    }
}

static const struct selector *take_selector(struct scanner *scanner)
{
    const struct selector *found =
        FIRST_IN_ARRAY(selector, selectors,
                       text_equal(selector->header ?: selector->name, peek(scanner, 0)) &&
                           (!selector->header || text_equal(selector->name, peek(scanner, 1))));
    const bool joined = scanner->at > 0 && text_equal(scanner->words.items[scanner->at - 1], ".");

    require(scanner, has_header(scanner->ruleset->packet, peek(scanner, 0)));
    scanner->at += found && found->header ? 2 : 1;
    return joined ? NULL : found;
}

static void take_match(struct scanner *scanner)
{
    const struct selector *selector = take_selector(scanner);

    if (take_if(scanner, "vmap")) {
        take_verdict_map(scanner, selector);
    } else if (selector) {
        const bool inverted = take_if(scanner, "!=");
        const char *values = take_if(scanner, "{") ? text_replace(scanner->ruleset->arena,
                                                                  take_set(scanner), ", ", ",")
                                                   : take(scanner);

        require(scanner, match_unless(inverted, match_values(scanner, selector, values)));
    } else {
        require(scanner, MATCH_MAYBE);
        if (take_if(scanner, "{"))
            take_set(scanner);
    }
}

static void read_rule(const struct ruleset *ruleset, struct chain *chain, const char *line)
{
    struct scanner scanner = {ruleset, chain, .rule = {.text = line, .match = MATCH_YES}};
    const char *mark = strrchr(line, '#');
    struct error error;

    if (mark > line && text_starts_with(mark - 1, HANDLE_MARK) &&
        text_to_u64(mark - 1 + strlen(HANDLE_MARK), 10, &scanner.rule.handle))
        scanner.rule.text = arena_strndup(ruleset->arena, line, (size_t)(mark - 1 - line));
    if (arguments_split(ruleset->arena, scanner.rule.text, &scanner.words, &error) < 0) {
        add_rule(&scanner, MATCH_MAYBE, ACTION_UNKNOWN, NULL);
        return;
    }
    while (scanner.at < scanner.words.count && scanner.rule.match != MATCH_NO) {
        const char *word = peek(&scanner, 0);
        const struct verdict *verdict = verdict_named(word);
        const struct aside *aside = FIRST_IN_ARRAY(each, asides, text_equal(each->word, word));

        if (verdict) {
            add_rule(&scanner, MATCH_YES, verdict->action, peek(&scanner, 1));
            return;
        }
        if (aside)
            scanner.at += 1 + aside->arguments;
        else
            take_match(&scanner);
    }
    if (text_list_has(&scanner.words, "set"))
        add_rule(&scanner, MATCH_YES, ACTION_NONE, NULL); /* it rewrites the packet */
}

/* `type filter hook input priority filter; policy drop;` */
static void read_hook(const struct ruleset *ruleset, struct chain *chain, const char *line)
{
    static const char *const hooks[2][3] = {{"output", "postrouting", "egress"},
                                            {"input", "prerouting", "ingress"}};
    const struct packet *packet = ruleset->packet;
    const struct text_list words = text_split(ruleset->arena, line, " ;,\"");
    const bool on_netdevs = text_list_has(&words, "device") || text_list_has(&words, "devices");

    chain->drops_by_policy = text_contains(line, "policy drop");
    if (words.count < 4 || text_equal(words.items[1], "nat") || text_equal(chain->family, "arp") ||
        !ANY_IN_ARRAY(hook, hooks[packet->inbound], text_equal(*hook, words.items[3])))
        return;
    if (packet->from_packet_socket && !text_equal(words.items[3], "egress"))
        return;
    /* A bridge, or another netdev, may lie under the packet's own. */
    if (text_equal(chain->family, "bridge") ||
        (on_netdevs && !text_list_has(&words, packet->netdev ?: "")))
        chain->hooked = MATCH_MAYBE;
    else
        chain->hooked = has_header(packet, chain->family);
}

void nft_read(struct ruleset *ruleset, const char *listing)
{
    struct arena *arena = ruleset->arena;
    const struct text_list lines = text_split(arena, listing, "\n");
    struct chain table = {0};
    struct chain *chain = NULL;

    FOR_EACH (each, &lines) {
        const size_t depth = strspn(*each, "\t");
        const char *line = *each + depth;

        if (depth == 2 && chain && text_starts_with(line, "type "))
            read_hook(ruleset, chain, line);
        else if (depth == 2 && chain && *line != '}')
            read_rule(ruleset, chain, line);
        if (depth >= 2)
            continue;
        const struct text_list words = text_split(arena, line, " ");

        chain = NULL;
        if (depth == 0 && words.count >= 3 && text_equal(words.items[0], "table")) {
            table = (struct chain){"nft", words.items[1], .table = words.items[2]};
            if (map_find(&ruleset->iptables_tables,
                         arena_printf(arena, "%s %s", table.family, table.table), NULL))
                table.tool = NULL;
        } else if (text_starts_with(line, "flags ") && text_contains(line, "dormant")) {
            table.tool = NULL;
        } else if (table.tool && words.count >= 2 && text_equal(words.items[0], "chain")) {
            table.name = words.items[1];
            chain = ruleset_add(ruleset, table);
        }
    }
}

struct text_list nft_remedy(const struct ruleset *ruleset, const struct chain *chain,
                            const struct rule *to_delete)
{
    struct arena *arena = ruleset->arena;
    const struct packet *packet = ruleset->packet;
    const struct number_range port = packet->destination_port;
    const char *action;

    if (to_delete)
        action =
            to_delete->handle ? arena_printf(arena, "handle %" PRIu64, to_delete->handle) : NULL;
    else if (port.low == port.high)
        action = arena_printf(arena, "%s dport %" PRIu64 " accept", packet->protocol, port.low);
    else
        action = packet->netdev
                     ? arena_printf(arena, "%s %s accept", packet->inbound ? "iifname" : "oifname",
                                    packet->netdev)
                     : NULL;
    const char *command =
        arena_printf(arena, "nft %s rule %s %s %s %s", to_delete ? "delete" : "insert",
                     chain->family, chain->table, chain->name, action ?: "");

    /* nft parses its arguments anew, so a name must not be able to start another command. */
    return action && !strpbrk(command, ";\"#{}$\\\r") ? text_split(arena, command, " ")
                                                      : (struct text_list){0};
}
