/* The meshes that are too large for a table: each rail in groups, and its worst blocks in full. */
#include "ui/layout/mesh.h"

#include "ui/html/html.h"
#include "ui/layout/heat.h"

#include <inttypes.h>

#define MOST_BLOCKS 4

static bool is_flagged(const struct cell *cell)
{
    return cell && (cell->result == RESULT_FAIL || cell->outlier);
}

static void put_view(const struct html *html, const struct mesh *mesh,
                     const struct member_indexes *members, size_t most_blocks);

/* A bad NIC marks its whole row and column, of which one block shows enough. */
/* NOLINTNEXTLINE(misc-no-recursion): each level has a sixteenth of the members */
static void put_blocks(const struct html *html, const struct mesh_view *view, size_t most)
{
    const struct matrix *matrix = &view->matrix;

    for (size_t row = 0; row < view->groups.count && most > 0; row++) {
        for (size_t column = row; column < view->groups.count; column++) {
            const struct member_indexes members =
                mesh_view_block(&html->page->arena, view, row, column);

            if (members.count == 1 || (!is_flagged(matrix_at(matrix, row, column)) &&
                                       !is_flagged(matrix_at(matrix, column, row))))
                continue;
            html_put(html, "<details class=\"block\"><summary>%s and %s</summary>\n",
                     html_text(html, matrix->labels.items[row]),
                     row == column ? "each other" : html_text(html, matrix->labels.items[column]));
            put_view(html, view->mesh, &members, 1);
            html_put(html, "</details>\n");
            most--;
            break;
        }
    }
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void put_view(const struct html *html, const struct mesh *mesh,
                     const struct member_indexes *members, size_t most_blocks)
{
    struct page scratch = {.width = PAGE_UNLIMITED};
    const struct html own = {.out = html->out, .report = html->report, .page = &scratch};
    const struct mesh_view view = mesh_view_of(&scratch, mesh, members);
    const struct overview overview = matrix_overview(&scratch, &view.matrix);

    html_put_heat_map(&own, &view.matrix);
    if (mesh_view_is_grouped(&view)) {
        html_put(&own, "<p class=\"faint\">" MESH_GROUPS_LEGEND "</p>\n");
        put_blocks(&own, &view, most_blocks);
    } else {
        html_put_pairs(&own, &view.matrix, &overview);
    }
    arena_free(&scratch.arena);
}

void html_put_meshes(const struct html *html)
{
    const struct mesh_selection meshes = meshes_to_view(html->page, html->report);
    struct page summary = {.width = PAGE_UNLIMITED};

    layout_mesh_summaries(&summary, html->report);
    if (summary.lines.count > 0) {
        html_put(html, "<section class=\"test\"><h2>Every pair, by datagrams</h2>\n");
        html_put_preformatted(html, &summary);
        FOR_EACH (each, &meshes) {
            const struct mesh *mesh = *each;

            html_put(html,
                     "<details%s><summary><b>%s</b>: <span class=\"%s\">%" PRIu64
                     " failed, %" PRIu64 " outliers</span></summary>\n",
                     each == meshes.items ? " open" : "",
                     html_text(html, mesh_title(html->page, mesh, true)),
                     mesh->totals.failed     ? "bad"
                     : mesh->totals.outliers ? "notice"
                                             : "faint",
                     mesh->totals.failed, mesh->totals.outliers);
            put_view(html, mesh, &(struct member_indexes){0}, MOST_BLOCKS);
            html_put(html, "</details>\n");
        }
        html_put(html, "</section>\n");
    }
    arena_free(&summary.arena);
}
