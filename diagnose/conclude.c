/* From faults to findings. Like faults on any number of ports and hosts become one entry. */
#include "core/base/hostrange.h"
#include "core/base/units.h"
#include "diagnose/stages.h"
#include "diagnose/wording.h"

#include <stdlib.h>

#define MOST_EVIDENCE_LINES 16

/* One line of evidence, and where it holds. */
struct statement {
    const char *text;
    struct text_list hosts;
    struct text_list subjects;
};

struct statements {
    struct LIST_OF(struct statement) kept;
    size_t left_out;
};

/* Symptoms come host by host and subject by subject, so a repeat is mostly the last entry. */
static void add_name(struct arena *arena, struct text_list *names, const char *name)
{
    if (name && (names->count == 0 || !text_equal(names->items[names->count - 1], name)))
        *LIST_ADD(arena, names) = name;
}

static struct text_list each_once(struct arena *arena, const struct text_list *names)
{
    struct map seen = {0};
    struct text_list unique = {0};

    FOR_EACH (name, names) {
        if (map_add(arena, &seen, *name, unique.count) == unique.count)
            *LIST_ADD(arena, &unique) = *name;
    }
    return unique;
}

static void state(struct arena *arena, struct statements *statements, struct site site,
                  const char *text)
{
    struct statement *statement = NULL;

    FOR_EACH (kept, &statements->kept) {
        if (text_equal(kept->text, text))
            statement = kept;
    }
    if (!statement && statements->kept.count == MOST_EVIDENCE_LINES) {
        statements->left_out++;
        return;
    }
    statement = statement ?: LIST_ADD(arena, &statements->kept);
    statement->text = text;
    add_name(arena, &statement->hosts, site.host);
    add_name(arena, &statement->subjects, site.subject);
}

/* A line says where it holds unless it holds for all of the finding's hosts and subjects. */
static void add_statements(struct arena *arena, const struct statements *statements,
                           size_t host_count, size_t subject_count, struct account *account)
{
    FOR_EACH (statement, &statements->kept) {
        const struct text_list hosts = each_once(arena, &statement->hosts);
        const struct text_list subjects = each_once(arena, &statement->subjects);
        const char *line =
            words_about(arena, subjects.count < subject_count ? words_few(arena, subjects) : NULL,
                        statement->text);

        *LIST_ADD(arena, &account->evidence) = words_about(
            arena, hosts.count && hosts.count < host_count ? hostrange_fold(arena, &hosts) : NULL,
            line);
    }
    if (statements->left_out)
        account_say(arena, account, "and %zu more lines, in the rows of --json",
                    statements->left_out);
}

static bool have_same_sentences(const struct fix *a, const struct fix *b)
{
    for (size_t i = 0; i < a->count && a->count == b->count; i++) {
        if (!text_equal(a->items[i].text, b->items[i].text))
            return false;
    }
    return a->count == b->count;
}

/* The first symptom's fix, with the commands of all those that read like it. */
static struct fix merged_fix(struct arena *arena, const struct fault *fault, bool several_hosts)
{
    const struct fix *model = &fault->first->account.fix;
    struct text_list others = {0};
    struct fix fix = {0};

    for (size_t i = 0; i < model->count; i++) {
        FOR_EACH (each, &fault->symptoms) {
            const struct fix *own = &(*each)->account.fix;
            const struct site *site = &(*each)->site;

            if (*each == fault->first || (!model->items[i].text && have_same_sentences(own, model)))
                *LIST_ADD(arena, &fix) = own->items[i];
            else if (i == 0 && !have_same_sentences(own, model))
                *LIST_ADD(arena, &others) =
                    several_hosts && site->subject
                        ? arena_printf(arena, "%s %s", site->host, site->subject)
                        : site->subject ?: site->host;
        }
    }
    if (others.count > 0)
        fix_say(arena, &fix, "Do likewise for %s.", words_few(arena, each_once(arena, &others)));
    return fix;
}

struct account merged_account(struct arena *arena, const struct fault *fault, size_t host_count)
{
    const struct symptom *first = fault->first;
    struct account account = {.details = first->account.details, .advice = first->account.advice};
    struct statements statements = {0};
    struct text_list subjects = {0};
    bool one_summary = true;

    FOR_EACH (symptom, &fault->symptoms) {
        one_summary &= text_equal((*symptom)->account.summary, first->account.summary);
        add_name(arena, &subjects, (*symptom)->site.subject);
    }
    subjects = each_once(arena, &subjects);
    account.summary =
        one_summary ? words_about(arena, words_few(arena, subjects), first->account.summary)
                    : arena_printf(arena, "%s (and %zu more like it)",
                                   words_about(arena, first->site.subject, first->account.summary),
                                   fault->symptoms.count - 1);
    FOR_EACH (each, &fault->symptoms) {
        const struct symptom *symptom = *each;

        if (!one_summary || symptom->account.evidence.count == 0)
            state(arena, &statements, symptom->site, symptom->account.summary);
        FOR_EACH (line, &symptom->account.evidence)
            state(arena, &statements, symptom->site, *line);
    }
    add_statements(arena, &statements, host_count, subjects.count, &account);
    account.fix = merged_fix(arena, fault, host_count > 1);
    return account;
}

static void add_consequences(struct arena *arena, const struct fault *fault, size_t host_count,
                             struct account *account)
{
    struct statements statements = {0};
    size_t lost_cells = 0;

    FOR_EACH (each, &fault->consequences) {
        const struct symptom *symptom = *each;

        FOR_EACH (line, &symptom->as_consequence) {
            if (!text_list_has(&account->evidence, *line))
                state(arena, &statements,
                      (struct site){.host = symptom->row ? symptom->site.host : NULL}, *line);
        }
        FOR_EACH (traffic, &symptom->traffic)
            lost_cells += traffic->cell && traffic->cell->error;
    }
    add_statements(arena, &statements, host_count, 0, account);
    if (lost_cells > 0)
        account_say(arena, account, "so %s could not be measured",
                    units_count(arena, lost_cells, "cell"));
}

static void add_scenario_tests(const struct diagnosis *diagnosis, const struct fault *fault,
                               struct account *account)
{
    const struct symptom_list *const lists[] = {&fault->symptoms, &fault->consequences};
    struct text_list names = {0};

    FOR_EACH_IN_ARRAY (list, lists) {
        FOR_EACH (symptom, *list) {
            const struct cell *cell =
                (*symptom)->traffic.count ? (*symptom)->traffic.items->cell : NULL;

            if (cell && cell->workload)
                add_name(diagnosis->scratch, &names,
                         diagnosis->report->workloads.items[cell->workload - 1].name);
        }
    }
    names = each_once(diagnosis->scratch, &names);
    if (names.count == 0)
        return;
    account_say(diagnosis->arena, account, "seen in '%s'",
                text_list_join(diagnosis->scratch, &names, "', '"));
    account_text(diagnosis->arena, account, "scenario_test", names.items[0]);
}

/* With rails, a host's name alone does not say what to replace. */
static void add_nic_details(const struct diagnosis *diagnosis, const struct fault *fault,
                            struct account *account)
{
    struct arena *arena = diagnosis->arena;
    const struct node *nodes = diagnosis->nodes.items;
    bool *named = ARENA_ARRAY(diagnosis->scratch, bool, diagnosis->nodes.count);
    const struct endpoint *first = NULL;
    struct text_list labels = {0};
    bool one_port = true;
    bool one_rail = true;

    FOR_EACH (node, &fault->place.nodes)
        named[*node] = nodes[*node].nic->rail;
    FOR_EACH (site, &fault->sites) {
        const struct node *host = &nodes[node_of_host(&diagnosis->nodes, site->host)];

        for (size_t i = host->first_nic; i < host->first_nic + host->nic_count; i++)
            named[i] |= subject_names_nic(host->host, site->subject, nodes[i].nic);
    }
    const struct index_list nics = nodes_marked(diagnosis->scratch, &diagnosis->nodes, named);
    FOR_EACH (node, &nics) {
        const struct endpoint *nic = nodes[*node].nic;

        first = first ?: nic;
        one_port &= text_equal(nic->device, first->device) && nic->port == first->port;
        one_rail &= nic->rail == first->rail;
        *LIST_ADD(arena, &labels) = endpoint_label(arena, nic);
    }
    if (!first)
        return;
    account_text(arena, account, "nics", text_list_join(arena, &labels, ", "));
    if (one_port && first->device) {
        account_text(arena, account, "device", first->device);
        account_number(arena, account, "port", first->port);
    }
    if (one_rail)
        account_number(arena, account, "rail", first->rail);
}

/* Whether a host that was not reached is at fault has been weighed before it was placed. */
static bool is_placed(const struct fault *fault)
{
    const enum cause cause = fault->first->cause;

    return (fault->place.kind == PLACE_HOST || fault->place.kind == PLACE_LINK) &&
           (!cause_may_be_the_runs(cause) ||
            (cause == CAUSE_HOST_UNREACHABLE && fault->first->row));
}

/* What a host saw of its own port, the fabric may have seen with both ends. */
static const char *link_of(const struct fault *fault)
{
    for (size_t i = 0; !fault->place.link && i < fault->consequences.count; i++) {
        const struct symptom *other = fault->consequences.items[i];

        if (other->cause == fault->first->cause && other->place && other->place->link)
            return other->place->link;
    }
    return fault->place.link;
}

static struct finding finding_of(const struct diagnosis *diagnosis, const struct fault *fault)
{
    struct arena *arena = diagnosis->arena;
    const struct symptom *first = fault->first;
    const struct place *place = &fault->place;
    struct finding finding = {.cause = first->cause,
                              .result = fault->excuse ? RESULT_INFO : first->result,
                              .hosts = words_host_names(diagnosis, &place->nodes),
                              .placed = is_placed(fault),
                              .waived = fault->excuse == EXCUSED_BY_WAIVER};
    struct account account = first->type->describe
                                 ? first->type->describe(diagnosis, fault)
                                 : merged_account(arena, fault, finding.hosts.count);

    FOR_EACH (host, &place->strangers)
        text_list_add_unique(arena, &finding.hosts, *host);
    add_consequences(arena, fault, finding.hosts.count, &account);
    add_scenario_tests(diagnosis, fault, &account);
    if (diagnosis->nodes.last_rail)
        add_nic_details(diagnosis, fault, &account);
    if (link_of(fault))
        account_text(arena, &account, "link", link_of(fault));
    FOR_EACH (group, &place->groups) {
        const struct text_list names = words_host_names(diagnosis, group);

        *LIST_ADD(arena, &finding.sides) = hostrange_fold(arena, &names);
    }
    finding.fix = advice_to_fix(diagnosis, fault, &account);
    remedies_add(diagnosis, fault, &account, &finding.fix);
    finding.summary = account.summary;
    finding.evidence = account.evidence;
    finding.details = account.details;
    return finding;
}

static bool is_own(const struct fault *fault)
{
    return fault->first->site.host != NULL;
}

/* The faults of one batch that hosts have by themselves, and that are waived alike, as one. */
static struct fault joined_from(const struct diagnosis *diagnosis, size_t first, bool *taken)
{
    struct arena *scratch = diagnosis->scratch;
    const struct fault *lead = diagnosis->faults.items[first];
    struct fault joint = {lead->first, .place.kind = lead->place.kind, .excuse = lead->excuse};

    for (size_t i = first; i < diagnosis->faults.count; i++) {
        struct fault *fault = diagnosis->faults.items[i];

        if (fault->batch != lead->batch)
            break;
        if (!is_own(fault) || fault->excuse != lead->excuse ||
            fault->place.kind != lead->place.kind)
            continue;
        taken[i] = true;
        fault->finding = diagnosis->report->findings.count;
        *LIST_ADD(scratch, &joint.place.nodes) = fault->place.nodes.items[0];
        *LIST_ADD(scratch, &joint.sites) = fault->sites.items[0];
        FOR_EACH (symptom, &fault->symptoms)
            *LIST_ADD(scratch, &joint.symptoms) = *symptom;
        FOR_EACH (symptom, &fault->consequences)
            *LIST_ADD(scratch, &joint.consequences) = *symptom;
    }
    if (joint.place.nodes.items)
        qsort(joint.place.nodes.items, joint.place.nodes.count, sizeof(size_t), compare_indexes);
    return joint;
}

void conclude_findings(const struct diagnosis *diagnosis)
{
    struct report *report = diagnosis->report;
    bool *taken = ARENA_ARRAY(diagnosis->scratch, bool, diagnosis->faults.count);

    report->findings = (struct finding_list){0};
    for (size_t rank = 0; rank < RANK_COUNT; rank++) {
        for (size_t i = 0; i < diagnosis->faults.count; i++) {
            struct fault *fault = diagnosis->faults.items[i];
            const enum result result = fault->excuse ? RESULT_INFO : fault->first->result;

            if (taken[i] || rank_of(result, fault->first->cause) != rank)
                continue;
            const struct fault whole = is_own(fault) ? joined_from(diagnosis, i, taken) : *fault;
            const struct finding finding = finding_of(diagnosis, &whole);

            fault->finding = report->findings.count;
            *LIST_ADD(&report->arena, &report->findings) = finding;
        }
    }
}
