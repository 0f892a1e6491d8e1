/* Each subnet as a picture: a band of squares for each level, and a line for each marked link. */
#include "ui/columns.h"
#include "ui/html/html.h"
#include "ui/layout/fabric.h"

#include <sys/param.h>

#define WIDTH 1080
#define LABEL_WIDTH 90
#define LEAST_PITCH 16
#define MOST_PITCH 110
#define NAMED_FROM_PITCH 60
#define LETTER_WIDTH 7
#define ROW_HEIGHT 16
#define LEVEL_GAP 70
#define SIDE 12
#define MOST_PLAIN_CABLES 600 /* more of them are only a grey cloud */
#define MOST_MARKED_CABLES 400

struct spot {
    size_t x;
    size_t y;
    size_t pitch;
};

struct drawing {
    const struct html *html;
    const struct ib_subnet *subnet;
    struct ib_node_pointers switches;
    struct spot *spots; /* by node */
    size_t height;
};

static struct spot *spot_of(const struct drawing *drawing, const struct ib_node *node)
{
    return &drawing->spots[node - drawing->subnet->nodes.items];
}

static void arrange(struct drawing *drawing)
{
    const struct ib_node_pointers *switches = &drawing->switches;
    const size_t room = WIDTH - LABEL_WIDTH;

    drawing->height = 2 * (size_t)ROW_HEIGHT;
    for (size_t start = 0, end = 0; start < switches->count; start = end) {
        while (end < switches->count &&
               switches->items[end]->level == switches->items[start]->level)
            end++;
        const size_t pitch = MIN(MOST_PITCH, MAX(LEAST_PITCH, room / (end - start)));
        const size_t per_row = MIN(end - start, room / pitch);
        const size_t left = LABEL_WIDTH + (room - per_row * pitch + pitch) / 2;

        for (size_t i = 0; i < end - start; i++)
            *spot_of(drawing, switches->items[start + i]) = (struct spot){
                left + i % per_row * pitch, drawing->height + i / per_row * ROW_HEIGHT, pitch};
        drawing->height += (end - start - 1) / per_row * ROW_HEIGHT + LEVEL_GAP;
    }
}

/* A link to a host, or to nothing, is a stub below its switch. */
static void put_cable(const struct drawing *drawing, struct ib_end near, enum result result)
{
    const struct html *html = drawing->html;
    struct arena *arena = &html->page->arena;
    const struct ib_end far = ib_far_end(drawing->subnet, near.port);
    const struct spot *from = spot_of(drawing, near.node);
    const struct spot to = far.node && far.node->level
                               ? *spot_of(drawing, far.node)
                               : (struct spot){from->x + near.port->number % 9 * 2U - 8,
                                               .y = from->y + 2 * (size_t)ROW_HEIGHT};

    html_put(html, "<line class=\"%s\" x1=\"%zu\" y1=\"%zu\" x2=\"%zu\" y2=\"%zu\">",
             result == RESULT_PASS   ? "grid"
             : result == RESULT_FAIL ? "bad"
                                     : "notice",
             from->x, from->y, to.x, to.y);
    if (result != RESULT_PASS)
        html_put(html, "<title>%s &lt;-&gt; %s</title>", html_text(html, ib_end_name(arena, near)),
                 html_text(html, ib_end_name(arena, far)));
    html_put(html, "</line>\n");
}

/* Returns how many there are, of which it draws the first `most`. */
static size_t put_cables(const struct drawing *drawing, enum result result, size_t most)
{
    const struct report *report = drawing->html->report;
    size_t count = 0;

    FOR_EACH (node, &drawing->switches) {
        FOR_EACH (port, &(*node)->ports) {
            const struct ib_end far = ib_far_end(drawing->subnet, port);
            const bool is_trunk = far.node && far.node->level;

            if (port_result(report, port) != result || (!is_trunk && result == RESULT_PASS) ||
                (is_trunk && far.node < *node && port_result(report, far.port) == result))
                continue;
            if (count++ < most)
                put_cable(drawing, (struct ib_end){*node, port}, result);
        }
    }
    return count;
}

static void put_switches(const struct drawing *drawing)
{
    const struct html *html = drawing->html;
    uint32_t level = 0;

    FOR_EACH (each, &drawing->switches) {
        const struct ib_node *node = *each;
        const struct spot *spot = spot_of(drawing, node);
        const enum result result = switch_result(html->report, node);

        if (node->level != level)
            html_put(html, "<text x=\"0\" y=\"%zu\">%s</text>\n", spot->y,
                     level_name(html->page, node->level));
        level = node->level;
        html_put(html,
                 "<rect class=\"%s\" x=\"%zu\" y=\"%zu\" width=\"%d\" height=\"%d\">"
                 "<title>%s: %s</title></rect>\n",
                 result == RESULT_PASS   ? "fine"
                 : result == RESULT_FAIL ? "bad"
                                         : "notice",
                 spot->x - SIDE / 2, spot->y - SIDE / 2, SIDE, SIDE, html_text(html, node->name),
                 result_names[result]);
        if (spot->pitch >= NAMED_FROM_PITCH)
            html_put(html, "<text text-anchor=\"middle\" x=\"%zu\" y=\"%zu\">%s</text>\n", spot->x,
                     level == 1 ? spot->y + ROW_HEIGHT : spot->y - ROW_HEIGHT,
                     html_text(html, clipped(html->page, node->name, spot->pitch / LETTER_WIDTH)));
    }
}

static void put_subnet(const struct html *html, const struct ib_subnet *subnet)
{
    struct arena *arena = &html->page->arena;
    struct drawing drawing = {html, subnet, ib_switches_by_level(arena, subnet),
                              .spots = ARENA_ARRAY(arena, struct spot, subnet->nodes.count)};

    arrange(&drawing);
    const bool draws_all = put_cables(&drawing, RESULT_PASS, 0) <= MOST_PLAIN_CABLES;

    html_put(html,
             "<section><h2>%s <small>%s</small></h2>\n<figure><svg class=\"fabric\" width=\"%d\" "
             "viewBox=\"0 0 %d %zu\">\n",
             html_text(html, subnet_title(html->page, subnet)),
             html_text(html, subnet_summary(html->page, subnet)), WIDTH, WIDTH,
             drawing.height - LEVEL_GAP / 3);
    put_cables(&drawing, RESULT_PASS, draws_all ? MOST_PLAIN_CABLES : 0);
    put_cables(&drawing, RESULT_INFO, MOST_MARKED_CABLES);
    put_cables(&drawing, RESULT_FAIL, MOST_MARKED_CABLES);
    put_switches(&drawing);
    html_put(html,
             "</svg><figcaption>A square is a switch. Red and solid is a fault; brown and dashed "
             "is advice. Point at one for its name.%s</figcaption></figure></section>\n",
             draws_all ? "" : " Links that are fine are left out.");
}

void html_put_fabric(const struct html *html)
{
    if (!html->report->fabric)
        return;
    FOR_EACH (subnet, &html->report->fabric->now.subnets)
        put_subnet(html, subnet);
}
