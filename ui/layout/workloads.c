/* A report's cells by workload, and a workload's flows as a list. */
#include "ui/layout/mesh.h"

#include <sys/param.h>

#define MOST_FLOWS_LISTED 16
#define SLOWEST_LISTED 8

struct cell_run_list cells_by_table(struct page *page, const struct report *report)
{
    struct cell_run_list tables = mesh_tables(page, report);

    FOR_EACH (cell, &report->cells) {
        if (cell == report->cells.items || !cell_same_table(cell - 1, cell))
            *LIST_ADD(&page->arena, &tables) = (struct cell_run){cell, 0};
        tables.items[tables.count - 1].count++;
    }
    return tables;
}

static struct section section_from(struct page *page, const struct report *report,
                                   const struct cell *cell)
{
    struct section section = {0};

    if (cell_follows_mesh(cell))
        return (struct section){"The mesh's suspects and some healthy pairs, measured again",
                                .sparse = report->hosts.count > MAX_TABLE_HOSTS};
    if (!cell->workload)
        return section;
    const struct workload *workload = &report->workloads.items[cell->workload - 1];
    const char *description = workload_describe(&page->arena, workload);
    section.totalled = cell->follow_up ? 0 : cell->workload;
    if (cell->follow_up)
        section.title = "Follow-up, without contention, to place the blame";
    else if (workload->name)
        section.title = page_format(page, "Scenario %u/%zu, %s: %s", cell->workload,
                                    report->workloads.count, workload->name, description);
    else
        section.title = page_format(page, "Pattern: %s", description);
    section.sparse =
        report->hosts.count > MAX_TABLE_HOSTS &&
        (workload->pattern != PATTERN_ALL_TO_ALL || workload->sample || cell->follow_up);
    return section;
}

struct section_list sections_of(struct page *page, const struct report *report)
{
    const struct cell_run_list tables = cells_by_table(page, report);
    struct section_list sections = {0};

    FOR_EACH (table, &tables) {
        const struct cell *cell = table->items;
        struct cell_run_list *sizes = NULL;
        const struct cell *before = table == tables.items ? NULL : table[-1].items;

        if (!before || before->workload != cell->workload ||
            before->concurrent != cell->concurrent ||
            cell_follows_mesh(before) != cell_follows_mesh(cell))
            *LIST_ADD(&page->arena, &sections) = section_from(page, report, cell);
        struct sweep_list *tests = &sections.items[sections.count - 1].tests;
        FOR_EACH (known, tests) {
            if (known->items->items->test == cell->test)
                sizes = known;
        }
        sizes = sizes ?: LIST_ADD(&page->arena, tests);
        *LIST_ADD(&page->arena, sizes) = *table;
    }
    return sections;
}

static const char *end_name(struct page *page, const struct endpoint *end)
{
    return end->rail ? endpoint_label(&page->arena, end) : end->host;
}

void layout_flows(struct page *page, struct cell_run cells, struct marks *marks)
{
    const struct overview overview = overview_of(page, cells);
    const bool few = cells.count <= MOST_FLOWS_LISTED;
    const size_t listed = few ? cells.count : MIN(overview.ranks.count, SLOWEST_LISTED);
    struct table table = table_for_cells(page, 1);

    page_textf(page, 0, STYLE_PLAIN, "%s%s", overview_text(page, &overview),
               few || listed == 0 ? "" : ". The slowest:");
    for (size_t i = 0; i < listed; i++) {
        const struct cell *cell =
            few ? &cells.items[i] : overview.ranks.items[overview.ranks.count - 1 - i].cell;

        table_add_cells(
            page, &table,
            page_format(page, "%s -> %s", end_name(page, cell->from), end_name(page, cell->to)),
            &cell, marks);
    }
    table_put_figures(page, &table);
    marks->pairs = true;
}
