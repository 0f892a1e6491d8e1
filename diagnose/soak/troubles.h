/* A trouble is all that a soak saw of one cause at one place, and becomes one symptom. */
#ifndef DIAGNOSE_SOAK_TROUBLES_H
#define DIAGNOSE_SOAK_TROUBLES_H

#include "diagnose/soak/episodes.h"
#include "diagnose/symptom.h"

struct trouble {
    enum cause cause;
    enum result result;
    struct place place;
    struct index_list incidents;       /* into the view's, and the soak's episodes */
    struct event_pointers events;      /* faults that coincided with no incident */
    const struct incident *scattering; /* or NULL */
    bool may_be_uplink; /* it stood out at a host, but its leaf's uplinks would look the same */
    const struct symptom *symptom;
};

struct trouble_list LIST_OF(struct trouble);

/* The spell that shows best which flows fail, or any; NULL where it has only events. */
const struct spell *trouble_example(const struct soak_view *view, const struct trouble *trouble);

/* Takes the blame off a host that lost only some probes, and only of those that crossed routers. */
void trouble_doubt_host(const struct report *report, const struct soak_view *view,
                        struct trouble *trouble);

struct account trouble_account(const struct diagnosis *diagnosis, const struct soak_view *view,
                               const struct trouble *trouble);

#endif
