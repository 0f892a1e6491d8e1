#include "diagnose/idle_ports.h"

#include "core/base/hostrange.h"
#include "core/report/observations.h"
#include "core/report/scope.h"
#include "core/report/soak.h"
#include "diagnose/wording.h"
#include "perf/plan/plan.h"

/* One port's name, and the hosts on which it was left out. */
struct idle_port {
    const char *label;
    struct text_list hosts;
};

/* The ports that were left out for one reason. It reads "WHAT (PORTS: WHY)". */
struct omission {
    const char *what;
    const char *why; /* or NULL */
    struct LIST_OF(struct idle_port) ports;
    struct map places; /* in `ports`, by label */
};

struct omissions {
    const struct diagnosis *diagnosis;
    struct endpoint_list *used; /* by host: the ports that were tried */
    bool crossed_rails;
    size_t hosts_read;
    struct LIST_OF(struct omission) list;
};

static void note_use(struct omissions *omissions, const struct endpoint *endpoint)
{
    const struct diagnosis *diagnosis = omissions->diagnosis;

    nics_add(diagnosis->scratch, &omissions->used[node_of_host(&diagnosis->nodes, endpoint->host)],
             endpoint);
}

static void find_ports_in_use(struct omissions *omissions)
{
    const struct report *report = omissions->diagnosis->report;

    FOR_EACH (cell, &report->cells) {
        omissions->crossed_rails |= cell_crosses_rails(cell);
        if (cell->result == RESULT_SKIP)
            continue;
        note_use(omissions, cell->from);
        note_use(omissions, cell->to);
    }
    FOR_EACH (mesh, &report->meshes) {
        FOR_EACH (member, &mesh->members) {
            omissions->crossed_rails |= member->endpoint->rail != mesh->rail;
            if (!member->error || !member->error->unsupported)
                note_use(omissions, member->endpoint);
        }
    }
    for (size_t i = 0; report->observations && i < report->observations->pairs.count; i++) {
        if (report->observations->pairs.items[i].observations.count > 0)
            note_use(omissions, &report->observations->pairs.items[i].from);
    }
    omissions->crossed_rails |= report->soak && report->criteria.cross_rail;
    for (size_t i = 0; report->soak && i < report->soak->members.count; i++)
        note_use(omissions, &report->soak->members.items[i].endpoint);
}

/* The first host's reason stands for all that leave out ports of one kind. */
static void omit(struct omissions *omissions, const struct host *host, const char *label,
                 const char *what, const char *why)
{
    struct arena *scratch = omissions->diagnosis->scratch;
    struct omission *omission = LIST_FIND(&omissions->list, what, what);

    if (!omission) {
        omission = LIST_ADD(scratch, &omissions->list);
        *omission = (struct omission){what, .why = why};
    }
    const size_t fresh = omission->ports.count;
    const size_t place = map_add(scratch, &omission->places, label, fresh);

    if (place == fresh)
        LIST_ADD(scratch, &omission->ports)->label = label;
    *LIST_ADD(scratch, &omission->ports.items[place].hosts) = host->name;
}

static void omit_by_flags(struct omissions *omissions, const struct host *host, bool has_traffic)
{
    const struct diagnosis *diagnosis = omissions->diagnosis;

    FOR_EACH (device, &host->facts->devices.value) {
        FOR_EACH (port, &device->ports) {
            if (criteria_selects(&diagnosis->report->criteria, device->name, port->number) ||
                (has_traffic && !port_is_active(port)))
                continue;
            omit(omissions, host, port_label(diagnosis->scratch, device, port),
                 has_traffic ? "traffic on ports that --device or --exclude left out"
                             : "ports that were left out",
                 NULL);
        }
    }
}

static void omit_fabric_port(struct omissions *omissions, const struct host *host,
                             const struct port_view *view, bool host_was_tried)
{
    const struct diagnosis *diagnosis = omissions->diagnosis;
    const struct report *report = diagnosis->report;
    const bool took_one_port = host_was_tried && !diagnosis->nodes.last_rail;
    const char *why = NULL;

    /* The checks and the failed cells speak for a dead port, where there are any. */
    if (!port_is_usable(view)) {
        if (host_was_tried && !criteria_has_checks(&report->criteria))
            omit(omissions, host, view->subject, "fabric ports that do not work", "-d says why");
        return;
    }
    if (host->data_address)
        why = "-H gives a data address";
    else if (took_one_port && !report->observations)
        why = "-t tests every rail, and so does --device all";
    else if (host_was_tried)
        why = "no subnet or route leads from there to a working port of a peer";
    omit(omissions, host, view->subject, "traffic on other ports", why);
}

static void omit_unused(struct omissions *omissions, const struct host *host,
                        const struct endpoint_list *used)
{
    struct arena *scratch = omissions->diagnosis->scratch;
    const struct scoped_port_list ports =
        scope_ports(scratch, &omissions->diagnosis->report->criteria, host);
    const bool was_tried = ANY_OF(nic, used, (*nic)->device);

    FOR_EACH (port, &ports) {
        const struct port_view *view = port->view;

        if (ANY_OF(nic, used,
                   (*nic)->port == view->port->number &&
                       text_equal((*nic)->device, view->device->name)))
            continue;
        if (port->scope == SCOPE_NOT_THE_JOBS)
            omit(omissions, host, view->subject,
                 arena_printf(scratch, "traffic on ports that %s leaves out", port->variable),
                 NULL);
        else if (view->role == ROLE_FABRIC)
            omit_fabric_port(omissions, host, view, was_tried);
        else if (port_is_up(view))
            omit(omissions, host, view->subject,
                 arena_printf(scratch, "traffic on %s ports", port_role_names[view->role]),
                 view->role_reason);
    }
}

/* A name means another port on each host that orders its devices otherwise, so hosts are named. */
static void list_omission(const struct omissions *omissions, const struct omission *omission)
{
    struct arena *scratch = omissions->diagnosis->scratch;
    struct report *report = omissions->diagnosis->report;
    struct text_list labels = {0};

    FOR_EACH (port, &omission->ports) {
        if (port->hosts.count == omissions->hosts_read)
            *LIST_ADD(scratch, &labels) = port->label;
        else
            text_list_add(scratch, &labels, "%s %s", hostrange_fold(scratch, &port->hosts),
                          port->label);
    }
    text_list_add(&report->arena, &report->untested, "%s (%s%s%s)", omission->what,
                  words_few(scratch, labels), omission->why ? ": " : "", omission->why ?: "");
}

void list_idle_ports(const struct diagnosis *diagnosis, bool has_traffic)
{
    struct report *report = diagnosis->report;
    struct omissions omissions = {
        diagnosis,
        .used = ARENA_ARRAY(diagnosis->scratch, struct endpoint_list, diagnosis->nodes.count)};

    find_ports_in_use(&omissions);
    FOR_EACH (host, &report->hosts) {
        if (!host->facts)
            continue;
        omissions.hosts_read++;
        if (has_traffic)
            omit_unused(&omissions, host, &omissions.used[host - report->hosts.items]);
        omit_by_flags(&omissions, host, has_traffic);
    }
    FOR_EACH (omission, &omissions.list)
        list_omission(&omissions, omission);
    if (diagnosis->nodes.last_rail > 1 && omissions.hosts_read > 1 && !omissions.crossed_rails)
        *LIST_ADD(&report->arena, &report->untested) =
            "traffic from one rail to another (-p --cross-rail tests it)";
}
