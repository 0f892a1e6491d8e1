/* The meshes that are too large for a table. */
#include "ui/layout/mesh.h"

#include "core/base/units.h"
#include "core/report/nics.h"
#include "ui/groups.h"
#include "ui/layout/grid.h"
#include "ui/wording.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define MOST_MEMBERS_LISTED 8
#define FEWEST_MEMBERS_LISTED 3
#define MOST_PICTURES 2
#define MOST_REASONS 4
#define REASON_INDENT 6

struct member_selection LIST_OF(const struct mesh_member *);

static struct entry count_entry(struct page *page, uint64_t count, enum style style)
{
    return (struct entry){.text = page_format(page, "%" PRIu64, count),
                          .style = count > 0 ? style : STYLE_FAINT};
}

static struct entry loss_entry(struct page *page, uint64_t lost, uint64_t sent)
{
    return (struct entry){.text = sent ? word_share(page, lost, sent) : "-",
                          .style = lost > 0 ? STYLE_NOTICE : STYLE_FAINT};
}

static void put_rails(struct page *page, const struct mesh_list *meshes)
{
    const char *const titles[] = {"",     "NICs", "cells",    "median",
                                  "lost", "FAIL", "outliers", "SKIP"};
    struct table table = {.column_count = ARRAY_SIZE(titles)};

    table_add_texts(page, &table, titles);
    FOR_EACH (mesh, meshes) {
        const struct mesh_totals *totals = &mesh->totals;
        struct entry *row = table_add_row(page, &table);

        row[0].text = mesh->rail ? page_format(page, "rail %u", mesh->rail) : "all";
        row[1] = count_entry(page, mesh->members.count, STYLE_PLAIN);
        row[2] = count_entry(page, totals->cells, STYLE_PLAIN);
        row[3].text = word_figure_or_dash(page, totals->p50_us);
        row[4] = loss_entry(page, totals->lost, totals->sent);
        row[5] = count_entry(page, totals->failed, STYLE_BAD);
        row[6] = count_entry(page, totals->outliers, STYLE_NOTICE);
        row[7] = count_entry(page, totals->skipped, STYLE_PLAIN);
    }
    table_put_figures(page, &table);
}

static int compare_figures(double a, double b)
{
    return (a < b) - (a > b);
}

/* The peers of a bad NIC all have its cells too, so what more is wrong with them comes next. */
static int worse_first(const void *left, const void *right)
{
    const struct mesh_member *const members[] = {*(const struct mesh_member *const *)left,
                                                 *(const struct mesh_member *const *)right};
    const struct mesh_digest *a = &members[0]->digest;
    const struct mesh_digest *b = &members[1]->digest;

    return compare_figures(a->own_faults, b->own_faults)
               ?: compare_figures(a->unanswered, b->unanswered) * (a->own_faults > 0)
               ?: compare_figures(a->p50_us, b->p50_us)
               ?: strcmp(members[0]->endpoint->host, members[1]->endpoint->host)
               ?: members[0]->endpoint->rail - members[1]->endpoint->rail;
}

static void put_members(struct page *page, const struct mesh_list *meshes)
{
    const char *const titles[] = {"worst first", "median", "lost",    "cells",
                                  "no answer",   "FAIL",   "outliers"};
    struct table table = {.column_count = ARRAY_SIZE(titles)};
    struct member_selection members = {0};
    size_t notable = 0;

    FOR_EACH (mesh, meshes) {
        FOR_EACH (member, &mesh->members) {
            if (member->digest.cells > 0)
                *LIST_ADD(&page->arena, &members) = member;
            notable += member->digest.own_faults > 0;
        }
    }
    if (members.count == 0)
        return;
    qsort(members.items, members.count, sizeof(const struct mesh_member *), worse_first);
    members.count =
        MIN(members.count, MIN(MAX(notable, FEWEST_MEMBERS_LISTED), MOST_MEMBERS_LISTED));
    table_add_texts(page, &table, titles);
    FOR_EACH (member, &members) {
        const struct mesh_digest *digest = &(*member)->digest;
        struct entry *row = table_add_row(page, &table);

        row[0].text = nic_text(&page->arena, (*member)->endpoint);
        row[1].text = word_figure_or_dash(page, digest->p50_us);
        row[2] = loss_entry(page, digest->lost, digest->sent);
        row[3] = count_entry(page, digest->cells, STYLE_PLAIN);
        row[4] = count_entry(page, digest->unanswered, STYLE_NOTICE);
        row[5] = count_entry(page, digest->failed, STYLE_BAD);
        row[6] = count_entry(page, digest->outliers, STYLE_NOTICE);
    }
    page_line(page, 0);
    table_put_figures(page, &table);
    if (notable > members.count)
        page_textf(page, 0, STYLE_FAINT, "and %zu more with such cells", notable - members.count);
}

/* A message names its own host and device, so they are told apart by their stage and errno. */
static void put_reasons(struct page *page, const struct mesh_list *meshes)
{
    struct groups reasons = {0};

    FOR_EACH (mesh, meshes) {
        FOR_EACH (member, &mesh->members) {
            const struct probe_error *error = member->error;

            if (error)
                groups_add(&page->arena, &reasons,
                           page_format(page, "%d %d %d %d %d", error->stage, error->code,
                                       error->cause, error->unsupported, member->failed),
                           member, NULL);
        }
    }
    if (reasons.count > 0)
        page_heading(page, page_format(page, "Not in %s", mesh_title(page, meshes->items, false)));
    for (size_t i = 0; i < MIN(reasons.count, MOST_REASONS); i++) {
        const struct mesh_member *first = reasons.items[i].members.items[0];
        struct endpoint_list nics = {0};
        bool differ = false;

        FOR_EACH (each, &reasons.items[i].members) {
            const struct mesh_member *member = *each;

            *LIST_ADD(&page->arena, &nics) = member->endpoint;
            differ |= !text_equal(member->error->message, first->error->message);
        }
        page_result(page, first->failed ? RESULT_FAIL : RESULT_SKIP, REASON_INDENT);
        page_wrap(page, STYLE_PLAIN, nics_text(&page->arena, &nics));
        page_textf(page, REASON_INDENT, STYLE_PLAIN, "%s%s", differ ? "e.g. " : "",
                   first->error->message);
    }
    if (reasons.count > MOST_REASONS)
        page_textf(page, 0, STYLE_FAINT, "and %s; --json has them all",
                   units_count(&page->arena, reasons.count - MOST_REASONS, "more reason"));
}

static void put_picture(struct page *page, const struct mesh *mesh)
{
    const struct mesh_view view = mesh_view_of(page, mesh, &(struct member_indexes){0});
    const struct heat_map map = heat_map_of(page, &view.matrix, HEAT_STATISTIC);

    page_heading(page, mesh_title(page, mesh, true));
    grid_print(page, &map);
    if (mesh_view_is_grouped(&view))
        page_text(page, 1, STYLE_FAINT, MESH_GROUPS_LEGEND " --interactive opens a block.");
}

static void put_meshes(struct page *page, const struct report *report, size_t most_pictures)
{
    const struct mesh_selection viewed = meshes_to_view(page, report);
    struct mesh_list table = {.items = report->meshes.items};

    FOR_EACH (mesh, &report->meshes) {
        size_t pictures = 0;

        table.count++;
        if (!mesh_ends_table(&report->meshes, mesh))
            continue;
        if (!meshes_are_tables(report)) {
            page_heading(page, page_format(page, "%s:", mesh_title(page, mesh, false)));
            page->cursor++;
            page_wrap(page, STYLE_PLAIN, "median in us, half the round trip, and lost probes");
            put_rails(page, &table);
            put_members(page, &table);
        }
        FOR_EACH (one, &viewed) {
            if (mesh_same_table(*one, mesh) && mesh_is_flagged(*one) && pictures++ < most_pictures)
                put_picture(page, *one);
        }
        put_reasons(page, &table);
        table = (struct mesh_list){.items = mesh + 1};
    }
}

void layout_meshes(struct page *page, const struct report *report)
{
    if (!page->live)
        put_meshes(page, report, MOST_PICTURES);
}

void layout_mesh_summaries(struct page *page, const struct report *report)
{
    put_meshes(page, report, 0);
}
