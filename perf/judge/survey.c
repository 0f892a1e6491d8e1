#include "perf/judge/survey.h"

#include "core/facts.h"

bool survey_find_host(const struct survey *survey, const char *name, size_t *index)
{
    const json_t *found = name ? json_object_get(survey->host_indexes, name) : NULL;

    if (found)
        *index = (size_t)json_integer_value(found);
    return found != NULL;
}

static size_t add_host(struct survey *survey, const struct host *host)
{
    const size_t index = survey->hosts.count;

    *LIST_ADD(survey->scratch, &survey->hosts) = host;
    json_object_set_new_nocheck(survey->host_indexes, host->name, json_integer((json_int_t)index));
    return index;
}

/* A saved file may name a host in a cell and nowhere else. */
static uint32_t index_of(struct survey *survey, const char *name)
{
    size_t index = 0;

    if (!survey_find_host(survey, name, &index))
        index = add_host(
            survey, arena_copy(survey->scratch, &(struct host){.name = name}, sizeof(struct host)));
    return (uint32_t)index;
}

static struct table *table_for(struct survey *survey, size_t index)
{
    const struct cell *cell = &survey->cells[index];
    const bool continues =
        index > 0 && cell[-1].test == cell->test && cell[-1].size_bytes == cell->size_bytes;

    if (!continues)
        *LIST_ADD(survey->scratch, &survey->tables) =
            (struct table){.test = cell->test, .size_bytes = cell->size_bytes, .first = index};
    return &survey->tables.items[survey->tables.count - 1];
}

struct survey survey_open(struct arena *scratch, const struct report *report)
{
    struct survey survey = {.scratch = scratch,
                            .report = report,
                            .cells = report->cells.items,
                            .host_indexes = json_object(),
                            .ends = ARENA_ARRAY(scratch, struct cell_ends, report->cells.count)};

    FOR_EACH (host, &report->hosts)
        add_host(&survey, host);
    for (size_t i = 0; i < report->cells.count; i++) {
        const struct cell *cell = &survey.cells[i];
        struct table *table = table_for(&survey, i);

        survey.ends[i].from = index_of(&survey, cell->from->host);
        survey.ends[i].to = index_of(&survey, cell->to->host);
        table->end = i + 1;
        table->has_pairs |= !survey_is_loopback(&survey, i) && cell_has_figure(cell);
    }
    return survey;
}

void survey_close(struct survey *survey)
{
    json_decref(survey->host_indexes);
}

struct index_list survey_marked_hosts(const struct survey *survey, const bool *marks)
{
    struct index_list hosts = {0};

    for (size_t i = 0; i < survey->hosts.count; i++) {
        if (marks[i])
            *LIST_ADD(survey->scratch, &hosts) = i;
    }
    return hosts;
}

struct index_list survey_hosts_of(const struct survey *survey, const struct index_list *cells)
{
    bool *marks = ARENA_ARRAY(survey->scratch, bool, survey->hosts.count);

    FOR_EACH (cell, cells)
        marks[survey->ends[*cell].from] = marks[survey->ends[*cell].to] = true;
    return survey_marked_hosts(survey, marks);
}

bool survey_has_other_size(const struct survey *survey, const struct table *table, bool larger)
{
    FOR_EACH (other, &survey->tables) {
        if (other->test == table->test && other->size_bytes != table->size_bytes &&
            (other->size_bytes > table->size_bytes) == larger)
            return true;
    }
    return false;
}

bool survey_runs_on_cpu(const struct survey *survey, size_t index)
{
    const struct cell *cell = &survey->cells[index];
    const struct facts *facts = survey->hosts.items[survey->ends[index].from]->facts;
    const struct rdma_device *device = facts ? facts_device(facts, cell->from->device) : NULL;

    if (test_infos[cell->test].verb == VERB_TCP)
        return true;
    return device ? device_is_software(device) : cell->from->link_gbps == 0;
}

static uint32_t end_of(const struct survey *survey, size_t cell, bool higher)
{
    const struct cell_ends ends = survey->ends[cell];

    return (ends.from > ends.to) == higher ? ends.from : ends.to;
}

/* One stable pass of a counting sort. */
static struct index_list sorted_by_end(const struct survey *survey, struct arena *arena,
                                       const struct index_list *cells, bool higher)
{
    size_t *starts = ARENA_ARRAY(arena, size_t, survey->hosts.count + 1);
    size_t *sorted = ARENA_ARRAY(arena, size_t, cells->count);

    FOR_EACH (cell, cells)
        starts[end_of(survey, *cell, higher) + 1]++;
    for (size_t i = 0; i < survey->hosts.count; i++)
        starts[i + 1] += starts[i];
    FOR_EACH (cell, cells)
        sorted[starts[end_of(survey, *cell, higher)]++] = *cell;
    return (struct index_list){sorted, cells->count, cells->count};
}

struct link_list survey_links(const struct survey *survey, struct arena *arena,
                              const struct index_list *cells)
{
    struct arena scratch = {0};
    const struct index_list half_sorted = sorted_by_end(survey, &scratch, cells, true);
    const struct index_list sorted = sorted_by_end(survey, arena, &half_sorted, false);
    struct link_list links = {ARENA_ARRAY(arena, struct link, cells->count), 0, cells->count};
    struct link *link = NULL;

    arena_free(&scratch);
    FOR_EACH (cell, &sorted) {
        const uint32_t low = end_of(survey, *cell, false);
        const uint32_t high = end_of(survey, *cell, true);

        if (low == high)
            continue;
        if (!link || link->hosts[0] != low || link->hosts[1] != high) {
            link = &links.items[links.count++];
            *link = (struct link){.hosts = {low, high}, .cells = cell};
        }
        link->cell_count++;
    }
    return links;
}
