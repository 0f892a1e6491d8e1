/* Explains which paths are bad by the fewest culprits. What "bad" means is the caller's affair. */
#ifndef DIAGNOSE_BLAME_H
#define DIAGNOSE_BLAME_H

#include "diagnose/nodes.h"

enum place_kind {
    PLACE_NOWHERE,  /* flows that contend or disagree: no host had more part in it than another */
    PLACE_HOST,     /* a host, or ports or a process of it. In a matrix, a row and a column */
    PLACE_GROUP,    /* between groups that are fine within themselves: a block */
    PLACE_PAIRS,    /* at either end of these paths, or between */
    PLACE_EVERYONE, /* no path is good, of all or of one rail, so nothing tells the hosts apart */
    PLACE_LINK,     /* a cable or a switch port */
};

struct path_pointer_list LIST_OF(const struct path *);
struct group_list LIST_OF(struct index_list);

struct place {
    enum place_kind kind;
    struct index_list nodes; /* ascending; PLACE_HOST has one host's NICs, or very many hosts */
    struct path_pointer_list paths; /* ascending; none where the evidence is the nodes' own */
    struct group_list groups;       /* of PLACE_GROUP */
    size_t peer_count;              /* of PLACE_HOST: how many peers it was tried with */
    const char *link;               /* of PLACE_LINK: "leaf3 port 9 <-> spine1 port 5" */
    const char *subject;            /* the port of its one node at which that link ends; or NULL */
    struct text_list strangers;     /* hosts to blame that are not the run's, and so no nodes */
    struct text_list aliases;       /* by any of which a waiver may name it: "leaf3 port 9" */
};

struct place_list LIST_OF(struct place);

/* Every bad path is in exactly one place, save those between two hosts that are both blamed. */
struct place_list blame_paths(struct arena *arena, const struct nodes *nodes,
                              const struct path_list *paths);

struct place place_of_path(struct arena *arena, const struct path *path);

/* Whether traffic between these nodes goes through a place that has paths. */
bool place_is_crossed(const struct place *place, struct node_pair ends);

#endif
