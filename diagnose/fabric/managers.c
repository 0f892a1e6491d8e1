/* The subnet manager, and its work: ports that it has not brought up, and LIDs and GUIDs. */
#include "core/base/units.h"
#include "diagnose/fabric/graph.h"
#include "diagnose/wording.h"

#define MOST_SEPARATE_CABLES 8

static struct text_list managers_in(const struct graph *graph, enum ib_manager state)
{
    struct text_list names = {0};

    FOR_EACH (node, &graph->subnet->nodes) {
        if (node->manager == state)
            *LIST_ADD(graph->diagnosis->scratch, &names) = node->name;
    }
    return names;
}

static void list_waiting(const struct graph *graph, struct symptom *symptom,
                         const struct cable_list *waiting)
{
    struct arena *arena = graph->diagnosis->arena;

    if (waiting->count > MOST_SEPARATE_CABLES)
        account_say(arena, &symptom->account,
                    "%zu links are stuck in Init, among them:", waiting->count);
    FOR_EACH (cable, waiting) {
        if (cable - waiting->items < MOST_SEPARATE_CABLES)
            account_say(arena, &symptom->account, "%s is stuck in Init", cable_name(arena, cable));
        FOR_EACH_IN_ARRAY (end, cable->ends)
            symptom_marks(graph, symptom, *end);
    }
}

static void add_no_master(const struct graph *graph, const struct cable_list *waiting)
{
    struct arena *arena = graph->diagnosis->arena;
    const struct text_list silent = managers_in(graph, IB_MANAGER_SILENT);
    const char *standby = words_few(arena, managers_in(graph, IB_MANAGER_STANDBY));
    const char *starting = words_few(arena, managers_in(graph, IB_MANAGER_STARTING));
    struct symptom *symptom =
        silent.count
            ? fabric_symptom(graph, CAUSE_NO_SUBNET_MANAGER, RESULT_FAIL, NULL,
                             "the subnet manager at %s does not answer", words_few(arena, silent))
            : fabric_symptom(graph, CAUSE_NO_SUBNET_MANAGER, RESULT_FAIL, NULL,
                             "no subnet manager is in charge of the subnet of %s %s/%u",
                             graph->subnet->reader.host, graph->subnet->reader.device,
                             graph->subnet->reader.port);

    if (standby)
        account_say(arena, &symptom->account, "%s stands by, and has not taken over", standby);
    if (starting)
        account_say(arena, &symptom->account, "%s has one that is not active yet", starting);
    if (waiting->count < graph->cables.count)
        account_say(arena, &symptom->account,
                    "active links go on working, but none comes up, and no route is repaired");
    list_waiting(graph, symptom, waiting);
    if (waiting->count == 1)
        account_text(arena, &symptom->account, "link", cable_name(arena, waiting->items));
    fix_say(arena, &symptom->account.fix,
            "Start the subnet manager where it belongs: opensm or UFM on a host, or the one in a "
            "switch. This then shows it as the master:");
    symptom_suggests(graph, symptom, "sminfo", (struct ib_end){0});
}

static void add_waiting(const struct graph *graph, const struct cable_list *waiting,
                        const char *master)
{
    struct arena *arena = graph->diagnosis->arena;
    const bool are_many = waiting->count > MOST_SEPARATE_CABLES;

    FOR_EACH (cable, waiting) {
        struct symptom *symptom = fabric_symptom(
            graph, CAUSE_NO_SUBNET_MANAGER, RESULT_FAIL, NULL,
            "the subnet manager at %s has left %s in Init", master,
            are_many ? units_count(arena, waiting->count, "link") : cable_name(arena, cable));

        fix_say(arena, &symptom->account.fix,
                "Read its log (/var/log/opensm*.log) for why: a duplicate GUID, a wrong M_Key, or "
                "a sweep that does not end. `pkill -HUP opensm` there starts a new sweep.");
        if (are_many) {
            list_waiting(graph, symptom, waiting);
            return;
        }
        symptom_at_cable(graph, symptom, cable);
    }
}

static bool may_hide_the_master(const struct graph *graph)
{
    return graph->unread_ports ||
           ANY_OF(cable, &graph->cables,
                  !cable->ends[1].node && cable->ends[0].port->state == IB_STATE_UP);
}

void graph_read_managers(const struct graph *graph)
{
    struct arena *arena = graph->diagnosis->arena;
    const struct text_list masters = managers_in(graph, IB_MANAGER_MASTER);
    struct cable_list waiting = {0};

    if (!graph->subnet->reader.host) {
        if (!ANY_OF(cable, &graph->cables, cable->ends[0].port->lid) && graph->cables.count)
            fabric_symptom(graph, CAUSE_NO_SUBNET_MANAGER, RESULT_INFO, NULL,
                           "no port in the dump has a LID, so no subnet manager had run by then");
        return;
    }
    FOR_EACH (cable, &graph->cables) {
        if (cable->ends[1].node &&
            ANY_IN_ARRAY(end, cable->ends, end->port->state == IB_STATE_INIT))
            *LIST_ADD(graph->diagnosis->scratch, &waiting) = *cable;
    }
    if (masters.count > 0)
        add_waiting(graph, &waiting, masters.items[0]);
    else if (!may_hide_the_master(graph))
        add_no_master(graph, &waiting);
    if (masters.count > 1)
        fix_say(arena,
                &fabric_symptom(graph, CAUSE_DUPLICATE_ADDRESS, RESULT_FAIL, NULL,
                                "%zu subnet managers each act as the master: %s", masters.count,
                                words_few(arena, masters))
                     ->account.fix,
                "Give them the same sm_key, so that one stands by; or stop all but one.");
}

static struct cable cable_at(const struct graph *graph, struct ib_end end)
{
    return end.port->cable ? graph->cables.items[end.port->cable - 1] : (struct cable){{end}};
}

static const char *where_is(const struct graph *graph, struct ib_end end)
{
    const struct cable cable = cable_at(graph, end);

    return is_switch(end.node) ? end.node->name : cable_name(graph->diagnosis->arena, &cable);
}

/* Where it is not known which of the two is wrong, neither host is blamed. */
static void add_duplicate(const struct graph *graph, const char *address,
                          const struct ib_end ends[2], const bool is_wrong[2],
                          const char *how_known, const char *cure)
{
    struct arena *arena = graph->diagnosis->arena;
    const struct ib_end wrong = ends[is_wrong[1]];
    const struct cable cable = cable_at(graph, wrong);
    struct symptom *symptom =
        fabric_symptom(graph, CAUSE_DUPLICATE_ADDRESS, RESULT_FAIL, NULL, "%s and %s both have %s",
                       wrong.node->name, ends[!is_wrong[1]].node->name, address);

    for (size_t i = 0; i < 2; i++)
        account_say(arena, &symptom->account, "%s is at %s", i ? "the other" : "one",
                    where_is(graph, ends[i]));
    fix_say(arena, &symptom->account.fix, "%s", cure);
    if (is_wrong[0] == is_wrong[1]) {
        for (size_t i = 0; i < 2; i++) {
            account_text(arena, &symptom->account, i ? "other_link" : "link",
                         where_is(graph, ends[i]));
            symptom_marks(graph, symptom, cable_at(graph, ends[i]).ends[1]);
        }
        return;
    }
    account_say(arena, &symptom->account, "%s %s", wrong.node->name, how_known);
    if (is_switch(wrong.node))
        symptom_at_switch(graph, symptom, wrong.node);
    else
        symptom_at_cable(graph, symptom, &cable);
}

/* The ports of one node may share a LID: a switch's, and the planes of an XDR adapter. */
static void read_lids(const struct graph *graph)
{
    struct arena *arena = graph->diagnosis->arena;
    struct ib_end *owners = ARENA_ARRAY(graph->diagnosis->scratch, struct ib_end, UINT16_MAX + 129);

    FOR_EACH (node, &graph->subnet->nodes) {
        bool is_told = false;

        FOR_EACH (port, &node->ports) {
            /* One that is in Init may still have the LID of another day. */
            if (!port->lid || port->state != IB_STATE_UP || owners[port->lid].node == node)
                continue;
            for (unsigned int lid = port->lid; lid < port->lid + (1U << port->lmc); lid++) {
                const struct ib_end ends[] = {owners[lid], {node, port}};

                if (!ends[0].node) {
                    owners[lid] = ends[1];
                } else if (!is_told && !text_equal(ends[0].node->guid, node->guid)) {
                    is_told = true;
                    add_duplicate(
                        graph, arena_printf(arena, "LID %u", lid), ends,
                        (bool[]){ends[0].port->lid_leads_elsewhere, port->lid_leads_elsewhere},
                        "gets nothing that is sent to it",
                        "See that only one subnet manager gives out LIDs, and have it sweep: "
                        "`pkill -HUP opensm` on its host.");
                }
            }
        }
    }
}

static bool is_newcomer(const struct graph *graph, struct ib_end end)
{
    const struct cable cable = cable_at(graph, end);

    return !graph_cable(graph->last_good, &cable).ends[0].node;
}

void graph_read_duplicates(const struct graph *graph)
{
    struct arena *arena = graph->diagnosis->arena;

    read_lids(graph);
    FOR_EACH (node, &graph->subnet->nodes) {
        struct ib_node *first = graph_node(graph, node->guid);
        const struct ib_end ends[] = {{first, FIRST_OF(port, &first->ports, port->peer)},
                                      {node, FIRST_OF(port, &node->ports, port->peer)}};

        if (first != node && ends[0].port && ends[1].port)
            add_duplicate(graph,
                          arena_printf(arena, "the GUID %s", ib_guid_for_tools(arena, node->guid)),
                          ends, (bool[]){is_newcomer(graph, ends[0]), is_newcomer(graph, ends[1])},
                          "did not have it in the earlier reading",
                          "Give one of them back the GUID on its label (with NVIDIA's tools, "
                          "`flint -d DEVICE -guid GUID sg`), and restart it.");
    }
}
