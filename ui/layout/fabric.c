/* Each subnet in a few lines: its switches by level, one mark each. */
#include "ui/layout/fabric.h"

#include "core/base/units.h"
#include "ui/columns.h"
#include "ui/layout/layout.h"

#include <sys/param.h>

#define MARKS_COLUMN 16
#define MOST_MARKS_A_LINE 64
#define MOST_NAMED_SWITCHES 6

enum result port_result(const struct report *report, const struct ib_port *port)
{
    if (port->finding && port->finding <= report->findings.count)
        return report->findings.items[port->finding - 1].result;
    return port->state == IB_STATE_UNREAD ? RESULT_SKIP : RESULT_PASS;
}

enum result switch_result(const struct report *report, const struct ib_node *node)
{
    static const int gravity[RESULT_COUNT] = {
        [RESULT_INFO] = 1, [RESULT_SKIP] = 2, [RESULT_FAIL] = 3};
    enum result gravest = RESULT_PASS;

    if (node->finding && node->finding <= report->findings.count)
        gravest = report->findings.items[node->finding - 1].result;
    FOR_EACH (port, &node->ports) {
        if (gravity[port_result(report, port)] > gravity[gravest])
            gravest = port_result(report, port);
    }
    return gravest;
}

const char *result_mark(enum result result)
{
    static const char *const marks[RESULT_COUNT] = {[RESULT_PASS] = "o",
                                                    [RESULT_FAIL] = "X",
                                                    [RESULT_SKIP] = "?",
                                                    [RESULT_INFO] = "!",
                                                    [RESULT_PENDING] = "."};

    return marks[result];
}

void put_marks(struct page *page, const enum result *results, size_t count)
{
    for (size_t start = 0, end = 0; start < count; start = end) {
        const enum result result = results[start];

        while (end < count && results[end] == result)
            end++;
        page_put(page,
                 result == RESULT_FAIL                            ? STYLE_BAD
                 : result == RESULT_INFO || result == RESULT_SKIP ? STYLE_NOTICE
                                                                  : STYLE_FAINT,
                 repeated(page, result_mark(result), end - start));
    }
}

const char *level_name(struct page *page, uint32_t level)
{
    return level == 1 ? "leaves" : level == 2 ? "spines" : page_format(page, "level %u", level);
}

const char *census_text(struct page *page, struct ib_census census)
{
    return page_format(page, "%u switch%s, %s, %s", census.switches,
                       census.switches == 1 ? "" : "es",
                       units_count(&page->arena, census.adapters, "adapter"),
                       units_count(&page->arena, census.cables, "cable"));
}

const char *subnet_title(struct page *page, const struct ib_subnet *subnet)
{
    const struct ib_host_port *reader = &subnet->reader;

    return reader->host ? page_format(page, "Fabric, from %s %s/%u", reader->host, reader->device,
                                      reader->port)
                        : "Fabric, from a dump";
}

const char *subnet_summary(struct page *page, const struct ib_subnet *subnet)
{
    struct text_list parts = {0};

    *LIST_ADD(&page->arena, &parts) = census_text(page, ib_census_of(subnet, 1));
    for (enum ib_manager state = IB_MANAGER_MASTER; state >= IB_MANAGER_STANDBY; state--) {
        FOR_EACH (node, &subnet->nodes) {
            if (node->manager == state && parts.count <= MOST_NAMED_SWITCHES)
                text_list_add(&page->arena, &parts, "%s at %s",
                              state == IB_MANAGER_MASTER ? "subnet manager" : "standby",
                              node->name);
        }
    }
    return text_list_join(&page->arena, &parts, "; ");
}

/* Returns whether any of them is marked. */
static bool put_level(struct page *page, const struct report *report,
                      struct ib_node *const *switches, size_t count)
{
    const size_t per_line = MAX(1, MIN(MOST_MARKS_A_LINE, minus(page->width, MARKS_COLUMN)));
    enum result *results = ARENA_ARRAY(&page->arena, enum result, count);
    struct text_list faulty = {0};
    size_t fault_count = 0;
    bool is_marked = false;

    for (size_t i = 0; i < count; i++) {
        results[i] = switch_result(report, switches[i]);
        is_marked |= results[i] != RESULT_PASS;
        if (results[i] == RESULT_FAIL && fault_count++ < MOST_NAMED_SWITCHES)
            *LIST_ADD(&page->arena, &faulty) = switches[i]->name;
    }
    page_line(page, 0);
    page_putf(page, STYLE_PLAIN, "%-8s %5zu", level_name(page, switches[0]->level), count);
    for (size_t i = 0; i < count; i += per_line) {
        page_move(page, MARKS_COLUMN);
        put_marks(page, results + i, MIN(per_line, count - i));
    }
    if (fault_count > 0)
        page_textf(page, MARKS_COLUMN, STYLE_BAD, "X: %s%s",
                   text_list_join(&page->arena, &faulty, ", "),
                   fault_count > faulty.count
                       ? page_format(page, " and %zu more", fault_count - faulty.count)
                       : "");
    return is_marked;
}

void layout_fabric(struct page *page, const struct report *report)
{
    /* Its nodes have no names until it has been judged. */
    if (!report->fabric || page->live)
        return;
    FOR_EACH (subnet, &report->fabric->now.subnets) {
        const struct ib_node_pointers switches = ib_switches_by_level(&page->arena, subnet);
        bool is_marked = false;

        page_heading(page, subnet_title(page, subnet));
        page_text(page, 0, STYLE_PLAIN, subnet_summary(page, subnet));
        for (size_t start = 0, end = 0; start < switches.count; start = end) {
            while (end < switches.count &&
                   switches.items[end]->level == switches.items[start]->level)
                end++;
            is_marked |= put_level(page, report, switches.items + start, end - start);
        }
        if (is_marked)
            page_text(page, 0, STYLE_FAINT, "A mark is a switch, with its links: " FABRIC_KEY);
    }
}
