/* A mesh in --json, as a summary and cell by cell; and packed, in a saved run. */
#ifndef CORE_REPORT_MESH_JSON_H
#define CORE_REPORT_MESH_JSON_H

#include "core/base/json_writer.h"
#include "core/report/mesh.h"

extern const struct codec mesh_summaries_codec; /* of a mesh_list; only written */

/* Into the open list, a line each. `codec` is that of a cell. */
void mesh_write_cells(struct json_writer *writer, const struct codec *codec,
                      const struct mesh *mesh);

/* Adds "meshes" to the open object, unless there are none. */
void meshes_save(struct json_writer *writer, const struct mesh_list *meshes, bool with_rows);

/* One item of that list. */
int mesh_load(struct arena *arena, const json_t *json, struct mesh *mesh, struct error *error);

#endif
