/*
 * A mesh of a few hosts is shown as any table. A larger one is summed up, and drawn with its
 * members in groups, the worst first; a block of that picture can be drawn in the same way again.
 */
#ifndef UI_LAYOUT_MESH_H
#define UI_LAYOUT_MESH_H

#include "ui/layout/matrix.h"

#define MESH_GROUPS_LEGEND "NAME+N is that host and the next N. A block shows its worst cell."

struct member_indexes LIST_OF(uint32_t);

/* The matrix has a label for each group, and the worst cell of each block. */
struct mesh_view {
    const struct mesh *mesh;
    struct matrix matrix;
    struct LIST_OF(struct member_indexes) groups;
    size_t member_count;
};

struct mesh_selection LIST_OF(const struct mesh *);

/* Whether cells_by_table() has the meshes' cells. */
bool meshes_are_tables(const struct report *report);

/* A run of cells for each test and size, if they are. */
struct cell_run_list mesh_tables(struct page *page, const struct report *report);

/* The others, with each test's worst first. */
struct mesh_selection meshes_to_view(struct page *page, const struct report *report);

/* Of these members; of all where there are none. */
struct mesh_view mesh_view_of(struct page *page, const struct mesh *mesh,
                              const struct member_indexes *members);

static inline bool mesh_view_is_grouped(const struct mesh_view *view)
{
    return view->groups.count < view->member_count;
}

/* The members of a block's row and column. */
struct member_indexes mesh_view_block(struct arena *arena, const struct mesh_view *view, size_t row,
                                      size_t column);

/* "mesh_lat, 64 bytes", with ", rail 2 (10.0.1.0/24)" where it is `of_rail`. */
const char *mesh_title(struct page *page, const struct mesh *mesh, bool of_rail);

static inline bool mesh_is_flagged(const struct mesh *mesh)
{
    return mesh->totals.failed + mesh->totals.outliers > 0;
}

/* Each test's rails and worst members, and why members took no part. With pictures, or without. */
void layout_meshes(struct page *page, const struct report *report);
void layout_mesh_summaries(struct page *page, const struct report *report);

#endif
