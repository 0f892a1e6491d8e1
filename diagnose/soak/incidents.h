/* Gathers a soak's spells into incidents: each has one time, one place and one cause. */
#ifndef DIAGNOSE_SOAK_INCIDENTS_H
#define DIAGNOSE_SOAK_INCIDENTS_H

#include "core/report/soak.h"
#include "diagnose/blame.h"

#define OUTAGE_SHARE 0.9 /* of the probes, at least, are lost in one */
#define ANSWER_WAIT_MS \
    5000 /* a prober that stops also leaves the probes of so long before unanswered */

struct spell_pointers LIST_OF(const struct spell *);
struct event_pointers LIST_OF(const struct soak_event *);

struct incident {
    struct place place; /* it has no paths; one of PLACE_HOST is at a single host */
    struct spell_pointers spells;
    struct spell whole;           /* its spells, added up */
    struct event_pointers events; /* that coincided */
    enum cause cause;
    enum result result;
};

struct incident_list LIST_OF(struct incident);

struct soak_view {
    struct arena *arena; /* for all that follows */
    const struct soak *soak;
    const struct nodes *nodes;
    uint32_t *member_nodes;
    struct event_pointers *host_events; /* by node */
    uint64_t excused_probes;            /* lost while a prober was short of CPU, and so left out */
    struct incident_list incidents;     /* by time */
    struct spell_pointers strays;       /* losses that are part of none */
    /* The same by place, with the incidents that chance may have made of them: a FAIL, or too few.
     */
    struct incident_list scatterings;
};

/* incidents.c: so many losses in a row that no loss at random makes them. */
bool spell_is_outage(const struct spell *spell);

/* incidents.c: the incidents, with their places. */
struct soak_view soak_view_of(struct arena *arena, const struct soak *soak,
                              const struct nodes *nodes);

/* incidents.c: the places of these spells, as far as these other pairs of members show them. */
struct member_pair_list LIST_OF(struct node_pair);
struct incident_list incidents_by_place(const struct soak_view *view,
                                        const struct spell_pointers *spells,
                                        const struct member_pair_list *good);

/* incidents.c: `into` takes the spells of `other`, and is then at none of their hosts. */
void incident_join(const struct soak_view *view, struct incident *into, struct incident *other);
bool incidents_share_mesh(const struct soak *soak, const struct incident *a,
                          const struct incident *b);

/* causes.c: gives each incident its events, cause and result, and may narrow its place. */
void incidents_explain(struct soak_view *view);

/* scatter.c: finds the scatterings, and gives the incidents of a steady loss its cause and place.
 */
void scatter_explain(struct soak_view *view);

/* scatter.c: all the probes that the members at a place sent. */
uint64_t probes_sent_at(const struct soak_view *view, const struct place *place);

/* causes.c: the NIC that an event is about, or else its host. */
uint32_t node_of_event(const struct soak_view *view, const struct soak_event *event);

#endif
