#include "core/base/units.h"
#include "core/model/search.h"
#include "core/report/nics.h"
#include "ui/layout/mesh.h"

#include <stdlib.h>
#include <sys/param.h>

#define MOST_IN_A_TABLE 128
#define MOST_UNGROUPED 72
#define GROUPS 32
#define MOST_SINGLED_OUT 8

bool meshes_are_tables(const struct report *report)
{
    return report->hosts.count <= MAX_TABLE_HOSTS && report_unit(report) == UNIT_CELLS &&
           !ANY_OF(mesh, &report->meshes, mesh->members.count > MOST_IN_A_TABLE);
}

struct cell_run_list mesh_tables(struct page *page, const struct report *report)
{
    struct cell_run_list tables = {0};
    struct cell_list cells = {0};
    struct cell cell;

    if (page->live || !meshes_are_tables(report))
        return tables;
    FOR_EACH (mesh, &report->meshes) {
        for (size_t place = 0; place < mesh->members.count * mesh->members.count; place++) {
            if (mesh_expand(&page->arena, mesh, place / mesh->members.count,
                            place % mesh->members.count, &cell))
                *LIST_ADD(&page->arena, &cells) = cell;
        }
        if (cells.count > 0 && mesh_ends_table(&report->meshes, mesh)) {
            *LIST_ADD(&page->arena, &tables) = (struct cell_run){cells.items, cells.count};
            cells = (struct cell_list){0};
        }
    }
    return tables;
}

static bool is_worse(const struct mesh *a, const struct mesh *b)
{
    return a->totals.failed != b->totals.failed ? a->totals.failed > b->totals.failed
                                                : a->totals.outliers > b->totals.outliers;
}

struct mesh_selection meshes_to_view(struct page *page, const struct report *report)
{
    struct mesh_selection meshes = {0};

    FOR_EACH (mesh, &report->meshes) {
        if (mesh->totals.cells == mesh->totals.skipped || meshes_are_tables(report))
            continue;
        const struct mesh **place = LIST_ADD(&page->arena, &meshes);

        for (;
             place > meshes.items && mesh_same_table(mesh, place[-1]) && is_worse(mesh, place[-1]);
             place--)
            *place = place[-1];
        *place = mesh;
    }
    return meshes;
}

const char *mesh_title(struct page *page, const struct mesh *mesh, bool of_rail)
{
    const char *title = page_format(page, "%s, %s", test_names[mesh->test],
                                    units_size(&page->arena, mesh->size_bytes));

    return of_rail && mesh->rail
               ? page_format(page, "%s, %s", title,
                             nic_rail_text(&page->arena, mesh->members.items->endpoint))
               : title;
}

static int worse_first(const void *left, const void *right, void *mesh)
{
    const uint32_t indexes[] = {*(const uint32_t *)left, *(const uint32_t *)right};
    const struct mesh_member *members = ((const struct mesh *)mesh)->members.items;
    const struct mesh_digest *a = &members[indexes[0]].digest;
    const struct mesh_digest *b = &members[indexes[1]].digest;

    return (a->failed < b->failed) - (a->failed > b->failed)
               ?: (a->outliers < b->outliers) - (a->outliers > b->outliers)
               ?: (indexes[0] > indexes[1]) - (indexes[0] < indexes[1]);
}

static const char *member_label(struct page *page, const struct mesh_view *view, uint32_t member)
{
    const struct endpoint *endpoint = view->mesh->members.items[member].endpoint;

    return view->matrix.by_port ? endpoint_label(&page->arena, endpoint) : endpoint->host;
}

static void add_groups(struct page *page, struct mesh_view *view,
                       const struct member_indexes *members, size_t size)
{
    for (size_t first = 0; first < members->count; first += size) {
        const struct member_indexes group = {members->items + first,
                                             MIN(size, members->count - first), 0};
        const char *label = member_label(page, view, group.items[0]);

        *LIST_ADD(&page->arena, &view->groups) = group;
        *LIST_ADD(&page->arena, &view->matrix.labels) =
            group.count > 1 ? page_format(page, "%s+%zu", label, group.count - 1) : label;
    }
}

/* The rest stay in the order of -H, which tends to be that of the racks. */
static void make_groups(struct page *page, struct mesh_view *view,
                        const struct member_indexes *members)
{
    const size_t size =
        view->member_count > MOST_UNGROUPED ? howmany(view->member_count, GROUPS) : 1;
    struct member_indexes parts[2] = {0};

    for (uint32_t i = 0; i < view->member_count; i++) {
        const uint32_t member = members->count ? members->items[i] : i;
        struct member_indexes *part = &parts[view->mesh->members.items[member].suspected];

        *LIST_ADD(&page->arena, part) = member;
    }
    /* Where most stand out, it is their order that shows the shape. */
    if (parts[true].count > 0 && parts[true].count <= MOST_SINGLED_OUT)
        qsort_r(parts[true].items, parts[true].count, sizeof(uint32_t), worse_first,
                (void *)view->mesh);
    add_groups(page, view, &parts[true], parts[true].count <= MOST_SINGLED_OUT ? 1 : size);
    add_groups(page, view, &parts[false], size);
}

/* 0 where there is no cell. Each term outweighs all that follow it. */
static uint64_t badness_at(const struct mesh *mesh, size_t from, size_t to)
{
    static const uint64_t by_result[RESULT_COUNT + 1] = {
        [RESULT_SKIP] = 1, [RESULT_PASS] = 2, [RESULT_INFO] = 3, [RESULT_FAIL] = 5};
    const struct mesh_cell *cell = mesh_cell_at(mesh, from, to);
    const uint64_t grade = by_result[mesh_result_at(mesh, from, to)];

    if (!cell || from == to)
        return grade << 48U;
    return MAX(grade, cell->flags & MESH_OUTLIER ? 4U : 0U) << 48U |
           (uint64_t)cell->lost * UINT16_MAX / cell->sent << 16U | cell->p50;
}

static bool worst_of_block(struct page *page, const struct mesh_view *view, size_t place,
                           struct cell *cell)
{
    const struct member_indexes *rows = &view->groups.items[place / view->groups.count];
    const struct member_indexes *columns = &view->groups.items[place % view->groups.count];
    uint64_t worst = 0;
    uint32_t ends[2] = {0};

    FOR_EACH (from, rows) {
        FOR_EACH (to, columns) {
            const uint64_t badness = badness_at(view->mesh, *from, *to);

            if (badness > worst) {
                worst = badness;
                ends[0] = *from;
                ends[1] = *to;
            }
        }
    }
    return worst > 0 && mesh_expand(&page->arena, view->mesh, ends[0], ends[1], cell);
}

struct mesh_view mesh_view_of(struct page *page, const struct mesh *mesh,
                              const struct member_indexes *members)
{
    const struct endpoint *first = mesh->members.items->endpoint;
    struct mesh_view view = {
        .mesh = mesh,
        .matrix = {.by_port = first->rail != mesh->rail,
                   .title = mesh->rail ? nic_rail_text(&page->arena, first) : NULL,
                   .rail = mesh->rail,
                   .usual_p50_us = mesh->totals.p50_us},
        .member_count = members->count ?: mesh->members.count};

    make_groups(page, &view, members);
    const size_t places = view.groups.count * view.groups.count;
    struct cell *cells = ARENA_ARRAY(&page->arena, struct cell, places);
    size_t count = 0;

    /* A matrix with no cell still takes its test from the first. */
    cells[0] = (struct cell){.test = mesh->test, .size_bytes = mesh->size_bytes};
    view.matrix.grid = ARENA_ARRAY(&page->arena, const struct cell *, places);
    for (size_t place = 0; place < places; place++) {
        if (worst_of_block(page, &view, place, &cells[count]))
            view.matrix.grid[place] = &cells[count++];
    }
    view.matrix.cells = (struct cell_run){cells, count};
    return view;
}

struct member_indexes mesh_view_block(struct arena *arena, const struct mesh_view *view, size_t row,
                                      size_t column)
{
    struct member_indexes members = {0};

    for (size_t i = 0; i < view->groups.count; i++) {
        for (size_t j = 0; (i == row || i == column) && j < view->groups.items[i].count; j++)
            *LIST_ADD(arena, &members) = view->groups.items[i].items[j];
    }
    return members;
}
