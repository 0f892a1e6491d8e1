#include "diagnose/wording.h"

#include "core/base/units.h"

#define MOST_NAMED 4

const char *words_about(struct arena *arena, const char *subject, const char *text)
{
    return subject ? arena_printf(arena, "%s: %s", subject, text) : text;
}

const char *words_few(struct arena *arena, struct text_list names)
{
    const size_t count = names.count;

    if (count <= MOST_NAMED)
        return count ? text_list_join(arena, &names, ", ") : NULL;
    names.count = MOST_NAMED - 1;
    return arena_printf(arena, "%s and %zu more", text_list_join(arena, &names, ", "),
                        count - names.count);
}

const char *words_figure(struct arena *arena, enum test test, double figure)
{
    return units_quantity(arena, figure, test_is_bandwidth(test) ? "Gb/s" : "us");
}

const char *words_table(struct arena *arena, enum test test, uint64_t size_bytes)
{
    if (size_bytes == test_infos[test].default_size_bytes)
        return test_names[test];
    return arena_printf(arena, "%s at %s", test_names[test], units_size(arena, size_bytes));
}

const char *words_cell(struct arena *arena, const struct cell *cell)
{
    return arena_printf(arena, "%s, %s to %s", words_table(arena, cell->test, cell->size_bytes),
                        endpoint_label(arena, cell->from),
                        cell_is_loopback(cell) ? "itself" : endpoint_label(arena, cell->to));
}

struct text_list words_host_names(const struct diagnosis *diagnosis, const struct index_list *nodes)
{
    struct text_list names = {0};
    struct map seen = {0};

    FOR_EACH (node, nodes) {
        const char *name = diagnosis->nodes.items[*node].host->name;

        if (map_add(diagnosis->scratch, &seen, name, names.count) == names.count)
            *LIST_ADD(diagnosis->arena, &names) =
                report_host(diagnosis->report, name) ? name : arena_strdup(diagnosis->arena, name);
    }
    return names;
}

const char *words_hosts(const struct diagnosis *diagnosis, const struct index_list *nodes)
{
    struct endpoint_list nics = {0};

    FOR_EACH (node, nodes)
        *LIST_ADD(diagnosis->scratch, &nics) = diagnosis->nodes.items[*node].nic;
    return nics_text(diagnosis->arena, &nics);
}

static const char *place_of_groups(const struct diagnosis *diagnosis, const struct place *place)
{
    struct arena *arena = diagnosis->arena;
    struct text_list sides = {0};

    if (place->groups.count > MOST_NAMED)
        return arena_printf(arena, "between %zu groups of hosts", place->groups.count);
    FOR_EACH (group, &place->groups)
        *LIST_ADD(arena, &sides) = words_hosts(diagnosis, group);
    return arena_printf(arena, "between %s", text_list_join(arena, &sides, " and "));
}

const char *words_place(const struct diagnosis *diagnosis, const struct place *place)
{
    struct arena *arena = diagnosis->arena;
    const struct node *nodes = diagnosis->nodes.items;
    const char *hosts = words_hosts(diagnosis, &place->nodes);

    if (place->kind == PLACE_GROUP)
        return place_of_groups(diagnosis, place);
    if (place->paths.count == 0)
        return arena_printf(arena, "on %s", hosts);
    if (place->kind == PLACE_HOST && place->nodes.count > 1)
        return arena_printf(arena, "between %s and their peers", hosts);
    if (place->kind == PLACE_HOST && place->paths.count < place->peer_count)
        return arena_printf(arena, "between %s and %zu of its %zu peers", hosts, place->paths.count,
                            place->peer_count);
    if (place->kind == PLACE_HOST)
        return arena_printf(arena, "between %s and every peer", hosts);
    if (place->nodes.count == 2)
        return arena_printf(arena, "between %s and %s",
                            nic_text(arena, nodes[place->nodes.items[0]].nic),
                            nic_text(arena, nodes[place->nodes.items[1]].nic));
    if (place->kind == PLACE_EVERYONE)
        return arena_printf(arena, "between all of %s", hosts);
    return arena_printf(arena, "on %zu paths among %s", place->paths.count, hosts);
}

/* One of the NICs where they are all on one rail; else NULL. */
static const struct endpoint *common_rail(const struct nodes *nodes, const struct place *place)
{
    const struct endpoint *first = nodes->items[place->nodes.items[0]].nic;

    FOR_EACH (node, &place->nodes) {
        if (!first->rail || nodes->items[*node].nic->rail != first->rail)
            return NULL;
    }
    return first;
}

static const char *reasoning(const struct diagnosis *diagnosis, const struct place *place)
{
    struct arena *arena = diagnosis->arena;
    const struct endpoint *rail = common_rail(&diagnosis->nodes, place);

    if (place->kind == PLACE_HOST)
        return arena_printf(arena,
                            "the peers are fine with each other, which points at %s, its cable or "
                            "its switch port",
                            words_hosts(diagnosis, &place->nodes));
    if (place->kind == PLACE_GROUP)
        return "each group is fine within itself, which points at a switch or an uplink between";
    if (place->kind == PLACE_PAIRS)
        return place->paths.items[0]->ends_are_fine
                   ? "the ends are fine with other hosts, which points at the path between them"
                   : "with no other peer to go by, blame cannot be placed on either end or the "
                     "path: add a host";
    if (place->nodes.count == 2)
        return "with two hosts, blame cannot be placed on either end or the path: add a third";
    if (rail)
        return arena_printf(arena, "no pair on %s is fine, which points at that rail's switch",
                            nic_rail_text(arena, rail));
    return "no pair is fine, so blame cannot be placed: look at what they all share";
}

void account_reason(const struct diagnosis *diagnosis, struct account *account,
                    const struct place *place)
{
    if (place->paths.count > 0)
        account_say(diagnosis->arena, account, "%s", reasoning(diagnosis, place));
}

void account_hint_at_swap(const struct diagnosis *diagnosis, struct account *account,
                          const struct place *place)
{
    if (!diagnosis->report->criteria.cross_rail && place->paths.count > 0 &&
        place->nodes.count >= 2 &&
        nodes_share_host(&diagnosis->nodes, place->nodes.items[0], place->nodes.items[1]))
        account_say(diagnosis->arena, account,
                    "two NICs fail at once when their cables are swapped, which -p --cross-rail "
                    "shows");
}
