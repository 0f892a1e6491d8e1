/* The matrix tab: one table at a time as a heat map, or its failures as a list. */
#include "core/base/units.h"
#include "core/model/search.h"
#include "ui/console/state.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define FOUND_AMONG 16 /* hosts of a mesh */
#define OWN_ROWS 2     /* the title, and the line on the cursor's cell */

struct flagged_cell {
    size_t place; /* in the grid */
    enum heat heat;
    double ratio;
};

static void go_to(struct matrix_view *view, size_t place)
{
    axis_jump(&view->grid.rows, place / view->map.side);
    axis_jump(&view->grid.columns, place % view->map.side);
}

static size_t cursor_place(const struct matrix_view *view)
{
    return view->grid.rows.at * view->map.side + view->grid.columns.at;
}

/* By the short names, where the whole ones would leave no room for the figures. */
static const char *pair_name(struct page *page, const struct heat_map *map, size_t place)
{
    const char *whole = matrix_pair_name(page, map->matrix, map->matrix->grid[place]);

    if (strlen(whole) <= screen_columns() / 2)
        return whole;
    return page_format(page, "%s -> %s", map->short_labels.items[place / map->side],
                       map->short_labels.items[place % map->side]);
}

static int compare_flagged(const void *left, const void *right)
{
    const struct flagged_cell *a = *(const struct flagged_cell *const *)left;
    const struct flagged_cell *b = *(const struct flagged_cell *const *)right;

    if (a->heat != b->heat)
        return (int)b->heat - (int)a->heat;
    if (a->ratio != b->ratio)
        return a->ratio < b->ratio ? 1 : -1;
    return a->place < b->place ? -1 : 1;
}

static void list_flagged(struct matrix_view *view, struct listing *listing)
{
    const struct heat_map *map = &view->map;

    view->pair_columns = 0;
    for (size_t place = 0; place < map->side * map->side; place++) {
        const struct cell *cell = map->matrix->grid[place];

        if (map->heats[place] < HEAT_OUTLIER)
            continue;
        const struct flagged_cell flagged = {place, map->heats[place], heat_ratio(map, cell)};
        const char *const texts[] = {matrix_pair_name(&listing->scratch, map->matrix, cell),
                                     cell->error ? cell->error->message : NULL};
        if (!listing_admits(listing, true, texts, ARRAY_SIZE(texts)))
            continue;
        listing_add(listing, arena_copy(&listing->scratch.arena, &flagged, sizeof(flagged)));
        widen_column(&listing->scratch, &view->pair_columns,
                     pair_name(&listing->scratch, map, place), screen_columns() / 2);
    }
    if (listing->items.count > 0)
        qsort(listing->items.items, listing->items.count, sizeof(const void *), compare_flagged);
}

static void shade(struct console *console)
{
    struct matrix_view *view = &console->matrix;
    struct listing *listing = &console->listings[TAB_MATRIX];

    arena_free(&view->heat_page.arena);
    view->map = (view->by_change && !listing->failures_only ? heat_map_of_changes : heat_map_of)(
        &view->heat_page, &view->parts.items[view->part], view->statistic);
    view->grid.rows.at = MIN(view->grid.rows.at, view->map.side - 1);
    view->grid.columns.at = MIN(view->grid.columns.at, view->map.side - 1);
    listing_clear(listing);
    if (listing->failures_only)
        list_flagged(view, listing);
    listing_move(listing, PRESSED_NOTHING);
}

/* To the first place, from `start` on and round again, that is at least so hot; if there is one. */
static bool seek(struct matrix_view *view, size_t start, enum heat least)
{
    const size_t places = view->map.side * view->map.side;

    for (size_t place = start; place < start + places; place++) {
        if (view->map.heats[place % places] >= least) {
            go_to(view, place % places);
            return true;
        }
    }
    return false;
}

static void refresh(struct console *console)
{
    const struct report *report = console->content->report;
    struct matrix_view *view = &console->matrix;
    struct page *page = &view->tables_page;

    arena_free(&page->arena);
    const struct cell_run_list tables = cells_by_table(page, report);

    view->meshes = meshes_to_view(page, report);
    view->tables = (struct cell_run_list){0};
    for (size_t i = 0; i < view->meshes.count + tables.count; i++)
        *LIST_ADD(&page->arena, &view->tables) =
            i < view->meshes.count ? (struct cell_run){0} : tables.items[i - view->meshes.count];
    if (view->tables.count == 0)
        return;
    view->table = MIN(view->table, view->tables.count - 1);
    if (view->table < view->meshes.count) {
        const struct mesh *mesh = view->meshes.items[view->table];

        /* Measuring again may have put another rail first. */
        if (mesh != view->mesh_view.mesh)
            view->opened.count = 0;
        view->mesh_view = mesh_view_of(page, mesh, &view->opened);
        view->parts = (struct matrix_list){&view->mesh_view.matrix, 1, 1};
    } else {
        view->mesh_view = (struct mesh_view){0};
        view->parts = matrix_split(page, report, view->tables.items[view->table]);
    }
    view->part = MIN(view->part, view->parts.count - 1);
    shade(console);
    /* A pattern measures few of the pairs, and a table should not open on one that it left out. */
    seek(view, cursor_place(view), HEAT_NO_CELL + 1);
}

/* NULL where there is none. An open cell stays open, though measuring it took it off the list. */
static const void *selected_cell(struct console *console)
{
    struct matrix_view *view = &console->matrix;
    const struct listing *listing = &console->listings[TAB_MATRIX];
    const struct flagged_cell *flagged = listing_selected(listing);

    if (view->tables.count == 0)
        return NULL;
    if (listing->failures_only && console->overlay != OVERLAY_DETAIL) {
        if (!flagged)
            return NULL;
        go_to(view, flagged->place);
    }
    return matrix_at(view->map.matrix, view->grid.rows.at, view->grid.columns.at);
}

static bool shows_groups(const struct matrix_view *view)
{
    return view->mesh_view.mesh && mesh_view_is_grouped(&view->mesh_view);
}

/* With none, the whole mesh again. The cursor stays on the cell that it was on. */
static void open_members(struct console *console, const struct member_indexes *members)
{
    struct matrix_view *view = &console->matrix;
    const struct cell *cell = view->map.matrix->grid[cursor_place(view)];
    const struct endpoint *const ends[] = {cell ? cell->from : NULL, cell ? cell->to : NULL};
    struct axis *const cursors[] = {&view->grid.rows, &view->grid.columns};

    view->opened.count = 0;
    FOR_EACH (member, members)
        *LIST_ADD(&view->opened_arena, &view->opened) = *member;
    refresh(console);
    for (size_t i = 0; i < view->mesh_view.groups.count * ARRAY_SIZE(ends); i++) {
        if (ANY_OF(member, &view->mesh_view.groups.items[i / 2],
                   view->mesh_view.mesh->members.items[*member].endpoint == ends[i % 2]))
            axis_jump(cursors[i % 2], i / 2);
    }
}

static bool open_block(struct console *console)
{
    struct matrix_view *view = &console->matrix;
    struct arena arena = {0};

    if (!shows_groups(view) || console->listings[TAB_MATRIX].failures_only)
        return false;
    const struct member_indexes members =
        mesh_view_block(&arena, &view->mesh_view, view->grid.rows.at, view->grid.columns.at);

    open_members(console, &members);
    arena_free(&arena);
    return true;
}

static void put_title(const struct console *console, struct page *page)
{
    static const char *const trips[] = {[METRIC_HALF_ROUND_TRIP] = ", half the round trip",
                                        [METRIC_ROUND_TRIP] = ", the whole round trip",
                                        [METRIC_BANDWIDTH] = ""};
    const struct matrix_view *view = &console->matrix;
    const struct heat_map *map = &view->map;
    const struct cell *first = map->matrix->cells.items;
    const struct workload_list *workloads = &console->content->report->workloads;
    const char *const details[] = {first->workload ? workloads->items[first->workload - 1].name
                                                   : NULL,
                                   first->concurrent ? "all at once" : NULL, map->matrix->title};

    page_line(page, 1);
    if (view->tables.count > 1)
        page_putf(page, STYLE_FAINT, "%zu/%zu ", view->table + 1, view->tables.count);
    page_putf(page, STYLE_STRONG, "%s %s", test_names[first->test],
              units_size(&page->arena, first->size_bytes));
    FOR_EACH_IN_ARRAY (detail, details)
        put_rest(page, STYLE_STRONG, *detail ? page_format(page, ", %s", *detail) : NULL);
    put_rest(page, STYLE_PLAIN,
             page_format(page, ": %s in %s%s", statistic_infos[map->statistic].name,
                         statistic_infos[map->statistic].unit,
                         trips[test_infos[first->test].metric]));
    if (shows_groups(view) || (view->mesh_view.mesh && view->opened.count > 0))
        put_at_end(page, STYLE_COMMAND,
                   shows_groups(view) ? "Enter opens a group" : "Esc shows all hosts");
    else if (map->by_change)
        put_at_end(page, STYLE_PLAIN, "against the baseline");
    else if (map->usual > 0)
        put_at_end(page, STYLE_PLAIN,
                   page_format(page, "usual %s", units_figure(&page->arena, map->usual)));
}

static void put_cell_line(struct page *page, const struct matrix_view *view, size_t place,
                          size_t pair_columns)
{
    const struct cell *cell = view->map.matrix->grid[place];
    const char *pair = pair_name(page, &view->map, place);

    put_result_column(page, cell->result);
    put_column(page, STYLE_STRONG, pair, pair_columns ?: page_measure(page, pair));
    put_rest(page, STYLE_PLAIN, cell_summary(page, &view->map, cell));
}

static void put_flagged(struct page *page, const void *item, const void *context)
{
    const struct matrix_view *view = context;

    put_cell_line(page, view, ((const struct flagged_cell *)item)->place, view->pair_columns);
}

static void draw(struct console *console, struct page *page, size_t rows)
{
    struct matrix_view *view = &console->matrix;
    struct listing *listing = &console->listings[TAB_MATRIX];
    const struct cell *cell = selected_cell(console);

    if (view->tables.count == 0) {
        page_line(page, 0);
        listing_put_empty(&(struct listing){0}, page,
                          "Nothing was measured. -p measures every pair.");
        return;
    }
    put_title(console, page);
    if (listing->failures_only && !cell) {
        listing_put_empty(listing, page, "");
    } else if (listing->failures_only) {
        page_line(page, LISTING_MARGIN);
        page_put(page, STYLE_FAINT, "Failed cells, then outliers, the worst first");
        listing_put_position(listing, page);
        listing_draw(listing, page, minus(rows, OWN_ROWS), put_flagged, view);
    } else {
        grid_draw(&view->grid, page, minus(rows, OWN_ROWS));
        page_line(page, 1);
        if (cell)
            put_cell_line(page, view, cursor_place(view), 0);
        else
            page_put(page, STYLE_FAINT, "This pair was not measured.");
    }
}

static void describe(const struct console *console, struct page *page, const void *item)
{
    layout_cell(page, &console->matrix.map, item, console->unicode);
}

static void fill_request(struct console *console, struct console_request *request, const void *item)
{
    request->cell = item;
    text_list_add_unique(&console->request_arena, &request->hosts, request->cell->from->host);
    text_list_add_unique(&console->request_arena, &request->hosts, request->cell->to->host);
}

static void turn_table(struct console *console, bool forwards)
{
    struct matrix_view *view = &console->matrix;
    const size_t count = view->tables.count;

    if (forwards ? view->part + 1 < view->parts.count : view->part > 0) {
        view->part += forwards ? 1 : SIZE_MAX;
        shade(console);
        return;
    }
    view->table = (view->table + (forwards ? 1 : count - 1)) % count;
    view->part = forwards ? 0 : SIZE_MAX;
    refresh(console);
}

static void toggle_changes(struct console *console)
{
    struct matrix_view *view = &console->matrix;

    if (!view->by_change && !matrix_has_baseline(view->map.matrix)) {
        console_say(console, STYLE_PLAIN, "This table has no earlier figures; see --baseline.");
        return;
    }
    view->by_change = !view->by_change;
    shade(console);
}

static bool take_key(struct console *console, struct keypress press)
{
    struct matrix_view *view = &console->matrix;

    if (view->tables.count == 0)
        return true;
    if (press.letter == 's') {
        view->statistic = (view->map.statistic + 1) % STATISTIC_COUNT;
        shade(console);
    } else if (press.letter == '[' || press.letter == ']') {
        turn_table(console, press.letter == ']');
    } else if (console->listings[TAB_MATRIX].failures_only) {
        return false;
    } else if (view->mesh_view.mesh &&
               (press.key == PRESSED_ESCAPE || press.key == PRESSED_BACKSPACE)) {
        open_members(console, &(struct member_indexes){0});
    } else if (press.letter == 'c') {
        toggle_changes(console);
    } else if (press.letter == 'z') {
        grid_next_zoom(&view->grid);
    } else if (press.letter == 'n') {
        if (!seek(view, cursor_place(view) + 1, view->by_change ? HEAT_MILD : HEAT_OUTLIER))
            console_say(console, STYLE_PLAIN, "This table has no failed cell and %s.",
                        view->by_change ? "none that got worse" : "no outlier");
    } else {
        grid_move(&view->grid, press.key);
    }
    return true;
}

/* A whole name wins over a part of one, so that n1 is not taken for n10. */
static bool find_label(const struct text_list *labels, const char *word, struct axis *axis)
{
    const char **found = NULL;

    FOR_EACH (label, labels) {
        if (strcasecmp(*label, word) == 0 || (!found && strcasestr(*label, word)))
            found = label;
    }
    if (found)
        axis_jump(axis, (size_t)(found - labels->items));
    return found;
}

/* A host's name is in no group's label, so the groups that have the hosts are opened first. */
static void open_hosts(struct console *console, struct arena *arena, const struct text_list *words)
{
    struct matrix_view *view = &console->matrix;
    const struct mesh *mesh = view->mesh_view.mesh;
    struct text_list hosts = {0};
    struct axis found[] = {{.scale = 1}, {.scale = 1}};
    struct member_indexes members = {0};

    FOR_EACH (member, &mesh->members)
        *LIST_ADD(arena, &hosts) = member->endpoint->host;
    if (words->count == 0 || !find_label(&hosts, words->items[0], &found[0]) ||
        !find_label(&hosts, words->items[words->count > 1], &found[1]))
        return;
    for (uint32_t i = 0; i < hosts.count; i++) {
        if (ANY_IN_ARRAY(one, found, i / FOUND_AMONG == one->at / FOUND_AMONG))
            *LIST_ADD(arena, &members) = i;
    }
    open_members(console, &members);
}

static void search(struct console *console)
{
    struct matrix_view *view = &console->matrix;
    struct listing *listing = &console->listings[TAB_MATRIX];
    struct axis *const cursors[] = {&view->grid.rows, &view->grid.columns};
    struct arena arena = {0};
    const struct text_list words = text_split(&arena, listing->query, " ,");

    if (view->tables.count > 0 && listing->failures_only) {
        listing->at = 0;
        shade(console);
    } else if (view->tables.count > 0) {
        if (view->mesh_view.mesh && (shows_groups(view) || view->opened.count > 0))
            open_hosts(console, &arena, &words);
        for (size_t i = 0; i < MIN(words.count, ARRAY_SIZE(cursors)); i++) {
            if (!find_label(&view->map.matrix->labels, words.items[i], cursors[i]))
                console_say(console, STYLE_NOTICE, "No host matches '%s'.", words.items[i]);
        }
        listing->query[0] = '\0'; /* it moved the cursor, and filters nothing */
    }
    arena_free(&arena);
}

static const char *outcome_text(struct page *page, const struct cell *cell,
                                enum statistic statistic)
{
    const double figure = statistic_of(&cell->measurement, statistic);

    if (cell->error && test_has(cell->test, TEST_IS_MESH))
        return cell->error->message;
    if (cell->error)
        return result_names[cell->result];
    return figure > 0 ? page_format(page, "%s %s", units_figure(&page->arena, figure),
                                    statistic_infos[statistic].unit)
                      : "n/a";
}

void console_say_measured(struct console *console, const struct cell *before,
                          const struct cell *now)
{
    const struct heat_map *map = &console->matrix.map;
    const enum statistic statistic = statistic_nearest((struct cell_run){now, 1}, map->statistic);
    struct page page = {0};

    console_say(console, result_styles[now->result], "Measured %s -> %s %s: %s, was %s.",
                now->from->host, now->to->host, before->concurrent ? "alone" : "again",
                outcome_text(&page, now, statistic), outcome_text(&page, before, statistic));
    arena_free(&page.arena);
}

const struct tab matrix_tab = {
    .name = "Matrix",
    .keys = "Enter open  r again  t troubleshoot  s stat  z zoom  f failed  [ ] table  "
            "n next failure  R failed again  / search  w save  c changes  Tab next",
    .previews = true,
    .refresh = refresh,
    .draw = draw,
    .describe = describe,
    .fill_request = fill_request,
    .selection = selected_cell,
    .open = open_block,
    .take_key = take_key,
    .search = search,
};
