/* A subnet as cables and levels, and what the parts of its reader share. */
#ifndef DIAGNOSE_FABRIC_GRAPH_H
#define DIAGNOSE_FABRIC_GRAPH_H

#include "core/model/search.h"
#include "core/report/ib_fabric.h"
#include "diagnose/symptom.h"

/* The end that is nearer to the hosts comes first. Where nothing answered, the second is empty. */
struct cable {
    struct ib_end ends[2];
};

struct cable_list LIST_OF(struct cable);
struct end_list LIST_OF(struct ib_end);

struct node_traits {
    const char *host;    /* that it is in, where that is certain; or NULL */
    const char *device;  /* its name there */
    const char *family;  /* its host's name without the digits, or "" */
    bool has_twin;       /* another node has its GUID */
    uint32_t host_ports; /* of a switch */
};

struct graph {
    struct diagnosis *diagnosis;
    struct ib_subnet *subnet;
    struct cable_list cables; /* each port's `cable` is from 1, into these */
    struct node_traits *traits;
    struct map by_guid;
    size_t unread_ports;
    const struct graph *earlier;   /* for its counters; or NULL */
    const struct graph *last_good; /* for its cables; or NULL */
};

struct graph_list LIST_OF(struct graph);

/* Gives the nodes their names and levels. */
struct graph_list graphs_of(struct diagnosis *diagnosis, const struct ib_survey *survey);

static inline struct node_traits *traits_of(const struct graph *graph, const struct ib_node *node)
{
    return &graph->traits[node - graph->subnet->nodes.items];
}

static inline bool is_switch(const struct ib_node *node)
{
    return node && node->kind == IB_KIND_SWITCH;
}

/* The same node, or port, in another reading. NULL for each that it lacks, and without a graph. */
struct ib_node *graph_node(const struct graph *graph, const char *guid);
struct ib_end graph_end(const struct graph *graph, struct ib_end end);

/* The same cable in another reading, with its ends in the same order; or one with no ends. */
struct cable graph_cable(const struct graph *graph, const struct cable *cable);

const char *cable_name(struct arena *arena, const struct cable *cable);

/* symptoms.c. One about no single cable; `kind` is shared by those that may be summed up as one. */
struct symptom *fabric_symptom(const struct graph *graph, enum cause cause, enum result result,
                               const char *kind, const char *format, ...) PRINTF_LIKE(5, 6);

/* Puts it at a cable of that graph, with the host at its end, and gives the GUIDs. */
void symptom_at_cable(const struct graph *graph, struct symptom *symptom,
                      const struct cable *cable);
void symptom_at_switch(const struct graph *graph, struct symptom *symptom,
                       const struct ib_node *node);

/* Has the port drawn with the symptom's result; or its node, where the port is down. */
void symptom_marks(const struct graph *graph, struct symptom *symptom, struct ib_end end);

/* Adds a command of infiniband-diags, for the host that read the subnet. */
void symptom_suggests(const struct graph *graph, struct symptom *symptom, const char *program,
                      struct ib_end end);

/* For --retest: all that it read. What failed again has a fault to say so. */
void symptoms_list_passes(const struct graph *graph);

/* Of much advice of one kind, keeps the first few, and makes one of the rest. */
void symptoms_sum_up_advice(struct diagnosis *diagnosis, size_t first);

/* Once the findings are there, tells each marked port its own. */
void symptoms_mark_ports(const struct diagnosis *diagnosis);

/* Each adds the symptoms of its file. */
void graph_read_absences(const struct graph *graph);
void graph_read_managers(const struct graph *graph);
void graph_read_duplicates(const struct graph *graph);
void graph_read_rates(const struct graph *graph);
void graph_read_counters(const struct graph *graph);
void graph_read_uplinks(const struct graph *graph);
void graph_read_rails(const struct graph *graph);

#endif
