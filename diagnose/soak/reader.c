/* Reads a soak: its incidents, the faults that hosts told of meanwhile, and its stray losses. */
#include "diagnose/soak/reader.h"

#include "core/base/hostrange.h"
#include "core/base/units.h"
#include "core/model/mesh.h"
#include "core/model/search.h"
#include "diagnose/soak/troubles.h"
#include "diagnose/trace/trace.h"

#include <inttypes.h>
#include <string.h>

#define STEP "soak"
#define MOST_APART 8 /* findings of one cause; more hosts than that share one */

struct soak_reading {
    struct diagnosis *diagnosis;
    struct soak_view view;
    struct trouble_list troubles;
    struct map by_key;
    size_t of_cause[CAUSE_COUNT];
};

/* The address holds until the next call. */
static struct trouble *trouble_at(struct soak_reading *reading, enum cause cause,
                                  enum result result, const struct place *place)
{
    struct arena *scratch = reading->diagnosis->scratch;
    const char *key = arena_printf(scratch, "%d %d %d %s", cause, result, place->kind,
                                   soak_place_text(scratch, reading->view.nodes, place));
    const size_t fresh = reading->troubles.count;
    const size_t index = map_add(scratch, &reading->by_key, key, fresh);

    if (index == fresh) {
        *LIST_ADD(scratch, &reading->troubles) = (struct trouble){cause, result, .place = *place};
        reading->of_cause[cause]++;
    }
    return &reading->troubles.items[index];
}

static void add_incidents_and_events(struct soak_reading *reading)
{
    const struct soak_view *view = &reading->view;
    struct arena *scratch = view->arena;
    bool *told = ARENA_ARRAY(scratch, bool, view->soak->events.count);

    FOR_EACH (incident, &view->incidents) {
        struct trouble *trouble =
            trouble_at(reading, incident->cause, incident->result, &incident->place);

        *LIST_ADD(scratch, &trouble->incidents) = (size_t)(incident - view->incidents.items);
        FOR_EACH (event, &incident->events)
            told[*event - view->soak->events.items] |= incident->result == RESULT_FAIL;
    }
    FOR_EACH (event, &view->soak->events) {
        struct place place = {.kind = PLACE_HOST};

        if (event->result != RESULT_FAIL || told[event - view->soak->events.items])
            continue;
        *LIST_ADD(scratch, &place.nodes) = node_of_event(view, event);
        struct trouble *trouble = trouble_at(reading, event->cause, RESULT_FAIL, &place);
        *LIST_ADD(scratch, &trouble->events) = event;
    }
}

static void add_scatterings(struct soak_reading *reading)
{
    const struct soak_view *view = &reading->view;

    FOR_EACH (scattering, &view->scatterings) {
        if (scattering->result == RESULT_FAIL)
            trouble_at(reading, scattering->cause, RESULT_FAIL, &scattering->place)->scattering =
                scattering;
        else
            report_add_note(
                reading->diagnosis->report,
                "%s lost one or two at a time (%s), which is too few to count as a fault.",
                units_count(view->arena, scattering->whole.bad, "probe"),
                soak_place_text(view->arena, view->nodes, &scattering->place));
    }
}

static void add_symptom(struct soak_reading *reading, struct trouble *trouble)
{
    struct diagnosis *diagnosis = reading->diagnosis;
    const struct soak_member *members = reading->view.soak->members.items;
    const struct spell *example = trouble_example(&reading->view, trouble);
    const struct node *node = &diagnosis->nodes.items[trouble->place.nodes.items[0]];
    struct symptom *symptom = symptom_add(diagnosis->scratch, &diagnosis->symptoms, trouble->cause);

    trouble_doubt_host(diagnosis->report, &reading->view, trouble);
    symptom->result = trouble->result;
    symptom->step = STEP;
    symptom->account = trouble_account(diagnosis, &reading->view, trouble);
    text_list_add(diagnosis->arena, &symptom->as_consequence, "%s", symptom->account.summary);
    if (example)
        *LIST_ADD(diagnosis->scratch, &symptom->traffic) = (struct traffic){
            &members[example->from].endpoint, &members[example->to].endpoint, NULL};
    if (trouble->place.kind != PLACE_HOST || trouble->place.nodes.count > 1)
        symptom->place = &trouble->place;
    else if (example && node->nic->rail == 0)
        symptom->site = site_at(symptom->traffic.items, node->host->name);
    if (!symptom->place && !symptom->site.host)
        symptom->site = (struct site){node->host->name, .nic = node->nic};
    if (reading->of_cause[trouble->cause] <= MOST_APART)
        symptom->kind = symptom->account.summary;
    trouble->symptom = symptom;
    if (example && trouble->cause == CAUSE_BAD_PATH)
        trace_explain(diagnosis->arena, &diagnosis->nodes,
                      soak_trace_of(reading->view.soak, example)
                          ?: trace_new(diagnosis->arena, diagnosis->report,
                                       symptom->traffic.items->from, symptom->traffic.items->to,
                                       &(struct label_list){0}, &(struct label_list){0}),
                      &diagnosis->symptoms);
}

static void add_absent_member(struct diagnosis *diagnosis, const struct soak_member *member)
{
    const struct probe_error *error = member->error;
    struct symptom *symptom =
        symptom_add(diagnosis->scratch, &diagnosis->symptoms, error->cause ?: CAUSE_UNKNOWN);

    symptom->step = STEP;
    symptom->stages = AT(error->stage);
    symptom->site = (struct site){member->endpoint.host, .nic = &member->endpoint};
    const char *own_name = arena_printf(diagnosis->scratch, "%s: ", member->endpoint.host);
    const size_t skipped = text_starts_with(error->message, own_name) ? strlen(own_name) : 0;

    symptom->account = (struct account){
        arena_printf(diagnosis->arena, "no probe could be sent: %s", error->message + skipped),
        .fix = error->fix};
    ADVISE(diagnosis->arena, &symptom->account, UETDIAG("-d"));
}

/* For --retest. A member passes with any peer, and with each one that failed before. */
static void note_passes(struct diagnosis *diagnosis, const struct soak *soak)
{
    FOR_EACH (from, &soak->members) {
        FOR_EACH (to, &soak->members) {
            if (from->sent && to->sent && from->mesh == to->mesh)
                *LIST_ADD(diagnosis->scratch, &diagnosis->passed_steps) = (struct passed_step){
                    STEP, {&from->endpoint, from == to ? NULL : &to->endpoint, NULL}};
        }
    }
}

static void *read_soak(struct diagnosis *diagnosis)
{
    struct soak *soak = diagnosis->report->soak;

    if (!soak)
        return NULL;
    struct soak_reading *reading = ARENA_NEW(diagnosis->scratch, struct soak_reading);

    reading->diagnosis = diagnosis;
    reading->view = soak_conclude(diagnosis->arena, diagnosis->scratch, soak, &diagnosis->nodes);
    add_incidents_and_events(reading);
    add_scatterings(reading);
    FOR_EACH (trouble, &reading->troubles)
        add_symptom(reading, trouble);
    FOR_EACH (member, &soak->members) {
        if (member->error && !member->error->unsupported && member->error->code != EHOSTDOWN)
            add_absent_member(diagnosis, member);
    }
    if (diagnosis->report->retest.count > 0 && !diagnosis->report->interrupted)
        note_passes(diagnosis, soak);
    return reading;
}

static void list_untested(const struct diagnosis *diagnosis, const struct soak *soak)
{
    struct arena *arena = diagnosis->arena;
    struct report *report = diagnosis->report;
    bool *probed = ARENA_ARRAY(diagnosis->scratch, bool, diagnosis->nodes.count);
    struct endpoint_list idle = {0};
    struct text_list absent = {0};

    FOR_EACH (member, &soak->members) {
        probed[node_of_host(&diagnosis->nodes, member->endpoint.host)] = true;
        if (!member->sent)
            *LIST_ADD(diagnosis->scratch, &idle) = &member->endpoint;
    }
    for (size_t i = 0; i < report->hosts.count; i++) {
        if (!probed[i] && !report->hosts.items[i].failure.cause)
            *LIST_ADD(diagnosis->scratch, &absent) = report->hosts.items[i].name;
    }
    *LIST_ADD(arena, &report->untested) = test_has(soak->test, TEST_NEEDS_DEVICE)
                                              ? "large messages and load (-t tests them)"
                                              : "RDMA (these probes were plain UDP)";
    if (idle.count > 0)
        text_list_add(arena, &report->untested, "%s (sent no probe)", nics_text(arena, &idle));
    if (absent.count > 0)
        text_list_add(arena, &report->untested, "%s (not there at the start)",
                      hostrange_fold(arena, &absent));
    if (soak->most_peers)
        text_list_add(arena, &report->untested, "pairs beyond %s of each NIC",
                      units_count(arena, soak->most_peers, "peer"));
}

static const char *sum_up_soak(struct diagnosis *diagnosis, void *state)
{
    const struct soak_reading *reading = state;
    const struct soak *soak = diagnosis->report->soak;

    if (!reading)
        return diagnosis->report->mode == MODE_SOAK ? "no probe was sent" : NULL;
    FOR_EACH (trouble, &reading->troubles) {
        FOR_EACH (index, &trouble->incidents) {
            struct episode *episode = &soak->episodes.items[*index];

            episode->result = trouble->symptom->waived ? RESULT_INFO : trouble->result;
            episode->placed &= !trouble->may_be_uplink;
        }
    }
    list_untested(diagnosis, soak);
    if (reading->view.excused_probes)
        text_list_add(diagnosis->arena, &diagnosis->report->untested,
                      "%s that went unanswered while a prober was short of CPU",
                      units_count(diagnosis->arena, reading->view.excused_probes, "probe"));
    if (soak->forgotten)
        report_add_note(diagnosis->report,
                        "To bound its memory, this run forgot %" PRIu64
                        " lesser losses and events, so some episodes may be missing.",
                        soak->forgotten);
    if (soak->probes > 0)
        return NULL;

    const struct soak_member *refused = FIRST_OF(member, &soak->members, member->error);
    if (!refused)
        return "no probe was sent: it takes two hosts with a port on one network";
    return arena_printf(diagnosis->arena, "no probe was sent: on %s, %s", refused->endpoint.host,
                        refused->error->message);
}

const struct reader soak_reader = {read_soak, sum_up_soak};
