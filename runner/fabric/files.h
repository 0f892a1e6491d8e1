/* The files of --fabric: what ibnetdiscover printed, and --node-name-map. */
#ifndef RUNNER_FABRIC_FILES_H
#define RUNNER_FABRIC_FILES_H

#include "core/base/map.h"
#include "core/report/ib_fabric.h"

/* A name for each of some nodes. */
struct node_names {
    struct map by_guid;
    struct text_list names;
};

/* Each changes the text. */
int ib_dump_parse(struct arena *arena, char *text, struct ib_subnet *subnet, struct error *error);
int node_names_parse(struct arena *arena, char *text, struct node_names *names,
                     struct error *error);

/* The file may be compressed, and "-" is stdin. */
int ib_dump_read(struct arena *arena, const char *path, struct ib_fabric *fabric,
                 struct error *error);
int node_names_read(struct arena *arena, const char *path, struct node_names *names,
                    struct error *error);

void node_names_apply(struct arena *arena, const struct node_names *names,
                      struct ib_fabric *fabric);

#endif
