/* The fabric tab: a row for each switch, by level, with a mark for each of its ports. */
#include "ui/console/state.h"
#include "ui/layout/fabric.h"
#include "ui/layout/layout.h"
#include "ui/table.h"

#include <sys/param.h>

#define LEVEL_COLUMNS 7
#define NAME_SHARE 3
#define HEADING_ROWS 2

struct switch_row {
    const struct ib_subnet *subnet;
    const struct ib_node *node;
};

/* A search for a host finds its leaves. */
static bool is_admitted(const struct console *console, const struct listing *listing,
                        struct switch_row row)
{
    const char *texts[UINT8_MAX + 2] = {row.node->name};
    size_t count = 1;

    FOR_EACH (port, &row.node->ports) {
        const struct ib_node *far = ib_far_end(row.subnet, port).node;

        if (far && far->kind == IB_KIND_ADAPTER)
            texts[count++] = far->name;
    }
    return listing_admits(listing, switch_result(console->content->report, row.node) == RESULT_FAIL,
                          texts, count);
}

static void refresh(struct console *console)
{
    struct listing *listing = &console->listings[TAB_FABRIC];
    struct arena *arena = &listing->scratch.arena;

    FOR_EACH (subnet, &console->content->report->fabric->now.subnets) {
        const struct ib_node_pointers switches = ib_switches_by_level(arena, subnet);

        FOR_EACH (node, &switches) {
            const struct switch_row row = {subnet, *node};

            if (is_admitted(console, listing, row))
                listing_add(listing, arena_copy(arena, &row, sizeof(row)));
        }
    }
}

struct row_context {
    const struct report *report;
    size_t name_columns;
};

static void put_row(struct page *page, const void *item, const void *owner)
{
    const struct row_context *context = owner;
    const struct ib_node *node = ((const struct switch_row *)item)->node;
    enum result results[UINT8_MAX];

    for (size_t i = 0; i < node->port_count; i++) {
        const struct ib_port *port = ib_node_port(node, (uint32_t)i + 1);

        results[i] = port && (port->state != IB_STATE_DISABLED || port->finding)
                         ? port_result(context->report, port)
                         : RESULT_PENDING;
    }
    put_result_column(page, switch_result(context->report, node));
    put_column(page, STYLE_FAINT, level_name(page, node->level), LEVEL_COLUMNS);
    put_column(page, STYLE_STRONG, node->name, context->name_columns);
    put_marks(page, results, MIN(node->port_count, minus(page->width, page->cursor)));
}

static void draw(struct console *console, struct page *page, size_t rows)
{
    struct listing *listing = &console->listings[TAB_FABRIC];
    struct row_context context = {.report = console->content->report};

    FOR_EACH (item, &listing->items)
        widen_column(page, &context.name_columns, ((const struct switch_row *)*item)->node->name,
                     page->width / NAME_SHARE);
    page_line(page, LISTING_MARGIN);
    put_rest(page, STYLE_FAINT, "Ports: " FABRIC_KEY "   . no link");
    if (listing->items.count == 0)
        listing_put_empty(listing, page, "No switch was found.");
    else
        listing_put_position(listing, page);
    listing_draw(listing, page, MAX(1, minus(rows, HEADING_ROWS)), put_row, &context);
}

static const char *counters_text(struct page *page, const struct ib_port *port)
{
    struct text_list counts = {0};

    for (size_t i = 0; i < IB_COUNTER_COUNT; i++) {
        if (port->counters[i])
            text_list_add(&page->arena, &counts, "%s %u", ib_counter_names[i], port->counters[i]);
    }
    return text_list_join(&page->arena, &counts, ", ");
}

static void describe(const struct console *console, struct page *page, const void *item)
{
    static const char *const states[IB_STATE_COUNT] = {"", "Init", "disabled", "no answer"};
    const struct report *report = console->content->report;
    const struct switch_row *row = item;
    bool *is_told = ARENA_ARRAY(&page->arena, bool, report->findings.count + 1);
    struct table table = {.column_count = 5};

    page_heading(page, page_format(page, "%s, GUID %s", row->node->name,
                                   ib_guid_for_tools(&page->arena, row->node->guid)));
    is_told[MIN(row->node->finding, report->findings.count)] = true;
    FOR_EACH (port, &row->node->ports) {
        const enum result result = port_result(report, port);
        struct entry *entries = table_add_row(page, &table);

        is_told[MIN(port->finding, report->findings.count)] = true;
        entries[0] = (struct entry){result_names[result], .style = result_styles[result]};
        entries[1].text = page_format(page, "port %u", port->number);
        entries[2].text = port->state ? states[port->state] : ib_port_rate(&page->arena, port);
        entries[3].text =
            port->peer ? ib_end_name(&page->arena, ib_far_end(row->subnet, port)) : "-";
        entries[4].text = counters_text(page, port);
    }
    FOR_EACH (finding, &report->findings) {
        if (is_told[finding - report->findings.items + 1])
            layout_finding(page, report, finding);
    }
    page_line(page, 0);
    table_put_text(page, &table);
}

static void fill_request(struct console *console, struct console_request *request, const void *item)
{
    (void)console;
    (void)request; /* a switch is no host */
    (void)item;
}

const struct tab fabric_tab = {
    .name = "Fabric",
    .keys = "Enter open  f failures  / search  w save  Tab next",
    .refresh = refresh,
    .draw = draw,
    .describe = describe,
    .fill_request = fill_request,
};
