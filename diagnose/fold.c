/*
 * Tells root causes from their consequences. A symptom is folded only into a fault whose cause can
 * explain it, and whose place contains it.
 */
#include "checks/check.h"
#include "diagnose/stages.h"

/* A fault as it bears on one site. `symptom` is its first, or a row that was folded into it. */
struct root {
    struct fault *fault;
    const struct symptom *symptom;
    const struct site *site;
};

struct root_list LIST_OF(struct root);

struct roots {
    const struct diagnosis *diagnosis;
    struct root_list *by_host;
    struct map by_link; /* into `at_links`: the first fault of each */
    struct fault_list at_links;
};

struct roots *roots_new(const struct diagnosis *diagnosis)
{
    struct roots *roots = ARENA_NEW(diagnosis->scratch, struct roots);

    roots->diagnosis = diagnosis;
    roots->by_host = ARENA_ARRAY(diagnosis->scratch, struct root_list, diagnosis->nodes.count);
    return roots;
}

static void add_root(struct roots *roots, struct root root)
{
    const size_t host = node_of_host(&roots->diagnosis->nodes, root.site->host);

    *LIST_ADD(roots->diagnosis->scratch, &roots->by_host[host]) = root;
}

void roots_add(struct roots *roots, struct fault *fault)
{
    struct arena *scratch = roots->diagnosis->scratch;

    if (fault->place.link) {
        map_add(scratch, &roots->by_link, fault->place.link, roots->at_links.count);
        *LIST_ADD(scratch, &roots->at_links) = fault;
    }
    FOR_EACH (site, &fault->sites)
        add_root(roots, (struct root){fault, fault->first, site});
}

/* Two checks, or two kinds of evidence, that saw one cause saw one fault. */
static bool is_seen_twice(const struct symptom *root, const struct symptom *symptom)
{
    return !cause_has(symptom->cause, IS_CATCH_ALL) &&
           (root->reader != symptom->reader || !text_equal(root->check, symptom->check));
}

static bool cause_fits(const struct symptom *root, const struct symptom *symptom)
{
    const bool same = root->cause == symptom->cause;

    if (symptom->type->follows_from)
        return (same || cause_explains(root->cause, symptom->cause)) &&
               symptom->type->follows_from(symptom, root);
    if (same)
        return is_seen_twice(root, symptom);
    return cause_explains(root->cause, symptom->cause) ||
           (root->result == RESULT_FAIL && (cause_infos[root->cause].stops & symptom->stages));
}

/* A waiver covers what is sure to follow from its fault, and never what only might. */
static bool shares_waiver(const struct symptom *root, const struct symptom *symptom)
{
    if (root->cause == symptom->cause)
        return !cause_has(symptom->cause, IS_DEMANDED);
    if (symptom->row)
        return symptom->site.subject && !cause_has(symptom->cause, IS_DEMANDED);
    return symptom->type->follows_from || cause_has(root->cause, IS_FATAL);
}

static bool may_explain(const struct root *root, const struct symptom *symptom)
{
    const bool is_failure = root->fault->first->result == RESULT_FAIL;

    if (symptom->corroborates)
        return is_failure && !root->fault->excuse;
    if (symptom->result == RESULT_FAIL &&
        (!is_failure || (root->fault->excuse && !shares_waiver(root->symptom, symptom))))
        return false;
    return cause_fits(root->symptom, symptom);
}

static bool is_whole_host(const struct site *site)
{
    return !site->subject && !(site->nic && site->nic->device);
}

static bool is_same_hardware(const struct host *host, const struct site *a, const struct site *b)
{
    if (a->nic && b->nic)
        return endpoint_same(a->nic, b->nic);
    if (a->nic || b->nic)
        return subject_names_nic(host, a->subject ?: b->subject, a->nic ?: b->nic);
    return text_equal(a->subject, b->subject) ||
           subjects_share_hardware(host->facts, a->subject, b->subject) ||
           subjects_share_hardware(host->earlier, a->subject, b->subject);
}

static bool contains(const struct host *host, const struct root *root,
                     const struct symptom *symptom, const struct site *site)
{
    const enum cause cause = root->symptom->cause;

    if (symptom->corroborates)
        return true;
    if (symptom->row && cause_has(symptom->cause, KEEPS_TO_SUBJECT))
        return site->subject && text_equal(site->subject, root->site->subject);
    if (is_whole_host(root->site) ||
        (cause_has(cause, IS_HOST_WIDE) && !symptom->row && !root->fault->excuse))
        return true;
    if (is_whole_host(site))
        return cause == symptom->cause || cause_has(symptom->cause, SUMS_UP_HOST);
    return is_same_hardware(host, root->site, site);
}

/* A fault that stands comes before one that is excused. */
static struct fault *graver(struct fault *a, struct fault *b)
{
    return !a || (b && a->excuse && !b->excuse) ? b : a;
}

/* `traffic` is NULL for a symptom that is the site's own. */
static struct fault *root_at(const struct roots *roots, const struct symptom *symptom,
                             const struct site *site, const struct traffic *traffic)
{
    const struct nodes *nodes = &roots->diagnosis->nodes;
    const size_t host = node_of_host(nodes, site->host);
    struct fault *found = NULL;

    FOR_EACH (root, &roots->by_host[host]) {
        const struct place *place = &root->fault->place;
        const bool is_between =
            place->kind != PLACE_HOST && place->paths.count > 0 && !symptom->corroborates;

        if (!may_explain(root, symptom) || !contains(nodes->items[host].host, root, symptom, site))
            continue;
        if (!is_between ||
            (traffic && place_is_crossed(place, (struct node_pair){node_of(nodes, traffic->from),
                                                                   node_of(nodes, traffic->to)})))
            found = graver(found, root->fault);
        if (found && !found->excuse)
            break;
    }
    return found;
}

static struct fault *root_of_traffic(const struct roots *roots, const struct symptom *symptom,
                                     const struct traffic *traffic)
{
    const struct site from = {traffic->from->host, .nic = traffic->from};
    const struct site to = {traffic->to->host, .nic = traffic->to};

    return graver(root_at(roots, symptom, &from, traffic), root_at(roots, symptom, &to, traffic));
}

/* Every site, or all of the traffic, has to be explained; but not all by one fault. */
static struct fault *find_root(const struct roots *roots, const struct symptom *symptom)
{
    const bool is_own = symptom->site.host || (symptom->place && !symptom->place->paths.count);
    const struct site_list sites =
        is_own ? sites_of_symptom(roots->diagnosis, symptom) : (struct site_list){0};
    struct fault *found = NULL;

    for (size_t i = 0; i < (is_own ? sites.count : symptom->traffic.count); i++) {
        struct fault *root = is_own ? root_at(roots, symptom, &sites.items[i], NULL)
                                    : root_of_traffic(roots, symptom, &symptom->traffic.items[i]);

        if (!root && !symptom->corroborates)
            return NULL;
        found = graver(found, root);
    }
    return found;
}

static struct fault *root_at_link(const struct roots *roots, const struct symptom *symptom)
{
    size_t index = 0;

    if (!symptom->place || !map_find(&roots->by_link, symptom->place->link, &index))
        return NULL;
    struct fault *fault = roots->at_links.items[index];

    return may_explain(&(struct root){fault, fault->first, NULL}, symptom) ? fault : NULL;
}

bool fold_symptom(struct roots *roots, struct symptom *symptom)
{
    struct fault *fault = root_at_link(roots, symptom) ?: find_root(roots, symptom);

    if (!fault)
        return false;
    *LIST_ADD(roots->diagnosis->scratch, &fault->consequences) = symptom;
    /* What follows from this row follows from its root. Advice never hides a failure, though. */
    if (symptom->row && symptom->result == fault->first->result)
        add_root(roots, (struct root){fault, symptom, &symptom->site});
    return true;
}

static void take_over(struct arena *scratch, struct fault *fault,
                      const struct symptom_list *symptoms)
{
    for (size_t i = 0; i < symptoms->count; i++) {
        FOR_EACH (each, &symptoms->items[i]->supersedes) {
            struct fault *old = *each;

            if (old->superseded)
                continue;
            old->superseded = true;
            FOR_EACH (symptom, &old->symptoms)
                *LIST_ADD(scratch, &fault->consequences) = *symptom;
            FOR_EACH (symptom, &old->consequences)
                *LIST_ADD(scratch, &fault->consequences) = *symptom;
        }
    }
}

void fold_superseded(struct diagnosis *diagnosis)
{
    struct fault_list *faults = &diagnosis->faults;
    size_t kept = 0;

    FOR_EACH (fault, faults) {
        take_over(diagnosis->scratch, *fault, &(*fault)->symptoms);
        take_over(diagnosis->scratch, *fault, &(*fault)->consequences);
    }
    FOR_EACH (fault, faults) {
        if (!(*fault)->superseded)
            faults->items[kept++] = *fault;
    }
    faults->count = kept;
}
