/* What ibnetdiscover prints: for each node its ids, a heading, and a line for each linked port. */
#include "runner/fabric/files.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

struct parser {
    struct arena *arena;
    struct arena scratch;
    struct ib_subnet *subnet;
    struct map by_id;       /* "S-0002c903007b78b0" */
    struct text_list peers; /* until all nodes are known, a port's `peer` is an index into these */
    uint64_t guid;          /* these three are of the node that comes next */
    uint64_t vendor_id;
    uint64_t device_id;
    struct ib_port own; /* a switch's LID */
};

static bool take(char **at, const char *word)
{
    *at += strspn(*at, " \t");
    if (!text_starts_with(*at, word))
        return false;
    *at += strlen(word);
    return true;
}

static bool take_number(char **at, unsigned long most, unsigned long *number)
{
    *at += strspn(*at, " \t");
    if (!isdigit((unsigned char)**at))
        return false;
    *number = strtoul(*at, at, 10);
    return *number <= most;
}

static bool take_port_number(char **at, uint8_t *port)
{
    unsigned long number = 0;

    if (!take(at, "[") || !take_number(at, IB_MOST_PORTS, &number) || !take(at, "]"))
        return false;
    *port = (uint8_t)number;
    return number > 0;
}

/* What stands before it, such as a port's GUID, is passed over. */
static char *take_quoted(char **at)
{
    char *start = strchr(*at, '"');
    char *end = start ? strchr(++start, '"') : NULL;

    if (!end)
        return NULL;
    *end = '\0';
    *at = end + 1;
    return start;
}

static void take_lid(char *at, struct ib_port *port)
{
    unsigned long lid = 0;
    unsigned long lmc = 0;

    if (at && take(&at, "lid") && take_number(&at, IB_LAST_UNICAST_LID, &lid))
        port->lid = (uint16_t)lid;
    if (at && take(&at, "lmc") && take_number(&at, 7, &lmc))
        port->lmc = (uint8_t)lmc;
}

static void take_rate(char *at, struct ib_port *port)
{
    for (char *word; (word = strsep(&at, " \t"));) {
        unsigned long lanes = 0;

        if (!take_number(&word, 12, &lanes) || !take(&word, "x"))
            continue;
        port->lanes = (uint8_t)lanes;
        for (enum ib_speed speed = 0; speed < IB_SPEED_COUNT; speed++) {
            if (text_equal(word, ib_speed_names[speed]))
                port->speed = speed;
        }
    }
}

static const char *read_heading(struct parser *parser, enum ib_kind kind, char *at)
{
    struct ib_node_list *nodes = &parser->subnet->nodes;
    unsigned long port_count = 0;
    const char *id = take_number(&at, IB_MOST_PORTS, &port_count) ? take_quoted(&at) : NULL;

    if (!id)
        return "expected the number of ports, and a name in quotes";
    if (nodes->count == IB_MOST_NODES)
        return "there are more nodes than a subnet can have";
    if (map_add(&parser->scratch, &parser->by_id, id, nodes->count) != nodes->count)
        return "this node is listed twice; give one dump of one subnet";
    /* A description may have quotes in it. */
    char *opening = strchr(at, '"');
    char *closing = strrchr(at, '"');
    struct ib_node *node = LIST_ADD(parser->arena, nodes);

    if (!parser->guid && !(*id && id[1] == '-' && text_to_u64(id + 2, 16, &parser->guid)))
        parser->guid = nodes->count;
    *node = (struct ib_node){ib_guid_text(parser->arena, parser->guid), kind,
                             (uint32_t)parser->vendor_id, (uint16_t)parser->device_id,
                             .port_count = (uint8_t)port_count};
    ib_node_describe(parser->arena, node,
                     closing > opening ? arena_strndup(&parser->scratch, opening + 1,
                                                       (size_t)(closing - opening - 1))
                                       : id);
    parser->own = (struct ib_port){0};
    take_lid(strstr(closing ?: at, "lid "), &parser->own);
    parser->guid = parser->vendor_id = parser->device_id = 0;
    return NULL;
}

static const char *read_port(struct parser *parser, char *at)
{
    const struct ib_node_list *nodes = &parser->subnet->nodes;
    struct ib_node *node = nodes->count ? &nodes->items[nodes->count - 1] : NULL;
    struct ib_port port = parser->own;
    const char *peer = take_port_number(&at, &port.number) ? take_quoted(&at) : NULL;

    if (!node || !peer || !take_port_number(&at, &port.peer_port))
        return "expected [PORT] \"PEER\"[PORT], below a node; is the file cut short?";
    if (port.number > node->port_count || ib_node_port(node, port.number))
        return "the node has no such port, or lists it twice";
    char *comment = strchr(at, '#');

    if (comment && node->kind != IB_KIND_SWITCH)
        take_lid(comment + 1, &port);
    take_rate(strrchr(at, '"') ?: at, &port);
    port.peer = (uint32_t)parser->peers.count;
    *LIST_ADD(&parser->scratch, &parser->peers) = peer;

    struct ib_port *slot = LIST_ADD(parser->arena, &node->ports);
    for (; slot > node->ports.items && slot[-1].number > port.number; slot--)
        *slot = slot[-1];
    *slot = port;
    return NULL;
}

/* Returns what is wrong with it. Lines that say nothing of nodes and links are passed over. */
static const char *read_line(struct parser *parser, char *at)
{
    static const struct {
        const char *word;
        enum ib_kind kind;
    } headings[] = {{"Switch", IB_KIND_SWITCH},
                    {"Ca", IB_KIND_ADAPTER},
                    {"Hca", IB_KIND_ADAPTER},
                    {"Rt", IB_KIND_ROUTER}};
    const struct {
        const char *key;
        uint64_t *value;
    } ids[] = {{"vendid=", &parser->vendor_id},
               {"devid=", &parser->device_id},
               {"caguid=", &parser->guid},
               {"switchguid=", &parser->guid},
               {"rtguid=", &parser->guid}};

    at += strspn(at, " \t");
    if (*at == '[')
        return read_port(parser, at);
    FOR_EACH_IN_ARRAY (id, ids) {
        if (take(&at, id->key))
            *id->value = strtoull(at, NULL, 16);
    }
    FOR_EACH_IN_ARRAY (heading, headings) {
        const size_t length = strlen(heading->word);

        if (text_starts_with(at, heading->word) && isblank((unsigned char)at[length]))
            return read_heading(parser, heading->kind, at + length);
    }
    parser->subnet->complaints += text_contains(at, "bad status");
    return NULL;
}

/* A cable that only one of its ends lists is of a dump that is cut short, or that lost a node. */
static void join_ports(struct parser *parser)
{
    struct ib_subnet *subnet = parser->subnet;

    FOR_EACH (node, &subnet->nodes) {
        FOR_EACH (port, &node->ports) {
            size_t index = 0;
            const bool found = map_find(&parser->by_id, parser->peers.items[port->peer], &index);

            port->peer = found ? (uint32_t)index + 1 : 0;
        }
    }
    FOR_EACH (node, &subnet->nodes) {
        FOR_EACH (port, &node->ports) {
            const struct ib_port *other = ib_far_end(subnet, port).port;

            if (other == port || ib_far_end(subnet, other).port != port)
                *port = (struct ib_port){port->number, .state = IB_STATE_UNREAD};
        }
    }
}

int ib_dump_parse(struct arena *arena, char *text, struct ib_subnet *subnet, struct error *error)
{
    struct parser parser = {arena, .subnet = subnet};
    const char *complaint = NULL;
    size_t number = 0;

    *subnet = (struct ib_subnet){0};
    for (char *line; !complaint && (line = strsep(&text, "\n")); number++)
        complaint = read_line(&parser, line);
    if (!complaint && parser.peers.items)
        join_ports(&parser);
    arena_free(&parser.scratch);
    if (complaint)
        return FAIL_WITH(error, EINVAL, "line %zu: %s", number, complaint);
    if (parser.peers.count == 0)
        return FAIL_WITH(error, EINVAL,
                         "it lists no link; it must be what ibnetdiscover prints without options");
    return 0;
}

int node_names_parse(struct arena *arena, char *text, struct node_names *names, struct error *error)
{
    size_t number = 1;

    for (char *line; (line = strsep(&text, "\n")); number++) {
        char *at = text_trim(line);

        if (!*at || *at == '#')
            continue;
        const uint64_t guid = strtoull(at, &at, 16);
        const bool is_spaced = isblank((unsigned char)*at);
        const char *name = strchr(at, '"') ? take_quoted(&at) : text_trim(strsep(&at, "#"));

        if (!guid || !is_spaced || !name || !*name)
            return FAIL_WITH(error, EINVAL, "line %zu: expected 0xGUID \"NAME\"", number);
        map_add(arena, &names->by_guid, ib_guid_text(arena, guid), names->names.count);
        *LIST_ADD(arena, &names->names) = arena_strdup(arena, name);
    }
    return 0;
}
