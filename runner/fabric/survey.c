#include "runner/fabric/survey.h"

#include "core/model/search.h"
#include "core/report/ib_fabric.h"
#include "core/report/selection.h"
#include "runner/hosts/fleet.h"
#include "runner/hosts/link.h"
#include "runner/loop.h"

#include <errno.h>

#define LIST_PATIENCE_MS 30000
/* libibnetdisc gives no sign of life while it works. 5,000 nodes take it seconds. */
#define WALK_PATIENCE_MS 180000
#define MOST_SUBNETS 64
#define MOST_FAILED_WALKS 16 /* what stops one host mostly stops them all */

struct question {
    struct run *run;
    size_t host;
    bool open;
    struct ib_answer answer;
};

static void take_answer(void *owner, enum operation op, const struct reply *reply)
{
    struct question *question = owner;
    struct arena *arena = &question->run->report->arena;
    struct ib_answer *answer = &question->answer;
    struct error error;

    (void)op;
    question->open = false;
    if (reply->error) {
        answer->subnet.reader.unread = arena_strdup(arena, reply->error->message);
    } else if (codec_decode(&ib_answer_codec, reply->body, answer, arena, &error) < 0 ||
               ib_subnet_check(&answer->subnet, &error) < 0) {
        *answer = (struct ib_answer){.subnet.reader.unread = "the agent's answer is malformed"};
        link_distrust(fleet_link(question->run->fleet, question->host), error.text);
    }
}

/* In the report's arena, since an interrupted run leaves it open. */
static struct question *ask(struct run *run, size_t host, struct ib_request request)
{
    struct question *question = ARENA_NEW(&run->report->arena, struct question);
    json_t *body = codec_encode(&ib_request_codec, &request);

    *question = (struct question){run, host, .open = true};
    link_request(fleet_link(run->fleet, host),
                 (struct request){0, OP_FABRIC, "fabric",
                                  request.device ? WALK_PATIENCE_MS : LIST_PATIENCE_MS, body},
                 take_answer, question);
    json_decref(body);
    return question;
}

static struct ib_answer await(const struct question *question)
{
    while (question->open && !question->run->report->interrupted)
        loop_turn(question->run->loop, 0);
    return question->answer;
}

/* NVSwitches have a subnet of their own; and a virtual function is on that of its physical one. */
static bool leads_to_a_subnet(const struct port_view_list *views, const struct ib_host_port *port)
{
    const struct port_view *own =
        FIRST_OF(view, views, text_equal(view->device->name, port->device));

    if (!own)
        return true;
    return !port_manages_nvswitch(own) &&
           !(port_is_virtual(own) &&
             ANY_OF(view, views, view->fabric == FABRIC_INFINIBAND && !port_is_virtual(view)));
}

static struct ib_host_port_list list_host_ports(struct run *run, struct arena *scratch)
{
    struct report *report = run->report;
    struct LIST_OF(struct question *) questions = {0};
    struct ib_host_port_list ports = {0};

    FOR_EACH (host, &report->hosts) {
        if (host->failure.cause == CAUSE_NONE)
            *LIST_ADD(scratch, &questions) =
                ask(run, (size_t)(host - report->hosts.items), (struct ib_request){0});
    }
    FOR_EACH (question, &questions) {
        const struct ib_answer answer = await(*question);
        const struct host *host = &report->hosts.items[(*question)->host];
        const struct port_view_list views = select_ports(scratch, &report->criteria, host);

        if (answer.subnet.reader.unread && host->failure.cause == CAUSE_NONE)
            *LIST_ADD(&report->arena, &ports) = (struct ib_host_port){
                host->name, "", 0, "", .linked = true, .unread = answer.subnet.reader.unread};
        FOR_EACH (port, &answer.ports) {
            port->host = host->name;
            if (criteria_selects(&report->criteria, port->device, port->port) &&
                leads_to_a_subnet(&views, port))
                *LIST_ADD(&report->arena, &ports) = *port;
        }
    }
    return ports;
}

/* An adapter's two ports may be on two subnets; a switch is on one. */
static const char *key_of(struct arena *arena, const char *guid, unsigned int port)
{
    return arena_printf(arena, "%s %u", guid, port);
}

/* False where it is a subnet that has been read: one whose discovery had missed this port. */
static bool note_ports(struct arena *scratch, struct map *seen, const struct ib_subnet *subnet)
{
    const bool is_known = ANY_OF(node, &subnet->nodes,
                                 node->kind == IB_KIND_SWITCH &&
                                     map_find(seen, key_of(scratch, node->guid, 0), NULL));

    FOR_EACH (node, &subnet->nodes) {
        if (node->kind == IB_KIND_SWITCH) {
            map_add(scratch, seen, key_of(scratch, node->guid, 0), 0);
            continue;
        }
        FOR_EACH (port, &node->ports)
            map_add(scratch, seen, key_of(scratch, node->guid, port->number), 0);
    }
    return !is_known;
}

static bool is_seen(struct arena *scratch, const struct map *seen, const struct ib_host_port *port)
{
    return map_find(seen, key_of(scratch, port->node_guid, port->port), NULL);
}

static void read_subnets(struct run *run, struct arena *scratch, struct ib_survey *survey,
                         struct text_list routed)
{
    struct report *report = run->report;
    struct ib_host_port last_failure = {0};
    struct map seen = {0};
    size_t failures = 0;
    size_t walks = 0;

    FOR_EACH (port, &survey->host_ports) {
        if (!port->linked || port->unread || report->interrupted || is_seen(scratch, &seen, port))
            continue;
        /* A refusal comes at once, so the next host may as well be asked. */
        if (last_failure.cause != CAUSE_NONE && text_equal(last_failure.host, port->host)) {
            port->cause = last_failure.cause;
            port->unread = last_failure.unread;
            continue;
        }
        if (failures == MOST_FAILED_WALKS || walks == MOST_SUBNETS) {
            port->unread = "it was not tried, after so many others; name it with -H and --device";
            continue;
        }
        struct ib_subnet subnet = await(ask(run, report_host_index(report, port->host),
                                            (struct ib_request){port->device, port->port, routed}))
                                      .subnet;

        if (subnet.nodes.count == 0) {
            port->cause = subnet.reader.cause;
            port->unread = subnet.reader.unread ?: "the run was stopped";
            last_failure = *port;
            failures += port->cause == CAUSE_NONE;
            continue;
        }
        walks++;
        subnet.reader = *port;
        if (note_ports(scratch, &seen, &subnet))
            *LIST_ADD(&report->arena, &survey->subnets) = subnet;
    }
    FOR_EACH (port, &survey->host_ports) {
        if (is_seen(scratch, &seen, port)) {
            port->cause = CAUSE_NONE;
            port->unread = NULL;
        }
    }
}

void fabric_survey(struct run *run, bool with_routes)
{
    struct report *report = run->report;
    struct arena scratch = {0};
    struct text_list routed = {0};

    if (report->interrupted)
        return;
    report->progress = (struct progress){.activity = "reading the fabric", .total = 1};
    struct ib_survey survey = {.host_ports = list_host_ports(run, &scratch)};

    for (size_t i = 0; with_routes && i < survey.host_ports.count; i++)
        *LIST_ADD(&scratch, &routed) = survey.host_ports.items[i].node_guid;
    read_subnets(run, &scratch, &survey, routed);
    if (!report->interrupted) {
        report->fabric->earlier = report->fabric->now;
        report->fabric->now = survey;
    }
    report->progress = (struct progress){0};
    arena_free(&scratch);
}
