#include "diagnose/capture/talks.h"

#include <string.h>

static const struct capture_flow unseen;

struct text_list capture_host_names(struct arena *arena, const struct capture_files *captures)
{
    struct text_list names = {0};

    for (size_t i = 0; captures && i < captures->files.count; i++) {
        FOR_EACH (flow, &captures->files.items[i].flows) {
            *LIST_ADD(arena, &names) = ip_text(arena, &flow->from);
            *LIST_ADD(arena, &names) = ip_text(arena, &flow->to);
        }
    }
    return names;
}

static struct talk *talk_new(struct arena *arena, const struct endpoint *a,
                             const struct endpoint *b, const char *source)
{
    struct talk *talk = ARENA_NEW(arena, struct talk);

    talk->ways[0] = (struct way){a, b, &unseen, NULL, source, &talk->ways[1]};
    talk->ways[1] = (struct way){b, a, &unseen, NULL, source, &talk->ways[0]};
    return talk;
}

static const struct endpoint *endpoint_at(struct arena *arena, const char *address)
{
    return arena_copy(arena, &(struct endpoint){.host = address, .address = address},
                      sizeof(struct endpoint));
}

struct talk_list talks_in_files(struct arena *arena, const struct capture_files *captures)
{
    struct talk_list talks = {0};

    FOR_EACH (capture, &captures->files) {
        const char *source =
            captures->files.count > 1 ? arena_printf(arena, "in %s", capture->name) : NULL;
        struct map known = {0};

        FOR_EACH (flow, &capture->flows) {
            const bool is_back = memcmp(&flow->from, &flow->to, sizeof(flow->to)) > 0;
            const char *low = ip_text(arena, is_back ? &flow->to : &flow->from);
            const char *high = ip_text(arena, is_back ? &flow->from : &flow->to);
            const char *key = arena_printf(arena, "%s %s", low, high);
            const size_t index = map_add(arena, &known, key, talks.count);

            if (index >= talks.count)
                *LIST_ADD(arena, &talks) =
                    talk_new(arena, endpoint_at(arena, low), endpoint_at(arena, high), source);
            talks.items[index]->key = key;
            talks.items[index]->ways[is_back].flow = flow;
        }
    }
    return talks;
}

static const struct capture *seen_by(const struct cell *cell, const char *role)
{
    const struct program_log *log = LIST_FIND(&cell->error->logs, role, role);

    return log ? log->packets : NULL;
}

/* The stack may send from another of the netdev's addresses than the one that it is reached at. */
static const struct capture_flow *flow_towards(const struct capture *capture,
                                               const struct endpoint *to)
{
    struct ip_address address;

    for (size_t i = 0; capture && to->address && i < capture->flows.count; i++) {
        if (ip_parse(to->address, &address) && ip_equal(&capture->flows.items[i].to, &address))
            return &capture->flows.items[i];
    }
    return &unseen;
}

const struct talk *talk_of_cell(struct arena *arena, const struct cell *cell)
{
    if (!cell->error)
        return NULL;
    const struct capture *ends[] = {seen_by(cell, "client"), seen_by(cell, "server")};

    if (!ends[0] && !ends[1])
        return NULL;
    struct talk *talk = talk_new(arena, cell->from, cell->to, NULL);

    for (size_t i = 0; i < ARRAY_SIZE(ends); i++) {
        struct way *way = &talk->ways[i];
        const struct capture *far = ends[!i];

        way->flow = flow_towards(ends[i] ?: far, way->to);
        way->source = arena_printf(arena, "at %s", (ends[i] ? way->from : way->to)->host);
        /* A watch that fell behind cannot show that something did not arrive. */
        if (far && (!far->missed || flow_towards(far, way->to)->stuck))
            way->arrived = flow_towards(far, way->to);
    }
    return talk;
}
