/*
 * What the cells between rails show. Many fabrics do not join their rails, so silence there is no
 * fault. A NIC that is heard on another rail, and not on its own, is plugged into that other one.
 */
#include "diagnose/matrix/readers.h"
#include "perf/plan/plan.h"

#define NEARER_FACTOR 1.25 /* two more switch hops add at least this */

/* Between one NIC and one rail, or between two rails. */
struct tally {
    uint32_t answered;
    uint32_t silent;
    uint32_t timed;
    double sum_us;
};

struct cabling {
    const struct cell_index *matrix;
    size_t width;          /* rails, and a place for none */
    struct tally *by_nic;  /* [node][rail] */
    struct tally *by_rail; /* [rail][rail], among NICs that work and are not astray */
    bool *works;           /* by node: some peer answered */
    uint8_t *heard_on;     /* by node: the other rail that it seems to be on, or 0 */
};

static uint8_t rail_of(const struct cell_index *matrix, size_t node)
{
    return matrix->nodes->items[node].nic->rail;
}

static struct tally *nic_tally(const struct cabling *cabling, size_t node, size_t rail)
{
    return &cabling->by_nic[node * cabling->width + rail];
}

static struct tally *rail_tally(const struct cabling *cabling, size_t a, size_t b)
{
    return &cabling->by_rail[a < b ? a * cabling->width + b : b * cabling->width + a];
}

static bool is_tcp(const struct cell *cell)
{
    return !cell_is_rdma(cell);
}

static bool counts(const struct cell_index *matrix, size_t index, bool tcp)
{
    const struct cell *cell = &matrix->cells[index];

    return !matrix_is_loopback(matrix, index) && is_tcp(cell) == tcp &&
           rail_of(matrix, matrix->ends[index].from) && rail_of(matrix, matrix->ends[index].to);
}

static void add_to(struct tally *tally, const struct cell *cell, bool timed)
{
    tally->answered += cell_measured(cell);
    tally->silent += cell_got_no_answer(cell);
    tally->timed += timed;
    tally->sum_us += timed ? latency_typical_us(&cell->measurement.latency_us) : 0;
}

/* Distance shows only in an adapter's latency, and only one table's figures can be compared. */
static void tally_nics(struct cabling *cabling, bool tcp)
{
    const struct cell_index *matrix = cabling->matrix;
    const struct cell *first_timed = NULL;

    for (size_t i = 0; i < matrix->cell_count; i++) {
        const struct cell *cell = &matrix->cells[i];
        const struct node_pair ends = matrix->ends[i];

        if (!counts(matrix, i, tcp))
            continue;
        bool timed = cell_has_figure(cell) && !test_is_bandwidth(cell->test) && !cell->concurrent &&
                     !matrix_runs_on_cpu(matrix, i);
        first_timed = first_timed || !timed ? first_timed : cell;
        timed = timed && cell_same_table(first_timed, cell);
        add_to(nic_tally(cabling, ends.from, rail_of(matrix, ends.to)), cell, timed);
        add_to(nic_tally(cabling, ends.to, rail_of(matrix, ends.from)), cell, timed);
        cabling->works[ends.from] |= cell_measured(cell);
        cabling->works[ends.to] |= cell_measured(cell);
    }
}

static void find_strays(struct cabling *cabling)
{
    for (size_t node = 0; node < cabling->matrix->nodes->count; node++) {
        const struct tally *own = nic_tally(cabling, node, rail_of(cabling->matrix, node));

        for (size_t rail = 1; rail < cabling->width && own->silent > own->answered; rail++) {
            const struct tally *other = nic_tally(cabling, node, rail);

            if (other->answered > other->silent)
                cabling->heard_on[node] = (uint8_t)rail;
        }
    }
}

static bool is_witness(const struct cabling *cabling, size_t node)
{
    return cabling->works[node] && !cabling->heard_on[node];
}

static void tally_rails(struct cabling *cabling, bool tcp)
{
    const struct cell_index *matrix = cabling->matrix;

    cabling->by_rail = ARENA_ARRAY(matrix->scratch, struct tally, cabling->width * cabling->width);
    for (size_t i = 0; i < matrix->cell_count; i++) {
        const struct node_pair ends = matrix->ends[i];

        if (counts(matrix, i, tcp) && is_witness(cabling, ends.from) &&
            is_witness(cabling, ends.to))
            add_to(rail_tally(cabling, rail_of(matrix, ends.from), rail_of(matrix, ends.to)),
                   &matrix->cells[i], false);
    }
}

static bool are_apart(const struct cabling *cabling, size_t a, size_t b)
{
    return rail_tally(cabling, a, b)->answered == 0 && rail_tally(cabling, a, b)->silent > 0;
}

static bool has_stray(const struct cabling *cabling, size_t own_rail, size_t heard_on)
{
    for (size_t node = 0; node < cabling->matrix->nodes->count; node++) {
        if (rail_of(cabling->matrix, node) == own_rail && cabling->heard_on[node] == heard_on)
            return true;
    }
    return false;
}

static const char *rail_text(const struct cabling *cabling, size_t rail)
{
    FOR_EACH (node, cabling->matrix->nodes) {
        if (node->nic->rail == rail)
            return nic_rail_text(cabling->matrix->diagnosis->arena, node->nic);
    }
    return "another rail";
}

/* Strays that no witness tells apart, as always with two hosts, are all one symptom. */
static void report_strays(const struct cabling *cabling, const struct index_list *strays,
                          bool placed)
{
    const struct cell_index *matrix = cabling->matrix;
    struct arena *arena = matrix->diagnosis->arena;
    const struct place place = {placed ? PLACE_HOST : PLACE_PAIRS, .nodes = *strays};
    struct account *account =
        &matrix_add_placed(matrix, CAUSE_SWAPPED_CABLE, place, &(struct index_list){0})->account;

    account->summary = arena_printf(arena, "%s: %splugged into the wrong rail",
                                    words_hosts(matrix->diagnosis, strays),
                                    placed ? "" : "at one end or the other, ");
    FOR_EACH (node, strays) {
        account_say(arena, account, "%s reaches %s, and not its own %s",
                    endpoint_label(arena, matrix->nodes->items[*node].nic),
                    rail_text(cabling, cabling->heard_on[*node]),
                    rail_text(cabling, rail_of(matrix, *node)));
    }
    account_say(arena, account, "%s",
                placed ? "the other hosts reach each other only along each rail"
                       : "no host shows which end is right: add one");
    ADVISE(arena, account,
           SAY("move each cable to its own rail's switch, or give each netdev the address of the "
               "rail that it is on; to see the switch ports:"),
           UETDIAG("-D neighbour"));
}

/* A NIC that only fails along its rail, on a fabric that joins the rails, has another fault. */
static void judge_strays(struct cabling *cabling)
{
    const struct cell_index *matrix = cabling->matrix;
    uint8_t *confirmed = ARENA_ARRAY(matrix->scratch, uint8_t, matrix->nodes->count);
    struct index_list unplaced = {0};
    struct index_list of_host = {0};

    for (size_t node = 0; node < matrix->nodes->count; node++) {
        const uint8_t own = rail_of(matrix, node);
        const uint8_t other = cabling->heard_on[node];
        const bool placed = other && are_apart(cabling, own, other);

        if (placed || (other && !rail_tally(cabling, own, other)->answered &&
                       has_stray(cabling, other, own))) {
            struct index_list *list = placed ? &of_host : &unplaced;
            *LIST_ADD(matrix->scratch, list) = node;
            confirmed[node] = other;
        }
        if (of_host.count > 0 && !nodes_share_host(matrix->nodes, node, node + 1)) {
            report_strays(cabling, &of_host, true);
            of_host = (struct index_list){0};
        }
    }
    if (unplaced.count > 0)
        report_strays(cabling, &unplaced, false);
    cabling->heard_on = confirmed;
}

static bool is_nearer_to(const struct cabling *cabling, size_t node, size_t rail)
{
    const struct tally *own = nic_tally(cabling, node, rail_of(cabling->matrix, node));
    const struct tally *other = nic_tally(cabling, node, rail);

    return own->timed && other->timed &&
           own->sum_us / own->timed >= NEARER_FACTOR * other->sum_us / other->timed;
}

static void report_detour(const struct cabling *cabling, size_t a, size_t b)
{
    const struct cell_index *matrix = cabling->matrix;
    struct arena *arena = matrix->diagnosis->arena;
    const size_t nodes[] = {a, b};
    const struct index_list both = {arena_copy(matrix->scratch, nodes, sizeof(nodes)), 2, 2};
    struct symptom *symptom =
        matrix_add_placed(matrix, CAUSE_SWAPPED_CABLE, (struct place){PLACE_HOST, .nodes = both},
                          &(struct index_list){0});
    struct account *account = &symptom->account;

    symptom->result = RESULT_INFO;
    account->summary = arena_printf(arena, "%s: each is nearer to the other's rail than to its own",
                                    words_hosts(matrix->diagnosis, &both));
    for (size_t i = 0; i < 2; i++) {
        const struct tally *own = nic_tally(cabling, nodes[i], rail_of(matrix, nodes[i]));
        const struct tally *other = nic_tally(cabling, nodes[i], rail_of(matrix, nodes[1 - i]));

        account_say(arena, account, "%s: %s to its own %s, %s to %s",
                    endpoint_label(arena, matrix->nodes->items[nodes[i]].nic),
                    words_figure(arena, TEST_SEND_LAT, own->sum_us / own->timed),
                    rail_text(cabling, rail_of(matrix, nodes[i])),
                    words_figure(arena, TEST_SEND_LAT, other->sum_us / other->timed),
                    rail_text(cabling, rail_of(matrix, nodes[1 - i])));
    }
    account_say(arena, account,
                "traffic passes, by way of further switches; with two hosts, either may be wrong");
    ADVISE(arena, account, SAY("compare the two switch ports with the cabling plan:"),
           UETDIAG("-D neighbour"));
}

/* Where the rails are joined, swapped cables only send the traffic the long way round. */
static void judge_detours(const struct cabling *cabling)
{
    const struct cell_index *matrix = cabling->matrix;

    for (size_t a = 0; a < matrix->nodes->count; a++) {
        for (size_t b = a + 1; nodes_share_host(matrix->nodes, a, b); b++) {
            if (is_nearer_to(cabling, a, rail_of(matrix, b)) &&
                is_nearer_to(cabling, b, rail_of(matrix, a)))
                report_detour(cabling, a, b);
        }
    }
}

static void report_unjoined(const struct cabling *cabling, const struct cell *example,
                            const bool *involved)
{
    const struct cell_index *matrix = cabling->matrix;
    struct arena *arena = matrix->diagnosis->arena;
    const struct place place = {PLACE_EVERYONE,
                                .nodes = nodes_marked(matrix->scratch, matrix->nodes, involved)};
    struct account *account =
        &matrix_add_placed(matrix, CAUSE_RAILS_NOT_JOINED, place, &(struct index_list){0})->account;

    account->summary =
        arena_printf(arena, "nothing crosses between %s and %s",
                     nic_rail_text(arena, example->from), nic_rail_text(arena, example->to));
    account_say(arena, account, "%s got no answer, although each of the two works along its rail",
                words_cell(arena, example));
    account_say(arena, account, "a job that crosses rails gets ETIMEDOUT");
    ADVISE(arena, account,
           SAY("set NCCL_CROSS_NIC=0, so that jobs keep to each rail; or join the rails"));
}

static void skip_unjoined_rails(const struct cabling *cabling, bool tcp)
{
    const struct cell_index *matrix = cabling->matrix;
    struct arena *arena = matrix->diagnosis->arena;
    bool *involved = ARENA_ARRAY(matrix->scratch, bool, matrix->nodes->count);
    const struct cell *example = NULL;

    for (size_t i = 0; i < matrix->cell_count; i++) {
        struct cell *cell = &matrix->cells[i];
        const struct node_pair ends = matrix->ends[i];

        if (!counts(matrix, i, tcp) || !cell_got_no_answer(cell) || !cell_crosses_rails(cell) ||
            (cell->concurrent && cell->alone) ||
            rail_tally(cabling, cell->from->rail, cell->to->rail)->answered)
            continue;
        if (is_witness(cabling, ends.from) && is_witness(cabling, ends.to)) {
            example = example ?: cell;
            involved[matrix->nodes->items[ends.from].owner] = true;
            involved[matrix->nodes->items[ends.to].owner] = true;
        }
        if (cell->result != RESULT_FAIL)
            continue;
        struct probe_error *error = arena_copy(arena, cell->error, sizeof(*error));

        error->message = arena_printf(
            arena, "these rails are not joined, which is often by design (%s)", error->message);
        cell->error = error;
        cell->result = RESULT_SKIP;
    }
    if (example && !tcp)
        report_unjoined(cabling, example, involved);
}

static void read_kind(const struct cell_index *matrix, bool tcp)
{
    const size_t width = matrix->nodes->last_rail + 1U;
    struct cabling cabling = {
        .matrix = matrix,
        .width = width,
        .by_nic = ARENA_ARRAY(matrix->scratch, struct tally, matrix->nodes->count * width),
        .works = ARENA_ARRAY(matrix->scratch, bool, matrix->nodes->count),
        .heard_on = ARENA_ARRAY(matrix->scratch, uint8_t, matrix->nodes->count)};

    tally_nics(&cabling, tcp);
    /* TCP leaves by the route and enters by any netdev, so it says nothing of one cable. */
    if (!tcp)
        find_strays(&cabling);
    tally_rails(&cabling, tcp);
    judge_strays(&cabling);
    tally_rails(&cabling, tcp); /* again, with those that were cleared */
    judge_detours(&cabling);
    skip_unjoined_rails(&cabling, tcp);
}

void read_cabling(const struct cell_index *matrix)
{
    for (size_t i = 0; i < matrix->cell_count; i++) {
        if (cell_crosses_rails(&matrix->cells[i])) {
            read_kind(matrix, false);
            read_kind(matrix, true);
            return;
        }
    }
}
