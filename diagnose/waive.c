/* A waiver is NAME[:PATTERN]. The name is a check's or a cause's, and the pattern a host or a part.
 */
#include "diagnose/waive.h"

#include "core/model/search.h"
#include "diagnose/stages.h"

#include <fnmatch.h>
#include <string.h>

/* "mlx5_0" covers "mlx5_0/1", and "mlx5_0:1" is the same port. */
static bool matches_subject(struct arena *scratch, const char *pattern, const char *subject)
{
    const char *slash = subject ? strchr(subject, '/') : NULL;
    uint64_t port = 0;

    if (subject && fnmatch(pattern, subject, FNM_CASEFOLD) == 0)
        return true;
    return slash && text_to_u64(slash + 1, 10, &port) &&
           device_pattern_matches(
               pattern, arena_strndup(scratch, subject, (size_t)(slash - subject)), (uint32_t)port);
}

static bool matches_site(struct arena *scratch, const char *pattern, const struct site *site)
{
    const struct endpoint *nic = site->nic;

    return fnmatch(pattern, site->host, FNM_CASEFOLD) == 0 ||
           matches_subject(scratch, pattern, site->subject) ||
           (nic && nic->device && device_pattern_matches(pattern, nic->device, nic->port));
}

static bool is_waived(const struct criteria *criteria, const char *check, enum cause cause,
                      const struct site *site)
{
    struct arena scratch = {0};
    bool waived = false;

    FOR_EACH (waiver, &criteria->waivers) {
        const char *colon = strchrnul(*waiver, ':');
        const char *name = arena_strndup(&scratch, *waiver, (size_t)(colon - *waiver));

        if (text_same_name(name, check) || (cause && text_same_name(name, cause_names[cause])))
            waived |= !*colon || (site && matches_site(&scratch, colon + 1, site));
    }
    arena_free(&scratch);
    return waived && !cause_has(cause, IS_UNWAIVABLE);
}

bool waiver_names_row(const struct criteria *criteria, const struct check_row *row)
{
    return is_waived(criteria, row->check, row->cause,
                     &(struct site){row->host, .subject = row->subject});
}

/* Every site has to be named: either end of a pair may be the one at fault. */
static bool is_waived_at(const struct diagnosis *diagnosis, const struct symptom *symptom,
                         const struct site_list *sites)
{
    const struct criteria *criteria = symptom->criteria ?: &diagnosis->report->criteria;

    FOR_EACH (site, sites) {
        if (!is_waived(criteria, symptom->check, symptom->cause, site))
            return false;
    }
    return sites->count > 0 || is_waived(criteria, symptom->check, symptom->cause, NULL);
}

/* What fails between groups is covered once at most one of them is left unnamed. */
static bool is_waived_between(const struct diagnosis *diagnosis, const struct fault *fault)
{
    size_t unnamed = 0;

    FOR_EACH (group, &fault->place.groups) {
        struct site_list sites = {0};

        FOR_EACH (node, group) {
            const struct endpoint *nic = diagnosis->nodes.items[*node].nic;

            *LIST_ADD(diagnosis->scratch, &sites) = (struct site){nic->host, .nic = nic};
        }
        unnamed += !is_waived_at(diagnosis, fault->first, &sites);
    }
    return fault->place.groups.count > 0 && unnamed <= 1;
}

static bool is_waived_by_alias(const struct diagnosis *diagnosis, const struct fault *fault)
{
    return ANY_OF(alias, &fault->place.aliases,
                  is_waived(&diagnosis->report->criteria, NULL, fault->first->cause,
                            &(struct site){.host = *alias}));
}

void waive_fault(const struct diagnosis *diagnosis, struct fault *fault)
{
    const struct symptom *first = fault->first;

    if (first->cause == CAUSE_HOST_UNREACHABLE && diagnosis->report->allow_unreachable)
        fault->excuse = EXCUSED_AS_UNREACHABLE;
    else if (first->result == RESULT_FAIL &&
             (is_waived_at(diagnosis, first, &fault->sites) ||
              is_waived_between(diagnosis, fault) || is_waived_by_alias(diagnosis, fault)))
        fault->excuse = EXCUSED_BY_WAIVER;
}

static void settle(struct symptom *symptom, const struct fault *fault, bool waived)
{
    if (symptom->result != RESULT_FAIL)
        return;
    symptom->waived = waived;
    if (symptom->row && waived) {
        symptom->row->result = RESULT_INFO;
        symptom->row->waived = fault->excuse != EXCUSED_AS_UNREACHABLE;
    }
    FOR_EACH (traffic, &symptom->traffic) {
        if (symptom->fails_cells)
            traffic->cell->result = waived ? RESULT_INFO : RESULT_FAIL;
    }
}

void waive_symptoms(const struct diagnosis *diagnosis)
{
    FOR_EACH (each, &diagnosis->faults) {
        const struct fault *fault = *each;

        FOR_EACH (symptom, &fault->symptoms)
            settle(*symptom, fault, fault->excuse);
        FOR_EACH (other, &fault->consequences) {
            struct symptom *symptom = *other;
            const struct site_list own = {&symptom->site, 1, 1};

            settle(symptom, fault,
                   fault->excuse || (symptom->row && is_waived_at(diagnosis, symptom, &own)));
        }
    }
}

void waive_change(const struct criteria *criteria, const char *host, struct change *change)
{
    static const struct {
        const char *check;
        enum cause cause;
    } names[CHANGE_KIND_COUNT] = {
        [CHANGE_FIRST_SEEN] = {"port-active", CAUSE_PORT_DOWN},
        [CHANGE_PORT_STATE] = {"port-active", CAUSE_PORT_DOWN},
        [CHANGE_LINK_FLAP] = {"counters", CAUSE_LINK_FLAPPING},
        [CHANGE_LINK_RATE] = {"link-rate", CAUSE_NONE},
        [CHANGE_COUNTER] = {"counters", CAUSE_NONE},
        [CHANGE_KERNEL_LINE] = {"dmesg", CAUSE_NONE},
    };

    if (change->result == RESULT_FAIL &&
        is_waived(criteria, names[change->kind].check, names[change->kind].cause,
                  &(struct site){host, .subject = change->subject}))
        change->result = RESULT_INFO;
}
