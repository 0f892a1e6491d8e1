#include "diagnose/matrix/cell_index.h"

#include "core/model/facts.h"

struct cell_index matrix_index(struct diagnosis *diagnosis, struct cell_list cells)
{
    struct cell_index matrix = {
        .diagnosis = diagnosis,
        .scratch = diagnosis->scratch,
        .nodes = &diagnosis->nodes,
        .criteria = &diagnosis->report->criteria,
        .cells = cells.items,
        .cell_count = cells.count,
        .ends = ARENA_ARRAY(diagnosis->scratch, struct node_pair, cells.count),
    };
    struct table *table = NULL;

    for (size_t i = 0; i < cells.count; i++) {
        const struct cell *cell = &cells.items[i];

        if (!table || !cell_same_table(cell - 1, cell)) {
            table = LIST_ADD(matrix.scratch, &matrix.tables);
            *table = (struct table){cell->test, cell->size_bytes, .first = i};
        }
        matrix.ends[i] =
            (struct node_pair){node_of(matrix.nodes, cell->from), node_of(matrix.nodes, cell->to)};
        table->end = i + 1;
        table->has_pairs |= !matrix_is_loopback(&matrix, i) && cell_has_figure(cell);
    }
    return matrix;
}

static struct symptom *add_symptom(const struct cell_index *matrix, enum cause cause)
{
    struct symptom *symptom = symptom_add(matrix->scratch, &matrix->diagnosis->symptoms, cause);

    symptom->criteria = matrix->criteria;
    return symptom;
}

struct symptom *matrix_add_symptom(const struct cell_index *matrix, enum cause cause, size_t cell)
{
    struct symptom *symptom = add_symptom(matrix, cause);

    *LIST_ADD(matrix->scratch, &symptom->traffic) = traffic_of(&matrix->cells[cell]);
    symptom->fails_cells = true;
    return symptom;
}

struct symptom *matrix_add_placed(const struct cell_index *matrix, enum cause cause,
                                  struct place place, const struct index_list *cells)
{
    struct symptom *symptom = add_symptom(matrix, cause);

    symptom->place = arena_copy(matrix->scratch, &place, sizeof(place));
    FOR_EACH (cell, cells)
        *LIST_ADD(matrix->scratch, &symptom->traffic) = traffic_of(&matrix->cells[*cell]);
    return symptom;
}

bool matrix_has_other_size(const struct cell_index *matrix, const struct table *table, bool larger)
{
    FOR_EACH (other, &matrix->tables) {
        if (other->test == table->test && other->size_bytes != table->size_bytes &&
            (other->size_bytes > table->size_bytes) == larger)
            return true;
    }
    return false;
}

bool port_runs_on_cpu(const struct host *host, const struct endpoint *port, enum test test)
{
    const struct rdma_device *device = host->facts ? facts_device(host->facts, port->device) : NULL;

    if (!test_has(test, TEST_NEEDS_DEVICE) || port->fabric == FABRIC_SOCKETS)
        return true;
    return device ? device_is_software(device) : port->link_gbps == 0;
}

bool matrix_runs_on_cpu(const struct cell_index *matrix, size_t index)
{
    const struct cell *cell = &matrix->cells[index];

    return port_runs_on_cpu(matrix->nodes->items[matrix->ends[index].from].host, cell->from,
                            cell->test);
}
