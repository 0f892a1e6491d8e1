/* Symptoms at cables and switches: their places, and the ports that they mark. */
#include "diagnose/fabric/graph.h"

#define MOST_ADVICE_OF_A_KIND 5
#define MOST_EVIDENCE_LINES 16

static struct account describe(const struct diagnosis *diagnosis, const struct fault *fault)
{
    struct account account = fault->first->account;
    const size_t count = account.evidence.count;

    if (count > MOST_EVIDENCE_LINES) {
        account.evidence.count = account.evidence.capacity = MOST_EVIDENCE_LINES - 1;
        account_say(diagnosis->arena, &account, "and %zu more", count - account.evidence.count);
    }
    return account;
}

/* Its evidence is the ports that it marks. */
static const struct symptom_type marking = {.describe = describe};

static struct end_list *marks_of(const struct symptom *symptom)
{
    return (struct end_list *)symptom->evidence;
}

static struct place *place_of(const struct symptom *symptom)
{
    return (struct place *)symptom->place;
}

static const char *test_of(struct arena *arena, const char *part)
{
    return arena_printf(arena, "the reading of %s", part);
}

static const char *test_for(struct arena *arena, enum cause cause)
{
    return arena_printf(arena, "the search of the fabric for %s", cause_names[cause]);
}

void symptoms_list_passes(const struct graph *graph)
{
    struct arena *scratch = graph->diagnosis->scratch;
    struct text_list *tests = &graph->diagnosis->passed_tests;

    FOR_EACH (cable, &graph->cables) {
        /* Only two readings show that its counters stand still. */
        if (graph->earlier && !ANY_IN_ARRAY(end, cable->ends, !end->port || !end->port->counted))
            *LIST_ADD(scratch, tests) = test_of(scratch, cable_name(scratch, cable));
    }
    FOR_EACH (node, &graph->subnet->nodes) {
        if (is_switch(node))
            *LIST_ADD(scratch, tests) = test_of(scratch, node->name);
    }
    for (enum cause cause = CAUSE_NONE + 1; cause < CAUSE_COUNT && !graph->unread_ports; cause++)
        *LIST_ADD(scratch, tests) = test_for(scratch, cause);
}

struct symptom *fabric_symptom(const struct graph *graph, enum cause cause, enum result result,
                               const char *kind, const char *format, ...)
{
    struct diagnosis *diagnosis = graph->diagnosis;
    struct symptom *symptom = symptom_add(diagnosis->scratch, &diagnosis->symptoms, cause);
    va_list arguments;

    symptom->result = result;
    symptom->kind = kind;
    symptom->test = test_for(diagnosis->arena, cause);
    symptom->type = &marking;
    symptom->evidence = ARENA_NEW(diagnosis->scratch, struct end_list);
    symptom->place = ARENA_NEW(diagnosis->scratch, struct place);
    va_start(arguments, format);
    symptom->account.summary = arena_vprintf(diagnosis->arena, format, arguments);
    va_end(arguments);
    *LIST_ADD(diagnosis->arena, &symptom->as_consequence) = symptom->account.summary;
    return symptom;
}

void symptom_marks(const struct graph *graph, struct symptom *symptom, struct ib_end end)
{
    if (end.node)
        *LIST_ADD(graph->diagnosis->scratch, marks_of(symptom)) = end;
}

static void add_host(const struct graph *graph, struct place *place, struct ib_end end)
{
    struct diagnosis *diagnosis = graph->diagnosis;
    const struct node_traits *traits = traits_of(graph, end.node);

    if (!traits->host)
        return;
    *LIST_ADD(diagnosis->scratch, &place->aliases) = traits->host;
    if (place->subject || !report_host(diagnosis->report, traits->host)) {
        *LIST_ADD(diagnosis->scratch, &place->strangers) = traits->host;
        return;
    }
    *LIST_ADD(diagnosis->scratch, &place->nodes) = node_of_host(&diagnosis->nodes, traits->host);
    place->subject = arena_printf(diagnosis->arena, "%s/%u", traits->device, end.port->number);
}

void symptom_at_cable(const struct graph *graph, struct symptom *symptom, const struct cable *cable)
{
    struct arena *arena = graph->diagnosis->arena;
    struct arena *scratch = graph->diagnosis->scratch;
    struct place *place = place_of(symptom);
    struct text_list guids = {0};

    /* Between two hosts, either may have the bad port. */
    place->kind =
        cable->ends[1].node && !is_switch(cable->ends[1].node) ? PLACE_NOWHERE : PLACE_LINK;
    place->link = cable_name(arena, cable);
    if (cable->ends[1].node)
        symptom->test = test_of(arena, place->link);
    *LIST_ADD(scratch, &place->aliases) = place->link;
    FOR_EACH_IN_ARRAY (end, cable->ends) {
        if (!end->node)
            continue;
        *LIST_ADD(scratch, &place->aliases) = end->node->name;
        *LIST_ADD(scratch, &place->aliases) = ib_end_name(scratch, *end);
        text_list_add(scratch, &guids, "%s is %s", end->node->name,
                      ib_guid_for_tools(scratch, end->node->guid));
        add_host(graph, place, *end);
        symptom_marks(graph, symptom, *end);
    }
    account_say(arena, &symptom->account, "GUIDs: %s", text_list_join(scratch, &guids, "; "));
}

void symptom_at_switch(const struct graph *graph, struct symptom *symptom,
                       const struct ib_node *node)
{
    struct arena *arena = graph->diagnosis->arena;

    symptom->test = test_of(arena, node->name);
    place_of(symptom)->kind = PLACE_LINK;
    *LIST_ADD(graph->diagnosis->scratch, marks_of(symptom)) =
        (struct ib_end){.node = graph_node(graph, node->guid)};
    *LIST_ADD(graph->diagnosis->scratch, &place_of(symptom)->aliases) = node->name;
    account_text(arena, &symptom->account, "switch", node->name);
    account_say(arena, &symptom->account, "GUID: %s is %s", node->name,
                ib_guid_for_tools(arena, node->guid));
}

void symptom_suggests(const struct graph *graph, struct symptom *symptom, const char *program,
                      struct ib_end end)
{
    struct arena *arena = graph->diagnosis->arena;
    const struct ib_host_port *reader = &graph->subnet->reader;

    if (!reader->host || (end.port && !end.port->lid))
        return;
    struct text_list *words = fix_run(
        arena, &symptom->account.fix, reader->host, AS_ROOT,
        WORDS(program, "-C", reader->device, "-P", arena_printf(arena, "%u", reader->port)));

    if (end.port) {
        text_list_add(arena, words, "%u", end.port->lid);
        text_list_add(arena, words, "%u", end.port->number);
    }
}

void symptoms_sum_up_advice(struct diagnosis *diagnosis, size_t first)
{
    struct arena *scratch = diagnosis->scratch;
    struct symptom_list *symptoms = &diagnosis->symptoms;
    struct kind {
        size_t count;
        struct symptom *rest;
    } *kinds = ARENA_ARRAY(scratch, struct kind, symptoms->count - first + 1);
    struct map indexes = {0};
    size_t kept = first;

    for (size_t i = first; i < symptoms->count; i++) {
        struct symptom *symptom = symptoms->items[i];
        struct kind *kind = symptom->result == RESULT_INFO && symptom->kind
                                ? &kinds[map_add(scratch, &indexes, symptom->kind, i - first)]
                                : NULL;

        if (!kind || ++kind->count <= MOST_ADVICE_OF_A_KIND + 1) {
            symptoms->items[kept++] = symptom;
            if (kind)
                kind->rest = symptom;
            continue;
        }
        struct account *account = &kind->rest->account;

        if (kind->count == MOST_ADVICE_OF_A_KIND + 2) {
            *account = (struct account){.evidence = kind->rest->as_consequence};
            *place_of(kind->rest) = (struct place){0};
        }
        account->summary = arena_printf(diagnosis->arena, "and %zu more %s",
                                        kind->count - MOST_ADVICE_OF_A_KIND, symptom->kind);
        *LIST_ADD(diagnosis->arena, &account->evidence) = symptom->account.summary;
        FOR_EACH (end, marks_of(symptom))
            *LIST_ADD(scratch, marks_of(kind->rest)) = *end;
    }
    symptoms->count = kept;
}

static void mark(const struct fault *fault, const struct symptom_list *symptoms)
{
    const uint32_t finding = (uint32_t)fault->finding + 1;

    FOR_EACH (symptom, symptoms) {
        if ((*symptom)->type != &marking)
            continue;
        FOR_EACH (end, marks_of(*symptom)) {
            uint32_t *own = end->port ? &end->port->finding : &end->node->finding;

            if (!*own || finding < *own)
                *own = finding;
        }
    }
}

void symptoms_mark_ports(const struct diagnosis *diagnosis)
{
    FOR_EACH (fault, &diagnosis->faults) {
        mark(*fault, &(*fault)->symptoms);
        mark(*fault, &(*fault)->consequences);
    }
}
