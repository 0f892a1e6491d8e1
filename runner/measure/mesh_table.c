#include "runner/measure/mesh_table.h"

#include "diagnose/mesh/choice.h"
#include "diagnose/mesh/loss.h"
#include "diagnose/wording.h"
#include "runner/earlier_runs.h"
#include "runner/measure/mesh.h"

static size_t cell_count(const struct mesh_list *meshes, size_t first)
{
    size_t cells = 0;

    for (size_t i = first; i < meshes->count; i++)
        cells += meshes->items[i].members.count * meshes->items[i].members.count;
    return cells;
}

static void refuse_meshes(struct report *report, size_t first)
{
    const struct probe_error error = {
        STAGE_PLAN,
        arena_printf(&report->arena,
                     "that would be %zu cells, and %zu is the most; name fewer hosts or NICs",
                     cell_count(&report->meshes, first), MAX_MESH_CELLS),
        .unsupported = true};
    const struct mesh *mesh = &report->meshes.items[first];

    *LIST_ADD(&report->arena, &report->cells) =
        (struct cell){.test = mesh->test,
                      .size_bytes = mesh->size_bytes,
                      .result = RESULT_SKIP,
                      .from = mesh->members.items->endpoint,
                      .to = mesh->members.items[mesh->members.count - 1].endpoint,
                      .error = arena_copy(&report->arena, &error, sizeof(error))};
    report->meshes.count = first;
}

/* The ports that the ordinary plan gives these two, which knows who is not meant to meet. */
static struct pairing pairing_for(struct planner *planner, const struct mesh *mesh,
                                  struct member_pair pair, enum test test)
{
    return plan_members(planner, mesh->members.items[pair.from].endpoint,
                        mesh->members.items[pair.to].endpoint, test);
}

/* Adds the cells that the meshes from `first` on ask for, unless the run has them. */
static void plan_follow_ups(struct report *report, struct planner *planner, size_t first,
                            enum mesh_purpose purpose, const struct test_spec *spec)
{
    struct arena scratch = {0};
    struct map known = {0};

    FOR_EACH (cell, &report->cells) {
        if (cell->test == spec->test)
            map_add(&scratch, &known, words_cell(&scratch, cell), 0);
    }
    for (size_t i = first; i < report->meshes.count; i++) {
        const struct mesh *mesh = &report->meshes.items[i];
        const struct member_pair_list pairs = mesh_choose(&scratch, report, mesh, purpose);

        FOR_EACH (pair, &pairs) {
            const struct pairing pairing = pairing_for(planner, mesh, *pair, spec->test);
            struct cell cell = plan_cell(&pairing, spec->test, spec->size_bytes);

            cell.follow_up = true;
            if (!map_find(&known, words_cell(&scratch, &cell), NULL))
                *LIST_ADD(&report->arena, &report->cells) = cell;
        }
    }
    arena_free(&scratch);
}

static void follow_up(struct run *run, struct planner *planner, size_t first_mesh,
                      enum mesh_purpose purpose, const struct test_spec *spec)
{
    struct report *report = run->report;
    const size_t first = report->cells.count;

    if (report->interrupted)
        return;
    plan_follow_ups(report, planner, first_mesh, purpose, spec);
    report->progress =
        (struct progress){"measuring the mesh's suspects", .total = report->cells.count - first};
    run->measuring_since_ms = 0;
    measure_cells(run, first, spec);
}

static void measure_mesh_table(struct run *run, const struct test_spec *spec)
{
    struct report *report = run->report;
    const size_t first = plan_meshes(report, &report->meshes, spec->test, spec->size_bytes);

    if (report->meshes.items[first].members.count == 0) {
        report->meshes.count = first;
        return;
    }
    if (cell_count(&report->meshes, first) > MAX_MESH_CELLS) {
        refuse_meshes(report, first);
        return;
    }
    mesh_measure(run, report->meshes.items + first, report->meshes.count - first, spec);
    earlier_runs_attach(run->options->earlier_runs, report);

    struct planner *planner = planner_for_meshes(report);
    const struct mesh *mesh = &report->meshes.items[first];
    const struct test_spec confirming =
        measure_confirming_spec(run, mesh_confirming_test(mesh), mesh_confirming_bytes(mesh));

    follow_up(run, planner, first, TO_CONFIRM, &confirming);
    if (run->options->earlier_runs)
        follow_up(run, planner, first, TO_PROBE_AGAIN, spec);
}

void mesh_tables_measure(struct run *run, const struct spec_list *tables)
{
    FOR_EACH (spec, tables) {
        if (test_has(spec->test, TEST_IS_MESH) && !run->report->interrupted)
            measure_mesh_table(run, spec);
    }
    if (run->report->meshes.count == 0)
        return;
    const struct index_list lossy = mesh_lossy_cells(run->report);

    measure_each_alone(run, &lossy);
}

static size_t members_that_can(const struct mesh *mesh)
{
    size_t count = 0;

    FOR_EACH (member, &mesh->members)
        count += !member->error || !member->error->unsupported;
    return count;
}

/* Where a device has no datagrams, the ladder's own pairs have to do. */
static void drop_unsupported(struct mesh_list *meshes)
{
    size_t kept = 0;

    FOR_EACH (mesh, meshes) {
        if (members_that_can(mesh) > 1)
            meshes->items[kept++] = *mesh;
    }
    meshes->count = kept;
}

struct pairing_list mesh_screen_for_ladder(struct run *run)
{
    struct report *report = run->report;
    struct mesh_list *meshes = &report->meshes;
    struct options options = *run->options;
    struct run own = *run;
    struct pairing_list pairings = {0};

    /* Those flags are meant for the ladder's cells. */
    options.spec.iterations = options.spec.duration_ms = 0;
    own.options = &options;
    const struct test_spec spec = measure_spec(&own, TEST_MESH_LAT, 0);

    plan_meshes(report, meshes, spec.test, spec.size_bytes);
    drop_unsupported(meshes);
    if (cell_count(meshes, 0) > MAX_MESH_CELLS)
        meshes->count = 0;
    if (meshes->count == 0)
        return pairings;
    mesh_measure(run, meshes->items, meshes->count, &spec);
    drop_unsupported(meshes);

    struct planner *planner = planner_for_meshes(report);

    FOR_EACH (mesh, meshes) {
        const struct member_pair_list pairs = mesh_choose(&report->arena, report, mesh, TO_CLIMB);

        FOR_EACH (pair, &pairs)
            *LIST_ADD(&report->arena, &pairings) = pairing_for(planner, mesh, *pair, TEST_WRITE_BW);
    }
    return pairings;
}
